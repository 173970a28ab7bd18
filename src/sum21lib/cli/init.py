"""`sum21 init`."""

from argparse import Namespace
from pathlib import Path

from sum21lib.cli import options
from sum21lib.cli.options import Parser, given
from sum21lib.cli.output import print_json
from sum21lib.cli.report import spare_the_schemas
from sum21lib.errors import InputError
from sum21lib.games.sum21 import Sum21
from sum21lib.studies.catalogue import STUDIES
from sum21lib.support.reading import typed
from sum21lib.support.settings import declared, values_of


def add_init(init: Parser) -> None:
    init.add_argument("folder", type=Path, metavar="DIR")
    init.add_argument("--study", help=f"{', '.join(STUDIES)} (default: sum21)")
    init.add_argument(
        "--starter", action="store_true", help="leave the methods and the answers to write"
    )
    init.add_argument("--author", default="", help="for the title block")
    init.add_argument("--course", default="", help="likewise")
    init.add_argument(
        "--upgrade", action="store_true", help="renew our cells in DIR, and keep yours"
    )
    options.add_game(init)
    options.add_json(init)
    init.epilog = "Any other --name value sets that parameter of the main notebook."
    init.set_defaults(run=_init, parameters={})


def _init(args: Namespace) -> None:
    spare_the_schemas()
    from sum21lib.studies.projects import init

    parameters = given(args, "env", *declared(Sum21))
    if args.variant:
        parameters = values_of(options.game_from(args, {}))
    parameters |= {name: typed(text) for name, text in args.parameters.items()}
    if args.upgrade:
        if args.starter or parameters or args.author or args.course:
            raise InputError("--upgrade keeps the folder's own cells and values, so give it alone")
        return _upgrade(args)
    files = init(args.folder, args.study, args.starter, parameters, args.author, args.course)
    if args.json:
        made = [str(path) for path, new in files.items() if new]
        print_json({"made": made, "kept": [str(path) for path, new in files.items() if not new]})
        return
    for path, new in files.items():
        print("made" if new else "kept", path)
    task = "Fill in each YOUR CODE HERE and YOUR ANSWER HERE" if args.starter else "Edit them"
    print(f"{task}, then run: sum21 report {args.folder}")


def _upgrade(args: Namespace) -> None:
    from sum21lib.present.words import count
    from sum21lib.studies.projects import upgrade

    done = upgrade(args.folder, args.study)
    if args.json:
        originals = done.originals and str(done.originals)
        print_json(done._asdict() | {"renewed": [*map(str, done.renewed)], "originals": originals})
        return
    for path in done.renewed:
        print("renewed", path)
    if done.originals:
        print(f"Kept {count(done.kept_cells, 'cell')} of yours. The originals: {done.originals}")
    else:
        print(f"{args.folder} is up to date")
    if done.to_do:
        print("Left to do by hand:", *done.to_do, sep="\n- ")
        print("Today's cells show how it is done now, and docs/projects.md says more")
    else:
        print("Nothing is left to do by hand")
    print(f"To build it, run: sum21 report {args.folder}")
