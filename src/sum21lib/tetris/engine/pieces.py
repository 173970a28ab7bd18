"""The seven pieces, and a table of every way to drop each one."""

import numpy as np
from numpy.typing import NDArray

from sum21lib.support.lanes import LANES

WIDTH = 10
FULL_ROW = (1 << WIDTH) - 1
"""A row is a number whose bit c is set when column c is full."""

_PICTURES = {
    "I": ["####"],
    "O": ["##", "##"],
    "T": [".#.", "###"],
    "S": [".##", "##."],
    "Z": ["##.", ".##"],
    "J": ["#..", "###"],
    "L": ["..#", "###"],
}
PIECES = tuple(_PICTURES)
PIECE_COUNT = len(PIECES)


def _rotations(picture: list[str]) -> list[NDArray[np.bool_]]:
    cells = np.array([[mark == "#" for mark in line] for line in picture])
    turns = [np.rot90(cells, -turn)[::-1] for turn in range(4)]
    period = next((n for n in (1, 2) if np.array_equal(turns[n], turns[0])), 4)
    return turns[:period]


SHAPES = [_rotations(picture) for picture in _PICTURES.values()]
"""[piece][distinct clockwise rotation][row from the bottom, column]."""


def entry_column(piece: int) -> int:
    """Where a piece's left edge is when it appears at the top centre."""
    return (WIDTH - SHAPES[piece][0].shape[1]) // 2


def _bit_rows(cells: NDArray[np.bool_], column: int) -> list[int]:
    rows = cells @ (1 << np.arange(cells.shape[1])) << column
    return [*rows, 0, 0, 0][:4]


# Rows of PLACEMENTS. Its first four hold the piece's own rows as bits, from the bottom.
TALL, PIECE, ROTATION, COLUMN = range(4, 8)
MAX_PLACEMENTS = -(-34 // LANES) * LANES


def _placements() -> tuple[NDArray[np.int16], NDArray[np.int64]]:
    table = np.zeros((PIECE_COUNT, MAX_PLACEMENTS, 8), np.int16)
    counts = []
    for piece, rotations in enumerate(SHAPES):
        ways = [
            [*_bit_rows(cells, column), len(cells), piece, rotation, column]
            for rotation, cells in enumerate(rotations)
            for column in range(WIDTH - cells.shape[1] + 1)
        ]
        counts.append(len(ways))
        table[piece] = ways + ways[-1:] * (MAX_PLACEMENTS - len(ways))  # Fill the spare lanes.
    return np.ascontiguousarray(table.reshape(-1, 8).T), np.array(counts)


PLACEMENTS, PLACEMENT_COUNTS = _placements()
"""A placement is a column of this table; a piece's start at piece × MAX_PLACEMENTS."""

TALLEST = PLACEMENTS[TALL].reshape(PIECE_COUNT, -1).max(axis=1).astype(np.int64)

_NUMBERS = {tuple(key): at for at, key in list(enumerate(PLACEMENTS[PIECE:].T.tolist()))[::-1]}


def find_placement(piece: int, rotation: int, column: int) -> int | None:
    """None if the piece would cross a wall."""
    return _NUMBERS.get((piece, rotation % len(SHAPES[piece]), column))


def _entry(piece: int) -> list[int]:
    upper, lower, *_ = _bit_rows(SHAPES[piece][0][::-1], entry_column(piece))
    return [upper | lower, lower]


ENTRY = np.array([_entry(piece) for piece in range(PIECE_COUNT)], np.int16)
"""The cells of the top row, and of the one below, that a piece passes through as it appears."""
