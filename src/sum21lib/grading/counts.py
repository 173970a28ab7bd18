"""Test how often things happened against their exact chances.

Every test is a likelihood ratio, which under the true chances ever passes 1/α with probability
at most α (Ville's inequality). So it holds however the calls were chosen, as by a learner that
has seen the earlier ones, and however often we look.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from sum21lib.mdp import Floats

IMPOSSIBLE = 1e-12
"""A smaller chance is rounding."""
TILTS = np.outer([-1, 1], 2.0 ** np.arange(-7, 4)).ravel()
"""The alternatives to an event's chance: each adds this to its log-odds in every cell."""

Place = dict[int, int]
"""Some of a table's cells: the index on each axis that is not pooled."""


class Event(NamedTuple):
    """Something that a call may do. The arrays have an entry for each cell."""

    words: Callable[[Place], str]
    """Such as "Sticking on 17 drew"."""
    seen: Floats
    calls: Floats
    chance: Floats
    pools: bool = True
    """Whether it is the same thing in every cell, so that their counts may be added up."""


class Deviation(NamedTuple):
    """How far one count is from what the rules give, and a sentence that says so."""

    surprise: float
    """A log likelihood ratio, less the log of the number of tests that it was picked from."""
    text: str


def deviations(events: Sequence[Event]) -> list[Deviation]:
    """The most surprising count of each event, most surprising first.

    Under the true chances, any of them passes log(1/α) with probability at most α.
    """
    tested = [event for event in events if event.calls.any()]
    found = [max(_poolings(event), key=lambda each: each.surprise) for event in tested]
    found.sort(key=lambda each: -each.surprise)
    return [Deviation(surprise - np.log(len(found)), text) for surprise, text in found]


def log_likelihood(counts: Floats, chances: Floats) -> float:
    """An impossible outcome costs much, but not all, so that wrong rules can still be ranked."""
    seen = counts > 0
    return float((counts[seen] * np.log(np.maximum(chances[seen], IMPOSSIBLE))).sum())


def _poolings(event: Event) -> Iterator[Deviation]:
    """The worst count in all, along each axis, and cell by cell."""
    words, seen, calls, chance, pools = event
    ratios = TILTS * seen[..., None] - calls[..., None] * np.log1p(
        np.clip(chance, 0, 1)[..., None] * np.expm1(TILTS)
    )
    axes = tuple(range(seen.ndim))
    poolings = dict.fromkeys([(), *combinations(axes, 1), axes] if pools else [axes])
    for kept in poolings:
        pooled = tuple(axis for axis in axes if axis not in kept)
        happened, tried, due = (each.sum(pooled) for each in (seen, calls, calls * chance))
        surprise = np.logaddexp.reduce(ratios.sum(pooled), axis=-1)
        surprise -= np.log(len(TILTS) * len(poolings) * surprise.size)
        never = (happened > 0) & (due <= IMPOSSIBLE * tried)
        surprise = np.select([never, tried == 0], [np.inf, -np.inf], surprise)
        worst = np.unravel_index(surprise.argmax(), surprise.shape)
        place = {axis: int(index) for axis, index in zip(kept, worst, strict=True)}
        tally = f"in {happened[worst]:,.0f} of {tried[worst]:,.0f} calls"
        expected = _about(due[worst], tried[worst])
        text = f"{words(place)} {tally}; the rules give {expected}."
        yield Deviation(float(surprise[worst]), text)


def _about(due: float, calls: float) -> str:
    if due <= IMPOSSIBLE * calls:
        return "none"
    return f"about {due:,.0f}" if due >= 1 else f"about {due:.1g}"
