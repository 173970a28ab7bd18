"""A user's update rule in the compiled loop."""

import os
import random
import subprocess
import sys
from textwrap import dedent, indent

import numpy as np
import pytest

from sum21lib import (
    InputError,
    Sum21,
    Values,
    find_game,
    greedy,
    method,
    replay,
    train,
    train_seeds,
)
from sum21lib.control.methods import METHODS, find_method
from sum21lib.control.running import schedule_in_use
from sum21lib.control.settings import Settings
from sum21lib.errors import Sum21Error

GAME = Sum21()
TD0 = """
from sum21lib import method
SCALE = 1.0
def target(Q, S, A, R, t, gamma):
    return SCALE * R[t + 1] + gamma * Q[S[t + 1], A[t + 1]]
@method
def td0(Q, N, S, A, R, t, alpha, gamma):
    s, a = S[t], A[t]
    N[s, a] += 1
    Q[s, a] += alpha[s, a] * (target(Q, S, A, R, t, gamma) - Q[s, a])
"""


def q(rule, **settings):
    return train(GAME, rule, episodes=2000, **{"schedule": "textbook"} | settings).q


def test_an_edited_rule_runs_as_edited_and_never_changes_ours(tmp_path):
    file, ours = tmp_path / "mine.py", q("td0")
    file.write_text(TD0)
    np.testing.assert_array_equal(q(f"{file}:td0"), ours)
    file.write_text(TD0.replace("1.0", "2.0"))
    np.testing.assert_array_equal(q(f"{file}:td0"), 2 * ours)
    code = """
import sys
from numba.core import event
from sum21lib import Sum21, train
with event.install_recorder("numba:run_pass") as passes:
    runs = [train(Sum21(), m, episodes=2000, schedule="textbook") for m in sys.argv[1:]]
print(*(run.q.sum() for run in runs), len(passes.buffer))"""
    said = subprocess.check_output([sys.executable, "-c", code, f"{file}:td0", "td0"], text=True)
    assert [*map(float, said.split())] == [2 * ours.sum(), ours.sum(), 0]


def test_the_key_follows_the_code_and_not_its_place(tmp_path):
    def key(source, name="mine.py"):
        (tmp_path / name).write_text(source)
        return find_method(f"{tmp_path / name}:td0").key

    assert key(TD0) == key(f"# A comment.\n\n{TD0}", "other.py") != METHODS["td0"].key
    edits = [("1.0", "1.5"), ("SCALE *", "SCALE +"), ("+= 1", "+= 2"), ("A[t + 1]", "A[t]")]
    assert len({key(TD0), *(key(TD0.replace(*edit)) for edit in edits)}) == 5


@method("Double Q-learning")
def double_q(Q, N, S, A, R, t, alpha, gamma, rng, QA: Values, QB: Values, share=0.5):
    s, a, after = S[t], A[t], S[t + 1]
    N[s, a] += 1
    first = rng.random() + random.random() + np.zeros(3).sum() < 2 * share
    one, other = (QA, QB) if first else (QB, QA)
    one[s, a] += alpha[s, a] * (R[t + 1] + gamma * other[after, greedy(one, after)] - one[s, a])
    Q[s, a] = (QA[s, a] + QB[s, a]) / 2


def test_a_rule_has_parameters_memory_and_chance_of_its_own():
    assert train(GAME, double_q).regret < 0.002
    runs = train_seeds(GAME, double_q, episodes=2000, schedule="textbook", seeds=3, share=0.4)
    np.testing.assert_array_equal(runs[2].q, q(double_q, seed=2, share=0.4))
    assert runs.settings.in_use()["share"] == 0.4
    assert abs(q(double_q, share=1)).max() == 0.5  # The second table is never updated.
    assert set(replay(GAME, methods=[double_q]).method) == {"double-q"}


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("x = 1\nQ[S[t], A[t]] = open('a')", r"line 6 .*open"),
        ("Q[S[t], A[t]] = delta", "line 5 .*'delta' is not defined"),
        ("import math\nQ[0, 0] = math.e", "line 5 .*import must"),
        ("Q = Q + R[t + 1]", "never changed Q"),
        ("Q[S[t], A[t]] += alpha[S[t], A[t]] * R[t + 1]", "count each update"),
        ("Q[S[t], A[t] = 1", "line 5 .*never closed"),
    ],
)
def test_a_faulty_rule_gets_one_short_message(tmp_path, body, message):
    head = "from sum21lib import method\n\n@method\ndef rule(Q, S, A, R, t, alpha):\n"
    (tmp_path / "mine.py").write_text(head + indent(body, "    "))
    with pytest.raises(Sum21Error, match=message) as caught:
        q(f"{tmp_path / 'mine.py'}:rule")
    assert len(str(caught.value)) < 300


def test_a_signature_that_cannot_be_served_is_refused():
    with pytest.raises(InputError, match="takes reward"):
        method(lambda Q, reward: None)
    with pytest.raises(InputError, match="put @method above it"):
        q(lambda Q, S, A: None)


def test_without_the_compiler_the_same_rules_give_the_same_numbers():
    code = dedent("""
        from sum21lib import Sum21, train
        for name in "backward-sarsa", "linear-sarsa":
            print(train(Sum21(), name, episodes=500, schedule="textbook").q.sum())""")
    off = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    said = subprocess.check_output([sys.executable, "-c", code], text=True, env=off)
    compiled = [
        train(GAME, name, episodes=500, schedule="textbook").q.sum()
        for name in ("backward-sarsa", "linear-sarsa")
    ]
    assert [*map(float, said.split())] == pytest.approx(compiled, abs=1e-9)


def test_sarsa_is_td0():
    assert find_method("sarsa") is find_method("td0")


@pytest.mark.parametrize(
    ("rule", "off_policy"),
    [
        ("td0", False),
        ("expected-sarsa", False),
        ("q-learning", True),
        (double_q, True),
        (method(off_policy=False)(double_q.function), False),
        (method(off_policy=True)(METHODS["td0"].function), True),
    ],
)
def test_an_off_policy_rule_explores_for_longer(rule, off_policy):
    schedule = schedule_in_use(find_game("windy-gridworld"), Settings.of(rule))
    assert schedule.fading == (3 if off_policy else 16)
