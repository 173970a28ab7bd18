"""Everything that `train` can be told, and the named sets of defaults."""

import re
from typing import Any

from sum21lib.errors import InputError
from sum21lib.support import checks
from sum21lib.support.reading import typed
from sum21lib.support.settings import (
    Check,
    one_of,
    real,
    setting,
    settings,
    switch,
    whole,
)
from sum21lib.tetris.agents.kinds import MAX_UNITS
from sum21lib.tetris.engine.game import SEED
from sum21lib.tetris.engine.mechanics import LOSS_REWARD, PIECE_REWARD, ROW_REWARDS
from sum21lib.tetris.engine.pieces import PIECE_COUNT
from sum21lib.tetris.engine.selection import Selection, select

METHODS = ("q-learning", "dqn", "value-iteration")
MIN_PLACEMENTS = 2000
MAX_TABLE_FEATURES = 4
MAX_REPLAYED = 14_000_000
"""Numbers in the replay memory. More would not fit in a checkpoint."""

_reward = real(-1e9, 1e9)

_COMMON = {
    "piece_reward": PIECE_REWARD,
    "row_rewards": ROW_REWARDS[1:].tolist(),
    "loss_reward": LOSS_REWARD,
    "space_reward": 0,
    "danger_cost": 0,
    "epsilon_span": 0.3,
    "rate_decay": 0.98,
    "keep": "best",
}
_TABLE = _COMMON | {
    "placements": 10_000_000,
    "features": "holes,bumpiness",
    "gamma": 0.9995,
    "first_gamma": 0.9999,
    "epsilon": 0.002,
    "final_epsilon": 0.0002,
    "rate": 0.003,
}
_NETWORK = _COMMON | {
    "placements": 6_000_000,
    "episodes": None,
    "features": "seventeen",
    "danger_cost": 2000,
    "gamma": 0.998,
    "first_gamma": 0.98,
    "epsilon": 0.3,
    "final_epsilon": 0.02,
    "rate": 0.002,
    "layers": (32, 32),
    "batch": 128,
    "replay_size": 50_000,
    "replay_every": 64,
    "target_every": 0,
    "known_reward": True,
    "off_policy": True,
    "normalise": True,
}
_SURVIVAL = {
    "placements": 4_000_000,
    "piece_reward": 0,
    "row_rewards": (0, 0, 0, 0),
    "loss_reward": 0,
    "space_reward": 1,
    "danger_cost": 0,
}
_DEFAULTS: dict[tuple[str, str], dict[str, Any]] = {
    ("q-learning", "score"): _TABLE,
    ("q-learning", "survival"): (
        _TABLE | _SURVIVAL | {"gamma": 0.9, "epsilon": 0.02, "final_epsilon": 0.002}
    ),
    ("dqn", "score"): _NETWORK,
    ("dqn", "survival"): _NETWORK | _SURVIVAL | {"features": "nine", "gamma": 0.95},
    ("value-iteration", "survival"): {
        "placements": 3_000_000,
        "features": "all+slopes",
        "gamma": 0.96,
        "rate": 0.0012,  # At 0.005, most ReLU units die.
        "rate_decay": 0.99,
        "keep": "last",
        "layers": (64, 32),
        "batch": 64,
        "replay_size": 10_000,
        "replay_every": 8,
    },
}
PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    # snowycorn/Tetris-DQN. Its ε falls by 0.05% in each game.
    "student": {
        "episodes": 5000,
        "features": "student",
        "layers": (64, 64, 32),
        "gamma": 0.99,
        "first_gamma": 0.99,
        "epsilon": 1,
        "final_epsilon": 0.082,
        "epsilon_span": 1,
        "rate": 0.001,
        "rate_decay": 0,
        "batch": 512,
        "replay_size": 20_000,
        "replay_every": 0,
        "known_reward": False,
        "off_policy": False,
        "normalise": False,
        "danger_cost": 0,
        "keep": "last",
    },
}


def _several(each: Check, fewest: int, most: int) -> Check:
    """Numbers in a list, or typed as 64-64-32: a sweep would take commas as an axis."""

    def check(name: str, value: Any) -> tuple[Any, ...]:
        if isinstance(value, str):
            value = typed(re.split(r",|(?<=\d)-", value))
        values = [*value] if hasattr(value, "__iter__") else [value]
        if not fewest <= len(values) <= most:
            amount = most if fewest == most else f"{fewest} to {most}"
            raise InputError(f"{name} takes {amount} numbers with - between, not {len(values)}")
        return tuple(each(name, number) for number in values)

    return check


def feature_selection(name: str, value: Any) -> Selection:
    return select(value)


