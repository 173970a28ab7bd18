"""Sweeps of a user's methods, games and notebooks."""

import re
from pathlib import Path

import gymnasium
import pandas as pd
import pytest
from documents import both_texts
from pandas.testing import assert_frame_equal

from notebooks import PUBLISH, edit, write
from sum21lib import Experiment, InputError, Sum21, build_sweep, make_game, sweep, train
from sum21lib.cli import main
from sum21lib.control.methods import find_method
from sum21lib.games.catalogue import find_game
from sum21lib.mdp import expected_return
from sum21lib.sweeps import build
from sum21lib.sweeps.experiments import Measured
from sum21lib.sweeps.summary import Summary

LEARNER = """
def learn(game, episodes, limit=10):
    game.step(game.deal(), 0)
    return {(d, p, a): float(a == (p < limit + 0)) for d, p in game.states for a in (0, 1)}
"""


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def no_summary(monkeypatch):
    monkeypatch.setattr(build, "_summary", lambda *arguments: {})


def test_several_methods_share_only_the_axes_that_they_use():
    table = sweep("td0,backward-sarsa", lam=[0, 1], episodes=500, seeds=5, game=Sum21(7))
    points = table.drop_duplicates(["method", "lam"])
    assert [*points.method] == ["td0", "backward-sarsa", "backward-sarsa"]
    assert table.regret[0] == train(Sum21(7), "td0", episodes=500).regret
    summary = Summary(table, ["lam", "method"])
    assert [*summary.table()["λ"]] == ["–", "0", "1"]
    assert len(summary.intervals) == 3


def test_sarsa_is_a_name_for_td0(no_summary):
    grid = {"episodes": 200, "seeds": 2}
    table = build_sweep("sarsa", "out", workers=1, **grid)
    assert_frame_equal(table, sweep("td0", **grid).assign(method="sarsa"))
    with pytest.raises(InputError, match="td0 is given twice"):
        sweep("sarsa,td0")


def test_an_environments_arguments_are_axes():
    grid = {"episodes": 200, "seeds": 2}
    table = sweep("q-learning", env="FrozenLake-v1", is_slippery="true,false", **grid)
    steady = gymnasium.make("FrozenLake-v1", is_slippery=False)
    assert [*table.mse[2:]] == [*sweep("q-learning", game=steady, **grid).mse]
    assert [*table.mse[2:]] != [*table.mse[:2]]


Q_LEARNING = """
import random
def learn(game, episodes, gamma=0.95):
    Q = {state: [0.0] * game.actions for state in game.states}
    for _ in range(episodes):
        state, done = game.deal(), False
        while not done:
            action = random.randrange(game.actions)
            after, reward, done = game.step(state, action)
            Q[state][action] = reward if done else reward + gamma * max(Q[after])
            state = after
    return Q
"""
STEADY = {"env": "FrozenLake-v1", "is_slippery": False, "episodes": 3000, "seeds": 5}


def test_a_learner_with_its_own_discount_is_scored_at_the_games(tmp_path):
    (tmp_path / "mine.py").write_text(Q_LEARNING)
    table = build_sweep("q-learning,mine.py:learn", "out", score="expected_return", **STEADY)
    assert [*table.expected_return] == pytest.approx([0.99**5] * 10)
    assert {*table.scored_gamma} == {0.99}
    assert {*table.episode_return} == {1}
    assert [*table.gamma[5:]] == [0.95] * 5
    for text in both_texts(tmp_path / "out", "sweep-report"):
        assert "Every point gave the same" in text
        assert "all are scored at γ = 0.99" in text
        assert "Exact episode return" in text
    alone = sweep("mine.py:learn", **STEADY)
    assert [*alone.expected_return] == pytest.approx([0.95**5] * 5)
    assert "scored_gamma" not in alone


