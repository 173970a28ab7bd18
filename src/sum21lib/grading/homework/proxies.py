"""Watch a function or an agent class as it plays a game that we deal."""

import sys
from collections import deque
from contextlib import suppress
from types import CodeType, FrameType
from typing import Any

from sum21lib.control import agents
from sum21lib.control.learners import GameProxy, tables_from
from sum21lib.control.settings import Settings
from sum21lib.errors import InputError
from sum21lib.grading.homework.drill import LONG, Drill
from sum21lib.grading.watching.atoms import Path, parts, plain
from sum21lib.grading.watching.records import Play
from sum21lib.grading.watching.runs import Frames, Run
from sum21lib.grading.watching.watcher import FOREIGN, OTHER, RESET, STEP, Watcher
from sum21lib.mdp import Game
from sum21lib.support.usercode import is_users


class _Enough(BaseException):
    """The learner's own `except Exception` must not swallow this."""


class SeatWatcher(Watcher):
    def __init__(
        self,
        game: Game,
        proxy: GameProxy,
        table: str | None = None,
        skip: int = 0,
        most_steps: int = 10**9,
    ) -> None:
        """The first `skip` episodes pass unwatched."""
        super().__init__(table)
        self.game, self.proxy, self.skip = game, proxy, skip
        self.error: BaseException | None = None
        self.results: deque[Any] = deque(maxlen=1)
        self._deals, self._most_steps = 0, most_steps

    def watch(self, settings: Settings, seed: int) -> Run | None:
        """The run that learned most."""
        self._floor = sys._getframe()
        try:
            with self.watching(), suppress(_Enough):
                self.results.extend(
                    tables_from(settings, self.proxy, seed, float(self.game.mdp.gamma))
                )
        except InputError as error:
            if not self.runs:
                self.error = error.__cause__ or error
            elif error.__cause__ is not None:
                self.error = error.__cause__
        return max(
            self.runs.values(), key=lambda run: (run.stretch.changes, run.steps), default=None
        )

    def play(self, run: Run) -> Play:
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
        return owner is self.proxy and self._deals > self.skip

    def is_learners(self, code: CodeType) -> bool:
        """An agent class has no loop of its own, so ours holds it."""
        return is_users(code.co_filename) or code.co_filename == agents.__file__

    def review(self, run: Run, frames: Frames) -> bool:
        if run.steps >= self._most_steps:
            raise _Enough
        if isinstance(self.proxy, Drill):  # Its last stages are needed, however much came before.
            done = self._deals > self.skip + LONG or run.steps > 30 * LONG
            done = done or run.has_enough
        else:
            done = run.is_satisfied()
        if done and (run.stretch.changes or len(self.runs) == 1):
            raise _Enough
        return not done
