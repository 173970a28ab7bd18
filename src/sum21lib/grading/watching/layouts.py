"""Work out which entry of a table belongs to which state and action, from where it changes."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import combinations, permutations, product
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from sum21lib.grading.watching.atoms import Path

Pair = tuple[Path, int]
"""The parts of a state, and the number of an action."""
ACTION, HALF, ROW, COLUMN = -1, -2, -3, -4
KEPT, REORDERED, GOOD = 2, 3, 0.9
MIN_FITTED, MAX_REORDERED = 12, 10
WIDTHS = (4, 5, 6, 8, 10, 12)


class Sample(NamedTuple):
    """Entries that changed after a step, the one that moved furthest first."""

    changed: list[Path]
    now: Pair
    episode: set[Pair]
    is_last: bool
    """At an episode's end Monte Carlo may move any of its pairs, and the last one least of all."""


class Index(NamedTuple):
    """One position in the way to an entry."""

    of: Callable[[Path, int], Any]
    uses: frozenset[Any]
    """The parts of the state, or ACTION; or HALF, where it chooses between two tables."""


class Layout(NamedTuple):
    indices: tuple[Index, ...]

    def path(self, state: Path, action: int) -> Path:
        """A HALF stands there as the values that it takes."""
        return tuple(index.of(state, action) for index in self.indices)

    def paths(self, state: Path, action: int) -> list[Path]:
        """One for each table."""
        path = self.path(state, action)
        for k, index in enumerate(self.indices):
            if HALF in index.uses:
                return [(*path[:k], half, *path[k + 1 :]) for half in path[k]]
        return [path]

    def uses(self, part: int) -> bool:
        return any(part in index.uses for index in self.indices)


def find_layout(samples: list[Sample], played: set[Pair], actions: Sequence[Any]) -> Layout | None:
    """None unless nearly all changes fall on pairs that were played, with an entry for each."""
    [(length, _)] = Counter(len(path) for each in samples for path in each.changed).most_common(1)
    samples = [each for each in samples if all(len(path) == length for path in each.changed)]
    if not samples:
        return None
    options = []
    for k in range(length):
        column = [each._replace(changed=[(path[k],) for path in each.changed]) for each in samples]
        values = sorted({path[0] for each in column for path in each.changed}, key=repr)
        alone = partial(_score, samples=column, played=played)
        found = [
            _in_its_order(Layout((index,)), len(actions), alone).indices[0]
            for index in _for_actions(values, actions)
        ]
        for some in (_for_states(values, column, played), _for_squares(played)):
            ranked = sorted(some, key=lambda index: -alone(Layout((index,))))
            found += ranked[:KEPT]
        if len(values) == 2:
            found.append(Index(partial(_always, tuple(values)), frozenset([HALF])))
        options.append(found)
    layouts = [Layout(each) for each in product(*options) if _uses_each_once(each)]
    layouts = [each for each in layouts if _tells_states_apart(each, played)]
    # A learner that only ever updates one action has a Q all the same.
    with_action = [each for each in layouts if each.uses(ACTION)]
    score = partial(_score, samples=samples, played=played)
    likeliest = sorted(with_action or layouts, key=score, reverse=True)[:REORDERED]
    if not likeliest:
        return None
    best = max((_in_its_order(each, len(actions), score) for each in likeliest), key=score)
    known = {path for pair in played for path in best.paths(*pair)}
    changed = [path for each in samples for path in each.changed]
    return best if sum(path in known for path in changed) >= GOOD * len(changed) else None


def _in_its_order(layout: Layout, actions: int, score: Callable[[Layout], float]) -> Layout:
    """Actions such as "up" may be numbered in any order. Swap two for as long as that helps."""
    for k, index in enumerate(layout.indices):
        if index.uses == {ACTION} and actions <= MAX_REORDERED:
            options = [layout]
            for a, b in combinations(range(actions), 2):
                order = [index.of((), each) for each in range(actions)]
                order[a], order[b] = order[b], order[a]
                swapped = index._replace(of=partial(_action, order))
                options.append(Layout((*layout.indices[:k], swapped, *layout.indices[k + 1 :])))
            if (best := max(options, key=score)) is not layout:
                return _in_its_order(best, actions, score)
    return layout


