"""A user's own copy of a study: make one, and renew it for a later release."""

import json
import re
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

from sum21lib.errors import InputError
from sum21lib.games.sum21 import Sum21
from sum21lib.report.document_settings import DocumentSettings
from sum21lib.report.ipynb import Ipynb, encoded, read_ipynb, source_of
from sum21lib.report.notebooks import Notebook
from sum21lib.report.parameters import as_parameters, seen_from
from sum21lib.report.settings_file import SETTINGS_FILE, read_settings
from sum21lib.report.study import Study
from sum21lib.studies import copies
from sum21lib.studies.catalogue import STUDIES, find_study
from sum21lib.studies.outdated import left_to_do, refuse_outdated
from sum21lib.support import checks, outputs
from sum21lib.support.reading import LARGEST_YAML, read_bytes, spelt
from sum21lib.support.settings import declared

ORIGINALS = "before-upgrade"
_SETTINGS = """\
# `sum21 report` reads this file when it runs in this folder. Options on the command line win.
# Parameters, such as the seed, are in the parameters cell of {main}.
format: 1
study: {study}
title: {title}
author: {author}
course: {course}
paper: a4
notebooks: .
discussion: discussion.md
out: outputs
"""
_DISCUSSION = """\
<!-- What you write here, in Markdown with $maths$ and ![captions](pictures.png), opens the
discussion. outputs/{study}-report-placeholders.txt lists the numbers that you can quote. -->
"""
_OUR_SEED = re.compile(rb"^ +seed: 0[ \t]*(\r?\n|\Z)", re.MULTILINE)
"""The first release wrote this line, which overruled the seed in the notebook."""


class Upgrade(NamedTuple):
    renewed: list[Path]
    originals: Path | None
    """The folder that holds them as they were; None if nothing needed renewing."""
    kept_cells: int
    to_do: list[str]


def init(
    folder: Path,
    study: str | None = None,
    starter: bool = False,
    parameters: Mapping[str, Any] | None = None,
    author: str = "",
    course: str = "",
    solutions: bool = False,
) -> dict[Path, bool]:
    """Copy a study for editing. Returns whether each file is new; the others are untouched."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, not a folder")
    refuse_outdated(folder)
    values = dict(parameters or {})
    if str(values.get("env")).lower() == "sum21":
        del values["env"]
    study = study or ("game" if "env" in values else _settings(folder).get("study", "sum21"))
    chosen = find_study(checks.choice("study", study, STUDIES))
    if starter and not any(copies.has_solutions(copies.fresh(p.name)) for p in chosen.paths):
        raise InputError(
            f"the {study} study has no code for a student to write, so it has no starter"
        )
    notebooks = {path.name: copies.fresh(path.name, starter, solutions) for path in chosen.paths}
    main = chosen.paths[0].name
    for name in notebooks:
        if (starter or values) and (folder / name).exists():
            raise InputError(f"{folder / name} exists and would not be changed; use a new folder")
    if values:
        _set_values(notebooks, chosen, values, folder)
    files = {name: encoded(notebook) for name, notebook in notebooks.items()}
    if (author or course) and (folder / SETTINGS_FILE).exists():
        raise InputError(f"{folder / SETTINGS_FILE} exists and would not be changed; edit it")
    document = DocumentSettings(chosen.title, author, course)
    lines = {name: getattr(document, name) for name in ("title", "author", "course")}
    quoted = {name: json.dumps(text, ensure_ascii=False) for name, text in lines.items()}
    files[SETTINGS_FILE] = _SETTINGS.format(study=study, main=main, **quoted).encode()
    files["discussion.md"] = _DISCUSSION.format(study=study).encode()
    made = {folder / name: not (folder / name).exists() for name in files}
    _write_files(folder, {name: files[name] for name in files if made[folder / name]})
    return made


def upgrade(folder: Path, study: str | None = None) -> Upgrade:
    """Renew our cells in a folder that `init` made, and keep the user's."""
    settings = _settings(folder)
    home = settings.get("notebooks", folder)
    mains = {each: home / find_study(each).paths[0].name for each in STUDIES}
    study = study or settings.get("study") or max(mains, key=lambda each: mains[each].is_file())
    if not mains[checks.choice("study", study, STUDIES)].is_file():
        raise InputError(f"there is no {mains[study]} to upgrade")
    names = [path.name for path in find_study(study).paths]
    new: dict[Path, bytes] = {}
    kept, to_do, first_release = 0, [], False
    for path in sorted(home.glob("[!.]*.ipynb")):
        theirs = read_ipynb(path)
        renewed = copies.Renewed(theirs, theirs["cells"], [])
        if path.name in names:
            first_release |= copies.is_first_release(path.name, theirs)
            renewed = copies.renew(path.name, theirs)
            if _content(renewed.notebook) == _content(theirs):
                renewed = renewed._replace(notebook=theirs)
            else:
                new[path] = encoded(renewed.notebook)
                kept += len(renewed.kept)
        to_do += [f"{path.name}, {note}" for note in left_to_do(renewed, theirs)]
    if first_release and settings:
        text = read_bytes(folder / SETTINGS_FILE, LARGEST_YAML)
        if _OUR_SEED.search(text):
            new[folder / SETTINGS_FILE] = _OUR_SEED.sub(b"", text)
    if not new:
        return Upgrade([], None, 0, to_do)
    places = (folder / (f"{ORIGINALS}-{n}" if n > 1 else ORIGINALS) for n in count(1))
    originals = next(place for place in places if not place.exists())
    old = {path: path.read_bytes() for path in new}
    _write_files(folder, {f"{originals.name}/{path.name}": old[path] for path in old})
    for parent in {path.parent for path in new}:
        own = [path for path in new if path.parent == parent]
        _write_files(parent, *({path.name: files[path] for path in own} for files in (old, new)))
    return Upgrade([*new], originals, kept, to_do)


def _set_values(
    notebooks: dict[str, Ipynb], study: Study, values: dict[str, Any], folder: Path
) -> None:
    """A game's rules go in every notebook, so that each holds to them when it is run alone."""
    usual = Notebook.read(study.paths[0]).defaults
    values = as_parameters(values, usual)
    study.check(**usual | values)
    main, *sections = notebooks.values()
    for name, value in values.items():
        value = seen_from(folder, value)
        line = f"{name} = {spelt(value) if isinstance(value, float) else repr(value)}"
        for notebook in [main, *sections] if name in declared(Sum21) else [main]:
            if name in copies.parameter_names(notebook):
                copies.set_parameters(notebook, [line])


def _write_files(folder: Path, *versions: Mapping[str, bytes]) -> None:
    """Each version replaces the one before. No later job has this name, so none removes them."""
    with outputs.claimed(folder, uuid4().hex) as job:
        for files in versions:
            job.deliver(files)


def _settings(folder: Path) -> dict[str, Any]:
    return read_settings(folder / SETTINGS_FILE) if (folder / SETTINGS_FILE).exists() else {}


def _content(notebook: Ipynb) -> object:
    return notebook["metadata"].get("sum21"), sorted(map(source_of, notebook["cells"]))
