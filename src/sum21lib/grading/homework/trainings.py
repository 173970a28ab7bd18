"""Tell from the names around a run what to call it, and whether it trains a table at all."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from sum21lib.grading.homework.runs import MIN_CHANGES
from sum21lib.grading.learners import styles
from sum21lib.grading.watching.runs import Frames, WatchedRun
from sum21lib.grading.watching.variables import Place, holds_values
from sum21lib.support import usercode

MIN_STEPS = 100
_APPROXIMATES = r"approx|linear|lfa|(?<![a-z])fa(?![a-z])|feature|gradient|dqn|deep|network|tile"
_WEIGHTS = r"_*(w|theta|weights?|phi|x|features?)"
_EVALUATES = r"test|eval|demo|render|watch|show|visual"
_SAYS_NOTHING = r"episode|play|step$|<|^main$"


class Origin(NamedTuple):
    """Where a run's first step was played."""

    family: object
    functions: dict[str, str]
    """Those that the step was called from, the innermost first, each with its place."""
    place: str
    clues: list[str]
    """Other words that may say which method it is, such as the names of its files."""

    @classmethod
    def of(cls, frames: Frames, family: object) -> "Origin":
        functions = {}
        places = [usercode.where(each.f_code.co_filename, each.f_lineno) for each in frames[::-1]]
        for frame, place in zip(frames[::-1], places, strict=True):
            owner, name = frame.f_locals.get("self"), frame.f_code.co_name
            if name != "<module>":
                functions[name if owner is None else f"{type(owner).__name__}.{name}"] = place
        files = [Path(frame.f_code.co_filename).stem for frame in frames[::-1]]
        names = {name for f in frames for name in (*f.f_code.co_varnames, *f.f_code.co_names)}
        weighs = ["importance sampling"] if {"C", "W"} <= names else []  # As the book names them.
        return cls(family, functions, places[0], files + weighs)


class Training:
    """A run, and those of its changing tables that one agent holds."""

    def __init__(self, run: WatchedRun, origin: Origin, places: Sequence[Place]) -> None:
        self.run, self.origin, self.places = run, origin, places
        names = [*origin.functions, *(run.holders[p] for p in places if p in run.holders)]
        telling = [n for n in names if styles.hinted(n) or re.search(_APPROXIMATES, n.lower())]
        others = [name for name in origin.functions if not re.search(_SAYS_NOTHING, name.lower())]
        self.name = next(iter(telling or others), "the loop")
        self.who = f"{self.name} at {origin.functions.get(self.name, origin.place)}"
        kind, _, function = self.name.rpartition(".")
        self.agent = kind if kind and not styles.hinted(function) else self.who
        """Its class, unless the function's own name says that it learns."""
        self.words = "\n".join([*names, *origin.clues])
        self.holder = run.holders.get(places[0], "") if places else ""

    @property
    def approximates(self) -> bool:
        weights = [re.fullmatch(_WEIGHTS, place.names[-1].lower()) for place in self.places]
        return bool(re.search(_APPROXIMATES, self.name.lower()) or (weights and all(weights)))

    @property
    def is_meant_to_learn(self) -> bool:
        """Play that changes no table is evaluation, unless its name says that it should."""
        run = self.run
        if self._sweeps:
            return False
        # Between two evaluations of a grid search, the table changes once.
        is_still = max(run.stretch.changing.values(), default=0) < MIN_CHANGES
        if (is_still or run.steps < MIN_STEPS) and run.follows_training and not run.error:
            return False
        if any(holds_values(run.names[place]) for place in self.places):
            return True
        innermost = next(iter(self.origin.functions), "")
        evaluates = re.search(_EVALUATES, f"{self.name} {innermost}".lower()) and (
            run.paid_episodes or run.steps < 10 * MIN_STEPS or not run.calls[0].played
        )
        if evaluates or (run.steps < MIN_STEPS and not (run.error or run.was_cut)):
            return False
        return bool(run.stretch.changes or styles.hinted(self.name) or (run.error and run.tables))

    @property
    def _sweeps(self) -> bool:
        """Whether it tries each action in turn from one state, as a planner does."""
        calls = self.run.calls[: 10 * MIN_STEPS]
        again = Counter(
            (one.action, other.action)
            for one, other in pairwise(calls)
            if one.given is not None and one.given == other.given and one.action != other.action
        )
        in_one_order = len(again) == len({first for first, _ in again})
        return in_one_order and again.total() > 0.45 * len(calls)


def trainings_in(run: WatchedRun, origin: Origin) -> list[Training]:
    """Agents of several classes may learn from the same play."""
    places, by_class = run.learned(run.stretch), defaultdict[str, list[Place]](list)
    for place in places:
        by_class[run.holders.get(place, "")].append(place)
    if len(by_class) > 1 and all(map(styles.hinted, by_class)):
        return [Training(run, origin, own) for own in by_class.values()]
    return [Training(run, origin, places)]
