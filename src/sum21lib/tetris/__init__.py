"""Tetris: the engine, its agents, and ways to evaluate, search for and train them."""

from sum21lib.tetris.agents import Agent
from sum21lib.tetris.evaluation import Evaluation, benchmark, evaluate
from sum21lib.tetris.features import ALL_FEATURES, FEATURES
from sum21lib.tetris.game import Action, Options, Tetris
from sum21lib.tetris.pieces import PIECES, WIDTH
from sum21lib.tetris.recording import record
from sum21lib.tetris.storage import AGENT_NAMES, load_agent, save_agent
from sum21lib.tetris.training import train
from sum21lib.tetris.weight_search import search

__all__ = [
    "AGENT_NAMES",
    "ALL_FEATURES",
    "FEATURES",
    "PIECES",
    "WIDTH",
    "Action",
    "Agent",
    "Evaluation",
    "Options",
    "Tetris",
    "benchmark",
    "evaluate",
    "load_agent",
    "record",
    "save_agent",
    "search",
    "train",
]
