"""Check a function or an agent class, which plays a game that we hand to it."""

import sys
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from types import CodeType, FrameType
from typing import Any

from sum21lib.control import agents
from sum21lib.control.learners import tables_from
from sum21lib.control.settings import Settings
from sum21lib.errors import InputError
from sum21lib.games.sum21 import Sum21
from sum21lib.grading.homework.dealing import SCRIPTED_EPISODES, ScriptedGame, proxy_for
from sum21lib.grading.homework.runs import (
    Judged,
    as_failure,
    crashed,
    failure,
    judge_run,
    with_counts,
)
from sum21lib.grading.learners import actions, evidence
from sum21lib.grading.learners.record import Record
from sum21lib.grading.learners.verdicts import FAILED, Claim, MethodCheck
from sum21lib.grading.watching.atoms import Path, parts, plain
from sum21lib.grading.watching.records import Play
from sum21lib.grading.watching.runs import Frames, WatchedRun
from sum21lib.grading.watching.tables import NoTable, WatchedTable
from sum21lib.grading.watching.watcher import FOREIGN, OTHER, RESET, STEP, Watcher
from sum21lib.mdp import Game
from sum21lib.support.usercode import is_users

EPISODES, LATE = 5_000, 20_000
"""How many a learner is told to play where we do not script them, and by when ε should fall."""
MORE_SEEDS = 2


def check_learner(
    game: Game, settings: Settings, seed: int, claim: Claim, table: str | None
) -> MethodCheck:
    claim = claim._replace(words=settings.method.name)

    def judged(seed: int, skip: int = 0) -> Judged:
        watcher = _LearnerWatcher(game, settings, seed, table, skip)
        run = watcher.watch()
        if watcher.error:
            return Judged(crashed(run, watcher.error, claim))
        if run is None:
            return Judged(claim.unchecked("it never played a step of the game"))
        if watcher.is_scripted and not run.stretch.changes and watcher.returned_a_blank():
            return Judged(failure(claim, "Its table never changes, whatever the rewards."))
        if not skip and _remembers(run, _LearnerWatcher(game, settings, seed, table, max_steps=1)):
            line = "A second call with the same seed starts from another table."
            mistake = "it keeps its table between calls, so make that inside the function"
            return Judged(as_failure(failure(claim), [line], mistake))
        return judge_run(run, [watcher.play(run)], claim, run.learned(run.stretch))

    first = judged(seed)
    check, record = first.check, first.record
    if check.verdict == FAILED or record is None:
        return check
    if not isinstance(game, Sum21) or settings.method.binding.plays_gymnasium:
        return check

    # The assignment sets α = 1/N and ε-greedy actions, so a near miss of either is a mistake.
    if first.fit and settings.alpha != 1 and not (check := with_counts(check, record, first.fit)):
        return check
    test = _bad_exploration(record, settings.epsilon, lambda k, skip: judged(seed + k, skip).record)
    if test is None:
        return check
    shown = evidence.choice(record, test.examples[0]) if test.examples else []
    return as_failure(check or failure(claim), [test.evidence, *shown], test.mistake)


def _bad_exploration(
    record: Record, epsilon: float | None, again: Callable[[int, int], Record | None]
) -> actions.ExplorationTest | None:
    """A clear sign that it is not ε-greedy. `again(k, skip)` runs it on the k-th further seed."""
    made = [] if record.keeps_v or record.doubled else actions.decisions(record)
    if not made:
        return None
    test_of = partial(actions.exploration_test, epsilon=epsilon, actions=record.width)
    test, in_record = test_of(made), {*map(id, made)}
    for k in range(1, MORE_SEEDS + 1):
        if not actions.SUSPECT < test.z < actions.CLEAR and any(each.worse for each in made):
            break
        if more := again(k, 0):
            made = [*made, *actions.decisions(more)]
        test = test_of(made)
    if test.mistake in (actions.NEVER_FALLS, actions.TOO_OFTEN) and test.is_clear:
        late = again(0, LATE)  # Its ε may only fall slowly.
        if late and not test_of(actions.decisions(late)).is_clear:
            return None
    optimistic = max([*record.first.values(), record.default or 0]) > 0
    if not (optimistic or epsilon == 0 or any(each.worse for each in made)):
        never = f"It took the best action in all {len(made):,} choices."
        test = actions.ExplorationTest(actions.CLEAR, "it never explores", never, made)
    examples = [each for each in test.examples if id(each) in in_record]
    return test._replace(examples=examples) if test.is_clear else None


