"""The mistakes that students make. One is named only if replaying it gives the student's table."""

from collections.abc import Iterator, Sequence
from itertools import product
from math import isnan
from numbers import Integral
from typing import Any, NamedTuple

from sum21lib.grading.learners import targets
from sum21lib.grading.learners.fitting import Fit, fraction
from sum21lib.grading.learners.record import NOWHERE, Episode, Record
from sum21lib.grading.learners.targets import OFFLINE, Bootstrap, Replay, Style

PAST_THE_END = "it bootstraps past the end of the episode"
TIME_LIMIT = "it takes the time limit for the end of the game"
NO_LAST_REWARD = "it never uses the last reward"
NEVER_RAISED = "the counts are never raised"
POWER = "γ has the wrong power"
ONLY_CURRENT = "only the current pair is updated"


class Mistake(NamedTuple):
    words: str
    changes: dict[str, Any]

    @property
    def is_of_settings(self) -> bool:
        return not self.changes["faults"] and self.changes.keys() <= {"faults", "gamma", "lam", "n"}

    def made_in(self, style: Style) -> Style:
        return style._replace(**self.changes | {"faults": style.faults | self.changes["faults"]})


def _mistake(words: str, *faults: str, **changes: Any) -> Mistake:
    return Mistake(words, changes | {"faults": frozenset(faults)})


def mistakes(record: Record, right: Style, traces: str | None) -> Iterator[Mistake]:
    """The plainest explanations come first. `traces` is the kind that was asked for, if any."""
    method, gamma = right.method, right.gamma
    if method not in OFFLINE:
        yield _mistake(TIME_LIMIT, "time limit")
    twice = "it counts the last reward twice"
    yield from (
        _mistake(twice, last=2.0),
        _mistake(twice, last=1 + gamma),
        _mistake(twice, "again"),
    )
    if method == "backward-sarsa" and traces:
        other = "replacing" if traces == "accumulating" else "accumulating"
        yield _mistake(f"its traces are {other} where {traces} ones are asked for", traces=other)
    own = {
        "nstep-sarsa": _n_step,
        "forward-sarsa": _forward,
        "backward-sarsa": _backward,
        "monte-carlo": _monte_carlo,
        "double-q": _double,
    }
    if method in own:
        yield from own[method](right)
    yield _mistake("it adds the target without subtracting the old value", old=0.0)
    if 0 < gamma < 1:
        yield _mistake("a bracket is misplaced, so that γ multiplies the old value too", old=gamma)
    yield _mistake(NO_LAST_REWARD, last=0.0)
    if method not in OFFLINE:
        yield from _targets(method)
        yield _mistake(PAST_THE_END, terminal=_past_the_end)
    if gamma < 1:
        yield _mistake("it leaves out the discount γ", gamma=1.0)
    for number in record.numbers:
        if 0.5 <= number < 1 and number != gamma:
            yield _mistake(f"it discounts by {number:g} and not by γ = {gamma:g}", gamma=number)
    if right.bootstrap is targets.played and method not in OFFLINE and not record.keeps_v:
        again = "it draws the next action again before it plays it"
        yield _mistake(again, bootstrap=lambda replay, episode, t: replay.row(episode[t].after))


def _targets(method: str) -> Iterator[Mistake]:
    def from_row(value: Any, old: bool = False) -> Bootstrap:
        def bootstrap(replay: Replay, episode: Episode, t: int) -> list[float]:
            row = replay.row(episode[t].s if old else episode[t].after)
            return [value(row, replay.record.cell(episode[t])[1])]

        return bootstrap

    if method != "q-learning":
        best = "its target takes the best next action, as Q-learning's does"
        yield _mistake(best, bootstrap=targets.best)
    if method in ("q-learning", "expected-sarsa"):
        played = "its target takes the next action played, as Sarsa's does"
        yield _mistake(played, bootstrap=targets.played)
        mean = "its target gives every next action the same weight"
        yield _mistake(mean, bootstrap=from_row(lambda row, a: sum(row) / len(row)))
    index = "its target uses argmax, the best action's number, in place of max, its value"
    yield _mistake(index, bootstrap=from_row(lambda row, a: row.index(max(row))))
    yield _mistake("its target leaves out the next value", bootstrap=from_row(lambda row, a: 0.0))
    old = "its target reads the old state in place of the next"
    yield _mistake(old, bootstrap=from_row(lambda row, a: max(row), old=True))
    yield _mistake(old, bootstrap=from_row(lambda row, a: row[a], old=True))
    same = "its target reads the old action in the next state"
    yield _mistake(same, bootstrap=from_row(lambda row, a: row[a]))


def _past_the_end(replay: Replay, episode: Episode, t: int) -> Sequence[float]:
    """From the last state, the one before, or the one on which clipping the last state lands."""
    step, record = episode[t], replay.record
    states = [step.s]
    if step.after != NOWHERE:
        states.append(step.after)
        last = record.states[step.after]
        if isinstance(last, tuple) and all(isinstance(part, Integral) for part in last):
            states += record.nearest(last)
    values = [value for s in states for value in replay.row(s)]
    return [
        value for value in dict.fromkeys([0.0, replay.style.default, *values]) if not isnan(value)
    ]


