"""Place the cells of a grid or an array, whichever way it lies, is padded or is flattened."""

from collections.abc import Sequence
from itertools import accumulate, permutations, product
from math import prod
from operator import mul
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sum21lib.errors import InputError
from sum21lib.games.tables import cells
from sum21lib.games.tables.cells import (
    ASK_FOR_RULES,
    CHOICE,
    LONGEST_SIDE,
    Layer,
    NotATable,
    ReadOptions,
    WrongSize,
)
from sum21lib.games.tables.formats import MAX_CELLS
from sum21lib.mdp import solve

PADDINGS = {"end": 0, "start": 1}
"""For each place that a spare line may have, the index of card 1 or of sum 1."""
SMOOTHER, MIN_TELLING = 0.85, 15
"""A flat table is folded only if one order leaves it at most this rough beside the next best,
and if this many of its cells differ from the usual one."""

Labels = Sequence[int] | None


def array_of(content: Any) -> np.ndarray:
    """A numeric array becomes floats. Lists become objects, or one long string would widen all."""
    try:
        array = content if isinstance(content, np.ndarray) else np.array(content, dtype=object)
    except ValueError:
        raise InputError("the rows of the table differ in length") from None
    if array.size > MAX_CELLS or not array.size or array.dtype.kind not in "biufUSO":
        raise NotATable(f"an array of shape {array.shape} and type {array.dtype.name} is no table")
    if array.dtype.kind in "biuf":
        return np.asarray(array, dtype=float)
    values = array.ravel().tolist()
    if any(isinstance(value, list | tuple | np.ndarray) for value in values):
        raise InputError("the rows of the table differ in length")
    return np.array(list(map(cells.cell_of, values)), dtype=object).reshape(array.shape)


def array_layers(array: np.ndarray, options: ReadOptions, notes: list[str]) -> list[Layer]:
    """Read one grid, or one for each action. Axes of equal size are taken in our own order."""
    given = array.shape
    if given not in (options.shape, (*options.shape, 2)):
        array = _unflattened(array.squeeze(), options.shape, notes)
    if array.ndim == 2:
        stack = array[None]
    elif array.ndim == 3 and 2 in array.shape:
        stack = np.moveaxis(array, next(k for k in (2, 0, 1) if array.shape[k] == 2), 0)
    else:
        stack = np.empty((0, 0, 0))
    sides = stack.shape[1:]
    if (
        min(sides) < min(options.shape)
        or max(sides) < max(options.shape)
        or max(sides) > LONGEST_SIDE
    ):
        fault = (
            f"expected an array of shape {options.shape} or {(*options.shape, 2)} with its axes "
            f"in any order, not {given}"
        )
        raise (
            WrongSize(fault, sides)
            if 5 <= min(sides) <= max(sides) <= LONGEST_SIDE
            else NotATable(fault)
        )
    return place(stack, None, None, ["dealer"] if sides == options.shape else [], 0, options, notes)


def place(
    stack: np.ndarray,
    down: Labels,
    across: Labels,
    corner: list[str],
    lines: ArrayLike,
    options: ReadOptions,
    notes: list[str],
) -> list[Layer]:
    """Give a card and a sum to each cell of [layer, row, column]. `corner` names the axes."""
    shape, lines = options.shape, np.broadcast_to(lines, stack.shape[1:])
    tops = max(down or [stack.shape[1]]), max(across or [stack.shape[2]])
    if tops[0] != tops[1] and (
        shape[1] - shape[0] > 1 or (shape[0] < shape[1] and down and across)
    ):
        dealer_down = tops[0] < tops[1]
    elif corner:
        dealer_down = corner[0] == "dealer"
    else:
        raise InputError("the grid could lie either way: write dealer/player in its corner")
    if not dealer_down:
        stack, lines, down, across = stack.swapaxes(1, 2), lines.T, across, down

    labels = [down, across]
    if None in labels and any(
        each == list(range(n)) for each, n in zip(labels, shape, strict=True)
    ):
        labels = [None, None] if stack.shape[1:] == shape else labels  # pandas counts from 0.
    # Labels from 0 to one past the end may be mere indices, which hide the padding.
    unknown = [each in (None, list(range(n + 1))) for each, n in zip(labels, shape, strict=True)]
    extra = [stack.shape[1 + axis] - shape[axis] if unknown[axis] else 0 for axis in (0, 1)]
    firsts = (
        _first_indices(_codes(stack), extra, None not in labels, options) if any(extra) else (0, 0)
    )
    for what, first, more in zip(("card", "sum"), firsts, extra, strict=True):
        if more > 0 and first != 1:
            notes.append(f"the table is padded, and {what} 1 was taken to be at index {first}")
    keep = tuple(
        slice(first, first + n if free else None)
        for first, n, free in zip(firsts, shape, unknown, strict=True)
    )
    dealers, players = (
        np.arange(1, n + 1) if free else np.array(each)
        for each, n, free in zip(labels, shape, unknown, strict=True)
    )
    names = [CHOICE] if len(stack) == 1 else ["0", "1"]
    return [
        Layer(name, dealers[:, None], players, grid[keep], lines[keep])
        for name, grid in zip(names, stack, strict=True)
    ]


