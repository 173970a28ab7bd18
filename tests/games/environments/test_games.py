import random
from collections import Counter
from itertools import product
from typing import ClassVar

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces, wrappers
from gymnasium.envs.toy_text import FrozenLakeEnv
from gymnasium.envs.toy_text.blackjack import draw_card
from matplotlib.figure import Figure
from scipy.stats import chisquare

from sum21lib import InputError, expected_return, find_game, predict, solve, train, train_seeds
from sum21lib.games.environments.numbering import axes_of, elements_of, numbers_in
from sum21lib.gym import as_game
from sum21lib.mdp import never_ends

TAXI = f"Taxi-v{gymnasium.envs.registration.find_highest_version(None, 'Taxi')}"


class Treadmill(gymnasium.Env):
    """One state, which pays 1 for every step. Step `last` terminates or truncates."""

    observation_space = action_space = spaces.Discrete(1)

    def __init__(self, last=None, terminates=False):
        self.last, self.terminates = last, terminates

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return 0, {}

    def step(self, action):
        self.steps += 1
        ends = self.steps == self.last
        return 0, 1.0, ends and self.terminates, ends and not self.terminates, {}


class TreadmillWithTable(Treadmill):
    P: ClassVar = {0: {0: [(1.0, 0, 1.0, False)]}}
    initial_state_distrib = (1.0,)


class Shaped(FrozenLakeEnv):
    def step(self, action):
        state, reward, *rest = super().step(action)
        return state, 2 * reward, *rest


@pytest.mark.parametrize(
    ("name", "value"),
    [("FrozenLake-v1", 0.542026), ("CliffWalking-v1", -(1 - 0.99**13) / 0.01), (TAXI, 6.327464)],
)
def test_q_learning_finds_an_optimal_policy_by_default(name, value):
    run = train(gymnasium.make(name), "q-learning")
    assert not run.game.live
    assert (run.regret, run.wrong_cells) == (0, 0)
    assert run.expected_return == pytest.approx(value, abs=1e-6)


def test_the_solver_agrees_with_value_iteration_on_the_environments_table():
    env = gymnasium.make("FrozenLake-v1")
    q = np.zeros((16, 4))
    for _ in range(300):
        for s, a in np.ndindex(q.shape):
            outcomes = env.unwrapped.P[s][a]
            q[s, a] = sum(p * (r + 0.9 * q[n].max() * (not done)) for p, n, r, done in outcomes)
    game = as_game(env, gamma=0.9)
    assert solve(game).q == pytest.approx(q, abs=1e-10)


def test_live_and_compiled_runs_agree_where_nothing_is_random():
    corridor = wrappers.TimeLimit(TreadmillWithTable(), 6)
    live, compiled = (
        train(as_game(corridor, live=live), "q-learning", episodes=200, schedule="textbook")
        for live in (True, False)
    )
    assert live.q.any() and live.game.live and not compiled.game.live
    assert live.history == pytest.approx(compiled.history, abs=1e-12)
    assert (live.visits == compiled.visits).all()


@pytest.mark.parametrize(
    ("fault", "raised"), [(ZeroDivisionError, InputError), (KeyboardInterrupt, KeyboardInterrupt)]
)
def test_what_a_live_step_raises_comes_through_the_compiled_loop(fault, raised):
    class Broken(Treadmill):
        def step(self, action):
            if self.steps == 3:
                raise fault
            return super().step(action)

    env = Broken()
    with pytest.raises(raised, match=r"line|^$"):
        train(env, "q-learning", episodes=10**9)
    assert env.steps == 3


@pytest.mark.parametrize("method", ["q-learning", "nstep-sarsa", "forward-sarsa"])
def test_truncation_bootstraps_and_termination_does_not(method):
    def value(env):
        return train(env, method, episodes=60, gamma=0.5, alpha=0.5).q.item()

    if method == "q-learning":  # Each method's live loop takes seconds to compile.
        assert value(Treadmill(last=1, terminates=True)) == pytest.approx(1)
        assert value(Treadmill(last=1)) == pytest.approx(2)
    assert value(wrappers.TimeLimit(TreadmillWithTable(), 1)) == pytest.approx(2)


