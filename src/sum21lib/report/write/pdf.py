"""Write the PDF with Typst."""

import gc
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from sum21lib.errors import InputError
from sum21lib.report import typesetter
from sum21lib.report.blocks import (
    Block,
    Formula,
    Inline,
    Paragraph,
    Picture,
    Style,
    TableBlock,
    TableCell,
    Text,
    paragraphs,
    with_inlines,
)
from sum21lib.report.document_settings import MARGIN, DocumentSettings
from sum21lib.report.faults import GAP, as_source, gap, note
from sum21lib.report.maths import mathml
from sum21lib.report.maths.typst import string, written
from sum21lib.report.write import layout

SPACING = {"heading": (1.5, 0.9), "title": (0, 1.2), "byline": (0.75, 0.75), "caption": (1, 1.6)}
"""Above and below, in ems."""
CENTRED = ("title", "byline", "caption", "formula")
LONG_TABLE = 5000
"""In cells."""
ROWS_AT_ONCE = 50
LOOKALIKES = dict(zip("✅❌⭐❗❓➕➖⬛⬜。、【】", "✔✘★!?+−■□.,[]", strict=True))


def write_pdf(blocks: Sequence[Block], settings: DocumentSettings, justify: bool) -> bytes:
    blocks = _with_fallbacks(blocks, settings)
    try:
        return _compiled(blocks, settings, justify)
    except InputError:
        # Typst knows nothing of cells, so look for the pieces that it refuses.
        pieces = {each: part for part in paragraphs(blocks) for each in part.content}
        alone = [replace(part, content=[each], anchors=[]) for each, part in pieces.items()]
        substitutes = dict(_substitutes(alone, settings))
        blocks = with_inlines(blocks, lambda each: substitutes.get(each, each))
        return _compiled(_with_fallbacks(blocks, settings), settings, justify)


def _compiled(blocks: Sequence[Block], settings: DocumentSettings, justify: bool) -> bytes:
    writer = _TypstWriter(settings.text_width)
    width, height = settings.page
    inputs = {
        "title": settings.title or "",
        "author": settings.author,
        "width": width,
        "height": height,
    }
    inputs |= {"margin": MARGIN, "padding": layout.PADDING, "justify": justify}
    fitted = list(layout.fit_to_page(blocks, writer.width))
    source = Path(__file__).with_name("paper.typ").read_text()
    source += "\n".join(map(writer.block, fitted, [*fitted[1:], None]))
    given = {name: str(value) for name, value in inputs.items()}
    return typesetter.compiled(source, given, writer.files, settings.fonts)


