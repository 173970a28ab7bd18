"""Let a student's loop be left early, so that the rest of their file still runs."""

import ast
import builtins
from collections.abc import Callable, Sequence
from math import inf
from time import perf_counter
from types import FrameType
from typing import Any

NAME = "__sum21_loops__"
EPISODE_SECONDS = 0.2
"""How long an episode may go on before it is broken off too."""


class LoopBreaker(ast.NodeTransformer):
    """Rewrites each loop to ask, at the top of each turn, whether it should stop."""

    def __init__(self) -> None:
        self.deadlines: dict[str, float] = {}
        self.outermost: str | None = None
        self.may_be_compiled = False
        self._lines: dict[str, range] = {}
        self._has_cut = False
        self._on_leaving: Callable[[bool], None] = lambda has_cut: None
        setattr(builtins, NAME, self)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> Any:
        return node if self.may_be_compiled else self.generic_visit(node)

    def visit_For(self, node: Any) -> Any:
        self.generic_visit(node)
        name = f"sum21's loop {len(self._lines)}"
        self._lines[name] = range(node.lineno, node.end_lineno + 1)
        top, around = ast.parse(
            f"if {name!r} in {NAME}.deadlines and {NAME}.is_up({name!r}): break\n"
            f"try: pass\nfinally:\n if {NAME}.outermost == {name!r}: {NAME}.leave()"
        ).body
        for added in (*ast.walk(top), *ast.walk(around)):
            ast.copy_location(added, node.iter if isinstance(node, ast.For) else node.test)
        node.body.insert(0, top)
        around.body = [node]  # type: ignore[attr-defined]
        return around

    visit_While = visit_For

    def around(self, frames: Sequence[FrameType]) -> list[str]:
        """The loops that these frames are in, the innermost first."""
        found: list[str] = []
        for frame in frames[::-1]:
            named = [each for each in frame.f_code.co_consts if type(each) is str]
            inside = [each for each in named if frame.f_lineno in self._lines.get(each, ())]
            found += sorted(inside, key=lambda name: len(self._lines[name]))
        return found

    def end(self, loops: Sequence[str], seconds: float, then: Callable[[bool], None]) -> None:
        """Leave these loops once the time is up. `then` is told whether they were cut short."""
        now = perf_counter()
        self.deadlines = dict.fromkeys(loops, now + seconds)
        if len(loops) > 1:
            self.deadlines[loops[0]] += EPISODE_SECONDS
        self.outermost, self._on_leaving, self._has_cut = loops[-1], then, False

    def is_up(self, loop: str) -> bool:
        self._has_cut |= (up := perf_counter() > self.deadlines.get(loop, inf))
        return up

    def leave(self) -> None:
        self.deadlines, self.outermost = {}, None
        self._on_leaving(self._has_cut)
