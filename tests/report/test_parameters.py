"""Which value each notebook gets."""

import shutil

import pytest

from notebooks import edit
from sum21lib import InputError
from sum21lib.cli import main
from sum21lib.report.notebooks import read_study
from sum21lib.report.parameters import assign_parameters
from sum21lib.report.settings_file import read_settings
from sum21lib.studies.catalogue import find_study


@pytest.fixture
def folder(tmp_path):
    for path in find_study("sum21").paths:
        shutil.copy(path, tmp_path)
    return tmp_path


def values(folder, name, **options):
    """By notebook. None where it keeps its own."""
    study = find_study("sum21")
    injected = assign_parameters(study, read_study(study, folder), options)
    return {book.removesuffix(".ipynb"): given.get(name) for book, given in injected.items()}


def test_the_main_notebooks_edit_holds_for_all_and_leaves_it_ours(folder):
    edit(folder / "comparison.ipynb", "seed = 0", "seed = 6 * 7")
    assert set(values(folder, "seed").values()) == {42}
    assert all(source.ours for source in read_study(find_study("sum21"), folder))


def test_a_sections_edit_holds_for_it_until_an_option_is_said_to_win(folder, caplog):
    edit(folder / "comparison.ipynb", "seed = 0", "seed = 42")
    edit(folder / "td0.ipynb", "seed = 0", "seed = 7")
    assert [*values(folder, "seed").values()][:3] == [42, None, 42]
    assert not caplog.text
    assert set(values(folder, "seed", seed=1).values()) == {1}
    assert "td0.ipynb sets seed to 7, but this build uses 1" in caplog.text


def test_a_new_notebook_follows_the_main_one_where_it_kept_our_default(folder, caplog):
    edit(folder / "comparison.ipynb", "seed = 0", "seed = 42")
    edit(shutil.copy(folder / "td0.ipynb", folder / "sixth.ipynb"), "seeds = 10", "seeds = 3")
    assert (values(folder, "seed")["sixth"], values(folder, "seeds")["sixth"]) == (42, None)
    assert "sixth.ipynb takes seed from comparison.ipynb" in caplog.text


def test_a_settings_file_cannot_overrule_an_edit_unless_it_is_named(folder):
    edit(folder / "comparison.ipynb", "seed = 0", "seed = 42")
    (file := folder / "sum21.yaml").write_text("parameters:\n  seed: 0\n")
    with pytest.raises(InputError, match=r"comparison\.ipynb sets seed to 42, but .*sum21\.yaml"):
        values(folder, "seed", **read_settings(file, implicit=True))
    assert set(values(folder, "seed", **read_settings(file)).values()) == {0}


@pytest.mark.parametrize("command", ["report", "sweep"])
def test_the_help_lists_the_parameters(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    listed = capsys.readouterr().out.split()
    assert [listed.count(option) for option in ("--red-probability", "--paper")] == [1, 1]
