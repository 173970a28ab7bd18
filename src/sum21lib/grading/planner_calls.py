"""Call a planner as it was written, on a table of outcomes, and stop it if it never returns."""

import ctypes
import threading
import traceback
import warnings
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import ExitStack
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from sum21lib.control.binding import call, is_class, parameters_of
from sum21lib.control.habits import Habits
from sum21lib.control.learners import GameProxy
from sum21lib.control.naming import GIVEN, SETTINGS, meaning
from sum21lib.control.seeding import seeded
from sum21lib.mdp import TERMINAL, Game
from sum21lib.mdp.game import Listed
from sum21lib.support import usercode

SECONDS = 20.0
GAMMA = 0.9
"""For a planner with no discount below 1 of its own, since 1 would hide one that is left out."""
THETA, SWEEPS = 1e-8, 2000
NAMES = {
    "P": "p|(state)?trans(itions?)?(model|table|probs?|probabilities)?|dynamics",
    "gamma": SETTINGS["gamma"],
    "theta": "(conv|convergence|stop|stopping|delta)?(theta|tol|tolerance|thresh|threshold)"
    "|eps|epsilon|delta|precision",
    "sweeps": "(max|n|no|num|number)?(of)?(eval)?(iterations?|iters?|its?|sweeps|steps|epochs)",
} | {word: GIVEN[word] for word in ("game", "states", "actions", "V", "policy")}

Outcomes = dict[int, dict[int, list[Listed]]]


class CannotCheck(Exception):
    """Says why, as the end of a sentence about the planner."""


class TooSlow(Exception):
    """As `CannotCheck`, but no further call is worth trying."""


class Rescaling(NamedTuple):
    """A change to the game that only affects how soon a right planner converges on it."""

    scale: float = 1.0
    """Of the rewards. A large one makes any stopping threshold small."""
    survival: float = 1.0
    """Of the probabilities. A low one acts as a further discount, so few sweeps are enough."""


class Planner:
    """A user's function, with a value for each of its parameters."""

    def __init__(self, function: Any, game: Game, gamma: float | None) -> None:
        if is_class(function):
            raise CannotCheck("is a class. Name a function that returns the values or the policy")
        self._function, self._game = function, game
        self._signature = parameters_of(function)
        self.habits = Habits(function)
        self._words = self._bind()
        self.outcomes = _outcomes_of(game)
        self.was_read = False
        """Whether the last call looked at the table that it was given."""
        self.gamma = gamma
        """None if it is built in, and nobody has said what it is."""
        if gamma is None and "gamma" in self._words.values():
            own = self._default("gamma")
            self.gamma = own if own is not None and 0 < own < 1 else GAMMA

    def answer(self, rescaling: Rescaling | None = None) -> Any:
        """On the real game with its own defaults, or else rescaled and with time to converge."""
        scale, survival = rescaling or Rescaling()
        table = _WatchedOutcomes(
            (s, {a: [(p * survival, t, r * scale, d) for p, t, r, d in row[a]] for a in row})
            for s, row in self.outcomes.items()
        )
        values = self._arguments(table, rescaling)
        with ExitStack() as stack:
            # Its helpers may read the script's own environment.
            for core in self._environments():
                if len(core.P) == len(table):
                    stack.callback(setattr, core, "P", core.P)
                    core.P = table
            result = _within_limit(lambda: self._call(values))
        self.was_read = table.was_read
        handed = [values[name] for name, word in self._words.items() if word in ("V", "policy")]
        return tuple(each for each in handed if each.any()) if result is None else result

    @property
    def has_another_table(self) -> bool:
        """Whether it may read outcomes that we cannot replace."""
        others = [part for part in usercode.reachable(self._function) if _is_a_table(part)]
        sizes = {len(core.P) for core in self._environments()}
        defaults = [each.default for each in self._signature if each.name in self._words]
        replaced = [*defaults, *(core.P for core in self._environments())]
        unknown = [each for each in others if not any(each is known for known in replaced)]
        return bool(unknown or sizes - {len(self.outcomes)})

    def _bind(self) -> dict[str, str]:
        words = {}
        for place, each in enumerate(self._signature):
            word, needed = meaning(each.name, NAMES), each.default is each.empty
            unknown = word is None and not meaning(each.name, GIVEN)
            if unknown and needed and place == 0:  # Such as `mdp` or `model`.
                word = "game" if self.habits.reads("P") else "P"
            if word is None and needed:
                raise CannotCheck(
                    f"takes {each.name}, which is none of env, P, nS, nA, gamma, theta and "
                    "max_iterations. Give it a default"
                )
            if word and (needed or word not in ("V", "policy")):
                words[each.name] = word
        if not {"game", "P"} & {*words.values()}:
            raise CannotCheck("takes neither env nor P, so it cannot be given the game")
        return words

    def _default(self, word: str) -> float | None:
        defaults = [each.default for each in self._signature if self._words.get(each.name) == word]
        return next((float(each) for each in defaults if isinstance(each, Real)), None)

    def _arguments(self, table: Outcomes, rescaling: Rescaling | None) -> dict[str, Any]:
        states, scale = len(table), (rescaling or Rescaling()).scale
        makers: dict[str, Callable[[], Any]] = {
            "game": lambda: self._environment(table),
            "P": lambda: table,
            "states": lambda: states,
            "actions": lambda: self._game.mdp.actions,
            "gamma": lambda: self.gamma,
            "theta": lambda: min(THETA * max(scale, 1), self._default("theta") or np.inf),
            "sweeps": lambda: int(min(max(SWEEPS, self._default("sweeps") or 0), 1e9)),
            "V": lambda: np.zeros(states),
            "policy": lambda: np.zeros(states, int),
        }
        values = {}
        for each in self._signature:
            word = self._words.get(each.name)
            as_written = rescaling is None and word in ("theta", "sweeps")
            if word is None or (as_written and each.default is not each.empty):
                values[each.name] = each.default
            else:
                values[each.name] = makers[word]()
        return values

    def _environment(self, table: Outcomes) -> Any:
        from sum21lib.control.environment import ProxyEnv

        step_size = self.habits.step_size
        env = ProxyEnv(GameProxy(self._game, 0), self._game, 0, numbered=True, step_size=step_size)
        vars(env)["P"] = table
        return env

    def _environments(self) -> list[Any]:
        parts = usercode.reachable(self._function)
        cores = [part.unwrapped for part in parts if hasattr(type(part), "unwrapped")]
        return [core for core in cores if "P" in getattr(core, "__dict__", {})]

    def _call(self, values: dict[str, Any]) -> Any:
        with seeded(self._function, 0):
            return call(self._function, self._signature, values)


