"""Train a network on one encoding, with one seed or with several at once."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sum21lib.blackjack.loop import Batch, Deal, Rule, learn
from sum21lib.blackjack.player import Player
from sum21lib.blackjack.results import Run
from sum21lib.blackjack.settings import Settings
from sum21lib.errors import Sum21Error
from sum21lib.mdp import Floats
from sum21lib.support import cache, checks
from sum21lib.support.progress import Progress, silent
from sum21lib.support.seeds import Seeds, checkpoints, fan_out, seed_range

CURVE_DEALS = 5000
WORK_PER_CALL = 10**8
"""Hands × weights: about a tenth of a second, after which Python can answer Ctrl-C."""
DIVERGED_LOSS = 100
"""The targets lie between 0.1 and 0.9, so a sound network's loss is far below 1."""
STUCK_AFTER = 1000
"""With fewer hands, flat outputs may still be those of the first random weights."""


def train(
    encoding: str | Callable[..., Any],
    recipe: str = "best",
    *,
    seed: int = 0,
    progress: Progress = silent,
    **changes: Any,
) -> Run:
    """Learn from the results of hands. `changes` are fields of `Settings`."""
    return train_one(Settings(encoding, recipe, **changes), checks.seed(seed), progress)


def train_seeds(
    encoding: str | Callable[..., Any],
    recipe: str = "best",
    *,
    seeds: int = 5,
    seed: int = 0,
    workers: int | None = None,
    progress: Progress = silent,
    **changes: Any,
) -> Seeds[Run]:
    """`train` with the seeds seed, seed + 1, …, on threads."""
    settings = Settings(encoding, recipe, **changes)
    chosen = seed_range(seed, seeds, settings.hands)
    return fan_out(train_one, [settings], chosen, workers, progress)[settings]


def train_one(settings: Settings, seed: int, progress: Progress) -> Run:
    inputs = settings, getattr(settings.encoding, "digest", None), seed
    arrays = cache.reuse(inputs, lambda: _learn(settings, seed, progress))
    return Run(settings, seed, checkpoints(settings.hands), **arrays)


def _learn(settings: Settings, seed: int, progress: Progress) -> dict[str, Floats]:
    rng = np.random.Generator(np.random.SFC64(seed))
    player, deal, batch = Player(settings, rng), Deal.empty(), Batch.empty(settings.batch)
    rule = Rule(
        settings.hands,
        settings.rate,
        settings.momentum or 0.0,
        aging=settings.aging,
        adam=settings.optimizer == "adam",
        graded=settings.targets == "graded",
        explore=settings.explore,
    )
    stride = 1 + WORK_PER_CALL // (len(player.net.parameters) + 300)
    played, curve, born_stuck = 0, [], player.is_stuck()
    for stop in checkpoints(settings.hands).tolist():
        while played < stop:
            first, played = played, min(played + stride, stop)
            loss, updates = learn(
                player.net, player.encoding, player.dense, rule, deal, batch, rng, first, played
            )
            if not (loss <= DIVERGED_LOSS * updates and np.isfinite(player.net.parameters).all()):
                raise _diverged(settings, seed, f"its error blew up within {played:,} hands")
            progress(played / settings.hands)
        score = player.score(CURVE_DEALS) if stop < settings.hands else player.score()
        curve.append(score.efficiency)
    if settings.hands >= STUCK_AFTER and player.is_stuck():
        if born_stuck:
            raise Sum21Error(
                f"the {settings.encoding} network learned nothing with seed {seed}: its outputs "
                "never depended on the cards. Use fewer layers, or more hidden units"
            )
        raise _diverged(settings, seed, "its outputs no longer depend on the cards")
    return {
        "efficiencies": np.array(curve),
        "margins": np.array([score.margin]),
        "hit_share": score.hit_share,
        "parameters": player.net.parameters,
    }


def _diverged(settings: Settings, seed: int, symptom: str) -> Sum21Error:
    knobs = "rate or the momentum" if settings.momentum else "rate"
    return Sum21Error(
        f"the {settings.encoding} network diverged with seed {seed}: {symptom}. "
        f"Lower the {knobs}, or add hidden units"
    )
