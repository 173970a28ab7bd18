import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sum21lib import Blackjack, InputError, blackjack, solve, train
from sum21lib.games.blackjack import HIT, STAY, Hand

GAME = Blackjack()
POLICIES = blackjack.BASELINES | {"best": solve(GAME).policy}
EXACT = {"coin-flip": 60.4104, "always-stay": 81.3632, "dealer": 92.0705, "best": 95.3444}


@pytest.mark.parametrize(
    ("cards", "total", "soft"),
    [
        ((2, 3, 1), 16, True),
        ((1, 10, 1), 12, False),
        ((1, 1), 12, True),
        ((1, 1, 1, 8), 21, True),
        ((1, 5, 10), 16, False),
        ((1,) * 11, 21, True),
        ((1,) * 12, 12, False),
        ((10, 10, 1, 1), 22, False),
    ],
)
def test_aces(cards, total, soft):
    assert Hand().plus(*cards[:-1]).plus(cards[-1]) == (total, soft)


@given(st.lists(st.sampled_from([1, 1, 1, *range(1, 11)]), min_size=1, max_size=8))
def test_the_total_is_the_best_way_to_count_the_aces(cards):
    hand = Hand()
    for card in cards:
        hand = hand.plus(card)
    totals = [sum(cards) + 10 * elevens for elevens in range(cards.count(1) + 1)]
    best = max((total for total in totals if total <= 21), default=sum(cards))
    assert hand == (best, best != sum(cards))


@pytest.mark.parametrize("name", EXACT)
def test_exact_efficiency(name):
    assert blackjack.efficiency(POLICIES[name]) == pytest.approx(EXACT[name], abs=5e-5)


def play_by_the_rules(chance_of_hit, hands, rng):
    """A second Blackjack that shares no code with the library's. Returns each hand's reward."""

    def draw():
        return np.minimum(rng.integers(1, 14, hands, np.int8), 10)

    def best(low, ace):
        return low + 10 * (ace & (low <= 11))

    up, first, second = draw(), draw(), draw()
    low, ace, going = first + second, (first == 1) | (second == 1), np.ones(hands, bool)
    while going.any():
        total = best(low, ace)[going]
        column = np.where(total > low[going], total + 6, total - 4)
        going[going] = rng.random(len(total)) < chance_of_hit[up[going] - 1, column]
        card = draw() * going
        low, ace = low + card, ace | (card == 1)
        going &= low <= 21
    player, low, ace = best(low, ace), up, up == 1
    while (going := best(low, ace) < 17).any():
        card = draw() * going
        low, ace = low + card, ace | (card == 1)
    dealer = best(low, ace)
    return np.where(player > 21, -1, np.where(dealer > 21, 1, np.sign(player - dealer)))


def chance_of_hit(name):
    return GAME.mdp.probabilities(POLICIES[name])[:, HIT].reshape(10, 28)


@pytest.mark.parametrize("name", EXACT)
def test_card_by_card_play_confirms_the_exact_efficiency(name):
    rewards = play_by_the_rules(chance_of_hit(name), 2_000_000, np.random.default_rng(0))
    assert 100 * (1 + rewards.mean()) == pytest.approx(EXACT[name], abs=0.25)  # 3.7 standard errors


def test_deal_and_step_agree_with_the_table():
    rng, best, errors = np.random.default_rng(0), solve(GAME), []
    for _ in range(20_000):
        state, action = GAME.deal(rng), int(rng.integers(2))
        after, reward, done = GAME.step(state, action, rng)
        assert done == (action == STAY or after.player > 21)
        value = reward if done else best.q[GAME.cell(after)].max()
        errors.append(value - best.q[GAME.cell(state)][action])
    assert abs(np.mean(errors)) < 3.5 * np.std(errors) / len(errors) ** 0.5


def test_best_play_hits_up_to_the_known_totals():
    limits = {
        "hard": [16, 12, 12, 11, 11, 11, 16, 16, 16, 16],
        "soft": [18, 17, 17, 17, 17, 17, 17, 17, 18, 18],
    }
    assert blackjack.solve().policy == {
        kind: {str(t): [int(t <= limit) for limit in limits[kind]] for t in range(lowest, 22)}
        for kind, lowest in (("hard", 4), ("soft", 12))
    }


@pytest.mark.parametrize("state", [(0, 12, False), (11, 12, False), (5, 22, False), (5, 11, True)])
def test_impossible_states_are_refused(state):
    with pytest.raises(InputError):
        GAME.step(state, HIT)


@pytest.mark.parametrize(
    "method", ["td0", "nstep-sarsa", "forward-sarsa", "backward-sarsa", "q-learning"]
)
def test_the_sum21_methods_learn_it(method):
    assert blackjack.efficiency(train(GAME, method, episodes=1_000_000).policy) > 95
