"""Read action values or a policy for any game, as their author meant them or not at all."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sum21lib.errors import InputError
from sum21lib.games.tables import cells
from sum21lib.games.tables.arrays import array_of
from sum21lib.games.tables.cells import LARGEST_VALUE, NotATable, SheetRow, shown
from sum21lib.games.tables.formats import Sheet
from sum21lib.games.tables.general.entries import mapped_entries, not_an_action, placed
from sum21lib.games.tables.general.names import actions_of
from sum21lib.games.tables.general.sheets import block_of, listed_entries, transposed, unlabelled
from sum21lib.games.tables.general.squares import first_axis, square_note
from sum21lib.mdp import Floats, Game, Ints


def policy_and_values(
    contents: list[Any], game: Game, notes: list[str]
) -> tuple[Ints, Floats | None]:
    """From one table, or from a policy and then the action values that were saved beside it."""
    policy, q = _read(contents[0], game, notes)
    if len(contents) > 1:
        beside: list[str] = []
        _, q = _read(contents[1], game, beside)
        if square_note(game) in beside:
            notes.append(square_note(game))
    return policy.reshape(game.mdp.shape), None if q is None else q.reshape(*game.mdp.shape, -1)


def _read(content: Any, game: Game, notes: list[str]) -> tuple[Ints, Floats | None]:
    table = _table(content, game, notes)
    return (_policy(table, game), None) if table.ndim == 1 else _greedy(table, game, notes)


def _table(content: Any, game: Game, notes: list[str]) -> np.ndarray:
    """Cells as [state, action], or as [state] for a policy."""
    if isinstance(content, Sheet):
        content = block_of(content, game)
    elif not isinstance(content, Mapping):
        is_numeric = isinstance(content, np.ndarray) and content.dtype.kind in "biuf"
        content = content.astype(float) if is_numeric else array_of(content)
    first = first_axis(content, game)
    if isinstance(content, Mapping):
        table = placed(mapped_entries(content, game, first == "action"), game, notes)
    elif isinstance(content, np.ndarray):
        table = _shaped([content], game, notes)
    else:
        table = _sheet(transposed(content) if first == "action" else content, game, notes)
    if first is None and not np.array_equal(table, table.T):
        notes.append(square_note(game))
    return table


def _sheet(block: list[SheetRow], game: Game, notes: list[str]) -> np.ndarray:
    entries, arrays = listed_entries(block, game), unlabelled(block, game)
    # The labels of a map's rows, or of the actions, may look like the first few states.
    is_whole = len({entry.state for entry in entries}) == game.mdp.states
    if is_whole or (entries and not any(_layouts(array, game) for array in arrays)):
        return placed(entries, game, notes)
    return _shaped(arrays, game, notes)


def _shaped(arrays: list[np.ndarray], game: Game, notes: list[str]) -> np.ndarray:
    """Read the first of these arrays whose shape fits the game."""
    for array in arrays:
        if layouts := _layouts(array, game):
            differ = any(not np.array_equal(layouts[0], other) for other in layouts[1:])
            if differ and game.mdp.states != game.mdp.actions:  # A square has a note of its own.
                notes.append(f"the shape {array.shape} fits either way, so actions were taken last")
            return layouts[0]
    states, actions, shape = game.mdp.states, game.mdp.actions, arrays[-1].shape
    if arrays[-1].squeeze().shape == (states * actions,):
        raise InputError(
            f"a flat table of {states * actions} values does not show their order: "
            f"save it in the shape {(*game.mdp.shape, actions)}"
        )
    fault = InputError if len(shape) > 1 and actions in (shape[0], shape[-1]) else NotATable
    raise fault(
        f"expected action values of shape {(*game.mdp.shape, actions)} or a policy of shape "
        f"{game.mdp.shape} for {game.name}, not {shape}; check the game and its arguments"
    )


def _layouts(array: np.ndarray, game: Game) -> list[np.ndarray]:
    """Each way to read it. States lie along one axis, along the game's, or as on its map."""
    states, actions, array = game.mdp.states, game.mdp.actions, array.squeeze()
    shapes = [(states,), game.mdp.shape]
    if game.drawing and np.array_equal(game.drawing.cells.ravel(), np.arange(states)):
        shapes.append(game.drawing.cells.shape)
    found = []
    for shape in dict.fromkeys(tuple(n for n in shape if n > 1) for shape in shapes):
        if (policy := _turned(array, shape)) is not None:
            found.append(policy.reshape(-1, 1) if game.predicts else policy.ravel())
        elif array.ndim:
            ways = _turned(array, (*shape, actions)), np.moveaxis(array, 0, -1)
            fitting = [x for x in ways if x is not None and x.shape == (*shape, actions)]
            found += [way.reshape(states, actions) for way in fitting]
    return found


def _turned(array: np.ndarray, shape: tuple[int, ...]) -> np.ndarray | None:
    """Axes may come in any order if their sizes tell them apart."""
    if array.shape == shape:
        return array
    if sorted(array.shape) == sorted(set(shape)) and array.ndim == len(shape):
        return array.transpose([array.shape.index(size) for size in shape])
    return None


def _policy(table: np.ndarray, game: Game) -> Ints:
    """Read one action for each state. What is given for holes, walls and goals is ignored."""
    playing = np.flatnonzero(game.in_play).tolist()
    chosen = [cells.cell_of(cell) for cell in table[playing].tolist()]
    actions = actions_of(game, chosen, in_array=True)
    available = game.available.reshape(len(table), -1)
    policy = available.argmax(axis=1)
    for s, cell in zip(playing, chosen, strict=True):
        if cell not in actions:
            is_other = not actions or len(set(chosen) - actions.keys()) > 2  # Values, or a map.
            fault = f"state {game.states[s]} {not_an_action(cell, game)}"
            raise (NotATable if is_other else InputError)(fault)
        if not available[s, actions[cell]]:
            name = game.action_names[actions[cell]]
            raise InputError(f"state {game.states[s]} does not offer its action, {name}")
        policy[s] = actions[cell]
    return policy


def _greedy(table: np.ndarray, game: Game, notes: list[str]) -> tuple[Ints, Floats | None]:
    """The best actions, and the values unless they are probabilities or mask some actions."""
    playing, available = game.in_play.ravel(), game.available.reshape(table.shape)
    counted = available & playing[:, None]
    masked = np.isin(table, ["-inf"]) if table.dtype == object else np.isneginf(table)
    q = np.where(counted & ~masked, cells.numbers(table), 0.0)
    for s, a in np.argwhere(~(np.abs(q) <= LARGEST_VALUE))[:1].tolist():
        held = "a blank or NaN" if table[s, a] == "" else shown(table[s, a])
        where = f"state {game.states[s]}, action {game.action_names[a]}"
        raise InputError(f"{where} holds {held}, which is not an action value")
    ranked = np.where(available & ~masked, q, -np.inf)
    best = available & (ranked == ranked.max(axis=1, keepdims=True))
    if ties := np.count_nonzero(best[playing].sum(axis=1) > 1):
        notes.append(f"in {ties} of {playing.sum()} states values tie, so the first action counts")
    if not game.predicts and q.min() >= 0 and np.allclose(q[playing].sum(axis=1), 1, atol=0.011):
        notes.append("these are probabilities, so the likeliest action was scored")
        return best.argmax(axis=1), None
    if (masked & counted).any():
        return best.argmax(axis=1), None
    shown_as = np.where(available, q, np.take_along_axis(q, game.stand_ins.reshape(q.shape), 1))
    return best.argmax(axis=1), shown_as
