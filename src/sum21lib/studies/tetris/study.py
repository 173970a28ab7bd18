"""The Tetris study. Its notebook holds the runs and the text."""

from typing import Any

from sum21lib.report.study import Study
from sum21lib.studies.tetris.trials import load_agents
from sum21lib.support import checks
from sum21lib.support.seeds import seed_range
from sum21lib.tetris.engine.game import Setup, Tetris


def check(
    *,
    effort: float,
    seeds: int,
    seed: int,
    games: int,
    max_pieces: int,
    rules: str,
    height: int,
    agents: Any = None,
    features: Any = None,
) -> None:
    checks.real("effort", effort, 0, 100, above_low=True)
    seed_range(seed, seeds, most=100)
    checks.whole("games", games, 1, 10**6)
    checks.whole("max_pieces", max_pieces, 1, 10**9)
    Setup(rules, height)
    for agent in load_agents(agents, features).values():
        agent.choose(Tetris(rules, height))  # A faulty function fails now, not after the training.


STUDY = Study("Agents That Play Tetris", ("tetris",), check)
