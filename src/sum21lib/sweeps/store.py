"""Where a sweep keeps its runs, and which of them it may take from an earlier sweep.

Runs that their point's `key` fixes go in the folder's cache, for any later sweep. The others may
depend on anything. They go in a journal of this sweep's own, which lasts only until it has
finished, and which is read only if the user asks to resume.
"""

import json
import logging
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sum21lib.support import usercode
from sum21lib.support.cache import Cache, is_exact, key
from sum21lib.sweeps.experiments import Measured
from sum21lib.sweeps.grid import Point
from sum21lib.sweeps.plan import Batch, Sweep

STOPPED_SWEEPS_KEPT = 8
_RUN = "run "
_log = logging.getLogger(__name__)


class RunStore:
    """`keys` go by point. `code` is the key of the notebook that makes the runs, if one does."""

    def __init__(
        self, keys: list[str | None], code: str, cache: Cache, journal: Cache, resume: bool
    ) -> None:
        self.keys, self.cache = keys, cache
        self._code, self._journal, self._resume = code, journal, resume
        self.stopped = self.resumable()
        """The runs that a stopped sweep left, until they are made again."""

    def resumable(self) -> set[str]:
        return {name for name in self._journal.names() if name.startswith(_RUN)}

    def reusable(self, batch: Batch) -> list[Measured]:
        """The batch's runs, if they need not be made again."""
        if not self._resume and not self.stopped.isdisjoint(self._names(batch)):
            return []
        return [] if self._code and not self.notebook(batch) else self.runs(batch)

    def runs(self, batch: Batch) -> list[Measured]:
        """All of the batch's runs, or none."""
        found = [self._home(batch).get(name) or b"" for name in self._names(batch)]
        return [Measured(*json.loads(each)) for each in found] if all(found) else []

    def put(self, batch: Batch, runs: list[Measured]) -> None:
        for name, run in zip(self._names(batch), runs, strict=True):
            data = json.dumps(run, default=lambda each: each.tolist()).encode()
            # A stopped sweep stays resumable until a run shows that it is out of date.
            if not self._resume and name in self.stopped and self._journal.get(name) != data:
                _log.warning("The results have changed, so the stopped sweep is dropped.")
                while self.stopped:
                    self._journal.drop(self.stopped.pop())
            self.stopped.discard(name)
            self._home(batch).put(name, data)

    def notebook(self, batch: Batch) -> bytes | None:
        """The file of the notebook that made the batch's runs."""
        return self._home(batch).get(key(self._code, self._names(batch)))

    def put_notebook(self, batch: Batch, file: bytes) -> None:
        self._home(batch).put(key(self._code, self._names(batch)), file)

    def forget(self) -> None:
        for name in self._journal.names():
            self._journal.drop(name)

    def _home(self, batch: Batch) -> Cache:
        return self.cache if self.keys[batch.number] else self._journal

    def _names(self, batch: Batch) -> list[str]:
        point = self.keys[batch.number] or f"{_RUN}{batch.number}"
        return [f"{point} {seed}" for seed in batch.seeds]


@contextmanager
def open_store(
    sweep: Sweep, cache: Cache, code: str, may_be_reused: Callable[[Point], bool], resume: bool
) -> Iterator[RunStore]:
    """Leaving without an error finishes the sweep, and so deletes its journal."""
    experiment, grid, seeds = sweep
    keys = [_key(sweep, point) if may_be_reused(point) else None for point in grid.points]
    if all(keys):
        with closing(Cache(Path(":memory:"))) as unused:
            yield RunStore(keys, code, cache, unused, resume)
        return
    files = usercode.digest(value for point in grid.points for value in point.values())
    name = key(experiment.title, grid.points, seeds, code, files)
    path = cache.path.with_name(f"stopped-{name}.sqlite")
    journal, keep = Cache(path), True
    try:
        store = RunStore(keys, code, cache, journal, resume)
        _announce(len(store.stopped), keys.count(None) * len(seeds), resume)
        try:
            yield store
        except BaseException:
            if keep := bool(store.resumable()):
                _advise(path, 0 if resume else len(store.stopped))
            raise
        keep = False
    finally:
        journal.close()
        if not keep:
            _remove(path)
    others = sorted(path.parent.glob("stopped-*.sqlite"), key=lambda each: each.stat().st_mtime)
    for old in others[:-STOPPED_SWEEPS_KEPT]:
        _remove(old)


def _remove(path: Path) -> None:
    path.unlink(missing_ok=True)
    Path(f"{path}-journal").unlink(missing_ok=True)


def _key(sweep: Sweep, point: Point) -> str | None:
    fixed = sweep.experiment.key(point) if is_exact(point) else None
    return None if fixed is None else key(fixed, point)


def _advise(path: Path, older: int) -> None:
    _log.warning("To go on from here, run the same sweep with --resume (in Python, resume=True).")
    if older:
        _log.warning(
            "That also takes %s runs from the earlier start. If they are out of date, delete %s",
            f"{older:,}",
            path,
        )


def _announce(done: int, total: int, resume: bool) -> None:
    share = f"{done:,} of {total:,} runs of your code"
    if done and resume:
        _log.warning("Resuming the stopped sweep, which had made %s.", share)
    elif done:
        _log.warning(
            "This sweep was stopped after %s, and now starts again. If nothing that it reads "
            "has changed, stop it and add --resume (in Python, resume=True).",
            share,
        )
    elif resume:
        _log.warning("No stopped sweep has these settings and this code, so it starts anew.")
