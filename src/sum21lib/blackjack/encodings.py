"""The six ways to show a hand and an up card to the network, and the rules, as tables."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sum21lib.blackjack.holdings import holdings
from sum21lib.games.blackjack import CARDS, HANDS, RANK_VALUES, Hand, dealer_draws, showdown
from sum21lib.mdp import Ints

VALUES = np.tile(RANK_VALUES, 4)
"""The value of each of the 52 cards."""


class Listed(NamedTuple):
    """The inputs of a user's encoding, which may be any numbers."""

    rows: NDArray[np.float32]
    """[row, input]"""
    row_of: Ints
    """[hand or holding, up card's value - 1]"""
    after: Ints
    """That of `holdings`; empty if the hand's total and softness say all."""


class Encoding(NamedTuple):
    """Which input each thing adds 1 to, so a repeated card counts twice. Empty if it is unseen."""

    inputs: int
    hand: Ints
    card: Ints
    up_card: Ints
    listed: Listed | None = None

    @property
    def sees_cards(self) -> bool:
        return len(self.listed.after if self.listed else self.card) > 0


def _encoding(
    hand: Sequence[int] = (), card: Sequence[int] = (), up_card: Sequence[int] = ()
) -> Encoding:
    """Give each group its own block of inputs."""
    inputs, groups = 0, []
    for group in hand, card, up_card:
        distinct, numbers = np.unique(np.array(group, np.int64), return_inverse=True)
        groups.append(inputs + numbers.astype(np.int64))
        inputs += len(distinct)
    return Encoding(inputs, groups[0], groups[1], groups[2])


_TOTALS = [hand.total for hand in HANDS]
ENCODINGS = {
    "cards": _encoding(card=range(52), up_card=range(52)),
    "ranks": _encoding(card=VALUES.tolist(), up_card=VALUES.tolist()),
    "sum": _encoding(hand=_TOTALS),
    "sum-aces": _encoding(hand=range(len(HANDS))),
    "sum-dealer": _encoding(hand=_TOTALS, up_card=VALUES.tolist()),
    "sum-dealer-aces": _encoding(hand=range(len(HANDS)), up_card=VALUES.tolist()),
}

# Compiled loops know a hand by its number. Those of HANDS come first; all busts are one.
_HANDS = (*HANDS, Hand(22), Hand(), *sorted({Hand().plus(card) for card in CARDS} - set(HANDS)))
BUST, EMPTY = len(HANDS), len(HANDS) + 1


def _number(hand: Hand) -> int:
    return BUST if hand.is_bust else _HANDS.index(hand)


AFTER = np.array([[_number(hand.plus(card)) for card in VALUES.tolist()] for hand in _HANDS])
"""[hand, card]"""
DEALER_DRAWS = np.array([dealer_draws(hand) for hand in _HANDS])
REWARD = np.array([[showdown(player, dealer) for dealer in _HANDS] for player in _HANDS])
"""[player's hand, dealer's hand]"""


@cache
def hand_numbers() -> Ints:
    """The hand that each holding makes."""
    return np.array([_number(Hand().plus(*holding)) for holding in holdings().each])


def look_of(encoding: Encoding) -> Ints:
    """[holding, up card's value - 1]: equal where the inputs are equal, but for their suits."""
    if encoding.sees_cards:
        every = np.arange(len(hand_numbers()) * len(CARDS)).reshape(-1, len(CARDS))
        return encoding.listed.row_of if encoding.listed else every
    hands = hand_numbers() % len(HANDS)  # A single card faces no decision, so any look will do.
    if encoding.listed:
        return encoding.listed.row_of[hands]
    up_cards = encoding.up_card[: len(CARDS)] if len(encoding.up_card) else [0] * len(CARDS)
    return np.add.outer(encoding.hand[hands] * encoding.inputs, up_cards)
