"""Gymnasium, both ways. Importing this package registers our games as environments."""

try:
    import gymnasium
except ImportError:
    from sum21lib.errors import InputError

    raise InputError('this needs Gymnasium: run pip install ".[gymnasium]" in the clone') from None

from sum21lib.gym.games import as_game

__all__ = ["as_game"]

gymnasium.register("sum21/Sum21-v0", "sum21lib.gym.cards:Sum21Env")
gymnasium.register("sum21/Blackjack-v0", "sum21lib.gym.cards:BlackjackEnv")
gymnasium.register("sum21/Tetris-v0", "sum21lib.gym.tetris:TetrisEnv")
