"""`sum21 check` on whole files, as they stand."""

import json
import re

import nbformat
import pytest
from grading.homework import examples, grids

from notebooks import rule_of
from sum21lib import InputError, check_homework
from sum21lib.cli import main

RIGHT, TIME_LIMIT = "qtable[there].max()", "(0 if ended or cut else qtable[there].max())"


def written(folder, text, name="homework.py"):
    (folder / name).write_text(text)
    return folder / name


def notebook(folder, cells):
    made = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, cells)])
    return written(folder, nbformat.writes(made), "homework.ipynb")


def test_a_long_script_passes_and_touches_nothing(sum21, tmp_path):
    kept = written(tmp_path, "mine", "qtable.npy")
    outside = f"\nopen({str(kept)!r}, 'w').write('lost')"
    written(tmp_path, examples.LAKE.format(env="CliffWalking-v1", ahead=RIGHT) + outside)
    told = json.loads(sum21("check", "homework.py", "--json", cwd=tmp_path).stdout)
    [run] = told["runs"]
    assert (told["passed"], run["method"], run["parameters"]["gamma"]) == (True, "q-learning", 0.95)
    assert (kept.read_text(), len([*tmp_path.iterdir()])) == ("mine", 2)


def test_a_failure_shows_the_update_and_its_line(tmp_path, capsys):
    file = written(tmp_path, examples.LAKE.format(env="Taxi-v4", ahead=TIME_LIMIT))
    with pytest.raises(SystemExit, match="1"):
        main(["check", str(file), "q-learning"])
    said = capsys.readouterr().out
    assert "time limit" in said
    assert "step 200" in said
    assert "homework.py, line 16 (`qtable[here, move] +=" in said


def test_an_own_game_and_two_learners_pass(tmp_path):
    written(tmp_path, examples.GAME.format(sticks=17), "game.py")
    found = check_homework(written(tmp_path, examples.AGENTS.format(reset="traces.clear()")))
    assert found, found
    assert [run.method for run in found.runs] == ["monte-carlo", "backward-sarsa"]
    assert found.runs[1].parameters == {"gamma": 1, "lam": 0.1, "alpha": 0.1}
    assert found.game.passed


def test_a_wrong_game_and_a_mistake_that_the_first_lambda_hides_are_named(tmp_path):
    written(tmp_path, examples.GAME.format(sticks=16), "game.py")
    found = check_homework(written(tmp_path, examples.AGENTS.format(reset="")))
    assert [run.verdict for run in found.runs] == ["passed", "failed"]
    assert found.runs[1].likely_mistakes == ["the traces are not reset between episodes"]
    assert found.game.likely_mistakes == ["the dealer sticks on 16"]


def test_a_notebook_with_five_learners_gets_five_verdicts(tmp_path):
    found = check_homework(notebook(tmp_path, examples.CELLS))
    assert found, found
    methods = ["td0", "q-learning", "expected-sarsa", "double-q", "td0"]
    assert [run.method for run in found.runs] == methods
    assert [run.parameters["gamma"] for run in found.runs] == [0.97] * 4 + [1]
    assert "rewards of its own, in `reward`" in found.runs[0].choices
    assert "prediction" in found.runs[4].summary


def test_a_finished_run_is_scored_and_its_seed_repeats_it(tmp_path):
    file = written(tmp_path, examples.SHORT)
    first, again = (check_homework(file, finish=True) for _ in range(2))
    assert first
    assert "0.7143" in first.runs[0].evidence[-1]
    assert first == again


def test_the_seed_repeats_a_run_that_follows_one_which_the_clock_cut_short(tmp_path):
    file = written(tmp_path, examples.AFTER_A_CUT)
    first, again = (check_homework(file).runs[1] for _ in range(2))
    assert first.verdict == "failed"  # So its evidence shows the values that it had reached.
    assert first == again


def test_a_growing_table_is_not_taken_for_a_new_one_when_most_of_it_changes(tmp_path):
    [run] = check_homework(written(tmp_path, examples.GROWING)).runs
    assert run.likely_mistakes == ["the traces are not reset between episodes"]


