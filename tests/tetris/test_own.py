"""A user's scoring functions and features, and the environment that offers each move's."""

import json

import numpy as np
import pytest

from sum21lib import InputError, build_sweep
from sum21lib.cli import main
from sum21lib.tetris import (
    FEATURES,
    Scorer,
    Tetris,
    evaluate,
    load_agent,
    record,
    save_agent,
    search,
    train,
)

WEIGHTS = {"holes": -4, "bumpiness": -1, "max_height": -2}
GAME = {"rules": "research", "height": 8}


def tallest(boards):
    return boards.any(axis=2).sum(axis=1)


def by_boards(boards):
    heights = np.logical_or.accumulate(boards[:, ::-1], axis=1).sum(axis=1)
    holes = heights.sum(axis=1) - boards.sum(axis=(1, 2))
    return -4 * holes - abs(np.diff(heights)).sum(axis=1) - 2 * tallest(boards)


def totals(agent, **settings):
    result = evaluate(agent, games=70, max_pieces=120, **settings)
    return result.rows, result.placements, result.mean_reward


@pytest.mark.parametrize("game", [GAME, {"height": 7, "hold": True}], ids=["research", "hold"])
@pytest.mark.parametrize(
    "agent",
    [
        Scorer(by_boards, "boards"),
        Scorer(lambda x: x @ [[-4], [-1], [-2]], list(WEIGHTS)),
        Scorer(lambda x: 1e12 + x @ [-4, -1, -2], list(WEIGHTS)),
        {"holes": -4, "bumpiness": -1, tallest: -2},
    ],
    ids=["boards", "a column", "beyond single precision", "own feature"],
)
def test_a_function_plays_the_games_of_the_same_weights(agent, game):
    assert totals(agent, **game) == totals(WEIGHTS, **game)
    played = record(agent, max_pieces=6, speed=50, **game).game
    assert str(played) == str(record(WEIGHTS, max_pieces=6, speed=50, **game).game)


def test_a_plain_function_gets_the_classic_features_of_many_games_at_once():
    weights, calls = load_agent("dellacherie").weights, []

    def score(features):
        calls.append(len(features))
        return features @ [weights.get(name, 0) for name in FEATURES]

    assert totals(score) == totals("dellacherie")
    assert len(calls) == 2 * 120


def test_minus_infinity_forbids_a_move_but_never_picks_a_losing_one():
    assert totals(lambda x: np.full(len(x), -np.inf), **GAME) == totals({"holes": 0}, **GAME)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x.sum(), "one number for each move"),
        (lambda x: x, r"returned shape \(\d+, 12\)"),
        (lambda x: None, "returned None"),
        (lambda x: np.full(len(x), np.nan), "NaN"),
        (lambda x: x[:, 99], r"test_own.py, line \d+ .*IndexError"),
    ],
)
def test_a_faulty_function_is_named(function, message):
    with pytest.raises(InputError, match=message):
        evaluate(function, games=2)


@pytest.mark.parametrize(
    "function", [by_boards, lambda grids: by_boards(grids), lambda boards: -boards.max(axis=1)]
)
def test_a_bare_function_of_boards_is_told_what_to_do(function):
    with pytest.raises(InputError, match='sees="boards"'):
        evaluate(function, games=2)


def test_an_own_feature_also_trains_by_episodes():
    ours, own = (train(features=["holes", f], episodes=40, **GAME) for f in ("max_height", tallest))
    assert own.curve == ours.curve


@pytest.mark.parametrize("method", ["q-learning", "dqn"])
def test_an_own_feature_trains_as_our_equal_one_does(method, tmp_path):
    ours, own = (
        train(method, features=["holes", feature], placements=3000, **GAME)
        for feature in ("max_height", tallest)
    )
    assert own.curve == ours.curve
    save_agent(own, tmp_path / "own")
    assert totals(load_agent(tmp_path / "own", [tallest]), **GAME) == totals(ours, **GAME)
    with pytest.raises(InputError, match=r"--features mine\.py:tallest"):
        load_agent(tmp_path / "own")


def test_the_search_finds_the_sign_of_an_own_feature_of_any_scale():
    def tiny(boards):
        return by_boards(boards) / 1e6

    agent = search(features=["wells", tiny], height=6, generations=6, population=6, placements=1000)
    small = {"rules": "research", "height": 6}
    assert totals(agent, **small)[0] > 0.8 * totals(WEIGHTS, **small)[0]


