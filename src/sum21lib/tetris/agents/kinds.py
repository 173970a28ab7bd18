"""The kinds of agent. Each scores the board after every legal action, and takes the best."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from sum21lib import network
from sum21lib.errors import InputError
from sum21lib.support import checks
from sum21lib.support.workers import stop_if_abandoned
from sum21lib.tetris.agents import policies
from sum21lib.tetris.agents.workspace import UserFunction, Workspace
from sum21lib.tetris.engine.features import BASIC, FEATURES, NAMES, UNITS
from sum21lib.tetris.engine.game import Action, Setup, Tetris
from sum21lib.tetris.engine.moves import SLOTS
from sum21lib.tetris.engine.pieces import COLUMN, PIECE_COUNT, PLACEMENTS, ROTATION
from sum21lib.tetris.engine.random_play import play_randomly, random_placement
from sum21lib.tetris.engine.selection import Selection, name_of, select

MAX_UNITS = 1000
PLACEMENTS_PER_CALL = 20_000
"""Compiled loops ignore Ctrl-C, so they return to Python this often."""


@dataclass(kw_only=True, eq=False)
class Agent:
    kind: ClassVar[str]

    name: str = "agent"
    setup: Setup = field(default_factory=Setup)
    """The game that it was made for. It can play any."""
    settings: dict[str, Any] = field(default_factory=dict)
    command: str | None = None
    """The command that makes it."""
    curve: list[dict[str, float]] = field(default_factory=list, repr=False)
    """How it fared while it was being made."""
    unfinished: bool = False
    """The best so far of a run that has not ended."""

    def policy(self) -> Any:
        """What the compiled loops take. Each thread needs its own."""
        raise NotImplementedError

    def functions(self) -> list[UserFunction]:
        """The user's, which Python calls between the steps of those loops."""
        return []

    def choose(self, game: Tetris) -> Action:
        if game.over:
            raise InputError("the game is over; call reset() to start another")
        return self._choose(game)

    def _choose(self, game: Tetris) -> Action:
        policy = self.policy()
        if functions := self.functions():
            workspace = Workspace(functions, game.state, policy.detail)
            workspace.moves = game.moves
            workspace.prepare()
        return game.action_in(policies.choose(policy, game.state, game.moves))

    def play(self, games: NDArray[Any], max_pieces: int) -> None:
        """Play records made by `Setup.games` to their end or their cap."""
        policy, done = self.policy(), False
        workspace = Workspace(self.functions(), games, policy.detail)
        limits = (len(games), 1) if workspace.own else (PLACEMENTS_PER_CALL, PLACEMENTS_PER_CALL)
        while not done:
            stop_if_abandoned()
            workspace.prepare(max_pieces)
            done = policies.play(policy, games, workspace.moves, max_pieces, *limits)


@dataclass(eq=False)
class RandomAgent(Agent):
    """Takes any legal drop, and never Hold."""

    kind = "random"

    def _choose(self, game: Tetris) -> Action:
        return Action(*PLACEMENTS[ROTATION : COLUMN + 1, random_placement(game.state)].tolist())

    def play(self, games: NDArray[Any], max_pieces: int) -> None:
        play_randomly(games, max_pieces)


@dataclass(eq=False)
class Scorer(Agent):
    """Plays by a function that takes one array, whose first axis is the move, and scores each.

    `sees` is "boards", or features of ours. One call may hold the moves of many games.
    """

    kind = "function"

    function: Callable[..., Any]
    sees: Any = FEATURES

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise InputError(f"a Scorer needs a function, not {self.function!r}")
        self._features = None if self.sees == "boards" else select(self.sees)
        if self._features and self._features.own:
            raise InputError('a Scorer sees features of ours, or "boards" to work out its own')
        if self.name == Agent.name:
            self.name = name_of(self.function)

    def policy(self) -> policies.LinearPolicy:
        detail = self._features.detail if self._features else BASIC
        return policies.LinearPolicy(
            np.zeros(0, np.int64), detail, np.zeros(0, "f4"), np.ones(1, "f4")
        )

    def functions(self) -> list[UserFunction]:
        return [UserFunction(self.function, self._features, is_score=True)]


@dataclass(eq=False)
class FeatureAgent(Agent):
    features: Selection

    def functions(self) -> list[UserFunction]:
        return [UserFunction(function) for function in self.features.own.values()]


