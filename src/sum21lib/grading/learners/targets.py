"""What each method moves towards, and when. Sections are those of Sutton and Barto, 2nd edition.

These are written apart from the rules in `control`, so each checks the other.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from itertools import compress
from math import inf, isnan, nan
from typing import Any, NamedTuple

import numpy as np

from sum21lib.grading.learners.record import NOWHERE, Cell, Episode, Record, Values

OFFLINE = ("monte-carlo", "forward-sarsa")
FADED = 0.01
"""A learner may drop a trace below this."""
Bootstrap = Callable[["Replay", Episode, int], Sequence[float]]
"""Gives the value of what follows step t, or several of which the learner may have used any."""


class Style(NamedTuple):
    """One way to write a method, right or wrong. `styles.py` and `mistakes.py` list them."""

    method: str
    bootstrap: Bootstrap
    gamma: float
    lam: float = 0.0
    n: int = 1
    traces: str = "accumulating"
    masked: bool = False
    """Whether its target reads only the legal actions."""
    shared: bool = False
    """Whether all traced pairs take the current pair's step size."""
    visits: str = "every"
    order: str = "forwards"
    during: bool = False
    """Whether a λ-return reads the values that the same episode's updates have changed."""
    bootstraps_cut: bool = False
    """Whether a return that is cut short ends in a value. The book leaves that open."""
    delay: float = 0
    """The steps by which an update comes late; infinite for the end of the episode."""
    rewards: str = ""
    """The learner's own variable, if it changes the game's rewards."""
    default: float = 0.0
    # The rest are mistakes.
    terminal: Bootstrap | None = None
    """The value that it gives to the end of an episode, in place of 0."""
    scale: float = 1.0
    last: float = 1.0
    """Factors on every reward, and on the last."""
    old: float = 1.0
    """The factor on the old value that the error subtracts."""
    weights: tuple[float, float] = (1.0, 1.0)
    """Factors on the λ-return's bootstrapped part and on its tail."""
    faults: frozenset[str] = frozenset()


class Move(NamedTuple):
    """Q[cell] ← Q[cell] + α (target − Q[cell]), for the step at time `tau`."""

    cell: Cell
    tau: int
    targets: Callable[[], Sequence[float]]
    """Several, where the record does not show which. It reads the table as it is when called."""
    change: float | None = None
    """δ E, where the target is only a way to say that."""


