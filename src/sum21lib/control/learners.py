"""Run a plain learner: a user's whole learning loop, written in Python."""

import inspect
import multiprocessing
import pickle
import random
import sys
import threading
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import wait
from contextlib import redirect_stdout, suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from sum21lib.control.answers import as_cells, snapshot, tables_in
from sum21lib.control.binding import call, parameters_of
from sum21lib.control.declaring import Method
from sum21lib.control.seeding import seeded
from sum21lib.control.settings import Settings
from sum21lib.errors import InputError
from sum21lib.games.tables.played import starts_at_random
from sum21lib.mdp import Floats, Game
from sum21lib.support import usercode
from sum21lib.support.progress import Progress, silent
from sum21lib.support.settings import values_of
from sum21lib.support.workers import cores, follow_parent

MAX_EPISODE_STEPS = 1_000_000


class GameProxy:
    """The game as a plain learner gets it. It counts the play, and hides the table of outcomes.

    Besides `deal` and `step` it has the game's rules, its `states`, the number of its `actions`,
    the `shape` of a table, `cell(state)`, and the `longest_episode` after which to deal again.
    """

    def __init__(
        self, game: Game, seed: int, progress: Progress = silent, episodes: int = 1
    ) -> None:
        for name, value in values_of(game).items():
            setattr(self, name, value)
        self.shape, self.actions, self.states = game.mdp.shape, game.mdp.actions, game.states
        self.action_names, self.cell = game.action_names, game.cell
        self._game, self._chance = game, random.Random(f"cards {seed}")
        # One draw from the table of starts is quicker than dealing card by card.
        self._deal = game.deal if game.live else partial(Game.deal, game)
        self._report = lambda: progress(min(self.played / episodes, 1))
        self._counts: dict[Any, int] = defaultdict(int)
        self.longest_episode = game.longest_episode
        self.time_limit = game.time_limit
        if not game.is_environment and not game.mdp.always_ends:
            self.time_limit = game.time_limit or game.longest_episode
        self._truncated = False
        self.played: int = 0
        self._length: int = 0
        self._new_episode, self.earned = True, 0.0

    @property
    def truncated(self) -> bool:
        """Whether the last step cut its episode short, in a state that still has a value."""
        return self._truncated

    @property
    def steps(self) -> int:
        return sum(self._counts.values())

    def truncate(self) -> None:
        """A table knows no time limit, so whoever keeps the time says when it is up."""
        self._truncated = True

    def deal(self, rng: object = None) -> Any:
        self._new_episode = True
        return self._deal(self._chance)

    def step(self, state: Any, action: int, rng: object = None) -> tuple[Any, float, bool]:
        outcome = self._game.step(state, action, self._chance)
        try:
            self._counts[state, action] += 1
        except TypeError:  # A list or an array.
            self._counts[self.states[self._game.number(state)], int(action)] += 1
        if self._new_episode:
            self.played, self._length = self.played + 1, 0
            if not self.played % 1024:
                self._report()
        elif (length := self._length + 1) < MAX_EPISODE_STEPS:
            self._length = length
        else:
            raise InputError(
                f"an episode has lasted {MAX_EPISODE_STEPS:,} steps, and need never end: "
                "deal again after game.longest_episode steps"
            )
        self.earned += outcome[1]
        self._truncated = self._game.truncated
        self._new_episode = outcome[2] and not self._truncated
        return outcome

    def visits(self) -> Floats:
        table = np.zeros((len(self.states), self.actions))
        for (state, action), count in self._counts.items():
            table[self._game.number(state), int(action)] += count
        return table.reshape(*self.shape, -1)


