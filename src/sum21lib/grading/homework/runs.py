"""The verdict on one run that was watched, whatever started it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from sum21lib.grading.learners import evidence, styles
from sum21lib.grading.learners.fitting import Fit
from sum21lib.grading.learners.judging import Judge
from sum21lib.grading.learners.mistakes import NO_LAST_REWARD, PAST_THE_END, TIME_LIMIT, miscount
from sum21lib.grading.learners.record import Record
from sum21lib.grading.learners.verdicts import FAILED, Claim, MethodCheck
from sum21lib.grading.watching.records import Interpretation, Play, interpretations, only_counts
from sum21lib.grading.watching.runs import WatchedRun
from sum21lib.grading.watching.variables import Place, holds_values
from sum21lib.support import usercode

MIN_CHANGES = 8


class Judged(NamedTuple):
    check: MethodCheck
    fit: Fit | None = None
    interpretation: Interpretation | None = None

    @property
    def record(self) -> Record | None:
        return self.interpretation.record if self.interpretation else None


def judge_run(
    run: WatchedRun, plays: Iterable[Play], claim: Claim, places: Sequence[Place]
) -> Judged:
    """Of several tables that change, such as Q and a V made from it, the best one counts."""
    if why := _obstacle(run, places):
        return Judged(claim.unchecked(why))
    histories = [[gap.changes.get(place) for gap in run.stretch.gaps] for place in places]
    places = [p for k, p in enumerate(places) if histories[k] not in histories[:k]]  # Not copies.
    places = [place for place in places if not only_counts(run, place)] or places
    why = (
        "the check cannot find the next state and the reward in what its step function gives. "
        "If another function plays one step of the game, name it with --step"
    )
    for play in plays:
        found = []
        for interpretation in interpretations(run, play, places):
            # One of two twins reads values from the other, so by itself it can only look wrong.
            first, *others = interpretation.places
            is_half = not others and any(run.stretch.are_twins(first, p) for p in places)
            if is_half and "double-q" in (claim.method, *styles.hinted(claim.words)):
                continue
            judged = _judge(run, interpretation, claim)
            if judged.check or not is_half:
                found.append(judged)
            if judged.check:
                break
        read = {p for each in found if each.interpretation for p in each.interpretation.places}
        best = max(found, key=_preference, default=None)
        # A table that could not be read may be the one that is right.
        if best and not (_fails_unnamed(best.check) and len(read) < min(len(places), 2)):
            return best
        names = " or ".join(str(place) for place in places[:3])
        why = f"the check cannot tell which entry of {names} belongs to which state and action"
    if max(run.stretch.changing.values()) < MIN_CHANGES:
        why = f"its table changed too seldom in {run.steps:,} steps for a verdict"
    return Judged(claim.unchecked(why))


def _obstacle(run: WatchedRun, places: Sequence[Place]) -> str | None:
    if not run.tables:
        return "no table of values was found. Name its variable with --table"
    if run.is_shared:
        return "one loop updates several tables in turn. Train one agent at a time"
    if not places and run.met_no_reward:
        return f"it met no reward in the {run.steps:,} steps that were watched"
    return None if places else f"its table never changed in {run.steps:,} steps"


def _fails_unnamed(check: MethodCheck) -> bool:
    """With no mistake to name, the fault may lie in how we have read the run."""
    return check.verdict == FAILED and not check.likely_mistakes


def _judge(run: WatchedRun, interpretation: Interpretation, claim: Claim) -> Judged:
    record, places, _, play = interpretation
    check, fit = Judge(record, claim).judge()
    if _fails_unnamed(check):
        is_named = run.table or any(holds_values(run.names[place]) for place in places)
        if not (is_named or (fit and fit.checked > 20)):
            why = f"{record.name} may not be its table of values. Name the table with --table"
            return Judged(claim.unchecked(why))
        if not record.follows_play:
            why = (
                f"most changes of {record.name} are not at the state and action that were played. "
                "Either an index is wrong, or the check has misread the table"
            )
            return Judged(claim.unchecked(why))
    may_be_at_the_end = {*check.likely_mistakes} <= {TIME_LIMIT, PAST_THE_END, NO_LAST_REWARD}
    if check.verdict == FAILED and may_be_at_the_end and play.guess:
        why = f"an update looks wrong, but the check had to guess {play.guess}"
        return Judged(replace(claim.unchecked(why), evidence=check.evidence))
    return Judged(check, fit, interpretation)


def _preference(judged: Judged) -> tuple[object, ...]:
    check, record = judged.check, judged.record
    doubled, keeps_q = bool(record and record.doubled), bool(record and not record.keeps_v)
    named, checked = bool(check.likely_mistakes), judged.fit.checked if judged.fit else 0
    return check.passed, check.verdict == FAILED, doubled, named, keeps_q, checked


def crashed(run: WatchedRun | None, error: BaseException, claim: Claim) -> MethodCheck:
    """Only a look-up that fails just as an episode ends is surely the learner's own fault."""
    cause = str(usercode.blamed(error))
    if cause == str(error):  # No line of the student's is to blame, so we could not call it.
        return claim.unchecked(cause.replace(claim.who, "it", 1))
    blame = f"stopped at {cause}"
    last = run.calls[-1].played if run and run.calls else None
    if not (
        last and last.terminated and isinstance(error, LookupError) and last.after != last.state
    ):
        return claim.unchecked(f"it {blame}")
    lines = [f"It {blame}.", f"The episode had just ended in state {last.after}."]
    statement = f"{claim.who} looks up a state that is not in its table."
    return MethodCheck(FAILED, statement, lines, [PAST_THE_END], method=claim.method)


def failure(claim: Claim, *lines: str) -> MethodCheck:
    title = styles.TITLES.get(claim.method or "", "a method that learns")
    return MethodCheck(FAILED, f"{claim.who} is not {title}.", [*lines], method=claim.method)


def as_failure(check: MethodCheck, lines: list[str], mistake: str | None) -> MethodCheck:
    statement = re.sub(" is (?!not )", " is not ", check.statement, count=1)
    named = [mistake] if mistake else []
    return MethodCheck(FAILED, statement, lines, named, [], check.method, check.parameters)


def with_counts(check: MethodCheck, record: Record, fit: Fit) -> MethodCheck:
    """The check, failed if the step sizes are a near miss of 1/N."""
    if not (mistake := miscount(fit)):
        return check
    update = next(u for u in fit.sizes if not any(u.has(1 / N) for N in u.counts))
    lines = evidence.wrong_update(record, fit.style, update, 1 / update.counts[0])
    return as_failure(check, lines, mistake)