def test_the_discount_as_an_axis_changes_the_learning_and_not_the_units(no_summary):
    grid = {"env": "FrozenLake-v1", "gamma": [0.5, 0.9], "episodes": 2000, "seeds": 1}
    table = build_sweep("q-learning", "out", score="episode_return", **grid)
    game = find_game("FrozenLake-v1")
    for row in table.itertuples():
        run = train(game, "q-learning", gamma=row.gamma, episodes=2000)
        assert row.expected_return == pytest.approx(expected_return(game, run.policy))
        assert row.episode_return == pytest.approx(run.episode_return)
    assert len([*Path("out/executed").iterdir()]) == 2
    assert "episode_return" in pd.read_csv("out/curves.csv")
    assert "scored_gamma" not in sweep("td0", gamma=[0.5, 1], episodes=10, seeds=1)


def test_a_given_discount_also_scores_a_learner_that_cannot_take_it(tmp_path):
    (tmp_path / "mine.py").write_text(Q_LEARNING.replace(", gamma=0.95", "") + "gamma = 0.5")
    table = sweep("q-learning,mine.py:learn", gamma=0.9, **STEADY | {"seeds": 1})
    assert [*table.expected_return] == pytest.approx([0.9**5] * 2)
    alone = sweep("mine.py:learn", gamma=0.5, **STEADY | {"seeds": 1})
    assert [*alone.expected_return] == pytest.approx([0.5**5])
    assert {*sweep("mine.py:learn", **STEADY | {"seeds": 1}).scored_gamma} == {0.99}
    for unused in {"gamma": 0.5}, {"gamma": [0.5, 0.9], "env": "FrozenLake-v1"}:
        with pytest.raises(InputError, match="gamma is no parameter of"):
            sweep("mine.py:learn", **unused)


def test_a_learners_own_name_for_the_discount_is_an_axis_in_the_same_units(tmp_path):
    (tmp_path / "mine.py").write_text(Q_LEARNING.replace("gamma", "discount_factor"))
    table = sweep("mine.py:learn", discount_factor=[0.5, 0.9], **STEADY | {"seeds": 1})
    assert [*table.gamma] == [0.5, 0.9]
    assert [*table.expected_return] == pytest.approx([0.99**5] * 2)


def test_the_summary_shows_an_episode_return_that_is_infinite():
    table = sweep("q-learning", env="CliffWalking-v1", alpha=[0.1, 0.5], episodes=1, seeds=1)
    assert [*Summary(table, ["alpha"]).table()["Exact episode return"]] == ["−∞", "−∞"]


@pytest.mark.parametrize(
    ("other", "steps", "means"),
    [([2, 8], [2, 4, 8], [1.5, 3, 6]), ([1, 2, 3], [1, 2, 3, 4], [1, 1.5, 2, 3.5])],
)
def test_the_curves_of_seeds_that_stop_apart_are_joined_by_step(no_summary, other, steps, means):
    def measure(point, seed, with_curve):
        stops = other if seed else [1, 4]
        return Measured({"played": stops[-1]}, stops, stops)

    build_sweep(Experiment("Stops", [], measure=measure), "out", seeds=2, workers=1)
    assert pd.read_csv("out/curves.csv")[["step", "played"]].T.to_numpy().tolist() == [steps, means]


def test_a_game_without_a_finite_optimum_is_scored_at_the_highest_discount():
    treadmill = make_game({0: {0: [(1.0, 0, 1.0)], 1: [(1.0, 0, 1.0)]}}, gamma=1)
    table = sweep("q-learning", game=treadmill, gamma=[0.5, 0.9], episodes=1, seeds=1)
    assert [*table.expected_return] == pytest.approx([10, 10])


def test_a_prediction_is_ranked_by_its_error_with_or_without_notebooks(tmp_path, no_summary):
    grid = {"env": "random-walk", "alpha": [0.1, 0.4], "episodes": 10, "every": 2, "seeds": 2}
    assert_frame_equal(build_sweep("td0", "out", workers=1, **grid), sweep("td0", **grid))
    curves = pd.read_csv("out/curves.csv")
    assert [*curves.step[:5]] == [2, 4, 6, 8, 10]
    runs = [train("random-walk", "td0", alpha=0.1, episodes=10, seed=seed) for seed in (0, 1)]
    assert curves.rms[4] == pytest.approx((runs[0].rms + runs[1].rms) / 2)


