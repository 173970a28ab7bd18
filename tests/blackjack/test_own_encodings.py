from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sum21lib import InputError, blackjack, sweep
from sum21lib.blackjack import HANDS, loop
from sum21lib.blackjack.encodings import AFTER, EMPTY, VALUES
from sum21lib.blackjack.scoring import score_values
from sum21lib.games.blackjack import Hand


def one_hot(hand, up_card):
    return np.r_[np.eye(28)[HANDS.index((hand.total, hand.soft))], np.eye(10)[up_card - 1]]


def counts(hand, up_card):
    return np.r_[np.bincount(hand, minlength=11)[1:], np.eye(10)[up_card - 1]]


@pytest.mark.parametrize(("function", "name"), [(one_hot, "sum-dealer-aces"), (counts, "ranks")])
def test_a_function_that_restates_one_of_ours_learns_the_same_network(function, name):
    own, ours = (blackjack.train(each, "study", hands=300) for each in (function, name))
    assert own.parameters == pytest.approx(ours.parameters, abs=1e-4)
    assert (own.on_totals, own.ceiling) == (ours.on_totals, blackjack.solve().efficiency)
    assert own.efficiency == pytest.approx(ours.efficiency)


def test_the_network_is_shown_what_the_function_says_of_the_cards_dealt():
    tables = blackjack.Settings(lambda hand, up: [hand[0], hand[-1], hand.total, up]).tables
    for up_card, *cards in np.random.default_rng(0).integers(52, size=(300, 4)):
        values, active = VALUES[cards].tolist(), np.zeros(3, int)
        if sum(values) <= 21:
            hand = AFTER[AFTER[AFTER[EMPTY, cards[0]], cards[1]], cards[2]]
            loop.encode(tables, up_card, np.array(cards), hand, active)
            expected = [min(values), max(values), Hand().plus(*values).total, VALUES[up_card]]
            assert tables.listed.rows[active[0]].tolist() == expected


@settings(max_examples=5)
@given(st.lists(st.integers(0, 3), min_size=12, max_size=12).filter(lambda x: len({*x}) > 1))
def test_the_ceiling_is_the_best_of_all_strategies_on_those_inputs(looks):
    table = np.reshape(looks, (3, 2, 2))

    def look(totals, cards, up_card):
        return table[np.digitize(totals, [12, 17]), int(cards > 2), (up_card > 6) * 1]

    def efficiency(hits):
        totals = np.array([hand.total for hand in HANDS])
        return score_values(
            lambda up, cards, hands: np.array(hits)[look(totals[hands], cards.shape[1], up + 1)]
        ).efficiency

    ceiling = blackjack.ceiling(lambda hand, up: look(hand.total, len(hand), np.int64(up)))
    assert ceiling == pytest.approx(max(map(efficiency, product([False, True], repeat=4))))


def test_a_ceiling_that_is_too_hard_to_prove_is_not_guessed():
    assert blackjack.ceiling(lambda hand, up: np.bincount(hand, minlength=11)) is None


def test_an_edited_function_is_another_encoding():
    def mine(hand, up_card):
        return hand.total >= limit

    limit = 17
    before = blackjack.Settings(mine)
    assert before == blackjack.Settings(mine)
    assert blackjack.ceiling(mine) == pytest.approx(92.0705, abs=1e-4)
    limit = 21
    assert before != blackjack.Settings(mine)
    assert blackjack.ceiling(mine) == pytest.approx(81.3632, abs=1e-4)


def test_a_function_with_the_name_of_one_of_ours_is_not_taken_for_it():
    def cards(hand, up_card):
        return hand.total >= 17

    assert blackjack.ceiling("cards") > 95 > blackjack.ceiling(cards)
    assert blackjack.train(cards, hands=100).margin == 0


def test_a_sweep_takes_functions_beside_names():
    def total(hand, up_card):
        return hand.total / 21

    table = sweep("blackjack", encoding=["sum", total], hands=500, seeds=1).set_index("encoding")
    assert table.efficiency["total"] == blackjack.train(total, hands=500).efficiency
    assert table.ceiling["total"] == pytest.approx(table.ceiling["sum"])


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda hand: 1, "takes 1 positional argument"),
        (lambda hand, up: hand[2], r"hand \(1, 1\) against 1.*line \d+.*IndexError"),
        (lambda hand, up: hand, r"number changes for the hand \(1, 1, 1\)"),
        (lambda hand, up: [1, [2, 3]], "one list"),
        (lambda hand, up: "soft", "returned 'soft'"),
        (lambda hand, up: None, "returned None"),
        (lambda hand, up: np.zeros(513), "1 to 512"),
        (lambda hand, up: 1, "the same inputs"),
        (lambda hand, up: [up, np.nan], "must be numbers"),
    ],
)
def test_a_faulty_function_is_refused_with_its_cause(function, message):
    with pytest.raises(InputError, match=message):
        blackjack.train(function)
