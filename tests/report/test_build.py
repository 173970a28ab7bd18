"""The whole chain, through the command."""

import os
import re
import shutil
import subprocess
import sys
import time

import docx
import nbformat
import psutil
import pytest
from documents import both_texts, captions
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from PIL import Image
from pypdf import PdfReader

from sum21lib import InputError, Sum21, build_report, grade, solve, train
from sum21lib.cli import main
from sum21lib.control.methods import TAUGHT
from sum21lib.report.kernels import Kernels
from sum21lib.report.study import SHIPPED
from sum21lib.studies.projects import init
from sum21lib.support.outputs import claimed

pytestmark = pytest.mark.xdist_group("report")
AUTHOR = "Zoë O'Neil #1 $x$ <b> @a_b"
SMALL = {"episodes": 3000, "seeds": 5, "seed": 2, "lam": 0.7, "dealer_sticks_at": 16}
OPTIONS = [f"--{name.replace('_', '-')}={value}" for name, value in SMALL.items()]


@pytest.fixture(scope="module")
def built(sum21, tmp_path_factory):
    out = tmp_path_factory.mktemp("report")
    (out / "figures").mkdir()
    (out / "figures" / "mine.png").write_text("mine")
    sum21("report", "--out", out, "--author", AUTHOR, "--strict", *OPTIONS)
    return out


def test_both_documents_hold_every_figure_and_table(built):
    word = docx.Document(built / "sum21-report.docx")
    figures = len([*(built / "figures").glob("*.svg")])
    assert len(word.inline_shapes) == figures > 5
    for text in both_texts(built):
        assert captions(text, "Figure") == list(range(1, figures + 1))
        assert captions(text, "Table") == list(range(1, len(word.tables) + 1))
        assert AUTHOR in text
        assert "--dealer-sticks-at 16" in text
        for stray in ("import ", "train_seeds", "he figure ", "next table", "\\alpha", " nan"):
            assert stray not in text


def test_the_strategies_and_numbers_are_those_of_this_run(built):
    game = Sum21(dealer_sticks_at=16)
    for method in TAUGHT:
        run = train(game, method, episodes=3000, seed=2, lam=0.7)
        graded = grade(built / "strategies" / f"{method}.csv")
        assert (graded.policy.tolist(), graded.regret) == (run.policy.tolist(), run.regret)
        for text in both_texts(built):
            assert f"wrong in {run.wrong_cells} of the 210" in text
    placeholders = (built / "sum21-report-placeholders.txt").read_text("utf-8")
    assert f"{-solve(game).expected_return:.4f}" in placeholders
    assert len(list((built / "executed").glob("*.ipynb"))) == 6


def test_a_build_leaves_other_files_alone(built):
    assert (built / "figures" / "mine.png").read_text() == "mine"


def test_the_same_seed_gives_the_same_bytes(built, tmp_path):
    for path in build_report(out=tmp_path, author=AUTHOR, workers=1, **SMALL):
        assert path.read_bytes() == (built / path.name).read_bytes()


def test_new_text_runs_no_notebook(built, tmp_path, monkeypatch):
    out = shutil.copytree(built, tmp_path / "out")
    (out / "executed" / "td0.ipynb").write_text("edited")
    Image.new("RGB", (60, 40), "red").save(tmp_path / "my sketch.jpg")
    own = tmp_path / "mine.md"
    own.write_text(
        "I ran {{ episodes }} games, and $\\frac{{ab}}{2}$ held.\n\n![A sketch](my%20sketch.jpg)"
    )
    monkeypatch.delattr(Kernels, "execute")
    build_report(out=out, discussion=own, paper="Letter", **SMALL)
    for text in both_texts(out):
        assert "Discussion I ran 3,000 games" in text
        assert ": A sketch" in text
    assert PdfReader(out / "sum21-report.pdf").pages[0].mediabox.width == 612
    assert (out / "executed" / "td0.kept.ipynb").read_text() == "edited"
    own.write_text("{{td0.regrett}}")
    with pytest.raises(InputError, match=r"mine\.md.*did you mean 'td0\.regret'"):
        build_report(out=out, discussion=own, **SMALL)


def test_a_users_copy_builds_and_a_failure_changes_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    init(tmp_path)
    for path in tmp_path.glob("*.ipynb"):
        if path.stem != "comparison":
            path.unlink()
    frame = nbformat.read(tmp_path / "comparison.ipynb", 4)
    frame.cells[2:] = [new_markdown_cell("# Mine\n\nΚαλημέρα")]
    nbformat.write(frame, tmp_path / "comparison.ipynb")
    (tmp_path / "data.txt").write_text("from a file")
    extra = [
        new_code_cell("seed = 99\ncolour = 'red'", metadata={"tags": ["parameters"]}),
        new_code_cell("import pandas as pd\npd.DataFrame({'=1+1': [f'<{colour}> {seed}']})"),
        new_code_cell("import matplotlib.pyplot as plt\nplt.plot([1, 2])"),
        new_code_cell("print(open('data.txt').read())"),
    ]
    nbformat.write(new_notebook(cells=extra), tmp_path / "extra.ipynb")
    settings = tmp_path / "sum21.yaml"
    settings.write_text(settings.read_text().replace('course: ""', "course: 0750"))
    assert main(["report", "--colour", "blue"]) == 0
    out = tmp_path / "outputs"
    for text in both_texts(out):
        for wanted in ("0750", "Καλημέρα", "=1+1", "<blue> 99", "from a file"):
            assert wanted in text
        assert "Line2D" not in text
    assert len(docx.Document(out / "sum21-report.docx").inline_shapes) == 1

    before = (out / "sum21-report.pdf").read_bytes()
    nbformat.write(new_notebook(cells=[extra[0], new_code_cell("1 / 0")]), tmp_path / "extra.ipynb")
    assert main(["report", str(tmp_path)]) == 1
    assert "extra.ipynb, cell 2: ZeroDivisionError" in capsys.readouterr().err
    assert (out / "sum21-report.pdf").read_bytes() == before


