"""Exact solving beside QuantEcon, in CPU seconds. Needs `pip install quantecon`.

python benchmarks/solving.py [STATES ...]

Both start from a finished table and return values and a policy. QuantEcon is asked for values
within 1e-9, by each of its three methods, and takes no γ of 1. It takes the first of equally good
actions, so our search for those that end the game soonest is timed apart.
"""

import sys
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import isqrt
from multiprocessing import get_context
from typing import Any

import numpy as np
from quantecon.markov import DiscreteDP
from scipy.sparse import csr_matrix

from sum21lib.mdp import MDP, TERMINAL, Game, solve
from sum21lib.support.blas import one_blas_thread

METHODS = ("modified_policy_iteration", "value_iteration", "policy_iteration")
PATIENCE = 1.5
"""A method is stopped once it has taken so many times as long as the fastest before it."""


def table(probability: Any, after: Any, reward: Any) -> MDP:
    probability, after, reward = map(
        np.ascontiguousarray, np.broadcast_arrays(probability, after, reward)
    )
    return MDP(probability, after, reward, np.eye(1, len(after))[0], (len(after),), 0.99)


def grid(states: int, slip: float = 0.1, goal: float = 1.0) -> MDP:
    """Each step costs 1, and may slip to either side. The goal lies that far along the diagonal."""
    side = isqrt(states)
    ways = np.array([(-1, 0), (0, 1), (1, 0), (0, -1)])[(np.arange(4)[:, None] + [-1, 0, 1]) % 4]
    places = (np.argwhere(np.ones((side, side)))[:, None, None] + ways).clip(0, side - 1)
    after = places @ [side, 1]
    after[after == int(goal * (side - 1)) * (side + 1)] = TERMINAL
    return table([slip, 1 - 2 * slip, slip], after, -1.0)


def chain(states: int) -> MDP:
    """Left or right, with a chance of going the other way. Each step costs 1."""
    after = (np.arange(states)[:, None, None] + [[-1, 1], [1, -1]]).clip(0)
    return table([0.9, 0.1], np.where(after == states, TERMINAL, after), -1.0)


def random_table(states: int, actions: int = 4, outcomes: int = 5) -> MDP:
    rng, shape = np.random.default_rng(states), (states, actions, outcomes)
    probability = rng.dirichlet(np.ones(outcomes), shape[:2])
    return table(probability, rng.integers(states, size=shape), rng.normal(size=shape))


def shuffled(mdp: MDP) -> MDP:
    order = np.random.default_rng(0).permutation(mdp.states)
    numbers = np.append(order.argsort(), TERMINAL)
    return table(mdp.probability[order], numbers[mdp.next_state[order]], mdp.reward[order])


TABLES: dict[str, Callable[[int], MDP]] = {
    "grid": grid,
    "icy grid, goal inside": partial(grid, slip=1 / 3, goal=0.4),
    "shuffled grid": lambda states: shuffled(grid(states)),
    "chain": chain,
    "random": random_table,
    "random, 20 outcomes": partial(random_table, outcomes=20),
}


def ours(mdp: MDP) -> tuple[float, float, Any]:
    """The seconds without the search among tied actions, those with it, and the values."""
    game = Game()
    game.mdp = replace(mdp)  # With nothing remembered.
    start = time.process_time()
    values = solve(game).values
    solve(game).q.argmax(axis=-1)
    seconds = time.process_time() - start
    solve(game).policy.sum()
    return seconds, time.process_time() - start, values


def theirs(mdp: MDP, method: str) -> tuple[float, Any]:
    """The end of the game is one more state."""
    size, pairs = mdp.states + 1, mdp.states * mdp.actions
    rows = np.append(np.arange(pairs).repeat(mdp.reward.shape[2]), pairs)
    columns = np.append(mdp.next_state % size, size - 1)
    problem = DiscreteDP(
        np.append(mdp.mean_reward, 0),
        csr_matrix((np.append(mdp.probability, 1), (rows, columns))),
        mdp.gamma,
        *np.divmod(np.arange(pairs + 1), mdp.actions),
    )
    start = time.process_time()
    values = problem.solve(method, epsilon=2e-9, max_iter=10**9).v[:-1]
    return time.process_time() - start, values


def fastest_of_theirs(mdp: MDP) -> tuple[float, str, Any]:
    found: list[tuple[float, str, Any]] = []
    waits: list[float] = []
    for method in METHODS:
        with get_context("fork").Pool(1) as process:
            start, job = time.perf_counter(), process.apply_async(theirs, (mdp, method))
            job.wait(1 + PATIENCE * min(waits) if waits else None)
            if job.ready():
                waits.append(time.perf_counter() - start)
                found.append((job.get()[0], method, job.get()[1]))
    return min(found)


def main(sizes: list[int]) -> None:
    for method in METHODS:  # Both compile off the clock.
        theirs(grid(25), method)
    for gamma in 0.99, 1:
        ours(replace(grid(20_000), gamma=gamma))
    for states in sizes:
        for name, make in TABLES.items():
            mdp = make(states)
            (seconds, in_all, values), (peer, method, expected) = ours(mdp), fastest_of_theirs(mdp)
            line = f"{name}, {mdp.states:,}: {seconds:.3f} s; {method} {peer:.3f} s; "
            line += (
                f"{peer / seconds:.1f} times, or {peer / in_all:.1f} with ties; "
                f"values differ by {abs(values - expected).max():.0e}"
            )
            if not name.startswith("random"):
                line += f"; at γ = 1, {ours(replace(mdp, gamma=1))[0]:.3f} s"
            print(line, flush=True)


if __name__ == "__main__":
    with one_blas_thread():
        main([int(float(size)) for size in sys.argv[1:]] or [10_000, 100_000, 250_000])
