"""A `GameProxy` as the environment that a learner written for Gymnasium expects."""

import random
from copy import deepcopy
from typing import Any

from sum21lib.games.environments.games import GymGame, make  # First: it explains a lack.

import gymnasium  # isort: skip
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.spaces import Discrete, Tuple

from sum21lib.errors import InputError
from sum21lib.games.blackjack import Blackjack
from sum21lib.games.environments.numbering import elements_of, numbers_in
from sum21lib.games.prediction import Following
from sum21lib.games.sum21 import Sum21
from sum21lib.mdp import Game
from sum21lib.support.settings import values_of

PUBLIC_ATTRIBUTES = ("desc", "nrow", "ncol", "locs", "encode", "decode", "action_mask")
"""What the toy-text environments have that tells nothing of their outcomes."""


class ProxyEnv(gymnasium.Env[Any, Any]):
    """All play goes through the proxy, whose seed fixes it whatever seed `reset` is given.

    States are shown as the game's own environment shows them. If it has none, or if they must be
    `numbered`, they count from 0, and every episode ends in one further state. `step_size` is how
    many results the learner takes from `step`: with four, `reset` returns the state alone.
    """

    def __init__(self, proxy: Any, game: Game, seed: int, numbered: bool, step_size: int) -> None:
        self._proxy, self._game, self._step_size = proxy, game, step_size
        self._state: Any = None
        self._steps: int | None = None
        original = _environment_of(game)
        self._observations: dict[Any, Any] | None = None
        self._numbered = original is None or (numbered and not _count(original.observation_space))
        if original is None or self._numbered:
            self.observation_space = Discrete(len(game.states) + 1)
        else:
            self.observation_space = deepcopy(original.observation_space)
            if not _holds_plain_numbers(self.observation_space):
                elements = elements_of(self.observation_space)
                self._observations = dict(zip(game.states, elements, strict=True))
        self.action_space = Discrete(proxy.actions)
        if original is not None and not game.predicts:
            self.action_space = deepcopy(original.action_space)
        moves = enumerate(elements_of(self.action_space))
        self._actions = {tuple(numbers_in(self.action_space, move)): a for a, move in moves}
        for name in ("action", "observation"):
            space = getattr(self, f"{name}_space")
            space.seed(random.Random(f"{name}s {seed}").getrandbits(32))
        self.np_random = np.random.default_rng(random.Random(f"env {seed}").getrandbits(32))

        core = getattr(original, "unwrapped", None)
        vars(self).update(
            {name: getattr(core, name) for name in PUBLIC_ATTRIBUTES if hasattr(core, name)}
        )
        self._mask = None if game.predicts else getattr(core, "action_mask", None)
        spec = getattr(original, "spec", None) or EnvSpec("sum21/Game-v0")
        self.spec = EnvSpec(
            spec.id, reward_threshold=spec.reward_threshold, max_episode_steps=proxy.time_limit
        )
        # The old gym's names.
        self.env, self._max_episode_steps, self.nA = self, proxy.time_limit, proxy.actions
        self.nS = _count(self.observation_space)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        if options:
            raise InputError("env.reset() takes no options here, since the game chooses the start")
        observation, info = self.begin()
        return (observation, info) if self._step_size == 5 else observation

    def step(self, action: Any, *others: Any) -> Any:
        if others:  # The proxy's own step(state, action).
            return self._proxy.step(action, *others)
        outcome = self.advance(action)
        if self._step_size == 5:
            return outcome
        observation, reward, terminated, truncated, info = outcome
        if truncated:
            info["TimeLimit.truncated"] = True
        return (observation, reward, terminated or truncated, info)[: self._step_size]

    def begin(self) -> tuple[Any, dict[str, Any]]:
        """Gymnasium's `reset`, whichever interface the learner expects."""
        self._state, self._steps = self._proxy.deal(), 0
        return self._observation(False), self._info()

    def advance(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Gymnasium's `step`, likewise."""
        proxy = self._proxy
        if self._steps is None:
            raise InputError("no episode is under way: call env.reset() first")
        self._state, reward, done = proxy.step(self._state, self._number(action))
        self._steps += 1
        truncated = bool(done and proxy.truncated)
        terminated = bool(done) and not truncated
        if not done and proxy.time_limit is not None and self._steps >= proxy.time_limit:
            truncated = True
            proxy.truncate()
        return self._observation(terminated), float(reward), terminated, truncated, self._info()

    def render(self, *mode: Any, **options: Any) -> Any:
        """Nobody watches, and a window would slow the run."""
        return ""

    def seed(self, seed: int | None = None) -> list[int | None]:
        return [seed]

    def __getattr__(self, name: str) -> Any:
        if name == "P":
            raise AttributeError("a learner plays the game, and gets no table of outcomes P")
        if name.startswith("_") or not hasattr(self._proxy, name):
            raise AttributeError(f"the environment has no attribute {name!r}")
        return getattr(self._proxy, name)

    def _number(self, action: Any) -> int:
        try:
            return self._actions[tuple(numbers_in(self.action_space, action))]
        except (LookupError, TypeError, ValueError):
            raise InputError(f"the action must be in {self.action_space}, not {action!r}") from None

    def _observation(self, terminated: bool) -> Any:
        game, state = self._game, self._state
        if self._numbered:
            return len(game.states) if terminated else game.number(state)
        if self._observations is None:
            return state
        return deepcopy(self._observations.get(state, state))

    def _info(self) -> dict[str, Any]:
        return {"action_mask": self._mask(self._state)} if self._mask else {}


def _environment_of(game: Game) -> gymnasium.Env[Any, Any] | None:
    game = game.game if isinstance(game, Following) else game
    if isinstance(game, GymGame):
        return game.env
    if isinstance(game, Sum21):
        return make("sum21/Sum21-v0", values_of(game), ())
    return make("sum21/Blackjack-v0", {}, ()) if isinstance(game, Blackjack) else None


def _count(space: Any) -> int | None:
    """How many elements it has, if they are the numbers from 0."""
    return int(space.n) if isinstance(space, Discrete) and space.start == 0 else None


def _holds_plain_numbers(space: Any) -> bool:
    """Then its elements are the game's states as they stand."""
    if isinstance(space, Tuple):
        return len(space) > 1 and all(isinstance(part, Discrete) for part in space)
    return isinstance(space, Discrete)
