from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tetris import plain_tetris as plain

from sum21lib import InputError
from sum21lib.tetris import ALL_FEATURES, FEATURES, PIECES, Tetris


def rows(*lines):
    return [[mark == "#" for mark in line] for line in lines[::-1]]


@st.composite
def positions(draw):
    """Random stacks, with a shaft cut into some so that deep wells and clears are common."""
    height = draw(st.integers(6, 24))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    level = draw(st.integers(0, height))
    tops = level - rng.integers(0, draw(st.sampled_from([1, 2, 4, height])), 10)
    board = rng.random((height, 10)) < draw(st.sampled_from([0.5, 0.9, 1.0]))
    board &= np.arange(height)[:, None] < tops
    board[draw(st.integers(0, height)) :, draw(st.sampled_from([0, 9, 1, 4, 5]))] = False
    for row in np.flatnonzero(board.all(axis=1)):
        board[row, rng.integers(10)] = False
    return board


def check_against_plain_rules(game):
    board, standard = game.board.tolist(), game.setup.rules == "standard"
    options = game.options(ALL_FEATURES)
    heights = np.logical_or.accumulate(options.boards[:, ::-1], axis=1).sum(axis=1)
    assert (game.options("slopes").features == np.diff(heights).clip(-3, 3)).all()
    theirs = [plain.student_features(after) for after in options.boards.tolist()]
    assert game.options("student").features[:, 3:6].tolist() == theirs
    listed = set()
    for at, action in enumerate(options.actions):
        cells = plain.land(board, game.piece, *action[:2])
        after, features = plain.settle(board, cells)
        listed.add(frozenset(cells))
        assert options.boards[at].tolist() == after
        assert dict(zip(ALL_FEATURES, options.features[at], strict=True)) == features

        lost = (
            not plain.can_appear(after, game.next_piece)
            if standard
            else max(cells)[0] >= len(board)
        )
        reward = 1 + [0, 40, 100, 300, 1200][features["rows_cleared"]] - 5 * lost
        played = game.copy()
        assert played.step(*action) == reward == options.rewards[at]
        assert played.over == lost == options.loses[at]
        assert played.board.tolist() == after

    landings = [plain.land(board, game.piece, r, c) for r in range(4) for c in range(10)]
    legal = {frozenset(c) for c in landings if c and not (standard and max(c)[0] >= len(board))}
    assert len(listed) == len(options.actions)
    assert listed == (set() if game.over else legal)


@pytest.mark.parametrize("rules", ["standard", "research"])
@given(board=positions(), piece=st.sampled_from(PIECES), seed=st.integers(0, 99))
def test_every_move_matches_the_plain_rules(rules, board, piece, seed):
    game = Tetris(rules, len(board), seed=seed)
    game.arrange(board, piece)
    assert game.over == (rules == "standard" and not plain.can_appear(board.tolist(), piece))
    check_against_plain_rules(game)


@pytest.mark.parametrize("rules", ["standard", "research"])
def test_positions_reached_by_play_match_the_plain_rules(rules):
    game = Tetris(rules, 7, seed=3)
    while not game.over:
        check_against_plain_rules(game)
        options = game.options(("holes", "landing_height"))
        game.step(*options.actions[options.features.sum(axis=1).argmin()])
    assert game.rows > 0


@pytest.mark.parametrize("depth", [3, 7, 8, 15, 16, 22])
def test_wells_at_both_walls(depth):
    game = Tetris("research", 24)
    game.arrange(rows(*[".########."] * depth), "O")
    options = game.options(("wells",))
    assert options.features[options.actions.index((0, 4, False))] == depth * (depth + 1)
    check_against_plain_rules(game)


