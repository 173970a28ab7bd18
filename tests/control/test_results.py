"""Curves and drawings of runs, even of seeds that stop at different episodes."""

import numpy as np
import pytest
from matplotlib.figure import Figure

from sum21lib import Sum21, make_game, solve, train, train_seeds
from sum21lib.control.results import Runs
from sum21lib.present.style import new_figure

GAME = Sum21()


def impatient(game, episodes, rng):
    Q = np.zeros((1, game.actions))
    for episode in range(rng.integers(5, episodes)):
        Q[0, 0] += (game.step(game.deal(), 0)[1] - Q[0, 0]) / (episode + 1)
        yield Q


def silent(game, episodes, rng):
    return [*impatient(game, episodes, rng)][-1]


COIN = make_game({0: {"toss": [(0.5, None, 0), (0.5, None, 2)]}})


@pytest.mark.parametrize("learner", [impatient, silent])
def test_every_score_and_curve_takes_each_seed_as_far_as_it_went(learner):
    runs = Runs(train(COIN, learner, episodes=300, seed=seed) for seed in range(4))
    lengths = [run.checkpoints[-1] for run in runs]
    assert len(set(lengths)) == 4
    assert runs.checkpoints[-1] == runs.settings.episodes == max(lengths)
    assert runs.mean_reward == pytest.approx(np.mean([run.q.item() for run in runs]))
    assert runs.mean_rms == pytest.approx(runs.each("mean_rms").mean())
    assert runs.curve.groupby("seed")["episodes"].max().tolist() == lengths
    assert runs.each("rewards")[:, -1].tolist() == [run.rewards[-1] for run in runs]
    assert runs.each("history").shape == (4, len(runs.checkpoints), 1, 1)
    [line] = runs.plot_curve(Figure().add_subplot()).lines
    assert line.get_xdata()[-1] == max(lengths)
    assert line.get_ydata()[-1] == pytest.approx(runs.each("rms").mean())


def test_a_curve_never_shows_a_table_before_it_was_learned():
    runs = train_seeds(COIN, impatient, episodes=300, seeds=3, workers=1)
    for run, curve in zip(runs, runs.curves_of("rms"), strict=True):
        own = dict(zip(run.checkpoints, run.curve_of("rms"), strict=True))
        assert curve.tolist() == [own[max(k for k in own if k <= x)] for x in runs.checkpoints]


@pytest.mark.parametrize("episodes", [1, 9, 10, 11, 1000, 1001])
def test_the_curve_ends_at_the_result_with_ties_as_a_coin_toss(episodes):
    run = train(GAME, "td0", episodes=episodes)
    last, tied = run.curve.iloc[-1], run.q[..., :1] == run.q[..., 1:]
    assert (last.episodes, last.mse) == (episodes, run.mse)
    assert last.regret == pytest.approx(
        solve(GAME).regret(np.where(tied, 0.5, np.eye(2)[run.policy]))
    )
    assert (np.diff(run.curve.episodes) > 0).all()


def test_a_heatmap_marks_every_cell_and_boxes_the_wrong_ones():
    run, ax = train(GAME, "td0", episodes=3000), new_figure().add_subplot()
    assert run.plot(ax) is ax
    letters = {each.get_label(): each.get_offsets() for each in ax.collections[1:]}
    np.testing.assert_array_equal(letters["_H"], np.argwhere(run.policy)[:, ::-1] + 0.5)
    assert len(letters["_S"]) + len(letters["_H"]) == 210
    boxed = sorted((box.get_y(), box.get_x()) for box in ax.patches)
    np.testing.assert_array_equal(boxed, np.argwhere(run.policy != solve(GAME).policy))
