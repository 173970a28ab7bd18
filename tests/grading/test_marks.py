"""One mark for each student: what tables show, the rubric, resubmissions and the gradebook."""

import csv
import json
import shutil
import zipfile
from functools import cache
from pathlib import Path

import docx
import numpy as np
import pandas as pd
import pytest
from nbformat import v4
from openpyxl import load_workbook
from pypdf import PdfReader

from sum21lib import InputError, Sum21, grade, grade_class, grade_folder, load_variant, solve, train
from sum21lib.cli import main
from sum21lib.games.tables.writing import strategy_csv
from sum21lib.grading.textbook_scores import TextbookScores
from sum21lib.support.settings import values_of

GAME = Sum21()
BEST = solve(GAME)
EPISODES = 30_000
CANVAS = """Student,ID,SIS User ID,SIS Login ID,Section,Quiz (5)
    Points Possible,,,,,10.00
"Doe, Jane",101,0071,jdoe,RL,3
"McCarthy Forward, Sam",102,0072,sam,RL,4
"Roe, Al",103,0073,al,RL,
"""
RUBRIC = "assignment: Easy21 (77)\ntable:\n  sarsa: 4\n  q-learning: 6\n"


@cache
def learned(method, seed=100):
    return train(GAME, method, schedule="textbook", episodes=EPISODES, seed=seed).q


def letters(q):
    return pd.DataFrame(np.array(["S", "H"])[q.argmax(-1)], range(1, 11), range(1, 22))


