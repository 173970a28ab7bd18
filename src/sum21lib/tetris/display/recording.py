"""Record an agent's game as a GIF, for a file or a notebook. Needs no display."""

from base64 import b64encode
from collections.abc import Iterator
from dataclasses import dataclass, field
from io import BytesIO
from os import PathLike
from pathlib import Path

from PIL import Image

from sum21lib.errors import InputError
from sum21lib.support import checks, outputs
from sum21lib.support.progress import Progress, silent
from sum21lib.tetris.agents.storage import AgentLike, load_agent
from sum21lib.tetris.display.scene import Pose, scene_for
from sum21lib.tetris.engine.game import Tetris

MAX_PIECES = 1000
"""Pillow holds every frame in memory until it writes the file."""
CELL = 18
FRAMES_PER_PIECE = 3
SHORTEST_FRAME_MS = 20
"""Browsers slow down any frame that is shorter."""


@dataclass(frozen=True)
class Recording:
    """Plays when it is the last value in a notebook's cell."""

    gif: bytes = field(repr=False)
    game: Tetris

    def _repr_html_(self) -> str:
        source = f"data:image/gif;base64,{b64encode(self.gif).decode()}"
        return f'<img alt="A game of Tetris" src="{source}">'


def record(
    agent: AgentLike,
    *,
    rules: str = "standard",
    height: int = 20,
    hold: bool | None = None,
    seed: int = 0,
    speed: float = 4,
    max_pieces: int = 150,
    out: str | PathLike[str] | None = None,
    progress: Progress = silent,
) -> Recording:
    """`speed` is in pieces per second."""
    from sum21lib.tetris.display.drawing import Painter, pygame

    player = load_agent(agent)
    piece_ms = 1000 / checks.real("speed", speed, 0.25, 1000 / SHORTEST_FRAME_MS)
    max_pieces = checks.whole("max_pieces", max_pieces, 1, MAX_PIECES)
    path = None if out is None else Path(out).expanduser()
    if path and (path.suffix.lower() != ".gif" or path.is_dir()):
        raise InputError(f"a recording needs a file name that ends in .gif, not {path}")
    scene = scene_for(player, rules, height, hold, seed)
    game, painter = scene.game, Painter(scene.game.setup.height, CELL)
    steps = min(FRAMES_PER_PIECE, int(piece_ms // SHORTEST_FRAME_MS))

    def frame(falling: Pose | None, ghost: Pose | None, milliseconds: float) -> Image.Image:
        facts = {"PIECES": f"{game.placements:,}", "AGENT": Path(player.name).stem}
        banner = ["GAME OVER"] if game.over else []
        surface = painter.paint(scene, falling=falling, ghost=ghost, facts=facts, banner=banner)
        picture = Image.frombytes("RGB", surface.size, pygame.image.tobytes(surface, "RGB"))
        indexed = picture.quantize(palette=palette, dither=Image.Dither.NONE)
        indexed.info["duration"] = round(milliseconds, -1)
        return indexed

    def frames() -> Iterator[Image.Image]:
        for pose in scene.replay(player, max_pieces):
            for step in range(1, steps + 1):
                yield frame(pose.descended(step / steps, game.setup.height), pose, piece_ms / steps)
            progress(game.placements / max_pieces)
        yield frame(None, None, 2000)

    palette = Image.new("P", (1, 1))
    palette.putpalette([part for colour in painter.palette() for part in colour[:3]])
    film, buffer = frames(), BytesIO()
    next(film).save(buffer, "GIF", save_all=True, append_images=film, loop=0, optimize=False)
    if path:
        outputs.save(path, buffer.getvalue())
    return Recording(buffer.getvalue(), game)
