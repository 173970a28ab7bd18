"""Read a planner's answer: values, action values or a policy, in any usual form."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from sum21lib.control.answers import parts_of
from sum21lib.games.tables.played import paths_to_values
from sum21lib.mdp import Floats
from sum21lib.mdp.table import Flags

VALUES, ACTION_VALUES, POLICY = "values", "action values", "policy"


class AnswerTable(NamedTuple):
    kind: str
    table: Floats
    """[state] of values, or [state, action]. A policy marks each action that it prefers with 1."""


def readings_of(answer: Any, counted: Flags, actions: int) -> list[list[AnswerTable]]:
    """For each table in the answer, what it may be, likeliest first.

    `counted` has a flag for each state of `P`. Only those states need an entry.
    """
    whole = _array(answer, counted, actions)
    parts = [_array(part, counted, actions) for part in parts_of(answer).values()]
    if not parts and isinstance(answer, list):  # Such as [V, policy], which is also one array.
        parts = [_array(part, counted, actions) for part in answer[:4] if len(answer) <= 4]
    tables = [part for part in parts if part is not None]
    if whole is not None and (not tables or not isinstance(answer, tuple)):
        tables = [whole]
    found = [list(_readings(table, counted, actions)) for table in tables]
    if all(readings[0].kind == POLICY for readings in found):
        # Values that were never updated look like a policy too.
        for table, readings in zip(tables, found, strict=True):
            if np.ptp(table[counted]) == 0 and (len(tables) > 1 or table.dtype == float):
                readings.reverse()
                break
    return found


def _readings(table: Floats, counted: Flags, actions: int) -> Iterator[AnswerTable]:
    rows = table[counted]
    if table.ndim == 1:
        if np.isin(rows, range(actions)).all():
            yield AnswerTable(POLICY, 1.0 * (table[:, None] == np.arange(actions)))
        yield AnswerTable(VALUES, table)
        return
    marks = np.isin(rows, (0, 1)).all() and rows.any(axis=1).all()
    if marks or (rows.min() >= 0 and np.allclose(rows.sum(axis=1), 1, atol=0.02)):
        yield AnswerTable(POLICY, 1.0 * (table == table.max(axis=1, keepdims=True)))
    yield AnswerTable(ACTION_VALUES, table)


def _array(part: Any, counted: Flags, actions: int) -> Floats | None:
    """[state] or [state, action], or None for anything else, such as a count of sweeps."""
    states = len(counted)
    with suppress(Exception):  # A policy may be a function, which may raise anything.
        if callable(part):
            part = {int(s): part(int(s)) for s in np.flatnonzero(counted)}
        if isinstance(part, Mapping):
            return _from_mapping(part, counted, actions)
        table = np.array(part)
        if table.dtype.kind != "i":
            table = table.astype(float)
        if table.size == states and table.ndim:  # It may be laid out as the map is.
            return table.ravel()
        if table.size == states * actions and table.shape[-1] == actions:
            return table.reshape(states, actions)
    return None


def _from_mapping(mapping: Mapping[Any, Any], counted: Flags, actions: int) -> Floats | None:
    states = {*np.flatnonzero(counted).tolist()}
    entries = {path: value for path, value in paths_to_values(mapping) if path[0] in states}
    depths = {len(path) for path in entries}
    if {path[0] for path in entries} != states or depths not in ({1}, {2}):
        return None
    table = np.zeros((len(counted), actions)[: depths.pop()])
    for path, value in entries.items():
        table[path] = value
    # Shorter lists hold each state's best actions, and not a number for each action.
    lists = any(isinstance(mapping.get(state), list | tuple) for state in states)
    if lists and len(entries) < len(states) * actions:
        table[:] = 0
        for (state, _), action in entries.items():
            table[state, action] = 1
    return table
