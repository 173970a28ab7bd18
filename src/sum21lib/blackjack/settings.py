"""The two recipes, and the settings of one run, checked."""

import re
from typing import Any

from sum21lib.blackjack.encodings import Encoding
from sum21lib.blackjack.own import find_encoding, tables_of
from sum21lib.errors import InputError
from sum21lib.support import checks
from sum21lib.support.settings import one_of, real, setting, settings, switch, whole

MAX_HANDS = 10**10
MAX_LAYERS, MAX_UNITS = 16, 512

RECIPES: dict[str, dict[str, Any]] = {
    "best": {
        "hands": 20_000_000,
        "hidden": (16, 16),
        "activation": "relu",
        "optimizer": "adam",
        "rate": 0.0015,
        "aging": True,
        "batch": 128,
        "targets": "graded",
        "explore": True,
    },
    "study": {
        "hands": 1_000_000,
        "hidden": (4,),
        "activation": "sigmoid",
        "optimizer": "momentum",
        "rate": 0.3,
        "aging": False,
        "batch": 1,
        "targets": "fixed",
        "explore": False,
    },
}
FOR_RAW_CARDS: dict[str, dict[str, Any]] = {
    "best": {"hands": 10_000_000, "hidden": (32, 32), "rate": 0.003},
    "study": {"hidden": (20,)},
}
"""What changes for encodings that show the cards, whose networks must also learn to add."""
MOMENTUM = 0.3


def _layers(name: str, hidden: Any) -> tuple[int, ...]:
    """From 16, (16, 16), "16,16" or "16x16"; in a sweep, commas already part the values."""
    widths = hidden if isinstance(hidden, list | tuple) else [hidden]
    if isinstance(hidden, str):
        parts = re.split("[,x]", hidden)
        widths = [int(part) if re.fullmatch(r" *\d{1,9} *", part) else part for part in parts]
    if not 1 <= len(widths) <= MAX_LAYERS:
        raise InputError(f"{name} must list 1 to {MAX_LAYERS} layers, not {len(widths)}")
    return tuple(checks.whole(f"each width in {name}", width, 1, MAX_UNITS) for width in widths)


@settings
class Settings:
    """A setting that is left as None takes the recipe's value."""

    encoding: Any = "sum-dealer-aces"
    """A name of ours, a function of the hand and the up card, or "mine.py:name"."""
    recipe: str = setting("best", help="best, which is ours, or study", check=one_of(RECIPES))
    hands: int = setting(
        None, help="how many hands each seed plays, such as 1e6", check=whole(1, MAX_HANDS)
    )
    hidden: tuple[int, ...] = setting(
        None, help="units in each hidden layer, such as 16,16", check=_layers
    )
    activation: str = setting(
        None, help="sigmoid, or relu with linear outputs", check=one_of(("sigmoid", "relu"))
    )
    optimizer: str = setting(None, help="momentum or adam", check=one_of(("momentum", "adam")))
    rate: float = setting(None, help="the learning rate", check=real(0, 100, above_low=True))
    momentum: float | None = setting(
        None, help="the share of the last change that carries over", check=real(0, 0.999)
    )
    aging: bool = setting(None, help="let the rate fall in a straight line to zero", check=switch)
    batch: int = setting(None, help="how many decisions make one update", check=whole(1, 4096))
    targets: str = setting(
        None,
        help="fixed gives 0.9 to the better action and 0.1 to the worse; graded follows the "
        "difference in reward",
        check=one_of(("fixed", "graded")),
    )
    explore: bool = setting(
        None, help="also learn the decisions that more hits would have led to", check=switch
    )

    def __post_init__(self) -> None:
        vars(self)["encoding"] = find_encoding(self.encoding)
        usual = RECIPES[self.recipe]
        if self.tables.sees_cards:
            usual = usual | FOR_RAW_CARDS[self.recipe]
        vars(self).update({name: usual[name] for name in usual if vars(self)[name] is None})
        if self.optimizer == "adam" and self.momentum is not None:
            raise InputError(
                "Adam takes no momentum: choose the study recipe, or optimizer momentum"
            )
        if self.optimizer == "momentum" and self.momentum is None:
            vars(self)["momentum"] = MOMENTUM

    @property
    def tables(self) -> Encoding:
        return tables_of(self.encoding)

    @property
    def sizes(self) -> tuple[int, ...]:
        return self.tables.inputs, *self.hidden, 2

    @property
    def layers(self) -> str:
        return "x".join(map(str, self.hidden))
