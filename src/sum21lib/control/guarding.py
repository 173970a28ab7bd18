"""Make numba compile a user's code as Python runs it: errors know their line, and Ctrl-C is heard.

All of it is added where numba turns its own statements into LLVM's.
"""

import operator
import threading
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir as llvm
from numba import types
from numba.core import cgutils, compiler, ir, lowering, typed_passes
from numba.core.analysis import compute_cfg_from_blocks
from numba.core.compiler_machinery import register_pass
from numba.core.errors import TypingError
from numba.extending import models, register_model

from sum21lib.support.workers import stop_if_abandoned

WHILE_TURNS, RANGE_TURNS = 2**12, 2**20
"""How often a loop listens for Ctrl-C."""

_thread = threading.local()


class NonNegativeArray(types.Array):
    """A read-only array of states or actions. As indices, they never count from the end."""

    def copy(self, *values: Any, **named: Any) -> Any:
        other = super().copy(*values, **named)
        if other.mutable or other.dtype != self.dtype:
            return other
        return NonNegativeArray(other.dtype, other.ndim, other.layout, readonly=True)


register_model(NonNegativeArray)(models.ArrayModel)


def traceback() -> list[tuple[int, int]]:
    """The way that this thread's last error took, innermost first. Reading it clears it.

    Each entry is a function's `number`, and a line counted from that function's first.
    """
    return vars(_thread).pop("traceback", [])


def _note(number: int, line: int) -> None:
    vars(_thread).setdefault("traceback", []).append((number, line))


def _loop_headers(blocks: dict[int, Any]) -> set[int]:
    """Not `loops()`, which passes over a loop that has no way out."""
    return {header for _, header in compute_cfg_from_blocks(blocks)._back_edges}


def _max(row: Any) -> Any:
    if not len(row):
        raise ValueError("an empty array has no maximum")
    best = row[0]
    for k in range(1, len(row)):
        best = np.maximum(best, row[k])
    return best