class Replay:
    """What a learner of one style would do next, from the table that the real one has."""

    def __init__(self, record: Record, style: Style) -> None:
        self.record, self.style = record, style
        self.Q = Values(record.first, style.default)
        self.E: dict[Cell, float] = {}
        self.played: Counter[Cell] = Counter()
        self.number: Callable[[float], float] = float
        self.rewards_read = 0
        """A measure of the work, which long returns make grow faster than the steps."""
        self._half = 0
        self._legal: Sequence[int] | None = None

    @property
    def gamma(self) -> float:
        """No one writes down a discount of 1."""
        return 1 if self.style.gamma == 1 else self.number(self.style.gamma)

    def moves(self, episode: Episode, t: int) -> list[Move]:
        """Those that follow step t. Call it once for each step, in order."""
        style, over = self.style, t == len(episode) - 1
        self.played[self.record.cell(episode[t])] += 1
        if style.method == "backward-sarsa":
            moves = self._by_late_traces(episode, t) if style.delay else self._by_traces(episode, t)
        elif style.method in OFFLINE:
            moves = self._by_returns(episode) if over else []
        else:
            moves = self._by_steps(episode, t)
        if style.old != 1 and style.method != "backward-sarsa":
            moves = [move._replace(targets=partial(self._with_old, move)) for move in moves]
        return moves * 2 if episode[t].terminated and "again" in style.faults else moves

    def row(self, s: int, other: bool = False) -> list[float]:
        """Q(s, ·), in the table that is being updated or else in the `other` one."""
        width = self.record.width
        first = width * (self._half != other)
        row = [self.number(self.Q[s, a]) for a in range(first, first + width)]
        if self._legal:
            return [value if a in self._legal else -inf for a, value in enumerate(row)]
        return row

    def reward(self, episode: Episode, t: int) -> float:
        style, step = self.style, episode[t]
        self.rewards_read += 1
        reward = step.variables[style.rewards][-1] if style.rewards else step.reward
        return self.number(reward * style.scale * (style.last if step.terminated else 1))

    def bootstrap(self, episode: Episode, t: int) -> Sequence[float]:
        style, step = self.style, episode[t]
        if step.terminated:
            return style.terminal(self, episode, t) if style.terminal else [self.number(0)]
        if t == len(episode) - 1 and "time limit" in style.faults:
            return [self.number(0), *style.bootstrap(self, episode, t)]
        if step.after == NOWHERE or any(map(isnan, self.row(step.after))):
            return [nan]
        if not style.masked:
            return style.bootstrap(self, episode, t)
        found: list[float] = []
        for legal in self.record.legal_sets(step):
            self._legal, self.rewards_read = legal, self.rewards_read + 1
            found += style.bootstrap(self, episode, t)
        self._legal = None
        return [value for value in dict.fromkeys(found) if value > -inf] or [nan]

    def _with_old(self, move: Move) -> list[float]:
        """What the error fails to subtract is as good as added to the target."""
        return [G + (1 - self.style.old) * self.Q[move.cell] for G in move.targets()]

    def _by_steps(self, episode: Episode, t: int) -> list[Move]:
        """Sections 6.1 to 6.7, and 7.2: time τ is updated n steps later, or at the end."""
        style, T = self.style, len(episode)
        wait = min(style.n - 1 + style.delay, T)
        first, flushes = int(t - wait), t == T - 1 and "unfinished" not in style.faults
        if "once more" in style.faults and t == T - 1:
            first = max(first, 0)
        times = range(max(first, 0), (t if flushes else first) + 1)
        if style.method == "double-q":
            self._half = any(a >= self.record.width for _, a in episode[t].changes)

        def targets(cell: Cell, tau: int) -> list[float]:
            end, found = min(tau + style.n, T), []
            for G in self.bootstrap(episode, end - 1):
                for k in range(end - 1, tau - 1, -1):
                    G = self.reward(episode, k) + self.gamma * G
                found.append(G)
            # A loop that is cut short may stop with updates still to make. And where neither of
            # two tables has changed, the other may be the one that had nothing to learn.
            dropped = t == T - 1 and not episode[t].terminated
            unknown = style.method == "double-q" and not episode[t].changes
            return [*found, self.Q[cell]] if dropped or unknown else found

        moves = []
        for tau in times[::-1] if style.order == "backwards" else times:
            s, a = self.record.cell(episode[tau])
            cell = s, a + self._half * self.record.width
            moves.append(Move(cell, tau, partial(targets, cell, tau)))
        return moves

    def _by_returns(self, episode: Episode) -> list[Move]:
        """Sections 5.1 and 12.1. The return is the λ-return with λ = 1."""
        style, cells = self.style, [*map(self.record.cell, episode)]
        times: Sequence[int] = range(len(episode))
        if style.visits != "every":
            latest = {cells[t]: t for t in (times if style.visits == "last" else times[::-1])}
            times = sorted(latest.values())
        tails: Sequence[float] = [self.number(0)]
        if style.bootstraps_cut and not episode[-1].terminated:
            tails = self.bootstrap(episode, len(episode) - 1)
        before = [self._returns(episode, tail) for tail in tails]
        carried: dict[int, float] = {}

        def targets(tau: int) -> list[float]:
            if not style.during:
                return [G[tau] for G in before]
            if style.order == "carried" and tau + 1 in carried:
                carried[tau] = self._one_back(episode, tau, carried[tau + 1])
                return [carried[tau]]
            found = [self._returns(episode, tail, tau)[tau] for tail in tails]
            carried[tau] = found[0]
            return found

        ordered = times[::-1] if style.order in ("backwards", "carried") else times
        return [Move(cells[tau], tau, partial(targets, tau)) for tau in ordered]

    def _returns(self, episode: Episode, tail: float, first: int = 0) -> dict[int, float]:
        style, T = self.style, len(episode)
        G = {T - 1: self.reward(episode, T - 1) + self.gamma * tail}
        for t in range(T - 2, first - 1, -1):
            G[t] = self._one_back(episode, t, G[t + 1])
        if style.weights != (1, 1):
            whole = 0.0
            for t in G:
                whole = self.reward(episode, t) + style.gamma * whole
                last = style.lam ** (T - t - 1) * whole
                G[t] = style.weights[0] * (G[t] - last) + style.weights[1] * last
        if "one return" in style.faults:
            return dict.fromkeys(G, G[first])
        return G

    def _one_back(self, episode: Episode, t: int, G: float) -> float:
        if (lam := self.style.lam) != 1:
            G = self.number(1 - lam) * self.bootstrap(episode, t)[0] + self.number(lam) * G
        return self.reward(episode, t) + self.gamma * G

    def _by_late_traces(self, episode: Episode, t: int) -> list[Move]:
        """The last step is followed by two sweeps at once, whose targets cannot be told."""
        earlier = self._by_traces(episode, t - 1) if t else []
        last = self._by_traces(episode, t) if t == len(episode) - 1 else []
        if earlier and last:
            return [move._replace(targets=lambda: [nan]) for move in (*earlier, *last)]
        return earlier or last

    def _by_traces(self, episode: Episode, t: int) -> list[Move]:
        """Section 12.7. A move of δ E is one towards Q + δ E."""
        style, Q, now = self.style, self.Q, self.record.cell(episode[t])
        faults, decay = style.faults, style.gamma * style.lam
        E = self.E if t or "kept" in faults else {}
        if style.traces == "exclusive":
            E = {cell: trace for cell, trace in E.items() if cell[0] != now[0]}
        E[now] = E.get(now, 0) + 1 if style.traces == "accumulating" else 1
        swept: Sequence[Cell] = [*E]
        if faults & {"own pairs", "repeats"}:
            swept = [*map(self.record.cell, episode[: t + 1])]
        used: dict[Cell, float] = {}
        for cell in [now] if "current" in faults and "all decay" not in faults else swept:
            if cell not in used or "repeats" in faults:
                used[cell] = used.get(cell, 0) + E.get(cell, 0)
                E[cell] = decay * E.get(cell, 0)
        self.E = {cell: trace for cell, trace in E.items() if trace > 1e-13}
        if "current" in faults:
            used = {now: used[now]}
        reward, gamma = self.reward(episode, t), self.gamma
        goals = [reward + gamma * value for value in self.bootstrap(episode, t)]
        may_drop = t == len(episode) - 1 and not episode[t].terminated

        def move(cell: Cell, trace: float) -> Move:
            old, base = Q[cell], self.number(style.old * Q[cell if "each cell" in faults else now])
            changes = [(goal - base) * self.number(trace) for goal in goals]
            found = [old + change for change in changes]
            if trace <= FADED or may_drop:
                found.append(old)
            return Move(cell, t, lambda: found, changes[0])

        return [move(*each) for each in used.items()]


