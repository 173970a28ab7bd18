"""One episode, replayed under rules and under plain learners."""

import random
from collections import defaultdict

import numpy as np
import pytest

from sum21lib import STICK, Sum21, replay
from sum21lib.replays import Hand

HAND = Hand(dealer=2, sums=[5, 9, 12], last_action=STICK, reward=1)


def test_replay_shows_what_each_rule_changes():
    changes = replay(Sum21(), HAND, q=np.zeros((10, 21, 2)), lam=0.5, n=2)
    by_method = {
        name: dict(zip(g.player, g.change, strict=True)) for name, g in changes.groupby("method")
    }
    assert by_method["td0"] == by_method["q-learning"] == {12: 0.5}
    assert by_method["nstep-sarsa"] == {9: 0.5, 12: 0.5}
    assert by_method["forward-sarsa"] == by_method["backward-sarsa"] == {5: 0.125, 9: 0.25, 12: 0.5}


def yields(game, episodes, alpha, rng):
    Q = defaultdict(lambda: [0.0, 0.0])
    for _ in range(episodes):
        state, done = game.deal(), False
        while not done:
            action = int(rng.random() < 0.6)
            after, reward, done = game.step(state, action)
            target = reward if done else reward + max(Q[after])
            Q[state][action] += alpha * (target - Q[state][action])
            state = after
        yield Q


def returns(game, episodes, alpha, rng):
    return [*yields(game, episodes, alpha, rng)][-1]


def unseeded(game, episodes, alpha):
    yield from yields(game, episodes, alpha, random.Random())


@pytest.mark.parametrize("learner", [yields, returns, unseeded])
def test_a_plain_learner_changes_what_the_rule_changes(learner):
    changes = replay(Sum21(), HAND, methods=[learner, "q-learning"])
    mine, ours = np.split(changes.drop(columns=["method", "step"]).to_numpy(), 2)
    assert len(mine)
    np.testing.assert_array_equal(mine, ours)
