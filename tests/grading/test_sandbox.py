"""Students' code is run only when asked, within caps, and out of reach of all else."""

import json
import re
import shutil
import socket
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
from nbformat.v4 import new_code_cell, new_notebook
from pypdf import PdfReader

from sum21lib import InputError, grade_class
from sum21lib.cli import main
from sum21lib.grading import sandbox
from sum21lib.grading.columns import CODE_COLUMNS
from sum21lib.grading.rubrics import Rubric
from sum21lib.studies.projects import init

needs_bubblewrap = pytest.mark.skipif(not shutil.which("bwrap"), reason="it needs bubblewrap")

LEARNER = """
from helper import ALPHA

def q_learning(game, episodes):
    import random, numpy as np
    Q = np.zeros((10, 21, 2))
    for _ in range(episodes):
        (d, p), done = game.deal(), False
        while not done:
            row = Q[d - 1, p - 1]
            a = random.randrange(2) if random.random() < 0.2 else int(row.argmax())
            (d, p), reward, done = game.step((d, p), a)
            row[a] += ALPHA * (reward + (0 if done else Q[d - 1, p - 1].max()) - row[a])
        yield Q
"""
PROBE = """
import os, socket

def works(attempt):
    try:
        return attempt() is not None
    except OSError:
        return False

print(
    works(lambda: open({own!r})),
    works(lambda: open({key!r})),
    works(lambda: open({new!r}, "w")),
    works(lambda: socket.create_connection(("127.0.0.1", {port}), 5)),
    "MARKERS_OWN" in os.environ,
)
"""


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    Path("students.csv").write_text("id,name,episodes\n1,Ann Lee,100\n2,Bo Kim,100\n")
    Path("rubric.yaml").write_text("code:\n  td0: 4\n  q-learning: 6\n")


def run(code, folder, boxed=True):
    """timeit is a module that runs its argument."""
    return sandbox.run_module(
        "timeit", f"{code}\nraise SystemExit", folder, boxed, time.monotonic()
    )


@needs_bubblewrap
def test_code_reaches_only_its_own_folder(tmp_path, monkeypatch):
    (own := tmp_path / "own").mkdir()
    for path in (own / "data", tmp_path / "key"):
        path.write_text("")
    monkeypatch.setenv("MARKERS_OWN", "1")
    with socket.create_server(("127.0.0.1", 0)) as server:
        paths = {name: str(tmp_path / name) for name in ("key", "new")}
        probe = PROBE.format(own="data", port=server.getsockname()[1], **paths)
        assert run(probe, own).output.split()[:5] == ["True", *["False"] * 4]
        assert not (tmp_path / "new").exists()
        assert run(probe, own, boxed=False).output.split()[:5] == ["True"] * 5


@needs_bubblewrap
def test_code_is_stopped_when_its_time_is_up(tmp_path, monkeypatch):
    monkeypatch.setattr(sandbox, "SECONDS", 0.2)
    assert "0.2 seconds" in run("import time; time.sleep(60)", tmp_path).ending


@needs_bubblewrap
def test_a_file_that_takes_too_much_memory_stops_no_other(here, monkeypatch):
    monkeypatch.setattr(sandbox, "MEMORY", 4e8)
    Path("in/1_a.py").write_text("from threading import *\nx = b'x' * 400_000_000\nEvent().wait(5)")
    Path("in/1_b.py").write_text("raise ValueError('it ran')")
    grades = grade_class("in", "students.csv", run_code=True)
    greedy, other = (row["details"] for row in grades.code)
    assert "of memory" in greedy and "it ran" in other
    assert grades.marks[0]["mark"] is None


def test_without_a_sandbox_nothing_is_run(here, monkeypatch, capsys):
    Path("in/1_td0.py").write_text("")
    monkeypatch.setenv("PATH", "")
    assert main(["grade", "in", "--class", "students.csv", "--run-code"]) == 2
    assert "--no-sandbox" in capsys.readouterr().err
    ann, _ = grade_class("in", "students.csv").marks
    assert (ann["mark"], ann["to_do"]) == (None, "the code was not run")


