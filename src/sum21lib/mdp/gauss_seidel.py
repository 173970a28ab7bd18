"""Gauss-Seidel sweeps, compiled, for tables that are too large to factorize again and again.

A sweep uses each new value at once. If it meets a state after those that the state leads to, news
crosses the whole table in one sweep, where value iteration would move it one state.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sum21lib.mdp.table import MDP, TERMINAL, Flags, Floats, Ints
from sum21lib.support.compiled import inlined, kernel

SWEEPS_PER_CHECK, CHECKS_PER_ROUND, MAX_ROUNDS = 4, 6, 100
NARROW = 50
PRECISION, ROUNDING = 1e-12, 1e-15
"""As shares of the largest value."""


class Transitions(NamedTuple):
    """[state, action, outcome]. The end is numbered after the last state."""

    probability: Floats
    next_state: NDArray[np.uint32]


class Chain(NamedTuple):
    """The steps that one policy can take, each with γ × its chance. Rows are in sweeping order."""

    states: Ints
    ends: Ints
    """Where each row's steps end."""
    after: NDArray[np.uint32]
    weights: Floats
    scales: Floats
    """1 / (1 − the weight of staying put), which takes all such steps at once."""


class Sweeper:
    """Numbers the states anew, so that neighbours lie near each other in memory."""

    def __init__(self, mdp: MDP) -> None:
        self.order, self.numbers = np.zeros(mdp.states, np.int64), np.full(mdp.states + 1, -1)
        _breadth_first(mdp.next_state, self.order, self.numbers)
        after = np.empty(mdp.next_state.shape, np.uint32)
        bandwidth = _renumber(mdp.next_state, self.order, self.numbers, after)
        self.table, self.numbers = (
            Transitions(mdp.probability[self.order], after),
            self.numbers[:-1],
        )
        # So many rounds cost about as much as one factorization, which then takes over.
        self.rounds = min(MAX_ROUNDS, 1 + bandwidth // CHECKS_PER_ROUND)
        self.is_narrow = bandwidth < NARROW

    def evaluate(
        self, policy: Floats, rewards: Floats, gamma: float, guess: Floats
    ) -> Floats | None:
        """Solve v = r + γPv as nearly as rounding allows; None if sweeps are too slow for it."""
        policy, rewards, values = policy[self.order], rewards[self.order], guess[self.order]
        chain = self._chain(policy, gamma)
        for _ in range(self.rounds):
            if _settle(chain, rewards, values, _enough(gamma), leap=True):
                return values[self.numbers]
            if chain.ends[-1] <= len(values):  # With no branching, factorizing is quick.
                break
        return None

    def look_ahead(
        self,
        policy: Floats,
        rewards: Floats,
        gamma: float,
        values: Floats,
        margins: Callable[[Floats], Floats],
    ) -> tuple[Floats, Floats]:
        """A better policy and values, by modified policy iteration (Puterman, 1994, section 6.5).

        A forbidden pair has a reward of −∞. Without a discount the values must rise steadily from
        below, or a loop that pays nothing could look better than it is. So they then take no leaps.
        """
        policy, rewards = policy[self.order], rewards[self.order]
        padded, finite = np.append(values[self.order], 0), np.nan_to_num(rewards, neginf=0)
        values = padded[:-1]
        for _ in range(self.rounds):
            how = self.table, rewards, gamma, margins(values), policy, padded
            if _improve(*how, -1) + _improve(*how, 1) == 0:
                break
            paid = np.einsum("sa,sa->s", policy, finite)
            _settle(self._chain(policy, gamma), paid, values, _enough(gamma), leap=gamma < 1)
        return policy[self.numbers], values[self.numbers]

    def _chain(self, policy: Floats, gamma: float) -> Chain:
        size, steps = len(policy), np.count_nonzero(policy) * self.table.probability.shape[2]
        rows = np.empty((2, size), np.int64)
        chain = Chain(rows[0], rows[1], np.empty(steps, np.uint32), np.empty(steps), np.empty(size))
        _downstream_first(self.table, policy, chain.states, np.arange(size + 1) == size)
        _list_steps(self.table, policy, gamma, chain)
        return chain


def _enough(gamma: float) -> float:
    """The change that leaves an error under PRECISION."""
    return max(PRECISION * (1 - gamma), ROUNDING)


def _settle(chain: Chain, rewards: Floats, values: Floats, precision: float, leap: bool) -> bool:
    """One round of sweeps. True if the values have stopped changing, as a share of the largest.

    The sweeps work on a correction to the values, in which rounding hides far less.
    """
    residual, correction, added, change = np.zeros((4, len(values)))
    is_fresh = True
    for _ in range(CHECKS_PER_ROUND):
        if is_fresh:
            _sweep(chain, rewards * chain.scales, values, residual)
            residual -= values
            correction[:], added[:], change[:], is_fresh = 0, 0, 0, False
        for _ in range(SWEEPS_PER_CHECK):
            _sweep(chain, residual, correction, correction)
        largest, ratio, askew = _add_correction(values, correction, added, change)
        if largest <= precision:
            return True
        if leap and 0 < ratio < 1 and askew < 0.1 * (1 - ratio) ** 2:
            values += change * (ratio / (1 - ratio))  # The rest of the geometric series.
            is_fresh = True
    return False


@kernel
def _add_correction(
    values: Floats, correction: Floats, added: Floats, change: Floats
) -> tuple[float, float, float]:
    """Add what is new in the correction, and keep that as `change`.

    Returns its largest share of the values, its size beside the last change, and how far its
    shape differs from that one's, as the squared sine of their angle.
    """
    largest, size, old, both, new = 0.0, 1.0, 0.0, 0.0, 0.0
    for s in range(len(values)):
        step = correction[s] - added[s]
        old, both, new = old + change[s] ** 2, both + change[s] * step, new + step**2
        values[s] += step
        added[s], change[s] = correction[s], step
        largest, size = max(largest, abs(step)), max(size, abs(values[s]))
    return largest / size, both / old, 1 - both / old * both / new


@kernel
def _sweep(chain: Chain, rewards: Floats, values: Floats, new: Floats) -> None:
    """`new` may be `values` itself."""
    step = np.uint64(0)
    for row in range(len(chain.states)):
        state = np.uint64(chain.states[row])
        total = rewards[state]
        while step < np.uint64(chain.ends[row]):
            total += chain.weights[step] * values[chain.after[step]]
            step += np.uint64(1)
        new[state] = total


@kernel
def _improve(
    table: Transitions,
    rewards: Floats,
    gamma: float,
    margin: Floats,
    policy: Floats,
    values: Floats,
    way: int,
) -> int:
    """v(s) ← the best q(s, a), for each state in turn. Returns how many change their action."""
    (states, actions, outcomes), changed = table.probability.shape, 0
    for turn in range(states):
        s = np.uint64(turn if way > 0 else states - 1 - turn)
        best, best_q, own, own_q = 0, -np.inf, 0, -np.inf
        for a in range(actions):
            if rewards[s, a] > -np.inf:
                ahead = 0.0
                for k in range(outcomes):
                    ahead += table.probability[s, a, k] * values[table.next_state[s, a, k]]
                q = rewards[s, a] + gamma * ahead
                best, best_q = (a, q) if q > best_q else (best, best_q)
                own, own_q = (a, q) if policy[s, a] else (own, own_q)
        if best_q > own_q + margin[s]:
            policy[s, own], policy[s, best], own_q = 0, 1, best_q
            changed += 1
        if own_q > -np.inf:
            values[s] = own_q
    return changed


@kernel
def _breadth_first(next_state: Ints, order: Ints, numbers: Ints) -> None:
    """Fill `order` with the old number of each state, and `numbers` with the new."""
    done, found, numbers[TERMINAL] = 0, 0, len(order)
    for root in range(len(order)):
        if numbers[root] < 0:
            order[found], numbers[root], found = root, found, found + 1
        while done < found:
            for after in next_state[order[done]].flat:
                if numbers[after] < 0:
                    order[found], numbers[after], found = after, found, found + 1
            done += 1


@kernel
def _renumber(next_state: Ints, order: Ints, numbers: Ints, new: NDArray[np.uint32]) -> int:
    """Returns the longest step between two states, in their new numbers."""
    longest = 0
    for s in range(len(order)):
        for a in range(new.shape[1]):
            for k in range(new.shape[2]):
                new[s, a, k] = after = numbers[next_state[order[s], a, k]]
                longest = max(longest, abs(after - s) if after < len(order) else 0)
    return longest


@kernel
def _downstream_first(table: Transitions, policy: Floats, order: Ints, seen: Flags) -> None:
    """Follow the likeliest steps from each state, and list every such path from its end back."""
    found = 0
    for root in range(len(order)):
        s, first = root, found
        while not seen[s]:
            order[found], seen[s], found = s, True, found + 1
            s = _likeliest_step(table, policy, s)
        for at in range((found - first) // 2):
            order[first + at], order[found - 1 - at] = order[found - 1 - at], order[first + at]


@inlined
def _likeliest_step(table: Transitions, policy: Floats, s: int) -> int:
    likeliest: Any = s
    highest = 0.0
    for a in range(policy.shape[1]):
        for k in range(table.probability.shape[2] if policy[s, a] else 0):
            chance, after = policy[s, a] * table.probability[s, a, k], table.next_state[s, a, k]
            if chance > highest and after != s:
                likeliest, highest = np.int64(after), chance
    return likeliest


@kernel
def _list_steps(table: Transitions, policy: Floats, gamma: float, chain: Chain) -> None:
    steps = 0
    for row, s in enumerate(chain.states):
        first, staying = steps, 0.0
        for a in range(policy.shape[1]):
            for k in range(table.probability.shape[2] if policy[s, a] else 0):
                after = table.next_state[s, a, k]
                weight = gamma * policy[s, a] * table.probability[s, a, k]
                if after == s:
                    staying += weight
                elif after < len(policy) and weight:
                    chain.after[steps], chain.weights[steps], steps = after, weight, steps + 1
        chain.ends[row] = steps
        chain.scales[s] = 1 / (1 - staying) if staying < 1 else 0  # Idling pays nothing.
        for step in range(first, steps):
            chain.weights[step] *= chain.scales[s]
