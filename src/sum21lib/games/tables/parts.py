"""Take a source apart into its sheets, arrays and dictionaries, and what it says around them."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sum21lib.errors import InputError
from sum21lib.games.sum21 import RULES, Sum21
from sum21lib.games.tables import cells
from sum21lib.games.tables.cells import TO_READ, ByHand, NotATable
from sum21lib.games.tables.formats import (
    MAX_PARTS,
    Document,
    Sheet,
    open_bytes,
    rows_of,
    size_limit,
    split,
)
from sum21lib.games.tables.general.names import action_named, key_of, state_numbers
from sum21lib.games.tables.mappings import BOOKKEEPING, holds_states
from sum21lib.games.tables.printed import SMALLEST, UNNAMED
from sum21lib.mdp import Game

NONE_IN_DOCUMENT = f"{TO_READ}, since no table could be read out of this document"


class Part(NamedTuple):
    name: str
    """The name of its sheet, variable or key."""
    content: Any
    captions: str
    """The file's titles, legends and settings."""


def parts_of(source: Any, game: Game, file: str = "") -> list[Part]:
    """`source` is a path, the bytes of the named file, or an object."""
    if isinstance(source, Path):
        source, file = first_bytes(source, size_limit(source.name)), source.name
    captions: list[str] = []
    try:
        content = open_bytes(source, file, _smallest(game)) if isinstance(source, bytes) else source
        if isinstance(content, Document):
            return _parts_of_document(content, game)
        found = list(_walk(content, "", captions, game))
    except RecursionError:
        raise InputError("it is nested too deeply to be a table") from None
    if not found:
        raise NotATable("it holds settings or text, but no table" if captions else "it is empty")
    if len(found) > MAX_PARTS:
        raise InputError(f"it has more than the limit of {MAX_PARTS} arrays")
    if isinstance(content, dict) and content.keys() >= set(RULES):
        captions.append("1 = hit")  # Our own JSON.
    text = "\n".join(captions)
    return [Part(name, each, text) for name, each in found]


def _parts_of_document(document: Document, game: Game) -> list[Part]:
    """In a document, a legend or a setting applies only to the table that it stands with."""
    parts = []
    for words, block in document:
        captions = [words]
        found = list(_walk(block, "", captions, game))
        for name, content in found:
            name = words if name in ("", UNNAMED) else f"{words} / {name}".removeprefix(" / ")
            parts.append(Part(name, content, "\n".join(captions)))
    if not parts:
        raise ByHand(NONE_IN_DOCUMENT)
    return parts


def first_bytes(path: Path, limit: int) -> bytes:
    """Read at most one byte past the limit. That is enough to say what kind a huge file is."""
    try:
        with path.open("rb") as file:
            return file.read(limit + 1)
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}") from None


def _walk(content: Any, name: str, captions: list[str], game: Game) -> Iterator[tuple[str, Any]]:
    if hasattr(content, "to_csv"):  # A DataFrame, whose labels matter.
        content = rows_of(split(content.to_csv()))
    content = _as_rows(content) or content
    if isinstance(content, Sheet):
        captions += [str(row) for row in content if row.texts]
        if content:
            yield name, content
    elif isinstance(content, Mapping) and not _is_table(content, game):
        for key, value in content.items():
            if not BOOKKEEPING.fullmatch(key := str(getattr(key, "name", key))):
                yield from _walk(value, f"{name} {key}".strip(), captions, game)
    elif isinstance(content, list) and len(content) == 2 and _names_actions(content):
        captions.append(f"0 = {content[0]}, 1 = {content[1]}")
    elif isinstance(content, Mapping | list | tuple) or np.ndim(content):
        yield name, content.tolist() if hasattr(content, "detach") else content  # A tensor.
    elif content is not None:
        captions.append(f"{name}={content}")


def _smallest(game: Game) -> int:
    """The fewest tokens of a printed table, which are more than those of one state's values."""
    if isinstance(game, Sum21):
        return SMALLEST
    return int(max(min(SMALLEST, game.mdp.states), 2 * game.mdp.actions + 3))


def _is_table(mapping: Mapping[Any, Any], game: Game) -> bool:
    """Whether the dictionary is one table, rather than tables and settings under their names."""
    if isinstance(game, Sum21):
        return holds_states(mapping)
    known, keys = state_numbers(game), [key_of(key) for key in mapping]
    states = sum(key in known or key[:-1] in known or isinstance(key[0], float) for key in keys)
    named = {action_named(game, key) if isinstance(key, str) else None for key in mapping}
    keyed = 2 * states > len(keys) or named == set(range(game.mdp.actions))
    return keyed and not any(isinstance(x, Sheet) for x in mapping.values())


def _names_actions(pair: list[Any]) -> bool:
    return {cells.action(str(each)) for each in pair} == set(cells.LAYERS)


def _as_rows(content: Any) -> Sheet | None:
    """Records, or named columns, as pandas writes them to JSON."""
    if isinstance(content, list) and content and all(isinstance(x, dict) for x in content):
        names = list(content[0])
        return rows_of([names, *([record.get(name) for name in names] for record in content)])
    match content:
        case {"columns": [*names], "index": [*index], "data": [[*_], *_] as data}:
            labelled = (
                [label, *np.array(row, object, ndmin=1)]
                for label, row in zip(index, data, strict=False)
            )
            return rows_of([["", *names], *labelled])
    if isinstance(content, dict) and all(isinstance(key, str) for key in content):
        named = {tuple(cells.axes_named(key)) for key in list(content)[:20]}
        columns = [x.values() if isinstance(x, dict) else x for x in content.values()]
        if {("dealer",), ("player",)} <= named and all(np.iterable(x) for x in columns):
            lengths = {len(column) for column in columns}
            return (
                rows_of([list(content), *zip(*columns, strict=True)]) if len(lengths) == 1 else None
            )
    return None
