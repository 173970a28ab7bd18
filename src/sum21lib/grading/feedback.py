"""Each student's feedback. Typst draws it, since a class needs a thousand heatmaps."""

import json
import logging
from collections.abc import Iterator
from functools import partial
from io import BytesIO
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple
from zipfile import ZipFile, ZipInfo

import numpy as np
import typst

from sum21lib.games.sum21 import Sum21
from sum21lib.games.tables.reading import StrategyTable
from sum21lib.grading.grades import SWAPPED, UNIFORM, scored, stick_score
from sum21lib.grading.learners.styles import TITLES
from sum21lib.grading.learners.verdicts import FAILED, PASSED
from sum21lib.grading.owners import Owners
from sum21lib.grading.programs import NOT_RUN
from sum21lib.grading.rosters import Student, file_names
from sum21lib.grading.rubrics import Rubric, is_by_hand, is_outdated, method_of
from sum21lib.grading.sheets import Row, printable
from sum21lib.grading.textbook_scores import TextbookScores
from sum21lib.support.outputs import claimed
from sum21lib.support.progress import Progress
from sum21lib.support.reading import spelt, typeset

UPLOAD = "upload.zip"
MAX_TABLES, MAX_FAULTS, MAX_MISTAKES, MAX_VERDICTS = 6, 3, 3, 10
LONGEST_TITLE = 48
_log = logging.getLogger(__name__)


class StudentResults(NamedTuple):
    """One student's rows in each sheet."""

    mark: Row
    tables: list[Row]
    code: list[Row]
    textbook: TextbookScores


def write_feedback(
    results: list[StudentResults],
    rubric: Rubric,
    students: list[Student],
    folder: Path,
    progress: Progress,
) -> None:
    """Write a PDF named for each student's id, and a zip of them for Canvas or Moodle."""
    source, fonts = Path(__file__).with_name("feedback.typ").read_bytes(), typst.Fonts()
    owners, names = Owners(students), file_names(students)

    def drawn(each: StudentResults) -> bytes:
        page, id = _page(each, rubric, owners), each.mark["id"]
        draw: Any = partial(typst.compile, source, font_paths=fonts)
        try:  # Only the archival standard makes a missing glyph an error; otherwise it is a box.
            return draw(sys_inputs={"page": json.dumps(page)}, pdf_standards=["a-2b"])
        except typst.TypstError:
            _log.warning("the page for %a shows their id, since a font lacks some letters", id)
            return draw(sys_inputs={"page": json.dumps(page | {"name": _cut(id, 70)})})

    def files() -> Iterator[tuple[str, bytes]]:
        with ZipFile(buffer := BytesIO(), "w") as upload:
            for done, each in enumerate(results, 1):
                path = folder / f"{names[each.mark['id']]}.pdf"
                # An earlier release's rows lack the strategy, so its page is kept.
                graded = [row for row in each.tables if not row["error"]]
                is_old = graded and all(map(is_outdated, graded)) and not each.code
                page = path.read_bytes() if is_old and path.is_file() else drawn(each)
                if each.mark["upload_as"]:
                    upload.writestr(ZipInfo(f"{each.mark['upload_as']}feedback.pdf"), page)
                yield path.name, page
                progress(done / len(results))
        if upload.namelist():
            yield UPLOAD, buffer.getvalue()

    with claimed(folder, "feedback") as outputs:
        outputs.deliver(files())


def _page(each: StudentResults, rubric: Rubric, owners: Owners) -> dict[str, Any]:
    mark, game = each.mark, each.textbook.game
    graded = [row for row in each.tables if row["score"] is not None]
    graded.sort(key=lambda row: method_of(row) not in rubric.table)
    faults = [_fault(row, owners) for row in each.tables if row["error"]]
    if rubric.code and not each.code and any(row["file"] for row in each.tables):
        faults.insert(0, "No script or notebook was among your files.")
    left_out = len(graded[MAX_TABLES:] + faults[MAX_FAULTS:])
    about = [mark["id"] if mark["name"] else None, mark["variant"]]
    return {
        "name": _cut(mark["name"] or mark["id"], 70),
        "about": _cut(" · ".join(filter(None, about)), 90),
        "rules": _rules(game),
        "mark": _points(mark["mark"], rubric.total),
        # Points that do not add up to a typed mark would only puzzle.
        "points": [] if "mark" in (mark["typed"] or "").split(", ") else _items(mark, rubric),
        "comment": [_cut(x, 2000) for x in str(mark["comment_to_student"] or "").splitlines()],
        "code": _verdicts(each.code),
        "scale": (
            "Scores are exact: 100 is the best possible strategy, 0 is a coin toss in every cell, "
            f"and always sticking gets {stick_score(game) or 0:.0f}. Each table is compared with "
            f"correct learners that trained for {each.textbook.episodes:,} episodes on the "
            "textbook schedule. A table cannot show whether its code is right. A mistake's cost is "
            "the expected reward that it loses in that cell, and the regret is what the whole "
            "strategy loses per game against the best one."
        ),
        "tables": [_table(row, game, owners) for row in graded[:MAX_TABLES]],
        "faults": [_cut(fault, 260) for fault in faults[:MAX_FAULTS]],
        "more": f"This page has no room for {left_out} more tables or files." if left_out else "",
    }


