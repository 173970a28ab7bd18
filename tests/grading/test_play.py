import pytest
from grading.plain_easy21 import MISTAKES, easy21, learners_play

from sum21lib import Sum21
from sum21lib.grading.diagnosis import Transition, check_play

ENDS = {
    "the real sums": lambda t: (t.player_after, t.dealer_after),
    "nothing": lambda t: (None, None),
    "the old numbers": lambda t: (t.player, t.dealer),
    "zeros": lambda t: (0, 0),
    "a marker for each reward": lambda t: (-1, int(t.reward)),
    "a marker for a bust": lambda t: (0, t.dealer_after if 1 <= t.dealer_after <= 21 else -1),
    "the old card for a bust": lambda t: (
        0,
        t.dealer_after if 0 < t.dealer_after < 22 else t.dealer,
    ),
    "clipped sums": lambda t: (0, min(max(t.dealer_after, 0), 22)),
    "sums clipped to the table": lambda t: (1, min(max(t.dealer_after, 1), 21)),
    "sums clipped below": lambda t: (1, max(t.dealer_after, 1)),
}


def play(steps, end="the real sums", seed=0, **rules):
    played, deals = learners_play(easy21(seed, **rules), steps, seed)
    played = map(Transition._make, played)
    return [Transition(*t[:5], *ENDS[end](t)) if t.ended else t for t in played], deals


@pytest.mark.parametrize("end", ENDS)
def test_a_right_game_passes_whatever_it_shows_at_the_end(end):
    result = check_play(*play(10_000, end))
    assert (result.passed, result.evidence, result.calls) == (True, [], 10_000)


@pytest.mark.parametrize("rule", list(MISTAKES)[:5])
@pytest.mark.parametrize(("end", "steps"), [("the real sums", 3_000), ("nothing", 30_000)])
def test_a_common_mistake_is_named(rule, end, steps):
    result = check_play(*play(steps, end, **MISTAKES[rule]))
    assert result.likely_rules == [rule]
    assert "the rules give" in result.evidence[0]


def test_the_dealers_sum_is_evidence():
    result = check_play(*play(500, "a marker for a bust", sticks_at=16))
    assert result.evidence[0].startswith("Sticking left the dealer on 16 in ")


def test_an_unknown_rule_gets_no_name():
    result = check_play(*play(10_000, sticks_at=14))
    assert (result.passed, result.likely_rules) == (False, [])


def test_a_variant_and_its_deals():
    played, deals = play(3_000, red=0.25)
    game = Sum21(red_probability=0.25)
    assert check_play(played, [], game)
    result = check_play(played, [*deals, (3, -2)], game)
    assert result.likely_rules == ["the first cards are dealt wrongly"]


def test_play_that_shows_little():
    played, _ = play(3_000)
    assert check_play([], []).calls == 0
    assert check_play([t for t in played if t.hit], [])
    assert check_play([t._replace(player_after=None, dealer_after=None) for t in played], [])
