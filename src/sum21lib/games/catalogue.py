"""Find a game, however it is named."""

import sys
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from sum21lib.errors import InputError
from sum21lib.games.blackjack import Blackjack
from sum21lib.games.custom import make_game
from sum21lib.games.prediction import following
from sum21lib.games.sum21 import Sum21
from sum21lib.games.textbook import RandomWalk, WindyGridworld
from sum21lib.mdp import Game
from sum21lib.support import checks, usercode

GAMES: dict[str, Any] = {
    "sum21": Sum21,
    "blackjack": Blackjack,
    "windy-gridworld": WindyGridworld,
    "random-walk": RandomWalk,
}


def find_game(env: Any = None, policy: Any = None, **settings: Any) -> Game:
    """From a game, an environment, one of our names, a Gymnasium id or "mine.py:name".

    None is Sum21. `settings` are the game's own, or the environment's arguments. With `policy`,
    it is the game of predicting that policy's values.
    """
    if policy is not None:
        return following(find_game(env, **settings), policy)
    if usercode.names_code(env):
        env = usercode.load(env)
        if callable(env):
            try:
                env, settings = env(**settings), {}
            except Exception as error:
                raise usercode.blamed(error) from error
    elif env is None or (isinstance(env, str) and env.lower() in GAMES):
        kind = GAMES[(env or "sum21").lower()]
        checks.known_names(settings, kind.__dataclass_fields__)
        return _shared(kind(**settings))
    elif isinstance(env, str):
        from sum21lib.games.environments.games import make

        env, settings = make(env, settings, GAMES), {}
    if isinstance(env, Mapping):
        checks.known_names(settings, ["start"])
        return make_game(env, **settings)
    if settings:
        raise InputError(f"this game is already made, so it takes no {min(settings)}")
    if isinstance(env, Game):
        return env
    if "gymnasium" in sys.modules and isinstance(env, sys.modules["gymnasium"].Env):
        from sum21lib.games.environments.games import as_game

        return as_game(env)
    raise InputError(
        f"game must be a game such as Sum21() or make_game(…), or an environment, not {env!r:.200}"
    )


@lru_cache(maxsize=32)
def _shared(game: Game) -> Game:
    """Equal games are one object, so that its table is made only once."""
    return game
