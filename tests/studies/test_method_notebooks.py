"""The five notebooks in which a student reads, writes and checks a method."""

import linecache
import re

import nbformat
import pytest

from sum21lib import InputError, check_method
from sum21lib.control.methods import METHODS, TAUGHT
from sum21lib.report.parameter_cell import defaults
from sum21lib.report.study import SHIPPED
from sum21lib.studies.sum21 import measure
from sum21lib.studies.sum21.plan import checked


def read(name):
    return nbformat.read(SHIPPED / f"{name.replace('-', '_')}.ipynb", 4)


def run_cells(name, *ids, edit=("", "")):
    """The last cell's value, and the notebook's variables."""
    cells, names = {cell.id: cell.source for cell in read(name).cells}, {"__name__": "__main__"}
    exec(cells["plan"].replace("plan = Plan.of(globals())", ""), names)
    for each in ("rule", *ids):
        source, file = cells[each].replace(*edit), f"<{name} {each} {edit}>"
        linecache.cache[file] = len(source), None, source.splitlines(True), file
        exec(compile(source, file, "exec"), names)
    return cells, names


@pytest.mark.parametrize("name", TAUGHT)
def test_a_notebooks_rule_is_the_librarys(name):
    rule = run_cells(name)[1][name.replace("-", "_")]
    assert not measure(rule, checked(episodes=10, seeds=1), like=name).own


@pytest.mark.parametrize("name", TAUGHT)
def test_the_hand_on_paper_is_what_the_rule_does(name):
    cells, names = run_cells(name)
    *imports, call = cells["replay"].splitlines()
    exec("\n".join(imports), names)
    found = eval(call, names)["after"]
    on_paper = map(float, re.findall(r"\*\*([\d.]+)\*\*", cells["hand"]))
    assert sorted(found) == pytest.approx(sorted(on_paper))


@pytest.mark.parametrize("name", TAUGHT)
def test_the_test_cells_pass_the_rule_and_fail_a_wrong_one(name):
    run_cells(name, "check", "identity")
    cells, names = run_cells(name, edit=("+= alpha[s, a]", "+= 0.9 * alpha[s, a]"))
    for cell in ("check", "identity"):
        with pytest.raises(AssertionError):
            exec(cells[cell], names | {"check_method": check_method})


@pytest.mark.parametrize("name", TAUGHT)
def test_a_notebook_has_only_the_parameters_that_it_uses(name):
    main, own = (defaults(read(each), each) for each in ("comparison", name))
    assert own.items() <= main.items()
    assert main.keys() - own.keys() == {"lam", "n", "traces"} - METHODS[name].parameters.keys()


@pytest.mark.parametrize(
    ("name", "value"), [("contrast", "both"), ("curve_episodes", 0), ("episodes", 1e10), ("lam", 2)]
)
def test_a_bad_parameter_is_refused(name, value):
    with pytest.raises(InputError, match=name):
        checked(**{name: value})
