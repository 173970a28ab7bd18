"""Write the DOCX, with Word's own styles, lists, tables, captions and equations."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from functools import lru_cache
from io import BytesIO
from itertools import count
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from docx.enum.table import WD_TABLE_ALIGNMENT
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.oxml.shape import CT_Inline
from docx.shared import Pt, RGBColor, Twips
from docx.text.font import Font
from docx.text.parfmt import ParagraphFormat

from sum21lib.errors import InputError
from sum21lib.report import pictures
from sum21lib.report.blocks import (
    Block,
    Formula,
    Inline,
    Marker,
    Paragraph,
    Picture,
    Style,
    TableBlock,
)
from sum21lib.report.document_settings import DocumentSettings
from sum21lib.report.faults import as_source
from sum21lib.report.maths import omml, typst
from sum21lib.report.write import layout, word_styles
from sum21lib.report.write.word_styles import element, field

ROLES = {"title": "Title", "byline": "Author", "caption": "Caption"}
ROLES |= {"code": "Source Code", "output": "Source Code"}
NUMERALS = {"1": "decimal", "a": "lowerLetter", "A": "upperLetter"}
NUMERALS |= {"i": "lowerRoman", "I": "upperRoman"}
PLAIN = Style()
LIST_LEVELS = 9
TALLEST_PICTURE = 400
"""Where Word will break the pages is unknown, so no picture may take half of one."""


def write_docx(blocks: Sequence[Block], settings: DocumentSettings) -> bytes:
    writer = _DocxWriter(settings)
    for block in layout.fit_to_page(blocks, settings.text_width):
        if isinstance(block, TableBlock):
            writer.table(block)
        else:
            writer.append(writer.paragraph(block, settings.text_width))
        # Word joins two tables, or two shaded listings, that touch.
        if isinstance(block, TableBlock) or (block.fill and block.is_listing):
            writer.append(element("p", element("pPr", element("pStyle", val="Separator"))))
    writer.document.save(saved := BytesIO())
    return _with_fixed_dates(saved)


def _with_fixed_dates(package: BytesIO) -> bytes:
    with ZipFile(package) as dated, ZipFile(fixed := BytesIO(), "w") as archive:
        for name in dated.namelist():
            entry = ZipInfo(name, word_styles.FIXED_DATE.timetuple()[:6])
            packing = ZIP_STORED if "/media/" in name else ZIP_DEFLATED
            archive.writestr(entry, dated.read(name), packing)
    return fixed.getvalue()


def _shading(fill: str) -> Any:
    return element("shd", val="clear", color="auto", fill=fill)


def _line(side: str, eighths: int, color: str = "000000", space: int = 0) -> Any:
    return element(side, val="single", sz=eighths, space=space, color=color)


def _run(text: str, style: Style = PLAIN, size: float = 0) -> Any:
    run = deepcopy(_empty_run(style, size))
    for number, line in enumerate(text.split("\n")):
        if number:
            run.append(element("br"))
        run.add_t(line)
    return run


# A long table has thousands of like runs, paragraphs and cells, which are quicker to copy.
@lru_cache(maxsize=1000)
def _empty_run(style: Style, size: float) -> Any:
    font = Font(run := element("r"))
    name = word_styles.MONOSPACE if style.code else ""
    word_styles.set_font(font, name, size, style.bold, style.italic)
    font.strike, font.underline = style.strike or None, style.underline or None
    if color := layout.color(style):
        font.color.rgb = RGBColor.from_string(color)
    if style.fill:
        run.rPr.append(_shading(style.fill))
    if style.script:
        run.rPr.append(element("vertAlign", val=f"{style.script}script"))
    return run


@lru_cache(maxsize=1000)
def _empty_paragraph(style: str, keep: bool, align: str, border: str, fill: str) -> Any:
    form = ParagraphFormat(paragraph := element("p"))
    paragraph.style = style.replace(" ", "")
    form.keep_with_next = keep or None
    if border:
        line = _line("left", 16, "C8C8C8", 8) if border == "left" else _line("bottom", 4)
        paragraph.pPr.append(element("pBdr", line))
    if fill:
        paragraph.pPr.append(_shading(fill))
    if align:
        form.alignment = WD_ALIGN_PARAGRAPH.from_xml(align)
    return paragraph


@lru_cache(maxsize=1000)
def _empty_cell(width: float, down: int, across: int, fill: str, header: bool, ruled: bool) -> Any:
    cell = element("tc")
    cell.width, cell.grid_span = Pt(width), across
    if down != 1:
        cell.vMerge = "restart" if down else "continue"
    if ruled:
        cell.tcPr.append(element("tcBorders", _line("bottom", 4)))
    if fill:
        cell.tcPr.append(_shading(fill))
    if header:
        cell.tcPr.append(element("vAlign", val="bottom"))
    return cell


class _DocxWriter:
    def __init__(self, settings: DocumentSettings) -> None:
        self.document = word_styles.blank_document(settings)
        self.append = self.document.sections[0]._sectPr.addprevious
        self.ids = count(1)
        self.lists: dict[object, tuple[int, int | None]] = {}
        """Each one's id in Word, and the number of its last item."""

    def paragraph(self, each: Paragraph, width: float, in_table: bool = False) -> Any:
        plain = "Table Text" if in_table else "List Paragraph" if each.marker else "Body Text"
        style = f"Heading {each.level}" if each.role == "heading" else ROLES.get(each.role, plain)
        align = "center" if each.role == "formula" else each.align
        border = "left" if each.quoted else "bottom" if each.role == "rule" else ""
        made = deepcopy(_empty_paragraph(style, each.keep_with_next, align, border, each.fill))
        if layout.indent(each):
            ParagraphFormat(made).left_indent = Pt(layout.indent(each))
        if each.marker:
            ParagraphFormat(made).first_line_indent = Pt(-layout.INDENT)
            place = made.pPr.get_or_add_numPr()
            place.get_or_add_ilvl().val = min(each.marker.level, LIST_LEVELS - 1)
            place.get_or_add_numId().val = self.list_id(each.marker)
        made.extend(self.label(each))
        if (picture := layout.tall_picture(each)) and picture.height > TALLEST_PICTURE:
            each = replace(each, content=[pictures.sized(picture, height=TALLEST_PICTURE)])
        size = 0 if each.size == word_styles.STYLES[style][0] else each.size
        for part in each.content:
            made.extend(self.inline(part, each, size, layout.room(each, width)))
        return made

    def label(self, each: Paragraph) -> list[Any]:
        """A caption's bookmark holds just "Figure 3", since a reference shows what it holds."""
        label = []
        if each.series:
            number = field(f"SEQ {each.series} \\* ARABIC", _run(each.number))
            label = [_run(f"{each.series} "), *number]
        for anchor, mark in zip(each.anchors, self.ids, strict=False):
            label.insert(0, element("bookmarkStart", id=mark, name=anchor))
            label.append(element("bookmarkEnd", id=mark))
        if each.number:
            label.append(_run(": " if each.series else each.label))
        return label

    def list_id(self, marker: Marker) -> int:
        """A list gets a definition of its own, and another wherever its numbers jump."""
        known, last = self.lists.get(marker.series, (0, None))
        if not known or (last is not None and marker.number != last + 1):
            definition = element("abstractNum", abstractNumId=(name := next(self.ids)))
            for level in range(LIST_LEVELS):
                kind, label = NUMERALS[marker.numerals], f"%{level + 1}."
                if marker.number is None:
                    kind, label = "bullet", "•"
                start = marker.number if level == marker.level and marker.number is not None else 1
                indent = element(
                    "ind", left=20 * layout.INDENT * (level + 1), hanging=20 * layout.INDENT
                )
                look = (
                    element("numFmt", val=kind),
                    element("lvlText", val=label),
                    element("pPr", indent),
                )
                definition.append(element("lvl", element("start", val=start), *look, ilvl=level))
            numbering = self.document.part.numbering_part.element
            numbering.insert(0, definition)
            numbering.append(element("num", element("abstractNumId", val=name), numId=name))
            known = name
        self.lists[marker.series] = known, marker.number
        return known

    def inline(self, each: Inline, paragraph: Paragraph, size: float, room: float) -> list[Any]:
        style = each.style
        if isinstance(each, Formula):
            return self.formula(each, paragraph, room)
        if isinstance(each, Picture):
            run = self.picture(each)
        elif paragraph.is_listing:
            run = _run(each.text, style._replace(code=False), size)
        else:
            run = _run(
                each.text, style, paragraph.size * layout.INLINE_CODE if style.code else size
            )
        if style.reference:
            return field(f"REF {style.link[1:]} \\h \\* MERGEFORMAT", run)
        if style.link.startswith("#"):
            return [element("hyperlink", run, anchor=style.link[1:])]
        if style.link:
            link = element("hyperlink", run)
            link.rId = self.document.part.relate_to(style.link, RELATIONSHIP_TYPE.HYPERLINK, True)
            return [link]
        return [run]

    def formula(self, each: Formula, paragraph: Paragraph, room: float) -> list[Any]:
        if layout.scale(each, room + 1) < 1:
            # LibreOffice can neither shrink an equation nor break it.
            try:
                drawn = pictures.drawn(f"#pad(2pt, $ {typst.written(each.tree)} $)")
            except InputError as error:
                return [_run(*as_source(each, paragraph.origin, str(error)))]
            return [self.picture(layout.within(drawn, room)._replace(text=each.text))]
        equation = omml.equation(each.tree, paragraph.size, each.style.color)
        displayed = parse_xml(f"<m:oMathPara {nsdecls('m', 'w')}>{equation}</m:oMathPara>")
        if paragraph.role == "formula":
            return [displayed]
        # An equation that has its paragraph to itself would be centred.
        return [displayed[0], _run("\u200b")] if len(paragraph.content) == 1 else [displayed[0]]

    def picture(self, each: Picture) -> Any:
        size = Pt(max(each.width, 0.1)), Pt(max(each.height, 0.1))
        # `add_picture` would search the whole document for a free id each time.
        relation, image = self.document.part.get_or_add_image(BytesIO(each.bitmap))
        drawing: Any = CT_Inline.new_pic_inline(next(self.ids), relation, image.filename, *size)
        # LibreOffice would otherwise give it a margin.
        drawing.attrib.update(dict.fromkeys(("distT", "distB", "distL", "distR"), "0"))
        drawing.docPr.set("descr", each.text)
        return element("r", element("drawing", drawing))

    def table(self, table: TableBlock) -> None:
        made = self.document.add_table(0, len(table.widths))
        made.alignment, made.autofit = WD_TABLE_ALIGNMENT.CENTER, False
        for column, width in zip(made.columns, table.widths, strict=True):
            column.width = Twips(int(20 * width))  # Rounded up, they could overstep the margin.
        sides = (
            element(side, w=Pt(layout.PADDING).twips, type="dxa") for side in ("left", "right")
        )
        fixed = made._tbl.tblPr.tblLayout
        fixed.addprevious(element("tblBorders", _line("top", 8), _line("bottom", 8)))
        fixed.addnext(element("tblCellMar", *sides))
        short = layout.is_short(table)
        for number in range(len(table.rows)):
            self.fill_row(made._tbl.add_tr(), table, number, short)

    def fill_row(self, row: Any, table: TableBlock, number: int, short: bool) -> None:
        header, ruled = number < table.header_rows, number + 1 == table.header_rows
        keep = (short or header) and number < len(table.rows) - 1
        if short:
            row.get_or_add_trPr().append(element("cantSplit"))
        if header:
            row.get_or_add_trPr().append(element("tblHeader"))
        for cell, down, across, width in table.spans(number):
            row.append(made := deepcopy(_empty_cell(width, down, across, cell.fill, header, ruled)))
            for each in (cell.paragraphs if down else []) or [Paragraph([])]:
                each.keep_with_next = keep
                made.append(self.paragraph(each, width - 2 * layout.PADDING, in_table=True))
