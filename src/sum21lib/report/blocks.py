"""A document between its reading and its writing: a flat list of paragraphs and tables."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, NamedTuple


class Style(NamedTuple):
    bold: bool = False
    italic: bool = False
    code: bool = False
    underline: bool = False
    strike: bool = False
    script: str = ""
    """sub or super."""
    color: str = ""
    """Six hexadecimal digits, as is each `fill`."""
    fill: str = ""
    link: str = ""
    reference: bool = False
    """The text is the label, such as "Figure 3", of the caption to which the link leads."""


class Text(NamedTuple):
    text: str
    style: Style = Style()


class Formula(NamedTuple):
    text: str
    """TeX."""
    display: bool
    style: Style = Style()
    tree: Any = None
    """MathML."""


class Picture(NamedTuple):
    bitmap: bytes
    suffix: str
    width: float
    """In points, as are all lengths."""
    height: float
    svg: bytes = b""
    text: str = ""
    """For those who cannot see it."""
    style: Style = Style()


Inline = Text | Formula | Picture


class Marker(NamedTuple):
    series: object
    """The same for all items of one list."""
    number: int | None
    """None for a bullet."""
    numerals: str = "1"
    """1, a, A, i or I."""
    level: int = 0
    """How many lists are around this one."""


@dataclass(slots=True)
class Paragraph:
    content: list[Inline]
    role: str = "text"
    """text, title, byline, heading, caption, code, output, formula or rule."""
    level: int = 0
    """Of a heading."""
    align: str = ""
    indent: int = 0
    marker: Marker | None = None
    quoted: bool = False
    fill: str = ""
    anchors: list[str] = field(default_factory=list)
    series: str = ""
    """Figure or Table, for a numbered caption, whose name is its first anchor."""
    number: str = ""
    keep_with_next: bool = False
    size: float = 0
    origin: str = ""
    """Where a user finds it, such as "td0.ipynb, cell 4"."""

    @property
    def text(self) -> str:
        return "".join(each.text for each in self.content)

    @property
    def is_listing(self) -> bool:
        return self.role in ("code", "output")

    @property
    def label(self) -> str:
        return f"{self.series} {self.number}: " if self.series else f"{self.number} "


@dataclass(eq=False, slots=True)
class TableCell:
    paragraphs: list[Paragraph]
    header: bool = False
    fill: str = ""


@dataclass
class TableBlock:
    rows: list[list[TableCell]]
    """A cell that spans several places stands in each."""
    header_rows: int
    widths: list[float] = field(default_factory=list)

    def mapped(self, change: Callable[[Paragraph, float], Paragraph]) -> "TableBlock":
        """`change` also gets the width of the paragraph's cell."""
        new = {
            cell: replace(cell, paragraphs=[change(each, width) for each in cell.paragraphs])
            for number in range(len(self.rows))
            for cell, _, _, width in self.spans(number)
        }
        return replace(self, rows=[[new[cell] for cell in row] for row in self.rows])

    def spans(self, row: int) -> Iterator[tuple[TableCell, int, int, float]]:
        """A row's cells: how many rows each fills (0 if it began above), columns, and width."""
        for cell, run in groupby(range(len(self.rows[row])), self.rows[row].__getitem__):
            column, *others = run
            down = 0
            if not row or self.rows[row - 1][column] is not cell:
                while row + down < len(self.rows) and self.rows[row + down][column] is cell:
                    down += 1
            yield cell, down, 1 + len(others), sum(self.widths[column : column + 1 + len(others)])


Block = Paragraph | TableBlock


def with_inlines(blocks: Iterable[Block], change: Callable[[Inline], Inline]) -> list[Block]:
    def changed(paragraph: Paragraph, _: float = 0) -> Paragraph:
        return replace(paragraph, content=list(map(change, paragraph.content)))

    return [
        each.mapped(changed) if isinstance(each, TableBlock) else changed(each) for each in blocks
    ]


def paragraphs(blocks: Iterable[Block]) -> Iterator[Paragraph]:
    """Those in tables too, in reading order."""
    for block in blocks:
        if isinstance(block, Paragraph):
            yield block
        else:
            for cell in dict.fromkeys(cell for row in block.rows for cell in row):
                yield from cell.paragraphs
