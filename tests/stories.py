"""Run a shipped notebook's cells in this process, and keep what it would print."""

import json
import linecache
import re
from types import SimpleNamespace

import matplotlib as mpl
import matplotlib.pyplot as plt
import pytest

import sum21lib
from sum21lib import notebook
from sum21lib.report.ipynb import source_of
from sum21lib.studies import copies

CLUMSY = r"\b(1|one) (seed|run|time|cell|hand|game)s\b|\b(nan|inf|None)\b|\.\."


def told(name, sections=None, starter=False, edit=("", ""), **parameters):
    """Its `text`, `tables`, `figures`, `files`, `published` values and `variables`."""
    story = SimpleNamespace(tables={}, figures={}, files={}, published={})
    story.variables, said = {"__name__": "__main__"}, []

    def figure(drawn, name, caption):
        story.figures[name] = drawn.get_figure(root=True)
        said.append(caption)

    def table(frame, name, caption):
        story.tables[name] = frame
        said.extend([caption, frame.to_csv(index=False)])

    def show(data, metadata=None):
        mark = (metadata or {}).get(notebook.MARK, {})
        story.published |= json.loads(mark.get("values", "{}"))
        story.files |= {mark["path"]: mark["content"]} if "path" in mark else {}
        said.append(data.get("text/markdown", ""))

    with pytest.MonkeyPatch.context() as patch, mpl.rc_context():
        for each, stand_in in {"figure": figure, "table": table, "_show": show}.items():
            patch.setattr(notebook, each, stand_in)
        patch.setattr(sum21lib, "gather_sections", lambda study: sections, raising=False)
        for cell in copies.fresh(f"{name}.ipynb", starter)["cells"]:
            source, tags = source_of(cell).replace(*edit), cell["metadata"].get("tags", [])
            if cell["cell_type"] == "markdown" and "notebook-only" not in tags:
                said.append(source)
            elif cell["cell_type"] == "code" and "not-built" not in tags:
                file = f"<{name} {cell['id']} {edit}>"
                linecache.cache[file] = len(source), None, source.splitlines(True), file
                exec(compile(source, file, "exec"), story.variables)
                story.variables |= parameters if "parameters" in tags else {}
    plt.close("all")
    story.text = " ".join(" ".join(said).split())
    assert not (clumsy := re.search(CLUMSY, story.text)), clumsy
    return story
