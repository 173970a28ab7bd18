"""Intervals over seeds, and the one way to compare two results.

Intervals are Student's. At five seeds a 95% percentile bootstrap holds the truth about 84% of the
time, and would call equal methods different.
"""

from collections.abc import Sequence
from math import comb
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sum21lib.present.words import figures
from sum21lib.support.reading import typeset

if TYPE_CHECKING:
    import pandas as pd

MIN_SEEDS_TO_RANK = 5
"""With fewer, a few seeds that happen to agree would pass for certainty."""
_ROUNDING = 1e-12

Verdict = Literal["above", "below", "same", "no evidence"]
Bounds = tuple[float, float | None] | None


class Interval(NamedTuple):
    """An estimate and its bounds: numbers, or arrays of them along a curve."""

    mean: Any
    low: Any
    high: Any

    def verdict(self, margin: float | None = None) -> Verdict:
        """Where a difference lies. It is "same" only if all of it is within ±`margin`."""
        if margin is not None and -margin <= self.low and self.high <= margin:
            return "same"
        return compare_intervals((self.low, self.high), (0, 0))

    def at_most(self, limit: float) -> "Interval":
        """For a score that cannot pass a known optimum."""
        return self._replace(high=np.minimum(self.high, np.maximum(limit, self.mean)))

    @property
    def reach(self) -> float:
        """How far from zero the data allow it to be."""
        return float(max(self.high, -self.low))

    def __format__(self, spec: str) -> str:
        """f"{interval:.2f}" is "0.25 (0.13 to 0.38)", or the mean alone if it has no bounds."""
        mean, low, high = (format(x, f"z,{spec}") if spec else figures(x) for x in self)
        is_bounded = np.isfinite(self.low) and self.high - self.low > 1e-9
        text = f"{mean} ({low} to {high})" if is_bounded else mean
        return typeset(text)


class Ranking(NamedTuple):
    best: Any
    """The one with the best mean."""
    behind: list[Any]
    """Those that are clearly worse."""
    close: list[Any]
    """The others, which the data do not tell from the best."""
    doubt: float
    """The most by which the data allow those to differ from it; infinite if seeds are too few."""


def mean_interval(samples: ArrayLike) -> Interval:
    """The mean over the first axis, which holds the seeds, and its 95% interval.

    Like a score that is never negative, it stops at zero. One seed gives just its value.
    """
    values = np.asarray(samples, dtype=float)
    if len(values) == 1:
        return Interval(values[0], values[0], values[0])
    mean, low, high = _of_the_mean(values, 1)
    return Interval(mean, low if (values < 0).any() else np.maximum(low, 0), high)


def intervals(data: "pd.DataFrame", by: Sequence[str], score: str) -> "pd.DataFrame":
    """`mean_interval` for each group of rows, as the columns `score`, `low` and `high`."""
    import pandas as pd

    groups = data.groupby([*by], sort=False, dropna=False, observed=True).ngroup().to_numpy()
    order = np.argsort(groups, kind="stable")
    firsts = np.flatnonzero(np.diff(groups[order], prepend=-1))
    samples = np.split(data[score].to_numpy(float)[order], firsts[1:])
    bounds = pd.DataFrame(map(mean_interval, samples), columns=[score, "low", "high"])
    return data[[*by]].iloc[order[firsts]].reset_index(drop=True).join(bounds)


@np.errstate(invalid="ignore")
def difference(
    first: ArrayLike, second: ArrayLike, *, paired: bool = False, comparisons: int = 1
) -> Interval:
    """The first mean less the second, with its 95% interval; unbounded if seeds are too few.

    `second` may be an exact number. Pair samples only if a seed gives both the same luck. Give
    `comparisons` when a claim is picked from that many, such as "the best beats the rest".
    """
    a, b = np.asarray(first, dtype=float), np.asarray(second, dtype=float)
    gap = a.mean() - b.mean()
    if min(a.size, b.size if b.ndim else a.size) < MIN_SEEDS_TO_RANK:
        return Interval(gap, -np.inf, np.inf)
    if paired or not b.ndim:
        return _of_the_mean(a - b, comparisons)
    # Welch's degrees of freedom, since one method is often far steadier than another.
    u, v = a.var(ddof=1) / a.size, b.var(ddof=1) / b.size
    share = u / (u + v) if u else 0.0
    freedom = 1 / (share**2 / (a.size - 1) + (1 - share) ** 2 / (b.size - 1))
    return _student(gap, u + v, freedom, comparisons)


def is_below(first: ArrayLike, second: ArrayLike, comparisons: int = 1) -> bool:
    """Whether the first mean is clearly the lower."""
    return difference(first, second, comparisons=comparisons).verdict() == "below"


def rank(
    data: "pd.DataFrame", by: str, score: str, lower_is_better: bool = True, paired: bool = False
) -> Ranking:
    """Compare the groups of rows, which are seeds, with the one whose mean is best.

    That one is known only after the fact, so the intervals are widened for every pair.
    """
    sign, groups = 1 if lower_is_better else -1, data.groupby(by, sort=False, observed=True)
    losses = {name: sign * scores.to_numpy(float) for name, scores in groups[score]}
    best = min(losses, key=lambda name: np.nan_to_num(losses[name].mean(), nan=np.inf))
    pairs = comb(len(losses), 2)
    gaps = {
        name: difference(losses[best], losses[name], paired=paired, comparisons=pairs)
        for name in losses
        if name != best
    }
    close = [name for name in gaps if gaps[name].verdict() != "below"]
    doubt = max((np.inf if np.isnan(gaps[n].reach) else gaps[n].reach for n in close), default=0.0)
    return Ranking(best, [name for name in gaps if name not in close], close, doubt)


def compare_intervals(first: Bounds, second: Bounds) -> Verdict:
    """Where one (low, high) lies beside another. None stands for what is not known."""
    if first and second and second[1] is not None and first[0] > second[1] + _ROUNDING:
        return "above"
    if first and second and first[1] is not None and first[1] < second[0] - _ROUNDING:
        return "below"
    return "no evidence"


@np.errstate(invalid="ignore")  # A policy that never ends has no finite score.
def _of_the_mean(values: Any, comparisons: int) -> Interval:
    variance = values.var(axis=0, ddof=1) / len(values)
    return _student(values.mean(axis=0), variance, len(values) - 1, comparisons)


def _student(mean: Any, variance: Any, freedom: float, comparisons: int) -> Interval:
    from scipy.special import stdtrit

    half = stdtrit(freedom, 1 - 0.025 / comparisons) * np.sqrt(variance)
    return Interval(mean, mean - half, mean + half)
