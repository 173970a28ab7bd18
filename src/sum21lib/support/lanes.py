"""Eight numbers that compiled code treats as one: eight Tetris moves, or units of a layer.

The usual operators work lane by lane, and a plain number stands for eight copies of itself. A
comparison gives a mask: all bits set where it holds. LLVM turns each into the processor's vector
instructions. With NUMBA_DISABLE_JIT=1, NumPy does the same operations on small arrays.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8

Lanes: TypeAlias = Any


class _Uncompiled:
    """`_define` gives it its operators."""

    __array_ufunc__ = None

    def __init__(self, numbers: Any) -> None:
        numbers = np.broadcast_to(getattr(numbers, "numbers", numbers), LANES)
        kind = np.float32 if numbers.dtype.kind == "f" else np.int16
        self.numbers: Any = -numbers.astype(kind) if numbers.dtype == bool else numbers.astype(kind)

    def __invert__(self) -> Lanes:
        return self ^ -1  # type: ignore[operator]


def _or_else(uncompiled: Callable[..., Any]) -> Callable[[Any], Any]:
    return lambda emitter: uncompiled if config.DISABLE_JIT else intrinsic(emitter)


class LanesType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: LanesType) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, LANES))


_WHOLE, _REAL = LanesType(types.int16), LanesType(types.float32)
_WHOLE_VECTOR = ir.VectorType(ir.IntType(16), LANES)


def _spread(context: Any, builder: Any, value: Any, kind: Any, lanes: LanesType) -> Any:
    if kind == lanes:
        return value
    if kind == _WHOLE:
        return builder.sitofp(value, context.get_value_type(lanes))
    vector = context.get_value_type(lanes)(None)
    number = context.cast(builder, value, kind, lanes.dtype)
    vector = builder.insert_element(vector, number, cgutils.int32_t(0))
    return builder.shuffle_vector(vector, vector, ir.VectorType(cgutils.int32_t, LANES)(None))


def _define(name: str, whole: Callable[..., Any], real: Callable[..., Any] | None = None) -> None:
    def result(left: Any, right: Any) -> LanesType | None:
        if not any(isinstance(side, LanesType) for side in (left, right)):
            return None
        is_real = any(side == _REAL or isinstance(side, types.Float) for side in (left, right))
        return _REAL if is_real else _WHOLE

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = signature.return_type
        sides = zip(values, signature.args, strict=True)
        instruction = real if real and lanes == _REAL else whole
        return instruction(builder, *(_spread(context, builder, *side, lanes) for side in sides))

    def apply(*sides: Any) -> Lanes:
        return _Uncompiled(getattr(operator, name)(*(_Uncompiled(side).numbers for side in sides)))

    stem = name.rstrip("_")
    setattr(_Uncompiled, f"__{stem}__", apply)
    setattr(_Uncompiled, f"__r{stem}__", lambda right, left: apply(left, right))
    in_place = getattr(operator, f"i{stem}", None)
    for function in filter(None, (getattr(operator, name), in_place)):
        type_callable(function)(lambda context: result)
        for sides in (LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType):
            lower_builtin(function, *sides)(emit)


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, *sides: builder.sext(builder.icmp_signed(symbol, *sides), _WHOLE_VECTOR)


_define("and_", ir.IRBuilder.and_)
_define("or_", ir.IRBuilder.or_)
_define("xor", ir.IRBuilder.xor)
_define("lshift", ir.IRBuilder.shl)
_define("rshift", ir.IRBuilder.lshr)
_define("add", ir.IRBuilder.add, ir.IRBuilder.fadd)
_define("sub", ir.IRBuilder.sub, ir.IRBuilder.fsub)
_define("mul", ir.IRBuilder.mul, ir.IRBuilder.fmul)
_define("eq", _comparison("=="))
_define("ne", _comparison("!="))
_define("gt", _comparison(">"))

type_callable(operator.invert)(lambda context: lambda value: _WHOLE if value == _WHOLE else None)
lower_builtin(operator.invert, LanesType)(lambda _, builder, __, values: builder.not_(values[0]))


@_or_else(_Uncompiled)
def spread(typing: Any, number: Any) -> Any:
    """The same number in every lane."""
    lanes = _REAL if isinstance(number, types.Float) else _WHOLE
    return lanes(number), lambda context, builder, _, values: _spread(
        context, builder, values[0], number, lanes
    )


@_or_else(lambda lanes: _Uncompiled(np.bitwise_count(lanes.numbers.view(np.uint16))))
def count_bits(typing: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(_WHOLE_VECTOR, [_WHOLE_VECTOR])
        count = cgutils.get_or_insert_function(builder.module, kind, f"llvm.ctpop.v{LANES}i16")
        return builder.call(count, values)

    return _WHOLE(_WHOLE), emit


@_or_else(lambda lanes: lanes.numbers.any())
def any_lane(typing: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(values[0], ir.IntType(16 * LANES))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(_WHOLE), emit


@_or_else(lambda lanes, floor: _Uncompiled(np.maximum(lanes.numbers, floor)))
def at_least(typing: Any, lanes: Any, floor: Any) -> Any:
    """For real numbers. NaN stays, so that it shows."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        floors = _spread(context, builder, values[1], floor, _REAL)
        return builder.select(builder.fcmp_ordered("<", values[0], floors), floors, values[0])

    return _REAL(_REAL, floor), emit


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, values[0])
    first = cgutils.get_item_pointer(context, builder, kind, array, values[1:3])
    return builder.bitcast(first, context.get_value_type(LanesType(kind.dtype)).as_pointer())


@_or_else(lambda table, row, start: _Uncompiled(table[row, start : start + LANES]))
def load(typing: Any, table: Any, row: Any, start: Any) -> Any:
    """`table[row, start : start + LANES]`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values)
        return builder.load(address, align=2, typ=context.get_value_type(signature.return_type))

    return LanesType(table.dtype)(table, types.intp, types.intp), emit


@_or_else(lambda table, row, at, lanes: np.copyto(table[row, at : at + LANES], lanes.numbers))
def store(typing: Any, table: Any, row: Any, start: Any, lanes: Any) -> Any:
    """`table[row, start : start + LANES] = lanes`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[3], _address(context, builder, signature, values), align=2)

    return types.none(table, types.intp, types.intp, LanesType(table.dtype)), emit
