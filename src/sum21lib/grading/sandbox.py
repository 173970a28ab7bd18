"""Run one of our modules on a student's folder, within caps, and out of reach of all else.

The sandbox is bubblewrap. Inside, there is no network, and there are no files but Python's, the
system's libraries and that folder.
"""

import os
import shutil
import site
import subprocess
import sys
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import NamedTuple

import psutil

from sum21lib.errors import InputError
from sum21lib.support.workers import stop_if_abandoned

SECONDS = 180
MEMORY, SCRATCH, OUTPUT = 2_000_000_000, 500_000_000, 1_000_000
"""In bytes. The memory is that of all of a student's processes together."""
MAX_PROCESSES = 64
_PACKAGE = Path(__file__).parents[1]
_SYSTEM = ("/usr", "/usr/local", "/")
_PROGRAMS = ("bin", "lib", "lib64", "pyvenv.cfg")
_SETTINGS = ("/etc/ld.so.cache", "/etc/alternatives")
# Compiling would take longer than the check, and compiled code cannot be watched.
_ENVIRONMENT = {"NUMBA_DISABLE_JIT": "1", "OPENBLAS_NUM_THREADS": "1", "PYTHONUTF8": "1"}
_GO_WITHOUT = (
    "To run it with your own rights, and at your own risk, add --no-sandbox "
    "(in Python, sandbox=False)"
)


class SandboxOutput(NamedTuple):
    output: str
    ending: str
    """How it ended, in words."""


def check_sandbox(private: Collection[Path]) -> None:
    """Raise an error now if the sandbox fails, rather than leave every student unchecked."""
    if not shutil.which("bwrap"):
        raise InputError(
            f"students' code needs a sandbox: install bubblewrap, on Linux or WSL. {_GO_WITHOUT}"
        )
    for path in private:
        for folder in _visible():
            if path.resolve().is_relative_to(folder.resolve()):
                raise InputError(f"students' code can read {folder}, so move {path} out of it")
    with TemporaryDirectory() as empty:
        command = [*_bubblewrap(Path(empty)), sys.executable, "-c", "import numpy, sum21lib"]
        tried = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if tried.returncode:
        why = tried.stderr.strip().rpartition("\n")[2]
        raise InputError(f"the sandbox does not work here ({why}). {_GO_WITHOUT}")


def run_module(
    module: str, argument: str, folder: Path, sandbox: bool, began: float
) -> SandboxOutput:
    """The student's time counts from `began`, by the monotonic clock."""
    command = [sys.executable, "-P", "-m", module, argument]
    with TemporaryFile() as output:
        process = psutil.Popen(
            [*_bubblewrap(folder), *command] if sandbox else command,
            cwd=folder,
            # Bubblewrap's first process is in the sandbox too, and its environment can be read.
            env={} if sandbox else os.environ | _ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.DEVNULL,
        )
        try:
            ending = _watch(process, output.fileno(), began + SECONDS)
        finally:
            for each in _family(process):
                with suppress(psutil.Error):
                    each.kill()
            process.wait()
        output.seek(0)
        return SandboxOutput(output.read(OUTPUT).decode(errors="replace"), ending)


def _watch(process: psutil.Popen, output: int, end: float) -> str:
    while (status := process.poll()) is None:
        stop_if_abandoned()
        family, memory = _family(process), 0
        for each in family:
            with suppress(psutil.Error):
                memory += each.memory_info().rss
        if time.monotonic() > end:
            return f"the code was stopped after {SECONDS} seconds"
        if memory > MEMORY:
            return f"the code was stopped for using over {MEMORY / 1e9:g} GB of memory"
        if len(family) > MAX_PROCESSES or os.fstat(output).st_size > OUTPUT:
            return "the code was stopped for starting too many processes, or printing too much"
        time.sleep(0.1)
    return f"the check ended with status {status}"


def _family(process: psutil.Popen) -> list[psutil.Process]:
    with suppress(psutil.Error):
        return [process, *process.children(recursive=True)]
    return []


def _visible() -> list[Path]:
    """What the code may read. Not a whole prefix, since a course's own folder may be one."""
    prefixes = dict.fromkeys([*_SYSTEM, sys.base_prefix, sys.prefix])
    paths = [Path(prefix, name) for prefix in prefixes for name in _PROGRAMS]
    paths += [*map(Path, [*_SETTINGS, *site.getsitepackages(), site.getusersitepackages()])]
    return [path for path in [*paths, _PACKAGE] if path.exists()]


def _bubblewrap(folder: Path) -> list[str]:
    command = [shutil.which("bwrap") or "bwrap", "--unshare-all", "--cap-drop", "ALL"]
    command += ["--die-with-parent", "--new-session", "--clearenv"]
    command += ["--proc", "/proc", "--dev", "/dev"]
    for scratch in ("/tmp", "/dev/shm"):
        command += ["--size", str(SCRATCH), "--tmpfs", scratch]
    for path in map(str, _visible()):
        command += ["--ro-bind", path, path]
    command += ["--ro-bind", str(folder), "/submission", "--chdir", "/submission"]
    command += ["--remount-ro", "/dev", "--remount-ro", "/"]
    places = {"PYTHONPATH": str(_PACKAGE.parent), "PYTHONUSERBASE": site.getuserbase()}
    for name, value in (_ENVIRONMENT | places | {"HOME": "/tmp"}).items():
        command += ["--setenv", name, value]
    return command
