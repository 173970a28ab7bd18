"""`sum21 report`."""

import sys
from argparse import Action, ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from sum21lib.cli import options
from sum21lib.cli.options import Parser, given
from sum21lib.cli.output import print_json
from sum21lib.errors import InputError
from sum21lib.report.project import PATHS, SETTINGS_FILE, Typed, read_settings
from sum21lib.studies.catalogue import STUDIES, build_report, find_study
from sum21lib.support.progress import progress_bar
from sum21lib.support.settings import declared

ENV_HELP = "another game: one of ours, a Gymnasium id, or mine.py:name"
FRONT_OPTIONS = {
    "title": "the document's title",
    "author": "your name",
    "course": "the course's name",
    "date": "a date to print, as typed",
    "paper": "a4 (default) or letter",
    "fonts": "a font file or folder, for a script that the system's fonts lack",
    "strict": "stop at what cannot be printed, instead of leaving a marked gap",
    "full_output": "print every line of long output",
}


def add_report(report: Parser) -> None:
    report.description = "Any name in a notebook's parameters cell is an option too: --name value."
    report.add_argument(
        "sources",
        nargs="*",
        type=Path,
        metavar="NOTEBOOK",
        help="your notebooks, or a folder of them (default: a study of ours)",
    )
    report.add_argument("--study", help=f"{', '.join(STUDIES)} (default: sum21)")
    report.add_argument("--env", help=f"{ENV_HELP}; its arguments are options too")
    report.add_argument("--out", metavar="DIR", help="where to write (default: outputs)")
    report.add_argument("--no-run", action="store_true", help="use the outputs saved in the files")
    report.add_argument(
        "--code",
        action="store_true",
        default=None,
        help="show your notebook's code; in a study, append the code that is yours",
    )
    report.add_argument("--settings", type=Path, metavar="FILE", help="default: sum21.yaml, if any")
    report.add_argument("--notebooks", metavar="DIR", help="build the study from these copies")
    add_document(report)
    options.add_workers(report)
    options.add_json(report)
    add_late_help(report, _add_parameters)
    report.set_defaults(run=_report, parameters={})


def add_document(parser: ArgumentParser) -> None:
    """What a report and a sweep's summary share."""
    parser.add_argument(
        "-p",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help="as --NAME VALUE, for a notebook's parameter that has the name of an option",
    )
    parser.add_argument("--variant", metavar="FILE", help="rules made by sum21 variants")
    group = parser.add_argument_group("document")
    group.add_argument("--discussion", metavar="FILE", help="your own text, in Markdown")
    for name, text in FRONT_OPTIONS.items():
        action = "store_true" if name in ("strict", "full_output") else "store"
        group.add_argument(options.flag(name), action=action, default=None, help=text)


def add_late_help(parser: ArgumentParser, complete: Any) -> None:
    """`complete(parser, args)` adds the options that take time to find, for --help alone."""

    class Help(Action):
        def __call__(
            self, parser: ArgumentParser, namespace: Namespace, *_: Any, **__: Any
        ) -> None:
            complete(parser, namespace)
            parser.print_help()
            parser.exit()

    parser._optionals.conflict_handler = "resolve"
    parser.add_argument("-h", "--help", action=Help, nargs=0, help="show this help and exit")


def spare_the_schemas() -> None:
    """Beside JupyterLab, importing nbformat spends a second on a grammar that it never uses."""
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]


def _add_parameters(parser: ArgumentParser, args: Namespace) -> None:
    """Each is explained by its comment, or by the `setting` of that name if that says more."""
    spare_the_schemas()
    from sum21lib.control.settings import Settings
    from sum21lib.games.sum21 import Sum21
    from sum21lib.report.notebooks import described, read_sources

    arguments = _arguments(args)
    study = find_study(arguments.get("study", "game" if args.env else "sum21"))
    fields = {} if study.loose else declared(Settings) | declared(Sum21) | declared(study.check)
    group = parser.add_argument_group("parameters of the notebooks")
    for source in read_sources(study, arguments.get("notebooks") and Path(arguments["notebooks"])):
        for name, default, comment in described(source.notebook):
            if options.flag(name) not in parser._option_string_actions:
                text = max(
                    comment, fields[name].metadata["help"] if name in fields else "", key=len
                )
                text = f"{text} (default: {default})".replace("%", "%%")
                group.add_argument(options.flag(name), metavar="X", help=text.strip())


def _report(args: Namespace) -> None:
    spare_the_schemas()
    with progress_bar("report") as progress:
        pdf, docx = build_report(progress=progress, run=not args.no_run, **_arguments(args))
    if args.json:
        print_json({"pdf": str(pdf), "docx": str(docx)})
    else:
        print(pdf, docx, sep="\n")


def _arguments(args: Namespace) -> dict[str, Any]:
    paths, file = args.sources or [], Path(SETTINGS_FILE)
    if len(paths) == 1 and paths[0].is_dir():
        folder, file = paths[0], paths[0] / SETTINGS_FILE
        paths = [] if args.settings or file.exists() else sorted(folder.glob("[!.]*.ipynb"))
        if not (paths or args.settings or file.exists()):
            raise InputError(f"{folder} holds neither {SETTINGS_FILE} nor a notebook")
    if paths and args.study:
        raise InputError("name notebooks or a study, not both")
    arguments: dict[str, Any] = {}
    if args.settings or (file.exists() and not paths):
        arguments = read_settings(args.settings or file, found=not args.settings)
    if args.variant or arguments.get("variant"):
        from sum21lib.games.sum21 import Sum21

        rules = declared(Sum21)
        if not args.variant and (both := arguments.keys() & rules):
            raise InputError(
                f"{args.settings or file} gives both a variant and {min(both)}; keep one"
            )
        arguments = {name: arguments[name] for name in arguments if name not in rules}
    if paths:
        arguments = {n: arguments[n] for n in arguments if n != "notebooks"} | {"study": paths}
    arguments |= given(args, "study", "env", "workers", "code", *PATHS, *FRONT_OPTIONS)
    arguments |= {name: Typed(value) for name, value in args.parameters.items()}
    options.refuse_reserved(arguments, "progress", "run", "parameters")
    return arguments | {"parameters": {name: Typed(value) for name, value in args.p or ()}}
