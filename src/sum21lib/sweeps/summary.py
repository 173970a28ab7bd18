"""A sweep's table as intervals, a ranking and figures."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from pandas.api.types import is_numeric_dtype

from sum21lib.errors import InputError
from sum21lib.present.plots import heatmap, plot_curves
from sum21lib.present.stats import MIN_SEEDS_TO_RANK, Interval, Ranking, intervals, rank
from sum21lib.present.style import axes_or_new
from sum21lib.present.words import SYMBOLS, count, figures, label_of, listed, no_maths, spelt
from sum21lib.support import checks

MAX_LINES, MAX_ROWS, MAX_NAMED, WIDEST_WITH_NUMBERS = 12, 60, 4, 11


@dataclass(frozen=True, eq=False)
class Summary:
    results: pd.DataFrame
    axes: Sequence[str]
    score: str = "regret"
    lower_is_better: bool | None = True
    """With None, the point that leads is called the highest, and not the best."""

    def __post_init__(self) -> None:
        checks.known_names([*self.axes, self.score, "seed"], [*self.results], "column")
        if self.results.duplicated([*self.axes, "seed"]).any():
            raise InputError("the results vary in more than these axes: name the others too")

    @property
    def seeds(self) -> int:
        return self.results["seed"].nunique()

    @property
    def noun(self) -> str:
        """The score's name within a sentence."""
        name = label_of(self.score)
        return name[0].lower() + name[1:] if name[1:].islower() else name

    @cached_property
    def unscored(self) -> list[str]:
        """The points that are left out, because a seed gave no finite score there."""
        runs = self._runs
        return [*runs.loc[~np.isfinite(runs[self.score].to_numpy(float)), "point"].unique()]

    @cached_property
    def intervals(self) -> pd.DataFrame:
        """A row for each point: its label, its axes, and the mean score from `low` to `high`."""
        return intervals(self._scored, ["point", *self.axes], self.score)

    @cached_property
    def ranking(self) -> Ranking:
        """Every point ran on the same seeds, so they are compared seed by seed."""
        runs = self._scored.sort_values("seed", kind="stable")
        return rank(runs, "point", self.score, bool(self.lower_is_better), paired=True)

    def verdict(self) -> str:
        """Names the point that leads, and those that the runs cannot tell from it."""
        best, behind, close, doubt = self.ranking
        row = self.intervals.set_index("point").loc[best]
        score = Interval(row[self.score], row["low"], row["high"])
        if not (behind or close):
            return f"There is one point, whose {self.noun} averages {score}."
        if not behind and doubt < 1e-12:
            return f"Every point gave the same {self.noun}, {score}, seed by seed."
        leads = f"The {self._ends[0]} mean {self.noun}, {score}, is at {best}."
        if self.seeds < MIN_SEEDS_TO_RANK:
            return f"{leads} With {count(self.seeds, 'seed')}, that may be chance."
        if not close:
            return f"{leads} It is clearly ahead of every other point."
        rivals = count(len(close), "other point")
        if len(close) <= MAX_NAMED:
            rivals = listed(f"({each})" if "," in each else each for each in close)
        return (
            f"{leads} These runs cannot tell it from {rivals}, though the true difference could be "
            f"up to {figures(doubt, 2)}."
        )

    def placeholders(self) -> dict[str, str]:
        """For a discussion to quote."""
        values = {"points": f"{len(self.intervals):,}", "seeds": f"{self.seeds:,}"}
        for end, row in zip(self._ends, (self._ranked[:1], self._ranked[-1:]), strict=True):
            values |= {f"{end}.{axis}": _shown(row[axis].item()) for axis in self.axes}
            values[f"{end}.score"] = figures(row[self.score].item())
        return values

    def table(self) -> pd.DataFrame:
        """The points in the order of the grid; of a large grid, those that lead."""
        rows = self._ranked[:MAX_ROWS].sort_index()
        columns = {SYMBOLS.get(axis, axis): [*map(_shown, rows[axis])] for axis in self.axes}
        bounds = rows[[self.score, "low", "high"]].to_numpy()
        columns[label_of(self.score)] = [f"{Interval(*each)}" for each in bounds]
        if "episode_return" in self.results and self.score != "episode_return":
            returns = self._runs.groupby("point")["episode_return"].mean()[rows["point"]]
            columns[label_of("episode_return")] = [*map(figures, returns)]
        return pd.DataFrame(columns)

    def settings(self) -> dict[str, Any]:
        """The columns before `seed`, which are the parameters, each with its values."""
        names = self.results.columns[: self.results.columns.get_loc("seed")]
        values = {name: self.results[name].dropna().unique().tolist() for name in names}
        seeds = {"seed": int(self.results["seed"].min()), "seeds": self.seeds}
        return {name: each for name, each in values.items() if each} | seeds

    def plot(self, ax: Axes | None = None) -> Axes:
        """The score against the first axis, with a line for each value of the others."""
        first, *others = self.axes
        points = self._ranked.assign(line=_labels(self._ranked, others))
        leading = points["line"].unique()[:MAX_LINES]
        points = points[points["line"].isin(leading)].sort_index()
        if not (is_numeric_dtype(points[first]) and points[first].notna().all()):
            points = points.assign(**{first: points[first].map(_shown)})
        return plot_curves(points, first, self.score, "line" if others else None, ax, bars=True)

    def plot_grid(self, ax: Axes | None = None) -> Axes:
        """A heatmap of the first two axes, averaged over any others."""
        named = {axis: self.intervals[axis].map(_shown) for axis in self.axes[:2]}
        means = self.intervals.assign(**named).pivot_table(self.score, *named, sort=False)
        means = means.T if len(means) > len(means.columns) else means
        means = means.rename(index=no_maths, columns=no_maths)
        means = means.rename_axis(
            index=label_of(means.index.name), columns=label_of(means.columns.name)
        )
        return heatmap(
            means,
            axes_or_new(ax, min(1.2 + 0.35 * len(means), 5)),
            annot=means.map(figures) if len(means.columns) <= WIDEST_WITH_NUMBERS else None,
            fmt="",
            annot_kws={"size": "x-small"},
            cmap="cividis_r" if self.lower_is_better else "cividis",
            cbar_kws={"label": label_of(self.score)},
        )

    def plot_curves(self, curves: pd.DataFrame, budget: str, ax: Axes | None = None) -> Axes:
        """`curves` is a sweep's curves.csv. Of a large grid, the points that lead are drawn."""
        curves = curves.assign(point=_labels(curves, self.axes)).rename(columns={"step": budget})
        curves = curves[curves["point"].isin(self._ranked["point"][:MAX_LINES])]
        falls = bool(self.lower_is_better and (curves[self.score] >= 0).all())
        hue = "point" if self.axes else None
        return plot_curves(curves, budget, self.score, hue, ax, log_y=falls)

    @property
    def _ends(self) -> tuple[str, str]:
        return ("highest", "lowest") if self.lower_is_better is None else ("best", "worst")

    @cached_property
    def _runs(self) -> pd.DataFrame:
        return self.results.assign(point=_labels(self.results, self.axes))

    @cached_property
    def _scored(self) -> pd.DataFrame:
        runs = self._runs[~self._runs["point"].isin(self.unscored)]
        if runs.empty:
            raise InputError(f"no point has a finite {self.score} for every seed: change the score")
        return runs

    @cached_property
    def _ranked(self) -> pd.DataFrame:
        ascending = bool(self.lower_is_better)
        return self.intervals.sort_values(self.score, ascending=ascending, kind="stable")


def _labels(rows: pd.DataFrame, axes: Sequence[str]) -> "pd.Series[str]":
    """Such as "λ = 0.5, focused". An axis that a point does not use is left out."""

    def label(values: Sequence[Any]) -> str:
        used = {axis: x for axis, x in zip(axes, values, strict=True) if not pd.isna(x)}
        return ", ".join(_setting(axis, value) for axis, value in used.items()) or "the default"

    return pd.Series([*map(label, rows[[*axes]].to_numpy(object))], rows.index)


def _setting(axis: str, value: Any) -> str:
    if isinstance(value, str) and value[:1].isalpha():
        return value
    return f"{SYMBOLS.get(axis, axis)} = {_shown(value)}"


def _shown(value: Any) -> str:
    if isinstance(value, str | bool | np.bool_):
        return str(value)
    if pd.isna(value):
        return "–"
    return f"{int(value):,}" if float(value).is_integer() else spelt(float(value))
