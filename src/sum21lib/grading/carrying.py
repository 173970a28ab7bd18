"""Carry the results in an earlier sheet forward, with all that the marker typed there.

The sheet is the only record, so it may be sorted, mailed, or opened on another machine.
"""

import json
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
from sum21lib.grading.learners.verdicts import UNCHECKED
from sum21lib.grading.owners import Owners, unnumbered
from sum21lib.grading.programs import NOT_RUN
from sum21lib.grading.rubrics import is_by_hand, method_of
from sum21lib.grading.sheets import Row, read_sheets
from sum21lib.support.reading import typed

COLUMNS = {GRADES: TABLE_COLUMNS, MARKS: MARK_COLUMNS + LAST_MARK_COLUMNS, CODE: CODE_COLUMNS}
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})([.,]\d+)?([eE][-+]?\d\d?)?")


def csv_paths(path: Path) -> dict[str, Path]:
    """As CSV, each sheet is a file."""
    others = {title: path.with_stem(f"{path.stem}-{title.lower()}") for title in (MARKS, CODE)}
    return {GRADES: path} | others


def read_earlier(path: Path, ids: Collection[str]) -> dict[str, list[Row]]:
    """The rows of each sheet. There are none if it is no sheet of these students'."""
    if not path.is_file():
        return {}
    if path.suffix.lower() == ".csv":
        paths = {title: each for title, each in csv_paths(path).items() if each.is_file()}
        cells = {x: read_sheets(each, COLUMNS[x].__contains__)[""] for x, each in paths.items()}
    else:
        cells = read_sheets(path, bool)
    # A spreadsheet takes the zeros off the front of a number.
    known = {id.lstrip("0"): id for id in ids} | {id: id for id in ids}
    sheets = {}
    for title, columns in COLUMNS.items():
        try:
            rows = [_parsed(row, title) for row in _under_headings(cells.get(title, []))]
        except InputError as error:
            raise InputError(f"{path}, {title}: {error}") from None
        sheets[title] = [
            dict.fromkeys(columns) | row | {"id": known.get(row["id"])}
            for row in rows
            if row["id"] in known or (title == GRADES and not row["id"] and row.get("file"))
        ]
    is_ours = any(row["id"] for rows in sheets.values() for row in rows)
    return sheets if is_ours else {}


def _under_headings(lines: list[list[str]]) -> list[Row]:
    from openpyxl.utils import get_column_letter

    lines = [[cell.strip() for cell in line] for line in lines]
    top = next((n for n, line in enumerate(lines) if {"id", "variant"} <= {*line}), None)
    if top is None or not {"file", "mark"} & {*lines[top]}:
        return []
    names: list[str] = []
    for number in range(max(map(len, lines))):
        name = "".join(lines[top][number : number + 1])
        names.append(
            name
            if name and name not in names
            else f"{name} {get_column_letter(number + 1)}".strip()
        )
    rows = [dict(zip(names, line, strict=False)) for line in lines[top + 1 :]]
    return [{"id": None} | {name: cell for name, cell in row.items() if cell} for row in rows]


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
        prints = {row["fingerprint"] for row in old}
        if new and all(x.get("verdict") == NOT_RUN and x["fingerprint"] in prints for x in new):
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
        return unnumbered(owners.of(row["file"]).name)

    names, subjects = set(map(name, newer)), set(map(subject, newer))
    return [
        row
        for row in older
        if name(row) not in names and subject(row) not in subjects
        if row["method"] or row.get("verdict") != UNCHECKED
    ]


def _pass_on_typed(gone: list[Row], heirs: list[Row], ours: Collection[str]) -> None:
    """The cells in the marker's own columns go to the row that is most like their own."""
    for row in gone if heirs else []:
        heir = max(
            heirs, key=lambda x: [x.get(n) == row.get(n) for n in ("method", "file", "table")]
        )
        for name in row.keys() - {*ours}:
            cells = dict.fromkeys([heir.get(name, row[name]), row[name]])
            heir[name] = row[name] if len(cells) == 1 else "; ".join(map(str, cells))
