"""A sweep, checked from end to end before any of it runs."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from sum21lib.errors import InputError
from sum21lib.support import checks
from sum21lib.support.seeds import seed_range
from sum21lib.sweeps.experiments import Experiment
from sum21lib.sweeps.grid import ParameterGrid, Point, make_grid

MAX_SEEDS = 10_000
MAX_RUNS = 1_000_000


class Batch(NamedTuple):
    """The runs of one point that a worker makes in one go."""

    number: int
    """The point's place in the grid."""
    point: Point
    seeds: range


class Sweep(NamedTuple):
    experiment: Experiment
    grid: ParameterGrid
    seeds: range

    @classmethod
    def of(
        cls,
        experiment: Experiment,
        parameters: Mapping[str, Any],
        seed: int | None,
        seeds: int | None,
    ) -> "Sweep":
        if experiment.measure is None and experiment.notebook is None:
            raise InputError("an Experiment needs a notebook or a measure")
        checks.known_names(parameters, experiment.parameters)
        grid = make_grid(parameters, experiment.check)
        chosen = seed_range(
            experiment.seeds.start if seed is None else seed,
            len(experiment.seeds) if seeds is None else seeds,
            sum(point.get(experiment.budget or "", 0) for point in grid.points),
            MAX_SEEDS,
        )
        sweep = cls(experiment, grid, chosen)
        if sweep.runs > MAX_RUNS:
            raise InputError(f"the sweep would make {sweep.runs:,} runs; the limit is {MAX_RUNS:,}")
        return sweep

    @property
    def runs(self) -> int:
        return len(self.grid.points) * len(self.seeds)

    def batches(self, size: Callable[[Point], int]) -> Iterator[Batch]:
        for number, point in enumerate(self.grid.points):
            for first in range(0, len(self.seeds), size(point)):
                yield Batch(number, point, self.seeds[first : first + size(point)])
