"""Keep executed notebooks in an output folder's cache, for later builds."""

import json
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any

from sum21lib.report.ipynb import Ipynb, Tag, tags_of
from sum21lib.report.notebooks import Notebook
from sum21lib.report.parameters import is_plain
from sum21lib.support import usercode
from sum21lib.support.cache import Cache, key
from sum21lib.support.outputs import Outputs


@contextmanager
def cache_of(outputs: Outputs) -> Iterator[Cache]:
    with closing(Cache(outputs.private.resolve() / "cache.sqlite")) as cache:
        yield cache
        cache.trim()


def may_be_reused(notebook: Notebook, parameters: Mapping[str, Any]) -> bool:
    """A user's code may depend on anything, so a notebook that holds or names some always runs."""
    named = usercode.is_named_in([notebook.defaults, parameters])
    return notebook.ours and is_plain(dict(parameters)) and not named


def key_of(notebook: Notebook, *inputs: object) -> str:
    """Its Markdown is no part of the key, so rewording that runs nothing again."""
    return key([(cell["source"], tags_of(cell)) for _, cell in notebook.code_cells()], inputs)


def with_saved_outputs(notebook: Notebook, saved: bytes) -> Notebook:
    """The saved run has the same code as the notebook, whose Markdown may have changed since."""
    executed: Ipynb = json.loads(saved)
    code = [cell for cell in executed["cells"] if cell["cell_type"] == "code"]
    cells = []
    for cell in notebook.ipynb["cells"]:
        if cell["cell_type"] != "code":
            cell["metadata"].setdefault("tags", [])  # As papermill would.
            cells.append(cell)
        elif Tag.INJECTED not in tags_of(cell):
            cells.append(code.pop(0))
            if code and Tag.INJECTED in tags_of(code[0]):
                cells.append(code.pop(0))
    return notebook._replace(ipynb=executed | {"cells": cells})
