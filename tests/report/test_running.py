"""A user's own notebooks, and what a main notebook gathers from its sections."""

import os
import subprocess
import sys
from contextlib import closing, suppress

import docx
import nbformat
import psutil
import pytest
from documents import both_texts
from nbformat.v4 import new_code_cell, new_output

from notebooks import PUBLISH, write
from sum21lib import InputError, Study, Sum21, build_report
from sum21lib.cli import main
from sum21lib.errors import Sum21Error
from sum21lib.report import kernels, running
from sum21lib.report.notebooks import Notebook
from sum21lib.report.running import run_notebooks
from sum21lib.report.study import locate
from sum21lib.studies import catalogue
from sum21lib.support.cache import Cache

GATHER = "from sum21lib import gather_sections\n"


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def execute(path, **parameters):
    return run_notebooks([Notebook.read(path)], {path.name: parameters}, 1)[0].ipynb


def printed(notebook):
    return "".join(
        out.get("text", "") for cell in notebook["cells"] for out in cell.get("outputs", ())
    )


def test_notebooks_run_in_turn_with_options_and_their_own_title(tmp_path):
    (tmp_path / "work").mkdir()
    (tmp_path / "work" / "helper.py").write_text("WORD = 'imported'")
    write(
        tmp_path / "work" / "first.ipynb",
        "# Week three",
        "import helper, time\ntime.sleep(0.3)\nopen('note.txt', 'w').write(helper.WORD)\n"
        "print(label, steps, sizes, out)",
        parameters="n = 1\nsteps = 10 * n\nlabel = 'x'\nsizes = [1]\nout = None\nseed = 1",
    )
    write(
        tmp_path / "work" / "second.ipynb",
        "print(open('note.txt').read(), seed)",
        parameters="seed=2",
    )
    options = ["--n", "5", "--label", "007", "--sizes", "3,4", "-p", "out", "mine", "--code"]
    assert main(["report", "work/first.ipynb", "work/second.ipynb", *options]) == 0
    for text in both_texts(tmp_path / "outputs", "first"):
        assert text.count("Week three") == 1
        for wanted in ("007 50 [3, 4] mine", "imported 2", "import helper", "code helper.py"):
            assert wanted in text


def test_saved_outputs_need_no_kernel_and_edited_documents_are_kept(tmp_path, monkeypatch, caplog):
    monkeypatch.delattr(kernels.Kernels, "execute")
    cell = new_code_cell("1 / 0", outputs=[new_output("stream", text="saved words")])
    path = write(tmp_path / "mine.ipynb", "# Mine", cell)
    _, word = build_report(path, run=False)
    edited = docx.Document(word)
    edited.add_paragraph("My own paragraph")
    edited.save(word)
    mine = word.read_bytes()
    for _ in range(2):
        build_report(path, run=False)
    files = sorted(each.name for each in word.parent.glob("[!.]*"))
    assert files == ["mine.docx", "mine.kept.docx", "mine.pdf"]
    assert (word.parent / "mine.kept.docx").read_bytes() == mine
    assert "mine.kept.docx" in caplog.text
    assert all("saved words" in text for text in both_texts(word.parent, "mine"))
    with pytest.raises(InputError, match="n can change nothing"):
        build_report(path, run=False, n=3)


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("%no_such_magic", "cell 3: UsageError: Line magic function `%no_such_magic`"),
        ("import sys; sys.exit(3)", "cell 3: SystemExit: 3"),
        ("import os; os._exit(1)", "cell 3: the kernel stopped"),
    ],
)
def test_a_cell_that_stops_is_named_as_its_writer_counts(tmp_path, code, cause):
    allowed = new_code_cell("1 / 0", metadata={"tags": ["raises-exception"]})
    with pytest.raises(Sum21Error, match=cause):
        execute(write(tmp_path / "a.ipynb", allowed, code, parameters="n = 1"), n=2)


def test_a_clean_exit_ends_the_notebook_and_not_the_build(tmp_path, caplog):
    stale = new_code_cell("print('after')", outputs=[new_output("stream", text="stale")])
    build_report(write(tmp_path / "a.ipynb", "print('before')", "import sys; sys.exit(0)", stale))
    assert both_texts(tmp_path / "outputs", "a") == ("a before 1", "a before")
    assert "cell 2: sys.exit" in caplog.text