@pytest.mark.parametrize(("column", "turn"), [(0, 1), (9, -1)])
def test_the_i_piece_clears_rows_that_are_not_adjacent(column, turn):
    game = Tetris()
    lines = [".##.######", ".#########", ".#######.#", ".#########"]
    game.arrange(rows(*(line[::turn] for line in lines)), "I")
    check_against_plain_rules(game)
    options = game.options()
    features = options.features[options.actions.index((1, column, False))]
    assert dict(zip(FEATURES, features, strict=True)) == {
        "holes": 1,
        "landing_height": 1.5,
        "eroded_cells": 4,
        "row_transitions": 40,
        "column_transitions": 12,
        "wells": 2,
        "bumpiness": 2,
        "aggregate_height": 19,
        "rows_cleared": 2,
        "hole_depth": 1,
        "rows_with_holes": 1,
        "diversity": 3,
    }
    assert game.step(3, column) == 101
    assert game.board[:2].tolist() == rows("###.######"[::turn], "########.#"[::turn])


def deal(game, count, pick=0):
    pieces = []
    for _ in range(count):
        pieces.append(game.piece)
        game.step(*game.actions()[pick])
        game.arrange(np.zeros((1, 10)))
    return pieces


@pytest.mark.parametrize("rules", ["standard", "research"])
def test_the_seed_alone_fixes_the_pieces(rules):
    pieces = deal(Tetris(rules, seed=5), 50)
    assert pieces == deal(Tetris(rules, height=8, seed=5), 50, pick=-1)
    assert pieces != deal(Tetris(rules, seed=6), 50)


def test_standard_rules_deal_shuffled_bags():
    bags = np.reshape(deal(Tetris(), 7 * 350), (-1, 7))
    assert all(sorted(bag) == sorted(PIECES) for bag in bags)
    assert all(25 < count < 75 for place in bags.T for count in Counter(place).values())


def test_research_rules_deal_independent_pieces_with_no_preview():
    pieces = deal(Tetris("research"), 2451)
    pairs = Counter(pairwise(pieces))
    assert len(pairs) == 49
    assert all(25 < count < 75 for count in pairs.values())
    assert Tetris("research").next_piece is None


def test_hold_takes_the_next_piece_first_and_the_held_one_after():
    first, second, third, fourth = deal(Tetris(seed=2), 4)
    game = Tetris(hold=True, seed=2)
    game.step(0, 0, hold=True)
    assert {*map(tuple, np.argwhere(game.board))} == plain.cells_of(second, 0)
    assert (game.held, game.piece) == (first, third)
    game.arrange(np.zeros((1, 10)))
    game.step(0, 0, hold=True)
    assert {*map(tuple, np.argwhere(game.board))} == plain.cells_of(first, 0)
    assert (game.held, game.piece, game.placements) == (third, fourth, 2)


@given(st.integers(0, 999), st.sampled_from(["standard", "research"]))
def test_options_with_hold_lead_where_they_say(seed, rules):
    game, rng = Tetris(rules, 8, hold=True, seed=seed), np.random.default_rng(seed)
    while not game.over:
        options = game.options()
        at = rng.integers(len(options.actions))
        foreseen = game.held is not None or not options.actions[at].hold
        reward = game.step(*options.actions[at])
        assert (game.board == options.boards[at]).all()
        assert reward == options.rewards[at] or not foreseen


@pytest.mark.parametrize(
    ("action", "message"),
    [
        ((0, 7), "I in rotation 0 at column 7 crosses the right wall"),
        ((1, 0), "does not fit under the top"),
        ((4, 0), "rotation must be"),
        ((0, -1), "column must be"),
        ((0, 0.5), "column must be"),
        ((0, 0, True), "no Hold"),
    ],
)
def test_an_illegal_action_is_named_and_changes_nothing(action, message):
    game = Tetris(height=6)
    game.arrange(rows(*["#........."] * 3), "I")
    before = game.state.copy()
    with pytest.raises(InputError, match=message):
        game.step(*action)
    assert game.state == before


def test_a_finished_game_takes_no_more_moves():
    game = Tetris()
    while not game.over:
        reward = game.step(0, 3)
    assert (reward, game.actions(), game.reward) == (-4, [], game.placements - 5)
    with pytest.raises(InputError, match="over"):
        game.step(0, 0)


@pytest.mark.parametrize("bad", [{"rules": "nes"}, {"height": 5}, {"hold": "no"}, {"seed": -1}])
def test_bad_settings_are_refused(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        Tetris(**bad)
