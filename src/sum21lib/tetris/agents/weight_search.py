"""Find a linear agent's weights from scratch with CMA-ES (Hansen, 2016).

The features overlap and differ in size, and noisy scores would teach CMA-ES that too slowly. So
the search runs in short stages, each in coordinates where every direction changes about as many
of the current agent's close decisions as any other.
"""

from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sum21lib.errors import InputError
from sum21lib.support.progress import Progress, silent
from sum21lib.support.settings import declared, setting, settings, values_of, whole
from sum21lib.support.workers import pool
from sum21lib.tetris.agents.ensembles import ENSEMBLE_SIZE, follow
from sum21lib.tetris.agents.jobs import Job
from sum21lib.tetris.agents.kinds import LinearAgent
from sum21lib.tetris.engine.features import NAMES
from sum21lib.tetris.engine.game import SEARCH, SEED, Setup, Tetris
from sum21lib.tetris.engine.pieces import WIDTH
from sum21lib.tetris.engine.selection import Selection, select

Vector = NDArray[np.float64]

ROWS_PER_PIECE = 4 / WIDTH
GENERATIONS_PER_STAGE = 6
ENSEMBLES_SAMPLED = 12


def _features(name: str, value: Any) -> Selection:
    """In our order, so that the result does not depend on the order typed."""
    chosen = select(value)
    if len(chosen.names) < 2:
        raise InputError("a search needs at least two features")
    return replace(chosen, names=tuple(n for n in (*NAMES, *chosen.own) if n in chosen.names))


@settings
class SearchSetup(Setup):
    """The papers' game is the default, because its games are short."""

    rules: str = setting("research", **declared(Setup)["rules"].metadata)
    height: int = setting(10, **declared(Setup)["height"].metadata)


@settings
class Search:
    features: Selection = setting(
        "all",
        help="what the agent sees: sets such as nine, names, or mine.py:name, joined by +",
        check=_features,
    )
    generations: int = setting(60, help="how many generations to search for", check=whole(1, 5000))
    population: int = setting(
        48, help="how many candidates make a generation", check=whole(4, 1000)
    )
    placements: int = setting(
        40_000,
        help="the pieces that each candidate plays in the last generation",
        check=whole(1000, 10**6),
    )
    seed: int = setting(0, **SEED)


def search(
    *,
    rules: str = SearchSetup.rules,
    height: int = SearchSetup.height,
    hold: bool = False,
    out: str | PathLike[str] | None = None,
    force: bool = False,
    resume: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
    **chosen: Any,
) -> LinearAgent:
    """Takes the settings of a `Search`. With `out`, a stopped search resumes."""
    setup, plan = Setup(rules, height, hold), Search(**chosen)
    features = plan.features
    generations, population, seed = plan.generations, plan.population, plan.seed
    job = Job("search", setup, values_of(plan), out, force, resume)
    if isinstance(job.result, LinearAgent):
        return job.result
    centres = np.zeros((generations, len(features.names)))
    efforts = np.linspace(0, plan.placements, generations + 1)[1:].astype(int)

    def agent_after(done: int) -> LinearAgent:
        # Scores are noisy, so the mean of the last third is better than the last point.
        weights = centres[done * 2 // 3 : done].mean(axis=0)
        rounded = (10 * weights / abs(weights).max()).round(12 if features.own else 4)
        return _agent(features, rounded, curve=curve, **job.origin)

    with pool(workers, scheduler) as threads, job.resumed({"centres": centres}) as notes:
        curve = notes.get("curve", [])
        for first in range(notes.get("done", 0), generations, GENERATIONS_PER_STAGE):
            done = min(first + GENERATIONS_PER_STAGE, generations)
            centre = centres[first - 1]  # All zero at the start.
            axes = _axes(setup, features, centre, seed, first)
            optimiser = _optimiser(np.linalg.solve(axes, centre), population, seed, first)
            for generation in range(first, done):
                points, hazards = optimiser.ask(), np.zeros(population)
                score = partial(_score, setup, features, seed, generation, int(efforts[generation]))
                for (at, _), scored in threads.finish(score, enumerate(points @ axes.T)):
                    hazards[at] = scored.result()
                optimiser.tell(points, hazards.tolist())
                centres[generation] = axes @ optimiser.mean
                if typical := float(np.median(hazards)):
                    rows = round(ROWS_PER_PIECE / typical, 1)
                    curve.append({"generation": generation + 1, "mean_rows": rows})
                progress(efforts[: generation + 1].sum() / efforts.sum())
            job.save(agent_after(done), {"centres": centres}, {"done": done, "curve": curve})
        return job.finish(agent_after(generations))


def _optimiser(centre: Vector, population: int, seed: int, generation: int) -> Any:
    import cma

    rng = np.random.default_rng([seed, SEARCH, generation])
    options = {
        "popsize": population,
        "seed": np.nan,  # Leave NumPy's global generator alone.
        "randn": lambda *shape: rng.standard_normal(shape),
        "verbose": -9,
    }
    # Only the direction of the weights matters, so steps are set against a centre of length 1.
    step = 0.3 + 0.6 * 0.95**generation
    unit_centre = centre / (np.linalg.norm(centre) or 1)
    return cma.CMAEvolutionStrategy(unit_centre, step / np.sqrt(len(centre)), options)


def _axes(
    setup: Setup, features: Selection, centre: Vector, seed: int, generation: int
) -> NDArray[np.float64]:
    """Columns that whiten the differences between the best move and its two nearest rivals."""
    game, differences = Tetris(setup.rules, setup.height, setup.hold), []
    for sample in range(ENSEMBLES_SAMPLED):
        ensemble = setup.games(
            ENSEMBLE_SIZE,
            seed,
            SEARCH,
            -(generation * ENSEMBLES_SAMPLED + sample + 1) * ENSEMBLE_SIZE,
        )
        follow(_agent(features, centre), ensemble, 0)  # Leaves stacks of every size.
        for index in range(ENSEMBLE_SIZE):
            game.state = ensemble[index : index + 1]
            options = game.options(features)
            safe = options.features[~options.loses]
            leaders = safe[np.argsort(-safe @ centre, kind="stable")[:3]]
            differences.append(leaders[1:] - leaders[:1])
    stacked = np.concatenate(differences)
    moments = stacked.T @ stacked / len(stacked)
    # The ridge keeps rare and redundant features from getting huge weights.
    grains = np.ones(len(moments))
    for at in range(len(moments) - len(features.own), len(moments)):  # Ours move in whole steps.
        changes = stacked[:, at][stacked[:, at] != 0]
        grains[at] = np.mean(changes**2) if len(changes) else 1
    moments += np.diag(0.05 * moments.diagonal() + 0.1 * grains)
    return np.linalg.inv(np.linalg.cholesky(moments).T)


def _agent(features: Selection, weights: Vector, **origin: Any) -> LinearAgent:
    return LinearAgent(features, dict(zip(features.names, weights.tolist(), strict=True)), **origin)


def _score(
    setup: Setup,
    features: Selection,
    seed: int,
    generation: int,
    placements: int,
    candidate: tuple[int, Vector],
) -> float:
    games = setup.games(ENSEMBLE_SIZE, seed, SEARCH, generation * ENSEMBLE_SIZE)
    return follow(_agent(features, candidate[1]), games, placements).losses
