"""The weight search and the two learners."""

import itertools
import json
import shlex
import subprocess
import sys
import time
from functools import partial

import numpy as np
import pytest

from sum21lib import InputError
from sum21lib.cli import main
from sum21lib.tetris import (
    FEATURES,
    Tetris,
    evaluate,
    load_agent,
    record,
    save_agent,
    search,
    train,
)
from sum21lib.tetris.agents.ensembles import ENSEMBLE_SIZE, follow
from sum21lib.tetris.agents.learners import (
    EpisodeLearner,
    NetworkLearner,
    TableLearner,
    ValueLearner,
)
from sum21lib.tetris.agents.recipes import recipe_for
from sum21lib.tetris.agents.training import validate
from sum21lib.tetris.agents.value_iteration import back_up
from sum21lib.tetris.engine.game import ESTIMATE, SEARCH, TEST, TRAINING, VALIDATION, Setup
from sum21lib.tetris.engine.moves import MOVES

SMALL_SEARCH = {"height": 6, "generations": 8, "population": 6, "placements": 1000}
MAKERS = {
    "search": partial(search, **SMALL_SEARCH, features="holes,landing_height,wells"),
    "q-learning": partial(train, "q-learning", placements=5000),
    "dqn": partial(train, "dqn", placements=5000, hold=True),
    "student": partial(train, preset="student", episodes=60, batch=32),
    "value-iteration": partial(
        train, "value-iteration", rules="research", height=6, placements=2000, layers=8
    ),
}


def stop_at(fraction):
    def progress(done):
        if done > fraction:
            raise KeyboardInterrupt

    return progress


@pytest.mark.parametrize(("rules", "height"), [("research", 8), ("standard", 7)])
def test_the_weighted_ensemble_agrees_with_whole_games(rules, height):
    whole = evaluate("dt10", rules=rules, height=height, games=500)
    rates = follow(load_agent("dt10"), Setup(rules, height).games(ENSEMBLE_SIZE, 0), 500_000)
    assert rates.losses == pytest.approx(whole.games_lost / whole.placements, rel=0.2)
    assert rates.rows == pytest.approx(whole.rows / whole.placements, rel=0.01)
    assert rates.reward == pytest.approx(whole.reward_per_piece, rel=0.02)


def test_the_estimate_has_no_bias_even_with_a_small_crowd():
    setup, agent = Setup("research", 9), load_agent("dellacherie")
    whole = evaluate(agent, rules="research", height=9, games=1500, workers=1)
    rates = follow(agent, setup.games(48, 0), 3 * 10**6, unbiased=True)
    assert rates.rows / rates.losses == pytest.approx(whole.mean_rows, rel=0.08)


def test_the_time_of_play_leaves_out_the_estimate(monkeypatch):
    monkeypatch.setattr(time, "thread_time", itertools.count().__next__)
    game = {"rules": "research", "height": 10, "games": 1, "max_pieces": 10, "workers": 1}
    estimated = evaluate("dellacherie", **game, estimate=True, estimate_pieces=10**6)
    assert estimated.cpu_seconds == evaluate("dellacherie", **game).cpu_seconds > 0


def test_the_estimate_covers_whole_games_and_is_named_as_one(capsys):
    game = {"rules": "research", "height": 10, "estimate": True, "estimate_pieces": 10**6}
    result = evaluate("dellacherie", **game, games=1, max_pieces=10, workers=1)
    low, high = result.estimated_rows_interval
    assert 1500 < low < 2338 < high < 3500  # The mean of the authors' engine
    assert result.is_lower_bound and result.mean_rows < 4
    options = "--rules research --height 10 --games 1 --estimate --estimate-pieces 1e6"
    assert main(["tetris", "evaluate", "dellacherie", *options.split()]) == 0
    assert f"Estimated rows    {result.estimate_in_words()}" in capsys.readouterr().out


def test_a_short_search_nears_a_published_controller():
    agent = search(height=6, features="classic", generations=18, population=16, placements=1000)
    found, published = (evaluate(a, rules="research", height=6, games=500) for a in (agent, "bcts"))
    assert found.mean_rows > 0.7 * published.mean_rows


