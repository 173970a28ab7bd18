"""Pick out of a notebook what belongs in the document."""

import ast
import base64
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from sum21lib.notebook import MARK
from sum21lib.report.css import points
from sum21lib.report.faults import note
from sum21lib.report.ipynb import (
    UNANSWERED,
    Tag,
    is_clean_exit,
    joined,
    located_cells,
    parse_code,
    source_of,
    tags_of,
)
from sum21lib.report.listings import PROGRESS_BAR, on_screen
from sum21lib.report.maths.tex import CODE
from sum21lib.report.notebooks import Notebook

PICTURES = ("image/svg+xml", "image/png", "image/jpeg", "image/gif", "image/webp", "image/bmp")
ADVICE = {
    "plotly": 'with kaleido, run `import plotly.io; plotly.io.renderers.default = "png"` first',
    "vega": 'run `altair.renderers.enable("png")` first',
    "jupyter-matplotlib": "run `%matplotlib inline` first",
}
INTERACTIVE = re.compile(r"widget-view|plotly\.v|vega|bokehjs_exec|holoviews_exec")
SCRIPT = re.compile(r"<(script|style)\b.*?</\1>", re.DOTALL)
PLACE_TO_DRAW = re.compile(r'<canvas\b|class="animation"|<div[^>]* id=[^>]*>\s*</div>')
INVISIBLE = re.compile(r"</?(div|link)[^>]*>|\s")
EDITOR_LINK = re.compile(r"""<a href=(['"]).*?\1>(.*?)</a>""")
"""VS Code saves these in a traceback."""
ARTIST = re.compile(
    r"<(matplotlib|mpl_toolkits|seaborn|Axes|Figure|\w+Container|a list of)|^[\[(]?Text\("
)
DRAWING = re.compile(r"(plt|pyplot|pylab|pl|sns|fig\w*|ax(es|s|is)?\d*|ax_\w+)\b.*\)", re.DOTALL)
COLAB_BUTTON = "application/vnd.colab-display-data+json"
"""It offers to restart the kernel after a `pip install`."""
EXIT_WARNING = re.compile(r"(?m)^.*UserWarning: To exit: use 'exit'.*\n.*")
PROGRESS_WIDGET = re.compile(r"(HBox\(children=\(.*)?(Int|Float)Progress\(")


@dataclass
class Fragment:
    origin: str
    """Where a user finds it, such as "td0.ipynb, cell 4"."""
    kind: str
    """markdown, html, raw, output, stderr, error, code, picture, or gap, whose text is why."""
    text: str = ""
    folder: Path = Path()
    """Where the pictures that it names are."""
    files: dict[str, dict[str, bytes]] = field(default_factory=dict)
    """Pictures by name and media type: a cell's attachments, or under "" the picture itself."""
    name: str = ""
    caption: str = ""
    size: tuple[float, ...] = ()
    """A picture's width and height on the screen, in points; 0 where it is not given."""
    language: str = "python"
    tags: Sequence[str] = ()
    """Those of its cell."""


def fragments(notebook: Notebook, code: bool = False) -> Iterator[Fragment | None]:
    """None marks the place of the other notebooks."""
    about, folder = notebook.ipynb["metadata"], notebook.folder
    language = about.get("language_info", {}).get("name", "python")
    for origin, cell in located_cells(notebook.ipynb, notebook.name):
        metadata, source, tags = cell.get("metadata", {}), source_of(cell), tags_of(cell)
        if Tag.NOTEBOOK_ONLY in tags or (
            Tag.QUESTION in tags and source.rstrip().endswith(UNANSWERED)
        ):
            pass
        elif cell["cell_type"] == "code":
            # nbconvert marks the cells whose code a user asked it to remove.
            if code and not metadata.get("transient", {}).get("remove_source"):
                yield Fragment(origin, "code", source, language=language)
            for output in _outputs(cell.get("outputs", []), source, origin, folder):
                yield replace(output, tags=tags)
        elif cell["cell_type"] == "raw":
            yield Fragment(origin, "raw", source)
        else:
            pasted = (cell.get("attachments") or {}).items()
            files = {unquote(f"attachment:{file}"): _pictures(data) for file, data in pasted}
            if "colab" in about:
                source = _with_spaced_headings(source)
            yield Fragment(origin, "markdown", source, folder, files, tags=tags)
        if Tag.SECTIONS_FOLLOW in tags:
            yield None


def _with_spaced_headings(source: str) -> str:
    """Colab takes `#Title` for a heading, where Jupyter needs a space."""
    opener = CODE + r"(?m:^(?P<marks>#{1,6})(?=[^#\s]))"
    return re.sub(opener, lambda found: f"{found[0]} " if found["marks"] else found[0], source)