def test_a_method_is_asked_of_the_runs_that_come_nearest_or_else_of_all(tmp_path):
    other = examples.SHORT.replace("Q", "V").replace("(4, 4)", "9").replace("[s, a]", "[s]")
    file = written(tmp_path, examples.SHORT + other.replace(".max()", ""))
    assert [(run.method, run.passed) for run in check_homework(file, "td0").runs] == [("td0", True)]
    runs = check_homework(file, "monte-carlo").runs
    assert [run.verdict for run in runs] == ["failed", "failed"]
    assert runs[0].likely_mistakes == ["it is Q-learning"]


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("import not_installed\n", "line 1 .*No module named 'not_installed'"),
        ("for x in\n", "line 1 .*syntax"),
        ("import os\nos._exit(3)", "status 3"),
        ("print(1)", "--step"),
        (examples.SHORT.replace("Q[s, a] += ", "x = "), "no table changed"),
        (examples.NAMED_MOVES.format(online=True).replace("Q[s][a] +=", "Q[s][b] +="), "index"),
        (examples.SHORT.replace("FG", "FH"), "met no reward"),
    ],
)
def test_our_trouble_is_no_failure(tmp_path, text, why):
    found = check_homework(written(tmp_path, text))
    assert found.status == 2
    assert re.search(why, repr(found))


def test_one_name_settles_what_cannot_be_found(tmp_path):
    file = written(tmp_path, examples.SHORT.replace("Q", "scores"))
    assert "--table" in repr(check_homework(file))
    assert check_homework(file, table="scores")


@pytest.mark.parametrize("words", ["'-m', 'lake'", "'lake.py'"])
def test_python_started_by_the_script_is_watched(tmp_path, words):
    written(tmp_path, examples.SHORT, "lake.py")
    file = written(tmp_path, f"import subprocess, sys\nsubprocess.run([sys.executable, {words}])")
    assert [(run.passed, run.method) for run in check_homework(file).runs] == [(True, "q-learning")]


def test_a_game_that_also_deals_and_rows_that_also_count(tmp_path):
    found = check_homework(written(tmp_path, examples.ALL_IN_ONE))
    assert found, found
    assert [run.method for run in found.runs] == ["monte-carlo"]


def test_a_game_in_globals_and_counts_in_the_array_of_values(tmp_path):
    found = check_homework(written(tmp_path, examples.IN_GLOBALS.format(is_new=True)))
    assert found, found
    assert [(run.method, run.parameters["alpha"]) for run in found.runs] == [("monte-carlo", "1/N")]
    assert found.game.passed


def test_a_mistake_that_we_have_no_name_for_gets_none(tmp_path):
    by_state = examples.IN_GLOBALS.format(is_new="p not in [pair[1] for pair in seen]")
    [run] = check_homework(written(tmp_path, by_state)).runs
    assert (run.verdict, run.likely_mistakes) == ("failed", [])


def test_short_runs_on_one_dictionary_after_another_pass(tmp_path):
    assert check_homework(written(tmp_path, examples.AGAIN_AND_AGAIN))


def test_a_game_is_not_blamed_for_steps_that_the_learner_throws_away(tmp_path):
    unmarked = examples.ALL_IN_ONE.replace(", int(not 1 <= mine <= 21)", "").replace("0, 0", "0")
    text = unmarked.replace("else 1, 1", "else 1").partition("Q = {}")[0] + examples.LOOKS_AHEAD
    assert check_homework(written(tmp_path, text)).game.passed


@pytest.mark.parametrize(
    ("method", "episodes", "values", "verdict"),
    [
        (None, 500, "other", "passed"),
        (None, 12, "other", "could not check"),
        ("double-q", 500, "one", "failed"),
    ],
)
def test_a_second_table_is_found_whatever_its_name(tmp_path, method, episodes, values, verdict):
    file = written(tmp_path, examples.DOUBLE.format(episodes=episodes, values=values))
    assert check_homework(file, method).verdict == verdict


def test_a_table_of_another_kind_fails_only_if_another_method_explains_it(tmp_path):
    [run] = check_homework(written(tmp_path, examples.SHORT), "double-q").runs
    assert (run.verdict, run.likely_mistakes) == ("failed", ["it is Q-learning"])
    hidden = examples.SHORT.replace("Q[t].max()", "np.random.rand()")
    assert check_homework(written(tmp_path, hidden), "double-q").verdict == "could not check"


def test_a_grid_search_is_judged_by_its_first_run_with_traces(tmp_path):
    [run] = check_homework(written(tmp_path, examples.GRID)).runs
    assert (run.verdict, run.method, run.parameters["lam"]) == ("passed", "backward-sarsa", 0.5)


