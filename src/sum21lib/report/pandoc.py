"""Call the pandoc that is installed with this package, and walk its trees."""

import json
import subprocess
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import pypandoc

from sum21lib.errors import InputError

Node = dict[str, Any]
"""An element of pandoc's JSON tree: its type under "t", and its content under "c"."""

PROGRAM = Path(pypandoc.__file__).with_name("files") / "pandoc"
# Close to what JupyterLab shows, with nothing that rewrites or swallows a writer's text.
MARKDOWN = (
    "markdown_strict+all_symbols_escapable+backtick_code_blocks+fenced_code_blocks+footnotes"
    "+implicit_figures+intraword_underscores+link_attributes+lists_without_preceding_blankline"
    "+pipe_tables+raw_tex+space_in_atx_header+startnum+strikeout+task_lists+tex_math_dollars"
)


def read(text: str, kind: str = MARKDOWN) -> list[Node]:
    return json.loads(_run(text, "--sandbox", "--from", kind, "--to", "json"))["blocks"]


def write(blocks: list[Node], folder: Path, *options: str) -> bytes:
    """Pictures are looked for in `folder`."""
    tree = json.dumps(_empty_tree() | {"blocks": blocks})
    return _run(tree, "--from", "json", "--output", "-", *options, folder=folder)


def node(kind: str, *content: Any) -> Node:
    return {"t": kind, "c": content[0] if len(content) == 1 else list(content)}


def attributes(*classes: str) -> list[Any]:
    return ["", list(classes), []]


def nodes(tree: Any) -> Iterator[Node]:
    """Every element, in reading order."""
    if isinstance(tree, dict):
        yield tree
        yield from nodes(tree.get("c"))
    elif isinstance(tree, list):
        for child in tree:
            yield from nodes(child)


def mapped(tree: Any, change: Callable[[Node], Node]) -> Any:
    """A copy with `change` applied to every element, children first."""
    if isinstance(tree, dict):
        return change({key: mapped(value, change) for key, value in tree.items()})
    return [mapped(child, change) for child in tree] if isinstance(tree, list) else tree


def plain_text(tree: Any) -> str:
    return "".join(
        {"Str": each.get("c"), "Space": " "}.get(each["t"]) or "" for each in nodes(tree)
    )


@cache
def _empty_tree() -> dict[str, Any]:
    return json.loads(_run("", "--to", "json"))


def _run(text: str, *options: str, folder: Path | None = None) -> bytes:
    # An empty data folder keeps the user's own pandoc templates out.
    command = [str(PROGRAM), "--fail-if-warnings", "--data-dir", str(PROGRAM.parent), *options]
    done = subprocess.run(command, input=text.encode(), capture_output=True, cwd=folder)
    if done.returncode:
        reason = done.stderr.decode().replace("Failing because there were warnings.", "")
        raise InputError(" ".join(reason.replace("[WARNING]", "").split()))
    return done.stdout
