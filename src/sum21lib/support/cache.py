"""Work that one job leaves for the next, filed under its inputs and the code that did it."""

import hashlib
import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from importlib.metadata import version
from io import BytesIO
from pathlib import Path
from threading import Lock
from typing import Any

from sum21lib.errors import Sum21Error

FILE = "SUM21_CACHE"
"""The environment variable by which a build names its cache to its kernels."""
KEPT_BYTES = 100_000_000
_PACKAGE = Path(__file__).parents[1]


@cache
def code_hash() -> str:
    """Of our code and data, whatever their line ends, and of the libraries that shape results."""
    digest = hashlib.sha256(repr([version(name) for name in ("numpy", "numba")]).encode())
    for path in sorted(_PACKAGE.rglob("[!.]*"), key=Path.as_posix):
        hidden = any(part.startswith(".") for part in path.relative_to(_PACKAGE).parts)
        if path.suffix in (".py", ".typ", ".json", ".npz") and not hidden:
            digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:16]


def key(*parts: object) -> str:
    """A name for whatever this code makes of these plain values."""
    return hashlib.sha256(repr((code_hash(), parts)).encode()).hexdigest()[:24]


def is_exact(value: object) -> bool:
    """Whether its `repr` says all about it, as `key` needs. An array's or an object's need not."""
    if isinstance(value, dict):
        return is_exact([*value.items()])
    if type(value) in (list, tuple):
        return all(map(is_exact, value))  # type: ignore[call-overload]
    return value is None or type(value) in (str, int, float, bool)


class Cache:
    """Bytes by `key`, in one SQLite file that threads and processes share. A kill tears nothing."""

    def __init__(self, path: Path) -> None:
        self.path, self._lock = path, Lock()
        with self._naming():
            try:
                self._open()
            except sqlite3.OperationalError:
                raise
            except sqlite3.DatabaseError:  # It is damaged, and only a cache.
                self.close()
                path.unlink()
                self._open()

    def get(self, name: str) -> bytes | None:
        found = self._run(
            "UPDATE work SET used = ? WHERE key = ? RETURNING data", time.time(), name
        )
        return found[0][0] if found else None

    def put(self, name: str, data: bytes) -> None:
        self._run("REPLACE INTO work VALUES (?, ?, ?)", name, time.time(), data)

    def names(self) -> set[str]:
        return {name for (name,) in self._run("SELECT key FROM work")}

    def drop(self, name: str) -> None:
        self._run("DELETE FROM work WHERE key = ?", name)

    def trim(self) -> None:
        """Drop what was used longest ago. Call it when a job is done."""
        sizes = "SELECT key, sum(length(data)) OVER (ORDER BY used DESC) AS size FROM work"
        old = f"SELECT key FROM ({sizes}) WHERE size > ?"
        self._run(f"DELETE FROM work WHERE key IN ({old})", KEPT_BYTES)

    def close(self) -> None:
        self._file.close()

    def _open(self) -> None:
        self._file = sqlite3.connect(
            self.path, timeout=60, isolation_level=None, check_same_thread=False
        )
        self._file.executescript(
            "PRAGMA synchronous = OFF; PRAGMA journal_mode = TRUNCATE;"
            "CREATE TABLE IF NOT EXISTS work (key TEXT PRIMARY KEY, used REAL, data BLOB)"
        )

    def _run(self, statement: str, *values: Any) -> list[Any]:
        with self._lock, self._naming():
            return self._file.execute(statement, values).fetchall()

    @contextmanager
    def _naming(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise Sum21Error(f"cannot write {self.path}: {error}") from None


def reuse(inputs: object, make: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """Arrays from the cache of the build that runs this code, or else from `make`.

    `inputs` are plain values that fix the result. With None, nothing is saved.
    """
    if inputs is None or not os.environ.get(FILE):
        return make()
    import numpy as np

    with closing(Cache(Path(os.environ[FILE]))) as saved:
        with suppress(ValueError, EOFError), np.load(BytesIO(saved.get(key(inputs)) or b"")) as old:
            return dict(old)
        arrays, data = make(), BytesIO()
        np.savez(data, **arrays)
        saved.put(key(inputs), data.getvalue())
        return arrays
