import re

import numpy as np
import pytest
from documents import pdf_text
from stories import told

from sum21lib import InputError, build_report, make_game
from sum21lib.present.style import image
from sum21lib.studies.game import STUDY, late_reward

PARAMETERS = {"others": {}, "methods": "td0,q-learning", "seeds": 5, "seed": 0}


def story(**changes):
    return told("game", **PARAMETERS | changes)


def test_the_cliffs_report_is_true_and_has_no_word_about_cards(tmp_path):
    pdf, _ = build_report(
        out=tmp_path, env="CliffWalking-v1", methods="td0,q-learning", episodes=3e4, strict=True
    )
    text = pdf_text(pdf)
    assert f"return of −{(1 - 0.99**13) / 0.01:.2f} at a discount of 0.99" in text
    assert "reward of an episode, is −13.00" in text
    assert "Q-learning ends with the better greedy policy, yet earns −5" in text
    assert not re.search(r"(?i)\b(card|deal|deck|hit|stick|bust|hand|blackjack|easy21|nan\b)", text)
    assert len((tmp_path / "policies.csv").read_text().splitlines()) == 1 + 37


def test_the_example_notebook_takes_its_grids_as_parameters(tmp_path):
    grids = {"ns": [1, 4], "lams": [0.8], "alphas": [0.4, 0.8]}
    text = pdf_text(build_report("textbook", tmp_path, seeds=20, strict=True, **grids)[0])
    assert re.search(r"lowest error is 0\.2\d+, at n = 4", text)
    assert re.search(r"Sarsa earns −[23]\d\.\d .*Q-learning earns −[45]\d\.\d .* 20 of 20", text)


def test_policies_that_never_end_are_named_and_drawn():
    report = story(env="windy-gridworld", episodes=2)
    assert "loses without limit" in report.text and "its regret is ∞" in report.text
    assert report.tables["results"]["Expected return"].tolist() == ["−∞", "−∞"]
    assert image(report.figures["learning-curves"], dpi=30)


def test_a_prediction_is_ranked_by_its_error():
    game = make_game({"a": {"x": [(1, None, 1)], "y": [(1, None, 3)]}})
    report = story(env=game, episodes=4000, others={"policy": "random"})
    assert "best mean RMS error" in report.text and "regret" not in report.text
    assert report.tables["policies"]["Exact"].tolist() == ["2.00"]


def own_discount(game, episodes, rng, gamma=0.5):
    """It knows the way along the cliff, and stops when it likes."""
    policy = np.array([2] * 24 + [1] * 11 + [2] + [0] * 12)
    for _ in range(rng.integers(20, episodes)):
        state, done = game.deal(), False
        while not done:
            state, _, done = game.step(state, policy[state])
        yield np.eye(4)[policy]


def test_one_comparison_has_one_discount_however_its_learners_learn_and_stop():
    report = story(
        env="CliffWalking-v1", methods=["q-learning", own_discount], episodes=500, seeds=2
    )
    results = report.tables["results"]
    assert results["Expected return"].tolist() == ["−12.25", "−12.25"]
    assert results["Episode return"].tolist() == ["−13.00", "−13.00"]
    assert report.published["own_discount_episode_return"] == "−13.00"
    assert "with γ = 0.5. Like the others, it is scored with γ = 0.99" in report.text
    assert re.search(r"runs of \d+ to 500 episodes", report.text)
    assert "different numbers of episodes" in report.text
    *_, runs = report.variables["study"].runs.values()
    assert (late_reward(runs).tolist(), runs.mean_steps) == ([-13, -13], 13)


def test_a_learner_may_rename_its_settings_and_share_a_name_with_ours():
    def q_learning(env, num_episodes, learning_rate=0.5):
        env.reset()
        env.step(0)
        return np.zeros((48, 4)), {"lengths": [1]}

    report = story(env="CliffWalking-v1", methods=["q-learning", q_learning], episodes=500, seeds=1)
    assert "it is scored with γ = 0.99" in report.text
    assert report.published["q_learning_episode_return"] == "−13.00"
    assert report.published["q_learning_2_episode_return"] == "−∞"


def test_a_misspelt_argument_of_the_game_is_refused_at_once():
    with pytest.raises(InputError, match="did you mean 'king'"):
        STUDY.check(**PARAMETERS | {"env": "windy-gridworld", "others": {"kng": True}})
