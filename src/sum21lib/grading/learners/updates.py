"""Read the step size off each update, given the target that a style would have had."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from math import isnan
from typing import NamedTuple

from sum21lib.grading.learners.record import Cell, Episode, Record
from sum21lib.grading.learners.targets import Move, Replay, Style

SINGLE, STRAY, REPEATED, UNEXPLAINED, OUTSIDE, SKIPPED = range(6)
"""The kinds of update. SINGLE is one move of a cell, and STRAY a change where no move was due.
Several moves of a cell at once are REPEATED if step sizes that were seen before explain them,
UNEXPLAINED if those do not, and OUTSIDE if none could. SKIPPED is an episode that made no move."""
PRECISE, CLOSE = 1e-3, 1e-6
"""Relative errors within which a step size counts as evidence, and as equal to another."""


class Update(NamedTuple):
    kind: int
    episode: int
    t: int
    cell: Cell
    old: float
    new: float
    alpha: float = 0.0
    error: float = 0.0
    """How far rounding may have taken `alpha`."""
    owner: Cell = (0, 0)
    """The pair whose step size it is."""
    counts: tuple[int, int] = (0, 0)
    """How often that pair has been updated, and played."""
    guessed: bool = False
    """Whether the target is one of several, and no step size that was seen before picked it."""
    bootstraps: bool = False
    """Whether the target holds more than the last reward."""

    @property
    def place(self) -> tuple[int, int, Cell]:
        return self.episode, self.t, self.cell

    @property
    def is_precise(self) -> bool:
        return self.kind == SINGLE and self.error < PRECISE * self.alpha

    @property
    def roundest(self) -> float:
        """The step size without its rounding, if it is a short decimal or 1/N."""
        usual = float(f"{self.alpha:.2g}"), 1 / max(round(1 / self.alpha), 1)
        return next(filter(self.has, usual), self.alpha)

    def has(self, alpha: float) -> bool:
        return abs(self.alpha - alpha) <= self.error + 1e-9 * alpha


class UpdateReader:
    """Replays a record in one style, and yields what each change of the table then amounts to."""

    def __init__(self, record: Record, style: Style) -> None:
        self.record, self.style, self.replay = record, style, Replay(record, style)
        self.relative, self.least = record.precision
        self.updated: Counter[Cell] = Counter()
        self.latest: dict[Cell, float] = {}
        self.by_count: dict[int, float] = {}
        self.steps = self.unseen = 0
        self._misses = [0, 0, 0, 0]
        """How often each guess of `_expected` has been wrong."""
        self.last: float | None = None
        """With `latest` for each pair, the step sizes that were seen before."""

    def __iter__(self) -> Iterator[Update]:
        record, replay = self.record, self.replay
        start, every, first = record.quiet_start
        if "kept" in self.style.faults:  # Its traces come from the quiet episodes too.
            start = 0
        else:
            replay.played.update(every)
            self.updated.update(every if self.style.visits == "every" else first)
        for number, episode in enumerate(record.episodes[start:], start):
            if record.idle[number]:
                self.steps += len(episode)
                yield from self._idle(number, episode)
                continue
            for t, step in enumerate(episode):
                moves, self.steps = replay.moves(episode, t), self.steps + 1
                if moves or step.changes:
                    yield from self._step(number, t, moves)
                    replay.Q.update(step.changes)

    def _idle(self, number: int, episode: Episode) -> Iterator[Update]:
        """It is training with nothing to learn, or else it is left out."""
        Q, cells = self.replay.Q, []
        for t in range(len(episode)):
            moves = self.replay.moves(episode, t)
            times = Counter(move.cell for move in moves)
            for cell, _, targets, _ in moves:
                cells.append(cell)
                if times[cell] == 1 and all(
                    abs(G - Q[cell]) > 100 * self._rounding(G, Q[cell]) for G in targets()
                ):
                    self.replay.played.subtract(map(self.record.cell, episode[: t + 1]))
                    yield Update(SKIPPED, number, t, cell, Q[cell], Q[cell])
                    return
        self.updated.update(cells)

    def _step(self, number: int, t: int, moves: list[Move]) -> Iterator[Update]:
        Q, changes = self.replay.Q, self.record.episodes[number][t].changes
        times = Counter(move.cell for move in moves)
        found = self._make(number, t, moves, times, self._constant)
        for sizes in (self._counted, self._counted_first, self._played, self._constant):
            if not any(update.kind > REPEATED for update in found):
                break
            self._remember(found)
            other = self._make(number, t, moves, times, sizes)
            found = min(found, other, key=lambda each: sum(u.kind > REPEATED for u in each))
        if self.style.during and any(update.kind > REPEATED for update in found):
            found = [update for update in found if update.kind != SINGLE]  # They read those cells.
        self._remember(found)
        self.updated.update(times)
        yield from found
        for cell, new in changes.items():
            if (
                cell not in times
                and cell[0] not in self.record.last_states
                and abs(new - Q[cell]) > self._rounding(new, Q[cell])
            ):
                yield Update(STRAY, number, t, cell, Q[cell], new)

    def _make(
        self,
        number: int,
        t: int,
        moves: list[Move],
        times: Counter[Cell],
        size: Callable[[Cell, int, int], float],
    ) -> list[Update]:
        """Make the moves, with `size` for cells that move more than once, and then undo them."""
        Q, changes = self.replay.Q, self.record.episodes[number][t].changes
        before = {cell: Q[cell] for cell in times}
        aims: dict[Cell, list[float]] = {}
        found, made = [], Counter[Cell]()
        for move in moves:
            cell, targets = move.cell, move.targets()
            if times[cell] == 1:
                new = changes.get(cell, Q[cell])
                found += self._single(number, t, move, targets, new)
                Q[cell] = new
            else:
                made[cell] += 1
                aims.setdefault(cell, [before[cell]]).extend(targets)
                base = before[cell] if self.style.order == "summed" else Q[cell]
                Q[cell] += size(cell, made[cell], times[cell]) * (targets[0] - base)
        for cell, values in aims.items():
            old, new = before[cell], changes.get(cell, before[cell])
            slack = times[cell] * self._rounding(min(values), max(values))
            self.unseen += isnan(sum(values))
            if not isnan(sum(values)):
                inside = min(values) - slack <= new <= max(values) + slack
                near = UNEXPLAINED if inside else OUTSIDE
                kind = REPEATED if abs(Q[cell] - new) <= slack else near
                found.append(Update(kind, number, t, cell, old, new))
        Q.update(before)
        return found

    def _single(
        self, number: int, t: int, move: Move, targets: Sequence[float], new: float
    ) -> list[Update]:
        cell, old, episode = move.cell, self.replay.Q[move.cell], self.record.episodes[number]
        readings = []
        for target in targets:
            gap, rounding = target - old, self._rounding(target, old)
            self.unseen += isnan(gap) and new != old
            if isnan(gap) or (abs(gap) <= rounding and abs(new - old) <= 2 * rounding):
                return []
            if abs(gap) > rounding:
                readings.append(((new - old) / gap, rounding / abs(gap), target))
        if not readings or isnan(new):
            return [Update(STRAY, number, t, cell, old, new)]
        owner = self.record.cell(episode[t]) if self.style.shared else cell
        played = self.replay.played[owner]
        traced = self.style.method == "backward-sarsa"
        counts = played if traced else self.updated[owner] + 1, played
        (alpha, error, target), guessed = readings[0], False
        if len(readings) > 1:
            (alpha, error, target), guessed = self._likeliest(readings, owner, counts)
        bootstraps = abs(target - episode[move.tau].reward) > self._rounding(target, old)
        step_size = alpha, error, owner, counts, guessed
        return [Update(SINGLE, number, t, cell, old, new, *step_size, bootstraps)]

    def _likeliest(
        self, readings: list[tuple[float, float, float]], owner: Cell, counts: tuple[int, int]
    ) -> tuple[tuple[float, float, float], bool]:
        """The one whose step size was to be expected, or else the largest that is no rise."""
        expected = self._expected(owner, counts)
        for k in sorted(range(len(expected)), key=lambda k: self._misses[k]):
            usual = expected[k] or 0.0
            alpha, error, target = min(readings, key=lambda each: abs(each[0] - usual))
            if usual and abs(alpha - usual) <= error + CLOSE * usual:
                return (alpha, error + abs(alpha - usual), target), False
        for reading in readings:
            if round(reading[0], 9) in self.record.numbers and 0 < reading[0] < 1 and not self.last:
                return reading, False
        for highest in (self.last, self.latest.get(owner), 1.0):
            if fitting := [each for each in readings if 0 < each[0] <= (highest or 0)]:
                return max(fitting), True
        return readings[0], True

    def _expected(self, owner: Cell, counts: tuple[int, int]) -> list[float | None]:
        return [*map(self._for_count, counts), self.last, self.latest.get(owner)]

    def _remember(self, found: list[Update]) -> None:
        for update in found:
            if update.is_precise and not update.guessed:
                for k, usual in enumerate(self._expected(update.owner, update.counts)):
                    self._misses[k] += not (usual and abs(usual - update.alpha) < PRECISE * usual)
                self.last = update.roundest
                self.latest[update.owner] = self.by_count[update.counts[0]] = self.last

    def _rounding(self, one: float, other: float) -> float:
        return self.least + self.relative * (abs(one) + abs(other))

    def _for_count(self, count: int) -> float:
        return self.by_count.get(count, 1 / max(count, 1))

    # The step size for the k-th of a cell's moves after one step.
    def _constant(self, cell: Cell, k: int, moves: int) -> float:
        return self.last or 1.0

    def _counted(self, cell: Cell, k: int, moves: int) -> float:
        return self._for_count(self.updated[cell] + k)

    def _counted_first(self, cell: Cell, k: int, moves: int) -> float:
        return self._for_count(self.updated[cell] + moves)

    def _played(self, cell: Cell, k: int, moves: int) -> float:
        return 1 / max(self.replay.played[cell], 1)
