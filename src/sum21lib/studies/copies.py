"""A user's copy of a shipped notebook, which records what it was made from so it can be renewed.

Notebooks are plain JSON here, so that all that a user's editor put in them survives.
"""

import ast
import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

from sum21lib.errors import InputError
from sum21lib.report.fragments import NOTEBOOK_ONLY
from sum21lib.report.study import DISCUSSION, QUESTION, SHIPPED, UNANSWERED

Notebook = dict[str, Any]
Cell = dict[str, Any]

OUR_TEXT = "our-text"
"""The tag of a cell whose words a student must not hand in as their own."""
ALIKE = 0.55
"""The share of their words in which two cells must agree to be versions of one cell."""
_SOLUTION = re.compile(r"^( *)### BEGIN SOLUTION$.*?^ *### END SOLUTION$", re.MULTILINE | re.DOTALL)
_STUB = r"\1# YOUR CODE HERE\n\1raise NotImplementedError()"
"""What nbgrader puts in place of a solution."""
_FIRST_RELEASE = Path(__file__).with_name("first_release.json")
"""The origins of the copies that were made before copies recorded their own."""


class Origin(NamedTuple):
    """Kept in a copy's metadata, under "sum21"."""

    cells: list[str]
    """The fingerprints of our cells, as they were handed out."""
    parameters: list[str]
    """The lines of the parameters cell."""
    starter: bool = False

    @classmethod
    def of(cls, cells: list[Cell], starter: bool = False) -> "Origin":
        lines = next((source(cell).splitlines() for cell in cells if _is_parameters(cell)), [])
        return cls([*map(_fingerprint, cells)], lines, starter)


class Renewed(NamedTuple):
    notebook: Notebook
    kept: list[Cell]
    """The user's cells."""
    notes: list[tuple[Cell, str]]
    """What is left to do by hand, and where."""


def fresh(name: str, starter: bool = False) -> Notebook:
    """A `starter` has the solutions and the answers left to write."""
    notebook = json.loads((SHIPPED / name).read_bytes())
    if starter:
        notebook["cells"] = [each for cell in notebook["cells"] for each in _for_a_starter(cell)]
    notebook["metadata"]["sum21"] = Origin.of(notebook["cells"], starter)._asdict()
    return notebook


def _for_a_starter(cell: Cell) -> Iterator[Cell]:
    """Our own words stay out of a student's document, though they may read the lessons."""
    tags = _tags(cell)
    if QUESTION in tags:
        _write(cell, source(cell).removesuffix(UNANSWERED).rstrip())
        yield cell | {"metadata": {}}
        yield cell | {"metadata": {}, "id": f"{cell['id']}-answer", "source": [UNANSWERED]}
    elif OUR_TEXT not in tags:
        _write(cell, _SOLUTION.sub(_STUB, source(cell)))
        yield cell
    elif cell["cell_type"] == "markdown" and NOTEBOOK_ONLY not in tags:
        heading, _, words = source(cell).partition("\n\n")
        if heading.startswith("#"):
            yield cell | {"metadata": {}, "id": f"{cell['id']}-heading", "source": [heading]}
            _write(cell, words)
        yield cell | {"metadata": {"tags": [NOTEBOOK_ONLY]}}


def has_solutions(notebook: Notebook) -> bool:
    return any(_SOLUTION.search(source(cell)) for cell in notebook["cells"])


def parameter_names(notebook: Notebook) -> set[str]:
    return {name for line in Origin.of(notebook["cells"]).parameters if (name := _target(line))}


def set_parameters(notebook: Notebook, lines: Iterable[str]) -> None:
    """A constant takes the place of the line that set its name. Other lines follow, in order."""
    cell = next(filter(_is_parameters, notebook["cells"]))
    ours, appended = source(cell).splitlines(), []
    for line in lines:
        names = [*map(_target, ours)]
        place = names.index(name) if (name := _target(line)) and name in names else None
        if place is not None and _is_constant(line):
            ours[place] = line
        else:
            appended.append(line)
            ours = [each for at, each in enumerate(ours) if at != place]
    _write(cell, "\n".join(ours + appended))


def is_outdated(name: str, notebook: Notebook) -> bool:
    """Whether it was made from other cells than today's."""
    origin = _origin(name, notebook)
    return origin.cells != fresh(name, origin.starter)["metadata"]["sum21"]["cells"]


def is_first_release(name: str, notebook: Notebook) -> bool:
    """A notebook without a record may also be a plain copy of today's."""
    old = json.loads(_FIRST_RELEASE.read_bytes()).get(name)
    if "sum21" in notebook["metadata"] or old is None:
        return False
    found = {*map(_fingerprint, notebook["cells"])}
    today = {*fresh(name)["metadata"]["sum21"]["cells"]}
    return len(found & {*old["cells"]}) > len(found & today)


