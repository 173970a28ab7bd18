"""Try every move that the player has, eight at a time, without making any."""

from typing import Any, TypeAlias

import numpy as np

from sum21lib.support.compiled import inlined, kernel
from sum21lib.support.lanes import LANES, Lanes, any_lane, count_bits, load, spread, store
from sum21lib.tetris.engine.features import NAMES, F, measure
from sum21lib.tetris.engine.mechanics import (
    NO_PIECE,
    STORED_ROWS,
    Game,
    blocks_entry,
    lock,
    overlap,
    record_of,
    roll,
    swap,
)
from sum21lib.tetris.engine.pieces import (
    FULL_ROW,
    MAX_PLACEMENTS,
    PLACEMENT_COUNTS,
    PLACEMENTS,
    TALL,
    TALLEST,
)

SLOTS = 2 * MAX_PLACEMENTS
"""Room for the moves of the current piece and of the one that Hold would bring."""

MAX_OWN = 8
"""Features that a user's functions fill in."""
_OURS = len(NAMES)

PLACEMENT, LANDING, OUTCOME = range(3)
SAFE, LOSES, ILLEGAL = range(3)

MOVES = record_of(
    [
        ("boards", np.int16, (STORED_ROWS, SLOTS)),  # rows from `reach` up are left stale
        ("features", np.int16, (_OURS, SLOTS)),
        ("own", np.float32, (MAX_OWN, SLOTS)),
        ("facts", np.int16, (3, SLOTS)),  # PLACEMENT, LANDING, OUTCOME
        ("values", np.float32, (1, SLOTS)),  # what the agent makes of each move
        ("count", np.int64),
        ("first_hold", np.int64),  # the moves from this slot on begin with Hold
        ("reach", np.int64),
        ("ready", np.bool_),  # surveyed in advance, for the next call of `survey`
    ]
)
Moves: TypeAlias = Any
"""One record of MOVES: a slot for each move. Slots that pad a group of eight are ILLEGAL."""

_LANE_NUMBERS = np.arange(LANES, dtype=np.int16)[None]


@inlined
def _drop(game: Game, moves: Moves, at: int, shape: Any, reach: int) -> tuple[Lanes, Lanes]:
    """Write the boards with the pieces landed. Return where they did, and which fill a row."""
    landing = landed = spread(0)
    for level in range(game.stack - 1, -1, -1):
        landed |= overlap(game, level, shape)
        landing += (landed != 0) & 1
    first = second = third = fills = spread(0)
    for level in range(reach):
        first, second, third, fourth = landing == level, first, second, third
        piece = shape[0] & first | shape[1] & second | shape[2] & third | shape[3] & fourth
        store(moves.boards, level, at, piece | game.board[level])
        fills |= piece | game.board[level] == FULL_ROW
    store(moves.boards, reach, at, spread(0))
    return landing, fills


@inlined
def _clear(game: Game, moves: Moves, at: int, reach: int, clears: Lanes) -> None:
    cleared = cells = spread(0)
    for level in range(game.stack - 1 if any_lane(clears) else -1, -1, -1):
        full = (load(moves.boards, level, at) == FULL_ROW) & clears
        if any_lane(full):
            cleared += full & 1
            cells += full & count_bits(spread(game.board[level] ^ FULL_ROW))
            for above in range(level, reach):
                stays, sinks = load(moves.boards, above, at), load(moves.boards, above + 1, at)
                store(moves.boards, above, at, stays & ~full | sinks & full)
    store(moves.features, F.ROWS_CLEARED.value, at, cleared)
    store(moves.features, F.ERODED_CELLS.value, at, cleared * cells)


@inlined
def _try_piece(game: Game, moves: Moves, piece: int, next_piece: int, detail: int) -> None:
    height, reach, table = game.height, moves.reach, PLACEMENTS
    for done in range(0, PLACEMENT_COUNTS[piece], LANES):
        at, first = moves.count, piece * MAX_PLACEMENTS + done
        shape = (
            load(table, 0, first),
            load(table, 1, first),
            load(table, 2, first),
            load(table, 3, first),
        )
        landing, fills = _drop(game, moves, at, shape, reach)
        end = landing + load(table, TALL, first)
        sticks_out = end > height
        _clear(game, moves, at, reach, fills & ~sticks_out)
        store(moves.features, F.LANDING_HEIGHT.value, at, landing + end - 1)
        measure(moves, at, reach, height, detail)

        outcome = sticks_out & (ILLEGAL if game.standard else LOSES)
        if game.standard and reach >= height - 1 and next_piece != NO_PIECE:
            top_row, second = load(moves.boards, height - 1, at), load(moves.boards, height - 2, at)
            outcome |= (blocks_entry(top_row, second, next_piece) != 0) & ~sticks_out & LOSES
        lane = load(_LANE_NUMBERS, 0, 0)
        spare = lane > PLACEMENT_COUNTS[piece] - 1 - done
        store(moves.facts, PLACEMENT, at, lane + first)
        store(moves.facts, LANDING, at, landing)
        store(moves.facts, OUTCOME, at, outcome & ~spare | spare & ILLEGAL)
        moves.count += LANES


@kernel
def survey(game: Game, moves: Moves, detail: int) -> None:
    """Fill `moves`. A first Hold uses up the preview, so what follows it cannot be foreseen."""
    if moves.ready:
        moves.ready = False
        return
    other = game.piece
    if game.hold:
        other = game.next if game.held == NO_PIECE else game.held
    moves.count = 0
    moves.reach = min(game.height, game.stack + max(TALLEST[game.piece], TALLEST[other]))
    moves.first_hold = SLOTS
    for holds in range(1 + (game.hold and game.held != game.piece)):
        if holds:
            moves.first_hold = moves.count
        next_piece = NO_PIECE if holds and game.held == NO_PIECE else game.next
        _try_piece(game, moves, other if holds else game.piece, next_piece, detail)


@kernel
def survey_first(games: Any, moves: Any, detail: int) -> None:
    survey(games[0], moves[0], detail)


@inlined
def moves_for(workspace: Any, index: int) -> Moves:
    """A game's own record, or else the one that all games share."""
    return workspace[min(index, len(workspace) - 1)]


@inlined
def feature(moves: Moves, column: int, slot: int) -> np.float32:
    """The user's own features are numbered after ours."""
    if column < _OURS:
        return np.float32(moves.features[np.uint64(column), slot])
    return moves.own[np.uint64(column - _OURS), slot]


@inlined
def best_move(moves: Moves) -> int:
    """The first slot of the highest value. A losing move is chosen only when all lose."""
    best, highest = -1, np.float32(-np.inf)
    for slot in range(moves.count):
        value = moves.values[0, slot]
        better = (moves.facts[OUTCOME, slot] == SAFE) & (value > highest)
        best, highest = (slot, value) if better else (best, highest)
    if best < 0:
        for slot in range(moves.count):
            if moves.facts[OUTCOME, slot] != ILLEGAL and (
                best < 0 or moves.values[0, slot] > moves.values[0, best]
            ):
                best = slot
    return best


@inlined
def random_move(game: Game, moves: Moves) -> int:
    while True:
        slot = roll(game, moves.count)
        if moves.facts[OUTCOME, slot] != ILLEGAL:
            return slot


@inlined
def make_move(game: Game, moves: Moves, slot: int) -> int:
    if slot >= moves.first_hold:
        swap(game)
    return lock(game, moves.facts[PLACEMENT, slot], moves.facts[LANDING, slot])


@inlined
def held_after(game: Game, moves: Moves, slot: int) -> int:
    return game.piece if slot >= moves.first_hold else game.held
