"""The rules and the features, stated cell by cell. A board is a list of rows from the floor up."""

from itertools import pairwise

PICTURES = {
    "I": "####",
    "O": "## ##",
    "T": ".#. ###",
    "S": ".## ##.",
    "Z": "##. .##",
    "J": "#.. ###",
    "L": "..# ###",
}
COLUMNS = range(10)


def cells_of(piece, rotation):
    lines = PICTURES[piece].split()[::-1]
    cells = [(y, x) for y, line in enumerate(lines) for x, mark in enumerate(line) if mark == "#"]
    for _ in range(rotation):
        cells = [(-x, y) for y, x in cells]
    low, left = min(y for y, _ in cells), min(x for _, x in cells)
    return frozenset((y - low, x - left) for y, x in cells)


def full(board, y, x):
    """Walls and floor are full, and the sky is empty."""
    return y < 0 or x not in COLUMNS or (y < len(board) and bool(board[y][x]))


def land(board, piece, rotation, column):
    """The cells where the piece comes to rest, or None if it crosses a wall."""
    cells = [(y + len(board), x + column) for y, x in cells_of(piece, rotation)]
    if any(x not in COLUMNS for _, x in cells):
        return None
    while not any(full(board, y - 1, x) for y, x in cells):
        cells = [(y - 1, x) for y, x in cells]
    return cells


def can_appear(board, piece):
    width = len(PICTURES[piece].split()[0])
    return all(y < len(board) for y, _ in land(board, piece, 0, (10 - width) // 2))


def settle(board, cells):
    """The board after the move, and its features."""
    height = len(board)
    rows = [[full(board, y, x) or (y, x) in cells for x in COLUMNS] for y in range(height)]
    levels = [y for y, _ in cells]
    cleared = [y for y in range(height) if all(rows[y]) and max(levels) < height]
    after = [row for y, row in enumerate(rows) if y not in cleared] + [[False] * 10] * len(cleared)
    return after, {
        "landing_height": min(levels) + (max(levels) - min(levels)) / 2,
        "eroded_cells": len(cleared) * sum(y in cleared for y in levels),
        "rows_cleared": len(cleared),
        **board_features(after),
    }


def student_features(board):
    """From the top down, as that project goes."""
    along = 0
    for y in range(len(board)):
        changes = sum(full(board, y, x) != full(board, y, x - 1) for x in range(11))
        along += 0 if changes == 2 and not board[y][9] else changes
    wells = [0] * 10
    for y in reversed(range(len(board))):
        for x in COLUMNS:
            if not board[y][x]:
                is_well = x > 0 and board[y][x - 1] and full(board, y, x + 1)
                wells[x] = wells[x] + 1 if is_well else 0
    roofs = sum(
        board[y][x] and not full(board, y - 1, x) for y in range(len(board)) for x in COLUMNS
    )
    return [along, 2 * roofs, sum(wells)]


def board_features(board):
    height = len(board)
    levels = range(height)
    tops = [max((y + 1 for y in levels if board[y][x]), default=0) for x in COLUMNS]
    steps = [right - left for left, right in pairwise(tops)]
    empty = [(y, x) for y in levels for x in COLUMNS if not board[y][x]]
    holes = [(y, x) for y, x in empty if y < tops[x]]

    def run(y, x, step, kind):
        return 1 + run(y + step, x, step, kind) if y in levels and board[y][x] == kind else 0

    def changes_along(y):
        return sum(full(board, y, x) != full(board, y, x - 1) for x in range(11))

    def pits(depth, columns=COLUMNS):
        walled = [99, *tops, 99]
        return sum(min(walled[x], walled[x + 2]) - tops[x] >= depth for x in columns)

    def fits(piece):
        """The leftmost columns at which the piece's underside matches the surface."""
        places = set()
        for rotation in range(4):
            cells = cells_of(piece, rotation)
            width = 1 + max(x for _, x in cells)
            under = [min(y for y, x in cells if x == part) for part in range(width)]
            for left in range(11 - width):
                if len({tops[left + x] - under[x] for x in range(width)}) == 1:
                    places.add(left)
        return len(places)

    spots = {piece: fits(piece) for piece in "OSZJLT"}
    highest_hole = max((y + 1 for y, _ in holes), default=0)
    open_rows = range(highest_hole, height)
    lids = [y for y in open_rows if any(board[y][x] for at, x in holes if at == highest_hole - 1)]
    return {
        "holes": len(holes),
        "row_transitions": sum(changes_along(y) for y in levels),
        "column_transitions": sum(
            full(board, y, x) != full(board, y - 1, x) for y in range(height + 1) for x in COLUMNS
        ),
        "wells": sum(
            run(y, x, -1, False)
            for y, x in empty
            if full(board, y, x - 1) and full(board, y, x + 1)
        ),
        "bumpiness": sum(map(abs, steps)),
        "aggregate_height": sum(tops),
        "hole_depth": sum(run(y + 1, x, 1, True) for y, x in holes),
        "rows_with_holes": len({y for y, _ in holes}),
        "diversity": len({step for step in steps if abs(step) <= 2}),
        "steps": sum(abs(step) >= 1 for step in steps),
        "tall_steps": sum(abs(step) >= 2 for step in steps),
        "cliffs": sum(abs(step) >= 3 for step in steps),
        "pits": pits(1),
        "deep_pits": pits(2),
        "shafts": pits(3),
        "side_pits": pits(2, (0, 9)),
        "o_fits": int(spots["O"] > 0),
        "sz_fits": (spots["S"] > 0) + (spots["Z"] > 0),
        "jl_fits": (spots["J"] > 0) + (spots["L"] > 0),
        "t_fits": int(spots["T"] > 0),
        "spare_fits": sum(spots[piece] > 1 for piece in "OSZ"),
        "max_height": max(tops),
        "side_height": tops[0] + tops[9],
        "inner_side_height": tops[1] + tops[8],
        "height_moment": sum(sum(range(top)) for top in tops),
        "crowding": sum(sum(range(top - height + 5)) for top in tops),
        "top_columns": tops.count(height),
        "highest_hole": highest_hole,
        "lid_rows": len(lids),
        "lid_gaps": sum(10 - sum(board[y]) for y in lids),
        "covering_rows": sum(any(board[y][x] and at < y for at, x in holes) for y in levels),
        "columns_with_holes": len({x for _, x in holes}),
        "open_row_fill": sum(sum(board[y]) ** 2 for y in open_rows),
        "open_row_transitions": sum(changes_along(y) - 2 for y in open_rows),
    }
