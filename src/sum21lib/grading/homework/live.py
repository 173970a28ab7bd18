"""`%load_ext sum21lib`: check each cell's training as it runs, and leave it to finish."""

from contextlib import ExitStack
from typing import Any

from sum21lib.games.sum21 import Sum21
from sum21lib.grading.homework.programs import ProgramWatcher
from sum21lib.grading.homework.results import results


class CellChecker:
    def __init__(self) -> None:
        self._watcher: ProgramWatcher | None = None
        self._watching = ExitStack()

    def pre_run_cell(self, _: Any) -> None:
        self._watcher = ProgramWatcher(loops=None)
        self._watching.enter_context(self._watcher.watching())

    def post_run_cell(self, result: Any) -> None:
        self._watching.close()
        watcher, self._watcher = self._watcher, None
        if watcher is None or not watcher.origins:
            return
        for run in watcher.origins:
            run.was_cut |= result is None or not result.success
            run.take_final()
        found = results(watcher, None, {}, Sum21())
        if watcher.is_paused:
            found.notes.append("The rest of this cell ran unwatched, at full speed.")
        if found.runs:
            print(found)


_cells = CellChecker()
_EVENTS = ("pre_run_cell", "post_run_cell")


def load_ipython_extension(shell: Any) -> None:
    for event in _EVENTS:
        shell.events.register(event, getattr(_cells, event))


def unload_ipython_extension(shell: Any) -> None:
    _cells.post_run_cell(None)
    for event in _EVENTS:
        shell.events.unregister(event, getattr(_cells, event))
