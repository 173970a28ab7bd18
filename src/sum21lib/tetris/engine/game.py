"""Tetris from Python: make a game, look at its moves, and step it."""

from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sum21lib.errors import InputError
from sum21lib.support import checks
from sum21lib.support.settings import one_of, setting, settings, switch, whole
from sum21lib.tetris.engine import mechanics
from sum21lib.tetris.engine.features import FEATURES, F
from sum21lib.tetris.engine.moves import ILLEGAL, LOSES, MOVES, OUTCOME, PLACEMENT, survey_first
from sum21lib.tetris.engine.pieces import (
    COLUMN,
    PIECES,
    PLACEMENTS,
    ROTATION,
    TALL,
    WIDTH,
    find_placement,
)
from sum21lib.tetris.engine.selection import numbers_from, select

RULES = ("standard", "research")
SEED: dict[str, Any] = {
    "help": "the number that fixes the pieces and all other chance",
    "check": whole(0, checks.MAX_SEED),
}

# One seed gives unrelated games to each use, so that no agent is tested on games it has met.
TEST, TRAINING, VALIDATION, SEARCH, ESTIMATE = range(5)


@settings
class Setup:
    """Which game is played."""

    rules: str = setting("standard", help="standard or research", check=one_of(RULES))
    height: int = setting(
        20, help="the rows of the board, from 6 to 24", check=whole(6, mechanics.MAX_HEIGHT)
    )
    hold: bool = setting(False, help="let the player hold a piece back", check=switch)

    def __str__(self) -> str:
        return f"{self.rules} rules on {WIDTH}×{self.height}{' with Hold' if self.hold else ''}"

    def games(self, count: int, seed: int, use: int = TEST, first: int = 0) -> NDArray[Any]:
        """New games, as records for the compiled engine."""
        games = np.zeros(count, mechanics.GAME)
        games["standard"] = self.rules == "standard"
        games["height"], games["hold"] = self.height, self.hold
        mechanics.begin(
            games, np.random.SeedSequence([seed, use]).generate_state(1, "u8")[0], first
        )
        return games


class Action(NamedTuple):
    rotation: int
    """Clockwise quarter turns."""
    column: int
    """Of the piece's leftmost cell."""
    hold: bool = False


_ACTIONS = [
    [Action(turn, column, hold) for turn, column in PLACEMENTS[ROTATION : COLUMN + 1].T.tolist()]
    for hold in (False, True)
]
"""[hold][placement]"""


class Options(NamedTuple):
    """Every distinct legal action, with what it would lead to. The first axis is the action."""

    actions: list[Action]
    boards: NDArray[np.bool_]
    """[action, row from the floor, column], after rows are cleared."""
    features: NDArray[np.float64]
    """[action, feature]."""
    rewards: NDArray[np.int64]
    loses: NDArray[np.bool_]


_CELLS = (np.arange(1 << WIDTH)[:, None] >> np.arange(WIDTH) & 1).astype(bool)


def cells_of(rows: NDArray[np.int16]) -> NDArray[np.bool_]:
    return _CELLS.take(rows, axis=0)


