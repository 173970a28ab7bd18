"""How each kind of agent values its moves, and the one compiled loop that plays them all."""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload
from numpy.typing import NDArray

from sum21lib.network import Network
from sum21lib.network.layers import feed
from sum21lib.network.products import Matrix, index
from sum21lib.support.compiled import inlined, kernel
from sum21lib.support.lanes import LANES, load, spread, store
from sum21lib.tetris.engine.features import F
from sum21lib.tetris.engine.mechanics import Game
from sum21lib.tetris.engine.moves import (
    ILLEGAL,
    OUTCOME,
    SLOTS,
    Moves,
    best_move,
    feature,
    held_after,
    make_move,
    moves_for,
    survey,
)


class LinearPolicy(NamedTuple):
    features: NDArray[np.int64]
    detail: int
    weights: NDArray[np.float32]
    own_weights: NDArray[np.float32]


class TablePolicy(NamedTuple):
    """Q = the reward for the rows cleared + the table's entry for the coarse features."""

    features: NDArray[np.int64]
    detail: int
    values: NDArray[np.float32]
    offsets: NDArray[np.int32]
    """[feature, its value]: summed over the features, these give the entry."""
    row_values: NDArray[np.float32]


class NetworkPolicy(NamedTuple):
    """Q = the reward for the rows cleared + the network's output."""

    features: NDArray[np.int64]
    detail: int
    net: Network
    scales: NDArray[np.float32]
    row_values: NDArray[np.float32]


def _appraise_linear(policy: LinearPolicy, game: Game, moves: Moves) -> None:
    survey(game, moves, policy.detail)
    for at in range(0, moves.count, LANES):
        total = spread(0.0)
        for term in range(len(policy.weights)):
            total += load(moves.features, policy.features[term], at) * policy.weights[term]
        for term in range(len(policy.own_weights)):
            total += load(moves.own, term, at) * policy.own_weights[term]
        store(moves.values, 0, at, total)


@inlined
def entry_of(policy: TablePolicy, moves: Moves, slot: int) -> int:
    entry, last = 0, policy.offsets.shape[1] - 1
    for at in range(len(policy.features)):
        value: Any = np.int64(feature(moves, policy.features[at], slot))
        entry += policy.offsets[at, np.uint16(min(max(value, 0), last))]
    return entry


@inlined
def row_value(policy: TablePolicy | NetworkPolicy, moves: Moves, slot: int) -> Any:
    return policy.row_values[moves.features[F.ROWS_CLEARED.value, slot]]


def _appraise_table(policy: TablePolicy, game: Game, moves: Moves) -> None:
    survey(game, moves, policy.detail)
    for slot in range(moves.count):
        value = policy.values[entry_of(policy, moves, slot)]
        moves.values[0, slot] = row_value(policy, moves, slot) + value


@inlined
def describe(
    policy: NetworkPolicy, game: Game, moves: Moves, slot: int, inputs: Any, row: int
) -> None:
    """Write one move's inputs in that row."""
    _describe(policy, game, moves, slot, 1, inputs[row], 1)


@inlined
def _describe(
    policy: NetworkPolicy,
    game: Game,
    moves: Moves,
    first: int,
    count: int,
    inputs: Any,
    across: int,
) -> None:
    """The scaled features, then a switch for each piece to hold. Moves lie side by side."""
    features = len(policy.features)
    for at in range(features):
        column, scale = policy.features[at], policy.scales[at]
        for move in range(count):
            inputs[index(at * across + move)] = feature(moves, column, index(first + move)) * scale
    for piece in range(policy.net.layers[0, 0] - features):
        for move in range(count):
            is_held = piece == held_after(game, moves, first + move)
            inputs[index((features + piece) * across + move)] = is_held


def _appraise_deep(policy: NetworkPolicy, game: Game, moves: Moves) -> None:
    survey(game, moves, policy.detail)
    net, count = policy.net, moves.count
    _describe(policy, game, moves, 0, count, net.inputs, SLOTS)
    while count and moves.facts[OUTCOME, count - 1] == ILLEGAL:
        count -= 1
    feed(net, 0, Matrix(net.inputs, 1, SLOTS), count)
    for slot in range(count):
        moves.values[0, slot] = row_value(policy, moves, slot) + net.outputs[slot, 0]


_APPRAISERS: dict[type, Any] = {
    LinearPolicy: _appraise_linear,
    TablePolicy: _appraise_table,
    NetworkPolicy: _appraise_deep,
}


def appraise(policy: Any, game: Game, moves: Moves) -> None:
    """Survey the moves and fill in their values. The compiler picks by the policy's class."""
    _APPRAISERS[type(policy)](policy, game, moves)


overload(appraise, strict=False, jit_options={"_nrt": False, "forceinline": True})(
    lambda policy, game, moves: _APPRAISERS[policy.instance_class]
)


@kernel
def choose(policy: Any, games: Any, moves: Any) -> int:
    appraise(policy, games[0], moves[0])
    return best_move(moves[0])


@kernel
def play(
    policy: Any, games: Any, workspace: Any, max_pieces: int, budget: int, stride: int
) -> bool:
    """Make up to `budget` moves, and `stride` in any one game. True if every game is then done."""
    done = True
    for number in range(len(games)):
        game, moves = games[number], moves_for(workspace, number)
        stop = min(max_pieces, game.placements + min(stride, budget))
        while not game.over and game.placements < stop:
            budget -= 1
            appraise(policy, game, moves)
            make_move(game, moves, best_move(moves))
        if not game.over and game.placements < max_pieces:
            done = False
            if budget == 0:
                break
    return done
