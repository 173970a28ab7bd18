"""Open a file's bytes, within limits, as rows of cells or as plain Python objects."""

import csv
import json
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from io import BytesIO, StringIO
from itertools import islice
from pathlib import PurePath
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

import numpy as np

from sum21lib.errors import InputError
from sum21lib.games.tables import matlab
from sum21lib.games.tables.cells import (
    TO_READ,
    ByHand,
    NotATable,
    SheetRow,
    atoms,
    cell_of,
    skeleton,
)
from sum21lib.games.tables.printed import printed_objects

LARGEST_FILE = 1_000_000
LARGEST_DOCUMENT = 30_000_000
LARGEST_UNZIPPED = 5_000_000
MAX_SHEETS = 20
MAX_PARTS = 200
MAX_ROWS = 6_000
MAX_CELLS = 100_000
WANTED = "save the table as CSV (UTF-8), XLSX, NPY or JSON"

DOCUMENTS = (".docx", ".ipynb")

# Kinds of file that are not read, each with its first bytes and its suffixes.
_BY_HAND = {
    "a PDF": ((b"%PDF",), ".pdf"),
    "a document": ((b"{\\rtf",), ".doc .odt .pptx .html .htm"),
}
_NOT_TABLES = {
    "a picture": ((b"\x89PNG", b"\xff\xd8\xff", b"GIF8"), ".png .jpg .jpeg .gif .svg .eps"),
    "code": ((), ".py .pyc .m .jl .r .c .cpp .h .java .lua .sh"),
    "a file of settings": ((), ".yaml .yml .toml .cfg .ini"),
}
_REFUSED = {
    "a pickle, and pickles are refused, because loading one can run code": (
        (b"\x80",),
        ".pkl .pickle .dill .joblib .pt .pth",
    ),
    "a workbook in a format other than XLSX": ((), ".ods .xlsb .numbers"),
    "an old XLS workbook, or one with a password": ((b"\xd0\xcf\x11\xe0",), ""),
    "an HDF5 file (in MATLAB, save with -v7)": ((b"MATLAB 7.3", b"\x89HDF"), ""),
    "an archive other than a zip": ((b"\x1f\x8b", b"7z\xbc\xaf", b"Rar!"), ".tar .bz2 .xz"),
    "UTF-16, not UTF-8 text": ((b"\xff\xfe", b"\xfe\xff"), ""),
}
# Finds a workbook's cell that lies beyond ZZ9999, or that does not give its place.
_ATTRIBUTES = rb'(?:\s+(?!r=)[\w:]+="\w*")*\s*'
_FAR_CELL = re.compile(
    rb'<(?:[^<>\s:]*:)?c(?=[\s>])(?!%br="[A-Z]{1,2}\d{1,4}"%b>|[\w\s="]*/>)' % ((_ATTRIBUTES,) * 2)
)


class Sheet(list[SheetRow]):
    """The rows of a worksheet or a text file, without the blank ones."""


class Document(list[tuple[str, Any]]):
    """The tables and outputs of a DOCX or a notebook, each with its heading and caption."""


def is_document(name: str) -> bool:
    return name.lower().endswith(DOCUMENTS)


def size_limit(name: str) -> int:
    return LARGEST_DOCUMENT if is_document(name) else LARGEST_FILE


def open_bytes(data: bytes, name: str, smallest: int) -> Any:
    """Tell the format from the content, since a file's name is often wrong.

    A printed table has at least `smallest` tokens.
    """
    refuse_other_kinds(b"", name)
    if is_document(name):
        return _document(data, name, smallest)
    with suppress(ValueError, RecursionError):
        if len(data) <= LARGEST_FILE:
            return json.loads(data)
    refuse_other_kinds(data, name)
    if len(data) > LARGEST_FILE:
        raise InputError(f"the file is larger than the limit of {LARGEST_FILE:,} bytes")
    if data.startswith(b"\x93NUMPY"):
        return _array(data)
    if data.startswith(b"PK"):
        return _zipped(data)
    if data.startswith(b"MATLAB 5"):
        with opening("MAT"):
            _within_limit(matlab.unzipped_size(data, LARGEST_UNZIPPED))
            return matlab.variables(data)
    if b"\0" in data:
        raise NotATable(f"this is not UTF-8 text or a known format: {WANTED}")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError("this is not UTF-8 text: save it again as UTF-8") from None
    return _text(text, smallest)


