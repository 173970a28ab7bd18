"""A class's folder: its variants, their keys, and who has which. What is there is never changed."""

import json
import logging
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import islice
from os import PathLike
from pathlib import Path

from sum21lib.errors import InputError
from sum21lib.games.sum21 import Sum21
from sum21lib.games.tables.formats import opening
from sum21lib.games.tables.writing import strategy_csv
from sum21lib.grading.gradebooks import needed_for_import, system_of
from sum21lib.grading.rosters import PARTICIPANT, Columns, Student, read_roster, words
from sum21lib.grading.sheets import LARGEST_SHEET, csv_bytes
from sum21lib.grading.textbook_scores import EPISODES, Task, checked_episodes, textbook_scores
from sum21lib.grading.variants import MAX_VARIANTS, fresh_variants, load_variant, variant_text
from sum21lib.mdp import solve
from sum21lib.support import checks
from sum21lib.support.outputs import claimed
from sum21lib.support.progress import Progress, silent
from sum21lib.support.reading import read_bytes, typed

ROSTER, HANDOUT, KEYS = "roster.csv", "handout", "keys"
EXPORT, RUBRIC, STARTERS = "export.json", "rubric.yaml", "starters"
_log = logging.getLogger(__name__)


@dataclass
class Course:
    folder: Path
    students: list[Student]
    games: dict[str, Sum21]
    files: dict[str, str]
    """The games and their files go by the variant's name. Paths are relative to the folder."""
    exported: dict[str, Columns]
    """Each student's row in the list that they came from, by their id."""
    new: int = 0
    joined: int = 0
    """How many variants were made just now, and how many students were given one."""

    def task_of(self, student: Student, otherwise: Sum21, episodes: int | None = None) -> Task:
        """A student without a variant plays `otherwise`."""
        name = variant_of(student)
        if name and name not in self.games:
            raise InputError(f"{self.folder} has no file for {student.id}'s variant, {name!r}")
        try:
            own = checked_episodes(typed(student.columns.get("episodes") or EPISODES))
        except InputError as error:
            raise InputError(f"{self.folder / ROSTER}: {student.id}'s {error}") from None
        return self.games.get(name, otherwise), episodes or own


def variant_of(student: Student) -> str:
    return Path(student.columns.get("variant", "")).name.removesuffix(".yaml")


def load_class(path: Path) -> Course:
    """A class's folder, or a roster alone."""
    folder, roster = (path.parent, path) if path.is_file() else (path, path / ROSTER)
    students = read_roster(roster) if roster.exists() else []
    wanted = set(map(variant_of, students))
    found = [*folder.glob("*.yaml"), *(folder / HANDOUT).glob("*.yaml")]
    found = [x for x in found if x.stem in wanted or re.fullmatch(r"variant-\d+", x.stem)]
    found.sort(key=lambda file: (len(file.stem), file.stem))
    games = {file.stem: load_variant(file) for file in found}
    for file in found:
        if len(found) > len(games) and load_variant(file) != games[file.stem]:
            raise InputError(f"{folder} has two different files named {file.name}: remove one")
    files = {x.stem: x.relative_to(folder).as_posix() for x in found}
    exported = {x.id: x.columns for x in students} if roster.name != ROSTER else _exported(folder)
    return Course(folder, students, games, files, exported)


def _exported(folder: Path) -> dict[str, Columns]:
    if not (folder / EXPORT).exists():
        return {}
    with opening(str(folder / EXPORT)):
        rows = json.loads(read_bytes(folder / EXPORT, LARGEST_SHEET))
        return {id: {name: str(cell) for name, cell in row.items()} for id, row in rows.items()}


def make_class(
    out: str | PathLike[str],
    roster: str | PathLike[str] | None = None,
    *,
    count: int | None = None,
    seed: int = 0,
    episodes: int | None = None,
    progress: Progress = silent,
) -> Course:
    """Make `count` variants in `out`, or one for each student who has none, as far as they go."""
    count = None if count is None else checks.whole("count", count, 1, MAX_VARIANTS)
    episodes = None if episodes is None else checked_episodes(episodes)
    joining, seed = read_roster(Path(roster)) if roster else [], checks.seed(seed)
    with claimed(out, "variants") as outputs:
        made = load_class(Path(out))
        if episodes and not (joining or made.students):
            raise InputError("episodes sets the students' training budget, so give a roster too")
        _enrol(made, joining)
        waiting = [student for student in made.students if not variant_of(student)]
        for student in made.students:
            made.task_of(student, Sum21())  # A lost file must not come back with other rules.
        made.joined = len(waiting)
        in_use = Counter(name for name in map(variant_of, made.students) if name)
        wanted = count or (min(len(in_use) + len(waiting), MAX_VARIANTS) if made.students else 30)
        files = _add_variants(made, wanted - len(made.games), seed, progress)

        usual = Counter(x.columns["episodes"] for x in made.students if x.columns.get("episodes"))
        for student in waiting:
            name = student.columns["variant"] = min(
                list(made.games)[:wanted], key=in_use.__getitem__
            )
            in_use[name] += 1
        budget = episodes or max(usual, key=usual.__getitem__, default=EPISODES)
        for student in made.students:
            student.columns["episodes"] = student.columns.get("episodes") or str(budget)
        if episodes and set(map(typed, usual)) - {episodes}:
            _log.warning("students who were already listed keep the episodes in %s", ROSTER)
        if made.students:
            files[ROSTER] = _roster_csv(made.students)
            files[EXPORT] = json.dumps(made.exported, indent=1).encode()
            tasks = {made.task_of(student, Sum21()) for student in made.students}
            textbook_scores(tasks, made.folder, lambda done: progress((1 + 3 * done) / 4))
        outputs.deliver(files)
    return made


