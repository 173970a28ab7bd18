"""How this library compiles its loops with numba."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.types import containers
from numba.extending import intrinsic, register_jitable
from numpy.random import Generator

from sum21lib.support.saved_code import saved_code

F = TypeVar("F", bound=Callable[..., Any])

# Without the runtime there is no reference counting on arrays, which otherwise costs as much as
# the arithmetic. The price is that such code cannot allocate: callers pass in its work space.
_LEAN = {"_nrt": False, "error_model": "numpy"}
INLINED = _LEAN | {"forceinline": True}


def kernel(function: F, saved: bool = True, **options: Any) -> F:
    """Compile a loop that Python calls. It releases the GIL, and is saved on disk."""
    if Generator in function.__annotations__.values():
        options["_nrt"] = True  # Only the runtime lets go of a Generator after the call.
    dispatcher = numba.njit(nogil=True, **_LEAN | options)(function)
    if numba.config.DISABLE_JIT:
        return function
    if saved:
        with suppress(RuntimeError):  # Nowhere is writable, so each start compiles.
            dispatcher._cache = saved_code(function)
    return cast(F, dispatcher)


def inlined(function: F, **options: Any) -> F:
    """Let kernels call a function. From Python it stays an ordinary function."""
    return cast(F, register_jitable(**INLINED | options)(function))


def widths(value: Any) -> tuple[int, ...]:
    """The last axis of each array in nested tuples, or 0 where it is too long to unroll."""
    if isinstance(value, tuple):
        return tuple(width for part in value for width in widths(part))
    return (value.shape[-1] * (value.shape[-1] <= 64),) if isinstance(value, np.ndarray) else ()


def borrower(known: tuple[int, ...] = ()) -> Any:
    """A compiled function that gives the arrays in nested tuples back without their owner.

    Code that may allocate then counts no references to them. If their `widths` are known, those
    become constants, so that short loops unroll.
    """

    def borrow(context: Any, code: Any, kind: Any, item: Any, left: list[int]) -> Any:
        if isinstance(kind, containers.BaseTuple):
            parts = zip(kind, cgutils.unpack_tuple(code, item), strict=True)
            return context.make_tuple(code, kind, [borrow(context, code, *p, left) for p in parts])
        if not isinstance(kind, types.Array | types.NumPyRandomGeneratorType):
            return item
        header = cgutils.create_struct_proxy(kind)(context, code, item)
        header.meminfo = header.meminfo.type(None)
        if left and isinstance(kind, types.Array) and (size := left.pop(0)):
            width = context.get_constant(types.intp, size)
            header.shape = code.insert_value(header.shape, width, kind.ndim - 1)
        return header._getvalue()

    @intrinsic
    def borrowed(_: Any, kind: Any) -> Any:
        return kind(kind), lambda context, code, _, items: borrow(
            context, code, kind, items[0], [*known]
        )

    return borrowed
