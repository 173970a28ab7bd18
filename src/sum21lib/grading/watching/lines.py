"""Find the lines that change a table, by comparing it after each line that stores something."""

import dis
from collections.abc import Callable
from functools import cache
from types import CodeType, FrameType
from typing import Any

from sum21lib.support import usercode


class LineTracer:
    """A local trace function. `look` gives a value that differs once the table has changed."""

    def __init__(self, look: Callable[[], Any]) -> None:
        self.look, self.seen = look, look()
        self.found: list[str] = []
        self._running: dict[FrameType, int] = {}

    def follow(self, frame: FrameType) -> "LineTracer":
        self._running[frame] = frame.f_lineno
        frame.f_trace = self
        return self

    def stop(self) -> list[str]:
        for frame in self._running:
            frame.f_trace = None
        return self.found

    def __call__(self, frame: FrameType, event: str, _: Any) -> "LineTracer":
        code, line = frame.f_code, self._running[frame]
        self._running[frame] = frame.f_lineno
        if line in _stores(code) and (now := self.look()) != self.seen:
            self.seen = now
            if (place := usercode.place(code.co_filename, line)) not in self.found:
                self.found.append(place)
        return self


@cache
def _stores(code: CodeType) -> set[int | None]:
    return {
        each.positions.lineno
        for each in dis.get_instructions(code)
        if each.positions
        if each.opname in ("STORE_SUBSCR", "STORE_SLICE", "STORE_ATTR")
        or (each.opname == "BINARY_OP" and each.argrepr.endswith("="))
    }
