"""Problems from Sutton and Barto, Reinforcement Learning, 2nd edition, that Gymnasium lacks."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from sum21lib.mdp import MDP, TERMINAL, Game, Grid, Outcome
from sum21lib.mdp.drawing import map_of
from sum21lib.mdp.game import Listed
from sum21lib.support.settings import setting, settings, switch, whole

WIND = (0, 0, 0, 1, 1, 1, 2, 2, 1, 0)
ROWS, START, GOAL = 7, (3, 0), (3, 7)
MOVES = {"up": (-1, 0), "right": (0, 1), "down": (1, 0), "left": (0, -1)}
DIAGONALS = {"up-right": (-1, 1), "down-right": (1, 1), "down-left": (1, -1), "up-left": (-1, -1)}


@settings
class WindyGridworld(Game):
    """Example 6.5, with Exercises 6.9 and 6.10 as options. A state is (row, column)."""

    king: bool = setting(False, help="allow diagonal moves", check=switch, label="King’s moves")
    gusts: bool = setting(
        False, help="let the wind vary by one square", check=switch, label="Gusts"
    )

    name = "Windy gridworld"
    drawing = map_of(
        (ROWS, len(WIND)), {r * len(WIND) + c: mark for (r, c), mark in [(START, "S"), (GOAL, "G")]}
    )

    @property
    def description(self) -> str:  # type: ignore[override]
        gusts = " Where there is wind, it is one stronger or one weaker a third of the time each."
        return (
            "The player walks a grid of 7 by 10 squares, from the start (S) to the goal (G), at a "
            "cost of 1 a step (Sutton and Barto, 2018, Example 6.5). The wind in the column that "
            f"it leaves lifts it by {', '.join(map(str, WIND))} squares, from left to right."
            + (gusts if self.gusts else "")
        )

    @cached_property
    def axes(self) -> dict[str, Sequence[object]]:
        return {"Row": range(ROWS), "Column": range(len(WIND))}

    @cached_property
    def action_names(self) -> tuple[str, ...]:
        return (*MOVES, *DIAGONALS) if self.king else (*MOVES,)

    @cached_property
    def mdp(self) -> MDP:
        def outcomes(state: int, action: int) -> list[Outcome]:
            return [
                Outcome(chance, TERMINAL if done else row * len(WIND) + column, reward)
                for chance, (row, column), reward, done in self._outcomes_of(state, action)
            ]

        start = np.zeros((ROWS, len(WIND)))
        start[START] = 1
        return MDP.tabulate(outcomes, start, len(self.action_names))

    def _outcomes_of(self, s: int, a: int) -> list[Listed]:
        row, column = divmod(s, len(WIND))
        if (row, column) == GOAL:
            return [(1.0, GOAL, 0.0, True)]
        down, right = (MOVES | DIAGONALS)[self.action_names[a]]
        gusts = (-1, 0, 1) if self.gusts and WIND[column] else (0,)
        rows = [min(max(row + down - WIND[column] - gust, 0), ROWS - 1) for gust in gusts]
        column = min(max(column + right, 0), len(WIND) - 1)
        return [(1 / len(rows), (r, column), -1.0, (r, column) == GOAL) for r in rows]


@settings
class RandomWalk(Game):
    """Example 7.1. It has one action, so there are only values to learn."""

    length: int = setting(
        19, help="how many states the walk has", check=whole(1, 1000), label="States"
    )

    name = "Random walk"
    action_names = ("step",)

    @property
    def description(self) -> str:  # type: ignore[override]
        return (
            f"A walk starts in the middle of a row of {self.length} states, and steps left or "
            "right at random. It ends off the left end with a reward of −1, or off the right end "
            "with +1 (Sutton and Barto, 2018, Example 7.1)."
        )

    @cached_property
    def axes(self) -> dict[str, Sequence[object]]:
        return {"State": range(1, self.length + 1)}

    @cached_property
    def drawing(self) -> Grid:
        return Grid.of((1, self.length), axes={"": [""]} | self.axes)

    @cached_property
    def mdp(self) -> MDP:
        def outcomes(state: int, action: int) -> list[Outcome]:
            sides = [(state + side, side) for side in (-1, 1)]
            return [
                Outcome(0.5, after, 0) if 0 <= after < self.length else Outcome(0.5, TERMINAL, side)
                for after, side in sides
            ]

        return MDP.tabulate(outcomes, np.eye(1, self.length, self.length // 2)[0], actions=1)
