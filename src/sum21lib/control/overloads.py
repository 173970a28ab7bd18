"""Let compiled code call the methods of our named tuples. Importing this module is enough."""

import operator
from functools import reduce, wraps
from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.datamodel.models import ProxyModel
from numba.extending import intrinsic, overload, overload_method, register_model

from sum21lib.control.freezing import Frozen
from sum21lib.control.guarded import GuardedStepSize, GuardedTraces
from sum21lib.control.guarding import NonNegativeArray
from sum21lib.control.live import LiveSimulator
from sum21lib.control.memory import SparseFeatures, SparseTraces, StepSize
from sum21lib.control.simulator import Simulator
from sum21lib.control.stream import SFC64
from sum21lib.support.compiled import INLINED, inlined


def _let_kernels_call(name: str, *classes: Any, **options: Any) -> None:
    """numba takes one overload for a method's name, so that serves every class which has it."""
    functions = {}
    for cls in classes:
        plain = {GuardedStepSize: StepSize, GuardedTraces: SparseTraces}.get(cls, cls)
        frozen = Frozen(getattr(plain, name))
        for copy in frozen.copies:
            copy.__qualname__ = f"{copy.__name__}_{cls.__name__}"
            inlined(copy)
        [functions[cls]] = frozen.roots
    indexing = name.startswith("__")

    @wraps(functions[classes[0]])  # numba reads the signature from it.
    def choose(self: Any, *arguments: Any) -> Any:
        if indexing and not _is_pair(arguments[0]):
            return None
        return functions.get(getattr(self, "instance_class", type))

    if indexing:
        overload(getattr(operator, name), jit_options=INLINED | options)(choose)
    else:
        overload_method(types.BaseNamedTuple, name, jit_options=INLINED | options)(choose)


def _is_pair(index: Any) -> bool:
    parts = index if isinstance(index, types.BaseTuple) else ()
    return len(parts) == 2 and all(isinstance(part, types.Integer) for part in parts)


_let_kernels_call("begin", Simulator, LiveSimulator)
_let_kernels_call("step", Simulator, LiveSimulator)
_let_kernels_call("random", SFC64)
# A dot product is soonest added in pairs.
_let_kernels_call("value", SparseFeatures, fastmath={"reassoc", "contract"})
_let_kernels_call("__getitem__", StepSize, SparseTraces)
_let_kernels_call("__setitem__", SparseTraces)
_let_kernels_call("__getitem__", GuardedStepSize, GuardedTraces, boundscheck=True)
_let_kernels_call("__setitem__", GuardedTraces, boundscheck=True)
_let_kernels_call("clear", SparseTraces, GuardedTraces)


class _Row(types.Type):
    """A `Row` is its table and state, but no tuple: numba would take `row[1]` for the state."""

    def __init__(self, parts: Any) -> None:
        self.parts = parts
        super().__init__(f"Row({parts})")


@register_model(_Row)
class _RowModel(ProxyModel):
    def __init__(self, models: Any, row: _Row) -> None:
        super().__init__(models, row)
        self._proxied_model = models.lookup(row.parts)


@intrinsic
def _switch(_: Any, given: Any) -> Any:
    """A row from its parts, or its parts from a row."""
    other = given.parts if isinstance(given, _Row) else _Row(given)
    return other(given), lambda context, code, signature, values: values[0]


@overload(operator.getitem, jit_options=INLINED)
def _read(table: Any, index: Any) -> Any:
    def row(table: Any, index: Any) -> Any:
        return _switch((table, index))

    def entry(table: Any, index: Any) -> Any:
        whole, s = _switch(table)
        return whole[s, index]

    if isinstance(table, _Row):
        return entry
    guarded = getattr(table, "instance_class", None) in (GuardedStepSize, GuardedTraces)
    return row if guarded and isinstance(index, types.Integer) else None


@overload(operator.setitem, jit_options=INLINED)
def _write(row: Any, a: Any, value: Any) -> Any:
    def entry(row: Any, a: Any, value: Any) -> None:
        whole, s = _switch(row)
        whole[s, a] = value

    return entry if isinstance(row, _Row) else None


@intrinsic
def head(_: Any, array: Any, length: Any) -> Any:
    """`array[:length]`, read-only. It must be long enough, and hold no negative whole number."""
    kind = NonNegativeArray if array.dtype == types.int64 else types.Array

    def generate(context: Any, code: Any, signature: Any, values: Any) -> Any:
        header = context.make_array(array)(context, code, values[0])
        shape = [values[1], *cgutils.unpack_tuple(code, header.shape)[1:]]
        header.shape, header.nitems = cgutils.pack_array(code, shape), reduce(code.mul, shape)
        header.meminfo = header.meminfo.type(None)
        return header._getvalue()

    return kind(array.dtype, array.ndim, "C", readonly=True)(array, types.intp), generate


@overload_method(types.BaseNamedTuple, "pairs", jit_options={"_nrt": True}, inline="always")
def _pairs(traces: Any) -> Any:
    """Lean code cannot return an array, so this is pasted into its caller."""

    def pairs(traces: Any) -> Any:
        return head(traces.listed, traces.counts[0])

    return pairs if issubclass(traces.instance_class, SparseTraces) else None
