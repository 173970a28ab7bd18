"""A class from the roster to the feedback. Files are named as Canvas's and Moodle's sources do."""

import csv
import json
import shutil
import zipfile
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook
from pypdf import PdfReader

from sum21lib import InputError, Sum21, grade_class, grade_folder, make_class, solve, train
from sum21lib.cli import main
from sum21lib.games.tables.writing import strategy_csv
from sum21lib.grading.owners import Owners
from sum21lib.grading.rosters import read_roster
from sum21lib.grading.wrong_rules import AlteredSum21, common_wrong_rules
from sum21lib.support.settings import values_of

CANVAS = """Student,ID,SIS User ID,SIS Login ID,Section,Easy21 (77),Current Score
,,,,,Manual Posting,
    Points Possible,,,,,10.00,(read only)
"Åberg, Zoë",101,0071,zaberg,RL,,
"O'Neil, Sam",102,0072,soneil,RL,,
"Li, Wei",103,0073,wli,RL,,
"Li, Wei",104,0074,wli2,RL,,
"#emph[x], =Eve",105,0075,eve,RL,,
"Nan, None",106,0076,nan,RL,,
"Student, Test",999,,5f2a,RL,,
"""
MOODLE = """"First name","Last name","ID number",Institution,Department,"Email address",Total
Zoë,Åberg,0071,,,zoe@example.org,-
Sam,"van O'Neil",,,,sam@example.org,-
"""
ROSTERS = {
    MOODLE: ["0071", "sam@example.org"],
    MOODLE.replace(",", ";").replace("Last name", "Surname"): ["0071", "sam@example.org"],
    "Vorname,Nachname,ID-Nummer,Institution,Abteilung,E-Mail-Adresse\n"
    + MOODLE.split("\n", 1)[1]: ["0071", "sam@example.org"],
    'Identifier,"Full name",Status\n"Participant 7","Zoë Åberg",Submitted\n': ["Participant 7"],
    'ID,"Vollständiger Name",Status\nTeilnehmer/in7,"Zoë Åberg",\n': ["Participant 7"],
    "Código,Nombre completo,Estado,Nota,Máxima,Cambio,Fecha (nota)\nParticipante7,Zoë,,,9,,\n": [
        "Participant 7"
    ],
    "LastName,FirstName,ID\n    Points Possible,,\nÅberg,Zoë,101\nStudent,Test,9\n": ["101"],
    "Zoë Åberg\n\nSam O'Neil\n": ["Zoë Åberg", "Sam O'Neil"],
    "Åberg, Zoë\nO'Neil, Sam\nCher\n": ["Åberg, Zoë", "O'Neil, Sam", "Cher"],
    "0071,Zoë Åberg\n0072,Sam O'Neil\n": ["0071", "0072"],
    "RL, spring\n\nStudent ID\tName\n0071\tZoë Åberg\n": ["0071"],
    "sep=;\nName;ID\nÅberg, Zoë;71\n": ["71"],
    "id,name,other_ids\n1,Zoë,a; b\n2,Sam,c; d\n": ["1", "2"],
    "student1\nstudent2\n": ["student1", "student2"],
    "alice\nbob\ns3\ns4\n": ["alice", "bob", "s3", "s4"],
}


def roster_of(folder, text):
    (folder / "students.csv").write_text(text, encoding="utf-8-sig", newline="\r\n")
    return folder / "students.csv"


