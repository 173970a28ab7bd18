"""Runs over seeds: which seeds, the one way to fan out over them, and the list that results."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from sum21lib.errors import InputError
from sum21lib.support import checks
from sum21lib.support.progress import Progress, silent
from sum21lib.support.workers import pool, stop_if_abandoned

Plan = TypeVar("Plan", bound=Hashable)
Run = TypeVar("Run")

MAX_SEEDS = 1000
MAX_WORK = 10**11
CHECKPOINTS_PER_DECADE = 8


class Seeds(list[Run]):
    """Runs that differ in their seed alone."""

    def each(self, score: str) -> NDArray[np.float64]:
        """One attribute, such as a final score, for each seed."""
        return np.array([getattr(run, score) for run in self])


def seed_range(seed: Any, seeds: Any, work: int = 0, most: int = MAX_SEEDS) -> range:
    """`seeds` consecutive seeds from `seed`. `work` is the episodes or hands for one seed."""
    count = checks.whole("seeds", seeds, 1, most)
    first = checks.whole("seed", seed, 0, checks.MAX_SEED - count + 1)
    if count * work > MAX_WORK:
        raise InputError(
            f"all seeds together would play {count * work:,} episodes or hands; "
            f"the limit is {MAX_WORK:,}"
        )
    return range(first, first + count)


def checkpoints(episodes: int) -> NDArray[np.int64]:
    """Evenly spaced on a log axis, from 10 episodes or hands to the last."""
    steps = np.arange(CHECKPOINTS_PER_DECADE, CHECKPOINTS_PER_DECADE * np.log10(episodes) - 0.25)
    return np.append(np.rint(10 ** (steps / CHECKPOINTS_PER_DECADE)), episodes).astype(np.int64)


def fan_out(
    train: Callable[[Plan, int, Progress], Run],
    plans: Iterable[Plan],
    seeds: range,
    workers: int | None = None,
    progress: Progress = silent,
) -> dict[Plan, Seeds[Run]]:
    """`train(plan, seed, progress)` for every plan and seed, in one pool so that no core waits."""
    done = {(plan, seed): 0.0 for plan in plans for seed in seeds}

    def one(task: tuple[Plan, int]) -> Run:
        def report(fraction: float) -> None:
            stop_if_abandoned()
            done[task] = fraction
            if progress is not silent:
                progress(sum(done.values()) / len(done))

        return train(*task, report)

    with pool(workers) as threads:
        runs = {task: future.result() for task, future in threads.finish(one, done)}
    wanted = dict.fromkeys(plan for plan, _ in done)
    return {plan: Seeds(runs[plan, seed] for seed in seeds) for plan in wanted}
