"""Train an agent by play alone, keeping the checkpoint that does best on validation games."""

from os import PathLike
from typing import Any

import numpy as np

from sum21lib.errors import InputError
from sum21lib.support.progress import Progress, silent
from sum21lib.support.settings import values_of
from sum21lib.tetris.agents.ensembles import ENSEMBLE_SIZE, follow, pieces_played
from sum21lib.tetris.agents.jobs import Job
from sum21lib.tetris.agents.kinds import Agent
from sum21lib.tetris.agents.learners import learner_for
from sum21lib.tetris.agents.recipes import Recipe, recipe_for
from sum21lib.tetris.engine.game import VALIDATION, Setup

CHECKPOINTS = 20
HORIZON = 200_000
"""Checkpoints are ranked by the total score of a game that is stopped after this many pieces."""
MAX_VALIDATION = 200_000


def train(
    method: str = "dqn",
    *,
    rules: str = "standard",
    height: int = 20,
    hold: bool = False,
    out: str | PathLike[str] | None = None,
    force: bool = False,
    resume: bool = False,
    progress: Progress = silent,
    **chosen: Any,
) -> Agent:
    """Takes the settings of a `Recipe`. With `out`, a stopped run resumes to the same result."""
    setup = Setup(rules, height, hold)
    recipe = recipe_for(method, setup.hold, **chosen)
    job = Job(f"train {method}", setup, values_of(recipe), out, force, resume)
    if job.result:
        return job.result

    learner = learner_for(method, setup, recipe)
    kept = learner.parameters.copy()
    arrays = learner.arrays | {"kept": kept}

    with job.resumed(arrays) as notes:
        curve = notes.setdefault("curve", [])
        for checkpoint in range(len(curve), CHECKPOINTS):
            # The mean of the parameters over a stretch plays more steadily than any one of them.
            total, samples = np.zeros(len(kept)), 0
            for done in learner.learn_part(checkpoint, CHECKPOINTS):
                total += learner.parameters
                samples += 1
                progress(done)
            if not np.isfinite(total).all():
                raise InputError("learning diverged: lower the rate or the rewards")
            candidate = learner.parameters if recipe.keep == "last" else total / samples
            candidate = candidate.astype(np.float32)

            point = validate(learner.agent(candidate), setup, recipe)
            if keep := recipe.keep == "last" or all(point["merit"] >= p["merit"] for p in curve):
                kept[:] = candidate
                for earlier in curve:
                    earlier["kept"] = False
            curve.append(learner.played | point | {"kept": keep})
            job.save(learner.agent(kept, curve=curve, **job.origin), arrays, notes)
        return job.finish(learner.agent(kept, curve=curve, **job.origin))


def validate(agent: Agent, setup: Setup, recipe: Recipe) -> dict[str, float]:
    """A good agent would lose none of the games that there is time for, so follow an ensemble."""
    # An early game lasts about 40 pieces, so either way this is a fortieth of the training.
    placements = min(MAX_VALIDATION, recipe.episodes or recipe.placements // 40)
    games = setup.games(min(ENSEMBLE_SIZE, 2 + placements // 1000), recipe.seed, VALIDATION)
    rates = follow(agent, games, placements, opening=placements // len(games) // 8)
    pieces = pieces_played(rates.losses, HORIZON)
    return {
        "rows_per_game": rates.rows * pieces,
        "reward_per_piece": rates.reward,
        "losses_per_piece": rates.losses,
        "merit": (rates.reward if recipe.objective == "score" else 1) * pieces,
    }
