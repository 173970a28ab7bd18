"""The first wrong update, in words and numbers."""

from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import islice

from sum21lib.grading.learners.actions import Decision
from sum21lib.grading.learners.arithmetic import Worked, shown
from sum21lib.grading.learners.fitting import Fit, fraction
from sum21lib.grading.learners.record import NOWHERE, Cell, Record, Step
from sum21lib.grading.learners.targets import Move, Replay, Style
from sum21lib.grading.learners.updates import REPEATED, SINGLE, SKIPPED, Update, UpdateReader

SAMPLE, STEPS_SHOWN = 600, 6
OWN_COUNT = 0.3
"""If this much more of its updates have some 1/k, a learner counts visits in its own way."""
Schedule = Callable[[Update], float]
"""The step size that a learner meant an update to have."""


def usual_sizes(record: Record, style: Style) -> tuple[float, Schedule]:
    """The share of the updates that have the likeliest simple step size, and that step size."""
    updates = [*islice(UpdateReader(record, style), SAMPLE)]
    sizes = [update for update in updates if update.is_precise and update.alpha < 1 + update.error]
    by_episode: dict[int, Counter[float]] = defaultdict(Counter)
    for update in sizes:
        by_episode[update.episode][float(f"{update.alpha:.9g}")] += 1
    [(constant, _)] = sum(by_episode.values(), Counter({1.0: 0.5})).most_common(1)

    def of_the_episode(update: Update) -> float:
        [(alpha, times)] = by_episode[update.episode].most_common(1) or [(0, 0)]
        return alpha if times > 2 else constant

    schedules: list[Schedule] = [
        lambda update: 1 / max(update.counts[0], 1),
        lambda update: 1 / max(update.counts[1], 1),
        lambda update: constant,
        of_the_episode,
    ]

    def following(schedule: Schedule) -> float:
        return fraction(updates, lambda each: each.kind == SINGLE and each.has(schedule(each)))

    fractions = {schedule: following(schedule) for schedule in schedules}
    if (reciprocal := following(_nearest_reciprocal)) > max(fractions.values()) + OWN_COUNT:
        return reciprocal, _nearest_reciprocal
    return max(fractions.values()), max(schedules, key=fractions.__getitem__)


def _nearest_reciprocal(update: Update) -> float:
    return 1 / max(round(1 / update.alpha) if update.alpha > 0 else update.counts[0], 1)


def first_wrong(record: Record, right: Fit, mistaken: Fit | None) -> list[str]:
    """With a `mistaken` style that explains all, the step size of every update is known."""
    assert right.wrong
    meant = {each.place: each.alpha for each in mistaken.sizes} if mistaken else {}
    for update in UpdateReader(record, right.style) if meant else ():
        is_telling = update.place in meant and not (update.guessed or update.kind == REPEATED)
        if is_telling and not _has_about(update, meant[update.place]):
            return wrong_update(record, right.style, update, meant[update.place])
    how_usual, usual = usual_sizes(record, (mistaken or right).style)
    wrong = right.wrong
    own = [each for each in right.sizes if each.owner == wrong.owner and each.place < wrong.place]
    if how_usual < 0.3:
        return wrong_update(record, right.style, wrong, own[-1].alpha if own else usual(wrong))
    if _has_about(wrong, usual(wrong)):
        # A wrong update may pass for a small step, so that only the next one shows as a rise.
        odd = [each for each in own or right.sizes if not _has_about(each, usual(each))]
        if own and not odd:  # Nothing is odd but the rise itself.
            return wrong_update(record, right.style, wrong, min(each.alpha for each in own))
        wrong = odd[-1] if odd else wrong
    return wrong_update(record, right.style, wrong, usual(wrong))


def _has_about(update: Update, alpha: float) -> bool:
    return update.kind == SINGLE and abs(update.alpha - alpha) <= update.error + 1e-3 * alpha


