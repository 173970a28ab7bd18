"""Run a sweep into a folder: executed notebooks, tables and a summary. It resumes after a kill."""

from collections.abc import Mapping
from contextlib import closing
from hashlib import sha256
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sum21lib.errors import Sum21Error
from sum21lib.notebook import VECTOR
from sum21lib.report.document_settings import DocumentSettings
from sum21lib.report.documents import preflight, read_discussion, render
from sum21lib.report.fragments import Fragment
from sum21lib.report.kernels import Kernels
from sum21lib.report.notebooks import Notebook
from sum21lib.report.reuse import cache_of
from sum21lib.report.study import PathName, locate
from sum21lib.support import checks
from sum21lib.support.outputs import claimed
from sum21lib.support.progress import Progress
from sum21lib.support.workers import pool
from sum21lib.sweeps.notebooks import NotebookRunner
from sum21lib.sweeps.plan import Sweep
from sum21lib.sweeps.results import SweepResults
from sum21lib.sweeps.run import measure_points
from sum21lib.sweeps.store import open_store

SUMMARY = locate("sweep_summary")


def write_sweep(
    sweep: Sweep,
    out: Path,
    *,
    score: str | None,
    best: str | None,
    discussion: PathName | None,
    notebooks: bool,
    resume: bool,
    workers: int | None,
    scheduler: str | None,
    document_settings: Mapping[str, Any],
    progress: Progress,
) -> pd.DataFrame:
    experiment, grid, seeds = sweep
    lower = {experiment.score or "": experiment.lower_is_better, **experiment.other_scores}
    if score is not None and experiment.other_scores:
        checks.choice("score", score, lower)
    if best is not None:
        checks.choice("best", best, ("lowest", "highest"))
    by_notebook = experiment.measure is None or (notebooks and experiment.notebook is not None)
    runner = NotebookRunner(sweep) if by_notebook else None
    title = f"A Parameter Sweep of {experiment.title}"
    settings = DocumentSettings(**{"title": title, **document_settings})
    own_text = read_discussion(discussion)
    preflight(settings, own_text)
    code, reusable = (runner.code, runner.may_be_reused) if runner else ("", lambda _: True)
    with (
        pool(workers, scheduler) as running,
        claimed(out, "sweep") as outputs,
        cache_of(outputs) as cache,
        open_store(sweep, cache, code, reusable, resume) as store,
        closing(Kernels()) as kernels,
    ):
        results = SweepResults(sweep, lambda done: progress(0.95 * done), store, score)
        if runner:
            runner.run(results, running, kernels, bool(scheduler))
        else:
            measure_points(results, running)
        if len(results.failed) == len(grid.points):
            store.forget()  # It ran to its end, so there is nothing to resume.
        table, curves = results.table(), results.curves()
        files = {"results.csv": _csv(table)} | ({"curves.csv": _csv(curves)} if len(curves) else {})
        finite = np.isfinite(table[results.score].to_numpy(float)).reshape(-1, len(seeds))
        if can_rank := finite.all(axis=1).any():
            lower_is_better = lower.get(results.score or "") if best is None else best == "lowest"
            files |= _summary(results, lower_is_better, files, kernels, settings, own_text)
        executed = runner.files(results, store) if runner and notebooks else ()
        outputs.deliver(chain(files.items(), executed), sha256(files["results.csv"]).hexdigest())
    if results.failed:
        raise Sum21Error(f"{results.failures()}\nThe other points are in {out}")
    if not can_rank:
        raise Sum21Error(
            f"at each point some seed has no finite {results.score}, so there is no summary: "
            f"choose another score. The results are in {out}"
        )
    return table


def _summary(
    results: SweepResults,
    lower_is_better: bool | None,
    tables: Mapping[str, bytes],
    kernels: Kernels,
    settings: DocumentSettings,
    discussion: Fragment | None,
) -> dict[str, bytes]:
    experiment, grid, _ = results.sweep
    for name, content in tables.items():
        (kernels.scratch / name).write_bytes(content)
    parameters = {
        "title": experiment.title,
        "axes": grid.axes,
        "score": results.score,
        "lower_is_better": lower_is_better,
        "budget": experiment.budget or "step",
        "failed": [grid.label(grid.points[number]) for number in sorted(results.failed)],
    }
    notebook = Notebook.read(SUMMARY, SUMMARY)._replace(folder=kernels.scratch)
    executed = kernels.execute(notebook, parameters, {VECTOR: "1"})
    return render("sweep-report", [executed], settings, discussion)


def _csv(table: pd.DataFrame) -> bytes:
    return table.to_csv(index=False, lineterminator="\n").encode()
