"""The compiled loop: deal a hand, try both actions, and teach the network which did better."""

from typing import NamedTuple

import numpy as np

from sum21lib.blackjack.encodings import (
    AFTER,
    BUST,
    DEALER_DRAWS,
    EMPTY,
    REWARD,
    VALUES,
    Encoding,
    Listed,
)
from sum21lib.games.blackjack import HIT, STAY
from sum21lib.mdp import Ints
from sum21lib.network import (
    END,
    Network,
    Singles,
    adam_step,
    backward,
    backward_sparse,
    forward,
    forward_sparse,
    momentum_step,
)
from sum21lib.support.compiled import inlined, kernel

MAX_CARDS = 22
"""Twenty-one aces and the card that busts them."""


class Rule(NamedTuple):
    """The settings, as the loop reads them."""

    hands: int
    rate: float
    momentum: float
    aging: bool
    adam: bool
    graded: bool
    explore: bool


class Deal(NamedTuple):
    """One hand. Decision k is the one that the player faces after k hits."""

    cards: Ints
    inputs: Ints
    """[decision, active input]"""
    rewards: Ints
    """[decision, action]"""
    choices: Ints

    @classmethod
    def empty(cls) -> "Deal":
        shapes = (MAX_CARDS,), (MAX_CARDS, MAX_CARDS + 1), (MAX_CARDS, 2), (MAX_CARDS,)
        return cls(*(np.zeros(shape, np.int64) for shape in shapes))


class Batch(NamedTuple):
    """Examples that wait for the next update."""

    inputs: Ints
    targets: Singles
    filled: Ints

    @classmethod
    def empty(cls, size: int) -> "Batch":
        inputs = np.zeros((size, MAX_CARDS + 1), np.int64)
        return cls(inputs, np.zeros((size, 2), np.float32), np.zeros(1, np.int64))


@kernel
def learn(
    net: Network,
    encoding: Encoding,
    dense: Singles,
    rule: Rule,
    deal: Deal,
    batch: Batch,
    rng: np.random.Generator,
    first: int,
    last: int,
) -> tuple[float, int]:
    """Play hands `first` to `last` − 1. Returns the updates' total loss and their number."""
    loss, updates = 0.0, 0
    for played in range(first, last):
        rate = rule.rate * (1 - played / rule.hands) if rule.aging else rule.rate
        for k in range(play(net, encoding, dense, deal, rng)):
            row = batch.filled[0]
            for i, active in enumerate(deal.inputs[k]):
                batch.inputs[row, i] = active
                if active == END:
                    break
            lead = target_lead(deal.rewards[k, HIT] - deal.rewards[k, STAY], rule.graded)
            batch.targets[row, HIT], batch.targets[row, STAY] = 0.5 + lead, 0.5 - lead
            batch.filled[0] += 1
            if batch.filled[0] == len(batch.inputs):
                _forward(net, encoding.listed, dense, batch.inputs)
                loss += _backward(net, encoding.listed, dense, batch)
                if rule.adam:
                    adam_step(net, rate)
                else:
                    momentum_step(net, rate, rule.momentum)
                batch.filled[0] = 0
                updates += 1
            if deal.choices[k] == STAY and not rule.explore:
                break
    return loss, updates


@inlined
def target_lead(advantage: int, graded: bool) -> float:
    """How far above 0.5 the target for hit lies, given hit's reward minus stay's."""
    return 0.2 * advantage if graded else 0.4 * np.sign(advantage)


@inlined
def play(
    net: Network, encoding: Encoding, dense: Singles, deal: Deal, rng: np.random.Generator
) -> int:
    """Play out every decision until the player would bust, and return how many there are.

    Both actions meet the same dealer's hand, and after a hit the network plays on.
    """
    up_card = _draw(rng)
    dealer = AFTER[EMPTY, up_card]
    while DEALER_DRAWS[dealer]:
        dealer = AFTER[dealer, _draw(rng)]
    deal.cards[0], deal.cards[1] = _draw(rng), _draw(rng)
    hand = AFTER[AFTER[EMPTY, deal.cards[0]], deal.cards[1]]
    decisions = 0
    while hand != BUST:
        encode(encoding, up_card, deal.cards[: decisions + 2], hand, deal.inputs[decisions])
        deal.rewards[decisions, STAY] = REWARD[hand, dealer]
        deal.cards[decisions + 2] = _draw(rng)
        hand = AFTER[hand, deal.cards[decisions + 2]]
        decisions += 1
    _forward(net, encoding.listed, dense, deal.inputs[:decisions])
    reward = REWARD[BUST, dealer]
    for k in range(decisions - 1, -1, -1):
        deal.rewards[k, HIT] = reward
        deal.choices[k] = HIT if net.outputs[k, HIT] > net.outputs[k, STAY] else STAY
        reward = deal.rewards[k, deal.choices[k]]
    return decisions


@kernel
def consult(
    net: Network,
    encoding: Encoding,
    dense: Singles,
    up_cards: Ints,
    cards: Ints,
    hands: Ints,
    inputs: Ints,
) -> None:
    """Fill `net.outputs`, one row for each situation. `inputs` is work space."""
    for row in range(len(hands)):
        encode(encoding, up_cards[row], cards[row], hands[row], inputs[row])
    _forward(net, encoding.listed, dense, inputs[: len(hands)])


@inlined
def encode(encoding: Encoding, up_card: int, cards: Ints, hand: int, active: Ints) -> None:
    """List the inputs that are on; for a user's encoding, the one row that holds them all."""
    row = _listed_row(encoding.listed, up_card, cards, hand)
    if row != END:
        count, active[0] = 1, row
    elif len(encoding.card):
        count = len(cards)
        for i in range(count):
            active[i] = encoding.card[cards[i]]
    else:
        count, active[0] = 1, encoding.hand[hand]
    active[count] = encoding.up_card[up_card] if len(encoding.up_card) else END
    active[count + 1] = END


# The compiler drops the branch that `listed` rules out, so our own encodings pay nothing for these.
@inlined
def _listed_row(listed: Listed | None, up_card: int, cards: Ints, hand: int) -> int:
    if listed is None:
        return END
    held = hand
    if len(listed.after):
        held = 0
        for card in cards:
            held = listed.after[held, VALUES[card] - 1]
    return listed.row_of[held, VALUES[up_card] - 1]


@inlined
def _forward(net: Network, listed: Listed | None, dense: Singles, active: Ints) -> None:
    if listed is None:
        forward_sparse(net, active)
    else:
        for example in range(len(active)):
            for i in range(dense.shape[1]):
                dense[example, i] = listed.rows[active[example, 0], i]
        forward(net, dense[: len(active)])


@inlined
def _backward(net: Network, listed: Listed | None, dense: Singles, batch: Batch) -> float:
    if listed is None:
        return backward_sparse(net, batch.inputs, batch.targets)
    return backward(net, dense[: len(batch.inputs)], batch.targets)


@inlined
def _draw(rng: np.random.Generator) -> int:
    return int(rng.random() * 52)