def wrong_update(record: Record, style: Style, update: Update, alpha: float) -> list[str]:
    old, new = _told_apart(update.old, update.new)
    own = [move for move in _worked_moves(record, style, update) if move.cell == update.cell]
    if not own:
        should = f"stay {old}"
    elif len(own) == 1 or update.kind == SKIPPED:
        target = own[0].targets()[0]
        change = target - Worked(update.old) if own[0].change is None else own[0].change
        value = Worked(update.old) + Worked(alpha) * change
        right, new = _told_apart(value, update.new)
        should = f"become {getattr(value, 'text', old)} = {right}"
    else:
        aims = ", ".join(shown(move.targets()[0]) for move in own[:STEPS_SHOWN])
        should = f"move from {old} towards {aims} in turn"
    did = "stayed" if update.new == update.old else "became"
    sentence = f"{_entry(record, update.cell)} should {should}, but it {did} {new}."
    played = [
        t for t in range(update.t + 1) if record.episodes[update.episode][t].s == update.cell[0]
    ]
    first = own[0].tau if own and style.method != "backward-sarsa" else (played or [update.t])[-1]
    return [_steps(record, update.episode, first, update.t), sentence, *_lines(record, update)]


def _told_apart(one: float, other: float) -> tuple[str, str]:
    digits = next((k for k in range(6, 17) if shown(one, k) != shown(other, k)), 6)
    return shown(one, digits), shown(other, digits)


def choice(record: Record, made: Decision) -> list[str]:
    values = (f"{_entry(record, (made.s, a))} = {shown(q)}" for a, q in enumerate(made.values))
    return [
        _steps(record, made.episode, max(made.t - 1, 0), made.t),
        f"Step {made.t + 1} is one of those choices. With {' and '.join(values)}, it took "
        f"{record.actions[made.a]}.",
    ]


def _worked_moves(record: Record, style: Style, update: Update) -> list[Move]:
    """The moves of that step, in numbers that show their arithmetic."""
    replay = Replay(record, style)
    for number, episode in enumerate(record.episodes):
        for t, step in enumerate(episode):
            if (number, t) == (update.episode, update.t):
                replay.number = Worked
                return replay.moves(episode, t)
            replay.moves(episode, t)
            replay.Q.update(step.changes)
    raise AssertionError("the update is from this record")


def _steps(record: Record, number: int, first: int, last: int) -> str:
    episode = record.episodes[number]
    told = [
        f"{_action(record, step.a)} in state {record.states[step.s]}, reward {shown(step.reward)}"
        for step in episode[first : last + 1]
    ]
    if len(told) > STEPS_SHOWN + 1:
        told[STEPS_SHOWN - 2 : -2] = [f"{len(told) - STEPS_SHOWN} more steps"]
    step = episode[last]
    if step.terminated:
        end = "then the episode ends"
    elif last == len(episode) - 1:
        end = f"then the episode is cut short in state {record.states[step.after]}"
    else:
        end = f"then {_action(record, episode[last + 1].a)} in state {record.states[step.after]}"
    times = f"step {last + 1}" if first == last else f"steps {first + 1} to {last + 1}"
    return f"Episode {number + 1}, {times}: {'; '.join(told)}; {end}."


def _action(record: Record, a: int) -> str:
    name = record.actions[a]
    return f"action {name}" if name.isdigit() else name


def _entry(record: Record, cell: Cell) -> str:
    s, a = cell
    if s == NOWHERE:
        return f"An entry of {record.name} that belongs to no visited state"
    half, a = divmod(a, record.width)
    name = record.name.split(" and ")[half if " and " in record.name and record.doubled else 0]
    state = record.states[s]
    return f"{name}({state})" if record.keeps_v else f"{name}({state}, {record.actions[a]})"


def _lines(record: Record, update: Update) -> list[str]:
    """Only some steps are followed line by line, so one of the same kind stands in."""

    def kind(step: Step) -> tuple[bool, bool]:
        return step.terminated, any(a >= record.width for _, a in step.changes)

    own = record.episodes[update.episode][update.t]
    alike = [line for step in record.steps if kind(step) == kind(own) for line in step.lines]
    lines = [*dict.fromkeys(own.lines or alike)]
    if not lines or len(lines) > 2 or update.new == update.old:
        return []
    return [f"The update was made at {' or '.join(lines)}."]
