import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from openpyxl import load_workbook

from sum21lib import InputError, Sum21, grade, solve, train
from sum21lib.cli import main
from sum21lib.games.tables.writing import strategy_csv
from sum21lib.grading.wrong_rules import AlteredSum21, common_wrong_rules

GAME = Sum21()
BEST = solve(GAME)
WRONG = {mistake.rule: AlteredSum21.of(GAME, mistake) for mistake in common_wrong_rules(GAME)}
BELOW_17 = np.tile(np.arange(1, 22) < 17, (10, 1)).astype(int)


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*words):
        assert main(list(map(str, words))) == 0
        return capsys.readouterr().out

    return run


def test_scores_and_costs():
    result = grade(np.full((10, 21), "S"))
    assert result.expected_return == pytest.approx(0.044934, abs=1e-6)
    assert result.regret == pytest.approx(0.063076 - 0.044934, abs=1e-6)
    assert result.score == pytest.approx(
        100 * (0.044934 + 0.101316) / (0.063076 + 0.101316), abs=1e-3
    )
    assert result.wrong_cells == len(result.mistakes) == 57
    gaps = BEST.q[..., 1] - BEST.q[..., 0]
    for cell in result.mistakes:
        assert cell["cost"] == pytest.approx(gaps[cell["dealer"] - 1, cell["player"] - 1])
    assert result.mistakes[0]["cost"] == gaps.max()


def test_notes():
    assert "swapped" in grade(BEST.policy, hit_is=0).notes[0]
    ties, uniform = grade(np.zeros((10, 21, 2)), hit_is=0).notes
    assert "in 210 of 210" in ties and "same choice in every cell" in uniform
    assert grade(BEST).notes == []


@pytest.mark.parametrize("game", [GAME, Sum21(7, 0.25, 15, 15), Sum21(3, 0.9, 3, 1)])
def test_the_rules_taken_apart_are_the_game(game):
    assert solve(AlteredSum21.of(game)).q == pytest.approx(solve(game).q, abs=1e-12)


def test_each_wrong_rule_has_its_own_optimum():
    values = [solve(rules).expected_return for rules in WRONG.values()]
    assert values == pytest.approx([-0.399833, -0.020531, 0.193298, 0.027404, 0.069260], abs=1e-6)


@pytest.mark.parametrize("rule", WRONG)
def test_a_wrong_rule_is_named(rule):
    q = solve(WRONG[rule]).q[:, -21:]
    noise = np.random.default_rng(0).normal(0, 0.005, q.shape)
    assert grade(q + noise, hit_is=1).likely_rule == rule
    # Without an ace the best strategy changes in two close calls, which proves nothing.
    by_policy = None if rule == "cards run from 2 to 10" else rule
    assert grade(q.argmax(axis=-1), hit_is=1).likely_rule == by_policy


def test_noise_is_not_accused():
    rng = np.random.default_rng(0)
    tables = [BELOW_17, 0 * BELOW_17, 0.5 * BEST.q]
    for spread in np.geomspace(0.001, 1, 12):
        q = BEST.q + rng.normal(0, spread, BEST.q.shape)
        tables += [q, q.argmax(axis=-1)]
    for schedule in ("textbook", "focused"):
        for q in train(GAME, "td0", schedule=schedule).history:
            tables += [q, q.argmax(axis=-1)]
    assert {grade(table, hit_is=1).likely_rule for table in tables} == {None}


def test_what_the_commands_print_grades_as_it_is(command, tmp_path):
    rules = ("--red-probability", "1/4", "--dealer-sticks-at", 15)
    (tmp_path / "best.txt").write_text(command("solve"))
    assert grade(tmp_path / "best.txt").wrong_cells == 0
    (tmp_path / "best.json").write_text(command("solve", *rules, "--json"))
    assert grade(tmp_path / "best.json").expected_return == pytest.approx(-0.066121606489)
    with pytest.raises(InputError, match="other rules"):
        grade(tmp_path / "best.json", GAME)
    printed = command("train", "td0", "--episodes", 2000, *rules, "--json")
    (tmp_path / "run.json").write_text(printed)
    graded = json.loads(command("grade", tmp_path / "run.json", *rules, "--json"))
    for key in ("expected_return", "regret", "wrong_cells", "mse", "policy", "red_probability"):
        assert graded[key] == json.loads(printed)[key]


def test_the_command_marks_wrong_cells(command, tmp_path):
    (tmp_path / "a.csv").write_text(strategy_csv(BELOW_17))
    printed = command("grade", "a.csv", "--plot", "a.png")
    assert printed.count("H*") == 103
    assert "expected return -0.272972" in printed
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_json_loads_no_heavy_library(tmp_path):
    (tmp_path / "a.csv").write_text(strategy_csv(BELOW_17))
    code = (
        "import sys; from sum21lib.cli import main; main(['grade', 'a.csv', '--json']);"
        "assert not {'numba', 'pandas', 'matplotlib', 'scipy', 'openpyxl'} & set(sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True)
    assert (done.returncode, json.loads(done.stdout)["wrong_cells"]) == (0, 103)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "zoë").mkdir()
    (tmp_path / "zoë" / "a.csv").write_text(strategy_csv(BEST.policy))
    (tmp_path / "=1+1").write_text(strategy_csv(BELOW_17))
    (tmp_path / "bad.csv").write_text("no table")
    (tmp_path / ".DS_Store").write_text("")
    return tmp_path


def test_a_class_goes_into_one_workbook(command, folder):
    for _ in range(2):  # The first sheet is not graded as a student's.
        result = json.loads(command("grade", ".", "--json"))
        assert (result["graded"], result["failed"]) == (2, 1)
    _, formula, bad, good = load_workbook(folder / "outputs" / "grades.xlsx").active
    assert (formula[0].value, formula[0].data_type, formula[3].value) == ("=1+1", "s", 103)
    assert "found no grid" in bad[-1].value
    assert (good[0].value, good[2].value) == ("zoë/a.csv", 0)


def test_a_class_goes_into_one_csv(command, folder):
    command("grade", folder, "--out", folder / "sheet.csv")
    first, *_ = csv.DictReader((folder / "sheet.csv").read_text("utf-8-sig").splitlines())
    assert (first["file"], first["expected_return"][:8]) == ("'=1+1", "-0.27297")


def test_marks_and_pictures_are_kept(folder, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path_factory.mktemp("marker"))
    assert main(["grade", str(folder)]) == 0
    book = load_workbook("outputs/grades.xlsx")
    book.active["Z2"] = "B+"
    book.save("outputs/grades.xlsx")
    assert main(["grade", str(folder / "zoë")]) == 0
    assert load_workbook("outputs/grades.kept.xlsx").active["Z2"].value == "B+"
    Path("photo.png").write_text("mine")
    assert main(["grade", str(folder / "=1+1"), "--plot", "photo.png"]) == 0
    assert Path("photo.kept.png").read_text() == "mine"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_name_that_is_not_text(command, folder):
    (folder / "bad.csv").rename(folder / os.fsdecode(b"\x1b\xff.csv"))
    command("grade", folder)
    assert (
        load_workbook(folder / "outputs" / "grades.xlsx").active["A2"].value == "\ufffd\ufffd.csv"
    )
