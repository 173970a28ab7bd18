"""The window, for a person who plays and for one who watches an agent."""

import os
import secrets
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from sum21lib.errors import InputError
from sum21lib.support import checks
from sum21lib.tetris.agents.storage import AgentLike, load_agent
from sum21lib.tetris.display.drawing import Painter, pygame
from sum21lib.tetris.display.falling import FallingGame
from sum21lib.tetris.display.scene import scene_for
from sum21lib.tetris.engine.game import Tetris

FRAMES_PER_SECOND = 60
REPEAT_DELAY, REPEAT_INTERVAL = 0.17, 0.05
SLOWEST, FASTEST = 0.25, 4096

_PLAY_KEYS = (
    *(("Left Right", "move"), ("Up or X", "turn"), ("Z", "turn back"), ("Down", "soft drop")),
    *(("Space", "hard drop"), ("C", "hold"), ("P", "pause"), ("R", "restart"), ("Esc", "quit")),
)
_WATCH_KEYS = (("Up", "faster"), ("Down", "slower"), *_PLAY_KEYS[-3:])
_SIDEWAYS = {pygame.K_LEFT: -1, pygame.K_RIGHT: 1}
_PAUSED, _OVER = ("PAUSED", "Press P to go on"), ("GAME OVER", "Press R for a new game")


