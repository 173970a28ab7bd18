"""`sum21 sweep`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from sum21lib.cli import options
from sum21lib.cli.options import Parser, given
from sum21lib.cli.output import print_json
from sum21lib.cli.report import add_document_options
from sum21lib.errors import InputError
from sum21lib.report.document_settings import DocumentSettings
from sum21lib.report.settings_file import read_options
from sum21lib.report.study import is_notebook
from sum21lib.studies.catalogue import EXPERIMENTS, SWEEP_FOLDER, build_sweep, find_experiment
from sum21lib.support.progress import progress_bar
from sum21lib.support.reading import typed
from sum21lib.support.settings import declared, pick

OPTIONS = ("env", "out", "seed", "seeds", "score", "best", "variant", "discussion", "workers")
RESERVED = ("progress", "document_settings", "notebooks", "parameters", "resume")


def add_sweep(sweep: Parser) -> None:
    sweep.description = (
        "Run methods or a notebook with every combination of some parameters' values. Give a "
        "parameter a list, such as --n 1,2,4, or a range, such as --lam 0:1:0.1."
    )
    add = sweep.add_argument
    add(
        "methods",
        nargs="*",
        metavar="METHOD",
        help=f"methods, such as td0 or mine.py:learn; or a notebook; or {', '.join(EXPERIMENTS)}",
    )
    add("--grid", type=Path, metavar="FILE", help="a YAML file of these options")
    add("--out", metavar="DIR", help=f"the folder to write to (default: {SWEEP_FOLDER})")
    add("--seed", help="the first seed (default: 0)")
    add("--seeds", help="how many runs each combination gets (default: 10)")
    add(
        "--score",
        help="the score that ranks the combinations. Methods have regret (the default), "
        "expected_return, wrong_cells, mse, mean_reward and mean_steps; on a Gymnasium "
        "environment also episode_return; for a prediction rms (the default) and mean_rms. "
        "A notebook has what it publishes, and the first is the default",
    )
    add("--best", help="say whether the lowest or the highest value of your own score is best")
    add(
        "--no-notebooks",
        action="store_true",
        help="keep no executed notebooks; methods then give the same numbers sooner",
    )
    add("--resume", action="store_true", help="go on with a stopped sweep of your own code")
    add_document_options(sweep)
    options.add_workers(sweep, dask=True)
    options.add_json(sweep)
    sweep.set_defaults(run=_sweep, parameters={}, before_help=_add_parameters)


def _add_parameters(parser: ArgumentParser, args: Namespace) -> None:
    if args.methods and (is_notebook(args.methods[0]) or args.methods[0] in EXPERIMENTS):
        experiment, _ = find_experiment(args.methods, {})
        parser.epilog = f"Its parameters are {', '.join(map(options.flag, experiment.parameters))}."
        return
    from sum21lib.control.methods import METHODS
    from sum21lib.control.settings import Settings
    from sum21lib.games.sum21 import Sum21

    parser.epilog = f"Our methods are {', '.join(METHODS)}. Their own parameters are options too."
    options.add_settings(parser, Settings, "learning")
    options.add_settings(parser, Sum21, "rules of Sum21")


def _sweep(args: Namespace) -> None:
    values = _read_grid(args.grid) if args.grid else {}
    options.refuse_reserved(values | args.parameters, *RESERVED)
    values |= given(args, *OPTIONS, "scheduler", *declared(DocumentSettings)) | args.parameters
    # A user's notebook may have a parameter named method.
    listed = None if args.methods and is_notebook(args.methods[0]) else values.pop("method", None)
    if not (method := args.methods or listed):
        raise InputError("name a METHOD or a notebook, on the command line or in the grid's file")
    values |= {name: typed(values[name]) for name in values.keys() & {"seed", "seeds", "workers"}}
    document_settings = {name: values.pop(name) for name in pick(DocumentSettings, values)}
    out = Path(str(values.pop("out", SWEEP_FOLDER)))
    with progress_bar("sweep") as progress:
        table = build_sweep(
            method,
            out,
            notebooks=not args.no_notebooks,
            resume=args.resume,
            document_settings=document_settings,
            progress=progress,
            parameters=dict(args.p),
            **values,
        )
    files = {"results": "results.csv", "pdf": "sweep-report.pdf", "docx": "sweep-report.docx"}
    paths = {kind: str(out / name) for kind, name in files.items()}
    if args.json:
        print_json(paths | {"runs": len(table)})
    else:
        print(*paths.values(), sep="\n")


def _read_grid(path: Path) -> dict[str, Any]:
    """Opening someone's file must neither run their code nor connect to their machine."""
    values = read_options(path)
    if "scheduler" in values:
        raise InputError(f"{path} names a scheduler: give that on the command line")
    if ".ipynb" in str(values.get("method")).lower():
        raise InputError(f"{path} names a notebook: give that on the command line")
    files = values.keys() & {"discussion", "variant"}
    return values | {name: path.parent / str(values[name]) for name in files}
