import numpy as np
import pytest

from sum21lib import InputError, blackjack
from sum21lib.blackjack import loop
from sum21lib.blackjack.encodings import AFTER, EMPTY, ENCODINGS, VALUES
from sum21lib.blackjack.player import Player
from sum21lib.errors import Sum21Error
from sum21lib.games.blackjack import HIT, STAY, Hand
from sum21lib.network import END


def active(encoding, up_card, *cards):
    hand, row = EMPTY, np.zeros(loop.MAX_CARDS + 1, int)
    for card in cards:
        hand = AFTER[hand, card]
    loop.encode(ENCODINGS[encoding], up_card, np.array(cards), hand, row)
    return row[: row.tolist().index(END)].tolist()


@pytest.mark.parametrize(
    ("encoding", "inputs", "expected"),
    [
        ("cards", 104, [0, 15, 15, 52 + 50]),
        ("ranks", 20, [0, 2, 2, 10 + 9]),
        ("sum", 18, [13]),
        ("sum-aces", 28, [18 + 5]),
        ("sum-dealer", 28, [13, 18 + 9]),
        ("sum-dealer-aces", 38, [18 + 5, 28 + 9]),
    ],
)
def test_an_ace_and_the_same_three_twice_against_a_queen(encoding, inputs, expected):
    assert ENCODINGS[encoding].inputs == inputs
    assert active(encoding, 50, 0, 15, 15) == expected


def test_the_longest_hand_fits():
    assert len(active("cards", 0, *[0] * 21)) == 22


@pytest.mark.parametrize(
    ("graded", "targets"), [(False, [0.1, 0.1, 0.5, 0.9, 0.9]), (True, [0.1, 0.3, 0.5, 0.7, 0.9])]
)
def test_targets(graded, targets):
    assert [0.5 + loop.target_lead(lead, graded) for lead in range(-2, 3)] == pytest.approx(targets)


def test_both_actions_meet_one_dealer_and_the_network_plays_on_after_a_hit():
    rng = np.random.default_rng(0)
    player, deal = Player(blackjack.Settings("ranks"), rng), loop.Deal.empty()
    for _ in range(300):
        count = loop.play(player.net, player.encoding, player.dense, deal, rng)
        values = VALUES[deal.cards].tolist()
        totals = np.array([Hand().plus(*values[: k + 2]).total for k in range(count + 1)])
        assert totals[:-1].max() <= 21 < totals[-1]
        stays = deal.rewards[:count, STAY].tolist()
        assert any(
            np.sign(totals[:-1] - dealer).tolist() == stays for dealer in (0, *range(17, 22))
        )
        for k in range(count):
            stops = [stays[j] for j in range(k + 1, count) if deal.choices[j] == STAY]
            assert deal.rewards[k, HIT] == [*stops, -1][0]


def test_the_default_comes_within_a_twentieth_of_a_cent_of_best_play():
    run = blackjack.train("sum-dealer-aces")
    assert run.efficiency >= 95.30
    assert blackjack.efficiency(run.policy) == run.efficiency == run.curve.efficiency.iloc[-1]


def test_raw_cards_can_be_learned():
    run = blackjack.train("cards", hands=2_000_000)
    assert run.efficiency - run.margin > 94
    assert run.margin > 0
    assert run.policy is None


def test_the_sum_alone_leads_to_the_dealers_algorithm():
    run = blackjack.train("sum", "study", aging=True)
    assert (run.table == blackjack.BASELINES["dealer"]).all()


def test_the_seed_fixes_the_result_whatever_the_workers():
    runs = blackjack.train_seeds("ranks", hands=3000, seeds=3, seed=4, workers=3)
    alone = blackjack.train("ranks", hands=3000, seed=5)
    assert [np.array_equal(run.parameters, alone.parameters) for run in runs] == [
        False,
        True,
        False,
    ]


@pytest.mark.parametrize("recipe", ["study", "best"])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_one_hand_is_a_run(encoding, recipe):
    run = blackjack.train(encoding, recipe, hands=1, hidden=3)
    assert run.curve.hands.tolist() == [1]
    assert 0 <= round(run.efficiency, 9) < 95


@pytest.mark.parametrize(
    "changes",
    [
        {"rate": 100},
        {"rate": 0.3},
        {"recipe": "study", "rate": 100},
        {"recipe": "study", "momentum": 0.999},
        {"recipe": "study", "activation": "relu", "rate": 5},
    ],
)
def test_a_run_that_diverges_says_so(changes):
    with pytest.raises(Sum21Error, match="diverged with seed 0"):
        blackjack.train("sum-dealer-aces", hands=100_000, **changes)


def test_a_network_too_deep_to_start_is_not_said_to_diverge():
    with pytest.raises(Sum21Error, match="learned nothing"):
        blackjack.train("sum", "study", hands=1000, hidden=[2] * 16)


@pytest.mark.parametrize("hidden", ["16,8", "16x8", "16, 8", [16, 8], (16.0, 8)])
def test_ways_to_write_layers(hidden):
    assert blackjack.Settings("sum", hidden=hidden).sizes == (18, 16, 8, 2)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(
            ("hidden", bad)
            for bad in (0, "", "16,", "a", [], [4] * 17, 10**6, 2.5, True, "9" * 5000)
        ),
        *(("hands", bad) for bad in (0, -1, 1.5, "many", 1e30, float("nan"))),
        *(("rate", bad) for bad in (0, -1, float("inf"), "0,3")),
        ("momentum", 0.5),
        ("recipe", "bets"),
        ("aging", "maybe"),
        ("batch", 0),
        ("activation", "tanh"),
        ("optimizer", "sgd"),
        ("targets", 1),
        ("seed", -1),
        ("hiden", 4),
    ],
    ids=lambda value: str(value)[:12],
)
def test_bad_settings_are_refused_by_name(name, value):
    with pytest.raises(InputError, match=name):
        blackjack.train("sum", **{name: value})
