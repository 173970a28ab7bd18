"""One mark for each student: what the rubric gives, unless the marker has typed otherwise."""

import json
from collections import defaultdict
from typing import Any

from sum21lib.errors import InputError
from sum21lib.grading.columns import LAST_MARK_COLUMNS, MARK_COLUMNS
from sum21lib.grading.rubrics import Rubric, Share
from sum21lib.grading.sheets import Row


def total_row(rubric: Rubric, shares: dict[str, Share], earlier: Row, is_changed: bool) -> Row:
    """A cell of the `earlier` row was typed if it is not what `by_rubric` says that it was."""
    was: dict[str, Any] = earlier.get("by_rubric") or {}
    typed = {
        name: cell
        for name, cell in earlier.items()
        if cell is not None and cell != was.get(name)
        if name in ("mark", "comment_to_student") or name not in MARK_COLUMNS + LAST_MARK_COLUMNS
    }
    given: dict[str, float | None] = {}
    open_items = defaultdict(list)
    for name, share in shares.items():
        given[name] = None if isinstance(share, str) else round(share * rubric.points[name], 2)
        if isinstance(typed.get(name), str):
            raise InputError(f"{earlier['id']}'s {name} must be a number, not {typed[name]!r}")
        if isinstance(share, str) and name not in typed and "mark" not in typed:
            open_items[share].append(name)
        if typed.get(name, 0) > rubric.points[name]:
            open_items["you typed more than the rubric's points"].append(name)
    points: list[Any] = [typed.get(name, given[name]) for name in shares]
    given["mark"] = None if None in points else round(sum(points), 2)

    overruled = [name for name in given if name in typed]
    to_do = [
        why if len(names) == len(shares) > 1 else f"{', '.join(names)}: {why}"
        for why, names in open_items.items()
    ]
    if overruled and is_changed:
        to_do.append("new work has come in, so look again at what you typed")
    notes = {"to_do": "; ".join(to_do) or None, "typed": ", ".join(overruled) or None}
    return {"comment_to_student": None} | given | typed | notes | {"by_rubric": json.dumps(given)}
