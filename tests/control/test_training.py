import gc
import subprocess
import sys

import numpy as np
import pytest

from sum21lib import InputError, Sum21, train, train_seeds
from sum21lib.control import running
from sum21lib.control.features import feature_table
from sum21lib.control.rules import TAUGHT
from sum21lib.errors import Sum21Error
from sum21lib.support import cache

GAME = Sum21()


@pytest.mark.parametrize("method", [*TAUGHT, "expected-sarsa", "monte-carlo"])
def test_a_million_episodes_come_close_to_the_optimum(method):
    assert train_seeds(GAME, method, seeds=4).each("regret").mean() <= 0.0003


def test_other_rules_are_learned_too():
    game = Sum21(max_card=12, red_probability=0.2, bust_above=25, dealer_sticks_at=19)
    assert train(game, "backward-sarsa", episodes=10**7).regret <= 0.0002


def test_the_five_methods_differ():
    tables = {train(GAME, method, episodes=20_000).q.tobytes() for method in TAUGHT}
    assert len(tables) == 5


@pytest.mark.parametrize("schedule", ["focused", "textbook"])
def test_identities_hold_over_whole_compiled_runs(schedule):
    def q(method, game=GAME, **settings):
        return train(game, method, episodes=20_000, schedule=schedule, **settings).q

    np.testing.assert_array_equal(q("nstep-sarsa", n=1), q("td0"))
    np.testing.assert_array_equal(q("backward-sarsa", lam=0), q("td0"))
    np.testing.assert_array_equal(q("forward-sarsa", lam=1), q("monte-carlo"))
    np.testing.assert_array_equal(q("nstep-sarsa", n=10**6), q("monte-carlo"))
    no_revisits = Sum21(red_probability=0)
    np.testing.assert_array_equal(q("forward-sarsa", no_revisits, lam=0), q("td0", no_revisits))


def test_random_play_earns_the_exact_return_of_a_coin_flip():
    run = train(GAME, "q-learning", schedule="textbook", epsilon=1, episodes=4 * 10**6)
    mean = np.average(run.rewards, weights=np.diff(run.checkpoints, prepend=0))
    assert mean == pytest.approx(-0.101316, abs=0.002)
    assert run.regret < 0.001  # Q-learning is off-policy.


def test_textbook_sarsa_has_the_known_error_after_1000_episodes():
    runs = train_seeds(GAME, "td0", schedule="textbook", episodes=1000, seeds=100)
    assert runs.each("mse").mean() == pytest.approx(0.25, abs=0.01)


def test_own_constants_reach_the_learner():
    myopic = train(GAME, "td0", gamma=0, episodes=10**6).q[:, 10, 1]
    assert myopic == pytest.approx(0)  # No card busts a sum of 11.
    assert set(train(GAME, "td0", alpha=1, episodes=5000).q.ravel()) == {-1, 0, 1}


def test_seeds_give_the_same_runs_on_any_number_of_threads():
    for workers in (1, 3):
        runs = train_seeds(GAME, "td0", episodes=5000, seed=7, seeds=3, workers=workers)
        np.testing.assert_array_equal(runs[2].q, train(GAME, "td0", episodes=5000, seed=9).q)
    assert not np.array_equal(runs[0].q, runs[1].q)


def test_linear_sarsa_takes_silvers_features_or_the_users():
    silver = feature_table(GAME, None)
    assert silver.shape == (10, 21, 2, 36)
    assert silver[3, 3, 1].sum() == 4  # A 4 is in two ranges on each side.
    assert train(GAME, "linear-sarsa", episodes=50_000).mse < 0.05
    flat = train(GAME, "linear-sarsa", episodes=1000, features=lambda d, p, a: [a, 1 - a])
    assert len(np.unique(flat.q)) == 2


def test_a_diverging_run_says_so():
    with pytest.raises(Sum21Error, match="diverged"):
        train(GAME, "linear-sarsa", alpha=1, episodes=10_000, features=np.full((10, 21, 2, 5), 3))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("lamda", 0.5),
        ("lam", 1.01),
        ("lam", "0,5"),
        ("n", 0),
        ("n", 2.5),
        ("episodes", 1e15),
        ("episodes", 0),
        ("episodes", True),
        ("seed", -1),
        ("seeds", 10**6),
        ("alpha", 0),
        ("schedule", "fast"),
    ],
)
def test_bad_settings_are_refused_by_name(name, value):
    with pytest.raises(InputError, match=name):
        train_seeds(GAME, "backward-sarsa", **{name: value})


def test_nothing_compiles_on_a_second_run():
    train(GAME, "forward-sarsa", episodes=10)
    code = """
from numba.core import event
from sum21lib import Blackjack, Sum21, train
with event.install_recorder("numba:run_pass") as passes:
    train(Sum21(12), "forward-sarsa", episodes=10, lam=0, alpha=1, gamma=1, epsilon=0)
    train(Blackjack(), "forward-sarsa", episodes=10, schedule="textbook")
print(len(passes.buffer))"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["0"]


def test_finished_runs_leave_nothing_behind():
    def generators():
        gc.collect()
        return sum(isinstance(each, np.random.SeedSequence) for each in gc.get_objects())

    train(GAME, "td0", episodes=10)
    before = generators()
    train_seeds(GAME, "td0", episodes=10, seeds=20)
    assert generators() == before


def test_a_builds_notebooks_share_runs_of_the_same_settings_only(tmp_path, monkeypatch):
    def q(game=GAME, **settings):
        return train(game, "backward-sarsa", episodes=200_000, **settings).q.tobytes()

    variations = [{}, {"lam": 0.6}, {"seed": 1}, {"gamma": 0.9}, {"game": Sum21(9)}]
    fresh = [q(**each) for each in variations]
    monkeypatch.setenv(cache.FILE, str(tmp_path / "cache"))
    assert [q(**each) for each in variations] == fresh
    (tmp_path / "cache").write_bytes(b"damaged" * 100)
    assert [q(**each) for each in variations] == fresh
    monkeypatch.delattr(running, "_Training")
    assert [q(**each) for each in variations] == fresh


def test_q_starts_where_it_is_told():
    run = train("windy-gridworld", "q-learning", episodes=1, initial_q=5, schedule="textbook")
    untried = (run.visits == 0) & run.game.in_play[..., None]
    assert untried.any() and (run.q[untried] == 5).all()
    last_step = train("random-walk", "q-learning", episodes=100, initial_q=5, alpha=1)
    assert not run.q[3, 7].any() and last_step.q.max() <= 1
