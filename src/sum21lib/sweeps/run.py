"""Run a sweep without writing a file, and its points without notebooks."""

import warnings
from contextlib import closing
from functools import partial
from typing import Any

import pandas as pd

from sum21lib.support.progress import Progress
from sum21lib.support.workers import Pool, pool
from sum21lib.sweeps.experiments import Measured
from sum21lib.sweeps.grid import Point
from sum21lib.sweeps.plan import Batch, Sweep
from sum21lib.sweeps.results import SweepResults

# Small runs travel in batches, since sending one to a worker costs more than making it.
WORK_PER_BATCH, SEEDS_PER_BATCH, BATCHES_PER_CORE = 1_000_000, 50, 4


def run_sweep(
    sweep: Sweep, workers: int | None, scheduler: str | None, progress: Progress
) -> pd.DataFrame:
    results = SweepResults(sweep, progress)
    with pool(workers, scheduler) as running:
        if sweep.experiment.measure:
            measure_points(results, running)
        else:
            from sum21lib.report.kernels import Kernels
            from sum21lib.sweeps.notebooks import NotebookRunner

            with closing(Kernels()) as kernels:
                NotebookRunner(sweep).run(results, running, kernels, bool(scheduler))
    table = results.table()
    if results.failed:
        warnings.warn(results.failures(), RuntimeWarning, stacklevel=3)
    return table


def measure_points(results: SweepResults, running: Pool) -> None:
    """Only runs that are stored need their curves."""
    sweep, experiment = results.sweep, results.sweep.experiment
    share = sweep.runs // (BATCHES_PER_CORE * running.size())

    def size(point: Point) -> int:
        small = WORK_PER_BATCH // (point.get(experiment.budget or "") or WORK_PER_BATCH)
        return max(1, min(small, share, SEEDS_PER_BATCH))

    work = partial(_measure, experiment.measure, results.store is not None)
    results.collect(running, sweep.batches(size), work)


def _measure(measure: Any, with_curve: bool, batch: Batch) -> list[Measured]:
    return [measure(batch.point, seed, with_curve) for seed in batch.seeds]
