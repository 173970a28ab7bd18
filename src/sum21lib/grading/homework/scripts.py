"""Run a student's script or notebook under watch, one statement at a time."""

import __future__

import _thread
import ast
import builtins
import json
import linecache
import re
import runpy
import shlex
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from importlib.machinery import SOURCE_SUFFIXES, FileFinder, SourceFileLoader
from itertools import takewhile
from pathlib import Path
from time import perf_counter, sleep
from traceback import walk_stack, walk_tb
from types import CodeType, FrameType, ModuleType
from typing import Any

from sum21lib.errors import InputError
from sum21lib.grading.homework import sources
from sum21lib.grading.homework.files import LARGEST_FILE, SECONDS
from sum21lib.grading.homework.programs import Enough, ProgramWatcher
from sum21lib.grading.learners.styles import hinted
from sum21lib.grading.watching.loops import LoopBreaker
from sum21lib.support import usercode
from sum21lib.support.reading import read_text

QUIET_SECONDS = 6
"""A statement that plays no step for this long is given up."""


class Script:
    """One statement that fails or hangs is noted among the `troubles`, and the rest still run."""

    def __init__(self, file: Path, watcher: ProgramWatcher, as_main: bool) -> None:
        self.file, self.watcher, self.as_main = file, watcher, as_main
        self.module = ModuleType("__main__" if as_main else file.stem)
        self.module.__file__, sys.modules[self.module.__name__] = str(file), self.module
        if dots := re.findall(rb"(?m)^\s*from (\.+)", file.read_bytes()):  # As by `python -m`.
            root = file.parents[len(max(dots))]
            self.module.__package__ = ".".join(file.parent.relative_to(root).parts)
            sys.path.append(str(root))
        self.troubles: list[str] = []
        self.unfinished: list[str] = []
        """Where statements begin that may have had more to train, and that we may have ended."""
        self._is_running, self._end = False, perf_counter() + SECONDS

    def run(self, finish: bool) -> None:
        if not finish:
            signal.signal(signal.SIGINT, self._give_up)
            threading.Thread(target=self._keep_time, daemon=True).start()
        for code in self._statements():
            if not finish and perf_counter() > self._end:
                self.troubles.append(f"the code that was left after {SECONDS} seconds did not run")
                return
            self._execute(code)

    def _statements(self) -> Iterator[CodeType]:
        assert self.watcher.loops
        flags = 0
        for name, source in self._parts():
            try:
                tree = sources.rewritten(source, name, self.watcher.loops)
                for statement in sources.statements(tree, self.as_main):
                    code = compile(ast.Module([statement], []), name, "exec", flags, True)
                    flags |= code.co_flags & __future__.annotations.compiler_flag
                    yield code
            except SyntaxError as error:
                self.troubles.append(f"{usercode.place(name, error.lineno or 1)}: {error.msg}")

    def _parts(self) -> Iterator[tuple[str, str | bytes]]:
        if self.file.suffix.lower() == ".py":
            yield str(self.file), self.file.read_bytes()
            return
        vars(builtins).update(display=print, get_ipython=lambda: _Nothing())
        try:
            cells = json.loads(read_text(self.file, LARGEST_FILE))["cells"]
            texts = [
                "".join(cell["source"]) if cell["cell_type"] == "code" else "" for cell in cells
            ]
        except (ValueError, LookupError, TypeError):
            raise InputError(f"{self.file.name} is not a valid notebook") from None
        for number, text in enumerate(texts, 1):
            name = f"<cell {number}>"
            linecache.cache[name] = len(text), None, text.splitlines(True), name
            yield name, sources.as_python(text)

    def _execute(self, code: CodeType) -> None:
        watcher, run = self.watcher, None
        watcher.last_step, watcher.is_paused = perf_counter(), False
        try:
            with watcher.watching():
                try:
                    self._is_running = True
                    exec(code, vars(self.module))
                finally:
                    self._is_running, run = False, watcher.current
        except Enough:
            if run:
                run.was_cut = True
                self.unfinished.append(_place(code))
            else:
                idle = f"{_place(code)} played no step for {QUIET_SECONDS} seconds"
                self.troubles.append(f"{idle}, so the check stopped it")
        except SystemExit as error:
            if error.code:
                self.troubles.append(
                    f"it exited with {error.code!r}. If it needs arguments, give them with --args"
                )
        except Exception as error:
            frames = [frame for frame, _ in walk_tb(error.__traceback__)]
            if any(".watching." in each.f_globals.get("__name__", "") for each in frames[1:]):
                raise  # It is the watcher's own.
            if run and not run.has_enough and run.frames[-1] in frames[-4:]:
                run.error = error
            elif not any(each.was_cut for each in watcher.runs.values()):  # Or it may be our doing.
                self.troubles.append(f"it stopped at {usercode.blamed(error)}")
            elif run or self._may_train(code):
                self.unfinished.append(_place(code))

    def _may_train(self, code: CodeType) -> bool:
        names = vars(self.module)
        return any(n == "step" or (callable(names.get(n)) and hinted(n)) for n in code.co_names)

    def _keep_time(self) -> None:
        while True:
            sleep(0.25)
            if perf_counter() > min(self.watcher.last_step + QUIET_SECONDS, self._end):
                _thread.interrupt_main()

    def _give_up(self, _: int, frame: FrameType | None) -> None:
        files = (each.f_code.co_filename for each, _ in walk_stack(frame))
        libraries = takewhile(lambda file: not usercode.is_users(file), files)
        if "<frozen importlib._bootstrap>" in libraries:
            self.watcher.last_step = perf_counter()  # A large library takes its time to load.
        elif self._is_running:
            raise Enough


