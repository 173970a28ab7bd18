"""Match the parameters of a learner, as it was written, with what we have to give it."""

import inspect
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial
from inspect import Parameter
from numbers import Real
from typing import Any

import numpy as np

from sum21lib.control.habits import Habits
from sum21lib.control.naming import GIVEN, SETTINGS, meaning
from sum21lib.errors import InputError

MAX_N = 50
"""A larger default shows that `n_steps` is a budget, and not the n of an n-step method."""
ONLY_WITHOUT_DEFAULT = ("moves", "longest", "Q", "V", "policy")
"""These keep a default if they have one. Otherwise they get the list of actions, the game's
longest episode, a table of zeros that need not be returned, and a prediction's policy."""


class Binding:
    """`given` has our word for each parameter that we fill. The others are `settings`."""

    def __init__(self, signature: list[Parameter], habits: Habits, is_agent: bool) -> None:
        self.habits = habits
        self.given = {each.name: word for each in signature if (word := meaning(each.name, GIVEN))}
        if not is_agent:
            self._place("game", signature[:1])
        game = self.name_of("game")
        self.plays_gymnasium = is_agent or habits.plays_gymnasium(game or "")
        if not is_agent and signature and signature[0].name == game:
            self._place_episodes(signature[1:2])
        counts = [name for name, word in self.given.items() if word == "episodes"]
        for name in sorted(counts, key=lambda name: "episode" not in name.lower())[1:]:
            del self.given[name]
        for each in signature:
            if each.name in self.given and self._keeps_default(each):
                del self.given[each.name]
        self.settings = [each for each in signature if each.name not in self.given]
        self.synonyms = _synonyms(self.settings)
        """Our name for each setting that the learner calls otherwise."""

    def name_of(self, word: str) -> str | None:
        return next((name for name, each in self.given.items() if each == word), None)

    def values(self, proxy: Any, game: Any, episodes: int, seed: int) -> tuple[Any, dict[str, Any]]:
        """The game as the learner plays it, and the values of `given`."""
        played, states = proxy, len(proxy.states)
        if self.plays_gymnasium:
            from sum21lib.control.environment import ProxyEnv

            sized = not {"states", "Q", "V"}.isdisjoint(self.given.values())
            numbered = sized or self.habits.counts_states
            played = ProxyEnv(proxy, game, seed, numbered, self.habits.step_size)
            states = played.nS or states
        makers: dict[str, Callable[[], Any]] = {
            "game": lambda: played,
            "episodes": lambda: episodes,
            "states": lambda: states,
            "actions": lambda: proxy.actions,
            "moves": lambda: _Actions(range(proxy.actions)),
            "observation_space": lambda: played.observation_space,
            "action_space": lambda: played.action_space,
            "longest": lambda: proxy.longest_episode,
            "Q": lambda: _zeros(played, (proxy.actions,)),
            "V": lambda: _zeros(played, ()),
            "policy": lambda: _fixed_policy(game, self.name_of("policy")),
            "seed": lambda: seed,
            "rng": lambda: np.random.default_rng(seed),
        }
        words = dict(self.given)
        for name, word in self.given.items():
            if word in ("moves", "action_space") and self.habits.is_a_count(name):
                words[name] = "actions"
        return played, {name: makers[word]() for name, word in words.items()}

    def _place(self, word: str, candidates: list[Parameter]) -> None:
        """Where no name says which parameter it is, its position does."""
        for each in candidates:
            known = each.name in self.given or meaning(each.name, SETTINGS)
            if not known and self.name_of(word) is None:
                self.given[each.name] = word

    def _place_episodes(self, second: list[Parameter]) -> None:
        if self.plays_gymnasium:
            self._place("episodes", [each for each in second if each.default is each.empty])
        elif second and not any("episode" in name for name in self.given):
            self.given = {name: word for name, word in self.given.items() if word != "episodes"}
            self.given[second[0].name] = "episodes"

    def _keeps_default(self, parameter: Parameter) -> bool:
        word = self.given[parameter.name]
        if parameter.default is parameter.empty or word in ("game", "episodes", "rng"):
            return False
        return word in ONLY_WITHOUT_DEFAULT or not self.plays_gymnasium


def parameters_of(function: Any) -> list[Parameter]:
    """Those that have names. An opening `*args` stands for the game and the episodes."""
    found: list[Parameter] = []
    for each in inspect.signature(function).parameters.values():
        if each.kind is each.VAR_POSITIONAL and not is_class(function):
            missing = ["game", "episodes"][len(found) :]
            found += [Parameter(name, each.POSITIONAL_ONLY) for name in missing]
        elif each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            found.append(each)
    return found


def call(function: Any, signature: list[Parameter], values: Mapping[str, Any]) -> Any:
    """With those of `values` that it names."""
    named = {each.name: values[each.name] for each in signature if each.name in values}
    placed = [named.pop(each.name) for each in signature if each.kind is each.POSITIONAL_ONLY]
    return function(*placed, **named)


def is_class(learner: Any) -> bool:
    return isinstance(learner.func if isinstance(learner, partial) else learner, type)


def _synonyms(settings: list[Parameter]) -> dict[str, str]:
    found: dict[str, str] = {}
    names = [each.name for each in settings]
    # Of `epsilon_max` and `eps`, the plainer name is the setting.
    for each in sorted(settings, key=lambda each: len(each.name)):
        word = meaning(each.name, SETTINGS)
        if word is None or word in names or word in found.values():
            continue
        most = MAX_N if word == "n" else 1
        is_number = isinstance(each.default, Real) and 0 <= float(each.default) <= most
        if is_number or each.default is each.empty:
            found[each.name] = word
    return found


class _Actions(list[int]):
    """The actions, for code that wants their list and for code that asks for them by state."""

    def __call__(self, state: object = None) -> list[int]:
        return list(self)


def _zeros(played: Any, row: tuple[int, ...]) -> Any:
    if states := getattr(played, "nS", None):
        return np.zeros((states, *row))
    return defaultdict(partial(np.zeros, row) if row else float)


def _fixed_policy(game: Any, name: str | None) -> Callable[..., int]:
    """In prediction the game follows the policy itself, which leaves one action."""
    if not game.predicts:
        raise InputError(f"it takes {name}, so it predicts: use predict, or give --policy")
    return lambda *state: 0