def _items(mark: Row, rubric: Rubric) -> list[list[str]]:
    """A row for each method, with its code and its table, and one for each other item."""
    items: dict[str, list[str]] = {}
    for column, most in rubric.points.items():
        name, _, kind = column.partition(" ")
        points = _points(mark[column], most)
        title = "TD(0)" if name == "td0" else TITLES.get(name, name.replace("_", " ").capitalize())
        items.setdefault(title, []).append(points if kind == "by hand" else f"{kind}: {points}")
    return [[title, *cells, ""][:3] for title, cells in items.items()]


def _points(points: float | str | None, most: float) -> str:
    if points is None:
        return "still to be marked"
    return _cut(points, 40) if isinstance(points, str) else f"{points:g} of {most:g}"


def _verdicts(code: list[Row]) -> list[list[str]]:
    """The lines of each verdict, with the failures first."""
    run = [row for row in code if row["verdict"] != NOT_RUN]
    run.sort(key=lambda row: (row["verdict"] != FAILED, row["verdict"] != PASSED))
    texts = [*(row["game_fault"] for row in run), *(row["details"] for row in run)]
    distinct = list(dict.fromkeys(filter(None, texts)))[:MAX_VERDICTS]
    return [[printable(line.removeprefix("- ")) for line in x.splitlines()] for x in distinct]


def _table(row: Row, game: Sum21, owners: Owners) -> dict[str, Any]:
    letters = (row["strategy"] or "").split()
    drawing: dict[str, Any] = {"rows": [], "wrong": [], "mistakes": []}
    if [*map(len, letters)] == [game.bust_above] * game.max_card:
        grade = scored(
            StrategyTable(game, (np.array([*map(list, letters)]) == "H").astype(np.int64))
        )
        drawing = {
            "rows": letters,
            "wrong": np.argwhere(grade.costs).tolist(),
            "mistakes": [
                "{action} on {player} against {dealer} costs {cost:.3f}".format(**x).capitalize()
                for x in grade.mistakes[:MAX_MISTAKES]
            ],
        }
    figures = {"Regret {:.4f}": "regret", "wrong cells {:g}": "wrong_cells"}
    figures["correct learners score {:.1f}"] = "textbook_score"
    return drawing | {
        "title": _cut(_title(row, owners), LONGEST_TITLE),
        "score": typeset(f"Score {row['score']:.1f}"),
        "figures": " · ".join(x.format(row[n]) for x, n in figures.items() if row[n] is not None),
        "assessment": _cut(_assessment(row), 400),
    }


def _assessment(row: Row) -> str:
    notes = (row["notes"] or "").split("; ")
    if SWAPPED in notes:
        text = "Hit and stick seem to be swapped."
    elif UNIFORM in notes:
        text = "Nothing seems to have been learned: every cell makes the same choice."
    elif row["likely_rule"]:
        text = f"It fits a game in which {row['likely_rule']}. Test yours with sum21 check."
    elif row["wrong_cells"] == 0:
        text = "Every cell is right."
    elif row["below_textbook"]:
        text = (
            f"{_shortfall(row)}. Another step size, other exploration, fewer episodes or a mistake "
            "can each cause that, and a table cannot tell which."
        )
    elif row["below_textbook"] is None:
        text = "A linear learner cannot reach the optimum, since its states share features."
    else:
        text = "It is within the range that correct learners reach."
    others = [note for note in notes if note not in (SWAPPED, UNIFORM, "")]
    return f"{text} Note: {'; '.join(others)}." if others else text


def _shortfall(row: Row) -> str:
    if row["score"] < row["textbook_low"]:
        return f"Correct learners seldom score below {row['textbook_low']:.1f}"
    return (
        f"It hits in {row['hits_found']:.0f}% of the cells where hitting is best, and correct "
        f"learners seldom find fewer than {row['hits_low']:.0f}%"
    )


def _fault(row: Row, owners: Owners) -> str:
    if is_by_hand(row):
        return f"No table was read out of {_title(row, owners)}; it is left to your instructor."
    if row["file"]:
        return f"{_title(row, owners)} was not marked: {row['error']}."
    return f"{row['error'].capitalize()}."


def _title(row: Row, owners: Owners) -> str:
    name = PurePosixPath(owners.of(row["file"].rpartition(" + ")[2]).name).name
    if not row["table"]:
        return name
    whole = f"{name}: {row['table']}"
    return whole if len(whole) <= LONGEST_TITLE else row["table"].rpartition(" / ")[2]


def _rules(game: Sum21) -> str:
    return (
        f"Cards run from 1 to {game.max_card} and are red with probability "
        f"{spelt(game.red_probability)}. A sum below 1 or above {game.bust_above} is a bust, and "
        f"the dealer sticks on {game.dealer_sticks_at}."
    )


def _cut(text: str, length: int) -> str:
    return printable(text if len(text) <= length else text[: length - 1] + "…")