def _text(text: str, smallest: int) -> dict[str, Any] | Sheet:
    return printed_objects(text, smallest) or rows_of(split(text))


def _document(data: bytes, name: str, smallest: int) -> Document:
    """Small tables and long logs are passed over."""
    from sum21lib.games.tables.documents import notebook_blocks, word_blocks

    if len(data) > LARGEST_DOCUMENT:
        raise InputError(f"the file is larger than the limit of {LARGEST_DOCUMENT:,} bytes")
    found, is_notebook = Document(), name.lower().endswith(".ipynb")
    with opening("notebook" if is_notebook else "DOCX"):
        blocks = notebook_blocks(json.loads(data)) if is_notebook else word_blocks(_word_xml(data))
        for words, block in blocks:
            with suppress(InputError):
                if not isinstance(block, str):
                    rows = rows_of(block)
                    if sum(len(row.cells) for row in rows) >= smallest:
                        found.append((words, rows))
                elif smallest <= len(block) <= LARGEST_FILE:
                    found.append((words, _text(block, smallest)))
            if len(found) > MAX_PARTS:
                raise InputError(f"it has more than the limit of {MAX_PARTS} tables and outputs")
    return found


def _word_xml(data: bytes) -> bytes:
    """The text of a DOCX, without opening its pictures."""
    with ZipFile(BytesIO(data)) as archive:
        xml = unzipped(archive, archive.getinfo("word/document.xml"), LARGEST_UNZIPPED)
    _within_limit(len(xml))
    return xml


def refuse_other_kinds(data: bytes, name: str) -> None:
    suffix = PurePath(name).suffix.lower()
    for kinds, fault in ((_BY_HAND, ByHand), (_NOT_TABLES, NotATable), (_REFUSED, InputError)):
        for kind, (starts, suffixes) in kinds.items():
            if data.startswith(starts) or suffix in suffixes.split():
                raise fault(f"this is {kind}: {TO_READ if fault is ByHand else WANTED}")


def rows_of(lines: Iterable[Sequence[Any]]) -> Sheet:
    rows, total = Sheet(), 0
    try:
        for line, values in enumerate(lines, 1):
            total += len(values)
            if total > MAX_CELLS or len(rows) == MAX_ROWS:
                raise InputError(f"the limit is {MAX_ROWS:,} rows and {MAX_CELLS:,} cells")
            if (row := SheetRow(line, list(map(cell_of, values)))).filled:
                rows.append(row)
    except csv.Error as error:
        raise InputError(f"this is not valid CSV: {error}") from None
    return rows


