"""Axes as users write them, and the points that they span."""

import re
from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal
from itertools import islice, product
from math import prod
from typing import Any, NamedTuple

from sum21lib.errors import InputError
from sum21lib.support.reading import typed

MAX_POINTS = 100_000
Point = dict[str, Any]


class ParameterGrid(NamedTuple):
    axes: list[str]
    """The parameters that take more than one value: numbers first, and the longest first."""
    points: list[Point]

    def label(self, point: Point) -> str:
        used = (f"{axis}={point[axis]}" for axis in self.axes if axis in point)
        return ", ".join(used) or "the only point"


def make_grid(parameters: Mapping[str, Any], check: Callable[[Point], Point]) -> ParameterGrid:
    """Every combination, each checked and completed by `check`, which drops a name not in use."""
    values = {name: axis_values(name, value) for name, value in parameters.items()}
    if (size := prod(map(len, values.values()))) > MAX_POINTS:
        raise InputError(f"the grid has {size:,} points; the limit is {MAX_POINTS:,}")
    combinations = product(*values.values())
    points = [check(dict(zip(values, each, strict=True))) for each in combinations]
    for name, options in values.items():
        if len(set(map(repr, options))) < len(options):
            raise InputError(f"{name} lists a value twice")
    axes = [name for name, options in values.items() if len(options) > 1]
    whole = [repr(point) for point in points if point.keys() >= {*axes}]
    if len(set(whole)) < len(whole):
        raise InputError(f"two combinations of {', '.join(values)} mean the same settings")
    axes.sort(key=lambda name: (isinstance(values[name][0], str), -len(values[name])))
    return ParameterGrid(axes, [*{repr(point): point for point in points}.values()])


def axis_values(name: str, given: Any) -> list[Any]:
    """From one value, an iterable, "1,2,4", or "start:stop:step" with both ends included."""
    if isinstance(given, str):
        is_range = re.match(r"\s*[-+.\d][^,]*:|:", given)
        values = _steps(name, given) if is_range else typed(given.split(","))
    elif isinstance(given, Iterable) and not isinstance(given, Mapping):
        values = typed(list(islice(given, MAX_POINTS + 1)))
    else:
        values = [given]
    if not values or any(isinstance(value, str) and not value for value in values):
        raise InputError(f"{name} has an empty value")
    if len(values) > MAX_POINTS:
        raise InputError(f"{name} has more than the limit of {MAX_POINTS:,} values")
    return values


def _steps(name: str, text: str) -> list[Any]:
    """Decimal arithmetic makes the fourth value of 0:1:0.1 exactly 0.3."""
    try:
        whole = f"{text}:1" if text.count(":") == 1 else text
        start, stop, step = map(Decimal, whole.split(":"))
        if not (step > 0 and start <= stop):
            raise InputError(f"{name}: the range {text!r} must rise, by a step above 0")
        steps = (stop - start) / step
        if steps >= MAX_POINTS:
            raise InputError(f"{name}: {text!r} has more than the limit of {MAX_POINTS:,} values")
        if 0 < steps < 1 or (text.count(":") == 1 and stop - start < 2):
            raise InputError(f"{name}: the range {text!r} needs a smaller step, as in 0:1:0.1")
        return [typed(str(start + index * step)) for index in range(int(steps) + 1)]
    except InputError:
        raise
    except (ArithmeticError, ValueError):
        raise InputError(f"{name}: write a range as start:stop:step, not {text!r}") from None
