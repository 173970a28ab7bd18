"""Record an update rule on play of our own choosing."""

import random
import sys
from collections.abc import Iterator
from itertools import count
from types import FrameType
from typing import Any

import numpy as np

from sum21lib.control.freezing import Frozen
from sum21lib.control.learners import GameProxy, seeded
from sum21lib.control.running import Learner
from sum21lib.control.settings import Settings
from sum21lib.grading.homework.drill import WIDE, Drill
from sum21lib.grading.learners.record import NOWHERE, Record, Step
from sum21lib.grading.watching.atoms import plain
from sum21lib.grading.watching.lines import Lines
from sum21lib.grading.watching.variables import constants
from sum21lib.mdp import Game
from sum21lib.support.usercode import is_users

STEPS, LONGEST, EPISODES_TRACED = 3000, 60, 20
Episode = tuple[list[int], list[int], list[float]]


def record_of(learner: Learner, game: Game, proxy: GameProxy, seed: int, doubled: bool) -> Record:
    """With `doubled`, the record is of the rule's two tables of `Values`."""
    settings: Settings = learner.settings
    method, (states, width) = settings.method, (game.mdp.states, game.mdp.actions)
    if not isinstance(proxy, Drill):  # Rewards may be rare, and an empty table would learn nothing.
        learner.start_from(np.random.default_rng(seed).random((states, width)).round(2))
    doubled = doubled and len(learner.values) == 2
    tables = learner.values if doubled else [learner.agent.Q]
    before = np.hstack(tables)
    first = {(s, a): before.item(s, a) for s, a in np.ndindex(states, before.shape[1])}
    episodes = []
    with seeded(method, seed):
        for number, (S, A, R) in enumerate(_play(game, proxy, random.Random(seed))):
            steps, updates = [], learner.watch(S, A, R)
            for t in range(len(R)):
                lines = _next(updates, tables if number < EPISODES_TRACED else None)
                after = np.hstack(tables)
                changed = np.argwhere((after != before) & ~np.isnan(before)).tolist()
                changes = {(NOWHERE if s == states else s, a): after.item(s, a) for s, a in changed}
                ended, before = S[t + 1] == states, after
                following = NOWHERE if ended else S[t + 1]
                steps.append(Step(S[t], A[t], R[t], following, ended, changes, lines=lines))
            episodes.append(steps)
    codes = [function.__code__ for function in Frozen(method.function).originals]
    record = Record(episodes, first, [*map(plain, game.states)], game.action_names, doubled=doubled)
    record.numbers = [*dict.fromkeys(x for code in codes for x in constants(code))]
    record.declared = {"epsilon": [settings.epsilon]}
    return record


def _play(game: Game, proxy: GameProxy, chance: random.Random) -> Iterator[Episode]:
    """A rule does not choose its actions, so these are drawn to keep the episodes long."""
    steps = 0
    for number in count():
        if steps > STEPS or (number == WIDE and isinstance(proxy, Drill)):
            return
        state, done = proxy.deal(), False
        S, A, R = [game.number(state)], list[int](), list[float]()
        while not done and (len(A) < LONGEST or isinstance(proxy, Drill)):
            tries = chance.choices(range(proxy.actions), k=2)
            going = [a for a in tries if isinstance(proxy, Drill) and proxy.goes_on(state, a)]
            A.append((going or tries)[0])
            state, reward, done = proxy.step(state, A[-1])
            S.append(game.mdp.states if done and not proxy.truncated else game.number(state))
            R.append(float(reward))
        steps += len(R)
        yield S, [*A, 0], R


def _next(updates: Iterator[Any], tables: list[Any] | None) -> list[str]:
    """Make one update. Given the tables, this returns the lines that changed them."""
    if tables is None:
        next(updates)
        return []
    lines, tracing = Lines(lambda: [table.tobytes() for table in tables]), sys.gettrace()

    def on_call(frame: FrameType, *_: Any) -> Any:
        return lines.follow(frame) if is_users(frame.f_code.co_filename) else None

    sys.settrace(on_call)
    try:
        next(updates)
    finally:
        sys.settrace(tracing)
    return lines.stop()
