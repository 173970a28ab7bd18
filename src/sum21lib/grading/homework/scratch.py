"""A copy of a student's folder to run in, and a guard against writing anywhere else."""

import os
import re
import shutil
import sys
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

MAX_ENTRIES, LARGEST_FILE, MAX_BYTES = 5_000, 30_000_000, 200_000_000
"""The file may lie among all of someone's downloads, so the copy goes only so far."""
CLIMBS = r"""['"]\.\.[/\\'"]|\.parents?\b|dirname\(.*dirname|pardir|from \."""
"""Code that looks in the folders above its own, which are then copied too."""
NOT_COPIED = ("__pycache__", "node_modules", "venv", "site-packages")
_WRITING = os.O_WRONLY | os.O_RDWR
_CHANGES = ("os.remove", "os.rename", "os.rmdir", "os.truncate", "shutil.rmtree", "os.link")
_STARTS = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.startfile")


def copy_around(file: Path, text: str, scratch: Path) -> tuple[Path, Path]:
    """The copy of the file, and of the folder in which it would be run. Nearest files go first."""
    folder, here = file.parent, Path.cwd()
    start = here if file.suffix == ".py" and file.is_relative_to(here) else folder
    above = [*folder.parents][:2] if re.search(CLIMBS, text) else []
    root = min([start, *above], key=lambda path: len(path.parts))

    def copy_of(path: Path) -> Path:
        return scratch / (root.name or "root") / path.relative_to(root)

    waiting, seen, size = deque([folder]), {folder, scratch}, 0
    outer = [each for each in folder.parents if each.is_relative_to(root)]
    while (waiting or outer) and len(seen) < MAX_ENTRIES:
        here = waiting.popleft() if waiting else outer.pop(0)
        seen.add(here)
        copy_of(here).mkdir(parents=True, exist_ok=True)
        with suppress(OSError):
            entries = sorted(
                islice(here.iterdir(), MAX_ENTRIES), key=lambda each: each.suffix != ".py"
            )
            for path in entries:
                if path in seen or path.name.startswith(".") or path.name in NOT_COPIED:
                    continue
                seen.add(path)
                if path.is_dir():
                    waiting.append(path)
                elif path.is_file() and (weight := path.stat().st_size) <= min(
                    LARGEST_FILE, MAX_BYTES - size
                ):
                    with suppress(OSError):
                        shutil.copyfile(path, copy_of(path))
                        size += weight
    copy_of(folder).mkdir(parents=True, exist_ok=True)
    shutil.copyfile(file, copy_of(file))
    return copy_of(file), copy_of(start)


def confine(folders: Sequence[Path]) -> None:
    """For the rest of this process. It stops accidents, and is no defence against malice."""
    allowed = [folder.resolve() for folder in folders]

    def check(path: Any) -> None:
        if isinstance(path, int) or path == os.devnull:
            return
        if not any(map(Path(os.fsdecode(path)).resolve().is_relative_to, allowed)):
            raise PermissionError(f"a checked file may not write outside its folder: {path}")

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and arguments[2] & _WRITING:
            check(arguments[0])
        elif event in _CHANGES:
            for path in arguments[: 2 if event in ("os.rename", "os.link") else 1]:
                check(path)
        elif event in _STARTS:
            raise PermissionError("a checked file may not start another program")

    sys.addaudithook(hook)
