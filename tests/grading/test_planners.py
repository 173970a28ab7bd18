"""Value iteration and policy iteration, as people write them, against our solver."""

import threading
from functools import partial

import gymnasium
import numpy as np
import pytest

from sum21lib import InputError, check_method
from sum21lib.games.catalogue import find_game
from sum21lib.grading import planner_calls

LAKE, CLIFF = find_game("FrozenLake-v1"), find_game("CliffWalking-v1")
FIRM_LAKE = gymnasium.make("FrozenLake-v1", is_slippery=False)
FIRM_TABLE = gymnasium.make("FrozenLake-v1", is_slippery=False).unwrapped.P


def check(plan, game=LAKE, **parameters):
    return check_method(plan, "value-iteration", game=game, **parameters)


def backup(P, V, s, gamma, masks=True):
    return [
        sum(p * (r + (0 if done and masks else gamma * V[t])) for p, t, r, done in P[s][a])
        for a in P[s]
    ]


def iterate(P, gamma, theta=1e-9, sweeps=10**6, masks=True, size=abs, dtype=float, start=0):
    """V, a policy and Q."""
    V = np.full(len(P), start, dtype)
    for _ in range(sweeps):
        delta = 0
        for s in P:
            old, V[s] = V[s], max(backup(P, V, s, gamma, masks))
            delta = max(delta, size(V[s] - old))
        if delta < theta:
            break
    Q = np.array([backup(P, V, s, gamma, masks) for s in P])
    return V, Q.argmax(axis=1), Q


def policy_iteration(P, nS, nA, discount_factor=1.0, tol=1e-3, rounds=10**6):
    policy, V = np.zeros(nS, int), np.zeros(nS)
    for _ in range(rounds):
        delta = tol
        while delta >= tol:
            old = V
            V = np.array([backup(P, old, s, discount_factor)[policy[s]] for s in range(nS)])
            delta = np.abs(V - old).max()
        better = np.array([np.argmax(backup(P, V, s, discount_factor)) for s in range(nS)])
        if (better == policy).all():
            break
        policy = better
    return np.eye(nA)[policy], V


def answering(form):
    return lambda env, gamma: form(*iterate(env.unwrapped.P, gamma))


def ties_of(Q):
    return Q.max(axis=1, keepdims=True) - 1e-7 <= Q


RIGHT = {
    "all three": answering(lambda V, policy, Q: (policy, Q, V, 17, [0.1, 0.01])),
    "lists": answering(lambda V, policy, Q: [V.tolist(), policy.tolist()]),
    "as the map": answering(lambda V, policy, Q: (V.reshape(4, -1), policy.reshape(4, -1))),
    "dictionaries": answering(lambda V, policy, Q: (dict(enumerate(V)), dict(enumerate(policy)))),
    "pairs": answering(lambda V, policy, Q: dict(np.ndenumerate(Q))),
    "by name": answering(lambda V, policy, Q: {"V": V, "policy": policy, "sweeps": 3}),
    "a function": answering(lambda V, policy, Q: lambda s: policy[s]),
    "last of ties": answering(lambda V, policy, Q: 3 - ties_of(Q)[:, ::-1].argmax(axis=1)),
    "shared ties": answering(lambda V, policy, Q: ties_of(Q) / ties_of(Q).sum(1, keepdims=True)),
    "lists of ties": answering(
        lambda V, policy, Q: {s: np.flatnonzero(row).tolist() for s, row in enumerate(ties_of(Q))}
    ),
    "rounded": answering(lambda V, policy, Q: V.round(2)),
    "old gym": lambda env, y=0.8: iterate({s: env.env.P[s] for s in range(env.nS)}, y),
    "a model": lambda model, gamma, theta, max_iterations: iterate(
        model, gamma, theta, max_iterations
    ),
    "loose threshold": lambda env: iterate(env.P, 0.95, theta=0.01),
    "loose threshold, policy": lambda env: iterate(env.P, 0.9, theta=0.05)[1],
    "loose, from ones": lambda P, gamma: iterate(P, gamma, theta=0.01, start=1),
    "few sweeps": lambda env, gamma=0.99: iterate(env.P, gamma, sweeps=30),
    "too few by default": lambda P, gamma, n_iter=2: iterate(P, gamma, sweeps=n_iter),
    "single precision": lambda P, gamma: iterate(P, gamma, 1e-6, dtype=np.float32),
    "no discount": lambda P: iterate(P, 1),
    "policy iteration": policy_iteration,
}


@pytest.mark.parametrize("game", [LAKE, CLIFF], ids=lambda game: game.name)
@pytest.mark.parametrize("form", RIGHT)
def test_a_right_planner_passes(form, game):
    assert (result := check(RIGHT[form], game)), result