def renew(name: str, theirs: Notebook) -> Renewed:
    """Today's notebook, with the cells that the user added or changed where they stood."""
    origin = _origin(name, theirs)
    ours = fresh(name, origin.starter)
    old, new = theirs["cells"], ours["cells"]
    prints = [*map(_fingerprint, old)]
    untouched = {at for at, each in enumerate(prints) if each in origin.cells}
    untouched -= {at for at in untouched if prints[:at].count(prints[at])}  # A copy is the user's.
    edited = {
        at
        for change, _, _, first, last in SequenceMatcher(None, origin.cells, prints).get_opcodes()
        for at in range(first, last)
        if change == "replace" and at not in untouched
    }
    heirs = _heirs(old, new, [*sorted(untouched), *sorted(edited)])
    # A cell that the user deleted stays deleted, unless we have changed it since.
    deleted = {*origin.cells} - {*prints}
    slots = [
        [] if _fingerprint(cell) in deleted and at not in heirs.values() else [cell]
        for at, cell in enumerate(new)
    ]
    renewed, place = Renewed(ours, [], []), -1
    before: list[Cell] = []
    for at, cell in enumerate(old):
        heir = new[heirs[at]] if at in heirs else None
        if heir is not None:
            place = heirs[at]
        elif at in untouched:  # What follows a cell of ours that is gone may need all its heirs.
            later = (heirs[each] for each in range(at, len(old)) if each in heirs)
            place = max(place, next(later, len(new)) - 1)
        if at in untouched:
            continue
        if heir is not None and _is_parameters(heir):
            renewed.notes.extend((heir, note) for note in _carry_parameters(cell, origin, ours))
            continue
        if heir is not None and _gives_way(heir, origin):
            slots[place].remove(heir)
            _take_role(cell, heir)
        elif heir is not None:
            note = "you and we have both changed this cell. Ours stands above it; merge the two"
            renewed.notes.append((cell, note))
        (slots[place] if place >= 0 else before).append(cell)
        renewed.kept.append(cell)
    ours["cells"] = [*before, *(cell for slot in slots for cell in slot)]
    ours["metadata"] = theirs["metadata"] | {"sum21": ours["metadata"]["sum21"]}
    for cell in renewed.kept:
        if "id" not in cell or [each.get("id") for each in ours["cells"]].count(cell["id"]) > 1:
            cell["id"] = uuid4().hex[:8]
    return renewed


def source(cell: Cell) -> str:
    return "".join(cell["source"])


def encoded(notebook: Notebook) -> bytes:
    """As Jupyter would save it."""
    return (json.dumps(notebook, indent=1, ensure_ascii=False, sort_keys=True) + "\n").encode()


def _origin(name: str, notebook: Notebook) -> Origin:
    if is_first_release(name, notebook):
        return Origin(**json.loads(_FIRST_RELEASE.read_bytes())[name])
    try:
        return Origin(**(fresh(name)["metadata"] | notebook["metadata"])["sum21"])
    except TypeError:
        raise InputError(f"{name}: the entry sum21 in its metadata is damaged") from None


def _heirs(old: list[Cell], new: list[Cell], candidates: list[int]) -> dict[int, int]:
    """For each old cell that has one, the place of its new version. The closest pairs go first."""
    candidates = [*candidates, *(at for at, cell in enumerate(old) if _is_parameters(cell))]
    pairs = [(_likeness(old[a], cell), a, b) for a in candidates for b, cell in enumerate(new)]
    heirs: dict[int, int] = {}
    for likeness, a, b in sorted(pairs, key=lambda pair: -pair[0]):
        if likeness >= ALIKE and a not in heirs and b not in heirs.values():
            heirs[a] = b
    return heirs


def _likeness(old: Cell, new: Cell) -> float:
    if old["cell_type"] != new["cell_type"]:
        return 0
    if _is_parameters(old) or _is_parameters(new):
        return _is_parameters(old) == _is_parameters(new)
    if old.get("id") == new["id"] and not new["id"].startswith("cell-"):  # Numbers get reused.
        return 1
    words = SequenceMatcher(None, source(old).split(), source(new).split(), autojunk=False)
    heading = source(new).partition("\n")[0]
    same_heading = heading.startswith("#") and heading == source(old).partition("\n")[0]
    return max(words.ratio(), ALIKE * same_heading)


def _gives_way(ours: Cell, origin: Origin) -> bool:
    """To the user's version. Code that we have changed stays, since later cells may need it."""
    solution = ours["metadata"].get("nbgrader", {}).get("solution")
    return ours["cell_type"] != "code" or solution or _fingerprint(ours) in origin.cells


def _take_role(cell: Cell, heir: Cell) -> None:
    """What a user wrote in a cell of ours is printed if today's version of it is."""
    hidden = {NOTEBOOK_ONLY} - {*_tags(heir)}
    if cell["cell_type"] == "markdown" and (hidden & {*_tags(cell)} or DISCUSSION in _tags(heir)):
        cell["metadata"]["tags"] = sorted({*_tags(cell), *_tags(heir)} - hidden)


def _carry_parameters(cell: Cell, origin: Origin, notebook: Notebook) -> Iterator[str]:
    """Lines that the user wrote carry over; the others take today's defaults."""
    lines = [line for line in source(cell).splitlines() if line.strip()]
    own = [line for line in lines if line.rstrip() not in origin.parameters]
    gone = {*map(_target, origin.parameters)} - parameter_names(notebook)
    set_parameters(notebook, own)
    for name in filter(None, map(_target, own)):
        if name in gone:
            yield f"you set {name}, which this notebook no longer reads"


def _fingerprint(cell: Cell) -> str:
    lines = [line.rstrip() for line in source(cell).strip().splitlines()]
    seen = cell["cell_type"], lines, sorted(_tags(cell))
    return hashlib.sha256(json.dumps(seen).encode()).hexdigest()[:10]


def _is_parameters(cell: Cell) -> bool:
    return "parameters" in _tags(cell)


def _tags(cell: Cell) -> list[str]:
    return cell["metadata"].get("tags", [])


def _target(line: str) -> str | None:
    found = re.match(r"(\w+) *(:[^=]*)?=(?!=)", line)
    return found[1] if found else None


def _is_constant(line: str) -> bool:
    with suppress(SyntaxError):
        return sum(isinstance(node, ast.Name) for node in ast.walk(ast.parse(line))) == 1
    return False


def _write(cell: Cell, text: str) -> None:
    cell["source"] = text.splitlines(keepends=True)