def test_any_kind_of_input_error_stays_one(tmp_path):
    code = "from sum21lib import InputError\nclass Odd(InputError): ...\nraise Odd('too odd')"
    with pytest.raises(InputError, match=r"cell 1: too odd$"):
        execute(write(tmp_path / "a.ipynb", code))


def test_a_kernel_that_cannot_start_shows_its_own_error(tmp_path, monkeypatch):
    (tmp_path / "ipykernel.py").write_text("raise ImportError('a broken install')")
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(tmp_path), *sys.path]))
    with pytest.raises(Sum21Error, match=r"(?s)did not start.*ImportError: a broken install"):
        execute(write(tmp_path / "a.ipynb", "1"))


def test_a_kernels_workers_end_with_it(tmp_path):
    start = "import subprocess, sys\nwait = 'import time; time.sleep(30)'\n"
    start += "print(subprocess.Popen([sys.executable, '-c', wait]).pid)"
    worker = int(printed(execute(write(tmp_path / "a.ipynb", start))))
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(worker)
        psutil.wait_procs([process], timeout=2)
        assert process.status() == psutil.STATUS_ZOMBIE


def test_no_kernel_leaves_its_sockets_open(tmp_path):
    notebook = Notebook.read(write(tmp_path / "a.ipynb", "1"))
    with closing(kernels.Kernels()) as pool:
        for shared in (False, True):
            pool.execute(notebook._replace(ours=shared), {}, {})
        assert [each.context.closed for each in pool._started] == [True, False]
    assert all(each.context.closed for each in pool._started)


def test_windows_gets_its_loop_policy_before_any_kernel(monkeypatch):
    chosen = []
    monkeypatch.setattr(kernels.sys, "platform", "win32")
    monkeypatch.setattr(kernels.asyncio, "WindowsSelectorEventLoopPolicy", set, raising=False)
    monkeypatch.setattr(kernels.asyncio, "set_event_loop_policy", chosen.append)
    kernels.Kernels().close()
    assert chosen == [set()]


def test_objects_reach_a_notebook_and_a_wide_frame_stays_whole(tmp_path):
    frame = "import pandas as pd\npd.DataFrame([range(30)]).add_prefix('c')"
    skipped = new_code_cell("1 / 0", metadata={"tags": ["not-built"]})
    path = write(tmp_path / "a.ipynb", "print(env.max_card)", skipped, frame, parameters="env = 0")
    notebook = execute(path, env=Sum21(7))
    assert printed(notebook) == "7\n"
    assert "c15" in notebook.cells[-1].outputs[0].data["text/html"]


@pytest.fixture
def project(tmp_path):
    """The section can finish only while the main notebook is running."""
    write(
        tmp_path / "main.ipynb",
        GATHER + "open('started', 'w').close()\nprint(gather_sections())",
        parameters="seed = 0",
    )
    waits = "import os, time\nwhile not os.path.exists('started'): time.sleep(0.01)\n"
    write(tmp_path / "b.ipynb", PUBLISH + waits + "publish({'x': [seed]})", parameters="seed = 0")
    write(tmp_path / "a.ipynb", PUBLISH + "import helper\npublish({'x': helper.X})")
    (tmp_path / "helper.py").write_text("X = 1")
    return [tmp_path / f"{name}.ipynb" for name in ("main", "b", "a")]


def test_the_main_notebook_gathers_in_order_and_code_gets_an_appendix(project, tmp_path):
    build_report(Study("Mine", project[:2]), notebooks=tmp_path, seed=4, code=True, workers=2)
    for text in both_texts(tmp_path / "outputs", "main"):
        assert "{'b.ipynb': {'x': [4]}, 'a.ipynb': {'x': 1}}" in text
        assert "import helper" in text
        assert "X = 1" in text


