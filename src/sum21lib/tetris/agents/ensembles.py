"""Estimate how long an agent lasts without waiting for it to lose.

A good agent loses once in tens of thousands of pieces, so whole games are a costly, noisy measure.
This is the weighted ensemble method (Huber and Kim, 1996). The games of an ensemble share one unit
of probability. Every few pieces they are drawn afresh so that each band of stack sizes has about
as many games as any other: the rare tall stacks are copied, the common low ones thinned, and the
shares adjusted to match. The share that is lost per piece estimates the chance of losing.
"""

from math import expm1
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sum21lib.support.compiled import inlined, kernel
from sum21lib.support.workers import stop_if_abandoned
from sum21lib.tetris.agents.kinds import PLACEMENTS_PER_CALL, Agent
from sum21lib.tetris.agents.policies import appraise
from sum21lib.tetris.agents.workspace import Workspace
from sum21lib.tetris.engine.features import CLASSIC, F
from sum21lib.tetris.engine.mechanics import MAX_HEIGHT, chance, restart
from sum21lib.tetris.engine.moves import Moves, best_move, make_move, moves_for
from sum21lib.tetris.engine.pieces import WIDTH

ENSEMBLE_SIZE = 128
PIECES_PER_ROUND = 2
BANDS = 2 * MAX_HEIGHT


class Ensemble(NamedTuple):
    games: NDArray[Any]
    shares: NDArray[np.float64]
    bands: NDArray[np.int64]
    band_shares: NDArray[np.float64]
    drawn: NDArray[Any]
    drawn_shares: NDArray[np.float64]
    unbiased: bool
    """Needs a game for each band. Otherwise losses come out about a tenth high: enough to rank."""


def ensemble_of(games: NDArray[Any], unbiased: bool = False) -> Ensemble:
    shares, bands = np.full(len(games), 1 / len(games)), np.zeros(len(games), int)
    return Ensemble(games, shares, bands, np.zeros(BANDS), games.copy(), shares.copy(), unbiased)


class Rates(NamedTuple):
    """Per piece, over game after game."""

    losses: float
    rows: float
    reward: float


def pieces_played(losses: float, cap: int) -> float:
    """On average, in a game that is stopped at `cap`, given the losses per piece."""
    return -expm1(-losses * cap) / losses if losses else cap


def follow(
    agent: Agent, games: NDArray[Any], placements: int, opening: int = 0, unbiased: bool = False
) -> Rates:
    """Spend about this many placements on an ensemble of new `games`.

    They start empty, and need time to spread up to the top. So each one's first pieces do not
    count: `opening` of them, or four for each row of the board.
    """
    size, policy = len(games), agent.policy()
    ensemble = ensemble_of(games, unbiased)
    policy = policy._replace(detail=max(policy.detail, CLASSIC))
    workspace = Workspace(agent.functions(), games, policy.detail)
    shortest = 4 * int(games["height"][0])
    opening = max(opening, shortest)
    counted = max(shortest, placements // (size * PIECES_PER_ROUND) * PIECES_PER_ROUND - opening)
    done, per_call = 0, 1 + PLACEMENTS_PER_CALL // size
    for end in opening, opening + counted:
        totals = np.zeros(3)
        while done < end:
            stop_if_abandoned()
            for count in workspace.steps(min(per_call, end - done)):
                advance(policy, ensemble, workspace.moves, done, count, totals)
                done += count
    losses, cells_lost, reward = (totals / counted).tolist()
    # Every cell is either cleared or lost with its game, which is less noisy than counting rows.
    return Rates(losses, max(0.0, 4 - cells_lost) / WIDTH, reward)


@inlined
def _band(moves: Moves, slot: int) -> int:
    cells = moves.features[F.AGGREGATE_HEIGHT.value, slot]
    return (cells + 4 * moves.features[F.ROWS_WITH_HOLES.value, slot]) // WIDTH


@inlined
def _draw_together(ensemble: Ensemble, occupied: int) -> float:
    """Each band is as likely to be drawn as any other. Returns the sum of the new shares."""
    games, size = ensemble.games, len(ensemble.games)
    reached, filled, total = chance(games[0]), 0, 0.0
    for index in range(size):
        band_share = ensemble.band_shares[ensemble.bands[index]]
        reached += size / occupied * ensemble.shares[index] / band_share
        while filled < size and (filled + 1 <= reached or index == size - 1):
            ensemble.drawn[filled] = games[index]
            ensemble.drawn_shares[filled] = band_share
            total += band_share
            filled += 1
    return total


@inlined
def _draw_by_band(ensemble: Ensemble, occupied: int) -> float:
    """Each band gets a whole number of games, and keeps exactly its share."""
    games, filled = ensemble.games, 0
    for band in range(BANDS):
        band_share = ensemble.band_shares[band]
        if band_share > 0:
            quota = (len(games) - filled) // occupied
            # The offset stays clear of 0, so that rounding cannot leave the last place empty.
            reached, end = filled + 1e-9 + chance(games[0]), filled + quota
            occupied -= 1
            for index in range(len(games)):
                reached += (
                    quota * ensemble.shares[index] / band_share * (ensemble.bands[index] == band)
                )
                while filled < end and filled + 1 <= reached and ensemble.bands[index] == band:
                    ensemble.drawn[filled] = games[index]
                    ensemble.drawn_shares[filled] = band_share / quota
                    filled += 1
    return 1.0


@inlined
def _redraw(ensemble: Ensemble) -> None:
    """Systematic resampling."""
    games, size = ensemble.games, len(ensemble.games)
    for band in range(BANDS):
        ensemble.band_shares[band] = 0
    occupied = 0
    for index in range(size):
        occupied += ensemble.band_shares[ensemble.bands[index]] == 0
        ensemble.band_shares[ensemble.bands[index]] += ensemble.shares[index]
    total = (
        _draw_by_band(ensemble, occupied)
        if ensemble.unbiased
        else _draw_together(ensemble, occupied)
    )
    for index in range(size):
        random, dice = games[index].random, games[index].dice
        games[index] = ensemble.drawn[index]
        games[index].random, games[index].dice = random, dice  # Copies must go their own ways.
        ensemble.shares[index] = ensemble.drawn_shares[index] / total


@kernel
def advance(
    policy: Any,
    ensemble: Ensemble,
    workspace: Any,
    done: int,
    count: int,
    totals: NDArray[np.float64],
) -> None:
    """Add up the share that lost, its cells, and the reward. A game that ends starts again."""
    for step in range(done + 1, done + count + 1):
        for index in range(len(ensemble.games)):
            game, moves, share = (
                ensemble.games[index],
                moves_for(workspace, index),
                ensemble.shares[index],
            )
            appraise(policy, game, moves)
            slot = best_move(moves)
            totals[2] += share * make_move(game, moves, slot)
            ensemble.bands[index] = 0 if game.over else _band(moves, slot)
            if game.over:
                totals[0] += share
                totals[1] += share * (4 * game.placements - WIDTH * game.rows)
                restart(game)
        if step % PIECES_PER_ROUND == 0:
            _redraw(ensemble)
