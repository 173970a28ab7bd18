"""The tables that every report has."""

from collections.abc import Mapping
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sum21lib.present.words import spelt

if TYPE_CHECKING:
    from sum21lib.control.results import Learned

MAX_VALUES, WIDEST_IN_PAIRS = 20, 24


def curves_table(learned: Mapping[str, "Learned"], *scores: str) -> pd.DataFrame:
    """A row for each method, seed and checkpoint. A seed that has stopped keeps its last score."""
    frames = []
    for label, runs in learned.items():
        seeds, episodes = np.meshgrid([run.seed for run in runs], runs.checkpoints, indexing="ij")
        columns = {"method": label, "seed": seeds.ravel(), "episodes": episodes.ravel()}
        frames.append(pd.DataFrame(columns | {s: runs.curves_of(s).ravel() for s in scores}))
    return pd.concat(frames, ignore_index=True)


def settings_table(values: Mapping[str, Any]) -> pd.DataFrame:
    """As the options that repeat the run. Short values stand two to a row, to save paper."""
    cells = [
        (f"--{name.replace('_', '-')}", _as_typed(value))
        for name, value in values.items()
        if value is not None
    ]
    if any(len(value) > WIDEST_IN_PAIRS for _, value in cells):
        return pd.DataFrame(cells, columns=["Option", "Value"])
    half = (len(cells) + 1) // 2
    pairs = zip_longest(cells[:half], cells[half:], fillvalue=("", ""))
    return pd.DataFrame([left + right for left, right in pairs], columns=["Option", "Value"] * 2)


def _as_typed(value: Any) -> str:
    if isinstance(value, list | tuple):
        shown = value if len(value) <= MAX_VALUES else [*value[:3], "…", value[-1]]
        return ", ".join(map(_as_typed, shown))
    if isinstance(value, str | int | float):
        return spelt(value)
    return str(getattr(value, "name", getattr(value, "__name__", "(an object)")))
