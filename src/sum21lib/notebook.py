"""What a notebook calls to check its parameters and to put things in the document."""

import ast
import base64
import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from html import escape
from textwrap import dedent
from typing import TYPE_CHECKING, Any, cast

from sum21lib.errors import InputError
from sum21lib.support import checks

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MARK = "sum21"
"""The key in an output's metadata under which the build finds its instructions."""
VECTOR = "SUM21_VECTOR"
"""An environment variable, set while the figures are bound for a PDF."""
INJECTED = re.compile(r"# Parameters\n\w+ = .*\n", re.DOTALL)
_sentences: ContextVar[Any] = ContextVar("sentences", default=None)


def check_parameters() -> None:
    """Refuse a parameter that the notebook lacks, of which papermill itself only warns.

    Call it in the first code cell after the parameters.
    """
    from IPython import get_ipython

    shell: Any = get_ipython()
    # A writer's own cell may open with papermill's comment too. Only a front end takes input.
    request = getattr(shell, "parent_header", None)  # Only a kernel has one.
    if not request or request["content"]["allow_stdin"] or not shell.last_execution_result:
        return
    if INJECTED.fullmatch(shell.last_execution_result.info.raw_cell):
        *_, parameters, injected, _ = shell.user_ns["In"]
        if known := assigned_names(parameters):
            checks.known_names(assigned_names(injected), known)


def stop_when_autograding() -> None:
    """While nbgrader grades or validates the notebook, the cells below this one do nothing."""
    from IPython import get_ipython

    if "NBGRADER_EXECUTION" in os.environ:
        shell: Any = get_ipython()
        shell.input_transformers_cleanup.append(lambda lines: [])


def assigned_names(source: str) -> list[str]:
    return [
        node.id
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    ]


def text(markdown: str) -> None:
    """Computed prose. `[the figure](#name)` becomes "Figure 3" or "Table 2" in the document."""
    if markdown.startswith("\n"):  # It stands indented between triple quotes.
        markdown = dedent(markdown).strip("\n")
    if _sentences.get() is None:
        _show({"text/markdown": markdown})
    else:
        _sentences.get().append(markdown)


@contextmanager
def paragraph() -> Iterator[None]:
    """Joins what `text` is given inside it, so that each sentence can have its own `if`."""
    token = _sentences.set([])
    try:
        yield
        sentences = _sentences.get()
    finally:
        _sentences.reset(token)
    if sentences:
        text(" ".join(sentences))


def figure(drawn: "Figure | Axes", name: str, caption: str) -> None:
    """A numbered figure, which a build also saves as figures/NAME.svg and figures/NAME.png."""
    import matplotlib.pyplot as plt

    from sum21lib.present.style import DPI, image

    drawn = cast("Figure", drawn.get_figure(root=True))
    if layout := drawn.get_layout_engine():  # Once, where each saving would do it twice.
        drawn.set_dpi(DPI)
        layout.execute(drawn)
        drawn.set_layout_engine(None)
    pictures = {"image/png": base64.b64encode(image(drawn)).decode()}
    if os.environ.get(VECTOR):
        pictures["image/svg+xml"] = image(drawn, "svg").decode()
    plt.close(drawn)
    size = {"image/png": {"width": round(drawn.get_figwidth() * 110)}}
    _show_in_jupyter(_anchor(name))
    _show(pictures, {MARK: {"name": name, "caption": caption}} | size)
    _show_in_jupyter(caption)


def table(frame: "pd.DataFrame", name: str, caption: str) -> None:
    """A numbered table of the frame's columns. Format numbers first; every cell stays text."""
    _show_in_jupyter(_anchor(name) + caption)
    html = frame.to_html(index=False, border=0, classes="tex2jax_ignore mathjax_ignore")
    _show({"text/html": html}, {MARK: {"name": name, "caption": caption}})


def attach(path: str, content: str) -> None:
    """A text file that a build writes into its folder, such as strategies/td0.csv."""
    _instruct_build({"path": path, "content": content})


def publish(values: Mapping[str, Any]) -> None:
    """Values for the build: the discussion's {{placeholders}}, a method's runs, a sweep's scores.

    NumPy's numbers and arrays arrive as Python's numbers and lists.
    """
    # As one string, since Jupyter's messages cannot carry NaN and its files indent every number.
    _instruct_build({"values": json.dumps(dict(values), default=_plain)})


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, range):
        return list(value)
    raise InputError(
        f"publish takes numbers, text, arrays, lists and dictionaries, not {type(value).__name__}"
    )


def _instruct_build(instruction: dict[str, Any]) -> None:
    _show({"text/plain": ""}, {MARK: instruction | {"hidden": True}})


def _anchor(name: str) -> str:
    return f'<span id="{escape(name)}"></span>'


def _show_in_jupyter(markdown: str) -> None:
    _show({"text/markdown": markdown}, {MARK: {"hidden": True}})


def _show(data: dict[str, str], metadata: dict[str, Any] | None = None) -> None:
    from IPython.display import display  # The build reads this module without needing IPython.

    display(data, raw=True, metadata=metadata)