def test_a_learner_is_swept_on_its_own_parameter_and_an_edit_is_never_stale(tmp_path, no_summary):
    (tmp_path / "mine.py").write_text(LEARNER)
    grid = {"limit": "11,12", "episodes": 1, "seeds": 1, "workers": 1}
    before = build_sweep("mine.py:learn", "out", **grid)
    assert_frame_equal(
        before, sweep(find_method("mine.py:learn").function, **grid).assign(method="mine.py:learn")
    )
    assert len([*(tmp_path / "out" / "executed").iterdir()]) == 2
    edit(tmp_path / "mine.py", "+ 0", "+ 1")
    after = build_sweep("mine.py:learn", "out", notebooks=False, **grid)
    assert after.regret[0] == before.regret[1] != before.regret[0]
    assert [*pd.read_csv("out/kept/results.csv").wrong_cells] == [*before.wrong_cells]
    assert not (tmp_path / "out" / "executed").exists()


def test_a_notebook_is_swept_by_what_it_publishes(tmp_path, monkeypatch):
    (tmp_path / "helper.py").write_text("GAIN = 1")
    write(
        tmp_path / "mine.ipynb",
        PUBLISH + "from helper import GAIN\nall = range(seed, seed + seeds)\n"
        "publish({'gain': [GAIN * size + s for s in all], 'cost': [size**2 + s for s in all]})",
        parameters="size = 1\nseed = 42\nseeds = 5",
    )
    (tmp_path / "results.csv").write_text("unrelated")
    (tmp_path / "mine.md").write_text("I would take {{best.size}}.")
    command = ["sweep", "mine.ipynb", "--size", "2,3", "--out", "."]
    assert main([*command, "--score", "cost", "--best", "lowest", "--discussion", "mine.md"]) == 0
    assert [*pd.read_csv("results.csv").gain[:2]] == [44, 45]
    assert (tmp_path / "results.kept.csv").read_text() == "unrelated"
    for text in both_texts(tmp_path, "sweep-report"):
        assert re.search(r"best mean cost, 48.00 .*, is at size = 2. It is clear", text)
        assert "I would take 2." in text

    monkeypatch.setattr(build, "_summary", lambda *arguments: {})
    assert main(command) == 0
    assert not (tmp_path / "kept").exists()
    (tmp_path / "helper.py").write_text("GAIN = 10")
    assert [*build_sweep("mine.ipynb", ".", size="2,3").gain[:2]] == [62, 63]


@pytest.mark.parametrize(
    ("code", "parameters", "options", "cause"),
    [
        ("1", None, {}, "no cell tagged parameters"),
        ("1", "n = 1", {"seeds": 5}, "no parameter named seed"),
        ("1", "n = 1", {"m": "1,2"}, "unknown parameter 'm'"),
        ("1", "n = 1", {}, "publishes no score"),
        (PUBLISH + "publish({'loss': n})", "n = 1", {"score": "los"}, "did you mean 'loss'"),
    ],
)
def test_a_notebook_that_cannot_be_swept_says_why(tmp_path, code, parameters, options, cause):
    with pytest.raises(InputError, match=cause):
        build_sweep(write(tmp_path / "a.ipynb", code, parameters=parameters), **options)


@pytest.mark.parametrize("method", ["mine.py:learn", "mine.ipynb"])
def test_a_grid_file_cannot_name_code(tmp_path, method, capsys):
    (tmp_path / "grid.yaml").write_text(f"method: {method}")
    assert main(["sweep", "--grid", "grid.yaml"]) == 2
    assert "give that on the command line" in capsys.readouterr().err
