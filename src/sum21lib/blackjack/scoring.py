"""Efficiency: the cents that come back from a dollar, which is 2 × win% + tie%."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sum21lib.blackjack.encodings import AFTER, BUST, EMPTY, VALUES, hand_numbers
from sum21lib.blackjack.holdings import holdings
from sum21lib.errors import InputError
from sum21lib.games.blackjack import CARDS, HANDS, HIT, Blackjack, Hand, dealer_draws
from sum21lib.mdp import Floats, Ints, expected_return, solve

Hits = Callable[[Ints, Ints, Ints], NDArray[np.bool_]]
"""Whether it hits, given up cards [n], the player's cards [n, held] and their hands [n]."""

SHAPE = (len(CARDS), len(HANDS))
BASELINES = {
    "coin-flip": np.full((*SHAPE, 2), 0.5),
    "always-stay": np.zeros(SHAPE, np.int64),
    "dealer": np.tile([int(dealer_draws(hand)) for hand in HANDS], (len(CARDS), 1)),
}
TITLES = {"coin-flip": "Coin flip", "always-stay": "Always stay", "dealer": "Dealer’s algorithm"}

CHANCES = np.array(list(CARDS.values()))


class Score(NamedTuple):
    efficiency: float
    margin: float
    """Half the width of the 95% interval, and 0 when the score is exact."""
    hit_share: Floats
    """[up card - 1, hand]: how often the player hits there; NaN where it never arrives."""


def efficiency(policy: Any) -> float:
    """Exact, for a `Chart.policy`, or a [up card - 1, hand] table of actions or their chances."""
    if isinstance(policy, Mapping):
        policy = np.transpose([_row(policy, hand) for hand in HANDS])
    return 100 * (1 + expected_return(Blackjack(), policy))


def _row(policy: Mapping[str, Any], hand: Hand) -> Any:
    kind = "soft" if hand.soft else "hard"
    totals = policy.get(kind)
    row = totals.get(str(hand.total), totals.get(hand.total)) if isinstance(totals, Mapping) else ()
    if np.shape(row) != (len(CARDS),):
        raise InputError(f"policy needs 10 actions for {kind} {hand.total}, up cards ace to ten")
    return row


def best_efficiency() -> float:
    return 100 * (1 + solve(Blackjack()).expected_return)


def score_totals(player: Hits) -> Score:
    """Exact, for a player who sees no more than the total, its softness and the up card."""
    up_cards, hands = np.indices(SHAPE).reshape(2, -1)
    policy = player(up_cards, np.zeros((len(hands), 0), np.int64), hands).reshape(SHAPE)
    return Score(efficiency(policy), 0.0, policy.astype(float))


def score_values(player: Hits) -> Score:
    """Exact, for a player who ignores suits: follow probability through every set of values."""
    held, visits = holdings(), np.zeros((*SHAPE, 2))
    reach = np.zeros((len(held.each) + 1, len(CARDS)))  # [holding, up card]; the last is bust.
    reach[0] = CHANCES
    for size, same_size in enumerate(held.by_size):
        drawing = reach[same_size]
        rows, up_cards = np.nonzero(drawing)
        if size >= 2 and len(rows):
            # The first ten cards of the deck have the ten values.
            cards = np.array(held.each[same_size.start : same_size.stop])[rows] - 1
            hands = hand_numbers()[same_size][rows]
            hits = player(up_cards, cards, hands)
            np.add.at(visits, (up_cards, hands, hits.astype(int)), drawing[rows, up_cards])
            drawing[rows, up_cards] *= hits
        going = drawing.any(axis=1)
        np.add.at(reach, held.after[same_size][going], drawing[going, None] * CHANCES[:, None])
    return _score(visits, margin=0.0)


def score_by_play(player: Hits, deals: int) -> Score:
    """An estimate for any player, on deals of its own that no training sees.

    A player's return is the best one less the exact cost of each of its mistakes (Kakade and
    Langford, 2002). Adding up those costs is far less noisy than counting wins.
    """
    rng = np.random.default_rng(0)
    costs, visits, lost = _costs().ravel(), np.zeros(_costs().size), np.zeros(deals)
    playing, up_cards = np.arange(deals), rng.integers(52, size=deals)
    cards = rng.integers(52, size=(deals, 2))
    hands = AFTER[AFTER[EMPTY, cards[:, 0]], cards[:, 1]]
    while len(playing):
        hits = player(up_cards[playing], cards, hands)
        cells = np.ravel_multi_index((VALUES[up_cards[playing]] - 1, hands, hits), (*SHAPE, 2))
        visits += np.bincount(cells, minlength=len(visits)) / deals
        lost[playing] += costs[cells]
        drawn = rng.integers(52, size=len(playing))
        hands = AFTER[hands, drawn]
        going = hits & (hands != BUST)
        playing, hands, cards = playing[going], hands[going], np.c_[cards[going], drawn[going]]
    return _score(visits.reshape(*SHAPE, 2), margin=100 * 1.96 * lost.std() / deals**0.5)


def _score(visits: Floats, margin: float) -> Score:
    """From the mean number of times per deal that each action is taken in each cell."""
    with np.errstate(invalid="ignore"):
        hit_share = visits[..., HIT] / visits.sum(axis=-1)
    lost = 100 * float((visits * _costs()).sum())
    return Score(max(0.0, best_efficiency() - lost), float(margin), hit_share)


def _costs() -> Floats:
    q = solve(Blackjack()).q
    return q.max(axis=-1, keepdims=True) - q
