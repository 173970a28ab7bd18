"""A class's results: a row for each table, for each verdict on code, and for each student."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

from sum21lib.errors import InputError
from sum21lib.grading.assigning import Course, variant_of
from sum21lib.grading.carrying import by_student, csv_paths, latest_upload, merged, read_earlier
from sum21lib.grading.columns import (
    CODE,
    CODE_COLUMNS,
    GRADES,
    LAST_MARK_COLUMNS,
    MARK_COLUMNS,
    MARKS,
    TABLE_COLUMNS,
)
from sum21lib.grading.gradebooks import gradebook_csv
from sum21lib.grading.likeness import name_twins
from sum21lib.grading.owners import Owners
from sum21lib.grading.programs import NOT_RUN
from sum21lib.grading.rosters import PARTICIPANT, Student
from sum21lib.grading.rubrics import FLAGS, Rubric, Share, is_below, is_by_hand, usual_rubric
from sum21lib.grading.sheets import Row, Sheets, check_sheet, csv_bytes, printable, xlsx_bytes
from sum21lib.grading.textbook_scores import TextbookScores
from sum21lib.grading.totals import total_row
from sum21lib.support.outputs import claimed, save
from sum21lib.support.progress import Progress, silent

NOTHING = "nothing was handed in"
UNMATCHED = "no file could be matched to this name"
_log = logging.getLogger(__name__)


@dataclass(repr=False)
class ClassGrades:
    course: Course
    textbook_scores: dict[str, TextbookScores]
    """By the student's id."""
    replies: dict[str, str]
    """By the student's id, how the name of a feedback file must begin to reach them."""
    chosen_rubric: Rubric | None
    seen: set[str]
    """The paths of all files in the download."""
    rows: list[Row]
    """One for each student and table, then one for each file that matches no student."""
    code: list[Row]
    marks: list[Row] = field(init=False)
    carried: int = 0
    """How many students have results from an earlier sheet alone."""

    def __post_init__(self) -> None:
        self._earlier: dict[str, Row] = {}
        self._changed: set[str | None] = set()
        self._settle()

    @property
    def rubric(self) -> Rubric:
        return self.chosen_rubric or usual_rubric(any(x["verdict"] != NOT_RUN for x in self.code))

    @property
    def nothing_readable(self) -> list[Row]:
        marked = {row["id"] for row in self.rows if not row["error"]}
        return [row for row in self.rows if row["id"] and row["id"] not in marked]

    @property
    def unmatched(self) -> list[Row]:
        return [row for row in self.rows if not row["id"]]

    @property
    def alike(self) -> list[Row]:
        return [row for row in self.rows if any(row[flag] for flag in FLAGS)]

    @property
    def by_hand(self) -> list[Row]:
        return list(filter(is_by_hand, self.rows))

    def save(self, path: str | PathLike[str]) -> None:
        """A sheet that is there already is first carried forward into these results."""
        check_sheet(path := Path(path))
        earlier = read_earlier(path, self.textbook_scores)
        if earlier:
            self._carry_forward(earlier)
        items = (*MARK_COLUMNS, *self.rubric.points, *LAST_MARK_COLUMNS)
        sheets = {
            GRADES: _with_own_columns(self.rows, TABLE_COLUMNS),
            MARKS: _with_own_columns(self.marks, items),
            CODE: _with_own_columns(self.code, CODE_COLUMNS),
        }
        if path.suffix.lower() == ".xlsx":
            save(path, xlsx_bytes({**sheets, **self._lists()}, path if earlier else None, MARKS))
            return
        with claimed(path.parent, path.name) as outputs:
            outputs.deliver({x.name: csv_bytes(*sheets[t]) for t, x in csv_paths(path).items()})

    def write_feedback(self, folder: str | PathLike[str], progress: Progress = silent) -> None:
        from sum21lib.grading.feedback import StudentResults, write_feedback

        tables, code = by_student(self.rows), by_student(self.code)
        each = [
            StudentResults(
                mark, tables[mark["id"]], code[mark["id"]], self.textbook_scores[mark["id"]]
            )
            for mark in self.marks
        ]
        write_feedback(each, self.rubric, self.course.students, Path(folder), progress)

    def write_gradebook(self, path: str | PathLike[str]) -> None:
        check_gradebook(path := Path(path))
        if not self.course.exported:
            _log.warning(
                "the gradebook is a plain list: for Canvas's or Moodle's own form, give their "
                "export to sum21 variants --roster again"
            )
        plain = {x.id: {"id": x.id, "name": x.name, "email": x.email} for x in self.course.students}
        marks = {row["id"]: row["mark"] for row in self.marks}
        save(path, gradebook_csv(plain | self.course.exported, marks, self.rubric))

    def __repr__(self) -> str:
        marked = [row["id"] for row in self.rows if not row["error"]]
        return (
            f"marked {len(marked):,} tables from {len(set(marked)):,} of {len(self.marks):,} "
            f"students; files that match no student: {len(self.unmatched):,}"
        )

    def _lists(self) -> Sheets:
        return {
            "To read by hand": (self.by_hand, ("id", "name", "file")),
            "Nothing readable": (self.nothing_readable, ("id", "name", "file", "error")),
            "Unmatched files": (self.unmatched, ("file", "error")),
            "Alike": (self.alike, ("id", "name", "file", "table", *FLAGS)),
        }

    def _carry_forward(self, earlier: dict[str, list[Row]]) -> None:
        owners, old = Owners(self.course.students), earlier[GRADES] + earlier[CODE]
        fresh = [row for row in self.rows if row["file"]]
        before, now = by_student(old), by_student(fresh + self.code)
        variants = {x.id: variant_of(x) or None for x in self.course.students}
        for row in earlier[GRADES]:
            if row["variant"] != variants.get(row["id"]):
                row["strategy"] = None  # That makes it outdated.
        for row in earlier[MARKS]:
            id = row["id"]
            self._earlier[id] = row
            is_later = latest_upload(before[id], owners) > latest_upload(now[id], owners)
            if row["upload_as"] and (is_later or id not in self.replies):
                self.replies[id] = row["upload_as"]
        self.carried = len(_ids_with_files(old) - _ids_with_files(fresh + self.code))
        self.rows = merged(GRADES, earlier[GRADES], fresh, self.seen, owners)
        self.code = merged(CODE, earlier[CODE], self.code, self.seen, owners)
        self.seen |= {row["file"] for row in self.unmatched}
        known = {(row["id"], row["file"], row["fingerprint"]) for row in old}
        self._changed = {
            row["id"]
            for row in self.rows + self.code
            if row["file"] and (row["id"], row["file"], row["fingerprint"]) not in known
        }
        self._settle()

    def _settle(self) -> None:
        """Work out all that depends on more than one file."""
        tables, code, rubric = by_student(self.rows), by_student(self.code), self.rubric
        self.rows, self.code, self.marks = [], [], []
        name_twins([row for id, rows in tables.items() if id for row in rows])
        for student in self.course.students:
            id, own = student.id, [row for row in tables[student.id] if row["file"]]
            who = {"id": id, "name": printable(student.name) or None}
            who["variant"] = variant_of(student) or None
            shares: dict[str, Share] = rubric.shares(own, code[id])
            why = "no table was handed in"
            if not (own or code[id]):
                why = UNMATCHED if tables[None] else NOTHING
                shares = dict.fromkeys(shares, UNMATCHED if tables[None] else 0)
            blank = dict.fromkeys(TABLE_COLUMNS) | next(iter(tables[id]), {}) | {"error": why}
            self.rows += [x | who | {"below_textbook": is_below(x)} for x in own or [blank]]
            self.code += [row | who for row in code[id]]
            total = total_row(rubric, shares, self._earlier.get(id, {}), id in self._changed)
            self.marks.append(who | total | {"upload_as": self._reply_to(student)})
        self.rows += tables[None]

    def _reply_to(self, student: Student) -> str | None:
        """Moodle needs only its number for the student, so it also reaches those with no file."""
        numbers = [id.split()[-1] for id in student.ids if id.startswith(f"{PARTICIPANT} ")]
        fallback = f"Student_{numbers[-1]}_assignsubmission_file_" if numbers else None
        return self.replies.get(student.id, fallback)


def check_gradebook(path: Path) -> None:
    if path.suffix.lower() != ".csv":
        raise InputError(f"the gradebook's name must end in .csv, not {path}")


def _with_own_columns(rows: list[Row], ours: Iterable[str]) -> tuple[list[Row], list[str]]:
    return rows, list(dict.fromkeys([*ours, *(name for row in rows for name in row)]))


def _ids_with_files(rows: list[Row]) -> set[str]:
    return {row["id"] for row in rows if row["id"] and row["file"]}