def test_saved_work_follows_the_sections_and_none_that_names_code_is_saved(project, tmp_path):
    def build(seed, extra_key=lambda source, parameters: ()):
        notebooks = [Notebook.read(path)._replace(ours=True) for path in project[:2]]
        parameters = {"main.ipynb": {}, "b.ipynb": {"seed": seed}}
        (tmp_path / "started").touch()
        before = (tmp_path / "started").stat().st_mtime_ns
        done = run_notebooks(
            notebooks, parameters, 2, main=notebooks[0], cache=cache, extra_key=extra_key
        )
        assert eval(printed(done[0].ipynb)) == {"b.ipynb": {"x": [seed]}}
        return (tmp_path / "started").stat().st_mtime_ns != before

    cache = Cache(tmp_path / "cache")
    assert [build(0), build(0), build(5)] == [True, False, True]
    assert [build("mine.py:name"), build("mine.py:name")] == [True, True]
    assert build(0, lambda source, parameters: None)
    cache.close()


@pytest.mark.parametrize(
    ("parameters", "reused"),
    [
        ({"env": "windy-gridworld"}, True),
        ({"env": "FrozenLake-v1", "others": {"map_name": "8x8"}}, True),
        ({"env": "FrozenLake-v1", "others": {"map_name": None}}, False),
        ({"env": "Taxi-v4", "others": {"fickle_passenger": True}}, False),
        ({"env": "mine.py:lake"}, False),
        ({"env": "mine:Lake-v0"}, False),
        ({"methods": "td0,mine.py:learn"}, False),
        ({"others": {"policy": "mine.py:act"}}, False),
        ({"env": Sum21()}, False),
    ],
)
def test_a_shipped_notebook_is_reused_only_if_its_game_and_methods_are_fixed(parameters, reused):
    source = Notebook.read(locate("game"), locate("game"))
    first, second = (running._key(source, parameters, catalogue._extra_key) for _ in range(2))
    assert (first is not None and first == second) == reused


def test_a_report_follows_what_a_learner_reads_and_lists_its_modules(tmp_path):
    (tmp_path / "mine.py").write_text(
        "def learn(game, episodes):\n    from helper import ACTION\n"
        "    game.step(game.deal(), 0)\n    return dict.fromkeys(game.states, ACTION)"
    )
    study = Study("Mine", ["any_method"])
    for action, wrong in ((0, 57), (1, 153)):
        (tmp_path / "helper.py").write_text(f"ACTION = {action}")
        build_report(study, method="mine.py:learn", seeds=1, code=True)
        text = both_texts(tmp_path / "outputs", "any_method")[1]
        assert f"wrong_cells {wrong}" in text
        assert f"ACTION = {action}" in text


def test_alone_under_papermill_from_elsewhere_it_runs_its_neighbours(project, tmp_path):
    (tmp_path / "started").touch()
    (elsewhere := tmp_path / "elsewhere").mkdir()
    path = os.pathsep.join([os.path.split(sys.executable)[0], os.environ["PATH"]])
    subprocess.run(
        [
            sys.executable,
            "-m",
            "papermill",
            "../main.ipynb",
            "o.ipynb",
            "-k",
            "python3",
            "-l",
            "python",
        ],
        cwd=elsewhere,
        check=True,
        env=os.environ | {"PATH": path, "JUPYTER_DATA_DIR": str(tmp_path)},
    )
    gathered = printed(nbformat.read(elsewhere / "o.ipynb", 4))
    assert gathered == "{'a.ipynb': {'x': 1}, 'b.ipynb': {'x': [0]}}\n"


def test_a_section_that_gathers_is_refused_and_does_not_hang(project, tmp_path):
    write(tmp_path / "main-Copy1.ipynb", GATHER + "gather_sections()")
    with pytest.raises(InputError, match=r"main-Copy1\.ipynb, cell 1: only the main notebook"):
        build_report(Study("Mine", project), notebooks=tmp_path)


def test_the_command_goes_on_unless_it_is_strict(tmp_path, capsys):
    log = new_code_cell("log()", outputs=[new_output("stream", text="line\n" * 300)])
    command = ["report", str(write(tmp_path / "a.ipynb", "# A $\\nosuch$", log)), "--no-run"]
    assert main([*command, "--strict"]) == 2
    assert "a.ipynb, cell 1" in capsys.readouterr().err
    assert not (tmp_path / "outputs" / "a.pdf").exists()
    assert main([*command, "--full-output"]) == 0
    assert [text.count("line") for text in both_texts(tmp_path / "outputs", "a")] == [300, 300]
