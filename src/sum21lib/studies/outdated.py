"""Find where notebooks from an earlier release rely on names that are gone."""

import ast
import builtins
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name

from sum21lib.errors import InputError
from sum21lib.report.ipynb import Cell, Ipynb, parse_code, read_ipynb, source_of
from sum21lib.report.study import SHIPPED
from sum21lib.studies import copies


def refuse_outdated(folder: Path) -> None:
    """Copies from an earlier release still build, unless they import what is gone."""
    for path in filter(Path.is_file, (folder / each.name for each in SHIPPED.glob("*.ipynb"))):
        try:
            notebook = read_ipynb(path)
        except InputError:  # The build names it, if it needs it.
            continue
        nodes = (node for cell in notebook["cells"] for node in _nodes(cell))
        imported = (name for node in nodes for name in _imported(node))
        if copies.is_outdated(path.name, notebook) and not all(map(_exists, imported)):
            place = f'"{folder}"' if " " in str(folder) else folder
            raise InputError(
                f"{path} was made by an earlier release. To renew our cells and keep yours, "
                f"run: sum21 init {place} --upgrade"
            )


def left_to_do(renewed: copies.Renewed, before: Ipynb) -> Iterator[str]:
    """Besides its notes: where a user's cell relies on names that are gone, or may differ."""
    cells = renewed.notebook["cells"]
    defined = {_bound(node) for cell in cells for node in _nodes(cell)}
    known = {*dir(builtins), "display", "get_ipython", *defined}
    unchanged = {*map(source_of, before["cells"])}
    ours = [node for cell in cells if source_of(cell) not in unchanged for node in _nodes(cell)]
    remade = {_bound(node) for node in ours if isinstance(node, ast.Name)}
    remade -= copies.parameter_names(renewed.notebook)
    for number, cell in enumerate(cells, 1):
        notes = [note for where, note in renewed.notes if where is cell]
        nodes = _nodes(cell) if cell in renewed.kept else []
        if gone := [name for node in nodes for name in _imported(node) if not _exists(name)]:
            notes.append(f"replace or delete its imports of {', '.join(gone)}, which are gone")
        used = {node.id for node in nodes if isinstance(node, ast.Name)} - {*map(_bound, nodes)}
        if (unknown := used - known) and "*" not in defined:
            notes.append(f"it uses {', '.join(sorted(unknown))}, which no cell defines now")
        elif used & remade:
            notes.append(f"check its use of {', '.join(sorted(used & remade))}, made by our cells")
        yield from (f"cell {number}: {note}" for note in notes)


def _imported(node: ast.AST) -> list[str]:
    """The names of ours that an import takes."""
    if not isinstance(node, ast.Import | ast.ImportFrom):
        return []
    prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
    names = (f"{prefix}{alias.name}".removesuffix(".*") for alias in node.names)
    return [name for name in names if name.startswith("sum21lib.")]


def _nodes(cell: Cell) -> list[ast.AST]:
    if cell["cell_type"] == "code":
        with suppress(SyntaxError, ValueError):
            return [*ast.walk(parse_code(source_of(cell)))]
    return []


def _bound(node: ast.AST) -> str | None:
    match node:
        case ast.Name(ctx=ast.Store()):
            return node.id
        case ast.alias():
            return (node.asname or node.name).partition(".")[0]
        case ast.arg():
            return node.arg
    return getattr(node, "name", None)


def _exists(name: str) -> bool:
    with suppress(ImportError, AttributeError):
        resolve_name(name)
        return True
    return False
