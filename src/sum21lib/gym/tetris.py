"""Tetris as an environment: one step places one piece."""

from functools import cached_property
from typing import Any

import numpy as np
from gymnasium.spaces import Dict, Discrete, MultiBinary, Space
from numpy.typing import NDArray

from sum21lib.errors import InputError
from sum21lib.gym.base import TextEnv
from sum21lib.support import checks
from sum21lib.tetris.display.scene import Scene
from sum21lib.tetris.engine.game import Action, Tetris
from sum21lib.tetris.engine.mechanics import LOSS_REWARD
from sum21lib.tetris.engine.pieces import PIECES, WIDTH
from sum21lib.tetris.engine.selection import select

ROTATIONS = 4
CELL = 16
_PIECE_NUMBERS = {piece: number for number, piece in enumerate([*PIECES, None])}


class TetrisEnv(TextEnv):
    """The action is (hold × 4 + rotation) × 10 + column. One that cannot be played loses.

    `info["features"]` is [action, feature], with zeros for the actions that are masked. The board's
    rows run from the floor up. Pieces are numbered as in `PIECES`, and an empty hold is 7.
    """

    metadata = TextEnv.metadata | {"render_modes": ["ansi", "rgb_array"]}  # type: ignore[misc]

    def __init__(
        self,
        render_mode: str | None = None,
        rules: str = "standard",
        height: int = 20,
        hold: bool = False,
        features: Any = "classic",
    ) -> None:
        super().__init__(render_mode)
        self.game = Tetris(rules, height, hold)
        self.scene = Scene(self.game)
        self.features = select(features)
        self.action_count = (1 + hold) * ROTATIONS * WIDTH
        self.action_space = Discrete(self.action_count)
        self.pieces = {"piece": len(PIECES)}
        if rules == "standard":
            self.pieces["next_piece"] = len(PIECES)
        if hold:
            self.pieces["held"] = len(PIECES) + 1
        spaces: dict[str, Space[Any]] = {name: Discrete(n) for name, n in self.pieces.items()}
        self.observation_space = Dict(spaces | {"board": MultiBinary(self.game.board.shape)})

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """A seed deals the same pieces as `Tetris(seed=seed)`."""
        super().reset(seed=seed)
        if seed is None or seed > checks.MAX_SEED:
            seed = int(self.np_random.integers(checks.MAX_SEED))
        self.game.reset(seed)
        self.scene, self.playing = Scene(self.game), True
        return self._observe(), self._info()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        turns, column = divmod(self.checked(action), WIDTH)
        hold, rotation = divmod(turns, ROTATIONS)
        try:
            player = self.scene if self.render_mode == "rgb_array" else self.game
            reward, illegal = player.step(rotation, column, bool(hold)), False
        except InputError:
            # If it changed nothing, an agent could stall for ever in place of losing.
            reward, illegal = LOSS_REWARD, True
        self.playing = not (illegal or self.game.over)
        info = self._info() | {"illegal": illegal}
        return self._observe(), float(reward), not self.playing, False, info

    def action_masks(self) -> NDArray[np.bool_]:
        """The distinct legal actions, under the name that sb3-contrib's MaskablePPO calls."""
        mask = np.zeros(self.action_count, bool)
        mask[_numbers(self.game.actions() if self.playing else [])] = True
        return mask

    def render(self) -> Any:
        if self.render_mode != "rgb_array":
            return super().render()
        return self._painter.picture(self.scene)

    @cached_property
    def _painter(self) -> Any:
        from sum21lib.tetris.display.drawing import Painter

        return Painter(self.game.setup.height, CELL)

    def as_text(self) -> str:
        return f"piece {self.game.piece}, rows {self.game.rows}\n{self.game}"

    def _observe(self) -> dict[str, Any]:
        pieces = {name: _PIECE_NUMBERS[getattr(self.game, name)] for name in self.pieces}
        return pieces | {"board": self.game.board.astype(np.int8)}

    def _info(self) -> dict[str, Any]:
        mask = np.zeros(self.action_count, np.int8)
        features = np.zeros((self.action_count, len(self.features.names)), np.float32)
        if self.playing:
            options = self.game.options(self.features)
            numbers = _numbers(options.actions)
            mask[numbers], features[numbers] = 1, options.features
        return {"action_mask": mask, "features": features, "rows": self.game.rows}


def _numbers(actions: list[Action]) -> list[int]:
    return [(hold * ROTATIONS + rotation) * WIDTH + column for rotation, column, hold in actions]
