"""Place the entries of a dictionary or a list, each of which names its state."""

from collections.abc import Iterator, Mapping
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np

from sum21lib.errors import InputError
from sum21lib.games.tables import cells
from sum21lib.games.tables.cells import Cell, NotATable, shown
from sum21lib.games.tables.general.names import (
    Key,
    action_named,
    actions_of,
    key_in_words,
    key_of,
    state_numbers,
)
from sum21lib.games.tables.played import paths_to_values
from sum21lib.mdp import Game

MAX_REORDERED = 4
"""A state of up to so many parts may give them in another order."""


class Entry(NamedTuple):
    state: Key
    action: Cell | None
    """None in a policy, where the action is the cell."""
    cell: Cell
    line: int = 0

    def fault(self, why: str) -> str:
        where = f"line {self.line}: " if self.line else ""
        return f"{where}state {key_in_words(self.state)} {why}"


def mapped_entries(mapping: Mapping[Any, Any], game: Game, by_action: bool) -> list[Entry]:
    """{state: action}, {state: [q, q]}, {(state, action): q}, or these two nested either way."""
    leaves = [(key_of(path), cells.cell_of(value)) for path, value in paths_to_values(mapping)]
    if not leaves:
        raise NotATable("it is empty")
    known = state_numbers(game)
    sizes = set(map(len, known))
    if 2 * sum(len(key) in sizes and key[:-1] not in known for key, _ in leaves) > len(leaves):
        return [Entry(key, None, cell) for key, cell in leaves]
    firsts, lasts = ({key[place] for key, _ in leaves} for place in (0, -1))
    is_named = all(isinstance(x, str) and action_named(game, x) is not None for x in firsts)
    if by_action or (len(firsts) == game.mdp.actions and (is_named or len(lasts) > len(firsts))):
        return [Entry(key[1:], key[0], cell) for key, cell in leaves]
    return [Entry(key[:-1], key[-1], cell) for key, cell in leaves]


def placed(entries: list[Entry], game: Game, notes: list[str]) -> np.ndarray:
    """Cells as [state, action], or as [state] for a policy. What is missing counts as 0."""
    entries, known = _in_game(entries, game, notes), state_numbers(game)
    is_policy = entries[0].action is None
    named = [entry.cell if entry.action is None else entry.action for entry in entries]
    actions, playing = actions_of(game, named), game.in_play.ravel()
    table = np.full((game.mdp.states, game.mdp.actions), 0.0, object)
    if is_policy:
        table = game.stand_ins[..., 0].ravel().astype(object)
    given: set[tuple[int, int]] = set()
    for entry, name in zip(entries, named, strict=True):
        if not playing[s := known[entry.state]]:
            continue
        if name not in actions:
            is_value = is_policy and isinstance(name, float) and name % 1 != 0
            raise (NotATable if is_value else InputError)(entry.fault(not_an_action(name, game)))
        if (pair := (s, 0 if is_policy else actions[name])) in given:
            raise InputError(entry.fault("is repeated"))
        given.add(pair)
        if is_policy:
            table[s] = actions[name]
        else:
            table[pair] = entry.cell
    if not is_policy and len(used := {a for _, a in given}) < game.mdp.actions:
        _refuse_too_few(used, game.mdp.actions, "actions", game)
    if missing := playing.sum() - len({s for s, _ in given}):
        _refuse_too_few({known[entry.state] for entry in entries}, len(playing), "states", game)
        notes.append(f"{missing} of {playing.sum()} states are missing, and take the first action")
    return table


def not_an_action(cell: Cell, game: Game) -> str:
    names = ", ".join(game.action_names)
    if len(names) > 100:
        names = f"{game.action_names[0]} to {game.action_names[-1]}"
    fault = f"has {shown(cell)}, which is not an action of {game.name} ({names})"
    if isinstance(cell, float) and cell % 1:
        fault += "; state values cannot be graded, so save the action values or the policy"
    return fault


def _refuse_too_few(numbers: set[int], size: int, what: str, game: Game) -> None:
    """A dictionary may lack some here and there. A run from 0 is the table of a smaller game."""
    if len(numbers) < size and numbers == set(range(len(numbers))):
        raise InputError(
            f"it has only the first {len(numbers)} of the {size} {what} of {game.name}: "
            "it is cut short, or is for another game"
        )


def _in_game(entries: list[Entry], game: Game, notes: list[str]) -> list[Entry]:
    """Match the entries to the game's states. Only final states may be left over."""
    known = state_numbers(game)
    fits = []
    for note, way in _ways(entries, game):
        inside = [entry for entry in way if entry.state in known]
        if inside and not _strays(way, game):
            fits.append((note, inside))
            if not note:
                break
    if not fits:
        stray = (_strays(entries, game) or entries)[0]
        example = key_in_words(key_of(game.states[game.mdp.start.argmax()]))
        fault = InputError if any(entry.state in known for entry in entries) else NotATable
        raise fault(stray.fault(f"is not one of {game.name}, whose states look like {example}"))
    if len(fits) > 1 and fits[-1][0]:
        raise InputError(f"give the parts of each state in the game's order: {game.states[0]!r}")
    note, inside = fits[-1]
    if note:
        notes.append(note)
    if len(inside) < len(entries):
        notes.append("states outside the game, which all hold one value, were left out")
    return inside


def _strays(entries: list[Entry], game: Game) -> list[Entry]:
    """An environment's own states include those where it ends, so only a marker may lie outside."""
    known = state_numbers(game)
    outside = [entry for entry in entries if entry.state not in known]
    if len({entry.cell for entry in outside}) > 1:
        return [entry for entry in outside if entry.cell != 0]
    if game.is_environment:
        return [x for x in outside if all(isinstance(n, float) and n >= 0 for n in x.state)]
    return []


def _ways(entries: list[Entry], game: Game) -> Iterator[tuple[str, list[Entry]]]:
    """How the states may be meant, with a note for any way but the game's own."""
    known, states = list(state_numbers(game)), {entry.state for entry in entries}
    for first in (0, 1):
        numbered: dict[Key, Key] = {(float(n),): key for n, key in enumerate(known, first)}
        if states == numbered.keys() and states != set(known):
            note = f"its rows were taken to be the game's states in order, numbered from {first}"
            yield note, [entry._replace(state=numbered[entry.state]) for entry in entries]
            return
    yield "", entries
    size = len(known[0])
    for order in list(permutations(range(size)))[1:] if size <= MAX_REORDERED else []:
        moved = {x: tuple(x[k] for k in order) if len(x) == size else x for x in states}
        note = f"the parts of each state were read in the order {tuple(k + 1 for k in order)}"
        yield note, [entry._replace(state=moved[entry.state]) for entry in entries]
