"""A finite game as a checked table of outcomes, and where play on it can go."""

import hashlib
from array import array
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import product
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sum21lib.errors import InputError
from sum21lib.support import checks

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

TERMINAL = -1
ROUNDING = 1e-6
"""How far from 1 probabilities may add up: enough for single precision, not for 0.333."""
MAX_PAIRS, MAX_OUTCOMES, MAX_DENSE = 1_000_000, 20_000_000, 3_000


class Outcome(NamedTuple):
    probability: float
    next_state: int
    reward: float


class BadPair(InputError):
    """A fault in a table, which a game can retell with its own names."""

    def __str__(self) -> str:
        return "state {!r}, action {!r}: {}".format(*self.args)


class Sized:
    """The states and actions of a game, with or without a table."""

    shape: tuple[int, ...]
    actions: Any
    seen_as: Ints | None = None

    @property
    def states(self) -> int:
        return prod(self.shape)

    def one_hot(self, actions: Ints) -> Floats:
        """[state, action], with a row of zeros for an action of −1."""
        return (actions[:, None] == np.arange(self.actions)).astype(float)

    def probabilities(self, policy: ArrayLike) -> Floats:
        """[state, action] from one action per state, or from probabilities on a last axis."""
        table, seen = np.asarray(policy), slice(None) if self.seen_as is None else self.seen_as
        if table.dtype.kind in "biuf":
            if table.shape == self.shape:
                rows = self.one_hot(table.ravel())
                if np.count_nonzero(rows) == self.states:
                    return rows[seen]
            if table.shape == (*self.shape, self.actions):
                rows = table.reshape(self.states, self.actions).astype(float)
                if rows.min() >= 0 and abs(rows.sum(axis=1) - 1).max() < 1e-5:
                    return rows[seen]
        raise InputError(
            f"policy must have shape {self.shape} and hold actions 0 to {self.actions - 1}, or "
            f"shape {(*self.shape, self.actions)} and hold probabilities that add up to 1"
        )


