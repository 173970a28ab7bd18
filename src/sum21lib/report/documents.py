"""From notebooks with their outputs to the files that a build delivers."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from sum21lib.errors import InputError
from sum21lib.report import manuscript
from sum21lib.report.blocks import Block, Paragraph, Text
from sum21lib.report.document_settings import LONGEST_LINE, TITLE_BLOCK, DocumentSettings
from sum21lib.report.faults import CONTROL, reporting
from sum21lib.report.fragments import Fragment, fragments
from sum21lib.report.ipynb import Tag, encoded, instructions, published
from sum21lib.report.maths import pandoc, tex
from sum21lib.report.notebooks import Notebook
from sum21lib.report.shortening import shortened
from sum21lib.report.study import PathName
from sum21lib.report.write.pdf import write_pdf
from sum21lib.report.write.word import write_docx
from sum21lib.support import checks
from sum21lib.support.reading import read_text, spelt

LONGEST_DISCUSSION = 500_000
PLACEHOLDER = re.compile(r"\{\{\s*([A-Za-z_][\w.-]*)\s*\}\}")
SAFE_PATH = re.compile(r"(\w[\w.-]*/)*\w[\w.-]*")
SUFFIXES = {"image/svg+xml": "svg", "image/png": "png"}


def read_discussion(file: PathName | None) -> Fragment | None:
    if file is None:
        return None
    path = Path(file)
    return Fragment(path.name, "markdown", read_text(path, LONGEST_DISCUSSION), path.parent)


def preflight(
    settings: DocumentSettings, discussion: Fragment | None, notebooks: Sequence[Notebook] = ()
) -> None:
    """Find what would stop the documents, before any training starts."""
    pandoc.program()
    with reporting(settings.strict, preflight=True):
        body = _title_block(settings)
        if settings.strict:
            for notebook in notebooks:
                unrun = [cell | {"outputs": []} for cell in notebook.ipynb["cells"]]
                texts = fragments(notebook._replace(ipynb=notebook.ipynb | {"cells": unrun}))
                body += manuscript.read(filter(None, texts), study=False)
            body += manuscript.read([discussion] if discussion else [], study=True, plain_file=True)
        body = manuscript.with_maths(body)
        manuscript.link(body, None)
        write_pdf(body, settings, justify=False)


def render(
    stem: str,
    notebooks: Sequence[Notebook],
    settings: DocumentSettings,
    discussion: Fragment | None = None,
    *,
    code: bool = False,
    listings: Sequence[Fragment] = (),
    study: bool = True,
    suffixes: Sequence[str] = (".docx", ".pdf"),
) -> dict[str, bytes]:
    """Every file by its path in the output folder. The first notebook is the main one.

    `code` shows each cell's code in its place, and `listings` make an appendix. A `study` has
    numbered headings and leaves out stderr; other notebooks look as they do in Jupyter.
    """
    values = {
        name: str(value)
        for each in notebooks
        for name, value in published(each.ipynb).items()
        if isinstance(value, str | int | float)
    }
    files = {f"executed/{each.name}": encoded(each.ipynb) for each in notebooks}
    if values:
        listing = "".join(f"{{{{{name}}}}}\t{value}\n" for name, value in values.items())
        files[f"{stem}-placeholders.txt"] = listing.encode()

    with reporting(settings.strict):
        parts = _in_order(notebooks, code, study)
        files |= _side_files(notebooks, parts)
        body = manuscript.read(parts if settings.full_output else shortened(parts), study)
        settings, opening = _titled(settings, notebooks[0], body)
        if discussion:
            given = notebooks[0].ipynb["metadata"].get("papermill", {}).get("parameters", {})
            filled = _with_values(discussion, {name: spelt(given[name]) for name in given} | values)
            own_text = manuscript.read([filled], study=True, plain_file=True)
            tagged = {part.origin for part in parts if Tag.DISCUSSION in part.tags}
            body = manuscript.with_discussion(body, own_text, tagged)
        if study:
            manuscript.number_headings(body)
        body = manuscript.with_maths(opening + body + _appendix(listings))
        manuscript.link(body, discussion.origin if discussion else None)
        if ".docx" in suffixes:
            files[f"{stem}.docx"] = write_docx(body, settings)
        if ".pdf" in suffixes:
            files[f"{stem}.pdf"] = write_pdf(body, settings, justify=study)
    return files


def _in_order(notebooks: Sequence[Notebook], code: bool, study: bool) -> list[Fragment]:
    main, *sections = (list(fragments(each, code)) for each in notebooks)
    place = main.index(None) if None in main else len(main)
    ordered = [*main[:place], *(part for section in sections for part in section), *main[place:]]
    parts = [part for part in ordered if part and not (study and part.kind == "stderr")]
    return sorted(parts, key=lambda part: not (study and Tag.ABSTRACT in part.tags))


def _titled(
    settings: DocumentSettings, first: Notebook, body: list[Block]
) -> tuple[DocumentSettings, list[Block]]:
    """The title block. If the title is the notebook's first heading, that leaves `body`."""
    if settings.title is not None:
        return settings, _title_block(settings)
    own = first.ipynb["metadata"].get("title")
    if not isinstance(own, str) and (heading := manuscript.take_title(body, first.name)):
        opening: list[Block] = [heading, *_title_block(settings)]
        return replace(settings, title=heading.text[:LONGEST_LINE]), opening
    title = own if isinstance(own, str) else Path(first.name).stem
    return _titled(replace(settings, title=CONTROL.sub("", title)[:LONGEST_LINE]), first, body)


