"""Agents by name and on disk: weights as JSON, everything else as NumPy archives."""

import json
import zlib
from collections.abc import Callable, Collection, Mapping
from dataclasses import asdict, fields
from io import BytesIO
from os import PathLike
from pathlib import Path
from tokenize import TokenError
from types import FunctionType
from typing import Any, TypeAlias
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.typing import NDArray

from sum21lib.errors import InputError
from sum21lib.support import checks, outputs, usercode
from sum21lib.tetris.agents.kinds import (
    Agent,
    FeatureAgent,
    LinearAgent,
    NetworkAgent,
    RandomAgent,
    Scorer,
    TableAgent,
    linear,
)
from sum21lib.tetris.agents.workspace import for_boards
from sum21lib.tetris.engine.features import NAMES
from sum21lib.tetris.engine.game import Setup
from sum21lib.tetris.engine.selection import Selection, select

AgentLike: TypeAlias = Agent | Mapping[Any, float] | Callable[..., Any] | str | PathLike[str]
Arrays: TypeAlias = dict[str, NDArray[Any]]

FORMAT, VERSION = "sum21-tetris-agent", 2
MAX_BYTES = 64 * 2**20

_PUBLISHED_FEATURES = (
    *("landing_height", "eroded_cells", "row_transitions", "column_transitions", "holes"),
    *("wells", "hole_depth", "rows_with_holes", "diversity"),
)
# From Gabillon, Ghavamzadeh and Scherrer (NIPS 2013) and Scherrer et al. (JMLR 2015).
PUBLISHED = {
    "dellacherie": (-1, 1, -1, -1, -4, -1),
    "bcts": (-12.63, 6.60, -9.22, -19.77, -13.08, -10.49, -1.61, -24.04),
    "dt10": (-2.18, 2.42, -2.17, -3.31, 0.95, -2.22, -0.81, -9.65, 1.27),
    "dt20": (-2.68, 1.38, -2.41, -6.32, 2.03, -2.71, -0.43, -9.48, 0.89),
}
SHIPPED = {path.stem: path for path in sorted(Path(__file__).with_name("shipped").glob("[a-z]*"))}
AGENT_NAMES = ("random", *PUBLISHED, *SHIPPED)

_BOARDS = (("board",), ("boards",))
_KINDS = {kind.kind: kind for kind in (LinearAgent, TableAgent, NetworkAgent)}
DAMAGE = (
    *(BadZipFile, zlib.error, EOFError, TokenError, SyntaxError, MemoryError, OverflowError),
    *(RuntimeError, OSError, ValueError, TypeError, AttributeError, KeyError),
)
"""What zipfile, NumPy and json raise for a broken file, and we for one of the wrong shape."""


class _NeedsFeature(Exception):
    """Not damage: the file names a user's feature, and loading never runs code."""


def load_agent(agent: AgentLike, features: Any = None) -> Agent:
    """An agent from its name, its file, weights by feature, or a function that scores moves.

    A file holds only the names of a user's own features, so give them again in `features`.
    """
    if isinstance(agent, Agent):
        return agent
    if isinstance(agent, Mapping):
        return linear(agent, name="weights")
    if callable(agent):
        # Some sums over boards also work on features, and would play nonsense without a word.
        if isinstance(agent, FunctionType) and agent.__code__.co_varnames[:1] in _BOARDS:
            raise InputError(for_boards(agent))
        return Scorer(agent)
    if agent == "random":
        return RandomAgent(name="random")
    if isinstance(agent, str) and agent in PUBLISHED:
        return linear(dict(zip(_PUBLISHED_FEATURES, PUBLISHED[agent], strict=False)), name=agent)
    if isinstance(agent, str) and agent in SHIPPED:
        return read_agent(SHIPPED[agent], agent)
    if usercode.names_code(agent):
        return load_agent(usercode.load(str(agent)), features)
    if not isinstance(agent, str | PathLike) or not Path(agent).expanduser().is_file():
        try:
            checks.choice("agent", str(agent), AGENT_NAMES)
        except InputError as error:
            raise InputError(f"{error}, or give an agent's file or mine.py:name") from None
    return read_agent(Path(agent).expanduser(), str(agent), features)