def test_the_search_gives_the_same_weights_on_dask():
    distributed = pytest.importorskip("distributed")
    local = {"n_workers": 1, "processes": False, "dashboard_address": None}
    with distributed.LocalCluster(**local) as cluster:
        remote = MAKERS["search"](generations=2, scheduler=cluster.scheduler_address)
    assert remote.weights == MAKERS["search"](generations=2).weights


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
def test_a_stopped_run_resumes_to_the_same_file(make, tmp_path):
    make(out=tmp_path / "straight", **{"workers": 1} if make.func is search else {})
    with pytest.raises(KeyboardInterrupt):
        make(out=tmp_path / "stopped", progress=stop_at(0.7))
    assert load_agent(tmp_path / "stopped").unfinished
    seen = []
    make(out=tmp_path / "stopped", progress=seen.append)
    assert seen[0] > 0.5
    assert (tmp_path / "stopped").read_bytes() == (tmp_path / "straight").read_bytes()
    assert sorted(path.name for path in tmp_path.iterdir()) == [".sum21", "stopped", "straight"]
    assert not make(out=tmp_path / "stopped", progress=stop_at(0)).unfinished  # Nothing is redone.


def test_a_killed_command_resumes_to_the_same_file(sum21, tmp_path):
    out = tmp_path / "killed.npz"
    arguments = ["tetris", "train", "q-learning", "--placements", "300000", "--out", str(out)]
    expected = train("q-learning", placements=300_000, out=tmp_path / "straight.npz")
    with subprocess.Popen([sys.executable, "-m", "sum21lib", *arguments]) as process:
        while process.poll() is None and not out.exists():
            time.sleep(0.01)
        process.kill()
    assert json.loads(sum21(*arguments, "--json").stdout)["curve"] == expected.curve
    assert out.read_bytes() == (tmp_path / "straight.npz").read_bytes()
    left = {path.name for path in tmp_path.rglob("*") if path.suffix not in (".lock", ".json")}
    assert left == {".sum21", "killed.npz", "straight.npz"}


def test_unrelated_files_survive(tmp_path):
    for name in "forced", "forced.checkpoint", "saved", "photo.gif":
        (tmp_path / name).write_text(name)
    MAKERS["q-learning"](out=tmp_path / "forced", force=True)
    save_agent(load_agent("dt10"), tmp_path / "saved")
    record("dt10", max_pieces=1, out=tmp_path / "photo.gif")
    kept = sorted(path.read_text() for path in tmp_path.glob("*.kept*"))
    assert kept == ["forced", "forced.checkpoint", "photo.gif", "saved"]


def test_another_agent_is_replaced_only_by_force(tmp_path):
    make, out = MAKERS["q-learning"], tmp_path / "agent"
    make(out=out)
    before = out.read_bytes()
    for other in partial(make, seed=1), MAKERS["dqn"], MAKERS["search"]:
        with pytest.raises(InputError, match="--force"):
            other(out=out)
    assert out.read_bytes() == before
    make(out=out, seed=1, force=True)
    assert load_agent(out).settings["seed"] == 1


def test_a_damaged_checkpoint_is_named(tmp_path):
    (tmp_path / "agent.checkpoint").write_bytes(b"PK broken")
    with pytest.raises(InputError, match=r"cannot resume from .*agent\.checkpoint"):
        MAKERS["dqn"](out=tmp_path / "agent")


def test_the_recorded_command_makes_the_agent_again(sum21, tmp_path):
    agent = MAKERS["search"](generations=2, seed=3)
    sum21(*agent.command.split()[1:], "--out", tmp_path / "again.json")
    assert load_agent(tmp_path / "again.json").weights == agent.weights


@pytest.mark.parametrize(
    ("method", "objective", "placements"),
    [("q-learning", "survival", 400_000), ("dqn", "survival", 150_000), ("dqn", "score", 400_000)],
)
def test_learners_learn_and_keep_their_best_checkpoint(method, objective, placements):
    agent = train(method, objective=objective, placements=placements)
    assert evaluate(agent, games=10, max_pieces=1000).rows > 200
    [kept] = [point for point in agent.curve if point["kept"]]
    assert kept["merit"] == max(point["merit"] for point in agent.curve)
    recipe = recipe_for(method, objective=objective, placements=placements)
    assert validate(agent, Setup(), recipe).items() <= kept.items()


