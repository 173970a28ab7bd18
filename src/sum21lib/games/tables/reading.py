"""Read a strategy, or a table of action values, as its author meant it or not at all."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from sum21lib.errors import InputError
from sum21lib.games.sum21 import HIT, STICK, Sum21
from sum21lib.games.tables import cells
from sum21lib.games.tables.arrays import array_layers, array_of
from sum21lib.games.tables.cells import (
    CHOICE,
    LARGEST_VALUE,
    LAYERS,
    Layer,
    NotATable,
    ReadOptions,
    WrongSize,
    shown,
)
from sum21lib.games.tables.formats import Sheet, rows_of
from sum21lib.games.tables.general.reading import policy_and_values
from sum21lib.games.tables.grids import captioned, grid_layers
from sum21lib.games.tables.lists import Shape, listed_layers
from sum21lib.games.tables.mappings import inside, mapped_layers
from sum21lib.games.tables.parts import Part, parts_of
from sum21lib.mdp import Floats, Game, Ints

ASK_FOR_HIT = (
    "the table does not say whether 0 or 1 means hit: "
    "give --hit-is 0 or --hit-is 1 (in Python, hit_is)"
)
_PAIRS = (["0", "1"], ["hit", "stick"])
_POLICY = {"policy", "pi", "strategy"}


class SeveralTables(InputError):
    """The source holds tables that differ, where only one was expected."""


@dataclass(frozen=True, eq=False)
class StrategyTable:
    game: Game
    policy: Ints
    q: Floats | None = None
    notes: list[str] = field(default_factory=list)


def read_table(
    source: Any, game: Game, hit_is: int | None = None, padding: str | None = None
) -> StrategyTable:
    """The one table in a path, an array, a dictionary or a DataFrame.

    `hit_is` and `padding` count only where the source does not show them.
    """
    return only_table(parts_of(source, game), ReadOptions(game, hit_is, padding))


def only_table(parts: list[Part], options: ReadOptions) -> StrategyTable:
    """Read the one table among the parts. Notes are ignored, but a faulty table is an error."""
    groups = grouped(parts, options)
    tables, others = [], []
    for group in groups:
        try:
            tables.append((group[0].name, table_of(group, options)))
        except InputError as error:
            where = f"{shown(group[0].name)}: " if len(groups) > 1 else ""
            error.args = (f"{where}{error}",)
            others.append(error)
    faults = [error for error in others if not isinstance(error, NotATable)]
    if len({table.policy.tobytes() for _, table in tables}) > 1:
        names = ", ".join(shown(name) for name, _ in tables)
        raise SeveralTables(f"the tables {names} differ: keep one, or use grade_folder")
    if faults or not tables:
        raise (faults or others)[0]
    return max((table for _, table in tables), key=lambda table: table.q is not None)


def grouped(parts: list[Part], options: ReadOptions) -> list[list[Part]]:
    """The parts of each table: hit with stick, and a policy with the q of the same name."""
    named: list[str | None] = [None] * len(parts)
    if isinstance(options.game, Sum21):
        parts = [each for part in parts for each in _blocks(part, options.shape)]
        named = [cells.layer_named(part.name) for part in parts]
    one_pair = sorted(filter(None, named)) in _PAIRS
    groups: dict[Any, list[Part]] = {}
    for part, layer in zip(parts, named, strict=True):
        key = () if one_pair and layer else stem_of(part.name)
        groups.setdefault((key, bool(layer)), []).append(part)

    found = []
    for (_, by_action), group in groups.items():
        kinds = {cells.layer_named(x.name) if by_action else _is_policy(x) for x in group}
        found += [group] if len(group) == len(kinds) == 2 else [[part] for part in group]
    return found


def _is_policy(part: Part) -> bool:
    return not _POLICY.isdisjoint(cells.words(part.name)) and not cells.layer_named(part.name)


def stem_of(name: str) -> tuple[str, ...]:
    """What the names of one table's parts share."""
    words = re.findall(r"[a-z]+|\d+", name.lower())
    if cells.layer_named(name) in ("0", "1"):
        words.pop()
    return tuple(x for x in words if cells.action(x) is None and x not in (*_POLICY, "q"))


