"""The way in through nbconvert, which finds the exporters only in an installed package."""

import pytest
from documents import docx_text
from nbconvert import get_exporter
from nbconvert.nbconvertapp import NbConvertApp
from nbformat.v4 import new_code_cell, new_notebook, new_output
from PIL import Image
from traitlets.config import Config

from notebooks import write
from sum21lib import build_report


@pytest.fixture
def homework(tmp_path):
    cell = new_code_cell("answer()", outputs=[new_output("stream", text="saved words")])
    path = write(tmp_path / "work" / "mine.ipynb", "# Mine\n\n![](a.png) $x^2$ $\\nosuch$", cell)
    Image.new("RGB", (9, 9)).save(path.with_name("a.png"))
    return path


@pytest.mark.parametrize("code", [True, False])
def test_the_exporters_write_what_the_report_does(homework, tmp_path, code):
    config = Config(Sum21Exporter={"author": "Zoë"}, TemplateExporter={"exclude_input": not code})
    for path in build_report(homework, tmp_path, run=False, code=code, author="Zoë"):
        exporter = get_exporter(f"sum21-{path.suffix[1:]}")(config)
        exported, resources = exporter.from_filename(str(homework))
        assert (exported, resources["output_extension"]) == (path.read_bytes(), path.suffix)


def test_tags_remove_code_and_the_schema_is_not_enforced(tmp_path):
    cell = new_code_cell("secret", outputs=[new_output("stream", text="shown")])
    cell.metadata.tags = ["hide"]
    notebook = new_notebook(cells=[cell])
    del cell["execution_count"]
    config = Config(TagRemovePreprocessor={"remove_input_tags": ["hide"]})
    exported, _ = get_exporter("sum21-docx")(config).from_notebook_node(notebook)
    (tmp_path / "a.docx").write_bytes(exported)
    assert docx_text(tmp_path / "a.docx") == "Notebook shown"


def test_the_command_names_a_fault_without_a_traceback(homework, request):
    request.addfinalizer(NbConvertApp.clear_instance)
    with pytest.raises(SystemExit, match=r"mine\.ipynb, cell 1: in \$\\nosuch"):
        NbConvertApp.launch_instance(
            ["--to", "sum21-pdf", "--Sum21Exporter.strict=True", str(homework)]
        )
    assert not homework.with_suffix(".pdf").exists()
