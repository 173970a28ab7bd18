"""Find a table among a sheet's rows, with or without a header and an index."""

import re
from collections import Counter
from contextlib import suppress

import numpy as np

from sum21lib.errors import InputError
from sum21lib.games.tables import cells
from sum21lib.games.tables.cells import Cell, NotATable, SheetRow, text_of
from sum21lib.games.tables.general.entries import Entry
from sum21lib.games.tables.general.names import Key, action_named, key_of, state_numbers
from sum21lib.games.tables.lists import CHOICE_HEADINGS
from sum21lib.mdp import Game

_NUMBERED = re.compile(r"\D*(\d+)\W*")
_STATE = re.compile(r"(?:state|s)[ _=]*(\d+)", re.I)


def block_of(rows: list[SheetRow], game: Game) -> list[SheetRow]:
    """The table's rows, as wide as each other, without titles, notes and empty columns."""
    if any("..." in row.cells for row in rows):
        raise InputError(cells.HAS_GAPS)
    inside = [k for k, row in enumerate(rows) if any(_is_entry(x, game) for x in row.filled)]
    widths = Counter(len(rows[k].filled) for k in inside)
    if not widths:
        raise NotATable("found text, but no table")
    width = max(widths, key=lambda width: width * widths[width])
    full = [k for k in inside if len(rows[k].filled) == width]
    # A header may lack the index's name, and an index may have several rows of its own.
    start, end = full[0], full[-1] + 1
    while start and 2 * len(rows[start - 1].filled) > width:
        start -= 1
    while end < len(rows) and not _is_remark(rows[end], game):
        end += 1
    body = [row for row in rows[start:end] if not str(row).startswith("#") or row is rows[start]]
    header, last = body[0], body[-1]
    if header.cells[0] == "#":  # As np.savetxt marks it.
        header = SheetRow(header.line, header.cells[1:])
    if len(header.cells) == len(last.cells) - 1 and len(body) > 1:  # Printed, or written by R.
        header = SheetRow(header.line, ["", *header.cells])
    body[0] = header
    used = sorted({c for row in body for c, cell in enumerate(row.cells) if cell != ""})
    if (titles := [text_of(header.at(c)).lower() for c in used]).count("state") == 1:
        used.insert(int(titles[0] == ""), used.pop(titles.index("state")))
    return [SheetRow(row.line, [row.at(c) for c in used]) for row in body]


def listed_entries(block: list[SheetRow], game: Game) -> list[Entry]:
    """Read a row, or else a column, for each state or pair. If it is no list, return nothing."""
    if (entries := _listed(block, game)) or game.mdp.states == game.mdp.actions:
        return entries
    return _listed(transposed(block), game)


def transposed(block: list[SheetRow]) -> list[SheetRow]:
    return [SheetRow(0, list(column)) for column in zip(*(row.cells for row in block), strict=True)]


def unlabelled(block: list[SheetRow], game: Game) -> list[np.ndarray]:
    """The arrays that it may be: as it stands, and less a header or an index that only counts."""
    whole = np.array([row.cells for row in block], dtype=object)
    header = _has_header(block, game)
    if header and (named := _named_columns(block[0].cells, game)):
        in_order = all(_counts_up(column) for column in whole[1:, : min(named)].T.tolist())
        return [whole[1:, named] if in_order else whole[1:]]
    if header and len(block) == game.mdp.states + 1:
        _refuse_misnamed(block[0].cells[-game.mdp.actions :], game)
    arrays = [whole[1:]] if header else [whole]
    if not header and _counts_up(block[0].cells):
        arrays.append(whole[1:])
    for array in list(arrays):
        first = array[:, 0].tolist()
        if named := _named_columns(first, game):
            arrays.append(array[named, 1:])
        elif _counts_up(first):
            arrays.append(array[:, 1:])
    return arrays


def _listed(block: list[SheetRow], game: Game) -> list[Entry]:
    header = block[0].cells if _has_header(block, game) else []
    body = block[1:] if header else block
    known = state_numbers(game)
    indexed = bool(header) and _counts_up([row.at(0) for row in body])
    # pandas writes an index of its own before the column of states.
    for first in (1, 0) if indexed else (0,):
        for end in range(first + 1, min(first + len(next(iter(known))) + 1, len(block[0].cells))):
            states = [_state(row.cells[first:end]) for row in body]
            if _are_states(states, game):
                with suppress(NotATable):
                    return _entries(body, states, header, end, game)
    return []


