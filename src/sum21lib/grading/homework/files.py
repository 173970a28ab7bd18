"""Check a script or a notebook as it stands, in another process and in a copy of its folder."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from sum21lib.errors import InputError
from sum21lib.grading.homework.scratch import copy_around
from sum21lib.grading.learners.verdicts import Claim, HomeworkCheck
from sum21lib.support.reading import read_bytes

LARGEST_FILE = 200_000_000
SECONDS, SECONDS_TO_JUDGE = 60, 60
NO_WINDOWS = {
    "DISPLAY": "",
    "MPLBACKEND": "Agg",
    "SDL_VIDEODRIVER": "dummy",
    "SDL_AUDIODRIVER": "dummy",
    "QT_QPA_PLATFORM": "offscreen",
}


class Request(NamedTuple):
    """The arguments of `check_homework`, as they are sent to the other process."""

    file: str
    folder: str
    name: str | None
    method: str | None
    table: str | None
    step: str | None
    arguments: list[str]
    finish: bool
    env: str | None
    seed: int
    parameters: dict[str, Any]

    def unchecked(self, why: str) -> HomeworkCheck:
        return HomeworkCheck([Claim(Path(self.file).name).unchecked(why)])


def check_homework(
    path: str | os.PathLike[str],
    method: str | None = None,
    *,
    table: str | None = None,
    step: str | None = None,
    arguments: Sequence[str] = (),
    finish: bool = False,
    env: str | None = None,
    seed: int = 0,
    **parameters: Any,
) -> HomeworkCheck:
    """Run a script or a notebook, and give a verdict on each training run in it.

    `path` may end in ":name", for one function, class or rule, which then plays `env`, or else
    the file's own `env`. `table` and `step` name what could not be found, and `arguments` are the
    script's own. With `finish`, no run is cut short. `parameters` are the learner's, the game's,
    or Sum21's rules.
    """
    file, name = _file_and_name(os.fspath(path))
    text = read_bytes(file, LARGEST_FILE).decode(errors="replace")
    with TemporaryDirectory(prefix="sum21-check-", ignore_cleanup_errors=True) as folder:
        scratch = Path(folder).resolve()
        copy, start = copy_around(file.resolve(), text, scratch / "copy")
        options = table, step, [*arguments], finish, env, seed, parameters
        return _run(Request(str(copy), str(start), name, method, *options), scratch)


def _file_and_name(path: str) -> tuple[Path, str | None]:
    file, _, name = path.rpartition(":")
    if not file.lower().endswith((".py", ".ipynb")):
        file, name = path, ""
    if not file.lower().endswith((".py", ".ipynb")):
        raise InputError(f"only a .py file or an .ipynb notebook can be checked, not {path!r}")
    return Path(file).expanduser(), name or None


def _run(request: Request, scratch: Path) -> HomeworkCheck:
    import psutil

    out, limit = scratch / "answer.json", SECONDS + SECONDS_TO_JUDGE
    environment = os.environ | NO_WINDOWS | {"PYTHONHASHSEED": "0", "OPENBLAS_NUM_THREADS": "1"}
    environment |= dict.fromkeys(("TMPDIR", "TEMP"), str(scratch))
    module, null = "sum21lib.grading.homework.process", subprocess.DEVNULL
    command = [sys.executable, "-PB", "-m", module, str(out), json.dumps(request)]
    with subprocess.Popen(command, env=environment, stdin=null, stdout=null, stderr=null) as child:
        try:
            status = child.wait(None if request.finish else limit)
            why = f"the process that ran it ended with status {status}"
        except subprocess.TimeoutExpired:
            why = f"it was still busy after {limit} seconds"
        finally:
            with suppress(psutil.Error):
                for each in (*psutil.Process(child.pid).children(recursive=True), child):
                    each.kill()
    if not out.exists():
        return request.unchecked(why)
    answer = json.loads(out.read_bytes())
    if "error" in answer:
        raise InputError(answer["error"])
    return HomeworkCheck.from_dict(answer)
