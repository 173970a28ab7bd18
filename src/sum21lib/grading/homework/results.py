"""The verdicts on a program that was watched: on each training run, and on its own game."""

from dataclasses import replace
from typing import Any, NamedTuple

from sum21lib.grading.homework.naming import Naming
from sum21lib.grading.homework.programs import ProgramWatcher
from sum21lib.grading.homework.runs import Asked, crashed, judge_run
from sum21lib.grading.homework.scoring import check_own_game, final_score
from sum21lib.grading.learners import styles
from sum21lib.grading.learners.mistakes import miscount
from sum21lib.grading.learners.verdicts import FAILED, UNCHECKED, HomeworkCheck, MethodCheck
from sum21lib.grading.watching.records import plays
from sum21lib.grading.watching.runs import Run
from sum21lib.grading.watching.variables import Place, holds_values
from sum21lib.present.words import count

MIN_STEPS = 100


class Learner(NamedTuple):
    """A run, and those of its tables that one agent holds."""

    run: Run
    places: tuple[Place, ...]


def results(watcher: ProgramWatcher, wanted: Asked, rules: Any = None) -> HomeworkCheck:
    """`wanted` holds the method and the settings that the user stated, if any."""
    notes = []
    trained: dict[Learner, Asked] = {}
    for learner in (each for run in watcher.origins for each in _learners_of(run)):
        naming = Naming(watcher.origins[learner.run], *learner)
        if naming.approximates:
            notes.append(f"{naming.who} keeps weights and not a table, so it is left out.")
        elif _trains(learner, naming):
            trained[learner] = Asked(naming.who, None, wanted.stated, naming.words, watcher.numbers)
    learning = {asked.who for learner, asked in trained.items() if learner.places}
    for learner in [each for each in trained if not each.places and not each.run.error]:
        if trained[learner].who in learning:  # The same loop now tries out what it has learned.
            del trained[learner]
    if wanted.method:  # The others need not have what was stated.
        meant = [
            learner
            for learner, asked in trained.items()
            if _check(learner, asked._replace(stated={}), rules).method == wanted.method
        ]
        trained = {each: trained[each]._replace(method=wanted.method) for each in meant or trained}
    checks = {learner: _check(learner, asked, rules) for learner, asked in trained.items()}
    game = check_own_game(watcher.origins, rules) if trained else None
    return HomeworkCheck(_merged(checks, watcher), game, [*dict.fromkeys(notes)])


def _learners_of(run: Run) -> list[Learner]:
    """Agents of several classes may learn from the same play."""
    places, held = run.learned(run.stretch), dict[str, tuple[Place, ...]]()
    for place in places:
        holder = run.holders.get(place, "")
        held[holder] = *held.get(holder, ()), place
    if len(held) > 1 and all(map(styles.hinted, held)):
        return [Learner(run, own) for own in held.values()]
    return [Learner(run, tuple(places))]


def _merged(checks: dict[Learner, MethodCheck], watcher: ProgramWatcher) -> list[MethodCheck]:
    """One verdict for each loop: the worst of its runs, and of those the most general."""
    kins: dict[tuple[object, str], list[MethodCheck]] = {}
    for (run, places), check in checks.items():
        holder = run.holders.get(places[0], "") if places else ""
        kins.setdefault((watcher.origins[run].kin, holder), []).append(check)
    traced = {origin.kin: run.has_traces for run, origin in watcher.origins.items()}
    merged: dict[object, MethodCheck] = {}
    for (kin, _), group in kins.items():
        one = _one_verdict(group, watcher.passed_over[kin], traced[kin])
        merged.setdefault((one.statement.partition(" (")[0], one.verdict), one)
    return [*merged.values()]


def _one_verdict(checks: list[MethodCheck], unwatched: int, has_traces: bool) -> MethodCheck:
    def weight(check: MethodCheck) -> tuple[bool, ...]:
        general = bool(check.parameters.get("lam")) or check.parameters.get("n", 1) > 1
        return check.verdict == FAILED, check.passed, bool(check.likely_mistakes), general

    first = max(checks, key=weight)
    one_step = first.method in ("td0", "backward-sarsa") and not first.parameters.get("lam")
    if first and one_step and has_traces and (unwatched or not all(checks)):
        who = first.statement.partition(" is ")[0]
        why = "it could be checked only with λ = 0, where no mistake in its traces can show"
        return MethodCheck(UNCHECKED, f"{who}: {why}.", method="backward-sarsa")
    others = dict.fromkeys(each.statement.rpartition(" is ")[2][:-1] for each in checks if each)
    passes = " and as ".join(text for text in others if text not in first.statement)
    lines = [f"With other settings it passes as {passes}."] if passes else []
    if unwatched:
        lines.append(f"It runs {count(unwatched, 'more time')}, which went unwatched.")
    return replace(first, evidence=[*first.evidence, *lines])


def _trains(learner: Learner, naming: Naming) -> bool:
    """Play that changes no table is evaluation, unless its name says that it should."""
    run, places = learner
    if any(holds_values(run.names[place]) for place in places):
        return True
    evaluates = naming.evaluates and (
        run.paid_episodes or run.steps < 10 * MIN_STEPS or not run.calls[0].played
    )
    if evaluates or (run.steps < MIN_STEPS and not run.error):
        return False
    return bool(run.stretch.changes or styles.hinted(naming.name) or (run.error and run.tables))


def _check(learner: Learner, asked: Asked, rules: Any) -> MethodCheck:
    run, places = learner
    judged = judge_run(run, plays(run, [gap.call for gap in run.stretch.gaps]), asked, places)
    if run.error and judged.check.verdict != FAILED:
        crash = crashed(run, run.error, asked).check
        if not judged.check or crash.verdict == FAILED:
            return crash
    check, fit, reading = judged
    if not (fit and reading):
        return check
    lines = []
    if check and (slip := miscount(fit)) and fit.sizes[-1].alpha < 0.999:
        lines.append(f"Any falling step size is sound, but if 1/N was meant, {slip}.")
    if not (run.was_cut or run.error) and (
        score := final_score(run, reading, fit.style.gamma, rules)
    ):
        lines.append(score)
    return replace(check, evidence=[*check.evidence, *lines])
