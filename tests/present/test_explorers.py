import asyncio
from collections import defaultdict

import gymnasium
import numpy as np
import pytest

from sum21lib import Blackjack, InputError, Sum21, explore, explore_episode, method, replay, train
from sum21lib.present.widgets import QUEUED_WITHIN
from sum21lib.replays import Episode


def sarsa(game, episodes, alpha, rng, boldness=0.2):
    Q = defaultdict(lambda: [0.0] * game.actions)

    def act(s):
        return rng.integers(game.actions) if rng.random() < boldness else int(np.argmax(Q[s]))

    for _ in range(episodes):
        s, done = game.deal(), False
        a = act(s)
        while not done:
            after, reward, done = game.step(s, a)
            b = 0 if done else act(after)
            Q[s][a] += alpha * (reward + (0 if done else Q[after][b]) - Q[s][a])
            s, a = after, b
    return Q


@pytest.fixture
def explorer():
    return explore(episodes=100)


def shows_nothing(panel):
    return panel.result.layout.visibility == "hidden"


def test_a_refusal_uses_the_names_on_screen_and_stays(explorer):
    explorer.controls["bust_above"].value = "5"
    explorer.checkpoint.value = 0
    assert "Refused: Bust above must be a whole number from 10 to 60" in explorer.status.value
    assert (shows_nothing(explorer), explorer.run) == (True, None)
    explorer.controls["bust_above"].value = "25"
    assert (shows_nothing(explorer), explorer.run.game.bust_above) == (False, 25)


def test_training_and_stopping_show_no_old_result(explorer, monkeypatch):
    seen = []

    def stopped(*values, **named):
        seen.append((explorer.status.value, shows_nothing(explorer)))
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("sum21lib.present.explorer.train", stopped)
        explorer.controls["seed"].value = "1"
    explorer.checkpoint.value = 0
    assert seen == [("<b>Training…</b>", True)]
    assert "Stopped" in explorer.status.value
    assert shows_nothing(explorer)
    explorer.again.click()
    assert (explorer.run.q == train(Sum21(), "td0", episodes=100, seed=1).q).all()


def test_a_fraction_is_read_and_nonsense_is_not(explorer):
    red = explorer.controls["red_probability"]
    assert red.value == "1/3"
    red.value = "1/4"
    assert explorer.run.game.red_probability == 0.25
    for nonsense in "0,25", "<i>":
        red.value = nonsense
        assert "P(red) must be a number from 0 to 1" in explorer.status.value
        assert "<i>" not in explorer.status.value


def test_an_emptied_box_gives_the_default_that_it_shows(explorer):
    box = explorer.controls["red_probability"]
    box.value = "1/4"
    box.value = ""
    assert (box.placeholder, explorer.run.game.red_probability) == ("1/3", 1 / 3)


def test_changes_that_waited_for_a_run_make_one_run_and_none_after_a_stop(explorer, monkeypatch):
    seeds = []

    def counted(game, **settings):
        seeds.append(settings["seed"])
        if settings["seed"] == 5:
            raise KeyboardInterrupt
        return train(game, **settings)

    async def kernel():
        for burst in "123", "567", "8":
            await asyncio.sleep(1.5 * QUEUED_WITHIN)
            for seed in burst:
                explorer.controls["seed"].value = seed
            await asyncio.sleep(1.5 * QUEUED_WITHIN)

    monkeypatch.setattr("sum21lib.present.explorer.train", counted)
    asyncio.run(kernel())
    assert seeds == [1, 3, 5, 8]


@pytest.mark.parametrize("game", ["sum21", "FrozenLake-v1"])
def test_the_line_and_the_curve_give_each_checkpoint_one_score(game):
    explorer = explore(game, episodes=100)
    for checkpoint in 0, 4, explorer.checkpoint.max:
        explorer.checkpoint.value = checkpoint
        assert f"regret {explorer.run.curve.regret[checkpoint]:.5f}," in explorer.status.value