def zipped(files):
    with zipfile.ZipFile(buffer := BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def npy(array):
    np.save(buffer := BytesIO(), array)
    return buffer.getvalue()


def workbook(**policies):
    with pd.ExcelWriter(buffer := BytesIO()) as book:
        for name, policy in policies.items():
            pd.DataFrame(np.array(["S", "H"])[policy]).to_excel(book, sheet_name=name)
    return buffer.getvalue()


@pytest.mark.parametrize("text", ROSTERS, ids=range(len(ROSTERS)))
def test_a_roster_as_it_comes(tmp_path, text):
    assert [x.id for x in read_roster(roster_of(tmp_path, text))] == ROSTERS[text]


def test_a_roster_in_a_workbook_and_bad_ones(tmp_path):
    pd.DataFrame({"ID number": [71], "Name": ["Zoë"]}).to_excel(tmp_path / "a.xlsx", index=False)
    assert [(x.id, x.name) for x in read_roster(tmp_path / "a.xlsx")] == [("71", "Zoë")]
    for text, message in {"Wei Li\nWei Li\n": "twice", "id,name\n": "from 1 to"}.items():
        with pytest.raises(InputError, match=message):
            read_roster(roster_of(tmp_path, text))


@pytest.mark.parametrize(
    ("roster", "path", "owner"),
    [
        (CANVAS, "åbergzoë_101_5001_q.npy", "101"),
        (CANVAS, "all/liwei_LATE_104_5002_103_5_q-1.npy", "104"),
        (CANVAS, "oneilsam_102_text.html", "102"),
        (CANVAS, "oneilsam_101_5003_q.npy", None),
        (CANVAS, "oneilsam_777_5003_q.npy", None),
        (CANVAS, "oneilsam_777_5003_hw/q.npy", None),
        (CANVAS, "oneil_sam102_question_101_5551_q.csv", "102"),
        (CANVAS, "berg_zo101_question_77_5551_q.csv", "101"),
        (CANVAS, "oneil_sam777_question_102_5551_q.csv", None),
        ("id,name\n23,Group 1\n123,Sam\n", "group_123_question_7_8_q.csv", "23"),
        ("Identifier,Full name\nParticipant 7,Sam\n", "Sam_8_assignsubmission_file/q.csv", None),
        (CANVAS, "gone_777_5003_zaberg.npy", None),
        (CANVAS, "anon_Xk3p9_5003_q.npy", None),
        (CANVAS, "2027_01_04/wli2/soneil.csv", "104"),
        (CANVAS, "td0-0072.csv", "102"),
        (CANVAS, "td0-101.csv", None),
        (CANVAS, "Wei Li/q.csv", None),
        (MOODLE, "Zoe\u0308 A\u030aberg_55_assignsubmission_file/sam.csv", "0071"),
        (MOODLE, "Sam van ONeil_0071_assignsubmission_file_/a/q.csv", "sam@example.org"),
        (MOODLE, "van ONeil Sam_56_assignsubmission_file_q.csv", "sam@example.org"),
        (MOODLE, "Participant_56_assignsubmission_file/zoe.csv", None),
        (MOODLE, "vanoneilsam_102_5001_q.csv", "sam@example.org"),
        (
            "Identifier\nParticipant 56\n",
            "Participant_56_assignsubmission_file/q",
            "Participant 56",
        ),
        ("id\ns1\ns10\n", "s10_td0.csv", "s10"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_whose_a_file_is(tmp_path, roster, path, owner):
    found = Owners(read_roster(roster_of(tmp_path, roster))).of(path)
    assert (found.student and found.student.id) == owner


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    folder = tmp_path_factory.mktemp("course")
    made = make_class(folder / "class", roster_of(folder, CANVAS), episodes=30_000)
    games = list(made.games.values())
    learned = train(games[0], "td0", schedule="textbook", episodes=30_000, seed=100)
    slip = common_wrong_rules(games[2])[2]
    own = {
        f"out/strategies/{x}.csv": strategy_csv(solve(games[1]).policy, games[1])
        for x in ("optimal", "q-learning")
    }
    easier = Sum21(**values_of(games[4]) | {"dealer_sticks_at": 3})
    files = {
        "åbergzoë_101_1_td0.npy": npy(learned.q),
        "åbergzoë_101_2_all.xlsx": workbook(Forward=learned.policy, MC=1 - solve(games[0]).policy),
        "åbergzoë_101_3_run.py": "raise SystemExit",
        "oneilsam_LATE_102_4_out.zip": zipped(
            own | {"out/report.pdf": "", "out/.sum21/a.csv": "", "out/notes.txt": "Hello"}
        ),
        "liwei_103_5_q.npy": npy(solve(AlteredSum21.of(games[2], slip)).q),
        "liwei_104_6_mine.npy": npy(learned.q),
        "emphxeve_105_7_=a.json": json.dumps(
            values_of(easier) | {"policy": solve(easier).policy.tolist()}
        ),
        "gone_777_8_q.npy": npy(learned.q),
        "../../outside.csv": "",
    }
    (folder / "submissions.zip").write_bytes(zipped(files))
    return folder


@pytest.fixture(scope="module")
def grades(course):
    return grade_class(course / "submissions.zip", course / "class", hit_is=1)


def test_what_students_get_is_apart_from_the_keys(course):
    rows = list(csv.DictReader((course / "class/roster.csv").read_text("utf-8-sig").splitlines()))
    assert [(x["id"], x["variant"]) for x in rows] == [
        (f"10{n}", f"variant-0{n}") for n in range(1, 7)
    ]
    handed = sorted(path.name for path in (course / "class/handout").iterdir())
    assert handed == [f"{row['variant']}.yaml" for row in rows]


def test_a_late_student_changes_no_one_elses(course, tmp_path):
    folder = shutil.copytree(course / "class", tmp_path / "class")
    before = {x: x.read_bytes() for x in folder.glob("[hk]*/*")}
    roster = (folder / "roster.csv").read_bytes()
    later = CANVAS.replace('"Åberg', '"Aa, New",100,,,RL,,\n"Åberg').replace(
        '"Li, Wei",103,0073,wli,RL', ""
    )
    made = make_class(folder, roster_of(tmp_path, later), seed=5, episodes=100)
    assert {path: path.read_bytes() for path in before} == before
    assert (folder / "roster.csv").read_bytes() == roster + b'100,variant-07,"Aa, New",,,100\r\n'
    assert len(set(made.games.values())) == 7
    (folder / "handout/variant-02.yaml").unlink()
    with pytest.raises(InputError, match="no file for 102's variant"):
        make_class(folder, tmp_path / "students.csv")


def test_a_second_list_adds_to_what_is_known_of_each_student(tmp_path):
    lists = ("Wei Li\n", 'Student,ID,SIS User ID\n"Li, Wei",1,2\n', "id,name\n2,Sam\n")
    for text in lists:
        made = make_class(tmp_path / "class", roster_of(tmp_path, text), count=1, episodes=100)
    assert [(x.id, x.other_ids) for x in made.students] == [("Wei Li", ["1", "2"]), ("2", [])]


@pytest.mark.parametrize(
    "second",
    [
        "Identifier,Full name,Status\nParticipant 7,Zoë Åberg,\nParticipant 8,Sam van O'Neil,\n",
        "ID,Vollständiger Name,Status\nTeilnehmer/in7,Zoë Åberg,\n",
        'Student,ID\n"Åberg, Zoë",1\n"van O\'Neil, Sam",2\n',
    ],
    ids=["worksheet", "German", "renumbered"],
)
def test_another_export_of_the_same_class_adds_no_one(tmp_path, second):
    for text in (MOODLE, second):
        made = make_class(tmp_path / "class", roster_of(tmp_path, text), count=1, episodes=100)
    assert [x.id for x in made.students] == ["0071", "sam@example.org"]
    assert made.students[0].other_ids in (["Participant 7"], ["1"])


def test_a_namesake_is_not_guessed(tmp_path):
    def enrol(text):
        return make_class(tmp_path / "class", roster_of(tmp_path, text), count=1, episodes=100)

    enrol("id,name\n1,Wei Li\n")
    assert [x.id for x in enrol("id,name\n2,Wei Li\n").students] == ["1", "2"]
    with pytest.raises(InputError, match="more than one student is called Wei Li"):
        enrol("Identifier,Full name\nParticipant 7,Wei Li\nParticipant 8,Wei Li\n")


def test_each_table_is_marked_by_its_students_variant(grades, course):
    found = [(x["id"], x["method"], x["below_textbook"]) for x in grades.rows if not x["error"]]
    assert found[:4] == [
        ("101", "td0", False),
        ("101", "forward-sarsa", False),
        ("101", "monte-carlo", True),
        ("102", "q-learning", False),
    ]
    rows = {row["id"]: row for row in reversed(grades.rows)}
    assert rows["101"]["textbook_low"] < rows["101"]["textbook_score"] < 100 == rows["102"]["score"]
    assert rows["103"]["likely_rule"].startswith("the dealer hits on")
    assert rows["105"]["regret"] > 0.01
    assert "states other rules" in rows["105"]["notes"]
    assert [row["id"] for row in grades.nothing_readable] == ["104", "106"]
    assert [row["file"] for row in grades.unmatched] == ["../../outside.csv", "gone_777_8_q.npy"]
    assert {row["id"] for row in grades.alike if row["identical_to"]} == {"101", "104"}
    assert [row["file"][-10:] for row in grades.by_hand] == ["report.pdf"]
    assert rows["101"]["identical_to"] == "104 (liwei_104_6_mine.npy)"
    assert rows["104"]["fits_variant"].startswith("variant-01 (101)")
    assert not list(course.parent.parent.glob("outside.csv"))


def test_the_command_writes_the_sheet_and_a_page_each(course, tmp_path, capsys):
    words = ["grade", course / "submissions.zip", "--class", course / "class", "--hit-is", 1]
    assert main(list(map(str, [*words, "--out", tmp_path / "a.xlsx", "--feedback", tmp_path]))) == 0
    assert "marked 6 tables from 4 of 6 students" in capsys.readouterr().out
    book = load_workbook(tmp_path / "a.xlsx")
    assert [sheet.max_row for sheet in book] == [12, 7, 2, 2, 3, 3, 5]
    pages = {path.stem: PdfReader(path).pages for path in tmp_path.glob("*.pdf")}
    assert [len(each) for each in pages.values()] == [1] * 6
    text = {name: " ".join(each[0].extract_text().split()) for name, each in pages.items()}
    assert (
        "within the range" in text["101"] and "swapped" in text["101"] and "104" not in text["101"]
    )
    assert "the dealer hits on" in text["103"] and "Costliest mistakes" in text["103"]
    assert "#emph[x], =Eve" in text["105"]
    assert "No file could be matched" in text["106"]
    assert zipfile.ZipFile(tmp_path / "upload.zip").namelist()[0] == "abergzoe_101_3_feedback.pdf"


def test_namesakes_on_moodle_are_told_apart_by_the_marker(tmp_path):
    key, half = strategy_csv(solve(Sum21()).policy), strategy_csv(np.eye(10, 21, dtype=int))
    names = (f"Wei Li_{number}_assignsubmission_file/a.csv" for number in (7, 8))
    (tmp_path / "a.zip").write_bytes(zipped(dict(zip(names, (key, half), strict=True))))

    def owners(roster):
        rows = grade_class(tmp_path / "a.zip", roster_of(tmp_path, roster), episodes=100).rows
        return [row["id"] for row in rows if row["file"]]

    assert owners("id,name\na,Wei Li\n") == owners("id,name\na,Wei Li\nb,Wei Li\n") == [None, None]
    told = "id,name,other_ids\na,Wei Li,Participant 8\nb,Wei Li,Participant 7\n"
    assert owners(told) == ["a", "b"]


def test_a_table_of_the_same_size_can_fit_another_variant(tmp_path):
    other = Sum21(dealer_sticks_at=14)
    (tmp_path / "v.yaml").write_text(
        "format: 1\n" + "".join(f"{k}: {v}\n" for k, v in values_of(other).items())
    )
    (tmp_path / "roster.csv").write_text("id,variant\nann,\nbob,v\n")
    (tmp_path / "a.zip").write_bytes(
        zipped({f"{x}.csv": strategy_csv(solve(other).policy) for x in ("ann", "bob")})
    )
    ann, bob = grade_class(tmp_path / "a.zip", tmp_path, episodes=100).rows
    assert ann["fits_variant"].startswith("v (bob): it differs from that game's best strategy in 0")
    assert (bob["fits_variant"], bob["identical_to"]) == (None, "ann (ann.csv)")


def test_without_a_class_the_marker_still_chooses_the_rules(tmp_path):
    game = Sum21(dealer_sticks_at=16)
    (tmp_path / "eve.csv").write_text(strategy_csv(solve(game).policy, game))
    [row] = grade_folder(tmp_path)
    assert (row["wrong_cells"], "dealer_sticks_at=16" in row["notes"]) == (30, True)


def test_zips_within_limits(tmp_path):
    with zipfile.ZipFile(buffer := BytesIO(), "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("a.csv", "")
    files = {
        "a.csv": bytes(20_000_000),
        "b.zip": zipped({"b.zip": zipped({"b.zip": zipped({"a.csv": ""})})}),
        "c.zip": buffer.getvalue(),
        "d.zip": "PK",
        "e.zip": zipped({f"{n}.py": "" for n in range(1100)}),
    }
    (tmp_path / "all.zip").write_bytes(zipped(files))
    errors = [row["error"] for row in grade_folder(tmp_path / "all.zip")]
    wanted = ("larger than", "too many others", "unusual method", "zip file is damaged", "not read")
    assert all(words in error for words, error in zip(wanted, errors, strict=False))
    assert len(errors) == 1005
