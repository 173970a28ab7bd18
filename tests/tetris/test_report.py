import csv
import re

import papermill
import pytest
from pypdf import PdfReader
from stories import told

from sum21lib import InputError, sweep
from sum21lib.report.study import SHIPPED
from sum21lib.studies.tetris import STUDY, habits, plot_scores
from sum21lib.support.settings import values_of
from sum21lib.tetris import ALL_FEATURES, evaluate, load_agent, train
from sum21lib.tetris.agents import learners, training
from sum21lib.tetris.agents.recipes import recipe_for

pytestmark = pytest.mark.xdist_group("tetris report")
TINY = {"effort": 0.001, "seeds": 1, "seed": 2, "games": 3, "max_pieces": 300}
GAME = {"rules": "standard", "height": 20}


@pytest.fixture(scope="module")
def story():
    mine = [{"holes": -4, "landing_height": -1}, "dqn-hold"]
    return told("tetris", **TINY | {"effort": 1e-4, "games": 20, "max_pieces": 200}, agents=mine)


def test_the_report_tells_trained_agents_from_shipped_ones(sum21, tmp_path):
    options = [f"--{name.replace('_', '-')}={value}" for name, value in TINY.items()]
    (tmp_path / "mine.py").write_text("def low(features):\n    return -features[:, 1]\n")
    (tmp_path / "$w$.json").write_text('{"holes": -1}')
    options += ["--agents", "mine.py:low,$w$.json"]
    sum21("report", "--study", "tetris", "--strict", *options, "--out", tmp_path, cwd=tmp_path)
    [table] = tmp_path.rglob("results.csv")
    rows = csv.DictReader(table.read_text(encoding="utf-8").splitlines())
    rewards = {(row["agent"], row["source"]): float(row["mean_reward"]) for row in rows}
    test_games = {"games": 3, "max_pieces": 300, "seed": 2}
    shipped = evaluate("dqn", **test_games)
    trained = evaluate(train("dqn", placements=6000, seed=2), **test_games)
    assert rewards["dqn", "shipped"] == shipped.mean_reward
    assert rewards["dqn", "trained here"] == trained.mean_reward
    assert rewards["$w$.json", "yours"] == evaluate({"holes": -1}, **test_games).mean_reward
    assert rewards["low", "yours"] == evaluate({"landing_height": -1}, **test_games).mean_reward
    [pdf] = tmp_path.glob("*.pdf")
    text = " ".join(" ".join(page.extract_text() for page in PdfReader(pdf).pages).split())
    assert shipped.reward_in_words() in text
    assert "What the network gains from" not in text  # One seed shows nothing.


def test_a_comparison_is_claimed_only_when_the_intervals_are_apart(story):
    assert "`dqn-hold` earns more" in story.text
    assert "1 seed cannot tell Hold from luck" in story.text
    single = [evaluate(name, games=1, max_pieces=300) for name in ("dqn", "dqn-survival")]
    assert "is not shown to earn" in story.variables["contrast"](*single)


def test_a_users_agents_and_best_net_play_the_papers_game(story):
    rows = story.tables["small-board"].set_index("Agent")["Mean rows"]
    game = {"rules": "research", "height": 10, "games": 20, "seed": 2}
    mine = evaluate({"holes": -4, "landing_height": -1}, **game)
    assert rows["weights (yours)"] == mine.rows_in_words()
    assert {"best-net", "dqn-hold (yours)"} < {*rows.index}


def test_a_short_copy_of_the_student_project_is_not_passed_off_as_it(story):
    assert "does not show how well its network plays" in story.text
    assert len(story.figures["student"].axes[0].lines) == 1


def test_prose_gives_no_mean_from_a_handful_of_lost_games(story):
    few, many = (evaluate("dt10", rules="research", height=7, games=n) for n in (2, 30))
    assert re.fullmatch(r"at least [\d.]+", story.variables["mean_rows"](few))
    assert story.variables["mean_rows"](many) == many.rows_in_words()


def test_the_report_defines_every_feature_and_has_the_constants_in_use(story):
    assert sorted(", ".join(story.variables["definitions"]).split(", ")) == sorted(ALL_FEATURES)
    assert story.tables["features"].Feature.str.count(r"\*").sum() == 8
    assert f"plays {learners.GAMES_IN_STEP} games in step" in story.text
    assert f"At {training.CHECKPOINTS} *checkpoints*" in story.text
    assert f"up to {training.HORIZON:,} pieces" in story.text


def test_the_steps_lead_from_the_student_preset_to_the_default(story):
    student, ours = (values_of(recipe_for(preset=name)) for name in ("student", "default"))
    differing = {name for name in ours if student[name] != ours[name]}
    changed = {name for names in story.variables["changes"].values() for name in names}
    assert differing - {"preset", "placements", "episodes"} == changed


def test_a_lower_bound_gets_no_dot():
    results = evaluate("dellacherie", games=1, max_pieces=1000), evaluate("random", games=200)
    ax = plot_scores({(result.agent, "published"): result for result in results}, "mean_rows")
    dots = [line.get_xdata()[0] for line in ax.lines if line.get_marker() == "o"]
    assert dots == [results[1].mean_rows]


def test_a_sweep_runs_over_the_settings_of_train():
    fixed = {"placements": 2000, "height": 8}
    frame = sweep("tetris-dqn", layers="8,8-8", seeds=1, games=3, **fixed).set_index("layers")
    result = evaluate(train(layers=(8, 8), **fixed), height=8, games=3)
    assert len(frame) == 2
    assert frame.reward_per_game["8-8"] == result.mean_reward


def test_habits_count_holds_and_fours():
    agents = map(load_agent, ("dellacherie", "dqn-hold"))
    plain, holding = (habits(agent, 300, **GAME, seed=2) for agent in agents)
    assert plain.share_held == 0 < holding.share_held < 1
    assert plain.share_in_fours < 0.1 < 0.6 < holding.share_in_fours <= 1


@pytest.mark.parametrize(
    "bad", [{"effort": 0}, {"seeds": 0}, {"games": "many"}, {"agents": "x.npz"}]
)
def test_bad_parameters_are_refused_at_once(bad):
    with pytest.raises(InputError, match=next(iter(bad))[:5]):
        STUDY.check(**TINY | bad, **GAME)


def test_papermill_trains_an_agent_and_plays_it_back(tmp_path):
    out = tmp_path / "agent.npz"
    values = {"method": "q-learning", "placements": 5000, "games": 2, "out": str(out)}
    notebook = papermill.execute_notebook(
        SHIPPED / "tetris_agent.ipynb", None, values, progress_bar=False
    )
    assert load_agent(out).curve == train("q-learning", placements=5000).curve
    assert "image/gif" in notebook.cells[-1].outputs[0].data["text/html"]
