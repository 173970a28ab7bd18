"""What the Sum21 report measures and says, without kernels."""

import io
import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from stories import told

from sum21lib import InputError, Sum21, method, solve, train, train_seeds
from sum21lib.control import schedules
from sum21lib.control.methods import TAUGHT
from sum21lib.studies.sum21 import Comparison, Odds, Plan, measure, measuring, plan, work_hand
from sum21lib.studies.sum21.plan import checked
from sum21lib.studies.sum21.results import PUBLISHED

QUESTIONS = ("Why does Q-learning win", "views agree", "λ and n", "Which part of", "starts fair")
SMALL = {"episodes": 20_000, "seeds": 5}


def published(*results):
    """Through JSON, as between notebooks."""
    text = json.dumps([r.plain() for r in results], default=np.ndarray.tolist)
    return {f"{n}.ipynb": {PUBLISHED: r} for n, r in enumerate(json.loads(text))}


def story(methods=TAUGHT, *results, starter=False, **parameters):
    measured = [measure(name, checked(**parameters)) for name in methods]
    return told("comparison", published(*results, *measured), starter, **parameters)


def sarsa(game, episodes, rng):
    q, visits = np.zeros((2, 10, 21, 2))

    def choose(state):
        cell = state[0] - 1, state[1] - 1
        explores = rng.random() < 100 / (100 + visits[cell].sum())
        return *cell, int(rng.integers(2) if explores else q[cell].argmax())

    for _ in range(episodes):
        state, done = game.deal(), False
        pair = choose(state)
        while not done:
            state, reward, done = game.step(state, pair[2])
            after = None if done else choose(state)
            visits[pair] += 1
            q[pair] += (reward + (0 if done else q[after]) - q[pair]) / visits[pair]
            pair = after
        yield q


def test_the_odds_are_those_of_dealt_games():
    game, rng, games = Sum21(), np.random.default_rng(0), 20_000
    best, rewards, lengths, repeats = solve(game), [], [], 0
    for _ in range(games):
        state, done, seen = game.deal(rng), False, []
        while not done:
            repeats += state in seen
            seen.append(state)
            state, reward, done = game.step(state, best.act(state), rng)
        rewards.append(reward)
        lengths.append(len(seen))
    odds = Odds(game, best.policy)
    win, draw, lose = odds.endings
    assert (win - lose, win + draw + lose) == pytest.approx((0.063076064067, 1))
    assert draw == pytest.approx(rewards.count(0) / games, rel=0.25)
    assert odds.ends_within(2) == pytest.approx(np.mean(np.array(lengths) <= 2), abs=0.006)
    assert odds.repeats == pytest.approx(repeats / sum(lengths), rel=0.3)
    assert odds.q == pytest.approx(best.q)


def test_a_strategy_is_one_run_and_the_scores_are_train_seeds():
    chosen = {"episodes": 3000, "curve_episodes": 1000, "seeds": 3, "seed": 7, "lam": 0.8}
    report = story(["forward-sarsa"], **chosen)
    run = train(Sum21(), "forward-sarsa", episodes=3000, seed=7, lam=0.8)
    runs = train_seeds(None, "forward-sarsa", episodes=1000, seeds=3, seed=7, lam=0.8)
    values = report.published
    assert values["forward-sarsa.strategy.wrong_cells"] == str(run.wrong_cells)
    assert values["forward-sarsa.regret"] == f"{1000 * runs.each('regret').mean():.2f}"
    assert values["textbook.forward-sarsa.regret"] != values["forward-sarsa.regret"]
    in_table = report.tables["contrast-results"]["Final regret"][0]
    assert in_table.startswith(values["forward-sarsa.regret"])

    curves = pd.read_csv(io.StringIO(report.files["curves.csv"]))
    curve = curves[(curves.schedule == "focused schedule") & (curves.seed == 8)]
    assert curve.regret.iloc[-1] == pytest.approx(runs[1].curve_of("regret")[-1])
    steps = np.diff(curve.episodes, prepend=0) @ curve.mean_steps
    assert steps == pytest.approx(runs[1].visits.sum())


def test_a_plan_is_made_outside_ipython_too():
    assert Plan.of({"seeds": 3, "max_card": 9}).game == Sum21(max_card=9)


def test_doubt_buys_more_episodes_under_the_focused_schedule_alone(monkeypatch):
    monkeypatch.setattr(measuring, "BUDGETS", (100, 400_000, 10**9))
    small = {"curve_episodes": 10, "seeds": 1, "red_probability": 0}
    section = told("td0", **small)
    result = section.variables["result"]
    assert (result.budgets, result.in_doubt, result.wrong_cells) == ([100, 400_000], 0, 0)
    assert re.search("After 100 episodes.* made again", section.text)
    assert measure("td0", checked(schedule="textbook", **small)).budgets == [100]


def test_the_constants_in_the_text_are_those_in_use():
    text, focused = story(["td0"], curve_episodes=10, seeds=1).text, schedules.SCHEDULES["focused"]
    for constant in (
        f"{focused.epsilon} \\, (1 - f)^{focused.fading:g}",
        f"{{{focused.c}}}{{{focused.c - 1:g} + N",
        f"(1 + z)^{schedules.DOUBT_POWER}",
        f"{schedules.UNIFORM_SHARE:.0%} of starts",
        f"{{{schedules.TEXTBOOK_N0} + N(s)}}",
        f"keeps ε at {plan.LONG_EPSILON}",
        *(f"{budget // 10**6} million" for budget in plan.BUDGETS),
    ):
        assert constant in text


