"""Check an update rule, by calling it after every step of episodes that we choose."""

import random
import sys
from collections.abc import Iterator
from itertools import count
from types import FrameType
from typing import Any

import numpy as np

from sum21lib.control.freezing import Frozen
from sum21lib.control.learners import GameProxy
from sum21lib.control.running import RuleLearner, rehearse
from sum21lib.control.seeding import seeded
from sum21lib.control.settings import Settings
from sum21lib.errors import InputError
from sum21lib.grading.homework.dealing import WIDE_UNTIL, ScriptedGame, proxy_for
from sum21lib.grading.homework.runs import as_failure, failure, with_counts
from sum21lib.grading.learners import evidence
from sum21lib.grading.learners.fitting import Fit
from sum21lib.grading.learners.judging import Judge
from sum21lib.grading.learners.mistakes import NEVER_RAISED, miscount
from sum21lib.grading.learners.record import NOWHERE, Record, Step
from sum21lib.grading.learners.verdicts import Claim, MethodCheck
from sum21lib.grading.watching.atoms import plain
from sum21lib.grading.watching.lines import LineTracer
from sum21lib.grading.watching.variables import constants
from sum21lib.mdp import Game
from sum21lib.support.usercode import is_users

STEPS, LONGEST_EPISODE, EPISODES_TRACED = 3000, 60, 20
Trajectory = tuple[list[int], list[int], list[float]]


def check_rule(game: Game, settings: Settings, seed: int, claim: Claim) -> MethodCheck:
    own, learner = settings.method, RuleLearner(game, settings, seed)
    if settings.linear:
        return claim.unchecked("it learns weights, and only a table of values can be checked")
    try:
        record = _record(learner, game, seed, doubled=claim.method in (None, "double-q"))
        if not record.written:
            return failure(claim, "It never changes Q. A rule updates it in place, as Q[s, a] += …")
        check, fit = Judge(record, claim).judge()
        if check and not own.ours:  # What passes must also train.
            rehearse(game, settings)
    except InputError as error:
        return failure(claim, f"{error}.")
    if not (check and fit):
        return check
    if not learner.agent.N.any():
        never = "It never adds to N, the visit counts, which ε and exploring starts depend on."
        return as_failure(check, [never], NEVER_RAISED)
    return _by_the_schedule(check, record, fit, settings.alpha) if "alpha" in own.takes else check


def _by_the_schedule(
    check: MethodCheck, record: Record, fit: Fit, alpha: float | None
) -> MethodCheck:
    """A rule is given its step size: the constant, or else 1/N. It may count at any time."""
    for update in fit.sizes:
        visits = [*map(record.cell, record.episodes[update.episode])].count(update.owner)
        counts = range(update.counts[0], max(update.counts) + visits + 1)
        if update.guessed or record.doubled or any(update.has(alpha or 1 / N) for N in counts):
            continue
        lines = evidence.wrong_update(record, fit.style, update, alpha or 1 / update.counts[0])
        return as_failure(check, lines, miscount(fit))
    return with_counts(check, record, fit) if alpha is None else check


def _record(learner: RuleLearner, game: Game, seed: int, doubled: bool) -> Record:
    """With `doubled`, the record is of the rule's two tables of `Values`, if it has two."""
    settings: Settings = learner.settings
    method, (states, width) = settings.method, (game.mdp.states, game.mdp.actions)
    proxy = proxy_for(game, settings, seed)
    if not isinstance(proxy, ScriptedGame):  # Rewards may be rare, and zeros would learn nothing.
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
                lines = _update(updates, tables if number < EPISODES_TRACED else None)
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


def _play(game: Game, proxy: GameProxy, chance: random.Random) -> Iterator[Trajectory]:
    """A rule does not choose its actions, so these are drawn to keep the episodes long."""
    steps, script = 0, proxy if isinstance(proxy, ScriptedGame) else None
    for number in count():
        if steps > STEPS or (script and number == WIDE_UNTIL):
            return
        state, done = proxy.deal(), False
        S, A, R = [game.number(state)], list[int](), list[float]()
        while not done and (script or len(A) < LONGEST_EPISODE):
            tries = chance.choices(range(proxy.actions), k=2)
            going = [a for a in tries if script and script.goes_on(state, a)]
            A.append((going or tries)[0])
            state, reward, done = proxy.step(state, A[-1])
            S.append(game.mdp.states if done and not proxy.truncated else game.number(state))
            R.append(float(reward))
        steps += len(R)
        yield S, [*A, 0], R


def _update(updates: Iterator[Any], tables: list[Any] | None) -> list[str]:
    """Make one update. Given the tables, this returns the lines that changed them."""
    if tables is None:
        next(updates)
        return []
    lines, tracing = LineTracer(lambda: [table.tobytes() for table in tables]), sys.gettrace()

    def on_call(frame: FrameType, *_: Any) -> Any:
        return lines.follow(frame) if is_users(frame.f_code.co_filename) else None

    sys.settrace(on_call)
    try:
        next(updates)
    finally:
        sys.settrace(tracing)
    return lines.stop()
