"""Mark a folder of files, or a whole class."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from sum21lib.errors import InputError
from sum21lib.games.sum21 import Sum21
from sum21lib.games.tables.cells import ByHand
from sum21lib.grading.assigning import ROSTER, RUBRIC, load_class, variant_of
from sum21lib.grading.columns import (
    CODE_COLUMNS,
    ENVIRONMENT_COLUMNS,
    FOLDER_COLUMNS,
    SCORES,
    TABLE_COLUMNS,
)
from sum21lib.grading.grades import hits_found, reading, stick_score
from sum21lib.grading.likeness import Variants, fingerprint
from sum21lib.grading.marks import Mark, Marker
from sum21lib.grading.owners import Owner, Owners, replaced
from sum21lib.grading.programs import Programs
from sum21lib.grading.results import ClassGrades
from sum21lib.grading.rubrics import load_rubric
from sum21lib.grading.sandbox import check_sandbox
from sum21lib.grading.sheets import Row, printable
from sum21lib.grading.submissions import MAX_FILES, File, files_in
from sum21lib.grading.yardsticks import Yardstick, checked_episodes, yardsticks
from sum21lib.mdp import solve
from sum21lib.support.progress import Progress, silent
from sum21lib.support.workers import pool

MAX_TABLES = 200
"""Of one student."""
ROUNDING = 0.0051
"""Values that are all this near the exact ones are those, to two decimals or more."""


@dataclass
class Account:
    """What came from one account. Two of one name may be two people, so each is marked apart."""

    marker: Marker
    programs: Programs
    files: dict[str, Owner] = field(default_factory=dict)

    def add(self, file: File, owner: Owner) -> None:
        self.files[file.path] = owner
        self.marker.add(file, owner.name)
        self.programs.add(file, owner)


def grade_folder(
    folder: str | PathLike[str],
    game: Any = None,
    *,
    gamma: float | None = None,
    hit_is: int | None = None,
    padding: str | None = None,
    skip: Collection[Path] = (),
    progress: Progress = silent,
) -> list[Row]:
    """One row for each table in a folder, a zip or a file: its scores, or else its `error`."""
    how = reading(game, hit_is, padding, gamma)
    marker = Marker(how, MAX_FILES)
    for file in files_in(Path(folder), skip, progress):
        marker.add(file, file.path)
    marks = sorted(marker.marks(), key=lambda mark: mark.file.casefold())
    columns = ENVIRONMENT_COLUMNS if how.game.is_environment else FOLDER_COLUMNS
    return [_row(columns, mark) for mark in marks]


def grade_class(
    submissions: str | PathLike[str],
    class_folder: str | PathLike[str],
    game: Sum21 | None = None,
    *,
    hit_is: int | None = None,
    padding: str | None = None,
    episodes: int | None = None,
    rubric: str | PathLike[str] | None = None,
    run_code: bool = False,
    sandbox: bool = True,
    skip: Collection[Path] = (),
    progress: Progress = silent,
) -> ClassGrades:
    """Mark a zip or a folder, each student by their own variant, or else by `game`."""
    how, course = reading(game, hit_is, padding), load_class(Path(class_folder))
    if not isinstance(how.game, Sum21):
        raise InputError(f"a class is marked on Sum21; for {how.game.name}, grade a folder")
    if not course.students:
        raise InputError(f"{class_folder} has no {ROSTER}: run sum21 variants --roster FILE first")
    if game and all(map(variant_of, course.students)):
        raise InputError("every student has a variant, so give no other rules")
    if rubric is None and (course.folder / RUBRIC).exists():
        rubric = course.folder / RUBRIC
    chosen = None if rubric is None else load_rubric(Path(rubric))
    episodes = None if episodes is None else checked_episodes(episodes)
    if run_code and sandbox:
        check_sandbox([Path(submissions), course.folder, *skip])
    tasks = {x.id: course.task_of(x, how.game, episodes) for x in course.students}
    holders: dict[Sum21, tuple[str, list[str]]] = {}
    for each in course.students:
        holders.setdefault(tasks[each.id][0], (variant_of(each), []))[1].append(each.id)
    variants, owners = Variants(holders), Owners(course.students)
    step = 0.05 if run_code else 0.5  # Of the progress, for the files and for the yardsticks.

    accounts: dict[str, dict[str, Account]] = defaultdict(dict)
    strays, seen = {}, set()
    files = files_in(Path(submissions), [*skip, course.folder], lambda done: progress(done * step))
    with TemporaryDirectory(prefix="sum21-class-") if run_code else nullcontext() as store:
        for file in files:
            seen.add(printable(file.path))
            owner = owners.of(file.path)
            if not (student := owner.student):
                strays[file.path] = owner.why_not
                continue
            if owner.account not in accounts[student.id]:
                own = how._replace(game=tasks[student.id][0])
                marker = Marker(own, MAX_TABLES, student, variants.names)
                accounts[student.id][owner.account] = Account(marker, Programs(store))
            accounts[student.id][owner.account].add(file, owner)
        work = {id: x for id, own in accounts.items() if (x := _of_one_person(own, strays))}

        folder = course.folder if course.games or Path(class_folder).is_dir() else None
        reached = yardsticks(set(tasks.values()), folder, lambda done: progress((1 + done) * step))
        measures = {id: reached[task] for id, task in tasks.items()}
        code = _code_rows(work, measures, sandbox, lambda x: progress(x + (1 - x) * 2 * step))

    tables = [
        _table_row(id, mark, measures[id], variants)
        for id, account in work.items()
        for mark in _worth_a_row(account)
    ]
    tables += [_row(TABLE_COLUMNS, Mark(x, error=InputError(why))) for x, why in strays.items()]
    replies = {id: reply for id, account in work.items() if (reply := _reply_to(account))}
    return ClassGrades(course, measures, replies, chosen, seen, tables, code)


def _code_rows(
    work: dict[str, Account], measures: dict[str, Yardstick], sandbox: bool, progress: Progress
) -> list[Row]:
    rows = []
    with pool() as workers:
        checks = workers.finish(lambda id: work[id].programs.rows(measures[id].game, sandbox), work)
        for done, (id, found) in enumerate(checks, 1):
            rows += [dict.fromkeys(CODE_COLUMNS) | row | {"id": id} for row in found.result()]
            progress(done / len(work))
    return rows


def _of_one_person(accounts: dict[str, Account], strays: dict[str, str]) -> Account | None:
    """Where a name fits several accounts, those that no id confirms go to the strays."""
    if len(accounts) == 1:
        return next(iter(accounts.values()))
    for number in filter(None, accounts):
        fix = f"if it is the student's, add {number!r} to their other_ids in {ROSTER}"
        why = f"files from more than one account have this name: {fix}"
        strays |= dict.fromkeys(accounts[number].files, why)
    return accounts.get("")


def _worth_a_row(account: Account) -> list[Mark]:
    """Not what was uploaded again, code, or the solver's answer in our output folder."""
    old = replaced(account.files.values())
    paths = {path for path, owner in account.files.items() if owner in old}
    marks = [x for x in account.marker.marks() if paths.isdisjoint([x.file, *x.file.split(" + ")])]

    def is_the_solvers(mark: Mark) -> bool:
        named = PurePosixPath(mark.name).name == "optimal.csv"
        return named and mark.grade is not None and not mark.grade.wrong_cells

    graded = {mark.method for mark in marks if mark.grade and not is_the_solvers(mark)}

    def may_show_a_table(mark: Mark) -> bool:
        """A report may, and so may a picture that is named for a method which has no table."""
        if mark.name.lower().endswith(".py"):
            return False
        if not graded or (mark.method and mark.method not in graded):
            return True
        return isinstance(mark.error, ByHand) and not (mark.method and mark.name.endswith(".ipynb"))

    if graded:
        marks = [mark for mark in marks if not is_the_solvers(mark)]
    return [mark for mark in marks if mark.is_attempt or may_show_a_table(mark)]


