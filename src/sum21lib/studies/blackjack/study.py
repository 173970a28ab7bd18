"""The Blackjack study. Its notebook holds the runs and the text."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

from sum21lib.blackjack.settings import MAX_HANDS, Settings
from sum21lib.report.study import Study
from sum21lib.support import checks
from sum21lib.support.seeds import seed_range

LONGEST, RUNS_PER_SEED, MAX_SEEDS = 10, 90, 100
"""In multiples of `hands`: the longest run, and at most all the runs of one seed."""


def check(*, hands: int, seeds: int, seed: int, long_seeds: int, **featured: Any) -> None:
    hands = checks.whole("hands", hands, 1, MAX_HANDS // LONGEST)
    seed_range(seed, seeds, hands * RUNS_PER_SEED, most=MAX_SEEDS)
    checks.whole("long_seeds", long_seeds, 1, MAX_SEEDS)
    Settings(**featured)


def with_layers(plan: Settings, layers: int) -> Settings:
    """The plan with that many equal hidden layers, and as near the same number of weights."""
    if len(plan.hidden) == layers:
        return plan
    options = (replace(plan, hidden=(width,) * layers) for width in range(1, 100))
    return min(options, key=lambda other: abs(weights(other) - weights(plan)))


def weights(plan: Settings) -> int:
    return sum((inputs + 1) * units for inputs, units in pairwise(plan.sizes))


STUDY = Study("A Network Learns Blackjack", ("blackjack",), check)
