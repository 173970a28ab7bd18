"""A student's states, actions and keys as plain numbers and words. None of their code is run."""

import re
import sys
from collections.abc import Iterator, Mapping
from enum import Enum
from functools import cache
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from sum21lib.support.usercode import is_users

Path = tuple[Any, ...]
DEEPEST, WIDEST = 4, 24
_ATOMS = {int, float, str, bool, type(None)}


def attributes(value: Any) -> dict[str, Any]:
    """Those of an object or module of the student's own, or of a plain bag of settings."""
    kind: type = type(value)
    if kind is ModuleType:
        return vars(value) if is_users(vars(value).get("__file__")) else {}
    if kind.__name__ in (SimpleNamespace.__name__, "Namespace"):
        return vars(value)
    if isinstance(value, type | Enum) or not _is_students(kind):
        return {}
    slots = {name: getattr(value, name, None) for name in vars(kind).get("__slots__", ())}
    return slots | getattr(value, "__dict__", {})


def fields(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Each atom inside a small value, after the way that leads to it."""
    if type(value) in _ATOMS:
        yield path, value
    elif isinstance(value, np.generic):
        yield path, value.item()
    elif isinstance(value, Enum):
        yield path, value.value if type(value.value) in _ATOMS else value.name
    elif len(path) < DEEPEST:
        if isinstance(value, np.ndarray) and value.size <= WIDEST:
            yield from fields(value.tolist(), path)
            return
        parts: Any = value if isinstance(value, Mapping | list | tuple) else attributes(value)
        if len(parts) <= WIDEST:
            for name, part in parts.items() if isinstance(parts, Mapping) else enumerate(parts):
                yield from fields(part, (*path, name))
            if path and isinstance(parts, list) and all(type(card) is int for card in parts):
                yield (*path, sum), sum(parts)  # A hand may be kept as its cards.


def plain(value: Any) -> Any:
    """One atom, or a tuple of several."""
    if type(value) is int:
        return value
    found = tuple(atom for path, atom in fields(value) if sum not in path)
    return found[0] if len(found) == 1 else found


def parts(value: Any) -> Path:
    """As `plain`, but always a tuple, and with the numbers in such as "b7" or "(3, 14)" apart."""
    found: list[Any] = []
    for atom in atoms if isinstance(atoms := plain(value), tuple) else (atoms,):
        if isinstance(atom, str) and re.search(r"\d", atom):
            pieces = re.findall(r"(?<!\d)-?\d+|[A-Za-z]+", atom)
            found += [piece if piece.isalpha() else int(piece) for piece in pieces]
        else:
            found.append(atom)
    return tuple(found)


@cache
def _is_students(kind: type) -> bool:
    home = sys.modules.get(kind.__module__)
    return home is None or kind.__module__ == "__main__" or is_users(vars(home).get("__file__"))
