"""Run an update rule: for a whole run in the loop, or step by step on a given episode."""

import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from time import perf_counter
from typing import Any

import numpy as np

from sum21lib.control import compiling
from sum21lib.control.declaring import Method
from sum21lib.control.features import feature_table
from sum21lib.control.guarded import guarded
from sum21lib.control.live import live, stand_in
from sum21lib.control.loop import Checkpoints
from sum21lib.control.memory import Agent, Sizes, StepSize, Trajectory, values
from sum21lib.control.schedules import LONG, OFF_POLICY_FADING, Schedule, epsilon_in, schedule_for
from sum21lib.control.seeding import seeded
from sum21lib.control.settings import Settings
from sum21lib.control.simulator import Alias, simulator
from sum21lib.control.stream import SFC64
from sum21lib.errors import InputError, Sum21Error
from sum21lib.mdp import Floats, Game
from sum21lib.support import usercode
from sum21lib.support.compiled import kernel
from sum21lib.support.progress import Progress

DIVERGED = 1e9
"""Times the largest reward."""
FIRST_STEPS, SECONDS_PER_CALL = 5_000, 0.2
"""Compiled code cannot see Ctrl-C, so it returns to Python several times a second."""
REHEARSED_STEPS, LONGEST_REHEARSED = 500, 100

_rehearsed: set[object] = set()


class RuleLearner:
    """An update rule with its tables and its own memory. `watch` runs it as plain Python."""

    def __init__(
        self, game: Game, settings: Settings, seed: int = 0, compiled: bool = False
    ) -> None:
        mdp, method = game.mdp, settings.method
        # Compiled code indexes faster without a sign, and our own rules never subtract states.
        self.index_type = np.uint32 if compiled and method.ours else np.int64
        self.settings, self.schedule = settings, schedule_for(settings, game)
        q, visits = np.zeros((2, mdp.states + 1, mdp.actions))
        constant = settings.alpha if isinstance(settings.alpha, float) else 0.0
        gamma = float(mdp.gamma) if settings.gamma is None else settings.gamma
        alpha = StepSize(visits, constant, self.schedule.c)
        sizes = Sizes(
            q.shape,
            game.longest_episode,
            lambda: feature_table(game, settings.features).reshape(mdp.states, mdp.actions, -1),
            self.index_type,
        )
        own = settings.arguments() | {name: make(sizes) for name, make in method.memory.items()}
        if "rng" in method.takes:
            own["rng"] = np.random.default_rng(seed)
        if not method.ours:
            alpha, own = guarded(alpha), {name: guarded(own[name]) for name in own}
        self.agent = Agent(q, visits, alpha, gamma)
        self.values = [own[name] for name, make in method.memory.items() if make is values]
        self.own = tuple(own[name] for name in compiling.own_names(method))
        if settings.initial_q:
            self.start_from(
                np.where(game.in_play[..., None], settings.initial_q, [0] * mdp.actions)
            )

    def start_from(self, q: Floats) -> None:
        """Set Q, and the rule's own `Values`."""
        for table in (self.agent.Q, *self.values):
            table[:-1] = np.reshape(q, table[:-1].shape)

    def watch(self, S: Sequence[int], A: Sequence[int], R: Sequence[float]) -> Iterator[Floats]:
        """Learn from one episode, and yield Q after each step. S and A include the last state's.

        R[t] is the reward that follows A[t].
        """
        calls, agent = compiling.stepwise(self.settings.method), self.agent
        episode = Trajectory(np.array(S), np.array(A), np.array([0.0, *R]))
        calls["refresh"](agent, self.own, S[0])
        for t in range(len(R)):
            calls["refresh"](agent, self.own, S[t + 1])
            ended = S[t + 1] == len(agent.Q) - 1
            epsilon = 0.0 if ended else epsilon_in(agent.N, S[t + 1], self.schedule.epsilon)
            with _blaming(self.settings):
                calls["update"](agent, self.own, episode, t, t == len(R) - 1, epsilon, None)
            yield agent.Q[:-1]


