"""Numbers and lists as a paper prints them."""

import re
from collections.abc import Callable, Iterable
from importlib.metadata import version
from math import floor, isfinite, log10
from typing import Any

from sum21lib.support.reading import spelt as spelt
from sum21lib.support.reading import typeset

LABELS = {
    "expected_return": "Exact expected return",
    "episode_return": "Exact episode return",
    "regret": "Regret",
    "wrong_cells": "Wrong cells",
    "mse": "Mean squared error",
    "rms": "RMS error",
    "mean_reward": "Mean sampled reward",
    "mean_steps": "Steps per episode",
}
"""Of the scores that a run has at each checkpoint."""
SYMBOLS = {"lam": "λ", "alpha": "α", "epsilon": "ε", "gamma": "γ", "n": "n"}
_SPELT = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")


def decimals(value: Any, places: int) -> str:
    return typeset(f"{value:z,.{places}f}")


def figures(value: Any, digits: int = 3) -> str:
    """At least so many significant figures, never in powers of ten; above 10, two decimals."""
    if not isfinite(value):
        return decimals(value, 0)
    if abs(value) < 1e-12:
        return "0"
    return decimals(value, max(digits - 1 - floor(log10(abs(value))), 2))


def span(values: Iterable[Any], show: Callable[[Any], str] = figures) -> str:
    """From the lowest to the highest, or one value if they look alike."""
    ordered = sorted(values)
    low, high = show(ordered[0]), show(ordered[-1])
    return low if low == high else f"{low} to {high}"


def number(value: int) -> str:
    """Such as "12,345" or "2.5 million"."""
    return f"{value / 10**6:,g} million" if value >= 10**6 and not value % 10**5 else f"{value:,}"


def roughly(value: float) -> str:
    """A whole number to two significant figures."""
    return number(round(float(f"{value:.2g}")))


def count(value: int, noun: str) -> str:
    return f"{number(value)} {noun}{'' if value == 1 else 's'}"


def spelt_count(value: int, noun: str) -> str:
    """As in running text: "no cells", "one cell", "57 cells"."""
    if value >= len(_SPELT):
        return count(value, noun)
    return f"{_SPELT[value]} {noun}{'' if value == 1 else 's'}"


def escaped(text: str) -> str:
    """A user's words, to print as typed within Markdown."""
    return re.sub(r"[\\`*_\[\]<>$|~&#]", lambda found: f"&#{ord(found[0])};", text)


def no_maths(label: object) -> str:
    """matplotlib would read a user's $…$ as maths."""
    return str(label).replace("$", r"\$")


def listed(items: Iterable[str]) -> str:
    *rest, last = items
    return f"{', '.join(rest)} and {last}" if rest else last


def named(labels: Iterable[str]) -> str:
    """A list of a user's words, for Markdown."""
    return listed(map(escaped, labels))


def label_of(column: str) -> str:
    """For an axis or the head of a table."""
    words = column.replace("_", " ")
    return (LABELS | SYMBOLS).get(column, words[:1].upper() + words[1:])


def versions() -> str:
    """Of the packages that fix a run's numbers."""
    return listed(f"{name} {version(name)}" for name in ("sum21", "NumPy", "numba"))
