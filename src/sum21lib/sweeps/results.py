"""Collect a sweep's runs as they come in, and make tables of them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from sum21lib.errors import InputError, Sum21Error
from sum21lib.support import checks
from sum21lib.support.cache import code_hash
from sum21lib.support.progress import Progress
from sum21lib.support.workers import Pool
from sum21lib.sweeps.experiments import Measured
from sum21lib.sweeps.grid import Point
from sum21lib.sweeps.plan import Batch, Sweep
from sum21lib.sweeps.store import RunStore

MAX_FAILURES_NAMED = 10


class SweepResults:
    """The scores so far, and the reason for each point that failed. A `store` keeps whole runs."""

    def __init__(
        self,
        sweep: Sweep,
        progress: Progress,
        store: RunStore | None = None,
        score: str | None = None,
    ) -> None:
        self.sweep, self._progress, self.store = sweep, progress, store
        self.score = score or sweep.experiment.score
        self.failed: dict[int, str] = {}
        self._scores: dict[tuple[int, int], dict[str, Any]] = {}

    def collect(
        self,
        pool: Pool,
        batches: Iterable[Batch],
        work: Callable[[Batch], Any],
        runs_in: Callable[[Batch, Any], list[Measured]] = lambda batch, result: result,
    ) -> None:
        """Take each batch from the store, or else have a worker do its `work`."""

        def waiting() -> Iterator[Batch]:
            for batch in batches:
                if self.store and (runs := self.store.reusable(batch)):
                    self._add(batch, runs, None)
                elif batch.number not in self.failed:
                    yield batch

        for batch, future in pool.finish(partial(_on_this_code, code_hash(), work), waiting()):
            try:
                result = future.result()
            except Exception as error:
                reason = str(error) if isinstance(error, Sum21Error) else repr(error)
                self.failed.setdefault(batch.number, reason)
                continue
            self._add(batch, runs_in(batch, result), self.store)

    def failures(self) -> str:
        grid, numbers = self.sweep.grid, sorted(self.failed)
        if len(numbers) == len(grid.points) and len({*self.failed.values()}) == 1:
            return f"every point failed: {self.failed[0]}"
        lines = [f"{grid.label(grid.points[n])}: {self.failed[n]}" for n in numbers]
        if len(lines) > MAX_FAILURES_NAMED:
            lines[MAX_FAILURES_NAMED:] = ["…"]
        return "\n  ".join([f"{len(numbers)} of {len(grid.points)} points failed:", *lines])

    def table(self) -> pd.DataFrame:
        """A point with a failed seed is left out whole: its other seeds are the lucky ones."""
        points = self.sweep.grid.points
        if len(self.failed) == len(points):
            raise Sum21Error(self.failures())
        kept = sorted(run for run in self._scores if run[0] not in self.failed)
        numbers, seeds = zip(*kept, strict=True)
        settings = pd.DataFrame(map(_as_row, points)).iloc[list(numbers)].reset_index(drop=True)
        scores = pd.DataFrame(self._scores[run] for run in kept)
        if both := {*scores} & {*settings, "seed"}:
            raise InputError(f"{min(both)} is both a parameter and a score; rename one")
        return settings.assign(seed=seeds).join(scores)

    def curves(self) -> pd.DataFrame:
        """The mean of the chosen score at each step, for the points whose runs have its curve."""
        from sum21lib.present.stats import mean_interval

        experiment, grid, seeds = self.sweep
        rows = []
        for batch in self.sweep.batches(lambda point: len(seeds)):
            if self.store is None or batch.number in self.failed:
                continue
            runs = self.store.runs(batch)
            main = experiment.score or next(iter(runs[0].scores))
            named = [r.curve if isinstance(r.curve, Mapping) else {main: r.curve} for r in runs]
            curves = [each.get(self.score or "", ()) for each in named]
            if not any(map(len, curves)):
                continue
            if not all(0 < len(c) == len(r.steps) for c, r in zip(curves, runs, strict=True)):
                raise InputError(f"{grid.label(batch.point)}: each seed needs a score at each step")
            steps, curves = _aligned([run.steps for run in runs], curves)
            axes = [*map(_as_row(batch.point).get, grid.axes)]
            rows += [(*axes, *row) for row in zip(steps, *mean_interval(curves), strict=True)]
        return pd.DataFrame(rows, columns=[*grid.axes, "step", self.score, "low", "high"])

    def _add(self, batch: Batch, runs: list[Measured], store: RunStore | None) -> None:
        if not self._scores:  # A notebook's scores are not known before it has run once.
            known = [*runs[0].scores]
            self.score = checks.choice("score", self.score or known[0], known)
        for seed, run in zip(batch.seeds, runs, strict=True):
            self._scores[batch.number, seed] = run.scores
        if store:
            store.put(batch, runs)
        self._progress(len(self._scores) / self.sweep.runs)


def _as_row(point: Point) -> Point:
    """A table can group its rows by text, but not by a list."""
    return {k: str(v) if isinstance(v, list | tuple | dict) else v for k, v in point.items()}


def _aligned(steps: list[Sequence[float]], curves: list[Any]) -> tuple[Sequence[float], list[Any]]:
    """A learner may stop when it likes. Each seed keeps a score until it has its next."""
    if all(np.array_equal(each, steps[0]) for each in steps):
        return steps[0], curves
    first = max(each[0] for each in steps)
    shared = sorted({step for each in steps for step in each if step >= first})
    places = [np.searchsorted(each[1:], shared, side="right") for each in steps]
    return shared, [np.take(curve, at) for curve, at in zip(curves, places, strict=True)]


def _on_this_code(expected: str, work: Callable[[Batch], Any], batch: Batch) -> Any:
    if code_hash() != expected:
        raise Sum21Error("a worker has other versions of sum21, NumPy or numba than this machine")
    return work(batch)
