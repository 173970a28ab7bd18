"""Any discrete environment as a game that `train` can learn."""

import random
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from math import prod
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.toy_text import BlackjackEnv

from sum21lib.errors import InputError
from sum21lib.games.environments import blackjack
from sum21lib.games.environments.numbering import axes_of, elements_of, numbers_in
from sum21lib.games.environments.tables import (
    STANDARD_WRAPPERS,
    EnvTable,
    UnusableTable,
    is_as_shipped,
    table_of,
    time_limit_of,
    wrappers_of,
)
from sum21lib.games.environments.toy_text import appearance_of
from sum21lib.mdp import Game, Untabulated
from sum21lib.mdp.game import LONGEST_EPISODE, Cell, Chance, Listed, Session, Step
from sum21lib.mdp.table import MAX_PAIRS, Flags
from sum21lib.support import checks

GAMMA = 0.99
"""Environments have no discount, and this one gives every policy a finite value."""
MAX_AXES = 30


class GymGame(Game):
    is_environment = True

    def __init__(
        self, env: gymnasium.Env[Any, Any], table: EnvTable | Untabulated, live: bool
    ) -> None:
        self.env, self.live, self._table = env, live, table
        self.mdp = table.mdp if isinstance(table, EnvTable) else table
        self.observed, self.moves = _observed(env), elements_of(env.action_space)
        self.name = env.spec.id if env.spec else type(env.unwrapped).__name__
        self.description = f"{self.name} is a Gymnasium environment."
        vars(self).update(appearance_of(env))
        self.time_limit = time_limit_of(env)
        if self.time_limit is not None:
            self.longest_episode = min(self.time_limit, LONGEST_EPISODE)

    @cached_property
    def axes(self) -> dict[str, Sequence[object]]:
        return dict(zip(super().axes, self.observed, strict=True))

    @cached_property
    def action_names(self) -> tuple[str, ...]:
        return tuple(map(str, self.moves))

    @cached_property
    def in_play(self) -> Flags:
        """A table such as CliffWalking's has rows for places where no one ever stands."""
        if not self.exact:
            return super().in_play
        reachable = self.mdp.reachable(np.ones((self.mdp.states, self.mdp.actions)))
        return reachable.reshape(self.mdp.shape)

    def move(self, action: int) -> Any:
        return self.moves[action]

    def deal(self, rng: Chance | None = None) -> Any:
        if not self.live:
            return super().deal(rng)
        observation, _ = self.env.reset(seed=int((rng or random).random() * 2**32))
        return self.state_at(self.cell(observation))

    def step(self, state: Any, action: int, rng: Chance | None = None) -> Step:
        """A live game goes on from where it is, and is also `done` when it is `truncated`."""
        if not self.live:
            return super().step(state, action, rng)
        move = self.moves[checks.whole("action", action, 0, len(self.moves) - 1)]
        observation, reward, terminated, truncated, _ = self.env.step(move)
        self.truncated = bool(truncated and not terminated)
        after = self._last(observation) if terminated else self.state_at(self.cell(observation))
        return after, float(reward), bool(terminated or truncated)

    def cell(self, observation: Any) -> Cell:
        """Where an observation stands in a policy or a table of values."""
        space = self.env.observation_space
        try:
            numbers = zip(self.observed, numbers_in(space, observation), strict=True)
            return tuple(axis.index(number) for axis, number in numbers)
        except (LookupError, TypeError, ValueError):
            if isinstance(observation, Hashable) and observation in self._last_states:
                return self.mdp.shape
            raise InputError(f"the observation {observation!r} is not in {space}") from None

    def live_parts(self) -> dict[str, Any]:
        parts: dict[str, Any] = {}
        for depth, layer in enumerate([*wrappers_of(self.env), self.env.unwrapped]):
            # Gymnasium makes `np_random` when it is first read.
            held = {"class": type(layer), "np_random": layer.np_random} | vars(layer)
            parts |= {f"{depth} {name}": part for name, part in held.items() if name != "env"}
        return parts

    def session(self, seed: int) -> Session:
        env, moves, end = self.env, self.moves, self.mdp.states
        seeds = iter([seed])  # The environment's generator runs on from the first reset.
        known: dict[Any, int] = {}

        def number(observation: Any) -> int:
            if isinstance(observation, np.ndarray):
                mark: Any = observation.dtype, observation.tobytes()
            elif isinstance(observation, dict):
                mark = tuple(observation.items())
            else:
                mark = observation
            try:
                return known[mark]
            except KeyError:
                return known.setdefault(mark, self._number(observation))
            except TypeError:  # It holds arrays or lists.
                return self._number(observation)

        def step(action: int) -> tuple[int, float, bool]:
            observation, reward, terminated, truncated, _ = env.step(moves[action])
            return end if terminated else number(observation), float(reward), truncated

        return Session(lambda: number(env.reset(seed=next(seeds, None))[0]), step)

    def _outcomes_of(self, s: int, a: int) -> Sequence[Listed]:
        assert isinstance(self._table, EnvTable)
        return self._table.outcomes_of(s, a)

    def _last(self, observation: Any) -> Any:
        """An episode may end outside the space, or on no observation at all."""
        try:
            numbers = numbers_in(self.env.observation_space, observation)
        except (LookupError, TypeError, ValueError):
            numbers = []
        if len(numbers) != len(self.observed) or None in numbers:
            return self.end_state
        state = super()._last(numbers[0] if len(numbers) == 1 else tuple(numbers))
        self._last_states.add(state)
        return state

    def _number(self, observation: Any) -> int:
        return int(np.ravel_multi_index(self.cell(observation), self.mdp.shape))

    def __repr__(self) -> str:
        why = f", because {self.mdp.reason}" if isinstance(self.mdp, Untabulated) else ""
        return f"<{self.name}: {'live' if self.live else 'compiled'}{why}>"


