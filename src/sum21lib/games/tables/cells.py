"""What people type in the cells of a strategy, and around it."""

import math
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from sum21lib.errors import InputError
from sum21lib.games.sum21 import HIT, RULES, STICK
from sum21lib.mdp import Game

Cell = float | str
"""A finite number, or text. A blank is the empty string."""

LARGEST_VALUE = 1e100
LONGEST_SIDE = 130
"""Of a grid, with room for padding."""
ASK_FOR_RULES = "; if it is for other rules, give them as options or with --variant"
HAS_GAPS = "the printed table has gaps (...): save it with np.save or to_csv instead"
TO_READ = "to read by hand"
"""Saved marks are searched for these words, so they must not change."""
CHOICE = ""
"""The layer of a table that holds actions."""
LAYERS = {STICK: "stick", HIT: "hit"}
"""The layers that hold values. Where the file only numbers them, they are "0" and "1"."""

_WORDS = dict.fromkeys(("h", "hit", "hits", "hitting", "twist"), HIT) | dict.fromkeys(
    ("s", "stick", "sticks", "sticking", "stand", "stands", "stay", "stays"), STICK
)
_CONSTANTS: dict[str, Cell] = {
    **dict.fromkeys(("nan", "none", "null", "na", "n/a", "#n/a"), ""),
    **{"false": 0.0, "no": 0.0, "true": 1.0, "yes": 1.0},
}
_NAME = "|".join(word for word in _WORDS if len(word) > 1)
_MEANS = r"\s*(?:[=:→]|->|is|means|for)\s*"
_NUMBER_FIRST = re.compile(rf"(?<![\d.])([01])(?:{_MEANS}|\s+(?=\w+s\b))({_NAME})\b")
_NAME_FIRST = re.compile(rf"\b({_NAME}){_MEANS}([01])(?!\d|\.\d)")
_LABEL = re.compile(r"(?:(?:dealer|player|card|sum|total)[^\d-]{0,12}|[dp][ _=]?)(\d{1,3})")
_RULE = re.compile(rf"\b({'|'.join(RULES)})\s*[:=]\s*(\d+(?:[./]\d+)?(?:e-\d+)?)")
_UNITS = {"": 1, "k": 10**3, "m": 10**6, "million": 10**6}
_COUNT = r"(\d{1,3}(?:,\d{3}){1,4}|\d{1,12}(?:\.\d+)?(?:e\+?\d{1,2})?) ?(k|million|m)?"
_EPISODES = re.compile(rf"\bepisodes ?[=: ] ?{_COUNT}\b|(?<![\w.=]){_COUNT} ?episodes\b")
_NOISE = re.compile(r"(?:np|numpy)\.\w+|dtype=\w+|(?<=[A-Z]): -?\d+>|\w['’]s\b|\b[a-z] ?=")
_ATOM = re.compile(
    rf"(?<!\d)[-−]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|(?<![a-z])(?:{_NAME}|h|s|true|false|nan)(?![a-z])",
    re.I,
)


class NotATable(InputError):
    """The source is something else, such as a learning curve, rather than a faulty table."""


class ByHand(NotATable):
    """The source is a document, which may show tables that we cannot read out of it."""


class WrongSize(InputError):
    """The table may be complete, but for a game with about `size` cards and sums."""

    def __init__(self, message: str, size: Iterable[int] = ()) -> None:
        super().__init__(message)
        self.size = sorted(size)


class ReadOptions(NamedTuple):
    """How to read a table. `hit_is` and `padding` count only if it does not show them itself."""

    game: Game
    hit_is: int | None = None
    padding: str | None = None

    @property
    def shape(self) -> tuple[int, int]:
        """Sum21's cards and sums."""
        cards, sums = self.game.axes.values()
        return len(cards), len(sums)


class Layer(NamedTuple):
    """The actions, or one action's values, with their states. Every layout is read into these."""

    name: str
    dealers: np.ndarray
    players: np.ndarray
    cells: np.ndarray
    """Of floats, where NaN is a blank, or else of `Cell` objects."""
    lines: np.ndarray
    """The line of the file that each cell is on, or 0 if the source has no lines."""


class SheetRow:
    def __init__(self, line: int, cells: list[Cell]) -> None:
        self.line, self.cells = line, cells
        self.filled = [cell for cell in cells if cell != ""]
        self.texts = [cell for cell in self.filled if isinstance(cell, str) and not is_entry(cell)]

    def at(self, column: int) -> Cell:
        return self.cells[column] if column < len(self.cells) else ""

    def holds_entries(self, least: int) -> bool:
        """Whether it is a row of a table, rather than a title or a note."""
        return len(self.filled) - len(self.texts) >= max(least, len(self.texts))

    def __str__(self) -> str:
        return " ".join(map(text_of, self.filled))


