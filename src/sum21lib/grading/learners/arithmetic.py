"""Numbers that remember how they were worked out, so that a rule can show its own arithmetic."""

import operator
from collections.abc import Callable
from typing import Any

from sum21lib.support.reading import typeset

SUM, PRODUCT, ATOM = range(3)
LONGEST = 130
"""A longer part is shown as its value."""


def shown(value: float, digits: int = 6) -> str:
    return typeset(f"{float(value):z.{digits}g}")


def _both_ways(sign: str, level: int, apply: Callable[[float, float], float]) -> tuple[Any, Any]:
    def operate(left: float, right: float) -> float:
        # No one writes down a plain 0 or 1, such as the λ of Monte Carlo.
        for constant, other in ((left, right), (right, left)):
            if isinstance(constant, Worked):
                continue
            if (sign, constant) in (("+", 0), ("×", 1)):
                return other
            if (sign, constant) == ("×", 0):
                return 0.0
        text = f"{_part(left, level)} {sign} {_part(right, level + (sign == '−'), True)}"
        return Worked(apply(float(left), float(right)), text, level)

    return operate, lambda right, left: operate(left, right)


def _part(number: float, level: int, follows: bool = False) -> str:
    worked = (
        number if isinstance(number, Worked) and len(number.text) <= LONGEST else Worked(number)
    )
    bracketed = worked.level < level or (follows and worked.text.startswith("−"))
    return f"({worked.text})" if bracketed else worked.text


class Worked(float):
    text: str
    level: int

    def __new__(cls, value: float, text: str = "", level: int = ATOM) -> "Worked":
        number = super().__new__(cls, value)
        number.text, number.level = text or shown(value), level
        return number

    __add__, __radd__ = _both_ways("+", SUM, operator.add)
    __sub__, __rsub__ = _both_ways("−", SUM, operator.sub)
    __mul__, __rmul__ = _both_ways("×", PRODUCT, operator.mul)
