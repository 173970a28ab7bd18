"""Sum21 as it is often programmed by mistake, with the exact outcomes of each wrong rule."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sum21lib.games.sum21 import HIT, STICK, Sum21
from sum21lib.mdp import MDP, TERMINAL, Floats, Game
from sum21lib.support.blas import one_blas_thread

REWARDS = (-1, 0, 1)
NO_FLOOR = -200
"""Stands for no lower limit. In the standard game it changes no value by as much as 1e-7."""


@dataclass(frozen=True)
class AlteredSum21(Game):
    """Sum21 with some wrong rules, which its own settings cannot express. Limits are inclusive."""

    game: Sum21
    lowest_card: int
    highest_card: int
    red_probability: float
    lowest_player_sum: int
    lowest_dealer_sum: int
    highest_sum: int
    dealer_sticks_at: int
    equal_sums_pay: int
    end_cards_weight: float = 1
    """How likely the lowest and the highest card are, beside any other."""

    @classmethod
    def of(cls, game: Sum21, *wrong_rules: "WrongRule") -> "AlteredSum21":
        cards = 1, game.max_card, game.red_probability
        rules = cls(game, *cards, 1, 1, game.bust_above, game.dealer_sticks_at, 0)
        for wrong in wrong_rules:
            rules = replace(rules, **wrong.changes)
        return rules

    @property
    def cards(self) -> np.ndarray:
        """Every card that these or similar rules could deal."""
        return np.arange(-self.game.max_card - 1, self.game.max_card + 2)

    def chance_of(self, cards: np.ndarray) -> Floats:
        low, high = self.lowest_card, self.highest_card
        red, black = (low <= -cards) & (-cards <= high), (low <= cards) & (cards <= high)
        colour = self.red_probability * red + (1 - self.red_probability) * black
        weight = np.where((abs(cards) == low) | (abs(cards) == high), self.end_cards_weight, 1)
        total = high - low + 1 + (self.end_cards_weight - 1) * len({low, high})
        return colour * weight / total

    def hitting(self, sums: np.ndarray) -> tuple[Floats, Floats]:
        """P(card, and no bust) [sum, card], and P(bust) [sum]."""
        after, chance = sums[:, None] + self.cards, self.chance_of(self.cards)
        bust = (after < self.lowest_player_sum) | (after > self.highest_sum)
        return chance * ~bust, bust @ chance

    @cached_property
    def dealer_endings(self) -> tuple[np.ndarray, Floats]:
        """The dealer's sums, and P(final sum) [dealer's card − 1, sum]."""
        reach = self.cards[-1]
        totals = np.arange(self.lowest_dealer_sum - reach, self.game.bust_above + reach + 2)
        draws = ~self._dealer_busts(totals) & (totals < self.dealer_sticks_at)
        step = draws[:, None] * self.chance_of(totals - totals[:, None])
        first = np.eye(len(totals))[:, np.arange(1, self.game.max_card + 1) - totals[0]]
        with one_blas_thread():
            ends = np.linalg.solve((np.eye(len(totals)) - step).T, first).T * ~draws
        return totals, np.clip(ends, 0, 1)

    def showdown(self, sums: np.ndarray) -> np.ndarray:
        """The reward [sum, dealer's final sum]."""
        totals, _ = self.dealer_endings
        lead = np.sign(sums[:, None] - totals)
        paid = np.where(lead == 0, self.equal_sums_pay, lead)
        return np.where(self._dealer_busts(totals), 1, paid)

    def sticking(self, sums: np.ndarray) -> Floats:
        """P(reward) [dealer's card − 1, sum, reward + 1]."""
        (_, ends), reward = self.dealer_endings, self.showdown(sums)
        chance = np.stack([ends @ (reward == each).T for each in REWARDS], axis=-1)
        return np.clip(chance, 0, 1)

    def _dealer_busts(self, totals: np.ndarray) -> np.ndarray:
        return (totals < self.lowest_dealer_sum) | (totals > self.highest_sum)

    @cached_property
    def mdp(self) -> MDP:
        """A hit's outcomes are a bust and then each card. A stick's are its three rewards."""
        cards = self.game.max_card
        sums = np.arange(self.lowest_player_sum, self.game.bust_above + 1)
        states = np.arange(cards * len(sums)).reshape(cards, -1)
        table = np.zeros((3, *states.shape, 2, 1 + len(self.cards)))
        probability, after, reward = table
        after[:] = TERMINAL
        probability[..., STICK, :3], reward[..., STICK, :3] = self.sticking(sums), REWARDS
        probability[..., HIT, 1:], probability[..., HIT, 0] = self.hitting(sums)
        after[..., HIT, 1:], reward[..., HIT, 0] = states[..., None] + self.cards, -1
        dealt = np.tile((sums >= 1) & (sums <= cards), (cards, 1))
        probability, after, reward = table.reshape(3, states.size, 2, -1)
        return MDP.packed(probability, after, reward, dealt / dealt.sum())


class WrongRule(NamedTuple):
    rule: str
    changes: dict[str, Any]


def common_wrong_rules(game: Sum21) -> list[WrongRule]:
    """The five that public solutions make most."""
    stick, top = game.dealer_sticks_at, game.max_card
    return _that_matter(
        game,
        WrongRule("the dealer cannot bust below 1", {"lowest_dealer_sum": NO_FLOOR}),
        WrongRule(f"the dealer sticks on {stick - 1}", {"dealer_sticks_at": stick - 1}),
        WrongRule(f"the dealer hits on {stick}", {"dealer_sticks_at": stick + 1}),
        WrongRule("a sum of 0 is not a bust", {"lowest_player_sum": 0, "lowest_dealer_sum": 0}),
        WrongRule(f"cards run from 2 to {top}", {"lowest_card": 2}),
    )


def all_wrong_rules(game: Sum21) -> list[WrongRule]:
    """Samples of single steps can tell far more rules apart than a learned table can."""
    top, red, highest = game.max_card, game.red_probability, game.bust_above
    return common_wrong_rules(game) + _that_matter(
        game,
        WrongRule("the player cannot bust below 1", {"lowest_player_sum": NO_FLOOR}),
        WrongRule("the player's sum of 0 is not a bust", {"lowest_player_sum": 0}),
        WrongRule("the dealer's sum of 0 is not a bust", {"lowest_dealer_sum": 0}),
        WrongRule("a sum of 1 is a bust", {"lowest_player_sum": 2, "lowest_dealer_sum": 2}),
        WrongRule(f"a sum of {highest} is a bust", {"highest_sum": highest - 1}),
        WrongRule(f"cards run from 1 to {top - 1}", {"highest_card": top - 1}),
        WrongRule(f"cards run from 1 to {top + 1}", {"highest_card": top + 1}),
        WrongRule(f"cards run from 0 to {top}", {"lowest_card": 0}),
        WrongRule(f"cards run from 0 to {top - 1}", {"lowest_card": 0, "highest_card": top - 1}),
        WrongRule(
            f"cards 1 and {top} are half as likely as the others, as after rounding",
            {"end_cards_weight": 0.5},
        ),
        WrongRule("red and black are swapped", {"red_probability": 1 - red}),
        *(
            WrongRule(f"a card is red with probability {chance}", {"red_probability": chance})
            for chance in (0, 0.25, 0.3, 0.4, 0.5)
        ),
        WrongRule("equal sums lose", {"equal_sums_pay": -1}),
        WrongRule("equal sums win", {"equal_sums_pay": 1}),
    )


def _that_matter(game: Sum21, *wrong_rules: WrongRule) -> list[WrongRule]:
    """Leave out those that change nothing in this variant, or leave it without cards."""
    changed = ((wrong, AlteredSum21.of(game, wrong)) for wrong in wrong_rules)
    return [
        wrong
        for wrong, rules in changed
        if rules != AlteredSum21.of(game) and max(rules.lowest_card, 1) <= rules.highest_card
    ]
