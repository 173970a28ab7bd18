"""The archives hold a folder for each study, as `sum21 init` made it at edd21a7 and fc273b5."""

import json
import tarfile
from itertools import product
from pathlib import Path

import docx
import nbformat
import pytest

from sum21lib.cli import main
from sum21lib.report.notebooks import Notebook
from sum21lib.report.settings_file import read_settings
from sum21lib.studies import copies
from sum21lib.studies.outdated import refuse_outdated
from sum21lib.studies.projects import upgrade

MAINS = {"sum21": "comparison", "easy21": "easy21", "blackjack": "blackjack", "tetris": "tetris"}
OLD = [*product(["0.1.0"], MAINS), *product(["0.2.0"], [*MAINS, "game"])]
each_study = pytest.mark.parametrize(("release", "study"), OLD)


@pytest.fixture
def folder(release, study, tmp_path):
    with tarfile.open(Path(__file__).with_name(f"folders-{release}.tar.xz")) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # New in 3.11.4.
        archive.extractall(tmp_path)
    return tmp_path / study


def sources(path):
    return [cell.source for cell in nbformat.read(path, 4).cells]


def work_on(path):
    """A new paragraph, a new computation, a longer paragraph of ours, and another seed."""
    notebook = nbformat.read(path, 4)
    cells = notebook.cells
    [parameters] = [cell for cell in cells if "parameters" in cell.metadata.get("tags", [])]
    parameters.source = parameters.source.replace("seed = 0", "seed = 42")
    prose = max(
        (cell for cell in cells if cell.cell_type == "markdown"), key=lambda c: len(c.source)
    )
    prose.source += " I checked this."
    added = (
        nbformat.v4.new_markdown_cell("My own remark."),
        nbformat.v4.new_code_cell("print(6 * 7)"),
    )
    cells[5:5] = added
    nbformat.write(notebook, path)
    return [prose.source, *(cell.source for cell in added)]


@each_study
def test_a_report_names_the_command(folder, capsys):
    assert main(["report", str(folder)]) == 2
    assert f"sum21 init {folder} --upgrade" in capsys.readouterr().err


@each_study
def test_an_untouched_folder_becomes_a_new_one(folder):
    done = upgrade(folder)
    assert (done.kept_cells, done.to_do) == (0, [])
    for path in folder.glob("*.ipynb"):
        assert json.loads(path.read_bytes())["cells"] == copies.fresh(path.name)["cells"]
    assert "seed" not in read_settings(folder / "sum21.yaml")
    refuse_outdated(folder)


@each_study
def test_a_users_cells_values_and_originals_are_kept(study, folder):
    path = folder / f"{MAINS.get(study, study)}.ipynb"
    own = work_on(path)
    before = {each.name: each.read_bytes() for each in folder.iterdir()}
    done = upgrade(folder)
    assert (done.kept_cells, done.to_do) == (3, [])
    assert [sources(path).count(source) for source in own] == [1, 1, 1]
    nbformat.validate(json.loads(path.read_bytes()))
    assert Notebook.read(path).defaults == Notebook.read(copies.SHIPPED / path.name).defaults | {
        "seed": 42
    }
    for name, content in before.items():
        assert (
            done.originals / name if folder / name in done.renewed else folder / name
        ).read_bytes() == content
    assert upgrade(folder).originals is None


@pytest.mark.parametrize(("release", "study"), [("0.1.0", "sum21")])
def test_what_is_left_to_do_is_named(folder):
    notebook = nbformat.read(folder / "td0.ipynb", 4)
    notebook.cells[1].source = notebook.cells[1].source.replace("lam = 0.5", "lam = 0.9")
    notebook.cells[6].source = notebook.cells[6].source.replace("**settings", "alpha=0.1")
    nbformat.write(notebook, folder / "td0.ipynb")
    nbformat.write(notebook, folder / "mine.ipynb")
    frame = nbformat.read(folder / "comparison.ipynb", 4)
    frame.cells.append(nbformat.v4.new_code_cell("print(study.settings, seed)"))
    nbformat.write(frame, folder / "comparison.ipynb")
    to_do = "\n".join(upgrade(folder).to_do)
    assert "check its use of study, made by our cells" in to_do
    assert "you set lam, which this notebook no longer reads" in to_do
    assert "show_strategy" in to_do
    assert (
        "mine.ipynb, cell 3: replace or delete its imports of sum21lib.story.method.show_curve"
        in to_do
    )
    assert notebook.cells[6].source in sources(folder / "td0.ipynb")


@pytest.mark.parametrize(("release", "study"), [("0.2.0", "starter")])
def test_a_starter_keeps_the_students_rule_budget_and_answer(folder):
    notebook = nbformat.read(folder / "td0.ipynb", 4)
    cells = {cell.id: cell for cell in notebook.cells}
    cells["rule"].source = "def td0(game, episodes): ..."
    cells["run"].source = cells["run"].source.replace('"td0")', '"td0", episodes=50)')
    cells["try"].source += "\n\nThey stick too often."
    nbformat.write(notebook, folder / "td0.ipynb")
    assert upgrade(folder).to_do == []
    renewed = {cell.id: cell for cell in nbformat.read(folder / "td0.ipynb", 4).cells}
    assert [renewed[name].source for name in ("rule", "run", "try")] == [
        cells[name].source for name in ("rule", "run", "try")
    ]
    assert renewed["try"].metadata.tags == []
    assert "Abstract" not in (folder / "comparison.ipynb").read_text("utf-8")


@pytest.mark.parametrize(("release", "study"), [("0.2.0", "textbook")])
def test_a_folder_that_imports_nothing_gone_needs_no_upgrade(folder):
    refuse_outdated(folder)
    assert upgrade(folder).renewed == [folder / "textbook.ipynb"]


@pytest.mark.parametrize(("release", "study"), [("0.1.0", "easy21")])
def test_an_upgraded_folder_builds(folder):
    work_on(folder / "easy21.ipynb")
    assert main(["init", str(folder), "--upgrade"]) == 0
    budget = ["--seeds", "1", "--episodes", "20", "--monte-carlo-episodes", "20"]
    assert main(["report", str(folder), *budget]) == 0
    document = docx.Document(folder / "outputs/easy21-report.docx")
    text = " ".join(paragraph.text for paragraph in document.paragraphs)
    assert "My own remark." in text
    assert "I checked this." in text
    assert "42" in [cell.text for row in document.tables[-1].rows for cell in row.cells]
