"""HTML as blocks. Nothing that it names is run or fetched."""

import mimetypes
import os
import re
from base64 import b64decode, b64encode
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple
from urllib.parse import quote, unquote, unquote_to_bytes

from lxml import etree
from lxml.html import defs

from sum21lib.errors import InputError
from sum21lib.report import css, listings, pictures
from sum21lib.report.blocks import (
    Block,
    Formula,
    Inline,
    Marker,
    Paragraph,
    Style,
    TableBlock,
    TableCell,
    Text,
    paragraphs,
)
from sum21lib.report.faults import CONTROL, PREFLIGHT, gap, note
from sum21lib.report.fragments import Fragment
from sum21lib.report.ipynb import Tag
from sum21lib.report.maths import tex
from sum21lib.support.reading import read_bytes

HEADINGS = {f"h{level}": level for level in range(1, 7)}
LISTS = {"ul", "ol", "dd"}
BLOCKS = {*HEADINGS, *defs.general_block_tags, *defs.list_tags, *defs.table_tags} - {"ins", "del"}
BLOCKS |= {"article", "details", "figcaption", "figure", "footer", "header", "section", "summary"}
HIDDEN = {"script", "style", "title", "template", "button", "colgroup", "noscript", "annotation"}
MEDIA = {"video", "audio", "iframe", "embed", "object", "canvas"}
TAG_STYLES: dict[str, dict[str, Any]] = {
    **{tag: {"bold": True} for tag in ("b", "strong", "th", "dt", "summary")},
    **{tag: {"italic": True} for tag in ("i", "em", "cite", "var", "dfn", "address")},
    **{tag: {"code": True} for tag in ("code", "tt", "kbd", "samp", "pre")},
    **{tag: {"strike": True} for tag in ("s", "strike", "del")},
    **{tag: {"underline": True} for tag in ("u", "ins")},
    "sub": {"script": "sub"},
    "sup": {"script": "super"},
    "mark": {"fill": "FFFF00"},
}
KNOWN_TAGS = {*BLOCKS, *HIDDEN, *MEDIA, *TAG_STYLES, *defs.tags, "left", "right", "nobr"}
KNOWN_TAGS -= {"object", "textarea", "title"}  # In prose they would swallow what follows.
ALERTS = {"info": "D9EDF7", "success": "DFF0D8", "warning": "FCF8E3", "danger": "F2DEDE"}
SIDES = ("width", "height")
SHADE = "F5F5F5"
REMOTE = re.compile(r"(?i)(https?:|ftp:)?([/\\]|%2f|%5c){2}")
WEB_ADDRESS = re.compile(r"(https?://[^\s<>]*[^\s<>.,:;!?'\")\]])")
URI = re.compile(
    r"(?i)(https?://(?:[\w.:~-]+@)?[\w-]+(?:\.[\w-]+)*\.?(?::\d{1,4}|:[1-5]\d{4})?(?=[/?#]|$)"
    r"|mailto:[\w.+-]+@[\w-]+(?:\.[\w-]+)*(?=\?|$))([^#]*)#?(.*)",
    re.ASCII,
)
LAYOUT_TABLE = ".//table | .//td[not(ancestor::tr)] | .//th[not(ancestor::tr)]"
"""A table that has these serves for layout, and its cells are read as paragraphs."""
NUMERALS = {"lower-alpha": "a", "lower-latin": "a", "lower-roman": "i"}
NUMERALS |= {"upper-alpha": "A", "upper-latin": "A", "upper-roman": "I"}
NUMERALS |= {name: name for name in "1aAiI"}
NUMERIC = re.compile(r"[-−+<>≥≈$]? ?\.?\d.*|[–-]|[-−]?(inf|∞)|NaN|\.\.\.|")
SPACES = re.compile(r"[ \t\r\n\f]+")


class Context(NamedTuple):
    """What an element passes on to its content."""

    style: Style = Style()
    role: str = "text"
    level: int = 0
    align: str = ""
    indent: int = 0
    quoted: bool = False
    fill: str = ""
    maths: bool = True


def read(markup: str, fragment: Fragment, study: bool) -> list[Block]:
    """In a `study`, a remote picture stops a strict build."""
    markup = re.sub(r"(?i)</?(html|body|head)\b[^>]*>|<\?xml[^>]*>", "", CONTROL.sub("", markup))
    parser = etree.HTMLParser(huge_tree=True, remove_comments=True)
    root = etree.fromstring(f"<body>{with_svg_as_pictures(markup)}", parser)
    # Jupyter takes the style sheets out of Markdown.
    reader = _HtmlReader(fragment, study, css.from_sheets(root) if fragment.kind == "html" else {})
    return [*reader.blocks_of(root, Context()), Paragraph([], anchors=reader.anchors)]