def _double(right: Style) -> Iterator[Mistake]:
    def other_best(replay: Replay, episode: Episode, t: int) -> list[float]:
        return [max(replay.row(episode[t].after, other=True))]

    def either(replay: Replay, episode: Episode, t: int) -> list[float]:
        return [*targets.double_q(replay, episode, t), *other_best(replay, episode, t)]

    words = "one table both chooses the next action and gives its value"
    for bootstrap in (targets.best, other_best, either):
        yield _mistake(words, bootstrap=bootstrap)


def _monte_carlo(right: Style) -> Iterator[Mistake]:
    yield _mistake("it uses the next reward as the return", "no return", gamma=0.0)
    yield _mistake("it learns from a pair's last visit in place of its first", visits="last")
    yield _mistake(POWER, scale=right.gamma)
    yield _mistake("every step learns from the return of the whole episode", "one return")


def _backward(right: Style) -> Iterator[Mistake]:
    kept = "the traces are not reset between episodes"
    yield from (_mistake(kept, "kept"), _mistake(kept, "kept", "own pairs"))
    yield _mistake("a revisited pair is updated and decayed once for each visit", "repeats")
    yield _mistake("it takes a TD error for each cell, in place of one for the step", "each cell")
    yield from (_mistake(ONLY_CURRENT, lam=0.0), _mistake(ONLY_CURRENT, "current"))
    yield _mistake(ONLY_CURRENT, "current", "kept")
    yield _mistake(ONLY_CURRENT, "current", "all decay")
    yield _mistake("the traces decay without λ", lam=1.0)
    if 0 < right.gamma < 1:
        yield _mistake("the traces decay without γ", lam=right.lam / right.gamma)
        yield _mistake("the traces never decay", lam=1 / right.gamma)


def _n_step(right: Style) -> Iterator[Mistake]:
    n, gamma, off = right.n, right.gamma, "an index is off by one"
    skipped = "the last n − 1 updates of an episode are skipped"
    yield from (_mistake(skipped, "unfinished"), _mistake(skipped, "unfinished", "once more"))
    yield from (_mistake(f"{off}: it takes {k} steps, not {n}", n=k) for k in (n - 1, n + 1) if k)
    yield _mistake(f"{off}: the last reward is left out", last=0.0)

    def early(replay: Replay, episode: Episode, t: int) -> list[float]:
        return [replay.Q[replay.record.cell(episode[t])]]

    def short(replay: Replay, episode: Episode, t: int) -> Sequence[float]:
        return targets.played(replay, episode, t) if t + 2 < len(episode) else [0.0]

    def powered(power: int) -> Bootstrap:
        return lambda *where: [gamma**power * value for value in targets.played(*where)]

    yield _mistake(f"{off}: it bootstraps from the pair before the right one", bootstrap=early)
    yield _mistake(f"{off}: it stops bootstrapping a step before the end", bootstrap=short)
    if 0 < gamma < 1:
        for rewards, value in product((0, 1, -1), dict.fromkeys((0, -1, 1, -n, 1 - n))):
            if rewards or value:
                yield _mistake(POWER, scale=gamma**rewards, bootstrap=powered(value))


def _forward(right: Style) -> Iterator[Mistake]:
    lam, gamma = right.lam, right.gamma
    if 0 < lam < 1:
        tails = (1, 0, 1 - lam, lam, 2 - lam, 1 / lam, lam * (1 - lam), lam * (2 - lam))
        for weights in dict.fromkeys(product((1, lam, 1 / (1 - lam), 1 / lam), tails)):
            if weights != (1, 1):
                yield _mistake("the λ-return's weights do not add up to 1", weights=weights)
    if 0 < gamma < 1:
        for weights in product((1, gamma, 1 / gamma), (1, gamma)):
            if weights != (1, 1):
                yield _mistake(POWER, weights=weights)
    yield _mistake("it learns from a pair's last visit only", visits="last")
    yield _mistake("λ and 1 − λ are swapped", lam=1 - lam)


def miscount(found: Fit) -> str | None:
    """The mistake, if the step sizes are a near miss of 1/N."""
    decay = found.style.gamma * found.style.lam
    slips: list[tuple[str, Any]] = [
        (NEVER_RAISED, lambda N: 1),
        ("the counts are doubled", lambda N: 2 * N),
        ("the counts are doubled", lambda N: 2 * N - 1),
        ("the counts are doubled", lambda N: 2 * N + 1),
        ("the counts are raised late, after the step size is taken", lambda N: N - 1),
        ("the counts are raised early, so they are one too many", lambda N: N + 1),
    ]
    if found.style.method == "backward-sarsa" and 0 < decay < 1:
        slips.append(("the traces decay before they are used", lambda N: N / decay))
    sizes = [update for update in found.sizes if update.counts[0] > 1]
    for words, count in slips:
        fitting = [u for u in sizes if any(u.has(1 / count(N)) for N in u.counts if N > 1)]
        if fraction(sizes, fitting.__contains__) > 0.8:
            return words
    return None
