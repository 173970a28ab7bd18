"""The studies and experiments that have a name, and the calls that take such a name."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from sum21lib.errors import InputError
from sum21lib.report.document_settings import DocumentSettings
from sum21lib.report.notebooks import Notebook
from sum21lib.report.sections import Published, gather
from sum21lib.report.study import PathName, Study, is_notebook
from sum21lib.support import checks
from sum21lib.support.progress import Progress, silent
from sum21lib.support.settings import declared, switch, values_of
from sum21lib.support.usercode import loading_once

if TYPE_CHECKING:
    import pandas as pd

    from sum21lib.sweeps.experiments import Experiment
    from sum21lib.sweeps.plan import Sweep

STUDIES = ("sum21", "easy21", "blackjack", "tetris", "game", "textbook")
"""Each is a module or package here that offers its `STUDY`."""
EXPERIMENTS = {"blackjack": "sum21lib.studies.blackjack.experiment:experiment"} | dict.fromkeys(
    ("tetris-dqn", "tetris-q-learning", "tetris-search"),
    "sum21lib.studies.tetris.experiment:experiment",
)
"""Each names a function that takes the name and returns an Experiment. Methods are swept too."""
SWEEP_FOLDER = "outputs/sweep"
USING_FILES = ("tetris_agent.ipynb", "sweep_summary.ipynb")
"""Our notebooks that read or write a user's files."""


def find_study(study: Study | PathName | Sequence[PathName]) -> Study:
    """From one of our names, or from a user's notebooks."""
    if isinstance(study, Study):
        return study
    paths: Any = [study] if is_notebook(study) else study
    if isinstance(paths, list | tuple):
        return Study(None, [Path(path) for path in paths], loose=True)
    return resolve_name(f"sum21lib.studies.{checks.choice('study', study, STUDIES)}:STUDY")


@loading_once()
def build_report(
    study: Study | PathName | Sequence[PathName] = "sum21",
    out: PathName = "outputs",
    *,
    title: str | None = None,
    author: str = "",
    course: str = "",
    date: str = "",
    paper: str = "a4",
    fonts: PathName | None = None,
    discussion: PathName | None = None,
    notebooks: PathName | None = None,
    variant: PathName | None = None,
    code: bool = False,
    strict: bool = False,
    full_output: bool = False,
    run: bool = True,
    workers: int | None = None,
    progress: Progress = silent,
    **parameters: Any,
) -> tuple[Path, Path]:
    """Returns the paths of the PDF and the DOCX. `parameters` are the notebooks'."""
    from sum21lib.report.build import build
    from sum21lib.studies.outdated import refuse_outdated

    parameters = _merged(variant, parameters)
    if study in ("sum21", "game") and parameters.keys() & {"env", "game"}:
        env, rest = _take_game(parameters)
        if env is None and study == "sum21":
            parameters = rest
        else:  # All other games share one study.
            study, parameters = "game", rest | {"env": env or "sum21"}
    chosen = find_study(study)
    if notebooks is not None:
        if chosen.loose:
            raise InputError("name notebooks or their folder, not both")
        refuse_outdated(Path(notebooks))
    stem = chosen.paths[0].stem if chosen.paths else ""
    title = chosen.title if title is None else title
    return build(
        chosen,
        f"{study}-report" if study in STUDIES else stem,
        Path(out),
        DocumentSettings(title, author, course, date, paper, fonts, strict, full_output),
        parameters,
        extra_key=_extra_key,
        copies=None if notebooks is None else Path(notebooks),
        discussion=discussion,
        code=switch("code", code),
        run=run,
        workers=workers,
        progress=progress,
    )


def gather_sections(study: Study | str | None = None) -> Published:
    """In a main notebook: what each of the others has published, by its name, in document order.

    A build runs them meanwhile. Otherwise this runs them, with the main notebook's parameters.
    """
    return gather(find_study(study) if study else None)


@loading_once()
def sweep(
    method: Any = None,
    /,
    *,
    seeds: int | None = None,
    seed: int | None = None,
    variant: PathName | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
    **parameters: Any,
) -> "pd.DataFrame":
    """One row for each point and seed. A parameter given several values is an axis.

    `method` is whatever `train` takes, or a list of those; or a notebook's path; or an Experiment.
    """
    from sum21lib.sweeps.run import run_sweep

    if "resume" in parameters and not is_notebook(method):
        raise InputError("sweep writes no files, so it has nothing to resume: use build_sweep")
    checked = _sweep_of(method, seed, seeds, _merged(variant, parameters))
    return run_sweep(checked, workers, scheduler, progress)