def _substitutes(
    pieces: Sequence[Paragraph], settings: DocumentSettings
) -> Iterator[tuple[Inline, Inline]]:
    """Each of these paragraphs holds one piece. Halving them finds those at fault."""
    try:
        unlinked = with_inlines(pieces, lambda each: each._replace(style=Style()))
        _compiled(unlinked, settings, justify=False)
    except InputError as error:
        if len(pieces) > 1:
            yield from _substitutes(pieces[: len(pieces) // 2], settings)
            yield from _substitutes(pieces[len(pieces) // 2 :], settings)
            return
        for piece in pieces:
            [each] = piece.content
            if isinstance(each, Formula):
                yield each, as_source(each, piece.origin, str(error))
            elif isinstance(each, Picture):
                yield each, gap(piece.origin, f"the PDF cannot hold this picture; {error}")
            else:
                note(piece.origin, str(error), stops=True)
                yield each, Text(re.sub("[^\0-\u017f]", "□", each.text), GAP)


def _with_fallbacks(blocks: Sequence[Block], settings: DocumentSettings) -> Sequence[Block]:
    """An emoji that no font has is printed by its name, and any other such character as a box."""
    texts = [
        each.text for part in paragraphs(blocks) for each in part.content if isinstance(each, Text)
    ]
    letters = sorted(set(re.findall("[^\0-\u017f]", "".join(texts))))
    names = {
        each: _fallback(each) for each in typesetter.undrawable("".join(letters), settings.fonts)
    }
    if not names:
        return blocks
    # One warning for each kind is enough, since one font may cure them all.
    for boxes, shown in ((True, "boxes"), (False, "their names or like signs")):
        if lost := [each for each in names if (names[each] == "□") == boxes]:
            origin = next(each.origin for each in paragraphs(blocks) if {*each.text} & {*lost})
            listed = " ".join(lost[:12]) + (" …" if lost[12:] else "")
            message = f"no font here has {listed}, so from here on the PDF shows {shown}"
            note(origin, f"{message}; {typesetter.FONT_ADVICE}", stops=boxes)
    table = str.maketrans(names)

    def drawable(each: Inline) -> Inline:
        return each._replace(text=each.text.translate(table)) if isinstance(each, Text) else each

    return with_inlines(blocks, drawable)


def _fallback(letter: str) -> str:
    plain = unicodedata.normalize("NFKC", letter)  # As for a full-width comma.
    if letter in LOOKALIKES or plain.isascii():
        return LOOKALIKES.get(letter, plain)
    if unicodedata.category(letter) in ("So", "Sk", "Me"):
        return f"[{unicodedata.name(letter).lower()}]"
    return "□"


def _color(shade: str) -> str:
    return f'rgb("{shade}")' if shade else "none"


def _flag(value: bool) -> str:
    return str(value).lower()


class _TypstWriter:
    def __init__(self, width: float) -> None:
        self.width = width
        self.files: dict[str, bytes] = {}

    def block(self, block: Block, after: Block | None) -> str:
        if isinstance(block, TableBlock):
            return self.table(block)
        above, below = SPACING.get(block.role, (1.1, 1.1))
        if block.role == "caption" and block.keep_with_next:
            above, below = below, 0.8
        elif block.role in ("title", "byline") and getattr(after, "role", "") != "byline":
            below = 25 / block.size
        elif block.marker:
            above, below = 0.75, 0.75 if getattr(after, "marker", None) else below
        sticky = _flag(block.keep_with_next or block.role == "heading")
        options = f"above: {above}em, below: {below}em, sticky: {sticky}"
        if (picture := layout.tall_picture(block)) is None:
            return self.paragraph(block, self.width, options)
        # The caption must fit under it, at about 90 letters to a line.
        caption = after.text if block.keep_with_next and isinstance(after, Paragraph) else ""
        reserved = 30 + 13 * (len(caption) // 90) if caption else 1
        least = min(0.7 * picture.height, layout.HALF_PAGE - 30)
        sizes = f"{picture.height:.2f}pt, {least:.2f}pt, {reserved}pt"
        body = "".join(f"#metadata(none)<{anchor}>" for anchor in block.anchors)
        body += f"#align({block.align or 'left'}, {self.picture(picture, '100%')})"
        return f"#tall({sizes}, {options})[{body}]"

    def paragraph(self, each: Paragraph, width: float, options: str) -> str:
        if each.role == "rule":
            return "#line(length: 100%, stroke: 0.4pt)"
        body = "".join(
            f"#{self.inline(part, each, layout.room(each, width))};" for part in each.content
        )
        if each.number:
            body = f"#{string(each.label)};{body}"
        if each.role == "caption":
            body = f"#box(align(left)[{body}])"
        elif each.role in ("title", "heading"):
            body = f"#headline({each.level})[{body}]"
        body = "".join(f"#metadata(none)<{anchor}>" for anchor in each.anchors) + body
        side = (
            "center"
            if each.role in CENTRED
            else each.align or ("auto" if each.role == "text" else "left")
        )
        options += f", size: {each.size}pt, side: {side}, indent: {layout.indent(each)}pt"
        options += f", quoted: {_flag(each.quoted)}, fill: {_color(each.fill)}"
        if each.is_listing:
            options += ", leading: 0.5em"
        if each.marker:
            _, number, numerals, _ = each.marker
            label = '"•"' if number is None else f'numbering("{numerals}.", {number})'
            options += f", marker: {label}"
        return f"#paragraph({options})[{body}]"

    def inline(self, each: Inline, paragraph: Paragraph, room: float) -> str:
        style = each.style
        if isinstance(each, Picture):
            done = f"box({self.picture(each, f'{each.height:.2f}pt')})"
        elif isinstance(each, Formula):
            done = _formula(each, paragraph, room)
        else:
            done = _text(each, paragraph)
        if shade := layout.color(style):
            done = f"text(fill: {_color(shade)}, {done})"
        if style.link:
            target = f"<{style.link[1:]}>" if style.link[0] == "#" else string(style.link[:2000])
            done = f"link({target}, {done})"
        return done

    def picture(self, each: Picture, height: str) -> str:
        name = f"{len(self.files)}.{'svg' if each.svg else each.suffix}"
        self.files[name] = each.svg or each.bitmap
        size = f'width: {each.width:.2f}pt, height: {height}, fit: "contain"'
        return f'image("{name}", {size}, alt: {string(each.text) if each.text else "none"})'

    def table(self, table: TableBlock) -> str:
        head = "".join(self.row(table, number) for number in range(table.header_rows))
        head = head and f"table.header({head} table.hline(stroke: 0.4pt)),"
        body = range(table.header_rows, len(table.rows))
        if len(body) * len(table.widths) > LONG_TABLE and _is_plain(table):
            gc.collect()  # The DOCX's copy of it is garbage, whose memory Typst can use.
            groups = (body[at : at + ROWS_AT_ONCE] for at in range(0, len(body), ROWS_AT_ONCE))
            rows = "\n".join(self.rows_as_one(table, group) for group in groups)
        else:
            rows = "\n".join(self.row(table, number) for number in body)
        widths = "".join(f"{width:.2f}pt," for width in table.widths)
        return f"#sheet({_flag(layout.is_short(table))}, columns: ({widths}), {head}\n{rows})"

    def row(self, table: TableBlock, number: int) -> str:
        return "".join(self.cell(*span, number < table.header_rows) for span in table.spans(number))

    def rows_as_one(self, table: TableBlock, numbers: range) -> str:
        """Typst needs much memory for a cell and little for a line, so a column is one cell."""
        columns: list[list[Inline]] = [[] for _ in table.widths]
        looks = [Paragraph([], align="left", size=layout.TABLE_SIZES[-1]) for _ in columns]
        for number in numbers:
            row = [Paragraph([]) for _ in columns]
            for place, (cell, down, _, width) in enumerate(table.spans(number)):
                if down and cell.paragraphs:
                    looks[place] = cell.paragraphs[0]
                    row[place] = layout.wrapped(
                        looks[place], width - 2 * layout.PADDING, layout.LINE
                    )
            breaks = [each.text.count("\n") for each in row]
            for column, each, own in zip(columns, row, breaks, strict=True):
                style = each.content[-1].style if each.content else Style()
                column += [*each.content, Text("\n" * (1 + max(breaks) - own), style)]
        cells = []
        for column, look in zip(columns, looks, strict=True):
            runs = groupby(column, lambda each: each.style)
            texts = (Text("".join(each.text for each in run), style) for style, run in runs)
            body = "".join(f"#{self.inline(each, look, 0)};" for each in texts)
            cells.append(f"lines({look.size}pt, {look.align})[{body}],")
        return "".join(cells)

    def cell(self, cell: TableCell, down: int, across: int, width: float, header: bool) -> str:
        room = width - 2 * layout.PADDING
        content = "".join(self.paragraph(each, room, "spacing: 0.8em") for each in cell.paragraphs)
        look = f"align: {'bottom' if header else 'top'}, fill: {_color(cell.fill)}"
        return f"table.cell(rowspan: {down}, colspan: {across}, {look})[{content}]," if down else ""


def _is_plain(table: TableBlock) -> bool:
    """Whether each cell of its body is a piece of text in one column, on no colour."""
    return all(
        len(set(row)) == len(row)
        and not cell.fill
        and len(cell.paragraphs) <= 1
        and all(isinstance(each, Text) for part in cell.paragraphs for each in part.content)
        for row in table.rows[table.header_rows :]
        for cell in row
    )


def _formula(each: Formula, paragraph: Paragraph, room: float) -> str:
    done = written(each.tree)
    if paragraph.role == "formula":
        done = f"$ {done} $"
    elif mathml.width(each.tree) < 15 and each.tree.find(".//mtable") is None:
        done = f"box(${done}$)"  # It stays on one line. A box would lift a matrix off that line.
    else:
        done = f"${done}$"
    if layout.scale(each, room) > 1.15:
        return done
    return f"shrunk({done}, {room:.1f}pt, {layout.TALLEST}pt)"


def _text(each: Text, paragraph: Paragraph) -> str:
    style, done = each.style, string(each.text)
    if style.code:
        done = f"mono(size: {1 if paragraph.is_listing else layout.INLINE_CODE}em, {done})"
    calls = {"strong": style.bold, "emph": style.italic, "underline": style.underline}
    for call, wanted in (calls | {"strike": style.strike, style.script: style.script}).items():
        done = f"{call}({done})" if wanted else done
    return f"highlight(fill: {_color(style.fill)}, {done})" if style.fill else done
