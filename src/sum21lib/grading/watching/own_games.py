"""Read a student's own game whose step returns the state, the reward and `done` in any order."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from sum21lib.grading.watching.atoms import Path
from sum21lib.grading.watching.calls import SAMPLE, Call, Fields, Played

MIN_CARRIED = 10


class ResultFields:
    """The next state is the part of the result that the next call starts from.

    `part` is its place in the result. Without a flag, an episode has ended in a state from which
    play never goes on.
    """

    def __init__(self, calls: Sequence[Call]) -> None:
        sample, parts = calls[:SAMPLE], defaultdict[Any, list[Path]](list)
        shapes = Counter(tuple(p for p in call.after if _is_a_result(p)) for call in sample)
        for path in max(shapes, key=shapes.__getitem__, default=()):
            parts[path[1]].append(path)
        values = {k: {_read(call.after, paths) for call in sample} for k, paths in parts.items()}
        sources = {k: [_source(path, sample) for path in paths] for k, paths in parts.items()}

        def carried(k: Any) -> list[Any]:
            pairs = [(_read(a.after, parts[k]), b.before) for a, b in pairwise(sample)]
            return [after for after, before in pairs if after == _read(before, sources[k])]

        varieties = {k: len({*each}) for k in parts if len(each := carried(k)) >= MIN_CARRIED}
        self.part = max(varieties, key=varieties.__getitem__, default=None)
        others = [k for k in parts if k != self.part and len(parts[k]) == 1]
        flags = [k for k in others if {*map(type, values[k])} == {bool}]
        numbers = [k for k in others if {*map(type, values[k])} <= {int, float}]
        flags = flags or [k for k in numbers[1:] if values[k] <= {0, 1}]
        if self.part is None or len(values[self.part]) < 3 or not numbers:
            raise LookupError
        self.state, self.after = sources[self.part], parts[self.part]
        self.reward, self.flag = parts[numbers[0]], parts[flags[0]] if flags else None

    def read(self, calls: Sequence[Call]) -> tuple[list[Played], bool]:
        """The steps, and whether it is sure which of them end the game."""
        states = [_read(call.before, self.state) for call in calls]
        afters = [_read(call.after, self.after) for call in calls]
        # A state that was reached once may be where a time limit fell.
        last = {state for state, n in Counter(afters).items() if n > 1} - {*states} | {None}
        steps, is_sure, begins = [], True, True
        for call, after, (state, following) in zip(
            calls, afters, pairwise([*states, None]), strict=True
        ):
            ended = bool(_read(call.after, self.flag)) if self.flag else after in last
            reward = float(_read(call.after, self.reward) or 0)
            steps.append(Played(state, call.action, reward, after, ended, begins))
            begins = ended or following != after
            is_sure &= bool(self.flag) or ended or following in (after, None)
        return steps, is_sure


def _is_a_result(path: Path) -> bool:
    return len(path) > 1 and path[0] == "result" and sum not in path


def _read(fields: Fields, paths: Sequence[Path]) -> Any:
    """As `plain` gives it. A marker of another form, as for the end, is None."""
    if not all(path in fields for path in paths):
        return None
    return fields[paths[0]] if len(paths) == 1 else tuple(fields[path] for path in paths)


def _source(result: Path, calls: Sequence[Call]) -> Path:
    """The argument or attribute that most often holds what the call before returned there."""
    acting = [p for p in calls[0].before if all(x.before.get(p) == x.action for x in calls)]
    same = Counter(
        path
        for call, following in pairwise(calls)
        for path, value in following.before.items()
        if value == call.after.get(result) and path not in acting
    )
    return max(same, key=same.__getitem__, default=())