def _title_block(settings: DocumentSettings) -> list[Block]:
    return [
        Paragraph([Text(text)], "title" if name == "title" else "byline", origin="the title block")
        for name in TITLE_BLOCK
        if (text := " ".join((getattr(settings, name) or "").split()))
    ]


def _appendix(listings: Sequence[Fragment]) -> list[Block]:
    blocks: list[Block] = [Paragraph([Text("Appendix: code")], "heading", 1)] if listings else []
    for listing in listings:
        heading = Text(CONTROL.sub("", listing.origin))
        blocks.append(Paragraph([heading], "heading", 2, origin=listing.origin))
        blocks += manuscript.read([listing], study=False)
    return blocks


def _side_files(notebooks: Sequence[Notebook], parts: Sequence[Fragment]) -> dict[str, bytes]:
    named = [
        (part.origin, f"figures/{part.name}.{suffix}", part.files[""][kind])
        for part in parts
        for kind, suffix in SUFFIXES.items()
        if part.name and kind in part.files.get("", ())
    ] + [
        (each.name, found["path"], found["content"].encode())
        for each in notebooks
        for found in instructions(each.ipynb)
        if "path" in found
    ]
    files: dict[str, bytes] = {}
    for origin, path, content in named:
        if not SAFE_PATH.fullmatch(path):
            raise InputError(f"{origin}: {path!r} must be a plain name inside the output folder")
        if files.setdefault(path, content) != content:
            raise InputError(f"{origin}: another cell has already made {path}; rename one")
    return files


def _with_values(discussion: Fragment, values: Mapping[str, str]) -> Fragment:
    text = discussion.text
    maths = {place for found in tex.find(text, True) for place in range(found.start, found.end)}

    def value(found: re.Match[str]) -> str:
        # In \frac{{ab}}{c}, x^{{n}} and, unless it has a value, {{x}}, the braces are TeX's.
        in_tex = re.match(r"[A-Za-z}_^]", text[found.start() - 1]) or (
            len(found[1]) == 1 and found[1] not in values
        )
        if found.start() in maths and in_tex:
            return found[0]
        try:
            return values[checks.choice("placeholder", found[1], values)]
        except InputError as error:
            line = text.count("\n", 0, found.start()) + 1
            raise InputError(f"{discussion.origin}, line {line}: {error}") from None

    return replace(discussion, text=PLACEHOLDER.sub(value, text))