class GymBlackjack(GymGame):
    """Its table tells a natural from a drawn soft 21, though the player sees the same."""

    brief = True

    @cached_property
    def in_play(self) -> Flags:
        seen = self.mdp.seen_as == np.arange(self.mdp.states)
        return super().in_play & seen.reshape(self.mdp.shape)

    def step(self, state: Any, action: int, rng: Chance | None = None) -> Step:
        if self.live:
            return super().step(state, action, rng)
        hidden = (blackjack.DRAWN, *state[1:]) if isinstance(state, _Drawn) else state
        after, reward, done = super().step(hidden, action, rng)
        return _Drawn((21, *after[1:])) if after[0] == blackjack.DRAWN else after, reward, done


class _Drawn(tuple[int, ...]):
    """A soft 21 that was drawn. It equals the observation of a natural, but is not paid as one."""


def as_game(env: gymnasium.Env[Any, Any], gamma: float | None = None, *, live: bool = False) -> Any:
    """The game for `train` and `solve`. With `live`, training steps `env` despite a table."""
    if not isinstance(env, gymnasium.Env):
        raise InputError(f"expected one Gymnasium environment, not {env!r}")
    for space in ("observation_space", "action_space"):
        if getattr(env, space, None) is None:
            raise InputError(f"the environment has no {space}, so set one in its __init__")
    core: Any = env.unwrapped
    standard = all(type(layer) in STANDARD_WRAPPERS for layer in wrappers_of(env))
    untouched = standard and not live and time_limit_of(env) is None
    if untouched and _is_our_card_game(core) and is_as_shipped(env):
        return core.game

    cards = type(core) is BlackjackEnv
    gamma = checks.real("gamma", (1 if cards else GAMMA) if gamma is None else gamma, 0, 1)
    shape = tuple(axis.stop - axis.start for axis in _observed(env))
    actions = prod(axis.stop - axis.start for axis in axes_of(env.action_space))
    if prod(shape) * actions > MAX_PAIRS or len(shape) > MAX_AXES:
        raise InputError(
            f"the environment is too large for a table of values: the limit is {MAX_PAIRS:,} "
            f"pairs of a state and an action, and {MAX_AXES} numbers in an observation"
        )
    try:
        table = table_of(env, gamma)
    except UnusableTable as reason:
        return GymGame(env, Untabulated(shape, actions, gamma, str(reason)), live=True)
    return (GymBlackjack if cards else GymGame)(env, table, live)


def _is_our_card_game(core: Any) -> bool:
    return type(core).__module__ == "sum21lib.gym.cards"


def _observed(env: gymnasium.Env[Any, Any]) -> list[range]:
    """The space of our card games also holds their final sums, which need no place in a table."""
    core: Any = env.unwrapped
    if _is_our_card_game(core) and env.observation_space == core.observation_space:
        return axes_of(core.playing_space)
    return axes_of(env.observation_space)


def make(name: str, arguments: dict[str, Any], ours: Iterable[str]) -> gymnasium.Env[Any, Any]:
    if ":" not in name and "/" not in name:
        checks.choice("game", name, [*ours, *gymnasium.registry], listing=False)
    module = "sum21lib.gym:" if name.startswith("sum21/") else ""
    try:
        return gymnasium.make(module + name, **arguments)
    except Exception as error:  # An environment meets a bad argument with errors of any kind.
        raise InputError(f"cannot make {name}: {str(error).partition(' was raised')[0]}") from None
