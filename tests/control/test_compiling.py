"""A rule means what its Python means, compiled or not."""

import signal
import subprocess
import sys
from textwrap import indent

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sum21lib import InputError, Sum21, make_game, train
from sum21lib.control import compiling
from sum21lib.control.methods import find_method
from sum21lib.errors import Sum21Error

HEAD = """import random
import numpy as np
from sum21lib import Table, Traces, greedy, method
@method
def rule(Q, N, S, A, R, t, over, alpha, gamma, rng, E: Traces, T: Table):
    s, a = S[t], A[t]
"""
COUNT = "N[s, a] += 1\n"
TD0 = "Q[s, a] += alpha[s, a] * (R[t + 1] + gamma * Q[S[t + 1], A[t + 1]] - Q[s, a])"


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    def write(body, above=""):
        file = tmp_path_factory.mktemp("rule") / "mine.py"
        file.write_text(above + HEAD + indent(body, "    "))
        return f"{file}:rule"

    return write


def learned(rule, compiled=True, game=None, **given):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(compiling, "JIT_DISABLED", not compiled)
        return train(game or Sum21(), rule, **{"episodes": 300, "schedule": "textbook"} | given).q


WHOLE = st.sampled_from(
    ["s", "a", "t", "S[-1]", "A[-1]", "S[0]", "len(R)", "S[t - 1]", "greedy(Q, -1)", "S.min()"]
)
WHOLE = st.recursive(
    WHOLE,
    lambda parts: (
        st.builds("({} {})".format, parts, st.sampled_from(["// 3", "% -4", "* -2"]))
        | st.builds("({} - {})".format, parts, parts)
    ),
    max_leaves=3,
)
STATE = WHOLE.map("{} % 400 - 200".format)
NUMBER = st.one_of(
    WHOLE,
    st.sampled_from(["R[-1]", "R[1:].sum()", "(S[1:] - S[:-1]).sum()", "over", "Q[s].max()"]),
    st.sampled_from(["rng.random()", "random.random()", "np.random.rand()", "len(E.pairs())"]),
    st.builds(
        str.format,
        st.sampled_from(["Q[{}, a]", "alpha[{}][1]", "E[{}, -1]", "E[{}][0]", "np.max(T[{}])"]),
        STATE,
    ),
    WHOLE.map("({} < 0)".format),
)
STATEMENT = st.one_of(
    st.builds("Q[s, a] += ({} - Q[s, a]) / 16".format, NUMBER),
    st.builds("E[{}][a] = 0.5 + {}".format, STATE, NUMBER),
    st.builds("T[{}, -1] = {}".format, STATE, NUMBER),
    st.just("for x, b in E.pairs():\n    T[x, b] += (x - s < 0) - b / 4"),
    st.just("if over:\n    E.clear()"),
)


@settings(max_examples=2)
@given(st.lists(STATEMENT, min_size=14, max_size=14))
def test_generated_rules_give_the_same_numbers_compiled_or_not(written, statements):
    rule = written(
        "\n".join([COUNT, *statements, "Q[s, a] += R[-1] + E[s, a] / 99 + T[s, a] / 99"])
    )
    given = {"epsilon": 1.0}  # Rounding may break a tie either way, and so change a greedy action.
    np.testing.assert_allclose(learned(rule, **given), learned(rule, False, **given), atol=1e-9)


def test_the_episode_is_the_one_so_far_and_tables_take_chained_indices(written):
    body = "N[s][a] += 1\nQ[s][a] += alpha[s][a] * (R[-1] + Q[S[len(S) - 1]][A[-1]] - Q[s][a])"
    np.testing.assert_array_equal(learned(written(body)), learned("td0"))


def test_states_are_signed_and_an_unvisited_pair_has_a_step_size_of_1(written):
    q = learned(written(COUNT + "Q[s, a] = -1.0 if over else S[t + 1] - s\nQ[0, 0] = alpha[-1, 0]"))
    assert q.min() < -1
    assert q[0, 0, 0] == 1


@pytest.mark.parametrize("compiled", [True, False])
def test_an_index_outside_any_table_stops_with_its_line(written, compiled):
    lines = ["R[t + 2]", "E[s + 300, a]", "alpha[a, s]", "greedy(Q, s + 500)"]
    lines = [*(f"Q[s, a] += {line}" for line in lines), "E[s + 300, a] = 1.0", "Q[s, a + 2] = 1"]
    # The discount chooses the line, so that one compilation serves for all.
    rule = written("\n".join(f"if gamma == 0.{k}: {line}" for k, line in enumerate(lines)))
    for k in range(len(lines)):
        with pytest.raises(InputError, match=f"mine.py, line {7 + k} .*IndexError"):
            learned(rule, compiled, gamma=k / 10)


