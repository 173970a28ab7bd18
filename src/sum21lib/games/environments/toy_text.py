"""What Gymnasium's toy-text environments do not declare: their rules in words, and their layout."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs import toy_text

from sum21lib.games.environments.blackjack import NUMBERS
from sum21lib.games.environments.tables import STANDARD_WRAPPERS, is_as_shipped, wrappers_of
from sum21lib.mdp import Grid
from sum21lib.mdp.drawing import BLANK, map_of
from sum21lib.support.reading import typeset

SLIPPERY = "is slippery, so a move may go to either side of the one that was chosen."


def appearance_of(env: gymnasium.Env[Any, Any]) -> dict[str, Any]:
    """Attributes for its game. A subclass, or a wrapper that may change the rules, gets fewer."""
    core: Any = env.unwrapped
    kind = next((kind for kind in _APPEARANCES if isinstance(core, kind)), None)
    layers = [layer for layer in wrappers_of(env) if type(layer) not in STANDARD_WRAPPERS]
    renumbering = gymnasium.ObservationWrapper | gymnasium.ActionWrapper
    same_spaces = env.observation_space == core.observation_space
    if kind is None or not same_spaces or any(isinstance(each, renumbering) for each in layers):
        return {}
    appearance = _APPEARANCES[kind](core)
    if layers or type(core) is not kind or not is_as_shipped(env):
        del appearance["description"]
    return appearance


def _lake(core: Any) -> dict[str, Any]:
    letters, (rows, columns) = core.desc.astype(str).ravel().tolist(), core.desc.shape
    pays = {
        letters[after]: reward
        for state, row in core.P.items()
        if letters[state] in "SF"
        for outcomes in row.values()
        for _, after, reward, _ in outcomes
    }
    goal, hole, ice = (typeset(f"{pays.get(letter, 0):g}") for letter in "GHF")
    slips = len(core.P[letters.index("S")][0]) > 1
    return {
        "action_names": ("left", "down", "right", "up"),
        "drawing": map_of((rows, columns), {s: x for s, x in enumerate(letters) if x != "F"}),
        "description": f"The player crosses a frozen lake of {rows} by {columns} squares, from the "
        "start (S) to the goal (G). The goal or a hole (H) ends the episode. "
        f"Reaching the goal pays {goal}, a hole {hole}, and any other step {ice}."
        + (f" The ice {SLIPPERY}" if slips else ""),
    }


def _cliff(core: Any) -> dict[str, Any]:
    start, goal = int(core.start_state_index), int(core.nS) - 1
    marks = dict.fromkeys(range(start + 1, goal), "C") | {start: "S", goal: "G"}
    return {
        "action_names": ("up", "right", "down", "left"),
        "drawing": map_of(core.shape, marks),
        "description": "The player walks a grid of 4 by 12 squares, from the start (S) to the goal "
        "(G), which ends the episode. A step costs 1. A step into the cliff (C) between them costs "
        "100 and leads back to the start (Sutton and Barto, 2018, Example 6.6)."
        + (f" The ground {SLIPPERY}" if len(core.P[start][0]) > 1 else ""),
    }


def _taxi(core: Any) -> dict[str, Any]:
    return {
        "action_names": ("south", "north", "east", "west", "pick up", "drop off"),
        "description": "A taxi on a grid of 5 by 5 squares picks up a passenger at one of four "
        "stands, and drops them off at another for a reward of 20. A step costs 1, and a wrong "
        "pick-up or drop-off 10. A state's number is ((row × 5 + column) × 5 + the passenger's "
        "stand, or 4 in the taxi) × 4 + the destination."
        + (" In the rain, a move may slip to either side." if len(core.P[1][0]) > 1 else "")
        + (" The passenger may change the destination." if core.fickle_passenger else ""),
    }


def _blackjack(core: Any) -> dict[str, Any]:
    hard, soft = NUMBERS[4:22, 1:, 0].T, NUMBERS[12:22, 1:, 1].T
    axes = {"Up card": ("A", *range(2, 11)), "Player’s sum": (*range(4, 22), "", *range(12, 22))}
    bonus = " A win with an ace and a ten as dealt pays 1.5." if core.natural else ""
    return {
        "action_names": ("stick", "hit"),
        "drawing": Grid(
            np.hstack([hard, np.full((10, 1), BLANK), soft]),
            axes,
            (("No usable ace", 18), ("", 1), ("Usable ace", 10)),
        ),
        "description": "Blackjack is dealt from an infinite deck (Sutton and Barto, 2018, Example "
        "5.1). The player hits or sticks, and loses at once above 21. The dealer sticks on 17 or "
        "more. A win pays 1, a loss −1 and a draw 0."
        + (" An ace and a ten as dealt beat any other 21." if core.sab else bonus),
    }


_APPEARANCES: dict[type, Any] = {
    toy_text.FrozenLakeEnv: _lake,
    toy_text.CliffWalkingEnv: _cliff,
    toy_text.TaxiEnv: _taxi,
    toy_text.BlackjackEnv: _blackjack,
}
