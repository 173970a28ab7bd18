"""Give each method its own copy of the loop, so that no rule can touch another's code."""

import inspect
import re
from collections.abc import Callable
from pathlib import Path
from threading import Lock
from types import FunctionType
from typing import Any
from uuid import uuid4

from numba import config
from numba.core.errors import NumbaError, UnsupportedBytecodeError

from sum21lib.control import guarding, loop
from sum21lib.control.declaring import Method
from sum21lib.control.freezing import Frozen
from sum21lib.control.memory import read_only
from sum21lib.control.overloads import head
from sum21lib.errors import InputError, Sum21Error
from sum21lib.support import usercode
from sum21lib.support.compiled import borrower, inlined, kernel, widths

JIT_DISABLED = config.DISABLE_JIT
_FROM_AGENT, _FROM_EPISODE = ("Q", "N", "alpha", "gamma"), ("S", "A", "R")
_CAUSES = {
    r"name '(\w+)' is not defined": "{} is not defined",
    r"Untyped global name '(\w+)'": "compiled code cannot use {}",
    r"reflected (list|set)": "a {} from outside the rule must be a tuple or an array",
    r">>> setitem\(readonly": "an array from outside the rule cannot change; take `name: Table`",
    r"Unknown attribute '(\w+)'": "compiled code has no .{} here",
    r"Cannot unify .* for '(\w+)": "{} holds values of different types",
    r"opcode \(IMPORT": "an import must stand above the rule",
    r">>> (\w+\(.*\))": "compiled code has no {}",
    r"(?m)^\s*(\S[^.\n]*\S)": "{}",
}
_loops: dict[str, Any] = {}
_lock, borrowed, learn = Lock(), borrower(), loop.learn


class Uncompilable(InputError):
    """numba refuses the rule."""


def own_names(method: Method) -> list[str]:
    """The order of the tuple in which the loop carries a rule's parameters and memory."""
    return [
        n for n in method.takes if n in (*method.memory, *method.parameters, "replacing", "rng")
    ]


def stepwise(method: Method, frozen: Frozen | None = None) -> dict[str, Any]:
    """`update` and `refresh`, which call the method's functions with the names that they take."""
    sources = {name: f"agent.{name}" for name in _FROM_AGENT}
    so_far = "head(episode.{}, t + 2)" if frozen else "read_only(episode.{}[: t + 2])"
    sources |= {name: so_far.format(name) for name in _FROM_EPISODE}
    sources |= {name: f"own[{index}]" for index, name in enumerate(own_names(method))}
    passed = "{}=borrowed({})" if frozen else "{}={}"

    def call(name: str, function: Any) -> str:
        if function is None:
            return "pass"
        names = inspect.signature(function).parameters
        return f"{name}({', '.join(passed.format(n, sources.get(n, n)) for n in names)})"

    code = f"""
def update(agent, own, episode, t, over, epsilon, rng): {call("rule", method.function)}
def refresh(agent, own, s): {call("values", method.refresh)}"""
    rule, values = frozen.roots if frozen else (method.function, method.refresh)
    made = {"rule": rule, "values": values, "__name__": __name__}
    made |= {"borrowed": borrowed, "head": head, "read_only": read_only}
    exec(compile(code, "<sum21>", "exec"), made)
    return {name: made[name] for name in ("update", "refresh")}


def plain_loop(method: Method, frozen: Frozen | None = None) -> Callable[..., int]:
    names = vars(loop) | stepwise(method, frozen)
    names["play"] = FunctionType(loop.play.__code__, names)
    return FunctionType(loop.learn.__code__, names)


def compiled_loop(method: Method, tables: tuple[Any, Any]) -> Callable[..., int]:
    """Compiled once for each version of the rule, and kept on disk under that version's key.

    `tables` are the agent and its own memory. Two actions get a copy in which that is a constant.
    """
    rule = Frozen(method.function, method.refresh)
    known = widths(tables) if tables[0].Q.shape[1] == 2 else ()
    version = method.name if method.ours else rule.key or uuid4().hex
    key = re.sub(r"\W", "_", "_".join(map(str, [version, *own_names(method), *known])))
    with _lock:
        if key not in _loops:
            _loops[key] = _compile(method, rule, key, known)

    def run(*arguments: Any) -> int:
        try:
            return _loops[key](*arguments)
        except (NumbaError, UnsupportedBytecodeError) as error:
            raise _refusal(method, rule, error) from None
        except Sum21Error:
            raise
        except Exception as error:
            raise _stop(method, rule, error) from None

    return _loops[key] if method.ours else run


def _compile(method: Method, rule: Frozen, key: str, known: tuple[int, ...]) -> Any:
    # Globals, since numba's cache on disk never recognises a closure.
    names = {"learn": plain_loop(method, rule), "borrowed": borrower(known), "__name__": __name__}
    kept = [*rule.copies, head, borrowed, names["borrowed"], loop.update_mean, loop.weigh_starts]
    ours = Frozen(FunctionType(_enter.__code__, names), kept=kept)
    for number, copy in enumerate([*rule.copies, *ours.copies]):
        # numba finds compiled code by this name, on disk and in memory.
        copy.__qualname__, vars(copy)["number"] = f"{copy.__name__}_{key}_{number}", number
        inlined(copy, **(guarding.GUARDED if copy in rule.copies and not method.ours else {}))
    return kernel(ours.roots[0], saved=rule.key is not None, _nrt=True)


def _enter(agent: Any, own: Any, *others: Any) -> int:
    agent, own = borrowed((agent, own))
    return learn(agent, own, *others)


def _stop(method: Method, rule: Frozen, error: Exception) -> InputError:
    """An error in compiled code, at the last of the user's lines that ran."""
    codes = [(rule.originals[number].__code__, line) for number, line in guarding.traceback()]
    places = [
        f" at {usercode.place(code.co_filename, code.co_firstlineno + line)}"
        for code, line in codes
        if usercode.is_users(code.co_filename)
    ]
    where = places[0] if places else ""
    return InputError(f"{method} stopped{where}: {type(error).__name__}: {error}")


def _refusal(method: Method, rule: Frozen, error: Exception) -> Uncompilable:
    """numba's pages about code that it cannot compile, cut down to the line and the cause."""
    text = re.sub(r"\x1b\[\d*m", "", str(error)).rpartition("Failed in nopython mode")[2]
    text = re.sub(r"^ pipeline \(step.*", "", text)
    paths = [function.__code__.co_filename for function in rule.originals]
    files = {Path(path).name: path for path in paths if usercode.is_users(path)}
    places = [
        usercode.place(file, int(line))
        for name, line in re.findall(r'([^\s"/\\]+)(?:", line | \()(\d+)', text)
        if (file := files.get(name))
    ]
    causes = (
        words.format(*found.groups())
        for pattern, words in _CAUSES.items()
        if (found := re.search(pattern, text.partition("During:")[0]))
    )
    return Uncompilable(
        f"{method} cannot be compiled{' at ' + places[0] if places else ''}: "
        f"{next(causes, 'numba gives no reason')[:160]}. "
        "A rule may use numbers, arrays and functions of those; a plain learner, anything"
    )