def write(folder, files):
    for name, content in files.items():
        (path := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            path.write_text(content, "utf-8")
        else:
            np.save(path, learned(*content) if isinstance(content, tuple) else content)
    return folder


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A class on the standard game, which keeps its textbook runs for the tests that copy it."""
    roster = f"id,name,episodes\n101,Jane Doe,{EPISODES}\n"
    folder = write(tmp_path_factory.mktemp("class"), {"roster.csv": roster, "a/101.txt": ""})
    grade_class(folder / "a", folder)
    shutil.rmtree(folder / "a")
    return folder


@pytest.fixture
def here(trained, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(trained, "class")
    rules = "".join(f"{name}: {value}\n" for name, value in values_of(GAME).items())
    roster = "id,name,variant,episodes\n" + "".join(
        f"{x},standard,{EPISODES}\n"
        for x in ("101,Jane Doe", "102,Sam McCarthy Forward", "103,Al Roe")
    )
    files = {"roster.csv": roster, "standard.yaml": f"format: 1\n{rules}", "rubric.yaml": RUBRIC}
    write("class", files)


def rows_of(files, **options):
    return grade_class(write("in", files), "class", **options).rows


def command(folder, *more, out="grades.xlsx", status=0):
    assert main(["grade", folder, "--class", "class", "--out", out, *more]) == status


def lines(path):
    return list(csv.reader(Path(path).read_text("utf-8-sig").splitlines()))


def sheet(title):
    return pd.read_excel("grades.xlsx", title, dtype={"id": str}, engine="openpyxl").set_index("id")


def type_in(title, id, **cells):
    book = load_workbook("grades.xlsx")
    page = book[title]
    row = next(cell.row for cell in page["A"] if cell.value == id)
    for name, value in cells.items():
        headings = [cell.value for cell in page[1]]
        column = [*headings, name].index(name) + 1
        page.cell(1, column, name)
        page.cell(row, column, value)
    book.save("grades.xlsx")


def test_each_method_has_its_own_floors(here):
    one_hit = np.zeros((10, 21), int)
    one_hit[4, 10] = 1
    sarsa = strategy_csv(learned("td0").argmax(-1))
    files = {
        "101_td0.csv": sarsa,
        "102_q_learning.csv": sarsa,
        "103_td0.csv": strategy_csv(one_hit),
    }
    right, as_q_learning, idle = rows_of(files)
    assert (right["below_textbook"], as_q_learning["below_textbook"]) == (False, True)
    assert idle["score"] > idle["textbook_low"] and idle["below_textbook"]


def test_the_floor_of_hits_stays_above_always_sticking():
    few = TextbookScores(GAME, 100, {"td0": [(90, 6), (91, 12), (92, 18)]})
    assert few.floors("td0") == pytest.approx([87.5, 4])


def test_names_pairs_and_leftovers(here):
    files = {"doejane_101_9_td0.kept.csv": "", "McCarthy_td0.npy": learned("td0")}
    for method in ("td0", "q-learning"):
        for action, name in enumerate(("stick", "hit")):
            grid = pd.DataFrame(learned(method)[..., action]).to_csv(index=False, header=False)
            files[f"102/Forward_Q_{name}_{method}.csv"] = grid
    found = [(x["id"], x["method"], x["mse"] is not None) for x in rows_of(files) if x["file"]]
    assert found == [("102", "q-learning", True), ("102", "td0", True), (None, None, False)]
    assert [x["method"] for x in grade_folder("in") if "Carthy" in x["file"]] == ["td0"]


@pytest.mark.parametrize("hit_is", [None, 0, 1])
def test_each_student_numbers_the_actions_in_their_own_way(here, hit_is):
    q = learned("td0")
    files = {"101.npy": q, "102.npy": q[..., ::-1], "103.npy": 1 - q.argmax(-1)}
    rows = rows_of(files, hit_is=hit_is)
    assert {row["score"] for row in rows} == {grade(q, hit_is=1).score}
    assert ["was read as hit" in str(row["notes"]) for row in rows] == [
        hit_is != each for each in (1, 0, 0)
    ]


def test_what_was_not_learned_as_asked_is_left_to_the_marker(here):
    run = {"episodes": 10**6, "q": learned("td0", 101).tolist(), "action_names": ["stick", "hit"]}
    files = {
        "101/td0.npy": BEST.q.round(3),
        "102/td0.json": json.dumps(run),
        "103/td0.npy": learned("td0"),
        "103/q-learning.csv": strategy_csv(learned("td0").argmax(-1)),
    }
    grades = grade_class(write("in", files), "class", hit_is=1)
    exact, long, *twins = grades.rows
    assert "exact" in exact["flags"] and "1,000,000 episodes" in long["flags"]
    assert [row["same_as"] for row in twins] == ["103/td0.npy", "103/q-learning.csv"]
    assert {(row["mark"], row["td0 table"]) for row in grades.marks} == {(None, None)}
    write(".", {"lenient.yaml": RUBRIC + "flagged_table: 0,5\n"})
    lenient = grade_class("in", "class", hit_is=1, rubric="lenient.yaml")
    assert [row["mark"] for row in lenient.marks[:2]] == [2, 2]


def test_padding_does_not_hide_the_wrong_game(here):
    own = Path("class/standard.yaml")
    own.write_text(own.read_text().replace("10", "9").replace("21", "20"))
    padded = np.random.default_rng(0).normal(size=(10, 21, 2))
    padded[1:, 1:] = solve(load_variant(own)).q + 0.01
    files = {"101.npy": learned("td0"), "102.npy": padded}
    wrong, right, _ = rows_of(files, hit_is=1, padding="start", episodes=100)
    assert wrong["fits_variant"].startswith("the standard game")
    assert (right["fits_variant"], right["wrong_cells"]) == (None, 0)


@pytest.mark.parametrize("below", [False, True])
def test_tables_in_a_docx(tmp_path, below):
    document, methods = docx.Document(), {"td0": "TD(0), no traces", "q-learning": "Q-learning"}
    document.add_heading("Forward, to the results", 1)
    for number, (method, title) in enumerate(methods.items(), 1):
        caption = document.add_paragraph(f"Table {number}: {title}")
        frame, table = letters(learned(method)), document.add_table(12, 22)
        for row, texts in zip(table.rows[1:], [["", *frame], *frame.itertuples()], strict=True):
            for cell, text in zip(row.cells, texts, strict=True):
                cell.text = str(text)
        table.cell(0, 1).merge(table.cell(0, 21)).text = "The player's sum"
        if below:
            table._tbl.addnext(caption._p)
        document.add_paragraph("It was learned with Monte Carlo in mind.")
    document.save(tmp_path / "a.docx")
    docx.Document().save(tmp_path / "b.docx")
    *tables, prose = grade_folder(tmp_path)
    assert {x["method"]: x["score"] for x in tables} == {
        method: grade(learned(method), hit_is=1).score for method in methods
    }
    assert "to read by hand" in prose["error"]


def test_tables_in_a_notebooks_output(tmp_path):
    def printed(text):
        return v4.new_output("stream", name="stdout", text=text)

    log = "".join(f"Episode {n}: return {n / 7:.2f}\n" for n in range(200))
    shown = v4.new_output("display_data", {"text/html": letters(learned("td0")).to_html()})
    head, *body = strategy_csv(learned("monte-carlo").argmax(-1)).replace(",", " | ").splitlines()
    typed = "\n".join(["## Monte Carlo", "Here, it is:", head, "--- | " * 22, *body, "## TD(0)"])
    cells = [
        v4.new_markdown_cell(typed),
        v4.new_code_cell("raise SystemExit", outputs=[printed(log), shown]),
        v4.new_code_cell("show()", outputs=[printed(f"Q-learning\n{learned('q-learning')}")]),
    ]
    (tmp_path / "a.ipynb").write_text(v4.writes(v4.new_notebook(cells=cells)))
    (tmp_path / "b.ipynb").write_text('{"cells": 3}')
    *tables, damaged = grade_folder(tmp_path, hit_is=1)
    assert {x["method"]: x["score"] for x in tables} == {
        method: grade(learned(method), hit_is=1).score
        for method in ("monte-carlo", "td0", "q-learning")
    }
    assert "damaged" in damaged["error"]


# A pair stands for a run of that method with that seed.
FIRST = {
    "doejane_101_11_td0.npy": np.zeros((10, 21, 2)),
    "doejane_101_12_qlearning.npy": ("q-learning", 100),
    "mccarthyforwardsam_102_13_td0.npy": ("td0", 101),
    "mccarthyforwardsam_102_14_report.pdf": "%PDF",
}
AGAIN = {"doejane_LATE_101_25_td0-1.npy": ("td0", 100)}


def test_a_resubmission_changes_one_student_and_keeps_what_was_typed(here):
    command(write("first", FIRST), "--hit-is", "1", "--feedback", "pages")
    assert sheet("Marks")["mark"].fillna(-1).to_dict() == {"101": 6, "102": -1, "103": 0}
    type_in("Marks", "102", **{"q-learning table": 5.5, "comment_to_student": "Good report"})
    type_in("Marks", "103", mark="EX")
    type_in("Grades", "101", Seen="ask about this")
    book = load_workbook("grades.xlsx")
    book.create_sheet("Mine")["A1"] = "=1+1"
    book.save("grades.xlsx")
    # The old download, given once more, does not undo the resubmission.
    for folder in (write("again", AGAIN), "first"):
        command(folder, "--hit-is", "1", "--feedback", "pages")
        assert sheet("Marks")["mark"].to_dict() == {"101": 10, "102": 9.5, "103": "EX"}
        tables = sheet("Grades").loc["101"].set_index("method")
        assert tables.loc["td0", ["file", "Seen"]].tolist() == [*AGAIN, "ask about this"]
        assert len(tables) == 2
        assert load_workbook("grades.xlsx")["Mine"]["A1"].value == "=1+1"
        page = PdfReader("pages/102.pdf").pages[0].extract_text()
        assert "9.5 of 10" in page and "Good report" in page and "Costliest mistakes" in page
        names = zipfile.ZipFile("pages/upload.zip").namelist()
        assert names == ["doejane_101_25_feedback.pdf", "mccarthyforwardsam_102_14_feedback.pdf"]


def test_a_missing_table_is_zero_only_if_it_cannot_be_elsewhere(here):
    files = {f"{id}/td0.npy": ("td0", id) for id in (101, 102, 103)}
    files |= {"101/notes.txt": "Hello", "102/q_learning.png": "", "103/run 2.npy": ("td0", 1)}
    marks = grade_class(write("in", files), "class").marks
    assert [row["q-learning table"] for row in marks] == [0, None, None]


def test_the_latest_upload_is_marked(here):
    rows = rows_of(FIRST | AGAIN, hit_is=1)
    assert [x["file"] for x in rows if (x["id"], x["method"]) == ("101", "td0")] == [*AGAIN]


def test_csv_sheets_as_a_spreadsheet_saves_them_carry_forward(here):
    command(write("first", FIRST), "--hit-is", "1", out="g.csv")
    for name in ("g.csv", "g-marks.csv"):
        frame = pd.read_csv(name).iloc[::-1]
        if "mark" in frame:
            frame.loc[frame["id"] == 101, "mark"] = 7.5
        frame.to_csv(name, sep=";", decimal=",", index=False)
    command(write("again", AGAIN), "--hit-is", "1", out="g.csv")
    jane, sam, _ = pd.read_csv("g-marks.csv").to_dict("records")
    assert (jane["mark"], jane["td0 table"], sam["td0 table"]) == (7.5, 4, 4)
    assert "new work" in jane["to_do"]


def test_the_sheet_of_an_earlier_release_is_carried_forward(here):
    header = "id,name,variant,method,score,textbook_score,textbook_low,below_textbook,stick_score,"
    header += "expected_return,regret,wrong_cells,mse,likely_rule,file,table,identical_to,"
    sam = "102,Sam,standard,td0,90.5,91,85,False,88.9,0.047,0.016,40,,,102_td0.csv,,,,,,B+"
    al = "103,Al,standard,,,,,,,,,,,,,,,,,nothing was handed in,ill"
    write(
        ".", {"g.csv": f"{header}fits_variant,notes,error,Mine\n{sam}\n{al}\n", "p/102.pdf": "old"}
    )
    command(write("again", AGAIN), "--feedback", "p", out="g.csv")
    rows = pd.read_csv("g.csv", dtype=str).fillna("")
    assert rows[["id", "score", "Mine"]].values.tolist()[1:] == [
        ["102", "90.5", "B+"],
        ["103", "", "ill"],
    ]
    assert "earlier release" in pd.read_csv("g-marks.csv")["to_do"][1]
    assert Path("p/102.pdf").read_text() == "old"


def test_a_slip_in_the_sheet_is_named_and_nothing_is_lost(here, capsys):
    command(write("first", FIRST), "--hit-is", "1")
    type_in("Marks", "102", **{"td0 table": "3/4"})
    before = Path("grades.xlsx").read_bytes()
    command("first", "--hit-is", "1", status=2)
    assert "102's td0 table must be a number, not '3/4'" in capsys.readouterr().err
    assert Path("grades.xlsx").read_bytes() == before


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tables:\n  td0: 1\n", "did you mean 'table'"),
        ("table:\n  td1: 1\n", "did you mean 'td0'"),
        ("table:\n  td0: 1\n  sarsa: 1\n", "twice"),
        ("code:\n  td0: lots\n", "must be a number"),
        ("code: 12\n", "must list points"),
        ("wrong_game: 0.5\n", "no points"),
    ],
)
def test_a_bad_rubric(here, text, message):
    write("class", {"rubric.yaml": text})
    with pytest.raises(InputError, match=message):
        rows_of(FIRST)


def enrol(text):
    write(".", {"export.csv": text})
    assert main(["variants", "--roster", "export.csv", "--out", "class"]) == 0


def test_canvas_gets_its_own_columns_and_no_blank_mark(here):
    enrol(CANVAS)
    command(write("first", FIRST), "--hit-is", "1", "--gradebook", "book.csv")
    assert lines("book.csv") == [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Easy21 (77)"],
        ["Points Possible", "", "", "", "", "10"],
        ["Doe, Jane", "101", "0071", "jdoe", "RL", "6"],
        ["Roe, Al", "103", "0073", "al", "RL", "0"],
    ]


def test_moodle_gets_its_worksheet_back_in_its_own_language(here):
    header = "ID,Vollständiger Name,Status,Bewertung,Bestwertung,Zuletzt geändert (Bewertung)"
    enrol(f'{header}\nTeilnehmer/in7,Jane Doe,Abgegeben,,"50,00",-\n')
    files = {"Jane Doe_7_assignsubmission_file/td0.npy": learned("td0")}
    command(write("in", files), "--gradebook", "book.csv", "--feedback", "pages")
    assert lines("book.csv") == [
        [*header.replace(",Bewertung,", ",").split(","), "Bewertung"],
        ["Teilnehmer/in7", "Jane Doe", "Abgegeben", "50,00", "-", "20"],
    ]
    [name] = zipfile.ZipFile("pages/upload.zip").namelist()
    assert name == "Jane Doe_7_assignsubmission_file_feedback.pdf"


def test_each_student_gets_a_starter_with_their_rules(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(".", {"export.csv": "id,name\ns1,Jane Doe\n"})
    words = ["variants", "--roster", "export.csv", "--out", "class", "--episodes", "100"]
    assert main([*words, "--starter"]) == 0
    notebook, game = (
        Path("class/starters/s1/td0.ipynb"),
        load_variant("class/handout/variant-01.yaml"),
    )
    text = notebook.read_text("utf-8")
    assert "YOUR CODE HERE" in text and f"bust_above = {game.bust_above}" in text
    notebook.write_text("edited")
    assert main([*words, "--starter"]) == 0
    assert notebook.read_text() == "edited"
