"""The one loop that runs every update rule, on a table or on a live game.

`compiling` makes a copy of it for each method, in which `update` and `refresh` are that method's.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from sum21lib.control.memory import Agent, Trajectory, greedy
from sum21lib.control.schedules import BY_DOUBT, Schedule, epsilon_in, update_mean, weigh_starts
from sum21lib.control.simulator import Alias, Simulator
from sum21lib.mdp import Floats, Ints
from sum21lib.mdp.table import Flags

RENEWALS = 200
"""How often in a run ε and the exploring starts are renewed."""

update: Any = None
refresh: Any = None


class Checkpoints(NamedTuple):
    """The state of learning after each of `episodes`, whose last entry ends the run."""

    episodes: Ints
    q: Floats
    reward: Floats
    """The total since the previous checkpoint."""
    steps: Floats
    """Likewise."""
    mean: Floats
    """Q at the last renewal, or its running mean."""
    in_play: Flags


def choose(Q: Floats, s: int, epsilon: float, rng: Generator) -> int:
    """ε-greedy. One draw serves: it is uniform below ε and above, so it also picks the action."""
    u = rng.random()
    if u < epsilon:
        return int(u / epsilon * Q.shape[1])
    best, ties = greedy(Q, s), 0
    for a in range(Q.shape[1]):
        ties += Q[s, a] == Q[s, best]
    if ties > 1:  # Always taking the first, an empty table might never meet a reward.
        for _ in range(min(int((u - epsilon) / (1 - epsilon) * ties), ties - 1)):
            value, best = Q[s, best], best + 1
            while Q[s, best] != value:
                best += 1
    return best


def play(
    agent: Agent,
    own: Any,
    game: Simulator,
    episode: Trajectory,
    first_epsilon: float,
    epsilon: float,
    rng: Generator,
) -> tuple[int, float]:
    """Play and learn from one episode that starts in S[0]. Returns its length and total reward."""
    S, A, R = episode
    terminal = agent.Q.shape[0] - 1
    s: Any = np.uint32(S[0])
    t, total = 0, 0.0
    refresh(agent, own, s)
    a: Any = np.uint32(choose(agent.Q, s, epsilon_in(agent.N, s, first_epsilon), rng))
    A[0] = a
    while True:
        s, reward, truncated = game.step(s, a, rng)
        S[t + 1], R[t + 1], total = s, reward, total + reward
        if s == terminal:  # A call of its own, so that the rule is compiled for the end too.
            A[t + 1] = 0
            update(agent, own, episode, t, True, 0.0, rng)
            return t + 1, total
        refresh(agent, own, s)
        chance, over = epsilon_in(agent.N, s, epsilon), truncated or t + 2 == len(S)
        A[t + 1] = a = np.uint32(choose(agent.Q, s, chance, rng))
        update(agent, own, episode, t, over, chance, rng)
        t += 1
        if over:
            return t, total


def weight_of_past(schedule: Schedule, before: int, done: int) -> float:
    """The weight of the first `before` episodes in the mean of Q after `done`."""
    return (before / done) ** schedule.averaging if schedule.averaging and before > 0 else 0.0


def learn(
    agent: Agent,
    own: Any,
    game: Simulator,
    schedule: Schedule,
    starts: Alias,
    episode: Trajectory,
    log: Checkpoints,
    done: int,
    most_steps: int,
    rng: Generator,
) -> int:
    """Go on from `done` episodes for about `most_steps`. Returns how many are done then."""
    episodes = log.episodes[-1]
    period = max(episodes // RENEWALS, len(agent.Q) if schedule.starts or schedule.averaging else 1)
    checkpoint = steps = 0
    while done < episodes and steps < most_steps:
        while log.episodes[checkpoint] <= done:
            checkpoint += 1
        renewed = done - done % period
        if done == renewed and (schedule.starts == BY_DOUBT or schedule.averaging):
            update_mean(log.mean, log.mean, agent.Q, weight_of_past(schedule, done - period, done))
            if schedule.starts == BY_DOUBT:
                weigh_starts(starts, schedule.long, log.mean, agent.N, log.in_play)
        epsilon = schedule.epsilon * (1 - renewed / episodes) ** schedule.fading
        first_epsilon = 1.0 if schedule.starts else epsilon

        stop, reward = min(renewed + period, log.episodes[checkpoint]), log.reward[checkpoint]
        before = steps
        while done < stop and steps < most_steps:
            episode.S[0] = game.begin(starts, rng)
            length, total = play(agent, own, game, episode, first_epsilon, epsilon, rng)
            done, steps, reward = done + 1, steps + length, reward + total

        log.reward[checkpoint] = reward
        log.steps[checkpoint] += steps - before
        if done == log.episodes[checkpoint]:
            for s in range(log.q.shape[1]):
                refresh(agent, own, s)
            update_mean(
                log.q[checkpoint], log.mean, agent.Q, weight_of_past(schedule, renewed, done)
            )
    return done
