"""Find the cells of a dictionary, however it is nested and whatever its keys are made of."""

import re
from collections import defaultdict
from collections.abc import Mapping
from enum import Enum
from functools import lru_cache
from typing import Any

import numpy as np

from sum21lib.errors import InputError
from sum21lib.games.tables import cells
from sum21lib.games.tables.cells import CHOICE, LAYERS, Cell, Layer, NotATable
from sum21lib.games.tables.formats import Sheet
from sum21lib.games.tables.lists import layers_of
from sum21lib.games.tables.played import paths_to_values

BOOKKEEPING = re.compile(
    r"[nez]|n_?sa?|(.*[\W_])?(counts?|visits?|traces?|eligib\w*)([\W_].*)?", re.I
)
"""The names of what learners keep beside their values."""
LARGEST_BRANCH = 130
"""A key that holds more values than this names a whole table, and not a state."""


def holds_states(mapping: Mapping[Any, Any]) -> bool:
    """Whether its keys are states, rather than the names of tables and settings."""
    numbered = [key for key in mapping if any(isinstance(x, float) for x in _key_parts(key))]
    branches = [mapping[key] for key in numbered[:10]]
    if 2 * len(numbered) <= len(mapping) or any(isinstance(x, Sheet) for x in branches):
        return False
    sizes = (
        sum(np.size(np.array(value, object)) for _, value in paths_to_values(x)) for x in branches
    )
    return max(sizes) <= LARGEST_BRANCH


def mapped_layers(mapping: Mapping[Any, Any], shape: tuple[int, int]) -> list[Layer]:
    """Each value's path gives two numbers for its state, and perhaps an action."""
    # A pair is indexed by the action. A longer list runs over cards or sums, from 1.
    nested = {
        key: dict(enumerate(x, 1)) if isinstance(x, list | np.ndarray) and len(x) > 4 else x
        for key, x in mapping.items()
    }
    leaves = [(*_meaning(*path), value) for path, value in paths_to_values(nested)]
    # Without a word for it, the action is the number that is only ever 0 or 1: as a rule the last.
    triples = [state for state, name, _ in leaves if len(state) == 3 and not name]
    place = next((k for k in (2, 0, 1) if all(state[k] in (0, 1) for state in triples)), None)
    found = defaultdict(list)
    for state, name, value in leaves:
        if len(state) == 3 and not name:
            if place is None:
                raise InputError("expected 0 and 1, or hit and stick, as the actions in its keys")
            name, state = str(state[place]), state[:place] + state[place + 1 :]
        if len(state) == 2:  # Others, such as "terminal", are no state.
            found[name].append((state[0], state[1], cells.cell_of(value), 0))
    if not found:
        raise NotATable("expected keys such as (dealer, player) or (dealer, player, action)")

    layers = layers_of(found)
    swapped = [layer._replace(dealers=layer.players, players=layer.dealers) for layer in layers]
    return max(layers, swapped, key=lambda way: sum(inside(x, shape, 0).sum() for x in way))


def inside(layer: Layer, shape: tuple[int, int], lowest: int) -> np.ndarray:
    dealers, players = layer.dealers, layer.players
    return (np.minimum(dealers, players) >= lowest) & (dealers <= shape[0]) & (players <= shape[1])


@lru_cache(maxsize=8192, typed=True)  # An IntEnum equals its number, but says more.
def _meaning(*path: Any) -> tuple[tuple[int, ...], str]:
    """The whole numbers in a value's keys, and the layer that they name."""
    if any(isinstance(key, str) and BOOKKEEPING.fullmatch(key) for key in path):
        return (), CHOICE
    atoms = [atom for key in path for atom in _key_parts(key)]
    named = (LAYERS[action] for action in map(cells.action, atoms) if action is not None)
    return tuple(x for x in map(cells.label, atoms) if x is not None), next(named, CHOICE)


def _key_parts(key: Any) -> list[Cell]:
    if isinstance(key, Enum):
        return _key_parts(key.name) or _key_parts(key.value)
    if isinstance(key, int | float | np.number):
        return [cells.cell_of(key)]
    if hasattr(key, "__dict__"):  # A State of the student's own.
        return [
            atom
            for part in vars(key).values()
            if not isinstance(part, bool)
            for atom in _key_parts(part)
        ]
    return cells.atoms(str(key))
