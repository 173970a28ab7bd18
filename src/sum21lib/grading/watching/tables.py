"""Tell what has changed in a table, however it is kept: in arrays, lists or dictionaries."""

import re
from collections.abc import Iterator
from itertools import compress, count
from math import inf, isnan
from numbers import Real
from operator import ne
from typing import Any

import numpy as np

from sum21lib.grading.watching.atoms import Path, parts

Entries = dict[Path, float]
LARGEST = 200_000
BESIDE_VALUES = re.compile(r"count|visit|trace|elig|polic|^n_?sa?$", re.IGNORECASE)
"""What a row may hold beside its values, as in Q[s]["count"]."""


class NoTable(Exception):
    """It holds something other than numbers."""


class WatchedTable:
    """A flat copy of a student's table, by the path to each entry."""

    def __init__(self, held: Any) -> None:
        self.entries: Entries = {}
        self._array = np.zeros(0)
        self._keys: list[Any] = []
        self._rows: list[Any] = []
        self.read(held)

    def read(self, held: Any) -> Entries:
        """The entries that are new or have changed. `entries` then holds just those that exist."""
        held = _unwrapped(held)
        if isinstance(held, np.ndarray):
            found = self._read_array(held)
        elif isinstance(held, dict | list) and len(held) <= LARGEST:
            try:
                found = self._read_rows(held)
            except (TypeError, ValueError):  # Its rows are of several kinds.
                raise NoTable from None
        else:
            raise NoTable
        changes = {}
        for path, value in found:
            old = self.entries.get(path)
            if isnan(value) and old in (None, -inf):
                value = -inf  # A NaN that was there from the start marks an illegal action.
            if value != old and not (isnan(value) and isnan(old or 0)):
                changes[path] = value
        self.entries.update(changes)
        return changes

    def _read_array(self, array: Any) -> Iterator[tuple[Path, float]]:
        is_picture = array.dtype == np.uint8
        if array.dtype.kind not in "fiu" or is_picture or not array.ndim or array.size > LARGEST:
            raise NoTable
        if array.shape == self._array.shape:
            places = np.nonzero(array != self._array)
        else:
            places, self.entries = np.nonzero(np.ones(array.shape, bool)), {}
        self._array = array.copy()
        paths = zip(*(axis.tolist() for axis in places), strict=True)
        return zip(paths, map(float, array[places].tolist()), strict=True)

    def _read_rows(self, held: Any) -> Iterator[tuple[Path, float]]:
        """Comparing frozen rows is quick, so only those that differ are taken apart."""
        keys = [*held] if isinstance(held, dict) else [*range(len(held))]
        rows = [*held.values()] if isinstance(held, dict) else held
        frozen = _frozen_rows(rows)
        if keys[: len(self._keys)] != self._keys:
            self._rows, self.entries = [], {}
        changed = [
            *compress(count(), map(ne, frozen, self._rows)),
            *range(len(self._rows), len(rows)),
        ]
        self._keys, self._rows = keys, frozen
        return iter([entry for row in changed for entry in _entries(rows[row], parts(keys[row]))])


class ChangeCounter:
    """Counts the changes to some tables. An entry that a look-up makes is no change."""

    def __init__(self, held: list[Any]) -> None:
        self._tables, self._count = [(WatchedTable(each), each) for each in held], 0

    def __call__(self) -> int:
        for table, held in self._tables:
            size = len(table.entries)
            self._count += len(table.read(held)) > len(table.entries) - size
        return self._count


def _frozen(held: Any) -> Any:
    """A copy that compares equal until the table changes."""
    held = _unwrapped(held)
    if isinstance(held, np.ndarray):
        return held.tobytes()
    if isinstance(held, dict):
        return _frozen_rows([*held.values()])
    return _frozen_rows(held) if isinstance(held, list | tuple) else held


def _frozen_rows(rows: Any) -> list[Any]:
    if not rows or isinstance(rows[0], float | int | np.number):
        return [*rows]
    if type(rows[0]) is np.ndarray and type(rows[-1]) is np.ndarray:
        return [*map(np.ndarray.tobytes, rows)]
    return [*map(_frozen, rows)]


def _unwrapped(held: Any) -> Any:
    kind = type(held).__name__
    if kind == "DataFrame":
        return held.to_dict("index")
    if kind == "Tensor" and hasattr(held, "detach"):
        return held.detach().cpu().numpy()
    return np.asarray(held) if kind == "matrix" else held


def _entries(held: Any, path: Path) -> Iterator[tuple[Path, float]]:
    if isinstance(held, float | int | Real):
        yield path, float(held)
    elif isinstance(held, dict):
        for key, inner in held.items():
            if not (isinstance(key, str) and BESIDE_VALUES.search(key)):
                yield from _entries(inner, (*path, *parts(key)))
    elif isinstance(held, list | tuple | np.ndarray) and len(path) < 8:
        inners = held.tolist() if isinstance(held, np.ndarray) else held
        for index, inner in enumerate(inners if isinstance(inners, list | tuple) else [inners]):
            yield from _entries(inner, (*path, index))
    elif held is not None:
        raise NoTable
