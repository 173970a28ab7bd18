import numpy as np
import pytest

from sum21lib import InputError, blackjack
from sum21lib.blackjack.encodings import VALUES
from sum21lib.blackjack.scoring import SHAPE, score_by_play, score_totals, score_values


def on_totals(table):
    return lambda up_cards, cards, hands: table[VALUES[up_cards] - 1, hands] == 1


@pytest.mark.parametrize("seed", range(5))
def test_following_every_set_of_values_agrees_with_the_solver(seed):
    table = np.random.default_rng(seed).integers(2, size=SHAPE)
    exact = blackjack.efficiency(table)
    assert score_totals(on_totals(table)).efficiency == exact
    score = score_values(on_totals(table))
    assert score.efficiency == pytest.approx(exact, abs=1e-9)
    assert ((score.hit_share == table) | np.isnan(score.hit_share)).all()


def test_the_estimate_covers_the_exact_score_of_a_player_who_reads_cards():
    def player(up_cards, cards, hands):
        return (VALUES[cards] == 10).sum(axis=1) + cards.shape[1] < 4 + (VALUES[up_cards] > 6)

    exact, estimate = score_values(player), score_by_play(player, 200_000)
    assert exact.margin == 0 < estimate.margin < 0.3
    assert estimate.efficiency == pytest.approx(exact.efficiency, abs=1.5 * estimate.margin)


def test_hitting_on_hearts_alone_scores_as_a_mixture():
    dealer, stay = blackjack.BASELINES["dealer"], blackjack.BASELINES["always-stay"]

    def player(up_cards, cards, hands):
        return on_totals(dealer)(up_cards, cards, hands) & (up_cards < 13)

    estimate = score_by_play(player, 200_000)
    mixture = 0.25 * blackjack.efficiency(dealer) + 0.75 * blackjack.efficiency(stay)
    assert estimate.efficiency == pytest.approx(mixture, abs=1.5 * estimate.margin)


def test_a_written_policy_is_scored_or_refused_by_name():
    policy = blackjack.solve().policy
    assert blackjack.efficiency(policy) == pytest.approx(95.3444, abs=5e-5)
    del policy["soft"]["17"]
    with pytest.raises(InputError, match="soft 17"):
        blackjack.efficiency(policy)