@pytest.mark.parametrize("result", ["t, r", "r, t", "r, t, done", "done, r, t"])
def test_two_learners_take_turns_on_a_step_that_returns_in_any_order(tmp_path, result):
    file = written(tmp_path, examples.CORRIDOR.format(result=result, ahead="Q[t].mean()"))
    runs = check_homework(file).runs
    assert [(run.method, run.passed) for run in runs] == [("td0", True), ("expected-sarsa", True)]


def test_a_wrong_target_fails_in_a_game_without_a_flag(tmp_path):
    text = examples.CORRIDOR.format(result="r, t", ahead="Q[t].argmax()")
    run = check_homework(written(tmp_path, text.replace("expected_sarsa", "second"))).runs[1]
    assert "is not Q-learning (γ = 0.9)" in run.statement
    assert "argmax" in run.likely_mistakes[0]


@pytest.mark.parametrize(("online", "method"), [(True, "td0"), (False, "monte-carlo")])
def test_actions_have_names_and_episodes_are_cut_short_at_the_start(tmp_path, online, method):
    [run] = check_homework(written(tmp_path, examples.NAMED_MOVES.format(online=online))).runs
    assert (run.verdict, run.method) == ("passed", method)


def test_a_module_of_a_package_may_import_its_neighbours(tmp_path):
    (folder := tmp_path / "agents").mkdir()
    written(tmp_path, "GAMMA = 0.8", "config.py")
    text = "from ..config import GAMMA" + examples.SHORT.replace("0.9", "GAMMA")
    assert check_homework(written(folder, text)).runs[0].parameters["gamma"] == 0.8


@pytest.mark.parametrize(
    "step",
    [
        "t = p(s, a); r = pay(t)",
        "r = maze.move(a); t = maze.where()",
        "t, r, _ = maze.transition(a)",
    ],
)
def test_a_game_need_not_return_its_state_or_its_reward_or_have_a_reset(tmp_path, step):
    [run] = check_homework(written(tmp_path, examples.MAZE.format(step=step))).runs
    assert (run.verdict, run.method) == ("passed", "q-learning")


def test_a_rule_with_a_loop_is_compiled_though_another_cell_imports_method(tmp_path):
    rule = rule_of("backward_sarsa").replace("def backward_sarsa", "def mine")
    cells = ["from sum21lib import Traces, method\nfrom sum21lib.control.rules import td0", rule]
    [run] = check_homework(notebook(tmp_path, cells)).runs
    assert (run.verdict, run.method) == ("passed", "backward-sarsa")


def test_a_file_of_definitions_is_called(tmp_path):
    file = written(tmp_path, examples.CELLS[0].partition("inline\n")[2] + examples.FUNCTION)
    assert [run.method for run in check_homework(file).runs] == ["q-learning"]
    assert check_homework(f"{file}:learn", "q-learning", env="Taxi-v4")
    with pytest.raises(InputError, match="did you mean 'learn'"):
        check_homework(f"{file}:lern")


def test_off_policy_prediction_is_not_blamed(tmp_path):
    file = written(tmp_path, examples.WALK.format(name="off_policy_td"))
    [run] = check_homework(file, "sarsa").runs
    assert run.verdict not in ("passed", "failed")
    assert "off-policy" in run.summary


def test_a_step_size_that_only_rises_is_shown_beside_the_earlier_one(tmp_path):
    [run] = check_homework(written(tmp_path, examples.WALK.format(name="td")), "sarsa").runs
    right, made = re.search(r"= (\S+), but it became (\S+)\.$", run.evidence[1]).groups()
    assert right != made


@pytest.mark.parametrize(
    ("rest", "named"),
    [
        ("def main(): q_learning(); scripts.QUIET_SECONDS = 0; think(60)\nmain()", "main()"),
        ("def main(): q_learning(); totals[10**6]; monte_carlo()\nmain()", "main()"),
        ("q_learning()\nmonte_carlo(misspelt)", "monte_carlo(misspelt)"),
        ("q_learning()\nlast = totals[10**6]", None),
    ],
)
def test_training_that_may_have_been_left_out_is_named(tmp_path, rest, named):
    found = check_homework(written(tmp_path, examples.TWO_LEARNERS + rest))
    assert [run.verdict for run in found.runs] == ["passed"]
    assert re.findall("`(.*)`", " ".join(found.notes)) == ([named] if named else [])


