"""A user's Python runs again, however it was changed; a stopped sweep resumes only if asked."""

import re
from pathlib import Path

import pandas as pd
import pytest
from documents import both_texts

from notebooks import PUBLISH, edit, write
from sum21lib import Experiment, build_report, build_sweep, sweep, train
from sum21lib.cli import main
from sum21lib.errors import Sum21Error
from sum21lib.report.kernels import Kernels
from sum21lib.studies.sum21 import experiment as methods
from sum21lib.sweeps import build
from sum21lib.sweeps.experiments import Measured

# Each learner hits below its limit, which an edit moves from 11 to 17.
MINE = """
from pathlib import Path
import helper

def hits_below(game, limit):
    game.step(game.deal(), 0)
    return {(d, p, a): float(a == (p < limit)) for d, p in game.states for a in (0, 1)}

def data(game, episodes):
    return hits_below(game, int(Path(__file__).with_name("limit.txt").read_text()))

AT_IMPORT = int(Path(__file__).with_name("limit.txt").read_text())
def early(game, episodes):
    return hits_below(game, AT_IMPORT)

def top(game, episodes):
    return hits_below(game, helper.LIMIT)

def inside(game, episodes):
    import late
    return hits_below(game, late.LIMIT)

def private(game, episodes):
    return hits_below(game, helper.Agent._limit)
"""
LEARNERS = [f"mine.py:{name}" for name in ("data", "early", "top", "inside", "private")]
LAKE = """
import gymnasium
def lake():
    from late import LIMIT
    env = gymnasium.make("FrozenLake-v1")
    return gymnasium.wrappers.TransformReward(env, lambda reward: LIMIT)
def one_step():
    return gymnasium.wrappers.TimeLimit(lake(), 1)
"""
SMALL = {"episodes": 1, "seeds": 1, "workers": 1}


def project(limit, folder=Path()):
    folder.mkdir(exist_ok=True)
    (folder / "mine.py").write_text(MINE)
    (folder / "world.py").write_text(LAKE)
    (folder / "limit.txt").write_text(f"{limit}")
    (folder / "late.py").write_text(f"LIMIT = {limit}")
    (folder / "helper.py").write_text(f"LIMIT = {limit}\nclass Agent:\n    _limit = {limit}")


