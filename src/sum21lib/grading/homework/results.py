"""The verdicts on a program that was watched: on each training run, and on its own game."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from sum21lib.games.sum21 import Sum21
from sum21lib.grading.homework.programs import ProgramWatcher
from sum21lib.grading.homework.runs import Judged, crashed, judge_run
from sum21lib.grading.homework.scoring import check_own_game, final_score
from sum21lib.grading.homework.trainings import Training, trainings_in
from sum21lib.grading.learners.mistakes import miscount
from sum21lib.grading.learners.verdicts import FAILED, Claim, HomeworkCheck, MethodCheck
from sum21lib.grading.watching.records import plays


def results(
    watcher: ProgramWatcher, method: str | None, stated: Mapping[str, Any], rules: Sum21
) -> HomeworkCheck:
    """`method` and `stated` are what the user says that the learner is, and which γ, λ or n."""
    found = [each for run, origin in watcher.origins.items() for each in trainings_in(run, origin)]
    left_out = dict.fromkeys(each.who for each in found if each.approximates)
    notes = [f"{who} learns weights and not a table, so it was not checked." for who in left_out]
    trainings = [each for each in found if not each.approximates and each.is_meant_to_learn]
    # A loop or a class that has learned may then try out what it knows, and change nothing.
    learning = {each.agent for each in trainings if each.places}
    trainings = [t for t in trainings if t.places or t.run.error or t.agent not in learning]
    judged = _judge_all(trainings, method, stated)
    checks = {each: _with_remarks(each, judged[each], rules) for each in judged}
    game = check_own_game(watcher.origins, rules) if trainings else None
    return HomeworkCheck(_merged(checks, watcher), game, notes)


def _judge_all(
    trainings: list[Training], method: str | None, stated: Mapping[str, Any]
) -> dict[Training, Judged]:
    """Of several runs, a `method` is about those that come nearest to it, if any do."""
    passed = {}
    if method and len(trainings) > 1:
        as_found = {each: _judge(each, None, {}) for each in trainings}
        meant = [each for each in trainings if as_found[each].check.method == method]
        passed = {each: as_found[each] for each in meant if as_found[each].check and not stated}
        trainings = meant or trainings
    return {each: passed.get(each) or _judge(each, method, stated) for each in trainings}


def _judge(training: Training, method: str | None, stated: Mapping[str, Any]) -> Judged:
    run, claim = training.run, Claim(training.who, method, stated, training.words)
    judged = judge_run(run, plays(run), claim, training.places)
    if run.error and judged.check.verdict != FAILED:
        crash = crashed(run, run.error, claim)
        if not judged.check or crash.verdict == FAILED:
            return Judged(crash)
    return judged


def _with_remarks(training: Training, judged: Judged, rules: Sum21) -> MethodCheck:
    run, (check, fit, interpretation) = training.run, judged
    if not (fit and interpretation):
        return check
    lines = [*check.evidence]
    if check and (mistake := miscount(fit)) and fit.sizes[-1].alpha < 0.999:
        lines.append(f"Any falling step size passes, but if you meant 1/N, {mistake}.")
    if not (run.was_cut or run.error):
        lines += final_score(run, interpretation, fit.style.gamma, rules)
    return replace(check, evidence=lines)


def _merged(checks: dict[Training, MethodCheck], watcher: ProgramWatcher) -> list[MethodCheck]:
    """One verdict for each loop: the worst of its runs, and of those the most general."""
    groups: dict[tuple[object, str], list[MethodCheck]] = defaultdict(list)
    for training, check in checks.items():
        groups[training.origin.family, training.holder].append(check)
    traced = {origin.family: run.has_traces for run, origin in watcher.origins.items()}
    merged: dict[object, MethodCheck] = {}
    for (family, _), group in groups.items():
        one = _one_verdict(group, family in watcher.unwatched, traced[family])
        merged.setdefault((one.statement.partition(" (")[0], one.verdict), one)
    return [*merged.values()]


def _one_verdict(checks: list[MethodCheck], unwatched: bool, has_traces: bool) -> MethodCheck:
    def weight(check: MethodCheck) -> tuple[bool, ...]:
        general = bool(check.parameters.get("lam")) or check.parameters.get("n", 1) > 1
        return check.verdict == FAILED, check.passed, bool(check.likely_mistakes), general

    first = max(checks, key=weight)
    one_step = first.method in ("td0", "backward-sarsa") and not first.parameters.get("lam")
    if first and one_step and has_traces and (unwatched or not all(checks)):
        why = "it could be checked only with λ = 0, where no mistake in its traces can show"
        return Claim(first.statement.partition(" is ")[0], "backward-sarsa").unchecked(why)
    others = dict.fromkeys(each.statement.rpartition(" is ")[2][:-1] for each in checks if each)
    passes = " and as ".join(text for text in others if text not in first.statement)
    lines = [f"With other settings it passes as {passes}."] if passes else []
    if unwatched:
        lines.append("It has further runs, which the check did not watch.")
    return replace(first, evidence=[*first.evidence, *lines])
