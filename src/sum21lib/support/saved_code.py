"""numba's cache of compiled code, made safe against edits elsewhere and against damage."""

import hashlib
import pickle
import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba import config
from numba.core import serialize
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from platformdirs import user_cache_path

from sum21lib.support.cache import code_hash

VERSION = "[0-9a-f]" * 16


class _WithChecksum(CompileResultCacheImpl):
    """Damaged machine code would crash the process, so it carries a checksum."""

    def reduce(self, compiled: Any) -> tuple[bytes, bytes]:
        data = serialize.dumps(super().reduce(compiled))
        return hashlib.sha256(data).digest(), data

    def rebuild(self, context: Any, saved: tuple[bytes, bytes]) -> Any:
        checksum, data = saved
        if hashlib.sha256(data).digest() != checksum:
            return None
        return super().rebuild(context, pickle.loads(data))


class _SelfRepairingCache(FunctionCache):
    _impl_class = _WithChecksum

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # A damaged file raises errors of any kind.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # The disk is full, or another version has pruned the folder.
            super().save_overload(signature, compiled)


def saved_code(function: Callable[..., Any]) -> Any:
    """numba misses edits to callees in other files, so a hash of our code names the folder."""
    users_folder = config.CACHE_DIR
    config.CACHE_DIR = str(_folder(Path(users_folder or user_cache_path("sum21")) / "compiled"))
    try:
        return _SelfRepairingCache(function)
    finally:
        config.CACHE_DIR = users_folder


@cache
def _folder(root: Path) -> Path:
    """This version's. Those of other versions are deleted when it is first used."""
    folder = root / code_hash()
    if not folder.exists():
        for other in root.glob(VERSION):
            if other != folder:
                shutil.rmtree(other, ignore_errors=True)
    return folder
