"""Intervals over seeds."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

RESAMPLES = 2000
FEWEST_SEEDS_TO_RANK = 5
"""With fewer, bootstrap intervals are so narrow that equal methods would often separate."""


class Interval(NamedTuple):
    mean: NDArray[np.float64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]


def bootstrap(samples: ArrayLike) -> Interval:
    """The mean over the first axis, which holds the seeds, and its 95% percentile interval."""
    values = np.asarray(samples, dtype=float)
    seeds = len(values)
    counts = np.random.default_rng(0).multinomial(seeds, np.full(seeds, 1 / seeds), RESAMPLES)
    low, high = np.quantile(np.tensordot(counts / seeds, values, axes=1), [0.025, 0.975], axis=0)
    # Rounding must not push a constant sample's interval off its mean.
    mean = values.mean(axis=0)
    return Interval(mean, np.minimum(low, mean), np.maximum(high, mean))


def clearly_below(first: ArrayLike, second: ArrayLike) -> bool:
    """Whether the first sample's interval lies wholly below the second's."""
    if min(np.size(first), np.size(second)) < FEWEST_SEEDS_TO_RANK:
        return False
    return bool(bootstrap(first).high < bootstrap(second).low - 1e-12)