def _first_indices(
    codes: np.ndarray, extra: list[int], labelled: bool, options: ReadOptions
) -> tuple[int, ...]:
    """The indices of card 1 and sum 1, given the lines that each axis has too many."""
    sizes = codes.shape[1:]
    cards, sums = (_offsets(codes, axis, extra[axis]) for axis in (0, 1))
    if not (cards and sums):
        raise WrongSize(
            f"expected a grid of {options.shape[0]} cards by {options.shape[1]} sums, but found "
            f"{sizes[0]} by {sizes[1]}{ASK_FOR_RULES}",
            sizes,
        )

    def window(firsts: tuple[int, ...]) -> np.ndarray:
        ends = np.subtract(sizes, extra) + firsts
        return codes[:, firsts[0] : ends[0], firsts[1] : ends[1]]

    pairs: list[tuple[int, ...]] = list(product(cards, sums))
    if all(extra):  # One table counts both of its axes from the same number.
        pairs = [pair for pair in pairs if pair[0] == pair[1]] or pairs
    if labelled and not options.padding:
        pairs = pairs[-1:]
    is_clear = all(np.array_equal(window(pairs[0]), window(pair)) for pair in pairs)
    if is_clear and window(pairs[0]).shape == (1, *options.shape) and np.isin(codes, (0, 1)).all():
        # A strategy shows so little that a far better fit elsewhere leaves the question open.
        best, every = solve(options.game).policy, product(*(range(more + 1) for more in extra))
        apart = {pair: np.count_nonzero(window(pair) != best) for pair in every}
        apart = {pair: min(count, best.size - count) for pair, count in apart.items()}
        is_clear = bool(apart[pairs[0]] <= 2 * min(apart.values()) + 4)
    if is_clear:
        return pairs[-1]
    if options.padding:
        return tuple(min(more, PADDINGS[options.padding]) for more in extra)
    raise WrongSize(
        f"the table is {sizes[0]} by {sizes[1]}, and does not show where its padding is: remove "
        "that, or give --padding start if index 1 means 1, or --padding end if index 0 does "
        "(in Python, padding)",
        sizes,
    )


def _offsets(codes: np.ndarray, axis: int, extra: int) -> list[int]:
    """Where an axis may begin. Padding shows as lines that hold one value throughout."""
    lines = np.moveaxis(codes, axis + 1, 0).reshape(codes.shape[axis + 1], -1)
    plain, count = (lines == lines[:, :1]).all(axis=1), len(lines) - extra
    fit = [k for k in range(extra + 1) if plain[:k].all() and plain[k + count :].all()]
    if len(codes) == 1:
        void = (lines == -1).all(axis=1)
        if void.any():
            return [k for k in fit if not void[k : k + count].any()] or fit
        if axis == 1 and extra == 1:
            fit = []  # A strategy sticks on the highest sum, and often on the lowest.
    return [0, 1] if extra == 1 and not fit else fit


def _codes(array: np.ndarray) -> np.ndarray:
    """Numbers to compare cells by: an action's own, and −1 for a blank or any other text."""
    if array.dtype == object:
        found = [cells.action(c) if isinstance(c, str) else c for c in array.ravel().tolist()]
        array = np.array(found, dtype=float).reshape(array.shape)
    return np.nan_to_num(array, nan=-1).clip(-1e9, 1e9)


def _roughness(codes: np.ndarray) -> float:
    """The mean squared difference between states that are up to three cards or sums apart."""
    gaps = (x[step:] - x[:-step] for x in (codes, codes.swapaxes(0, 1)) for step in (1, 2, 3))
    return sum(float(np.mean(gap**2)) for gap in gaps if gap.size)


def _unflattened(array: np.ndarray, shape: tuple[int, int], notes: list[str]) -> np.ndarray:
    """Undo a flattening. Neighbouring states have like values, which shows the order of axes."""
    cuts, codes = set(accumulate(array.shape, mul)), _codes(array)
    kinds = [(), (2,)] if array.shape[-1:] == (2,) or not np.isin(codes, (0, 1)).all() else [()]
    ways = []
    for more_cards, more_sums, actions in product((0, 1), (0, 1), kinds):
        axes = (shape[0] + more_cards, shape[1] + more_sums, *actions)
        for order in permutations(range(len(axes))) if prod(axes) == array.size else ():
            sizes = [axes[k] for k in order]
            if cuts <= set(accumulate(sizes, mul)) and len(sizes) > array.ndim:
                folded = codes.reshape(sizes).transpose(np.argsort(order))
                ways.append((_roughness(folded), order, sizes))
    if not ways:
        return array
    (rough, order, sizes), *others = sorted(ways)
    telling = np.count_nonzero(codes != np.median(codes))
    if others and telling and (rough > SMOOTHER * others[0][0] or telling < MIN_TELLING):
        raise InputError(
            f"a flat table of shape {array.shape} does not show the order of its cells: "
            f"save it in the shape {shape} or {(*shape, 2)}"
        )
    axis_names = ", ".join(("card", "sum", "action")[k] for k in order)
    notes.append(f"the flat table was read in the order {axis_names}")
    return array.reshape(sizes).transpose(np.argsort(order))