def test_the_table_learns_from_the_best_move_and_not_the_one_played():
    recipe = recipe_for("q-learning", gamma=0.5, epsilon=1, rate=1e-9)
    learner = TableLearner(Setup(), recipe)
    learner.games = learner.games[:1]
    learner.parameters[:] = np.random.default_rng(0).random(len(learner.parameters))
    learner.learn(0, 1)
    game, table, entry = Tetris(), learner.parameters.copy(), learner.last[0][0]
    game.state = learner.games.copy()
    holes, bumpiness = game.options(("holes", "bumpiness")).features.astype(int).T
    best_q = (1 / 300 + table[holes + 60 * bumpiness]).max()
    learner.learn(0, 1)
    table[entry] += 30 / 31 * (0.5 * best_q - table[entry])
    assert learner.parameters == pytest.approx(table)


def after(rounds, hold=False, **chosen):
    learner = NetworkLearner(Setup(hold=hold), recipe_for("dqn", hold, **chosen))
    learner.learn(0, rounds)
    return learner


def test_the_network_sees_its_features_and_the_held_piece():
    learner = after(6, hold=True, features="nine", epsilon=1)
    game = Tetris(hold=True)
    for inputs, state in zip(learner.replay.last_moves, learner.games, strict=True):
        assert inputs[9:].tolist() == [piece == state["held"] for piece in range(7)]
    game.state = learner.games[:1].copy()
    learner.learn(0, 1)
    seen = learner.replay.last_moves[0, :9] / learner.policy.scales / [1, 2, *[1] * 7]
    assert np.isclose(game.options(FEATURES[:9]).features, seen).all(axis=1).any()


def test_the_network_is_paid_the_rewards_that_were_asked_for():
    rewards = {"piece_reward": 3, "space_reward": 5, "danger_cost": 1e6, "gamma": 0.5}
    learner = after(2, features="aggregate_height+max_height", normalise=False, **rewards)
    cells, highest = learner.replay.moves[:64].T
    expected = 5 * (1 - cells / 200) - 1e6 * (highest / 20) ** 8 + 0.5 * 3
    assert learner.replay.rewards[:64] == pytest.approx(expected, rel=1e-4)


def test_the_student_preset_replays_once_a_game_and_follows_the_move_played():
    learner = after(2, preset="student", placements=2000)
    assert learner.agent(learner.parameters).sizes.tolist() == [9, 64, 64, 32, 1]
    assert (learner.replay.next_moves[:64] == learner.replay.last_moves).all()
    lost = 0
    for _ in range(30):
        learner.learn(0, 1)
        lost += (learner.games["placements"] == 0).sum()
    assert learner.policy.net.steps[0] == lost > 0
    ours = after(2, epsilon=1)
    assert (ours.replay.next_moves[:64] != ours.replay.last_moves).any()


def test_the_student_preset_plays_its_games_in_turn_and_learns_once_after_each():
    learner = EpisodeLearner(Setup(), recipe_for(preset="student", episodes=40, rate=1e-9))
    rewards, pieces = [], 0
    for game in range(40):
        assert learner.hyperparameters_at(game / 40).epsilon == pytest.approx(0.082 ** (game / 40))
        before = learner.tally.totals.copy()
        learner.learn(game / 40, 10**6)
        games, played, reward = learner.tally.totals - before
        assert games == 1 and learner.policy.net.steps[0] == game + 1
        rewards.append(reward)
        pieces += played
    assert learner.replay.counts[0] == pieces - 40  # A game's first move follows no other.
    curve = train(preset="student", episodes=40, rate=1e-9).curve
    assert [point["reward_per_episode"] for point in curve] == np.reshape(rewards, (20, 2)).mean(
        1
    ).tolist()
    assert (curve[-1]["episodes"], curve[-1]["placements"]) == (40, pieces)


def test_an_episode_that_is_not_lost_is_stopped(monkeypatch):
    monkeypatch.setattr("sum21lib.tetris.agents.learners.LONGEST_EPISODE", 5)
    assert train(episodes=20).curve[-1]["placements"] == 100


def test_a_target_network_lags_by_the_steps_that_were_asked_for():
    lagging = after(9, target_every=5)  # The first round has nothing to replay.
    assert (lagging.target.parameters == after(6, target_every=5).parameters).all()
    assert (lagging.target.parameters != lagging.parameters).any()