@settings
class Recipe:
    """`recipe_for` fills in what is None, by the method, the objective and the preset."""

    preset: str = setting(
        "default",
        help="default, or student to copy the student project's DQN",
        check=one_of(PRESETS),
    )
    objective: str = setting(
        None,
        help="score plays for the rewards, and survival plays to last",
        check=one_of(("score", "survival")),
    )
    placements: int = setting(
        None, help="how many pieces to learn from", check=whole(MIN_PLACEMENTS, 10**12)
    )
    episodes: int = setting(
        None,
        help="for dqn, how many games to learn from in turn, in place of placements",
        check=whole(20, 10**9),
    )
    features: Selection = setting(
        None,
        help="what the agent sees: sets such as nine, names, or mine.py:name, joined by +",
        check=feature_selection,
    )
    gamma: float = setting(
        None, help="the discount for each piece", check=real(0, 0.9999), label="γ"
    )
    first_gamma: float = setting(
        None, help="the first discount, which grows to gamma by halfway", check=real(0, 0.9999)
    )
    epsilon: float = setting(
        None, help="the chance of a random move at the start", check=real(0, 1), label="ε"
    )
    final_epsilon: float = setting(
        None, help="the chance of a random move at the end", check=real(0, 1)
    )
    epsilon_span: float = setting(
        None,
        help="the share of the run over which that chance falls",
        check=real(0, 1, above_low=True),
    )
    rate: float = setting(None, help="the learning rate", check=real(0, 1, above_low=True))
    rate_decay: float = setting(
        None, help="the share of the rate that is lost by the end", check=real(0, 1)
    )
    piece_reward: float = setting(None, help="the training reward for each piece", check=_reward)
    row_rewards: tuple[float, ...] = setting(
        None,
        help="the training rewards for one to four rows, joined by -",
        check=_several(_reward, 4, 4),
    )
    loss_reward: float = setting(None, help="the training reward for losing", check=_reward)
    space_reward: float = setting(
        None,
        help="a reward for each piece, times the share of the board that is free",
        check=_reward,
    )
    danger_cost: float = setting(
        None, help="a cost for each piece, times (highest column / height)^8", check=_reward
    )
    keep: str = setting(
        None, help="which checkpoint to keep: best or last", check=one_of(("best", "last"))
    )
    layers: tuple[int, ...] = setting(
        None,
        help="the units in each hidden layer, such as 64-64-32",
        check=_several(whole(1, MAX_UNITS), 1, 8),
    )
    batch: int = setting(None, help="how many moves make one batch", check=whole(1, 10_000))
    replay_size: int = setting(
        None, help="how many moves are remembered", check=whole(1, MAX_REPLAYED)
    )
    replay_every: int = setting(
        None,
        help="how many moves are played between batches; 0 gives one batch a game",
        check=whole(0, 10**6),
    )
    target_every: int = setting(
        None,
        help="for dqn, the batches between copies to a target network; 0 uses none",
        check=whole(0, 10**9),
    )
    known_reward: bool = setting(
        None, help="for dqn, add a move's own reward to its learned value", check=switch
    )
    off_policy: bool = setting(
        None, help="for dqn, learn from the best next move, not the one played", check=switch
    )
    normalise: bool = setting(
        None,
        help="for dqn, scale the inputs and rewards, and learn the mean value apart",
        check=switch,
    )
    seed: int = setting(0, **SEED)


def recipe_for(method: str = "dqn", hold: bool = False, **chosen: Any) -> Recipe:
    chosen = {name: value for name, value in chosen.items() if value is not None}
    asked, method = Recipe(**chosen), checks.choice("method", method, METHODS)
    objective = asked.objective or next(aim for name, aim in _DEFAULTS if name == method)
    if (method, objective) not in _DEFAULTS:
        raise InputError(f"{method} has no objective {objective}")
    usual: dict[str, Any] = {"preset": "default", "objective": objective, "seed": 0} | _DEFAULTS[
        method, objective
    ]
    if hold and objective == "score":
        usual["gamma"] = 0.999  # A loss is so rare that it takes a longer view to count for much.
    values = usual | PRESETS[asked.preset] | {name: getattr(asked, name) for name in chosen}
    for name in values:
        if name not in usual:
            raise InputError(f"{method} takes no {name if name in chosen else 'such preset'}")
    if {"placements", "episodes"} <= chosen.keys():
        raise InputError("give placements or episodes, not both")
    if values.get("episodes"):
        del values["episodes" if "placements" in chosen else "placements"]
    # Schedules move one way, so that one setting alone is enough.
    for limited, limit in ("first_gamma", "gamma"), ("final_epsilon", "epsilon"):
        if limited in values and limited not in chosen:
            values[limited] = min(values[limited], values[limit])
    recipe = Recipe(**values)

    inputs = len(recipe.features.names) + PIECE_COUNT * hold
    if method == "q-learning":
        if len(recipe.features.names) > MAX_TABLE_FEATURES:
            raise InputError(f"a table takes at most {MAX_TABLE_FEATURES} features; dqn takes any")
    elif inputs + sum(recipe.layers) >= MAX_UNITS:
        raise InputError(f"the layers and inputs must come to fewer than {MAX_UNITS:,} units")
    elif recipe.replay_size > (
        most := MAX_REPLAYED // ((inputs + 1) * (2 if method == "dqn" else 3))
    ):
        raise InputError(f"with {inputs} inputs, replay_size is at most {most:,}")
    if method == "value-iteration" and (
        recipe.features.own or not recipe.replay_every * recipe.gamma
    ):
        raise InputError(
            f"{method} takes only our features, and needs gamma and replay_every above 0"
        )
    return recipe
