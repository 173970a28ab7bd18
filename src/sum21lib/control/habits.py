"""What a learner's code expects of its game, read from the bytecode, since source may be absent."""

import dis
from collections.abc import Iterator
from itertools import pairwise
from types import FunctionType
from typing import Any

from sum21lib.support import usercode

TAKE_A_COUNT = ("range", "zeros", "ones", "full", "randint", "randrange")


class Habits:
    """What a function or a class does with its game, in any of the user's code that it calls."""

    def __init__(self, learner: Any) -> None:
        functions = [part for part in usercode.reachable(learner) if isinstance(part, FunctionType)]
        own = [each for each in functions if usercode.is_users(each.__code__.co_filename)]
        # A learner from an installed package is nobody's own, yet it must be read.
        codes = [code for each in own or functions for code in usercode.nested_code(each.__code__)]
        listings = [list(dis.get_instructions(code)) for code in codes]
        self._pairs = {pair for each in listings for pair in pairwise(_names_read(each))}
        self._names = {name for code in codes for name in code.co_names}
        numbers = [each for code in codes for each in code.co_consts]
        for function in own:
            numbers += [*(function.__defaults__ or ()), *usercode.outer_names(function).values()]
        self.fractions = sorted({x for x in numbers if isinstance(x, float) and 0 < x <= 1})
        """The constants that it holds or names, among which is any built-in discount."""
        sizes = {size for each in listings for size in _step_sizes(each)}
        self.step_size = max(sizes & {3, 4, 5}, default=5)
        """How many results it takes from `step`: five in Gymnasium, and four in the old gym."""

    def plays_gymnasium(self, name: str) -> bool:
        """Whether it starts an episode of the game called `name` with `reset`, not with `deal`."""
        if "deal" in self._names:
            return (name, "reset") in self._pairs
        return "reset" in self._names or name == "env"

    @property
    def counts_states(self) -> bool:
        return ("observation_space", "n") in self._pairs or "nS" in self._names

    def reads(self, attribute: str) -> bool:
        return attribute in self._names

    def is_a_count(self, name: str) -> bool:
        return any((function, name) in self._pairs for function in TAKE_A_COUNT)


def _names_read(listing: list[dis.Instruction]) -> Iterator[str]:
    for each in listing:
        if "LOAD" in each.opname and each.opname != "LOAD_CONST":
            # From Python 3.13, one instruction may load two names.
            names = each.argval if isinstance(each.argval, tuple) else [each.argval]
            yield from (name for name in names if name != "self")


def _step_sizes(listing: list[dis.Instruction]) -> Iterator[int]:
    """The number of targets in each statement such as `a, b, c, d = env.step(action)`."""
    stepping = False
    for each in listing:
        if each.opname in ("LOAD_ATTR", "LOAD_METHOD") and each.argval == "step":
            stepping = True
        elif stepping and each.opname == "UNPACK_SEQUENCE":
            yield each.argval
        elif each.opname.startswith(("STORE", "POP_TOP")):
            stepping = False