def test_the_summary_says_what_was_compared_and_the_discount_that_is_built_in():
    def plan(env):
        return iterate(env.P, 0.937)[:2]

    result = check_method(plan, "policy-iteration")
    assert result
    assert all(x in result.summary for x in ("values and policy", "FrozenLake-v1", "γ = 0.937"))
    assert check(plan, gamma=0.9).verdict == "failed"


@pytest.mark.parametrize("game", ["sum21", "windy-gridworld", "Blackjack-v1"])
def test_a_game_without_p_is_given_one(game):
    def plan(env, gamma=0.5):
        assert env.observation_space.n == len(env.P)
        return iterate(env.P, gamma, 1e-6, masks=False)

    assert check(plan, game)


def test_ignoring_done_fails_only_where_it_matters():
    def plan(P, gamma):
        return iterate(P, gamma, masks=False)[0]

    assert check(plan)
    result = check(plan, CLIFF)
    assert result.verdict == "failed"
    numbers, cause = result.evidence
    assert all(x in numbers for x in ("state 0", "-10", "-7.71232", "37 of the 37"))
    assert "`done`" in cause


@pytest.mark.parametrize(
    ("plan", "game", "line"),
    [
        (lambda P, gamma=0.99: iterate(P, 1)[0], LAKE, "optimum for γ = 1, not 0.99"),
        (lambda P, gamma: iterate(P, gamma, size=float), CLIFF, "its value is -1, where -7.7"),
        (lambda P, gamma: iterate(P, gamma, dtype=int), LAKE, "where 0.0688909 is expected"),
        (lambda P: iterate(P, 0.9, sweeps=1), LAKE, "In state"),
        (partial(policy_iteration, rounds=2), LAKE, "In state 0"),
        (answering(lambda V, policy, Q: (V, Q.argmin(axis=1))), LAKE, "how it reads the policy"),
        (answering(lambda V, policy, Q: Q.argmin(axis=1)), CLIFF, "it takes action 0, worth"),
        (answering(lambda V, policy, Q: (V, Q * 0.9)), LAKE, "its value of action 0 is"),
        (answering(lambda V, policy, Q: (0 * V, policy)), LAKE, "its value is 0, where"),
        (answering(lambda V, policy, Q: (V, 0 * policy)), LAKE, "it takes action 0, worth"),
        (lambda P, gamma: iterate(P, gamma, 0.01, masks=False), CLIFF, "where `done` is true"),
        (answering(lambda V, policy, Q: V + np.inf), LAKE, "its value is inf"),
        (answering(lambda V, policy, Q: V + 0.02), LAKE, "its value is 0.0888909"),
    ],
)
def test_a_wrong_planner_fails_with_numbers(plan, game, line):
    result = check(plan, game)
    assert result.verdict == "failed"
    assert line in " ".join(result.evidence)


def test_a_helper_that_reads_the_scripts_environment_gets_our_game():
    assert check(lambda env: iterate(FIRM_LAKE.unwrapped.P, 0.9))
    assert FIRM_LAKE.unwrapped.P == FIRM_TABLE


@pytest.mark.parametrize(
    ("plan", "reason"),
    [
        (lambda env: env.rewards, "stopped at test_planners.py, line"),
        (lambda env, R: None, "takes R, which is none of"),
        (lambda gamma: None, "takes neither env nor P"),
        (lambda P: print(P[0]), "returns no values or policy for the 16 states"),
        (lambda env: iterate(FIRM_TABLE, 0.9), "never reads the table"),
        (lambda P: P[0] and iterate(FIRM_TABLE, 0.9), "a table of outcomes of its own"),
        (dict, "is a class"),
    ],
)
def test_our_own_trouble_is_no_failure(plan, reason, capsys):
    result = check(plan)
    assert result.verdict == "could not check"
    assert reason in result.summary
    assert not capsys.readouterr().out


def test_a_planner_that_never_returns_is_stopped(monkeypatch):
    monkeypatch.setattr(planner_calls, "SECONDS", 0.2)
    threads = threading.active_count()
    result = check(lambda P: iterate(P, 1, sweeps=10**12, masks=False), CLIFF)
    assert result.verdict == "could not check"
    assert "0.2 seconds" in result.summary and "test_planners.py, line" in result.summary
    assert threading.active_count() <= threads


def test_a_game_without_a_table_is_refused():
    wrapped = gymnasium.wrappers.ClipReward(gymnasium.make("FrozenLake-v1"), 0, 0.5)
    with pytest.raises(InputError, match="needs a table of outcomes"):
        check(policy_iteration, wrapped)