def test_episodes_end_at_the_time_limit_or_at_ours():
    for env, steps in [(wrappers.TimeLimit(TreadmillWithTable(), 7), 7), (Treadmill(), 1000)]:
        assert train(env, "q-learning", episodes=3).visits.sum() == 3 * steps


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: Treadmill(last=5), "no P"),
        (lambda: gymnasium.make(TAXI, fickle_passenger=True), "fickle"),
        (lambda: wrappers.ClipReward(gymnasium.make("FrozenLake-v1"), 0, 0.5), "ClipReward"),
        (Shaped, "overrides"),
        (lambda: TreadmillWithTable(last=5, terminates=True), "P leaves out"),
    ],
)
def test_an_incomplete_table_means_a_live_run_without_scores(make, reason):
    run = train(make(), "q-learning", episodes=20)
    assert run.game.live and not run.exact
    assert reason in repr(run)
    assert list(run.curve) == ["method", "seed", "episodes", "mean_reward", "mean_steps"]
    assert len(run.plot_curve(Figure().add_subplot()).lines) == 1
    with pytest.raises(InputError, match=reason):
        _ = run.regret


def test_a_live_run_explores_without_exploring_starts():
    env = gymnasium.make("FrozenLake-v1", is_slippery=False)
    run = train(as_game(env, live=True), "q-learning", episodes=2000)
    assert run.regret == 0
    (observation, _), done = env.reset(), False
    while not done:
        observation, reward, done, _, _ = env.step(run.act(observation))
    assert reward == 1


def test_a_seed_fixes_a_live_run_whatever_the_workers():
    env = as_game(gymnasium.make("Blackjack-v1"), live=True)
    runs = train_seeds(env, "q-learning", seeds=2, workers=2, episodes=200)
    assert (runs[1].q == train(env, "q-learning", seed=1, episodes=200).q).all()
    assert runs.q.shape == (32, 11, 2, 2)
    assert (runs[0].q != runs[1].q).any()


class Noisy(gymnasium.Wrapper):
    def __init__(self, env):
        super().__init__(env)
        self.numpys, self.pythons = np.random.default_rng(), random.Random()
        self.shared = random.random

    def step(self, action):
        after, _, *rest = self.env.step(self.action_space.sample())
        return after, self.numpys.random() + self.pythons.random() + self.shared(), *rest


def test_a_seed_fixes_the_generators_that_a_live_environment_holds():
    env, before = Noisy(gymnasium.make("FrozenLake-v1")), random.getstate()
    first, again, other = (train(env, "q-learning", episodes=20, seed=n).q for n in (1, 1, 2))
    assert (first == again).all() and (first != other).any()
    assert random.getstate() == before


def test_every_kind_of_finite_space_is_numbered():
    pair = spaces.Tuple([spaces.Discrete(3, start=-1), spaces.MultiBinary(2)])
    grid = spaces.Box(1, 2, (2,), int)
    space = spaces.Dict(a=pair, b=grid, c=spaces.MultiDiscrete([2, 3], start=[5, 0]))
    elements, axes = elements_of(space), axes_of(space)
    assert len(elements) == 3 * 4 * 4 * 6
    for number, element in enumerate(elements):
        assert element in space
        cell = [axis.index(n) for axis, n in zip(axes, numbers_in(space, element), strict=True)]
        assert np.ravel_multi_index(cell, list(map(len, axes))) == number


@pytest.mark.parametrize(
    ("name", "message"),
    [("CartPole-v1", "needs discrete spaces"), ("sum21/Tetris-v0", "too large")],
)
def test_what_no_table_can_hold_is_refused(name, message):
    with pytest.raises(InputError, match=message):
        train(gymnasium.make(name), "q-learning")


def test_ties_are_broken_at_random_while_learning():
    env = gymnasium.make("FrozenLake-v1", is_slippery=False)
    constants = {"schedule": "textbook", "epsilon": 0.1, "alpha": 0.1}
    assert not train_seeds(env, "q-learning", episodes=2000, **constants).each("regret").any()


@pytest.mark.parametrize(("name", "value"), [("FrozenLake-v1", 14 / 17), ("CliffWalking-v1", -13)])
def test_no_discount_is_scored_without_one(name, value):
    run = train(as_game(gymnasium.make(name)), "q-learning", gamma=1, episodes=10)
    best = solve(run.game)
    assert best.expected_return == pytest.approx(value)
    assert best.regret(best.policy) == 0
    assert not never_ends(run.game, best.policy)


