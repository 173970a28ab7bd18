"""Copy a rule with all that it refers to. The compiler gets the copy, under the copy's hash.

So the hash cannot miss anything that compiled code depends on: what is not copied is not seen.
"""

import hashlib
import sys
from collections.abc import Collection
from enum import Enum, EnumType
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from sum21lib.support.usercode import is_users, names_in

LIBRARIES = {"numpy", "numba", *sys.stdlib_module_names}
"""numba has its own versions of their functions, so a name says all about one."""


class Frozen:
    """`originals[n]` is copied as `copies[n]`, which calls only other copies."""

    def __init__(self, *roots: Any, kept: Collection[Any] = ()) -> None:
        """`kept` are compiled functions of ours, which stay as they are."""
        self._kept = {*map(id, kept)}
        self.originals: list[FunctionType] = []
        self.copies: list[FunctionType] = []
        self._seen: list[object] = []
        self._complete = True
        self.roots = [self._copy(root, ()) for root in roots]

    @property
    def key(self) -> str | None:
        """None if the rule refers to something that cannot be copied."""
        return (
            hashlib.sha256(repr(self._seen).encode()).hexdigest()[:16] if self._complete else None
        )

    def _copy(self, value: Any, names: tuple[str, ...]) -> Any:
        """`names` are those that the function uses, which is all that it can read of a module."""
        if id(value) in self._kept:
            return value
        if value is None or value is ... or isinstance(value, int | float | complex | str | bytes):
            self._seen.append((type(value), value))
        elif isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
            self._seen.append((value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest()))
            return value.copy()
        elif isinstance(value, tuple):
            self._seen.append((type(value).__name__, getattr(value, "_fields", len(value))))
            return tuple.__new__(type(value), [self._copy(part, names) for part in value])
        elif isinstance(value, frozenset):
            self._copy(tuple(sorted(value, key=repr)), names)
        elif isinstance(value, Enum | EnumType):
            members = value if isinstance(value, EnumType) else [value]
            self._copy(tuple((each.name, each.value) for each in members), names)
        elif isinstance(value, CodeType):
            lines = [line and line - value.co_firstlineno for *_, line in value.co_lines()]
            self._seen.append((value.co_code, value.co_exceptiontable, lines, value.co_argcount))
            self._copy((value.co_names, value.co_varnames, value.co_consts), names)
        elif isinstance(value, ModuleType) and not _is_library(value):
            return self._copy_module(value, names)
        elif isinstance(function := _python_of(value), FunctionType) and not _is_library(function):
            return self._copy_function(function)
        elif name := _library_name(value):
            self._seen.append(name)
        else:
            self._complete = False
        return value

    def _copy_module(self, module: ModuleType, names: tuple[str, ...]) -> ModuleType:
        copy = ModuleType(module.__name__)
        for name in names:
            if hasattr(module, name):
                self._seen.append(("attribute", name))
                others = tuple(each for each in names if each != name)  # Modules import each other.
                setattr(copy, name, self._copy(getattr(module, name), others))
        self._seen.append("end of module")
        return copy

    def _copy_function(self, function: FunctionType) -> FunctionType:
        if function in self.originals:
            number = self.originals.index(function)
            self._seen.append(("function", number))
            return self.copies[number]
        code, cells = function.__code__, tuple(CellType() for _ in function.__closure__ or ())
        copy = FunctionType(code, {"__name__": __name__}, None, None, cells)
        self.originals.append(function)
        self.copies.append(copy)
        names = tuple(names_in(code))
        self._copy(code, names)
        copy.__defaults__ = self._copy(function.__defaults__, names)
        for name in names:
            if name in function.__globals__:
                self._seen.append(("global", name))
                copy.__globals__[name] = self._copy(function.__globals__[name], names)
        for cell, original in zip(cells, function.__closure__ or (), strict=True):
            cell.cell_contents = self._copy(original.cell_contents, names)
        self._seen.append("end of function")
        return copy


def _python_of(value: Any) -> Any:
    """numba's name for the function under `@njit`, which `@method` shares."""
    return getattr(value, "py_func", value)


def _is_library(value: ModuleType | FunctionType) -> bool:
    """A user's file may be called code.py or test.py, as parts of Python are."""
    names = vars(value) if isinstance(value, ModuleType) else value.__globals__
    package = str(names.get("__name__")).partition(".")[0]
    return package in LIBRARIES and not is_users(names.get("__file__"))


def _library_name(value: Any) -> str | None:
    """Such as "numpy.exp", if that name leads back to this very object."""
    if isinstance(value, ModuleType):
        return value.__name__
    name = getattr(value, "__name__", "")
    for home in (getattr(value, "__module__", None), "numpy", "numpy.random", "random"):
        module = sys.modules.get(home or "")
        if module and _is_library(module) and getattr(module, name, None) is value:
            return f"{home}.{name}"
    return None
