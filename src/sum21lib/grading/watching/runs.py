"""One training run as it is watched: its calls of `step`, and the changes to its tables."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from math import isfinite
from numbers import Real
from time import process_time
from types import FrameType
from typing import Any, NamedTuple

from sum21lib.grading.watching.calls import Call
from sum21lib.grading.watching.lines import LineTracer
from sum21lib.grading.watching.tables import ChangeCounter, Entries, NoTable, WatchedTable
from sum21lib.grading.watching.variables import (
    EPSILONS,
    REWARDS,
    TRACES,
    Place,
    Variables,
    holds_values,
)

Frames = Sequence[FrameType]
SETTLED = 30
"""After so many changes of a table, those that have had none are let go."""
STEPS_TRACED, TRACING_SECONDS = 8, 0.1
MAX_STARTS, ENOUGH_TO_KEEP = 4, 300
SMALLEST = 7
"""Anything with fewer entries is one row of a table, or none."""
STEPS, CHANGES, ENDS = 2000, 1000, 5
"""A run has shown enough after so many steps, changed entries and finished episodes."""
SECONDS, LONGEST_SECONDS = 2.0, 10.0
"""Of the processor, so that a busy machine sees as much of a run."""
IDLE_STEPS, IDLE_EPISODES, STEPS_TO_A_REWARD = 300, 30, 5_000


class Gap(NamedTuple):
    """From one step to the next."""

    call: Call
    changes: dict[Place, Entries]
    variables: dict[str, list[float]]
    lines: list[str]


@dataclass
class Stretch:
    """Steps that follow one another on the same tables."""

    first: dict[Place, Entries]
    from_the_start: bool
    gaps: list[Gap] = field(default_factory=list)
    changing: Counter[Place] = field(default_factory=Counter)
    """For each table, the steps after which an entry had a new value."""
    together: Counter[frozenset[Place]] = field(default_factory=Counter)
    """Likewise for each two tables at once."""
    touched: dict[Place, set[Any]] = field(default_factory=dict)
    changes: int = 0

    def count(self, changes: dict[Place, Entries]) -> dict[Place, int]:
        """How many entries of each table moved. One that comes to be 0 was only looked up."""
        moved = {}
        for place, entries in changes.items():
            known = self.touched.setdefault(place, set())
            paths = [
                p for p, value in entries.items() if value or p in known or p in self.first[place]
            ]
            if paths:
                known.update(paths)
                self.changing[place] += 1
                moved[place] = len(paths)
        self.together.update(map(frozenset, combinations(moved, 2)))
        return moved

    def take_turns(self, one: Place, other: Place) -> bool:
        """Whether two tables seldom change after the same step."""
        fewer = min(self.changing[one], self.changing[other])
        return one != other and self.together[frozenset((one, other))] < fewer / 4

    def are_twins(self, one: Place, other: Place) -> bool:
        """As the two tables of Double Q-learning are. Dictionaries may only grow alike."""
        if not self.take_turns(one, other):
            return False
        own, others = self.touched[one], self.touched[other]
        are_alike = len(own & others) > max(len(own), len(others)) / 2
        return are_alike or self.first[one].keys() == self.first[other].keys()


class WatchedRun:
    def __init__(
        self, frames: Frames, game: Any, table: str | None, constants: Iterable[float]
    ) -> None:
        """`game` owns `step`, and `table` is a name that the user gave. `constants` may grow."""
        self.frames, self.game, self.table, self._constants = frames, game, table, constants
        self.began, self.seconds = process_time(), 0.0
        self.calls: list[Call] = []
        self.steps = self.ends = self.paid_episodes = 0
        self.lines: LineTracer | None = None
        self.has_enough = self.was_cut = False
        self.follows_training = False
        """Whether an earlier run has filled its table, so that it is most likely evaluation."""
        self.error: BaseException | None = None
        self.final: dict[Place, Entries] | None = None
        self.tables: dict[Place, WatchedTable] = {}
        self.names: dict[Place, list[str]] = {}
        self.holders: dict[Place, str] = {}
        """The class of the object that a table is an attribute of."""
        self.is_shared = False
        """Whether several agents take turns in it, each with its own table."""
        self._held: list[Any] = []
        self._at_the_end: dict[Place, Any] | None = None
        self._was_remade = self._is_steady = False
        self._is_named: dict[Place, bool] = {}
        self._stretches: list[Stretch] = []
        self._paid, self._traced = False, defaultdict[Any, float](float)
        self._variables: dict[str, list[float]] = {}
        self._look_around()

    @property
    def stretch(self) -> Stretch:
        """The one that shows most."""
        return max(self._stretches, key=lambda each: (each.changes, len(each.gaps)))

    @property
    def numbers(self) -> list[float]:
        """All that its variables and its code hold, among which γ and λ may be."""
        return [*filter(isfinite, dict.fromkeys([*self._numbers, *self._constants]))]

    @property
    def learns_after(self) -> list[bool]:
        """For each step of its stretch. An entry that comes to be 0 was only looked up."""
        places, gaps = self.learned(self.stretch), self.stretch.gaps
        return [any(x for p in places for x in gap.changes.get(p, {}).values()) for gap in gaps]

    @property
    def has_own_game(self) -> bool:
        return bool(self.calls and self.calls[0].before)

    @property
    def met_no_reward(self) -> bool:
        return all(call.played and not call.played.reward for call in self.calls)

    @property
    def looks_ahead(self) -> bool:
        """Whether it declares a λ above 0 or an n above 1, without which some mistakes hide."""
        if "lam" in self.declared:
            return self.declared["lam"][0] > 0
        return self.declared.get("n", [1])[0] > 1

    @property
    def overtime(self) -> float:
        """The processor's seconds since its table was last looked at."""
        return process_time() - self.began - self.seconds

    def is_satisfied(self) -> bool:
        """Whether it has shown enough, or is evidently no training."""
        stretch = self._stretches[-1]
        if not self.has_enough:
            self.has_enough = self._shows_enough(stretch) if stretch.changes else self._is_idle()
        return self.has_enough

    def starts_filled(self) -> bool:
        """Whether all its tables of values hold what looks like the work of an earlier run."""
        named = self._named_tables()
        return bool(named) and all(len({*table.entries.values()}) > 3 for table in named)

    def _named_tables(self) -> list[WatchedTable]:
        """Those with a name such as Q, but for short lists such as `alpha_values`."""
        named = (table for place, table in self.tables.items() if self._is_named[place])
        return [table for table in named if not 0 < len(table.entries) < SMALLEST]

    def has_a_successor(self, frames: Frames) -> bool:
        """Whether the loop has begun anew with another number, which may be λ by another name."""
        if not self.has_enough or "lam" in self.declared or not self.stretch.changes:
            return False
        now = {place: place.read(frames) for place in self._fixed}
        if all(
            not _is_a_fraction(now[place]) or now[place] == old
            for place, old in self._fixed.items()
        ):
            return False
        for place in self._leading(self.stretch)[:1]:
            first, touched = self.stretch.first[place], self.stretch.touched[place]
            table = self._open(place, frames)
            entries = table.entries if table else {}
            back = sum(entries.get(path, 0) == first.get(path, 0) for path in touched)
            return self._was_remade or back > 0.8 * len(touched) or len({*first.values()}) > 3
        return False

    def _shows_enough(self, stretch: Stretch) -> bool:
        """The last steps of episodes matter most, and in some games they are rare at first."""
        steps, updates = len(stretch.gaps), max(stretch.changing.values())
        has_ended = self.ends >= ENDS or not self.calls[0].played
        if updates >= SETTLED and stretch.changes >= CHANGES and steps >= STEPS and has_ended:
            return True
        if updates >= SETTLED and stretch.changes >= ENOUGH_TO_KEEP:
            return steps >= 10 * STEPS or self.seconds > SECONDS
        return self.seconds > LONGEST_SECONDS

    def _is_idle(self) -> bool:
        """Training may go long without a reward, and Monte Carlo without an episode's end."""
        if self.calls and (not self.tables or self.follows_training):
            return self.steps > IDLE_STEPS
        if self.calls and not self.calls[0].played:  # Its rewards are not known yet.
            return self.steps > (STEPS_TO_A_REWARD if self._named_tables() else IDLE_STEPS)
        return self.paid_episodes >= IDLE_EPISODES or self.seconds > LONGEST_SECONDS

    def _look_around(self) -> None:
        found = Variables(self.frames)
        self._numbers = [*found.numbers.values()][::-1]
        self.declared: dict[str, list[float]] = {}
        for place, setting in found.settings().items():
            self.declared.setdefault(setting, []).append(found.numbers[place])
        self._epsilons = [p for p in found.numbers if re.fullmatch(EPSILONS, p.names[-1].lower())]
        self._rewards = [
            Place(depth, (name,))
            for depth, frame in enumerate(self.frames)
            for name in {*frame.f_code.co_varnames, *frame.f_code.co_names}
            if re.fullmatch(REWARDS, name.lower())
        ]
        self.has_traces = any(re.fullmatch(TRACES, each.names[-1].lower()) for each in found.tables)
        self._fixed = {place: x for place, x in found.numbers.items() if 0 <= x <= 1}
        """The numbers that have not changed so far."""
        tables = {}
        for place, names in found.tables.items():
            if self.table:
                chosen = any(re.search(rf"(^|\.){re.escape(self.table)}(\.|$)", n) for n in names)
            else:
                chosen = holds_values(names) is not False
            if chosen and (table := self._open(place, self.frames)):
                tables[place], self.names[place] = table, names
                self._is_named[place] = bool(holds_values(names))
                if len(place.names) > 1:
                    holder = Place(place.depth, place.names[:1]).read(self.frames)
                    self.holders[place] = type(holder).__name__
        new = tables.keys() - self.tables.keys()
        has_named = any(self._is_named[place] for place in self.tables)
        if not self._stretches or any(self._is_named[place] or not has_named for place in new):
            self.tables = tables
            self._start_again()

    def _open(self, place: Place, frames: Frames) -> WatchedTable | None:
        try:
            return WatchedTable(place.read(frames))
        except NoTable:
            return None

    def _start_again(self) -> None:
        self._stretches = [each for each in self._stretches if each.changes]
        if self._stretches and (
            self.stretch.changes >= ENOUGH_TO_KEEP or len(self._stretches) >= MAX_STARTS
        ):
            self.has_enough = True
        self._stretches.append(
            Stretch({p: dict(each.entries) for p, each in self.tables.items()}, not self.steps)
        )

    def resume(self, frames: Frames) -> None:
        """After the steps of another run, which may have changed the same table."""
        self.frames, self.began = frames, process_time() - self.seconds
        changed = {place for place, changes in self._read().items() if changes}
        own = self.learned(self._stretches[-1])
        if own and changed.isdisjoint(own):  # Two learners may take turns, an episode each.
            self.tables = {p: table for p, table in self.tables.items() if p not in changed}
        elif changed:
            self._start_again()

    def add(self, call: Call) -> None:
        """A step has been played, and the learner is about to learn from it."""
        self.calls.append(call)
        self.steps, self._variables = self.steps + 1, {}
        self._note_epsilons()  # It may fall after the update, and before we look again.
        played = call.played
        if played:
            self.paid_episodes += played.begins and self._paid
            self._paid = bool(played.reward) or (self._paid and not played.begins)
            self.ends += played.terminated
        self._kind = played and played.terminated
        leaders = self._stretches[-1].changes
        if leaders and not self.has_enough and self._traced[self._kind] < STEPS_TRACED:
            held = [place.read(self.frames) for place in self.learned(self._stretches[-1])]
            self.lines, self._tracing_since = LineTracer(ChangeCounter(held)), process_time()
            for frame in self.frames:
                self.lines.follow(frame)

    def note(self, name: str, value: Any) -> None:
        """The value of one of the learner's own variables, between two steps."""
        if not (isinstance(value, Real) and isfinite(value)):
            return
        if name != "epsilon" or 0 < float(value) <= 1:
            values = self._variables.setdefault(name, [])
            if float(value) not in values:
                values.append(float(value))

    def note_variables(self) -> None:
        """Call it before a reset, which a learner may follow by clearing them."""
        for place in self._rewards:
            if (name := f"{place.depth} {place}") not in self._variables:
                self.note(name, place.read(self.frames))
        self._note_epsilons()

    def _note_epsilons(self) -> None:
        for place in self._epsilons:
            self.note("epsilon", place.read(self.frames))

    def close_gap(self, frames: Frames | None = None) -> None:
        """The next step is about to be played, by these frames if it is this run's."""
        if self.has_enough:  # Its play is still wanted, to check the game.
            return
        self.note_variables()
        lines = self.stop_tracing()
        self.frames, self.seconds = frames or self.frames, process_time() - self.began
        stretch = self._stretches[-1]
        sizes = {place: len(table.entries) for place, table in self.tables.items()}
        changes = {place: each for place, each in self._read().items() if each}
        leading = self._leading(stretch)
        is_another = bool(leading) and self._holds_another(leading[0].read(self.frames))
        if leading and all(
            self._is_new(p, changes.get(p, {}), sizes[p], is_another) for p in leading
        ):
            self._was_remade = True
            self._start_again()
            return
        if frames and (self.steps < 64 or not self.steps % 64):
            self._fixed = {
                p: x
                for p, x in self._fixed.items()
                if isinstance(now := p.read(frames), Real) and now == x
            }
        stretch.gaps.append(Gap(self.calls[-1], changes, self._variables, lines))
        moved, leading = stretch.count(changes), self._leading(stretch)
        stretch.changes += sum(moved.get(place, 0) for place in leading)
        if any(stretch.changing[place] >= SETTLED for place in leading):
            self.tables = {place: self.tables[place] for place in leading}
        elif not stretch.changes and self.steps in (16, 256, 4096):
            self._look_around()  # A table may be made only after the first episode.

    def _holds_another(self, held: Any) -> bool:
        """Whether the variable holds a new object, and has not done so after every step."""
        if self._held and held is self._held[-1]:
            self._is_steady = True
            return False
        if self._held and held is self._held[0]:  # Its first table has come back.
            self.is_shared = self.has_enough = True
        was_steady, self._is_steady = self._is_steady, False
        self._held = [*self._held[:1], held]
        return was_steady

    def stop_tracing(self) -> list[str]:
        if not self.lines:
            return []
        lines, self.lines = self.lines.stop(), None
        spent = (process_time() - self._tracing_since) / TRACING_SECONDS
        self._traced[self._kind] += bool(lines) + STEPS_TRACED * spent
        return lines

    def learned(self, stretch: Stretch) -> list[Place]:
        """The tables that change; of those, the ones with a name such as Q, if there are any.

        The twin of such a table counts too, whatever its name.
        """
        changing = [
            p
            for p in stretch.changing
            if p in self.tables  # It may be empty now, having been made anew.
            if max(len(self.tables[p].entries), len(stretch.touched[p])) >= SMALLEST
        ]
        named = [place for place in changing if self._is_named[place]]
        kept = [p for p in changing if p in named or any(stretch.are_twins(p, q) for q in named)]
        return kept or changing

    def _leading(self, stretch: Stretch) -> list[Place]:
        """While there is a table with a name such as Q, no other sets the pace of the watch."""
        learned = self.learned(stretch)
        if self._named_tables() and not any(self._is_named[place] for place in learned):
            return []
        return learned

    def hold_tables(self) -> None:
        """Keep hold of them, since its frames will be gone when it has finished."""
        if self._at_the_end is None:
            self._at_the_end = {place: place.read(self.frames) for place in self.tables}

    def take_final(self) -> None:
        if self._at_the_end is not None and not self.was_cut:
            self.final = {p: WatchedTable(held).entries for p, held in self._at_the_end.items()}

    def _read(self) -> dict[Place, Entries]:
        changes = {}
        for place, table in [*self.tables.items()]:
            held, size = place.read(self.frames), len(table.entries)
            try:
                changes[place] = table.read(held)
                if isinstance(held, list) and len(table.entries) > size > 0:
                    raise NoTable  # A list that grows is a history.
            except NoTable:
                del self.tables[place]
                changes.pop(place, None)
        return changes

    def _is_new(self, place: Place, changes: Entries, size: int, is_another: bool) -> bool:
        """Whether the table has been made anew, for another seed or setting."""
        stretch, entries = self._stretches[-1], self.tables[place].entries
        first, touched = stretch.first[place], stretch.touched[place]
        if len(entries) < size:
            return True
        if len(changes) < max(0.8 * len(touched), 3):
            return False
        at_random = is_another or (
            len(changes) > 0.9 * len(first)
            and len(changes) > len(touched) + SMALLEST
            and len(entries) == len(first)  # One that grows may change whole, by its traces.
        )
        back = sum(changes.get(path) == first.get(path, 0) for path in touched)
        return at_random or back >= max(0.8 * len(touched), 3)


def _is_a_fraction(value: Any) -> bool:
    return isinstance(value, Real) and 0 < float(value) <= 1
