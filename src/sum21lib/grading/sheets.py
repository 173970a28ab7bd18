"""Rows to and from a workbook or CSV. What students named or typed stays text."""

import csv
import re
from collections.abc import Mapping, Sequence
from io import BytesIO, StringIO
from math import isfinite
from pathlib import Path
from typing import Any

from sum21lib.errors import InputError
from sum21lib.games.tables.cells import text_of
from sum21lib.games.tables.formats import csv_rows, opening
from sum21lib.support.outputs import save
from sum21lib.support.reading import read_bytes, read_text

Row = dict[str, Any]
Rows = Sequence[Mapping[str, Any]]
Sheets = Mapping[str, tuple[Rows, Sequence[str]]]
LARGEST_SHEET = 50_000_000
WIDEST = 60
SUFFIXES = (".xlsx", ".csv")
HIDDEN = ("strategy", "fingerprint", "by_rubric")
"""Columns that are there for the next run, and not for the reader."""


def read_sheets(path: Path) -> dict[str, list[list[str]]]:
    """The cells as text, by the sheet's name. A CSV file is one sheet."""
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        from python_calamine import load_workbook

        data = read_bytes(path, LARGEST_SHEET)
        with opening(str(path)), load_workbook(BytesIO(data)) as book:
            sheets = (book.get_sheet_by_name(x, load_merged_cells=False) for x in book.sheet_names)
            return {x.name: [[*map(_text, row)] for row in x.to_python()] for x in sheets}
    with opening(str(path)):
        rows = list(csv_rows(read_text(path, LARGEST_SHEET)))
    # An apostrophe keeps a spreadsheet from taking text for a formula.
    return {"": [[re.sub(r"^'(?=\s*[-=+@])", "", cell) for cell in row] for row in rows]}


def _text(cell: Any) -> str:
    return text_of(cell) if isinstance(cell, float) else str(cell)


def check_sheet(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"the sheet's name must end in {' or '.join(SUFFIXES)}, not {path}")


def write_sheet(path: Path, rows: Rows, columns: Sequence[str]) -> None:
    is_csv = path.suffix.lower() == ".csv"
    save(path, csv_bytes(rows, columns) if is_csv else xlsx_bytes({"Grades": (rows, columns)}))


def printable(text: str) -> str:
    """Control characters would corrupt a workbook, and steer a terminal."""
    return text if text.isprintable() else "".join(x if x.isprintable() else "\ufffd" for x in text)


def xlsx_bytes(sheets: Sheets, earlier: Path | None = None, shown: str = "") -> bytes:
    """The other sheets of an `earlier` workbook follow these. It opens at the one `shown`."""
    from openpyxl import Workbook, load_workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
    from openpyxl.styles import Font

    with opening(str(earlier)):
        book = load_workbook(earlier) if earlier else Workbook()
    for sheet in book.worksheets:
        sheet.sheet_view.tabSelected = False
        if sheet.title in sheets or not earlier:
            book.remove(sheet)
    for place, (title, (rows, columns)) in enumerate(sheets.items()):
        sheet = book.create_sheet(title, place)
        sheet.freeze_panes = "B2"
        for column, name in enumerate(columns, 1):
            heading = sheet.cell(1, column, name)
            heading.font, heading.data_type, width = Font(bold=True), "s", len(name) + 2
            for line, row in enumerate(rows, 2):
                value = row.get(name)
                if isinstance(value, float) and not isfinite(value):
                    value = str(value)  # A workbook has no such number.
                if isinstance(value, str):
                    value = ILLEGAL_CHARACTERS_RE.sub("\ufffd", value)
                    sheet.cell(line, column, value).data_type = "s"  # Or =1+1 would be a formula.
                    width = max(width, len(value))
                elif isinstance(value, float) and round(value, 2) != value:
                    form = "0.0" if name.endswith(("score", "low", "found")) else "0.000000"
                    sheet.cell(line, column, value).number_format = form
                elif value is not None:
                    sheet.cell(line, column, value)
            size = sheet.column_dimensions[heading.column_letter]
            size.width, size.hidden = min(max(width, 9), WIDEST) + 2, name in HIDDEN
        sheet.auto_filter.ref = sheet.dimensions
    book.active = book[shown] if shown else 0
    book.save(file := BytesIO())
    return file.getvalue()


def csv_bytes(rows: Rows, columns: Sequence[str]) -> bytes:
    """Excel needs the byte-order mark to read UTF-8, so only plain ASCII may go without."""

    def inert(value: Any) -> Any:
        if isinstance(value, float) and value.is_integer():
            return int(value)
        runs = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{value}" if runs and value != "-" else value

    writer = csv.writer(file := StringIO())
    writer.writerows(map(inert, line) for line in [columns, *(map(x.get, columns) for x in rows)])
    return file.getvalue().encode("ascii" if file.getvalue().isascii() else "utf-8-sig")
