"""Find the cells of a table that has one row for each state, or each state and action."""

import re
from collections import defaultdict

import numpy as np

from sum21lib.errors import InputError
from sum21lib.games.tables import cells
from sum21lib.games.tables.cells import CHOICE, LAYERS, Cell, Layer, SheetRow, shown, text_of

Shape = tuple[int, int]
Columns = tuple[int, int]
"""The dealer's and the player's."""
Layers = dict[str | int, int]
"""The column of each layer. A key that is itself a column holds each row's layer."""

CHOICE_HEADINGS = {"action", "policy", "decision", "move", "choice", "strategy"}
_TUPLE = re.compile(r"\w*[(\[][^ ,]*[ ,].*[)\]]")
_NUMBERED = re.compile(r"[^\d=:]*([01])[)\]]?")
_IGNORED_HEADINGS = {"n", "count", "counts", "visits", "index", "unnamed"}


def listed_layers(rows: list[SheetRow], shape: Shape) -> list[Layer]:
    """Read the rows as a list of states. The result is empty if they are not one."""
    rows = rows and _unpacked(rows)
    for place, header in enumerate(rows):
        if header.texts and len(header.filled) > 2 and (columns := _state_columns(header)):
            # A grid's title may name both too, but then rows follow that are wider than it.
            body = [row for row in rows[place + 1 : place + 4] if _state_in(row, columns)]
            if body and len(body[0].filled) <= len(header.cells) + 1:
                body = [row for row in rows[place + 1 :] if _state_in(row, columns)]
                return _listed(body, columns, _layer_columns(header, body, columns))
    narrow = [row for row in rows if len(row.filled) in (3, 4) and row.holds_entries(3)]
    if 2 * sum(_is_state(row.filled[:2]) for row in narrow) <= max(4 * shape[1] + 8, len(narrow)):
        return []
    first = rows.index(narrow[0])
    columns, layers = _unnamed_columns(narrow, shape)
    # A header may name the actions even though its names for the state are unknown.
    for layer, column in list(layers.items()) if first else []:
        named = cells.action_named(text_of(rows[first - 1].at(column)))
        if isinstance(layer, str) and named is not None:
            layers[LAYERS[named]] = layers.pop(layer)
    return _listed(rows[first:], columns, layers)


