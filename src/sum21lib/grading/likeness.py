"""Find the tables that are the same as another, or that fit another student's rules."""

import hashlib
from collections import defaultdict
from functools import lru_cache

import numpy as np

from sum21lib.games.sum21 import Sum21
from sum21lib.games.tables.reading import StrategyTable
from sum21lib.grading.grades import Grade
from sum21lib.grading.marks import GradedTable
from sum21lib.grading.rubrics import method_of
from sum21lib.grading.sheets import Row
from sum21lib.grading.suspects import suspect
from sum21lib.mdp import Floats, solve

MAX_NAMED = 5
CLOSE_CALLS = 5
"""Two good runs may well go wrong in the same few cells."""


def fingerprint(mark: GradedTable) -> str:
    """A hash of the table's entries, for each way that it was read. A blank table has none."""
    tables: list[Grade | StrategyTable] = [mark.grade] if mark.grade else [*mark.elsewhere]
    entries = (x.policy if x.q is None else x.q + 0.0 for x in tables)  # −0 becomes 0.
    digests = (hashlib.sha256(repr(x.shape).encode() + x.tobytes()) for x in entries if np.ptp(x))
    return " ".join(f"#{each.hexdigest()[:12]}" for each in digests)


def name_twins(rows: list[Row]) -> None:
    """Fill in `identical_to` between students, and `same_as` among one student's methods."""
    same, own = defaultdict(list), defaultdict(list)
    for row in rows:
        own[row["id"]].append(row)
        for each in (row["fingerprint"] or "").split():
            same[each].append(row)
    for row in rows:
        if row["fingerprint"]:
            twins = (x for each in row["fingerprint"].split() for x in same[each])
            others = [x for x in twins if x["id"] != row["id"] and not _are_right(row, x)]
            row["identical_to"] = _listed([f"{x['id']} ({_place(x)})" for x in others]) or None
        if row["strategy"]:
            row["same_as"] = (
                _listed([_place(x) for x in own[row["id"]] if _is_reused(row, x)]) or None
            )


def _are_right(*rows: Row) -> bool:
    """Strategies that are simply the right answer agree anyway."""
    return all(row["mse"] is None and row["wrong_cells"] == 0 for row in rows)


def _is_reused(row: Row, other: Row) -> bool:
    """A table may well be both in a file and in the report, but not as two methods."""
    methods = {method_of(row), method_of(other)}
    if row is other or (methods != {None} and len(methods - {None}) < 2):
        return False
    if row["mse"] is not None and other["mse"] is not None:
        return bool(row["fingerprint"]) and row["fingerprint"] == other["fingerprint"]
    return row["strategy"] == other["strategy"] and (row["wrong_cells"] or 0) > CLOSE_CALLS


def _place(row: Row) -> str:
    return f"{row['file']}: {row['table']}" if row["table"] else row["file"]


class ClassVariants:
    """The games of a class, each under a name that says who has it."""

    def __init__(self, holders: dict[Sum21, tuple[str, list[str]]]) -> None:
        self.names = {Sum21(): "the standard game"} | {
            game: f"{name} ({_listed(students)})"
            for game, (name, students) in holders.items()
            if name
        }
        self._by_shape = defaultdict(list)
        for game in self.names:
            self._by_shape[game.max_card, game.bust_above].append(game)

    def fitted_by(self, mark: GradedTable, own: Sum21) -> str | None:
        if mark.stated in self.names:
            return f"{self.names[mark.stated]}: it states those rules"
        fits = [(t, game) for t in mark.elsewhere for game in self._by_shape[t.policy.shape]]
        if fits:
            apart, game = min(((_apart(*fit), fit[1]) for fit in fits), key=lambda x: x[0])
            if not mark.grade or apart < _apart(mark.grade, own):
                name, wrong = self.names[game], apart[1]
                return f"{name}: it has that game's size, and {wrong} cells are wrong there"
        if not mark.grade:
            return None
        games = [own, *(game for game in self._by_shape[mark.grade.policy.shape] if game != own)]
        names = [self.names.get(game, "") for game in games]
        optima = np.array([_optimal_q(game) for game in games])
        found = suspect(mark.grade.policy, mark.grade.q, (names, optima))
        return found and f"{found.rule}: {found.evidence}"


@lru_cache(maxsize=1024)
def _optimal_q(game: Sum21) -> Floats:
    """A class has more games than `solve` remembers."""
    return solve(game).q


def _apart(table: StrategyTable | Grade, game: Sum21) -> tuple[float, int]:
    """The distance from the game's optimum: the mean error of any values, and the wrong cells."""
    best = _optimal_q(game)
    values = 0.0 if table.q is None else float(np.abs(table.q - best).mean())
    return values, int(np.count_nonzero(table.policy != best.argmax(axis=-1)))


def _listed(names: list[str]) -> str:
    more = f"; and {len(names) - MAX_NAMED} more" if len(names) > MAX_NAMED else ""
    return "; ".join(names[:MAX_NAMED]) + more
