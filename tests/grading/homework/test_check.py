"""`check_method` on rules and on plain learners, on several games."""

import random

import numpy as np
import pytest
from grading.learners.students import ALL

from sum21lib import InputError, check_method, method
from sum21lib.control.methods import METHODS


@pytest.mark.parametrize("name", ALL)
def test_each_of_our_rules_is_itself_and_no_other(name):
    assert check_method(name, name, lam=0.6)
    assert check_method(name, ALL[ALL.index(name) - 1], lam=0.6).verdict == "failed"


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
        q_learner(lambda shape: np.random.default_rng(0).random(shape) / 10),
        q_learner(np.ones, lambda count: count**-0.8),
    ],
)
def test_less_usual_learners_pass(learn):
    assert (result := check_method(learn, "q-learning")), result


@pytest.mark.parametrize("game", ["blackjack", "CliffWalking-v1"])
def test_any_game_serves(game):
    assert (result := check_method(q_learner(np.zeros), "q-learning", game=game, gamma=1)), result
    assert check_method(q_learner(np.zeros), "td0", game=game, gamma=1).verdict == "failed"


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
