"""`sum21 grade` and `sum21 variants`."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sum21lib.cli import options
from sum21lib.cli.options import Parser, given, number
from sum21lib.cli.output import print_json, print_strategy, print_table
from sum21lib.errors import InputError
from sum21lib.games.sum21 import RULES
from sum21lib.mdp import Game, solve
from sum21lib.support.progress import progress_bar
from sum21lib.support.settings import values_of

if TYPE_CHECKING:
    from sum21lib.grading.assigning import Course
    from sum21lib.grading.results import ClassGrades

SHEET = Path("outputs", "grades.xlsx")
VARIANTS = Path("outputs", "variants")
MAX_REMARKS = 30
FOR_A_CLASS = ("feedback", "gradebook", "rubric", "run_code", "no_sandbox", "episodes")
LABELS = {"notes": "note", "flags": "flag"}
PICTURES = (".png", ".svg")


def add_grade(grade: Parser) -> None:
    grade.description = "Score a strategy against the exact optimum, or mark a folder or a class."
    grade.epilog = "An argument of the environment is an option too, as in --map-name 8x8."
    add = grade.add_argument
    add("path", type=Path, metavar="PATH", help="a file with a table in it, a folder or a zip")
    add("--hit-is", type=int, choices=(0, 1), help="the number for hit, if the file does not say")
    add(
        "--padding",
        choices=("start", "end"),
        help="where the unused row or column of a padded table is, if the table does not show it: "
        "start if index 1 means card 1, and end if index 0 does",
    )
    add("--gamma", type=number, help="the discount that you learned with (default: the game's)")
    add("--plot", type=Path, metavar="FILE", help="draw the table into this PNG or SVG file")
    add(
        "--out",
        type=Path,
        metavar="FILE",
        help=f"the XLSX or CSV sheet for the results of many tables (default: {SHEET})",
    )
    add = grade.add_argument_group("marking a class").add_argument
    add(
        "--class",
        dest="course",
        type=Path,
        metavar="FOLDER",
        help="the folder that sum21 variants --roster made, or a list of students who share a game",
    )
    add("--feedback", type=Path, metavar="FOLDER", help="write a PDF for each student here")
    add("--gradebook", type=Path, metavar="FILE", help="write the marks for Canvas or Moodle")
    add("--rubric", type=Path, metavar="FILE", help="the points (default: the class's rubric.yaml)")
    switch: dict[str, Any] = {"action": "store_const", "const": True}
    add("--run-code", **switch, help="check each student's scripts and notebooks in a sandbox")
    add("--no-sandbox", **switch, help="let their code do all that you can, at your own risk")
    add(
        "--episodes",
        type=number,
        help="compare with correct learners that train for this long (default: as in the roster)",
    )
    options.add_game(grade)
    options.add_json(grade)
    grade.set_defaults(run=_grade, parameters={})


def add_variants(variants: Parser) -> None:
    variants.description = (
        "Make up to 400 versions of Sum21 that are about equally hard, each with an answer key. "
        "Variants that are already in the folder never change."
    )
    add = variants.add_argument
    add("--roster", type=Path, metavar="FILE", help="a Canvas or Moodle export, or a list of names")
    add("--count", type=number, help="how many to make (default: one for each student, or else 30)")
    add("--seed", type=number, help="another seed gives other variants (default: 0)")
    add("--episodes", type=number, help="how long students are to train (default: 100000)")
    add("--starter", action="store_true", help="make each student a folder of notebooks to fill in")
    add(
        "--out",
        type=Path,
        default=VARIANTS,
        metavar="FOLDER",
        help=f"where to write them (default: {VARIANTS})",
    )
    options.add_json(variants)
    variants.set_defaults(run=_variants)


def _grade(args: Namespace) -> None:
    from sum21lib.games.tables.reading import SeveralTables

    if args.parameters and args.env is None:
        unknown = options.flag(next(iter(args.parameters)))
        raise InputError(f"unknown option {unknown}; an environment's arguments need --env")
    with redirect_stdout(sys.stderr):  # A user's code may print.
        named = given(args, "env", "variant", *RULES)
        game = options.game_from(args, args.parameters) if named else None
    if args.course and args.gamma is not None:
        raise InputError("a class is marked without a discount, so give no --gamma")
    if not args.course and (extra := given(args, *FOR_A_CLASS)):
        raise InputError(f"{options.flag(next(iter(extra)))} needs --class")
    if args.no_sandbox and not args.run_code:
        raise InputError("--no-sandbox needs --run-code")
    if args.course or args.path.is_dir() or args.path.suffix.lower() == ".zip":
        return _grade_many(args, game)
    try:
        _grade_file(args, game)
    except SeveralTables:
        _grade_many(args, game)


def _grade_file(args: Namespace, game: Game | None) -> None:
    from sum21lib.grading.grades import grade

    if args.plot and args.plot.suffix.lower() not in PICTURES:
        raise InputError(f"--plot must name a {' or '.join(PICTURES)} file, not {args.plot}")
    result = grade(args.path, game, **given(args, "gamma", "hit_is", "padding"))
    if args.out:
        raise InputError("--out names the sheet of several tables; for one, use --plot or --json")
    if args.plot:
        from sum21lib.present.policies import aspect
        from sum21lib.present.style import image, new_figure, styled
        from sum21lib.support.outputs import save

        with styled():
            figure = new_figure(3.2 if aspect(result.game) < 0.5 else 4.6)
            result.plot(figure.add_subplot())
            save(args.plot, image(figure, args.plot.suffix[1:].lower()))
    if args.json:
        return print_json(result.as_dict())
    print_strategy(result.game, result.policy, result.q)
    if mistakes := result.mistakes:
        print_table(mistakes, tuple(mistakes[0]))
    print(result)


def _grade_many(args: Namespace, game: Game | None) -> None:
    from sum21lib.grading.carrying import csv_paths
    from sum21lib.grading.sheets import check_sheet

    if args.plot:
        raise InputError(f"--plot draws one table, but {args.path} stands for several")
    sheet = args.out or SHEET
    check_sheet(sheet)
    ours = given(args, "variant", "feedback", "gradebook", "rubric") | csv_paths(sheet)
    settings = given(args, "gamma", "hit_is", "padding", "episodes", "rubric", "run_code")
    settings["skip"] = [Path(path) for path in ours.values()]
    (_grade_class if args.course else _grade_folder)(args, game, sheet, settings)


def _grade_folder(
    args: Namespace, game: Game | None, sheet: Path, settings: dict[str, Any]
) -> None:
    from sum21lib.grading.classes import grade_folder
    from sum21lib.grading.sheets import write_sheet

    with progress_bar("grading") as progress:
        rows = grade_folder(args.path, game, progress=progress, **settings)
    write_sheet(sheet, rows, tuple(rows[0]))
    graded = [row for row in rows if not row["error"]]
    if args.json:
        counts = {"graded": len(graded), "failed": len(rows) - len(graded)}
        return print_json({"sheet": str(sheet), **counts, "files": rows})
    scores = "expected_return", "episode_return", "regret", "wrong_cells", "likely_rule"
    print_table(graded, ("file", "table", *scores))
    total = f"graded {len(graded)} of {len(rows)} into {sheet}"
    print(*_remarks(rows, "notes", "error"), total, sep="\n")


def _grade_class(args: Namespace, game: Any, sheet: Path, settings: dict[str, Any]) -> None:
    from sum21lib.grading.assigning import load_class
    from sum21lib.grading.carrying import csv_paths, read_earlier
    from sum21lib.grading.classes import grade_class
    from sum21lib.grading.results import check_gradebook
    from sum21lib.grading.rubrics import is_by_hand

    if args.gradebook:
        check_gradebook(args.gradebook)
        if args.gradebook.resolve() in (x.resolve() for x in csv_paths(sheet).values()):
            raise InputError(
                f"{args.gradebook} is already used by --out: give the gradebook another name"
            )
    if args.run_code:  # A slip in the sheet should not show only after the long wait.
        read_earlier(sheet, [student.id for student in load_class(args.course).students])
    with progress_bar("grading") as progress:
        settings |= {"sandbox": not args.no_sandbox, "progress": progress}
        grades = grade_class(args.path, args.course, game, **settings)
    grades.save(sheet)
    if args.feedback:
        with progress_bar("feedback") as progress:
            grades.write_feedback(args.feedback, progress)
    if args.gradebook:
        grades.write_gradebook(args.gradebook)
    written = {"sheet": sheet, "feedback": args.feedback, "gradebook": args.gradebook}
    if args.json:
        lists = ("marks", "rows", "code", "nothing_readable", "unmatched", "alike", "by_hand")
        return print_json(written | {name: getattr(grades, name) for name in lists})
    faults = [row for row in grades.rows if not is_by_hand(row)]
    remarks = _remarks(faults, "error", "identical_to", "fits_variant", "same_as", "flags")
    if len(remarks) > MAX_REMARKS:
        remarks[MAX_REMARKS:] = [f"and {len(remarks) - MAX_REMARKS:,} more, in the sheet"]
    print(*remarks, grades, *_summary(grades), sep="\n")
    print("wrote", ", ".join(str(path) for path in written.values() if path))


def _summary(grades: "ClassGrades") -> Iterator[str]:
    if documents := grades.by_hand:
        yield f"documents to read by hand: {len(documents):,}"
    if grades.carried:
        yield f"students whose results were carried forward from the sheet: {grades.carried:,}"
    if not grades.rubric.code:
        yield "the marks are for tables alone, which cannot show whether the code is right"
    marked, total = sum(row["mark"] is not None for row in grades.marks), grades.rubric.total
    yield f"{marked:,} of {len(grades.marks):,} students have a mark, out of {total:g}"
    if waiting := sum(bool(row["to_do"]) for row in grades.marks):
        yield f"marks for you to finish: {waiting:,} (see to_do, fill the blanks, and run again)"


def _variants(args: Namespace) -> None:
    from sum21lib.grading.assigning import KEYS, ROSTER, STARTERS, make_class, variant_of
    from sum21lib.grading.variants import smallest_gap

    if args.starter and not (args.roster or (args.out / ROSTER).exists()):
        raise InputError("--starter makes a folder for each student, so give --roster too")
    with progress_bar("variants") as progress:
        chosen = given(args, "roster", "count", "seed", "episodes")
        made = make_class(args.out, progress=progress, **chosen)
    starters = _starters(made) if args.starter else {}
    rows: list[dict[str, Any]] = [
        {"file": str(args.out / made.files[name]), "key": str(args.out / KEYS / f"{name}.csv")}
        | values_of(game)
        | {
            "expected_return": solve(game).expected_return,
            "smallest_gap": smallest_gap(solve(game).q),
        }
        for name, game in made.games.items()
    ]
    if args.json:
        students = [
            {"id": x.id, "name": x.name, "variant": variant_of(x), "starter": starters.get(x.id)}
            for x in made.students
        ]
        return print_json({"variants": rows, "students": students})
    if made.students:
        print(
            f"{len(made.students)} students are in {args.out / ROSTER}, {made.joined} of them new"
        )
    else:
        named = [row | {"file": Path(row["file"]).name} for row in rows]
        print_table(named, ("file", *RULES, "expected_return"))
    places = sorted({str(Path(row["file"]).parent) for row in rows})
    old = ""
    if made.new < len(rows):
        old = f" ({len(rows) - made.new} were there already, and stay as they are)"
    print(f"{len(rows)} variants are in {' and '.join(places)}{old}")
    print(f"their keys are in {args.out / KEYS}")
    if starters:
        print(f"each student's starter is in {args.out / STARTERS}")


def _starters(made: "Course") -> dict[str, Path]:
    """By the student's id. One that is there already may have been edited, and stays."""
    from sum21lib.games.sum21 import Sum21
    from sum21lib.grading.assigning import STARTERS
    from sum21lib.grading.rosters import file_names
    from sum21lib.studies.projects import init

    folders = {id: made.folder / STARTERS / x for id, x in file_names(made.students).items()}
    with progress_bar("starters") as progress:
        for done, student in enumerate(made.students, 1):
            game, episodes = made.task_of(student, Sum21())
            if not any(folders[student.id].glob("*.ipynb")):
                parameters = values_of(game) | {"episodes": episodes}
                init(folders[student.id], "sum21", True, parameters, student.name)
            progress(done / len(folders))
    return folders


def _remarks(rows: list[dict[str, Any]], *kinds: str) -> list[str]:
    lines = []
    for row in rows:
        for kind in filter(row.get, kinds):
            label = LABELS.get(kind, kind.replace("_", " "))
            parts = row.get("id"), row["file"], row["table"], label, row[kind]
            lines.append(": ".join(filter(None, parts)))
    return lines