def with_svg_as_pictures(markup: str) -> str:
    def picture(found: re.Match[str]) -> str:
        space = "" if "xmlns=" in found[0] else ' xmlns="http://www.w3.org/2000/svg"'
        encoded = b64encode(f"<svg{space}{found[1]}".encode()).decode()
        return f'<img src="data:{pictures.SVG};base64,{encoded}">'

    return re.sub(r"(?s)<svg(\b(?:<svg\b.*?</svg>|.)*?</svg>)", picture, markup)


def _uri(address: str) -> str:
    """Empty unless it can be made a valid URI, since Word may refuse a file that has a bad one."""
    if not (found := URI.fullmatch(address)):
        return ""
    path, fragment = (
        quote(re.sub(r"%(?![\da-fA-F]{2})", "%25", part), "%/:=&?+!$,;'@()*", errors="replace")
        for part in found.groups()[1:]
    )
    return f"{found[1]}{path}#{fragment}".removesuffix("#")


@dataclass
class _HtmlReader:
    fragment: Fragment
    study: bool
    sheets: dict[Any, css.Declarations]
    blocks: list[Block] = field(default_factory=list)
    open: Paragraph | None = None
    marker: Marker | None = None
    last_numbers: dict[Any, int] = field(default_factory=dict)
    anchors: list[str] = field(default_factory=list)

    def blocks_of(self, element: Any, context: Context) -> list[Block]:
        self.close()
        outer, self.blocks = self.blocks, []
        self.children(element, context)
        self.close()
        inner, self.blocks = self.blocks, outer
        return inner

    def add(self, inline: Inline, context: Context) -> None:
        if self.open is None:
            _, role, level, align, indent, quoted, fill, _ = context
            self.open = Paragraph([], role, level, align, indent, self.marker, quoted, fill)
            self.marker = None
        self.open.content.append(inline)
        self.open.anchors += self.anchors
        self.anchors = []

    def close(self) -> None:
        if self.open is not None:
            content = self.open.content
            while content and isinstance(last := content[-1], Text):
                if kept := last.text.rstrip(" \n"):
                    content[-1] = last._replace(text=kept)
                    break
                content.pop()
            self.blocks.append(self.open)
            self.open = None

    def declared(self, element: Any) -> css.Declarations:
        own = css.declarations(style) if (style := element.get("style")) else {}
        return self.sheets.get(element, {}) | own

    def is_hidden(self, element: Any) -> bool:
        rules = self.declared(element)
        hidden = rules.get("display") == "none" or rules.get("visibility") == "hidden"
        return hidden or element.tag in HIDDEN or "hidden" in element.attrib

    def within(self, element: Any, outer: Context) -> Context:
        tag, rules, classes = element.tag, self.declared(element), element.get("class", "")
        look, context = dict(TAG_STYLES.get(tag, {})), dict[str, Any]()
        if shade := css.color(rules.get("color") or element.get("color", "")):
            look["color"] = shade
        if weight := rules.get("font-weight"):
            look["bold"] = weight.startswith(("bold", "6", "7", "8", "9"))
        if rules.get("font-style") in ("italic", "oblique"):
            look["italic"] = True
        if lines := rules.get("text-decoration"):
            look |= {"underline": "underline" in lines, "strike": "line-through" in lines}
        if tag == "a":
            address = CONTROL.sub("", element.get("href", "").strip())
            look["link"] = address if address.startswith("#") else _uri(address)
        fill = (
            rules.get("background-color") or rules.get("background") or element.get("bgcolor", "")
        )
        alert = re.search(rf"\balert-({'|'.join(ALERTS)})", classes)
        if fill := css.color(fill) or (alert and ALERTS[alert[1]]):
            (context if tag in BLOCKS else look)["fill"] = fill
        align = rules.get("text-align") or element.get("align", tag).lower()
        if tag in BLOCKS and align in ("left", "center", "right"):
            context["align"] = align
        if tag in HEADINGS:
            context |= {"role": "heading", "level": HEADINGS[tag]}
        elif tag in LISTS or tag == "blockquote":
            context |= {"indent": outer.indent + 1, "quoted": outer.quoted or tag == "blockquote"}
        elif tag in ("caption", "figcaption"):
            context["role"] = "caption"
        elif tag == "pre":
            context |= {"role": "output", "align": ""}
        if look.get("code") or re.search("(mathjax|tex2jax)_ignore", classes):
            context["maths"] = False
        return outer._replace(style=outer.style._replace(**look), **context)

    def children(self, element: Any, context: Context) -> None:
        self.text(element.text, context)
        for child in element:
            if isinstance(child.tag, str) and not self.is_hidden(child):
                self.element(child, self.within(child, context))
            self.text(child.tail, context)

    def element(self, element: Any, context: Context) -> None:
        tag = element.tag
        if tag in BLOCKS:
            self.close()
        self.anchors += filter(None, (element.get("id"), tag == "a" and element.get("name")))
        if tag == "br":
            if self.open is not None:
                self.add(Text("\n", context.style), context)
        elif tag == "hr":
            self.blocks.append(Paragraph([], "rule"))
        elif tag == "img" or tag in MEDIA:
            try:
                (self.picture if tag == "img" else self.medium)(element, context)
            except InputError as error:
                self.add(gap(self.fragment.origin, str(error)), context)
        elif tag == "table" and not element.xpath(LAYOUT_TABLE):
            self.table(element, context)
        elif tag == "pre" and self.fragment.kind == "markdown" and element.find("code") is not None:
            language = element.find("code").get("class", "").removeprefix("language-")
            for run in listings.highlighted("".join(element.itertext()), language):
                self.add(run, context._replace(role="code", fill=SHADE))
        else:
            if tag == "li":
                self.item(element, context)
            self.children(element, context)
        if tag in BLOCKS:
            if tag == "li" and self.marker:
                self.add(Text("\u00a0"), context)
            self.close()

    def item(self, element: Any, context: Context) -> None:
        if self.marker:  # The item around this one has no words of its own.
            self.add(Text("\u00a0"), context._replace(indent=max(context.indent - 1, 0)))
            self.close()
        series, number = element.getparent(), None
        if series.tag == "ol":
            before = self.last_numbers.get(series, _number(series, "start", 1) - 1)
            number = self.last_numbers[series] = _number(element, "value", before + 1)
        rules = self.declared(series)
        kind = rules.get("list-style-type") or rules.get("list-style") or series.get("type", "")
        level = len(series.xpath("ancestor::ol | ancestor::ul"))
        self.marker = Marker(series, number, NUMERALS.get(kind, "1"), level)

    def text(self, text: str | None, context: Context) -> None:
        if not text:
            return
        text, position = CONTROL.sub("", text), 0
        for found in tex.find(text) if context.maths else ():
            self.words(text[position : found.start], context)
            position = found.end
            # IPython's Math and SymPy show a formula in this way.
            alone = text.startswith(r"$\displaystyle") and found.end == len(text.rstrip())
            if (found.display or (alone and self.open is None)) and context.role == "text":
                self.close()
                self.add(Formula(found.tex, True, context.style), context._replace(role="formula"))
                self.close()
            else:
                self.add(Formula(found.tex, False, context.style), context)
        self.words(text[position:], context)

    def words(self, text: str, context: Context) -> None:
        style = context.style
        if css.is_pale(style.color) and not (style.fill or context.fill):
            style = style._replace(color="")
        if context.role == "output":
            text = (text.lstrip("\n") if self.open is None else text).expandtabs()
        else:
            text = SPACES.sub(" ", text.replace(r"\$", "$") if context.maths else text)
            last = self.open.content[-1] if self.open else Text(" ")
            if isinstance(last, Text) and last.text.endswith((" ", "\n")):
                text = text.lstrip(" ")
            if self.marker and context.maths:
                text = re.sub(r"^\[([ xX])\] ", lambda box: "☐ " if box[1] == " " else "☑ ", text)
        linking = context.maths and not style.link and self.fragment.kind == "markdown"
        for place, piece in enumerate(WEB_ADDRESS.split(text) if linking else [text]):
            if piece:
                link = _uri(piece) if place % 2 else style.link
                self.add(Text(piece, style._replace(link=link)), context)

    def picture(self, element: Any, context: Context) -> None:
        source, words = element.get("src", "").strip(), element.get("alt", "")
        if REMOTE.match(source):
            is_badge = bool(words and context.style.link)  # Such as "Open in Colab".
            if is_badge:
                self.words(f"[{words}]", context)
            else:
                self.address(f"Picture “{words}”" if words else "Picture", source, context)
            message = f"the picture {source[:200]} is not fetched; save it as a file, and use that"
            note(self.fragment.origin, message, stops=self.study and not is_badge)
        elif source and (versions := self.load(source)):
            rules = self.declared(element)
            size = (css.points(rules.get(side) or element.get(side, "")) for side in SIDES)
            picture = pictures.sized(pictures.read(versions), *size)
            self.add(picture._replace(text=CONTROL.sub("", words), style=context.style), context)

    def load(self, source: str) -> dict[str, bytes]:
        if embedded := re.fullmatch(r"(?s)data:([^;,]*)([^,]*),(.*)", source):
            data = unquote_to_bytes(embedded[3])
            try:
                return {embedded[1]: b64decode(data + b"==") if "base64" in embedded[2] else data}
            except ValueError:
                raise InputError("a picture's data is damaged; paste it again") from None
        name = unquote(source)
        if name.startswith("attachment:"):
            if name not in self.fragment.files:
                raise InputError(f"the cell has no {name}; paste the picture again")
            return self.fragment.files[name]
        path = self.fragment.folder / unquote(re.sub(r"[?#].*", "", source)).replace("\\", "/")
        if not os.path.isfile(path):  # noqa: PTH113 (pathlib raises if the name is too long)
            if PREFLIGHT.get():
                return {}
            raise InputError(
                f"the picture {name} is missing; put it at {path}, or correct its name"
            )
        return {mimetypes.guess_type(path.name)[0] or "": read_bytes(path, pictures.LARGEST_FILE)}

    def medium(self, element: Any, context: Context) -> None:
        source = next(iter(element.xpath("descendant-or-self::*/@src | @data")), "")
        if not source or source.startswith(("data:", "about:")):
            raise InputError(
                f"this <{element.tag}> cannot be printed; show a picture in its place, "
                f"or tag the cell {Tag.NOTEBOOK_ONLY}"
            )
        note(self.fragment.origin, f"the <{element.tag}> {source[:200]} is printed as its address")
        self.address("Video" if element.tag == "video" else "Embedded", source, context)

    def address(self, what: str, source: str, context: Context) -> None:
        style = context.style._replace(link=_uri(source))
        self.add(Text(CONTROL.sub("", f"[{what} at {source}]"), style), context)

    def table(self, element: Any, context: Context) -> None:
        if self.marker:
            self.add(Text("\u00a0"), context)
        context = Context(context.style, maths=context.maths, fill=context.fill)
        for caption in element.findall("caption"):
            for block in paragraphs(self.blocks_of(caption, self.within(caption, context))):
                block.keep_with_next = True
                self.blocks.append(block)
        lines = [row for row in element.iter("tr") if not self.is_hidden(row)]
        places: list[dict[int, TableCell]] = [{} for _ in lines]
        for number, line in enumerate(lines):
            # pandas aligns its header's row to the right, whatever the columns hold.
            column, in_line = 0, self.within(line, context)._replace(align="")
            for each in line.iter("td", "th"):
                if self.is_hidden(each):
                    continue
                inner = self.within(each, in_line)
                content = list(paragraphs(self.blocks_of(each, inner)))
                cell = TableCell(content, each.tag == "th", inner.fill)
                while column in places[number]:
                    column += 1
                columns = range(column, column + _span(each, "colspan"))
                for row in places[number : number + _span(each, "rowspan")]:
                    row.update((place, cell) for place in columns if place not in row)
        count = max((max(row) + 1 for row in places if row), default=0)
        rows = [
            [row.get(place) or TableCell([]) for place in range(count)] for row in places if row
        ]
        heads = (line.getparent().tag == "thead" or line.find("td") is None for line in lines)
        header_rows = next((number for number, head in enumerate(heads) if not head), 1)
        # What stands in a table outside its cells, a browser shows above it.
        inside = "|".join(f"ancestor::{tag}" for tag in ("td", "th", "caption", "style", "script"))
        for text in element.xpath(f".//text()[not({inside})]"):
            self.text(text, context)
        self.close()
        if rows:
            self.blocks.append(_aligned(TableBlock(rows, min(header_rows, len(rows)))))


def _aligned(table: TableBlock) -> TableBlock:
    """Unless the writer chose, numbers go to the right and words to the left."""
    for row in table.rows[: table.header_rows]:
        for each in (each for a, b in pairwise(row) if a is b for each in a.paragraphs):
            each.align = each.align or "center"
    for column in zip(*table.rows, strict=True):
        body = [each for cell in column[table.header_rows :] for each in cell.paragraphs]
        side = "right" if all(NUMERIC.fullmatch(each.text) for each in body) else "left"
        for each in (each for cell in column for each in cell.paragraphs):
            each.align, each.fill, each.anchors = each.align or side, "", []
    return table


def _span(cell: Any, name: str) -> int:
    return min(max(_number(cell, name, 1), 1), 1000)


def _number(element: Any, name: str, default: int) -> int:
    given = element.get(name, "").strip()
    return int(given) if re.fullmatch("[0-9]{1,9}", given) else default
