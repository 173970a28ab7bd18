"""Find the grids among a sheet's rows, and their labels."""

from itertools import groupby, product

import numpy as np

from sum21lib.errors import InputError
from sum21lib.games.tables import cells
from sum21lib.games.tables.arrays import array_layers, place
from sum21lib.games.tables.cells import LAYERS, Cell, Layer, NotATable, ReadOptions, SheetRow, shown
from sum21lib.games.tables.formats import Sheet


def captioned(rows: Sheet, shape: tuple[int, int]) -> list[tuple[str, Sheet]]:
    """Split stacked grids, each of which has a header, or a caption above it or in its corner."""
    wide = max(5, min(shape))
    if sum(len(row.filled) >= wide for row in rows) < 2 * min(shape):
        return [("", rows)]
    blocks: list[tuple[list[str], Sheet]] = [([], Sheet())]
    sizes = [0]
    for row in rows:
        is_grid = row.holds_entries(wide)
        is_header = is_grid and _are_labels(row.cells, 3)
        if (is_header or not is_grid) and sizes[-1] >= shape[0] * shape[1]:
            blocks.append(([], Sheet()))
            sizes.append(0)
        captions, block = blocks[-1]
        corner = row.filled[0]
        if not is_grid:
            if not sizes[-1]:
                captions.append(str(row))
        elif is_header and isinstance(corner, str) and cells.action_named(corner) is not None:
            captions.append(corner)
            row = SheetRow(row.line, ["" if cell == corner else cell for cell in row.cells])
        block.append(row)
        if is_grid and not is_header:
            sizes[-1] += len(row.filled)
    named = [(_caption(texts), block) for (texts, block), n in zip(blocks, sizes, strict=True) if n]
    return named if len(named) > 1 else [("", rows)]


def _caption(texts: list[str]) -> str:
    actions = [text for text in texts if cells.layer_named(text)]
    return " ".join(actions[-1:] or texts)[-60:]


def grid_layers(rows: list[SheetRow], options: ReadOptions, notes: list[str]) -> list[Layer]:
    least = (min(options.shape) + 1) // 2
    inside = [number for number, row in enumerate(rows) if row.holds_entries(least)]
    if not inside:
        return _unlabelled(rows, options, notes)
    rows = [row for row in rows[inside[0] : inside[-1] + 1] if len(row.filled) >= least]
    if any("..." in row.texts for row in rows):
        raise InputError(cells.HAS_GAPS)
    used = sorted(
        {c for row in rows for c, x in enumerate(row.cells) if x != "" and x not in row.texts}
    )
    if max(len(rows), len(used)) > cells.LONGEST_SIDE:
        return _unlabelled(rows, options, notes)
    lines, grid = [row.line for row in rows], [[row.at(c) for c in used] for row in rows]

    header, corner = grid[0], grid[0][0]
    both_named = not cells.is_entry(corner) and _are_labels(header[1:], 1)
    has_side = both_named or _are_labels([row[0] for row in grid], 3)
    has_header = both_named or _are_labels(header, 3)
    across = down = None
    if has_header:
        # R, and our own terminal table, leave out the corner.
        short = has_side and header[-1] == "" and cells.label(corner) is not None
        across = [_label(name, lines[0]) for name in (header[:-1] if short else header[has_side:])]
        lines, grid = lines[1:], grid[1:]
    if has_side:
        down = [_label(row[0], line) for row, line in zip(grid, lines, strict=True)]
    if not grid or not grid[0][has_side:]:
        raise NotATable("found labels, but no grid of actions or values")
    array = np.array(grid, dtype=object)[:, int(has_side) :]
    if not (has_side or has_header) and sorted(array.shape) != sorted(options.shape):
        return array_layers(array, options, notes)
    axes = cells.axes_named(str(corner))
    return place(array[None], down, across, axes, np.array(lines)[:, None], options, notes)


def _unlabelled(rows: list[SheetRow], options: ReadOptions, notes: list[str]) -> list[Layer]:
    """Read rows of one width as an array. Equal blocks between blank lines make a third axis."""
    headings = ([cells.action_named(str(x)) for x in row.filled[-2:]] for row in rows[:5])
    named = next((pair for pair in headings if set(pair) == set(LAYERS)), None)
    body = [row for row in rows if not row.texts]
    if body and named and set(map(cells.action, body[0].filled[-2:])) == set(LAYERS):
        body = body[1:]
    elif body and body[0].filled == list(range(len(body[0].filled))):  # The header of pandas?
        cards, sums = options.shape
        sizes = {(cards + i) * (sums + j) * k for i, j, k in product((0, 1), (0, 1), (1, 2))}
        if len(body) - 1 in sizes:
            body = body[1:]
    if len({len(row.filled) for row in body}) != 1:
        raise NotATable("found no grid of actions or values, and no columns dealer and player")
    array = np.array([row.filled for row in body], dtype=object)
    if array.shape[1] > 1 and array[:, 0].tolist() == list(range(len(array))):
        array = array[:, 1:]  # Its index.
    lengths = [len(list(run)) for _, run in groupby(row.line - n for n, row in enumerate(body))]
    blocks = len(lengths) if len(set(lengths)) == 1 else 1
    layers = array_layers(array.reshape(blocks, -1, array.shape[1]), options, notes)
    if named and array.shape[1] == len(layers) == 2:
        return [x._replace(name=LAYERS[a or 0]) for x, a in zip(layers, named, strict=True)]
    return layers


def _are_labels(line: list[Cell], fewest: int) -> bool:
    """Labels are different whole numbers, which no strategy or table of values is."""
    distinct = set(map(cells.label, line)) - {None}
    return len(distinct) >= fewest and 2 * len(distinct) > len(line)


def _label(cell: Cell, line: int) -> int:
    if (found := cells.label(cell)) is None:
        raise InputError(f"line {line}: expected a card or a sum as a label, not {shown(cell)}")
    return found
