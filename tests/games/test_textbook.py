"""Sutton and Barto's games give the book's results."""

import numpy as np
import pytest

from sum21lib import (
    find_game,
    solve,
    train,
    train_seeds,
)


@pytest.mark.parametrize(("rules", "value"), [({}, -15), ({"king": True}, -7)])
def test_the_windy_gridworld_has_the_books_optimum(rules, value):
    run = train(find_game("windy-gridworld", **rules), "q-learning", episodes=3000)
    assert solve(run.game).expected_return == run.expected_return == pytest.approx(value)


@pytest.mark.parametrize(
    ("method", "name", "table"),
    [
        (
            "nstep-sarsa",
            "n",
            {1: (0.8, 0.345), 2: (0.6, 0.276), 4: (0.4, 0.263)}
            | {8: (0.25, 0.276), 16: (0.15, 0.310), 32: (0.1, 0.362)},
        ),
        (
            "forward-sarsa",
            "lam",
            {0: (0.8, 0.366), 0.4: (0.75, 0.291), 0.8: (0.4, 0.261)}
            | {0.9: (0.25, 0.282), 0.95: (0.15, 0.319), 1: (0.05, 0.506)},
        ),
    ],
)
def test_the_random_walk_gives_the_books_errors(method, name, table):
    """Figures 7.2 and 12.3 of Sutton and Barto, at each best α, as measured with 2,000 runs."""
    assert solve(find_game("random-walk")).values == pytest.approx(np.arange(-9, 10) / 10)
    book = {"schedule": "textbook", "episodes": 10, "every": 1, "seeds": 300, "workers": 1}
    for value, (alpha, error) in table.items():
        runs = train_seeds("random-walk", method, alpha=alpha, **{name: value}, **book)
        assert runs.mean_rms == pytest.approx(error, abs=0.015)


def test_a_discount_makes_another_game():
    game = find_game("windy-gridworld")
    for each in game, find_game(game, "optimal"):
        values = [solve(each.discounted(gamma)).expected_return for gamma in (1, 0.9, 1)]
        assert values == pytest.approx([-15, -(1 - 0.9**15) / 0.1, -15])