FAULTS = [
    ("Q[s, a] += alpha * R[t + 1]", r"as alpha\[s, a\]"),
    ("Q += alpha[s, a] * E", r"E.pairs\(\).*E: Table"),
    ("E *= gamma", r"E.pairs\(\)"),
    ("E[:] = 0", r"E.clear\(\)"),
    ("S[t] = -1", "read-only"),
]


@pytest.mark.parametrize(("line", "message"), FAULTS)
@pytest.mark.parametrize("compiled", [True, False])
def test_a_fault_stops_with_its_line(written, line, message, compiled):
    with pytest.raises(InputError, match=f"mine.py, line 8 .*{message}"):
        learned(written(COUNT + line), compiled)


def test_a_late_fault_in_a_helper_stops_with_the_helpers_line(written):
    helper = "def value(Q, N, s):\n    return Q[s + 999 * (N[s, 0] > 2000), 0]\n"
    with pytest.raises(InputError, match=r"line 2 \(`return Q.*IndexError"):
        learned(written(COUNT + "Q[s, a] = R[-1] + value(Q, N, s) / 2", helper), episodes=10**6)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("if over:\n    G = R[-1]\nQ[s, a] = G", "line 9 .*UnboundLocalError"),
        ("Q[s, a] = 2 ** -(t + 1)", "line 7 .*such as 2.0"),
        ("Q[s, a] = (R[-1] > 0) + (R[-1] >= 0)", r"line 7 .*int\(x\)"),
        ("Q[s, a] = ~over", "line 7 .*`not`"),
    ],
)
def test_what_the_compiler_would_read_otherwise_is_refused(written, body, message):
    with pytest.raises(InputError, match=message):
        learned(written(body), alpha=0.1)


def test_ctrl_c_stops_an_endless_rule(written):
    code = f"""
import signal
from sum21lib import Sum21, train
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    train(Sum21(), {written(COUNT + "while N[s, a] > 5000: pass")!r}, episodes=1e9,
          progress=lambda done: print(flush=True))
except KeyboardInterrupt:
    raise SystemExit(7)"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(1)
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 7
        finally:
            process.kill()


def test_the_key_follows_all_that_the_compiler_sees(written, tmp_path):
    above = """
def sarsa(Q, s, a): return Q[s, a]
def best(Q, s, a=0): return Q[s].max()
ONE, TWO, THREE = sarsa, best, sarsa
class module: pass
import types
other = types.ModuleType("other"); other._scale = 1.0
WEIGHTS = __import__("numpy").ones(5000)
"""
    body = "Q[s, a] = ONE(Q, s, a) + TWO(Q, s, a) + THREE(Q, s, a) + other._scale + WEIGHTS[s]"
    edits = [
        ("", "# A comment.\n"),
        ("sarsa, best, sarsa", "best, best, sarsa"),
        ("sarsa, best, sarsa", "sarsa, best, best"),
        ("a=0", "a=1"),
        ("1.0", "1"),
        ("5000)", "5000); WEIGHTS[2500] += 1e-12"),
    ]
    keys = [find_method(written(body, above.replace(*edit, 1))).key for edit in edits]
    assert find_method(written(body, above)).key == keys[0]
    assert len({*keys} - {None}) == len(edits)
    assert find_method(written("Q[s, a] = module.x", above)).key is None


def test_only_divergence_is_called_that(written):
    rich = make_game({0: {0: [(1, None, 2e9)], 1: [(1, None, 0)]}})
    assert learned("td0", game=rich).max() == 2e9
    with pytest.raises(InputError, match=r"line 7 .*raise it before dividing"):
        learned(written("Q[s, a] += (R[-1] - Q[s, a]) / N[s, a]\n" + COUNT))
    with pytest.raises(Sum21Error, match="diverged"):
        learned(written(COUNT + "Q[s, a] = 1 - 99 * Q[s, a]"), episodes=3000)


def test_the_seed_fixes_a_live_game_that_draws_from_the_global_generators(written):
    import random

    import gymnasium

    class Coin(gymnasium.Env):
        observation_space = action_space = gymnasium.spaces.Discrete(2)
        steps = 0

        def reset(self, *, seed=None, options=None):
            return random.randrange(2), {}

        def step(self, action):
            self.steps += 1
            return 0, np.random.rand(), True, False, {}  # noqa: NPY002

    first, again, other = (learned("td0", game=Coin(), seed=seed) for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).all()
    learned(written(COUNT + TD0), game=(coin := Coin()))
    assert coin.steps == 300
