"""What to call a training run, and what the names around it say it is."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from sum21lib.grading.learners import styles
from sum21lib.grading.watching.runs import Frames, Run
from sum21lib.grading.watching.variables import Place
from sum21lib.support import usercode

_APPROXIMATES = r"approx|linear|lfa|(?<![a-z])fa(?![a-z])|feature|gradient|dqn|deep|network|tile"
_WEIGHTS = r"_*(w|theta|weights?|phi|x|features?)"
_EVALUATES = r"test|eval|demo|render|watch|show|visual"
_SAYS_NOTHING = r"episode|play|step$|<|^main$"


class Origin(NamedTuple):
    kin: object
    functions: dict[str, str]
    """Those that the step was called from, the innermost first, each with its place."""
    place: str
    clues: list[str]
    """Other words that may say which method it is, such as the names of its files."""

    @classmethod
    def of(cls, frames: Frames, kin: object) -> "Origin":
        functions = {}
        places = [usercode.where(each.f_code.co_filename, each.f_lineno) for each in frames[::-1]]
        for frame, place in zip(frames[::-1], places, strict=True):
            owner, name = frame.f_locals.get("self"), frame.f_code.co_name
            if name != "<module>":
                functions[name if owner is None else f"{type(owner).__name__}.{name}"] = place
        files = [Path(frame.f_code.co_filename).stem for frame in frames[::-1]]
        names = {name for f in frames for name in (*f.f_code.co_varnames, *f.f_code.co_names)}
        weighs = ["importance sampling"] if {"C", "W"} <= names else []  # As the book names them.
        return cls(kin, functions, places[0], files + weighs)


class Naming:
    def __init__(self, origin: Origin, run: Run, places: Sequence[Place]) -> None:
        self._learned = places
        agents = [run.holders[place] for place in self._learned if place in run.holders]
        names = [*origin.functions, *agents]
        telling = [n for n in names if styles.hinted(n) or re.search(_APPROXIMATES, n.lower())]
        others = [name for name in origin.functions if not re.search(_SAYS_NOTHING, name.lower())]
        self.name = next(iter(telling or others), "the loop")
        self.who = f"{self.name} at {origin.functions.get(self.name, origin.place)}"
        self.words = "\n".join([*names, *origin.clues])
        self._innermost = next(iter(origin.functions), "")

    @property
    def approximates(self) -> bool:
        weights = [re.fullmatch(_WEIGHTS, place.names[-1].lower()) for place in self._learned]
        return bool(re.search(_APPROXIMATES, self.name.lower()) or (weights and all(weights)))

    @property
    def evaluates(self) -> bool:
        return bool(re.search(_EVALUATES, f"{self.name} {self._innermost}".lower()))
