"""Learners as they are written for Gymnasium: functions of `env`, and agent classes."""

import random
from collections import defaultdict, namedtuple

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from sum21lib import STICK, InputError, Sum21, predict, replay, sweep, train, train_seeds
from sum21lib.control.learners import GameProxy, tables_from
from sum21lib.control.settings import Settings
from sum21lib.games.catalogue import find_game
from sum21lib.gym import as_game
from sum21lib.replays import Hand

CLIFF, TAXI = (
    find_game("CliffWalking-v1"),
    find_game(max(name for name in gymnasium.registry if name.startswith("Taxi"))),
)
GLOBAL = gymnasium.make("FrozenLake-v1")


def choose(row, epsilon):
    return random.randrange(len(row)) if random.random() < epsilon else int(np.argmax(row))


def fill(env, Q, episodes, alpha=0.5, gamma=0.9, epsilon=0.2):
    for _ in range(episodes):
        (state, _), over = env.reset(), False
        while not over:
            action = choose(Q[state], epsilon)
            after, reward, terminated, truncated, _ = env.step(action)
            target = reward if terminated else reward + gamma * max(Q[after])
            Q[state][action] += alpha * (target - Q[state][action])
            state, over = after, terminated or truncated
    return Q


def zeros(env):
    return np.zeros((env.observation_space.n, env.action_space.n))


def rows(actions):
    return defaultdict(lambda: np.zeros(actions))


def plain_learner(game, episodes):
    """The same learner in our own interface, which the others must equal."""
    Q = rows(game.actions)
    for _ in range(episodes):
        state = game.deal()
        for _ in range(game.time_limit or 10**6):
            action = choose(Q[state], 0.2)
            after, reward, done = game.step(state, action)
            target = reward if done else reward + 0.9 * max(Q[after])
            Q[state][action] += 0.5 * (target - Q[state][action])
            state = after
            if done:
                break
    return Q


def old_gym(env, n_episodes):
    Q = zeros(env)
    for _ in range(n_episodes):
        state, done = env.reset(), False
        while not done:
            action = choose(Q[state], 0.2)
            after, reward, done, info = env.step(action)
            ended = done and not info.get("TimeLimit.truncated")
            target = reward if ended else reward + 0.9 * max(Q[after])
            Q[state, action] += 0.5 * (target - Q[state, action])
            state = after
    return Q


def in_place(environment, q_table, total_episodes):
    fill(environment, q_table, total_episodes)
    return [0.0] * total_episodes


class Agent:
    def __init__(self, moves, learning_rate=0.5, discount=0.9, eps=0.2):
        self.counts, self.table = rows(len(moves)), rows(len(moves))
        self.alpha, self.gamma, self.epsilon = learning_rate, discount, eps

    def choose_action(self, obs):
        return choose(self.table[obs], self.epsilon)

    def learn(self, s, a, r, s_, done):
        self.counts[s][a] += 1
        target = r if done else r + self.gamma * max(self.table[s_])
        self.table[s][a] += self.alpha * (target - self.table[s][a])


class Sized(Agent):
    def __init__(self, n_states, actions):
        super().__init__(range(actions))
        self.table = np.zeros((n_states, actions))


class OwnLoop:
    def __init__(self, env):
        self.env, self.q_values = env, zeros(env)

    def train(self, num_episodes):
        fill(self.env, self.q_values, num_episodes)


Result = namedtuple("Result", ["lengths", "Q"])
LEARNERS = {
    "array": lambda env, num_episodes: fill(env, zeros(env), num_episodes),
    "dictionary": lambda env, k: fill(env, rows(env.action_space.n), k),
    "episodes last": lambda lr=0.5, env=None, n_episodes=7: fill(env, zeros(env), n_episodes, lr),
    "built in": lambda env: fill(env, zeros(env), 12),
    "sizes": lambda env, nS, nA, episodes: fill(env, np.zeros((nS, nA)), episodes),
    "old gym": old_gym,
    "in place": in_place,
    "Q, stats": lambda env, episodes: (fill(env, zeros(env), episodes), {"steps": [1, 2]}),
    "rewards, Q": lambda env, episodes: [[0.0] * len(zeros(env)), fill(env, zeros(env), episodes)],
    "policy, Q": lambda env, episodes: (
        zeros(env) + 1 / env.action_space.n,
        fill(env, zeros(env), episodes),
    ),
    "N, Q": lambda env, episodes: (zeros(env) + 3, fill(env, zeros(env), episodes)),
    "named": lambda env, episodes: Result([3], fill(env, zeros(env), episodes)),
    "by key": lambda env, episodes: {"rewards": [1], "q_table": fill(env, zeros(env), episodes)},
    "agent": Agent,
    "agent with sizes": Sized,
    "agent with a loop": OwnLoop,
}


