"""Run a user's whole learner, in plain Python: seeded, watched, and on a core of its own."""

import inspect
import multiprocessing
import pickle
import random
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import wait
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from sum21lib.control.answers import as_cells, snapshot, tables_in
from sum21lib.control.binding import call, parameters_of
from sum21lib.control.declaring import Method
from sum21lib.control.settings import Settings
from sum21lib.errors import InputError
from sum21lib.mdp import Floats, Game
from sum21lib.mdp.tables import starts_at_random
from sum21lib.support import usercode
from sum21lib.support.progress import Progress, silent
from sum21lib.support.settings import values_of
from sum21lib.support.workers import cores, follow_parent

__all__ = [
    "GameProxy",
    "as_cells",
    "learn_plainly",
    "seed_live",
    "seeded",
    "snapshot",
    "tables_from",
]

ENDLESS = 1_000_000
_turn = threading.RLock()
"""`random` and `np.random` belong to the whole process, so its learners take turns."""


class GameProxy:
    """The game as a learner gets it: its rules and its chance, but not its table of outcomes."""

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
        self._fresh, self.earned = True, 0.0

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
        self._fresh = True
        return self._deal(self._chance)

    def step(self, state: Any, action: int, rng: object = None) -> tuple[Any, float, bool]:
        outcome = self._game.step(state, action, self._chance)
        try:
            self._counts[state, action] += 1
        except TypeError:  # A list or an array.
            self._counts[self.states[self._game.number(state)], int(action)] += 1
        if self._fresh:
            self.played, self._length = self.played + 1, 0
            if not self.played % 1024:
                self._report()
        elif (length := self._length + 1) < ENDLESS:
            self._length = length
        else:
            raise InputError(
                f"an episode has lasted {ENDLESS:,} steps, and need never end: deal again after "
                "game.longest_episode steps"
            )
        self.earned += outcome[1]
        self._truncated = self._game.truncated
        self._fresh = outcome[2] and not self._truncated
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
        if method.driver:
            result = method.driver(values, played, episodes)
        else:
            result = call(method.function, parameters_of(method.function), values)
        if inspect.isgenerator(result):
            result = yield from result
    except Exception as error:
        raise InputError(f"{method} stopped at {usercode.blamed(error)}") from error
    yield result


@contextmanager
def seeded(function: Any, seed: int) -> Iterator[None]:
    """Seed whatever randomness a learner can reach, and put the global generators back after."""
    entropy, bits = random.Random(f"entropy {seed}").getrandbits, np.random.bit_generator
    here = threading.current_thread()

    # A generator that is made without a seed asks one of these two for it.
    def randbits(count: int) -> int:
        return (entropy if threading.current_thread() is here else system_bits)(count)

    def seed_anew(self: random.Random, a: Any = None, version: int = 2) -> None:
        system_seed(self, randbits(128) if a is None else a, version)

    with _turn:
        states = random.getstate(), np.random.get_state()  # noqa: NPY002
        system_bits, system_seed = vars(bits)["randbits"], random.Random.seed
        for part in (random.random, np.random.rand, *usercode.reachable(function)):
            _seed(_owner_of(part), entropy)
        vars(bits)["randbits"], random.Random.seed = randbits, seed_anew  # type: ignore[method-assign]
        try:
            yield
        finally:
            vars(bits)["randbits"], random.Random.seed = system_bits, system_seed  # type: ignore[method-assign]
            random.setstate(states[0])
            np.random.set_state(states[1])  # noqa: NPY002


def seed_live(game: Game, seed: int) -> None:
    """Seed the generators that a live game holds. `seeded` sees to the global ones."""
    shared = [_owner_of(random.random), _owner_of(np.random.rand)]
    for name, part in game.live_parts().items():
        # By name, since an earlier run may have left further generators in the game.
        entropy = random.Random(f"game {seed} {name}").getrandbits
        for owner in map(_owner_of, usercode.reachable(part)):
            if not any(owner is each for each in shared):
                _seed(owner, entropy)


def _owner_of(part: Any) -> Any:
    return getattr(part, "__self__", part) if inspect.isroutine(part) else part


def _seed(owner: Any, entropy: Callable[[int], int]) -> None:
    if isinstance(owner, random.Random | np.random.RandomState):
        owner.seed(entropy(32))
    elif isinstance(owner, np.random.Generator):
        owner.bit_generator.state = type(owner.bit_generator)(entropy(64)).state
    for space in _spaces_of(owner):
        space.seed(entropy(32))


def _spaces_of(value: Any) -> list[Any]:
    """A space keeps a generator of its own, for `sample`."""
    for library in filter(None, map(sys.modules.get, ("gymnasium", "gym"))):
        if isinstance(value, getattr(library, "Space", ())):
            return [value]
        if isinstance(value, getattr(library, "Env", ())):
            spaces = [getattr(value, name, None) for name in ("action_space", "observation_space")]
            return [space for each in spaces for space in _spaces_of(each)]
    return []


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
    if table is None or not proxy.played:
        game_name = settings.method.binding.name_of("game") or "env"
        lacks = (
            f"never called {game_name}.step"
            if table is not None
            else "must return or yield its table"
        )
        raise InputError(f"{settings.method} {lacks}")
    try:
        kept[proxy.played], visits = (snapshot(table), proxy.earned, proxy.steps), proxy.visits()
        tables, earned, steps = zip(*kept.values(), strict=True)
        first = []
        if starts_at_random(tables[-1]) and tables[-1].shape != visits.shape:
            *_, start = tables_from(replace(settings, episodes=1), GameProxy(game, seed), seed, 1.0)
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