def _score(layout: Layout, samples: list[Sample], played: set[Pair]) -> float:
    paths = {pair: layout.paths(*pair) for pair in played}
    owners: dict[Path, set[Pair]] = {}
    for pair in played:
        for path in paths[pair]:
            owners.setdefault(path, set()).add(pair)
    total = 0.0
    for changed, now, episode, is_last in samples:
        total += not is_last and any(path in changed for path in paths[now])
        for path in changed:
            if path in owners:
                total += (1 + (not owners[path].isdisjoint(episode))) / len(changed)
    # Two tables fit whatever one does, so they, and rows and columns, must fit clearly better.
    return total * (0.95 if layout.uses(HALF) or layout.uses(ROW) or layout.uses(COLUMN) else 1)


def _for_states(values: list[Any], column: list[Sample], played: set[Pair]) -> Iterator[Index]:
    """A constant, or one part of the state, which may count from another number."""
    if len(values) == 1:
        yield Index(partial(_always, values[0]), frozenset())
    numeric = all(isinstance(value, Real) for value in values)
    for j, parts in enumerate(zip(*{state for state, _ in played}, strict=False)):
        if len({*parts}) > 1:
            counts = numeric and all(isinstance(part, Real) for part in parts)
            shifts = [0]
            if counts:
                apart = Counter(
                    path[0] - each.now[0][j] for each in column for path in each.changed
                )
                shifts += [-1, 1, -min(parts), 1 - min(parts), apart.most_common(1)[0][0]]
            for shift in dict.fromkeys(shifts):
                yield Index(partial(_part, j, shift), frozenset([j]))
    if numeric:
        # A lone change is surely a played pair's. Under traces, the largest usually is.
        singles = [each for each in column if len(each.changed) == 1]
        for samples in ([each for each in singles if len(each.episode) == 1], singles, column):
            yield from _flattened(samples)


def _for_squares(played: set[Pair]) -> Iterator[Index]:
    """A square's number may be kept as its row and its column."""
    if all(len(state) == 1 and isinstance(state[0], int) for state, _ in played):
        for width, (k, part) in product(WIDTHS, enumerate((ROW, COLUMN))):
            yield Index(partial(_row_or_column, width, k), frozenset([part]))


def _for_actions(values: list[Any], actions: Sequence[Any]) -> Iterator[Index]:
    """The action itself, its number, or with two actions any two values."""
    orders: list[Sequence[Any]] = [actions, range(len(actions))]
    if len(actions) == 2 and len(values) <= 2:
        orders += permutations(values if len(values) == 2 else [0, 1])
    for order in dict.fromkeys(map(tuple, orders)):
        if len(actions) > 1 and {*values} <= {*order}:
            yield Index(partial(_action, order), frozenset([ACTION]))


def _always(value: Any, state: Path, action: int) -> Any:
    return value


def _part(j: int, shift: Any, state: Path, action: int) -> Any:
    return state[j] + shift if shift else state[j]


def _row_or_column(width: int, k: int, state: Path, action: int) -> Any:
    return divmod(state[0], width)[k]


def _action(order: Sequence[Any], state: Path, action: int) -> Any:
    return order[action]


def _flattened(samples: list[Sample]) -> Iterator[Index]:
    """One number for a whole state, such as 21 × dealer + player."""
    rows = [(*each.now[0], each.now[1], 1, *each.changed[0]) for each in samples]
    if len(rows) < MIN_FITTED or not all(isinstance(part, Real) for row in rows for part in row):
        return
    table = np.array(rows, float)
    for _ in range(4):  # The entry that changed may be that of an earlier step.
        fitted = np.linalg.lstsq(table[:, :-1], table[:, -1])[0]
        errors = np.abs(table[:, :-1] @ fitted - table[:, -1])
        table = table[errors <= np.quantile(errors, 0.8) + 1e-6]
    *weights, constant = fitted.round().astype(int).tolist()
    used = frozenset(j for j, weight in enumerate(weights[:-1]) if weight)
    if len(used) + bool(weights[-1]) > 1:
        yield Index(
            lambda state, action: (
                constant + sum(w * x for w, x in zip(weights, (*state, action), strict=True))
            ),
            used | ({ACTION} if weights[-1] else set()),
        )


def _uses_each_once(indices: tuple[Index, ...]) -> bool:
    used = [part for index in indices for part in index.uses]
    whole_and_part = 0 in used and (ROW in used or COLUMN in used)
    return len(used) == len({*used}) and not whole_and_part and (ACTION in used or HALF not in used)


def _tells_states_apart(layout: Layout, played: set[Pair]) -> bool:
    states = {state for state, _ in played}
    return len({layout.path(state, 0) for state in states}) == len(states)