class _Lower(lowering.Lower):
    def pre_lower(self) -> None:
        super().pre_lower()
        self.turns = cgutils.alloca_once_value(self.builder, cgutils.intp_t(0))
        self.headers = {self.blocks[label] for label in _loop_headers(self.blocks)}
        self.note = self._caller(partial(_note, self.func_ir.func_id.func.number), "note")
        # Python handles a waiting Ctrl-C as soon as it runs any function.
        self.listen = self._caller(stop_if_abandoned, "listen")

    def lower_block(self, block: Any) -> None:
        if block in self.headers:
            self._listen_now_and_then([each.value.name for each in block.find_exprs("iternext")])
        super().lower_block(block)

    def lower_inst(self, statement: Any) -> None:
        """Any way out of a statement but `return` is an error, which notes its line first."""
        blocks = self.function.blocks
        first, known = self.builder.block, len(blocks)
        super().lower_inst(statement)
        line = statement.loc.line - self.func_ir.func_id.code.co_firstlineno
        for block in () if isinstance(statement, ir.Return) else {first, *blocks[known:]}:
            if isinstance(block.terminator, llvm.Ret):
                builder = llvm.IRBuilder(block)
                builder.position_before(block.terminator)
                builder.call(self.note, [cgutils.intp_t(line)])

    def lower_binop(self, result: Any, expression: Any, operation: Any) -> Any:
        """Refuse arithmetic to which numba would give another answer than Python."""
        left, right = self.typeof(expression.lhs.name), self.typeof(expression.rhs.name)
        if operation in (operator.add, operator.iadd) and all(
            isinstance(side, types.Boolean) for side in (left, right)
        ):
            raise TypingError("NumPy adds truth values as `or` does, so write int(x) + int(y)")
        if operation in (operator.pow, operator.ipow) and all(
            isinstance(side, types.Integer) for side in (left, right)
        ):
            negative = cgutils.is_neg_int(self.builder, self.loadvar(expression.rhs.name))
            with cgutils.if_unlikely(self.builder, negative):
                advice = "a negative power needs a base with a decimal point, such as 2.0"
                self.return_exception(ValueError, (advice,), self.loc)
        return super().lower_binop(result, expression, operation)

    def lower_expr(self, result: Any, expression: Any) -> Any:
        inverts = expression.op == "unary" and expression.fn is operator.invert
        if inverts and isinstance(self.typeof(expression.value.name), types.Boolean):
            raise TypingError("~True is −2 in Python, so write `not`")
        value = super().lower_expr(result, expression)
        reads = expression.op in ("getitem", "static_getitem", "exhaust_iter")
        if reads and isinstance(self.typeof(expression.value.name), NonNegativeArray):
            self._assume_natural(result, value)
        return value

    def lower_call(self, result: Any, expression: Any) -> Any:
        """numba's `max` serves arrays of any shape, and takes longer than the rest of a step."""
        callee, row = self.typeof(expression.func.name), types.Array(types.float64, 1, "C")
        if getattr(callee, "typing_key", None) is np.max and len(expression.args) == 1:
            name = expression.args[0].name
        elif getattr(callee, "typing_key", None) == (types.Array, "max") and not expression.args:
            name = expression.func.name  # A bound method stands for its array.
        else:
            return super().lower_call(result, expression)
        if expression.kws or getattr(self.typeof(name), "this", self.typeof(name)) != row:
            return super().lower_call(result, expression)
        return self.context.compile_internal(self.builder, _max, result(row), [self.loadvar(name)])

    def _assume_natural(self, kind: Any, value: Any) -> None:
        if isinstance(kind, types.Integer):
            self.builder.assume(self.builder.icmp_signed(">=", value, value.type(0)))
        elif isinstance(kind, types.BaseTuple):
            for part in zip(kind, cgutils.unpack_tuple(self.builder, value), strict=True):
                self._assume_natural(*part)

    def _listen_now_and_then(self, iterators: list[str]) -> None:
        """At the top of a loop. One over an array is short, and one over a range counts itself."""
        builder = self.builder
        if not iterators:
            turn, period = builder.add(builder.load(self.turns), cgutils.intp_t(1)), WHILE_TURNS
            builder.store(turn, self.turns)
        elif isinstance(kind := self.typeof(iterators[0]), types.RangeIteratorType):
            iterator = self.context.make_helper(builder, kind, self.loadvar(iterators[0]))
            turn, period = builder.load(iterator.count), RANGE_TURNS
        else:
            return
        last = turn.type(period - 1)
        with cgutils.if_unlikely(
            builder, builder.icmp_signed("==", builder.and_(turn, last), last)
        ):
            raised = builder.call(self.listen, [cgutils.intp_t(0)])
            with builder.if_then(raised):
                self.call_conv.return_exc(builder)

    def _caller(self, function: Any, name: str) -> Any:
        """Calls it with a whole number unless Python has raised, and tells whether it now has."""
        kind = llvm.FunctionType(cgutils.bool_t, [cgutils.intp_t])
        caller = llvm.Function(self.module, kind, f"{self.function.name}.{name}")
        caller.linkage = "internal"
        for attribute in ("noinline", "cold"):
            caller.attributes.add(attribute)
        builder = llvm.IRBuilder(caller.append_basic_block())
        python = self.context.get_python_api(builder)
        lock = python.gil_ensure()
        with builder.if_then(cgutils.is_null(builder, python.err_occurred())):
            callee = python.unserialize(python.serialize_object(function))
            argument = python.long_from_ssize_t(*caller.args)
            for each in (python.call_function_objargs(callee, [argument]), callee, argument):
                python.decref(each)
        raised = cgutils.is_not_null(builder, python.err_occurred())
        python.gil_release(lock)
        builder.ret(raised)
        return caller


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "sum21_guarded_lowering"
    lowering_class = _Lower


class _Compiler(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [
            (_Lowering if step is typed_passes.NativeLowering else step, about)
            for step, about in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]


GUARDED = {"_nrt": True, "boundscheck": True, "pipeline_class": _Compiler}
"""Options for a function that has a `number`. A user's code may also allocate."""
