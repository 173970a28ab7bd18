"""Build a study's report: check, run the notebooks, and deliver the documents."""

import logging
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from sum21lib.errors import InputError
from sum21lib.report.document_settings import DocumentSettings
from sum21lib.report.documents import preflight, read_discussion, render
from sum21lib.report.fragments import Fragment
from sum21lib.report.ipynb import LARGEST_NOTEBOOK, Tag, tags_of
from sum21lib.report.notebooks import Notebook, read_study, refuse_unfinished, shipped_code
from sum21lib.report.parameters import assign_parameters
from sum21lib.report.reuse import cache_of
from sum21lib.report.running import ExtraKey, run_notebooks
from sum21lib.report.study import PathName, Study
from sum21lib.support import checks
from sum21lib.support.outputs import claimed
from sum21lib.support.progress import Progress
from sum21lib.support.reading import read_text
from sum21lib.support.workers import cores

NOTEBOOKS_SHARE = 0.9
"""Of the progress bar; writing the documents is the rest."""
_log = logging.getLogger(__name__)


def build(
    study: Study,
    stem: str,
    out: Path,
    settings: DocumentSettings,
    parameters: Mapping[str, Any],
    *,
    extra_key: ExtraKey,
    copies: Path | None,
    discussion: PathName | None,
    code: bool,
    run: bool,
    workers: int | None,
    progress: Progress,
) -> tuple[Path, Path]:
    """Write STEM.pdf and STEM.docx. `copies` is a folder with a user's copies of the notebooks."""
    notebooks = read_study(study, copies)
    own_text = read_discussion(discussion)
    size = cores() if workers is None else checks.whole("workers", workers, 1, 1024)
    if run:
        if not study.loose:
            refuse_unfinished(notebooks)
        injected = assign_parameters(study, notebooks, parameters)
        if any(each.folder.resolve() == (out / "executed").resolve() for each in notebooks):
            raise InputError(f"building into {out} would replace the notebooks; give another --out")
    else:
        _check_saved_outputs(notebooks, parameters)

    with claimed(out, stem) as outputs:
        if run:
            with cache_of(outputs) as cache:
                notebooks = run_notebooks(
                    notebooks,
                    injected,
                    size,
                    main=notebooks[0],
                    in_turn=study.loose,
                    cache=cache,
                    extra_key=extra_key,
                    progress=lambda share: progress(NOTEBOOKS_SHARE * share),
                    meanwhile=partial(preflight, settings, own_text, notebooks),
                )
        files = render(
            stem,
            notebooks,
            settings,
            own_text,
            code=code and study.loose,
            listings=_own_code(study, notebooks) if code else [],
            study=not study.loose,
        )
        outputs.deliver({n: files[n] for n in files if run or not n.startswith("executed/")})
    return out / f"{stem}.pdf", out / f"{stem}.docx"


def _check_saved_outputs(notebooks: list[Notebook], parameters: Mapping[str, Any]) -> None:
    for name in parameters:
        raise InputError(f"{name} can change nothing unless the notebooks run; drop it or --no-run")
    for notebook in notebooks:
        cells = [cell for _, cell in notebook.code_cells() if cell["source"].strip()]
        if cells and not any(cell["outputs"] or cell["execution_count"] for cell in cells):
            _log.warning("%s was saved without outputs; drop --no-run to make them", notebook.name)


def _own_code(study: Study, notebooks: list[Notebook]) -> list[Fragment]:
    """A study's cells that a user wrote or changed, then the files of theirs that were imported."""
    ours = {code for path in study.paths for code in shipped_code(path.name) or ()}
    listings = [
        Fragment(place, "code", cell["source"])
        for notebook in ([] if study.loose else notebooks)
        for place, cell in notebook.code_cells()
        if cell["source"].strip() and not {Tag.NOT_BUILT, Tag.PARAMETERS} & {*tags_of(cell)}
        if cell["source"] not in ours
    ]
    home = notebooks[0].folder
    files = {Path(path) for notebook in notebooks for path in notebook.modules}
    for path in sorted(filter(Path.is_file, files)):
        name = path.relative_to(home).as_posix() if path.is_relative_to(home) else path.name
        listings.append(Fragment(name, "code", read_text(path, LARGEST_NOTEBOOK)))
    if not (listings or study.loose):
        _log.warning("--code adds nothing, because none of the code is your own")
    return listings
