"""Notice each call of a step function, and tell the training runs apart."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import perf_counter
from types import CodeType, FrameType
from typing import Any

from sum21lib.grading.watching.atoms import fields, plain
from sum21lib.grading.watching.calls import Call, Fields, in_gymnasiums_form
from sum21lib.grading.watching.chains import Chain
from sum21lib.grading.watching.functions import (
    action_parameter,
    arguments_of,
    noted_names,
    state_and_action,
    surroundings,
)
from sum21lib.grading.watching.runs import Frames, WatchedRun
from sum21lib.grading.watching.sites import Key, Sites, loops_of
from sum21lib.grading.watching.variables import constants
from sum21lib.support.usercode import is_users

STEP, RESET, LEARNS, OTHER, FOREIGN = range(5)
"""What a function is to us. One that LEARNS has a variable for a reward or for ε."""


class Watcher:
    """Subclasses say which functions step, and what to do with a run that has shown enough."""

    def __init__(self, table: str | None = None) -> None:
        self.runs: dict[Key, WatchedRun] = {}
        self._constants: dict[float, None] = {}
        """The constants in all code of the student's that has run."""
        self.current: WatchedRun | None = None
        self.last_step = perf_counter()
        self._table = table
        self._floor: FrameType | None = None
        """Frames from this one outwards are not the learner's."""
        self._roles: dict[CodeType, int] = {}
        self._chains: dict[CodeType, Chain] = {}
        self._missed = False
        """Whether the next run began before its step function was recognised."""
        self._sites = Sites()
        self._states: dict[int, tuple[Any, bool]] = {}
        self._shows_its_state: set[int] = set()
        self._inside: FrameType | None = None
        self._inner: CodeType | None = None
        """A function called step that the present step has called."""
        self._is_open = False

    @contextmanager
    def watching(self) -> Iterator[None]:
        before = sys.gettrace()
        sys.settrace(self._on_call)
        try:
            yield
        finally:
            sys.settrace(before)
            self._inside = None
            self.rest()

    def rest(self) -> None:
        """What the code does after its last step is no part of that step's update."""
        if self.current:
            self.current.stop_tracing()
        self._is_open, self.current = False, None

    def role_of(self, code: CodeType) -> int:
        raise NotImplementedError

    def is_game(self, frame: FrameType, owner: Any) -> bool:
        raise NotImplementedError

    def may_play(self, code: CodeType) -> bool:
        """Whether a function that is no STEP by its name may prove to be one."""
        return False

    def is_learners(self, code: CodeType) -> bool:
        return is_users(code.co_filename)

    def review(self, run: WatchedRun, frames: Frames) -> bool:
        """Called before each step. False lets it pass unwatched."""
        return True

    def on_new(self, run: WatchedRun, frames: Frames, family: object) -> None:
        """Runs of one `family` are the same loop, with other numbers or called from elsewhere."""

    def _on_call(self, frame: FrameType, event: str, _: Any) -> Any:
        code = frame.f_code
        if self._inside:
            self._inner = code if code.co_name == "step" else self._inner
            return None
        if (role := self._roles.get(code)) is None:
            role = self._roles[code] = self._first_role(code)
        if role == FOREIGN:
            return None
        if role in (STEP, RESET):
            arguments = arguments_of(frame)
            owner = arguments.get("self", code)
            if self.is_game(frame, owner):
                frame.f_trace_lines = False
                return (self._on_step if role == STEP else self._on_reset)(frame, owner, arguments)
        if code in self._chains and self.current is None:
            return self._follow(frame)
        run = self.current
        if not (self._is_open and run) or run.has_enough:
            return None
        lines = run.lines and is_users(code.co_filename) and run.lines.follow(frame)
        if role != LEARNS:
            return lines or None
        frame.f_trace_lines = bool(lines)
        return self._noting(run, lines)

    def _follow(self, frame: FrameType) -> Any:
        code = frame.f_code
        on_event = (chain := self._chains[code]).follow(frame)
        if chain.is_play:
            self._roles[code], self._missed = STEP, True
        if chain.is_play or chain.is_hopeless:
            del self._chains[code]
        return on_event

    def _first_role(self, code: CodeType) -> int:
        role = self.role_of(code)
        if is_users(code.co_filename):
            self._constants.update(dict.fromkeys(constants(code)))
            if role == OTHER and self.may_play(code):
                self._chains[code] = Chain()
            if role == OTHER and noted_names(code):
                return LEARNS
        return role

    def _noting(self, run: WatchedRun, lines: Any) -> Callable[..., Any]:
        def on_event(frame: FrameType, event: str, result: Any) -> Any:
            if lines:
                lines(frame, event, result)
            if event == "return":
                values = {**frame.f_locals, frame.f_code.co_name: result}
                for name, noted_as in noted_names(frame.f_code).items():
                    run.note(noted_as, values.get(name))
            return on_event

        return on_event

    def _on_reset(self, frame: FrameType, owner: Any, arguments: dict[str, Any]) -> Any:
        if self._is_open and self.current:
            self.current.note_variables()

        def on_return(state: Any) -> None:
            if isinstance(state, tuple) and len(state) == 2 and isinstance(state[1], dict):
                state = state[0]
            self._states[id(owner)] = plain(state), True
            self._shows_its_state.discard(id(owner))
            if _state_of(owner) == plain(state) is not None:
                self._shows_its_state.add(id(owner))

        return self._until_return(frame, on_return)

    def _on_step(self, frame: FrameType, owner: Any, arguments: dict[str, Any]) -> Any:
        self.last_step = perf_counter()
        given, action = state_and_action(arguments)
        if len(given) == 1 and isinstance(given[0], list | tuple) and not given[0]:
            return self._until_return(frame, lambda result: None)  # With no state, it deals.
        frames = self._callers(frame)
        run = self._run_for(frames, owner) if frames else None
        if run is None or not self.review(run, frames):
            return self._until_return(frame, lambda result: None) if sys.gettrace() else None
        is_own = is_users(frame.f_code.co_filename)

        def held(**result: Any) -> Fields:
            """All that a game of the student's own may keep its state in."""
            outside = {} if given or "self" in arguments else surroundings(frame)
            return dict(fields(result | arguments)) | dict(fields(outside)) if is_own else {}

        before = held()
        move = plain(given) if given else None, plain(action), action_parameter(arguments)
        state, begins = self._states.get(id(owner), (None, True))
        state = plain(given) if given else state
        if id(owner) in self._shows_its_state and not given:  # The learner may have set it.
            state = _state_of(owner)

        def on_return(result: Any) -> None:
            played = in_gymnasiums_form(state, action, result, begins)
            if is_own and not played and self._only_passes_on(frame.f_code):
                self._roles[frame.f_code] = OTHER
                return
            if played:
                played = played._replace(begins=begins and (not given or id(owner) in self._states))
                if getattr(owner, "truncated", None) is True and not is_own:
                    played = played._replace(terminated=False)
                # A reset of another name may follow the end, and where it leads is not seen.
                self._states[id(owner)] = (
                    None if played.terminated and is_own else played.after,
                    False,
                )
            run.add(Call(played, *move, before, held(result=result)))
            self._is_open = True

        return self._until_return(frame, on_return)

    def _only_passes_on(self, code: CodeType) -> bool:
        """Whether it is an agent's way to call the game's step, which then shows more."""
        inner = self._inner
        return bool(inner and (code.co_name != "step" or not is_users(inner.co_filename)))

    def _until_return(self, frame: FrameType, then: Callable[[Any], None]) -> Callable[..., Any]:
        """Only the outermost step counts, since that is the one the learner sees."""
        self._inside, self._inner = frame, None

        def on_event(frame: FrameType, event: str, result: Any) -> Any:
            if event == "return":
                self._inside = None
                then(result)
            return on_event

        return on_event

    def _callers(self, frame: FrameType) -> list[FrameType]:
        """The student's, from the outermost to the innermost that has a loop."""
        frames: list[FrameType] = []
        caller = frame.f_back
        while caller and caller is not self._floor:
            if self.is_learners(caller.f_code) and (frames or loops_of(caller.f_code)):
                frames.append(caller)
            caller = caller.f_back
        return frames[::-1]

    def _goes_on(self, run: WatchedRun, frames: Frames, owner: Any) -> bool:
        """Within one of Gymnasium's episodes, whichever line plays the step."""
        last, (_, is_reset) = run.calls[-1].played, self._states.get(id(owner), (None, True))
        same = owner is run.game and [*frames] == [*run.frames]
        return bool(same and last and not (is_reset or last.terminated or run.calls[-1].before))

    def _run_for(self, frames: Frames, owner: Any) -> WatchedRun:
        previous = self.current
        if previous and self._is_open and self._goes_on(previous, frames, owner):
            self._is_open = False
            previous.close_gap(frames)
            return previous
        key = self._sites.key(frames)
        run = self.runs.get(key)
        if self._is_open and previous:
            self._is_open = False
            previous.close_gap(frames if run is previous else None)
        if run is None or run.has_a_successor(frames):
            run = self.runs[key] = WatchedRun(frames, owner, self._table, self._constants)
            run.stretch.from_the_start, self._missed = not self._missed, False
            self.on_new(run, frames, key.family)
        elif run is not previous and not run.has_enough:
            run.resume(frames)
        self.current = run
        return run


def _state_of(env: Any) -> Any:
    """Where one of Gymnasium's own games now stands, whatever it last said."""
    core = getattr(env, "unwrapped", None)
    if not type(core).__module__.startswith(("gym.envs.toy_text", "gymnasium.envs.toy_text")):
        return None
    return plain(core._get_obs() if hasattr(core, "_get_obs") else core.s)  # type: ignore[union-attr]
