"""Carry the results in an earlier sheet forward, with all that the marker typed there.

The sheet is the only record, so it may be sorted, mailed, or opened on another machine.
"""

import json
import logging
import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import Any

from sum21lib.errors import InputError
from sum21lib.grading.columns import (
    CODE,
    CODE_COLUMNS,
    GRADES,
    LAST_MARK_COLUMNS,
    MARK_COLUMNS,
    MARKS,
    NUMBERS,
    TABLE_COLUMNS,
)
from sum21lib.grading.learners.verdicts import FAILED, UNCHECKED
from sum21lib.grading.owners import Owners, unnumbered
from sum21lib.grading.programs import NOT_RUN
from sum21lib.grading.rubrics import is_by_hand, method_of
from sum21lib.grading.sheets import Row, read_sheets
from sum21lib.support.reading import typed

COLUMNS = {GRADES: TABLE_COLUMNS, MARKS: MARK_COLUMNS + LAST_MARK_COLUMNS, CODE: CODE_COLUMNS}
NEEDED = {
    GRADES: {"id", "file", "method", "score", "error"},
    MARKS: {"id", "mark", "by_rubric"},
    CODE: {"id", "file", "method", "verdict"},
}
_log = logging.getLogger(__name__)
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})([.,]\d+)?([eE][-+]?\d\d?)?")


def csv_paths(path: Path) -> dict[str, Path]:
    """As CSV, each sheet is a file."""
    others = {title: path.with_stem(f"{path.stem}-{title.lower()}") for title in (MARKS, CODE)}
    return {GRADES: path} | others


def read_earlier(path: Path, ids: Collection[str]) -> dict[str, list[Row]]:
    """The rows of each sheet, or nothing if the file is not about these students."""
    if not path.is_file():
        return {}
    if path.suffix.lower() == ".csv":
        paths = {title: each for title, each in csv_paths(path).items() if each.is_file()}
        cells = {x: read_sheets(each)[""] for x, each in paths.items()}
    else:
        cells = read_sheets(path)
    found = {title: _under_headings(cells.get(title, []), title) for title in COLUMNS}
    # A spreadsheet takes an id for a number, and drops its zeros or adds a point.
    known = {form: id for id in ids for form in (id.lstrip("0"), f"{id}.0")} | {x: x for x in ids}
    named = {row["id"] for rows in found.values() for row in rows or []} - {None}
    if named.isdisjoint(known):
        return {}
    if strangers := sorted(named - known.keys()):
        _log.warning("%s has rows for ids outside the class: %s", path, ", ".join(strangers))
    sheets = {}
    for title, rows in found.items():
        try:
            if rows is None:
                raise InputError("its headings were changed: put them back, or rename the sheet")
            sheets[title] = [
                dict.fromkeys(COLUMNS[title]) | _parsed(row, title) | {"id": known.get(row["id"])}
                for row in rows
                if row["id"] in known or (title == GRADES and not row["id"] and row.get("file"))
            ]
        except InputError as error:
            raise InputError(f"{path}, {title}: {error}") from None
    return sheets


def _under_headings(lines: list[list[str]], title: str) -> list[Row] | None:
    """The filled cells. A column without a heading of its own is named by its letter."""
    from openpyxl.utils import get_column_letter

    lines = [[cell.strip() for cell in line] for line in lines if any(line)]
    top = next((n for n, line in enumerate(lines) if NEEDED[title] <= {*line}), None)
    if top is None:
        return None if lines else []
    names: list[str] = []
    for name in lines[top] + [""] * (max(map(len, lines)) - len(lines[top])):
        if not name or name in names:
            name = f"{name} {get_column_letter(len(names) + 1)}".strip()
        names.append(name)
    rows = (zip(names, line, strict=False) for line in lines[top + 1 :])
    return [{"id": None} | {name: cell for name, cell in row if cell} for row in rows]


def _parsed(row: Row, title: str) -> Row:
    for name, cell in row.items():
        is_points = title == MARKS and name.endswith((" code", " table", " by hand"))
        if is_points or name in NUMBERS or name == "mark" or name not in COLUMNS[title]:
            row[name] = _number(cell)
        if title == GRADES and name in NUMBERS and isinstance(row[name], str):
            raise InputError(f"{row['id']}'s {name} must be a number, not {cell!r}")
    if title == MARKS:
        try:
            row["by_rubric"] = dict(json.loads(row.get("by_rubric", "{}")))
        except (ValueError, TypeError):
            raise InputError(f"{row['id']}'s by_rubric was changed: clear that cell") from None
    return row


def _number(cell: str) -> Any:
    """Text stays as it is, and so do 7/10 and 0071."""
    return typed(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else cell


def merged(
    title: str, earlier: list[Row], fresh: list[Row], seen: Collection[str], owners: Owners
) -> list[Row]:
    """`seen` are the paths of all files in the new download, whoever they now belong to."""
    before, now = by_student(earlier), by_student(fresh)
    rows = []
    for id in before | now:
        old, new = before[id], now[id]
        fingerprints = {row["fingerprint"] for row in old}
        if new and all(
            x.get("verdict") == NOT_RUN and x["fingerprint"] in fingerprints for x in new
        ):
            rows += old  # The code is the same, so its verdicts hold.
            continue
        kept = [x for x in old if x["file"] and not any(p in seen for p in paths_of(x))]
        if id is None or not new:
            current = kept + new
        elif latest_upload(kept, owners) > latest_upload(new, owners) > 0:
            current = _not_replaced(new, kept, owners) + kept
        else:
            current = _not_replaced(kept, new, owners) + new
        if id and title == GRADES and not current:  # Its row will say so, and hold what was typed.
            current = [dict.fromkeys(TABLE_COLUMNS) | {"id": id}]
        _pass_on_typed([row for row in old if row not in current], current, COLUMNS[title])
        rows += current
    return rows


def by_student(rows: list[Row]) -> dict[str | None, list[Row]]:
    found = defaultdict(list)
    for row in rows:
        found[row["id"]].append(row)
    return found


def paths_of(row: Row) -> list[str]:
    """A table may be made of two files, and a file's name may hold a plus."""
    return [row["file"], *row["file"].split(" + ")] if row["file"] else []


def latest_upload(rows: list[Row], owners: Owners) -> int:
    return max((owners.of(path).upload for row in rows for path in paths_of(row)), default=0)


def _not_replaced(older: list[Row], newer: list[Row], owners: Owners) -> list[Row]:
    """A file replaces those of its name, and those of its method."""

    def subject(row: Row) -> tuple[object, ...]:
        return method_of(row), is_by_hand(row) and not row["method"]

    def name(row: Row) -> str:
        return owners.of(row["file"]).name

    names = {each for row in newer for each in (name(row), unnumbered(name(row)))}
    subjects = set(map(subject, newer))
    # A file that was not checked may be the corrected form of any that failed.
    is_open = any(row.get("verdict") == UNCHECKED and not row["method"] for row in newer)
    return [
        row
        for row in older
        if name(row) not in names and subject(row) not in subjects
        if not (is_open and row["verdict"] == FAILED)
    ]


def _pass_on_typed(gone: list[Row], heirs: list[Row], ours: Collection[str]) -> None:
    """Move what the instructor typed in rows that are gone to the most similar new row."""
    for row in gone if heirs else []:
        heir = max(
            heirs, key=lambda x: [x.get(n) == row.get(n) for n in ("method", "file", "table")]
        )
        for name in row.keys() - {*ours}:
            cells = dict.fromkeys([heir.get(name, row[name]), row[name]])
            heir[name] = row[name] if len(cells) == 1 else "; ".join(map(str, cells))
