"""What was seen of one training run: each step, and how the table changed after it."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from math import isfinite
from typing import Any, NamedTuple

import numpy as np

Cell = tuple[int, int]
"""A state and an action, by number. The actions of a second table follow those of the first."""
NOWHERE = -1
"""In place of a state: one that the game does not show, or an entry that belongs to none."""
LONGEST_LAG, MAX_IN_DOUBT, OFTEN = 20, 4, 15
SHORTEST_LIMIT = 10
"""No one limits an episode to fewer steps."""


class Step(NamedTuple):
    s: int
    a: int
    reward: float
    after: int
    terminated: bool
    changes: Mapping[Cell, float]
    """The new values, up to the next step."""
    variables: Mapping[str, Sequence[float]] = {}
    """What the learner's own rewards and ε were meanwhile."""
    legal: Sequence[int] = ()
    """The actions in `after`, if the game masks some."""
    lines: Sequence[str] = ()
    """Those that changed the table, if this step was followed line by line."""


Episode = list[Step]
"""If its last step is not `terminated`, it was cut short."""


class Values(dict[Cell, Any]):
    """A table. `default` stands for what a dictionary does not hold yet, and is NaN if unknown."""

    def __init__(self, known: Mapping[Cell, Any], default: float) -> None:
        super().__init__(known)
        self.default = default

    def __missing__(self, cell: Cell) -> Any:
        return self.default


@dataclass
class Record:
    episodes: list[Episode]
    first: Mapping[Cell, float]
    """The table before the first step."""
    states: Sequence[Any]
    actions: Sequence[str]
    name: str = "Q"
    keeps_v: bool = False
    """Whether it has one value for each state, which then stands under action 0."""
    doubled: bool = False
    from_the_start: bool = True
    """False if `first` already holds some learning."""
    default: float | None = None
    """None if the table has all its entries from the start."""
    declared: Mapping[str, Sequence[float]] = field(default_factory=dict)
    """The values of the learner's variables for gamma, lam and n."""
    numbers: Sequence[float] = ()
    """All that its code holds, among which are any that have other names or none."""

    @property
    def width(self) -> int:
        return 1 if self.keeps_v else len(self.actions)

    def cell(self, step: Step) -> Cell:
        return step.s, 0 if self.keeps_v else step.a

    def legal_sets(self, step: Step) -> list[Sequence[int]]:
        """What the legal actions after a step may be. Any that was played there is one of them."""
        if step.legal:
            return [step.legal]
        played = self._played_in[step.after]
        others = [a for a in range(self.width) if a not in played]
        # Of many, each alone is enough to give every maximum that there can be.
        sizes = range(len(others), -1, -1) if len(others) <= MAX_IN_DOUBT else (len(others), 1, 0)
        sets = ([*played, *some] for size in sizes for some in combinations(others, size))
        return [each for each in sets if each]

    @cached_property
    def shuns_actions(self) -> bool:
        """Whether the game masks some, or one is never played in a state that is often visited."""
        visits = Counter(step.s for step in self.steps)
        usual = [s for s in visits if visits[s] >= OFTEN] or visits
        return bool(self.steps[0].legal) or any(len(self._played_in[s]) < self.width for s in usual)

    @cached_property
    def _played_in(self) -> dict[int, set[int]]:
        found = defaultdict[int, set[int]](set)
        for step in self.steps:
            found[step.s].add(step.a)
        return found

    def nearest(self, state: tuple[int, ...]) -> list[int]:
        """Where a state outside the table lands if it is clipped, or counted from the end."""
        clipped = tuple(
            min(max(x, low), high) for x, (low, high) in zip(state, self._spans, strict=False)
        )
        landings = [clipped]
        for spare in (0, 1):
            sizes = [(low - spare, high - low + 1 + spare) for low, high in self._spans]
            landings.append(
                tuple(low + (x - low) % size for x, (low, size) in zip(state, sizes, strict=False))
            )
        return [self._numbers[each] for each in landings if each in self._numbers]

    @cached_property
    def _spans(self) -> list[tuple[int, int]]:
        played = {self.states[step.s] for step in self.steps}
        return [(min(axis), max(axis)) for axis in zip(*played, strict=False)]

    @cached_property
    def _numbers(self) -> dict[Any, int]:
        return {state: number for number, state in enumerate(self.states)}

    @cached_property
    def steps(self) -> list[Step]:
        return [step for episode in self.episodes for step in episode]

    @cached_property
    def last_states(self) -> set[int]:
        """Those in which episodes only end. A learner may set their values to 0."""
        ends = {step.after for step in self.steps if step.terminated}
        return ends - {step.s for step in self.steps} - {NOWHERE}

    @cached_property
    def written(self) -> list[float]:
        return [value for step in self.steps for value in step.changes.values()]

    @cached_property
    def is_offline(self) -> bool:
        """Whether the table changes only between episodes."""
        return not any(step.changes for episode in self.episodes for step in episode[:-1])

    @cached_property
    def follows_play(self) -> bool:
        """Whether what changes within an episode is mostly the pair of some fixed time before."""
        changed = [
            (episode, t, {(s, a % self.width) for s, a in step.changes})
            for episode in self.episodes
            for t, step in enumerate(episode[:-1])
            if step.changes
        ]
        lags = {*range(LONGEST_LAG), *(int(n) - 1 for n in self.declared.get("n", ()))}
        hits = (
            sum(self.cell(episode[t - lag]) in cells for episode, t, cells in changed if t >= lag)
            for lag in lags
        )
        return max(hits) >= len(changed) / 2

    @cached_property
    def idle(self) -> list[bool]:
        """For each episode, whether it changed nothing."""
        return [not any(step.changes for step in episode) for episode in self.episodes]

    @cached_property
    def quiet_start(self) -> tuple[int, Counter[Cell], Counter[Cell]]:
        """The episodes before the first change: how many, all their visits, and the first ones."""
        count = [*self.idle, False].index(False)
        cells = [[*map(self.cell, episode)] for episode in self.episodes[:count]]
        every = Counter(cell for each in cells for cell in each)
        return count, every, Counter(cell for each in cells for cell in {*each})

    @cached_property
    def own_rewards(self) -> list[str]:
        """The variables that hold other rewards than the game's, yet follow from the step alone."""
        found = []
        for name in self.steps[0].variables.keys() - {"epsilon"}:
            own: dict[object, float] = {}
            for episode in self.episodes:
                if not all(name in step.variables for step in episode):
                    break
                given = [
                    ((*step[:5], step is episode[-1]), step.variables[name][-1]) for step in episode
                ]
                if any(own.setdefault(step, reward) != reward for step, reward in given):
                    break
            else:
                differs = any(step.variables[name][-1] != step.reward for step in self.steps)
                if differs and len({*own.values()}) > 1:
                    found.append(name)
        return sorted(found)

    @cached_property
    def precision(self) -> tuple[float, float]:
        """How far rounding may take a value: in proportion to its size, and in any case."""
        values = np.array([value for value in self.written if isfinite(value)])
        varied = len(np.unique(values)) > 50
        with np.errstate(over="ignore"):
            relative = 1e-6 if (values == values.astype("f4")).all() else 1e-10
        rewards = [step.reward for step in self.steps]
        least = relative * max(map(abs, rewards))
        if min(rewards) >= 0 and relative < 1e-6:  # No large terms can cancel.
            least *= 1e-4
        for digits in range(2, 9) if varied else ():
            if (values == values.round(digits)).all():
                return relative, max(least, 10.0**-digits)
        return relative, least
