"""`sum21 train`, `sum21 solve` and `sum21 play`."""

import io
import json
import os

import gymnasium
import numpy as np
import pytest

from sum21lib import Sum21, solve, train
from sum21lib.cli import main

TAXI = max(name for name in gymnasium.registry if name.startswith("Taxi"))


@pytest.fixture
def run(capsys):
    """What a command prints, or its error if it should fail."""

    def run(command, status=0):
        assert main(command.split()) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return run


def test_train_agrees_with_the_library(run):
    command = "train backward-sarsa --episodes 1e4 --lam 0.7 --seed 3 --red-probability 1/4"
    result = json.loads(run(f"{command} --json"))
    ours = train(Sum21(red_probability=0.25), "backward-sarsa", episodes=10_000, lam=0.7, seed=3)
    assert result["q"] == ours.q.tolist()
    assert (result["regret"], result["wrong_cells"]) == (ours.regret, ours.wrong_cells)
    assert run(command).count("*") == ours.wrong_cells + 1


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("train td0 --lamda 0.5", "--lamda"),
        ("train td0 --lam 0,5", "lam must be"),
        ("train annealing", "q-learning"),
        ("solve --bust-above 5", "bust_above"),
        ("solve --gamma 0.9", "--gamma"),
    ],
)
def test_bad_input_is_refused_by_name(run, command, named):
    assert named in run(command, status=2)


def test_an_environment_has_an_episode_return(run):
    assert "0.740165" in run("solve --env FrozenLake-v1")
    solved = json.loads(run("solve --env FrozenLake-v1 --json"))
    assert (solved["episode_return"], solved["time_limit"]) == (pytest.approx(0.740165), 100)
    learned = json.loads(run("train q-learning --env FrozenLake-v1 --episodes 2e5 --json"))
    assert learned["episode_return"] == learned["runs"][0]["episode_return"]
    assert learned["episode_return"] == pytest.approx(0.740165)


def test_a_live_environment_says_why_it_has_no_scores(run):
    assert "fickle" in run(f"train q-learning --env {TAXI} --fickle-passenger true --episodes 2")


def test_a_learners_own_parameters_are_options(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(
        "def learn(env, n_episodes, bonus, lr=0.5):\n"
        "    env.reset(), env.step(0)\n"
        "    return {(1, 1): [lr, bonus]}"
    )
    assert json.loads(run("train mine.py:learn --lr 0.25 --bonus 2 --json"))["q"][0][0] == [0.25, 2]
    assert "did you mean 'learn'" in run("train mine.py:lean", status=2)


def test_play_tells_what_a_mistake_cost(run, monkeypatch):
    def play(keys):
        monkeypatch.setattr("sys.stdin", io.StringIO(keys))
        return run("play --seed 1")

    dealer, player = Sum21().deal(np.random.default_rng(1))
    stick, hit = solve(Sum21()).q[dealer - 1, player - 1]
    wrong, right = ("h", "s") if stick > hit else ("s", "h")
    cost = f"cost {abs(stick - hit):.4f}"
    assert cost in play(f"what\n{wrong}\nq\n")
    assert "Mistakes 0" in play(f"{right}\n")


def test_a_learner_that_prints_leaves_the_json_whole(sum21, tmp_path):
    source = """
print("loaded")
def learn(game, episodes, bonus=0.0):
    print("learning")
    game.step(game.deal(), 0)
    return {state: [0, bonus] for state in game.states}
"""
    (tmp_path / "mine.py").write_text(source)
    done = sum21("train", "mine.py:learn", "--bonus", 1, "--seeds", 2, "--json", cwd=tmp_path)
    assert json.loads(done.stdout)["wrong_cells"] == 210 - 57


@pytest.mark.parametrize(
    ("arguments", "unneeded"),
    [(["--help"], {"numpy"}), (["solve"], {"numba", "matplotlib", "pandas"})],
)
def test_quick_commands_load_no_heavy_library(sum21, arguments, unneeded):
    log = sum21(*arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    loaded = {line.split()[-1] for line in log.splitlines()}
    assert "argparse" in loaded
    assert not loaded & unneeded
