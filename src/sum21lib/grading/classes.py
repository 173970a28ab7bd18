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
from sum21lib.grading.grades import hits_found, read_options, stick_score
from sum21lib.grading.likeness import ClassVariants, fingerprint
from sum21lib.grading.marks import GradedTable, TableGrader
from sum21lib.grading.owners import Owner, Owners, replaced
from sum21lib.grading.programs import Programs
from sum21lib.grading.results import ClassGrades
from sum21lib.grading.rubrics import load_rubric
from sum21lib.grading.sandbox import check_sandbox
from sum21lib.grading.sheets import Row, printable
from sum21lib.grading.submissions import MAX_FILES, File, files_in
from sum21lib.grading.textbook_scores import TextbookScores, checked_episodes, textbook_scores
from sum21lib.mdp import solve
from sum21lib.support.progress import Progress, silent
from sum21lib.support.workers import pool

MAX_TABLES = 200
"""The most tables that are read for one student."""
ROUNDING = 0.0051
"""Values that are all this near the exact ones are those, to two decimals or more."""


@dataclass
class AccountWork:
    """The work from one account. Two accounts with one name may be two different people."""

    grader: TableGrader
    programs: Programs
    files: dict[str, Owner] = field(default_factory=dict)

    def add(self, file: File, owner: Owner) -> None:
        self.files[file.path] = owner
        self.grader.add(file, owner.name)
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
    options = read_options(game, hit_is, padding, gamma)
    grader = TableGrader(options, MAX_FILES)
    for file in files_in(Path(folder), skip, progress):
        grader.add(file, file.path)
    marks = sorted(grader.marks(), key=lambda mark: mark.file.casefold())
    columns = ENVIRONMENT_COLUMNS if options.game.is_environment else FOLDER_COLUMNS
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
    options, course = read_options(game, hit_is, padding), load_class(Path(class_folder))
    if not isinstance(options.game, Sum21):
        raise InputError(f"a class is marked on Sum21; for {options.game.name}, grade a folder")
    if not course.students:
        raise InputError(f"{class_folder} has no {ROSTER}: run sum21 variants --roster FILE first")
    if game and all(map(variant_of, course.students)):
        raise InputError("every student already has a variant, so leave out the rules")
    if rubric is None and (course.folder / RUBRIC).exists():
        rubric = course.folder / RUBRIC
    chosen = None if rubric is None else load_rubric(Path(rubric))
    episodes = None if episodes is None else checked_episodes(episodes)
    if run_code and sandbox:
        check_sandbox([Path(submissions), course.folder, *skip])
    tasks = {x.id: course.task_of(x, options.game, episodes) for x in course.students}
    holders: dict[Sum21, tuple[str, list[str]]] = {}
    for each in course.students:
        holders.setdefault(tasks[each.id][0], (variant_of(each), []))[1].append(each.id)
    variants, owners = ClassVariants(holders), Owners(course.students)
    step = 0.05 if run_code else 0.5  # The share of the progress bar for reading, and for training.

    accounts: dict[str, dict[str, AccountWork]] = defaultdict(dict)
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
                own = options._replace(game=tasks[student.id][0])
                grader = TableGrader(own, MAX_TABLES, student, variants.names)
                accounts[student.id][owner.account] = AccountWork(grader, Programs(store))
            accounts[student.id][owner.account].add(file, owner)
        work = {id: x for id, own in accounts.items() if (x := _of_one_person(own, strays))}

        folder = course.folder if course.games or Path(class_folder).is_dir() else None
        reached = textbook_scores({*tasks.values()}, folder, lambda x: progress((1 + x) * step))
        textbook = {id: reached[task] for id, task in tasks.items()}
        code = _code_rows(work, textbook, sandbox, lambda x: progress(x + (1 - x) * 2 * step))

    tables = [
        _table_row(id, mark, textbook[id], variants)
        for id, account in work.items()
        for mark in _worth_a_row(account)
    ]
    for path, why in strays.items():
        tables.append(_row(TABLE_COLUMNS, GradedTable(path, error=InputError(why))))
    replies = {id: reply for id, account in work.items() if (reply := _reply_to(account))}
    return ClassGrades(course, textbook, replies, chosen, seen, tables, code)


