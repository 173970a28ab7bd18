"""Gather what the documents cannot show as Jupyter does, and tell the user of all of it at once."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from sum21lib.errors import InputError
from sum21lib.report.blocks import Formula, Style, Text

CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
GAP = Style(color="A02020", fill="FDEDED")
PREFLIGHT = ContextVar("preflight", default=False)
"""Set before a run, which may yet make a picture or a label that the text names."""
_FOUND: ContextVar[dict[tuple[str, str], bool]] = ContextVar("faults")
"""Each origin and message, and whether it stops a strict build."""


@contextmanager
def reporting(strict: bool, preflight: bool = False) -> Iterator[None]:
    found: dict[tuple[str, str], bool] = {}
    _FOUND.set(found)
    PREFLIGHT.set(preflight)
    yield
    # Cell 9 comes before cell 10.
    faults = sorted(found, key=lambda each: re.sub(r"\d+", lambda n: n[0].zfill(9), each[0]))
    if strict and (stopping := [": ".join(each) for each in faults if found[each]]):
        raise InputError("\n".join(stopping))
    if faults and not preflight:
        listed = "".join(f"\n  {origin}: {message}" for origin, message in faults)
        logging.getLogger("sum21lib").warning("Check these places in the document:%s", listed)


def note(origin: str, message: str, stops: bool = False) -> None:
    _FOUND.get()[origin, CONTROL.sub("", message)] = stops


def gap(origin: str, message: str) -> Text:
    """The mark for what cannot be printed. The advice, after the semicolon, stays off the page."""
    note(origin, message, stops=True)
    return Text(CONTROL.sub("", f"[Not printed: {message.partition('; ')[0]}]"), GAP)


def as_source(formula: Formula, origin: str, message: str) -> Text:
    """What stands for a formula that cannot be set."""
    source = " ".join(formula.text.split())
    start = source if len(source) < 70 else f"{source[:66]} ..."
    note(origin, f"in ${start}$, {message}", stops=True)
    return Text(source, GAP._replace(code=True))
