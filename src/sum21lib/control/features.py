"""Features for linear Sarsa(λ)."""

from typing import Any

import numpy as np

from sum21lib.errors import InputError
from sum21lib.mdp import Floats, Game

MAX_FEATURE_VALUES = 10_000_000


def feature_table(game: Game, features: Any) -> Floats:
    """[*cell, action, feature], from such an array, `features(*state, action)` or the game."""
    pairs = (*game.mdp.shape, game.mdp.actions)
    if features is None:
        return game.features()
    fault = f"features must be finite numbers, as many for each pair of the table {pairs}"
    if called := callable(features):
        spread = (state if isinstance(state, tuple) else (state,) for state in game.states)
        features = [features(*state, a) for state in spread for a in range(pairs[-1])]
    try:
        table = np.asarray(features, dtype=float)
        table = table.reshape(*pairs, table.shape[-1]) if called else table
    except (TypeError, ValueError):
        raise InputError(fault) from None
    if table.size > MAX_FEATURE_VALUES:
        raise InputError(f"features must hold at most {MAX_FEATURE_VALUES:,} values in all")
    if table.shape[:-1] != pairs or not table.size or not np.isfinite(table).all():
        raise InputError(fault)
    return table
