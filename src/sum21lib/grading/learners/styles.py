"""The methods that can be checked, and the ways in which a right learner may write them."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import product
from math import inf, nan
from typing import Any

from sum21lib.control.methods import METHODS
from sum21lib.grading.learners import targets
from sum21lib.grading.learners.actions import decisions
from sum21lib.grading.learners.record import Episode, Record
from sum21lib.grading.learners.targets import Bootstrap, Replay, Style
from sum21lib.support import checks

TITLES = {
    "td0": "Sarsa",
    "q-learning": "Q-learning",
    "expected-sarsa": "Expected Sarsa",
    "double-q": "Double Q-learning",
    "monte-carlo": "Monte Carlo",
    **{name: METHODS[name].title for name in ("nstep-sarsa", "backward-sarsa", "forward-sarsa")},
}
"""The plainest first, since a method with λ = 0 or n = 1 is better called by its own name."""
PREDICTIONS = {
    "td0": "TD(0) prediction",
    "monte-carlo": "Monte Carlo prediction",
    "nstep-sarsa": "n-step TD prediction",
    "backward-sarsa": "TD(λ) prediction",
    "forward-sarsa": "λ-return prediction",
}
PLANNERS = ("value-iteration", "policy-iteration")
SYNONYMS = {"sarsa": "td0", "td-lambda": "backward-sarsa", "sarsa-lambda": "backward-sarsa"}
STATED = ("gamma", "lam", "n", "traces")
"""The settings that a learner's updates can be held to."""
SETTINGS = (*STATED, "alpha", "epsilon")
"""All that a check takes for a learner."""
_HINTS = {
    "double-q": r"double",
    "expected-sarsa": r"expect",
    "nstep-sarsa": r"n.?step",
    "forward-sarsa": r"forward",
    "backward-sarsa": r"lamb|lamd|lmb|backward|eligib",
    "monte-carlo": r"monte|(?<![a-z])mc",
    "q-learning": r"q.?learn|sarsa.?max",
    "td0": r"sarsa|(?<![a-z])td",
}
LONGEST_DURING = 200
USUAL_N0 = (100, 10, 50, 1000)


def known_method(name: str | None) -> str | None:
    if name is None:
        return None
    checks.choice("method", name, [*TITLES, *SYNONYMS, *PLANNERS])
    return SYNONYMS.get(name, name)


def title(record: Record, method: str) -> str:
    return PREDICTIONS.get(method, TITLES[method]) if record.keeps_v else TITLES[method]


def hinted(words: str) -> list[str]:
    """The methods that these names speak of. The first line of them counts for most."""
    lines = words.lower().splitlines()
    found = (method for line in lines for method in _HINTS if re.search(_HINTS[method], line))
    return [*dict.fromkeys(found)]


def possible(record: Record) -> list[str]:
    if record.doubled:
        return ["double-q"]
    return [*PREDICTIONS] if record.keeps_v else [name for name in TITLES if name != "double-q"]


def ways(
    record: Record, method: str, gamma: float, lams: Sequence[float], ns: Sequence[int]
) -> Iterator[Style]:
    """The right ways to write a method, the most usual first."""
    style = Style(method, targets.played, gamma)
    if method == "backward-sarsa":
        kinds = ("accumulating", "replacing", "exclusive")
        for lam, traces, shared in product(lams, kinds, (False, True)):
            yield style._replace(lam=lam, traces=traces, shared=shared)
        for lam, traces in product(lams, kinds[:2]):
            yield style._replace(lam=lam, traces=traces, delay=1)
    elif method in targets.OFFLINE:
        orders = [("forwards", False), ("backwards", False), ("summed", False)]
        # Returns that are made anew for each step take too long in long episodes.
        if method == "forward-sarsa" and max(map(len, record.episodes)) <= LONGEST_DURING:
            orders += [("forwards", True), ("backwards", True), ("carried", True)]
        has_cuts = not all(episode[-1].terminated for episode in record.episodes)
        for lam, cut in product(lams if method == "forward-sarsa" else [1.0], {False, has_cuts}):
            style = style._replace(lam=lam, bootstraps_cut=cut)
            for visits, (order, during) in product(("every", "first"), orders):
                if visits == "every" or order == "forwards" or during:  # One move has no order.
                    yield style._replace(visits=visits, order=order, during=during)
    else:
        timings: list[tuple[float, str]] = [(0, "forwards"), (1, "forwards")]
        if record.is_offline:
            timings += [(inf, "forwards"), (inf, "backwards")]
        masks = (False, True) if _may_be_masked(record, method) else (False,)
        for masked, n in product(masks, ns if method == "nstep-sarsa" else [1]):
            style = style._replace(masked=masked, n=n)
            for (delay, order), bootstrap in product(timings, _bootstraps(record, method)):
                yield style._replace(bootstrap=bootstrap, delay=delay, order=order)


