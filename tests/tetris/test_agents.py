import io
import json
import os
import subprocess
import sys
import zipfile
from contextlib import redirect_stdout
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sum21lib import InputError
from sum21lib.tetris import (
    AGENT_NAMES,
    Tetris,
    benchmark,
    evaluate,
    load_agent,
    save_agent,
)
from sum21lib.tetris.agents.estimates import mean_rows, stages, sums_of
from sum21lib.tetris.agents.storage import SHIPPED, archive, read_file
from sum21lib.tetris.engine.mechanics import GAME

SMALL = {"rules": "research", "height": 6}


def timeless(result):
    return replace(result, cpu_seconds=0, agent="")


@pytest.mark.parametrize(
    ("name", "mean", "error"),
    [("dellacherie", 2338, 50), ("bcts", 3819, 91), ("dt10", 5122, 119), ("dt20", 4570, 107)],
)
def test_published_controllers_agree_with_the_authors_engine(name, mean, error):
    result = evaluate(name, rules="research", height=10, games=100, max_pieces=10**9)
    assert abs(result.mean_rows - mean) < 3 * np.hypot(error, mean / np.sqrt(100))


@pytest.mark.parametrize("hold", [False, True])
@pytest.mark.parametrize("rules", ["standard", "research"])
def test_a_linear_agent_takes_the_best_move_that_does_not_lose(rules, hold):
    agent = load_agent({"landing_height": 2.5, "holes": -3, "lid_gaps": -0.25})
    refused = 0
    for game in (Tetris(rules, 8, hold, seed) for seed in range(10)):
        while not game.over:
            options = game.options(tuple(agent.weights))
            values = options.features @ list(agent.weights.values())
            best = np.argmax(values - 1000 * options.loses)
            refused += best != np.argmax(values)
            assert agent.choose(game) == options.actions[best]
            game.step(*agent.choose(game))
    assert refused


@pytest.mark.parametrize("name", AGENT_NAMES)
def test_evaluation_plays_the_game_that_python_plays(name):
    agent = load_agent(name)
    game = Tetris(hold=agent.setup.hold, seed=4)
    while not game.over and game.placements < 150:
        game.step(*agent.choose(game))
    result = evaluate(name, games=1, max_pieces=150, seed=4)
    assert (result.rows, result.mean_reward) == (game.rows, game.reward)
    assert (result.placements, result.games_lost) == (game.placements, game.over)


def test_the_seed_fixes_an_evaluation_whatever_the_workers():
    one, three = (evaluate("dt10", **SMALL, games=700, workers=n) for n in (1, 3))
    assert timeless(one) == timeless(three)
    assert one.rows != evaluate("dt10", **SMALL, games=700, seed=1).rows


def test_no_rows_in_a_few_games_is_not_certainty():
    result = evaluate("dt10", games=50, max_pieces=1)
    assert result.mean_rows_interval == (0, None)
    lost = np.zeros(50, GAME)
    lost["over"] = True
    assert mean_rows([sums_of(lost)]).high == pytest.approx(0.074, rel=0.01)


def test_with_no_loss_the_mean_is_a_lower_bound():
    result = evaluate("dellacherie", games=3, max_pieces=20_000)
    assert (result.games_lost, result.placements, result.is_lower_bound) == (0, 60_000, True)
    assert result.mean_rows_interval == (pytest.approx(result.rows / 3, rel=0.01), None)
    assert result.rows_in_words().startswith("at least")


@pytest.mark.parametrize("cap", [10, 50, 300, 999])
def test_games_cut_short_in_their_opening_give_no_mean(cap):
    result = evaluate("dt10", rules="research", height=9, games=100, max_pieces=cap)
    assert result.is_lower_bound
    assert result.mean_rows < result.rows / result.games


LIVES = {
    "steady": lambda rng, games: rng.exponential(3000, games),
    "safe opening": lambda rng, games: 200 + rng.exponential(3000, games),
    "risky opening": lambda rng, games: rng.exponential(rng.choice([50, 6000], games)),
    "a row is rare": lambda rng, games: 2.5 * rng.poisson(0.1, games) + 1,
    "silting up": lambda rng, games: rng.gamma(12, 300, games),
}


