"""The exact values of a policy, which is a [state, action] table of probabilities."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from sum21lib.mdp.table import MAX_DENSE, MDP, ROUNDING, Flags, Floats, Ints
from sum21lib.support.blas import one_blas_thread

ALWAYS_DENSE = 100
"""Up to so many states, sparse matrices cost more than they save."""
_sweepers: WeakKeyDictionary[MDP, Any] = WeakKeyDictionary()


def sweeper_of(mdp: MDP) -> Any:
    """Only large tables wait for numba to load."""
    from sum21lib.mdp.gauss_seidel import Sweeper

    if mdp not in _sweepers:
        _sweepers[mdp] = Sweeper(mdp)
    return _sweepers[mdp]


def state_values(
    mdp: MDP,
    policy: Floats,
    rewards: Floats | None = None,
    gamma: float | None = None,
    guess: Floats | None = None,
) -> Floats:
    """Solve v = r + γPv. Undiscounted play that never ends may be worth ±∞.

    The rewards by pair and γ are the table's unless they are given. A good guess saves time.
    """
    gamma = mdp.gamma if gamma is None else gamma
    paid = np.einsum("sa,sa->s", policy, mdp.mean_reward if rewards is None else rewards)
    if gamma < 1 or not (trapped := mdp.trapped(policy)).any():
        return _solve(mdp, policy, paid, gamma, guess)
    gain = _gain(mdp, policy, paid, trapped)
    losing, winning = (mdp.leads_to(flags, policy) for flags in (gain < 0, gain > 0))
    # What is left of a loop that pays nothing is worth nothing.
    settled = losing | winning | ~np.isnan(gain)
    values = _solve(mdp, policy * ~settled[:, None], paid * ~settled, gamma, guess)
    return np.select([losing, winning], [-np.inf, np.inf], values)


def values_ahead(mdp: MDP, values: Floats) -> Floats:
    """For each pair, the mean value of the next state."""
    return np.einsum("sak,sak->sa", mdp.probability, np.append(values, 0)[mdp.next_state])


def action_values(mdp: MDP, values: Floats) -> Floats:
    return mdp.mean_reward + mdp.gamma * values_ahead(mdp, values)


def reward_within(mdp: MDP, policy: Floats, steps: int) -> float:
    """The mean undiscounted reward of a dealt game's first so many steps."""
    rewards = (policy * mdp.mean_reward).sum(axis=1)
    chances = policy[..., None] * mdp.probability
    after = mdp.next_state % (mdp.states + 1)  # The end is numbered last.
    if np.count_nonzero(chances) == mdp.states:
        totals = _along_paths(after[chances > 0], rewards, steps)
    elif mdp.states <= np.clip(steps / 20, ALWAYS_DENSE, MAX_DENSE):
        totals = _by_powers(chances, after, rewards, steps)
    else:
        totals = _step_by_step(mdp.transitions(policy), rewards, steps)
    return float((mdp.start * totals).sum())


def _solve(mdp: MDP, policy: Floats, rewards: Floats, gamma: float, guess: Floats | None) -> Floats:
    if mdp.is_large:
        guess = np.zeros(mdp.states) if guess is None else guess
        if (values := sweeper_of(mdp).evaluate(policy, rewards, gamma, guess)) is not None:
            return values
    # A grid world has thousands of states, and few outcomes in each.
    if mdp.states > np.clip(40 * mdp.probability.shape[2], ALWAYS_DENSE, MAX_DENSE):
        from scipy.sparse import eye_array
        from scipy.sparse.linalg import spsolve

        return spsolve(eye_array(mdp.states) - gamma * mdp.transitions(policy), rewards)
    # A state that always ends the game is worth its reward, which shrinks the system.
    used = (policy > 0) & mdp.can_go_on
    going, values = used.any(axis=1), rewards.copy()
    size, width = int(going.sum()), mdp.states + 1
    rows = (going.cumsum() - 1)[used.nonzero()[0], None]
    chances = gamma * policy[used][:, None] * mdp.probability[used]
    places = rows * width + mdp.next_state[used] + 1  # The end takes the first column.
    step = np.bincount(places.ravel(), chances.ravel(), size * width).reshape(size, width)[:, 1:]
    with one_blas_thread():
        known = values[going] + step @ (values * ~going)
        values[going] = np.linalg.solve(np.eye(size) - step[:, going], known)
    return values


def _gain(mdp: MDP, policy: Floats, rewards: Floats, trapped: Flags) -> Floats:
    """The sign of the mean reward in each loop that has no way out, and NaN elsewhere.

    Rewards that only cancel on average have no total; such a loop counts as losing.
    """
    from scipy.sparse import eye_array
    from scipy.sparse.csgraph import connected_components
    from scipy.sparse.linalg import spsolve

    step = mdp.transitions(policy)
    _, loop = connected_components(step, connection="strong")
    here, there = step.nonzero()
    closed = trapped & ~np.isin(loop, loop[here[loop[here] != loop[there]]])
    pays, costs = (np.isin(loop, loop[flags]) for flags in (rewards > 0, rewards < 0))
    gain = np.where(closed, np.select([costs, pays], [-1, 1]), np.nan)
    for mixed in np.unique(loop[closed & pays & costs]):
        first, *others = np.flatnonzero(loop == mixed)
        lap = spsolve(eye_array(len(others)) - step[others][:, others], rewards[others])
        total = rewards[first] + (step[[first]][:, others] @ np.atleast_1d(lap)).item()
        gain[loop == mixed] = 1 if total > ROUNDING else -1
    return gain


def _along_paths(after: Ints, rewards: Floats, steps: int) -> Floats:
    """Each state's total where nothing is left to chance, in leaps that double in length."""
    after, rewards = np.append(after, len(after)), np.append(rewards, 0)
    totals = np.zeros_like(rewards)
    while steps:
        if steps % 2:
            totals = rewards + totals[after]
        after, rewards, steps = after[after], rewards + rewards[after], steps // 2
    return totals[:-1]


def _by_powers(chances: Floats, after: Ints, rewards: Floats, steps: int) -> Floats:
    """The end's row and column add up the rewards, so that one power takes all the steps."""
    size = len(rewards) + 1
    places = np.arange(size - 1)[:, None, None] * size + after
    step = np.bincount(places.ravel(), chances.ravel(), size**2).reshape(size, size)
    step[:, -1] = np.append(rewards, 1)
    with one_blas_thread():
        return np.linalg.matrix_power(step, steps)[:-1, -1]


def _step_by_step(step: Any, rewards: Floats, steps: int) -> Floats:
    totals = np.zeros_like(rewards)
    for left in range(steps, 0, -1):
        later = step @ rewards
        if left % 32 == 0 and np.abs(later - rewards).max() * left**2 < 1e-15:
            return totals + left * rewards  # Every step from here on pays the same.
        totals, rewards = totals + rewards, later
    return totals
