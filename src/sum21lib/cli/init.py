"""`sum21 init`."""

from argparse import Namespace
from pathlib import Path

from sum21lib.cli import options
from sum21lib.cli.options import Parser, given
from sum21lib.cli.output import print_json
from sum21lib.errors import InputError
from sum21lib.games.sum21 import Sum21
from sum21lib.studies.catalogue import STUDIES
from sum21lib.studies.projects import init, upgrade
from sum21lib.support.reading import typed
from sum21lib.support.settings import declared, values_of


def add_init(parser: Parser) -> None:
    parser.description = (
        "Copy a study's notebooks into a folder, where you can edit and build them."
    )
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR", help="the folder; files that are there already stay")
    add("--study", help=f"the study to copy: {', '.join(STUDIES)} (default: sum21)")
    add("--starter", action="store_true", help="leave the methods and the answers to be written")
    add(
        "--nbgrader",
        action="store_true",
        help="make a starter with solutions, as nbgrader's source",
    )
    add("--author", default="", help="your name, for the report's title block")
    add("--course", default="", help="the name of the course, for the title block")
    add(
        "--upgrade",
        action="store_true",
        help="bring a folder from an earlier release up to date, keeping the cells that are yours",
    )
    options.add_game(parser)
    options.add_json(parser)
    parser.epilog = "Any other --name value sets that parameter of the main notebook."
    parser.set_defaults(run=_init, parameters={})


def _init(args: Namespace) -> None:
    parameters = given(args, "env", *declared(Sum21))
    if args.variant:
        parameters = values_of(options.game_from(args, {}))
    parameters |= {name: typed(text) for name, text in args.parameters.items()}
    starter = args.starter or args.nbgrader
    if args.upgrade:
        if starter or parameters or args.author or args.course:
            raise InputError("--upgrade keeps the folder's own cells and values, so give it alone")
        return _upgrade(args)
    files = init(
        args.folder, args.study, starter, parameters, args.author, args.course, args.nbgrader
    )
    if args.json:
        made = [str(path) for path, new in files.items() if new]
        print_json({"made": made, "kept": [str(path) for path, new in files.items() if not new]})
        return
    for path, new in files.items():
        print("made" if new else "kept", path)
    if args.nbgrader:
        print(f"To take the solutions out, run: nbgrader generate_assignment {args.folder.name}")
        return
    task = "Fill in each YOUR CODE HERE and YOUR ANSWER HERE" if args.starter else "Edit them"
    print(f"{task}, then run: sum21 report {args.folder}")


def _upgrade(args: Namespace) -> None:
    from sum21lib.present.words import count

    done = upgrade(args.folder, args.study)
    if args.json:
        originals = done.originals and str(done.originals)
        print_json(done._asdict() | {"renewed": [*map(str, done.renewed)], "originals": originals})
        return
    for path in done.renewed:
        print("renewed", path)
    if done.originals:
        print(
            f"Kept {count(done.kept_cells, 'cell')} of yours. The old files are in {done.originals}"
        )
    else:
        print(f"{args.folder} is up to date")
    if done.to_do:
        print("Left to do by hand:", *done.to_do, sep="\n- ")
        print("The renewed cells show which names to use now.")
    else:
        print("Nothing is left to do by hand")
    print(f"To build it, run: sum21 report {args.folder}")
