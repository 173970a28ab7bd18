"""`sum21 report`."""

from argparse import ArgumentError, ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path
from typing import Any

from sum21lib.cli import options
from sum21lib.cli.options import Parser, given
from sum21lib.cli.output import print_json
from sum21lib.errors import InputError
from sum21lib.report.document_settings import DocumentSettings
from sum21lib.report.notebooks import read_study
from sum21lib.report.parameter_cell import described
from sum21lib.report.settings_file import PATHS, SETTINGS_FILE, OptionText, read_settings
from sum21lib.studies.catalogue import STUDIES, build_report, find_study
from sum21lib.support.progress import progress_bar
from sum21lib.support.settings import declared


def add_report(report: Parser) -> None:
    report.description = (
        "Run notebooks, and write them out as a PDF and a DOCX. Each name in a notebook's cell "
        "tagged parameters is an option too, as in --alpha 0.1."
    )
    add = report.add_argument
    add(
        "sources",
        nargs="*",
        type=Path,
        metavar="NOTEBOOK",
        help="your notebooks, or a folder of them (default: one of our studies)",
    )
    add("--study", help=f"the study to build: {', '.join(STUDIES)} (default: sum21)")
    add("--out", metavar="DIR", help="the folder to write to (default: outputs)")
    add("--no-run", action="store_true", help="print the outputs that are saved in the notebooks")
    add(
        "--code",
        action="store_true",
        default=None,
        help="print your notebooks' code; in a study, add an appendix of the code that you wrote",
    )
    add(
        "--settings", type=Path, metavar="FILE", help="a YAML file of options (default: sum21.yaml)"
    )
    add("--notebooks", metavar="DIR", help="build the study from your copies in this folder")
    add_document_options(report)
    options.add_workers(report)
    options.add_json(report)
    report.set_defaults(run=_report, parameters={}, before_help=_add_parameters)


def add_document_options(parser: ArgumentParser) -> None:
    """What a report and a sweep share."""
    options.add_env_and_variant(parser)
    parser.add_argument(
        "-p",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help="set a notebook's parameter that has the same name as one of these options",
    )
    parser.add_argument("--discussion", metavar="FILE", help="a Markdown file with your discussion")
    options.add_settings(parser, DocumentSettings, "the document", kind=str)


def _add_parameters(parser: ArgumentParser, args: Namespace) -> None:
    """Each is explained by its comment, or by the `setting` of that name if that says more."""
    from sum21lib.control.settings import Settings
    from sum21lib.games.sum21 import Sum21

    arguments = _arguments(args)
    study = find_study(arguments.get("study", "game" if args.env else "sum21"))
    fields = {} if study.loose else declared(Settings) | declared(Sum21)
    group = parser.add_argument_group("parameters of the notebooks")
    for notebook in read_study(study, arguments.get("notebooks") and Path(arguments["notebooks"])):
        for name, default, comment in described(notebook.ipynb):
            text = max(comment, fields[name].metadata["help"] if name in fields else "", key=len)
            text = f"{text} (default: {default})".replace("%", "%%")
            with suppress(ArgumentError):  # It is an option already.
                group.add_argument(options.flag(name), metavar="X", help=text.strip())


def _report(args: Namespace) -> None:
    with progress_bar("report") as progress:
        pdf, docx = build_report(progress=progress, run=not args.no_run, **_arguments(args))
    if args.json:
        print_json({"pdf": str(pdf), "docx": str(docx)})
    else:
        print(pdf, docx, sep="\n")


def _arguments(args: Namespace) -> dict[str, Any]:
    """Those for `build_report`: the settings file's, and over them the command line's."""
    paths, file = args.sources or [], args.settings or Path(SETTINGS_FILE)
    if len(paths) == 1 and (folder := paths[0]).is_dir():
        file, paths = args.settings or folder / SETTINGS_FILE, []
        if not (args.settings or file.exists() or (paths := sorted(folder.glob("[!.]*.ipynb")))):
            raise InputError(f"{folder} holds neither {SETTINGS_FILE} nor a notebook")
    if paths and args.study:
        raise InputError("name notebooks or a study, not both")
    arguments: dict[str, Any] = {}
    if args.settings or (file.exists() and not paths):
        arguments = read_settings(file, implicit=not args.settings)
    if args.variant or arguments.get("variant"):
        from sum21lib.games.sum21 import Sum21

        for rule in sorted(arguments.keys() & declared(Sum21)):
            if not args.variant:
                raise InputError(f"{file} gives both a variant and {rule}; keep one")
            del arguments[rule]
    if paths:
        arguments["study"] = paths
        arguments.pop("notebooks", None)
    arguments |= given(args, "study", "env", "workers", "code", *PATHS, *declared(DocumentSettings))
    arguments |= {name: OptionText(value) for name, value in args.parameters.items()}
    options.refuse_reserved(arguments, "progress", "run", "parameters")
    return arguments | {"parameters": {name: OptionText(value) for name, value in args.p or ()}}
