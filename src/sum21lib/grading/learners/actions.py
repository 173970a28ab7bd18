"""Test a learner's actions against the table that it had when it chose them.

No schedule for ε is assumed. In one state at one time, whatever ε is, the chance of a worse action
cannot depend on how the episode came there.
"""

from collections import Counter, defaultdict
from collections.abc import Callable
from math import sqrt
from typing import NamedTuple

from sum21lib.grading.learners.record import Record, Values

CLEAR, SUSPECT = 5.0, 2.5
"""In standard errors. Chance takes a right learner past the first a few times in a million."""
FIRST = "the first action is not ε-greedy"
NEVER_FALLS = "ε never falls, as when the counts are never raised"
TOO_OFTEN = "it takes worse actions far more often than ε allows"

_SITUATIONS: tuple[tuple[Callable[["Decision"], bool], str, str], ...] = (
    (
        lambda each: each.from_unlike,
        "it chooses the next action from the old state",
        "after a state with another best action",
    ),
    (lambda each: each.from_rarer, "ε comes from the old state", "after a rarely visited state"),
    (lambda each: not each.t, FIRST, "at the start of an episode"),
)


class Decision(NamedTuple):
    episode: int
    t: int
    s: int
    a: int
    values: list[float]
    visits: int
    worse: bool
    """Whether it took an action that was not among the best."""
    ties: int
    from_rarer: bool
    from_unlike: bool
    """Whether the state before had far fewer visits, or another best action."""


class ExplorationTest(NamedTuple):
    """How strongly the choices speak of one mistake, in `z` standard errors."""

    z: float
    mistake: str
    evidence: str
    examples: list[Decision]

    @property
    def is_clear(self) -> bool:
        return self.z >= CLEAR


def decisions(record: Record) -> list[Decision]:
    """Those with a best action that is the same whenever in the episode the learner looked."""
    Q, visits, found = Values(record.first, record.default or 0.0), Counter[int](), []
    slack = 10 * record.precision[1]

    def row(s: int) -> list[float]:
        return [Q[s, a] for a in range(record.width)]

    def best(s: int) -> list[bool]:
        top = max(row(s)) - slack
        return [value >= top for value in row(s)]

    for number, episode in enumerate(record.episodes):
        at_first = {step.s: best(step.s) for step in episode}
        for t, (s, a, *_) in enumerate(episode):
            visits[s] += 1
            now, before = best(s), episode[t - 1].s
            if now == at_first[s] and not all(now):
                rarer = t > 0 and 3 * visits[before] < visits[s]
                unlike = t > 0 and not any(map(min, at_first[before], now))
                made = number, t, s, a, row(s), visits[s]
                found.append(Decision(*made, not now[a], sum(now), rarer, unlike))
            Q.update(episode[t].changes)
    return found


def exploration_test(made: list[Decision], epsilon: float | None, actions: int) -> ExplorationTest:
    """The strongest sign that it is not ε-greedy. `epsilon` is the one that it was given."""
    stuck = [each for each in made if each.worse and not each.t]
    if len(stuck) > 30 and len({each.a for each in made if not each.t}) == 1:
        always = f"Every episode begins with the same action, which was worse {len(stuck)} times."
        return ExplorationTest(CLEAR, FIRST, always, stuck)
    explored = Counter(each.a for each in made if each.worse)
    for action in range(actions):
        passed_up = [each for each in made if each.values[action] < max(each.values)]
        others = len(made) - len(passed_up) or len(made)
        if not explored[action] and explored.total() * len(passed_up) > 30 * actions * others:
            never = f"It never took action {action} in {len(passed_up)} choices where it was worse."
            return ExplorationTest(CLEAR, "its random actions leave one out", never, passed_up)
    # Each mistake also shows in the others' tests, but most in its own.
    tests = [_compare_choices(made, *test) for test in _SITUATIONS]
    if max(tests).is_clear:
        return max(tests)

    familiar = sorted(made, key=lambda each: each.visits)[-len(made) // 4 :]
    worse = [each for each in familiar if each.worse]
    limit = 0.82 * (1 - 1 / actions) if epsilon is None else epsilon
    z = (len(worse) - limit * len(familiar)) / sqrt(len(familiar) * limit * (1 - limit) + 1)
    if familiar and familiar[0].visits > 200 and z > (0 if epsilon is None else CLEAR):
        if epsilon is None and len(worse) < 1.2 * (1 - 1 / actions) * len(familiar):
            mistake = NEVER_FALLS
        else:
            mistake = TOO_OFTEN
        evidence = (
            f"In states that it had visited at least {familiar[0].visits} times, it still took a "
            f"worse action in {len(worse)} of {len(familiar)} choices."
        )
        return ExplorationTest(CLEAR, mistake, evidence, worse)
    return max(tests)


def _compare_choices(
    made: list[Decision],
    marked: Callable[[Decision], bool],
    mistake: str,
    when: str,
) -> ExplorationTest:
    """The Cochran–Mantel–Haenszel test, among choices in the same state at about the same time."""
    strata: dict[object, list[Decision]] = defaultdict(list)
    for each in made:
        strata[each.s, each.visits // 40, each.episode // 100, each.ties].append(each)
    expected = variance = 0.0
    compared = []
    for stratum in strata.values():
        chosen, total = [each for each in stratum if marked(each)], len(stratum)
        if 0 < len(chosen) < total:
            rate = sum(each.worse for each in stratum) / total
            expected += rate * len(chosen)
            variance += rate * (1 - rate) * len(chosen) * (total - len(chosen)) / (total - 1)
            compared += chosen
    worse = sum(each.worse for each in compared)
    evidence = (
        f"It took a worse action in {worse} of {len(compared)} choices {when}. To judge "
        f"by its other choices in the same states, about {expected:.0f} were to be expected."
    )
    examples = [each for each in compared if each.worse == (worse > expected)]
    return ExplorationTest(abs(worse - expected) / sqrt(variance + 1), mistake, evidence, examples)
