"""Small notebooks for tests."""

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from sum21lib.report.study import SHIPPED

PUBLISH = "from sum21lib.notebook import publish\n"


def write(path, *cells, parameters=None):
    """A cell that starts with "# " is Markdown."""
    made = [
        (new_markdown_cell if cell.startswith("# ") else new_code_cell)(cell)
        if isinstance(cell, str)
        else cell
        for cell in cells
    ]
    if parameters is not None:
        made.insert(0, new_code_cell(parameters, metadata={"tags": ["parameters"]}))
    path.parent.mkdir(exist_ok=True)
    nbformat.write(new_notebook(cells=made), path)
    return path


def edit(path, old, new):
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), "utf-8")


def rule_of(name):
    """As a student would have written it in that method's notebook."""
    cells = nbformat.read(SHIPPED / f"{name}.ipynb", 4).cells
    return next(cell.source for cell in cells if cell.id == "rule")
