"""An environment's own table of outcomes, where it can be trusted to be the whole truth."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from inspect import isfunction
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium import wrappers
from gymnasium.envs.toy_text import BlackjackEnv
from gymnasium.spaces import Discrete

import sum21lib
from sum21lib.errors import InputError
from sum21lib.games.blackjack import RANK_VALUES
from sum21lib.games.environments import blackjack
from sum21lib.games.environments.trial import disagreement
from sum21lib.mdp import MDP, TERMINAL, Outcome
from sum21lib.mdp.game import Listed

STANDARD_WRAPPERS = (wrappers.TimeLimit, wrappers.OrderEnforcing, wrappers.PassiveEnvChecker)
"""The wrappers that `gymnasium.make` adds. Any other may change the game, or want to see it."""
_KNOWN_CODE = [Path(package.__path__[0]) for package in (gymnasium, sum21lib)]


class UnusableTable(Exception):
    """Its message says why the environment must be played live."""


class EnvTable(NamedTuple):
    mdp: MDP
    outcomes_of: Callable[[int, int], Sequence[Listed]]
    """The same outcomes, with the observations in which episodes end."""


def wrappers_of(env: gymnasium.Env[Any, Any]) -> Iterator[Any]:
    while isinstance(env, gymnasium.Wrapper):
        yield env
        env = env.env


def time_limit_of(env: gymnasium.Env[Any, Any]) -> int | None:
    limits = [each for each in wrappers_of(env) if isinstance(each, wrappers.TimeLimit)]
    return min((each._max_episode_steps for each in limits), default=None)


def is_as_shipped(env: gymnasium.Env[Any, Any]) -> bool:
    """Whether it plays by Gymnasium's code or ours, with none replaced on a class or an object."""
    core = env.unwrapped
    layers = [*wrappers_of(env), core]
    if not all(_is_shipped_method(each, name) for each in layers for name in ("step", "reset")):
        return False
    module = vars(sys.modules[core.step.__module__])
    if type(core) is BlackjackEnv and sorted(module["deck"]) != sorted(RANK_VALUES):
        return False
    return all(_is_shipped(each) for each in module.values() if isfunction(each))


def table_of(env: gymnasium.Env[Any, Any], gamma: float) -> EnvTable:
    """From `P` and `initial_state_distrib`, as Gymnasium's toy-text environments have them."""
    core: Any = env.unwrapped
    for wrapper in wrappers_of(env):
        if type(wrapper) not in STANDARD_WRAPPERS:
            raise UnusableTable(f"it is wrapped in {type(wrapper).__name__}")
    if type(core) is BlackjackEnv:
        rules = core.sab, core.natural
        mdp = replace(blackjack.table(*rules), gamma=gamma)
        table = EnvTable(mdp, partial(blackjack.outcomes_of, *rules))
    elif not (hasattr(core, "P") and hasattr(core, "initial_state_distrib")):
        raise UnusableTable("it has no P and initial_state_distrib")
    elif getattr(core, "fickle_passenger", False):
        raise UnusableTable("P leaves out the fickle passenger")
    elif _overrides_gymnasiums(type(core)):
        raise UnusableTable("it overrides the step or reset that its P describes")
    else:
        table = _tabulate(core, gamma)
    if not is_as_shipped(env) and (fault := disagreement(env, table.mdp, time_limit_of(env))):
        raise UnusableTable(fault)
    return table


def _is_shipped_method(layer: Any, name: str) -> bool:
    return name not in vars(layer) and _is_shipped(getattr(type(layer), name))


def _is_shipped(function: Any) -> bool:
    """By its file, since `functools.wraps` gives a replacement the module of the original."""
    return isfunction(function) and any(
        map(Path(function.__code__.co_filename).is_relative_to, _KNOWN_CODE)
    )


def _overrides_gymnasiums(kind: type) -> bool:
    for place, parent in enumerate(kind.__mro__):
        if parent.__module__.startswith("gymnasium.envs."):
            return any(vars(each).keys() & {"step", "reset"} for each in kind.__mro__[:place])
    return False


def _tabulate(core: Any, gamma: float) -> EnvTable:
    states, actions = core.observation_space, core.action_space
    if not all(isinstance(space, Discrete) and space.start == 0 for space in (states, actions)):
        raise UnusableTable("its states and actions are not numbered from 0")

    def copied(state: int, action: int) -> list[Listed]:
        return [
            (float(chance), _plain(after), float(reward), bool(done))
            for chance, after, reward, done in core.P[state][action]
        ]

    def outcomes(state: int, action: int) -> Iterator[Outcome]:
        for chance, after, reward, done in rows[state][action]:
            yield Outcome(chance, TERMINAL if done else range(states.n).index(after), reward)

    try:
        rows = [[copied(s, a) for a in range(actions.n)] for s in range(states.n)]
        start = np.array(core.initial_state_distrib, dtype=float).reshape(states.n)
        return EnvTable(MDP.tabulate(outcomes, start, int(actions.n), gamma), partial(_row, rows))
    except InputError as error:
        raise UnusableTable(f"its table is wrong: {error}") from None
    except (LookupError, TypeError, ValueError):
        raise UnusableTable("P does not list the outcomes of every state and action") from None


def _plain(state: Any) -> int | None:
    """An outcome that ends the game need not name a state."""
    try:
        return int(state)
    except (TypeError, ValueError):
        return None


def _row(rows: list[list[list[Listed]]], state: int, action: int) -> list[Listed]:
    return rows[state][action]
