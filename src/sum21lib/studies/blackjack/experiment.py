"""The network as an experiment for `sum21 sweep blackjack`."""

from dataclasses import asdict, fields
from math import nan

from sum21lib.blackjack.results import Run
from sum21lib.blackjack.settings import Settings
from sum21lib.blackjack.training import train
from sum21lib.sweeps.experiments import Experiment, Measured
from sum21lib.sweeps.grid import Point


def experiment(name: str) -> Experiment:
    return Experiment(
        title="Blackjack Learning",
        notebook="blackjack_network",
        parameters=[field.name for field in fields(Settings)],
        check=_check,
        measure=_measure,
        budget="hands",
        score="efficiency",
        lower_is_better=False,
        key=lambda point: name,
    )


def measured(run: Run) -> Measured:
    scores = {"efficiency": run.efficiency, "margin": run.margin, "wrong_cells": run.wrong_cells}
    scores["ceiling"] = nan if run.ceiling is None else run.ceiling
    return Measured(scores, run.checkpoints.tolist(), run.efficiencies.tolist())


def _check(point: Point) -> Point:
    settings = Settings(**point)
    # One layer stays a number, so that it can be a plot's axis.
    hidden = settings.layers if len(settings.hidden) > 1 else settings.hidden[0]
    return asdict(settings) | {"hidden": hidden}


def _measure(point: Point, seed: int, curve: bool) -> Measured:
    return measured(train(seed=seed, **point))