def test_a_tiny_run_claims_nothing():
    text = story(episodes=1, seeds=1).text
    assert "too few seeds to tell" in text
    for claim in ("optimally", "Student’s", "ahead", "has the lowest", *QUESTIONS[::3]):
        assert claim not in text


def test_the_prose_follows_the_rules():
    text = story(red_probability=1, episodes=1000, seeds=5, contrast="none").text
    assert "hitting is never better than sticking" in text
    tiny = {"episodes": 20, "seeds": 2, "contrast": "none"}
    assert "red card busts" not in story(["td0"], red_probability=0, **tiny).text
    assert "1 cell." in story(["td0"], max_card=1, bust_above=1, dealer_sticks_at=1, **tiny).text


def test_no_explanation_goes_against_the_numbers_beside_it():
    text = story(["backward-sarsa"], dealer_sticks_at=2, **SMALL).text
    assert "lowers the error" in text
    assert "noisier" not in text
    assert "matters little" not in story(["backward-sarsa"], alpha=0.5, **SMALL).text


def test_the_abstract_gives_both_scores_under_each_schedule():
    report = story(["td0"], **SMALL)
    for _, runs in report.variables["finals"].groupby("schedule"):
        wrong, regret = runs.wrong_cells.mean(), runs.regret.mean()
        assert f"{wrong:.1f} wrong cells and a regret of {regret:.2f}" in report.text


@pytest.mark.parametrize(("kept", "gone"), [("textbook", "focused"), ("focused", "textbook")])
def test_neither_another_schedule_nor_a_deleted_method_is_named(kept, gone):
    chosen = {"schedule": kept, "contrast": "none", "episodes": 2000, "seeds": 5}
    text = story(("td0", "forward-sarsa"), **chosen).text
    assert "with two methods" in text
    for word in (gone, "q-learning", "views agree"):
        assert word not in text.lower()


def test_a_starter_has_the_figures_and_questions_but_no_discussion():
    report = story(starter=True, episodes=2000, seeds=5)
    assert {"optimum", "learning-curves", "lambda-and-n"} <= report.figures.keys()
    assert {"results", "contrast-results"} <= report.tables.keys()
    assert "Which method is best? YOUR ANSWER HERE" in report.text
    for ours in ("Abstract", "clearly ahead", "Both set how far", "the discussion came with"):
        assert ours not in report.text


def test_an_edited_rule_is_reported_beside_the_right_one():
    @method("TD(0)")
    def td0(Q, N, S, A, R, t, alpha):
        N[S[t], A[t]] += 1
        Q[S[t], A[t]] += alpha[S[t], A[t]] * (R[t + 1] - Q[S[t], A[t]] - 0.2 * A[t])

    chosen = {"episodes": 100_000, "seeds": 5, "contrast": "none"}
    text = story(["q-learning"], measure(td0, checked(**chosen), like="td0"), **chosen).text
    own, right = (train(None, each, episodes=100_000).wrong_cells for each in (td0, "td0"))
    assert own > 20 > right
    assert re.search(rf"\b{own} wrong cells, [^.]* library[^.]* {right}\.", text)
    assert "cannot tell the two apart" not in text
    assert "The code for TD(0) departs" in text
    assert re.search(r"author wrote [^.]* TD\(0\)\. [^.]* Q-learning is the same", text)
    assert "Q-learning has the lowest regret." in text


def test_plain_learners_have_the_methods_titles_and_no_schedule_of_ours():
    def wrapped3(game, episodes, rng):
        *_, q = sarsa(game, episodes, rng)
        return q.argmax(axis=-1)

    chosen = checked(episodes=2000, seeds=1)
    mine = measure(sarsa, chosen, like="td0", episodes=500, title="My *Sarsa*")
    right = train(None, "td0", episodes=500, schedule="textbook")
    assert (mine.yardstick.passed, mine.yardstick.wrong_cells) == (True, right.wrong_cells)
    other = measure(wrapped3, chosen, like="nstep-sarsa")
    assert (mine.name, other.name) == ("my-sarsa", "nstep-sarsa")
    text = story([], mine, other, episodes=2000, seeds=1).text
    assert "After a single run of 500 to 2,000 episodes" in text
    assert "The code for n-step Sarsa is the author’s own" in text
    for word in ("wrapped3", "for My *Sarsa*", "focused", "textbook"):
        assert word not in text


def test_a_plain_learner_that_never_plays_the_worked_hand_says_so(capsys):
    def sticks(game, episodes):
        for _ in range(episodes):
            game.step(game.deal(), 0)
        return np.zeros((10, 21, 2))

    assert work_hand(sticks) is None
    assert "never played" in capsys.readouterr().out


def test_methods_on_another_budget_are_not_ranked():
    chosen = {"episodes": 100_000, "seeds": 5, "contrast": "none"}
    short = measure("q-learning", checked(**chosen), episodes=100)
    assert "ahead of" not in story(["td0"], short, **chosen).text


def test_results_that_cannot_be_compared_are_refused():
    chosen = checked(episodes=10, seeds=1)
    result = measure("td0", chosen)
    for results, message in (
        ([], "nothing to compare"),
        ([result, result], r"1\.ipynb: another notebook already shows td0"),
        ([replace(result, game=Sum21(dealer_sticks_at=16))], "other rules"),
    ):
        with pytest.raises(InputError, match=message):
            Comparison.of(chosen, published(*results))
