"""Read the calls of a step function as play: Gymnasium's form, or a student's own Sum21."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import compress, pairwise, product
from math import gcd
from numbers import Real
from operator import eq
from statistics import mode
from typing import Any, NamedTuple

import numpy as np

from sum21lib.grading.learners.record import SHORTEST_LIMIT
from sum21lib.grading.watching.atoms import Path, plain

Fields = dict[Path, Any]
SAMPLE, MIN_HITS = 1000, 5
HIGHEST_SUM = 21


class Played(NamedTuple):
    state: Any
    action: Any
    reward: float
    after: Any
    """None where the game does not show it."""
    terminated: bool
    begins: bool
    """Whether the game was reset before it."""
    legal: Sequence[int] = ()


class Call(NamedTuple):
    played: Played | None
    """If the call has Gymnasium's form."""
    given: Any
    """The state that it was called with, if any."""
    action: Any
    acts_by: str
    """The name of the action's parameter."""
    before: Fields
    after: Fields
    """For a student's own game: all that its arguments held, and then those and its result."""


def in_gymnasiums_form(state: Any, action: Any, result: Any, begins: bool) -> Played | None:
    """`result` has five parts, or four as in the old gym, or just the state, reward and `done`."""
    match result:
        case (after, Real() as reward, bool() | np.bool_() as done, *rest) if len(rest) < 3:
            info = rest[-1] if rest and isinstance(rest[-1], dict) else {}
            terminated = bool(done) and not info.get("TimeLimit.truncated")
            legal = np.flatnonzero(info["action_mask"]).tolist() if "action_mask" in info else ()
            move = plain(action)
            return Played(state, move, float(reward), plain(after), terminated, begins, legal)
    return None


def with_time_limit(steps: list[Played]) -> list[Played]:
    """A game of the student's may say `done` at its time limit too, in a state that play is in."""
    lengths, states = [0] * len(steps), {step.state for step in steps}
    for t, step in enumerate(steps):
        lengths[t] = 1 if step.begins or steps[t - 1].terminated else lengths[t - 1] + 1
    limit = max(lengths)
    if limit < SHORTEST_LIMIT or lengths.count(limit) < 3:
        return steps
    return [
        step._replace(terminated=False) if length == limit and step.after in states else step
        for step, length in zip(steps, lengths, strict=True)
    ]


def beginnings(steps: list[Played]) -> list[bool]:
    """Whether each step is an episode's first. A game may have no reset to show that."""
    breaks = (b.begins or a.terminated or a.after != b.state for a, b in pairwise(steps))
    return [True, *breaks]


def with_hidden_starts(steps: list[Played], learns: Sequence[bool]) -> list[Played]:
    """Without a reset, an episode that is cut short just where the next one starts leaves no mark.

    The other episodes that were cut short show the limit. So do the steps after which the table
    `learns`, if it does so only between episodes.
    """
    firsts = [*compress(range(len(steps)), beginnings(steps))]
    spans = [*pairwise([*firsts, len(steps)])]
    cuts = [end - first for first, end in spans[:-1] if not steps[end - 1].terminated]
    inner = [t - first for first, end in spans for t in range(first + 1, end) if learns[t - 1]]
    limits = (gcd(*cuts, *inner), gcd(*cuts), mode(cuts or [0]))
    limit = next((each for each in limits if each >= SHORTEST_LIMIT), len(steps))
    due = {t for first, end in spans for t in range(first + limit, end, limit)}
    starts = {steps[t].state for t in firsts}
    return [
        step._replace(begins=True) if t in due and step.state in starts else step
        for t, step in enumerate(steps)
    ]