def _enrol(made: Course, joining: list[Student]) -> None:
    """Someone who is there already keeps their id and their variant."""
    for new, old in zip(joining, _enrolled_as(joining, made.students), strict=True):
        if old is None:
            made.students.append(old := Student(new.id, new.name, new.email, new.other_ids))
        else:
            old.name, old.email = new.name or old.name, new.email or old.email
            ids = dict.fromkeys([*old.other_ids, *new.ids])
            old.other_ids = [each for each in ids if each not in (old.id, old.email)]
        if system_of(new.columns) or not system_of(made.exported.get(old.id, {})):
            made.exported.pop(old.id, None)  # The newest rows come last.
            made.exported[old.id] = needed_for_import(new.columns)


def _enrolled_as(joining: list[Student], students: list[Student]) -> list[Student | None]:
    """By the id or the email, and then by the name, unless the two have ids that disagree."""
    known = {key.casefold(): x for x in students for key in (x.email, x.id) if key}
    namesakes = defaultdict(list)
    for each in students:
        namesakes[_name_of(each)].append(each)
    found = {
        new: known.get(new.id.casefold())
        or known.get(new.email.casefold())
        or next((x for x in namesakes[_name_of(new)] if {*x.ids} & {*new.ids}), None)
        for new in joining
    }
    present = set(found.values())
    waiting = [new for new in joining if new.name and not found[new]]
    # Several of the class, and none by their id: the list numbers them in its own way.
    is_renumbered = present == {None} and sum(bool(namesakes[_name_of(x)]) for x in waiting) > 1
    fitting = {
        new: [
            old
            for old in namesakes[_name_of(new)]
            if old not in present and not (old.email and new.email)
            if is_renumbered or not (_has_number(old) and _has_number(new))
        ]
        for new in waiting
    }
    claims = Counter(old for olds in fitting.values() for old in olds)
    for new, olds in fitting.items():
        if len(olds) > 1 or any(claims[old] > 1 for old in olds):
            raise InputError(
                f"more than one student is called {new.name}: in {ROSTER}, add {new.id!r} to the "
                "right one's other_ids, or do so for the namesake, and run this again"
            )
        found[new] = next(iter(olds), None)
    return list(found.values())


def _name_of(student: Student) -> tuple[str, ...]:
    return tuple(sorted(words(student.name)))


def _has_number(student: Student) -> bool:
    """Whether they have a lasting id. Moodle's participant number holds for one assignment."""
    own = set(student.ids) - {student.name, student.email}
    return any(not each.startswith(PARTICIPANT) for each in own)


def _add_variants(made: Course, more: int, seed: int, progress: Progress) -> dict[str, bytes]:
    """The files of all variants, old and new. A key states its rules, so it grades by itself."""
    files = {name: (made.folder / name).read_bytes() for name in made.files.values()}
    numbers = [int(x[1]) for name in made.games if (x := re.fullmatch(r"variant-(\d+)", name))]
    fresh = islice(fresh_variants(seed, list(made.games.values())), max(more, 0))
    for done, game in enumerate(fresh, 1):
        name = f"variant-{max(numbers, default=0) + done:02}"
        made.games[name], made.new = game, done
        made.files[name] = f"{HANDOUT}/{name}.yaml" if made.students else f"{name}.yaml"
        files[made.files[name]] = variant_text(game).encode()
        progress(done / more / (4 if made.students else 1))
    for name, game in made.games.items():
        files[f"{KEYS}/{name}.csv"] = strategy_csv(solve(game).policy, game).encode()
    return files


def _roster_csv(students: list[Student]) -> bytes:
    """The roster as CSV, with any columns that the instructor added."""
    rows = [
        dict.fromkeys(("id", "variant", "name", "email", "other_ids", "episodes"))
        | x.columns
        | {"id": x.id, "name": x.name, "email": x.email, "other_ids": "; ".join(x.other_ids)}
        for x in students
    ]
    return csv_bytes(rows, list({name: None for row in rows for name in row}))
