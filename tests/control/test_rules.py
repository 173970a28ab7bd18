"""The update rules on scripted episodes, with the values worked out on paper."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sum21lib import HIT, STICK
from sum21lib.control.rules import METHODS
from sum21lib.control.running import RuleLearner
from sum21lib.control.settings import Settings
from sum21lib.mdp import MDP, TERMINAL, Game

# Two states, X and Y, then the terminal one. The episode revisits (X, hit):
# X hit, reward 1, Y hit, reward 0, X hit, reward 0, Y stick, reward 2.
X, Y, END = 0, 1, 2
SCRIPT = [(X, HIT, 1), (Y, HIT, 0), (X, HIT, 0), (Y, STICK, 2)]
START = [[8.0, 4.0], [6.0, 2.0]]


class TwoStates(Game):
    mdp = MDP.tabulate(lambda s, a: [(1, TERMINAL, 0)], np.array([1.0, 0]), actions=2)


def learned(method, script=SCRIPT, start=START, *, episodes=1, end=END, **settings):
    chosen = {"alpha": 0.5, "gamma": 0.5, "epsilon": 0, "schedule": "textbook"} | settings
    learner = RuleLearner(TwoStates(), Settings.of(method, **chosen))
    learner.start_from(start)
    if learner.settings.linear:
        learner.own[0].w[:4] = np.ravel(start)
    S, A, R = zip(*script, strict=True)
    for _ in range(episodes):
        *_, q = learner.watch([*S, end], [*A, STICK], R)
    assert not learner.agent.Q[END].any()
    return learner.own[0].w[:4].reshape(2, 2) if learner.settings.linear else q


@pytest.mark.parametrize(
    ("method", "settings", "x_hit", "y_hit", "y_stick"),
    [
        # Targets 2, 1.5, 3, 2.
        ("td0", {}, 3, 1.75, 4),
        # Targets 1 + 6/2, 8/2, 6/2, 2.
        ("q-learning", {}, 3.5, 3, 4),
        # With ε = 1/2, the next states are worth 5, 6.9375 and 5.18359375.
        ("expected-sarsa", {"epsilon": 0.5}, 3.1708984375, 2.734375, 4),
        # Targets 1 + 4/4, 6/4, 2/2, 2.
        ("nstep-sarsa", {"n": 2}, 2, 1.75, 4),
        # Returns 1.25, 0.5, 1, 2.
        ("monte-carlo", {}, 1.8125, 1.25, 4),
        # λ-returns 1.875, 1.5, 2, 2.
        ("forward-sarsa", {"lam": 0.5}, 2.46875, 1.75, 4),
        # Errors −2, −1/2, 1/16, −4; the trace of (X, hit) is 1, 1/4, 17/16, 17/64.
        ("backward-sarsa", {"lam": 0.5}, 2.439453125, 1.6328125, 4),
        # The same errors, with the trace 1, 1/4, 1, 1/4.
        ("backward-sarsa", {"lam": 0.5, "traces": "replacing"}, 2.46875, 1.6328125, 4),
    ],
)
def test_scripted_episode(method, settings, x_hit, y_hit, y_stick):
    np.testing.assert_allclose(learned(method, **settings), [[8, x_hit], [y_stick, y_hit]])


def test_step_size_one_over_n_averages_the_returns():
    assert learned("monte-carlo", alpha=None)[X, HIT] == (1.25 + 1) / 2


@pytest.mark.parametrize("method", [name for name in METHODS if name != "linear-sarsa"])
def test_an_episode_cut_short_bootstraps(method):
    assert learned(method, [(Y, HIT, 1)], end=X, lam=0.5, n=3)[Y, HIT] == 2 + (1 + 8 / 2 - 2) / 2


scripts = st.lists(
    st.tuples(st.integers(X, Y), st.integers(STICK, HIT), st.integers(-3, 3)),
    min_size=1,
    max_size=8,
)
fractions = st.floats(0, 1)


@given(scripts, fractions)
def test_one_step_and_zero_lambda_are_td0(script, gamma):
    td0 = learned("td0", script, gamma=gamma)
    np.testing.assert_allclose(learned("nstep-sarsa", script, gamma=gamma, n=1), td0)
    np.testing.assert_allclose(learned("backward-sarsa", script, gamma=gamma, lam=0.0), td0)


@given(scripts, fractions)
def test_many_steps_and_lambda_one_are_monte_carlo(script, gamma):
    expected = np.array(START)
    for t, (s, a, _) in enumerate(script):
        target = sum(gamma**k * reward for k, (_, _, reward) in enumerate(script[t:]))
        expected[s, a] += (target - expected[s, a]) / 2
    for method in ("monte-carlo", "nstep-sarsa", "forward-sarsa"):
        result = learned(method, script, gamma=gamma, n=100, lam=1.0)
        np.testing.assert_allclose(result, expected, atol=1e-12)


@given(scripts, fractions, fractions)
def test_the_two_views_add_up_to_the_same_update(script, gamma, lam):
    # So small a step freezes the values.
    forward, backward = (
        (learned(method, script, alpha=1e-7, gamma=gamma, lam=lam) - START) / 1e-7
        for method in ("forward-sarsa", "backward-sarsa")
    )
    np.testing.assert_allclose(forward, backward, atol=1e-3)


@given(scripts, fractions)
def test_traces_end_with_the_episode(script, lam):
    once = learned("backward-sarsa", script, lam=lam)
    twice = learned("backward-sarsa", script, lam=lam, episodes=2)
    np.testing.assert_array_equal(twice, learned("backward-sarsa", script, once, lam=lam))


@given(scripts, fractions, st.booleans())
def test_one_feature_per_pair_is_the_table(script, lam, replacing):
    settings = {"lam": lam, "traces": "replacing" if replacing else "accumulating", "episodes": 2}
    linear = learned("linear-sarsa", script, features=np.eye(4).reshape(2, 2, 4), **settings)
    np.testing.assert_allclose(linear, learned("backward-sarsa", script, **settings), atol=1e-9)
