"""A sweep, checked from end to end before any of it runs."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from sum21lib.errors import InputError
from sum21lib.support import checks
from sum21lib.support.seeds import seed_range
from sum21lib.sweeps.experiments import Experiment
from sum21lib.sweeps.grid import Grid, Point, span

MAX_SEEDS = 10_000
MAX_RUNS = 1_000_000


class Task(NamedTuple):
    number: int
    """The point's place in the grid."""
    point: Point
    seeds: range


class Plan(NamedTuple):
    experiment: Experiment
    grid: Grid
    seeds: range

    def work(self, point: Point) -> int:
        return point.get(self.experiment.budget or "", 0)


def plan(
    experiment: Experiment, seed: int | None, seeds: int | None, parameters: Mapping[str, Any]
) -> Plan:
    if experiment.measure is None and experiment.notebook is None:
        raise InputError("an Experiment needs a notebook or a measure")
    checks.known_names(parameters, experiment.parameters)
    planned = Plan(experiment, span(parameters, experiment.check), experiment.seeds)
    chosen = seed_range(
        experiment.seeds.start if seed is None else seed,
        len(experiment.seeds) if seeds is None else seeds,
        sum(map(planned.work, planned.grid.points)),
        MAX_SEEDS,
    )
    if (runs := len(planned.grid.points) * len(chosen)) > MAX_RUNS:
        raise InputError(f"points × seeds comes to {runs:,} runs; the limit is {MAX_RUNS:,}")
    return planned._replace(seeds=chosen)
