"""Fit everything to the page, in the same way for both documents."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import cache, partial
from itertools import accumulate, pairwise
from math import ceil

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
)
from sum21lib.report.faults import as_source
from sum21lib.report.maths import mathml
from sum21lib.report.pictures import sized

SIZES = {"text": 11, "formula": 11, "rule": 11, "title": 19, "byline": 12, "caption": 9.5}
HEADING_SIZES = (13.5, 12, 11, 11, 11, 11)
CODE_SIZES = (8.5, 8, 7.5)
TABLE_SIZES = (9.5, 8.5)
"""Each is tried in turn, and past the last the lines wrap or the table is split."""
INLINE_CODE = 0.85
"""Of the size of the text around it."""
MONOSPACE = 0.603
MATHS_SIZE = 12
"""LibreOffice sets every formula in this size."""
SMALLEST_SCALE = 0.46
INDENT = 18
PADDING = 4.5
"""On each side of a cell, and of a shaded paragraph."""
TALLEST = 580
"""Of a picture or a formula, which no page break can part."""
HALF_PAGE = 330
CONTINUATION = "↪ "
SHORT_TABLE = 20
SEPARATORS = ",;_/&="
"""A long word breaks after one of these if it can, which leaves numbers whole."""
WORD = re.compile("[^ \n\ufffc\u2e80-\u9fff\uff00-\uffef]+|[^ \n]")
LINE = re.compile(r".*\S")
SYLLABLE = re.compile(f"[^ \n\ufffc{SEPARATORS}]+[{SEPARATORS}]*|[^ \n]")


def fit_to_page(blocks: Sequence[Block], width: float) -> Iterator[Block]:
    for block in blocks:
        if isinstance(block, TableBlock):
            yield from _tables(block, width)
            continue
        block = _fit(block, width, _size(block, room(block, width)))
        parts = [each for each in block.content if isinstance(each, Formula)]
        if block.role == "formula" and parts:
            yield replace(block, content=[parts[0]])
            yield from (replace(block, content=[p], anchors=[], marker=None) for p in parts[1:])
        else:
            yield block


def room(paragraph: Paragraph, width: float) -> float:
    return width - indent(paragraph) - (2 * PADDING if paragraph.fill else 0)


def scale(formula: Formula, room: float) -> float:
    """Below 1 if it must shrink to fit the page."""
    ems = min(room / max(mathml.width(formula.tree), 1), TALLEST / mathml.height(formula.tree))
    return ems / MATHS_SIZE


def within(picture: Picture, room: float) -> Picture:
    return sized(picture, min(picture.width, room, picture.width * TALLEST / picture.height))


def tall_picture(paragraph: Paragraph) -> Picture | None:
    """One that stands alone, and that could leave half a page empty by moving to the next."""
    match paragraph:
        case Paragraph([Picture() as picture], marker=None) if picture.height > HALF_PAGE:
            return picture
    return None


def color(style: Style) -> str:
    return style.color or ("0072B2" if style.link else "")


def indent(paragraph: Paragraph) -> float:
    return INDENT * min(max(paragraph.indent, 1 if paragraph.marker else 0), 10)


def _size(paragraph: Paragraph, width: float) -> float:
    if paragraph.role == "heading":
        return HEADING_SIZES[paragraph.level - 1]
    if not paragraph.is_listing:
        return SIZES[paragraph.role]
    longest = max(map(len, paragraph.text.split("\n"))) * MONOSPACE
    sizes = CODE_SIZES if paragraph.role == "output" else CODE_SIZES[:1]
    return next((size for size in sizes if longest * size <= width), sizes[0])


def _fit(paragraph: Paragraph, width: float, size: float) -> Paragraph:
    width = room(paragraph, width)
    content: list[Inline] = []
    for each in paragraph.content:
        if isinstance(each, Picture):
            content.append(within(each, width))
        elif isinstance(each, Formula):
            content += _formulas(each, width, paragraph.origin)
        else:
            content.append(each)
    fitted = replace(paragraph, content=content, size=size)
    return wrapped(fitted, width, LINE if paragraph.is_listing else WORD)


def _formulas(formula: Formula, room: float, origin: str) -> Sequence[Inline]:
    ems, trees, between = room / MATHS_SIZE, [formula.tree], " "
    if formula.display or formula.tree.find("mtable[@class='lines']") is not None:
        lines = mathml.displayed(deepcopy(formula.tree), ems)
        trees, between = mathml.in_parts(lines, HALF_PAGE / MATHS_SIZE * 0.7), "\n"
    elif mathml.width(formula.tree) > ems:
        trees = mathml.in_pieces(deepcopy(formula.tree), ems / 2)
    parts = [formula._replace(tree=tree) for tree in trees]
    if any(scale(each, room) < SMALLEST_SCALE for each in parts):
        cause = "a matrix or fraction is too large for the page at a size that can be read"
        return [as_source(formula, origin, f"{cause}; split it, or show it as a table")]
    return [each for part in parts for each in (Text(between, formula.style), part)][1:]


@cache
def _letter(letter: str) -> float:
    """In ems: the wider of Libertinus Serif and Times New Roman, a little rounded up."""
    for letters, width in ((" .,:;'|il\u00a0", 0.28), ("()[]-!fjtrI/", 0.36), ("mwMW%@—", 0.92)):
        if letter in letters:
            return width
    if unicodedata.east_asian_width(letter) in "WF":
        return 1.05
    if letter.isdigit() or letter in "_*$#?aceszvxyg":
        return 0.5
    return 0.55 if letter.islower() and letter.isascii() else 0.72


def _widths(each: Inline, paragraph: Paragraph, size: float) -> list[float]:
    """Of each letter, or of the whole if it is no text."""
    if not isinstance(each, Text):
        return [each.width if isinstance(each, Picture) else mathml.width(each.tree) * MATHS_SIZE]
    if each.style.code:
        size *= 1 if paragraph.is_listing else INLINE_CODE
        return [size * (MONOSPACE if letter < "\u2e80" else 1.05) for letter in each.text]
    size *= 1.08 if each.style.bold or paragraph.role in ("heading", "title") else 1
    return [size * _letter(letter) for letter in each.text]


def _measured(paragraph: Paragraph, size: float) -> tuple[str, Callable[[int, int], float]]:
    """Its letters, with one for each formula or picture, and the width of any stretch of them."""
    text = "".join(each.text if isinstance(each, Text) else "\ufffc" for each in paragraph.content)
    widths = (width for each in paragraph.content for width in _widths(each, paragraph, size))
    edges = list(accumulate(widths, initial=0.0))
    return text, lambda start, end: edges[end] - edges[start]


def wrapped(paragraph: Paragraph, room: float, unit: re.Pattern[str]) -> Paragraph:
    """With breaks in each WORD or LINE that is too wide. Code goes on under its own indent."""
    if len(paragraph.text) * paragraph.size * 1.2 < room:
        return paragraph
    text, width = _measured(paragraph, paragraph.size)
    letter, breaks = paragraph.size * MONOSPACE, {}
    for found in unit.finditer(text):
        if width(*found.span()) <= room + 0.01:
            continue
        lead = ""
        if paragraph.is_listing:
            spaces = len(found[0]) - len(found[0].lstrip(" "))
            lead = " " * min(spaces, int(room / letter / 2)) + CONTINUATION
        start, left = found.start(), room
        for place in range(start + 1, found.end()):
            if width(start, place + 1) > left + 0.01:
                start = _best_break(text, start, place)
                # One letter is spare, as the arrow may come from a wider font.
                breaks[start], left = f"\n{lead}", room - letter * (len(lead) + 1 if lead else 0)
    if not breaks:
        return paragraph
    content = list(_with_breaks(paragraph.content, breaks))
    return replace(paragraph, content=content, align=paragraph.align or "left")


def _best_break(text: str, start: int, end: int) -> int:
    """After a space if the line's second half has one, or else after a separator."""
    for marks in (" ", SEPARATORS):
        if (last := max(text.rfind(mark, (start + end) // 2, end) for mark in marks)) >= 0:
            return last + 1
    return end


def _with_breaks(content: Sequence[Inline], breaks: dict[int, str]) -> Iterator[Inline]:
    start = 0
    for each in content:
        letters = each.text if isinstance(each, Text) else "\ufffc"
        cuts = [place for place in range(1, len(letters)) if start + place in breaks]
        for begin, end in pairwise([0, *cuts, len(letters)]):
            if (inserted := breaks.get(start + begin)) and letters:
                yield Text(inserted, Style(code=each.style.code, color="808080"))
            yield each._replace(text=letters[begin:end]) if isinstance(each, Text) else each
        start += len(letters)


def _cell_widths(cell: TableCell, header: bool, size: float, page: float) -> tuple[float, float]:
    """The least width that leaves its words whole, and the width that leaves its lines whole."""
    least = most = 4.0
    for each in cell.paragraphs:
        text, width = _measured(each, size)
        for word in (SYLLABLE if header else WORD).finditer(text):
            limit = page / 2 if word[0] == "\ufffc" else page / 3
            least = max(least, min(width(*word.span()) + indent(each), limit))
        for line in LINE.finditer(text):
            most = max(most, width(*line.span()) + indent(each))
    if any(isinstance(part, Picture) for each in cell.paragraphs for part in each.content):
        least = min(least, page / 6)
    return least + 2 * PADDING + 1, most + 2 * PADDING + 1


def _column_bounds(table: TableBlock, size: float, page: float) -> tuple[list[float], list[float]]:
    least, most = [0.0] * len(table.rows[0]), [0.0] * len(table.rows[0])
    for number, row in enumerate(table.rows):
        spanned = Counter(row)
        for column, cell in enumerate(row):
            low, high = _cell_widths(cell, number < table.header_rows, size, page)
            least[column] = max(least[column], low / spanned[cell], 2 * PADDING + 4)
            most[column] = max(most[column], high / spanned[cell], least[column])
    return least, most


def _tables(table: TableBlock, page: float) -> Iterator[Block]:
    """Columns that cannot share a page go on in further tables, which repeat the rows' labels."""
    for size in TABLE_SIZES:
        least, most = _column_bounds(table, size, page)
        if sum(least) <= page:
            break
    body = table.rows[table.header_rows :] or table.rows
    labels = next((n for n in range(1, len(least)) if not all(row[n].header for row in body)), 1)
    while labels and sum(least[:labels]) > page * 0.45:
        labels -= 1
    for number, columns in enumerate(_column_groups(least, labels, page)):
        if number:
            yield Paragraph([Text("(continued)")], "caption", keep_with_next=True, size=size)
        rows = [[row[column] for column in columns] for row in table.rows]
        widths = _column_widths([least[n] for n in columns], [most[n] for n in columns], page)
        part = TableBlock(rows, table.header_rows, widths)
        yield part.mapped(partial(_fit_in_cell, size=size))


def _fit_in_cell(paragraph: Paragraph, width: float, size: float) -> Paragraph:
    return _fit(paragraph, width - 2 * PADDING, size)


def _column_groups(least: Sequence[float], labels: int, page: float) -> list[list[int]]:
    free = page - sum(least[:labels])
    rest = sum(least[labels:])
    even = min(free, rest / ceil(rest / free) + max(least[labels:])) if rest else free
    groups, used = [list(range(labels))], 0.0
    for column in range(labels, len(least)):
        if used and used + least[column] > even + 0.01:
            groups.append(list(range(labels)))
            used = 0
        groups[-1].append(column)
        used += least[column]
    return groups


def _column_widths(least: Sequence[float], most: Sequence[float], page: float) -> list[float]:
    """The columns that lack little get all of it, so that only long texts wrap."""
    widths, spare = list(least), page - sum(least)
    order = sorted(range(len(least)), key=lambda column: most[column] - least[column])
    for done, column in enumerate(order):
        extra = min(most[column] - least[column], spare / (len(order) - done))
        widths[column] += extra
        spare -= extra
    return widths


def is_short(table: TableBlock) -> bool:
    """Whether it should stay on one page, which it surely fits."""
    if (lines := len(table.rows)) > SHORT_TABLE:
        return False
    for each in paragraphs([table]):
        lines += each.text.count("\n") + len(each.text) // 30
        lines += sum(int(part.height / 10) for part in each.content if isinstance(part, Picture))
    return lines <= SHORT_TABLE
