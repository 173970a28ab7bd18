"""Find the table in what a learner hands back, and read it."""

import sys
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from copy import copy
from typing import Any

import numpy as np

from sum21lib.control.naming import GIVEN, meaning
from sum21lib.errors import InputError
from sum21lib.games.sum21 import Sum21
from sum21lib.games.tables.played import keys_of, layout_of, starts_at_random
from sum21lib.mdp import Floats, Game
from sum21lib.mdp.table import Flags
from sum21lib.support import usercode

MAX_PARTS = 8
"""A longer list is a table or a record of episodes, and not several results."""


def tables_in(
    results: Iterable[Any], handed: Any, game: Game, visits: Callable[[], Floats]
) -> Iterator[Any]:
    """The table in each result, such as (Q, stats) or an agent. Its place is found only once.

    `handed` is the table that the learner was given to fill, if any.
    """
    place = None
    for result in results:
        if result is None and handed is None:
            continue
        parts = parts_of(result) or {"result": result}
        if handed is not None:
            parts["handed"] = handed
        if place not in parts:
            place = _best(parts, game, visits() > 0) if len(parts) > 1 else next(iter(parts))
        yield parts.get(place, result)


def parts_of(result: Any) -> dict[Hashable, Any]:
    """The things that a result holds, by name or position; none if it is a single table."""
    if isinstance(result, tuple | list):
        if len(result) > MAX_PARTS or (isinstance(result, list) and _is_one_array(result)):
            return {}
        return dict(zip(getattr(result, "_fields", range(len(result))), result, strict=True))
    if isinstance(result, Mapping):
        named = len(result) <= MAX_PARTS and any(_names_a_table(key) for key in result)
        return dict(result) if named else {}
    module = sys.modules.get(type(result).__module__)
    if module is None or usercode.is_users(getattr(module, "__file__", "typed at a prompt")):
        return dict(getattr(result, "__dict__", {}))
    return {}


def _is_one_array(rows: list[Any]) -> bool:
    with suppress(ValueError):
        return np.array(rows).dtype != object
    return False


def _names_a_table(key: Hashable) -> bool:
    return isinstance(key, str) and len(key) > 0 and meaning(key, GIVEN) in ("Q", "V", "policy")


def _best(parts: dict[Hashable, Any], game: Game, visited: Flags) -> Hashable | None:
    """Values come before a policy, counts or probabilities; then one named Q; then the first."""
    ranks = {}
    for place, part in parts.items():
        if not isinstance(part, Mapping | list | np.ndarray) and not hasattr(part, "columns"):
            continue
        with suppress(InputError, TypeError, ValueError):
            (table,), valued = as_cells([snapshot(part)], game, visited)
            named = isinstance(place, str) and meaning(place, GIVEN) in ("Q", "V")
            counts = table.any() and table.min() >= 0 and not (table % 1).any()
            totals = table.sum(axis=-1)[table.any(axis=-1)]
            chances = table.any() and table.min() >= 0 and np.allclose(totals, 1)
            plausible = not counts and not chances
            ranks[place] = valued, named, plausible, len(part) > 0, not isinstance(part, list)
    return max(ranks, key=ranks.__getitem__, default=None)


def as_cells(
    tables: list[Any], game: Game, visited: Flags, blank: float = 0.0
) -> tuple[Floats, bool]:
    """One learner's tables as [table, *cell, action], and whether they hold values or actions."""
    if game.predicts:
        tables = [_as_column(table, game) for table in tables]
    last, states = tables[-1], game.mdp.states
    # Where states are numbered for Gymnasium, the end of the game has a row too.
    flat = [(states, game.mdp.actions)]
    if game.states[0] != 1:  # Otherwise the spare row may as well be the first.
        flat.append((states + 1, game.mdp.actions))
    read: list[Any]
    if isinstance(last, Mapping) and (keyed := keys_of(last, game, visited, blank)):
        read = [keyed(table) for table in tables]
    elif isinstance(last, np.ndarray) and last.shape in flat:
        read = [table[:states].reshape(visited.shape) for table in tables]
    elif isinstance(last, np.ndarray) and (layout := layout_of(last, visited, tables[0])):
        if last.size > visited.size and starts_at_random(last) and (last != tables[0]).all():
            raise InputError(
                "it has spare lines, and starts from random values that the seed does not fix. "
                "Give the learner a parameter `rng`, and draw them from that"
            )
        read = [layout(table) for table in tables]
    elif isinstance(last, np.ndarray) and last.shape == game.mdp.shape and last.dtype.kind != "U":
        read = tables
    elif isinstance(last, np.ndarray) and last.shape in [shape[:1] for shape in flat]:
        read = [table[:states].reshape(game.mdp.shape) for table in tables]
    elif not isinstance(game, Sum21):
        shape = f"an array of shape {visited.shape}"
        raise InputError(
            f"it must be {shape}, or a dictionary with keys such as {game.states[0]!r}"
        )
    else:
        from sum21lib.games.tables.reading import read_table

        found = [read_table(table, game, 1) for table in tables]
        read = [each.policy if each.q is None else each.q for each in found]
    valued = read[-1].shape == visited.shape
    if not valued:
        read = [game.mdp.probabilities(policy).reshape(visited.shape) for policy in read]
    return np.array(read, float), valued


def _as_column(values: Any, game: Game) -> Any:
    """V as the Q of prediction's one action."""
    if isinstance(values, np.ndarray) and values.ndim in (1, len(game.mdp.shape)):
        return values[..., None]
    return values


def snapshot(table: Any) -> Any:
    """A copy that later learning leaves alone."""
    if isinstance(table, Mapping):
        return {k: snapshot(v) if isinstance(v, Mapping) else copy(v) for k, v in table.items()}
    if isinstance(table, list | tuple):
        try:
            return np.array(table)
        except ValueError:
            raise InputError("its rows differ in length") from None
    return table.copy() if hasattr(table, "copy") else table
