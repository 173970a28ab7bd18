"""A network that learns Blackjack from the results of hands."""

from typing import TYPE_CHECKING, Any

from sum21lib.blackjack.chart import Chart, solve
from sum21lib.blackjack.encodings import ENCODINGS
from sum21lib.blackjack.results import Run
from sum21lib.blackjack.scoring import BASELINES, efficiency
from sum21lib.blackjack.settings import Settings

if TYPE_CHECKING:
    from sum21lib.blackjack.training import train, train_seeds

__all__ = [
    "BASELINES",
    "ENCODINGS",
    "Chart",
    "Run",
    "Settings",
    "efficiency",
    "solve",
    "train",
    "train_seeds",
]


def __getattr__(name: str) -> Any:
    """Only training waits for numba to load."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from sum21lib.blackjack import training

    return getattr(training, name)
