"""Load what "mine.py:name" names."""

import hashlib
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import RLock
from types import ModuleType
from typing import Any

from sum21lib.errors import InputError
from sum21lib.support import checks
from sum21lib.support.reading import read_bytes
from sum21lib.support.usercode.blaming import blamed, place
from sum21lib.support.usercode.neighbours import Neighbours

LARGEST_FILE = 5_000_000
_jobs: "list[_LoadedFiles]" = []


def names_code(spec: object) -> bool:
    return isinstance(spec, str) and ".py:" in spec


def is_named_in(values: object) -> bool:
    """Whether any of these plain values names code, as "mine.py:name" and "mine:Maze-v0" do."""
    return re.search(r"\w:\w", repr(values)) is not None


def digest(specs: Iterable[object]) -> str:
    """A hash of the files that these values name, as "nine+mine.py:name" names mine.py.

    A changed hash proves an edit. An unchanged one proves nothing, since code may read anything.
    """
    texts = {str(spec) for spec in specs if names_code(spec)}
    files = {file for text in texts for file in re.findall(r"(?:^|(?<=[,+]))[^,+]+\.py(?=:)", text)}
    found = hashlib.sha256()
    for file in sorted(files):
        with suppress(InputError):  # Whoever loads it will say why.
            found.update(read_bytes(Path(file).expanduser(), LARGEST_FILE))
    return found.hexdigest()[:16]


def load(spec: str) -> Any:
    """What "mine.py:name" names. It runs the file and the neighbours that it imports, anew."""
    file, _, name = spec.rpartition(":")
    path = Path(file).expanduser()
    found = vars(_of_this_job().module(path, read_bytes(path, LARGEST_FILE)))
    own = [each for each in found if each == name or not each.startswith("_")]
    return found[checks.choice(f"name in {file}:", name, own)]


@contextmanager
def loading_once() -> Iterator[None]:
    """For the length of one job, `load` runs each file only the first time."""
    _jobs.append(job := _of_this_job())
    try:
        yield
    finally:
        _jobs.remove(job)


def start_job() -> None:
    """As `loading_once`, in a kernel that does one job after another."""
    _jobs[:] = [_LoadedFiles()]


def _of_this_job() -> "_LoadedFiles":
    return _jobs[0] if _jobs else _LoadedFiles()


class _LoadedFiles:
    def __init__(self) -> None:
        self._folders: dict[Path, Neighbours] = {}
        self._files: dict[tuple[Path, bytes], ModuleType] = {}
        self._lock = RLock()

    def module(self, path: Path, source: bytes) -> ModuleType:
        path = path.resolve()
        with self._lock:
            if path.parent not in self._folders:
                self._folders[path.parent] = Neighbours(path.parent)
            self._folders[path.parent].offer()
            if (path, source) not in self._files:
                self._files[path, source] = _run(path, source, self._folders[path.parent])
            return self._files[path, source]


def _run(path: Path, source: bytes, neighbours: Neighbours) -> ModuleType:
    module = ModuleType(f"{path.stem}_{hashlib.sha256(bytes(path)).hexdigest()[:8]}")
    module.__file__, sys.modules[module.__name__] = str(path), module
    try:
        neighbours.run(module, source)
    except SyntaxError as error:
        raise InputError(f"{place(error.filename or '', error.lineno or 1)}: {error.msg}") from None
    except (Exception, SystemExit) as error:
        raise blamed(error) from None
    return module
