"""Watch a student's own program: any step function, and any number of training runs."""

import random
import sys
from contextlib import suppress
from time import perf_counter
from types import CodeType, FrameType
from typing import Any

from sum21lib.control.seeding import seed_generators
from sum21lib.grading.homework.trainings import Origin
from sum21lib.grading.watching.functions import may_be_a_step, takes_state_and_action
from sum21lib.grading.watching.loops import LoopBreaker
from sum21lib.grading.watching.runs import Frames, WatchedRun
from sum21lib.grading.watching.watcher import FOREIGN, OTHER, RESET, STEP, Watcher
from sum21lib.support import usercode

MAX_OF_A_FAMILY, SECONDS_OF_A_FAMILY = 3, 2.0
"""Of the runs of one loop, as in a sweep over λ, so many are watched, or for so long."""
CALLS_OF_A_GAME, SECONDS_OF_A_GAME = 12_000, 1.5
"""A student's own game is checked from this much play, if it comes in this time."""
STEPS_BETWEEN_LOOKS = 16
GRACE, ALL_GRACE = 0.4, 0.6
"""The seconds for which a run that has shown enough may try to finish, and all runs together."""
PATIENCE = 3.0
"""In a notebook, the seconds for which such a run is followed, in case another comes after it."""


class Enough(BaseException):
    """Ends a statement whose loops cannot be left one by one."""


class ProgramWatcher(Watcher):
    def __init__(
        self,
        loops: LoopBreaker | None,
        table: str | None = None,
        step: str | None = None,
        finish: bool = False,
        seed: int = 0,
    ) -> None:
        """With `loops` it ends long runs, unless they are to `finish`."""
        super().__init__(table)
        self.loops, self._step, self._finish = loops, step, finish
        self.origins: dict[WatchedRun, Origin] = {}
        self.unwatched = set[object]()
        """The families of which some runs were passed over."""
        self.is_paused = False
        self._seeds = random.Random(f"environments {seed}")
        self._grace, self._level = ALL_GRACE, 0
        self._ending: WatchedRun | None = None
        self._within: dict[WatchedRun, list[str]] = {}

    def role_of(self, code: CodeType) -> int:
        own = usercode.is_users(code.co_filename)
        if code.co_name == "reset":
            return RESET
        if self._step and own:
            return STEP if code.co_name == self._step.rpartition(".")[2] else OTHER
        if may_be_a_step(code) if own else code.co_name == "step":
            return STEP
        return OTHER if own else FOREIGN

    def may_play(self, code: CodeType) -> bool:
        return not self._step and takes_state_and_action(code)

    def is_game(self, frame: FrameType, owner: Any) -> bool:
        is_reset = frame.f_code.co_name == "reset"
        for kind in type(owner).__mro__:
            if kind.__name__ == "Env" and kind.__module__.startswith("gym"):
                if self.loops and vars(owner.unwrapped).get("render_mode") == "human":
                    owner.unwrapped.render_mode = None  # It would draw each step, and wait.
                if self.loops and is_reset:
                    self._seed(owner, kind)
                return True
        return usercode.is_users(frame.f_code.co_filename) and (
            not is_reset or hasattr(owner, self._step or "step")
        )

    def _seed(self, env: Any, base: Any) -> None:
        """So that a verdict can be repeated. A generator that is already there is left alone."""
        with suppress(AttributeError, TypeError):  # The old gym takes no seed here.
            if vars(env.action_space).get("_np_random") is None:
                env.action_space.seed(self._seeds.getrandbits(32))
            if vars(env.unwrapped).get("_np_random") is None:
                base.reset(env.unwrapped, seed=self._seeds.getrandbits(32))

    def on_new(self, run: WatchedRun, frames: Frames, family: object) -> None:
        earlier = [
            each
            for each, origin in self.origins.items()
            if origin.family == family and each.stretch.changes
        ]
        are_slow = len(earlier) > 1 and sum(each.seconds for each in earlier) > SECONDS_OF_A_FAMILY
        shows_more = run.looks_ahead and not any(each.looks_ahead for each in earlier)
        if (len(earlier) >= MAX_OF_A_FAMILY or are_slow) and not shows_more:
            run.has_enough = run.was_cut = True
            self.unwatched.add(family)
        else:
            self.origins[run] = Origin.of(frames, family)
        learners = [each for each in self.origins if each.stretch.changes]
        run.follows_training = bool(learners) and run.starts_filled()
        self._within[run] = self.loops.around(frames) if self.loops else []

    def review(self, run: WatchedRun, frames: Frames) -> bool:
        if run is not self._ending:
            self._ending, self._level = None, 0
        if not run.is_satisfied() or self._wants_more_play(run):
            return True
        run.hold_tables()
        if self.loops:
            self._end(run, self.loops.around(frames))
        elif run.overtime > PATIENCE:
            self._pause()
        return False

    def _wants_more_play(self, run: WatchedRun) -> bool:
        """A game of the student's own needs more steps for its verdict than a learner does."""
        if not (run.has_own_game and run.stretch.changes):
            return False
        if run.steps % STEPS_BETWEEN_LOOKS:
            return True
        calls = sum(len(each.calls) for each in self.origins if each.has_own_game)
        return calls < CALLS_OF_A_GAME and run.overtime < SECONDS_OF_A_GAME

    def _end(self, run: WatchedRun, around: list[str]) -> None:
        """Leave the loop over episodes. If the same run goes on after that, the next loop too."""
        assert self.loops
        needed = {
            loop
            for other, loops in self._within.items()
            if loops[:1] != around[:1]
            and not other.has_enough
            and (other.stretch.changes or not run.stretch.changes)
            for loop in loops
        }
        own = [loop for k, loop in enumerate(around) if not k or loop not in needed]
        self._level, self._ending = self._level + 1, run
        if not own:
            run.was_cut = True
            if not self._finish:
                raise Enough
            return
        seconds = min(GRACE, self._grace) if run.stretch.changes and not run.was_cut else 0
        since = perf_counter()

        def on_leaving(has_cut: bool) -> None:
            self._grace -= perf_counter() - since
            run.was_cut |= has_cut
            if has_cut:
                self._seed_again(run)
            self.last_step, self.is_paused = perf_counter(), False
            run.take_final()
            sys.settrace(self._on_call)

        self.loops.end(
            own[: self._level + 1], float("inf") if self._finish else seconds, on_leaving
        )
        self._pause()

    def _seed_again(self, run: WatchedRun) -> None:
        """The clock decided how many numbers a cut run drew, which must not sway the next run."""
        variables = [value for frame in run.frames for value in frame.f_locals.values()]
        chance = getattr(run.game, "np_random", None)
        seed_generators([*variables, run.game, chance], self._seeds.getrandbits(32))

    def _pause(self) -> None:
        self.is_paused = True
        sys.settrace(None)