@dataclass(frozen=True, eq=False)
class MDP(Sized):
    """The first three arrays are [state, action, outcome], padded with zero probability."""

    probability: Floats
    next_state: Ints
    reward: Floats
    start: Floats
    shape: tuple[int, ...]
    """How users see the states; they are numbered in this array's row-major order."""
    gamma: float = 1.0
    seen_as: Ints | None = None
    """Where the player cannot tell states apart: for each, the state whose action it takes."""

    def __post_init__(self) -> None:
        checks.real("gamma", self.gamma, 0, 1)
        sizes = {np.shape(part) for part in (self.probability, self.next_state, self.reward)}
        if len(sizes) > 1 or np.ndim(self.reward) != 3 or len(self.reward) != self.states:
            raise InputError(f"the three tables must be [state, action, outcome], not {sizes}")
        totals, start = self.probability.sum(axis=2), self.start
        after = self.next_state
        for wrong, fault in (
            (~(self.probability >= 0).all(axis=2), "a probability is not a number from 0 to 1"),
            (abs(totals - 1) > ROUNDING, "the probabilities add up to {:g}, not 1"),
            (~np.isfinite(self.reward).all(axis=2), "a reward is not a finite number"),
            (((after < TERMINAL) | (after >= self.states)).any(axis=2), "a next state is unknown"),
        ):
            for s, a in np.argwhere(wrong)[:1].tolist():
                raise BadPair(s, a, fault.format(totals[s, a]))
        if start.shape != (self.states,) or not (
            start.min() >= 0 and abs(start.sum() - 1) < ROUNDING
        ):
            raise InputError("start must give each state a probability, and these must add up to 1")

    @classmethod
    def tabulate(
        cls,
        outcomes: Callable[[int, int], Iterable[Outcome]],
        start: Floats,
        actions: int,
        gamma: float = 1.0,
    ) -> "MDP":
        """Build the table from `outcomes(state, action)`. `start` gives the states their shape."""
        counts, listed, width = [], array("d"), 1
        for s, a in product(range(start.size), range(actions)):
            merged = _merged(outcomes(s, a))
            counts.append(len(merged))
            for (next_state, reward), probability in merged.items():
                listed.extend((probability, next_state, reward))
            if len(merged) >= width:
                check_size(start.size * actions, width := len(merged))
        used = np.arange(width) < np.reshape(counts, (-1, actions, 1))
        return cls._padded(used, np.reshape(listed, (-1, 3)).T, start, gamma)

    @classmethod
    def packed(
        cls, probability: Floats, next_state: Any, reward: Floats, start: Floats, gamma: float = 1.0
    ) -> "MDP":
        """From tables with impossible outcomes anywhere. `start` gives the states their shape."""
        possible = probability != 0
        counts = possible.sum(axis=2, keepdims=True)
        columns = [table[possible] for table in (probability, next_state, reward)]
        return cls._padded(np.arange(max(1, counts.max())) < counts, columns, start, gamma)

    @classmethod
    def _padded(cls, used: Flags, columns: Any, start: Floats, gamma: float) -> "MDP":
        """`columns` are the probabilities, next states and rewards for the places that are used."""
        tables = np.zeros(used.shape), np.full(used.shape, TERMINAL), np.zeros(used.shape)
        for table, column in zip(tables, columns, strict=True):
            table[used] = column
        return cls(*tables, start.ravel(), start.shape, gamma)

    @property
    def actions(self) -> int:
        return self.probability.shape[1]

    @cached_property
    def mean_reward(self) -> Floats:
        return (self.probability * self.reward).sum(axis=2)

    @property
    def is_large(self) -> bool:
        """Whether compiled loops save more time than it takes to load them."""
        return self.states > MAX_DENSE

    @cached_property
    def always_ends(self) -> bool:
        """Whether episodes end whatever the policy."""
        return not self.stays_for_ever(np.ones((self.states, self.actions), bool)).any()

    @cached_property
    def can_idle(self) -> bool:
        """Whether play can go on for ever without any reward or cost."""
        return bool(self.idle.any())

    @cached_property
    def idle(self) -> Flags:
        """The pairs by which play can go on for ever without any reward or cost."""
        return self.stays_for_ever(self.mean_reward == 0)

    @cached_property
    def safe(self) -> Flags:
        """The pairs after which a total reward can be sure to be finite."""
        anything = np.ones((self.states, self.actions), bool)
        if self.gamma < 1 or self.always_ends:
            return anything
        return self.surely_reaching(np.asarray(self.idle.any(axis=1)), anything)

    @cached_property
    def digest(self) -> str:
        parts = self.probability, self.next_state, self.reward, self.start
        data = b"".join(part.tobytes() for part in (*parts, self.seen_as) if part is not None)
        return hashlib.sha256(data + repr((self.shape, self.gamma)).encode()).hexdigest()

    @cached_property
    def finished(self) -> Flags:
        """The states where nothing more can happen, such as a table's rows for a wall or a goal."""
        stays = np.arange(self.states)[:, None, None] == self.next_state
        idle = (stays | (self.next_state == TERMINAL)) & (self.reward == 0)
        return np.asarray((idle | (self.probability == 0)).all(axis=(1, 2)))

    def reachable(self, policy: Floats) -> Flags:
        """The states that a dealt game can come to."""
        from scipy.sparse.csgraph import dijkstra

        dealt = np.flatnonzero(self.start)
        return np.isfinite(dijkstra(self.transitions(policy), indices=dealt, min_only=True))

    def stays_for_ever(self, allowed: Flags) -> Flags:
        """The allowed pairs from which allowed pairs can keep an episode from ever ending."""
        may_end = ((self.next_state == TERMINAL) & (self.probability > 0)).any(axis=2)
        return self._closed(allowed & ~may_end)

    def towards(self, goal: Flags, allowed: Flags) -> Ints:
        """For each state, an allowed action that may bring a goal or the end nearer; else −1.

        Of several it is the one that does so on average: a rare slip forwards could take for ever.
        """
        ahead = self._distances(goal, allowed)[self.next_state]
        ahead = np.where((self.probability > 0) & allowed[..., None], ahead, np.inf)
        nearest = ahead.min(axis=2)
        mean = np.einsum("sak,sak->sa", self.probability, ahead.clip(max=self.states + 1))
        mean[nearest > nearest.min(axis=1, keepdims=True)] = np.inf
        return np.where(np.isfinite(nearest.min(axis=1)), mean.argmin(axis=1), -1)

    def surely_reaching(self, goal: Flags, allowed: Flags) -> Flags:
        """The allowed pairs from which allowed pairs can reach a goal or the end for certain."""
        while True:
            hopeful = np.isfinite(self._distances(goal, allowed)[:-1, None])
            if not (allowed & ~hopeful).any():
                return allowed
            allowed = self._closed(allowed & hopeful)

    def trapped(self, policy: Floats) -> Flags:
        """The states from which a [state, action] table of probabilities cannot reach the end."""
        nowhere = np.zeros(self.states, bool)
        return nowhere if self.always_ends else np.isinf(self._distances(nowhere, policy > 0)[:-1])

    def leads_to(self, goal: Flags, policy: Floats) -> Flags:
        return (
            np.isfinite(self._distances(goal, policy > 0, end=False)[:-1]) if goal.any() else goal
        )

    @cached_property
    def undiscounted(self) -> "MDP":
        return self if self.gamma == 1 else replace(self, gamma=1.0)

    def transitions(self, policy: Floats) -> Any:
        """[state, next state], as a sparse matrix."""
        from scipy.sparse import csr_array

        chance = policy[..., None] * self.probability
        used = (chance > 0) & (self.next_state != TERMINAL)
        places = np.nonzero(used)[0].astype(np.int32), self.next_state[used].astype(np.int32)
        return csr_array((chance[used], places), shape=(self.states, self.states))

    @cached_property
    def can_go_on(self) -> Flags:
        """The pairs that do not always end the game."""
        return np.asarray(((self.next_state != TERMINAL) & (self.probability > 0)).any(axis=2))

    def _steps(self, allowed: Flags) -> tuple[Ints, Ints]:
        """The pair and the next state of each step that is allowed. The end is numbered last."""
        pairs = np.flatnonzero(allowed)
        rows, outcomes = np.nonzero(self.probability[allowed])
        return pairs[rows], self.next_state[allowed][rows, outcomes] % (self.states + 1)

    def _distances(self, goal: Flags, allowed: Flags, end: bool = True) -> Floats:
        """The fewest steps from each state, and last from the end, to a goal or the end."""
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import dijkstra

        (pairs, after), size = self._steps(allowed), self.states + 1
        edges = after.astype(np.int32), (pairs // self.actions).astype(np.int32)
        backwards = csr_array((np.ones(len(pairs)), edges), shape=(size, size))
        sources = np.flatnonzero(np.append(goal, end))
        return dijkstra(backwards, indices=sources, unweighted=True, min_only=True)

    def _closed(self, allowed: Flags) -> Flags:
        """The most allowed pairs that never lead to a state with none of them."""
        kept, left = allowed.flatten(), allowed.sum(axis=1)
        if count := int(np.count_nonzero(left == 0)):
            pairs, after = self._steps(allowed)
            firsts = np.append(0, np.bincount(after, minlength=self.states).cumsum())
            peel = _compiled_peel() if self.is_large else _peel
            peel(kept, left, left.argsort(), count, firsts, pairs[after.argsort()])
        return kept.reshape(allowed.shape)


@dataclass(frozen=True)
class Untabulated(Sized):
    """Stands for the table of a game that can only be played. It can be learned, not solved."""

    shape: tuple[int, ...]
    actions: int
    gamma: float
    reason: str
    always_ends = False


def check_size(pairs: int, outcomes: int) -> None:
    """`outcomes` is the most that any pair has, since the table gives each pair that much room."""
    if pairs > MAX_PAIRS or pairs * outcomes > MAX_OUTCOMES:
        raise InputError(
            f"the game is too large: the limit is {MAX_PAIRS:,} pairs of a state and an action, "
            f"and {MAX_OUTCOMES:,} for those pairs times the most outcomes that one of them has"
        )


def _peel(kept: Flags, left: Ints, waiting: Ints, count: int, firsts: Ints, pairs: Ints) -> None:
    """Drop the pairs that lead to a waiting state. A state that has none `left` then waits too."""
    actions = len(kept) // len(left)
    while count:
        count -= 1
        state = waiting[count]
        for pair in pairs[firsts[state] : firsts[state + 1]]:
            if kept[pair]:
                kept[pair] = False
                left[pair // actions] -= 1
                if left[pair // actions] == 0:
                    waiting[count] = pair // actions
                    count += 1


@cache
def _compiled_peel() -> Callable[..., None]:
    from sum21lib.support.compiled import kernel

    return kernel(_peel)


def _merged(outcomes: Iterable[Outcome]) -> dict[tuple[int, float], float]:
    """The probability of each next state and reward."""
    total: dict[tuple[int, float], float] = {}
    for probability, next_state, reward in outcomes:
        if probability != 0:
            total[next_state, reward] = total.get((next_state, reward), 0) + probability
    return total
