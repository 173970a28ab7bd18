"""`check_method` on learners that are written apart from our rules, right and wrong."""

import json
import random

import numpy as np
import pytest
from grading.students import ALL, CHOICES, MISTAKES, student

from notebooks import rule_of
from sum21lib import InputError, check_method, method
from sum21lib.control.methods import METHODS


@pytest.mark.parametrize(("place", "switch"), list(enumerate(MISTAKES)))
def test_a_mistake_is_named(place, switch):
    methods, words = MISTAKES[switch]
    name = methods[place % len(methods)]
    result = check_method(student(name, switch), name, lam=0.6)
    assert result.verdict == "failed"
    if switch == "no tail":  # From a table of zeros it never learns, so there is nothing to replay.
        return
    [named] = result.likely_mistakes
    assert words in named
    assert any(line.startswith("Episode ") for line in result.evidence)


@pytest.mark.parametrize(("place", "switch"), list(enumerate(CHOICES)))
def test_a_choice_passes_and_is_seen(place, switch):
    methods, words = CHOICES[switch]
    name = methods[place % len(methods)]
    result = check_method(student(name, switch), name, lam=0.6)
    assert result, result
    assert words in "; ".join(result.choices)


def test_a_long_n_is_checked_on_long_episodes():
    assert not check_method(student("nstep-sarsa", "one more"), "nstep-sarsa", n=10)


@pytest.mark.parametrize("name", ALL)
def test_each_of_our_rules_is_itself_and_no_other(name):
    verdicts = [
        check_method(name, other, lam=0.6).passed for other in (name, ALL[ALL.index(name) - 1])
    ]
    assert verdicts == [True, False]


def test_the_identities_pass():
    assert check_method("nstep-sarsa", "td0", n=1)
    assert check_method("backward-sarsa", "td0", lam=0)
    assert check_method("forward-sarsa", "monte-carlo", lam=1)


def test_an_unknown_mistake_fails_with_the_arithmetic():
    @method
    def rule(Q, N, S, A, R, t, alpha, gamma):
        s, a = S[t], A[t]
        N[s, a] += 1
        Q[s, a] += alpha[s, a] * (R[t + 1] + gamma * min(Q[S[t + 1]]) - Q[s, a])

    result = check_method(rule, "q-learning")
    assert (result.passed, result.likely_mistakes) == (False, [])
    _, update, line = result.evidence
    assert "min(Q[S[t + 1]])" in line
    arithmetic, value = update.partition("become ")[2].partition(", but")[0].split(" = ")
    as_python = str.maketrans("−×", "-*")
    assert eval(arithmetic.translate(as_python)) == pytest.approx(
        float(value.translate(as_python)), abs=1e-5
    )


def test_a_rule_must_count():
    @method
    def rule(Q, S, A, R, t, gamma):
        Q[S[t], A[t]] += 0.1 * (R[t + 1] + gamma * Q[S[t + 1], A[t + 1]] - Q[S[t], A[t]])

    assert check_method(rule, "td0").likely_mistakes == ["the counts are never raised"]


def q_learner(make, size=lambda count: 0.2, guard=True):
    def learn(game, episodes, epsilon):
        Q, N = make((*game.shape, game.actions)), np.zeros((*game.shape, game.actions))
        for _ in range(episodes):
            state, done = game.deal(), False
            while not done:
                s = game.cell(state)
                a = random.randrange(game.actions) if random.random() < epsilon else Q[s].argmax()
                state, reward, done = game.step(state, a)
                N[s][a] += 1
                if guard:
                    reward += 0 if done else Q[game.cell(state)].max()
                else:
                    reward += Q[state[0] - 1, state[1] - 1].max()
                Q[s][a] += size(N[s][a]) * (reward - Q[s][a])
            yield Q

    return learn


@pytest.mark.parametrize(
    "learn",
    [
        q_learner(lambda shape: np.zeros(shape, np.float32)),
        q_learner(lambda shape: np.random.default_rng().random(shape) / 10),
        q_learner(np.ones, lambda count: count**-0.8),
    ],
)
def test_less_usual_learners_pass(learn):
    assert (result := check_method(learn, "q-learning")), result


@pytest.mark.parametrize("game", ["blackjack", "CliffWalking-v1", "Taxi-v4"])
def test_any_game_serves(game):
    assert (result := check_method(q_learner(np.zeros), "q-learning", game=game, gamma=1)), result
    assert not check_method(q_learner(np.zeros), "td0", game=game, gamma=1)


def test_a_game_with_one_action_and_long_episodes_serves():
    assert check_method(q_learner(np.zeros), "td0", game="random-walk", gamma=1)


def test_a_crash_is_a_failure_with_its_line():
    result = check_method(q_learner(np.zeros, guard=False), "q-learning")
    assert "past the end" in result.likely_mistakes[0]
    assert "reward += Q[state[0]" in result.evidence[0]


def test_a_table_that_outlives_the_call_is_named():
    kept = np.zeros((10, 21, 2))
    assert "between calls" in str(check_method(q_learner(lambda shape: kept), "q-learning"))


def test_what_cannot_be_checked_is_refused():
    with pytest.raises(InputError, match="unknown method 'linear-sarsa'"):
        check_method("td0", "linear-sarsa")
    with pytest.raises(InputError, match="did you mean 'lam'"):
        check_method("td0", "td0", lamda=1)


def test_our_own_rule_is_no_answer():
    assert "sum21's own method" in check_method(METHODS["td0"], "td0").evidence[0]


def test_the_command_exits_with_the_verdict(sum21, tmp_path):
    (tmp_path / "mine.py").write_text(f"from sum21lib import method\n{rule_of('td0')}")
    assert "Passed" in sum21("check", "mine.py:td0", "td0", cwd=tmp_path).stdout
    done = sum21("check", "mine.py:td0", "q-learning", "--json", status=1, cwd=tmp_path)
    assert "as Sarsa's does" in json.loads(done.stdout)["likely_mistakes"][0]