def _outputs(outputs: list[Any], source: str, origin: str, folder: Path) -> Iterator[Fragment]:
    draws = any(kind in output.get("data", ()) for output in outputs for kind in PICTURES)
    streams: dict[str, list[str]] = {}
    for output in outputs:
        if output["output_type"] == "stream":
            # How the two streams interleave depends on when the kernel flushed them.
            streams.setdefault(output["name"], []).append(joined(output["text"]))
            continue
        mark, data = output.get("metadata", {}).get(MARK, {}), output.get("data", {})
        plain = joined(data.get("text/plain", ""))
        in_widget = any("widget-view" in kind for kind in data)
        is_bar = in_widget and (PROGRESS_BAR.search(plain) or PROGRESS_WIDGET.match(plain))
        if mark.get("hidden") or is_bar or COLAB_BUTTON in data:
            continue
        yield from _streams(streams, origin)
        if is_clean_exit(output):
            note(origin, "sys.exit stopped the run here")
        elif output["output_type"] == "error":
            lines = output.get("traceback") or [f"{output['ename']}: {output['evalue']}"]
            note(origin, f"the saved output is an error ({output['ename']}), and is printed")
            yield Fragment(origin, "error", EDITOR_LINK.sub(r"\2", "\n".join(lines)))
        elif shown := _rich_output(output, origin, folder):
            shown.name, shown.caption = mark.get("name", ""), mark.get("caption", "")
            yield shown
        elif re.fullmatch(r"<(matplotlib.figure.)?Figure (size .* with 0 Axes|at \w+)>", plain):
            pass
        elif not (
            draws
            and output["output_type"] == "execute_result"
            and _is_plotting_result(plain, source)
        ):
            yield Fragment(origin, "output", plain)
    yield from _streams(streams, origin)


def _streams(streams: dict[str, list[str]], origin: str) -> Iterator[Fragment]:
    """Empties `streams`."""
    if "stdout" in streams:
        yield Fragment(origin, "output", on_screen("".join(streams.pop("stdout"))))
    text = on_screen("".join(streams.pop("stderr", ())))
    if lost := re.search(r"Glyph \d+ \((.*?)\) missing from", text):
        advice = 'name one that has it in matplotlib\'s rcParams["font.family"]'
        note(origin, f"the figure's font lacks {lost[1]}; {advice}", stops=True)
    text = EXIT_WARNING.sub("", text)
    lines = (
        line
        for line in text.split("\n")
        if not (PROGRESS_BAR.search(line) or "building the font cache" in line)
    )
    if text := "\n".join(lines).strip("\n"):
        yield Fragment(origin, "stderr", text)


def _rich_output(output: Mapping[str, Any], origin: str, folder: Path) -> Fragment | None:
    """The richest form that paper can hold, in JupyterLab's order. None for plain text."""
    data = output.get("data", {})
    markup, files, kinds = joined(data.get("text/html", "")), _pictures(data), " ".join(data)
    if "repr-fallback" in markup:  # The trees that xarray and scikit-learn fold and unfold.
        return None
    scripted = "<script" in markup or "application/javascript" in data
    page = SCRIPT.sub("", markup)
    interactive = INTERACTIVE.search(kinds) or (
        scripted and "<table" not in page and PLACE_TO_DRAW.search(page)
    )
    if scripted and not (interactive or files or INVISIBLE.sub("", page)):
        if "PlotlyConfig" not in markup:  # That script only loads the library.
            note(origin, "a script is not run, so whatever it would show is not printed")
        return Fragment(origin, "output")
    if markup and not interactive and not (files and re.search("<(script|video|iframe)", markup)):
        return Fragment(origin, "html", markup, folder)
    if "text/markdown" in data:
        return Fragment(origin, "markdown", joined(data["text/markdown"]), folder)
    if "text/latex" in data:
        return Fragment(origin, "html", escape(joined(data["text/latex"])), folder)
    if files:
        metadata = output.get("metadata", {})
        given = next((metadata[kind] for kind in files if kind in metadata), metadata)
        size = tuple(points(str(given.get(side, ""))) for side in ("width", "height"))
        # A figure of ours is drawn at the size at which it is printed.
        return Fragment(origin, "picture", files={"": files}, size=() if MARK in metadata else size)
    if "application/json" in data and not interactive:
        text = json.dumps(data["application/json"], indent=2, ensure_ascii=False)
        return Fragment(origin, "output", text)
    if interactive or "application/pdf" in data or (data and "text/plain" not in data):
        clues = f"{kinds} {markup[:1000]}".lower()
        fixes = (advice for clue, advice in ADVICE.items() if clue in clues)
        advice = (
            f"{next(fixes, 'show a picture in its place')}, or tag the cell {Tag.NOTEBOOK_ONLY}"
        )
        what = "interactive output" if interactive else kinds
        return Fragment(origin, "gap", f"{what} cannot be printed; {advice}")
    return None


def _is_plotting_result(result: str, source: str) -> bool:
    """Whether a cell's result is only what its last call to matplotlib returned."""
    try:
        *_, last = parse_code(source).body
    except (SyntaxError, ValueError):
        return bool(ARTIST.search(result))
    call = ast.unparse(last)
    return bool(
        ARTIST.search(result)
        or (DRAWING.fullmatch(call) and not re.search(r"\.get_\w+\(\)$", call))
    )


def _pictures(data: Mapping[str, Any]) -> dict[str, bytes]:
    """Data that is not base64 stays as it is: an SVG, or damage that the reader will name."""
    files = {}
    for kind in PICTURES:
        if text := joined(data.get(kind, "")):
            files[kind] = text.encode(errors="replace")
            if not text.lstrip().startswith("<"):
                with suppress(ValueError):
                    files[kind] = base64.b64decode(text)
    return files
