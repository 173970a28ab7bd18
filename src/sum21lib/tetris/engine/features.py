"""What agents see of the board after a move. docs/tetris.md defines each feature in words.

Every function measures the eight boards in `moves.boards[:, at : at + 8]`, whose rows from `reach`
up are empty. A row is a set of columns, so one operation deals with a whole row of eight boards.
"""

from collections.abc import Iterable
from enum import IntEnum, auto
from typing import Any

import numpy as np

from sum21lib.support.compiled import inlined
from sum21lib.support.lanes import Lanes, count_bits, load, spread, store
from sum21lib.tetris.engine.pieces import FULL_ROW, WIDTH


class F(IntEnum):
    """The rows of `moves.features`. Those of the SLOPES and of the STUDENT follow."""

    HOLES = 0
    LANDING_HEIGHT = auto()
    ERODED_CELLS = auto()
    ROW_TRANSITIONS = auto()
    COLUMN_TRANSITIONS = auto()
    WELLS = auto()
    BUMPINESS = auto()
    AGGREGATE_HEIGHT = auto()
    ROWS_CLEARED = auto()
    HOLE_DEPTH = auto()
    ROWS_WITH_HOLES = auto()
    DIVERSITY = auto()
    # The rest are this project's own, for the weight search.
    STEPS = auto()
    TALL_STEPS = auto()
    CLIFFS = auto()
    PITS = auto()
    DEEP_PITS = auto()
    SHAFTS = auto()
    SIDE_PITS = auto()
    O_FITS = auto()
    SZ_FITS = auto()
    JL_FITS = auto()
    T_FITS = auto()
    SPARE_FITS = auto()
    MAX_HEIGHT = auto()
    SIDE_HEIGHT = auto()
    INNER_SIDE_HEIGHT = auto()
    HEIGHT_MOMENT = auto()
    CROWDING = auto()
    TOP_COLUMNS = auto()
    HIGHEST_HOLE = auto()
    LID_ROWS = auto()
    LID_GAPS = auto()
    COVERING_ROWS = auto()
    COLUMNS_WITH_HOLES = auto()
    OPEN_ROW_FILL = auto()
    OPEN_ROW_TRANSITIONS = auto()


ALL_FEATURES = tuple(feature.name.lower() for feature in F)
FEATURES = ALL_FEATURES[: F.STEPS]
"""The twelve from the literature."""
SLOPES = tuple(f"slope_{column}" for column in range(WIDTH - 1))
"""The outline of the stack, which only a network can make use of."""
STUDENT = ("student_row_transitions", "student_column_transitions", "student_wells")
"""As snowycorn/Tetris-DQN counts them. Its network learns far less from ours."""
NAMES = (*ALL_FEATURES, *SLOPES, *STUDENT)
_FIRST_SLOPE, _FIRST_STUDENT = len(F), len(F) + len(SLOPES)

UNITS = np.where(np.arange(len(NAMES)) == F.LANDING_HEIGHT, 0.5, 1.0)
"""What one stored count is worth: landing height is kept doubled, so that it is whole."""

# How much to measure. Each level includes the ones before it.
BASIC, CLASSIC, EXTENDED, OUTLINED, EVERYTHING = range(5)


def detail_for(features: Iterable[int]) -> int:
    last = max(features, default=0)
    if last >= _FIRST_SLOPE:
        return EVERYTHING if last >= _FIRST_STUDENT else OUTLINED
    return BASIC if last <= F.WELLS else CLASSIC if last <= F.DIVERSITY else EXTENDED


_LEFT, _RIGHT = 1, 1 << WIDTH - 1
_SIDES, _INNER_SIDES = _LEFT | _RIGHT, _LEFT << 1 | _RIGHT >> 1
_PAIRS = FULL_ROW >> 1
"""Bit c stands for the neighbouring columns c and c + 1."""


@inlined
def _put(moves: Any, feature: F, at: int, values: Lanes) -> None:
    store(moves.features, feature.value, at, values)


@inlined
def _has(cells: Lanes) -> Lanes:
    """1 where the set is not empty."""
    return (cells != 0) & 1


@inlined
def _changes_along(row: Lanes) -> Lanes:
    return count_bits((row << 1 | _LEFT) ^ (row | _RIGHT << 1))


