"""What a notebook calls, in a real kernel."""

import math

import pytest
from jupyter_client.manager import start_new_kernel
from nbformat.v4 import new_code_cell, new_notebook, output_from_msg

from sum21lib.report.ipynb import published

CHECK = "from sum21lib.notebook import check_parameters; check_parameters()"


@pytest.fixture(scope="module")
def run():
    kernel, client = start_new_kernel()

    def outputs_of(*cells, front_end=False):
        messages = []
        for cell in cells:
            client.execute_interactive(cell, allow_stdin=front_end, output_hook=messages.append)
        return [output_from_msg(m) for m in messages if m["msg_type"] in ("display_data", "error")]

    yield outputs_of
    client.stop_channels()
    kernel.shutdown_kernel(now=True)


def test_only_what_papermill_injects_is_checked(run):
    assert not run("x = 1", "# Parameters\nepisodes = 5\n", CHECK, front_end=True)
    assert not run("x = 1", "# Parameters\nepisodes = 5", CHECK)
    assert not run("import os", "# Parameters\nepisodes = 5\n", CHECK)
    assert not run("# Parameters\nepisodes = 5", "# Parameters\nepisodes = 6\n", CHECK)
    (error,) = run("# Parameters\nepisodes = 5", "# Parameters\nepisode = 6\n", CHECK)
    assert "did you mean 'episodes'" in error.evalue


def test_numpy_values_are_published(run):
    outputs = run(
        "import numpy as np; from sum21lib.notebook import publish",
        "publish({'n': np.int64(3), 'run': {'q': np.eye(2), 'worst': np.float32('-inf')}})",
    )
    values = published(new_notebook(cells=[new_code_cell(outputs=outputs)]))
    assert values == {"n": 3, "run": {"q": [[1, 0], [0, 1]], "worst": -math.inf}}
    assert "not object" in run("publish({'a': object()})")[0].evalue
