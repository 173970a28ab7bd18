"""A user's copy of a shipped notebook, which records what it was made from so it can be renewed.

Notebooks are plain JSON here, so that all that a user's editor put in them survives.
"""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from sum21lib.errors import InputError
from sum21lib.report.ipynb import UNANSWERED, Cell, Ipynb, Tag, source_of, tags_of
from sum21lib.report.parameter_cell import cell_source, only_sets_constants
from sum21lib.report.study import SHIPPED

SIMILAR = 0.55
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


class Renewed(NamedTuple):
    notebook: Ipynb
    kept: list[Cell]
    """The user's cells."""
    notes: list[tuple[Cell, str]]
    """What is left to do by hand, and where."""


def fresh(name: str, starter: bool = False, solutions: bool = False) -> Ipynb:
    """A `starter` has the answers left to write, and the code too unless it has `solutions`."""
    notebook = json.loads((SHIPPED / name).read_bytes())
    if starter:
        notebook["cells"] = [each for cell in notebook["cells"] for each in _for_a_starter(cell)]
    # The record is always that of the handout, which nbgrader makes by taking the solutions out.
    handout = [*map(_with_stubs, notebook["cells"])] if starter else notebook["cells"]
    if not solutions:
        notebook["cells"] = handout
    fingerprints = [*map(_fingerprint, handout)]
    origin = Origin(fingerprints, cell_source(notebook).splitlines(), starter)
    notebook["metadata"]["sum21"] = origin._asdict()
    return notebook


def _for_a_starter(cell: Cell) -> Iterator[Cell]:
    """Our own words stay out of a student's document, though they may read the lessons."""
    tags = tags_of(cell)
    if Tag.QUESTION in tags:
        _write(cell, source_of(cell).removesuffix(UNANSWERED).rstrip())
        yield cell | {"metadata": {}}
        yield cell | {"metadata": {}, "id": f"{cell['id']}-answer", "source": [UNANSWERED]}
    elif Tag.OUR_TEXT not in tags:
        yield cell
    elif cell["cell_type"] == "markdown" and Tag.NOTEBOOK_ONLY not in tags:
        heading, _, words = source_of(cell).partition("\n\n")
        if heading.startswith("#"):
            yield cell | {"metadata": {}, "id": f"{cell['id']}-heading", "source": [heading]}
            _write(cell, words)
        yield cell | {"metadata": {"tags": [Tag.NOTEBOOK_ONLY]}}


def _with_stubs(cell: Cell) -> Cell:
    return cell | {"source": _SOLUTION.sub(_STUB, source_of(cell)).splitlines(keepends=True)}


def has_solutions(notebook: Ipynb) -> bool:
    return any(_SOLUTION.search(source_of(cell)) for cell in notebook["cells"])


def parameter_names(notebook: Ipynb) -> set[str]:
    return {name for line in cell_source(notebook).splitlines() if (name := _target(line))}


def set_parameters(notebook: Ipynb, lines: Iterable[str]) -> None:
    """A constant takes the place of the line that set its name. Other lines follow, in order."""
    cell = next(filter(_is_parameters, notebook["cells"]))
    ours, appended = source_of(cell).splitlines(), []
    for line in lines:
        names = [*map(_target, ours)]
        place = names.index(name) if (name := _target(line)) and name in names else None
        if place is not None and only_sets_constants(line):
            ours[place] = line
        else:
            appended.append(line)
            ours = [each for at, each in enumerate(ours) if at != place]
    _write(cell, "\n".join(ours + appended))


def is_outdated(name: str, notebook: Ipynb) -> bool:
    """Whether it was made from other cells than today's."""
    origin = _origin(name, notebook)
    return origin.cells != fresh(name, origin.starter)["metadata"]["sum21"]["cells"]


def is_first_release(name: str, notebook: Ipynb) -> bool:
    """A notebook without a record may also be a plain copy of today's."""
    old = json.loads(_FIRST_RELEASE.read_bytes()).get(name)
    if "sum21" in notebook["metadata"] or old is None:
        return False
    found = {*map(_fingerprint, notebook["cells"])}
    today = {*fresh(name)["metadata"]["sum21"]["cells"]}
    return len(found & {*old["cells"]}) > len(found & today)