@loading_once()
def build_sweep(
    method: Any = None,
    /,
    out: PathName = SWEEP_FOLDER,
    *,
    seeds: int | None = None,
    seed: int | None = None,
    variant: PathName | None = None,
    score: str | None = None,
    best: str | None = None,
    discussion: PathName | None = None,
    notebooks: bool = True,
    resume: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    document_settings: dict[str, Any] | None = None,
    progress: Progress = silent,
    **parameters: Any,
) -> "pd.DataFrame":
    """As `sweep`, into a folder. `document_settings` are the summary's title, author and so on.

    `resume` goes on with a stopped sweep of your own code, which otherwise runs again.
    If points fail, the others are delivered before the error is raised.
    """
    from sum21lib.sweeps.build import write_sweep

    return write_sweep(
        _sweep_of(method, seed, seeds, _merged(variant, parameters)),
        Path(out),
        score=score,
        best=best,
        discussion=discussion,
        notebooks=notebooks,
        resume=switch("resume", resume),
        workers=workers,
        scheduler=scheduler,
        document_settings=document_settings or {},
        progress=progress,
    )


def find_experiment(swept: Any, parameters: dict[str, Any]) -> "tuple[Experiment, dict[str, Any]]":
    """What a sweep runs, and its parameters; several methods are one more axis of those."""
    from sum21lib.sweeps.experiments import Experiment

    several = [*swept] if isinstance(swept, list | tuple) else [swept]
    if any(map(is_notebook, several)):
        from sum21lib.sweeps.notebooks import experiment_of

        if several[1:]:
            raise InputError("a sweep takes one notebook, or else methods")
        return experiment_of(Path(several[0])), parameters
    match several:
        case []:
            raise InputError("name at least one method")
        case [Experiment() as experiment]:
            return experiment, parameters
        case [str(name)] if name in EXPERIMENTS:
            return resolve_name(EXPERIMENTS[name])(name), parameters
    from sum21lib.studies.sum21.experiment import of_methods

    split = [
        each.replace(", ", ",").split(",") if isinstance(each, str) else [each] for each in several
    ]
    return of_methods([method for each in split for method in each], *_take_game(parameters))


def _sweep_of(
    swept: Any, seed: int | None, seeds: int | None, parameters: dict[str, Any]
) -> "Sweep":
    from sum21lib.sweeps.plan import Sweep

    if swept is None:  # It was given by name.
        swept = parameters.pop("method", [])
    experiment, parameters = find_experiment(swept, parameters)
    return Sweep.of(experiment, parameters, seed, seeds)


def _extra_key(notebook: Notebook, parameters: Mapping[str, Any]) -> object:
    """An environment's id does not fix its result: it may lack a table, or draw a random map."""
    if notebook.name in USING_FILES or parameters.get("agents"):
        return None
    if parameters.get("env") is None:
        return ()
    from sum21lib.control.settings import Settings
    from sum21lib.games.catalogue import find_game

    others = parameters.get("others", {})
    arguments = {name: others[name] for name in others if name not in declared(Settings)}
    try:
        return find_game(parameters["env"], **arguments).key
    except InputError:  # The notebook will say why.
        return None


def _take_game(parameters: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """What `game=` or `env=` names, and the other parameters. Sum21 is None, and its rules."""
    from sum21lib.games.sum21 import Sum21

    if {"env", "game"} <= parameters.keys():
        raise InputError("give game or env, not both")
    env = parameters.get("game", parameters.get("env"))
    rest = {name: parameters[name] for name in parameters if name not in ("env", "game")}
    if type(env) is Sum21 and env.mdp.gamma == 1:
        return None, values_of(env) | rest
    return None if isinstance(env, str) and env.lower() == "sum21" else env, rest


def _merged(variant: PathName | None, parameters: dict[str, Any]) -> dict[str, Any]:
    """With a variant's rules, and with `parameters={…}`, for names that our arguments have too."""
    nested = parameters.pop("parameters", {})
    if not isinstance(nested, dict):
        raise InputError(f"parameters must be a dictionary, not {nested!r}")
    if variant is None:
        return parameters | nested
    from sum21lib.grading.variants import load_variant

    return values_of(load_variant(Path(variant))) | parameters | nested
