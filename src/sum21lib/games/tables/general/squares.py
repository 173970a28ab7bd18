"""With as many actions as states, only its labels show which way a table lies."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from sum21lib.games.tables.cells import Cell, SheetRow
from sum21lib.games.tables.general.names import action_named, key_of, state_numbers
from sum21lib.games.tables.played import paths_to_values
from sum21lib.mdp import Game


def first_axis(content: Mapping[Any, Any] | list[SheetRow] | np.ndarray, game: Game) -> str | None:
    """Whether the rows are for each "state" or each "action". None if the table does not show."""
    size = game.mdp.states
    if size != game.mdp.actions:
        return "state"
    if isinstance(content, np.ndarray):
        return None if content.squeeze().shape == (size, size) else "state"
    if isinstance(content, Mapping):
        keys = [key_of(path) for path, _ in paths_to_values(content)]
        if any(len(key) != 2 for key in keys):
            return "state"
        return _by_labels([key[0] for key in keys], [key[1] for key in keys], game)
    corner, *across = content[0].cells
    if not {len(content), len(across) + 1} <= {size, size + 1}:
        return "state"
    if (title := str(corner).lower().removesuffix("s")) in ("state", "action"):
        return title
    return _by_labels([row.at(0) for row in content[1:]], across, game)


def square_note(game: Game) -> str:
    return (
        f"{game.name} has as many actions as states, and the table does not show which are which, "
        "so its rows or first keys were taken for the states; transpose it if they are the actions"
    )


def _by_labels(rows: list[Cell], columns: list[Cell], game: Game) -> str | None:
    down, across = _meanings(rows, game), _meanings(columns, game)
    upright = down == {"state"} or across == {"action"}
    turned = down == {"action"} or across == {"state"}
    if upright == turned:
        return None
    return "state" if upright else "action"


def _meanings(labels: Iterable[Cell], game: Game) -> set[str]:
    """Numbers could be either."""
    words = {label for label in labels if isinstance(label, str) and label}
    meanings = set()
    if words and all(key_of(word) in state_numbers(game) for word in words):
        meanings.add("state")
    if words and all(action_named(game, word) is not None for word in words):
        meanings.add("action")
    return meanings
