"""Draws from a game's table of outcomes in constant time, by Walker's alias method."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from sum21lib.compiled import inlined, kernel
from sum21lib.control.agent import Indices
from sum21lib.mdp import MDP, TERMINAL, Floats


class Alias(NamedTuple):
    """One distribution per row. Slot k yields k with probability keep[k], or else other[k]."""

    keep: Floats
    other: Indices

    @classmethod
    def of(cls, weights: Floats) -> "Alias":
        alias = cls(np.array(weights, dtype=float, order="C"), np.zeros(weights.shape, np.uint32))
        _balance_rows(alias)
        return alias


class Simulator(NamedTuple):
    """Rows are pairs, numbered state × actions + action."""

    start: Alias
    outcome: Alias
    next_state: Indices
    reward: Floats


@lru_cache(maxsize=8)
def simulator(mdp: MDP) -> Simulator:
    pairs = mdp.states * mdp.actions
    next_state = np.where(mdp.next_state == TERMINAL, mdp.states, mdp.next_state)
    return Simulator(
        Alias.of(mdp.start[None]),
        Alias.of(mdp.probability.reshape(pairs, -1)),
        np.ascontiguousarray(next_state.reshape(pairs, -1), np.uint32),
        np.ascontiguousarray(mdp.reward.reshape(pairs, -1)),
    )


@inlined
def draw(alias: Alias, row: int | np.uint32, rng: Generator) -> np.uint32:
    point = rng.random() * alias.keep.shape[1]
    slot = np.uint32(point)
    other = alias.other[row, slot]  # Loaded before the test, which then needs no branch.
    return slot if point - slot < alias.keep[row, slot] else other


@inlined
def balance(alias: Alias, row: int) -> None:
    """Turn the weights in `keep[row]` into an alias table, in place."""
    keep, other = alias.keep[row], alias.other[row]
    size, total = len(keep), 0.0
    for k in range(size):
        total += keep[k]
    for k in range(size):
        keep[k] *= size / total
        other[k] = k
    rich = 0
    for k in range(size):
        # Each slot below 1 is filled from a slot above 1, which may then need filling itself.
        poor = k
        while poor <= k and keep[poor] < 1 and other[poor] == poor:
            while rich < size and keep[rich] <= 1:
                rich += 1
            if rich == size:
                return
            other[poor] = rich
            keep[rich] -= 1 - keep[poor]
            poor = rich


@kernel
def _balance_rows(alias: Alias) -> None:
    for row in range(len(alias.keep)):
        balance(alias, row)
