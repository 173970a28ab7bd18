"""Which common wrong rule, if any, a table was learned under.

The thresholds were set on tables learned by five methods and five schedules, from 10 episodes to
3 million, so that none learned on the right game is accused. See benchmarks/grading.py.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sum21lib.games.sum21 import STICK, Sum21
from sum21lib.grading.mistakes import Rules, common_mistakes
from sum21lib.mdp import Floats, Ints, solve

VALUES_CLOSER, LARGEST_ERROR, ROUNDING = 1.5, 0.15, 0.001
"""A wrong rule's values must be this many times closer than the right ones, and close."""
CELLS_CLOSER, MOST_CELLS, CLOSE_CALLS = 4, 0.07, 2
"""The same for its strategy. Even a good run misses a close call or two, so they prove nothing."""


class Suspect(NamedTuple):
    rule: str
    evidence: str


def suspect_of_values(game: Sum21, q: Floats) -> Suspect | None:
    rules, optima = _optima(game)
    visited = q != 0
    # The value of sticking is a plain mean of rewards, which exploration cannot bias.
    for name, used in ("stick values", visited & (np.arange(2) == STICK)), ("values", visited):
        if 2 * used.sum() >= q[..., STICK].size:
            error = np.abs(optima[:, used] - q[used]).mean(axis=1)
            best = error.argmin()
            if error[best] <= min(LARGEST_ERROR, error[0] / VALUES_CLOSER - ROUNDING):
                return Suspect(
                    rules[best],
                    f"its {name} are {error[best]:.3f} on average from that game's, "
                    f"and {error[0]:.3f} from the right game's",
                )
    return None


def suspect_of_policy(game: Sum21, policy: Ints) -> Suspect | None:
    rules, optima = _optima(game)
    apart = (optima.argmax(axis=-1) != policy).sum(axis=(1, 2))
    best = apart.argmin()
    closer = (apart[0] + CLOSE_CALLS) / (apart[best] + CLOSE_CALLS)
    if closer < CELLS_CLOSER or apart[best] > MOST_CELLS * policy.size:
        return None
    return Suspect(
        rules[best],
        f"it differs from that game's best strategy in {apart[best]} of {policy.size} cells, "
        f"and from the right game's in {apart[0]}",
    )


@lru_cache(maxsize=32)
def _optima(game: Sum21) -> tuple[list[str], Floats]:
    """The right game comes first."""
    mistakes = common_mistakes(game)
    wrong = [Rules.of(game, mistake).optimal_q for mistake in mistakes]
    return ["", *(mistake.rule for mistake in mistakes)], np.array([solve(game).q, *wrong])
