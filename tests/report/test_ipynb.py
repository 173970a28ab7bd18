"""Notebooks as files."""

import json
import subprocess
import sys

import pytest

from notebooks import write
from sum21lib import InputError
from sum21lib.report.ipynb import code_of, read_ipynb


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[]",
        pytest.param("[" * 9999, id="deep"),
        "{}",
        '{"nbformat": 4, "cells": 3}',
        '{"nbformat": 4, "metadata": {}, "cells": [{}]}',
        '{"nbformat":4,"metadata":{},"cells":[{"cell_type":"raw","metadata":{},"source":1}]}',
    ],
)
def test_a_damaged_notebook_is_named(tmp_path, text):
    (tmp_path / "a.ipynb").write_text(text)
    with pytest.raises(InputError, match=r"a\.ipynb is not a notebook"):
        read_ipynb(tmp_path / "a.ipynb")


def test_an_old_format_is_converted(tmp_path):
    cell = {"cell_type": "code", "input": "x = 1", "language": "python", "outputs": []}
    old = {"nbformat": 3, "metadata": {}, "worksheets": [{"cells": [cell]}]}
    (tmp_path / "a.ipynb").write_text(json.dumps(old))
    assert code_of(read_ipynb(tmp_path / "a.ipynb")) == ["x = 1"]


def test_commands_that_run_no_notebook_never_load_nbformat(tmp_path):
    write(tmp_path / "a.ipynb", "# Mine")
    program = (
        "import sys; from sum21lib.cli import main\n"
        "assert main(['init', 'mine']) == main(['report', 'a.ipynb', '--no-run']) == 0\n"
        "assert 'nbformat' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
