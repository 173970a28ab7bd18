"""Sum21, the card game known as Easy21 (David Silver, UCL, 2015)."""

import random
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple, Self

import numpy as np

from sum21lib.errors import InputError
from sum21lib.mdp import MDP, TERMINAL, Baseline, Floats, Game
from sum21lib.mdp.game import LONGEST_EPISODE, Cell, Chance
from sum21lib.support import checks
from sum21lib.support.blas import one_blas_thread
from sum21lib.support.reading import spelt
from sum21lib.support.settings import real, setting, settings, whole

STICK, HIT = 0, 1
RULES = ("max_card", "red_probability", "bust_above", "dealer_sticks_at")


class State(NamedTuple):
    dealer: int
    player: int


@settings
class Sum21(Game):
    """Tables over its states are indexed [dealer card - 1, player sum - 1]."""

    max_card: int = setting(10, help="the highest card", check=whole(1, 20), label="Highest card")
    red_probability: float = setting(
        1 / 3,
        help="the chance that a card is red, and so subtracts",
        check=real(0, 1),
        label="P(red)",
    )
    bust_above: int = setting(
        21, help="the highest sum that is not a bust", check=whole(1, 60), label="Bust above"
    )
    dealer_sticks_at: int = setting(
        17,
        help="the lowest sum on which the dealer stops",
        check=whole(1, 60),
        label="Dealer sticks",
    )

    name = "Sum21"
    brief = True
    longest_episode = LONGEST_EPISODE
    action_names = ("stick", "hit")

    def __post_init__(self) -> None:
        checks.whole("bust_above", self.bust_above, self.max_card, 60)
        checks.whole("dealer_sticks_at", self.dealer_sticks_at, 1, self.bust_above)

    def is_bust(self, total: int) -> bool:
        return not 1 <= total <= self.bust_above

    def dealer_draws(self, total: int) -> bool:
        return 1 <= total < self.dealer_sticks_at

    def showdown(self, player: int, dealer: int) -> int:
        """The reward once both sides have stopped."""
        return 1 if self.is_bust(dealer) else (player > dealer) - (player < dealer)

    def deal(self, rng: Chance | None = None) -> State:
        """Each side starts with one black card."""
        rng = rng or random
        return State(dealer=abs(self.draw(rng)), player=abs(self.draw(rng)))

    def draw(self, rng: Chance) -> int:
        """A card: negative when red."""
        value = 1 + int(rng.random() * self.max_card)
        return -value if rng.random() < self.red_probability else value

    def step(
        self, state: tuple[int, int], action: int, rng: Chance | None = None
    ) -> tuple[State, int, bool]:
        """Play one action card by card. Returns the sums after it, the reward, and `done`."""
        rng = rng or random
        dealer, player = self.states[self.number(state)]
        if action not in (STICK, HIT):
            raise InputError(f"the action must be 0 to stick or 1 to hit, not {action!r}")
        if action == HIT:
            player += self.draw(rng)
            bust = self.is_bust(player)
            return State(dealer, player), -1 if bust else 0, bust
        while self.dealer_draws(dealer):
            dealer += self.draw(rng)
        return State(dealer, player), self.showdown(player, dealer), True

    @property
    def cards(self) -> dict[int, float]:
        """The probability of each card."""
        values = range(1, self.max_card + 1)
        red, black = self.red_probability, 1 - self.red_probability
        return {v: black / len(values) for v in values} | {-v: red / len(values) for v in values}

    @cached_property
    def axes(self) -> dict[str, Sequence[object]]:
        """The name and the labels of each axis of a table."""
        return {
            "Dealer’s card": range(1, self.max_card + 1),
            "Player’s sum": range(1, self.bust_above + 1),
        }

    @property
    def mdp(self) -> MDP:
        return _tabulate(self)

    @property
    def key(self) -> object:
        return repr(self) if type(self) is Sum21 else None

    @property
    def description(self) -> str:  # type: ignore[override]
        return (
            "Sum21, also known as Easy21 (Silver, 2015), is played against a dealer with an "
            f"infinite deck. A card is worth 1 to {self.max_card}, each equally likely. It is red "
            f"with probability {spelt(self.red_probability)} and black otherwise; a black card "
            "adds to a sum and a red card subtracts. Each side starts with one black card, face "
            f"up.\n\nThe player *hits* (draws) or *sticks*. A sum above {self.bust_above} or below "
            "1 is a bust, with reward −1. After a stick the dealer draws until the sum is "
            f"{self.dealer_sticks_at} or more, and busts by the same rule, which gives +1. "
            "Otherwise the larger sum wins: +1, −1, or 0 for a draw. There is no discounting."
        )

    @cached_property
    def baseline(self) -> Baseline:
        return Baseline("Always stick", np.zeros(self.mdp.shape, np.int64))

    def state_at(self, cell: Cell) -> State:
        return State(cell[0] + 1, cell[1] + 1)

    def discounted(self, gamma: float) -> Self:
        """A learner may discount, but this game is always scored without a discount."""
        return self

    def features(self) -> Floats:
        """The 36 overlapping binary features of Silver's assignment."""
        if self.max_card > 10 or self.bust_above > 21:
            raise InputError("the 36 features cover Sum21 with cards to 10 and sums to 21 only")
        cards, sums = (np.array(axis)[:, None] for axis in self.axes.values())
        dealer = (cards >= [1, 4, 7]) & (cards <= [4, 7, 10])
        player = (sums >= [1, 4, 7, 10, 13, 16]) & (sums <= [6, 9, 12, 15, 18, 21])
        table = np.einsum("di,pj,ak->dpaijk", dealer, player, np.eye(2))
        return table.reshape(*self.mdp.shape, 2, -1)


