"""How a main notebook gets what the other notebooks published."""

import json
import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from sum21lib.errors import InputError
from sum21lib.report.ipynb import published
from sum21lib.report.kernel_side import NOT_MAIN, SECTIONS
from sum21lib.report.notebooks import added, read_study, refuse_unfinished
from sum21lib.report.parameters import assign_parameters
from sum21lib.report.running import run_notebooks
from sum21lib.report.study import Study
from sum21lib.support.workers import cores

Published = dict[str, dict[str, Any]]


def gather(study: Study | None) -> Published:
    """In a build, wait for the sections. Anywhere else, run them."""
    if SECTIONS not in os.environ:
        return _run_sections(study)
    if os.environ[SECTIONS] == NOT_MAIN:
        raise InputError(
            "only the main notebook can gather the others; if this is a copy of it, "
            "move it to another folder"
        )
    values_file = Path(os.environ[SECTIONS])
    while not values_file.exists():
        time.sleep(0.01)
    return json.loads(values_file.read_bytes())


def _run_sections(study: Study | None) -> Published:
    """Without a study, the sections are all the notebooks that lie beside this one."""
    from IPython import get_ipython

    parameters: dict[str, dict[str, Any]]
    if study is None:
        sections = [each for each in added(_folders()[0], []) if not each.gathers]
        parameters = {each.name: {} for each in sections}
    else:
        main = study.paths[0]
        folder = next((each for each in _folders() if (each / main.name).exists()), None)
        if folder is None:
            print(f"This folder has no {main.name}, so {main.parent} is used.", file=sys.stderr)
        first, *others = read_study(study, folder)
        sections = [each for each in others if not each.gathers]
        refuse_unfinished(sections)
        variables = getattr(get_ipython(), "user_ns", None)
        parameters = assign_parameters(study, [first, *sections], {}, variables)
    executed = run_notebooks(sections, parameters, cores(), in_turn=study is None or study.loose)
    return {each.name: published(each.ipynb) for each in executed}


def _folders() -> list[Path]:
    """Where this notebook may be. papermill, unlike Jupyter, does not start a kernel there."""
    import psutil

    commands: list[list[str]] = []
    with suppress(psutil.Error):
        commands += (process.cmdline() for process in psutil.Process().parents()[:3])
    words = [word for each in commands if "papermill" in " ".join(each[:3]) for word in each]
    named = [Path(word).absolute().parent for word in words if word.endswith(".ipynb")]
    return [*named[:1], Path.cwd()]
