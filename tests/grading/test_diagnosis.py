import random

import numpy as np
import pytest
from grading.plain_easy21 import MISTAKES, easy21

from sum21lib import InputError, Sum21, check_game


@pytest.mark.parametrize("rule", MISTAKES)
def test_a_wrong_rule_is_named(rule):
    result = check_game(easy21(**MISTAKES[rule]))
    assert not result
    assert result.likely_rules == [rule]
    assert "the rules give" in result.evidence[0]


def test_several_wrong_rules_are_named():
    result = check_game(easy21(cards=(1, 9), sticks_at=18, tie=-1))
    assert set(result.likely_rules) == {
        "cards run from 1 to 9",
        "the dealer hits on 17",
        "equal sums lose",
    }


@pytest.mark.parametrize("seed", range(2))
def test_a_right_game_passes(seed):
    result = check_game(easy21(seed))
    assert (result.passed, result.likely_rule, result.evidence) == (True, None, [])
    assert result.calls == 42_000


def test_a_variant_is_checked_by_its_own_rules():
    game = Sum21(red_probability=0.25, dealer_sticks_at=15)
    assert check_game(easy21(red=0.25, sticks_at=15), game)
    assert check_game(easy21(red=0.25, sticks_at=16), game).likely_rule == "the dealer hits on 15"


def test_an_unknown_fault_is_shown_but_not_named():
    right = easy21()
    result = check_game(lambda s, a: (s, 1, True) if s == (4, 13) else right(s, a))
    assert (result.passed, result.likely_rule) == (False, None)
    assert "on 13 against a dealer's 4" in str(result)
    assert "with reward 1.5" in check_game(easy21(win=1.5)).evidence[0]


def test_a_fault_in_hitting_is_named_beside_an_unknown_one():
    result = check_game(easy21(cards=(1, 9), sticks_at=13))
    assert result.likely_rules == ["cards run from 1 to 9"]
    assert "Sticking is also wrong" in str(result)


@pytest.mark.parametrize(
    "end",
    [
        None,
        "terminal",
        "ok",
        np.array("end"),
        np.array(["end"]),
        -1,
        (),
        (None, None),
        ...,
        (0, 0),
        (-1, -1),
        (np.nan, np.nan),
    ],
)
def test_any_marker_of_the_final_state(end):
    right = easy21()

    def step(state, action):
        after, reward, done = right(state, action)
        return end if done else np.array(after), reward

    assert check_game(step, samples=10)


def test_signatures():
    right = easy21()

    assert "swapped" in check_game(lambda s, a: right(s, 1 - a)).likely_rule
    for step in (lambda s, a: right(s, a)[::-1], lambda s, a: None, lambda d, p, a: 0, 3):
        with pytest.raises(InputError, match="must return"):
            check_game(step)


def test_the_deal():
    rng = random.Random(0)

    def check(deal):
        return check_game(easy21(), deal=deal, samples=10)

    assert check(lambda: (rng.randint(1, 10), rng.randint(1, 10)))
    assert "player 10 in 0 of" in str(check(lambda: (rng.randint(1, 10), rng.randint(1, 9))))
    assert "same card" in str(check(lambda: [rng.randint(1, 10)] * 2))
    assert "gave the player -2" in str(check(lambda: (3, -2)))
