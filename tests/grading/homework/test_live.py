"""`%load_ext sum21lib`."""

from grading.homework import examples
from IPython.core.interactiveshell import InteractiveShell


def test_one_line_checks_the_cells_as_they_run(capsys):
    shell = InteractiveShell.instance()
    try:
        for cell in ("%load_ext sum21lib", examples.SHORT, "%unload_ext sum21lib", examples.SHORT):
            assert shell.run_cell(cell).success
        assert shell.user_ns["episode"] == 199
    finally:
        InteractiveShell.clear_instance()
    assert capsys.readouterr().out.count("is Q-learning (γ = 0.9, α = 0.1)") == 1
