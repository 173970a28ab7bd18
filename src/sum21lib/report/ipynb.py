"""Jupyter's file format, as plain JSON, and the tags and outputs that mean something to us.

Where JupyterLab is installed, importing nbformat takes a second. So we load it only to run a
notebook, or to convert one from an old format.
"""

import ast
import json
import re
from collections.abc import Iterator, Mapping
from enum import StrEnum
from pathlib import Path
from typing import Any

from sum21lib.errors import InputError
from sum21lib.notebook import MARK
from sum21lib.support.reading import read_text

Ipynb = dict[str, Any]
Cell = dict[str, Any]

LARGEST_NOTEBOOK = 50_000_000
UNANSWERED = "YOUR ANSWER HERE"


class Tag(StrEnum):
    """The manual says what each does."""

    PARAMETERS = "parameters"
    INJECTED = "injected-parameters"
    NOT_BUILT = "not-built"
    NOTEBOOK_ONLY = "notebook-only"
    SECTIONS_FOLLOW = "sections-follow"
    ABSTRACT = "abstract"
    DISCUSSION = "discussion"
    QUESTION = "question"
    OUR_TEXT = "our-text"


def read_ipynb(path: Path) -> Ipynb:
    """Like JupyterLab, this forgives what the schema does not, such as Colab's extra keys."""
    text = read_text(path, LARGEST_NOTEBOOK)
    try:
        match ipynb := json.loads(text):
            case {"nbformat": 1 | 2 | 3}:
                import nbformat

                ipynb = nbformat.convert(nbformat.reader.reads(text), 4)
            case {"nbformat": 4, "metadata": dict(), "cells": list()}:
                pass
            case _:
                raise ValueError("it is not in a format of Jupyter's that sum21 knows")
        for number, cell in enumerate(ipynb["cells"], 1):
            if not _is_cell(cell):
                raise ValueError(f"cell {number} is damaged")
    except Exception as error:  # nbformat meets foreign JSON with errors of every kind.
        reason = str(error).partition("\n")[0]
        raise InputError(f"{path} is not a notebook: {reason}") from None
    return ipynb


def _is_cell(cell: Any) -> bool:
    match cell:
        case {"cell_type": "code" | "markdown" | "raw", "metadata": dict(), "source": source}:
            outputs = cell.get("outputs", [])
            has_outputs = all(isinstance(each, dict) and "output_type" in each for each in outputs)
            return has_outputs and all(isinstance(line, str) for line in source)
    return False


def encoded(ipynb: Ipynb) -> bytes:
    """As Jupyter would save it."""
    text = json.dumps(ipynb, indent=1, sort_keys=True, ensure_ascii=False)
    return f"{text}\n".encode(errors="backslashreplace")


def joined(text: str | list[str]) -> str:
    """The format allows a list of lines in place of any long text."""
    return text if isinstance(text, str) else "".join(text)


def source_of(cell: Cell) -> str:
    return joined(cell["source"])


def tags_of(cell: Cell) -> list[str]:
    return cell.get("metadata", {}).get("tags", [])


def code_of(ipynb: Ipynb) -> list[str]:
    return [source_of(cell) for cell in ipynb["cells"] if cell["cell_type"] == "code"]


def parse_code(source: str) -> ast.Module:
    """Lines with IPython's magics or shell commands are passed over."""
    return ast.parse(re.sub(r"(?m)^[%!].*", "", source))


def located_cells(ipynb: Ipynb, name: str) -> Iterator[tuple[str, Cell]]:
    """Each cell after the place where its writer finds it, such as "td0.ipynb, cell 4"."""
    number = 0
    for cell in ipynb["cells"]:
        if Tag.INJECTED not in tags_of(cell):  # papermill added that one.
            number += 1
        yield f"{name}, cell {number}", cell


def instructions(ipynb: Ipynb) -> Iterator[dict[str, Any]]:
    """What the notebook's calls to `attach` and `publish` left in its outputs."""
    for cell in ipynb["cells"]:
        for output in cell.get("outputs", ()):
            yield output.get("metadata", {}).get(MARK, {})


def published(ipynb: Ipynb) -> dict[str, Any]:
    found = (each.get("values", {}) for each in instructions(ipynb))
    # Release 0.1 saved a dictionary.
    read = (json.loads(values) if isinstance(values, str) else values for values in found)
    return {name: value for values in read for name, value in values.items()}


def is_clean_exit(error: Mapping[str, Any]) -> bool:
    """As papermill has it, `sys.exit(0)` ends a notebook, and is no failure."""
    return error.get("ename") == "SystemExit" and error.get("evalue") in ("", "0")
