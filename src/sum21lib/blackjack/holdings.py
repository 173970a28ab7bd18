"""Every set of card values that a player can hold without being bust."""

from functools import cache
from itertools import groupby
from typing import NamedTuple

import numpy as np

from sum21lib.games.blackjack import CARDS, Hand
from sum21lib.mdp import Ints

BUSTED = -1


class Holding(tuple[int, ...]):
    """The values of the player's cards, from the lowest up. An ace is 1."""

    @property
    def total(self) -> int:
        """It counts an ace as 11 unless that would pass 21."""
        return Hand().plus(*self).total

    @property
    def soft(self) -> bool:
        """Whether the total counts an ace as 11."""
        return Hand().plus(*self).soft


class Holdings(NamedTuple):
    each: list[Holding]
    """Shorter ones come first, from the empty hand on."""
    after: Ints
    """[holding, card value - 1]: the holding that the card makes, or BUSTED."""
    by_size: list[range]

    @property
    def dealt(self) -> range:
        """Those that face a decision."""
        return range(self.by_size[2].start, len(self.each))


@cache
def holdings() -> Holdings:
    each, numbers, after = [Holding()], {Holding(): 0}, []
    for held in each:  # It grows meanwhile.
        grown = [Holding(sorted((*held, card))) for card in CARDS]
        for holding in grown:
            if sum(holding) <= 21 and holding not in numbers:
                numbers[holding] = len(each)
                each.append(holding)
        after.append([numbers.get(holding, BUSTED) for holding in grown])
    sizes = ([numbers[holding] for holding in same] for _, same in groupby(each, len))
    return Holdings(each, np.array(after), [range(same[0], same[-1] + 1) for same in sizes])
