"""Uniformly random legal moves, which need no look at the boards that they lead to."""

from typing import Any

from sum21lib.support.compiled import inlined, kernel
from sum21lib.tetris.engine.mechanics import Game, landing_row, lock, roll
from sum21lib.tetris.engine.pieces import MAX_PLACEMENTS, PLACEMENT_COUNTS, PLACEMENTS, TALL


@inlined
def _draw(game: Game) -> tuple[int, int]:
    while True:
        placement = game.piece * MAX_PLACEMENTS + roll(game, PLACEMENT_COUNTS[game.piece])
        row = landing_row(game, placement)
        if not game.standard or row + PLACEMENTS[TALL, placement] <= game.height:
            return placement, row


@kernel
def random_placement(games: Any) -> int:
    return _draw(games[0])[0]


@kernel
def play_randomly(games: Any, max_pieces: int) -> None:
    for index in range(len(games)):
        game = games[index]
        while not game.over and game.placements < max_pieces:
            placement, row = _draw(game)
            lock(game, placement, row)
