"""Every file here was made by the first release, commit edd21a7, as were the numbers below."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sum21lib import Sum21, grade, load_variant, solve, tetris
from sum21lib.cli import main
from sum21lib.report.settings_file import read_settings

HERE = Path(__file__).parent


def test_a_variant_and_its_key():
    game = load_variant(HERE / "variant.yaml")
    assert game == Sum21(max_card=7, red_probability=0.15, bust_above=16, dealer_sticks_at=11)
    key = grade(HERE / "variant-key.csv")
    assert key.game == game
    assert (key.policy == solve(game).policy).all()


def test_a_strategy():
    graded = grade(HERE / "strategy.csv")
    assert (graded.wrong_cells, graded.regret) == (86, pytest.approx(0.14905722638817828))


@pytest.mark.parametrize("name", ["train.json", "solve.json"])
def test_a_result(name):
    stored, graded = json.loads((HERE / name).read_bytes()), grade(HERE / name)
    assert graded.game.bust_above == stored["bust_above"]
    assert (graded.policy.tolist(), graded.q.tolist()) == (stored["policy"], stored["q"])
    assert graded.expected_return == pytest.approx(stored["expected_return"])


def test_settings():
    read = read_settings(HERE / "settings.yaml")
    assert read.pop("discussion") == HERE / "discussion.md"
    assert {name: str(value) for name, value in read.items()} == {
        "author": "Zoë O'Neil",
        "title": "Sum21: five methods",
        "paper": "letter",
        "episodes": "1000",
        "seeds": "2",
    }


def test_a_grid(tmp_path):
    grid = ["--grid", str(HERE / "grid.yaml"), "--no-notebooks", "--out", str(tmp_path)]
    assert main(["sweep", *grid]) == 0
    results = pd.read_csv(tmp_path / "results.csv")
    assert results.groupby(["lam", "traces", "episodes"]).size().to_dict() == {
        (lam, traces, 1000): 5 for lam in (0, 0.5, 1) for traces in ("accumulating", "replacing")
    }


@pytest.mark.parametrize(
    ("name", "rows", "placements"),
    [("linear.json", 1, 103), ("network.npz", 2, 66), ("table.npz", 14, 135)],
)
def test_a_tetris_agent_plays_as_it_did_and_keeps_its_history(name, rows, placements):
    path = HERE / name
    header = json.loads(
        path.read_bytes() if path.suffix == ".json" else bytes(np.load(path)["header"])
    )
    agent = tetris.load_agent(path)
    assert (agent.command, agent.curve) == (header["command"], header["curve"])
    assert agent.settings.items() >= header["settings"].items()
    played = tetris.evaluate(agent, rules="standard", height=20, games=3, max_pieces=200)
    assert (played.rows, played.placements) == (rows, placements)
