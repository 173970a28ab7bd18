"""Which common wrong rule, if any, a table was learned under.

The thresholds were set on tables learned by five methods and five schedules, from 10 episodes to
3 million, so that none learned on the right game is accused. See benchmarks/grading.py.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sum21lib.games.sum21 import STICK, Sum21
from sum21lib.grading.wrong_rules import AlteredSum21, common_wrong_rules
from sum21lib.mdp import Floats, Ints, solve

STICK_VALUES_CLOSER, VALUES_CLOSER, LARGEST_ERROR, ROUNDING = 1.5, 1.8, 0.15, 0.001
"""A wrong rule's values must be this many times closer than the right ones, and close."""
CELLS_CLOSER, MAX_CELLS, CLOSE_CALLS = 4, 0.07, 2
"""The same for its strategy. Even a good run misses a close call or two, so they prove nothing."""


class Suspect(NamedTuple):
    rule: str
    evidence: str


Games = tuple[list[str], Floats]
"""Names, and the optimal values of each. The right game comes first."""


def suspect(policy: Ints, q: Floats | None, games: Games) -> Suspect | None:
    return _suspect_of_policy(policy, *games) if q is None else _suspect_of_values(q, *games)


def _suspect_of_values(q: Floats, rules: list[str], optima: Floats) -> Suspect | None:
    visited = q != 0
    if 2 * visited[..., STICK].sum() < visited[..., STICK].size:
        return None
    errors = np.abs(optima - q)
    # The value of sticking is a plain mean of rewards, which exploration cannot bias.
    sticking = errors[..., STICK][:, visited[..., STICK]].mean(axis=1)
    best = sticking.argmin()
    if _is_clear(sticking[best], sticking[0], STICK_VALUES_CLOSER):
        return Suspect(rules[best], _distances("its stick values", sticking[best], sticking[0]))
    # Some rules show only in the hits from a few sums, so weigh each value by what it can tell.
    best = errors[:, visited].mean(axis=1).argmin()
    weights = np.abs(optima[best] - optima[0]) * visited
    if weights.any():
        wrong, right = (np.average(errors[k], weights=weights) for k in (best, 0))
        if _is_clear(wrong, right, VALUES_CLOSER):
            return Suspect(
                rules[best], _distances("where the games differ, its values", wrong, right)
            )
    return None


def _is_clear(wrong: float, right: float, closer: float) -> bool:
    return wrong <= min(LARGEST_ERROR, right / closer - ROUNDING)


def _distances(what: str, wrong: float, right: float) -> str:
    return (
        f"{what} are {wrong:.3f} on average from that game's, and {right:.3f} from the right one's"
    )


def _suspect_of_policy(policy: Ints, rules: list[str], optima: Floats) -> Suspect | None:
    apart = (optima.argmax(axis=-1) != policy).sum(axis=(1, 2))
    best = apart.argmin()
    closer = (apart[0] + CLOSE_CALLS) / (apart[best] + CLOSE_CALLS)
    if closer < CELLS_CLOSER or apart[best] > MAX_CELLS * policy.size:
        return None
    return Suspect(
        rules[best],
        f"it differs from that game's best strategy in {apart[best]} of {policy.size} cells, "
        f"and from the right game's in {apart[0]}",
    )


@lru_cache(maxsize=32)
def wrong_games(game: Sum21) -> Games:
    names, optima = [""], [solve(game).q]
    for wrong in common_wrong_rules(game):
        names.append(wrong.rule)
        # A wrong game may also have states for sums below 1.
        optima.append(solve(AlteredSum21.of(game, wrong)).q[:, -game.bust_above :])
    return names, np.array(optima)