@pytest.mark.parametrize("game", [TAXI, Sum21(), find_game("Blackjack-v1")], ids=lambda g: g.name)
@pytest.mark.parametrize("form", LEARNERS)
def test_every_form_learns_the_same_table(form, game):
    run, expected = (train(game, each, episodes=12) for each in (LEARNERS[form], plain_learner))
    assert expected.q.any()
    np.testing.assert_array_equal(run.q, expected.q)
    assert run.settings.episodes == 12


def test_settings_answer_to_our_names_and_to_their_own():
    def learn(env, num_episodes=5, discount_factor=0.9, lr=0.5, eps=0.2, lambda_=0.3, n_steps=2):
        return fill(env, zeros(env), num_episodes, lr, discount_factor, eps)

    used = train(TAXI, learn, alpha=0.25, eps=0.1).settings.in_use()
    expected = {"episodes": 5, "alpha": 0.25, "epsilon": 0.1, "gamma": 0.9, "lam": 0.3, "n": 2}
    assert used == expected | {"every": None, "eps": 0.1}
    assert train(TAXI, learn, alpha=1, gamma=0).q.min() == -10
    assert train(TAXI, learn, num_episodes=2).settings.episodes == 2


def test_a_learner_in_our_interface_keeps_its_names():
    def learn(env, n, n_states=3, learning_rate=0.5):
        for _ in range(n):
            env.step(env.deal(), STICK)
        return {(1, 1): [n_states, learning_rate]}

    run = train(Sum21(), learn, episodes=4, learning_rate=0.25)
    assert (run.settings.episodes, *run.q[0, 0]) == (4, 3, 0.25)


def test_the_environment_is_gymnasiums_without_its_table():
    seen = {}

    def learn(env):
        wrapped = gymnasium.wrappers.RecordEpisodeStatistics(env)
        _, seen["info"] = wrapped.reset(seed=1)
        seen["flags"] = [wrapped.step(0)[2:4] for _ in range(200)]
        seen["env"] = env
        return zeros(env)

    proxy = GameProxy(TAXI, 0)
    list(tables_from(Settings.of(learn), proxy, 0, 0.9))
    env = seen["env"]
    assert seen["flags"] == [(False, False)] * 199 + [(False, True)]
    assert proxy.truncated
    assert seen["info"]["action_mask"].shape == (6,)
    assert (env.spec.id, env.spec.max_episode_steps) == (TAXI.name, 200)
    assert (env.observation_space, env.action_space) == (spaces.Discrete(500), spaces.Discrete(6))
    assert not hasattr(env.unwrapped, "P")


def test_a_live_game_tells_the_proxy_when_it_is_cut_short():
    proxy = GameProxy(as_game(gymnasium.make("CliffWalking-v1", max_episode_steps=2), live=True), 0)
    state = proxy.deal()
    flags = [(proxy.step(state, 0)[2], proxy.truncated) for _ in range(2)]
    assert flags == [(False, False), (True, True)]


def test_observations_and_actions_are_elements_of_the_spaces():
    class Corridor(gymnasium.Env):
        observation_space = spaces.Dict(place=spaces.MultiDiscrete([3, 2]))
        action_space = spaces.Discrete(2, start=5)

        def reset(self, *, seed=None, options=None):
            return {"place": np.array([0, 1])}, {}

        def step(self, action):
            return {"place": np.array([2, 0])}, action, True, False, {}

    def learn(env):
        first, _ = env.reset()
        last, reward, *_ = env.step(6)
        assert first in env.observation_space
        return {tuple(first["place"]): [last["place"][0], reward]}

    assert train(Corridor(), learn).q[0, 1].tolist() == [2, 6]


