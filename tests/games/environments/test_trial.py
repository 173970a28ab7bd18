"""A table counts only if the environment really plays by it."""

import functools
import random

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces, wrappers
from gymnasium.envs.toy_text import FrozenLakeEnv, blackjack

from sum21lib import InputError, solve
from sum21lib.games.environments import tables, trial
from sum21lib.gym import as_game

TAXI = f"Taxi-v{gymnasium.envs.registration.find_highest_version(None, 'Taxi')}"


class Corridor(gymnasium.Env):
    """Its table says that a move slips one time in five, and that the far end pays 1."""

    action_space = spaces.Discrete(2)

    def __init__(self, length=6, slip=0.2, prize=1, second=0.5, only_in=None):
        self.observation_space, self.end = spaces.Discrete(length), length - 1
        self.slip, self.prize, self.second, self.only_in = slip, prize, second, only_in
        self.initial_state_distrib = [0.5, 0.5] + [0] * (length - 2)
        self.P = [
            [[(0.8, *self.moved(s, a, 1)), (0.2, *self.moved(s, 1 - a, 1))] for a in (0, 1)]
            for s in range(length)
        ]

    def moved(self, state, right, prize):
        after = min(max(state + 2 * right - 1, 0), self.end)
        return after, prize * (after == self.end), after == self.end

    def reset(self, *, seed=None, options=None):
        self.state = int(random.random() < self.second)
        return self.state, {}

    def step(self, action):
        slip = self.slip if self.only_in in (None, self.state) else 0.2
        slips = np.random.rand() < slip  # noqa: NPY002
        self.state, reward, done = self.moved(self.state, action ^ slips, self.prize)
        return self.state, reward, done, False, {}


@pytest.mark.parametrize(
    ("truth", "reason"),
    [
        ({"slip": 0.25}, "step does not follow the probabilities"),
        ({"slip": 0.25, "length": 300}, "step does not follow the probabilities"),
        ({"slip": 0.0}, "step does not follow the probabilities"),
        ({"slip": 0.4, "length": 20, "only_in": 15}, "probabilities .* in state 15"),
        ({"prize": 2, "length": 100}, "in state 98 did something"),
        ({"second": 0.7}, "reset does not begin"),
        ({"prize": None}, "stopped at .*line.*TypeError"),
    ],
)
def test_a_table_that_step_belies_gives_no_exact_scores(truth, reason):
    game = as_game(Corridor(**truth))
    assert game.live
    with pytest.raises(InputError, match=reason):
        solve(game)


def test_a_true_table_passes_and_the_users_chance_is_left_alone():
    env = wrappers.TimeLimit(Corridor(), 5)
    before = random.getstate(), np.random.get_state()[1].tolist(), env.np_random  # noqa: NPY002
    assert not as_game(env).live
    assert before == (random.getstate(), np.random.get_state()[1].tolist(), env.np_random)  # noqa: NPY002


def test_true_counts_are_not_refuted():
    rng = np.random.default_rng(0)
    for _ in range(300):
        chances = rng.dirichlet(np.full(4, rng.choice([0.1, 1, 10])), size=rng.integers(1, 50))
        counts = rng.multinomial(rng.integers(1, 2000, len(chances)), chances)
        assert trial._refuted_row(chances, counts) is None


def doubled(step):
    @functools.wraps(step)
    def replacement(*arguments):
        observation, reward, *rest = step(*arguments)
        return observation, 2 * reward, *rest

    return replacement


@pytest.mark.parametrize("where", ["instance", "wrapper", "class", "wrapper's class"])
def test_a_replaced_step_is_found_out_at_a_distant_goal(where, monkeypatch):
    env = gymnasium.make("FrozenLake8x8-v1")
    owners = {"instance": env.unwrapped, "wrapper": env, "class": FrozenLakeEnv}
    owner = owners.get(where, wrappers.TimeLimit)
    monkeypatch.setattr(owner, "step", doubled(owner.step))
    game = as_game(env)
    assert not game.exact and "pays 1" not in game.description


@pytest.mark.parametrize("name", ["Blackjack-v1", "sum21/Sum21-v0"])
def test_so_is_that_of_a_card_game(name):
    env = gymnasium.make(name)
    env.unwrapped.step = doubled(env.unwrapped.step)
    assert not as_game(env).exact


def test_so_is_another_deck(monkeypatch):
    monkeypatch.setattr(blackjack, "deck", [*range(1, 11)])
    assert not as_game(gymnasium.make("Blackjack-v1")).exact


@pytest.mark.parametrize(
    ("name", "arguments"),
    [("FrozenLake-v1", {}), (TAXI, {"is_rainy": True}), ("Blackjack-v1", {"natural": True})],
)
def test_a_step_that_only_watches_keeps_its_table(name, arguments):
    env = gymnasium.make(name, **arguments)
    assert tables.is_as_shipped(env)
    step, seen = env.step, []
    env.step = lambda action: seen.append(action) or step(action)
    assert not as_game(env).live
    assert len(seen) == trial.STEPS
