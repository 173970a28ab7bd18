"""The tables and the printed text in a DOCX or a notebook, each under the words that name it."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from lxml import etree

Block = tuple[str, Iterator[list[str]] | str]
"""A name, and the cells of a table or else text. A name is a heading and a caption, with a /."""

WIDEST_SPAN, LONGEST_NAME = 130, 80
_NUMBERED = re.compile(r"(?:tab\w*|fig\w*)\.?\s*[\d.]+\s*[:.–—-]?\s*", re.IGNORECASE)
_HEADING = re.compile(r"^#+ +(.*)", re.MULTILINE)
_ENTRIES = re.compile(r"[\W\d_HSe]*")


def word_blocks(xml: bytes) -> Iterator[Block]:
    """Read word/document.xml. A caption is taken to be above its table, unless most are below."""
    body = etree.fromstring(xml, etree.XMLParser(resolve_entities=False))
    pieces = list(_pieces(body))
    tables = [n for n, (kind, _) in enumerate(pieces) if kind == "table"]
    captions = {n for n, (kind, _) in enumerate(pieces) if kind == "caption"}
    below = sum(n + 1 in captions for n in tables) > sum(n - 1 in captions for n in tables)
    heading = words = ""
    for n, (kind, content) in enumerate(pieces):
        if kind == "heading":
            heading, words = content, ""
        elif kind != "table":
            words = content
        else:
            caption = pieces[n + 1][1] if below and n + 1 in captions else words
            yield _name(heading, _NUMBERED.sub("", caption)), content


def _pieces(body: Any) -> Iterator[tuple[str, Any]]:
    """Paragraphs of nothing but entries were pasted from a program's output, and make a table."""
    found: list[tuple[str, Any]] = []
    for element in body.iter("{*}p", "{*}tbl"):
        if element.tag.endswith("}tbl"):
            found.append(("table", map(_word_row, element.iterfind("{*}tr"))))
        elif next(element.iterancestors("{*}tbl"), None) is None and (text := _text(element)):
            found.append((_kind(text, _value(element, "{*}pPr/{*}pStyle")), text))
    for kind, run in groupby(found, lambda piece: piece[0]):
        if kind == "printed":
            yield "table", "\n".join(text for _, text in run)
        else:
            yield from run


def _kind(text: str, style: str) -> str:
    if _ENTRIES.fullmatch(text) or text.count("\n") > 5:
        return "printed"
    if _NUMBERED.match(text) or style == "Caption":
        return "caption"
    return "heading" if re.fullmatch(r"\D+[1-9]", style) else "text"  # In any language.


def _word_row(row: Any) -> list[str]:
    cells = row.iterfind("{*}tc")
    return _spread((_text(c), _value(c, "{*}tcPr/{*}gridSpan")) for c in cells)


def _text(element: Any) -> str:
    gaps = {"br": "\n", "tab": "\t", "p": " "}
    parts = element.iter("{*}t", "{*}br", "{*}tab", "{*}p")
    return "".join(gaps.get(etree.QName(x).localname) or x.text or "" for x in parts).strip()


def _value(element: Any, path: str) -> str:
    return "".join(value for found in element.iterfind(path) for value in found.attrib.values())


def notebook_blocks(notebook: dict[str, Any]) -> Iterator[Block]:
    """The outputs that were saved, and tables in Markdown. Nothing is run."""
    heading = ""
    for cell in notebook["cells"]:
        source = "".join(cell["source"])
        if cell["cell_type"] == "markdown":
            caption = ""
            for is_table, lines in groupby(source.splitlines(), lambda line: "|" in line):
                text = "\n".join(lines).strip()
                if is_table:
                    yield _name(heading, caption), text
                else:
                    heading = [heading, *_HEADING.findall(text)][-1]
                    caption = _HEADING.sub("", text.rpartition("\n")[2])
            continue
        # The last line of code, or else the last that was printed, says what is shown.
        words = source.strip().rpartition("\n")[2]
        for is_stream, outputs in groupby(cell.get("outputs", []), lambda output: "text" in output):
            if is_stream:
                text = "".join("".join(x["text"]) for x in outputs if x["name"] == "stdout")
                yield _name(heading, words), text
                words = text.strip().rpartition("\n")[2]
            else:
                shown = (each for x in outputs for each in _shown(x.get("data", {})))
                yield from ((_name(heading, words), each) for each in shown)


def _shown(data: dict[str, Any]) -> Iterator[Iterator[list[str]] | str]:
    html = "".join(data.get("text/html", ""))
    if "<table" not in html:
        yield "".join(data.get("text/markdown") or data.get("text/plain", ""))
        return
    for table in etree.HTML(html.encode(), etree.HTMLParser(encoding="utf-8")).iter("table"):
        yield map(_html_row, table.iter("tr"))


def _html_row(row: Any) -> list[str]:
    return _spread(("".join(c.itertext()), c.get("colspan", "")) for c in row.iterfind("*"))


def _spread(cells: Iterator[tuple[str, str]]) -> list[str]:
    """Make a row from each cell's text and span. A merged cell is followed by blanks."""
    row: list[str] = []
    for text, span in cells:
        row += [text, *[""] * min(int(span or 1) - 1, WIDEST_SPAN - len(row))]
    return row


def _name(heading: str, caption: str) -> str:
    parts = (" ".join(x.replace("/", " ").split())[:LONGEST_NAME] for x in (heading, caption))
    return " / ".join(filter(None, parts))
