"""Q-learning (Watkins, 1989) with a table and with a network (Mnih et al., 2015), compiled.

A move is known by the features x of the board that it leaves. The reward for its rows needs no
learning, so Q = row value + U(x), and U is moved towards

    shaping(x) + γ × the Q of the best next move, whichever move is then played.

If every next move loses, that Q is the last reward alone.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sum21lib.network import Network, adam_step, backward, forward
from sum21lib.support.compiled import inlined, kernel
from sum21lib.tetris.agents.policies import (
    NetworkPolicy,
    TablePolicy,
    appraise,
    describe,
    entry_of,
    row_value,
)
from sum21lib.tetris.engine.features import F
from sum21lib.tetris.engine.mechanics import Game, chance, restart, roll
from sum21lib.tetris.engine.moves import (
    LOSES,
    OUTCOME,
    Moves,
    best_move,
    make_move,
    moves_for,
    random_move,
)
from sum21lib.tetris.engine.pieces import WIDTH

DANGER_POWER = 8
EARLY_VISITS = 30
"""A table's entry learns at a rate near 1 for about this many visits."""


class Hyperparameters(NamedTuple):
    """What holds for one call of a learning loop."""

    gamma: float
    epsilon: float
    rate: float
    row_values: NDArray[np.float32]
    loss_value: float
    space_value: float
    """The shaping reward for an empty board. It falls to 0 for a full one."""
    danger_value: float
    """The shaping reward for a stack that reaches the top. It fades fast for lower ones."""


class Replay(NamedTuple):
    """The latest moves, each with the best move that could follow it."""

    moves: NDArray[np.float32]
    next_moves: NDArray[np.float32]
    rewards: NDArray[np.float32]
    """All of the target but γ U(next_move)."""
    goes_on: NDArray[np.bool_]
    counts: NDArray[np.int64]
    """The moves ever added; and the moves, or games, that no minibatch has yet answered."""
    level: NDArray[np.float64]
    last_moves: NDArray[np.float32]
    """Each game's, waiting for its next_move."""
    last_shaping: NDArray[np.float32]


class EpisodeTotals(NamedTuple):
    """Of the training games that have ended."""

    totals: NDArray[np.int64]
    """Their number, their pieces and their reward."""
    max_pieces: int
    """Where a game is stopped."""


class Batch(NamedTuple):
    picks: NDArray[np.int64]
    inputs: NDArray[np.float32]
    targets: NDArray[np.float32]
    replay_every: int
    target_every: int
    off_policy: bool
    level_rate: float


@inlined
def _shaping(hyper: Hyperparameters, game: Game, moves: Moves, slot: int) -> float:
    filled = moves.features[F.AGGREGATE_HEIGHT.value, slot] / (WIDTH * game.height)
    reached = moves.features[F.MAX_HEIGHT.value, slot] / game.height
    return hyper.space_value * (1 - filled) + hyper.danger_value * reached**DANGER_POWER


@inlined
def _explore(hyper: Hyperparameters, game: Game, moves: Moves, best: int) -> int:
    return random_move(game, moves) if chance(game) < hyper.epsilon else best


@inlined
def _copy_row(to: Any, to_row: int, source: Any, source_row: int) -> None:
    for column in range(to.shape[1]):
        to[to_row, column] = source[source_row, column]


