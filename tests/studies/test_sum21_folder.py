"""A student's folder, built: the report is about what its notebooks did."""

import re

import nbformat
from documents import both_texts
from nbformat.v4 import new_code_cell, new_notebook

from notebooks import edit
from sum21lib import build_report, grade
from sum21lib.studies.projects import init

ALWAYS_HITS = """\
def td0(game, episodes):
    for _ in range(episodes):
        game.step(game.deal(), 0)
    return {(card, total): [0.0, 1.0] for card in range(1, 11) for total in range(1, 22)}
"""
ADDED = """\
from sum21lib.studies.sum21 import Plan, measure, show
episodes, seeds = 700, 1
show(measure("monte-carlo", Plan.of(globals()), title="My *own* $5 way"))
"""


def test_an_edited_an_added_and_the_deleted_notebooks_all_count(tmp_path):
    init(tmp_path)
    for path in (*tmp_path.glob("*sarsa.ipynb"), tmp_path / "q_learning.ipynb"):
        path.unlink()
    edited = nbformat.read(tmp_path / "td0.ipynb", 4)
    next(cell for cell in edited.cells if cell.id == "rule").source = ALWAYS_HITS
    edited.cells[-1].source += "\n\nThey err towards sticking."
    nbformat.write(edited, tmp_path / "td0.ipynb")
    edit(tmp_path / "comparison.ipynb", '"# Discussion"', '"# What I found"')
    (tmp_path / "discussion.md").write_text("My own words.")
    nbformat.write(new_notebook(cells=[new_code_cell(ADDED)]), tmp_path / "mine.ipynb")

    out = tmp_path / "outputs"
    build_report(
        out=out, notebooks=tmp_path, discussion=tmp_path / "discussion.md", episodes=500, seeds=1
    )
    assert grade(out / "strategies" / "td0.csv").wrong_cells == 153
    added = grade(out / "strategies" / "my-own-5-way.csv").wrong_cells
    for text in both_texts(out):
        assert "with two methods" in text
        assert f"500 to 700 episodes, each method is wrong in {added} to 153 of" in text
        assert "The code for TD(0) departs" in text
        assert "The strategy of My *own* $5 way" in text
        assert "What I found My own words." in text
        assert re.search("Try it Set .* They err towards sticking", text)
        assert "Q-learning" not in text