def cell_of(value: Any) -> Cell:
    if type(value) is str:
        return _parsed(value)
    if isinstance(value, float) and math.isfinite(value):
        return float(value)
    if isinstance(value, bytes):
        return _parsed(value.decode("ascii", "replace"))
    name = getattr(value, "name", None)  # A member of an Enum.
    value = value.item() if hasattr(value, "detach") else value  # A tensor.
    return _parsed(name if isinstance(name, str) else str(value))


@lru_cache(maxsize=4096)
def _parsed(text: str) -> Cell:
    text = text.strip().strip("'\u200b\ufeff")
    try:
        if math.isfinite(value := float(text.replace(",", ".").replace("−", "-"))):
            return value
    except ValueError:
        pass
    return _CONSTANTS.get(text.lower(), text)


def text_of(cell: Cell) -> str:
    return cell if isinstance(cell, str) else f"{cell:.15g}"


@lru_cache(maxsize=4096)
def atoms(text: str) -> list[Cell]:
    """The numbers and actions in text such as ((3, 12), <Action.HIT: 1>) or d3_p12."""
    return list(map(_parsed, _ATOM.findall(_NOISE.sub(" ", text))))


def skeleton(text: str) -> str:
    """The text without its atoms, which is the same for all lines that one loop printed."""
    return "".join(_ATOM.sub("", _NOISE.sub("", text)).split())


def numbers(cells: np.ndarray) -> np.ndarray:
    """The cells as floats, with NaN for text."""
    if cells.dtype != object:
        return cells
    found = [math.nan if isinstance(cell, str) else cell for cell in cells.ravel().tolist()]
    return np.reshape(found, cells.shape)


@lru_cache(maxsize=4096)
def action(cell: Cell) -> int | None:
    """Read H, hit, Action.HIT and the like. We print a star after a wrong cell."""
    return _WORDS.get(str(cell).lower().rstrip("*").rpartition(".")[2])


@lru_cache(maxsize=4096)
def label(cell: Cell) -> int | None:
    """A card or a sum: 7, 7.0, "dealer 7", or A for 1."""
    if not isinstance(cell, str):
        return int(cell) if cell % 1 == 0 and abs(cell) < 1000 else None
    found = _LABEL.fullmatch(cell.lower())
    return int(found[1]) if found else 1 if cell.lower() in ("a", "ace") else None


@lru_cache(maxsize=4096)
def is_entry(cell: Cell) -> bool:
    return not isinstance(cell, str) or action(cell) is not None or label(cell) is not None


def words(text: str) -> list[str]:
    return re.findall("[a-z]+", re.sub("(?<=[a-zQ])(?=[A-Z][a-z])", " ", text).lower())


def action_named(heading: str) -> int | None:
    """The action in a heading such as Q(hit), if there is just one."""
    named = {_WORDS[word] for word in words(heading) if word in _WORDS and len(word) > 1}
    return named.pop() if len(named) == 1 else action(heading)


def layer_named(heading: str) -> str | None:
    """As `action_named`, and also by number, as in "action 0" or Q[:, :, 1]."""
    if (named := action_named(heading)) is not None:
        return LAYERS[named]
    found = re.search(r"(?:action[ _=]*|\ba ?= ?|:, ?)([01])\W*$", heading.lower())
    return found[1] if found else None


def axes_named(heading: str) -> list[str]:
    """Which of dealer and player a heading names, in its order."""
    found = words(heading)
    named = re.findall("dealer|player", " ".join(found))
    if not named and found in (["d"], ["card"], ["upcard"], ["showing"]):
        return ["dealer"]
    if not named and found in (["p"], ["sum"], ["total"], ["hand"]):
        return ["player"]
    return list(dict.fromkeys(named))


def stated_hit(text: str) -> int | None:
    """The number that means hit, from a legend such as "0 = stick, 1 = hit"."""
    text = text.lower()
    pairs = _NUMBER_FIRST.findall(text) + [(n, name) for name, n in _NAME_FIRST.findall(text)]
    stated = {int(n) if _WORDS[name] == HIT else 1 - int(n) for n, name in pairs}
    if len(stated) > 1:
        raise InputError("the file says both that 0 means hit and that 1 does")
    return stated.pop() if stated else None


def stated_rules(text: str) -> dict[str, str]:
    """Rules given as in an answer key's last line."""
    return dict(_RULE.findall(text))


def stated_episodes(text: str) -> int | None:
    """The largest budget that is given, as in "episodes=1e6" or "after 500,000 episodes"."""
    stated = (
        float((found[1] or found[3]).replace(",", "")) * _UNITS[found[2] or found[4] or ""]
        for found in _EPISODES.finditer(text.lower().replace("_", " "))
    )
    return round(max(stated, default=0)) or None


def shown(cell: Cell) -> str:
    text = text_of(cell)
    return repr(text if len(text) <= 30 else text[:30] + "…")
