"""The highest efficiency that an encoding allows.

A network must act alike wherever its inputs are alike. The best such strategy solves a
mixed-integer program: the game's linear program over how often each action is taken in each
situation (Puterman, 1994, section 6.9), with a yes-or-no variable for each list of inputs.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from sum21lib import mdp
from sum21lib.blackjack.encodings import Encoding, hand_numbers, look_of
from sum21lib.blackjack.holdings import BUSTED, holdings
from sum21lib.blackjack.own import find_encoding, tables_of
from sum21lib.blackjack.scoring import CHANCES, best_efficiency
from sum21lib.games.blackjack import CARDS, STAY, Blackjack
from sum21lib.mdp import Floats, Ints

MAX_SITUATIONS, MAX_BRANCHES = 2500, 200
"""Beyond these the proof would take minutes. Neither depends on the machine's speed."""


class Situations(NamedTuple):
    """Each comes after all those that a hit can lead to."""

    look: Ints
    """Situations with the same look give the network the same inputs."""
    stay_value: Floats
    after: Ints
    """[situation, card value - 1], or BUSTED."""
    dealt: Floats
    """The chance that a game starts there."""


def ceiling(encoding: Any) -> float | None:
    """Exact; None if the inputs hide so much, in so many ways, that it cannot be proved soon."""
    return _ceiling(find_encoding(encoding))


@lru_cache(maxsize=32)
def _ceiling(encoding: str) -> float | None:
    tables, held = tables_of(encoding), holdings()
    looks = look_of(tables)[held.dealt]
    best_hits = mdp.solve(Blackjack()).policy.T[hand_numbers()[held.dealt]] == 1
    if not np.intersect1d(looks[best_hits], looks[~best_hits]).size:
        return best_efficiency()
    situations = _merged(tables)
    hits = _best_strategy(situations) if len(situations.look) <= MAX_SITUATIONS else None
    return None if hits is None else _efficiency(situations, hits)


def _merged(tables: Encoding) -> Situations:
    """Holdings count as one situation if nothing that can follow tells them apart."""
    held, looks, hands = holdings(), look_of(tables).tolist(), hand_numbers().tolist()
    numbers: dict[tuple[int, ...], int] = {}
    situation_of = np.full((len(held.each) + 1, len(CARDS)), BUSTED)
    for holding in reversed(held.dealt):
        for up, after in enumerate(situation_of[held.after[holding]].T.tolist()):
            key = (looks[holding][up], up, hands[holding], *after)
            situation_of[holding, up] = numbers.setdefault(key, len(numbers))
    table = np.array([*numbers])
    first_two = situation_of[held.after[held.after[0]]]  # [first card, second card, up card]
    chances = np.einsum("i,j,k->ijk", CHANCES, CHANCES, CHANCES)
    return Situations(
        look=np.unique(table[:, 0], return_inverse=True)[1],
        stay_value=mdp.solve(Blackjack()).q[table[:, 1], table[:, 2], STAY],
        after=table[:, 3:],
        dealt=np.bincount(first_two.ravel(), chances.ravel(), len(table)).astype(float),
    )


def _reach(situations: Situations, hits: Floats) -> Floats:
    """The chance that a game comes to each situation."""
    reach = np.append(situations.dealt, 0)  # The last takes the busts.
    for situation in reversed(range(len(hits))):
        np.add.at(reach, situations.after[situation], reach[situation] * hits[situation] * CHANCES)
    return reach[:-1]


def _efficiency(situations: Situations, hits: Floats) -> float:
    """A bust returns nothing, and a stay the stake and its value."""
    return float(100 * (_reach(situations, hits) * (1 - hits)) @ (1 + situations.stay_value))


def _best_strategy(situations: Situations) -> Floats | None:
    """1 where it hits. Hits and stays are counted as shares of the most that can arrive."""
    from scipy.optimize import LinearConstraint, milp
    from scipy.sparse import block_array, csr_array, eye_array

    size, looks = len(situations.look), situations.look.max() + 1
    most = _reach(situations, np.ones(size))
    source, card = np.nonzero(situations.after != BUSTED)
    target = situations.after[source, card]
    arrive = csr_array(
        (CHANCES[card] * most[source] / most[target], (target, source)), (size, size)
    )
    look = csr_array((np.ones(size), (np.arange(size), situations.look)), (size, looks))
    one, dealt = eye_array(size), situations.dealt / most
    # The variables are the hits, the stays, and for each look whether it means hit.
    rules = block_array([[one - arrive, one, None], [one, None, -look], [None, one, look]])
    lowest = np.r_[dealt, np.full(2 * size, -np.inf)]
    highest = np.r_[dealt, np.zeros(size), np.ones(size)]
    found = milp(
        -100 * np.r_[np.zeros(size), most * (1 + situations.stay_value), np.zeros(looks)],
        constraints=LinearConstraint(rules, lowest, highest),
        integrality=np.r_[np.zeros(2 * size), np.ones(looks)],
        bounds=(0, 1),
        options={"mip_rel_gap": 0, "node_limit": MAX_BRANCHES},
    )
    return np.rint(found.x[2 * size :])[situations.look] if found.success else None