def table_of(group: list[Part], options: ReadOptions) -> StrategyTable:
    notes: list[str] = []
    if not isinstance(options.game, Sum21):
        contents = [part.content for part in sorted(group, key=_is_policy, reverse=True)]
        return StrategyTable(options.game, *policy_and_values(contents, options.game, notes), notes)
    layers: list[Layer] = []
    for part in group:
        found = _layers(part.content, options, notes)
        if len(group) > len(found) and (name := cells.layer_named(part.name)):
            found = [found[0]._replace(name=name)]
        layers += [x for x in found if x.name == CHOICE or len(group) == 1 or not _is_policy(part)]
    if len({layer.name for layer in layers}) < len(layers):
        raise InputError(f"{' and '.join(shown(x.name) for x in group)} give the same cells twice")
    stated = cells.stated_hit(group[0].captions)
    sparse = all(isinstance(part.content, Mapping) for part in group)
    layers = _in_game(layers, options.shape, sparse, notes)
    grids = {layer.name: _Grid(layer, options.shape, sparse) for layer in layers}
    policy, q = _assembled(grids, options.hit_is if stated is None else stated, notes)
    return StrategyTable(options.game, policy, q, list(dict.fromkeys(notes)))


def _blocks(part: Part, shape: Shape) -> Iterator[Part]:
    found = captioned(part.content, shape) if isinstance(part.content, Sheet) else []
    if len(found) < 2:
        yield part
        return
    for caption, rows in found:
        name = " / ".join(filter(None, [part.name, caption or f"line {rows[0].line}"]))
        yield part._replace(name=name, content=rows)


def _layers(content: Any, options: ReadOptions, notes: list[str]) -> list[Layer]:
    shape = options.shape
    if isinstance(content, Sheet):
        return listed_layers(content, shape) or grid_layers(content, options, notes)
    if isinstance(content, Mapping):
        return mapped_layers(content, shape)
    array = array_of(content)
    is_list = array.ndim == 2 and array.shape[1] in (3, 4) and 2 * shape[1] < len(array) < 3000
    listed = listed_layers(rows_of(array.tolist()), shape) if is_list else []
    return listed or array_layers(array, options, notes)


def _in_game(layers: list[Layer], shape: Shape, sparse: bool, notes: list[str]) -> list[Layer]:
    """Count from 1, and drop blanks, the padding for 0 and finished games."""
    flat = [Layer(x.name, *map(np.ravel, np.broadcast_arrays(*x[1:]))) for x in layers]
    cards, sums = (
        set(np.concatenate(axis).tolist()) for axis in zip(*(x[1:3] for x in flat), strict=True)
    )
    indices = set(range(shape[0])), set(range(shape[1]))
    if (cards, sums) == indices or (sparse and 0 in cards & sums and cards <= indices[0]):
        notes.append("its cards and sums count from 0, so 1 was added to each")
        flat = [x._replace(dealers=x.dealers + 1, players=x.players + 1) for x in flat]
    # A list that was written from a defaultdict has rows of zeros for the hands that went bust.
    values = [x.cells[~inside(x, shape, 0)].tolist() for x in flat if x.name != CHOICE]
    zeros = len(values) > 1 and {cell for each in values for cell in each} == {0}
    kept = []
    for layer in flat:
        content = layer.cells
        filled = content != "" if content.dtype == object else ~np.isnan(content)
        keep = filled & (layer.dealers != 0) & (layer.players != 0)
        outside = keep & ~inside(layer, shape, 1)
        if (sparse or zeros) and len(set(content[outside].tolist())) == 1:
            notes.append("states outside the game, which all hold one value, were left out")
            keep &= ~outside
        kept.append(Layer(layer.name, *(column[keep] for column in layer[1:])))
    return kept