def _unpacked(rows: list[SheetRow]) -> list[SheetRow]:
    """A cell such as (3, 12) becomes several, and 3 12 hit 0.1 stick 0.2 becomes two rows."""
    sample = rows[len(rows) // 2]
    if len(sample.cells) == 6 and {cells.action(sample.cells[k]) for k in (2, 4)} == set(LAYERS):
        return [SheetRow(r.line, r.cells[:2] + r.cells[k : k + 2]) for r in rows for k in (2, 4)]
    if not any(map(_TUPLE.fullmatch, sample.texts)):
        return rows

    def parts(cell: Cell) -> list[Cell]:
        return cells.atoms(cell) if isinstance(cell, str) and _TUPLE.fullmatch(cell) else [cell]

    widths = [len(parts(cell)) for cell in sample.cells]
    # Other rows keep in line, but a heading over several cells names none of them.
    spread = ([(parts(row.at(c)), n) for c, n in enumerate(widths)] for row in rows)
    return [
        SheetRow(
            row.line,
            [cell for found, n in line for cell in (found if len(found) == n else [""] * n)],
        )
        for row, line in zip(rows, spread, strict=True)
    ]


def _is_state(pair: list[Cell]) -> bool:
    return all((found := cells.label(cell)) is not None and found <= 100 for cell in pair)


def _state_in(row: SheetRow, columns: Columns) -> tuple[int, int] | None:
    card, total = cells.label(row.at(columns[0])), cells.label(row.at(columns[1]))
    return None if card is None or total is None else (card, total)


def _state_columns(header: SheetRow) -> Columns | None:
    named = [cells.axes_named(text_of(cell)) for cell in header.cells]
    if named.count(["dealer"]) == 1 and named.count(["player"]) == 1:
        return named.index(["dealer"]), named.index(["player"])
    return None


def _layer_columns(header: SheetRow, body: list[SheetRow], states: Columns) -> Layers:
    found: dict[str, list[int]] = {}
    headings = list(map(text_of, header.cells))
    for column, heading in enumerate(headings):
        words = set(cells.words(heading))
        numbered = _NUMBERED.fullmatch(heading)
        if column in states or words & _IGNORED_HEADINGS:
            continue
        if words & CHOICE_HEADINGS and not words & {"value", "q"} and not numbered:
            found.setdefault(CHOICE, []).append(column)
        elif (named := cells.action_named(heading)) is not None:
            found.setdefault(LAYERS[named], []).append(column)
        elif numbered:
            found.setdefault(numbered[1], []).append(column)
        elif heading:
            worded = cells.action(body[0].at(column)) is not None or words == {"a"}
            found.setdefault(CHOICE if worded else "other", []).append(column)
    other = found.pop("other", [])
    if not found and len(other) == 1:
        found[CHOICE] = other
    if CHOICE in found and _lists_states_twice(body, states):
        values = [c for c in other if {"q", "value"} & set(cells.words(headings[c]))] or other
        if len(found[CHOICE]) == len(values) == 1:
            return {found[CHOICE][0]: values[0]}
    if not found or any(len(columns) > 1 for columns in found.values()):
        raise InputError(
            f"line {header.line}: beside the dealer and the player, expected one column named "
            f"action, or two named stick and hit, not {', '.join(map(shown, header.filled))}"
        )
    return {layer: column for layer, [column] in found.items()}


def _unnamed_columns(body: list[SheetRow], shape: Shape) -> tuple[Columns, Layers]:
    """The state comes first. Sums run higher than cards, which tells the two apart."""
    widest = max(body, key=lambda row: len(row.filled))
    first, second, third, *fourth = (c for c, cell in enumerate(widest.cells) if cell != "")
    totals = [sum(cells.label(row.at(c)) or 0 for row in body) for c in (first, second)]
    if totals[0] == totals[1] or shape[0] == shape[1]:
        raise InputError("add a header row that names the columns dealer and player")
    states = (first, second) if totals[0] < totals[1] else (second, first)
    if 2 * sum(len(row.filled) == 4 for row in body) < len(body):
        return states, {CHOICE: third}
    if _lists_states_twice(body, states):
        return states, {third: fourth[0]}
    if cells.action(widest.cells[third]) is not None:
        return states, {CHOICE: third}
    return states, {"0": third, "1": fourth[0]}


def _lists_states_twice(body: list[SheetRow], states: Columns) -> bool:
    return len(body) > 1.5 * len({(row.at(states[0]), row.at(states[1])) for row in body})


def _listed(rows: list[SheetRow], states: Columns, layers: Layers) -> list[Layer]:
    """Notes and repeated headers are passed over. A mistyped state is named later, as missing."""
    found = defaultdict(list)
    for row in rows:
        if state := _state_in(row, states):
            for layer, column in layers.items():
                name = layer if isinstance(layer, str) else _layer_in(row, layer)
                found[name].append((*state, row.at(column), row.line))
    return layers_of(found)


def layers_of(found: dict[str, list[tuple[int, int, Cell, int]]]) -> list[Layer]:
    """Make the layers from lists of (dealer, player, cell, line)."""
    layers = []
    for name, entries in found.items():
        dealers, players, content, lines = np.array(entries, dtype=object).T
        layers.append(Layer(name, dealers.astype(int), players.astype(int), content, lines))
    return layers


def _layer_in(row: SheetRow, column: int) -> str:
    if (named := cells.action(row.at(column))) is not None:
        return LAYERS[named]
    if (digit := row.at(column)) in (0, 1):
        return text_of(abs(float(digit)))
    raise InputError(f"line {row.line}: {shown(row.at(column))} is not an action")