def learn_plainly(game: Game, settings: Settings, seed: int, progress: Progress) -> dict[str, Any]:
    """Called on a thread, it uses a worker process, since Python runs one thread at a time."""
    alone = threading.current_thread() is threading.main_thread()
    task = None
    if not alone and not multiprocessing.current_process().daemon:
        with suppress(pickle.PicklingError, TypeError):  # It holds something like an open file.
            task = usercode.by_value((game, settings, seed, settings.method.function))
    if task is None:
        return _learn(game, settings, seed, progress)
    from loky import BrokenProcessPool, get_reusable_executor

    quiet = {"OPENBLAS_NUM_THREADS": "1"}
    workers = get_reusable_executor(cores(), timeout=20, initializer=follow_parent, env=quiet)
    future = workers.submit(_learn_sent, task)
    try:
        while not wait([future], timeout=0.1).done:
            progress(0)
        progress(1)
        return future.result()
    except BrokenProcessPool:
        raise InputError(f"the process that ran {settings.method} died") from None
    except KeyboardInterrupt:
        workers.shutdown(wait=False, kill_workers=True)
        raise


def tables_from(settings: Settings, proxy: GameProxy, seed: int, gamma: float) -> Iterator[Any]:
    """Call the learner: each table that it yields, and the one that it returns."""
    method, arguments = settings.method, settings.arguments()
    if arguments.get("gamma", gamma) is None:
        arguments["gamma"] = gamma
    binding, game = method.binding, proxy._game
    arguments |= {own: arguments[ours] for own, ours in binding.synonyms.items()}
    with seeded(method.function, seed):
        try:
            played, given = binding.values(proxy, game, settings.episodes, seed)
        except InputError as error:
            raise InputError(f"cannot call {method}: {error}") from None
        handed = given.get(binding.name_of("Q") or binding.name_of("V"))
        results = _results(method, given | arguments, played, settings.episodes)
        yield from tables_in(results, handed, game, proxy.visits)


def _results(method: Method, values: dict[str, Any], played: Any, episodes: int) -> Iterator[Any]:
    try:
        if method.agent_class:
            result = method.agent_class(values, played, episodes)
        else:
            result = call(method.function, parameters_of(method.function), values)
        if inspect.isgenerator(result):
            result = yield from result
    except Exception as error:
        raise InputError(f"{method} stopped at {usercode.blamed(error)}") from error
    yield result


def _learn_sent(task: bytes) -> dict[str, Any]:
    game, settings, seed, _ = pickle.loads(task)  # Made a moment ago by the parent process.
    with redirect_stdout(sys.stderr):
        return _learn(game, settings, seed, silent)


def _learn(game: Game, settings: Settings, seed: int, progress: Progress) -> dict[str, Any]:
    proxy, table = GameProxy(game, seed, progress, settings.episodes), None
    due = [np.inf, *settings.stops[-2::-1].tolist()]
    kept: dict[int, tuple[Any, float, int]] = {}
    for table in tables_from(settings, proxy, seed, game.mdp.gamma):
        if proxy.played >= due[-1]:
            kept[proxy.played] = snapshot(table), proxy.earned, proxy.steps
            due = [stop for stop in due if stop > proxy.played]
    if table is None:
        raise InputError(f"{settings.method} must return or yield its table")
    if not proxy.played:
        game_name = settings.method.binding.name_of("game") or "env"
        raise InputError(f"{settings.method} never called {game_name}.step")
    try:
        kept[proxy.played], visits = (snapshot(table), proxy.earned, proxy.steps), proxy.visits()
        tables, earned, steps = zip(*kept.values(), strict=True)
        first = []
        if starts_at_random(tables[-1]) and tables[-1].shape != visits.shape:
            # Only its first values show which lines of the array are spare.
            *_, start = tables_from(replace(settings, episodes=1), GameProxy(game, seed), seed, 1.0)
            if len(tables) == 1 or np.any(snapshot(start) == tables[-1]):
                first = [snapshot(start)]
        history, valued = as_cells([*first, *tables], game, visits > 0)
    except InputError as error:
        raise InputError(f"cannot read the table of {settings.method}: {error}") from None
    if not np.isfinite(history).all():
        raise InputError(f"the table of {settings.method} holds values that are not finite")
    stops = np.array(list(kept))
    episodes = np.diff(stops, prepend=0)
    return {
        "checkpoints": stops,
        "history": history[len(first) :],
        "visits": visits,
        "rewards": np.diff(earned, prepend=0) / episodes,
        "steps": np.diff(steps, prepend=0) / episodes,
        "valued": valued,
    }