class _Window:
    def __init__(self, title: str, height: int) -> None:
        try:
            pygame.display.init()
            # With no screen, SDL quietly falls back to a window that nobody can see.
            driver = pygame.display.get_driver()
            has_screen = driver not in ("offscreen", "dummy") or driver == os.getenv(
                "SDL_VIDEODRIVER"
            )
        except pygame.error:
            has_screen = False
        if not has_screen:
            raise InputError(
                "there is no display to open a window on; "
                "`sum21 tetris watch AGENT --gif FILE` records a game without one"
            )
        room = min(rows for _, rows in pygame.display.get_desktop_sizes())
        self.painter = Painter(height, cell=max(12, min(32, room // (height + 5))))
        self.screen = pygame.display.set_mode(self.painter.surface.size, pygame.RESIZABLE)
        pygame.display.set_caption(title)

    def frames(self) -> Iterator[tuple[float, list[pygame.Event]]]:
        """Yield the seconds and the events since the last frame, then show what was painted."""
        clock = pygame.Clock()
        try:
            while True:
                seconds = min(0.1, clock.tick(FRAMES_PER_SECOND) / 1000)
                events = pygame.event.get()
                if any(e.type == pygame.QUIT or _pressed(e) == pygame.K_ESCAPE for e in events):
                    return
                yield seconds, events
                picture = self.painter.surface
                place = picture.get_rect().fit(self.screen.get_rect())
                self.screen.fill(picture.get_at((0, 0)))
                self.screen.blit(pygame.transform.smoothscale(picture, place.size), place)
                pygame.display.flip()
        finally:
            pygame.display.quit()


def _pressed(event: pygame.Event) -> int | None:
    return event.key if event.type == pygame.KEYDOWN else None


class _Controls:
    """Turns keys into moves. A held arrow repeats after a short delay."""

    def __init__(self) -> None:
        self.arrows: list[int] = []
        self.until_repeat = 0.0
        self.soft_drop = False

    def track(self, event: pygame.Event) -> None:
        if event.type in (pygame.KEYDOWN, pygame.KEYUP):
            is_down = event.type == pygame.KEYDOWN
            if event.key == pygame.K_DOWN:
                self.soft_drop = is_down
            elif event.key in _SIDEWAYS:
                self.arrows = [key for key in self.arrows if key != event.key]
                if is_down:
                    self.arrows.append(event.key)
                self.until_repeat = REPEAT_DELAY

    def press(self, key: int, falling: FallingGame) -> None:
        if key in _SIDEWAYS:
            falling.shift(_SIDEWAYS[key])
        elif key in (pygame.K_UP, pygame.K_x, pygame.K_z):
            falling.rotate(-1 if key == pygame.K_z else 1)
        elif key == pygame.K_DOWN:
            falling.lower()
        elif key == pygame.K_SPACE:
            falling.hard_drop()
        elif key in (pygame.K_c, pygame.K_LSHIFT, pygame.K_RSHIFT):
            falling.hold()

    def tick(self, seconds: float, falling: FallingGame) -> None:
        if self.arrows and self.until_repeat <= 0:
            falling.shift(_SIDEWAYS[self.arrows[-1]])
            self.until_repeat = REPEAT_INTERVAL
        self.until_repeat -= seconds
        falling.tick(seconds, self.soft_drop)


def play(
    *, rules: str = "standard", height: int = 20, seed: int | None = None, level: int = 1
) -> Tetris:
    """Play until the window is closed. Returns the last game."""

    def new_game() -> FallingGame:
        return FallingGame(rules, height, secrets.randbits(32) if seed is None else seed, level)

    falling, controls, paused = new_game(), _Controls(), False
    window = _Window("Tetris", falling.game.setup.height)
    for seconds, events in window.frames():
        for event in events:
            controls.track(event)
            key = _pressed(event)
            if key == pygame.K_r:
                falling, paused = new_game(), False
            elif key == pygame.K_p or event.type == pygame.WINDOWFOCUSLOST:
                paused = not paused if key else True
            elif key and not (paused or falling.game.over):
                controls.press(key, falling)
        if not (paused or falling.game.over):
            controls.tick(seconds, falling)
        over = falling.game.over
        window.painter.paint(
            falling.scene,
            falling=None if over else falling.pose,
            ghost=None if over else falling.ghost,
            facts={"LEVEL": str(falling.level)},
            keys=_PLAY_KEYS,
            banner=_OVER if over else _PAUSED if paused else (),
        )
    return falling.game


def watch(
    agent: AgentLike,
    *,
    rules: str = "standard",
    height: int = 20,
    hold: bool | None = None,
    seed: int = 0,
    speed: float = 4,
    max_pieces: int = sys.maxsize,
) -> Tetris:
    """Show an agent's play until the window is closed. Returns the last game."""
    player = load_agent(agent)
    speed = checks.real("speed", speed, SLOWEST, FASTEST)
    max_pieces = checks.whole("max_pieces", max_pieces, 1, sys.maxsize)
    scene = scene_for(player, rules, height, hold, seed)
    poses = scene.replay(player, max_pieces)
    pose, fallen, paused = next(poses, None), 0.0, False
    window = _Window("Tetris", scene.game.setup.height)
    for seconds, events in window.frames():
        for key in map(_pressed, events):
            if key in (pygame.K_UP, pygame.K_RIGHT, pygame.K_EQUALS, pygame.K_PLUS):
                speed = min(FASTEST, speed * 2)
            elif key in (pygame.K_DOWN, pygame.K_LEFT, pygame.K_MINUS):
                speed = max(SLOWEST, speed / 2)
            elif key in (pygame.K_p, pygame.K_SPACE):
                paused = not paused
            elif key == pygame.K_r:
                seed = (seed + 1) % checks.MAX_SEED
                scene = scene_for(player, rules, height, hold, seed)
                poses = scene.replay(player, max_pieces)
                pose, fallen, paused = next(poses, None), 0.0, False
        fallen += 0 if paused else seconds * speed
        deadline = time.monotonic() + 1 / FRAMES_PER_SECOND  # Keys must work at any speed.
        while pose and fallen >= 1 and time.monotonic() < deadline:
            pose, fallen = next(poses, None), fallen - 1
        fallen %= 1
        game = scene.game
        ending = _OVER if game.over else ("FINISHED", _OVER[1])
        window.painter.paint(
            scene,
            falling=pose and pose.descended(fallen, game.setup.height),
            ghost=pose,
            facts={
                "PIECES": f"{game.placements:,}",
                "PIECES A SECOND": f"{speed:g}",
                "AGENT": Path(player.name).stem,
            },
            keys=_WATCH_KEYS,
            banner=ending if pose is None else _PAUSED if paused else (),
        )
    return scene.game
