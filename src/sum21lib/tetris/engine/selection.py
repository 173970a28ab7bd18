"""A choice of features: ours by name, and a user's own as functions of the boards."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sum21lib.errors import InputError
from sum21lib.support import checks, usercode
from sum21lib.tetris.engine.features import (
    ALL_FEATURES,
    FEATURES,
    NAMES,
    SLOPES,
    STUDENT,
    UNITS,
    detail_for,
)
from sum21lib.tetris.engine.moves import MAX_OWN

SETS = {"nine": FEATURES[:9], "classic": FEATURES, "all": ALL_FEATURES, "slopes": SLOPES}
SETS["seventeen"] = (
    *(*FEATURES[:9], "max_height", "side_pits", "shafts", "rows_with_holes", "highest_hole"),
    *("side_height", "cliffs", "hole_depth"),
)
SETS["student"] = (*FEATURES[:3], *STUDENT, *FEATURES[6:9])
FIRST_OWN = len(NAMES)


@dataclass(frozen=True)
class Selection:
    names: tuple[str, ...]
    own: dict[str, Callable[..., Any]] = field(default_factory=dict)
    """Each takes boards [move, row from the floor, column], and returns a number for each."""
    spelling: tuple[str, ...] = ()
    """As the command would take it."""

    @cached_property
    def columns(self) -> NDArray[np.int64]:
        """For `moves.feature`."""
        known = (*NAMES, *self.own)
        return np.array([known.index(name) for name in self.names], np.int64)

    @cached_property
    def units(self) -> NDArray[np.float64]:
        return np.append(UNITS, np.ones(MAX_OWN))[self.columns]

    @cached_property
    def detail(self) -> int:
        return detail_for(column for column in self.columns.tolist() if column < FIRST_OWN)

    def __str__(self) -> str:
        return "+".join(self.spelling)

    def __hash__(self) -> int:
        return hash(self.names)


def select(features: Any) -> Selection:
    """From names, sets, functions and "mine.py:name"s: a list, or text with , or + between."""
    if isinstance(features, Selection):
        return features
    if isinstance(features, tuple) and all(name in NAMES for name in features):
        return _remembered(features)
    if isinstance(features, str):
        features = [word.strip() for word in re.split("[,+]", features)]
    names: list[str] = []
    own: dict[str, Callable[..., Any]] = {}
    spelling = []
    for feature in features if isinstance(features, Iterable) else [features]:
        if callable(feature) or usercode.names_code(feature):
            function = feature if callable(feature) else usercode.load(feature)
            if not callable(function):
                raise InputError(f"{feature} is not a function")
            name = name_of(function)
            if name in (*NAMES, *SETS, *own):
                raise InputError(f"there is already a feature named {name}; rename your function")
            own[name] = function
            names.append(name)
            spelling.append(name if callable(feature) else feature)
        else:
            spelling.append(checks.choice("feature", feature, (*SETS, *NAMES)))
            names += SETS.get(feature, [feature])
    if not names or len(own) > MAX_OWN:
        raise InputError(f"give at least one feature, and at most {MAX_OWN} of your own")
    return Selection(tuple(dict.fromkeys(names)), own, tuple(spelling))


@lru_cache
def _remembered(names: tuple[str, ...]) -> Selection:
    """`Tetris.options` asks for the same names at every move."""
    return select(list(names))


def name_of(function: Any) -> str:
    return getattr(function, "__name__", type(function).__name__)


def numbers_from(function: Callable[..., Any], seen: NDArray[Any]) -> NDArray[np.float64]:
    """Call a user's function on an array whose first axis is the move."""
    try:
        result = function(seen)
    except Exception as error:
        raise usercode.blamed(error) from error
    result = result.detach().cpu() if hasattr(result, "detach") else result  # PyTorch
    try:
        numbers = np.asarray(result, np.float64)
    except (TypeError, ValueError):
        numbers = np.zeros(())
    if numbers.shape not in ((len(seen),), (len(seen), 1)):
        gave = f"shape {numbers.shape}" if numbers.ndim else repr(result)[:40]
        raise InputError(
            f"{name_of(function)} must return one number for each move: given an array of shape "
            f"{seen.shape}, whose first axis is the move, it returned {gave}"
        )
    if np.isnan(numbers).any():
        raise InputError(f"{name_of(function)} returned NaN")
    return numbers.ravel()
