"""What a rule works on. Tables are [state, action], with a last row for the terminal state."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from sum21lib.mdp import Floats

Indices = NDArray[Any]
Pair = tuple[Any, Any]

FADED = 1e-12
"""A trace below this is dropped."""
LONG_LIST = 16


class Trajectory(NamedTuple):
    """Indexed by time as in Sutton and Barto: A[t] in S[t] leads to R[t + 1] and S[t + 1]."""

    S: Indices
    A: Indices
    R: Floats

    @classmethod
    def empty(cls, steps: int, index_type: Any) -> "Trajectory":
        states, actions = np.zeros((2, steps + 1), index_type)
        return cls(states, actions, np.zeros(steps + 1))


class StepSize(NamedTuple):
    """`alpha[s, a]` is `constant`, or if that is 0, c / (c − 1 + N(s, a)), but at most 1."""

    N: Floats
    constant: float
    c: float

    def __getitem__(self, pair: Pair) -> Any:  # type: ignore[override]
        count: Any = self.N[pair]
        return self.constant if self.constant else self.c / (self.c - 1 + max(count, 1.0))


class Agent(NamedTuple):
    """What every method has."""

    Q: Floats
    N: Floats
    """The rule counts its updates here, and the schedule reads them."""
    alpha: StepSize
    gamma: float


class Sizes(NamedTuple):
    """The sizes for which a rule's own memory is made."""

    pairs: tuple[int, int]
    steps: int
    features: Callable[[], Floats]
    """Gives [state, action, feature]."""
    index_type: Any
    """The type of states and actions."""


class SparseTraces(NamedTuple):
    """A table of traces that lists the pairs which have one, so that a sweep skips the rest."""

    trace: Floats
    stamp: NDArray[np.int64]
    """A pair is listed while its stamp is the current one, so that clearing costs nothing."""
    listed: Indices
    counts: NDArray[np.int64]
    """How many pairs are listed, and the current stamp."""

    @classmethod
    def blank(cls, shape: tuple[int, int], index_type: Any) -> "SparseTraces":
        listed = np.zeros((shape[0] * shape[1], 2), index_type)
        return cls(np.zeros(shape), np.zeros(shape, np.int64), listed, np.array([0, 1]))

    def __getitem__(self, pair: Pair) -> Any:  # type: ignore[override]
        trace = self.trace[pair]
        return trace if self.stamp[pair] == self.counts[1] else 0.0

    def __setitem__(self, pair: Pair, value: Any) -> None:
        if self.stamp[pair] != self.counts[1]:
            size = np.uint32(self.counts[0])
            if size >= LONG_LIST:
                size = drop_faded(self)
            (s, a), (states, actions) = pair, self.trace.shape
            self.listed[size, 0] = s + states if s < 0 else s
            self.listed[size, 1] = a + actions if a < 0 else a
            self.stamp[pair], self.counts[0] = self.counts[1], size + 1
        self.trace[pair] = value if abs(value) >= FADED else 0.0

    def pairs(self) -> Indices:
        return read_only(self.listed[: self.counts[0]])

    def clear(self) -> None:
        self.counts[0], self.counts[1] = 0, self.counts[1] + 1


def read_only(view: Any) -> Any:
    view.flags.writeable = False
    return view


def drop_faded(traces: SparseTraces) -> np.uint32:
    """Returns how many pairs are still listed."""
    kept = 0
    for i in range(traces.counts[0]):
        s, a = traces.listed[i, 0], traces.listed[i, 1]
        if traces.trace[s, a] == 0:
            traces.stamp[s, a] = 0
        else:
            traces.listed[kept, 0], traces.listed[kept, 1] = s, a
            kept += 1
    return np.uint32(kept)


class SparseFeatures(NamedTuple):
    """Weights, and for each pair the features that are not zero."""

    w: Floats
    active: Indices
    """[state, action, k]. Short rows end in features whose value is 0."""
    x: Floats
    z: Floats
    """A trace for each weight."""

    @classmethod
    def of(cls, features: Floats) -> "SparseFeatures":
        table = np.pad(features, [(0, 1), (0, 0), (0, 0)])
        width = max(1, np.count_nonzero(table, axis=-1).max())
        active = np.argsort(table == 0, axis=-1, kind="stable")[..., :width]
        x = np.ascontiguousarray(np.take_along_axis(table, active, -1))
        w, z = np.zeros((2, table.shape[-1]))
        return cls(w, np.ascontiguousarray(active, np.uint32), x, z)

    def value(self, s: int, a: int) -> float:
        """w · x(s, a)"""
        total = self.w[self.active[s, a, 0]] * self.x[s, a, 0]
        for k in range(1, self.x.shape[2]):
            total += self.w[self.active[s, a, k]] * self.x[s, a, k]
        return total


def values(sizes: Sizes) -> Floats:
    """Another table of action values, which starts as Q does."""
    return np.zeros(sizes.pairs)


def weights(sizes: Sizes) -> SparseFeatures:
    return SparseFeatures.of(sizes.features())


# A rule asks for memory of its own by annotating a parameter with one of these.
Values = Annotated[Floats, values]
Table = Annotated[Floats, lambda sizes: np.zeros(sizes.pairs)]
PerStep = Annotated[Floats, lambda sizes: np.zeros(sizes.steps + 1)]
Traces = Annotated[SparseTraces, lambda sizes: SparseTraces.blank(sizes.pairs, sizes.index_type)]
Linear = Annotated[SparseFeatures, weights]
MEMORY_KINDS = [get_args(kind)[1] for kind in (Values, Table, PerStep, Traces, Linear)]


def greedy(Q: Floats, s: int) -> int:
    """The first of the best actions."""
    best, value = 0, Q[s, 0]
    for a in range(1, Q.shape[1]):
        if Q[s, a] > value:
            best, value = a, Q[s, a]
    return best
