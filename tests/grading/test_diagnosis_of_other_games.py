"""`check_game` on Blackjack, on Gymnasium's games and on a game of one's own."""

import random
import re

import gymnasium
import numpy as np
import pytest
from grading.plain_blackjack import ACE_BUG, DEALER_BUG, blackjack

from sum21lib import Blackjack, InputError, check_game, make_game


def stepping(name, **arguments):
    env = gymnasium.make(name, **arguments).unwrapped
    env.reset(seed=0)

    def step(state, action):
        env.s = state
        return env.step(action)

    return step


def test_blackjack():
    assert check_game(blackjack(), Blackjack(), samples=200).calls == 560 * 200
    assert check_game(blackjack(), "blackjack", samples=10, deal=Blackjack().deal).passed
    [line] = check_game(blackjack(ACE_BUG), Blackjack()).evidence
    assert all(x in line for x in ("hit", "player=12, soft=True", "player=13, soft=False"))


def test_a_slip_that_moves_no_chance_by_more_than_a_hundredth():
    result = check_game(blackjack(DEALER_BUG), Blackjack())
    assert not result and "stay" in result.evidence[0]


def test_gymnasiums_blackjack_hides_whether_21_was_dealt():
    ours = blackjack()

    def step(state, action):
        (up, total, soft), reward, done = ours((state[1], state[0], state[2]), action)
        return (total, up, soft), reward, done

    assert check_game(step, "Blackjack-v1", samples=50)


def test_an_environment():
    assert check_game(stepping("FrozenLake-v1"), "FrozenLake-v1", samples=100)
    firm = stepping("FrozenLake-v1", is_slippery=False)
    assert not check_game(firm, "FrozenLake-v1")
    result = check_game(
        lambda s, a: firm(s, 3 - a), gymnasium.make("FrozenLake-v1", is_slippery=False)
    )
    assert re.search(r"down.* 0 .* 1 .* 4 ", result.evidence[0])


def test_rewards_that_differ_by_rounding_are_one_outcome():
    game = make_game({0: {0: [(0.5, None, 0.3), (0.5, None, 0.1 + 0.2)]}})
    assert check_game(lambda state, action: (None, np.float32(0.3), True), game)


def test_a_game_of_ones_own():
    rng = random.Random(0)
    game = make_game(
        {"in": {"stay": [(2 / 3, "in", 4), (1 / 3, None, 4)], "quit": [(1, None, 10)]}}
    )

    def dice(goes_on):
        def step(state, action):
            if action == "quit":
                return "out", 10
            return "in" if rng.random() < goes_on else "out", 4

        return step

    assert check_game(dice(2 / 3), game, deal=lambda: "in")
    assert "stay" in check_game(dice(0.6), game).evidence[0]
    assert "'out'" in check_game(dice(2 / 3), game, deal=lambda: "out").evidence[0]
    with pytest.raises(InputError, match=r"step\('in', 'stay'\) gave 4"):
        check_game(lambda state, action: 4, game)
    with pytest.raises(InputError, match="no exact outcomes"):
        check_game(dice(1), gymnasium.wrappers.ClipReward(gymnasium.make("FrozenLake-v1"), 0, 1))
