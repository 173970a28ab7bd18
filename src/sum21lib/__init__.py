"""Reinforcement-learning studies, scored against exact answers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sum21lib.errors import InputError as InputError
    from sum21lib.games.blackjack import Blackjack as Blackjack
    from sum21lib.games.sum21 import HIT as HIT
    from sum21lib.games.sum21 import STICK as STICK
    from sum21lib.games.sum21 import State as State
    from sum21lib.games.sum21 import Sum21 as Sum21
    from sum21lib.grading.classes import grade_folder as grade_folder
    from sum21lib.grading.diagnosis import check_game as check_game
    from sum21lib.grading.grades import grade as grade
    from sum21lib.grading.variants import load_variant as load_variant
    from sum21lib.grading.variants import make_variants as make_variants
    from sum21lib.mdp import expected_return as expected_return
    from sum21lib.mdp import solve as solve
    from sum21lib.replays import replay as replay
    from sum21lib.report.build import build_report as build_report
    from sum21lib.sweeps.build import build_sweep as build_sweep
    from sum21lib.sweeps.run import sweep as sweep
    from sum21lib.training import train as train
    from sum21lib.training import train_seeds as train_seeds
    from sum21lib.widgets import explore as explore
    from sum21lib.widgets import explore_episode as explore_episode

# Names load on first use, so that a command pays only for the libraries that it needs.
_HOMES = {
    "Blackjack": "games.blackjack",
    "HIT": "games.sum21",
    "InputError": "errors",
    "STICK": "games.sum21",
    "State": "games.sum21",
    "Sum21": "games.sum21",
    "build_report": "report.build",
    "build_sweep": "sweeps.build",
    "check_game": "grading.diagnosis",
    "expected_return": "mdp",
    "explore": "widgets",
    "explore_episode": "widgets",
    "grade": "grading.grades",
    "grade_folder": "grading.classes",
    "load_variant": "grading.variants",
    "make_variants": "grading.variants",
    "replay": "replays",
    "solve": "mdp",
    "sweep": "sweeps.run",
    "train": "training",
    "train_seeds": "training",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
