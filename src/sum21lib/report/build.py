"""Build a study's report."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sum21lib.errors import InputError
from sum21lib.report.documents import Executed, Listing, deliverables, read_discussion, rehearse
from sum21lib.report.front import Front
from sum21lib.report.notebooks import (
    LARGEST_NOTEBOOK,
    NOT_BUILT,
    Source,
    read_sources,
    refuse_unfinished,
    shipped_code,
    tags,
)
from sum21lib.report.parameters import share_out
from sum21lib.report.study import PathName, Study
from sum21lib.support import cache, checks
from sum21lib.support.outputs import Outputs, claimed
from sum21lib.support.progress import Progress, silent
from sum21lib.support.reading import read_text
from sum21lib.support.workers import cores

if TYPE_CHECKING:
    from sum21lib.report.kernels import Ran
    from sum21lib.report.running import Inputs

NOTEBOOKS_SHARE = 0.9
"""Of the progress bar; writing the documents is the rest."""


def build(
    study: Study,
    stem: str,
    out: Path,
    front: Front,
    parameters: Mapping[str, Any],
    *,
    inputs: "Inputs",
    copies: Path | None = None,
    discussion: PathName | None = None,
    code: bool = False,
    run: bool = True,
    workers: int | None = None,
    progress: Progress = silent,
) -> tuple[Path, Path]:
    """Write STEM.pdf and STEM.docx. `copies` is a folder with a user's copies of the notebooks."""
    sources = read_sources(study, copies)
    own_text = None if discussion is None else read_discussion(Path(discussion))
    size = cores() if workers is None else checks.whole("workers", workers, 1, 1024)
    if run:
        if not study.loose:
            refuse_unfinished(sources)
        injected = share_out(study, sources, parameters)
        if any(each.folder.resolve() == (out / "executed").resolve() for each in sources):
            raise InputError(f"building into {out} would replace the notebooks; change out")
    else:
        _check_saved(sources, parameters)

    with claimed(out, stem) as outputs:
        done: dict[str, Ran] = {}
        if run:
            from sum21lib.report.running import run_notebooks

            with saved_work(outputs) as saved:
                done = run_notebooks(
                    sources,
                    injected,
                    size,
                    main=sources[0],
                    in_turn=study.loose,
                    cache=saved,
                    inputs=inputs,
                    progress=lambda share: progress(NOTEBOOKS_SHARE * share),
                    meanwhile=partial(rehearse, front, own_text, _own_text(sources)),
                )
        executed = [
            Executed(each.name, (done[each.name] if run else each).notebook, each.folder)
            for each in sources
        ]
        listings = _own_code(study, sources, done) if code else []
        files = deliverables(
            stem,
            executed,
            front,
            own_text,
            code=code and study.loose,
            listings=listings,
            study=not study.loose,
        )
        outputs.deliver({n: files[n] for n in files if run or not n.startswith("executed/")})
    return out / f"{stem}.pdf", out / f"{stem}.docx"


@contextmanager
def saved_work(outputs: Outputs) -> Iterator[cache.Cache]:
    with closing(cache.Cache(outputs.private.resolve() / "cache.sqlite")) as saved:
        yield saved
        saved.trim()


def _check_saved(sources: list[Source], parameters: Mapping[str, Any]) -> None:
    for name in parameters:
        raise InputError(f"{name} can change nothing unless the notebooks run; drop it or --no-run")
    for source in sources:
        cells = [cell for _, cell in source.code_cells() if cell.source.strip()]
        if cells and not any(cell.outputs or cell.execution_count for cell in cells):
            logging.getLogger(__name__).warning(
                "%s was saved without outputs; drop --no-run to make them", source.name
            )


def _own_text(sources: list[Source]) -> list[Executed]:
    """The notebooks that are not just as we ship them, without the outputs of another run."""
    return [
        Executed(name, notebook | {"cells": [c | {"outputs": []} for c in notebook.cells]}, folder)
        for name, notebook, folder, original, ours in sources
        if not ours or notebook != original
    ]


def _own_code(study: Study, sources: list[Source], done: "Mapping[str, Ran]") -> list[Listing]:
    """A study's cells that a user wrote or changed, then the files of theirs that were imported."""
    ours = {code for path in study.paths for code in shipped_code(path.name) or ()}
    listings = [
        Listing(place, cell.source)
        for source in ([] if study.loose else sources)
        for place, cell in source.code_cells()
        if cell.source.strip() and not {NOT_BUILT, "parameters"} & {*tags(cell)}
        if cell.source not in ours
    ]
    files = {Path(path) for ran in done.values() for path in ran.modules}
    for path in sorted(filter(Path.is_file, files)):
        inside = path.is_relative_to(sources[0].folder)
        name = path.relative_to(sources[0].folder).as_posix() if inside else path.name
        listings.append(Listing(name, read_text(path, LARGEST_NOTEBOOK)))
    if not (listings or study.loose):
        logging.getLogger(__name__).warning("--code adds nothing: none of the code is your own")
    return listings
