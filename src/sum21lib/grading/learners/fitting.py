"""Whether a style explains a record.

The right target gives step sizes in (0, 1] that never rise for a pair, or that are the same all
through an episode. A wrong one gives noise.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from math import inf

from sum21lib.grading.learners.record import Cell, Record
from sum21lib.grading.learners.targets import OFFLINE, Style
from sum21lib.grading.learners.updates import (
    OUTSIDE,
    REPEATED,
    SINGLE,
    SKIPPED,
    STRAY,
    UNEXPLAINED,
    Update,
    UpdateReader,
)

NO_STEP, MAX_GUESSES, MOSTLY = 1e-7, 10, 0.75
MIN_AGREEING = 20
"""Updates of one episode must agree this often before a step size may rise between episodes."""
SHORTEST_EVALUATION, MIN_INNER = 5, 100
REWARDS_PER_STEP = 5
"""Adding this many rewards to a return is about as much work as replaying a step."""


@dataclass
class Fit:
    style: Style
    wrong: Update | None = None
    """The first update that no sound step size accounts for."""
    sizes: list[Update] = field(default_factory=list)
    """Those before it whose step size is precise."""
    repeated: int = 0
    unseen: int = 0
    """Changes whose target holds a value that is not known."""
    steps: int = 0
    """How many were replayed, as a measure of the work."""
    unexplained: list[Update] = field(default_factory=list)

    @property
    def checked(self) -> int:
        return len(self.sizes) + self.repeated

    @property
    def is_exact(self) -> bool:
        """Whether it fits with next to no freedom, as a mistake must before it is named."""
        guessed = sum(update.guessed for update in self.sizes)
        blind = self.unseen > 3 + 1.5 * self.checked
        return (
            not (self.wrong or blind) and guessed + len(self.unexplained) <= 3 + self.checked / 20
        )


def fit(record: Record, style: Style) -> Fit:
    """It stops at the first update that shows the style to be wrong."""
    reader = UpdateReader(record, style)
    found = _fit(record, reader, Fit(style))
    found.steps = max(reader.steps, reader.replay.rewards_read // REWARDS_PER_STEP)
    found.unseen = reader.unseen
    return found


def _fit(record: Record, reader: UpdateReader, found: Fit) -> Fit:
    style, skipped = found.style, []
    highest: dict[Cell, float] = {}
    rise = uneven = None
    guesses = 0
    episode, low, high, agreeing = -1, 0.0, inf, 0
    for update in reader:
        if update.kind == SINGLE:
            least, most = update.alpha - update.error, update.alpha + update.error
            if least > 1 or most < NO_STEP:
                found.wrong = rise or update
                return found
            if update.guessed:  # It proves nothing, and so must not bind the updates after it.
                found.sizes.append(update)
                if (guesses := guesses + 1) > MAX_GUESSES + len(found.sizes) / 10:
                    found.wrong = next(each for each in found.sizes if each.guessed)
                    return found
                continue
            if least > highest.get(update.owner, 1):
                rise = rise or update
            highest[update.owner] = min(most, highest.get(update.owner, 1))
            if update.episode != episode:
                episode, low, high = update.episode, 0.0, inf
            agreeing += update.is_precise and high < inf
            low, high = max(low, least), min(high, most)
            uneven = uneven or low > high
            if rise and uneven:
                break
            if update.is_precise:
                found.sizes.append(update)
        elif update.kind in (STRAY, OUTSIDE):
            found.wrong = rise or update
            return found
        elif update.kind == SKIPPED:
            skipped.append(update)
        elif update.kind == UNEXPLAINED and record.episodes[update.episode][-1].terminated:
            found.unexplained.append(update)
        found.repeated += update.kind == REPEATED
    if rise and (uneven or agreeing < MIN_AGREEING):
        found.wrong = rise
    elif not _are_left_out(record, skipped):
        found.wrong = skipped[0]
    elif style.method not in OFFLINE:
        found.wrong = _odd_ending(record, found.sizes)
    elif not uneven or _are_averages(found.sizes):
        # Its step sizes are known, so several moves at once must come out exactly too.
        precise = {update.episode for update in found.sizes}
        found.wrong = next((each for each in found.unexplained if each.episode in precise), None)
    return found


def follows_a_schedule(sizes: Sequence[Update]) -> bool:
    """Whether the step sizes follow from the time, the episode or a count, as real ones do."""
    sizes = [update for update in sizes if not update.guessed]
    return any(not breach(sizes) for breach in _BREACHES)


def _odd_ending(record: Record, sizes: Sequence[Update]) -> Update | None:
    """A wrong last target may pass for a small step, but no step size knows that the game ends."""
    sure = [update for update in sizes if not update.guessed]
    inner = [each for each in sure if each.t < len(record.episodes[each.episode]) - 1]
    if len(inner) < MIN_INNER:
        return None
    if not _rise(inner):
        return _rise(sizes)
    if follows_a_schedule(sure):
        return None
    return next((breach(sure) for breach in _BREACHES if not breach(inner)), None)


def _rise(sizes: Sequence[Update]) -> Update | None:
    """The first update that is smaller than a later one."""
    for update, later in pairwise(sizes):
        if (
            later.alpha > update.alpha
            and not later.has(update.alpha)
            and not update.has(later.alpha)
        ):
            return update
    return None


def _disagreeing(group: Callable[[Update], object], sizes: Sequence[Update]) -> Update | None:
    """The first update whose step size differs from an earlier one in its group."""
    first: dict[object, Update] = {}
    for update in sizes:
        other = first.setdefault(group(update), update)
        if not (update.has(other.alpha) or other.has(update.alpha)):
            return update
    # Where most groups have one update, nothing has been seen to agree.
    return sizes[-1] if len(first) > MOSTLY * len(sizes) else None


def _no_reciprocal(sizes: Sequence[Update]) -> Update | None:
    """The first step size that is not 1/N, however N is counted."""
    return next((u for u in sizes if not u.has(1 / max(round(1 / u.alpha), 1))), None)


_BREACHES: list[Callable[[Sequence[Update]], Update | None]] = [
    partial(_disagreeing, lambda update: update.counts[0]),
    _no_reciprocal,
    _rise,
    partial(_disagreeing, lambda update: update.episode),
]
"""Each gives the first update that breaks one kind of schedule."""


def _are_averages(sizes: Sequence[Update]) -> bool:
    return all(update.has(1 / update.counts[0]) for update in sizes)


def _are_left_out(record: Record, skipped: list[Update]) -> bool:
    """Whether these episodes were cut short, or were played to evaluate.

    Those come in long or regular stretches, and end as the others do.
    """
    episodes = record.episodes
    numbers = [each.episode for each in skipped if episodes[each.episode][-1].terminated]
    if not numbers:
        return True
    trained = [number for number, idle in enumerate(record.idle) if not idle]
    endings = [{episodes[number][-1].reward for number in each} for each in (numbers, trained)]
    apart = Counter(later - number for number, later in pairwise(numbers) if later > number + 1)
    long = len(numbers) >= SHORTEST_EVALUATION * (apart.total() + 1)
    regular = len(apart) == 1 and apart.total() > 2
    return bool(endings[0] & endings[1]) and (long or regular)


def step_size(sizes: Sequence[Update]) -> tuple[float | None, str]:
    """The constant if it is one, and in any case the step size in words."""
    sizes = [update for update in sizes if not update.guessed] or sizes
    most_precise = min(sizes, key=lambda update: update.error)
    if all(update.has(most_precise.alpha) or most_precise.has(update.alpha) for update in sizes):
        return float(f"{most_precise.alpha:.4g}"), f"α = {most_precise.alpha:.4g}"
    if fraction(sizes, lambda update: any(update.has(1 / N) for N in update.counts if N)) > 0.9:
        return None, "α = 1/N"
    alphas = [update.alpha for update in sizes]
    return None, f"α from {max(alphas):.3g} to {min(alphas):.3g}"


def fraction(sizes: Sequence[Update], holds: Callable[[Update], bool]) -> float:
    return sum(map(holds, sizes)) / max(len(sizes), 1)
