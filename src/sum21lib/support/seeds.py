"""Runs over seeds: which seeds, the one way to fan out over them, and the list that results."""

import random
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from sum21lib.errors import InputError
from sum21lib.support import checks
from sum21lib.support.progress import Progress, silent
from sum21lib.support.workers import pool, stop_if_abandoned

Job = TypeVar("Job", bound=Hashable)
Result = TypeVar("Result")

MAX_SEEDS = 1000
MAX_WORK = 10**11
CHECKPOINTS_PER_DECADE = 8


class Seeds(list[Result]):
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


@contextmanager
def restoring_global_generators() -> Iterator[None]:
    """Leave `random` and `np.random` as the user had them."""
    pythons, numpys = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(pythons)
        np.random.set_state(numpys)  # noqa: NPY002


def checkpoints(episodes: int) -> NDArray[np.int64]:
    """Evenly spaced on a log axis, from 10 episodes or hands to the last."""
    steps = np.arange(CHECKPOINTS_PER_DECADE, CHECKPOINTS_PER_DECADE * np.log10(episodes) - 0.25)
    return np.append(np.rint(10 ** (steps / CHECKPOINTS_PER_DECADE)), episodes).astype(np.int64)


def fan_out(
    train: Callable[[Job, int, Progress], Result],
    jobs: Iterable[Job],
    seeds: range,
    workers: int | None = None,
    progress: Progress = silent,
) -> dict[Job, Seeds[Result]]:
    """`train(job, seed, progress)` for every job and seed, in one pool so that no core waits."""
    done = {(job, seed): 0.0 for job in jobs for seed in seeds}

    def one(task: tuple[Job, int]) -> Result:
        def report(fraction: float) -> None:
            stop_if_abandoned()
            done[task] = fraction
            if progress is not silent:
                progress(sum(done.values()) / len(done))

        return train(*task, report)

    with pool(workers) as threads:
        runs = {task: future.result() for task, future in threads.finish(one, done)}
    wanted = dict.fromkeys(job for job, _ in done)
    return {job: Seeds(runs[job, seed] for seed in seeds) for job in wanted}