class Tetris:
    """One game. The seed fixes the order of the pieces, whatever the player does."""

    def __init__(
        self, rules: str = "standard", height: int = 20, hold: bool = False, seed: int = 0
    ) -> None:
        self.setup = Setup(rules, height, hold)
        self.moves = np.zeros(1, MOVES)
        self.reset(seed)

    def reset(self, seed: int = 0) -> None:
        self.state = self.setup.games(1, checks.seed(seed))

    def copy(self) -> "Tetris":
        return deepcopy(self)

    @property
    def board(self) -> NDArray[np.bool_]:
        """[row from the floor, column]."""
        return cells_of(self.state["board"][0, : self.setup.height])

    @property
    def piece(self) -> str:
        return PIECES[self._get("piece")]

    @property
    def next_piece(self) -> str | None:
        """None under research rules, which have no preview."""
        return PIECES[self._get("next")] if self.setup.rules == "standard" else None

    @property
    def held(self) -> str | None:
        return (*PIECES, None)[self._get("held")]

    @property
    def over(self) -> bool:
        return bool(self._get("over"))

    @property
    def rows(self) -> int:
        return self._get("rows")

    @property
    def reward(self) -> int:
        """The sum of the rewards so far, which is the score."""
        return self._get("reward")

    @property
    def placements(self) -> int:
        return self._get("placements")

    def arrange(self, board: ArrayLike, piece: str | None = None) -> None:
        """Set up a position: the board's rows from the floor up, and the piece to play."""
        cells = np.asarray(board, dtype=bool)
        if cells.ndim != 2 or cells.shape[1] != WIDTH or len(cells) > self.setup.height:
            raise InputError(f"a board has up to {self.setup.height} rows of {WIDTH} cells")
        if cells.all(axis=1).any():
            raise InputError("a board cannot have a full row")
        if piece is not None:
            self.state["piece"] = PIECES.index(checks.choice("piece", piece, PIECES))
        rows = self.state["board"][0]
        rows[:] = 0
        rows[: len(cells)] = cells @ (1 << np.arange(WIDTH))
        self.state["stack"] = len(np.trim_zeros(rows, "b"))
        top_rows = rows[self.setup.height - 1], rows[self.setup.height - 2]
        blocked = mechanics.blocks_entry(*top_rows, self._get("piece"))
        self.state["over"] = self.setup.rules == "standard" and blocked

    def actions(self) -> list[Action]:
        """The legal actions. Of rotations that give the same shape, only the first is listed."""
        return self._actions_in(self._legal_slots(0))

    def options(self, features: Any = FEATURES) -> Options:
        chosen = select(features)
        slots = self._legal_slots(chosen.detail)
        moves = self.moves[0]
        rows = moves["boards"][: self.setup.height, slots].T
        rows[:, moves["reach"] :] = 0
        loses = moves["facts"][OUTCOME, slots] == LOSES
        boards = cells_of(rows)
        own = [numbers_from(f, boards) if len(slots) else slots for f in chosen.own.values()]
        measured = np.vstack([moves["features"][:, slots], *own])
        return Options(
            actions=self._actions_in(slots),
            boards=boards,
            features=measured[chosen.columns].T * chosen.units,
            rewards=np.asarray(
                mechanics.reward_for(moves["features"][F.ROWS_CLEARED, slots], loses)
            ),
            loses=loses,
        )

    def step(self, rotation: int, column: int, hold: bool = False) -> int:
        """Drop the piece and return the reward. An illegal action changes nothing."""
        if self.over:
            raise InputError("the game is over; call reset() to start another")
        rotation = checks.whole("rotation", rotation, 0, 3)
        column = checks.whole("column", column, 0, WIDTH - 1)
        state = self.state.copy()
        if hold:
            if not self.setup.hold:
                raise InputError("illegal action: this game has no Hold (make it with hold=True)")
            mechanics.swap_piece(state)
        piece = int(state["piece"][0])
        move = f"illegal action: {PIECES[piece]} in rotation {rotation} at column {column}"
        placement = find_placement(piece, rotation, column)
        if placement is None:
            raise InputError(f"{move} crosses the right wall")
        row = mechanics.find_landing(state, placement)
        if self.setup.rules == "standard" and row + PLACEMENTS[TALL, placement] > self.setup.height:
            raise InputError(f"{move} does not fit under the top")
        self.state = state
        return mechanics.lock_piece(state, placement, row)

    def action_in(self, slot: int) -> Action:
        """The action in a slot of `moves`, as last filled."""
        hold = slot >= self.moves["first_hold"].item()
        return _ACTIONS[hold][self.moves["facts"][0, PLACEMENT, slot]]

    def _actions_in(self, slots: NDArray[np.intp]) -> list[Action]:
        holds = (slots >= self.moves["first_hold"].item()).tolist()
        placements = self.moves["facts"][0, PLACEMENT, slots].tolist()
        return [_ACTIONS[hold][at] for hold, at in zip(holds, placements, strict=True)]

    def __str__(self) -> str:
        lines = ["".join(".#"[cell] for cell in row) for row in self.board[::-1].tolist()]
        return "\n".join(lines)

    def __repr__(self) -> str:
        return f"<Tetris, {self.setup}: {self.rows:,} rows{', over' if self.over else ''}>"

    def _get(self, name: str) -> int:
        return self.state[name].item()

    def _legal_slots(self, detail: int) -> NDArray[np.intp]:
        survey_first(self.state, self.moves, detail)
        count = 0 if self.over else self.moves["count"].item()
        return np.flatnonzero(self.moves["facts"][0, OUTCOME, :count] != ILLEGAL)
