"""Find the state, the reward and the end in a student's own game, by how they behave."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise, product
from typing import Any

from sum21lib.grading.watching.atoms import Path
from sum21lib.grading.watching.calls import SAMPLE, Call, Fields, Played

MIN_CARRIED, MIN_STATES = 10, 3
PLAIN_NAMES = ("r", "reward", "rew")

Variables = Sequence[Mapping[str, Sequence[float]]]
"""After each step, the values of the learner's variables that may hold a reward."""


class OwnGame:
    """The next state is the part of the result that the next call starts from.

    Failing that, it is what a step changes in the game. Without a flag, an episode has ended in a
    state from which play never goes on.
    """

    def __init__(self, calls: Sequence[Call]) -> None:
        self.calls, sample = calls, calls[:SAMPLE]
        shapes = Counter(tuple(filter(_is_a_result, call.after)) for call in sample)
        result = max(shapes, key=shapes.__getitem__, default=())
        parts = defaultdict[Path, list[Path]](list)
        for path in result:
            parts[path[:2]].append(path)
        sources = {path: _source(path, sample) for path in result}

        def variety(after: Sequence[Path]) -> int:
            before = [sources[path] for path in after]
            pairs = [(_read(a.after, after), _read(b.before, before)) for a, b in pairwise(sample)]
            carried = [one for one, other in pairs if one == other]
            varies = len({one for one, _ in pairs}) >= MIN_STATES
            return len({*carried}) if varies and len(carried) >= MIN_CARRIED else 0

        # A result such as (row, column) is a state as a whole.
        self.after = max([*parts.values(), [*result]], key=variety)
        kept = _kept_state(sample, result)
        # A reward too may now and then equal something that the next call starts from.
        self.is_returned = bool(self.after) and variety(self.after) >= (MIN_STATES if kept else 1)
        if self.is_returned:
            self.before = [sources[path] for path in self.after]
        else:
            self.before = self.after = kept
        if len({_read(call.after, self.after) for call in sample}) < MIN_STATES:
            raise LookupError
        others = [path for path, *more in parts.values() if not more and path not in self.after]
        values = {path: {call.after.get(path) for call in sample} for path in others}
        numbers = [path for path in others if {*map(type, values[path])} <= {int, float}]
        flags = [path for path in others if {*map(type, values[path])} == {bool}]
        flags += [path for path in numbers[1:] if values[path] <= {0, 1}]
        self.reward, self.flag = numbers[:1], flags[:1]

    def states(self) -> list[Any]:
        return [_read(call.before, self.before) for call in self.calls]

    def read(self, variables: Variables) -> tuple[list[Played], str]:
        """The steps, and what about them is a guess, if anything."""
        states, afters = self.states(), [_read(call.after, self.after) for call in self.calls]
        moves = [*zip(states, (call.action for call in self.calls), afters, strict=True)]
        guess = "" if self.is_returned else "which of the game's attributes are its state"
        if self.reward:
            rewards = [float(_read(call.after, self.reward) or 0) for call in self.calls]
        else:
            rewards, guess = _learners_rewards(moves, variables), "which variable is the reward"
        # A state that was reached once may be where a time limit fell.
        last = {state for state, n in Counter(afters).items() if n > 1} - {*states} | {None}
        ends = last | _paid_as_ends(last, {*states}, afters, rewards)
        steps, begins = [], True
        for t, (state, action, after) in enumerate(moves):
            ended = bool(_read(self.calls[t].after, self.flag)) if self.flag else after in ends
            steps.append(Played(state, action, rewards[t], after, ended, begins))
            begins = ended or states[t + 1 : t + 2] not in ([after], [])
            if begins and not (after in last or self.flag):
                guess = guess or "where its episodes end"
        return steps, guess


def _paid_as_ends(
    last: set[Any], played: set[Any], afters: Sequence[Any], rewards: Sequence[float]
) -> set[Any]:
    """The states that are reached with a reward that only the `last` states pay."""
    arrivals = [*zip(afters, rewards, strict=True)]
    closing = {reward for after, reward in arrivals if after in last}
    closing -= {reward for after, reward in arrivals if after in played}
    return {after for after, reward in arrivals if reward in closing}


def _is_a_result(path: Path) -> bool:
    return path[0] == "result" and sum not in path


def _read(fields: Fields, paths: Sequence[Path]) -> Any:
    """As `plain` gives it. A marker of another form, as for the end, is None."""
    if not all(path in fields for path in paths):
        return None
    return fields[paths[0]] if len(paths) == 1 else tuple(fields[path] for path in paths)


def _source(result: Path, calls: Sequence[Call]) -> Path:
    """The argument or attribute that most often holds what the call before returned there."""
    fixed = {path for path in calls[0].before if not _varies(path, calls)}
    same = Counter(
        path
        for call, following in pairwise(calls)
        for path, value in following.before.items()
        if value == call.after.get(result) and path not in fixed and path[0] != call.acts_by
    )
    return max(same, key=same.__getitem__, default=())


def _varies(path: Path, calls: Sequence[Call]) -> bool:
    return any(call.before.get(path) != calls[0].before[path] for call in calls)


def _kept_state(calls: Sequence[Call], result: Sequence[Path]) -> list[Path]:
    """The attributes that steps change, but for clocks, totals and copies of the last step."""
    paths = [p for p in calls[0].before if sum not in p and all(p in x.after for x in calls)]
    moving = [p for p in paths if any(x.before.get(p) != x.after[p] for x in calls)]

    def is_state(path: Path) -> bool:
        old, new = [x.before.get(path) for x in calls], [x.after[path] for x in calls]
        earlier = [[x.before.get(other) for x in calls] for other in moving if other != path]
        returned = [[x.after.get(other) for x in calls] for other in result]
        if new in (*earlier, *returned, [x.action for x in calls]):
            return False
        if not all(type(value) in (int, float) for value in (*old, *new)):
            return True
        rises = [round(b - a, 6) for a, b in zip(old, new, strict=True)]
        return len({*rises}) > 1 and rises not in returned

    return [*filter(is_state, moving)]


def _learners_rewards(moves: Sequence[Any], variables: Variables) -> list[float]:
    """Of the variables that follow from each move, the one that is most plainly the reward."""
    found = []
    # A reward that is worked out before the step is seen after the step before.
    for name, early in product(variables[0].keys() - {"epsilon"}, (0, 1)):
        if all(name in each for each in variables):
            pairs = {*zip(moves[early:], (each[name][-1] for each in variables), strict=False)}
            if len(paid := dict(pairs)) == len(pairs):
                is_plain = name.rpartition(" ")[2].lower() in PLAIN_NAMES
                rewards = [paid.get(move, 0.0) for move in moves]
                found.append((is_plain, len({*rewards}), -early, name, rewards))
    if not found:
        raise LookupError
    return max(found)[-1]