def test_a_learner_that_is_too_slow_to_watch_is_not_passed_over(tmp_path):
    rest = "q_learning()\nruns.LONGEST_SECONDS = 0.2\nmonte_carlo(0.05)"
    found = check_homework(written(tmp_path, examples.TWO_LEARNERS + rest))
    assert [run.verdict for run in found.runs] == ["passed", "could not check"]


@pytest.mark.parametrize(
    ("mark", "ahead", "method", "verdict"),
    [
        ("np.nan", "legal.max()", "q-learning", "passed"),
        ("np.nan", "np.nanargmax(Q[t])", "q-learning", "failed"),
        ("-np.inf", "(0.8 * legal.max() + 0.2 * legal.mean())", "expected-sarsa", "passed"),
    ],
)
def test_a_table_may_mark_illegal_actions(tmp_path, mark, ahead, method, verdict):
    file = written(tmp_path, examples.MASKED.format(mark=mark, ahead=ahead))
    assert check_homework(file, method).verdict == verdict


def test_a_mark_that_spreads_is_shown_where_it_first_does(tmp_path):
    file = written(tmp_path, examples.MASKED.format(mark="np.nan", ahead="Q[t].max()"))
    [run] = check_homework(file, "q-learning").runs
    assert run.verdict == "failed"
    assert run.evidence[1].endswith("became nan.")


def test_an_expectation_may_follow_the_games_mask(tmp_path):
    assert check_homework(written(tmp_path, examples.TAXI), "expected-sarsa")


def test_a_pit_that_is_met_once_ends_the_game_as_the_others_do(tmp_path):
    assert check_homework(written(tmp_path, examples.PITS), "q-learning")


@pytest.mark.parametrize(
    ("start", "ahead", "method", "verdict"),
    [
        ("zeros", "row.max()", "q-learning", "passed"),
        ("random.random", "(0.8 * row.max() + 0.2 * row.mean())", "expected-sarsa", "passed"),
        ("random.random", "other[t][valid(t)[row.argmax()]]", "double-q", "passed"),
        ("zeros", "row[:-1].max()", "q-learning", "failed"),
    ],
)
def test_a_target_may_leave_out_only_moves_never_played(tmp_path, start, ahead, method, verdict):
    text = examples.VALID_MOVES.format(start=start, ahead=ahead, second=(method == "double-q") / 2)
    found = check_homework(written(tmp_path, text), method)
    assert found.verdict == verdict, found


# The last two are Monte Carlo without a reset, where the episodes themselves are hard to find.
@pytest.mark.parametrize("seed", [*range(len(grids.METHODS)), 40, 96])
def test_a_right_learner_passes_on_any_grid_of_its_own(tmp_path, seed):
    method, text = grids.homework(seed)
    found = check_homework(written(tmp_path, text), method)
    assert found, found


def test_one_of_two_dictionaries_is_not_judged_by_itself(tmp_path):
    found = check_homework(written(tmp_path, examples.LAZY_TWINS))
    assert found.verdict != "failed", found
    assert "Q-learning" not in repr(found).replace("Double Q-learning", "")


def test_a_learner_that_cannot_be_called_is_told_what_it_lacks(tmp_path):
    file = written(tmp_path, "def sarsa(env, episodes, gamma, phi):\n    env.step(phi)")
    assert "sarsa: it takes phi" in repr(check_homework(file))


def test_epsilon_may_fall_between_episodes_that_are_cut_short(tmp_path):
    ahead = "((1 - epsilon) * one[t].max() + epsilon * one[t].mean())"
    text = examples.VALID_MOVES.format(start="random.random", ahead=ahead, second=0)
    text = text.replace(
        "    while not done:", "    epsilon = 0.97**episode\n    for _ in range(5):"
    )
    assert check_homework(written(tmp_path, text), "expected-sarsa")


def test_an_unnamed_learner_is_not_failed_because_its_legal_moves_are_in_doubt(tmp_path):
    ahead = "(0.8 * row.max() + 0.2 * row.mean())"
    text = examples.VALID_MOVES.format(start="random.random", ahead=ahead, second=0)
    text = text.replace("+= 0.5 *", "+= (alpha := 0.999 * alpha) *")
    found = check_homework(written(tmp_path, "alpha, gamma, epsilon = 0.5, 0.9, 0.2" + text))
    assert found.verdict != "failed", found
