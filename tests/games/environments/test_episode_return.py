"""The scores of an environment, against episodes that Gymnasium really plays."""

import gymnasium
import numpy as np
import pytest

from sum21lib import episode_return, find_game, solve, train, train_seeds
from sum21lib.gym import as_game

TAXI = f"Taxi-v{gymnasium.envs.registration.find_highest_version(None, 'Taxi')}"


def played(env, strategy, episodes):
    env.reset(seed=0)
    totals = np.zeros(episodes)
    for episode in range(episodes):
        (observation, _), over = env.reset(), False
        while not over:
            observation, reward, terminated, truncated, _ = env.step(strategy.act(observation))
            totals[episode] += reward
            over = terminated or truncated
    return pytest.approx(totals.mean(), abs=4 * totals.std() / episodes**0.5 + 1e-9)


@pytest.mark.parametrize(
    ("name", "arguments", "gamma"),
    [
        ("FrozenLake-v1", {}, 0.99),
        ("FrozenLake-v1", {"max_episode_steps": 20}, 0.9),
        ("FrozenLake-v1", {"map_name": "8x8"}, 1),
        ("CliffWalking-v1", {}, 0.9),
        (TAXI, {"is_rainy": True, "max_episode_steps": 16}, 0.99),
        ("Blackjack-v1", {}, 0.5),
    ],
)
def test_the_episode_return_is_what_real_episodes_pay(name, arguments, gamma):
    env = gymnasium.make(name, **arguments)
    best = solve(as_game(env, gamma))
    assert best.episode_return == played(env, best, 1000)
    assert f"episode return {best.episode_return:.6f}" in best.title


@pytest.mark.parametrize("name", ["CliffWalking-v1", TAXI])
@pytest.mark.parametrize("limit", [1, 7, 200, 10**9])
def test_a_policy_that_never_ends_pays_for_every_step_of_the_limit(name, limit):
    game = find_game(name, max_episode_steps=limit)
    assert episode_return(game, np.zeros(game.mdp.shape)) == pytest.approx(-limit)


@pytest.mark.parametrize("limit", [1, 13, 500])
@pytest.mark.parametrize("evenly", [False, True])
@pytest.mark.parametrize("name", ["CliffWalking-v1", "FrozenLake-v1", TAXI])
def test_it_agrees_with_backward_induction_on_gymnasiums_table(name, evenly, limit):
    game = find_game(name, max_episode_steps=limit)
    core, actions = game.env.unwrapped, game.mdp.actions
    policy = np.eye(actions)[solve(game).policy]
    if evenly:
        policy = (policy + 1 / actions) / 2
    table = [(s, a, *o) for s, row in core.P.items() for a in row for o in row[a]]
    s, a, chance, after, reward, done = map(np.array, zip(*table, strict=True))
    totals = np.zeros(len(core.P))
    for _ in range(limit):
        totals = np.bincount(s, policy[s, a] * chance * (reward + totals[after] * ~done))
    assert episode_return(game, policy) == pytest.approx(core.initial_state_distrib @ totals)


def test_the_undiscounted_optimum_does_not_dawdle():
    game = find_game("FrozenLake-v1", map_name="8x8").discounted(1)
    best = solve(game)
    assert best.expected_return == pytest.approx(1)
    assert best.regret(best.policy) == 0
    assert best.episode_return > 0.5


def test_runs_give_it_wherever_they_give_a_return():
    runs = train_seeds("CliffWalking-v1", "q-learning", seeds=2, episodes=20_000)
    assert runs.scores["episode_return"] == runs[1].episode_return == pytest.approx(-13)
    assert runs.curve["episode_return"].iloc[-1] == pytest.approx(-13)
    assert "episode return -13.00000" in runs.title
    cards = train("sum21", "q-learning", episodes=100)
    assert cards.episode_return == cards.expected_return
    assert "episode_return" not in cards.scores
