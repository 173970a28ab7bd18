"""Pickle a user's code for a worker process, which could not import it by name."""

import inspect
import linecache
import marshal
import os
import random
import sys
from collections.abc import Callable
from io import BytesIO
from operator import itemgetter
from pathlib import Path
from threading import RLock
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

from sum21lib.support.usercode.blaming import is_users
from sum21lib.support.usercode.neighbours import Neighbours, is_extension, is_neighbour
from sum21lib.support.usercode.references import is_own, reachable

_OF_THIS_PROCESS = ("__builtins__", "__loader__", "__spec__")
_pickling = RLock()


def by_value(value: Any) -> bytes:
    """For a worker process that we start, which must run the code as it now is in memory."""
    import cloudpickle
    import numpy as np

    shared = {id(_generator_of(home)): home for home in (random, np.random)}

    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, part: Any) -> Any:
            if isinstance(part, CodeType):  # cloudpickle would drop the file that errors name.
                return _code, (marshal.dumps(part), linecache.getlines(part.co_filename))
            if id(part) in shared:  # After `from random import choice`, it is the worker's own.
                return _generator_of, (shared[id(part)],)
            if isinstance(part, Neighbours):
                written = {n: m for n, m in part.modules.items() if not is_extension(m)}
                return Neighbours, (part.folder,), written, None, None, _fill_neighbours
            if is_neighbour(part) and not is_extension(part):
                names = {n: v for n, v in vars(part).items() if n not in _OF_THIS_PROCESS}
                state = names, Neighbours.of(vars(part))
                return ModuleType, (part.__name__,), state, None, None, _fill_module
            usual = super().reducer_override(part)
            if isinstance(part, FunctionType) and usual is not NotImplemented:
                return _with_neighbours(part, usual)
            return usual

    first = _Call(_forget_imports, (os.getpid(), [str(Path.cwd()), *sys.path[:1]]))
    homes = {inspect.getmodule(part) for part in reachable(value) if is_own(part)}
    homes |= {*filter(is_neighbour, sys.modules.copy().values())}
    own = [module for module in homes if module and sys.modules.get(module.__name__) is module]
    with _pickling:
        for module in own:
            cloudpickle.register_pickle_by_value(module)
        try:
            Pickler(data := BytesIO()).dump(_Call(itemgetter(1), ((first, value),)))
            return data.getvalue()
        finally:
            for module in own:
                cloudpickle.unregister_pickle_by_value(module)


class _Call(NamedTuple):
    """Unpickling it calls the function."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return self.function, self.arguments


def _forget_imports(sender: int, folders: list[str]) -> None:
    """A worker outlives a job, and a script's neighbours may be edited before the next."""
    if os.getpid() == sender:
        return
    for name, module in sys.modules.copy().items():
        spec = vars(module).get("__spec__") if type(module) is ModuleType else None
        if spec is None or name.startswith("__") or getattr(spec, "_initializing", False):
            continue
        file, top = spec.origin or "", name.partition(".")[0]
        beside = tuple(f"{folder}{os.sep}{top}" for folder in folders)
        if file.startswith(beside) and file.endswith(".py") and is_users(file):
            sys.modules.pop(name, None)


def _with_neighbours(function: FunctionType, usual: tuple[Any, ...]) -> tuple[Any, ...]:
    """cloudpickle would give a function the worker's `__import__`, and globals of its own."""
    neighbours = Neighbours.of(function.__globals__)
    if neighbours is None:
        return usual
    make, arguments, state, *_, fill = usual
    home = neighbours.modules.get(function.__globals__.get("__name__", ""))
    made = make, arguments, neighbours, home
    return _function, made, (fill, state, neighbours), None, None, _fill_function


def _function(make: Any, arguments: Any, neighbours: Neighbours, home: ModuleType | None) -> Any:
    usual = make(*arguments)
    names = usual.__globals__ if home is None else vars(home)
    names["__builtins__"] = neighbours.builtins
    return FunctionType(usual.__code__, names, closure=usual.__closure__)


def _fill_function(function: FunctionType, sent: tuple[Any, Any, Neighbours]) -> None:
    fill, state, neighbours = sent
    fill(function, state)
    function.__globals__["__builtins__"] = neighbours.builtins


def _fill_module(module: ModuleType, sent: tuple[dict[str, Any], Neighbours]) -> None:
    names, neighbours = sent
    vars(module).update(names, __builtins__=neighbours.builtins)


def _fill_neighbours(neighbours: Neighbours, modules: dict[str, ModuleType]) -> None:
    neighbours.modules.update(modules)
    neighbours.offer()


def _code(data: bytes, lines: list[str]) -> CodeType:
    code = marshal.loads(data)
    linecache.cache[code.co_filename] = (0, None, lines, code.co_filename)
    return code


def _generator_of(module: ModuleType) -> Any:
    return module.random.__self__
