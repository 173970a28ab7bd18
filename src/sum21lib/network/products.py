"""The product of two small matrices, at the processor's full speed.

At the sizes of our layers BLAS reaches a quarter to nine tenths of this, and would leave the biases
and the ReLU to further passes. Every sum runs in the same order, whichever loop below takes it.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sum21lib.support.compiled import inlined
from sum21lib.support.lanes import LANES, at_least, load, store

Singles = NDArray[np.float32]
BLOCK_ROWS = 4
NO_FLOOR = np.float32(-np.inf)

_fused = partial(inlined, fastmath={"contract"})


class Matrix(NamedTuple):
    """Entry [i, j] is `numbers[i × down + j × across]`."""

    numbers: Singles
    down: int
    across: int


@inlined
def index(i: int) -> Any:
    """numba tests a signed index for being negative, which keeps loops from using vectors."""
    return np.uint64(i)


@inlined
def add(total: Singles, at: int, part: Singles, part_at: int, count: int) -> None:
    """total[at : at + count] += part[part_at : part_at + count]"""
    grouped = count - count % LANES
    for j in range(0, grouped, LANES):
        store(
            total[None, :],
            0,
            at + j,
            load(total[None, :], 0, at + j) + load(part[None, :], 0, part_at + j),
        )
    for j in range(grouped, count):
        total[index(at + j)] += part[index(part_at + j)]


@_fused
def multiply(
    out: Singles, start: Matrix, a: Matrix, b: Singles, shape: tuple[int, int, int], floor: Any
) -> None:
    """out = max(start + a b, floor). `out` and `b` lie by rows, and `start` may be `out`."""
    rows, depth, width = shape
    blocked_rows, blocked_width = rows - rows % BLOCK_ROWS, width - width % LANES
    for i in range(0, blocked_rows, BLOCK_ROWS):
        for j in range(0, blocked_width, 2 * LANES):
            _block(out, start, a, b, shape, floor, i, j, min(j + LANES, blocked_width - LANES))
        for j in range(blocked_width, width):  # Four rows side by side hide each other's waits.
            w, x, y, z = _four(start, i, j)
            for k in range(depth):
                (p, q, r, s), factor = _four(a, i, k), b[index(k * width + j)]
                w, x, y, z = w + p * factor, x + q * factor, y + r * factor, z + s * factor
            for d, total in enumerate((w, x, y, z)):
                out[index((i + d) * width + j)] = floor if total < floor else total
    for i in range(blocked_rows, rows):
        for j in range(width):
            total = _entry(start, i, j)
            for k in range(depth):
                total += _entry(a, i, k) * b[index(k * width + j)]
            out[index(i * width + j)] = floor if total < floor else total


@_fused
def _block(
    out: Singles,
    start: Matrix,
    a: Matrix,
    b: Singles,
    shape: tuple[int, int, int],
    floor: Any,
    i: int,
    left: int,
    right: int,
) -> None:
    """Four rows of two groups of columns, whose sums stay in registers."""
    _, depth, width = shape
    w, x, y, z = _four_groups(start, i, left)
    e, f, g, h = _four_groups(start, i, right)
    for k in range(depth):
        p, q, r, s = _four(a, i, k)
        first, second = (
            load(b[None, :], 0, k * width + left),
            load(b[None, :], 0, k * width + right),
        )
        w, x, y, z = w + first * p, x + first * q, y + first * r, z + first * s
        e, f, g, h = e + second * p, f + second * q, g + second * r, h + second * s
    _put(out, i * width + left, width, floor, w, x, y, z)
    _put(out, i * width + right, width, floor, e, f, g, h)


@inlined
def _entry(matrix: Matrix, i: int, j: int) -> np.float32:
    return matrix.numbers[index(i * matrix.down + j * matrix.across)]


@inlined
def _four(m: Matrix, i: int, j: int) -> tuple[np.float32, ...]:
    return _entry(m, i, j), _entry(m, i + 1, j), _entry(m, i + 2, j), _entry(m, i + 3, j)


@inlined
def _four_groups(m: Matrix, i: int, j: int) -> tuple[Any, ...]:
    flat, at = m.numbers[None, :], i * m.down + j
    return (
        load(flat, 0, at),
        load(flat, 0, at + m.down),
        load(flat, 0, at + 2 * m.down),
        load(flat, 0, at + 3 * m.down),
    )


@inlined
def _put(out: Singles, at: int, down: int, floor: Any, w: Any, x: Any, y: Any, z: Any) -> None:
    store(out[None, :], 0, at, at_least(w, floor))
    store(out[None, :], 0, at + down, at_least(x, floor))
    store(out[None, :], 0, at + 2 * down, at_least(y, floor))
    store(out[None, :], 0, at + 3 * down, at_least(z, floor))
