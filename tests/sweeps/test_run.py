import socket
import sqlite3
import sys
import time
from contextlib import closing, suppress

import pandas as pd
import psutil
import pytest
from distributed import LocalCluster
from documents import both_texts, captions
from pandas.testing import assert_frame_equal

from sum21lib import InputError, Sum21, build_sweep, sweep, train
from sum21lib.cli import main
from sum21lib.errors import Sum21Error
from sum21lib.report.kernels import Kernels
from sum21lib.studies.sum21 import experiment as methods

pytestmark = pytest.mark.xdist_group("sweeps")


def saved_in(folder):
    file = (folder / ".sum21" / "cache.sqlite").as_uri() + "?mode=ro"
    with suppress(sqlite3.Error), closing(sqlite3.connect(file, uri=True)) as cache:
        return cache.execute("SELECT count(*) FROM work").fetchone()[0]
    return 0


def results_in(folder):
    return pd.read_csv(folder / "results.csv", dtype=str).dropna(axis=1)


def test_an_unreachable_scheduler_is_named():
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(InputError, match=f"cannot reach the scheduler at '{address}'"):
            sweep("td0", scheduler=address)


def test_each_row_is_the_run_that_it_names():
    table = sweep("nstep-sarsa", n=[1, 4], max_card="8,10", episodes=2000, seeds=3, seed=5)
    assert len(table) == 12
    for row in table.itertuples():
        run = train(Sum21(row.max_card), row.method, n=row.n, episodes=2000, seed=row.seed)
        assert (row.regret, row.wrong_cells, row.mse) == (run.regret, run.wrong_cells, run.mse)


def test_a_killed_command_resumes_and_matches_the_library(tmp_path, monkeypatch):
    grid = tmp_path / "grid.yaml"
    grid.write_text(
        "method: backward-sarsa\nlam: 0:1:0.5\nschedule: [focused, textbook]\nseeds: 5\n"
    )
    arguments = ["sweep", "--grid", grid, "--episodes", "2000", "--out", tmp_path]
    with psutil.Popen([sys.executable, "-m", "sum21lib", *arguments, "--workers", "1"]) as first:
        while first.poll() is None and saved_in(tmp_path) < 6:
            time.sleep(0.05)
        for process in [first, *first.children()]:
            process.kill()
    assert not (tmp_path / "results.csv").exists()
    executed, execute = [], Kernels.execute
    monkeypatch.setattr(Kernels, "execute", lambda *a: executed.append(a) or execute(*a))
    assert main([*map(str, arguments)]) == 0
    assert 1 < len(executed) < 7  # The summary, and the points that were not done.
    assert len(list((tmp_path / "executed").glob("lam=*.ipynb"))) == 6
    axes = {"lam": [0, 0.5, 1], "schedule": ["focused", "textbook"]}
    expected = sweep("backward-sarsa", **axes, episodes=2000, seeds=5)
    assert_frame_equal(results_in(tmp_path), expected.dropna(axis=1).astype(str))
    for text in both_texts(tmp_path, "sweep-report"):
        assert captions(text, "Figure") == [1, 2, 3]


def test_a_failed_point_is_named_and_loses_no_other(tmp_path, monkeypatch):
    def fragile(game, method, **settings):
        if settings["n"] == 2 and settings["seed"] == 1:
            raise MemoryError
        return train(game, method, **settings)

    monkeypatch.setattr(methods, "train", fragile)
    grid = {"n": "1,2,4", "episodes": 100, "seeds": 2}
    with pytest.warns(RuntimeWarning, match="n=2: MemoryError"):
        assert list(sweep("nstep-sarsa", **grid).n) == [1, 1, 4, 4]
    with pytest.raises(Sum21Error, match="n=2: MemoryError"):
        build_sweep("nstep-sarsa", tmp_path, notebooks=False, **grid)
    assert list(results_in(tmp_path).n) == list("1144")
    assert "a run failed there: n=2" in both_texts(tmp_path, "sweep-report")[0]


def test_threads_and_dask_agree_though_a_worker_is_killed(tmp_path):
    grid = {"lam": "0:1:0.25", "seeds": 6, "episodes": 300_000}
    alone = sweep("forward-sarsa", workers=1, **grid)
    assert_frame_equal(sweep("forward-sarsa", workers=2, **grid), alone, check_exact=True)
    with LocalCluster(2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        living = [cluster.workers[0].process.process]

        def kill_midway(done):
            with suppress(IndexError):
                if done > 0.3:
                    cluster.sync(living.pop().kill)

        address = cluster.scheduler_address
        spread = sweep("forward-sarsa", scheduler=address, progress=kill_midway, **grid)
        assert not living
        assert_frame_equal(spread, alone, check_exact=True)

        small = {"alpha": "0.1,0.2", "seeds": 2, "episodes": 500}
        remote = build_sweep("monte-carlo", tmp_path, scheduler=address, **small)
    assert_frame_equal(remote, sweep("monte-carlo", **small), check_exact=True)
    assert len(list((tmp_path / "executed").glob("alpha=*.ipynb"))) == 2
