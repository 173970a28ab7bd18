import json

import pandas as pd
import pytest

from sum21lib import blackjack


def test_solve(sum21):
    result = json.loads(sum21("blackjack", "solve", "--json").stdout)
    assert result["efficiency"] == pytest.approx(95.3444, abs=5e-5)
    assert result["policy"]["hard"]["16"] == [1, 0, 0, 0, 0, 0, 1, 1, 1, 1]
    lines = sum21("blackjack", "solve").stdout.splitlines()
    assert "".join(lines[15].split()) == "18SSSSSSSSSS" + "18HSSSSSSSHH"


def test_train_gives_what_python_gives(sum21):
    options = "--recipe", "study", "--hands", "2e4", "--hidden", "6,5", "--aging", "--seed", 3
    result = json.loads(sum21("blackjack", "train", "sum-aces", *options, "--json").stdout)
    run = blackjack.train("sum-aces", "study", hands=20_000, hidden=(6, 5), aging=True, seed=3)
    assert (result["efficiency"], result["policy"]) == (run.efficiency, run.policy)
    text = sum21("blackjack", "train", "sum-aces", *options).stdout
    assert text.count("H*") + text.count("S*") == run.wrong_cells > 0


def test_raw_cards_have_an_interval_and_no_policy(sum21):
    result = json.loads(sum21("blackjack", "train", "cards", "--hands", 1000, "--json").stdout)
    assert result["margin"] > 0
    assert "policy" not in result


def test_a_users_encoding_is_trained_and_swept(sum21, tmp_path):
    (tmp_path / "mine.py").write_text("def total(hand, up_card):\n    return hand.total / 21\n")
    options = "mine.py:total", "--hands", 3000
    result = json.loads(sum21("blackjack", "train", *options, "--json", cwd=tmp_path).stdout)
    assert (result["encoding"], result["ceiling"]) == ("mine.py:total", blackjack.ceiling("sum"))
    grid = "--encoding", "sum,mine.py:total", "--hands", 3000, "--seeds", 1
    sum21("sweep", "blackjack", *grid, "--out", "out", cwd=tmp_path)
    runs = pd.read_csv(tmp_path / "out/results.csv").set_index("encoding")
    assert runs.efficiency["mine.py:total"] == pytest.approx(result["efficiency"])


def test_errors(sum21):
    assert "did you mean 'cards'" in sum21("blackjack", "train", "card", status=2).stderr
    assert "diverged" in sum21("blackjack", "train", "sum", "--rate", 100, status=1).stderr
