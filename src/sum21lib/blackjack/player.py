"""A trained network at the table."""

import numpy as np
from numpy.typing import NDArray

from sum21lib import network
from sum21lib.blackjack.encodings import AFTER, EMPTY
from sum21lib.blackjack.loop import MAX_CARDS, consult
from sum21lib.blackjack.scoring import Score, score_by_play, score_totals, score_values
from sum21lib.blackjack.settings import Settings
from sum21lib.games.blackjack import HIT, STAY
from sum21lib.mdp import Ints
from sum21lib.network import Singles

ROWS = 512
SCORING_DEALS = 200_000


class Player:
    def __init__(self, settings: Settings, rng: np.random.Generator) -> None:
        self.settings, self.encoding = settings, settings.tables
        self.net = network.create(
            settings.sizes,
            rng,
            hidden=settings.activation,
            output="linear" if settings.activation == "relu" else "sigmoid",
            rows=max(settings.batch, ROWS),
        )
        self.dense = np.zeros((len(self.net.outputs), self.encoding.inputs), np.float32)
        """Work space for the inputs of a user's encoding."""

    def outputs(self, up_cards: Ints, cards: Ints, hands: Ints) -> Singles:
        """[situation, action]. Cards are numbered 0 to 51."""
        outputs = np.zeros((len(hands), 2), np.float32)
        inputs = np.zeros((ROWS, MAX_CARDS + 1), np.int64)
        for first in range(0, len(hands), ROWS):
            part = slice(first, first + ROWS)
            situations = up_cards[part], cards[part], hands[part]
            consult(self.net, self.encoding, self.dense, *situations, inputs)
            outputs[part] = self.net.outputs[: len(hands[part])]
        return outputs

    def hits(self, up_cards: Ints, cards: Ints, hands: Ints) -> NDArray[np.bool_]:
        outputs = self.outputs(up_cards, cards, hands)
        return outputs[:, HIT] > outputs[:, STAY]

    def score(self, deals: int = SCORING_DEALS) -> Score:
        """Exact, but for `cards`: with suits there are too many hands to list."""
        if self.settings.encoding == "cards":
            return score_by_play(self.hits, deals)
        return (score_values if self.encoding.sees_cards else score_totals)(self.hits)

    def is_stuck(self) -> bool:
        """Whether the outputs ignore the cards, as they do once units saturate or die."""
        if self.encoding.listed:  # It may tell only a few rare hands from the others.
            rows = self.encoding.listed.rows
            inputs = rows[:: 1 + len(rows) // ROWS].copy()
            network.forward(self.net, inputs)
            outputs = self.net.outputs[: len(inputs)]
        else:
            up_cards, first, second = np.random.default_rng(0).integers(52, size=(3, ROWS))
            hands = AFTER[AFTER[EMPTY, first], second]
            outputs = self.outputs(up_cards, np.c_[first, second], hands)
        low, high = np.quantile(outputs[:, HIT] - outputs[:, STAY], [0.05, 0.95])
        return bool(high - low < 1e-5)