def test_checkpoints_that_never_end_are_marked():
    explorer = explore("CliffWalking-v1", episodes=100, gamma=1, schedule="textbook", epsilon=0)
    curve, ax = explorer.run.curve, explorer.run.plot_curve()
    [crosses] = [each for each in ax.collections if each.get_label() == "Never ends"]
    endless = curve.episodes[np.isinf(curve.regret)].tolist()
    assert crosses.get_offsets()[:, 0].tolist() == endless != []
    assert ax.get_xlim()[0] <= 10 < 100 <= ax.get_xlim()[1]


def test_controls_offer_only_what_can_run():
    @method("Bold")
    def bold(Q, S, A, R, t, boldly=True):
        Q[S[t], A[t]] = 1 + boldly

    def titles(explorer):
        return [title for title, _ in explorer.controls["method"].options]

    lake = explore("FrozenLake-v1", bold, episodes=100)
    assert set(titles(explore(episodes=100))) - set(titles(lake)) == {"Linear Sarsa(λ)"}
    lake.controls["boldly"].value = False
    assert lake.run.q.max() == pytest.approx(1)
    assert explore_episode().controls["alpha"].min > 0


def test_the_replay_shows_its_discount_and_names_squares_as_the_picture_does():
    replayed = explore_episode("FrozenLake-v1")
    row, column = divmod(replayed.episode.states[0], 4)
    assert f"in ({row}, {column})." in replayed.table.value
    assert "γ is 0.99" in replayed.table.value


def test_a_users_learner_gets_its_own_controls():
    explorer = explore(sarsa, episodes=100)
    assert explorer.chosen.keys() >= {"alpha", "boldness", "max_card"}
    assert not explorer.chosen.keys() & {"lam", "schedule", "epsilon"}
    explorer.controls["boldness"].value = "0.7"
    assert (explorer.run.q == train(Sum21(), sarsa, episodes=100, boldness=0.7).q).all()
    explorer.controls["method"].label = "TD(0)"
    assert explorer.run.settings.title == "TD(0)"


@pytest.mark.parametrize("game", ["blackjack", "FrozenLake-v1", "random-walk"])
def test_another_game_has_no_word_of_sum21(game):
    explorer, replayed = explore(game, episodes=100), explore_episode(game)
    assert ("RMS error" if game == "random-walk" else "regret") in explorer.status.value
    assert "max_card" not in explorer.controls
    assert replayed.changes.change.abs().max() > 0.01
    assert "stick" not in explorer.key.value + replayed.table.value


@pytest.mark.parametrize("seed", range(4))
def test_the_replay_tells_the_cards_the_ending_and_the_values(seed):
    replayed = explore_episode(seed=seed)
    (states, _, rewards), shown = replayed.episode, replayed.table.value
    card = states[1].player - states[0].player
    assert f"You draw a {'red' if card < 0 else 'black'} {abs(card)}, making" in shown
    assert {-1: "You lose", 0: "A draw", 1: "You win"}[rewards[-1]] in shown
    first = replayed.changes.query("method == 'q-learning' and step == 1").iloc[0]
    best = first.before + first.change / 0.5
    assert f"{best:.3f} <small>".replace("-", "−") in shown.replace("&nbsp;", " ")


def test_the_replay_takes_a_users_rule_and_learner():
    @method("Half <b>")
    def half(Q, S, A, R, t, share=0.5):
        Q[S[t], A[t]] += share

    replayed = explore_episode(Blackjack(), [half, sarsa])
    replayed.controls["share"].value = "1/4"
    totals = replayed.changes.groupby("method").change.sum()
    assert totals["half"] == pytest.approx(0.25 * len(replayed.episode.actions))
    assert "Half &lt;b&gt;" in replayed.table.value
    assert "sarsa" in totals


def test_an_episode_that_was_cut_short_bootstraps():
    lake, q = gymnasium.make("FrozenLake-v1"), np.zeros((16, 4))
    q[1, 3] = 1
    changes = replay(lake, Episode([0, 1], [2], [0]), q=q, methods="td0")
    assert changes[["state", "change"]].to_numpy().tolist() == [[0, 0.5 * 0.99]]
    with pytest.raises(InputError, match="a reward for each action"):
        replay(lake, Episode([0, 1], [2], []))