def split(text: str) -> Iterable[Sequence[Any]]:
    """The cells of each line of CSV, of a Markdown or LaTeX table, or of what a loop printed."""
    lines = text.splitlines()
    filled = [line.strip() for line in lines if line.strip()]
    sample = filled[:: 1 + len(filled) // 40]

    def most_have(pattern: str) -> bool:
        return 2 * sum(map(bool, map(re.compile(pattern).search, sample))) > len(sample)

    # Printed by a loop. A lone number in brackets is rather an accountant's negative.
    if most_have(r"[\[:=>]|\w\(|\((?![\d.]+\))") and not most_have('"|;'):
        forms = list(map(skeleton, lines))
        counts = Counter(forms)
        return (
            atoms(line) if counts[form] > 4 or not form else re.split(r"\s*[,\s]\s*", line.strip())
            for line, form in zip(lines, forms, strict=True)
        )
    if most_have(r"[;\t|&,]"):
        # Without the ends of LaTeX's rows, and the rule under a Markdown table's header.
        return csv_rows(re.sub(r"(?m)\\\\.*|^[ :|-]+$", "", text), ";\t|&,")
    return (re.sub(r"\b[HS]{5,}\b", lambda run: " ".join(run[0]), x).split() for x in lines)


def csv_rows(text: str, separators: str = ";\t,") -> Iterator[list[str]]:
    """Split at the separator that gives the most rows of one width.

    The comma loses a tie, since it also occurs in names and as a decimal point. `csv.Sniffer` is
    misled by those, and by a title above the header.
    """
    text = re.sub(r"^sep=.(?=\r?\n)", "", text)  # Excel's hint.

    def rows(separator: str) -> Iterator[list[str]]:
        return csv.reader(StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)

    def fit(separator: str) -> int:
        with suppress(csv.Error):
            widths = Counter(len(row) for row in islice(rows(separator), 50) if len(row) > 1)
            # Two cells say less than three, since any title with a comma splits in two.
            return max((count * min(width, 3) for width, count in widths.items()), default=0)
        return 0

    return rows(max((x for x in separators if x in text), key=fit, default=","))


def unzipped(archive: ZipFile, member: ZipInfo, limit: int) -> bytes:
    """Read at most one byte past the limit, whatever size the member claims."""
    if member.flag_bits & 1:
        raise InputError("it is locked with a password")
    if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):  # zipfile cannot bound the rest.
        raise InputError("it is compressed by an unusual method: zip it again with the defaults")
    with opening("zip"), archive.open(member) as file:
        return file.read(limit + 1)


@contextmanager
def opening(kind: str) -> Iterator[None]:
    """Damage makes libraries fail in many ways, MemoryError and Rust's panics among them."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (InputError, KeyboardInterrupt):
        raise
    except BaseException as error:
        if "allow_pickle" in str(error):
            reason = "pickles are refused, and this array holds pickled objects"
            raise InputError(f"{reason}: save an array of numbers, or JSON") from None
        raise InputError(f"this {kind} file is damaged or cut short") from None


def _array(data: bytes) -> np.ndarray:
    with opening("NPY"):
        return np.lib.format.read_array(BytesIO(data), allow_pickle=False)


def _zipped(data: bytes) -> dict[str, Any]:
    with opening("XLSX, NPZ or zip"), ZipFile(BytesIO(data)) as archive:
        names = archive.namelist()
        is_npz = bool(names) and all(re.fullmatch(r"[^/]+\.npy", name) for name in names)
        if not is_npz and "xl/workbook.xml" not in names:
            raise InputError("this is a zip of other files: name it .zip and grade it as a folder")
        _within_limit(sum(member.file_size for member in archive.infolist()))
        parts = {m.filename: unzipped(archive, m, m.file_size) for m in archive.infolist()}
    if is_npz:
        return {name.removesuffix(".npy"): _array(part) for name, part in parts.items()}
    return _workbook(data, parts)


def _workbook(data: bytes, parts: dict[str, bytes]) -> dict[str, Sheet]:
    from python_calamine import load_workbook

    # Calamine fills the whole rectangle of a sheet, with a copy of each cell's text.
    if any(map(_FAR_CELL.search, parts.values())):
        raise InputError("the limit is row 9,999 and column ZZ, and each cell must give its place")
    texts = (text for part in parts.values() if b"sst" in part for text in part.split(b"si>"))
    tags = sum(part.count(b"<") for part in parts.values())
    _within_limit(max(map(len, texts), default=0) * tags // 100)
    with opening("XLSX"), load_workbook(BytesIO(data)) as book:
        if len(book.sheet_names) > MAX_SHEETS:
            raise InputError(f"it has more than the limit of {MAX_SHEETS} sheets")
        sheets = (book.get_sheet_by_name(n, load_merged_cells=False) for n in book.sheet_names)
        return {sheet.name: rows_of(sheet.iter_rows()) for sheet in sheets if sheet.height}


def _within_limit(size: int) -> None:
    if size > LARGEST_UNZIPPED:
        raise InputError(f"it unzips to more than the limit of {LARGEST_UNZIPPED:,} bytes")