@inlined
def _holes_and_transitions(moves: Any, at: int, reach: int, height: int) -> None:
    holes = rows_with_holes = down = covered = above = spread(0)
    along = spread(2 * (height - reach))
    for level in range(reach - 1, -1, -1):
        row = load(moves.boards, level, at)
        holes += count_bits(covered & ~row)
        rows_with_holes += _has(covered & ~row)
        along += _changes_along(row)
        down += count_bits(row ^ above)
        covered |= row
        above = row
    _put(moves, F.HOLES, at, holes)
    _put(moves, F.ROWS_WITH_HOLES, at, rows_with_holes)
    _put(moves, F.ROW_TRANSITIONS, at, along)
    _put(moves, F.COLUMN_TRANSITIONS, at, down + count_bits(above ^ FULL_ROW))


@inlined
def _wells(moves: Any, at: int, reach: int) -> None:
    """Each empty cell adds the well cells at or above it in its run of empty cells.

    All ten columns keep that count at once, one binary digit of it in each variable.
    """
    ones = twos = fours = eights = sixteens = total = spread(0)
    for level in range(reach - 1, -1, -1):
        row = load(moves.boards, level, at)
        carry = (row << 1 | _LEFT) & (row >> 1 | _RIGHT)
        ones, carry = (ones ^ carry) & ~row, ones & carry
        twos, carry = (twos ^ carry) & ~row, twos & carry
        total += count_bits(ones) + 2 * count_bits(twos)
        fours, carry = (fours ^ carry) & ~row, fours & carry
        total += 4 * count_bits(fours)
        if reach - level >= 8:
            eights, sixteens = (eights ^ carry) & ~row, (sixteens | eights & carry) & ~row
            total += 8 * count_bits(eights) + 16 * count_bits(sixteens)
    _put(moves, F.WELLS, at, total)


@inlined
def _hole_depth(moves: Any, at: int, reach: int) -> None:
    depth = hanging = spread(0)
    below = spread(FULL_ROW)
    for level in range(reach):
        row = load(moves.boards, level, at)
        hanging = row & (hanging | ~below)
        depth += count_bits(hanging)
        below = row
    _put(moves, F.HOLE_DEPTH, at, depth)


