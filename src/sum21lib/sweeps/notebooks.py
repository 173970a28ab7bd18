"""Run a sweep's points through papermill, and make an experiment of a user's notebook."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any
from zlib import crc32

from sum21lib.errors import InputError
from sum21lib.notebook import VECTOR
from sum21lib.report.ipynb import encoded, published
from sum21lib.report.kernels import Kernels
from sum21lib.report.notebooks import Notebook, refuse_unfinished
from sum21lib.report.parameters import OTHERS, as_parameters, plain
from sum21lib.report.reuse import key_of, may_be_reused
from sum21lib.report.study import locate
from sum21lib.support import checks
from sum21lib.support.cache import FILE
from sum21lib.support.reading import spelt
from sum21lib.support.seeds import MAX_SEEDS, seed_range
from sum21lib.support.workers import SHARE_OF_CORES, Pool
from sum21lib.sweeps.experiments import Experiment, Measured
from sum21lib.sweeps.grid import Point
from sum21lib.sweeps.plan import Batch, Sweep
from sum21lib.sweeps.results import SweepResults
from sum21lib.sweeps.store import RunStore


def experiment_of(path: Path) -> Experiment:
    """Its parameters are the axes, and the numbers that it publishes are the scores."""
    notebook = Notebook.read(path)
    refuse_unfinished([notebook])
    if not (declared := notebook.defaults):
        raise InputError(f"{path} has no cell tagged parameters, so there is nothing to sweep")
    seeds = {"seed": 0, "seeds": len(Experiment.seeds) if "seed" in declared else 1}
    for name in seeds:
        if (own := declared.pop(name, None)) not in (None, ...):
            seeds[name] = own
    return Experiment(
        title=notebook.name,
        parameters=[*declared],
        check=partial(_with_defaults, declared),
        notebook=path,
        seeds=seed_range(*seeds.values()),
    )


class NotebookRunner:
    """A notebook that takes `seeds` runs once at each point, and any other once for each seed."""

    def __init__(self, sweep: Sweep) -> None:
        path = locate(sweep.experiment.notebook or "")
        self._sweep, self._notebook = sweep, Notebook.read(path, path)
        self._declared, self.code = self._notebook.defaults, key_of(self._notebook)
        self._size = len(sweep.seeds) if "seeds" in self._declared else 1
        if "seeds" in self._declared:
            checks.whole("seeds in one notebook", len(sweep.seeds), 1, MAX_SEEDS)
        elif "seed" not in self._declared and sweep.seeds != range(1):
            raise InputError(
                f"{path} has no parameter named seed; add one, and seed its random numbers with it"
            )

    def may_be_reused(self, point: Point) -> bool:
        """The kernel loads a user's code for itself, and may find other code than we did."""
        return may_be_reused(self._notebook, {name: plain(point[name]) for name in point})

    def run(self, results: SweepResults, pool: Pool, kernels: Kernels, remote: bool) -> None:
        store = results.store

        def runs_in(batch: Batch, executed: Notebook) -> list[Measured]:
            runs = self._runs(len(batch.seeds), published(executed.ipynb))
            if store:
                store.put_notebook(batch, encoded(executed.ipynb))
            return runs

        cores = 1 if remote else max(1, pool.size() * self._size // self._sweep.runs)
        environment = {SHARE_OF_CORES: str(cores), VECTOR: "", FILE: ""}
        if store and not remote and not all(store.keys):
            environment[FILE] = str(store.cache.path)  # For the runs of compiled rules inside it.
        work = partial(_execute, kernels, self._notebook, environment)
        results.collect(pool, self._sweep.batches(lambda point: self._size), work, runs_in)

    def files(self, results: SweepResults, store: RunStore) -> Iterator[tuple[str, bytes]]:
        """The executed notebooks, one at a time, so that memory stays flat."""
        for batch in self._sweep.batches(lambda point: self._size):
            if batch.number not in results.failed and (file := store.notebook(batch)):
                label = self._sweep.grid.label(batch.point).replace(", ", "_")
                readable = re.sub(r"[^\w.=-]", "-", label)[:100]
                seed = "" if "seeds" in self._declared else f"_seed={batch.seeds.start}"
                yield (
                    f"executed/{readable}{seed}_{crc32(repr(batch.point).encode()):08x}.ipynb",
                    file,
                )

    def _runs(self, count: int, values: dict[str, Any]) -> list[Measured]:
        match values.get("runs"):
            case [[dict(), _, _], *_] as runs if len(runs) == count:
                return [Measured(*run) for run in runs]
        columns = {
            name: column
            for name, value in values.items()
            if name not in self._declared
            if len(column := value if isinstance(value, list) else [value]) == count
            if all(isinstance(each, int | float) for each in column)
        }
        if not columns:
            shape = f"a list of {count} numbers, one for each seed" if count > 1 else "a number"
            raise InputError(
                f"{self._notebook.name} publishes no score: call sum21lib.notebook.publish"
                f'({{"score": value}}) in it, where the value is {shape}'
            )
        return [Measured({name: columns[name][n] for name in columns}) for n in range(count)]


def _execute(
    kernels: Kernels, notebook: Notebook, environment: dict[str, str], batch: Batch
) -> Notebook:
    declared = notebook.defaults
    values = batch.point | {"seed": batch.seeds.start, "seeds": len(batch.seeds)}
    values = {name: values[name] for name in values if name in declared or OTHERS in declared}
    if not notebook.folder.is_dir():  # A cluster may share no disk.
        notebook = notebook._replace(folder=kernels.scratch)
    return kernels.execute(notebook, as_parameters(values, declared), environment)


def _with_defaults(declared: dict[str, Any], point: Point) -> Point:
    given = {
        name: spelt(value) if isinstance(declared[name], str) else plain(value)
        for name, value in point.items()
    }
    return {name: value for name, value in declared.items() if value is not ...} | given
