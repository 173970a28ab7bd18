"""Games without a discount, and what fixes a game."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sum21lib import (
    MDP,
    Game,
    InputError,
    expected_return,
    find_game,
    make_game,
    solve,
    train,
)
from sum21lib.mdp import never_ends
from sum21lib.mdp.values import state_values


@st.composite
def tables(draw, rewards=(-2, -1, 0)):
    """Small undiscounted games, full of loops. A fair coin picks one of two outcomes."""
    size = draw(st.integers(1, 4))
    outcome = st.tuples(st.just(0.5), st.sampled_from([-1, *range(size)]), st.sampled_from(rewards))
    rows = draw(st.lists(st.tuples(outcome, outcome), min_size=2 * size, max_size=2 * size))
    game = Game()
    game.mdp = MDP.tabulate(lambda s, a: rows[2 * s + a], np.eye(size)[0], 2)
    return game


def test_a_corridor_is_solved_without_a_discount():
    def walk(state, step):
        return [(1, max(state + step, 0), -1)]

    game = make_game(walk, start=0, actions=[-1, 1], terminal=500)
    assert solve(game).expected_return == pytest.approx(-500)
    assert expected_return(game, np.zeros(501)) == -np.inf
    assert never_ends(game, np.zeros(501))


@pytest.mark.parametrize(("reward", "fault"), [(1, "can earn without end"), (-1, "may never end")])
def test_a_game_without_a_finite_optimum_is_refused_before_training(reward, fault):
    way_out = {"leave": [(1, None, 0)]} if reward > 0 else {}
    game = make_game({"loop": {"stay": [(1, "loop", reward)]} | way_out})
    with pytest.raises(InputError, match=f"'loop', play {fault}"):
        train(game, "q-learning", episodes=10**9)


@given(tables())
def test_undiscounted_values_are_the_limit_of_long_play(game):
    mdp, values = game.mdp, []
    for policy in product(range(2), repeat=mdp.states):
        step = np.eye(mdp.states + 1)  # Its last row and column add up the rewards.
        step[:-1] = 0
        for s, a in enumerate(policy):
            going = mdp.next_state[s, a] >= 0
            np.add.at(step[s], mdp.next_state[s, a][going], mdp.probability[s, a][going])
            step[s, -1] = mdp.mean_reward[s, a]
        totals = np.linalg.matrix_power(step, 2**20)[:-1, -1]
        values.append(np.where(totals < -1000, -np.inf, totals))
        assert expected_return(game, policy) == pytest.approx(values[-1][0])
    best = np.max(values, axis=0)
    if np.isinf(best[mdp.reachable(np.ones((mdp.states, 2)))]).any():
        with pytest.raises(InputError, match="may never end"):
            solve(game)
    else:
        assert solve(game).values == pytest.approx(best)
        assert solve(game).regret(solve(game).policy) == 0


@given(tables(rewards=(-1, 0, 1)))
def test_no_policy_beats_an_undiscounted_optimum(game):
    policies = product(range(2), repeat=game.mdp.states)
    values = np.max([state_values(game.mdp, np.eye(2)[[*policy]]) for policy in policies], axis=0)
    in_reach = game.mdp.reachable(np.ones((game.mdp.states, 2)))
    if np.isfinite(values[in_reach]).all() and not np.isposinf(values).any():
        assert solve(game).values == pytest.approx(values)
        assert solve(game).regret(solve(game).policy) == 0
    else:
        with pytest.raises(InputError, match="give a gamma below 1"):
            solve(game)


@given(tables(), st.floats(0, 2).filter(lambda scale: abs(scale - 1) > 1e-5))
def test_probabilities_must_add_up(game, scale):
    mdp, chances = game.mdp, game.mdp.probability.copy()
    chances[-1, 1] *= scale
    with pytest.raises(InputError, match=f"state {mdp.states - 1}, action 1: the probabilities"):
        MDP(chances, mdp.next_state, mdp.reward, mdp.start, mdp.shape)


@given(tables(rewards=(0,)), st.sampled_from([0.9, 1]))
def test_of_equally_good_policies_the_optimum_ends_soonest(game, gamma):
    mdp = game.mdp
    counting = MDP(mdp.probability, mdp.next_state, mdp.reward - 1, mdp.start, mdp.shape)
    policies = product(range(2), repeat=mdp.states)
    fewest = np.max([state_values(counting, np.eye(2)[[*each]]) for each in policies], axis=0)
    policy = solve(game.discounted(gamma)).policy
    assert state_values(counting, np.eye(2)[policy]) == pytest.approx(fewest)


def test_a_key_rests_on_the_table_and_on_plain_values_alone():
    def corridor(reward=-1, **members):
        mdp = MDP.tabulate(lambda s, a: [(1, s - a, reward)], np.eye(3)[2], 2)
        return type("Corridor", (Game,), {"mdp": mdp} | members)()

    assert corridor().key == corridor(name="Other words").key
    others = [
        corridor(),
        corridor(-2),
        corridor().discounted(0.9),
        corridor(longest_episode=5),
        corridor(time_limit=5),
        corridor(brief=True),
        corridor(in_play=np.array([True, False, True])),
        corridor(available=np.array([[True, True], [False, True], [True, True]])),
        find_game(corridor(), "random"),
        find_game(corridor(), "random").discounted(0.9),
    ]
    assert len({game.key for game in others} - {None}) == len(others)
    featured = corridor(features=lambda self: np.ones((3, 2, 1)))
    assert featured.key is find_game(featured, "random").key is corridor(live=True).key is None
