"""One student's scripts and notebooks, and the checker's verdicts on them."""

import hashlib
import json
import re
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from sum21lib.errors import InputError
from sum21lib.games.sum21 import Sum21
from sum21lib.games.tables.formats import LARGEST_DOCUMENT
from sum21lib.grading.learners import styles
from sum21lib.grading.learners.verdicts import FAILED, STATUS, UNCHECKED, HomeworkCheck, MethodCheck
from sum21lib.grading.owners import Owner, replaced, unnumbered
from sum21lib.grading.sandbox import run_module
from sum21lib.grading.sheets import Row, printable
from sum21lib.grading.submissions import File
from sum21lib.support.settings import values_of

NOT_RUN = "not run"
PYTHON = (".py", ".ipynb")
OTHER_LANGUAGES = (".m", ".jl", ".r", ".c", ".cpp", ".java", ".lua")
MAX_BYTES = 60_000_000
"""The limit on one student's code, and separately on the other files that it may load."""
MAX_PROGRAMS, MAX_VERDICTS, MAX_LINES, LONGEST_LINE = 40, 20, 8, 400
SHIPPED_ANSWER = "### BEGIN SOLUTION"


class Upload(NamedTuple):
    path: str
    owner: Owner
    copy: Path
    digest: bytes
    why_not: str
    """Why it could not be read, if so."""


class Program(NamedTuple):
    source: str
    """The text of a script, or the code cells of a notebook."""
    method: str | None = None
    """The method that a starter notebook was handed out for."""


class Programs:
    """Takes one student's files in turn. Those that code may need wait in the `store`."""

    def __init__(self, store: str | None) -> None:
        self._store, self._used = store, Counter[bool]()
        self._uploads: list[Upload] = []

    def add(self, file: File, owner: Owner) -> None:
        is_code = _is_code(owner.name)
        if not (self._store or is_code):
            return
        room, why_not = min(LARGEST_DOCUMENT, MAX_BYTES - self._used[is_code]), ""
        try:
            if len(data := file.read(room)) > room:
                raise InputError("it is too large")
        except InputError as error:
            data, why_not = b"", str(error)
        self._used[is_code] += len(data)
        copy = Path(self._store or "", f"{id(self)}-{len(self._uploads)}")
        if self._store:
            copy.write_bytes(data)
        digest = hashlib.sha256(data).digest()
        self._uploads.append(Upload(printable(file.path), owner, copy, digest, why_not))

    def rows(self, game: Sum21, sandbox: bool) -> list[Row]:
        """A row for each verdict. Without a store nothing is run, and each file gets a row."""
        old = replaced(each.owner for each in self._uploads)
        uploads = [each for each in self._uploads if each.owner not in old]
        code = [each for each in uploads if _is_code(each.owner.name)]
        digest = hashlib.sha256(b"".join(sorted(each.digest for each in code))).hexdigest()
        if self._store and code:
            with TemporaryDirectory(dir=self._store, ignore_cleanup_errors=True) as folder:
                rows = _checked(_unpacked(uploads, Path(folder)), Path(folder), game, sandbox)
        else:
            rows = [{"file": each.path, "verdict": NOT_RUN} for each in code]
        return [row | {"fingerprint": f"#{digest[:12]}"} for row in rows]


def _is_code(name: str) -> bool:
    return name.lower().endswith(PYTHON + OTHER_LANGUAGES)


def _unpacked(uploads: list[Upload], folder: Path) -> dict[str, Upload]:
    """The code, by its path in the folder. env-1.py is also there as env.py, to be imported."""
    code = {}
    for number, each in enumerate(sorted(uploads, key=lambda each: -each.owner.upload)):
        parts = [re.sub(r'[\x00-\x1f\\:*?"<>|]', "_", x) for x in each.owner.name.split("/")]
        name = "/".join(part for part in parts if part.strip(". "))
        try:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).hardlink_to(each.copy)
        except (OSError, UnicodeError):  # The name is taken, or too long.
            name = f"file-{number}{PurePosixPath(name).suffix[:10]}"
            (folder / name).hardlink_to(each.copy)
        if _is_code(name):
            code[name] = each
    for each in uploads:
        if each.owner.upload and "/" not in each.owner.name:
            with suppress(OSError, ValueError):
                (folder / Path(unnumbered(each.owner.name)).name).hardlink_to(each.copy)
    return dict(sorted(code.items()))


