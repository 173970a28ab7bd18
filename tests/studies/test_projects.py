import json

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from sum21lib import InputError
from sum21lib.cli import main
from sum21lib.report.ipynb import source_of
from sum21lib.report.notebooks import Notebook
from sum21lib.report.settings_file import read_settings
from sum21lib.studies import copies
from sum21lib.studies.projects import init, upgrade

RULE = "def rule():\n    ### BEGIN SOLUTION\n    return 1\n    ### END SOLUTION"


def test_init_overrules_no_parameter_and_replaces_no_file(tmp_path):
    init(tmp_path)
    assert read_settings(tmp_path / "sum21.yaml").keys() & {"seed", "seeds", "episodes"} == set()
    (tmp_path / "td0.ipynb").unlink()
    (tmp_path / "discussion.md").write_text("Mine")
    assert [path.name for path, new in init(tmp_path).items() if new] == ["td0.ipynb"]
    assert (tmp_path / "discussion.md").read_text() == "Mine"
    assert len([*tmp_path.glob("*.ipynb")]) == 6
    assert upgrade(tmp_path) == ([], None, 0, [])


def test_the_author_and_the_course_stay_as_typed(tmp_path, capsys):
    author = 'Zoë "Z" O\'Neil: #1'
    assert main(["init", str(tmp_path), "--author", author, "--course", "0750"]) == 0
    settings = read_settings(tmp_path / "sum21.yaml")
    assert (settings["author"], settings["course"]) == (author, "0750")
    assert main(["init", str(tmp_path), "--author", "Another"]) == 2
    assert "would not be changed" in capsys.readouterr().err


def test_a_variant_holds_in_every_notebook(tmp_path):
    (tmp_path / "v.yaml").write_text(
        "format: 1\nmax_card: 7\nred_probability: 0.15\nbust_above: 16\ndealer_sticks_at: 11\n"
    )
    assert main(["init", str(tmp_path / "p"), "--variant", str(tmp_path / "v.yaml")]) == 0
    rules = [Notebook.read(path).defaults for path in (tmp_path / "p").glob("*.ipynb")]
    assert [(each["max_card"], each["red_probability"]) for each in rules] == [(7, 0.15)] * 6


def test_another_game_keeps_its_arguments_and_finds_a_users_code(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text("def learn(game, episodes): ...")
    options = "--env FrozenLake-v1 --is-slippery false --methods td0,mine.py:learn"
    assert main(["init", "p", *options.split()]) == 0
    assert read_settings(tmp_path / "p/sum21.yaml")["study"] == "game"
    found = Notebook.read(tmp_path / "p/game.ipynb").defaults
    assert (found["env"], found["others"]) == ("FrozenLake-v1", {"is_slippery": False})
    assert found["methods"] == "td0,../mine.py:learn"


def test_a_starter_names_the_cells_to_write_and_gives_no_rule_away(tmp_path, capsys):
    assert main(["init", str(tmp_path), "--starter"]) == 0
    assert not any("N[s, a] += 1" in path.read_text("utf-8") for path in tmp_path.glob("*.ipynb"))
    assert main(["report", str(tmp_path)]) == 2
    assert capsys.readouterr().err.count(".ipynb, cell") == 5
    assert not (tmp_path / "outputs").exists()


@pytest.mark.parametrize("answered", [(), (0,), (1,), (1, 3), (0, 1, 2, 3)])
def test_a_starter_is_up_to_date_whichever_questions_are_answered(tmp_path, answered):
    init(tmp_path, starter=True)
    notebook = json.loads((tmp_path / "comparison.ipynb").read_bytes())
    answers = [cell for cell in notebook["cells"] if source_of(cell) == "YOUR ANSWER HERE"]
    for number in answered:
        answers[number]["source"] = f"My answer to question {number}."
    (tmp_path / "comparison.ipynb").write_text(json.dumps(notebook))
    assert upgrade(tmp_path) == ([], None, 0, [])


def test_nbgraders_source_is_the_starter_with_its_solutions(tmp_path):
    for kind in ("starter", "nbgrader"):
        assert main(["init", str(tmp_path / kind), f"--{kind}"]) == 0
    differing = []
    for path in (tmp_path / "starter").glob("*.ipynb"):
        handout, source = (
            json.loads((tmp_path / kind / path.name).read_bytes())
            for kind in ("starter", "nbgrader")
        )
        assert handout["metadata"] == source["metadata"]
        pairs = zip(handout["cells"], source["cells"], strict=True)
        differing += [cell for stub, cell in pairs if stub != cell]
    assert ["### BEGIN SOLUTION" in source_of(cell) for cell in differing] == [True] * 5
    assert upgrade(tmp_path / "nbgrader") == ([], None, 0, [])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--study blackjack --starter", "no starter"),
        ("--study tetris --max-card 5", "max_card"),
        ("--bust-above 5", "bust_above must be"),
        ("--sed 1", "did you mean 'seed'"),
        ("--upgrade", "there is no"),
        ("--upgrade --starter", "give it alone"),
    ],
)
def test_a_refusal_makes_nothing(tmp_path, capsys, options, message):
    assert main(["init", str(tmp_path / "p"), *options.split()]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "p").exists()


