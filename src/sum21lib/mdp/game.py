"""What every game declares, whether it is ours or a user's."""

import hashlib
import random
from bisect import bisect
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import accumulate
from numbers import Integral
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from sum21lib.errors import InputError
from sum21lib.mdp.drawing import Grid
from sum21lib.mdp.ending import past_the_last
from sum21lib.mdp.table import MDP, TERMINAL, Flags, Floats, Ints
from sum21lib.support import checks

Cell = tuple[int, ...]
Listed = tuple[float, Any, float, bool]
"""The probability, the next state, the reward and `done`."""
Step = tuple[Any, float, bool]

LONGEST_EPISODE, SHORTEST_CUT, STEPS_PER_STATE = 50_000, 1_000, 10


class Chance(Protocol):
    """A NumPy generator, or Python's `random`."""

    def random(self) -> float: ...


class Baseline(NamedTuple):
    """A simple policy that a learner should beat."""

    name: str
    policy: Ints


class Session(NamedTuple):
    """A live game under way. States and actions are numbers, and the last number ends the game."""

    reset: Callable[[], int]
    step: Callable[[int], tuple[int, float, bool]]
    """Gives the next state, the reward, and whether the game cuts the episode short."""


class Game:
    """Subclass it and give `mdp`; all else has a default. Tables are indexed by `cell`."""

    name = "Game"
    description = ""
    """The rules, in Markdown."""
    mdp: Any
    """An `MDP`, or `Untabulated` for a game that can only be played."""
    live = False
    """Whether training plays a `session`, rather than draw from a compiled copy of the table."""
    brief = False
    """Whether episodes last a few steps and pay about ±1, which `focused` can then rely on."""
    is_environment = False
    """Whether it is a Gymnasium environment, whose scores include `episode_return`."""
    time_limit: int | None = None
    """The most steps that an environment allows an episode."""
    truncated = False
    """Whether the last step of a live game was `done` only because it was cut short."""

    @property
    def key(self) -> object:
        """Plain values that fix a rule's runs and their scores; None if other code has a say."""
        called = self.features, self.discounted
        if self.live or not all(map(_is_ours, called)):
            return None
        cells = b"".join(np.asarray(each).tobytes() for each in (self.in_play, self.stand_ins))
        lengths = self.longest_episode, self.time_limit, self.brief, self.is_environment
        return self.mdp.digest, hashlib.sha256(cells).hexdigest(), *lengths

    @cached_property
    def longest_episode(self) -> int:
        """Training cuts an episode short after this many steps."""
        cut = max(SHORTEST_CUT, STEPS_PER_STATE * self.mdp.states)
        return LONGEST_EPISODE if self.mdp.always_ends else min(cut, LONGEST_EPISODE)

    @property
    def exact(self) -> bool:
        """Whether there are scores, which need a table of outcomes."""
        return isinstance(self.mdp, MDP)

    @property
    def predicts(self) -> bool:
        """With one action there is nothing to choose, and only values to learn."""
        return self.mdp.actions == 1

    @cached_property
    def in_play(self) -> Flags:
        """The cells that are drawn and scored: not walls, goals and the like."""
        mdp = self.mdp
        if not self.exact:
            return np.ones(mdp.shape, bool)
        # Play cannot come near a loop that loses for ever, or the game would have been refused.
        doomed = mdp.leads_to(~mdp.safe.any(axis=1), np.ones(mdp.safe.shape))
        return ~(mdp.finished | doomed).reshape(mdp.shape)

    @cached_property
    def available(self) -> Flags:
        """[*cell, action]. In the table, any other action does what its `stand_ins` entry does."""
        return np.ones((*self.mdp.shape, self.mdp.actions), bool)

    @cached_property
    def stand_ins(self) -> Ints:
        """The available actions take turns, so that a random action favours none by much."""
        offered = self.available
        turns = (~offered).cumsum(axis=-1) % offered.sum(axis=-1, keepdims=True)
        others = np.take_along_axis(np.argsort(~offered, axis=-1, kind="stable"), turns, axis=-1)
        return np.where(offered, np.arange(offered.shape[-1]), others)

    @cached_property
    def drawing(self) -> Grid | None:
        """None draws a policy as a table."""
        return Grid.of(self.mdp.shape) if len(self.mdp.shape) == 2 else None

    @cached_property
    def axes(self) -> dict[str, Sequence[object]]:
        """The name and the labels of each axis of a table."""
        shape = self.mdp.shape
        names = ["State"] if len(shape) == 1 else [f"State[{i}]" for i in range(len(shape))]
        return {name: range(size) for name, size in zip(names, shape, strict=True)}

    @cached_property
    def action_names(self) -> tuple[str, ...]:
        return tuple(map(str, range(self.mdp.actions)))

    @cached_property
    def baseline(self) -> Baseline | None:
        return None

    @cached_property
    def states(self) -> list[Any]:
        """Each state as the game shows it, in the order of the table."""
        return [self.state_at(cell) for cell in np.ndindex(self.mdp.shape)]

    @cached_property
    def end_state(self) -> Any:
        """Where an episode ends if the rules name no last state. No earlier step can be in it."""
        return past_the_last(self.states)

    def state_at(self, cell: Cell) -> Any:
        labels = [axis[index] for axis, index in zip(self.axes.values(), cell, strict=True)]
        return labels[0] if len(labels) == 1 else tuple(labels)

    def number(self, state: Any) -> int:
        """A state's place in `states`."""
        try:
            return self._numbers[tuple(state) if isinstance(state, list | np.ndarray) else state]
        except (KeyError, TypeError):
            raise InputError(f"{state!r} is not a state of {self.name}") from None

    def cell(self, state: Any) -> Cell:
        """Where a state stands in a policy or a table of values; just past it for `end_state`."""
        try:
            return tuple(map(int, np.unravel_index(self.number(state), self.mdp.shape)))
        except InputError:
            if isinstance(state, Hashable) and state in self._last_states:
                return self.mdp.shape
            raise

    def legal(self, policy: Ints) -> Ints:
        """The same policy, in actions that are available."""
        return np.take_along_axis(self.stand_ins, policy[..., None], axis=-1)[..., 0]

    def move(self, action: int) -> Any:
        """One of our numbered actions, as the game's own interface takes it."""
        return action

    def deal(self, rng: Chance | None = None) -> Any:
        """A first state."""
        return self.states[pick(self._starts, rng)]

    def step(self, state: Any, action: int, rng: Chance | None = None) -> Step:
        """The next state, the reward and `done`."""
        pair = self.number(state), checks.whole("action", action, 0, self.mdp.actions - 1)
        if pair not in self._steps:
            listed = self._outcomes_of(*pair)
            steps = [(self._last(s) if done else s, r, done) for _, s, r, done in listed]
            self._steps[pair] = [*accumulate(outcome[0] for outcome in listed)], steps
        totals, steps = self._steps[pair]
        return steps[pick(totals, rng)]

    def session(self, seed: int) -> Session:
        raise NotImplementedError

    def discounted(self, gamma: float) -> Self:
        """The game that scores a learner with this discount."""
        return self if gamma == self.mdp.gamma else _discounted(self, gamma)

    def live_parts(self) -> dict[str, Any]:
        """What a live game holds, by name, among which may be generators for a run to seed."""
        return {}

    def features(self) -> Floats:
        """Linear Sarsa's default, as [*cell, action, feature]."""
        raise InputError(f"{self.name} has no features of its own: give features=")

    @cached_property
    def _numbers(self) -> dict[Any, int]:
        return {state: number for number, state in enumerate(self.states)}

    @cached_property
    def _starts(self) -> list[float]:
        return self.mdp.start.cumsum().tolist()

    @cached_property
    def _last_states(self) -> set[Any]:
        """Those that `step` may give, though they have no cell."""
        return {self.end_state}

    @cached_property
    def _steps(self) -> dict[tuple[int, int], tuple[list[float], list[Step]]]:
        """For each pair that has been played, the running totals of its chances, and its steps."""
        return {}

    def _last(self, state: Any) -> Any:
        """None and −1 only mark the end, and an array would take them for live states."""
        marks = isinstance(state, Integral) and int(state) < 0 and state not in self._numbers
        return self.end_state if state is None or marks else state

    def _outcomes_of(self, s: int, a: int) -> Sequence[Listed]:
        """The table keeps no last states, so a game that has them lists its outcomes itself."""
        parts = self.mdp.probability, self.mdp.next_state, self.mdp.reward
        return [
            (chance, None if after == TERMINAL else self.states[after], reward, after == TERMINAL)
            for chance, after, reward in zip(*(part[s, a].tolist() for part in parts), strict=True)
            if chance
        ]


@lru_cache(maxsize=16)
def _discounted(game: Game, gamma: float) -> Any:
    """A subclass, since `mdp` may be a property, and a dataclass would equal its original."""
    own = {"mdp": replace(game.mdp, gamma=gamma)}
    apart = {"__eq__": object.__eq__, "__hash__": object.__hash__}
    other: Any = object.__new__(type(type(game).__name__, (type(game),), own | apart))
    vars(other).update(vars(game) | own)
    return other


def _is_ours(method: Any) -> bool:
    return getattr(method, "__globals__", {}).get("__name__", "").startswith("sum21lib.")


def pick(totals: list[float], rng: Chance | None) -> int:
    """A random index, given the running totals of the chances."""
    return bisect(totals, (rng or random).random() * totals[-1])
