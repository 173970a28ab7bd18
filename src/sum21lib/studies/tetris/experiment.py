"""Tetris's learners and its search as experiments for `sum21 sweep`."""

from functools import partial
from typing import Any

from sum21lib.errors import InputError
from sum21lib.support.settings import declared, pick, values_of
from sum21lib.support.workers import stop_if_abandoned
from sum21lib.sweeps.experiments import Experiment, Measured
from sum21lib.sweeps.grid import Point
from sum21lib.tetris.agents.ensembles import pieces_played
from sum21lib.tetris.agents.evaluation import Series, evaluate
from sum21lib.tetris.agents.jobs import as_typed
from sum21lib.tetris.agents.recipes import Recipe, recipe_for
from sum21lib.tetris.agents.training import train
from sum21lib.tetris.agents.weight_search import Search, SearchSetup, search
from sum21lib.tetris.engine.game import Setup
from sum21lib.tetris.engine.selection import select

TITLES = {"dqn": "A Deep Q-Network", "q-learning": "Q-Learning", "search": "A Weight Search"}
TESTING: dict[str, Any] = {"games": 20, "max_pieces": 10_000}


def experiment(name: str) -> Experiment:
    """Every score is of test games as they were played, so none is a mere bound."""
    method = name.removeprefix("tetris-")
    own = declared(Search if method == "search" else Recipe)
    return Experiment(
        title=f"{TITLES[method]} for Tetris",
        parameters=[name for name in (*own, *declared(Setup), *TESTING) if name != "seed"],
        check=partial(_check, method),
        measure=partial(_measure, method),
        budget="placements",
        score="reward_per_game",
        lower_is_better=False,
        other_scores={"rows_per_game": False, "reward_per_piece": False, "share_lost": True},
        seeds=range(5),
        key=partial(_key, method),
    )


def _check(method: str, point: Point) -> Point:
    if not isinstance(point.get("features", ""), str):
        raise InputError('a sweep takes features as text, such as "nine+mine.py:name"')
    chosen: Any
    if method == "search":
        setup: Setup = SearchSetup(**pick(Setup, point))
        chosen = Search(**pick(Search, point))
    else:
        setup = Setup(**pick(Setup, point))
        chosen = recipe_for(method, setup.hold, **pick(Recipe, point))
    series = values_of(Series(**TESTING | pick(Series, point)))
    values = as_typed(values_of(setup) | values_of(chosen))
    del values["seed"]
    return values | {name: series[name] for name in TESTING}


def _key(method: str, point: Point) -> object:
    return None if select(point["features"]).own else method


def _measure(method: str, point: Point, seed: int, curve: bool) -> Measured:
    chosen = {name: value for name, value in point.items() if name not in TESTING}
    make: Any = partial(search, workers=1) if method == "search" else partial(train, method)
    agent = make(**chosen, seed=seed, progress=stop_if_abandoned)
    result = evaluate(agent, **pick(Setup, point), **pick(Series, point), seed=seed, workers=1)
    scores = {
        "reward_per_game": result.mean_reward,
        "rows_per_game": result.rows / result.games,
        "reward_per_piece": result.reward_per_piece,
        "share_lost": result.games_lost / result.games,
    }
    if method == "search" or not curve:
        return Measured(scores)
    pay = [each["reward_per_piece"] for each in agent.curve]
    pieces = [pieces_played(each["losses_per_piece"], result.max_pieces) for each in agent.curve]
    per_game = [a * b for a, b in zip(pay, pieces, strict=True)]
    steps = [each["placements"] for each in agent.curve]
    return Measured(scores, steps, {"reward_per_game": per_game, "reward_per_piece": pay})
