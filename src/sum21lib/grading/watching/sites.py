"""Tell training runs apart: by their place in the code, and by what its variables say there."""

import dis
import re
from collections.abc import Sequence
from functools import cache
from types import CodeType, FrameType, FunctionType
from typing import Any, NamedTuple

from sum21lib.grading.watching.functions import fixed_parameters, parameters
from sum21lib.grading.watching.variables import Place, Variables

_METHODS = r"sarsa|^q|q.?learn|monte|^mc|^td|expect|double|replac|accum|first|every|ward"


class Key(NamedTuple):
    site: tuple[Any, ...]
    """For each frame, its code and the loop that it is in."""
    family: tuple[Any, ...]
    """The same for all runs of one loop and one method, wherever they are started from."""
    settings: tuple[str, ...]


class Sites:
    def __init__(self) -> None:
        self._places: dict[object, tuple[list[Place], list[Place]]] = {}

    def key(self, frames: Sequence[FrameType]) -> Key:
        *outer, inner = frames
        site = tuple((id(frame.f_code), _loop_at(frame.f_code, frame.f_lasti)) for frame in outer)
        site += ((id(inner.f_code), _stepping_loop(inner.f_code, inner.f_lasti)),)
        if site not in self._places:
            self._places[site] = _telling(frames)
        labels, settings = self._places[site]
        family = site[-1], *(_label(place.read(frames)) for place in labels)
        return Key(site, family, tuple(repr(place.read(frames)) for place in settings))


@cache
def loops_of(code: CodeType) -> dict[int, int]:
    """Where each begins and ends, by the jumps back, which need no source."""
    jumps = (each for each in dis.get_instructions(code) if "BACKWARD" in each.opname)
    return {each.argval: each.offset for each in jumps}


@cache
def _loop_at(code: CodeType, offset: int) -> int:
    """The innermost loop around a place, or outside any loop the place itself."""
    starts = (first for first, last in loops_of(code).items() if first <= offset <= last)
    return max(starts, default=offset)


@cache
def _stepping_loop(code: CodeType, offset: int) -> int:
    """An episode's first step may be played just before its loop."""
    loops = loops_of(code)
    if any(first <= offset <= last for first, last in loops.items()):
        return _loop_at(code, offset)
    return min((first for first in loops if first > offset), default=offset)


def _telling(frames: Sequence[FrameType]) -> tuple[list[Place], list[Place]]:
    """The variables that may choose the method, and those that hold γ, λ or n."""
    found = Variables(frames)
    flags = [
        Place(depth, (name,))
        for depth, frame in enumerate(frames)
        for name in fixed_parameters(frame.f_code)
        if _may_choose_a_method(frame.f_locals.get(name))
    ]

    def is_setting(place: Place, name: str) -> bool:
        """A variable called n is as often a counter."""
        return name != "n" or place.names[0] in parameters(frames[place.depth].f_code)

    settings = [place for place, name in found.settings().items() if is_setting(place, name)]
    return [*found.labels, *flags], settings


def _may_choose_a_method(value: Any) -> bool:
    if isinstance(value, str):
        return bool(re.search(_METHODS, value.lower()))
    return isinstance(value, bool | FunctionType)


def _label(value: Any) -> str:
    if isinstance(value, str):
        return value if _may_choose_a_method(value) else ""
    return (
        str(value) if isinstance(value, bool) else getattr(value, "__name__", type(value).__name__)
    )
