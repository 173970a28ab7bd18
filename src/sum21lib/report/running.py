"""Run a study's notebooks side by side, or take them from the cache of an earlier build."""

import json
from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from itertools import count
from typing import Any

from sum21lib.notebook import VECTOR
from sum21lib.report.ipynb import published
from sum21lib.report.kernel_side import NOT_MAIN, SECTIONS
from sum21lib.report.notebooks import Notebook
from sum21lib.report.reuse import key_of, may_be_reused, with_saved_outputs
from sum21lib.support.cache import FILE, Cache, key
from sum21lib.support.progress import Progress, silent
from sum21lib.support.workers import SHARE_OF_CORES

ExtraKey = Callable[[Notebook, Mapping[str, Any]], object]
"""What fixes the result of one of our notebooks besides its parameters; None if nothing does."""


def run_notebooks(
    notebooks: list[Notebook],
    parameters: Mapping[str, Mapping[str, Any]],
    cores: int,
    *,
    main: Notebook | None = None,
    in_turn: bool = False,
    cache: Cache | None = None,
    extra_key: ExtraKey = lambda notebook, parameters: (),
    progress: Progress = silent,
    meanwhile: Callable[[], None] = lambda: None,
) -> list[Notebook]:
    """The notebooks as they ran. `parameters` go by their names, and a `cache` means a build.

    A main notebook that gathers starts beside the last sections, and waits only at that call.
    """
    gatherer = main if main and main.gathers else None
    keys = {each.name: _key(each, parameters[each.name], extra_key) for each in notebooks}
    if gatherer:
        keys[gatherer.name] = key(keys) if all(keys.values()) else None
    done = {
        each.name: with_saved_outputs(each, saved)
        for each in notebooks
        if cache and (name := keys[each.name]) and (saved := cache.get(name))
    }
    waiting = [each for each in notebooks if each.name not in done]
    if not waiting:
        return [*done.values()]
    from sum21lib.report.kernels import Kernels  # It loads papermill, which is slow.

    # Last, it takes over a kernel that has its imports, and can keep no section from its turn.
    waiting.sort(key=lambda each: each is gatherer)
    sections = [each.name for each in notebooks if each is not main]
    cells, total = count(1), sum(len([*each.code_cells()]) + 1 for each in waiting)
    environment = {SHARE_OF_CORES: str(cores)}
    if cache:
        environment |= {FILE: str(cache.path), VECTOR: "1"}

    def execute(notebook: Notebook) -> None:
        own = environment | {SECTIONS: str(values_file) if notebook is main else NOT_MAIN}
        executed = kernels.execute(
            notebook, parameters[notebook.name], own, on_cell=lambda: progress(next(cells) / total)
        )
        if cache and (name := keys[notebook.name]):
            cache.put(name, json.dumps(executed.ipynb).encode())
        done[notebook.name] = executed

    queue, beside = ThreadPoolExecutor(1 if in_turn else cores), ThreadPoolExecutor(1)
    with closing(Kernels()) as kernels, ExitStack() as ending:
        values_file, draft = kernels.scratch / "sections.json", kernels.scratch / "sections.draft"
        for threads in (queue, beside):
            ending.callback(threads.shutdown, wait=False, cancel_futures=True)
        jobs = {*(queue.submit(execute, each) for each in waiting), beside.submit(meanwhile)}
        while jobs:
            if not values_file.exists() and all(name in done for name in sections):
                values = {name: published(done[name].ipynb) for name in sections}
                draft.write_text(json.dumps(values), "ascii")
                draft.replace(values_file)
            ended, jobs = wait(jobs, 1, FIRST_COMPLETED)  # Windows hears Ctrl-C only between.
            for job in ended:
                job.result()
    return [done[each.name] for each in notebooks]


def _key(notebook: Notebook, parameters: Mapping[str, Any], extra_key: ExtraKey) -> str | None:
    if not may_be_reused(notebook, parameters):
        return None
    extra = extra_key(notebook, notebook.defaults | dict(parameters))
    return None if extra is None else key_of(notebook, parameters, extra)