def test_a_seed_fixes_the_environments_generator_and_every_space():
    def learn(env):
        env.reset()
        env.step(0)
        Q = zeros(env)
        Q[:, 0] = [env.action_space.sample() for _ in Q]
        Q[:, 1] = [GLOBAL.action_space.sample() for _ in Q]
        Q[:, 2] = env.np_random.random(len(Q))
        return Q

    first, again, other = (train(CLIFF, learn, seed=seed).q for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert (first != other).any(axis=0)[:3].all()


def test_an_agent_gets_a_curve_and_the_same_run_in_a_worker():
    runs = train_seeds(CLIFF, Agent, episodes=300, seeds=2)
    assert runs[1].regret == 0
    assert len(runs.checkpoints) > 5
    np.testing.assert_array_equal(runs[1].q, train(CLIFF, Agent, episodes=300, seed=1).q)


def test_a_sarsa_agent_plays_the_action_that_it_learned_from():
    calls = []

    class Sarsa:
        def __init__(self, env, epsilon_decay):
            self.Q, self.space = zeros(env), env.action_space

        def get_action(self, state):
            return self.space.sample()

        def update(self, state, action, reward, terminated, next_state, next_action):
            calls.append((state, action, next_state, next_action))

        def decay_epsilon(self):
            calls.append("decay")

    train(TAXI, Sarsa, episodes=1, epsilon_decay=0.5)
    *steps, last = calls
    assert (len(steps), last) == (200, "decay")
    assert [step[2:] for step in steps[:-1]] == [step[:2] for step in steps[1:]]


def test_a_monte_carlo_agent_is_handed_whole_episodes():
    class Totals:
        def __init__(self, nA=9):
            self.Q = rows(nA)

        def act(self, state):
            return STICK

        def update(self, episode):
            for state, action, reward in episode:
                self.Q[state][action] += reward

    run = train(Sum21(), Totals, episodes=50)
    assert run.q.sum() == pytest.approx(50 * run.mean_reward)
    assert run.q.any()


def td_zero(policy, env, V, episodes):
    for _ in range(episodes):
        (state, _), done = env.reset(), False
        while not done:
            after, reward, done, _, _ = env.step(policy(state))
            V[state] += 0.05 * (reward + V[after] - V[state])
            state = after


def td_zero_by_cell(game, episodes, form=np.asarray):
    V = np.zeros(game.shape)
    for _ in range(episodes):
        state, done = game.deal(), False
        while not done:
            after, reward, done = game.step(state, 0)
            target = reward if done else reward + V[game.cell(after)]
            V[game.cell(state)] += 0.05 * (target - V[game.cell(state)])
            state = after
    return form(V)


@pytest.mark.parametrize("name", ["random-walk", "sum21"])
def test_prediction_may_keep_one_number_for_each_state(name):
    expected = predict(name, td_zero_by_cell, episodes=40, form=lambda V: V[..., None]).q
    assert expected.any()
    for learner in (td_zero, td_zero_by_cell):
        np.testing.assert_allclose(predict(name, learner, episodes=40).q, expected)


@pytest.mark.parametrize("form", ["episodes last", "agent"])
def test_replay_sets_them_beside_the_rule(form):
    hand = Hand(dealer=2, sums=[5, 9, 12], last_action=STICK, reward=1)
    methods = [LEARNERS[form], "q-learning"]
    changes = replay(Sum21(), hand, methods=methods).drop(columns="step")
    mine, ours = np.split(changes[["player", "action", "before"]].to_numpy(), 2)
    np.testing.assert_array_equal(mine, ours)
    with pytest.raises(InputError, match="sets its own episodes"):
        replay(Sum21(), hand, methods=[LEARNERS["built in"]])


class Mute:
    def act(self, state): ...


class Odd(Mute):
    def update(self, state, action, reward, omen): ...


class Forgetful(Mute):
    def act(self, state):
        return 0

    def update(self, state, action, reward): ...


@pytest.mark.parametrize(
    ("learn", "message"),
    [
        (lambda env, episodes, decay: env.reset(), "takes decay, .* a value as decay="),
        (lambda episodes: None, "must take a game or an env"),
        (lambda env: env.P, "no table of outcomes"),
        (lambda env: env.step(0), r"call env.reset\(\) first"),
        (lambda env: env.reset() and env.step(9), r"must be in Discrete\(4\), not 9"),
        (lambda env: env.reset() and env.step(0) and ([1.5], "log"), "cannot read the table"),
        (td_zero, "takes policy, so it predicts"),
        (Mute, "needs a method such as update"),
        (Odd, "Odd.update takes omen"),
        (Forgetful, "cannot read the table of Forgetful"),
    ],
)
def test_what_cannot_be_bound_gets_one_message(learn, message):
    with pytest.raises(InputError, match=message):
        train(CLIFF, learn, episodes=2)


def test_a_sweep_takes_a_learners_own_names(tmp_path):
    source = """
def learn(env, n_episodes, bonus, lr=0.5):
    env.reset()
    env.step(0)
    return {(1, 1): [lr, bonus]}, "log"
"""
    (tmp_path / "mine.py").write_text(source)
    rows = sweep(f"{tmp_path / 'mine.py'}:learn", lr=[0.1, 1], bonus=0, seeds=1, workers=1)
    assert rows["lr"].tolist() == rows["alpha"].tolist() == [0.1, 1]
    assert rows["mse"].nunique() == 2
    assert rows["episodes_played"].tolist() == [1, 1]
