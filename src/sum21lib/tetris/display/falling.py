"""The game that a person plays: a piece that falls in real time, on the engine's board."""

from typing import NamedTuple

from sum21lib.support import checks
from sum21lib.tetris.display.scene import Pose, Scene
from sum21lib.tetris.engine import mechanics
from sum21lib.tetris.engine.game import Tetris
from sum21lib.tetris.engine.pieces import PIECES, SHAPES, find_placement

ROWS_PER_LEVEL = 10
MAX_LEVEL = 20
SOFT_DROP_SECONDS = 0.03
LOCK_SECONDS = 0.5
MAX_LOCK_RESETS = 15
"""Moving a landed piece buys time, but not for ever."""

_KICKS = ((0, 0), (1, 0), (-1, 0), (0, -1), (0, 1))
_LONG_KICKS = (*_KICKS, (2, 0), (-2, 0), (0, -2), (0, 2))
"""The (columns, rows) by which a blocked turn may shift, in order of preference."""


class _Corner(NamedTuple):
    column: int
    row: int


def _corner(piece: int, turn: int) -> _Corner:
    """Where a piece's cells begin within the square box that it turns in."""
    tall, wide = SHAPES[piece][0].shape
    column, row, across, up = 0, wide // 2 if wide > 2 else 0, wide, tall
    for _ in range(turn):
        column, row, across, up = row, wide - column - across, up, across
    return _Corner(column, row)


class FallingGame:
    pose: Pose
    may_hold: bool
    _fallen: float
    """The part of a row that gravity owes."""
    _rested: float
    """Seconds spent lying on the stack."""

    def __init__(self, rules: str, height: int, seed: int, level: int = 1) -> None:
        self.scene = Scene(Tetris(rules, height, hold=True, seed=seed))
        self.game = self.scene.game
        self.first_level = checks.whole("level", level, 1, MAX_LEVEL)
        self._appear()

    @property
    def level(self) -> int:
        return self.first_level + self.game.rows // ROWS_PER_LEVEL

    @property
    def seconds_per_row(self) -> float:
        """The curve of the Tetris Guideline."""
        level = min(self.level, MAX_LEVEL)
        return (0.8 - 0.007 * (level - 1)) ** (level - 1)

    @property
    def ghost(self) -> Pose:
        pose = self.pose
        while self._fits(lower := pose._replace(row=pose.row - 1)):
            pose = lower
        return pose

    def shift(self, columns: int) -> None:
        self._try(self.pose._replace(column=self.pose.column + columns))

    def lower(self) -> None:
        self._try(self.pose._replace(row=self.pose.row - 1))

    def rotate(self, turns: int) -> None:
        piece, turn, column, row = self.pose
        new_turn = (turn + turns) % 4
        old, new = _corner(piece, turn), _corner(piece, new_turn)
        column, row = column + new.column - old.column, row + new.row - old.row
        for across, up in _LONG_KICKS if PIECES[piece] == "I" else _KICKS:
            if self._try(Pose(piece, new_turn, column + across, row + up)):
                return

    def hold(self) -> None:
        if self.may_hold:
            mechanics.swap_piece(self.game.state)
            self._appear()
            self.may_hold = False

    def hard_drop(self) -> None:
        self.scene.lock(self.ghost)
        self._appear()

    def tick(self, seconds: float, soft_drop: bool = False) -> None:
        pace = min(self.seconds_per_row, SOFT_DROP_SECONDS) if soft_drop else self.seconds_per_row
        self._fallen += seconds / pace
        floor = self.ghost.row
        if self.pose.row > floor:
            rows, self._fallen = divmod(self._fallen, 1)
            self.pose = self.pose._replace(row=max(floor, self.pose.row - int(rows)))
            return
        self._fallen = 0.0
        self._rested += seconds
        if self._rested >= LOCK_SECONDS:
            self.hard_drop()

    def _appear(self) -> None:
        """A piece that is blocked at the top enters above it, where locking it ends the game."""
        pose = self.scene.entering()
        while not (self._fits(pose) or self.game.over):
            pose = pose._replace(row=pose.row + 1)
        self.pose, self.may_hold = pose, True
        self._fallen = self._rested = 0.0
        self._resets = 0

    def _try(self, pose: Pose) -> bool:
        if not self._fits(pose):
            return False
        if self._rested and self._resets < MAX_LOCK_RESETS:
            self._rested, self._resets = 0.0, self._resets + 1
        self.pose = pose
        return True

    def _fits(self, pose: Pose) -> bool:
        placement = find_placement(pose.piece, pose.turn, pose.column)
        if placement is None or not 0 <= pose.row <= self.game.setup.height:
            return False
        return not mechanics.overlap(self.game.state[0], pose.row, mechanics.shape_of(placement))
