"""Run a sweep into a folder: executed notebooks, tables and a summary. It resumes after a kill."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from hashlib import sha256
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sum21lib.errors import InputError, Sum21Error
from sum21lib.notebook import VECTOR
from sum21lib.present.stats import mean_interval
from sum21lib.report.build import saved_work
from sum21lib.report.documents import Executed, deliverables, read_discussion, rehearse
from sum21lib.report.front import Front
from sum21lib.report.kernels import Kernels
from sum21lib.report.notebooks import Source
from sum21lib.report.study import PathName, locate
from sum21lib.support import checks
from sum21lib.support.outputs import claimed
from sum21lib.support.progress import Progress
from sum21lib.support.workers import pool
from sum21lib.sweeps.notebooks import Notebooks
from sum21lib.sweeps.plan import Plan, Task
from sum21lib.sweeps.run import measure_points
from sum21lib.sweeps.saved import Saved, saved_runs
from sum21lib.sweeps.tally import Tally, cells

SUMMARY = locate("sweep_summary")
BEST = {"lowest": True, "highest": False}


def write_sweep(
    planned: Plan,
    out: Path,
    *,
    score: str | None,
    best: str | None,
    discussion: PathName | None,
    notebooks: bool,
    resume: bool,
    workers: int | None,
    scheduler: str | None,
    front: Mapping[str, Any],
    progress: Progress,
) -> pd.DataFrame:
    experiment, seeds = planned.experiment, planned.seeds
    lower = {experiment.score or "": experiment.lower_is_better, **experiment.other_scores}
    if score is not None and experiment.other_scores:
        checks.choice("score", score, lower)
    chosen = None if best is None else BEST[checks.choice("best", best, BEST)]
    by_notebook = experiment.measure is None or (notebooks and experiment.notebook is not None)
    papermill = Notebooks(planned) if by_notebook else None
    page = Front(**{"title": f"A Parameter Sweep of {experiment.title}", **front})
    own_text = None if discussion is None else read_discussion(Path(discussion))
    rehearse(page, own_text)
    code, reusable = (
        (papermill.code, papermill.may_be_reused) if papermill else ("", lambda _: True)
    )
    with (
        pool(workers, scheduler) as running,
        claimed(out, "sweep") as outputs,
        saved_work(outputs) as cache,
        saved_runs(planned, cache, code, reusable, resume) as saved,
        closing(Kernels()) as kernels,
    ):
        tally = Tally(planned, lambda done: progress(0.95 * done), saved, score)
        if papermill:
            papermill.run(tally, running, kernels, bool(scheduler))
        else:
            measure_points(tally, running)
        if len(tally.failed) == len(planned.grid.points):
            saved.forget()  # It ran to its end, so there is nothing to resume.
        table, curves = tally.table(), _curves(tally, saved)
        files = {"results.csv": _csv(table)} | ({"curves.csv": _csv(curves)} if len(curves) else {})
        lower_is_better = lower.get(tally.score or "") if chosen is None else chosen
        scored = np.isfinite(table[tally.score].to_numpy(float)).reshape(-1, len(seeds)).all(axis=1)
        if scored.any():
            files |= _summary(tally, lower_is_better, files, kernels, page, own_text)
        executed = papermill.files(tally, saved) if papermill and notebooks else ()
        outputs.deliver(chain(files.items(), executed), sha256(files["results.csv"]).hexdigest())
    if tally.failed:
        raise Sum21Error(f"{tally.failures()}\nThe other points are in {out}")
    if not scored.any():
        raise Sum21Error(
            f"at each point some seed has no finite {tally.score}, so there is no summary: "
            f"choose another score. The results are in {out}"
        )
    return table


def _summary(
    tally: Tally,
    lower_is_better: bool | None,
    tables: Mapping[str, bytes],
    kernels: Kernels,
    page: Front,
    discussion: Any,
) -> dict[str, bytes]:
    experiment, grid, *_ = tally.plan
    for name, content in tables.items():
        (kernels.scratch / name).write_bytes(content)
    parameters = {
        "title": experiment.title,
        "axes": grid.axes,
        "score": tally.score,
        "lower_is_better": lower_is_better,
        "budget": experiment.budget or "step",
        "failed": [grid.label(grid.points[number]) for number in sorted(tally.failed)],
    }
    source = Source.at(SUMMARY, SUMMARY)._replace(folder=kernels.scratch)
    ran = kernels.execute(source, parameters, {VECTOR: "1"})
    executed = Executed(source.name, ran.notebook, source.folder)
    return deliverables("sweep-report", [executed], page, discussion)


def _curves(tally: Tally, saved: Saved) -> pd.DataFrame:
    """Of the chosen score, if the runs have its curve."""
    experiment, grid, seeds = tally.plan

    def rows() -> Iterator[tuple[Any, ...]]:
        for number, point in enumerate(grid.points):
            if number in tally.failed:
                continue
            runs = saved.runs(Task(number, point, seeds))
            main = experiment.score or next(iter(runs[0].scores))
            named = [r.curve if isinstance(r.curve, Mapping) else {main: r.curve} for r in runs]
            curves = [each.get(tally.score or "", ()) for each in named]
            if any(map(len, curves)):
                if not all(0 < len(c) == len(r.steps) for c, r in zip(curves, runs, strict=True)):
                    raise InputError(f"{grid.label(point)}: each seed needs a score at each step")
                steps, curves = _aligned([run.steps for run in runs], curves)
                for row in zip(steps, *mean_interval(curves), strict=True):
                    yield (*map(cells(point).get, grid.axes), *row)

    return pd.DataFrame(rows(), columns=[*grid.axes, "step", tally.score, "low", "high"])


def _aligned(steps: list[Sequence[float]], curves: list[Any]) -> tuple[Sequence[float], list[Any]]:
    """A learner may stop when it likes. Each seed keeps a score until it has its next."""
    if all(np.array_equal(each, steps[0]) for each in steps):
        return steps[0], curves
    first = max(each[0] for each in steps)
    shared = sorted({step for each in steps for step in each if step >= first})
    places = [np.searchsorted(each[1:], shared, side="right") for each in steps]
    return shared, [np.take(curve, at) for curve, at in zip(curves, places, strict=True)]


def _csv(table: pd.DataFrame) -> bytes:
    return table.to_csv(index=False, lineterminator="\n").encode()
