"""The step that ends an episode gives the real last state, or else one that is never live."""

import random
from collections import Counter, defaultdict, namedtuple

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.envs.toy_text import FrozenLakeEnv
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from sum21lib import MDP, Game, InputError, find_game, make_game, replay, solve, train
from sum21lib.gym import as_game
from sum21lib.replays import Episode

TAXI = f"Taxi-v{gymnasium.envs.registration.find_highest_version(None, 'Taxi')}"
Place = namedtuple("Place", "x y")


class Fixed:
    """Chance that gives one number."""

    def __init__(self, number):
        self.random = lambda: number


def unmasked(game, episodes, gamma):
    """The book's Q-learning: the terminal state's values stay 0, so it needs no mask."""
    Q = np.zeros((*game.shape, game.actions))
    for _ in range(episodes):
        s, done = game.deal(), False
        while not done:
            a = random.randrange(game.actions) if random.random() < 0.2 else int(Q[s].argmax())
            after, reward, done = game.step(s, a)
            Q[s][a] += 0.5 * (reward + gamma * Q[after].max() - Q[s][a])
            s = after
    return Q


def assert_steps_as_listed(game, P):
    for s, row in P.items():
        for a, outcomes in row.items():
            middles = np.cumsum([o[0] for o in outcomes]) - [o[0] / 2 for o in outcomes]
            assert [game.step(s, a, Fixed(x)) for x in middles] == [o[1:] for o in outcomes]


@given(st.lists(st.text("FFHG", min_size=3, max_size=3), min_size=1, max_size=3), st.booleans())
def test_any_lake_steps_as_its_own_table_says(rows, slippery):
    env = FrozenLakeEnv(desc=["SFH", *rows], is_slippery=slippery)
    assert_steps_as_listed(as_game(env), env.P)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [("CliffWalking-v1", {}), ("CliffWalking-v1", {"is_slippery": True}), (TAXI, {})],
)
def test_the_other_toy_games_do_too(name, arguments):
    game = find_game(name, **arguments)
    assert_steps_as_listed(game, game.env.unwrapped.P)


@given(st.sampled_from(["FrozenLake-v1", "Blackjack-v1"]), st.integers(0, 10**6))
def test_a_live_game_steps_as_its_environment_does(name, seed):
    game, twin = as_game(gymnasium.make(name), live=True), gymnasium.make(name)
    state, done, rng = game.deal(Fixed(seed / 2**32)), False, random.Random(seed)
    assert state == twin.reset(seed=seed)[0]
    while not done:
        action = rng.randrange(2)
        state, reward, done = game.step(state, action)
        assert (state, reward, done) == twin.step(action)[:3]


@pytest.mark.parametrize("action", [0, 1])
def test_blackjack_ends_on_the_observations_that_gymnasium_gives(action):
    env, rng = gymnasium.make("Blackjack-v1").unwrapped, random.Random(0)
    game, real = as_game(env), Counter()
    env.reset(seed=0)
    for _ in range(3000):
        env.player, env.dealer = [10, 7], [6, int(rng.choice([*range(1, 10), 10, 10, 10, 10]))]
        real[env.step(action)[:3]] += 1
    ours = Counter(game.step((17, 6, 0), action, Fixed((k + 0.5) / 3000)) for k in range(3000))
    assert ours.keys() == real.keys()
    assert chisquare([real[each] for each in ours], [*ours.values()]).pvalue > 1e-4


@pytest.mark.parametrize(
    "make",
    [
        lambda: "CliffWalking-v1",
        lambda: as_game(gymnasium.make("CliffWalking-v1"), live=True),
        lambda: "windy-gridworld",
        lambda: make_game(gymnasium.make("CliffWalking-v1").unwrapped.P, start=36),
    ],
)
def test_a_learner_with_no_mask_finds_the_optimum(make):
    assert train(make(), unmasked, episodes=600).regret == 0