class _Nothing:
    """Stands for IPython, whose magics and shell do nothing here."""

    def __getattr__(self, name: str) -> Any:
        return lambda *values, **named: None


def _place(statement: CodeType) -> str:
    first = min(line for *_, line in statement.co_lines() if line)
    return usercode.place(statement.co_filename, first)


def _compiled(file: str, loops: LoopBreaker) -> CodeType:
    tree = sources.rewritten(Path(file).read_bytes(), file, loops)
    return compile(tree, file, "exec", dont_inherit=True)


def keep_python_here(loops: LoopBreaker) -> None:
    """A script may start Python on another of the student's files. That then runs under watch."""
    start = subprocess.run

    def run(words: Any, *others: Any, **named: Any) -> Any:
        words = shlex.split(words) if isinstance(words, str) else [*map(str, words)]
        if len(words) < 2 or not Path(words[0]).name.startswith("python"):
            return start(words, *others, **named)
        if words[1:3] != ["-m", "pip"]:
            sys.argv = words[2:] if words[1] == "-m" else words[1:]
            if words[1] == "-m":
                runpy.run_module(words[2], run_name="__main__")
            else:
                file = Path(words[1]).resolve()
                sys.path.insert(0, str(file.parent))
                exec(_compiled(str(file), loops), {"__name__": "__main__", "__file__": str(file)})
        return subprocess.CompletedProcess(words, 0, "", "")

    def call(*values: Any, **named: Any) -> Any:
        return run(*values, **named).returncode

    vars(subprocess).update(run=run, call=call)


def rewrite_imports(root: Path, loops: LoopBreaker) -> None:
    """The student's own modules, under `root`, are rewritten as the script is."""

    class Loader(SourceFileLoader):
        def get_code(self, name: str) -> CodeType:
            return _compiled(self.path, loops)

    def finder(folder: str) -> FileFinder:
        if not Path(folder).resolve().is_relative_to(root):
            raise ImportError
        return FileFinder(folder, (Loader, SOURCE_SUFFIXES))

    sys.path_hooks.insert(0, finder)
