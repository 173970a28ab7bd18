"""An agent's mean score with its 95% interval, even when games are cut short.

A game starts on a safe, empty board. Only once the stacks have stopped growing is the chance of
losing steady, so that what a stopped game had left can be told from the games that went on.
"""

from collections import Counter
from itertools import combinations_with_replacement
from math import hypot, log, sqrt
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaincinv, stdtrit

from sum21lib.tetris.agents.ensembles import Rates
from sum21lib.tetris.engine.pieces import WIDTH

SHORTEST_OPENING = 500
MIN_FOR_SPREAD = 100
"""With fewer games, the spread of such skewed scores is too unsure to narrow an interval."""

Sums: TypeAlias = Counter[str]
"""Over games, as whole numbers of any size, so that their order cannot change a result."""


class MeanRows(NamedTuple):
    """With no `high`, the games give no mean, and `mean` and `low` are the bound `at_least`."""

    mean: float
    low: float
    high: float | None
    at_least: float
    """The one-sided 95% bound."""


def stages(max_pieces: int) -> list[int]:
    """The lengths at which to take `sums_of` the games: each possible opening, and then the cap."""
    openings = (SHORTEST_OPENING * 4**power for power in range(8))
    return [*(length for length in openings if 2 * length <= max_pieces), max_pieces]


def sums_of(games: NDArray[Any]) -> Sums:
    large = max(games["reward"].max(), games["placements"].max()) > 2**24
    rows, reward, pieces, on = (
        column.astype(object if large else np.int64)
        for column in (games["rows"], games["reward"], games["placements"], ~games["over"])
    )
    columns = {"rows": rows, "on": on, "reward": reward, "placements": pieces}
    columns["cells"] = on * (4 * pieces - WIDTH * rows)
    sums = Counter({name: int(column.sum()) for name, column in columns.items()})
    for group in ("rows", "on"), ("reward", "placements"), ("cells",):
        for first, second in combinations_with_replacement(group, 2):
            sums[f"{first}·{second}"] = int(columns[first] @ columns[second])
    sums["games"] = len(games)
    return sums


def mean_rows(stage_sums: list[Sums]) -> MeanRows:
    *openings, end = stage_sums
    if not end["on"]:
        return _of_whole_games(end)
    for opening in openings:
        if not _stacks_grew(opening, end):
            return _with_steady_losses(opening, end)
    bound = _of_whole_games(end).at_least  # A stopped game would only have cleared more.
    return MeanRows(bound, bound, None, bound)


def _of_whole_games(sums: Sums) -> MeanRows:
    """A gamma interval: exact for exponential lengths above, and for rare rows below."""
    games, rows = sums["games"], sums["rows"]
    if not rows:  # The chance of a row in a game may still be this large.
        return MeanRows(0.0, 0.0, -log(0.025) / games, 0.0)
    spread = (games * sums["rows·rows"] / rows**2 - 1) * games / max(1, games - 1)
    shape = games / max(spread, 1 if games < MIN_FOR_SPREAD else 0.01)
    mean = rows / games
    low, at_least = (gammaincinv(shape, [0.025, 0.05]) / shape).tolist()
    return MeanRows(mean, mean * low, mean / low, mean * at_least)


def _stacks_grew(opening: Sums, end: Sums) -> bool:
    """Whether games still on at the end have clearly more cells than those on after the opening."""
    level = opening["cells"] / opening["on"]
    variance = opening["cells·cells"] / opening["on"] - level**2
    error = sqrt(max(variance, WIDTH**2) * (1 / opening["on"] + 1 / end["on"]))
    return end["cells"] / end["on"] - level > 2 * error


def _with_steady_losses(opening: Sums, end: Sums) -> MeanRows:
    """Rows in the opening, plus the share that survive it × later rows ÷ later losses.

    The luck of the opening and Poisson's interval for the losses add as independent errors.
    """
    games, share_on = end["games"], opening["on"] / end["games"]
    rows, lost = end["rows"] - opening["rows"], opening["on"] - end["on"]
    rest = rows / (lost or -log(0.05))
    mean = opening["rows"] / games + share_on * rest
    squares = opening["rows·rows"] + 2 * rest * opening["rows·on"] + rest**2 * opening["on"]
    error = sqrt(max(0.0, squares / games - mean**2) / games)

    def margin(losses: int, level: float, errors: float) -> float:
        return hypot(errors * error, share_on * (rows / gammaincinv(losses, level) - rest))

    at_least = max(0.0, mean - margin(lost + 1, 0.95, 1.645))
    if not lost:
        return MeanRows(at_least, at_least, None, at_least)
    low = max(0.0, mean - margin(lost + 1, 0.975, 1.96))
    return MeanRows(mean, low, mean + margin(lost, 0.025, 1.96), at_least)


def from_ensembles(
    ensembles: list[Rates],
) -> tuple[float | None, tuple[float, float | None] | None]:
    """Mean rows and its interval, by Student's t on the losses of independent ensembles."""
    losses, rows, _ = np.transpose(ensembles)
    if not losses.any():
        return None, None
    margin = stdtrit(len(losses) - 1, 0.975) * losses.std(ddof=1) / sqrt(len(losses))
    ends = losses.mean() + np.array([0, margin, -margin])
    mean, low, high = (float(rows.mean() / end) if end > 0 else None for end in ends)
    return mean, (low or 0.0, high)


def reward_interval(sums: Sums) -> tuple[float, float] | None:
    """The usual interval for a ratio of two sums, with games as the independent draws."""
    games, reward, pieces = sums["games"], sums["reward"], sums["placements"]
    if games < 2:
        return None
    scatter = (
        pieces**2 * sums["reward·reward"]
        - 2 * reward * pieces * sums["reward·placements"]
        + reward**2 * sums["placements·placements"]
    )
    margin = float(stdtrit(games - 1, 0.975)) * sqrt(scatter * games / (games - 1)) / pieces**2
    return reward / pieces - margin, reward / pieces + margin