def _reply_to(account: Account) -> str:
    """Canvas gives a comment's file the name of the upload that it answers, so a PDF is best."""
    old = replaced(account.files.values())
    files = [each for each in account.files.values() if each not in old]
    best = max(files, key=lambda x: (bool(x.reply), x.name.endswith(".pdf"), x.upload))
    return printable(best.reply)


def _table_row(id: str, mark: Mark, yardstick: Yardstick, variants: Variants) -> Row:
    game, more = yardstick.game, {"id": id, "fingerprint": fingerprint(mark)}
    row: Row = more | {"fits_variant": variants.fitted_by(mark, game)}
    if grade := mark.grade:
        row["textbook_score"] = yardstick.typical(mark.method)
        row["stick_score"], row["hits_found"] = stick_score(game), hits_found(game, grade.policy)
        row["strategy"] = " ".join(map("".join, np.array(["S", "H"])[grade.policy]))
        row["flags"] = "; ".join(_flags(mark, yardstick))
        if mark.method != "linear-sarsa":  # It cannot reach what a table can.
            row["textbook_low"], row["hits_low"] = yardstick.floors(mark.method)
    return _row(TABLE_COLUMNS, mark, **row)


def _flags(mark: Mark, yardstick: Yardstick) -> Iterator[str]:
    assert mark.grade
    q, budget = mark.grade.q, yardstick.episodes
    if q is not None and np.abs(q - solve(yardstick.game).q).max() < ROUNDING:
        yield "its values are the solver's exact ones"
    elif q is None and not mark.grade.wrong_cells and yardstick.best < 100 - 1e-6:
        yield f"it is the solver's strategy, which no textbook run of {budget:,} episodes reached"
    if mark.episodes and mark.episodes > budget:
        yield f"it states {mark.episodes:,} episodes, and the budget is {budget:,}"


def _row(columns: tuple[str, ...], mark: Mark, **more: Any) -> Row:
    values = {"file": mark.file, "table": mark.table, "method": mark.method} | more
    if mark.grade:
        values |= {name: getattr(mark.grade, name) for name in (*SCORES, "score", "episode_return")}
        values["notes"] = "; ".join(mark.grade.notes)
    else:
        values["error"] = str(mark.error)
    found = ((name, values.get(name)) for name in columns)
    return {name: printable(x) or None if isinstance(x, str) else x for name, x in found}