def read_agent(path: Path, name: str, features: Any = None) -> Agent:
    own = {} if features is None else select(features).own
    try:
        header, arrays = read_file(path)
        if "format" not in header:  # Weights that someone typed.
            return linear({own.get(key, key): header[key] for key in header}, name=name)
        header = _migrated(header)
        kind = _KINDS[checks.choice("kind", header["kind"], _KINDS)]
        return kind(
            _selection(header["weights" if kind is LinearAgent else "features"], own),
            **({"weights": header["weights"]} if kind is LinearAgent else arrays),
            name=name,
            setup=Setup(**header["setup"]),
            settings=dict(header["settings"]),
            command=header["command"],
            curve=list(header["curve"]),
            unfinished="unfinished" in header,
        )
    except _NeedsFeature as missing:
        raise InputError(
            f"{path} uses a feature that is not ours, {missing}: give it with "
            f"--features mine.py:{missing}, or load_agent(path, features=[{missing}])"
        ) from None
    except DAMAGE as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is damaged or is not a Tetris agent: {cause}") from None


def _migrated(header: dict[str, Any]) -> dict[str, Any]:
    if header["format"] != FORMAT:
        raise InputError(f"its format is {header['format']!r}")
    if header["version"] == 1:  # Every learner saw the same nine features.
        return header | {"features": list(header.get("weights", NAMES[:9]))}
    if header["version"] != VERSION:
        raise InputError(f"this release reads up to version {VERSION}, not {header['version']!r}")
    return header


def _selection(names: Collection[str], own: Mapping[str, Any]) -> Selection:
    for name in names:
        if name not in NAMES and name not in own:
            raise _NeedsFeature(name)
    return select([own.get(name, name) for name in names])


def save_agent(agent: Agent, path: str | PathLike[str]) -> None:
    outputs.save(Path(path).expanduser(), encoded(agent))


def encoded(agent: Agent) -> bytes:
    if not isinstance(agent, FeatureAgent):
        raise InputError(f"a {agent.kind} agent has nothing to save")
    common = {field.name for field in fields(FeatureAgent)}
    own = {f.name: getattr(agent, f.name) for f in fields(agent) if f.name not in common}
    header = {"format": FORMAT, "version": VERSION, "kind": agent.kind, "command": agent.command}
    rest: dict[str, Any] = {
        "features": agent.features.names,
        "setup": asdict(agent.setup),
        "settings": agent.settings,
        "curve": agent.curve,
    }
    if agent.unfinished:
        rest["unfinished"] = True
    if isinstance(agent, LinearAgent):
        return (json.dumps(header | own | rest, indent=1) + "\n").encode()
    return archive(header | rest, own)


def read_file(path: Path) -> tuple[dict[str, Any], Arrays]:
    """The header and the arrays of a file of either sort."""
    _check_size(path.stat().st_size)
    with path.open("rb") as file:
        is_archive = file.read(2) == b"PK"
        file.seek(0)
        if not is_archive:
            return _parse(file.read()), {}
        with ZipFile(file) as members:
            _check_size(sum(member.file_size for member in members.infolist()))
        file.seek(0)
        arrays = dict(np.load(file, allow_pickle=False))
    header = _parse(arrays.pop("header").tobytes())
    return header, arrays


def archive(header: Mapping[str, Any], arrays: Mapping[str, Any]) -> bytes:
    content = BytesIO()
    np.savez(content, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)
    return content.getvalue()


def _parse(text: bytes) -> dict[str, Any]:
    try:
        header = json.loads(text, object_pairs_hook=_without_repeats)
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"it is neither a NumPy archive nor JSON ({error})") from None
    if not isinstance(header, dict):
        raise InputError('it is not a JSON object, such as {"holes": -4, "wells": -1}')
    return header


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in pairs:
        if name in found:
            raise InputError(f"it gives {name!r} twice")
        found[name] = value
    return found


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"it holds more than {MAX_BYTES >> 20} MiB")
