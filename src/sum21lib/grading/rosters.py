"""Read a list of students as Canvas, Moodle or a person saves it."""

import re
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path

from sum21lib.errors import InputError
from sum21lib.grading.sheets import read_sheets

MAX_STUDENTS = 2_000

_HEADINGS = {
    "id": "id idnumber studentid studentnumber studentno userid sid sisuserid sisloginid username "
    "idnummer matrikelnummer anmeldename login loginid netid identifier otherids",
    "name": "name student studentname fullname vollstandigername",
    "first": "firstname givenname first forename vorname",
    "last": "lastname surname familyname last nachname",
    "email": "email emailaddress mail emailadresse",
}
"""The headings of each kind of column. A student's `id` is the first of their ids in this order."""
_NOT_STUDENTS = {"pointspossible", "studenttest", "teststudent", "total"}
PARTICIPANT = "Participant"
"""With a number, Moodle's id for a student in one assignment, whatever the site's language."""

Columns = dict[str, str]


@dataclass(eq=False)
class Student:
    id: str
    name: str = ""
    email: str = ""
    other_ids: list[str] = field(default_factory=list)
    columns: Columns = field(default_factory=dict)
    """Their row, by its headings."""

    @property
    def ids(self) -> list[str]:
        return [self.id, *self.other_ids]


def read_roster(path: Path) -> list[Student]:
    sheet = next(iter(read_sheets(path).values()), [])
    rows = [[" ".join(cell.split()) for cell in row] for row in sheet if "".join(row).strip()]
    top = _header_line(rows)
    header, rows = _implied_header(rows) if top is None else (rows[top], rows[top + 1 :])
    students: dict[str, Student] = {}
    for row in rows:
        student = _student(dict(zip(header, row, strict=False)))
        if (
            not folded(student.id)
            or row == header
            or folded(student.name or student.id) in _NOT_STUDENTS
        ):
            continue
        if student.id in students:
            raise InputError(f"{path} lists {student.id!r} twice: give each student their own id")
        students[student.id] = student
    if not 0 < len(students) <= MAX_STUDENTS:
        raise InputError(f"{path} must list from 1 to {MAX_STUDENTS:,} students")
    return list(students.values())


def file_names(students: list[Student]) -> dict[str, str]:
    """For each id, a name that any file system takes, and tells from the others."""
    names: dict[str, str] = {}
    taken: set[str] = set()
    for number, student in enumerate(students, 1):
        name = re.sub(r"[^\w@.-]+", "-", student.id).strip(".-")[:100] or "student"
        while name.casefold() in taken:
            name += f"-{number}"
        taken.add(name.casefold())
        names[student.id] = name
    return names


def is_canvas(columns: Columns) -> bool:
    return list(columns)[:2] in (["Student", "ID"], ["LastName", "FirstName"]) and "ID" in columns


def is_worksheet(columns: Columns) -> bool:
    """Whether it is Moodle's worksheet, which in any language has "Last modified (grade)"."""
    found = re.fullmatch(r"([^\d@]{3,})\d+", next(iter(columns.values()), ""))
    if not found or "variant" in columns:
        return False
    in_brackets = any(heading.endswith((")", "）")) for heading in list(columns)[5:])
    return in_brackets or found[1].startswith((PARTICIPANT, "Teilnehm"))


def role(heading: str) -> str | None:
    return next((x for x, known in _HEADINGS.items() if folded(heading) in known.split()), None)


def _header_line(rows: list[list[str]]) -> int | None:
    for line, (row, below) in enumerate(zip(rows[:10], [*rows[1:], []], strict=False)):
        is_named = any(map(role, row)) and not any("@" in cell for cell in row)
        if is_named or (len(row) > 5 and is_worksheet(dict(zip(row, below, strict=False)))):
            return line
    return None


def _implied_header(rows: list[list[str]]) -> tuple[list[str], list[list[str]]]:
    """Tell the columns by what they hold."""
    widths = [len(row) for row in rows]
    rows = rows[widths.index(max(widths)) :] if len(set(widths[2:])) == 1 else rows  # Titles.
    if len(rows) > 1 and len(rows[1]) > 5 and "@" in rows[1][5] and "@" not in "".join(rows[0]):
        return ["first", "last", "id", "", "", "email"], rows[1:]  # Moodle, in any language.
    table = []
    for row in rows:
        emails = [cell for cell in row if "@" in cell]
        ids = [cell for cell in row if re.fullmatch(r"[^\s@]*\d[^\s@]*", cell)]
        names = [cell for cell in row if cell and cell not in emails + ids]
        table.append([", ".join(names), "".join(ids[:1]), "".join(emails[:1])])
    if len(table) > 2 and not any(table[0][1:]) and all(any(row[1:]) for row in table[1:]):
        table = table[1:]  # A header in words of its own.
    return ["name", "id", "email"], table


def _student(columns: Columns) -> Student:
    cells = {folded(heading): cell for heading, cell in reversed(columns.items())}
    if is_worksheet(columns):
        first, *others = columns.values()
        cells.pop(folded(next(iter(columns))))
        cells["identifier"] = f"{PARTICIPANT} {re.findall(r'[0-9]+', first)[-1]}"
        # The name comes second, unless the marking is blind.
        if "status" not in map(folded, list(columns)[:2]) and "@" not in "".join(others[:1]):
            cells.setdefault("fullname", "".join(others[:1]))
        cells.setdefault("email", next((cell for cell in others[:4] if "@" in cell), ""))
    found = {
        kind: [cells[heading] for heading in known.split() if cells.get(heading)]
        for kind, known in _HEADINGS.items()
    }
    name = " ".join(found["name"][:1] or found["first"][:1] + found["last"][:1])
    email = "".join(found["email"][:1])
    ids = [each.strip().removesuffix(".0") for cell in found["id"] for each in cell.split(";")]
    own = next(filter(None, [*ids, email, name]), "")
    return Student(own, name, email, [each for each in ids if each != own], columns)


def words(text: str) -> list[str]:
    """Without case, accents or apostrophes, which the systems drop from names of files."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    plain = "".join(x for x in letters if not unicodedata.combining(x) and x not in "'’`")
    return re.findall(r"[^\W_]+", plain)


def folded(text: str) -> str:
    return "".join(words(text))
