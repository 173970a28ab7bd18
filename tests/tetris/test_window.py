"""The falling game, the window under key events, and recordings."""

import io
import os
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from sum21lib import InputError
from sum21lib.tetris import PIECES, evaluate, record
from sum21lib.tetris.display import window
from sum21lib.tetris.display.drawing import pygame
from sum21lib.tetris.display.falling import LOCK_SECONDS, FallingGame
from sum21lib.tetris.display.scene import EMPTY


def falling_with(piece, *lines):
    seed = next(s for s in range(99) if FallingGame("standard", 20, s).game.piece == piece)
    falling = FallingGame("standard", 20, seed)
    if lines:
        falling.game.arrange([[mark == "#" for mark in line] for line in lines[::-1]])
    return falling


def test_gravity_soft_drop_and_locking():
    falling = falling_with("O")
    falling.tick(0.99)
    assert falling.pose.row == 18
    falling.tick(0.02)
    assert falling.pose.row == 17
    falling.tick(0.09, soft_drop=True)
    assert falling.pose.row == 14
    falling.tick(60)
    falling.tick(LOCK_SECONDS / 2)
    assert (falling.pose.row, falling.game.placements) == (0, 0)
    falling.tick(LOCK_SECONDS / 2)
    assert np.argwhere(falling.game.board).tolist() == [[0, 4], [0, 5], [1, 4], [1, 5]]


def test_a_landed_piece_cannot_be_kept_moving_for_ever():
    falling = falling_with("O")
    falling.tick(60)
    for step in range(30):
        falling.shift(1 - 2 * (step % 2))
        falling.tick(0.2)
    assert falling.game.placements == 1


@pytest.mark.parametrize("piece", PIECES)
def test_pieces_turn_in_place_and_by_both_walls(piece):
    falling = falling_with(piece)
    falling.tick(5)
    start = falling.pose
    for _ in range(4):
        falling.rotate(1)
    assert falling.pose == start
    for side in (-1, 1):
        for turn in (1, -1) * 2 + (1,) * 4:
            for _ in range(10):
                falling.shift(side)
            before = falling.pose.turn
            falling.rotate(turn)
            assert falling.pose.turn == (before + turn) % 4


def test_a_piece_slides_under_an_overhang():
    falling = falling_with("O", "######....", "####......", "####......")
    falling.shift(2)
    falling.tick(60)
    for _ in range(3):
        falling.shift(-1)
    falling.hard_drop()
    assert falling.game.board[:3].sum(axis=1).tolist() == [6, 6, 6]


def test_ten_rows_raise_the_level_and_the_speed():
    falling = falling_with("I", "###....###")
    falling.game.state["rows"] = 9
    falling.hard_drop()
    assert (falling.game.reward, falling.level, falling.seconds_per_row) == (41, 2, 0.793)


def test_hold_works_once_for_each_piece():
    falling = falling_with("T")
    following = falling.game.next_piece
    falling.hold()
    falling.hold()
    assert (falling.game.held, PIECES[falling.pose.piece]) == ("T", following)
    falling.hard_drop()
    falling.hold()
    assert PIECES[falling.pose.piece] == "T"


@given(st.integers(0, 10**6), st.sampled_from(["standard", "research"]))
def test_any_keys_keep_the_picture_and_the_engine_together(seed, rules):
    falling, rng = FallingGame(rules, 8, seed), np.random.default_rng(seed)
    moves = [falling.hold, falling.hard_drop, falling.lower, lambda: falling.tick(0.3)]
    moves += [lambda: falling.rotate(1), lambda: falling.rotate(-1)]
    moves += [lambda: falling.shift(1), lambda: falling.shift(-1)] * 3
    game = falling.game
    while not game.over:
        assert game.board.sum() == 4 * game.placements - 10 * game.rows
        rng.choice(moves)()
        assert ((falling.scene.colours != EMPTY) == game.board).all()


@pytest.fixture
def keys(monkeypatch):
    """Feed SDL's event queue one key a frame, on a clock that makes each frame 20 ms."""
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    script = []

    class Clock:
        def tick(self, rate):
            name = script.pop(0) if script else "escape"
            kinds = {"+": [pygame.KEYDOWN], "-": [pygame.KEYUP], ".": []}
            for kind in kinds.get(name[0], [pygame.KEYDOWN, pygame.KEYUP]):
                pygame.event.post(pygame.Event(kind, key=pygame.key.key_code(name.lstrip("+-"))))
            return 20

    monkeypatch.setattr(pygame, "Clock", Clock)
    return lambda text: script.extend(text.split())


def test_keys_move_turn_drop_and_hold(keys):
    keys("up left left left left left space c +right" + " ." * 25 + " -right space")
    game = window.play(seed=1)
    assert (game.placements, game.held) == (2, "L")
    assert str(game).split()[-3:] == ["#.........", "##........", "#.....####"]


def test_pause_stops_the_game_and_restart_clears_it(keys):
    keys("space p space space p space")
    assert window.play(seed=1).placements == 2
    keys("space " * 20 + "r space")
    game = window.play(seed=1)
    assert (game.placements, game.over) == (1, False)


def test_watching_follows_the_speed_keys(keys):
    keys(". " * 26)
    assert window.watch("dt10", speed=8).placements == 4
    keys("down" + " ." * 25 + " p" + " ." * 20)
    assert window.watch("dt10", speed=8).placements == 2


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
@pytest.mark.parametrize("arguments", [["play"], ["watch", "dt10"]])
def test_a_missing_display_is_a_clear_error(sum21, arguments):
    screens = "DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER", "XDG_RUNTIME_DIR"
    bare = {name: value for name, value in os.environ.items() if name not in screens}
    assert "no display" in sum21("tetris", *arguments, status=2, env=bare, timeout=100).stderr


@pytest.mark.parametrize("agent", ["dqn-hold", "random"])
def test_a_recording_shows_the_game_that_is_evaluated(agent, tmp_path):
    recording = record(agent, max_pieces=25, speed=25, seed=2, out=tmp_path / "game.gif")
    result = evaluate(agent, games=1, max_pieces=25, seed=2)
    assert recording.game.reward == result.mean_reward
    assert (tmp_path / "game.gif").read_bytes() == recording.gif
    assert "data:image/gif;base64,R0lGOD" in recording._repr_html_()
    with Image.open(io.BytesIO(recording.gif)) as film:
        assert result.placements < film.n_frames <= 2 * result.placements + 1
        assert film.info["duration"] == 20


@pytest.mark.parametrize("bad", [{"max_pieces": 10**6}, {"speed": 0}, {"out": "agent.npz"}])
def test_a_recording_refuses_bad_settings(bad):
    with pytest.raises(InputError):
        record("dt10", **bad)