class _Training(RuleLearner):
    """A learner in the loop, which plays some steps at a time."""

    def __init__(
        self, game: Game, settings: Settings, seed: int, compiled: bool, trial: bool = False
    ) -> None:
        super().__init__(game, settings, seed, compiled)
        mdp, method, stops = game.mdp, settings.method, settings.stops
        self.game, self.schedule, self.done = game, schedule_in_use(game, settings), 0
        self.agent = self.agent._replace(gamma=self.agent.gamma - self.schedule.extra_discount)
        history, mean = np.zeros((len(stops), mdp.states, mdp.actions)), self.agent.Q[:-1].copy()
        in_play = game.in_play.ravel() if mdp.seen_as is None else game.in_play.ravel()[mdp.seen_as]
        self.log = Checkpoints(
            stops, history, np.zeros(len(stops)), np.zeros(len(stops)), mean, in_play
        )
        longest = game.longest_episode
        self.episode = Trajectory.empty(
            min(longest, LONGEST_REHEARSED) if trial else longest, self.index_type
        )
        self.errors: list[BaseException] = []
        self.simulator: Any
        if game.live:
            session = stand_in(mdp.states) if trial else game.session(seed)
            self.simulator = live(game.name, session, self.errors)
        else:
            self.simulator = simulator(mdp)
        self.starts = Alias.of((in_play if self.schedule.starts or game.live else mdp.start)[None])
        self.rng: Any = SFC64.of(seed) if compiled else np.random.Generator(np.random.SFC64(seed))
        if compiled:
            self.loop = compiling.compiled_loop(method, (self.agent, self.own))
        else:
            self.loop = _blaming(settings)(compiling.plain_loop(method))

    def advance(self, steps: int) -> None:
        play = self.simulator, self.schedule, self.starts, self.episode
        self.done = self.loop(self.agent, self.own, *play, self.log, self.done, steps, self.rng)
        if self.errors:
            raise self.errors[0]

    def has_diverged(self) -> bool:
        if (largest := np.abs(self.agent.Q).max()) < DIVERGED:
            return False
        paid = (self.log.reward, self.episode.R) if self.game.live else (self.game.mdp.reward,)
        return not largest < DIVERGED * max(np.abs(rewards).max() for rewards in paid)


def learn_by_rule(game: Game, settings: Settings, seed: int, progress: Progress) -> dict[str, Any]:
    method, mdp, compiled = settings.method, game.mdp, not compiling.JIT_DISABLED
    if not method.ours:
        rehearse(game, settings)
    with _seeded_rule(game, method, seed, compiled):
        run, steps = _Training(game, settings, seed, compiled), FIRST_STEPS
        while run.done < settings.episodes:
            start = perf_counter()
            run.advance(steps)
            steps = 1 + int(steps * min(20, SECONDS_PER_CALL / (perf_counter() - start + 1e-9)))
            if run.has_diverged():
                raise _divergence(game, settings, seed)
            progress(run.done / settings.episodes)
    if run.log.reward.any() and not run.log.q.any() and not method.ours:
        raise InputError(f"{method} never changed Q: a rule updates it in place, as Q[s, a] += …")
    if "alpha" in method.takes and not run.agent.alpha.constant and not run.agent.N.any():
        raise InputError(
            f"{method} never raised N, so alpha stayed 1: count each update in N[s, a]"
        )
    return {
        "checkpoints": settings.stops,
        "history": run.log.q.reshape(-1, *mdp.shape, mdp.actions),
        "visits": run.agent.N[:-1].reshape(*mdp.shape, mdp.actions),
        "rewards": run.log.reward / np.diff(settings.stops, prepend=0),
        "steps": run.log.steps / np.diff(settings.stops, prepend=0),
    }