def _entries(
    body: list[SheetRow], states: list[Key], header: list[Cell], first: int, game: Game
) -> list[Entry]:
    """`first` is the first column after the states."""
    others, rows = range(first, len(body[0].cells)), list(zip(states, body, strict=True))
    if 3 * len(set(states)) <= 2 * len(states):
        pairs = {(state, row.at(first)) for state, row in rows}
        if len(others) != 2 or 3 * len(pairs) <= 2 * len(rows) or len(rows) < game.mdp.actions:
            raise NotATable
        return [Entry(s, row.at(first), row.at(first + 1), row.line) for s, row in rows]
    columns = [first + c for c in _named_columns(header[first:], game)]
    choices = [c for c in others if header and _is_choice(header[c])]
    if not columns and (len(choices) == 1 or (len(others) == 1 and not game.predicts)):
        return [Entry(s, None, row.at((choices or others)[0]), row.line) for s, row in rows]
    if not columns and len(others) != game.mdp.actions:
        raise NotATable
    if not columns:
        _refuse_misnamed(header[first:], game)
    named = list(zip(game.action_names, columns or others, strict=True))
    return [Entry(s, name, row.at(c), row.line) for s, row in rows for name, c in named]


def _named_columns(headings: list[Cell], game: Game) -> list[int]:
    """Each action's column, if the headings name them all. Others, such as counts, may be there."""
    actions = range(game.mdp.actions)
    named = [action_named(game, x) if isinstance(x, str) and x else None for x in headings]
    if all(named.count(action) == 1 for action in actions):
        return [named.index(action) for action in actions]
    if len(headings) == len(actions):
        found = [_NUMBERED.fullmatch(text_of(heading)) for heading in headings]
        places = [int(each[1]) for each in found if each]
        if sorted(places) == list(actions):
            return [places.index(action) for action in actions]
    return []


def _refuse_misnamed(headings: list[Cell], game: Game) -> None:
    """Columns with unknown names are in the game's order, unless one that is known is not."""
    named = [action_named(game, x) if isinstance(x, str) else None for x in headings]
    if len(named) == game.mdp.actions and any(a not in (None, c) for c, a in enumerate(named)):
        raise InputError(
            f"its headings {', '.join(map(cells.shown, headings))} do not name the actions "
            f"of {game.name}, which are {', '.join(game.action_names)}"
        )


def _has_header(block: list[SheetRow], game: Game) -> bool:
    """A header of numbers alone, such as 0, 1, 2, 3, is not found here but by `unlabelled`."""
    corner, *others = block[0].cells
    if len(block) < 2 or isinstance(corner, float) or _state([corner]) in state_numbers(game):
        return False
    if numbers := [cell for cell in others if isinstance(cell, float)]:
        are_labels = len({x for x in numbers if x.is_integer()}) == len(numbers)
        return are_labels and not _is_entry(corner, game)
    return not _is_entry(corner, game) or any(isinstance(x, float) for x in block[1].cells)


def _state(parts: list[Cell]) -> Key:
    found = _STATE.fullmatch(parts[0]) if isinstance(parts[0], str) else None
    return (float(found[1]),) if found and len(parts) == 1 else key_of(tuple(parts))


def _are_states(states: list[Key], game: Game) -> bool:
    """Most have the parts of a state, in whatever order, or they all number the rows."""
    known = state_numbers(game)
    if len(states) == len(known) and _counts_up([part for state in states for part in state]):
        return True
    alike = {frozenset(Counter(key).items()) for key in known}
    return 2 * sum(frozenset(Counter(x).items()) in alike for x in states) > len(states) > 1


def _counts_up(labels: list[Cell]) -> bool:
    return any(labels == list(range(first, first + len(labels))) for first in (0, 1))


def _is_choice(heading: Cell) -> bool:
    text = text_of(heading)
    words = set(cells.words(text))
    return bool(words & CHOICE_HEADINGS) and not words & {"q", "value"} and not text[-1].isdigit()


def _is_entry(cell: Cell, game: Game) -> bool:
    return not isinstance(cell, str) or action_named(game, cell) is not None


def _is_remark(row: SheetRow, game: Game) -> bool:
    return not _is_entry(row.filled[0], game) and _state(row.filled[:1]) not in state_numbers(game)