def test_a_replay_does_not_bootstrap_its_last_step_from_the_state_just_left():
    game = make_game({0: {"go": [(1, 1, 1)]}}, terminal=1)
    [change] = replay(game, Episode([0], [0], [1]), methods=[unmasked]).itertuples()
    assert change.after == pytest.approx(change.before + 0.5 * (1 - change.before))


def test_a_made_game_ends_where_its_rules_say():
    row = {
        "terminal": [(1, "won", 1)],
        "absorbing": [(1, "pit", 0)],
        "done": [(1, "elsewhere", 2, True)],
        "again": [(1, "a", 3, True)],
    }
    game = make_game({"a": row, "pit": {"done": [(1, "pit", 0)]}}, terminal="won")
    assert [game.step("a", action) for action in range(4)] == [
        ("won", 1, True),
        ("pit", 0, True),
        ("elsewhere", 2, True),
        ("a", 3, True),
    ]
    assert game.cell("elsewhere") == game.mdp.shape
    assert find_game("windy-gridworld", "optimal").step((4, 8), 0) == ((3, 7), -1, True)


@pytest.mark.parametrize("marker", [None, -9])
@pytest.mark.parametrize(
    ("states", "last"),
    [
        ([0, 1, 2], 3),
        ([-1, 0, 1], 3),
        ([(0, 0), (0, 1), (1, 2)], (2, 3)),
        ([Place(0, 0), Place(1, 1)], Place(2, 2)),
    ],
)
def test_without_a_last_state_it_ends_past_every_array_of_the_states(states, last, marker):
    game = make_game({state: {"go": [(1, marker, 1, True)]} for state in states})
    after, _, done = game.step(states[0], 0)
    assert (after, type(after), done) == (last, type(last), True)
    for index in after, game.cell(after):
        with pytest.raises(IndexError):
            np.zeros(game.mdp.shape)[index]
    with pytest.raises(InputError, match="the game is over"):
        solve(game).act(after)
    with pytest.raises(InputError, match="is not a state"):
        game.step(after, 0)


class Corridor(Game):
    mdp = MDP.tabulate(lambda s, a: [(1, s - 1, -1)], np.eye(3)[2], actions=1)


@pytest.mark.parametrize(
    "game",
    [
        find_game("random-walk", length=3),
        Corridor(),
        make_game({"a": {"go": [(1, "b", 1)]}, "b": {"go": [(1, None, 1)]}}),
        make_game({("a", 0): {"go": [(1, None, 1)]}}),
    ],
)
def test_a_dictionary_with_no_mask_learns_a_game_without_last_states(game):
    def td(game, episodes):
        V, N = defaultdict(float), Counter()
        for _ in range(episodes):
            s, done = game.deal(), False
            while not done:
                after, reward, done = game.step(s, 0)
                assert (after not in game.states) == done
                N[s] += 1
                V[s] += (reward + V[after] - V[s]) * 10 / (9 + N[s])
                s = after
        return {state: [value] for state, value in V.items()}

    assert train(game, td, episodes=5000).rms < 0.06


class Ledge(gymnasium.Env):
    observation_space, action_space = spaces.Discrete(3), spaces.Discrete(1)

    def __init__(self, last, terminates=True):
        self.last, self.terminates = last, terminates

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return self.last, 1, self.terminates, not self.terminates, {}


@pytest.mark.parametrize(("given", "last"), [(2, 2), (7, 7), (np.int64(2), 2), (-1, 3), (None, 3)])
def test_a_live_game_may_end_outside_its_space(given, last):
    game = as_game(Ledge(given))
    assert game.step(game.deal(), 0) == (last, 1, True)
    assert not game.truncated


def test_a_live_game_tells_a_cut_from_an_end():
    game = find_game(Ledge(1, terminates=False), "random")
    assert game.step(game.deal(), 0) == (1, 1, True)
    assert game.truncated
