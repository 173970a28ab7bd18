"""What correct learners reach on the textbook schedule, so that bad luck costs no marks."""

import json
from collections.abc import Collection
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean

import numpy as np

from sum21lib.control.methods import TAUGHT
from sum21lib.errors import Sum21Error
from sum21lib.games.sum21 import Sum21
from sum21lib.grading.grades import hits_found, score_of
from sum21lib.mdp import solve
from sum21lib.support import checks
from sum21lib.support.cache import Cache, key
from sum21lib.support.outputs import PRIVATE
from sum21lib.support.progress import Progress
from sum21lib.support.seeds import fan_out, seed_range

METHODS = (*TAUGHT, "monte-carlo")
SEEDS = 5
EPISODES = 100_000
DEVIATIONS = 3.5
LEAST_SHARE_OF_HITS = 1 / 3
"""The least floor for hits, as a share of the mean. Otherwise some variants would have none."""

Task = tuple[Sum21, int]
"""A game, and the episodes that its students were to play."""


@dataclass(frozen=True)
class TextbookScores:
    game: Sum21
    episodes: int
    runs: dict[str, list[tuple[float, float]]]
    """The score and the hits found, in each method's runs."""

    def typical(self, method: str | None) -> float:
        """The mean score, which for a method that is not among them is that of all."""
        runs = self.runs.get(method or "") or [x for each in self.runs.values() for x in each]
        return fmean(score for score, _ in runs)

    def floors(self, method: str | None) -> list[float]:
        """The floors for the score and the hits found. An unknown method gets the lowest of all."""
        return self._floors.get(method or "") or np.min([*self._floors.values()], axis=0).tolist()

    @cached_property
    def _floors(self) -> dict[str, list[float]]:
        """One method's few seeds give a poor estimate of the spread, so all methods share one."""
        runs = np.array([*self.runs.values()])
        spread = np.sqrt(runs.var(axis=1, ddof=1).mean(axis=0))
        means = runs.mean(axis=1)
        floors = means - DEVIATIONS * spread
        floors[:, 1] = np.maximum(floors[:, 1], means[:, 1] * LEAST_SHARE_OF_HITS)
        return dict(zip(self.runs, floors.tolist(), strict=True))

    @property
    def best(self) -> float:
        return max(score for runs in self.runs.values() for score, _ in runs)


def checked_episodes(episodes: object) -> int:
    return checks.whole("episodes", episodes, 100, 10**8)


def textbook_scores(
    tasks: Collection[Task], folder: Path | None, progress: Progress
) -> dict[Task, TextbookScores]:
    """Train the learners for each task. The class's folder keeps the scores, if it is writable."""
    with closing(_cache_in(folder)) as cache:
        saved = {task: cache.get(key("yardstick", task)) for task in tasks}
        if lacking := [task for task, scores in saved.items() if scores is None]:
            seed_range(0, SEEDS, len(METHODS) * sum(episodes for _, episodes in lacking))
            for task, [scores] in fan_out(_measure, lacking, range(1), None, progress).items():
                cache.put(key("yardstick", task), scores)
                saved[task] = scores
    return {task: TextbookScores(*task, json.loads(scores or "")) for task, scores in saved.items()}


def _cache_in(folder: Path | None) -> Cache:
    with suppress(OSError, Sum21Error):
        if folder:
            (folder / PRIVATE).mkdir(exist_ok=True)
            return Cache(folder / PRIVATE / "yardsticks.sqlite")
    return Cache(Path(":memory:"))


def _measure(task: Task, _: int, progress: Progress) -> bytes:
    from sum21lib.control.training import train

    game, episodes = task
    best = solve(game)
    scores: dict[str, list[tuple[float, float]]] = {}
    for method in METHODS:
        # Methods that shared their seeds would share their luck.
        seeds = range(SEEDS * len(scores), SEEDS * (len(scores) + 1))
        runs = (train(game, method, seed=s, episodes=episodes, schedule="textbook") for s in seeds)
        scores[method] = [
            (score_of(game, best.regret(run.policy)) or 0.0, hits_found(game, run.policy))
            for run in runs
        ]
        progress(len(scores) / len(METHODS))
    return json.dumps(scores).encode()
