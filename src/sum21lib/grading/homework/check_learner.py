"""Check a function or an agent class, which plays a game that we hand to it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from sum21lib.control.settings import Settings
from sum21lib.games.sum21 import Sum21
from sum21lib.grading.homework.drill import LONG, Drill, seat_for
from sum21lib.grading.homework.proxies import SeatWatcher
from sum21lib.grading.homework.runs import (
    Asked,
    as_failure,
    crashed,
    failure,
    judge_run,
    unchecked,
    with_counts,
)
from sum21lib.grading.learners import actions, evidence
from sum21lib.grading.learners.fitting import Fit
from sum21lib.grading.learners.record import Record
from sum21lib.grading.learners.verdicts import FAILED, MethodCheck
from sum21lib.grading.watching.runs import Run
from sum21lib.grading.watching.tables import NoTable, Table
from sum21lib.mdp import Game

EPISODES, LATE = 5_000, 20_000
"""What a learner is told to play where we do not drill it, and by when ε should have fallen."""
MORE_SEEDS = 2


def check_learner(
    game: Game, settings: Settings, seed: int, asked: Asked, table: str | None
) -> MethodCheck:
    def watched(seed: int, skip: int = 0) -> tuple[MethodCheck, Fit | None, Record | None]:
        watcher = SeatWatcher(game, proxy := seat_for(game, settings, seed), table, skip)
        episodes = skip + (LONG if isinstance(proxy, Drill) else EPISODES)
        run = watcher.watch(replace(settings, episodes=episodes), seed)
        if watcher.error:
            return crashed(run, watcher.error, asked).check, None, None
        if run is None:
            return unchecked(asked, "it never played a step").check, None, None
        is_still = isinstance(proxy, Drill) and not run.stretch.changes
        if is_still and _is_blank(watcher.results, proxy.actions):
            return failure(asked, "Its table never changes, whatever the rewards."), None, None
        if not skip and _remembers(game, replace(settings, episodes=episodes), seed, table, run):
            lines = "A second call with the same seed starts from another table."
            named = ["it keeps its table between calls, so make that inside the function"]
            return replace(failure(asked, lines), likely_mistakes=named), None, None
        own = asked._replace(numbers=watcher.numbers)
        check, fit, reading = judge_run(run, [watcher.play(run)], own, run.learned(run.stretch))
        return check, fit, reading and reading.record

    check, fit, record = watched(seed)
    if check.verdict == FAILED or record is None:
        return check
    if not isinstance(game, Sum21) or settings.method.binding.plays_gymnasium:
        return check

    # The assignment sets α = 1/N and ε-greedy actions, so a near miss of either is a slip.
    if fit and settings.alpha != 1 and not (check := with_counts(check, record, fit)):
        return check
    made = [] if record.keeps_v or record.doubled else actions.decisions(record)
    if not made:
        return check
    finding, first = actions.finding(made, settings.epsilon, record.width), {*map(id, made)}
    for extra in range(1, MORE_SEEDS + 1):
        if not actions.SUSPECT < finding.z < actions.CLEAR and any(each.worse for each in made):
            break
        _, _, more = watched(seed + extra)
        made = [*made, *(actions.decisions(more) if more else [])]
        finding = actions.finding(made, settings.epsilon, record.width)
    if finding.mistake in (actions.NEVER_FALLS, actions.TOO_OFTEN) and finding.z >= actions.CLEAR:
        _, _, late = watched(seed, LATE)
        if (
            late
            and actions.finding(actions.decisions(late), settings.epsilon, record.width).z
            < actions.CLEAR
        ):
            return check
    optimistic = max([*record.first.values(), record.blank or 0]) > 0
    if not (optimistic or settings.epsilon == 0 or any(each.worse for each in made)):
        never = f"It took the best action in all {len(made):,} choices."
        finding = actions.Finding(actions.CLEAR, "it never explores", never, made)
    if finding.z < actions.CLEAR:
        return check
    # A learner whose updates are right fails all the same if its actions clearly are not.
    examples = [each for each in finding.examples if id(each) in first]
    shown = evidence.choice(record, examples[0]) if examples else []
    return as_failure(check or failure(asked), [finding.evidence, *shown], finding.mistake)


def _remembers(game: Game, settings: Settings, seed: int, table: str | None, first: Run) -> bool:
    """Then the seeds of a study would not be independent."""
    watcher = SeatWatcher(game, seat_for(game, settings, seed), table, most_steps=1)
    again = watcher.watch(settings, seed)
    before = first.stretch.first if first.stretch.from_the_start else {}
    after = again.stretch.first if again else {}
    return any(
        after.get(place, before[place]) != before[place]
        for place in first.learned(first.stretch)
        if place in before
    )


def _is_blank(results: Sequence[Any], actions: int) -> bool:
    """Whether it says the same of every state."""
    with suppress(NoTable):
        for entries in (Table(table).entries for table in results):
            by_action = {(path[-1], value) for path, value in entries.items()}
            if len({*entries.values()}) <= 1 or len(by_action) == actions < len(entries):
                return True
    return False
