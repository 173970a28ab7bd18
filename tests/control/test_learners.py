"""A user's whole learner in plain Python."""

import os
import random
from collections import defaultdict
from random import random as uniform

import numpy as np
import pandas as pd
import pytest

from sum21lib import STICK, Blackjack, InputError, Sum21, make_game, train, train_seeds
from sum21lib.control import learners

GAME = Sum21()
SHARED = np.random.default_rng()


def q_learning(game, episodes, alpha, gamma, epsilon=0.3):
    Q = defaultdict(lambda: [0.0, 0.0])
    for _ in range(episodes):
        state, done = game.deal(), False
        while not done:
            greedy = int(Q[state][1] > Q[state][0])
            action = random.randrange(2) if random.random() < epsilon else greedy
            after, reward, done = game.step(state, action)
            target = reward + gamma * max(Q[after]) * (not done)
            Q[state][action] += alpha * (target - Q[state][action])
            state = after
        yield Q


def as_array(Q, shape=(10, 21, 2), offset=1):
    array = np.zeros(shape)
    for (d, p), values in Q.items():
        if 1 <= d <= 10 and 1 <= p <= 21:
            array[d - offset, p - offset] = values
    return array


def as_frame(Q):
    rows = [(d + 1, p + 1, *as_array(Q)[d, p]) for d, p in np.ndindex(10, 21)]
    return pd.DataFrame(rows, columns=["dealer", "player", "stick", "hit"])


FORMS = {
    "array": as_array,
    "padded at the start": lambda Q: as_array(Q, (11, 22, 2), 0),
    "padded at the end": lambda Q: as_array(Q, (11, 22, 2)),
    "roomy": lambda Q: as_array(Q, (32, 32, 2), 0),
    "actions first": lambda Q: as_array(Q).transpose(2, 1, 0),
    "lists": lambda Q: as_array(Q).tolist(),
    "flat": lambda Q: as_array(Q).reshape(-1, 2),
    "triples": lambda Q: {(*s, a): Q[s][a] for s in Q for a in (0, 1)},
    "pairs": lambda Q: {(s, a): Q[s][a] for s in Q for a in (0, 1)},
    "words": lambda Q: {s: {"Hit": Q[s][1], "Stick": Q[s][0]} for s in Q},
    "player first": lambda Q: {s[::-1]: Q[s] for s in Q},
    "from zero": lambda Q: {(d - 1, p - 1): Q[d, p] for d, p in Q},
    "frame": as_frame,
}


@pytest.mark.parametrize("episodes", [20, 2000])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_table_reads_the_same(form, episodes):
    def learn(game, episodes):
        *_, Q = q_learning(game, episodes, 0.1, 1)
        return FORMS[form](Q)

    expected = train(GAME, q_learning, episodes=episodes).q
    assert expected.any()
    np.testing.assert_array_equal(train(GAME, learn, episodes=episodes).q, expected)


def test_a_learner_that_yields_gets_a_curve():
    run = train(GAME, q_learning, episodes=1000, alpha=0.05)
    assert run.checkpoints.tolist() == train(GAME, "td0", episodes=1000).checkpoints.tolist()
    np.testing.assert_array_equal(
        run.history[8], train(GAME, q_learning, episodes=100, alpha=0.05).q
    )
    used = {name: value for name, value in run.settings.in_use().items() if value is not None}
    assert used == {"episodes": 1000, "alpha": 0.05, "epsilon": 0.3}
    assert 1000 < run.visits.sum() < 2000
    assert train(Blackjack(), q_learning, episodes=20_000).regret < 0.15


@pytest.mark.parametrize("offset", [0, 1])
def test_a_padded_table_with_random_first_values_is_read_in_place(offset):
    def learn(game, episodes, rng):
        Q = rng.random((11, 22, 2)) / 10
        for _ in range(episodes):
            dealer, player = state = game.deal()
            Q[dealer - offset, player - offset, STICK] += 1 + game.step(state, STICK)[1] ** 2
        return Q

    run = train(GAME, learn, episodes=30)
    np.testing.assert_array_equal(run.q > 1, run.visits > 0)


def test_random_first_values_without_a_seed_are_read_from_a_curve_or_else_refused():
    def yields(game, episodes):
        Q = np.random.default_rng().random((11, 22, 2)) / 10
        for _ in range(episodes):
            state = game.deal()
            Q[state][STICK] += 1 + game.step(state, STICK)[1] ** 2
            yield Q

    run = train(GAME, yields, episodes=100)
    np.testing.assert_array_equal(run.q > 1, run.visits > 0)
    with pytest.raises(InputError, match="parameter `rng`"):
        train(GAME, lambda game, episodes: [*yields(game, episodes)][-1], episodes=100)


def test_a_policy_alone_is_scored_without_an_error_in_q():
    def learn(game, episodes):
        game.step(game.deal(), STICK)
        return dict.fromkeys(game.states, STICK)

    run = train(GAME, learn)
    assert (run.wrong_cells, run.settings.episodes) == (57, 1)
    assert np.isnan(run.mse)


def test_a_seed_fixes_the_generators_that_exist_in_every_process():
    def learn(game, episodes, rng):
        game.step((1, 1), STICK)
        draws = [random.random(), uniform(), np.random.rand(), SHARED.random(), rng.random()]  # noqa: NPY002
        return {(1, total): [draw, 0] for total, draw in enumerate([*draws, os.getpid()], 1)}

    before = random.getstate()
    runs, alone = train_seeds(GAME, learn, seeds=3), train(GAME, learn, seed=2)
    assert random.getstate() == before
    draws = runs.each("q")[:, 0, :6, 0]
    np.testing.assert_array_equal(draws[2, :5], alone.q[0, :5, 0])
    assert len(np.unique(draws[:, :5])) == 15
    assert os.getpid() not in draws[:, 5]


@pytest.mark.parametrize(
    ("learn", "message"),
    [
        (lambda game, episodes: game.step(game.deal(), 2), r"line \d+ .*0 to stick"),
        (lambda game, episodes: game.step((3, 22), 1), r"\(3, 22\) is not a state"),
        (lambda game, episodes: {}[1], r"test_learners.py, line \d+ .*KeyError"),
        (lambda game, episodes: game.mdp, "no attribute 'mdp'"),
        (lambda game, episodes: None, "must return or yield"),
        (lambda game, episodes: np.zeros((10, 21, 2)), "never called game.step"),
        (lambda game, episodes: game.step((1, 1), 0) and np.zeros(7), "cannot read the table"),
        (lambda game, episodes, beta: None, "takes beta"),
    ],
)
def test_a_faulty_learner_gets_one_message(learn, message):
    with pytest.raises(InputError, match=message):
        train_seeds(GAME, learn, seeds=2)


def test_seeding_leaves_other_generators_alone():
    def learn(game, episodes):
        game.step((1, 1), STICK)
        return {(1, 1): [np.random.default_rng().random(), random.Random().random()]}

    first, again = (train(GAME, learn).q[0, 0] for _ in range(2))
    assert (first != again).all()


def test_an_episode_without_end_is_stopped(monkeypatch):
    monkeypatch.setattr(learners, "MAX_EPISODE_STEPS", 100)
    treadmill = make_game({0: {0: [(1.0, 0, 1.0)]}}, gamma=0.9)
    with pytest.raises(InputError, match="need never end"):
        train(treadmill, lambda game, episodes: [game.step(0, 0) for _ in range(200)])


def test_a_setting_that_the_learner_cannot_take_is_refused():
    with pytest.raises(InputError, match="sets its own alpha"):
        train(GAME, lambda game, episodes: None, alpha=0.1)
