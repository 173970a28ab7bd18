"""Tell a user's code from a library's, and name the line at which it failed."""

import linecache
import re
import sysconfig
import traceback
from pathlib import Path

from sum21lib.errors import InputError

_LIBRARIES = (
    *(sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib")),
    str(Path(__file__).parents[2]),
    "<frozen",
    "<sum21",
)


def is_users(file: str | None) -> bool:
    if not file:
        return False
    return not file.startswith(_LIBRARIES) and "site-packages" not in file


def where(file: str, line: int) -> str:
    """Such as "mine.py, line 12". A cell in a kernel has no name worth giving."""
    if cell := re.fullmatch(r"<(cell \d+)>", file):
        return f"{cell[1]}, line {line}"
    name = f"{Path(file).name}, " if Path(file).is_file() and "ipykernel" not in file else ""
    return f"{name}line {line}"


def place(file: str, line: int) -> str:
    """Such as "mine.py, line 12 (`Q[s] += 1`)"."""
    code = linecache.getline(file, line).strip()
    return where(file, line) + (f" (`{code}`)" if code else "")


def blamed(error: BaseException) -> InputError:
    """One line for an error in a user's code, naming the last of their lines that ran."""
    # The first frame caught the error, so it is ours.
    frames = [f for f in traceback.extract_tb(error.__traceback__)[1:] if is_users(f.filename)]
    where = f"{place(frames[-1].filename, frames[-1].lineno or 1)}: " if frames else ""
    kind = "" if isinstance(error, InputError) else type(error).__name__
    return InputError(where + ": ".join(filter(None, [kind, str(error)])))
