"""Points for each method's code and table. What cannot be told is left blank, and never zero."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from sum21lib.control.methods import TAUGHT
from sum21lib.errors import InputError
from sum21lib.games.tables.cells import TO_READ
from sum21lib.games.tables.formats import is_document
from sum21lib.grading.learners.styles import SYNONYMS, TITLES
from sum21lib.grading.learners.verdicts import FAILED, PASSED, UNCHECKED
from sum21lib.grading.programs import NOT_RUN
from sum21lib.grading.sheets import Row
from sum21lib.support import checks
from sum21lib.support.reading import read_yaml, typed

FLAGS = ("flags", "same_as", "identical_to", "fits_variant")
ARCHIVES = (".zip", ".tar", ".gz", ".bz2", ".xz", ".7z", ".rar")
MAX_POINTS = 10_000

Share = float | str
"""The share of an item's points that was earned, or else why the instructor must decide."""


@dataclass(frozen=True)
class Rubric:
    assignment: str = "Sum21"
    code: dict[str, float] = field(default_factory=dict)
    table: dict[str, float] = field(default_factory=dict)
    by_hand: dict[str, float] = field(default_factory=dict)
    failed_code: float = 0
    wrong_game: float = 0.5
    flagged_table: float | None = None
    """The last three are shares of the points."""

    @property
    def points(self) -> dict[str, float]:
        """By the name of each item's column."""
        return (
            {f"{method} code": points for method, points in self.code.items()}
            | {f"{method} table": points for method, points in self.table.items()}
            | {f"{name} by hand": points for name, points in self.by_hand.items()}
        )

    @property
    def total(self) -> float:
        return sum(self.points.values())

    def shares(self, tables: list[Row], code: list[Row]) -> dict[str, Share]:
        """One student's share of each item, from the rows for their files."""
        shares = [
            *(self._code_share(method, code, tables) for method in self.code),
            *(self._table_share(method, tables) for method in self.table),
            *(TO_READ for _ in self.by_hand),
        ]
        return dict(zip(self.points, shares, strict=True))

    def _code_share(self, method: str, code: list[Row], tables: list[Row]) -> Share:
        own = [row for row in code if row["method"] == method]
        verdicts = {row["verdict"] for row in own}
        if any(row["verdict"] == NOT_RUN for row in code):
            return "the code was not run"
        if verdicts >= {PASSED, FAILED}:
            return "one run passes and another fails"
        if PASSED in verdicts:
            is_right = any(row["verdict"] == PASSED and not row["game_fault"] for row in own)
            return 1 if is_right else self.wrong_game
        if FAILED in verdicts:
            return self.failed_code
        if own or any(row["verdict"] in (UNCHECKED, FAILED) and not row["method"] for row in code):
            return "could not check"
        if any(method in (row["mentions"] or "").split(", ") for row in code):
            return "the code mentions it, but no run of it was seen"
        unread = [row["file"].lower() for row in tables if row["error"]]
        if any(not code or file.endswith(ARCHIVES) for file in unread):
            return "no code was found, but it may be in a file that was not read"
        return 0

    def _table_share(self, method: str, tables: list[Row]) -> Share:
        if any(map(is_outdated, tables)):
            return "an earlier release or another variant marked the tables, so grade them again"
        names = {method, None} if len(self.table) == 1 else {method}
        own = [row for row in tables if method_of(row) in names]
        if graded := [row for row in own if row["score"] is not None]:
            share = max(map(_reached, graded))
            if not any(row[flag] for row in graded for flag in FLAGS):
                return share
            return "it is flagged" if self.flagged_table is None else share * self.flagged_table
        if own:
            return "it could not be read"
        vague = (None, "sarsa-lambda") if method == "forward-sarsa" else (None,)
        if any(row["method"] in vague or is_document(row["file"]) for row in tables):
            return "no table was found, but it may be in a document, or under another name"
        return 0


def method_of(row: Row) -> str | None:
    return SYNONYMS.get(row["method"], row["method"])


def is_by_hand(row: Row) -> bool:
    return TO_READ in (row.get("error") or "")


def is_outdated(row: Row) -> bool:
    """An earlier release's sheet lacks the strategy, and the floors of each method."""
    return row["score"] is not None and not row["strategy"]


def is_below(row: Row) -> bool | None:
    """Whether the table is under either of its floors. None if it has no floors."""
    return None if None in (row["score"], row["textbook_low"]) else _reached(row) < 1


def _reached(row: Row) -> float:
    """The share that a table earns: all of it at both floors, and in proportion below either."""
    pairs = (row["score"], row["textbook_low"]), (row["hits_found"], row["hits_low"])
    below = [(value, low) for value, low in pairs if None not in (value, low) and value < low]
    return min((value / low if value > 0 else 0 for value, low in below), default=1)


def usual_rubric(with_code: bool) -> Rubric:
    if with_code:
        return Rubric(code=dict.fromkeys(TAUGHT, 12), table=dict.fromkeys(TAUGHT, 8))
    return Rubric(table=dict.fromkeys(TAUGHT, 20))


def load_rubric(path: Path) -> Rubric:
    content = {name: value for name, value in read_yaml(path).items() if value != ""}
    try:
        if (version := typed(content.pop("format", 1))) != 1:
            raise InputError(f"this release reads format 1, not {version!r}")
        checks.known_names(content, [each.name for each in fields(Rubric)], "setting")
        rubric = Rubric(**{name: _setting(name, value) for name, value in content.items()})
        if not rubric.total:
            raise InputError("it gives no points: list some under code, table or by_hand")
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return rubric


def _setting(name: str, value: Any) -> Any:
    if name == "assignment":
        if not isinstance(value, str):
            raise InputError("assignment must be text, so put it in quotes")
        return value
    if name not in ("code", "table", "by_hand"):
        return checks.real(name, _number(value), 0, 1)
    if not isinstance(value, dict):
        raise InputError(f"{name} must list points, one to a line, as in td0: 10")
    points = {}
    for item, text in value.items():
        if name != "by_hand":
            item = checks.choice("method", item.lower().replace("_", "-"), [*TITLES, *SYNONYMS])
            item = SYNONYMS.get(item, item)
        if item in points:
            raise InputError(f"{name} lists {item} twice")
        points[item] = checks.real(f"{name}: {item}", _number(text), 0, MAX_POINTS)
    return {item: each for item, each in points.items() if each}


def _number(text: Any) -> Any:
    return typed(str(text).replace(",", "."))
