"""A learner's own table, a dictionary or an array, brought to the cells of its game."""

from collections.abc import Callable, Iterator, Mapping
from enum import Enum
from functools import cache, partial
from itertools import permutations, product
from numbers import Real
from typing import Any

import numpy as np

from sum21lib.errors import InputError
from sum21lib.mdp.game import Game
from sum21lib.mdp.table import Flags, Floats

Path = tuple[Any, ...]


def keys_of(
    mapping: Mapping[Any, Any], game: Game, visited: Flags, blank: float
) -> Callable[[Any], Floats] | None:
    """What turns dictionaries like this into [*cell, action] values, or one action for each cell.

    Keys may be nested in any way: {state: [q, q]}, {(*state, action): q}, {state: action} …. The
    pairs that were played show whether a state's numbers are reversed, count from 0 or are one.
    Keys past the end of the game are passed over, and a value that is missing is `blank`.
    """
    paths = {path for path, _ in paths_to_values(mapping)}
    prefixes = {path[:-1] for path in paths}
    keys, seen = paths | prefixes, np.flatnonzero(visited.any(axis=-1))
    states = [tuple(_flattened(state)) for state in game.states]
    forms = [states, [state[::-1] for state in states], list(np.ndindex(game.mdp.shape))]
    forms.append(list(np.ndindex(len(states))))
    form = max(forms, key=lambda form: sum(form[s] in keys for s in seen))
    numbers = {state: s for s, state in enumerate(form)}
    if paths and keys.isdisjoint(numbers):
        return None
    valued, actions = not paths or not prefixes.isdisjoint(numbers), cache(partial(_action, game))
    bare = game.predicts and not valued  # With no action to choose, these are the states' values.
    valued = valued or bare

    def read(mapping: Mapping[Any, Any]) -> Floats:
        table = np.full((len(states), game.mdp.actions), blank) if valued else np.zeros(len(states))
        for path, value in paths_to_values(mapping):
            path = (*path, 0) if bare else path
            if (s := numbers.get(path[:-1] if valued else path)) is None:
                continue
            if not valued:
                table[s] = actions(value)
            elif isinstance(value, float | Real):
                table[s, actions(path[-1])] = value
            else:
                raise InputError(f"the value at {path} must be a number, not {value!r}")
        return table.reshape(*game.mdp.shape, *table.shape[1:])

    return read


def layout_of(values: Floats, visited: Flags, earlier: Floats) -> Callable[[Floats], Floats] | None:
    """What turns arrays like `values` into [*cell, action], judged by the pairs that were played.

    Axes may come in any order and have room to spare, before the first line or after the last.
    A table that starts at random values is held against an `earlier` one.
    """
    if values.ndim != visited.ndim or values.ndim > 4:
        return None
    kinds, counts = np.unique(values, return_counts=True)
    changed = values != (earlier if starts_at_random(values) else kinds[counts.argmax()])
    options = [
        (order, tuple(slice(k, k + n) for k, n in zip(offsets, visited.shape, strict=True)))
        for order in permutations(range(values.ndim))
        for offsets in product(
            *(
                range(values.shape[axis] - n + 1)[:12]
                for axis, n in zip(order, visited.shape, strict=True)
            )
        )
    ]
    if not options:
        return None
    order, part = max(options, key=lambda o: (changed.transpose(o[0])[o[1]] & visited).sum())
    return lambda array: array.transpose(order)[part]


def starts_at_random(table: Any) -> bool:
    """Whether its values nearly all differ, so that no constant marks the untouched entries."""
    return isinstance(table, np.ndarray) and len(np.unique(table)) > 0.9 * table.size


def paths_to_values(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Each value, after the keys and the index that lead to it. A tuple counts as its parts."""
    if isinstance(value, float | int):
        yield path, value
    elif isinstance(value, Mapping):
        for key, inner in value.items():
            yield from paths_to_values(inner, (*path, *_flattened(key)))
    elif isinstance(value, list | tuple) or np.ndim(value):
        yield from (((*path, index), inner) for index, inner in enumerate(value))
    else:
        yield path, value


def _flattened(key: Any) -> Iterator[Any]:
    if isinstance(key, tuple):
        for part in key:
            yield from _flattened(part)
    else:
        yield key


def _action(game: Game, action: Any) -> int:
    names = [name.lower() for name in game.action_names]
    action = action.name if isinstance(action, Enum) and not isinstance(action, int) else action
    if not isinstance(action, str):
        found = [a for a in range(len(names)) if action == a]
    elif action.lower() in names:
        found = [names.index(action.lower())]
    else:
        found = [a for a, name in enumerate(names) if name[0] == action[:1].lower()]
    if len(found) != 1:
        raise InputError(f"{action!r} is not an action; these are {', '.join(names)}")
    return found[0]