def _may_be_masked(record: Record, method: str) -> bool:
    """Expected Sarsa has so many styles that their masked twins are tried only on some sign."""
    if method == "expected-sarsa":
        return record.shuns_actions
    return method in ("q-learning", "double-q")


def _bootstraps(record: Record, method: str) -> Iterator[Bootstrap]:
    if method == "q-learning":
        yield targets.best
    elif method == "double-q":
        yield from (targets.double_q, targets.double_q_near_ties)
    elif method == "expected-sarsa":
        epsilons: list[Any] = [(_constant, x) for x in record.declared.get("epsilon", ())]
        fractions = [x for x in record.numbers if 0 < x < 1]
        # Some call the chance of the best action ε.
        epsilons += [(_constant, x) for x in (*fractions, *(1 - x for x in fractions if x > 0.5))]
        if all("epsilon" in step.variables for step in record.steps):
            epsilons.append((_in_its_variables, nan))
        elif _plays_at_random(record):
            yield _expected(_constant, 1.0, False)
        wholes = [*USUAL_N0, *(x for x in record.numbers if x > 1)]
        epsilons += [(_by_visits, N0) for N0 in dict.fromkeys(wholes)]
        for spared, epsilon in product((False, True), epsilons):
            yield _expected(*epsilon, spared)
    else:
        yield targets.played


def _plays_at_random(record: Record) -> bool:
    made = decisions(record)
    by_chance = sum(1 - each.ties / record.width for each in made)
    return sum(each.worse for each in made) > 0.9 * by_chance


@cache
def _expected(epsilon: Any, number: float, spared: bool) -> Bootstrap:
    """Made once, so that equal styles compare equal."""
    return partial(targets.expected, partial(epsilon, number), spared)


def _constant(epsilon: float, replay: Replay, episode: Episode, t: int) -> list[float]:
    return [epsilon]


def _in_its_variables(otherwise: float, replay: Replay, episode: Episode, t: int) -> list[float]:
    return [*episode[t].variables.get("epsilon", ())] or [otherwise]


def _by_visits(N0: float, replay: Replay, episode: Episode, t: int) -> list[float]:
    """ε = N₀ / (N₀ + N(s)), where the count may or may not hold the latest visit."""
    visits = sum(replay.played[episode[t].after, a] for a in range(replay.record.width))
    return [N0 / (N0 + max(visits + k, 0)) for k in (0, 1, -1)]


def choices(style: Style, revisits: bool) -> list[str]:
    """What a right learner chose, where it had a choice. Only `revisits` show every visit."""
    found = []
    if style.method == "backward-sarsa" and style.lam:
        exclusive = "replacing traces that clear the state's other actions"
        found.append(exclusive if style.traces == "exclusive" else f"{style.traces} traces")
    if style.method in targets.OFFLINE and (revisits or style.visits != "every"):
        found.append(f"{style.visits} visit")
    if style.during:
        found.append("returns from the values during the updates")
    if style.delay:
        found.append(f"updates {'one step late' if style.delay == 1 else 'after the episode'}")
    if style.masked:
        found.append("a target from the legal actions alone")
    if style.rewards:
        found.append(f"rewards of its own, in `{style.rewards.rpartition(' ')[2]}`")
    return found
