"""Play an environment, to see whether its table tells the truth about it.

The trial finds a slip of 0.25 that is listed as 0.2, but it can miss a small error in one pair
that is rarely visited.
"""

import random
from math import isclose, log
from typing import Any

import gymnasium
import numpy as np

from sum21lib.mdp import MDP, TERMINAL, Floats
from sum21lib.support import usercode
from sum21lib.support.seeds import restoring_global_generators

STEPS, RESETS = 20_000, 2_000
FALSE_ALARM = 1e-9
"""The most that the chance can be of rejecting a true table, for its steps or for its starts."""
PRIOR_STRENGTHS = (2, 20, 200)
"""How closely each rival to the table keeps to it, as a number of imagined visits."""
STEPS_PER_PLAN, LONGEST_WALK, RANDOM_SHARE, NOVELTY_DISCOUNT = 100, 2_500, 0.02, 0.98
MAX_SWEEPS, OUTCOMES_PER_PLAN = 20, 500_000


class _Mismatch(Exception):
    """Says what the environment did."""


def disagreement(env: gymnasium.Env[Any, Any], mdp: MDP, time_limit: int | None) -> str | None:
    """What the environment does that its table does not say, if anything."""
    trial = _Trial(env, mdp, time_limit)
    core = env.unwrapped
    users_generator = core._np_random, core._np_random_seed
    try:
        with restoring_global_generators():
            trial.play()
    except _Mismatch as mismatch:
        return str(mismatch)
    except Exception as error:
        return f"it stopped at {usercode.blamed(error)}"
    finally:
        core._np_random, core._np_random_seed = users_generator
    if _refuted_row(mdp.start[None], trial.starts[None]) is not None:
        return "reset does not begin episodes with the probabilities in its table"
    width = mdp.probability.shape[2]
    row = _refuted_row(mdp.probability.reshape(-1, width), trial.counts.reshape(-1, width))
    if row is not None:
        pair = trial.named(*divmod(row, mdp.actions))
        return f"step does not follow the probabilities in its table, as for {pair}"
    return None


class _Trial:
    """Counts the outcomes of a walk that heads for the pairs that it has tried least.

    A random walk would seldom reach a distant goal, whose reward matters most.
    """

    def __init__(self, env: gymnasium.Env[Any, Any], mdp: MDP, time_limit: int | None) -> None:
        self.env, self.mdp, self.time_limit = env, mdp, time_limit
        self.starts, self.counts = np.zeros(mdp.states), np.zeros(mdp.probability.shape)
        self.novelty = np.ones((mdp.states, mdp.actions))
        """1 / (1 + the number of tries)"""
        self.ahead = np.zeros_like(self.novelty)
        """The novelty that each pair leads on to."""
        self.seen_as = np.arange(mdp.states) if mdp.seen_as is None else mdp.seen_as

    def play(self) -> None:
        """Everything is seeded, so that the verdict is the same every time."""
        random.seed(0)
        np.random.seed(0)  # noqa: NPY002
        self.env.reset(seed=0)
        for _ in range(RESETS):
            state = self.reset()
        rng, length = random.Random("trial"), 0
        for step in range(STEPS):
            if step % STEPS_PER_PLAN == 0:
                self.plan()
            if rng.random() < RANDOM_SHARE:
                action = rng.randrange(self.mdp.actions)
            else:
                action = int((self.novelty[state] + self.ahead[state]).argmax())
            length += 1
            state = self.step(state, action, length)
            if state == TERMINAL or length in (self.time_limit, LONGEST_WALK):
                state, length = self.reset(), 0

    def plan(self) -> None:
        """Value iteration on novelty. The end of an episode leads to the start of the next."""
        mdp = self.mdp
        for _ in range(np.clip(OUTCOMES_PER_PLAN // mdp.probability.size, 1, MAX_SWEEPS)):
            values = (self.novelty + self.ahead).max(axis=1)
            after = np.append(values, (mdp.start * values).sum())[mdp.next_state]
            self.ahead = NOVELTY_DISCOUNT * np.einsum("sao,sao->sa", mdp.probability, after)

    def reset(self) -> int:
        observation, _ = self.env.reset()
        state = self.number(observation)
        if state is None or not self.mdp.start[state]:
            raise _Mismatch(f"it began in state {observation}, which its table rules out")
        self.starts[state] += 1
        return state

    def step(self, state: int, action: int, length: int) -> int:
        observation, reward, terminated, truncated, _ = self.env.step(action)
        mdp, pair = self.mdp, (state, action)
        seen = TERMINAL if terminated else self.number(observation)
        as_limited = terminated or bool(truncated) == (length == self.time_limit)
        matches = [
            (abs(reward - mdp.reward[pair][k]), k, after)
            for k, after in enumerate(mdp.next_state[pair].tolist())
            if seen == (after if after == TERMINAL else self.seen_as[after])
            and mdp.probability[pair][k]
            and isclose(reward, mdp.reward[pair][k], rel_tol=1e-5, abs_tol=1e-8)
        ]
        if not (as_limited and matches):
            raise _Mismatch(f"{self.named(*pair)} did something that P leaves out")
        _, outcome, after = min(matches)
        self.counts[pair][outcome] += 1
        self.novelty[pair] /= 1 + self.novelty[pair]
        return after

    def number(self, observation: Any) -> int | None:
        if len(self.mdp.shape) == 1:
            return int(observation) if 0 <= observation < self.mdp.states else None
        return int(np.ravel_multi_index(observation, self.mdp.shape))

    def named(self, state: int, action: int) -> str:
        cell = tuple(map(int, np.unravel_index(self.seen_as[state], self.mdp.shape)))
        return f"action {action} in state {cell[0] if len(cell) == 1 else cell}"


def _refuted_row(chances: Floats, counts: Floats) -> int | None:
    """If the counts refute the table, the row that does most to.

    Under a true table, a rival's likelihood ratio is a martingale of mean 1, however the walk
    was steered. So it passes x with a chance of at most 1 / x (Ville's inequality). The rivals
    doubt one row, all rows, or together the rows that have the same probabilities, which finds
    a small fault that is spread over a large table.
    """
    rows = np.flatnonzero(counts.any(axis=1))
    order = np.argsort(-chances[rows], axis=1, kind="stable")
    chances, counts = (np.take_along_axis(each[rows], order, axis=1) for each in (chances, counts))
    _, firsts, kinds = np.unique(chances.round(12), axis=0, return_index=True, return_inverse=True)
    pooled = np.zeros((len(firsts), counts.shape[1]))
    np.add.at(pooled, kinds.ravel(), counts)
    singly, together = _log_ratios(chances, counts), _log_ratios(chances[firsts], pooled)
    ratios = np.column_stack([singly, together, singly.sum(axis=1)])
    if ratios.max() < log(ratios.size / FALSE_ALARM):
        return None
    return int(rows[singly.max(axis=0).argmax()])


def _log_ratios(chances: Floats, counts: Floats) -> Floats:
    """[rival, row]: how much better a Dirichlet prior about the row predicts it than the row."""
    from scipy.special import gammaln

    chances = np.where(chances > 0, chances, 1)  # The padding has no counts, and cancels out.
    strengths = np.array(PRIOR_STRENGTHS)[:, None]
    prior = strengths[..., None] * chances
    outcomes = gammaln(prior + counts) - gammaln(prior) - counts * np.log(chances)
    return outcomes.sum(axis=2) + gammaln(strengths) - gammaln(strengths + counts.sum(axis=1))