class _WatchedOutcomes(Outcomes):
    was_read = False

    def __getitem__(self, state: int) -> Any:
        self.was_read = True
        return super().__getitem__(state)

    def items(self) -> Any:
        self.was_read = True
        return super().items()

    def values(self) -> Any:
        self.was_read = True
        return super().values()


def _outcomes_of(game: Game) -> Outcomes:
    """An environment's own `P`, or one like it, in which a last state stands for the end."""
    core = getattr(getattr(game, "env", None), "unwrapped", None)
    mdp, end = game.mdp, game.mdp.states
    if core is not None and hasattr(core, "P"):
        return {s: {a: list(core.P[s][a]) for a in range(mdp.actions)} for s in range(end)}

    def listed(s: int, a: int) -> list[Listed]:
        if s == end:
            return [(1.0, end, 0.0, True)]
        parts = (part[s, a].tolist() for part in (mdp.probability, mdp.next_state, mdp.reward))
        return [
            (chance, end if after == TERMINAL else after, reward, after == TERMINAL)
            for chance, after, reward in zip(*parts, strict=True)
            if chance
        ]

    return {s: {a: listed(s, a) for a in range(mdp.actions)} for s in range(end + 1)}


def _is_a_table(value: Any) -> bool:
    for _ in ("state", "action"):
        if type(value) is not dict or 0 not in value:
            return False
        value = value[0]
    return isinstance(value, list)


def _within_limit(work: Callable[[], Any]) -> Any:
    """On a thread, which can be interrupted on every system."""
    future: Future[Any] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    thread = threading.Thread(target=run, daemon=True)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        thread.start()
        try:
            in_time = bool(wait([future], SECONDS).done)
        finally:
            if not future.done():
                _interrupt(thread)
    if not in_time:
        where = _place_of(future.exception()) if future.done() else ""
        raise TooSlow(f"had not returned after {SECONDS:g} seconds, and was stopped{where}")
    if error := future.exception():
        raise CannotCheck(f"stopped at {usercode.blamed(error)}")
    return future.result()


def _interrupt(thread: threading.Thread) -> None:
    """More than once, since a bare `except` may swallow it."""
    for _ in range(20):
        if thread.is_alive():
            raised = ctypes.py_object(SystemExit)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident or 0), raised)
            thread.join(0.25)


def _place_of(error: BaseException | None) -> str:
    frames = traceback.extract_tb(error.__traceback__) if error else []
    own = [frame for frame in frames if usercode.is_users(frame.filename)]
    return f" at {usercode.place(own[-1].filename, own[-1].lineno or 1)}" if own else ""