def played(replay: Replay, episode: Episode, t: int) -> Sequence[float]:
    """Sarsa's. Where an episode is cut short, the action that was chosen is never seen."""
    row = replay.row(episode[t].after)
    return [row[replay.record.cell(episode[t + 1])[1]]] if t + 1 < len(episode) else row


def best(replay: Replay, episode: Episode, t: int) -> Sequence[float]:
    return [max(replay.row(episode[t].after))]


def double_q(replay: Replay, episode: Episode, t: int, tie: float = 0.0) -> Sequence[float]:
    """Double Q-learning's: one table chooses, and the other gives the value."""
    own, other = replay.row(episode[t].after), replay.row(episode[t].after, other=True)
    best = np.isclose(own, max(own), rtol=tie, atol=1e-8) if tie else [q == max(own) for q in own]
    return [*dict.fromkeys(compress(other, best))]


def double_q_near_ties(replay: Replay, episode: Episode, t: int) -> Sequence[float]:
    """For a learner that finds the best actions with `np.isclose`."""
    return double_q(replay, episode, t, tie=0.01)


def expected(epsilon: Any, spared: bool, replay: Replay, episode: Episode, t: int) -> list[float]:
    """Expected Sarsa's. `epsilon` gives the values that it may have at a step.

    If the best action is `spared`, a random action is always one of the others.
    """
    row = replay.row(episode[t].after)
    if replay.style.masked:
        row = [value for value in row if value > -inf] or row
    if len(row) == 1:
        return row
    top, total = max(row), sum(value for value in row if value > -inf)
    chance = (total - top) / (len(row) - 1) if spared else total / len(row)
    return [
        replay.number(1 - e) * top + replay.number(e) * replay.number(chance)
        for e in epsilon(replay, episode, t)
    ]
