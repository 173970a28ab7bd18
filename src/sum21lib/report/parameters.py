"""Decide and check the parameters that each notebook of a report gets.

An option wins, then a notebook's own edit, then the main notebook, and last a section's default.
"""

import logging
import os
import re
from collections.abc import Mapping
from contextlib import chdir, suppress
from pathlib import Path, PurePath
from typing import Any

from sum21lib.errors import InputError
from sum21lib.report.notebooks import Notebook
from sum21lib.report.parameter_cell import defaults
from sum21lib.report.settings_file import OptionText
from sum21lib.report.study import Study
from sum21lib.support import checks
from sum21lib.support.reading import spelt

OTHERS = "others"
"""A notebook with this parameter gets there, as a dictionary, each name that none declares."""
_log = logging.getLogger(__name__)


def assign_parameters(
    study: Study,
    notebooks: list[Notebook],
    options: Mapping[str, Any],
    variables: Mapping[str, Any] | None = None,
) -> dict[str, dict[str, Any]]:
    """What to inject, by notebook. `variables` are those of a main notebook that runs alone."""
    main = notebooks[0]
    declared = {name: value for each in notebooks[::-1] for name, value in each.defaults.items()}
    if options and not declared:
        raise InputError(
            f"unknown parameter {next(iter(options))!r}: {main.name} has no cell tagged parameters"
        )
    given = as_parameters(options, declared)
    given = {name: seen_from(main.folder, value) for name, value in given.items()}
    shared = {}
    current = main.defaults if variables is None else variables
    for name, default in ({} if study.loose else _original_defaults(main)).items():
        shared[name] = given.get(name, plain(current.get(name, default)))
        if shared[name] is ...:
            raise InputError(f"{main.name}: the parameter {name} must be set to a constant")
    with chdir(main.folder):  # That is where it will look for "mine.py:name".
        study.check(**shared)

    injected = {}
    for notebook in notebooks:
        own, edited = notebook.defaults, _edits(study, notebook)
        for name in edited & given.keys():
            _overrule(notebook, name, given[name], options.get(name))
        values = {n: shared[n] for n in shared if notebook is main or n not in edited} | given
        injected[notebook.name] = {name: values[name] for name in own if name in values}
        taken = [n for n in own if n not in given and values.get(n, own[n]) != own[n]]
        if notebook.original is None and taken:
            _log.warning("%s takes %s from %s", notebook.name, ", ".join(taken), main.name)
    return injected


def as_parameters(options: Mapping[str, Any], declared: Mapping[str, Any]) -> dict[str, Any]:
    """The options as plain values, under the names that the notebooks declare."""
    spellings = {name.lower(): name for name in declared}  # A YAML file's names are in lower case.
    given = {}
    for name, value in options.items():
        name = name if name in declared else spellings.get(name, name)
        is_text = isinstance(value, OptionText)
        given[name] = value.read_like(declared.get(name)) if is_text else plain(value)
    unknown = [name for name in given if name not in declared]
    if unknown and isinstance(declared.get(OTHERS), dict):
        given[OTHERS] = given.get(OTHERS, declared[OTHERS]) | {n: given.pop(n) for n in unknown}
    checks.known_names(given, declared)
    return given


def plain(value: Any) -> Any:
    """A NumPy number, a path or a tuple, as papermill can write it."""
    if isinstance(value, list | tuple):
        return [*map(plain, value)]
    if isinstance(value, PurePath):
        return str(value)
    return value.item() if getattr(value, "shape", None) == () else value


def is_plain(value: Any) -> bool:
    """Whether papermill can write it in a cell. Anything else it would turn into a string."""
    if isinstance(value, dict):
        return all(isinstance(name, str) and is_plain(each) for name, each in value.items())
    if isinstance(value, list):
        return all(map(is_plain, value))
    return value is None or type(value) in (str, int, float, bool)


def seen_from(folder: Path, value: Any) -> Any:
    """A user types "mine.py:name" in the current folder, but a notebook runs in its own."""

    def moved(found: re.Match[str]) -> str:
        path = Path(found[0]).expanduser().resolve()
        if not path.exists():
            return found[0]
        with suppress(ValueError):  # On Windows it may be on another drive.
            path = Path(os.path.relpath(path, folder.resolve()))
        return path.as_posix()

    if not isinstance(value, str) or folder == Path.cwd():
        return value
    return re.sub(r"[^,\s][^,]*\.py(?=:)", moved, value)


def _edits(study: Study, notebook: Notebook) -> set[str]:
    """A new notebook begins as a copy of one of the study's, so their defaults are no edits."""
    if notebook.original is None:
        before = [Notebook.read(path).defaults for path in study.paths]
    else:
        before = [_original_defaults(notebook)]
    return {
        name
        for name, value in notebook.defaults.items()
        if (usual := [each[name] for each in before if name in each]) and value not in usual
    }


def _original_defaults(notebook: Notebook) -> dict[str, Any]:
    return defaults(notebook.original, notebook.name) if notebook.original else {}


def _overrule(notebook: Notebook, name: str, wanted: Any, option: Any) -> None:
    if (edited := notebook.defaults[name]) == wanted:
        return
    own = f"{notebook.name} sets {name}" + ("" if edited is ... else f" to {spelt(edited)}")
    if isinstance(option, OptionText) and option.file:
        raise InputError(f"{own}, but {option.file} sets it to {option}; delete or change one")
    _log.warning("%s, but this build uses %s", own, spelt(wanted))