@needs_bubblewrap
def test_a_class_that_the_sandbox_would_show_is_refused():
    with pytest.raises(InputError, match="move"):
        sandbox.check_sandbox([Path(sys.prefix, "lib", "class")])


@needs_bubblewrap
def test_code_is_marked_and_its_verdicts_hold_until_it_changes(here):
    Path("in/leeann_1_7_q_learning.py").write_text(LEARNER)
    Path("in/leeann_1_8_helper-1.py").write_text("ALPHA = 0.1")
    # A starter whose TD(0) is a right Q-learning.
    init(Path("starter"), starter=True)
    notebook = json.loads(Path("starter/td0.ipynb").read_bytes())
    body = "N[S[t], A[t]] += 1; Q[S[t], A[t]] += alpha[S[t], A[t]] * "
    body += "(R[t + 1] + gamma * Q[S[t + 1]].max() - Q[S[t], A[t]])"
    for cell in notebook["cells"]:
        cell["source"] = "".join(cell["source"]).replace("raise NotImplementedError()", body)
    Path("in/kimbo_2_9_td0.ipynb").write_text(json.dumps(notebook))

    def marks(*options):
        words = ["grade", "in", "--class", "students.csv", "--out", "g.csv", *options]
        assert main([*words, "--gradebook", "book.csv"]) == 0
        return re.findall(r"(\d),.*,(\d+)$", Path("book.csv").read_text(), re.MULTILINE)

    assert marks("--run-code", "--feedback", "pages") == [("1", "6"), ("2", "0")]
    page = " ".join(PdfReader("pages/2.pdf").pages[0].extract_text().split())
    assert "is not Sarsa" in page and re.search(r"Q\(.*should", page)
    Path("in/leeann_1_8_helper-1.py").write_text("ALPHA = 0.2")
    assert marks() == [("2", "0")]


@needs_bubblewrap
def test_a_notebook_and_its_executed_copy_are_one_program(here):
    Path("in/1/a-build").mkdir(parents=True)
    learner = LEARNER.replace("from helper import ALPHA", "ALPHA = 0.1")
    notebook = new_notebook(cells=[new_code_cell(learner)])
    Path("in/1/q_learning.ipynb").write_text(json.dumps(notebook))
    notebook.cells.append(new_code_cell("seed = 1", metadata={"tags": ["injected-parameters"]}))
    Path("in/1/a-build/q_learning.ipynb").write_text(json.dumps(notebook))

    assert main(["grade", "in", "--class", "students.csv", "--out", "g.xlsx", "--run-code"]) == 0
    code = pd.read_excel("g.xlsx", "Code", engine="openpyxl").to_csv()
    assert code.count("q_learning.ipynb") == 1 and "a-build" not in code


@pytest.mark.parametrize(
    ("rows", "share"),
    [
        ([{"method": "td0", "verdict": "passed"}], 1),
        ([{"method": "td0", "verdict": "passed", "game_fault": "Failed"}], 0.5),
        ([{"method": "td0", "verdict": "failed"}], 0.25),
        ([{"method": "td0", "verdict": x} for x in ("passed", "failed")], "one run passes"),
        ([{"verdict": "could not check"}], "could not check"),
        ([{"method": "q-learning", "verdict": "passed", "mentions": "td0"}], "mentions it"),
        ([{"method": "q-learning", "verdict": "passed"}], 0),
    ],
)
def test_only_a_verdict_or_a_plain_absence_gives_points(rows, share):
    code = [dict.fromkeys(CODE_COLUMNS) | row for row in rows]
    [found] = Rubric(code={"td0": 1}, failed_code=0.25).shares([], code).values()
    assert share in found if isinstance(share, str) else found == share