class _Grid:
    """A layer with at most one cell for each state. Only a dictionary may lack some."""

    def __init__(self, layer: Layer, shape: Shape, sparse: bool) -> None:
        self.layer, self.shape = layer, shape
        wrong_size = partial(WrongSize, size=[int(np.max(x, initial=0)) for x in layer[1:3]])
        self.numbers = cells.numbers(layer.cells)
        outside = f"is outside a game with cards to {shape[0]} and sums to {shape[1]}"
        self.refuse(~inside(layer, shape, 1), outside + cells.ASK_FOR_RULES, wrong_size)
        self.places = (layer.dealers - 1) * shape[1] + layer.players - 1
        counts = np.bincount(self.places, minlength=shape[0] * shape[1])
        if counts.max() > 1:
            first, second, *_ = np.flatnonzero(self.places == counts.argmax())
            lines = layer.lines
            also = f", first on line {lines[first]}" if lines[first] != lines[second] else ""
            self.refuse(np.arange(len(lines)) == second, f"is repeated{also}")
        self.missing = counts.reshape(shape) == 0
        if self.missing.any() and (not sparse or self.missing.all()):
            states = np.argwhere(self.missing) + 1
            named = "; ".join(f"dealer {dealer}, sum {player}" for dealer, player in states[:3])
            more = f"; and {len(states) - 3} more" if len(states) > 3 else ""
            what = f"value of action {layer.name}" if layer.name else "cell"
            raise wrong_size(f"missing {what}: {named}{more}")

    def refuse(
        self, faulty: np.ndarray, why: str, fault: Callable[[str], InputError] = InputError
    ) -> None:
        """Name the first faulty cell. In `why`, {} stands for what it holds."""
        if faulty.any():
            dealer, player, cell, line = (x[faulty.argmax()] for x in self.layer[1:])
            where = f"line {line}: " if line else ""
            raise fault(f"{where}dealer {dealer}, sum {player} {why.format(shown(cell))}")

    def spread(self, values: np.ndarray) -> np.ndarray:
        grid = np.zeros(self.missing.size, values.dtype)
        grid[self.places] = values
        return grid.reshape(self.shape)

    def values(self) -> Floats:
        self.refuse(
            ~(np.abs(self.numbers) <= LARGEST_VALUE), "holds {}, which is not an action value"
        )
        return self.spread(self.numbers)

    def choices(self, hit_is: int | None) -> Ints:
        if 2 * np.isnan(self.numbers).sum() > self.numbers.size:
            named = np.array(list(map(cells.action, self.layer.cells.tolist())), dtype=float)
            self.refuse(np.isnan(named), "holds {}, which is not H or S")
            return self.spread(named.astype(np.int64))
        self.refuse(
            (self.numbers != 0) & (self.numbers != 1),
            "holds {}, which is not H or S, or 0 or 1. "
            "Action values need a column, grid or sheet for each action",
            NotATable if len(np.unique(self.numbers)) > 10 else InputError,
        )
        if hit_is is None:
            raise InputError(ASK_FOR_HIT)
        return self.spread((self.numbers == hit_is).astype(np.int64))


def _assembled(
    grids: dict[str, _Grid], hit_is: int | None, notes: list[str]
) -> tuple[Ints, Floats | None]:
    for action, name in LAYERS.items():
        if list(grids) == [name] and np.isin(grids[name].numbers, (0, 1)).all():
            grids, hit_is = {CHOICE: grids[name]}, action  # A lone column named hit says yes or no.
    names = sorted(name for name in grids if name != CHOICE)
    unseen = np.all([grid.missing for grid in grids.values()], axis=0)
    if unseen.any():
        notes.append(
            f"{unseen.sum()} of {unseen.size} cells were never visited, and count as stick"
        )
    if not names:
        return grids[CHOICE].choices(hit_is), None
    if names not in _PAIRS:
        raise InputError(f"expected values for both actions, not for {', '.join(names)}")
    q = np.stack([grids[name].values() for name in names], axis=-1)
    if q.min() >= 0 and q.max() > 2 and not (q % 1).any():
        raise NotATable("these are counts, and not action values")
    if "0" in names and hit_is is None:
        raise InputError(ASK_FOR_HIT)
    q = q if "0" in names and hit_is else q[..., ::-1]
    are_chances = q.min() >= 0 and np.allclose(q[~unseen].sum(axis=-1), 1, atol=0.011)
    if are_chances:
        notes.append("these are probabilities, so the likelier action was scored")
    if CHOICE in grids:
        return grids[CHOICE].choices(hit_is), None if are_chances else q
    if ties := np.count_nonzero((q[..., HIT] == q[..., STICK]) & ~unseen):
        notes.append(f"equal values count as stick, in {ties} of {unseen.size} cells")
    return q.argmax(axis=-1), None if are_chances else q
