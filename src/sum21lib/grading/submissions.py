"""The files in a folder or a zip, one at a time. Nothing is unpacked to disk or run."""

import os
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import NamedTuple
from zipfile import ZipFile

from sum21lib.errors import InputError
from sum21lib.games.tables.formats import opening, refuse_other_kinds, size_limit, unzipped
from sum21lib.games.tables.parts import first_bytes

MAX_FILES = 50_000
LARGEST_INNER_ZIPS = (100_000_000, 10_000_000)
"""A zip that a student hands in, and a zip inside that."""
MAX_INNER_FILES, LARGEST_INNER_TABLES = 1_000, 60_000_000
_CLUTTER = ("__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini", "venv", "site-packages")
_SET_ASIDE = re.compile(r"(.*\.)?kept(-\d+)?(?(1)(\.\w+)?)|before-upgrade(-\d+)?")
"""What sum21 itself keeps of files that it has replaced."""

Read = Callable[[int], bytes]
Listing = list[tuple[str, Read]]


class File(NamedTuple):
    path: str
    content: bytes | InputError
    """Its bytes, or why they cannot be a table."""
    read: Read
    """Reads the bytes of any kind of file. It works only until the next file is asked for."""


def files_in(source: Path, skip: Collection[Path], done: Callable[[float], None]) -> Iterator[File]:
    """In the order of their paths. A file other than a zip stands for itself."""
    if source.is_dir():
        yield from _opened(_folder(source, {path.resolve() for path in skip}), source, done)
    elif source.suffix.lower() == ".zip" and source.is_file():
        with opening(f"zip, {source},"):
            archive = ZipFile(source)
        with archive:
            yield from _opened(_members(archive), source, done)
    elif source.is_file():
        yield from _opened([(source.name, partial(first_bytes, source))], source, done)
    else:
        raise InputError(f"cannot read {source}: there is no such file or folder")


def _opened(listing: Listing, source: Path, done: Callable[[float], None]) -> Iterator[File]:
    if not 0 < len(listing) <= MAX_FILES:
        raise InputError(f"{source} must hold from 1 to {MAX_FILES:,} files to grade")
    for number, (path, read) in enumerate(sorted(listing, key=lambda x: (x[0].casefold(), x[0]))):
        size = 0
        for count, file in enumerate(_expanded(path, read, len(LARGEST_INNER_ZIPS))):
            size += len(file.content) if isinstance(file.content, bytes) else 0
            if count == MAX_INNER_FILES or size > LARGEST_INNER_TABLES:
                limit = f"{MAX_INNER_FILES:,} files and {LARGEST_INNER_TABLES:,} bytes of tables"
                error = InputError(f"the rest was not read: a zip's limit is {limit}")
                yield File(path, error, lambda _: b"")
                break
            yield file
        done((number + 1) / len(listing))


def _expanded(path: str, read: Read, levels: int) -> Iterator[File]:
    try:
        refuse_other_kinds(b"", path)
        if not path.lower().endswith(".zip"):
            yield File(path, read(size_limit(path)), read)
            return
        if not levels:
            raise InputError("this zip lies inside too many others")
        data = read(limit := LARGEST_INNER_ZIPS[-levels])
        # zipfile lists every member at once, so count their marks first.
        if len(data) > limit or data.count(b"PK\x01\x02") > MAX_FILES:
            raise InputError(f"a zip's limit is {limit:,} bytes and {MAX_FILES:,} names")
        with opening("zip"):
            members = _members(ZipFile(BytesIO(data)))
        if not members:
            raise InputError("this zip is empty")
    except InputError as error:
        yield File(path, error.with_traceback(None), read)
        return
    for name, inner in members:
        yield from _expanded(f"{path}/{name}", inner, levels - 1)


def _members(archive: ZipFile) -> Listing:
    listing: Listing = []
    for member in archive.infolist():
        name = member.filename.replace("\\", "/")
        with suppress(UnicodeError):  # Many programs write UTF-8 without saying so.
            name = name if member.flag_bits & 0x800 else name.encode("cp437").decode()
        if not name.endswith("/") and not any(map(_is_clutter, name.split("/"))):
            listing.append((name, partial(unzipped, archive, member)))
    return listing


def _folder(folder: Path, skip: set[Path]) -> Listing:
    listing: Listing = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [
            x for x in folders if not _is_clutter(x) and Path(parent, x).resolve() not in skip
        ]
        for path in (Path(parent, name) for name in names if not _is_clutter(name)):
            if path.is_file() and path.resolve() not in skip:
                read = _refuse_link if path.is_symlink() else partial(first_bytes, path)
                listing.append((path.relative_to(folder).as_posix(), read))
        if len(listing) > MAX_FILES:
            break
    return listing


def _refuse_link(_: int) -> bytes:
    """It may lead to a key, or to someone else's work."""
    raise InputError("this is a link to another file, and links are not followed")


def _is_clutter(name: str) -> bool:
    is_hidden = name.startswith((".", "~$")) and name not in (".", "..")
    return is_hidden or name in _CLUTTER or bool(_SET_ASIDE.fullmatch(name))
