"""Play many games, and sum up how an agent did."""

import time
from collections import Counter
from dataclasses import dataclass, replace
from decimal import ROUND_FLOOR, Context
from typing import Any

from sum21lib.errors import InputError
from sum21lib.support.progress import Progress, silent
from sum21lib.support.settings import setting, settings, switch, whole
from sum21lib.support.workers import pool
from sum21lib.tetris.agents.ensembles import ENSEMBLE_SIZE, follow
from sum21lib.tetris.agents.estimates import (
    Sums,
    from_ensembles,
    mean_rows,
    reward_interval,
    stages,
    sums_of,
)
from sum21lib.tetris.agents.kinds import Agent, RandomAgent
from sum21lib.tetris.agents.storage import AgentLike, load_agent
from sum21lib.tetris.engine.game import ESTIMATE, SEED, TEST, Setup

ENSEMBLES = 20
GAMES_FOR_A_FUNCTION = 64
"""Whose moves it scores in one call. That number must not depend on the workers."""


@settings
class Series:
    games: int = setting(100, help="how many games to play", check=whole(1, 10**10))
    max_pieces: int = setting(
        50_000, help="stop a game after this many pieces", check=whole(1, 10**15)
    )
    seed: int = setting(0, **SEED)
    estimate: bool = setting(
        False, help="also estimate mean rows without waiting for losses", check=switch
    )
    estimate_pieces: int = setting(
        10**7, help="how many pieces to spend on the estimate", check=whole(10**6, 10**13)
    )


@dataclass(frozen=True)
class Evaluation:
    """Intervals are 95%. An end that the games cannot settle is None."""

    agent: str
    rules: str
    height: int
    hold: bool
    seed: int
    games: int
    max_pieces: int
    games_lost: int
    rows: int
    placements: int
    mean_rows: float
    """Of games played to their end. Only a lower bound, if the games cannot tell more."""
    mean_rows_interval: tuple[float, float | None]
    mean_rows_at_least: float
    """The one-sided 95% bound."""
    is_lower_bound: bool
    mean_reward: float
    """Per game played, capped or not."""
    reward_per_piece: float
    reward_per_piece_interval: tuple[float, float] | None
    cpu_seconds: float
    estimated_rows: float | None = None
    """If asked for: mean rows by the weighted ensemble method, and not by whole games."""
    estimated_rows_interval: tuple[float, float | None] | None = None

    def rows_in_words(self) -> str:
        low, high = self.mean_rows_interval
        if high is None:
            return self.bound_in_words()
        return f"{self._rows(self.mean_rows)} ({self._rows(low)} to {self._rows(high)})"

    def bound_in_words(self) -> str:
        """Rounded down, since further digits would only tell how long the test was."""
        bound = Context(prec=2, rounding=ROUND_FLOOR).create_decimal(self.mean_rows_at_least)
        return f"at least {float(bound):,.15g}"

    def estimate_in_words(self) -> str:
        if self.estimated_rows is None or self.estimated_rows_interval is None:
            return "none, since no game was lost; raise --estimate-pieces"
        mean, low, high = (
            "no upper end" if rows is None else f"{float(f'{rows:.3g}'):,.10g}"
            for rows in (self.estimated_rows, *self.estimated_rows_interval)
        )
        return f"{mean} ({low} to {high})"

    def _rows(self, rows: float) -> str:
        return f"{rows:,.{0 if self.mean_rows >= 100 else 1 if self.mean_rows >= 1 else 2}f}"

    def reward_in_words(self) -> str:
        ends = self.reward_per_piece_interval
        return f"{self.reward_per_piece:.1f}" + (
            f" ({ends[0]:.1f} to {ends[1]:.1f})" if ends else ""
        )


