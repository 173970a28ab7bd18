"""Exact solving at size: sweeps must give what factorizing gives."""

from itertools import count

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sum21lib import MDP, Game, InputError, expected_return, make_game, solve, train
from sum21lib.cli.output import print_strategy


def game_of(probability, after, reward, gamma):
    game, size = Game(), len(after)
    tables = map(np.ascontiguousarray, np.broadcast_arrays(probability, after, reward))
    game.mdp = MDP(*tables, np.full(size, 1 / size), (size,), gamma)
    return game


def answers(game, policy):
    try:
        best = solve(game)
    except InputError:
        return [expected_return(game, policy)]
    return [expected_return(game, policy), best.regret(best.policy), *best.q.ravel()]


@given(
    st.integers(0, 2**32),
    st.sampled_from([0, 0.9, 0.9999, 1]),
    st.sampled_from([(0,) * 9 + (1,), (-1,), (-1, 0), (-2.5, 0, 0.5)]),
    st.sampled_from([2, 200]),
    st.integers(1, 3),
)
def test_sweeps_agree_with_factorizing(seed, gamma, rewards, stride, outcomes):
    rng, shape = np.random.default_rng(seed), (200, 3, outcomes)
    after = (np.arange(200)[:, None, None] + rng.integers(-stride, stride + 1, shape)) % 200
    after[rng.random(shape) < 0.02] = -1
    table = rng.dirichlet(np.ones(outcomes), shape[:2]), after, 1.0 * rng.choice(rewards, shape)
    policy = rng.dirichlet(np.ones(3), 200) if seed % 2 else rng.integers(3, size=200)
    exact = answers(game_of(*table, gamma), policy)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(MDP, "is_large", True)
        assert answers(game_of(*table, gamma), policy) == pytest.approx(exact, rel=1e-9, abs=1e-9)


@pytest.mark.parametrize("gamma", [0.99, 1])
def test_a_long_slippery_chain_has_its_closed_form(gamma):
    size = 50_000
    after = (np.arange(size)[:, None, None] + [[-1, 1], [1, -1]]).clip(0)
    best = solve(game_of([0.9, 0.1], np.where(after == size, -1, after), -1.0, gamma))
    left = np.arange(2000, 0, -1)  # So far from the other end that it plays no part.
    if gamma == 1:
        expected = -left / 0.8
    else:
        per_step = min(np.roots([0.1 * gamma, -1, 0.9 * gamma]))
        expected = -(1 - per_step**left) / (1 - gamma)
    assert best.values[-2000:] == pytest.approx(expected, rel=1e-9)
    assert best.policy.all()


def test_a_large_random_table_meets_bellmans_equation():
    rng, shape = np.random.default_rng(0), (20_000, 4, 3)
    chances, after = rng.dirichlet(np.ones(3), shape[:2]), rng.integers(shape[0], size=shape)
    rewards = rng.normal(size=shape)
    best = solve(game := game_of(chances, after, rewards, 0.999))
    backed_up = (chances * (rewards + 0.999 * best.values[after])).sum(axis=2).max(axis=1)
    assert abs(backed_up - best.values).max() < 1e-9 * (1 - 0.999) * best.values.max()
    assert expected_return(game, best.policy) == pytest.approx(best.expected_return, rel=1e-11)


def test_one_state_may_have_very_many_actions():
    game = make_game({"only": [[(1, None, -abs(arm - 777))] for arm in range(100_000)]})
    assert solve(game).policy.tolist() == [777]
    assert expected_return(game, [0]) == -777


def test_too_many_outcomes_are_refused_before_they_are_listed():
    calls, row = count(), [(1 / 3000, state, 0) for state in range(3000)]

    def outcomes(state, action):
        next(calls)
        return row

    for build in (
        lambda: make_game(outcomes, start=0, actions=range(20)),
        lambda: make_game([[row] * 20] * 3000),
        lambda: MDP.tabulate(outcomes, np.eye(1, 3000)[0], 20),
    ):
        with pytest.raises(InputError, match="too large"):
            build()
    assert next(calls) < 5


def test_a_losing_loop_out_of_reach_is_left_out_of_play(capsys):
    rules = {
        "start": {"a": [(1, None, 1)], "b": [(1, None, 2)]},
        "edge": {"a": [(1, "pit", 0)], "b": [(1, None, 3)]},
        "pit": {"a": [(1, "pit", -1)], "b": [(1, "pit", -2)]},
    }
    best = solve(game := make_game(rules, start="start"))
    assert (best.expected_return, best.values.tolist()) == (2, [2, 3, -np.inf])
    assert game.in_play.tolist() == [True, False, False]
    run = train(game, "q-learning", episodes=2000)
    assert (run.regret, run.wrong_cells, run.mse) == (0, 0, pytest.approx(0, abs=1e-6))
    print_strategy(game, best.policy, best.q)
    assert "nan" not in capsys.readouterr().out
    with pytest.raises(InputError, match="'pit', play may never end"):
        solve(make_game(rules, start="edge"))
    with pytest.raises(InputError, match="can earn without end"):
        solve(make_game(rules | {"pit": {"a": [(1, "pit", 1)]}}, start="start"))