def test_a_table_refuses_a_feature_that_it_would_blur():
    with pytest.raises(InputError, match="whole numbers"):
        train("q-learning", features=[lambda boards: boards.mean(axis=(1, 2))])


def test_the_command_takes_a_file_of_code_and_runs_it_again(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    code = "def top(b): return b.any(axis=2).sum(axis=1)\ndef score(x): return -x[:, 0]\n"
    (tmp_path / "mine.py").write_text(code)
    making = "tetris train q-learning --placements 2000 --features holes+mine.py:top --out a.npz"
    assert main(making.split()) == 0
    suggested = capsys.readouterr().out.splitlines()[-1].split()[1:]
    assert main([*suggested, "--games", "1", "--max-pieces", "9"]) == 0
    capsys.readouterr()
    assert main(["tetris", "evaluate", "mine.py:score", "--games", "3", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["rows"] == evaluate({"holes": -1}, games=3).rows
    before = (tmp_path / "a.npz").read_bytes()
    (tmp_path / "mine.py").write_text(code.replace("any", "all"))
    assert main(making.split()) == 0
    assert (tmp_path / "a.npz").read_bytes() != before


@pytest.fixture
def feature(tmp_path, monkeypatch):
    """It reads a module that it imports when it is called."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(
        "def top(b):\n    from helper import ROWS\n    return b[:, :ROWS].any(axis=2).sum(axis=1)"
    )
    (tmp_path / "helper.py").write_text("ROWS = 8")
    return {"features": "holes+mine.py:top", "placements": 2000, **GAME}


def test_a_stopped_run_with_an_own_feature_resumes_only_if_asked(feature, tmp_path):
    def stop(done):
        if done > 0.5:
            raise KeyboardInterrupt

    whole = train("q-learning", **feature)
    with pytest.raises(KeyboardInterrupt):
        train("q-learning", out="a", progress=stop, **feature)
    with pytest.raises(InputError, match=r"--resume.*--force"):
        train("q-learning", out="a", **feature)
    code = (tmp_path / "mine.py").read_text()
    (tmp_path / "mine.py").write_text(code.replace("any", "all"))
    with pytest.raises(InputError, match="has changed"):
        train("q-learning", out="a", resume=True, **feature)
    (tmp_path / "mine.py").write_text(code)
    shares = []
    resumed = train("q-learning", out="a", resume=True, progress=shares.append, **feature)
    assert (resumed.curve, shares[0] > 0.4) == (whole.curve, True)

    (tmp_path / "helper.py").write_text("ROWS = 0")
    assert train("q-learning", out="a", **feature).curve != whole.curve


def test_a_sweep_with_an_own_feature_runs_again(feature, tmp_path, monkeypatch):
    monkeypatch.setattr("sum21lib.sweeps.build._summary", lambda *arguments: {})
    grid = {"seeds": 1, "games": 5, "max_pieces": 100, **feature}
    before = build_sweep("tetris-q-learning", **grid)
    (tmp_path / "helper.py").write_text("ROWS = 0")
    assert build_sweep("tetris-q-learning", **grid).rows_per_game[0] != before.rows_per_game[0]


def test_a_file_cannot_name_code_to_run(tmp_path):
    (tmp_path / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    weights = {f"{tmp_path}/mine.py:top": 1}
    save_agent(load_agent("dt10"), tmp_path / "agent")
    saved = json.loads((tmp_path / "agent").read_text())
    for content in weights, saved | {"weights": weights, "features": [*weights]}:
        (tmp_path / "agent").write_text(json.dumps(content))
        with pytest.raises(InputError):
            load_agent(tmp_path / "agent")
    assert not (tmp_path / "ran").exists()


def test_the_environment_offers_features_and_a_picture():
    from sum21lib.gym.tetris import TetrisEnv

    env, game = TetrisEnv("rgb_array", hold=True, features=["holes", tallest]), Tetris(hold=True)
    _, info = env.reset(seed=0)
    pictures = []
    for _ in range(12):
        options, legal = game.options(("holes", "max_height")), info["action_mask"] == 1
        assert (info["features"][legal] == options.features).all()
        assert not info["features"][~legal].any()
        at = options.features.sum(axis=1).argmin()
        _, reward, _, _, info = env.step(np.flatnonzero(legal)[at])
        assert reward == game.step(*options.actions[at])
        pictures.append(env.render())
    assert ((env.scene.colours >= 0) == game.board).all()
    assert (pictures[0].dtype, pictures[0].shape[2]) == (np.uint8, 3)
    assert len({picture.tobytes() for picture in pictures}) == 12
