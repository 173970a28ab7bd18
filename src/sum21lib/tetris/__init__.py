"""Tetris: the engine, its agents, and ways to evaluate, search for and train them."""

from sum21lib.tetris.features import ALL_FEATURES, FEATURES
from sum21lib.tetris.game import Action, Options, Tetris
from sum21lib.tetris.pieces import PIECES, WIDTH

__all__ = ["ALL_FEATURES", "FEATURES", "PIECES", "WIDTH", "Action", "Options", "Tetris"]
