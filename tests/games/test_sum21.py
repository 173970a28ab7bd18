from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.stats import chisquare

from sum21lib import HIT, STICK, InputError, Sum21, expected_return, solve
from sum21lib.mdp import TERMINAL


@st.composite
def games(draw):
    max_card = draw(st.integers(1, 8))
    bust_above = draw(st.integers(max_card, 16))
    return Sum21(max_card, draw(st.floats(0, 1)), bust_above, draw(st.integers(1, bust_above)))


def test_optimal_values_match_the_reference():
    path = Path(__file__).parents[1] / "data" / "sum21_optimal_q.csv"
    reference = np.loadtxt(path, delimiter=",", skiprows=1)[:, 2:].reshape(10, 21, 2)
    best = solve(Sum21())
    np.testing.assert_allclose(best.q, reference, atol=1e-11, rtol=0)
    assert best.policy.sum() == 57
    assert best.expected_return == pytest.approx(0.063076064067, abs=1e-11)


def test_other_rules_have_their_own_optimum():
    best = solve(Sum21(red_probability=0.25, dealer_sticks_at=15))
    assert best.expected_return == pytest.approx(-0.066121606489, abs=1e-11)


@pytest.mark.parametrize(
    ("policy", "value"),
    [
        (np.zeros((10, 21), int), 0.044934),
        (np.full((10, 21, 2), 0.5), -0.101316),
        (np.tile(np.arange(1, 22) < 17, (10, 1)), -0.272972),
    ],
)
def test_exact_return_of_simple_policies(policy, value):
    assert expected_return(Sum21(), policy) == pytest.approx(value, abs=1e-6)


@pytest.mark.parametrize("game", [Sum21(), Sum21(6, 0.45, 13, 5)])
@pytest.mark.parametrize("action", [STICK, HIT])
def test_outcome_table_matches_play_card_by_card(game, action):
    rng, mdp, samples = np.random.default_rng(0), game.mdp, 5000
    for dealer, player in [(1, 1), (3, 9), (game.max_card, 12), (2, game.bust_above)]:
        seen = Counter()
        for _ in range(samples):
            after, reward, done = game.step((dealer, player), action, rng)
            index = (after.dealer - 1) * game.bust_above + after.player - 1
            seen[TERMINAL if done else index, reward] += 1
        pair = (dealer - 1) * game.bust_above + player - 1, action
        rows = zip(mdp.next_state[pair], mdp.reward[pair], mdp.probability[pair], strict=True)
        exact = {(state, reward): p * samples for state, reward, p in rows if p}
        assert seen.keys() <= exact.keys()
        if len(exact) > 1:
            assert chisquare([seen[end] for end in exact], list(exact.values())).pvalue > 1e-4


def test_dealt_games_earn_the_exact_return():
    game, rng, rewards = Sum21(), np.random.default_rng(0), []
    for _ in range(20_000):
        state, done = game.deal(rng), False
        while not done:
            state, reward, done = game.step(state, int(state.player < 17), rng)
        rewards.append(reward)
    assert np.mean(rewards) == pytest.approx(-0.272972, abs=4 / np.sqrt(20_000))


@given(games(), st.data())
def test_one_wrong_action_is_one_wrong_cell_and_costs_at_least_its_gap(game, data):
    best, cards = solve(game), st.integers(0, game.max_card - 1)
    dealt, policy = data.draw(st.tuples(cards, cards)), best.policy.copy()
    policy[dealt] = 1 - policy[dealt]
    gap = np.ptp(best.q[dealt])
    assume(gap > 1e-6)
    lost = best.expected_return - expected_return(game, policy)
    assert lost >= gap / game.max_card**2 - 1e-12
    assert (best.wrong_cells(policy), best.regret(policy)) == (1, pytest.approx(lost))
    assert best.regret(best.policy) == best.wrong_cells(best.policy) == 0


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("max_card", 0),
        ("max_card", 10**9),
        ("red_probability", 1.5),
        ("red_probability", float("nan")),
        ("bust_above", 9),
        ("dealer_sticks_at", 23),
        ("dealer_sticks_at", "17"),
        ("dealer_stick_at", 17),
    ],
)
def test_impossible_rules_are_refused_by_name(name, value):
    with pytest.raises(InputError, match=name):
        Sum21(**{name: value})


@pytest.mark.parametrize("policy", [np.zeros((21, 10)), np.full((10, 21), 2), np.ones((10, 21, 2))])
def test_a_malformed_policy_is_refused(policy):
    with pytest.raises(InputError, match="policy must have shape"):
        expected_return(Sum21(), policy)
