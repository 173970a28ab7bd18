"""Write the marks for import into Canvas or Moodle, in the form of the class's own export.

The forms, and the names of files in `owners`, follow Canvas's lib/content_zipper.rb,
lib/gradebook_importer.rb, quiz_submission_zipper.rb and assignment.rb, and Moodle's
mod/assign/feedback and grade/import/csv. They were not tried on a running site.
"""

import logging
import re
from collections.abc import Mapping
from typing import Any

from sum21lib.errors import InputError
from sum21lib.grading.rosters import Columns, is_canvas, is_worksheet, role
from sum21lib.grading.rubrics import Rubric
from sum21lib.grading.sheets import csv_bytes

CANVAS_COLUMNS = ("Student", "ID", "SIS User ID", "SIS Login ID", "Section")
_log = logging.getLogger(__name__)


def needed_for_import(columns: Columns) -> Columns:
    """The rest of a gradebook holds other marks, which are no business of ours."""
    if is_worksheet(columns):
        return columns
    return {name: cell for name, cell in columns.items() if role(name) or name in CANVAS_COLUMNS}


def system_of(columns: Columns) -> str:
    return "Canvas" if is_canvas(columns) else "Moodle" if is_worksheet(columns) else ""


def gradebook_csv(exported: Mapping[str, Columns], marks: Mapping[str, Any], of: Rubric) -> bytes:
    """Both mappings go by the student's id. Importing a blank can erase a mark, so none is sent."""
    system = max(map(system_of, exported.values()))
    rows = {id: row for id, row in exported.items() if system_of(row) == system}
    marked = {id: mark for id, mark in marks.items() if mark is not None}
    if system != "Canvas" and (worded := [id for id in marked if isinstance(marked[id], str)]):
        _log.warning("the gradebook lacks %s, whose marks are not numbers", ", ".join(worded))
        marked = {id: mark for id, mark in marked.items() if id not in worded}
    if lacking := [id for id in marked if id not in rows]:
        _log.warning(
            "the gradebook lacks %s: give an export of %s that has them to sum21 variants --roster",
            *(", ".join(lacking), system),
        )
    pairs = [(rows[id], mark) for id, mark in marked.items() if id in rows]
    if system == "Moodle":
        return _worksheet(list(rows.values()), pairs, of.total)
    if system == "Canvas":
        return _canvas(pairs, of)
    names = dict.fromkeys(name for row in rows.values() for name in needed_for_import(row))
    return csv_bytes([row | {of.assignment: mark} for row, mark in pairs], [*names, of.assignment])


def _canvas(pairs: list[tuple[Columns, Any]], rubric: Rubric) -> bytes:
    """Canvas wants these headings in this order, and finds each student by the ID."""
    rows: list[dict[str, Any]] = [{"Student": "Points Possible", rubric.assignment: rubric.total}]
    for row, mark in pairs:
        name = row.get("Student") or f"{row.get('LastName')}, {row.get('FirstName')}"
        rows.append(row | {"Student": name, rubric.assignment: mark})
    return csv_bytes(rows, [*CANVAS_COLUMNS, rubric.assignment])


def _worksheet(rows: list[Columns], pairs: list[tuple[Columns, Any]], total: float) -> bytes:
    """Moodle finds the columns by their headings, in the site's language, so they all stay.

    The grade's column is the one before the maximum, which is the last number that all rows have.
    """
    names = list(rows[-1])
    numeric = (all(re.fullmatch(r"\d+([.,]\d+)?", x.get(name, "")) for x in rows) for name in names)
    maxima = [n for n, is_number in enumerate(numeric) if is_number]
    if not maxima:
        raise InputError(
            "the worksheet has no maximum grade: in Moodle, grade the assignment by points, and "
            "give its new worksheet to sum21 variants --roster"
        )
    grade, maximum = names[maxima[-1] - 1], float(rows[-1][names[maxima[-1]]].replace(",", "."))
    if maximum != total:
        _log.warning("the gradebook's marks are scaled to Moodle's maximum of %g", maximum)
    filled = [row | {grade: round(mark * maximum / total, 2)} for row, mark in pairs]
    return csv_bytes(filled, [*(name for name in names if name != grade), grade])
