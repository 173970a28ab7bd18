"""Room for the compiled loops to try moves in, and the way by which Python functions join in.

Without such functions, one record of moves serves every game in turn. With them each game has its
own: all games are surveyed, each function is called once on all their moves, and the loop then
takes one step with the surveys that it finds ready.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sum21lib.errors import InputError
from sum21lib.support.compiled import kernel
from sum21lib.tetris.engine.game import cells_of
from sum21lib.tetris.engine.moves import ILLEGAL, MOVES, OUTCOME, SAFE, SLOTS, survey
from sum21lib.tetris.engine.selection import Selection, name_of, numbers_from

NO_CAP = 2**62
_LARGEST = 1e30


class UserFunction(NamedTuple):
    """A user's function, which fills a row of `moves.own`."""

    function: Callable[..., Any]
    sees: Selection | None = None
    """Features of ours, or else the boards."""
    is_score: bool = False


class Workspace:
    def __init__(self, own: Sequence[UserFunction], games: NDArray[Any], detail: int) -> None:
        self.own, self.games, self.detail = own, games, detail
        self.moves = np.zeros(max(1, len(games)) if own else 1, MOVES)
        if own:
            sees, size = own[0].sees, len(games) * SLOTS
            height = 0 if sees or not size else games["height"][0]
            self._columns = sees.columns if sees else np.zeros(0, np.int64)
            self._units = sees.units if sees else np.zeros(0)
            self._features = np.zeros((size, len(self._columns)), np.float32)
            self._rows, self._places = np.zeros((size, height), np.int16), np.zeros(size, np.int64)

    def steps(self, count: int) -> Iterator[int]:
        """How many moves each game may make at a time, until it has made `count`."""
        for size in repeat(1, count) if self.own else [count]:
            self.prepare()
            yield size

    def prepare(self, max_pieces: int = NO_CAP) -> None:
        if not self.own:
            return
        seen = self._places, self._columns, self._units, self._features, self._rows
        if not (count := _gather(self.games, self.moves, max_pieces, self.detail, *seen)):
            return
        for row, (function, sees, is_score) in enumerate(self.own):
            if sees:
                try:
                    numbers = numbers_from(function, self._features[:count])
                except InputError as error:
                    raise InputError(f"{error}. {for_boards(function)}") from error
            else:
                numbers = numbers_from(function, cells_of(self._rows[:count]))
            if not (is_score or abs(numbers).max() < _LARGEST):
                raise InputError(f"the feature {name_of(function)} must be finite")
            _scatter(self.moves, row, self._places, numbers, is_score)


def for_boards(function: Callable[..., Any]) -> str:
    name = name_of(function)
    return (
        f"{name} is given features, as [move, feature]. If it wants boards, write "
        f'player = tetris.Scorer({name}, sees="boards"), and use player in its place'
    )


@kernel
def _gather(
    games: Any,
    workspace: Any,
    max_pieces: int,
    detail: int,
    places: NDArray[np.int64],
    columns: NDArray[np.int64],
    units: NDArray[np.float64],
    features: NDArray[np.float32],
    rows: NDArray[np.int16],
) -> int:
    """List the legal moves of the games that go on. Returns how many there are."""
    count = 0
    for index in range(len(games)):
        game, moves = games[index], workspace[index]
        if game.over or game.placements >= max_pieces:
            continue
        moves.ready = False
        survey(game, moves, detail)
        moves.ready = True
        for slot in range(moves.count):
            if moves.facts[OUTCOME, slot] != ILLEGAL:
                places[count] = index * SLOTS + slot
                for at in range(len(columns)):
                    features[count, at] = moves.features[columns[at], slot] * units[at]
                for level in range(rows.shape[1]):
                    rows[count, level] = moves.boards[level, slot] if level < moves.reach else 0
                count += 1
    return count


@kernel
def _scatter(
    workspace: Any, row: int, places: NDArray[np.int64], numbers: NDArray[np.float64], centre: bool
) -> None:
    """With `centre`, a game's best safe move gets 0, so that single precision cannot tie it."""
    first = 0
    while first < len(numbers):
        index, last, top = places[first] // SLOTS, first, -np.inf
        moves = workspace[index]
        while last < len(numbers) and places[last] // SLOTS == index:
            if moves.facts[OUTCOME, places[last] % SLOTS] == SAFE:
                top = max(top, numbers[last])
            last += 1
        level = top if centre and top > -np.inf else 0.0
        for at in range(first, last):
            value = 0.0 if numbers[at] == level else numbers[at] - level
            moves.own[row, places[at] % SLOTS] = min(max(value, -_LARGEST), _LARGEST)
        first = last