def _code_rows(
    work: dict[str, AccountWork],
    textbook: dict[str, TextbookScores],
    sandbox: bool,
    progress: Progress,
) -> list[Row]:
    rows = []
    with pool() as workers:
        checks = workers.finish(lambda id: work[id].programs.rows(textbook[id].game, sandbox), work)
        for done, (id, found) in enumerate(checks, 1):
            rows += [dict.fromkeys(CODE_COLUMNS) | row | {"id": id} for row in found.result()]
            progress(done / len(work))
    return rows


def _of_one_person(accounts: dict[str, AccountWork], strays: dict[str, str]) -> AccountWork | None:
    """Where a name fits several accounts, those that no id confirms go to the strays."""
    if len(accounts) == 1:
        return next(iter(accounts.values()))
    for number in filter(None, accounts):
        fix = f"if it is the student's, add {number!r} to their other_ids in {ROSTER}"
        why = f"files from more than one account have this name: {fix}"
        strays |= dict.fromkeys(accounts[number].files, why)
    return accounts.get("")


def _worth_a_row(account: AccountWork) -> list[GradedTable]:
    """Leave out replaced uploads, code, and the solver's answer in our own output folder."""
    old = replaced(account.files.values())
    paths = {path for path, owner in account.files.items() if owner in old}
    marks = [x for x in account.grader.marks() if paths.isdisjoint([x.file, *x.file.split(" + ")])]

    def is_the_solvers(mark: GradedTable) -> bool:
        named = PurePosixPath(mark.name).name == "optimal.csv"
        return named and mark.grade is not None and not mark.grade.wrong_cells

    graded = {mark.method for mark in marks if mark.grade and not is_the_solvers(mark)}

    def may_show_a_table(mark: GradedTable) -> bool:
        """A report may, and so may a picture that is named for a method which has no table."""
        if mark.name.lower().endswith(".py"):
            return False
        if not graded or (mark.method and mark.method not in graded):
            return True
        return isinstance(mark.error, ByHand) and not (mark.method and mark.name.endswith(".ipynb"))

    if graded:
        marks = [mark for mark in marks if not is_the_solvers(mark)]
    return [mark for mark in marks if mark.is_attempt or may_show_a_table(mark)]


def _reply_to(account: AccountWork) -> str:
    """Canvas gives a comment's file the name of the upload that it answers, so a PDF is best."""
    old = replaced(account.files.values())
    files = [each for each in account.files.values() if each not in old]
    best = max(files, key=lambda x: (bool(x.reply), x.name.endswith(".pdf"), x.upload))
    return printable(best.reply)


def _table_row(
    id: str, mark: GradedTable, textbook: TextbookScores, variants: ClassVariants
) -> Row:
    game, more = textbook.game, {"id": id, "fingerprint": fingerprint(mark)}
    row: Row = more | {"fits_variant": variants.fitted_by(mark, game)}
    if grade := mark.grade:
        row["textbook_score"] = textbook.typical(mark.method)
        row["stick_score"], row["hits_found"] = stick_score(game), hits_found(game, grade.policy)
        row["strategy"] = " ".join(map("".join, np.array(["S", "H"])[grade.policy]))
        row["flags"] = "; ".join(_flags(mark, textbook))
        if mark.method != "linear-sarsa":  # It cannot reach what a table can.
            row["textbook_low"], row["hits_low"] = textbook.floors(mark.method)
    return _row(TABLE_COLUMNS, mark, **row)


def _flags(mark: GradedTable, textbook: TextbookScores) -> Iterator[str]:
    assert mark.grade
    q, budget = mark.grade.q, textbook.episodes
    if q is not None and np.abs(q - solve(textbook.game).q).max() < ROUNDING:
        yield "its values are the solver's exact ones"
    elif q is None and not mark.grade.wrong_cells and textbook.best < 100 - 1e-6:
        yield f"it is the solver's strategy, which no textbook run of {budget:,} episodes reached"
    if mark.episodes and mark.episodes > budget:
        yield f"it states {mark.episodes:,} episodes, and the budget is {budget:,}"


def _row(columns: tuple[str, ...], mark: GradedTable, **more: Any) -> Row:
    values = {"file": mark.file, "table": mark.table, "method": mark.method} | more
    if mark.grade:
        values |= {name: getattr(mark.grade, name) for name in (*SCORES, "score", "episode_return")}
        values["notes"] = "; ".join(mark.grade.notes)
    else:
        values["error"] = str(mark.error)
    found = ((name, values.get(name)) for name in columns)
    return {name: printable(x) or None if isinstance(x, str) else x for name, x in found}
