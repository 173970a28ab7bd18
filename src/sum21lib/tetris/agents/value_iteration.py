"""Fitted value iteration on the chance of losing, for research rules.

Unlike the Q-learners it uses the model: each of the seven pieces is as likely to come next. The
discounted chance p of losing from a board is γ × the mean over the pieces of the best move's p,
and 1 where all moves lose. p spans many powers of ten, so the network learns −log p, on positions
from an ensemble in which tall stacks are as common as low ones.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sum21lib.network import adam_step, backward, forward
from sum21lib.support.compiled import kernel
from sum21lib.tetris.agents.policies import NetworkPolicy, appraise, describe
from sum21lib.tetris.engine.mechanics import roll
from sum21lib.tetris.engine.moves import OUTCOME, SAFE, best_move, make_move
from sum21lib.tetris.engine.pieces import PIECE_COUNT

RIVALS = 3
"""The moves that are backed up in a position: the best ones, and last one of the next few."""
NEXT_FEW = 6
LEVEL_WEIGHT = 0.3
"""Of the error that a position's moves share. Only their differences decide the play."""
_TAKEN = 1000


class Backups(NamedTuple):
    """The latest positions."""

    inputs: NDArray[np.float32]
    """[position, rival, input]"""
    targets: NDArray[np.float32]
    added: NDArray[np.int64]


@kernel
def back_up(
    policy: NetworkPolicy, games: Any, spare: Any, workspace: Any, backups: Backups, gamma: float
) -> None:
    moves, replies, trial = workspace[0], workspace[1], spare[0]
    for index in range(len(games)):
        game, at = games[index], backups.added[0] % len(backups.targets)
        appraise(policy, game, moves)
        if moves.facts[OUTCOME, best_move(moves)] != SAFE:
            continue
        backups.added[0] += 1
        for rival in range(RIVALS):
            for _ in range(roll(game, NEXT_FEW) if rival == RIVALS - 1 else 0):
                moves.values[0, best_move(moves)] -= _TAKEN
            slot = best_move(moves)
            moves.values[0, slot] -= _TAKEN
            describe(policy, game, moves, slot, backups.inputs[at], rival)
            spare[0] = games[index]
            make_move(trial, moves, slot)
            risk = 0.0
            for piece in range(PIECE_COUNT):
                trial.piece = piece
                appraise(policy, trial, replies)
                reply = best_move(replies)
                is_safe = replies.facts[OUTCOME, reply] == SAFE
                risk += np.exp(-max(0.0, replies.values[0, reply])) if is_safe else 1.0
            backups.targets[at, rival] = -np.log(gamma * risk / PIECE_COUNT)


def fit(policy: NetworkPolicy, backups: Backups, picks: NDArray[np.int64], rate: float) -> None:
    net, inputs = policy.net, backups.inputs[picks].reshape(len(picks) * RIVALS, -1)
    forward(net, inputs)
    targets = backups.targets[picks]
    shared = (targets - net.outputs[: len(inputs)].reshape(-1, RIVALS)).mean(axis=1, keepdims=True)
    backward(net, inputs, (targets - (1 - LEVEL_WEIGHT) * shared).reshape(-1, 1))
    adam_step(net, rate)
