"""Recognise a step function whose name does not give it away, such as p(s, a)."""

from collections.abc import Callable
from types import FrameType
from typing import Any

from sum21lib.grading.watching.atoms import plain
from sum21lib.grading.watching.functions import arguments_of, state_and_action

LINKS, MAX_CALLS = 3, 2_000


class Chain:
    """Follows a function of a state and an action. In play, each call starts where the last led."""

    def __init__(self) -> None:
        self._results: list[Any] = []
        self._state: Any = None
        self._links = self._calls = 0

    @property
    def is_play(self) -> bool:
        return self._links >= LINKS

    @property
    def is_hopeless(self) -> bool:
        return self._calls > MAX_CALLS

    def follow(self, frame: FrameType) -> Callable[..., Any]:
        """A local trace function for this call."""
        state = plain(state_and_action(arguments_of(frame))[0])
        if state not in self._results:
            self._links = 0
        elif state != self._state:
            self._links += 1
        self._state, self._calls, frame.f_trace_lines = state, self._calls + 1, False

        def on_event(frame: FrameType, event: str, result: Any) -> Any:
            if event == "return":
                parts = result if isinstance(result, tuple | list) else ()
                self._results = [plain(each) for each in (result, *parts[:5])]
            return on_event

        return on_event