@pytest.mark.parametrize("life", LIVES)
@pytest.mark.parametrize("games", [5, 30, 400])
def test_intervals_cover_the_true_mean_at_any_cap(life, games):
    rng = np.random.default_rng(0)
    truth = (LIVES[life](rng, 10**6).astype(int) * 0.4).astype(int).mean()
    for cap in 50, 1000, 4000, 10**5:
        covered = 0
        for _ in range(200):
            lengths, found = LIVES[life](rng, games).astype(int), []
            for stage in stages(cap):
                records, pieces = np.zeros(games, GAME), np.minimum(lengths, stage)
                records["over"], records["placements"] = lengths <= stage, pieces
                silt = 15 * pieces / lengths * (lengths > stage) if life == "silting up" else 0
                records["rows"] = 0.4 * pieces - silt
                found.append(sums_of(records))
            rows = mean_rows(found)
            covered += rows.low <= truth <= (rows.high or np.inf)
        # Of true 95% intervals, 99 in 100 pass. Five games can all miss the rare long lives.
        assert covered >= (170 if (life, games) == ("risky opening", 5) else 182), cap


def test_intervals_cover_whole_games_of_the_engine():
    game = {"rules": "research", "height": 8, "workers": 1}
    truth = evaluate("dt10", **game, games=1000, seed=99).mean_rows
    runs = [evaluate("dt10", **game, games=30, max_pieces=1000, seed=seed) for seed in range(30)]
    ends = [run.mean_rows_interval for run in runs]
    assert sum(low <= truth <= (high or np.inf) for low, high in ends) >= 26
    assert sum(run.is_lower_bound for run in runs) <= 5
    assert np.median([run.rows / run.games for run in runs]) < 0.7 * truth


def test_the_package_plays_the_same_games_without_the_compiler():
    program = (
        "from sum21lib import tetris\n"
        "for name in 'random', 'best', 'q-learning', 'dqn-hold':\n"
        "    print(tetris.evaluate(name, height=6, games=1, max_pieces=12).mean_reward)\n"
        "game = tetris.Tetris(); game.step(0, 0)\n"
        "print(game.options(tetris.ALL_FEATURES).features.tolist())\n"
    )
    plain = subprocess.run(
        [sys.executable, "-W", "error", "-c", program],
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
        capture_output=True,
        text=True,
    )
    with redirect_stdout(io.StringIO()) as compiled:
        exec(program, {})
    assert (plain.stderr, plain.stdout) == ("", compiled.getvalue())


def test_the_interval_on_reward_matches_its_spread_over_seeds():
    results = [evaluate("dt10", **SMALL, games=60, seed=seed, workers=1) for seed in range(60)]
    half_width = np.mean([np.ptp(result.reward_per_piece_interval) / 2 for result in results])
    spread = np.std([result.reward_per_piece for result in results])
    assert half_width == pytest.approx(2 * spread, rel=0.3)


def test_the_benchmark_counts_placements_as_frames():
    result = benchmark(games=5000)
    assert result.frames == evaluate("random", games=5000).placements
    assert result.frames_per_second / result.games_per_second == pytest.approx(result.frames / 5000)


@pytest.mark.parametrize("name", AGENT_NAMES[1:])
def test_a_saved_agent_plays_as_before(name, tmp_path):
    save_agent(load_agent(name), tmp_path / "agent")
    before, after = (evaluate(a, games=2, max_pieces=200) for a in (name, tmp_path / "agent"))
    assert timeless(before) == timeless(after)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_typed_weights_are_an_agent(encoding, tmp_path):
    (tmp_path / "mine.json").write_text('{"holes": -4,\r\n "wells": -1.5}\r\n', encoding=encoding)
    assert load_agent(tmp_path / "mine.json").weights == {"holes": -4, "wells": -1.5}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "neither"),
        ('{"holes": -4', "line 1"),
        ("[1, 2]", "not a JSON object"),
        ("{}", "at least one feature"),
        ('{"hole": -4}', "did you mean 'holes'"),
        ('{"holes": NaN}', "weight of holes"),
        ('{"holes": "-4"}', "weight of holes"),
        ('{"holes": 1, "holes": 2}', "twice"),
        ('{"format": "sum21-tetris-agent", "version": 3}', "version 2, not 3"),
        ('{"format": "sum21-tetris-agent", "version": 1}', "no 'kind'"),
        ('{"format": "other"}', "format is 'other'"),
        pytest.param("[" * 100_000, "damaged", id="deep"),
    ],
)
def test_damaged_weights_are_refused_with_the_cause(text, message, tmp_path):
    (tmp_path / "agent").write_text(text)
    with pytest.raises(InputError, match=message):
        load_agent(tmp_path / "agent")


