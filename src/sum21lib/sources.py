"""Fingerprints of our own code, so that no cached result outlives the code that made it."""

import hashlib
import re
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).parent
_IMPORT = re.compile(r"^from (sum21lib[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


@cache
def fingerprint(module: str) -> str:
    """A hash of a module and of all that it takes in by top-level `from sum21lib… import`."""
    texts: dict[str, str] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        path = _PACKAGE.joinpath(*name.split(".")[1:]).with_suffix(".py")
        if name not in texts and path.is_file():
            texts[name] = path.read_text(encoding="utf-8")
            for parent, names in _IMPORT.findall(texts[name]):
                waiting += [parent, *(f"{parent}.{child}" for child in re.findall(r"\w+", names))]
    return hashlib.sha256(repr(sorted(texts.items())).encode()).hexdigest()[:16]
