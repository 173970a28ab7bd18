"""Find and read a study's notebooks, or a user's copies of them."""

import logging
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from sum21lib.errors import InputError
from sum21lib.report import parameter_cell
from sum21lib.report.ipynb import (
    Cell,
    Ipynb,
    Tag,
    code_of,
    located_cells,
    read_ipynb,
    source_of,
    tags_of,
)
from sum21lib.report.study import SHIPPED, Study

UNWRITTEN = re.compile(r"^\s*raise NotImplementedError\b", re.MULTILINE)


class Notebook(NamedTuple):
    """A notebook of a report or a sweep, before or after it has run."""

    name: str
    ipynb: Ipynb
    folder: Path
    """Where it runs, and where the pictures that it names are."""
    original: Ipynb | None = None
    """The study's notebook of which it is a copy; None for one that a user added."""
    ours: bool = False
    """Whether its code is as we ship it, but for the values of its parameters."""
    modules: frozenset[str] = frozenset()
    """The user's Python files that its kernel has read."""

    @classmethod
    def read(cls, path: Path, original: Path | None = None) -> "Notebook":
        ipynb = _normalised(read_ipynb(path))
        if original is None:
            return cls(path.name, ipynb, path.absolute().parent)
        before = ipynb if original == path else _normalised(read_ipynb(original))
        ours = original.parent == SHIPPED and _logic(ipynb) == _logic(before)
        folder = Path.cwd() if path.parent == SHIPPED else path.absolute().parent
        return cls(path.name, ipynb, folder, before, ours)

    @property
    def defaults(self) -> dict[str, Any]:
        return parameter_cell.defaults(self.ipynb, self.name)

    @property
    def gathers(self) -> bool:
        return any("gather_sections(" in code for code in code_of(self.ipynb))

    def code_cells(self) -> Iterator[tuple[str, Cell]]:
        """Those that its writer made, each after its place."""
        for place, cell in located_cells(self.ipynb, self.name):
            if cell["cell_type"] == "code" and Tag.INJECTED not in tags_of(cell):
                yield place, cell


def read_study(study: Study, copies: Path | None = None) -> list[Notebook]:
    """In document order: the study's notebooks, then a user's new ones by name."""
    paths = study.paths
    if not paths:
        raise InputError("a report needs at least one notebook")
    names = [path.name for path in paths]
    if copies is not None:
        # A user may drop a section, but not the main notebook.
        kept = [path for path in paths if path == paths[0] or (copies / path.name).exists()]
        return [*(Notebook.read(copies / path.name, path) for path in kept), *added(copies, names)]
    notebooks = [Notebook.read(path, path) for path in paths]
    for number, each in enumerate(notebooks):
        if names.count(each.name) > 1:
            notebooks[number] = each._replace(name=f"{each.folder.name}-{each.name}")
    if len({each.name for each in notebooks}) < len(notebooks):
        raise InputError(f"{max(names, key=names.count)} is given twice")
    return notebooks


def added(folder: Path, known: list[str]) -> Iterator[Notebook]:
    """The folder's other notebooks, but for another study's and for papermill's output files."""
    for path in sorted(folder.glob("[!.]*.ipynb")):
        if path.name in known:
            continue
        notebook = Notebook.read(path)
        ran = Path(str(notebook.ipynb["metadata"].get("papermill", {}).get("input_path"))).name
        if ran in known:
            message = "%s is left out, because it is only papermill's output for %s"
            logging.getLogger(__name__).warning(message, path, ran)
        elif code_of(notebook.ipynb) != shipped_code(path.name):
            yield notebook


def refuse_unfinished(notebooks: list[Notebook]) -> None:
    """A starter has nbgrader's stub in each cell that is left to write."""
    places = [
        place
        for notebook in notebooks
        for place, cell in notebook.code_cells()
        if cell["metadata"].get("nbgrader", {}).get("solution")
        or "# YOUR CODE HERE" in cell["source"]
        if UNWRITTEN.search(cell["source"])
    ]
    if places:
        advice = "put your own code in place of `raise NotImplementedError()` in"
        raise InputError(f"some code is still to be written; {advice} {'; '.join(places)}")


@cache
def shipped_code(name: str) -> list[str] | None:
    return code_of(read_ipynb(SHIPPED / name)) if (SHIPPED / name).exists() else None


def _normalised(ipynb: Ipynb) -> Ipynb:
    """With all that papermill needs, and with ids that are the same in every build."""
    ipynb["nbformat_minor"] = 5
    for number, cell in enumerate(ipynb["cells"], 1):
        cell.update(id=f"cell-{number}", source=source_of(cell))
        if cell["cell_type"] == "code":
            cell.setdefault("outputs", [])
            cell.setdefault("execution_count", None)
    return ipynb


def _logic(ipynb: Ipynb) -> list[str]:
    """Its code, without a parameters cell that holds nothing but values."""
    parameters = parameter_cell.cell_source(ipynb)
    if parameter_cell.only_sets_constants(parameters):
        return [code for code in code_of(ipynb) if code != parameters]
    return code_of(ipynb)
