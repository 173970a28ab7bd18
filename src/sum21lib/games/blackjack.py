"""Hit-or-stay Blackjack from an infinite deck. The dealer stands on every 17."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product
from typing import NamedTuple, Self

import numpy as np

from sum21lib.errors import InputError
from sum21lib.mdp import MDP, TERMINAL, Baseline, Game, Grid, Outcome
from sum21lib.mdp.game import Cell, Chance
from sum21lib.support import checks

STAY, HIT = 0, 1
ACE = 1
RANK_VALUES = (ACE, 2, 3, 4, 5, 6, 7, 8, 9, 10, 10, 10, 10)
CARDS = {value: count / len(RANK_VALUES) for value, count in Counter(RANK_VALUES).items()}
"""The probability of each value."""


class Hand(NamedTuple):
    """The best total. A hand is soft while it counts an ace as 11."""

    total: int = 0
    soft: bool = False

    def plus(self, *cards: int) -> "Hand":
        low = self.total - 10 * self.soft + sum(cards)
        soft = (self.soft or ACE in cards) and low + 10 <= 21
        return Hand(low + 10 * soft, soft)

    @property
    def is_bust(self) -> bool:
        return self.total > 21


HANDS = (*(Hand(t, False) for t in range(4, 22)), *(Hand(t, True) for t in range(12, 22)))
"""Every hand that faces a decision: hard 4 to 21, then soft 12 to 21."""


class State(NamedTuple):
    dealer: int
    """The up card; an ace is 1."""
    player: int
    soft: bool


def dealer_draws(hand: Hand) -> bool:
    return hand.total < 17


def showdown(player: Hand, dealer: Hand) -> int:
    """Every win pays even money, and a player who busts loses whatever the dealer holds."""
    if player.is_bust:
        return -1
    return 1 if dealer.is_bust else (player.total > dealer.total) - (player.total < dealer.total)


@dataclass(frozen=True)
class Blackjack(Game):
    """Tables over its states are indexed [up card - 1, the hand's place in HANDS]."""

    name = "Blackjack"
    description = (
        "Blackjack is played against a dealer with an infinite deck, and the only actions are "
        "*hit* and *stay*. Face cards count 10, and an ace 11 or 1. A player who passes 21 loses "
        "at once. The dealer stands on every 17, and every win pays even money."
    )
    brief = True
    drawing = Grid.of((10, 28), groups=(("Hard total", 18), ("Soft total", 10)))
    action_names = ("stay", "hit")

    def draw(self, rng: Chance) -> int:
        return RANK_VALUES[int(rng.random() * len(RANK_VALUES))]

    def deal(self, rng: Chance | None = None) -> State:
        """The dealer shows one card, and the player holds two."""
        rng = rng or random
        return State(self.draw(rng), *Hand().plus(self.draw(rng), self.draw(rng)))

    def step(
        self, state: tuple[int, int, bool], action: int, rng: Chance | None = None
    ) -> tuple[State, int, bool]:
        """Play one action card by card. Returns the state after it, the reward, and `done`.

        After a stay, the state's `dealer` is the dealer's final total.
        """
        rng = rng or random
        up, place = self.cell(state)
        player, dealer = HANDS[place], Hand().plus(up + 1)
        if checks.whole("action (0 stays, 1 hits)", action, STAY, HIT) == HIT:
            player = player.plus(self.draw(rng))
            return State(up + 1, *player), -1 if player.is_bust else 0, player.is_bust
        while dealer_draws(dealer):
            dealer = dealer.plus(self.draw(rng))
        return State(dealer.total, *player), showdown(player, dealer), True

    def cell(self, state: tuple[int, int, bool]) -> tuple[int, int]:
        """Where a state stands in a policy or a table of values."""
        up = checks.whole("the up card", state[0], ACE, 10)
        if tuple(state[1:]) not in HANDS:
            raise InputError(f"the hand must be a hard 4 to 21 or a soft 12 to 21, not {state[1:]}")
        return up - 1, HANDS.index(tuple(state[1:]))

    @cached_property
    def axes(self) -> dict[str, Sequence[object]]:
        """The name and the labels of each axis of a table."""
        return {
            "Up card": ("A", *range(2, 11)),
            "Player’s total: hard, then soft": [hand.total for hand in HANDS],
        }

    @property
    def mdp(self) -> MDP:
        return _tabulate()

    @cached_property
    def baseline(self) -> Baseline:
        hits = [int(dealer_draws(hand)) for hand in HANDS]
        return Baseline("Dealer’s algorithm", np.tile(hits, (len(CARDS), 1)))

    def state_at(self, cell: Cell) -> State:
        return State(cell[0] + 1, *HANDS[cell[1]])

    def discounted(self, gamma: float) -> Self:
        """A learner may discount, but this game is always scored without a discount."""
        return self


@cache
def _tabulate() -> MDP:
    def outcomes(state: int, action: int) -> Iterator[Outcome]:
        up, place = divmod(state, len(HANDS))
        if action == STAY:
            for dealer, probability in dealer_endings(Hand().plus(up + 1)).items():
                yield Outcome(probability, TERMINAL, showdown(HANDS[place], dealer))
        else:
            for card, probability in CARDS.items():
                hand = HANDS[place].plus(card)
                if hand.is_bust:
                    yield Outcome(probability, TERMINAL, -1)
                else:
                    yield Outcome(probability, up * len(HANDS) + HANDS.index(hand), 0)

    start = np.zeros((len(CARDS), len(HANDS)))
    for up, first, second in product(CARDS, repeat=3):
        place = HANDS.index(Hand().plus(first, second))
        start[up - 1, place] += CARDS[up] * CARDS[first] * CARDS[second]
    return MDP.tabulate(outcomes, start, actions=2)


@cache
def dealer_endings(hand: Hand) -> dict[Hand, float]:
    if not dealer_draws(hand):
        return {hand: 1.0}
    endings: dict[Hand, float] = {}
    for card, drawn in CARDS.items():
        for ending, probability in dealer_endings(hand.plus(card)).items():
            endings[ending] = endings.get(ending, 0) + drawn * probability
    return endings