def rehearse(game: Game, settings: Settings) -> None:
    """Play a few steps compiled and as Python, so that a rule which fails either way fails now.

    Compiled code alone would read a variable that was never set as 0.
    """
    method = settings.method
    # Only its own parameters choose among a rule's branches.
    mark = method.key, repr(settings.arguments()), game.mdp.shape, game.mdp.actions
    if method.key and mark in _rehearsed:
        return
    try:
        # Compiled code goes first, since only there can another thread stop an endless rule.
        if not compiling.JIT_DISABLED:
            _try_out(game, settings, compiled=True)
    except compiling.Uncompilable:
        _try_out(game, settings, compiled=False)  # Python's own message is the plainer one.
        raise
    _try_out(game, settings, compiled=False)
    _rehearsed.add(mark)


def _try_out(game: Game, settings: Settings, compiled: bool, seed: int = 0) -> None:
    short = replace(settings, episodes=REHEARSED_STEPS, every=None)
    with _seeded_rule(game, settings.method, seed, compiled):
        _Training(game, short, seed, compiled, trial=True).advance(REHEARSED_STEPS)


def _divergence(game: Game, settings: Settings, seed: int) -> Sum21Error:
    """A division by zero is the cause if there is one; it happens from the first steps on."""
    try:
        with np.errstate(divide="raise", invalid="raise"):
            _try_out(game, settings, compiled=False, seed=seed)
    except InputError as error:
        if "divide" in str(error):
            return InputError(f"{error}. If that is a count, raise it before dividing by it")
    return Sum21Error(f"{settings.method} diverged with seed {seed}: lower alpha or lam")


@contextmanager
def _seeded_rule(game: Game, method: Method, seed: int, compiled: bool) -> Iterator[None]:
    """Seed `random` and `np.random` for a live game, and alike for a rule compiled or not."""
    in_python = game.live or not (compiled or method.ours)
    with seeded(method, seed) if in_python else nullcontext():
        if not method.ours:
            first, second = np.random.SeedSequence(seed).generate_state(2).tolist()
            (_seed_compiled if compiled else _seed_as_compiled)(first, second)
        yield


@kernel
def _seed_compiled(first: int, second: int) -> None:
    """In compiled code `random` and `np.random` have their own state, one for each thread."""
    random.seed(first)
    np.random.seed(second)  # noqa: NPY002


def _seed_as_compiled(first: int, second: int) -> None:
    """numba seeds both generators in NumPy's way."""
    _, words, position, *_ = np.random.RandomState(first).get_state()
    random.setstate((3, (*map(int, words), position), None))
    np.random.seed(second)  # noqa: NPY002


def schedule_in_use(game: Game, settings: Settings) -> Schedule:
    schedule = schedule_for(settings, game)
    if schedule.fading == LONG.fading and not game.predicts and _is_off_policy(game, settings):
        return schedule._replace(fading=OFF_POLICY_FADING)
    return schedule


def _is_off_policy(game: Game, settings: Settings) -> bool:
    """Unless the rule says, whether one update follows the best next value, whatever is played."""
    if settings.method.off_policy is not None:
        return settings.method.off_policy

    def updated(best: float, after: int, epsilon: float) -> float:
        learner = RuleLearner(game, replace(settings, alpha=0.5, epsilon=epsilon))
        learner.start_from(np.tile(best * np.eye(game.mdp.actions)[1], game.mdp.states))
        with seeded(settings.method, 0):
            return [*learner.watch([0, 0], [0, after], [0.0])][-1][0, 0]

    return updated(1, 0, 0.9) == updated(1, 1, 0.1) != updated(2, 1, 0.1)


@contextmanager
def _blaming(settings: Settings) -> Iterator[None]:
    unwarned: Any = {kind: "ignore" for kind, how in np.geterr().items() if how == "warn"}
    try:
        with np.errstate(**unwarned):
            yield
    except Exception as error:
        raise InputError(f"{settings.method} stopped at {usercode.blamed(error)}") from error