def test_a_stopped_build_leaves_no_kernel_and_the_old_documents(built, tmp_path):
    """SIGTERM takes the same path as Ctrl-C, which a job in the background would ignore."""
    out = shutil.copytree(built, tmp_path / "out")
    command = [sys.executable, "-m", "sum21lib", "report", "--out", out, "--episodes", "5e8"]
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True) as build:
        kernels = []
        while build.poll() is None and sum(sum(k.cpu_times()[:2]) for k in kernels) < 3:
            time.sleep(0.2)
            kernels = [child for child in build.children() if child.name() != "pandoc"]
        build.terminate()
        assert build.communicate(timeout=30)[1] == "sum21: stopped\n"
    assert kernels
    assert not any(kernel.is_running() for kernel in kernels)
    assert (out / "sum21-report.pdf").read_bytes() == (built / "sum21-report.pdf").read_bytes()


def test_a_second_build_into_one_folder_is_refused(tmp_path):
    with claimed(tmp_path, "sum21-report"), pytest.raises(InputError, match="another sum21 job"):
        build_report(out=tmp_path)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("lamda", 0.5),
        ("lam", 2),
        ("n", 0),
        ("bust_above", 3),
        ("episodes", 1e10),
        ("study", "poker"),
        ("paper", "a0"),
        ("author", "bell\a"),
        ("workers", 0),
    ],
)
def test_bad_parameters_are_refused_before_anything_is_made(tmp_path, name, value):
    with pytest.raises(InputError, match=name):
        build_report(out=tmp_path / "out", **{name: value})
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("notebook", "name", "value", "error"),
    [
        ("backward_sarsa", "lam", "0.7", None),
        ("td0", "lamda", "0.7", "unknown parameter 'lamda'"),
    ],
)
def test_plain_papermill(tmp_path, notebook, name, value, error):
    command = [
        sys.executable,
        "-m",
        "papermill",
        SHIPPED / f"{notebook}.ipynb",
        tmp_path / "o.ipynb",
    ]
    # As in an activated environment, and without any kernel that this user has registered.
    path = os.pathsep.join([os.path.split(sys.executable)[0], os.environ["PATH"]])
    done = subprocess.run(
        [*command, "-p", name, value, "-p", "episodes", "100", "-p", "seeds", "1"],
        capture_output=True,
        text=True,
        env=os.environ | {"PATH": path, "JUPYTER_DATA_DIR": str(tmp_path)},
    )
    assert done.returncode == (1 if error else 0), done.stderr
    assert error is None or error in done.stderr


def test_a_variant_sets_the_rules_and_options_win(tmp_path, capsys):
    rules = "format: 1\nmax_card: 7\nred_probability: 0.15\nbust_above: 16\ndealer_sticks_at: 11"
    (tmp_path / "v.yaml").write_text(rules)
    assert main(["report", "--variant", str(tmp_path / "v.yaml"), "--dealer-sticks-at", "17"]) == 2
    assert re.search(r"dealer_sticks_at .* 16\b", capsys.readouterr().err)


def test_the_default_report_has_five_exact_strategies_and_answers_every_question(tmp_path):
    build_report(out=tmp_path, strict=True)
    for name in TAUGHT:
        assert grade(tmp_path / "strategies" / f"{name}.csv").wrong_cells == 0
    for text in both_texts(tmp_path):
        assert text.index("Abstract.") < text.index("The game")
        assert "each method plays optimally in all 210 cells" in text
        for question in ("Why does Q-learning win", "views agree", "λ and n matter", "Which part"):
            assert question in text
        assert "YOUR ANSWER" not in text


def test_the_easy21_report(tmp_path):
    build_report("easy21", tmp_path, seeds=5, monte_carlo_episodes=2000, episodes=300, strict=True)
    for text in both_texts(tmp_path, "easy21-report"):
        assert captions(text, "Figure") == [1, 2, 3, 4]
        assert re.search(r"zeros [a-z ]+ 0\.100", text)


def test_notebooks_are_committed_without_outputs():
    for path in SHIPPED.glob("*.ipynb"):
        assert not any(cell.get("outputs") for cell in nbformat.read(path, 4).cells), path
