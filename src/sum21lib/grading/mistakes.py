"""Sum21 as it is often programmed by mistake, with the exact outcomes of each wrong rule."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sum21lib.games.sum21 import HIT, STICK, Sum21
from sum21lib.mdp import MDP, TERMINAL, Floats, solve

REWARDS = (-1, 0, 1)
NO_FLOOR = -200
"""Stands for no lower limit. In the standard game it changes no value by as much as 1e-7."""


@dataclass(frozen=True)
class Rules:
    """Sum21's rules, taken apart so that each can be wrong alone. Limits are inclusive."""

    game: Sum21
    lowest_card: int
    highest_card: int
    red_probability: float
    lowest_player_sum: int
    lowest_dealer_sum: int
    highest_sum: int
    dealer_sticks_at: int
    equal_sums_pay: int

    @classmethod
    def of(cls, game: Sum21, *mistakes: "Mistake") -> "Rules":
        cards = 1, game.max_card, game.red_probability
        rules = cls(game, *cards, 1, 1, game.bust_above, game.dealer_sticks_at, 0)
        for mistake in mistakes:
            rules = replace(rules, **mistake.changes)
        return rules

    @property
    def cards(self) -> np.ndarray:
        """Every card that these or similar rules could deal."""
        return np.arange(-self.game.max_card - 1, self.game.max_card + 2)

    def chance_of(self, cards: np.ndarray) -> Floats:
        values = np.arange(self.lowest_card, self.highest_card + 1)
        red, black = np.isin(-cards, values), np.isin(cards, values)
        return (self.red_probability * red + (1 - self.red_probability) * black) / len(values)

    def hitting(self, sums: np.ndarray) -> tuple[Floats, Floats]:
        """P(card, and no bust) [sum, card], and P(bust) [sum]."""
        after, chance = sums[:, None] + self.cards, self.chance_of(self.cards)
        bust = (after < self.lowest_player_sum) | (after > self.highest_sum)
        return chance * ~bust, bust @ chance

    def sticking(self, sums: np.ndarray) -> Floats:
        """P(reward) [dealer's card − 1, sum, reward + 1]."""
        reach = self.cards[-1]
        totals = np.arange(self.lowest_dealer_sum - reach, self.game.bust_above + reach + 2)
        bust = (totals < self.lowest_dealer_sum) | (totals > self.highest_sum)
        draws = ~bust & (totals < self.dealer_sticks_at)
        step = draws[:, None] * self.chance_of(totals - totals[:, None])
        ends = np.linalg.solve(np.eye(len(totals)) - step, np.diag(~draws).astype(float))
        lead = np.sign(sums[:, None] - totals)
        reward = np.where(bust, 1, np.where(lead == 0, self.equal_sums_pay, lead))
        first = np.arange(1, self.game.max_card + 1) - totals[0]
        chance = np.einsum("dt,str->dsr", ends[first], reward[..., None] == REWARDS)
        return np.clip(chance, 0, 1)

    @cached_property
    def mdp(self) -> MDP:
        sums = np.arange(self.lowest_player_sum, self.game.bust_above + 1)
        shape, ends = (self.game.max_card, len(sums)), len(REWARDS)
        chance = np.zeros((shape[0] * shape[1], 2, ends + len(self.cards)))
        by_cell = chance.reshape(*shape, 2, -1)
        by_cell[..., STICK, :ends] = self.sticking(sums)
        by_cell[..., HIT, ends:], by_cell[..., HIT, 0] = self.hitting(sums)
        state, _, outcome = np.indices(chance.shape)
        goes_on = (outcome >= ends) & (chance > 0)
        next_state = np.where(goes_on, state + outcome - ends + self.cards[0], TERMINAL)
        reward = np.where(outcome < ends, outcome - 1.0, 0.0)
        dealt = np.tile((sums >= 1) & (sums <= shape[0]), shape[0])
        return MDP(chance, next_state, reward, dealt / dealt.sum(), shape)

    @property
    def optimal_q(self) -> Floats:
        """For the cells of the right game."""
        return solve(self).q[:, -self.game.bust_above :]


class Mistake(NamedTuple):
    rule: str
    changes: dict[str, Any]


def common_mistakes(game: Sum21) -> list[Mistake]:
    """The five that public solutions make most."""
    stick, top = game.dealer_sticks_at, game.max_card
    return _that_matter(
        game,
        Mistake("the dealer cannot bust below 1", {"lowest_dealer_sum": NO_FLOOR}),
        Mistake(f"the dealer sticks on {stick - 1}", {"dealer_sticks_at": stick - 1}),
        Mistake(f"the dealer hits on {stick}", {"dealer_sticks_at": stick + 1}),
        Mistake("a sum of 0 is not a bust", {"lowest_player_sum": 0, "lowest_dealer_sum": 0}),
        Mistake(f"cards run from 2 to {top}", {"lowest_card": 2}),
    )


def all_mistakes(game: Sum21) -> list[Mistake]:
    """Samples of single steps can tell far more rules apart than a learned table can."""
    top, red, highest = game.max_card, game.red_probability, game.bust_above
    return common_mistakes(game) + _that_matter(
        game,
        Mistake("the player cannot bust below 1", {"lowest_player_sum": NO_FLOOR}),
        Mistake("the player's sum of 0 is not a bust", {"lowest_player_sum": 0}),
        Mistake("the dealer's sum of 0 is not a bust", {"lowest_dealer_sum": 0}),
        Mistake("a sum of 1 is a bust", {"lowest_player_sum": 2, "lowest_dealer_sum": 2}),
        Mistake(f"a sum of {highest} is a bust", {"highest_sum": highest - 1}),
        Mistake(f"cards run from 1 to {top - 1}", {"highest_card": top - 1}),
        Mistake(f"cards run from 1 to {top + 1}", {"highest_card": top + 1}),
        Mistake(f"cards run from 0 to {top}", {"lowest_card": 0}),
        Mistake(f"cards run from 0 to {top - 1}", {"lowest_card": 0, "highest_card": top - 1}),
        Mistake("red and black are swapped", {"red_probability": 1 - red}),
        *(
            Mistake(f"a card is red with probability {chance}", {"red_probability": chance})
            for chance in (0, 0.25, 0.3, 0.4, 0.5)
        ),
        Mistake("equal sums lose", {"equal_sums_pay": -1}),
        Mistake("equal sums win", {"equal_sums_pay": 1}),
    )


def _that_matter(game: Sum21, *mistakes: Mistake) -> list[Mistake]:
    """Leave out those that change nothing in this variant, or leave it without cards."""
    changed = ((mistake, Rules.of(game, mistake)) for mistake in mistakes)
    return [
        mistake
        for mistake, rules in changed
        if rules != Rules.of(game) and max(rules.lowest_card, 1) <= rules.highest_card
    ]