@dataclass(eq=False)
class LinearAgent(FeatureAgent):
    """A weighted sum of features. `linear` makes one."""

    kind = "linear"

    weights: Mapping[str, float]

    def __post_init__(self) -> None:
        self.weights = {
            name: checks.real(f"the weight of {name}", weight, -1e12, 1e12)
            for name, weight in self.weights.items()
        }

    def policy(self) -> policies.LinearPolicy:
        weights = self.weights
        # A fixed order of terms, because rounding decides between moves that nearly tie.
        used = [at for at, name in enumerate(NAMES) if weights.get(name)]
        ours = UNITS[used] * [weights[NAMES[at]] for at in used]
        own = np.array([weights[name] for name in self.features.own], "f4")
        return policies.LinearPolicy(
            np.array(used, np.int64), self.features.detail, ours.astype("f4"), own
        )


def linear(weights: Any, **origin: Any) -> LinearAgent:
    """The keys are names of features, or functions."""
    if not isinstance(weights, Mapping) or not weights:
        raise InputError("weights must give a number for at least one feature")
    checks.known_names((key for key in weights if not callable(key)), NAMES, "feature")
    features = select(list(weights))
    return LinearAgent(features, dict(zip(features.names, weights.values(), strict=True)), **origin)


@dataclass(eq=False)
class TableAgent(FeatureAgent):
    """Q-learning's table. The arrays are those of `policies.TablePolicy`."""

    kind = "table"

    values: NDArray[np.float32] = field(repr=False)
    offsets: NDArray[np.int32] = field(repr=False)
    row_values: NDArray[np.float32] = field(repr=False)

    def __post_init__(self) -> None:
        self.values = _checked("values", self.values, np.float32, self.values.size)
        self.offsets = _checked("offsets", self.offsets, np.int32, len(self.features.names), 256)
        self.row_values = _checked("row_values", self.row_values, np.float32, 5)
        if self.offsets.min() < 0 or self.offsets.max(axis=1).sum() >= len(self.values):
            raise InputError("its offsets point outside its table")

    def policy(self) -> policies.TablePolicy:
        used = self.offsets.any(axis=1)
        seen = self.features.columns[used], self.features.detail
        return policies.TablePolicy(*seen, self.values, self.offsets[used], self.row_values)


@dataclass(eq=False)
class NetworkAgent(FeatureAgent):
    """A deep Q-network. `sizes` and `parameters` are those of `sum21lib.network`."""

    kind = "network"

    sizes: NDArray[np.int32]
    parameters: NDArray[np.float32] = field(repr=False)
    scales: NDArray[np.float32] = field(repr=False)
    row_values: NDArray[np.float32] = field(repr=False)

    def __post_init__(self) -> None:
        self.sizes = _checked("sizes", self.sizes, np.int32, max(2, self.sizes.size))
        inputs, *_, outputs = sizes = self.sizes.astype(np.int64)
        features = len(self.features.names)
        if inputs - features not in (0, PIECE_COUNT) or outputs != 1 or sizes.min() < 1:
            raise InputError("its layer sizes do not fit its features")
        if sizes.sum() > MAX_UNITS:
            raise InputError(f"it has more than {MAX_UNITS:,} units")
        count = int((sizes[:-1] + 1) @ sizes[1:])
        self.parameters = _checked("parameters", self.parameters, np.float32, count)
        self.scales = _checked("scales", self.scales, np.float32, features)
        self.row_values = _checked("row_values", self.row_values, np.float32, 5)

    def policy(self) -> policies.NetworkPolicy:
        net = network.create(self.sizes.tolist(), np.random.default_rng(0), rows=SLOTS)
        net.parameters[:] = self.parameters
        seen = self.features.columns, self.features.detail
        return policies.NetworkPolicy(*seen, net, self.scales, self.row_values)


def _checked(name: str, array: NDArray[Any], dtype: type, *shape: int) -> NDArray[Any]:
    """Compiled loops trust their arrays, so an agent checks them once."""
    if array.dtype != dtype or array.shape != shape or not np.isfinite(array).all():
        raise InputError(f"its {name} are not {shape} finite numbers of type {np.dtype(dtype)}")
    return np.ascontiguousarray(array)
