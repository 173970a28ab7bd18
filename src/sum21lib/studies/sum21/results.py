"""What a method's notebook measures, and hands to the comparison."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from sum21lib.control.results import SAMPLED, SCORES, Runs, score
from sum21lib.games.sum21 import Sum21
from sum21lib.mdp import Floats, Strategy, solve
from sum21lib.present.tables import curves_table

PUBLISHED = "sum21 result "
"""With a method's name, the key under which the comparison finds its result."""


@dataclass(frozen=True, eq=False)
class ReferenceResult:
    """How a user's method stands beside the library's method that it is meant to be."""

    title: str
    passed: bool | None
    """Whether `check_method` finds that it is that method; None if it cannot tell."""
    mistakes: list[str]
    schedule: str
    regrets: list[float]
    """Of the library's repeated runs, with the same seeds and budget."""
    wrong_cells: int
    """Likewise of its single run."""


@dataclass(frozen=True, eq=False, repr=False)
class MethodResult(Strategy):
    """The strategy of the single run, and the scores of the repeated ones."""

    name: str
    """For files, links and placeholders."""
    method: str
    """Its title."""
    game: Sum21
    q: Floats
    valued: bool
    """False if the learner gave only its actions, which `q` then marks with ones."""
    settings: dict[str, Any]
    budgets: list[int]
    """Each that the single run was given. The last one counts."""
    in_doubt: int
    """The cells that the learner still could not decide when its budget ran out."""
    curves: pd.DataFrame
    """A row for each schedule, seed and checkpoint, where a tie is a coin toss."""
    finals: pd.DataFrame
    """A row for each schedule and seed, where a tie sticks. The main schedule comes first."""
    like: str | None
    """The library's method that it is meant to be."""
    own: bool
    """Whether the code is the user's."""
    yardstick: ReferenceResult | None

    @classmethod
    def of(cls, plain: Mapping[str, Any]) -> "MethodResult":
        """Undoes `plain` and JSON."""
        parts = {name: pd.DataFrame(plain[name]) for name in ("curves", "finals")}
        parts |= {"game": Sum21(**plain["game"]), "q": np.array(plain["q"])}
        parts |= {"yardstick": plain["yardstick"] and ReferenceResult(**plain["yardstick"])}
        return cls(**{**plain, **parts})

    def plain(self) -> dict[str, Any]:
        tables = {"curves": self.curves.to_dict("list"), "finals": self.finals.to_dict("list")}
        return asdict(self) | tables

    @property
    def title(self) -> str:
        return self.method

    @property
    def episodes(self) -> int:
        return self.budgets[-1]

    @property
    def schedule(self) -> str:
        return self.finals.schedule[0]

    @property
    def expected_return(self) -> float:
        return score(self.game, self.q)["expected_return"]

    @property
    def regret(self) -> float:
        return solve(self.game).regret(self.policy)

    @property
    def wrong_cells(self) -> int:
        return solve(self.game).wrong_cells(self.policy)

    @property
    def errors(self) -> Floats:
        """Its values less the exact ones."""
        return self.q - solve(self.game).q


def curves_of(repeated: Mapping[str, Runs]) -> pd.DataFrame:
    thinned = {schedule: Runs(run.thinned() for run in runs) for schedule, runs in repeated.items()}
    return curves_table(thinned, *SCORES, *SAMPLED).rename(columns={"method": "schedule"})


def finals_of(repeated: Mapping[str, Runs]) -> pd.DataFrame:
    return pd.DataFrame(
        {"schedule": schedule, "seed": run.seed, "episodes": runs.checkpoints[-1]} | run.scores
        for schedule, runs in repeated.items()
        for run in runs
    )
