"""Train a method on a game, with one seed or with several at once."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from sum21lib.control.results import Run, Runs
from sum21lib.control.seeding import seed_live
from sum21lib.control.settings import Settings
from sum21lib.errors import InputError
from sum21lib.games.catalogue import find_game
from sum21lib.mdp import Game, solve
from sum21lib.support import cache, checks
from sum21lib.support.progress import Progress, silent
from sum21lib.support.seeds import fan_out, seed_range
from sum21lib.support.workers import stop_if_abandoned

LIVE_EPISODES = 10_000
"""The default where each step is a call to a Python environment, or where no episode ends."""
MAX_CHECKPOINT_VALUES = 50_000_000
MIN_TO_SAVE = 200_000
"""A shorter run is made sooner than it is read."""


def train(
    game: Any, method: Any, *, seed: int = 0, progress: Progress = silent, **settings: Any
) -> Run:
    """Learn a game or a Gymnasium environment. `settings` are those of `Settings`."""
    return _train(*prepare(game, method, settings), checks.seed(seed), progress)


def train_seeds(
    game: Any,
    method: Any,
    *,
    seeds: int = 10,
    seed: int = 0,
    workers: int | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> Runs:
    """`train` with the seeds seed, seed + 1, …, on all cores."""
    game, chosen = prepare(game, method, settings)
    wanted = seed_range(seed, seeds, chosen.episodes)
    if len(wanted) == 1 and workers is None:
        return Runs([_train(game, chosen, wanted[0], progress)])
    # The seeds take turns on a live environment, which holds one episode at a time.
    runs = fan_out(
        lambda _, seed, report: _train(game, chosen, seed, report),
        [None],
        wanted,
        1 if game.live else workers,
        progress,
    )
    return Runs(runs[None])


def predict(
    game: Any, method: Any, policy: Any = "random", *, seeds: int = 1, **settings: Any
) -> Runs:
    """Learn the values of a fixed policy. It takes what `train_seeds` takes, with one seed."""
    return train_seeds(find_game(game, policy), method, seeds=seeds, **settings)


def prepare(game: Any, method: Any, settings: dict[str, Any]) -> tuple[Game, Settings]:
    """The game as it will be scored, and the settings as they will be used."""
    game, chosen = find_game(game), Settings.of(method, **settings)
    counts = ["episodes", *chosen.method.synonyms_of("episodes")]
    counted = any(map(settings.get, counts)) or chosen.method.episodes
    if not counted and (game.live or _never_ends(game)):
        chosen = replace(chosen, episodes=LIVE_EPISODES)
    if chosen.every and len(chosen.stops) * game.available.size > MAX_CHECKPOINT_VALUES:
        raise InputError(
            f"the checkpoints would hold over {MAX_CHECKPOINT_VALUES:,} values: "
            "give `every` a larger value"
        )
    game = game if chosen.gamma is None else game.discounted(chosen.gamma)
    if game.exact and game.mdp.gamma == 1 and not game.brief:
        solve(game)  # A game with no finite optimum is refused now, rather than after training.
    return game, chosen


def _never_ends(game: Game) -> bool:
    """Whether every episode lasts until it is cut short."""
    return not game.brief and game.mdp.trapped(np.ones((game.mdp.states, game.mdp.actions))).all()


def _train(game: Game, settings: Settings, seed: int, progress: Progress) -> Run:
    def report(done: float) -> None:
        stop_if_abandoned()
        progress(done)

    if game.live:
        seed_live(game, seed)
    if settings.method.plain:  # It may read anything, so nothing of it is saved.
        from sum21lib.control.learners import learn_plainly

        arrays = learn_plainly(game, settings, seed, report)
        return Run(game, replace(settings, episodes=arrays["checkpoints"][-1]), seed, **arrays)
    from sum21lib.control.running import learn_by_rule

    inputs = _cache_inputs(game, settings, seed) if settings.episodes >= MIN_TO_SAVE else None
    arrays = cache.reuse(inputs, partial(learn_by_rule, game, settings, seed, report))
    return Run(game, settings, seed, **arrays)


def _cache_inputs(game: Game, settings: Settings, seed: int) -> object:
    """Plain values that fix the run, or None if there are none."""
    values, code = settings.in_use(), settings.method.key
    fixed = game.key and code and cache.is_exact(values) and settings.features is None
    return (game.key, code, values, seed) if fixed else None