def evaluate(
    agent: AgentLike,
    *,
    rules: str = "standard",
    height: int = 20,
    hold: bool | None = None,
    workers: int | None = None,
    progress: Progress = silent,
    **series: Any,
) -> Evaluation:
    """Takes the settings of a `Series`. Unless given, Hold is on if the agent was made with it."""
    player = load_agent(agent)
    setup = Setup(rules, height, player.setup.hold if hold is None else hold)
    chosen = Series(**series)
    if workers is None and player.functions():
        workers = 1  # A user's function may not be safe to share between threads.
    if not chosen.estimate:
        return _play(player, setup, chosen, workers, progress)
    if isinstance(player, RandomAgent):
        raise InputError("random play loses at once, so it needs no estimate")
    played = _play(player, setup, chosen, workers, lambda done: progress(done / 2))
    return _estimate(played, player, setup, chosen, workers, lambda done: progress(0.5 + done / 2))


def _estimate(
    played: Evaluation,
    agent: Agent,
    setup: Setup,
    series: Series,
    workers: int | None,
    progress: Progress,
) -> Evaluation:
    placements = series.estimate_pieces // ENSEMBLES
    size = max(ENSEMBLE_SIZE, min(8 * ENSEMBLE_SIZE, placements // 2000))

    def run(ensemble: int) -> Any:
        games = setup.games(size, series.seed, ESTIMATE, ensemble * size)
        return follow(agent, games, placements, opening=placements // size // 5, unbiased=True)

    ensembles = {}
    with pool(workers) as threads:
        for ensemble, done in threads.finish(run, range(ENSEMBLES)):
            ensembles[ensemble] = done.result()
            progress(len(ensembles) / ENSEMBLES)
    rows, interval = from_ensembles([ensembles[ensemble] for ensemble in range(ENSEMBLES)])
    return replace(played, estimated_rows=rows, estimated_rows_interval=interval)


def _play(
    agent: Agent, setup: Setup, series: Series, workers: int | None, progress: Progress
) -> Evaluation:
    games, lengths = series.games, stages(series.max_pieces)
    agent.play(setup.games(0, series.seed), 1)  # Load the compiled code off the clock.

    def play_batch(first: int) -> tuple[list[Sums], float]:
        start = time.thread_time()
        records = setup.games(min(batch, games - first), series.seed, TEST, first)
        found: list[Sums] = []
        seconds = 0.0
        for length in lengths:
            if found and not found[-1]["on"]:
                found.append(found[-1])
                continue
            agent.play(records, length)
            seconds += time.thread_time() - start
            found.append(sums_of(records))
            start = time.thread_time()
        return found, seconds

    totals: list[Sums] = [Counter() for _ in lengths]
    sums, cpu_seconds = totals[-1], 0.0
    with pool(workers) as threads:
        batch = min(4096, 1 + games // (100 * threads.size()))
        batch = GAMES_FOR_A_FUNCTION if agent.functions() else batch
        for _, played in threads.finish(play_batch, range(0, games, batch)):
            found, seconds = played.result()
            for total, part in zip(totals, found, strict=True):
                total.update(part)
            cpu_seconds += seconds
            progress(sums["games"] / games)
    rows = mean_rows(totals)
    return Evaluation(
        *(agent.name, setup.rules, setup.height, setup.hold, series.seed, games, series.max_pieces),
        games_lost=games - sums["on"],
        rows=sums["rows"],
        placements=sums["placements"],
        mean_rows=rows.mean,
        mean_rows_interval=(rows.low, rows.high),
        mean_rows_at_least=rows.at_least,
        is_lower_bound=rows.high is None,
        mean_reward=sums["reward"] / games,
        reward_per_piece=sums["reward"] / sums["placements"],
        reward_per_piece_interval=reward_interval(sums),
        cpu_seconds=cpu_seconds,
    )


@dataclass(frozen=True)
class Benchmark:
    """A frame is one step of the game: a piece chosen, dropped and scored, with nothing drawn."""

    games: int
    frames: int
    cpu_seconds: float
    games_per_second: float
    frames_per_second: float


def benchmark(*, games: int = 1_000_000, progress: Progress = silent, **game: Any) -> Benchmark:
    """Random legal actions on one core, per CPU second. Takes `rules`, `height` and `seed`."""
    run = evaluate(RandomAgent(), games=games, workers=1, progress=progress, **game)
    seconds = max(run.cpu_seconds, time.get_clock_info("thread_time").resolution)
    return Benchmark(
        run.games, run.placements, seconds, run.games / seconds, run.placements / seconds
    )