@pytest.mark.parametrize(
    ("name", "array", "change"),
    [
        ("dqn", "parameters", lambda a: a[:-1]),
        ("dqn", "parameters", lambda a: a * np.nan),
        ("dqn", "sizes", lambda a: a * 2),
        ("dqn", "sizes", lambda a: np.array([9, 10**9, 1], a.dtype)),
        ("dqn", "scales", lambda a: a.astype(str)),
        ("q-learning", "offsets", lambda a: a * 2),
        ("q-learning", "offsets", lambda a: a - 1),
        ("q-learning", "row_values", lambda a: a[:4]),
    ],
)
def test_arrays_that_do_not_fit_are_refused(name, array, change, tmp_path):
    header, arrays = read_file(SHIPPED[name])
    (tmp_path / "agent").write_bytes(archive(header, arrays | {array: change(arrays[array])}))
    with pytest.raises(InputError, match="damaged"):
        load_agent(tmp_path / "agent")


def test_foreign_and_oversized_archives_are_refused(tmp_path):
    np.savez(tmp_path / "pickled.npz", header=np.array([{}]))
    np.savez(tmp_path / "other.npz", weights=np.ones(3))
    with zipfile.ZipFile(tmp_path / "large.npz", "w", zipfile.ZIP_DEFLATED) as members:
        members.writestr("header.npy", bytes(65 * 2**20))
    with zipfile.ZipFile(tmp_path / "boastful.npz", "w") as members:
        claim = io.BytesIO()
        shape = {"descr": "<f4", "fortran_order": False, "shape": (10**15,)}
        np.lib.format.write_array_header_1_0(claim, shape)
        members.writestr("header.npy", claim.getvalue())
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match="64 MiB" if path.stem == "large" else "not a Tetris"):
            load_agent(path)


@given(st.sampled_from(list(SHIPPED)), st.integers(0, 10**9))
def test_a_corrupted_file_is_refused_or_still_plays(tmp_path_factory, name, seed):
    rng, path = np.random.default_rng(seed), tmp_path_factory.getbasetemp() / "corrupted"
    content = np.frombuffer(SHIPPED[name].read_bytes(), np.uint8).copy()
    content[rng.integers(-400, 400)] = rng.integers(256)
    path.write_bytes(content[: rng.choice([len(content), rng.integers(len(content))])])
    try:
        assert evaluate(path, games=1, max_pieces=5).placements == 5
    except InputError as error:
        assert str(path) in str(error)


def test_the_evaluate_command(sum21):
    options = "--rules", "research", "--height", 6, "--games", 50
    printed = json.loads(sum21("tetris", "evaluate", "bcts", *options, "--json").stdout)
    result = evaluate("bcts", **SMALL, games=50)
    for key in "mean_rows", "mean_reward", "rows", "placements", "games_lost":
        assert printed[key] == getattr(result, key)
    assert printed["mean_rows_interval"] == list(result.mean_rows_interval)
    assert "cpu_seconds" in printed
    assert "research rules on 10×6" in sum21("tetris", "evaluate", "bcts", *options).stdout
    assert (
        "did you mean 'dellacherie'" in sum21("tetris", "evaluate", "delacherie", status=2).stderr
    )


def test_the_help_names_every_agent(sum21):
    shown = "".join(sum21("tetris", "watch", "--help").stdout.split())
    assert all(name in shown for name in AGENT_NAMES)