@inlined
def _skyline(moves: Any, at: int, reach: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """Returns the pairs of columns that differ by at least 1, 2 and 3, and those that fall."""
    bumpiness = aggregate = covered = by1 = by2 = by3 = falls = spread(0)
    for level in range(reach - 1, -1, -1):
        covered |= load(moves.boards, level, at)
        uneven = (covered ^ covered >> 1) & _PAIRS
        aggregate += count_bits(covered)
        bumpiness += count_bits(uneven)
        by1, by2, by3 = by1 | uneven, by2 | by1 & uneven, by3 | by2 & uneven
        falls |= uneven & covered
    one, two = by1 ^ by2, by2 ^ by3
    rising, falling = _has(one & ~falls) + _has(two & ~falls), _has(one & falls) + _has(two & falls)
    _put(moves, F.BUMPINESS, at, bumpiness)
    _put(moves, F.AGGREGATE_HEIGHT, at, aggregate)
    _put(moves, F.DIVERSITY, at, _has(by1 ^ _PAIRS) + rising + falling)
    return by1, by2, by3, falls


@inlined
def _pits(steps: Lanes, falls: Lanes) -> Lanes:
    """The columns with one of these steps, or a wall, rising on both sides."""
    return ((steps & falls) << 1 | _LEFT) & (steps & ~falls | _RIGHT)


@inlined
def _surface(moves: Any, at: int, by1: Lanes, by2: Lanes, by3: Lanes, falls: Lanes) -> None:
    _put(moves, F.STEPS, at, count_bits(by1))
    _put(moves, F.TALL_STEPS, at, count_bits(by2))
    _put(moves, F.CLIFFS, at, count_bits(by3))
    _put(moves, F.PITS, at, count_bits(_pits(by1, falls)))
    _put(moves, F.DEEP_PITS, at, count_bits(_pits(by2, falls)))
    _put(moves, F.SHAFTS, at, count_bits(_pits(by3, falls)))
    _put(moves, F.SIDE_PITS, at, count_bits(_pits(by2, falls) & _SIDES))

    # The places, by their left column, where each piece can land without making a hole.
    o = flat = by1 ^ _PAIRS
    up, down = (by1 ^ by2) & ~falls, (by1 ^ by2) & falls
    s = down | flat & up >> 1
    z = up | down & flat >> 1
    j = flat | (by2 ^ by3) & ~falls | flat & down >> 1
    el = flat | (by2 ^ by3) & falls | up & flat >> 1
    t = up | down | flat & flat >> 1
    _put(moves, F.O_FITS, at, _has(o))
    _put(moves, F.SZ_FITS, at, _has(s) + _has(z))
    _put(moves, F.JL_FITS, at, _has(j) + _has(el))
    _put(moves, F.T_FITS, at, _has(t))
    _put(moves, F.SPARE_FITS, at, _has(o & o - 1) + _has(s & s - 1) + _has(z & z - 1))


@inlined
def _slopes(moves: Any, at: int, by1: Lanes, by2: Lanes, by3: Lanes, falls: Lanes) -> None:
    for column in range(WIDTH - 1):
        size = (by1 >> column & 1) + (by2 >> column & 1) + (by3 >> column & 1)
        store(moves.features, _FIRST_SLOPE + column, at, size - 2 * size * (falls >> column & 1))


@inlined
def _heights(moves: Any, at: int, reach: int, height: int) -> None:
    highest = sides = inner_sides = moment = crowding = top_columns = covered = spread(0)
    for level in range(reach - 1, -1, -1):
        covered |= load(moves.boards, level, at)
        highest += _has(covered)
        sides += count_bits(covered & _SIDES)
        inner_sides += count_bits(covered & _INNER_SIDES)
        moment += count_bits(covered) * level
        if level >= height - 4:
            crowding += count_bits(covered) * (level - height + 5)
            if level == height - 1:
                top_columns = count_bits(covered)
    _put(moves, F.MAX_HEIGHT, at, highest)
    _put(moves, F.SIDE_HEIGHT, at, sides)
    _put(moves, F.INNER_SIDE_HEIGHT, at, inner_sides)
    _put(moves, F.HEIGHT_MOMENT, at, moment)
    _put(moves, F.CROWDING, at, crowding)
    _put(moves, F.TOP_COLUMNS, at, top_columns)


@inlined
def _digging(moves: Any, at: int, reach: int) -> None:
    """What it takes to uncover the holes. Open rows are those above the highest hole."""
    covered = holed = top_holes = highest = fill = along = spread(0)
    for level in range(reach - 1, -1, -1):
        row = load(moves.boards, level, at)
        top_holes |= covered & ~row & (holed == 0)
        holed |= covered & ~row
        highest += _has(holed)
        cells = count_bits(row)
        fill += cells * cells & (holed == 0)
        along += _changes_along(row) - 2 & (holed == 0)
        covered |= row
    lid_rows = lid_gaps = covering = empty_below = spread(0)
    for level in range(reach):
        row = load(moves.boards, level, at)
        is_lid = (row & top_holes != 0) & ~(highest > level)
        lid_rows += is_lid & 1
        lid_gaps += is_lid & count_bits(row ^ FULL_ROW)
        covering += _has(row & empty_below)
        empty_below |= ~row
    _put(moves, F.HIGHEST_HOLE, at, highest)
    _put(moves, F.LID_ROWS, at, lid_rows)
    _put(moves, F.LID_GAPS, at, lid_gaps)
    _put(moves, F.COVERING_ROWS, at, covering)
    _put(moves, F.COLUMNS_WITH_HOLES, at, count_bits(holed))
    _put(moves, F.OPEN_ROW_FILL, at, fill)
    _put(moves, F.OPEN_ROW_TRANSITIONS, at, along)


@inlined
def _as_the_student_counts(moves: Any, at: int, reach: int) -> None:
    along = overhangs = wells = spread(0)
    below = in_well = spread(FULL_ROW)
    for level in range(reach):
        row = load(moves.boards, level, at)
        changes = _changes_along(row)
        along += changes & ~((changes == 2) & (row & _RIGHT == 0))
        overhangs += count_bits(row & ~below)
        in_well &= row | row << 1 & (row >> 1 | _RIGHT)
        wells += count_bits(in_well & ~row)
        below = row
    store(moves.features, _FIRST_STUDENT, at, along)
    store(moves.features, _FIRST_STUDENT + 1, at, 2 * overhangs)
    store(moves.features, _FIRST_STUDENT + 2, at, wells)


@inlined
def measure(moves: Any, at: int, reach: int, height: int, detail: int) -> None:
    """Fill in the board's features. The three that describe the move come from the drop."""
    _holes_and_transitions(moves, at, reach, height)
    _wells(moves, at, reach)
    if detail >= CLASSIC:
        _hole_depth(moves, at, reach)
        by1, by2, by3, falls = _skyline(moves, at, reach)
        if detail >= EXTENDED:
            _surface(moves, at, by1, by2, by3, falls)
            _heights(moves, at, reach, height)
            _digging(moves, at, reach)
            if detail >= OUTLINED:
                _slopes(moves, at, by1, by2, by3, falls)
            if detail >= EVERYTHING:
                _as_the_student_counts(moves, at, reach)
