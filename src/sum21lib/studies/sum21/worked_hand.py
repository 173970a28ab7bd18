"""The hand that the method notebooks work on paper."""

from typing import Any

import numpy as np
import pandas as pd

from sum21lib.control.methods import find_method
from sum21lib.errors import InputError
from sum21lib.games.sum21 import STICK, Sum21
from sum21lib.replays import Hand, replay

HAND = Hand(dealer=3, sums=[5, 11, 5, 14], last_action=STICK, reward=1)
VALUES = {5: (0.6, 0.0), 11: (0.0, 0.8), 14: (0.6, 0.8)}
"""Q(stick) and Q(hit) before the hand, by the player's sum."""


def work_hand(method: Any, **settings: Any) -> pd.DataFrame | None:
    """A row for each value that the method changes. A plain learner starts from its own table."""
    game = Sum21()
    q = np.zeros((*game.mdp.shape, 2))
    for total, values in VALUES.items():
        q[game.cell((HAND.dealer, total))] = values
    try:
        changes = replay(game, HAND, q=q, methods=[method], **settings)
    except InputError as error:
        if not find_method(method).plain:
            raise
        print(error)  # It cannot be made to play the hand, which is no reason to stop its run.
        return None
    return changes[["step", "player", "action", "before", "after"]]