def _checked(code: dict[str, Upload], folder: Path, game: Sum21, sandbox: bool) -> list[Row]:
    programs = {name: _program(folder / name) for name in code}
    sources = {name: program.source for name, program in programs.items()}
    everything = "\n".join(sources.values())
    imports = " ".join(line for line in everything.splitlines() if "import " in line)
    imported = {*re.findall(r"\w+", imports), "__init__", "setup"}
    modules = [name for name in code if PurePosixPath(unnumbered(name)).stem in imported]
    # One of each text, since an output folder holds copies of its notebooks.
    deepest_first = sorted(sources, key=lambda name: (name.count("/"), name), reverse=True)
    distinct = {sources[name]: name for name in deepest_first if sources[name].strip()}
    checks = {name: _unchecked(name, each.why_not) for name, each in code.items() if each.why_not}
    waiting: list[str] = []
    for name in sorted(distinct.values(), key=lambda name: (name in modules, name)):
        if not name.lower().endswith(PYTHON):
            checks[name] = _unchecked(name, "only Python can be checked")
        elif SHIPPED_ANSWER in sources[name] and "sum21lib" in sources[name]:
            checks[name] = _unchecked(name, "it has the markers of the solution that sum21 ships")
        elif len(waiting) == MAX_PROGRAMS:
            checks[name] = _unchecked(name, f"only {MAX_PROGRAMS} files are run")
        elif name not in modules or "__main__" in sources[name] or styles.hinted(sources[name]):
            waiting.append(name)
    checks |= _run([(x, programs[x].method, x in modules) for x in waiting], folder, game, sandbox)

    # That a module of helpers trains nothing is no news.
    verdicts = [(name, row) for name, rows in checks.items() for row in rows]
    telling = [
        (name, row)
        for name, row in verdicts
        if row["verdict"] != UNCHECKED or row["method"] or name not in modules or code[name].why_not
    ]
    first = next(iter(code))
    verdicts = telling or verdicts or [(first, _unchecked(first, "no learner was found")[0])]
    mentions = ", ".join(sorted(styles.hinted("\n".join([*code, everything]))))
    return [row | {"file": code[name].path, "mentions": mentions or None} for name, row in verdicts]


def _run(
    files: list[tuple[str, str | None, bool]], folder: Path, game: Sum21, sandbox: bool
) -> dict[str, list[Row]]:
    """Each is a name, a method, and whether it is a module. If one is stopped, the rest go on."""
    checks, began = {}, time.monotonic()
    while files:
        request = json.dumps({"files": files, "rules": values_of(game)})
        ran = run_module("sum21lib.grading.runner", request, folder, sandbox, began)
        lines = [*ran.output.splitlines(), ""]
        for (name, *_), line in zip(files, lines, strict=False):
            if line != json.dumps(None):
                checks[name] = _read(line) or _unchecked(name, ran.ending)
        files = files[len(lines) :]
    return checks


def _program(path: Path) -> Program:
    """Our starters are cut off before the cells that train, and their main notebook is not run."""
    text = path.read_text("utf-8-sig", errors="replace")
    if path.suffix.lower() != ".ipynb":
        return Program(text)
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        notebook = json.loads(text)
        cells, source = notebook["cells"], _code_in(notebook["cells"])
        marked = enumerate((cell.get("metadata", {}).get("nbgrader", {}) for cell in cells), 1)
        answers = {n: marks["grade_id"] for n, marks in marked if marks.get("solution")}
        if not (answers and "sum21lib" in source):
            return Program("" if "gather_sections(" in source else source)
        cells = cells[: max(answers)]
        path.write_text(json.dumps(notebook | {"cells": cells}))
        asked = {method for each in answers.values() for method in styles.hinted(each)[:1]}
        return Program(_code_in(cells), asked.pop() if len(asked) == 1 else None)
    return Program(text)


def _code_in(cells: list[dict[str, Any]]) -> str:
    """Without papermill's cell, a notebook as it was run has the same code as its source."""
    own = (c for c in cells if "injected-parameters" not in c.get("metadata", {}).get("tags", ()))
    return "\n".join("".join(cell["source"]) for cell in own if cell["cell_type"] == "code")


def _read(line: str) -> list[Row]:
    """Read a line of the sandbox's output, which may hold anything at all."""
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        check = HomeworkCheck.from_dict(json.loads(line))
        fault = check.game if check.game is not None and check.game.verdict == FAILED else None
        return [_row(run, fault) for run in check.runs[:MAX_VERDICTS] if run.verdict in STATUS]
    return []


def _unchecked(name: str, why: str) -> list[Row]:
    return [_row(MethodCheck(UNCHECKED, f"{name}: {why}."), None)]


def _row(run: MethodCheck, game_fault: MethodCheck | None) -> Row:
    method = run.method if run.method in styles.TITLES else None
    predicts = method in styles.PREDICTIONS and styles.PREDICTIONS[method] in run.statement
    return {
        "method": f"{method} prediction" if predicts else method,
        "verdict": run.verdict,
        "details": _lines(run),
        "game_fault": None if game_fault is None else _lines(game_fault),
    }


def _lines(check: MethodCheck) -> str:
    return "\n".join(printable(x[:LONGEST_LINE]) for x in str(check).splitlines()[:MAX_LINES])