@pytest.mark.parametrize(
    ("name", "up", "value"), [("FrozenLake-v1", 3, 0), ("CliffWalking-v1", 0, -np.inf)]
)
def test_a_policy_that_never_ends_is_named(name, up, value):
    run = train(gymnasium.make(name), "q-learning", gamma=1, episodes=1)
    run.q[...] = np.eye(4)[up]
    assert run.expected_return == value
    assert "never ends" in repr(run)


def test_q_learning_without_a_discount_does_not_learn_to_circle():
    run = train("FrozenLake-v1", "q-learning", gamma=1, episodes=200_000)
    assert run.expected_return == pytest.approx(14 / 17)


def test_the_default_serves_long_noisy_episodes():
    assert train("FrozenLake8x8-v1", "q-learning").wrong_cells == 0
    assert train(find_game(TAXI, is_rainy=True), "q-learning").regret < 0.005
    assert train("CliffWalking-v1", "td0", episodes=200_000).regret == 0


def test_a_fixed_policy_is_followed_live():
    game = as_game(gymnasium.make("CliffWalking-v1"), gamma=1, live=True)
    assert predict(game, "q-learning", "optimal", episodes=200).values[36] == pytest.approx(-13)


@pytest.mark.parametrize(("sab", "natural"), [(True, True), (False, True), (False, False)])
def test_blackjacks_table_matches_the_environments_own_play(sab, natural):
    env = gymnasium.make("Blackjack-v1", sab=sab, natural=natural).unwrapped
    game, samples = as_game(env), 1000
    env.reset(seed=0)
    hands = [[1, 10], [1, 4, 6], [1, 5], [4, 6], [10, 7], [10, 6, 5]]
    for hand, up, action in product(hands, (1, 6, 10), (0, 1)):
        seen = Counter()
        for _ in range(samples):
            env.player, env.dealer = [*hand], [up, draw_card(env.np_random)]
            before = env._get_obs()
            after, reward, done, _, _ = env.step(action)
            seen[-1 if done else game.number(after), reward] += 1
        pair = game.number((0, up, 1) if hand == [1, 4, 6] else before), action
        mdp, exact = game.mdp, Counter()
        for k in np.flatnonzero(mdp.probability[pair]):
            after = np.append(mdp.seen_as, -1)[mdp.next_state[pair][k]]
            exact[after, mdp.reward[pair][k]] += mdp.probability[pair][k] * samples
        assert seen.keys() <= exact.keys()
        if len(exact) > 1:
            assert chisquare([seen[end] for end in exact], [*exact.values()]).pvalue > 1e-4


def test_blackjack_is_dealt_as_the_environment_deals_and_has_the_books_policy():
    env = gymnasium.make("Blackjack-v1")
    game, _ = as_game(env), env.reset(seed=0)
    dealt = np.bincount([game.number(env.reset()[0]) for _ in range(10_000)], minlength=704)
    possible = game.mdp.start > 0
    assert chisquare(dealt[possible], game.mdp.start[possible] * 10_000).pvalue > 1e-4
    first_stick = 11 + (solve(game).policy[11:22, 1:] == 0).argmax(axis=0)
    assert first_stick[:, 0].tolist() == [17, 13, 13, 12, 12, 12, 17, 17, 17, 17]
    soft = 12 + (solve(game).policy[12:22, 1:, 1] == 0).argmax(axis=0)
    assert soft.tolist() == [19, 18, 18, 18, 18, 18, 18, 18, 19, 19]
    assert game.in_play.sum() == 280


def test_a_drawn_soft_21_is_played_as_a_natural_and_paid_as_none():
    game, rng = find_game("Blackjack-v1", sab=False, natural=True), np.random.default_rng(0)
    drawn = [game.step((15, 6, 1), 1, rng)[0] for _ in range(500)]
    assert {game.step(s, 0, rng)[1] for s in drawn if s == (21, 6, 1)} == {0, 1}
    assert {game.step((21, 6, 1), 0, rng)[1] for _ in range(100)} == {0, 1.5}
    policy = solve(game).policy
    policy[0] = 1
    assert expected_return(game, policy) == pytest.approx(solve(game).expected_return)


def test_an_environment_without_spaces_is_refused():
    class Bare(gymnasium.Env):
        action_space = spaces.Discrete(2)

    with pytest.raises(InputError, match="no observation_space"):
        as_game(Bare())