class Sum21Fields:
    """Where a student's Sum21 keeps the action, the sums and the reward, told by how they behave.

    The player's sum is what a hit changes by a card, and what the next call then starts from.
    """

    def __init__(self, calls: Sequence[Call]) -> None:
        calls = calls[:SAMPLE]
        self.before = _columns([call.before for call in calls])
        self.after = _columns([call.after for call in calls])
        ways = [*self._ways()] or [([], (), None, (), ())]
        hits, self.action, self.hit, self.player, self.player_after = max(
            ways, key=lambda way: len(way[0]) * (0.8 if sum in way[3] else 1)
        )
        if len(hits) < MIN_HITS:
            raise LookupError
        self.dealer = _best(self._cards(), lambda path: self._dealer_score(path, hits))
        if self._dealer_score(self.dealer, hits) < 0.5:
            raise LookupError
        shown = self.before[self.dealer]
        totals = [path for path in self.after if all(self.after[path][t] == shown[t] for t in hits)]
        self.dealer_after = max(totals, key=lambda path: len({*self.after[path]}), default=())
        self.reward = _best(
            self._rewards(), lambda path: sum(not self.after[path][t] for t in hits)
        )
        self.flag = self._flag(hits)

    def _ways(self) -> Iterator[tuple[list[int], Path, Any, Path, Path]]:
        moves = {p: v for p, v in self.before.items() if p[1:] in ((), (0,)) and len({*v}) == 2}
        sums = {p: v for p, v in _whole(self.before).items() if 12 <= max(v) <= 35}
        for (player, now), (later, then) in product(sums.items(), self.after.items()):
            pairs = enumerate(zip(pairwise(now), then, strict=False))
            drawn = [t for t, ((old, new), shown) in pairs if shown == new and abs(new - old) > 1]
            for action, taken in moves.items():
                for hit, _ in Counter(taken[t] for t in drawn).most_common(1):
                    yield [t for t in drawn if taken[t] == hit], action, hit, player, later

    def _cards(self) -> list[Path]:
        return [
            path
            for path, values in _whole(self.before).items()
            if len({*values}) > 5 and 0 <= min(values) <= 2 and max(values) <= 30
            if values != self.before[self.player]
        ]

    def _dealer_score(self, path: Path, hits: list[int]) -> float:
        """A hit leaves it as it is, as it does the player's first card, which is the first sum."""
        cards, sums = self.before[path], self.before[self.player]
        kept = sum(cards[t] == cards[t + 1] for t in hits) / len(hits)
        same = sum(map(eq, cards, sums)) / len(cards)
        return kept - same / 2 - (max(cards) > 13) / 10 - (path[0] == "self") / 100

    def _rewards(self) -> list[Path]:
        found = []
        for path, values in self.after.items():
            paid = {value for value in values if value}
            are_numbers = all(type(value) in (int, float) for value in paid)
            if are_numbers and 2 <= len(paid) <= 4 and min(paid) < 0 < max(paid):
                found.append(path)
        return found

    def _flag(self, hits: list[int]) -> tuple[Path, Any] | None:
        """What the game sets to say that it goes on. The next call then starts from there."""
        states = [*zip(self.before[self.dealer], self.before[self.player], strict=True)]
        sums, totals = self.after[self.player_after], self.after.get(self.dealer_after)
        follows = [
            following in ((dealer, sums[t]), (totals and totals[t], sums[t]))
            for t, ((dealer, _), following) in enumerate(pairwise(states))
        ]
        safe = [t for t in hits if not self.after[self.reward][t] and 1 < sums[t] < HIGHEST_SUM]
        scores = {}
        for path, values in self.after.items():
            if values == self.before.get(path):
                continue
            for mark in (*{values[t] for t in safe[:1]}, Real):
                says = [_is(value, mark) for value in values]
                is_true = all(does for said, does in zip(says, follows, strict=False) if said)
                if (
                    is_true
                    and (mark is None or path != self.reward)
                    and sum(says[t] for t in safe) > 0.9 * len(safe)
                ):
                    scores[path, mark] = isinstance(mark, bool), sum(says)
        return max(scores, key=scores.__getitem__, default=None)

    def read(self, calls: Sequence[Call]) -> list[Played]:
        """Without a flag, an episode goes on if the next call starts where a hit has led."""
        found, begins = [], True
        states = [(call.before.get(self.dealer), call.before.get(self.player)) for call in calls]
        for call, state, following in zip(calls, states, [*states[1:], None], strict=False):
            action, reward = call.before.get(self.action), call.after.get(self.reward) or 0
            player, dealer = call.after.get(self.player_after), call.after.get(self.dealer_after)
            hits = action == self.hit
            after = (state[0] if hits or dealer is None else dealer, player)
            if self.flag:
                goes_on = _is(call.after.get(self.flag[0]), self.flag[1])
                after = following if goes_on and following and following[1] == player else after
            else:
                goes_on = hits and following in (after, None) and not reward
            shown = after if isinstance(player, Real) else None
            found.append(Played(state, action, float(reward), shown, not goes_on, begins))
            begins = not goes_on
        return found


def _is(value: Any, mark: Any) -> bool:
    """The mark may be a value, or be that there is a number at all."""
    return type(value) in (int, float) if mark is Real else value == mark


def _columns(rows: Sequence[Fields]) -> dict[Path, list[Any]]:
    return {path: [row.get(path) for row in rows] for path in {p: 0 for row in rows for p in row}}


def _whole(columns: dict[Path, list[Any]]) -> dict[Path, list[Any]]:
    return {
        path: values
        for path, values in columns.items()
        if all(type(value) in (int, float) and value % 1 == 0 for value in values)
    }


def _best(paths: Sequence[Path], score: Callable[[Path], float]) -> Path:
    if not paths:
        raise LookupError
    return max(paths, key=score)
