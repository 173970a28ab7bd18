"""Prediction as a game: with a policy built in, one action is left, and its Q is the policy's V."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache
from random import Random
from typing import Any

import numpy as np

from sum21lib.errors import InputError
from sum21lib.mdp import MDP, Floats, Game, Ints, solve
from sum21lib.mdp.game import Cell, Chance, Session, pick
from sum21lib.mdp.table import ROUNDING
from sum21lib.support import checks, usercode

POLICIES = ("random", "optimal", "baseline")
SHARED = (
    *("live", "brief", "is_environment", "time_limit", "longest_episode"),
    *("axes", "states", "in_play", "drawing"),
)


class Following(Game):
    """A game in which a fixed policy makes every move."""

    action_names = ("follow",)

    def __init__(self, game: Game, policy: Any) -> None:
        self.game, self.policy, self.chances = game, policy, _chances(game, policy)
        vars(self).update({name: getattr(game, name) for name in SHARED})
        whose = f"the {policy} policy" if str(policy) in POLICIES else "a fixed policy"
        self.name = f"{game.name} under {whose}"
        self.description = f"{game.description} The task is to predict the values of {whose}."
        self.mdp = _mixed(game.mdp, self.chances) if game.exact else replace(game.mdp, actions=1)

    @property
    def key(self) -> object:
        return self.game.key and (self.game.key, super().key)

    @property
    def truncated(self) -> bool:  # type: ignore[override]
        return self.game.truncated

    def cell(self, state: Any) -> Cell:
        return self.game.cell(state)

    def deal(self, rng: Chance | None = None) -> Any:
        return self.game.deal(rng)

    def step(self, state: Any, action: int, rng: Chance | None = None) -> tuple[Any, float, bool]:
        checks.whole("action", action, 0, 0)
        return self.game.step(state, pick(self._totals[self.game.number(state)], rng), rng)

    def session(self, seed: int) -> Session:
        inner, rng, state = self.game.session(seed), Random(seed), 0

        def reset() -> int:
            nonlocal state
            return (state := inner.reset())

        def step(action: int) -> tuple[int, float, bool]:
            nonlocal state
            state, *_ = outcome = inner.step(pick(self._totals[state], rng))
            return outcome

        return Session(reset, step)

    def discounted(self, gamma: float) -> Any:
        """Values depend on the discount even in a game that is always scored without one."""
        game = self.game.discounted(gamma)
        return Game.discounted(self if game is self.game else following(game, self.policy), gamma)

    def features(self) -> Floats:
        return self.game.features()[..., :1, :]

    @cached_property
    def _totals(self) -> list[list[float]]:
        return self.chances.cumsum(axis=1).tolist()

    def __repr__(self) -> str:
        return f"<{self.name}>"


def following(game: Game, policy: Any) -> Game:
    """`policy` is one of POLICIES, a run, or an array of actions or of their probabilities.

    It may also be a dictionary or a function that gives either for a state.
    """
    if usercode.names_code(policy):
        return Following(game, usercode.load(policy))
    if isinstance(policy, str):
        return _named(game, checks.choice("policy", policy, [*POLICIES, "mine.py:name"]))
    return Following(game, policy)


_named = lru_cache(maxsize=16)(Following)


def _chances(game: Game, policy: Any) -> Floats:
    """[state, action]"""
    if isinstance(policy, str):
        policy = _table_named(game, policy)
    elif isinstance(policy, Mapping) or callable(policy):
        rows = zip(game.states, game.in_play.flat, strict=True)
        first = np.eye(1, game.mdp.actions)[0]
        policy = [_asked(game, policy, state) if playing else first for state, playing in rows]
        policy = np.reshape(policy, game.available.shape)
    return game.mdp.probabilities(getattr(policy, "policy", policy))


def _table_named(game: Game, name: str) -> Floats | Ints:
    if name == "random":
        return game.available / game.available.sum(axis=-1, keepdims=True)
    if name == "optimal":
        return solve(game).policy
    if name != "baseline" or game.baseline is None:
        raise InputError(f"{game.name} has no {name} policy")
    return game.baseline.policy


def _asked(game: Game, policy: Any, state: Any) -> Floats:
    """The answer is an action, or probabilities as a list or a dictionary by action."""
    try:
        answer = policy[state] if isinstance(policy, Mapping) else policy(state)
    except Exception as error:
        raise InputError(f"the policy fails in state {state!r}: {usercode.blamed(error)}") from None
    actions = [game.move(action) for action in range(game.mdp.actions)]
    row = np.zeros(len(actions))
    with suppress(TypeError, ValueError):
        if isinstance(answer, list | np.ndarray) and np.shape(answer) == row.shape:
            row[:] = answer
        else:
            for action, chance in answer.items() if isinstance(answer, Mapping) else [(answer, 1)]:
                names = game.action_names if isinstance(action, str) else actions
                row[names.index(action)] = chance
        if row.min() >= 0 and abs(row.sum() - 1) < ROUNDING:
            return row
    raise InputError(
        f"in state {state!r} the policy gives {answer!r}, not one of the actions "
        f"({', '.join(game.action_names)}) or their probabilities"
    )


def _mixed(mdp: MDP, chances: Floats) -> MDP:
    chances = chances / chances.sum(axis=1, keepdims=True)
    parts: tuple[Any, ...] = chances[..., None] * mdp.probability, mdp.next_state, mdp.reward
    probability, after, reward = (part.reshape(mdp.states, 1, -1) for part in parts)
    mixed = MDP.packed(probability, after, reward, mdp.start.reshape(mdp.shape), mdp.gamma)
    return replace(mixed, seen_as=mdp.seen_as)