@lru_cache(maxsize=32)
def _tabulate(game: Sum21) -> MDP:
    """A hit's outcomes depend on the player's sum alone, so one dealer's card serves for all."""
    cards, sums = game.cards, range(1, game.bust_above + 1)
    totals, endings = _dealer_endings(game)
    paid = np.array([[game.showdown(player, total) for total in totals] for player in sums])
    table = np.zeros((3, game.max_card, len(sums), 2, max(3, len(cards))))
    probability, after, reward = table
    after[:] = TERMINAL
    for k, result in enumerate((1, 0, -1)):
        probability[..., STICK, k] = np.einsum("dt,pt->dp", endings, paid == result)
        reward[..., STICK, k] = result
    for player in sums:
        hits: dict[int, float] = {}
        for card, chance in cards.items():
            end = TERMINAL if game.is_bust(player + card) else player + card - 1
            hits[end] = hits.get(end, 0) + chance
        probability[:, player - 1, HIT, : len(hits)] = list(hits.values())
        after[:, player - 1, HIT, : len(hits)] = list(hits)
    reward[..., HIT, :] = np.where(after[..., HIT, :] == TERMINAL, -1, 0)
    after += (after != TERMINAL) * len(sums) * np.arange(game.max_card)[:, None, None, None]
    start = np.zeros((game.max_card, game.bust_above))
    start[:, : game.max_card] = 1 / game.max_card**2
    probability, after, reward = table.reshape(3, start.size, 2, -1)
    return MDP.packed(probability, after, reward, start)


def _dealer_endings(game: Sum21) -> tuple[range, Floats]:
    """P(final sum | first card). Red cards make the dealer's turn an absorbing Markov chain."""
    totals, cards = range(1 - game.max_card, game.bust_above + game.max_card + 1), game.cards
    draws = np.array([game.dealer_draws(total) for total in totals])
    step, rows = np.zeros((len(totals), len(totals))), np.flatnonzero(draws)[:, None]
    step[rows, rows + np.array([*cards])] = list(cards.values())
    with one_blas_thread():
        ends = np.linalg.solve(np.eye(len(totals)) - step, np.diag(~draws).astype(float))
    return totals, ends[totals.index(1) :][: game.max_card].clip(0)
