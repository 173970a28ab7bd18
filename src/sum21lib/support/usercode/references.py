"""What a user's function or class refers to."""

import inspect
import sys
from collections.abc import Iterator
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from sum21lib.support.usercode.blaming import is_users


def nested_code(code: CodeType) -> Iterator[CodeType]:
    """A function's code, and that of the functions and comprehensions inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_code(constant)


def names_in(code: CodeType) -> list[str]:
    """The globals and attributes that it mentions."""
    return sorted({name for each in nested_code(code) for name in each.co_names})


def outer_names(function: FunctionType) -> dict[str, Any]:
    """The globals that a function, or anything nested in it, may read."""
    known = function.__globals__
    return {name: known[name] for name in names_in(function.__code__) if name in known}


def reachable(root: Any) -> Iterator[Any]:
    """What `root` holds or names, in a fixed order: generators to seed, and code to send.

    It is never all that `root` depends on.
    """
    waiting: list[tuple[Any, list[str]]] = [(root, [])]
    seen: dict[Any, Any] = {}
    while waiting:
        value, names = waiting.pop()
        mark = (id(value), *names) if isinstance(value, ModuleType) else id(value)
        if mark in seen or isinstance(value, int | float | str | None):
            continue
        seen[mark] = value
        yield value
        names = names_in(value.__code__) if isinstance(value, FunctionType) else names
        waiting += [(part, names) for part in _parts(value, names)]


def is_own(value: Any) -> bool:
    if isinstance(value, FunctionType):
        return is_users(value.__code__.co_filename)
    home = sys.modules.get(value.__module__) if isinstance(value, type) else value
    if not isinstance(home, ModuleType):
        return home is None and isinstance(value, type)
    return home.__name__ == "__main__" or is_users(vars(home).get("__file__"))


def _parts(value: Any, names: list[str]) -> list[Any]:
    """`names` are those that the nearest function uses, which is all that it reads of a module."""
    if isinstance(value, FunctionType) and is_own(value):
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        return [value.__defaults__, value.__kwdefaults__, outer_names(value), cells]
    if isinstance(value, ModuleType):
        return [vars(value)[name] for name in names if is_own(value) and name in vars(value)]
    if isinstance(value, type):
        body = [v for k, v in vars(value).items() if k[:2] != "__" or inspect.isfunction(v)]
        return [body, value.__bases__] if is_own(value) else []
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, property):
        return [value.fget]
    if isinstance(value, dict):
        return [part for item in value.items() for part in item]
    if isinstance(value, list | tuple):
        return list(value)
    if hasattr(value, "__wrapped__"):  # Such as numba's and functools' decorators.
        return [value.__wrapped__]
    if is_own(type(value)):
        return [type(value), getattr(value, "__dict__", None)]
    return []