def _remembers(first: WatchedRun, watcher: "_LearnerWatcher") -> bool:
    """Whether a second call starts elsewhere. The seeds of a study would not be independent."""
    again = watcher.watch()
    before = first.stretch.first if first.stretch.from_the_start else {}
    after = again.stretch.first if again else {}
    for place in first.learned(first.stretch):
        if place in first.tables and place in before and place in after:
            # Unseeded random first values differ too, but are not what the first call learned.
            start, end = after[place], first.tables[place].entries
            paths = first.stretch.touched[place]
            kept = sum(start.get(path) == end.get(path) for path in paths)
            if start != before[place] and kept > len(paths) / 2:
                return True
    return False


class _Enough(BaseException):
    """The learner's own `except Exception` must not swallow this."""


class _LearnerWatcher(Watcher):
    """Calls the learner once, and stops it when it has shown enough."""

    def __init__(
        self,
        game: Game,
        settings: Settings,
        seed: int,
        table: str | None,
        skip: int = 0,
        max_steps: int = 10**9,
    ) -> None:
        """The first `skip` episodes pass unwatched."""
        super().__init__(table)
        self.game, self.proxy = game, proxy_for(game, settings, seed)
        self.is_scripted = isinstance(self.proxy, ScriptedGame)
        self.error: BaseException | None = None
        episodes = skip + (SCRIPTED_EPISODES if self.is_scripted else EPISODES)
        self._settings, self._seed = replace(settings, episodes=episodes), seed
        self._last_table: deque[Any] = deque(maxlen=1)
        self._deals, self._skip, self._max_steps = 0, skip, max_steps

    def watch(self) -> WatchedRun | None:
        """The run that learned most."""
        self._floor, gamma = sys._getframe(), float(self.game.mdp.gamma)
        try:
            with self.watching(), suppress(_Enough):
                self._last_table.extend(tables_from(self._settings, self.proxy, self._seed, gamma))
        except InputError as error:
            # Once it has played, it does not matter that we cannot read what it returns.
            self.error = error.__cause__ or (None if self.runs else error)
        runs = self.runs.values()
        return max(runs, key=lambda run: (run.stretch.changes, run.steps), default=None)

    def returned_a_blank(self) -> bool:
        """Whether the table that it returned says the same of every state."""
        with suppress(NoTable):
            for entries in (WatchedTable(table).entries for table in self._last_table):
                by_action = {(path[-1], value) for path, value in entries.items()}
                same_rows = len(by_action) == self.proxy.actions < len(entries)
                return len({*entries.values()}) <= 1 or same_rows
        return False

    def play(self, run: WatchedRun) -> Play:
        steps = [gap.call.played for gap in run.stretch.gaps if gap.call.played]
        shown = {plain(state): state for state in self.game.states}

        def indices(state: Any) -> Path:
            """A table may go by the state itself, by its cell, or by its number."""
            known = shown.get(state)
            if known is None:
                return parts(state)
            return *parts(state), *self.game.cell(known), self.game.number(known)

        return Play(steps, range(self.proxy.actions), self.game.action_names, indices)

    def role_of(self, code: CodeType) -> int:
        if code in (type(self.proxy).step.__code__, type(self.proxy).deal.__code__):
            return STEP if code.co_name == "step" else RESET
        return OTHER if is_users(code.co_filename) else FOREIGN

    def is_game(self, frame: FrameType, owner: Any) -> bool:
        self._deals += frame.f_code.co_name == "deal"
        return owner is self.proxy and self._deals > self._skip

    def is_learners(self, code: CodeType) -> bool:
        """An agent class has no loop of its own, so ours holds it."""
        return is_users(code.co_filename) or code.co_filename == agents.__file__

    def review(self, run: WatchedRun, frames: Frames) -> bool:
        if run.steps >= self._max_steps:
            raise _Enough
        if self.is_scripted:  # The script's last stages are needed, however much came before.
            is_over = self._deals > self._skip + SCRIPTED_EPISODES
            done = is_over or run.steps > 30 * SCRIPTED_EPISODES or run.has_enough
        else:
            done = run.is_satisfied()
        if done and (run.stretch.changes or len(self.runs) == 1):
            raise _Enough
        return not done
