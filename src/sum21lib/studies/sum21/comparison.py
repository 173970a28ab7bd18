"""What the method notebooks produced, side by side."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from sum21lib.control.results import SCORES
from sum21lib.errors import InputError
from sum21lib.mdp import expected_return, solve
from sum21lib.present.words import decimals
from sum21lib.studies.sum21.plan import Plan
from sum21lib.studies.sum21.results import PUBLISHED, MethodResult

AS_IN_THE_TABLES = {"expected_return": (1, 4), "regret": (1000, 2), "mse": (1, 6)}
"""For a placeholder, each score's factor and decimals. Regret is per 1,000 games."""


@dataclass(frozen=True, eq=False)
class Comparison:
    plan: Plan
    results: dict[str, MethodResult]
    """By label: the method's title, with its name if another has that title too."""

    @classmethod
    def of(cls, plan: Plan, sections: Mapping[str, Mapping[str, Any]]) -> "Comparison":
        """From what each notebook published."""
        found: dict[str, MethodResult] = {}
        for source, values in sections.items():
            for result in (
                MethodResult.of(values[key]) for key in values if key.startswith(PUBLISHED)
            ):
                if result.game != plan.game:
                    raise InputError(
                        f"{source} plays by other rules than comparison.ipynb, so their results "
                        "cannot be compared; set the rules there alone"
                    )
                if found.setdefault(result.name, result) is not result:
                    raise InputError(
                        f"{source}: another notebook already shows {result.name}; "
                        'give one a name of its own with measure(..., title="...")'
                    )
        if not found:
            raise InputError("there is nothing to compare: no notebook calls show(measure(...))")
        titles = Counter(result.title for result in found.values())
        return cls(
            plan,
            {r.title + (f" ({r.name})" if titles[r.title] > 1 else ""): r for r in found.values()},
        )

    @property
    def curves(self) -> pd.DataFrame:
        """A row for each method, schedule, seed and checkpoint."""
        return self._joined("curves")

    @property
    def finals(self) -> pd.DataFrame:
        """A row for each method, schedule and seed."""
        return self._joined("finals")

    def includes(self, *methods: str) -> bool:
        return set(methods) <= {result.like for result in self.results.values()}

    def placeholders(self) -> dict[str, str]:
        """Scores are means over the repeated runs; those under `strategy` are the single run's."""
        plan, game = self.plan, self.plan.game
        values = {
            "episodes": f"{next(iter(self.results.values())).episodes:,}",
            "curve_episodes": f"{plan.repeat_episodes:,}",
            "seeds": f"{plan.seeds:,}",
            "lam": f"{plan.settings.lam:g}",
            "n": f"{plan.settings.n:,}",
            "optimal_return": decimals(solve(game).expected_return, 4),
            "always_stick_return": decimals(expected_return(game, game.baseline.policy), 4),
        }
        for result in self.results.values():
            for score in ("episodes", "expected_return", "regret", "wrong_cells"):
                values[f"{result.name}.strategy.{score}"] = _shown(score, getattr(result, score), 0)
            for schedule, runs in result.finals.groupby("schedule", sort=False):
                prefix = "" if schedule == result.schedule else f"{schedule.split()[0]}."
                for score in SCORES:
                    values[f"{prefix}{result.name}.{score}"] = _shown(score, runs[score].mean(), 1)
        return values

    def _joined(self, table: str) -> pd.DataFrame:
        tables = {label: getattr(result, table) for label, result in self.results.items()}
        joined = pd.concat(tables, names=["method"]).reset_index("method").reset_index(drop=True)
        return joined.astype({"method": pd.CategoricalDtype([*self.results])})


def _shown(score: str, value: float, places_of_a_count: int) -> str:
    factor, places = AS_IN_THE_TABLES.get(score, (1, places_of_a_count))
    return decimals(factor * value, places)