def regret_at(limit):
    def learn(game, episodes):
        game.step(game.deal(), 0)
        return {(d, p): int(p < limit) for d, p in game.states}

    return pytest.approx(train("sum21", learn).regret)


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own_with_no_summary(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(build, "_summary", lambda *arguments: {})


def by_command(*words):
    assert main(["sweep", *words, "--episodes=1", "--seeds=1", "--workers=1", "--out=out"]) == 0
    return pd.read_csv("out/results.csv")


@pytest.mark.parametrize(
    "run",
    [
        lambda names: by_command(*names),
        lambda names: build_sweep(names, "out", notebooks=False, **SMALL),
        lambda names: sweep(names, **SMALL),
    ],
    ids=["command", "build_sweep", "sweep"],
)
def test_learners_follow_every_edit_and_their_own_folder(run):
    names = [f"{folder}/{name}" for folder in "ab" for name in LEARNERS]
    project(14, Path("b"))
    for limit in (11, 17):
        project(limit, Path("a"))
        table = run(names)
        assert [*table.method] == names
        assert [*table.regret] == [regret_at(limit)] * 5 + [regret_at(14)] * 5


def test_two_rules_of_one_name_use_their_own_helpers_and_are_told_apart():
    rule = (
        "from sum21lib import method\nfrom helper import LIMIT\n"
        "@method\ndef rule(Q, S, A, t):\n    Q[S[t], A[t]] = LIMIT"
    )
    for folder, limit in (("a", 0.1), ("b", 9)):
        project(limit, Path(folder))
        Path(folder, "mine.py").write_text(rule)
    names = ["a/mine.py:rule", "b/mine.py:rule"]
    assert methods.of_methods(names, None, {})[0].title == "a/mine.py:rule and b/mine.py:rule"
    small, large = sweep(names, episodes=1000, seeds=1).mse
    assert small < 1 < 10 < large


def test_a_compiled_rule_is_reused_until_what_the_compiler_sees_changes(monkeypatch):
    Path("mine.py").write_text(
        "from sum21lib import method\nimport helper\n"
        "@method\ndef rule(Q, S, A, t):\n    Q[S[t], A[t]] = helper.LIMIT"
    )
    trained = []
    monkeypatch.setattr(methods, "train", lambda *a, **k: trained.append(a) or train(*a, **k))
    errors = []
    for limit in (1, 1, 9):
        Path("helper.py").write_text(f"LIMIT = {limit}")
        errors += [*build_sweep("mine.py:rule", "out", notebooks=False, **SMALL).mse]
    assert len(trained) == 2
    assert errors[0] == errors[1] < errors[2]


@pytest.mark.parametrize("notebooks", [True, False])
def test_a_wrappers_argument_is_never_stale(notebooks):
    for reward in (11, 17):
        project(reward)
        table = build_sweep("td0", "out", env="world.py:one_step", notebooks=notebooks, **SMALL)
        assert [*table.mean_reward] == [reward]


def test_a_notebook_that_lists_a_folder_runs_again():
    Path("data").mkdir()
    code = "import os\ncount = n * len(os.listdir('data'))\npublish({'count': count})"
    path = write(Path("a.ipynb"), PUBLISH + code + "\nprint(count, 'files')", parameters="n = 1")
    for files in (1, 2):
        Path("data", str(files)).touch()
        assert [*build_sweep(path, "out")["count"]] == [files]
        build_report(path, "report")
        assert f"{files} files" in both_texts(Path("report"), "a")[0]


def test_our_own_runs_are_reused_beside_a_learner_that_is_not(monkeypatch):
    project(11)
    trained = []
    monkeypatch.setattr(
        methods, "train", lambda *a, **k: trained.append(a[1].name) or train(*a, **k)
    )
    for _ in range(2):
        build_sweep(["td0", "mine.py:data"], "out", notebooks=False, **SMALL)
    assert trained == ["td0", "data", "data"]


def test_a_repeated_sweep_of_our_method_runs_no_notebook(monkeypatch, caplog):
    grid = {"env": "FrozenLake-v1", "alpha": [0.1, 0.2], **SMALL}
    first = build_sweep("td0", "out", **grid)
    monkeypatch.delattr(Kernels, "execute")
    pd.testing.assert_frame_equal(build_sweep("td0", "out", resume=True, **grid), first)
    assert len([*Path("out/executed").iterdir()]) == 2
    assert not caplog.text


class Dice:
    """An experiment of four runs that can be stopped, and that reads `factor`."""

    def __init__(self):
        self.factor, self.made = 1, []

    def measure(self, point, seed, curve):
        self.made.append(point["n"])
        return Measured({"score": self.factor * point["n"]})

    def run(self, stop_after=None, **options):
        def progress(done):
            if stop_after and done >= 0.95 * stop_after / 4:
                raise KeyboardInterrupt

        self.made = made = []
        experiment = Experiment("Dice", ["n"], measure=self.measure)
        options = {"n": "1:4", "seeds": 1, "workers": 1, "progress": progress} | options
        return [*build_sweep(experiment, "out", **options).score], made

    def stop(self, after, **options):
        with pytest.raises(KeyboardInterrupt):
            self.run(after, **options)


@pytest.fixture
def dice(monkeypatch):
    """Its runs are made one at a time, so that a stop leaves exactly the first."""

    def finish(self, function, tasks):
        for task in tasks:
            future = self.executor.submit(function, task)
            yield task, future

    monkeypatch.setattr("sum21lib.support.workers.Pool.finish", finish)
    return Dice()


def test_a_stopped_sweep_resumes_if_asked_and_a_finished_one_does_not(dice, caplog):
    dice.stop(2)
    assert "--resume" in caplog.text
    assert dice.run(resume=True) == ([1, 2, 3, 4], [3, 4])
    assert "2 of 4 runs" in caplog.text
    assert not [*Path("out/.sum21").glob("stopped*")]
    dice.factor = 2
    assert dice.run(resume=True) == ([2, 4, 6, 8], [1, 2, 3, 4])
    assert "No stopped sweep" in caplog.text


def test_unasked_it_names_the_stopped_sweep_and_starts_again(dice, caplog):
    dice.stop(2)
    caplog.clear()
    dice.factor = 2
    assert dice.run() == ([2, 4, 6, 8], [1, 2, 3, 4])
    assert re.search("stopped after 2 of 4 runs.*--resume", caplog.text)
    caplog.clear()
    dice.run()
    assert not caplog.text


def test_a_stopped_sweep_outlives_a_false_start_and_another_sweep(dice):
    dice.stop(3)
    dice.stop(1)
    dice.run(n="1,2")
    assert dice.run(resume=True) == ([1, 2, 3, 4], [4])


def test_a_new_start_with_other_results_replaces_the_stopped_sweep(dice):
    dice.stop(3)
    dice.factor = 2
    dice.stop(1)
    assert dice.run(resume=True) == ([2, 4, 6, 8], [2, 3, 4])


def test_a_sweep_that_ended_with_a_failure_is_not_stopped(dice):
    dice.factor = 1.0
    with pytest.raises(Sum21Error, match="n=x"):
        dice.run(n="1,x")
    assert not [*Path("out/.sum21").glob("stopped*")]


def test_the_command_resumes_notebooks_but_not_after_an_edit(monkeypatch):
    def stop_in_the_summary():
        with monkeypatch.context() as patch:
            patch.setattr(build, "_summary", lambda *arguments: 1 / 0)
            with pytest.raises(ZeroDivisionError):
                by_command("mine.py:data")

    project(11)
    stop_in_the_summary()
    with monkeypatch.context() as patch:
        patch.delattr(Kernels, "execute")
        assert [*by_command("mine.py:data", "--resume").regret] == [regret_at(11)]
    assert len([*Path("out/executed").iterdir()]) == 1
    stop_in_the_summary()
    edit(Path("mine.py"), "p < limit", "p < limit + 1")
    assert [*by_command("mine.py:data", "--resume").regret] == [regret_at(12)]