def renew(name: str, theirs: Ipynb) -> Renewed:
    """Today's notebook, with the cells that the user added or changed where they stood."""
    origin = _origin(name, theirs)
    ours = fresh(name, origin.starter)
    old, new = theirs["cells"], ours["cells"]
    fingerprints = [*map(_fingerprint, old)]
    # Copies of one of our cells, beyond as many as we handed out, are the user's.
    untouched = {
        at
        for at, each in enumerate(fingerprints)
        if fingerprints[:at].count(each) < origin.cells.count(each)
    }
    changes = SequenceMatcher(None, origin.cells, fingerprints).get_opcodes()
    replaced = (range(first, last) for kind, _, _, first, last in changes if kind == "replace")
    edited = {at for places in replaced for at in places} - untouched
    successors = _successors(old, new, [*sorted(untouched), *sorted(edited)])
    # A cell that the user deleted stays deleted, unless we have changed it since.
    deleted = {*origin.cells} - {*fingerprints}
    slots = [
        [] if _fingerprint(cell) in deleted and at not in successors.values() else [cell]
        for at, cell in enumerate(new)
    ]
    renewed, place = Renewed(ours, [], []), -1
    before: list[Cell] = []
    for at, cell in enumerate(old):
        successor = new[successors[at]] if at in successors else None
        if successor is not None:
            place = successors[at]
        elif at in untouched:
            # This cell of ours is gone, and what follows it may need all that took its place.
            later = (successors[each] for each in range(at, len(old)) if each in successors)
            place = max(place, next(later, len(new)) - 1)
        if at in untouched:
            continue
        if successor is not None and _is_parameters(successor):
            for note in _carry_parameters(cell, origin, ours):
                renewed.notes.append((successor, note))
            continue
        if successor is not None and _is_replaced(successor, origin):
            slots[place].remove(successor)
            _take_tags(cell, successor)
        elif successor is not None:
            note = "you and we have both changed this cell. Our version is above it; merge the two"
            renewed.notes.append((cell, note))
        (slots[place] if place >= 0 else before).append(cell)
        renewed.kept.append(cell)
    ours["cells"] = [*before, *(cell for slot in slots for cell in slot)]
    ours["metadata"] = theirs["metadata"] | {"sum21": ours["metadata"]["sum21"]}
    for cell in renewed.kept:
        if "id" not in cell or [each.get("id") for each in ours["cells"]].count(cell["id"]) > 1:
            cell["id"] = uuid4().hex[:8]
    return renewed


def _origin(name: str, notebook: Ipynb) -> Origin:
    if is_first_release(name, notebook):
        return Origin(**json.loads(_FIRST_RELEASE.read_bytes())[name])
    try:
        return Origin(**(fresh(name)["metadata"] | notebook["metadata"])["sum21"])
    except TypeError:
        raise InputError(f"{name}: the entry sum21 in its metadata is damaged") from None


def _successors(old: list[Cell], new: list[Cell], candidates: list[int]) -> dict[int, int]:
    """For each old cell that has one, the place of its new version. The closest pairs go first."""
    candidates = [*candidates, *(at for at, cell in enumerate(old) if _is_parameters(cell))]
    pairs = [(_similarity(old[a], cell), a, b) for a in candidates for b, cell in enumerate(new)]
    successors: dict[int, int] = {}
    for similarity, a, b in sorted(pairs, key=lambda pair: -pair[0]):
        if similarity >= SIMILAR and a not in successors and b not in successors.values():
            successors[a] = b
    return successors


def _similarity(old: Cell, new: Cell) -> float:
    if old["cell_type"] != new["cell_type"]:
        return 0
    if _is_parameters(old) or _is_parameters(new):
        return 1 if _is_parameters(old) and _is_parameters(new) else 0
    if old.get("id") == new["id"] and not new["id"].startswith("cell-"):  # Numbers get reused.
        return 2  # Above equal words, which a starter's empty answers all have.
    words = SequenceMatcher(None, source_of(old).split(), source_of(new).split(), autojunk=False)
    heading = source_of(new).partition("\n")[0]
    same_heading = heading.startswith("#") and heading == source_of(old).partition("\n")[0]
    return max(words.ratio(), SIMILAR) if same_heading else words.ratio()


def _is_replaced(ours: Cell, origin: Origin) -> bool:
    """By the user's version. Code that we have changed stays, since later cells may need it."""
    solution = ours["metadata"].get("nbgrader", {}).get("solution")
    return ours["cell_type"] != "code" or solution or _fingerprint(ours) in origin.cells


def _take_tags(cell: Cell, successor: Cell) -> None:
    """What a user wrote in a cell of ours is printed if today's version of it is."""
    old, new = {*tags_of(cell)}, {*tags_of(successor)}
    dropped = {Tag.NOTEBOOK_ONLY} - new
    if cell["cell_type"] == "markdown" and (dropped & old or Tag.DISCUSSION in new):
        cell["metadata"]["tags"] = sorted((old | new) - dropped)


def _carry_parameters(cell: Cell, origin: Origin, notebook: Ipynb) -> Iterator[str]:
    """Lines that the user wrote carry over; the others take today's defaults."""
    lines = [line for line in source_of(cell).splitlines() if line.strip()]
    own = [line for line in lines if line.rstrip() not in origin.parameters]
    gone = {*map(_target, origin.parameters)} - parameter_names(notebook)
    set_parameters(notebook, own)
    for name in filter(None, map(_target, own)):
        if name in gone:
            yield f"you set {name}, which this notebook no longer reads"


def _fingerprint(cell: Cell) -> str:
    lines = [line.rstrip() for line in source_of(cell).strip().splitlines()]
    seen = cell["cell_type"], lines, sorted(tags_of(cell))
    return hashlib.sha256(json.dumps(seen).encode()).hexdigest()[:10]


def _is_parameters(cell: Cell) -> bool:
    return Tag.PARAMETERS in tags_of(cell)


def _target(line: str) -> str | None:
    found = re.match(r"(\w+) *(:[^=]*)?=(?!=)", line)
    return found[1] if found else None


def _write(cell: Cell, text: str) -> None:
    cell["source"] = text.splitlines(keepends=True)
