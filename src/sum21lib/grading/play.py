"""Count what happened in someone's Sum21, beside the chances that any rules would give it."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from sum21lib.games.sum21 import HIT, STICK, Sum21
from sum21lib.grading.counts import Event, Place, log_likelihood
from sum21lib.grading.wrong_rules import REWARDS, AlteredSum21
from sum21lib.mdp import Floats

MAX_MARKERS = 2
"""A game may mark its end with a number or two. More numbers than that are real sums."""
_ENDINGS = ("lost", "drew", "won")


class Transition(NamedTuple):
    """One step. The last two are None, or at the end anything, if the game does not show them."""

    dealer: int
    player: int
    hit: bool
    reward: float
    ended: bool
    player_after: int | None
    dealer_after: int | None


class PlayCounts:
    """For each action, counts [dealer's card − 1, sum − 1, outcome].

    A stick's outcomes are the dealer's final sum × the reward, with all sums that are not `shown`
    as the last one. A hit's are the rewards that end the game, and then the cards that do not.
    """

    def __init__(self, transitions: Iterable[Transition], game: Sum21) -> None:
        cards, sums = game.axes.values()
        # Only a wrong step leads out of the table, and that step is counted.
        steps = Counter(
            step for step in transitions if step.dealer in cards and step.player in sums
        )
        self.game, self.calls = game, steps.total()
        self.shown = _shown_sums([step for step in steps if step.ended and not step.hit], game)
        self.cards = AlteredSum21.of(game).cards.tolist()
        self.counts = [np.zeros_like(each) for each in _chances(AlteredSum21.of(game), self.shown)]
        self.nonsense: dict[int, str] = {}
        """For each action, the first step that no rule could make."""
        going_on = [step for step in steps if not step.ended]
        self.swapped = bool(going_on) and not any(step.hit for step in going_on)
        hidden = any(step.hit and step.player_after is None for step in going_on)
        for step, times in steps.items():
            action, cell = int(step.hit), (int(step.dealer) - 1, int(step.player) - 1)
            if step.hit and hidden:
                self.calls -= times  # Counting the busts alone would make them seem too many.
            elif (outcome := self._outcome(step)) is None:
                self.nonsense.setdefault(action, _described(step))
            else:
                self.counts[action][(*cell, outcome)] += times

    def log_likelihood(self, rules: AlteredSum21, actions: Iterable[int]) -> float:
        chances = _chances(rules, self.shown)
        return sum(log_likelihood(self.counts[action], chances[action]) for action in actions)

    def events(self, rules: AlteredSum21, actions: Iterable[int]) -> Iterator[Event]:
        for action in actions:
            counts, chances = self.counts[action], _chances(rules, self.shown)[action]
            calls = counts.sum(-1)
            for verb, outcomes in self._hits() if action == HIT else self._sticks():
                seen, chance = counts[..., outcomes].sum(-1), chances[..., outcomes].sum(-1)
                yield Event(partial(_words, action, verb), seen, calls, chance)

    def _sticks(self) -> Iterator[tuple[str, Any]]:
        outcomes = np.arange(self.counts[STICK].shape[-1]).reshape(-1, len(REWARDS))
        yield from zip(_ENDINGS, outcomes.T, strict=True)
        for total, endings in zip(self.shown, outcomes, strict=False):
            yield f"left the dealer on {total}", endings

    def _hits(self) -> Iterator[tuple[str, Any]]:
        for outcome, reward in enumerate(REWARDS):
            yield f"ended the game with reward {reward}", [outcome]
        cards = dict(enumerate(self.cards, len(REWARDS)))
        yield "lowered the sum and went on", [outcome for outcome in cards if cards[outcome] < 0]
        yield "raised the sum and went on", [outcome for outcome in cards if cards[outcome] > 0]
        for outcome, card in cards.items():
            yield f"changed the sum by {card:+} and went on", [outcome]

    def _outcome(self, step: Transition) -> int | None:
        if step.ended and step.reward in REWARDS:
            ending = 0 if step.hit else _place(step.dealer_after, self.shown)
            return ending * len(REWARDS) + REWARDS.index(step.reward)
        if step.ended or not step.hit or step.reward != 0 or step.player_after is None:
            return None
        card = step.player_after - step.player
        if card in self.cards and step.dealer_after in (None, step.dealer):
            return len(REWARDS) + self.cards.index(card)
        return None


def _shown_sums(sticks: Collection[Transition], game: Sum21) -> range:
    """The dealer's final sums that the game really shows, which then account for its rewards.

    Old numbers and markers do not. Equal sums are left out, since their reward may be the fault.
    """
    sums = set()
    for step in sticks:
        total = step.dealer_after
        if total is None:
            return range(0)
        if total != step.player and step.reward != game.showdown(int(step.player), int(total)):
            return range(0)
        sums.add(total)
    if len({total for total in sums if total > game.max_card}) <= MAX_MARKERS:
        return range(0)
    low, high = sum(total < 1 for total in sums), sum(total > game.bust_above for total in sums)
    if min(low, high) <= MAX_MARKERS:
        return range(2, game.bust_above + 1)  # A bust is marked, or clipped to as much as 1.
    return range(-game.max_card, game.bust_above + game.max_card + 1)


def _place(total: int | None, shown: range) -> int:
    return shown.index(total) if total is not None and total in shown else len(shown)


@lru_cache(maxsize=256)
def _chances(rules: AlteredSum21, shown: range) -> tuple[Floats, Floats]:
    """For each action, P(outcome), laid out as the counts are."""
    game, sums = rules.game, np.arange(1, rules.game.bust_above + 1)
    totals, endings = rules.dealer_endings
    places = np.eye(len(shown) + 1)[[_place(total, shown) for total in totals.tolist()]]
    paid = rules.showdown(sums)[..., None] == REWARDS
    stick = np.einsum("dt,te,ptr->dper", endings, places, paid, optimize=True)
    going_on, bust = rules.hitting(sums)
    hit = np.hstack([np.outer(bust, np.equal(REWARDS, -1)), going_on])
    return stick.reshape(game.max_card, len(sums), -1), np.tile(hit, (game.max_card, 1, 1))


def _words(action: int, verb: str, place: Place) -> str:
    words = "Hitting" if action == HIT else "Sticking"
    if 1 in place:
        words += f" on {place[1] + 1}"
    if 0 in place:
        words += f" against a dealer's {place[0] + 1}"
    return f"{words} {verb}"


def _described(step: Transition) -> str:
    verb = f"ended the game with reward {step.reward:g}"
    if not step.ended:
        verb = f"went on with reward {step.reward:g}"
        if step.player_after not in (None, step.player):
            verb += f", and changed the sum to {step.player_after}"
        if step.dealer_after not in (None, step.dealer):
            verb += f", and changed the dealer's card to {step.dealer_after}"
    return _words(int(step.hit), verb, {0: int(step.dealer) - 1, 1: int(step.player) - 1})


def deal_events(deals: Collection[tuple[int, int]], game: Sum21) -> Iterator[Event]:
    """Each side's first card is black, and has nothing to do with the other's."""

    def event(verb: str, seen: int, chance: float) -> Event:
        seen_, calls, chances = np.array([[seen], [len(deals)], [chance]], float)
        return Event(lambda _: f"The deal {verb}", seen_, calls, chances)

    cards = range(1, game.max_card + 1)
    for place, side in enumerate(("dealer", "player")):
        dealt = Counter(deal[place] for deal in deals)
        for card in dict.fromkeys([*cards, *dealt]):
            chance = 1 / len(cards) if card in cards else 0
            yield event(f"gave the {side} {card}", dealt[card], chance)
    pairs = sum(dealer == player for dealer, player in deals)
    yield event("gave both the same card", pairs, 1 / len(cards))
