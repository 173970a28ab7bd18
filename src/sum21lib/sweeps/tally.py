"""The results of a sweep, as they come in."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from functools import partial
from typing import Any

import pandas as pd

from sum21lib.errors import InputError, Sum21Error
from sum21lib.support import checks
from sum21lib.support.cache import code_hash
from sum21lib.support.progress import Progress
from sum21lib.support.workers import Pool
from sum21lib.sweeps.experiments import Measured
from sum21lib.sweeps.grid import Point
from sum21lib.sweeps.plan import Plan, Task
from sum21lib.sweeps.saved import Saved

MAX_FAILURES_NAMED = 10


class Tally:
    """The scores so far, and the reason for each point that failed. `saved` keeps whole runs."""

    def __init__(
        self,
        planned: Plan,
        progress: Progress,
        saved: Saved | None = None,
        score: str | None = None,
    ) -> None:
        self.plan, self._progress, self.saved = planned, progress, saved
        self.score = score or planned.experiment.score
        self.failed: dict[int, str] = {}
        self._scores: dict[tuple[int, int], dict[str, Any]] = {}

    def tasks(self, size: Callable[[Point], int]) -> Iterator[Task]:
        """Every run, in batches of so many seeds."""
        for number, point in enumerate(self.plan.grid.points):
            for first in range(0, len(self.plan.seeds), size(point)):
                yield Task(number, point, self.plan.seeds[first : first + size(point)])

    def add(self, task: Task, runs: list[Measured], new: bool = True) -> None:
        if not self._scores:  # A notebook's scores are not known before it has run once.
            known = [*runs[0].scores]
            self.score = checks.choice("score", self.score or known[0], known)
        for seed, run in zip(task.seeds, runs, strict=True):
            self._scores[task.number, seed] = run.scores
        if self.saved and new:
            self.saved.put(task, runs)
        self._progress(len(self._scores) / len(self.plan.seeds) / len(self.plan.grid.points))

    def finish(
        self, running: Pool, work: Callable[[Task], Any], tasks: Iterable[Task]
    ) -> Iterator[tuple[Task, Any]]:
        """The tasks that succeed, each with its result."""
        future: Future[Any]
        wanted = (task for task in tasks if task.number not in self.failed)
        for task, future in running.finish(partial(_on_this_code, code_hash(), work), wanted):
            try:
                result = future.result()
            except Exception as error:
                reason = str(error) if isinstance(error, Sum21Error) else repr(error)
                self.failed.setdefault(task.number, reason)
            else:
                yield task, result

    def failures(self) -> str:
        grid, numbers = self.plan.grid, sorted(self.failed)
        if len(numbers) == len(grid.points) and len({*self.failed.values()}) == 1:
            return f"every point failed: {self.failed[0]}"
        lines = [f"{grid.label(grid.points[n])}: {self.failed[n]}" for n in numbers]
        lines[MAX_FAILURES_NAMED:] = ["…"] if lines[MAX_FAILURES_NAMED:] else []
        return "\n  ".join([f"{len(numbers)} of {len(grid.points)} points failed:", *lines])

    def table(self) -> pd.DataFrame:
        """A point with a failed seed is left out whole: its other seeds are the lucky ones."""
        points = self.plan.grid.points
        if len(self.failed) == len(points):
            raise Sum21Error(self.failures())
        kept = sorted(run for run in self._scores if run[0] not in self.failed)
        numbers, seeds = zip(*kept, strict=True)
        settings = pd.DataFrame(map(cells, points)).iloc[list(numbers)].reset_index(drop=True)
        scores = pd.DataFrame(self._scores[run] for run in kept)
        if both := {*scores} & {*settings, "seed"}:
            raise InputError(f"{min(both)} is both a parameter and a score; rename one")
        return settings.assign(seed=seeds).join(scores)


def cells(point: Point) -> Point:
    """A table can group its rows by text, but not by a list."""
    return {k: str(v) if isinstance(v, list | tuple | dict) else v for k, v in point.items()}


def _on_this_code(expected: str, work: Callable[[Task], Any], task: Task) -> Any:
    if code_hash() != expected:
        raise Sum21Error("a worker has other versions of sum21, NumPy or numba than this machine")
    return work(task)
