"""Find a learner's tables and settings among the variables of the frames that called `step`."""

import re
from collections.abc import Iterator, Sequence
from numbers import Real
from types import CodeType, FrameType, FunctionType
from typing import Any, NamedTuple

import numpy as np

from sum21lib.grading.watching.atoms import attributes
from sum21lib.support.usercode import is_users

DEEPEST, SMALL = 3, 30
_OTHER_TABLES = ("DataFrame", "Tensor")
_SETTINGS = {
    "gamma": r"(hyp|self)?_*(gamm?a|γ|discount(ing)?(_?(factor|rate))?)_*",
    "lam": (
        r"(hyp|td|my|l)?_*(lamb?t?[dh]?a+|lamb?d?|lmb?da?|lbda?|λ|trace_decay)_*(val(ue)?|param)?"
    ),
    "n": r"n|n_?steps?",
}
_VALUES = (
    r"(^|[_.])(q|v)(s?a?|[0-9ab]|_\w*|tab\w*|val\w*|func\w*|mat\w*|dict|map)($|\.)|value|table"
)
_NOT_VALUES = (
    r"count|visit|trace|elig|polic|return|reward|histor|score|error|mse|loss|seen|reps|freq"
    r"|(^|[_.])(n|e|z|p|pi|ns|nsa|sum|sums|total)($|_|\.)"
)
TRACES = r"_*((e|z|et)(_\w+)?|\w*elig\w*|\w*traces?)"
_CONTAINERS = r"_*(table|data|values?|vals|dict|array|matrix|map|store)"
REWARDS = (
    r"(?!.*(total|sum|episod|cum|mean|avg|all|list|last|prev|best|max|min))"
    r"(\w*rew\w*|r|r_\w+|\w+_r)"
)
EPSILONS = r"(?!.*(min|max|decay|start|end|final|init|isod))(\w*eps\w*|\w*explor\w*|e|ε)"


class Place(NamedTuple):
    """A variable of a frame, counted from the outermost, and the attributes that lead on."""

    depth: int
    names: tuple[str, ...]

    def read(self, frames: Sequence[FrameType]) -> Any:
        frame, (first, *others) = frames[self.depth], self.names
        value = frame.f_locals.get(first, frame.f_globals.get(first))
        for name in others:
            value = value.get(name) if type(value) is dict else getattr(value, name, None)
        return value

    def __str__(self) -> str:
        return ".".join(self.names)


class Variables:
    def __init__(self, frames: Sequence[FrameType]) -> None:
        self.tables: dict[Place, list[str]] = {}
        """Each with all the names that it goes by."""
        self.numbers: dict[Place, float] = {}
        self.labels: list[Place] = []
        """Those that may say which of several methods is being run."""
        self._places: dict[int, Place] = {}
        for depth, frame in enumerate(frames):
            for name, value in _in_use(frame).items():
                self._look(Place(depth, (name,)), value)

    def settings(self) -> dict[Place, str]:
        """The innermost come first."""
        inner_first = sorted(self.numbers, key=lambda place: (-place.depth, len(place.names)))
        return {
            place: setting
            for place in inner_first
            for setting, pattern in _SETTINGS.items()
            if re.fullmatch(pattern, place.names[-1] if setting == "n" else place.names[-1].lower())
            if 0 <= self.numbers[place] <= (1000 if setting == "n" else 1)
        }

    def _look(self, place: Place, value: Any) -> None:
        if isinstance(value, Real) and not isinstance(value, bool):
            self.numbers[place] = float(value)
            return
        if re.search("algo|method|agent|learner|controller|^self$", place.names[-1].lower()):
            self.labels.append(place)
        if id(value) in self._places:
            self.tables.get(self._places[id(value)], []).append(str(place))
            return
        self._places[id(value)] = place
        if isinstance(value, dict | list | np.ndarray) or type(value).__name__ in _OTHER_TABLES:
            self.tables[place] = [str(place)]
        inside = attributes(value)
        if inside:
            inside = {**vars(type(value)), **inside}
        elif type(value) is dict and len(value) <= SMALL:
            inside = {k: v for k, v in value.items() if isinstance(k, str) and isinstance(v, Real)}
        for name, part in inside.items() if len(place.names) <= DEEPEST else ():
            if not name.startswith("__"):
                self._look(Place(place.depth, (*place.names, name)), part)


def holds_values(names: Sequence[str]) -> bool | None:
    """By its names: True for such as Q, False for such as counts and traces, and else None."""
    said = [*map(_says, names)]
    return True if True in said else False if False in said else None


def _says(name: str) -> bool | None:
    """In `counts.table` the last word says nothing, so the one before it decides."""
    words = name.lower().split(".")
    if len(words) > 1 and re.fullmatch(_CONTAINERS, words[-1]) and _says(words[-2]) is not None:
        return _says(words[-2])
    if re.search(_NOT_VALUES, words[-1]):
        return False
    return True if re.search(_VALUES, ".".join(words[-2:])) else None


def constants(code: CodeType) -> Iterator[float]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from constants(constant)
        elif type(constant) in (int, float):
            yield constant


def _in_use(frame: FrameType) -> dict[str, Any]:
    """Its locals, and the globals that it or the functions that it calls may read."""
    known, codes = frame.f_globals, [frame.f_code]
    for code in codes:
        called: list[Any] = [known.get(name) for name in code.co_names]
        called += [part for each in called for part in attributes(each).values()]
        called += [
            part for each in called if attributes(each) for part in vars(type(each)).values()
        ]
        inner = [each.__code__ for each in called if isinstance(each, FunctionType)]
        inner += [each for each in code.co_consts if isinstance(each, CodeType)]
        codes += [each for each in inner if each not in codes and is_users(each.co_filename)]
    used = {name: known[name] for code in codes for name in code.co_names if name in known}
    return used if frame.f_locals is known else used | dict(frame.f_locals)