@kernel
def learn_network(
    policy: NetworkPolicy,
    target: Network,
    replay: Replay,
    batch: Batch,
    tally: EpisodeTotals,
    games: Any,
    workspace: Any,
    hyper: Hyperparameters,
    rounds: int,
) -> None:
    """In each round every game makes a move, and the network takes the steps that are due.

    A game that is played alone ends the call when it ends.

    The network gives U less a common `level`, which is learned apart. With γ near 1, the
    differences between moves would otherwise drown in it.
    """
    for _ in range(rounds):
        for index in range(len(games)):
            game, moves = games[index], moves_for(workspace, index)
            appraise(policy, game, moves)
            best = best_move(moves)
            slot = _explore(hyper, game, moves, best)
            if game.placements:
                next_move = best if batch.off_policy else slot
                at = replay.counts[0] % len(replay.moves)
                loses = moves.facts[OUTCOME, next_move] == LOSES
                cleared = moves.features[F.ROWS_CLEARED.value, next_move]
                next_reward = hyper.row_values[cleared] + hyper.loss_value * loses
                _copy_row(replay.moves, at, replay.last_moves, index)
                describe(policy, game, moves, next_move, replay.next_moves, at)
                replay.rewards[at] = replay.last_shaping[index] + hyper.gamma * next_reward
                replay.goes_on[at] = not loses
                replay.counts[0] += 1
            describe(policy, game, moves, slot, replay.last_moves, index)
            replay.last_shaping[index] = _shaping(hyper, game, moves, slot)
            make_move(game, moves, slot)
            has_ended = game.over or game.placements >= tally.max_pieces
            replay.counts[1] += batch.replay_every > 0 or has_ended
            if has_ended:
                tally.totals[0] += 1
                tally.totals[1] += game.placements
                tally.totals[2] += game.reward
                restart(game)
        while replay.counts[1] >= max(1, batch.replay_every):
            replay.counts[1] -= max(1, batch.replay_every)
            if replay.counts[0]:
                _replay_batch(policy.net, target, replay, batch, games[0], hyper)
        if len(games) == 1 and games[0].placements == 0:
            return


@inlined
def _replay_batch(
    net: Network, target: Network, replay: Replay, batch: Batch, dice: Game, hyper: Hyperparameters
) -> None:
    """With no target network, `target` is `net`."""
    size, level = len(batch.picks), replay.level
    if batch.target_every and net.steps[0] % batch.target_every == 0:
        for at in range(len(net.parameters)):
            target.parameters[at] = net.parameters[at]
    for row in range(size):
        batch.picks[row] = roll(dice, min(replay.counts[0], len(replay.moves)))
        _copy_row(batch.inputs, row, replay.next_moves, batch.picks[row])
    forward(target, batch.inputs)
    for row in range(size):
        at = batch.picks[row]
        future = level[0] + target.outputs[row, 0] if replay.goes_on[at] else 0.0
        batch.targets[row, 0] = replay.rewards[at] + hyper.gamma * future - level[0]
        _copy_row(batch.inputs, row, replay.moves, at)
    forward(net, batch.inputs)
    backward(net, batch.inputs, batch.targets)
    adam_step(net, hyper.rate)
    for row in range(size):
        level[0] += batch.level_rate * batch.targets[row, 0] / size


@kernel
def learn_table(
    policy: TablePolicy,
    visits: NDArray[np.int64],
    last_entries: NDArray[np.int64],
    last_shaping: NDArray[np.float32],
    games: Any,
    workspace: Any,
    hyper: Hyperparameters,
    rounds: int,
) -> None:
    """In each round every game makes a move, and the entry of its move before is updated."""
    table = policy.values
    for _ in range(rounds):
        for index in range(len(games)):
            game, moves = games[index], moves_for(workspace, index)
            appraise(policy, game, moves)
            best = best_move(moves)
            if game.placements:
                entry = last_entries[index]
                best_q = moves.values[0, best]
                if moves.facts[OUTCOME, best] == LOSES:
                    best_q = row_value(policy, moves, best) + hyper.loss_value
                target = last_shaping[index] + hyper.gamma * best_q
                visits[entry] += 1
                alpha = max(hyper.rate, EARLY_VISITS / (EARLY_VISITS + visits[entry]))
                table[entry] += alpha * (target - table[entry])
            slot = _explore(hyper, game, moves, best)
            last_entries[index] = entry_of(policy, moves, slot)
            last_shaping[index] = _shaping(hyper, game, moves, slot)
            make_move(game, moves, slot)
            if game.over:
                restart(game)
