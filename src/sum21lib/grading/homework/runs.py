"""The verdict on one run that was watched, whatever started it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from math import isfinite
from typing import Any, NamedTuple

from sum21lib.grading.learners import evidence, styles
from sum21lib.grading.learners.fitting import Fit
from sum21lib.grading.learners.judging import Judge
from sum21lib.grading.learners.mistakes import PAST_THE_END, miscount
from sum21lib.grading.learners.record import Record
from sum21lib.grading.learners.verdicts import FAILED, PASSED, UNCHECKED, MethodCheck
from sum21lib.grading.watching.records import Play, Reading, only_counts, readings
from sum21lib.grading.watching.runs import Run
from sum21lib.grading.watching.variables import Place, holds_values
from sum21lib.support import usercode

MIN_CHANGES = 8


class Asked(NamedTuple):
    who: str
    method: str | None = None
    stated: Mapping[str, Any] = {}
    words: str = ""
    numbers: Iterable[float] = ()


class Judged(NamedTuple):
    check: MethodCheck
    fit: Fit | None = None
    reading: Reading | None = None


def judge_run(run: Run, plays: Iterable[Play], asked: Asked, places: Sequence[Place]) -> Judged:
    """Of several tables that change, such as Q and a V made from it, the best one counts."""
    stretch = run.stretch
    if not run.tables:
        return unchecked(asked, "no table of values was found; name it with --table")
    if run.is_shared:
        return unchecked(asked, "several tables take turns in one loop; train one at a time")
    if not places:
        return unchecked(asked, f"its table never changed in {run.steps:,} steps of play")
    histories = [[gap.changes.get(place) for gap in stretch.gaps] for place in places]
    places = [p for k, p in enumerate(places) if histories[k] not in histories[:k]]  # Not copies.
    places = [place for place in places if not only_counts(run, place)] or places
    why = (
        "its game shows neither Gymnasium's results nor the two sums and the reward of Sum21; "
        "if another function plays one step, name that with --step"
    )
    for play in plays:
        found = []
        for reading in readings(run, play, places):
            found.append(_judge(run, reading, asked))
            if found[-1].check:
                break
        read = {place for each in found if each.reading for place in each.reading.places}
        best = max(found, key=_merit, default=None)
        # A table that could not be read may be the one that is right.
        if best and (
            best.check.verdict != FAILED
            or best.check.likely_mistakes
            or len(read) >= min(len(places), 2)
        ):
            return best
        names = " or ".join(str(place) for place in places[:3])
        why = f"which entry of {names} belongs to which state and action could not be told"
    if max(stretch.changing.values()) < MIN_CHANGES:
        why = f"its table changed too seldom to tell, in {run.steps:,} steps of play"
    return unchecked(asked, why)


def unchecked(asked: Asked, why: str) -> Judged:
    return Judged(MethodCheck(UNCHECKED, f"{asked.who}: {why.rstrip('.')}.", method=asked.method))


def crashed(run: Run | None, error: BaseException, asked: Asked) -> Judged:
    """Only a look-up that fails just as an episode ends is surely the learner's own fault."""
    blame = f"stopped at {usercode.blamed(error)}"
    last = run.calls[-1].played if run and run.calls else None
    if not (
        last and last.terminated and isinstance(error, LookupError) and last.after != last.state
    ):
        return unchecked(asked, f"it {blame}")
    lines = [f"It {blame}.", f"The episode had just ended in {last.after}."]
    statement = f"{asked.who} reads its table in a state that is outside it."
    return Judged(MethodCheck(FAILED, statement, lines, [PAST_THE_END], method=asked.method))


def as_failure(passed: MethodCheck, lines: list[str], mistake: str | None) -> MethodCheck:
    statement = re.sub(" is (?!not )", " is not ", passed.statement, count=1)
    named = [mistake] if mistake else []
    return replace(
        passed,
        verdict=FAILED,
        statement=statement,
        evidence=lines,
        likely_mistakes=named,
        choices=[],
    )


def _judge(run: Run, reading: Reading, asked: Asked) -> Judged:
    record = reading.record
    record.declared, record.words = run.declared, asked.words
    record.numbers = [*filter(isfinite, dict.fromkeys([*run.numbers, *asked.numbers]))]
    check, fit = Judge(record, asked.who, asked.method, asked.stated).judge()
    sure = run.table or any(holds_values(run.names[place]) for place in reading.places)
    if check.verdict == FAILED and not (
        sure or check.likely_mistakes or (fit and fit.checked > 20)
    ):
        return unchecked(
            asked, f"{record.name} may not be its table of values; name that with --table"
        )
    if check.verdict == FAILED and not (check.likely_mistakes or reading.play.is_sure):
        return unchecked(asked, "where the episodes of its game end could not be told")
    return Judged(check, fit, reading)


def _merit(judged: Judged) -> tuple[object, ...]:
    check, fit, reading = judged
    doubled = bool(reading and reading.record.doubled)
    keeps_q = bool(reading and not reading.record.keeps_v)
    named = bool(check.likely_mistakes)
    return (
        check.verdict == PASSED,
        check.verdict == FAILED,
        doubled,
        named,
        keeps_q,
        (fit and fit.checked) or 0,
    )


def failure(asked: Asked, *lines: str) -> MethodCheck:
    title = styles.TITLES.get(asked.method or "", "a method that learns")
    return MethodCheck(FAILED, f"{asked.who} is not {title}.", [*lines], method=asked.method)


def with_counts(check: MethodCheck, record: Record, fit: Fit) -> MethodCheck:
    """The check, failed if the step sizes are a near miss of 1/N."""
    if not (slip := miscount(fit)):
        return check
    update = next(u for u in fit.sizes if not any(u.has(1 / N) for N in u.counts))
    return as_failure(
        check, evidence.wrong_update(record, fit.style, update, 1 / update.counts[0]), slip
    )
