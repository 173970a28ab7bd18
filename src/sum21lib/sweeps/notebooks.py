"""Run a sweep's points through papermill, and make an experiment of a user's notebook."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any
from zlib import crc32

import nbformat

from sum21lib.errors import InputError
from sum21lib.notebook import VECTOR
from sum21lib.report.fragments import published
from sum21lib.report.kernels import Kernels, Ran
from sum21lib.report.notebooks import Source, refuse_unfinished
from sum21lib.report.parameters import OTHERS, fitted, plain
from sum21lib.report.running import key_of, load, may_be_reused, save
from sum21lib.report.study import locate
from sum21lib.support import checks
from sum21lib.support.cache import FILE
from sum21lib.support.reading import spelt
from sum21lib.support.seeds import MAX_SEEDS, seed_range
from sum21lib.support.workers import SHARE_OF_CORES, Pool
from sum21lib.sweeps.experiments import Experiment, Measured
from sum21lib.sweeps.grid import Point
from sum21lib.sweeps.plan import Plan, Task
from sum21lib.sweeps.saved import Saved
from sum21lib.sweeps.tally import Tally


def experiment_of(path: Path) -> Experiment:
    """Its parameters are the axes, and the numbers that it publishes are the scores."""
    source = Source.at(path)
    refuse_unfinished([source])
    declared = source.defaults
    if not declared:
        raise InputError(f"{path} has no cell tagged parameters, so there is nothing to sweep")
    first, count = declared.pop("seed", ...), declared.pop("seeds", None)
    usual = len(Experiment.seeds) if "seed" in source.defaults else 1
    return Experiment(
        title=source.name,
        parameters=[*declared],
        check=partial(_completed, declared),
        notebook=path,
        seeds=seed_range(_or(first, 0), _or(count, usual)),
    )


class Notebooks:
    """A notebook that takes `seeds` runs once at each point, and any other once for each seed."""

    def __init__(self, planned: Plan) -> None:
        path = locate(planned.experiment.notebook or "")
        self.plan, self.source = planned, Source.at(path, path)
        self._declared, self.code = self.source.defaults, key_of(self.source)
        self._size = len(planned.seeds) if "seeds" in self._declared else 1
        if "seeds" in self._declared:
            checks.whole("seeds in one notebook", len(planned.seeds), 1, MAX_SEEDS)
        elif "seed" not in self._declared and planned.seeds != range(1):
            raise InputError(f"{path} has no parameter named seed; add one, and seed with it")

    def may_be_reused(self, point: Point) -> bool:
        """The kernel loads a user's code for itself, and may find other code than we did."""
        return may_be_reused(self.source, {name: plain(point[name]) for name in point})

    def run(self, tally: Tally, running: Pool, kernels: Kernels, remote: bool) -> None:
        saved = tally.saved

        def waiting() -> Iterator[Task]:
            for task in tally.tasks(lambda point: self._size):
                runs = saved.runs(task) if saved else []
                if saved and runs and load(*saved.notebook_of(task, self.code)):
                    tally.add(task, runs, new=False)
                else:
                    yield task

        points = self.plan.grid.points
        tasks = len(points) * len(self.plan.seeds) // self._size
        cores = 1 if remote else max(1, running.size() // tasks)
        environment = {SHARE_OF_CORES: str(cores), VECTOR: "", FILE: ""}
        if saved and not remote and not saved.is_all_reusable:
            environment[FILE] = str(saved.cache.path)  # For the runs of compiled rules inside it.
        work = partial(_execute, kernels, self.source, self._declared, environment)
        for task, ran in tally.finish(running, work, waiting()):
            runs = self._runs(task, published(ran.notebook))
            if saved:
                save(*saved.notebook_of(task, self.code), ran.notebook)
            tally.add(task, runs)

    def files(self, tally: Tally, saved: Saved) -> Iterator[tuple[str, bytes]]:
        """The executed notebooks, one at a time, so that memory stays flat."""
        for task in tally.tasks(lambda point: self._size):
            notebook = load(*saved.notebook_of(task, self.code))
            if notebook and task.number not in tally.failed:
                label = self.plan.grid.label(task.point).replace(", ", "_")
                readable = re.sub(r"[^\w.=-]", "-", label)[:100]
                seed = "" if "seeds" in self._declared else f"_seed={task.seeds.start}"
                name = f"executed/{readable}{seed}_{crc32(repr(task.point).encode()):08x}.ipynb"
                yield name, nbformat.v4.writes(notebook).encode()

    def _runs(self, task: Task, values: dict[str, Any]) -> list[Measured]:
        count = len(task.seeds)
        match values.get("runs"):
            case [[dict(), _, _], *rest] as runs if 1 + len(rest) == count:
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
                f"{self.source.name} publishes no score: call sum21lib.notebook.publish"
                f'({{"score": value}}) in it, where the value is {shape}'
            )
        return [Measured({name: columns[name][n] for name in columns}) for n in range(count)]


def _execute(
    kernels: Kernels,
    source: Source,
    declared: dict[str, Any],
    environment: dict[str, str],
    task: Task,
) -> Ran:
    values = task.point | {"seed": task.seeds.start, "seeds": len(task.seeds)}
    values = {name: values[name] for name in values if name in declared or OTHERS in declared}
    # A cluster may share no disk.
    here = source if source.folder.is_dir() else source._replace(folder=kernels.scratch)
    return kernels.execute(here, fitted(values, declared), environment)


def _completed(declared: dict[str, Any], point: Point) -> Point:
    given = {
        name: spelt(value) if isinstance(declared[name], str) else plain(value)
        for name, value in point.items()
    }
    return {name: value for name, value in declared.items() if value is not ...} | given


def _or(value: Any, otherwise: int) -> Any:
    return otherwise if value in (None, ...) else value