@pytest.mark.parametrize(
    "change",
    [
        *({"layers": "16-8"}, {"rate": 0.01}, {"epsilon": 0}, {"batch": 32}, {"replay_size": 100}),
        *({"target_every": 7}, {"features": "classic"}, {"row_rewards": "1-2-3--4"}),
        *({"loss_reward": -999}, {"known_reward": False}, {"replay_every": 16}),
    ],
    ids=str,
)
def test_each_setting_changes_the_agent_and_is_in_its_command(change, tmp_path, capsys):
    small = {"placements": 2000, "height": 8, "keep": "last"}
    agent = train(**small, **change)
    assert agent.parameters.tobytes() != train(**small).parameters.tobytes()
    assert main([*shlex.split(agent.command)[1:], "--out", str(tmp_path / "again")]) == 0
    assert (load_agent(tmp_path / "again").parameters == agent.parameters).all()


def test_value_iteration_backs_up_the_mean_risk_of_the_seven_pieces():
    setup = Setup("research", 6)
    learner = ValueLearner(setup, recipe_for("value-iteration", layers=8, gamma=0.9))
    learner.learn(0, 30)
    agent, game = learner.agent(learner.parameters), Tetris("research", 6)
    weights, scaled = learner.parameters, learner.policy.scales / agent.features.units
    hidden, biases = weights[: 46 * 8].reshape(46, 8), weights[46 * 8 : 47 * 8]

    def risk(piece):
        game.arrange(game.board, piece)
        options = game.options(agent.features)
        values = np.maximum(0, options.features * scaled @ hidden + biases) @ weights[-9:-1]
        return np.exp(-np.max(values + weights[-1], where=~options.loses, initial=0))

    game.arrange([[1] * 9 + [0], [0] + [1] * 9, [1] * 7 + [0] * 3, [1] * 5 + [0] * 5], "S")
    learner.backups.added[0], workspace = 0, np.zeros(2, MOVES)
    back_up(learner.policy, game.state, game.state.copy(), workspace, learner.backups, 0.9)
    game.step(*agent.choose(game))
    expected = -np.log(0.9 * np.mean([risk(piece) for piece in "IOTSZJL"]))
    assert learner.backups.targets[0, 0] == pytest.approx(expected, rel=1e-4)


def test_each_use_of_a_seed_has_its_own_games():
    uses = TEST, TRAINING, VALIDATION, SEARCH, ESTIMATE
    assert len({state for use in uses for state in Setup().games(100, 0, use)["random"]}) == 500


@pytest.mark.parametrize(
    ("name", "rows", "reward"),
    [("q-learning", 200, 0), ("dqn", 9000, 70), ("dqn-hold", 9000, 105), ("dqn-survival", 3000, 0)],
)
def test_shipped_agents_play_well(name, rows, reward):
    result = evaluate(name, games=40, max_pieces=2500)
    assert result.mean_rows > rows
    assert result.reward_per_piece > reward
    assert load_agent(name).command.startswith("sum21 tetris train")


@pytest.mark.parametrize(("name", "games", "cap"), [("best", 25, 50_000), ("best-net", 8, 20_000)])
def test_the_best_agents_pass_the_published_record(name, games, cap):
    result = evaluate(name, rules="research", height=10, games=games, max_pieces=cap)
    assert result.mean_rows_at_least > 5379


@pytest.mark.parametrize(
    "call",
    [
        partial(train, "sarsa"),
        partial(train, objective="fun"),
        partial(train, gamma=1),
        partial(train, placements=5000, episodes=50),
        partial(train, "q-learning", episodes=50),
        partial(train, placements=5),
        partial(train, layers="64-"),
        partial(train, layers=(600, 600)),
        partial(train, row_rewards=(1, 2)),
        partial(train, replay_size=10**6),
        partial(train, features=[]),
        partial(train, lyers=8),
        partial(train, "q-learning", layers=8),
        partial(train, "value-iteration"),
        partial(train, "value-iteration", rules="research", epsilon=0.1),
        partial(train, "q-learning", preset="student"),
        partial(train, "q-learning", features="nine"),
        partial(search, features="holes"),
        partial(search, features="holes,wels"),
        partial(search, population=1),
    ],
)
def test_bad_settings_are_refused_before_anything_is_written(call, tmp_path):
    with pytest.raises(InputError):
        call(out=tmp_path / "agent")
    assert not list(tmp_path.iterdir())