def test_options_that_could_not_take_effect_are_refused(tmp_path):
    init(tmp_path, "easy21")
    with pytest.raises(InputError, match="would not be changed"):
        init(tmp_path, parameters={"seed": 3})


@pytest.fixture
def release(tmp_path, monkeypatch):
    """Ship a small notebook, as one release after another would."""
    monkeypatch.setattr(copies, "SHIPPED", tmp_path)

    def ship(
        parameters="a = 1\nb = 2", intro="# One\n\nOld words.", run="x = rule() + a", rule=RULE
    ):
        cells = [
            new_markdown_cell(intro),
            new_code_cell(parameters, metadata={"tags": ["parameters"]}),
            new_code_cell(rule, id="rule", metadata={"nbgrader": {"solution": True}}),
            new_code_cell(run),
            new_markdown_cell("# The end"),
        ]
        nbformat.write(new_notebook(cells=cells), tmp_path / "n.ipynb")

    ship()
    return ship


def renewed_sources(notebook):
    renewed = copies.renew("n.ipynb", json.loads(json.dumps(notebook)))
    nbformat.validate(renewed.notebook)
    return [*map(source_of, renewed.notebook["cells"])], [note for _, note in renewed.notes]


def test_a_later_release_renews_only_what_the_user_left_alone(release):
    mine = copies.fresh("n.ipynb")
    cells = mine["cells"]
    cells[1]["source"] = "a = 1\nb = 5  # mine\nc = [\n    b,\n]"
    cells[4:] = [new_code_cell("print(x)"), dict(cells[3])]
    release("a = 10\nb = 20\nd = 4", "# One\n\nNew words, and more of them.", "x = rule() + a + d")
    assert renewed_sources(mine) == (
        [
            "# One\n\nNew words, and more of them.",
            "a = 10\nb = 5  # mine\nd = 4\nc = [\n    b,\n]",
            RULE,
            "x = rule() + a + d",
            "print(x)",
            "x = rule() + a",
        ],
        [],
    )


def test_code_that_both_changed_stands_twice_with_a_note(release):
    mine = copies.fresh("n.ipynb")
    mine["cells"][3]["source"] = "x = rule() + a * 2"
    assert renewed_sources(mine)[0][3:] == ["x = rule() + a * 2", "# The end"]
    release(run="x = rule() + a + b")
    sources, [note] = renewed_sources(mine)
    assert sources[3:5] == ["x = rule() + a + b", "x = rule() + a * 2"]
    assert "merge" in note


def test_a_starter_never_gains_the_solution_nor_loses_the_students(release):
    mine = copies.fresh("n.ipynb", starter=True)
    stub = "def rule():\n    # YOUR CODE HERE\n    raise NotImplementedError()"
    assert source_of(mine["cells"][2]) == stub
    release(rule=RULE.replace("rule()", "rule(gamma=1)"))
    assert renewed_sources(mine)[0][2] == stub.replace("rule()", "rule(gamma=1)")
    mine["cells"][2]["source"] = "rule = lambda: 3"
    assert renewed_sources(mine)[0][2:4] == ["rule = lambda: 3", "x = rule() + a"]
