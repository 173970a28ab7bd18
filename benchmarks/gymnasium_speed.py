"""The figures in docs/gymnasium.md. Run: python benchmarks/gymnasium_speed.py"""

import random
import time
from typing import Any

import gymnasium
import numpy as np

from sum21lib import train
from sum21lib.gym import as_game

TAXI = f"Taxi-v{gymnasium.envs.registration.find_highest_version(None, 'Taxi')}"
ENVIRONMENTS = [
    ("FrozenLake-v1", {}),
    ("CliffWalking-v1", {}),
    (TAXI, {}),
    ("FrozenLake8x8-v1", {}),
    (TAXI, {"is_rainy": True}),
]
SEEDS, PLAIN_STEPS = 20, 100_000


def plain_q_learning(env: Any) -> float:
    """CPU seconds per step. Lists and `random` make it quicker than the usual numpy loop."""
    actions, rng = range(env.action_space.n), random.Random(0)
    q = [[0.0 for _ in actions] for _ in range(env.observation_space.n)]
    s, _ = env.reset(seed=0)
    start = time.process_time()
    for _ in range(PLAIN_STEPS):
        a = rng.choice(actions) if rng.random() < 0.1 else q[s].index(max(q[s]))
        after, reward, terminated, truncated, _ = env.step(a)
        q[s][a] += 0.1 * (reward + 0.99 * max(q[after]) * (not terminated) - q[s][a])
        s = env.reset()[0] if terminated or truncated else after
    return (time.process_time() - start) / PLAIN_STEPS


def timed(game: Any, seed: int) -> tuple[Any, float]:
    start = time.process_time()
    run = train(game, "q-learning", seed=seed)
    return run, time.process_time() - start


def main() -> None:
    train(gymnasium.make("FrozenLake-v1"), "q-learning", episodes=1)  # Loads the compiled loop.
    for name, settings in ENVIRONMENTS:
        env = gymnasium.make(name, **settings)
        runs, seconds = zip(*(timed(env, seed) for seed in range(SEEDS)), strict=True)
        ours, plain = sum(seconds) / sum(run.visits.sum() for run in runs), plain_q_learning(env)
        print(
            f"{name} {settings}: optimal in {sum(run.regret == 0 for run in runs)} of {SEEDS}, "
            f"no wrong cell in {sum(run.wrong_cells == 0 for run in runs)}, "
            f"worst regret {max(run.regret for run in runs):.5f}, {np.mean(seconds):.2f} s a run, "
            f"{ours * 1e9:.0f} ns a step against {plain * 1e9:.0f}: {plain / ours:.0f} times"
        )
        if (name, settings) in ENVIRONMENTS[:3]:
            run, used = timed(as_game(env, live=True), 0)
            step = used / run.visits.sum() * 1e6
            print(f"  live: regret {run.regret:.5f}, {used:.1f} s, {step:.0f} µs a step")


if __name__ == "__main__":
    main()
