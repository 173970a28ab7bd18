"""Train agents over seeds, and watch how one plays."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sum21lib.support.progress import Progress
from sum21lib.support.seeds import Seeds, fan_out, seed_range
from sum21lib.tetris.agents.evaluation import Evaluation, evaluate
from sum21lib.tetris.agents.kinds import Agent
from sum21lib.tetris.agents.recipes import recipe_for as recipe_for
from sum21lib.tetris.agents.storage import load_agent
from sum21lib.tetris.agents.training import train
from sum21lib.tetris.display.scene import EMPTY, scene_for


class Trained(NamedTuple):
    agent: Agent
    result: Evaluation


class Habits(NamedTuple):
    typical_board: NDArray[np.int64]
    """The colours of the board whose number of cells is the median."""
    stack_height: float
    share_held: float
    share_in_fours: float
    """Of the rows cleared, those that went four at a time."""


def load_agents(agents: Any, features: Any = None) -> dict[str, Agent]:
    """By name, from what `load_agent` takes: one, a list, or text with commas between."""
    if isinstance(agents, str):
        agents = [each.strip() for each in agents.split(",")]
    elif not isinstance(agents, list | tuple):
        agents = [] if agents is None else [agents]
    loaded: dict[str, Agent] = {}
    for each in agents:
        agent = load_agent(each, features)
        name = Path(agent.name).name  # A report is handed in, and so names no folder.
        while name in loaded:
            name += "′"
        loaded[name] = agent
    return loaded


def train_and_test(
    plans: Mapping[str, Mapping[str, Any]], seeds: int, seed: int, **testing: Any
) -> dict[str, Seeds[Trained]]:
    """A plan holds keywords for `train`, and `testing` for `evaluate`. All play the same games."""

    game = {name: testing[name] for name in ("rules", "height") if name in testing}

    def run(name: str, own_seed: int, progress: Progress) -> Trained:
        agent = train(**plans[name], **game, seed=own_seed, progress=progress)
        return Trained(agent, evaluate(agent, **testing, seed=seed, workers=1))

    return fan_out(run, plans, seed_range(seed, seeds))


def habits(agent: Agent, pieces: int, rules: str, height: int, seed: int) -> Habits:
    """From the first pieces of one game."""
    scene = scene_for(agent, rules, height, None, seed)
    game, boards, counts = scene.game, [], []
    for _ in scene.replay(agent, pieces):
        boards.append(scene.colours.copy())
        counts.append((game.rows, game.held))
    rows, held = zip(*counts, strict=True)
    clears = Counter(np.diff([*rows, game.rows]).tolist())
    filled = np.array(boards) != EMPTY
    by_cells = np.argsort(filled.sum(axis=(1, 2)), kind="stable")
    return Habits(
        typical_board=boards[by_cells[len(boards) // 2]],
        stack_height=float(filled.any(axis=2).sum(axis=1).mean()),
        share_held=sum(a != b for a, b in zip((None, *held), held, strict=False)) / len(held),
        share_in_fours=4 * clears[4] / max(1, game.rows),
    )
