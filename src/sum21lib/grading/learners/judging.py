"""Search the styles for one that makes a learner's table, and give the verdict."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product, takewhile
from math import inf, isclose, isfinite, nan
from typing import Any, NamedTuple

from sum21lib.grading.learners import evidence, styles
from sum21lib.grading.learners.fitting import Fit, fit, follows_a_schedule, step_size
from sum21lib.grading.learners.mistakes import mistakes
from sum21lib.grading.learners.record import SHORTEST_LIMIT, Cell, Episode, Record
from sum21lib.grading.learners.targets import OFFLINE, Replay, Style
from sum21lib.grading.learners.updates import STRAY, Update, UpdateReader
from sum21lib.grading.learners.verdicts import FAILED, PASSED, Claim, MethodCheck
from sum21lib.present.words import count

MIN_UPDATES, MIN_BOOTSTRAPPED = 15, 5
STEPS_TO_NAME, STEPS_TO_RENAME = 60_000, 300_000
"""Work, in steps replayed, that it is worth to name a mistake, and to find another method."""
STEPS_TO_START, STEPS_TO_JUDGE = 10, 2_000_000
"""The work that any replay costs, and the limit."""
MAX_NUMBERS, MAX_CANDIDATES = 16, 6
ROUND_DISCOUNTS = (*(k / 100 for k in range(99, 49, -1)), 0.995, 0.999, 0.9999)
OTHER_METHODS = (
    r"dyna|importance|weighted|off.?policy.{0,3}(mc|monte)|(mc|monte).{0,20}off.?policy|watkins"
    r"|q.?lamb|n.?step.?q.?learn|n.?step.{0,12}off.?policy|off.?policy.{0,3}n.?step|tree.?backup"
    r"|n.?step.?(double|expect)|(double|expect).{0,12}n.?step|double.?(expect|sarsa)"
    r"|true.?online|replay|priorit|sigma|actor|reinforce\b"
)
"""Names of sound methods that we do not know, and so must not fail."""
OFF_POLICY = r"off.?policy"
Numbers = Mapping[str, Sequence[float]]
RARE = ("expected-sarsa", "nstep-sarsa", "forward-sarsa")
"""Few students write these unless their names say so."""
LETTERS = {"gamma": "γ", "lam": "λ", "n": "n"}
Judgement = tuple[MethodCheck, Fit | None]


class Diagnosis(NamedTuple):
    right: Fit
    mistaken: Fit
    """The same style with the mistakes, which explains everything."""
    words: list[str]


class Judge:
    def __init__(self, record: Record, claim: Claim) -> None:
        self.record, self.claim = record, claim
        self.method, self.stated = claim.method, claim.stated
        self.hints = [claim.method] if claim.method else styles.hinted(claim.words)
        self.fits: dict[Style, Fit] = {}
        self.wrong_fits: list[Fit] = []
        self.steps = 0

    def judge(self) -> Judgement:
        try:
            return self._judge()
        except TimeoutError:
            return self._unchecked("there are too many ways to read its updates")

    def _judge(self) -> Judgement:
        record, methods = self.record, styles.possible(self.record)
        if not record.written:
            return self._unchecked("its table never changed while the check watched")
        if self.method and self.method not in methods:
            return self._with_other_tables(self.method, methods)
        found, named = self._search([self.method] if self.method else methods)
        if found and not named:
            return self._pass(found)
        other = None
        if self.method and not named:
            other = self._other_method(methods)
        is_sarsa = other is not None and other.style.method == "td0"
        if is_sarsa and self.method == "forward-sarsa" and self._values("lam")[:1] == [0]:
            return self._unchecked("with λ = 0 it is Sarsa, and shows nothing of its returns")
        if not (named or self.wrong_fits):
            raise TimeoutError
        mistaken: Fit | None
        if named:
            right, mistaken, words = named
        elif other and other.style.method != self.method:
            right, mistaken = self._nearest(), other
            words = [f"it is {styles.title(record, other.style.method)}"]
        else:
            right, mistaken, words = self._nearest(), other, []
        if doubt := self._doubt(right, words):
            return self._unchecked(doubt)
        shown = evidence.first_wrong(record, right, mistaken)
        if not all(map(isfinite, record.written)):
            shown.append("Some values in its table also become infinite or NaN.")
        return self._failure(right.style.method, shown, words, right)

    def _with_other_tables(self, meant: str, methods: Sequence[str]) -> Judgement:
        """Unless another method explains its updates, a table may have been overlooked."""
        record = self.record
        keeps = "two tables" if record.doubled else "a V" if record.keeps_v else "one Q table"
        other = self._other_method(methods)
        if other is None or not self._shows_enough(other):
            return self._unchecked(f"it seems to keep {keeps}, unlike {styles.TITLES[meant]}")
        lines = [f"It keeps {keeps}, which that method does not."]
        return self._failure(meant, lines, [f"it is {styles.title(record, other.style.method)}"])

    def _other_method(self, methods: Sequence[str]) -> Fit | None:
        """What it is, if it is not what was stated. That only names the mistake."""
        limit = self.steps + STEPS_TO_RENAME
        tried = self._styles(methods, self._all_numbers, freely=True)
        return self._right(takewhile(lambda _: self.steps < limit, tried))

    def _fit(self, style: Style) -> Fit:
        if style not in self.fits:
            self.fits[style] = fit(self.record, style)
            self.steps += self.fits[style].steps + STEPS_TO_START
        return self.fits[style]

    def _search(self, methods: Sequence[str]) -> tuple[Fit | None, Diagnosis | None]:
        """First with the settings that it declares, then with any number that its code holds."""
        methods = sorted(methods, key=lambda name: [*self.hints, *methods].index(name))
        stages: list[Numbers] = [{}, self._all_numbers]
        if "gamma" not in self.record.declared:
            stages.append({"gamma": ROUND_DISCOUNTS})
        for numbers in stages:
            tried = [*self._styles(methods, numbers)]
            if found := self._right(tried):
                if found.style.method in {*RARE} - {*self.hints}:  # It can mimic another γ.
                    usual = [name for name in methods if name not in RARE]
                    found = self._right(self._styles(usual, self._all_numbers)) or found
                return found, self._hidden_mistake(found)
            self.wrong_fits += [self.fits[style] for style in tried if self.fits[style].wrong]
            if not numbers and (named := self._diagnose(self._candidates(), of_settings=False)):
                return None, named
        return None, self._diagnose(self._candidates())

    def _right(self, candidates: Iterable[Style]) -> Fit | None:
        """The first style that explains everything, or else the one that leaves least open."""
        fitting = []
        for found in map(self._fit, candidates):
            if self.steps > STEPS_TO_JUDGE:
                raise TimeoutError
            if found.is_exact and not found.unexplained:
                return found
            if replace(found, unexplained=[]).is_exact:
                fitting.append(found)
        return min(fitting, key=lambda each: len(each.unexplained), default=None)

    @cached_property
    def _all_numbers(self) -> Numbers:
        """Without λ = 0 and n = 1, which would let a plainer method pass for a more general one."""
        numbers = self.record.numbers
        small = [x for x in numbers if 0 < x < 1][:MAX_NUMBERS]
        lengths = [int(x) for x in numbers if 1 < x <= 1000 and x == int(x)][:MAX_NUMBERS]
        return {"gamma": [1.0, *small], "lam": [*small, 1.0], "n": [*lengths, *range(2, 11)]}

    def _styles(
        self, methods: Sequence[str], numbers: Numbers, freely: bool = False
    ) -> Iterator[Style]:
        """`freely` is without regard to what was stated."""
        record = self.record
        gammas, lams, ns = (self._values(name, numbers.get(name, ()), freely) for name in LETTERS)
        for (rewards, default), method, gamma in product(self._assumptions(), methods, gammas):
            if method not in OFFLINE or record.is_offline or method in self.hints[:1]:
                for style in styles.ways(
                    record, method, gamma, lams, [*map(int, filter(None, ns))]
                ):
                    if self._has_its_timing(style) and (freely or self._has_stated_traces(style)):
                        yield style._replace(rewards=rewards, default=default)

    def _values(self, name: str, others: Iterable[float] = (), freely: bool = False) -> list[Any]:
        if name in self.stated and not freely:
            return [self.stated[name]]
        known = [self.stated[name]] if name in self.stated else self.record.declared.get(name, ())
        usual = [1.0] if name == "gamma" else []
        return [*dict.fromkeys([*known, *others, *usual])]

    def _has_its_timing(self, style: Style) -> bool:
        """A table that has never changed within an episode rules out most of the styles."""
        online = style.method not in OFFLINE and style.delay < inf and style.n < 10
        never = (
            self.record.is_offline and len(self.record.written) > len(self.record.episodes) + 100
        )
        return not (online and never) or style.method in self.hints[:1]

    def _has_stated_traces(self, style: Style) -> bool:
        wanted = self.stated.get("traces") if style.method == "backward-sarsa" else None
        return wanted is None or (wanted == "accumulating") == (style.traces == "accumulating")

    def _assumptions(self) -> list[tuple[str, float]]:
        """Which rewards it may learn from, and what a missing entry may be worth."""
        defaults = [nan] if self.record.default is None else [self.record.default, nan]
        return [*product(["", *self.record.own_rewards], defaults)]

    def _hidden_mistake(self, found: Fit) -> Diagnosis | None:
        """A mistake may pass for a right method with other settings than those it declares."""
        style, declared = found.style, self.record.declared
        meant = None
        if found.unexplained:
            meant = style._replace(visits="first")
        elif style.method == "nstep-sarsa" and style.n not in declared.get("n", [style.n]):
            meant = style._replace(n=int(declared["n"][0]))
        elif declared.get("lam") and "lam" not in self.stated:
            traced = style.method == "td0" and self.hints[:1] == ["backward-sarsa"]
            differs = not any(isclose(style.lam, lam) for lam in declared["lam"])
            if differs and (traced or style.method == "backward-sarsa"):
                meant = style._replace(method="backward-sarsa", lam=declared["lam"][0])
        named = self._diagnose([self._fit(meant)]) if meant and self._fit(meant).wrong else None
        return named if named and not named.mistaken.unexplained else None

    def _candidates(self) -> list[Fit]:
        """The right styles that it may be meant to have: as it declares, and those that last."""
        declared = [each for each in self.wrong_fits if self._is_as_declared(each.style)]
        lasting = sorted(self.wrong_fits, key=lambda each: -each.checked)[:MAX_CANDIDATES]
        candidates = [*{id(each): each for each in [*declared, *lasting]}.values()]
        if not self.hints:  # A wrong target fits Sarsa as well, but most who have one meant this.
            candidates.sort(key=lambda each: each.style.method != "q-learning")
        waits = self.hints[0] == "monte-carlo" if self.hints else self.record.is_offline
        if waits:  # It is no variety of Sarsa, whatever it does.
            return [each for each in candidates if each.style.method in OFFLINE] or candidates
        return candidates

    def _is_as_declared(self, style: Style) -> bool:
        unusual = style.method == "expected-sarsa" and style.method not in self.hints
        values = {name: self._values(name)[:2] for name in _settings_of(style)}
        if "gamma" not in {*self.stated, *self.record.declared}:  # It may stand in the update.
            values["gamma"] += [x for x in self.record.numbers if 0.8 <= x < 1][:2]
        agrees = all(not each or getattr(style, name) in each for name, each in values.items())
        return agrees and not unusual and style.delay != 1

    def _diagnose(self, candidates: list[Fit], of_settings: bool = True) -> Diagnosis | None:
        """A mistake that explains everything. One `of_settings` is only another γ, λ or n."""
        limit = self.steps + STEPS_TO_NAME
        for right in takewhile(lambda _: self.steps < limit, candidates):
            for mistake in mistakes(self.record, right.style, self.stated.get("traces")):
                if of_settings or not mistake.is_of_settings:
                    mistaken = self._fit(mistake.made_in(right.style))
                    if self._explains(mistaken, right):
                        return Diagnosis(right, mistaken, [mistake.words])
        return None

    def _explains(self, mistaken: Fit, right: Fit) -> bool:
        """Where the right style fails, the mistaken one must not get by on guesses."""
        exact = mistaken.is_exact and len(mistaken.unexplained) <= mistaken.repeated / 10
        exact = exact and mistaken.unseen <= mistaken.checked / 4
        if not (exact and mistaken.checked >= MIN_UPDATES and follows_a_schedule(mistaken.sizes)):
            return False
        if right.wrong and right.wrong.place in {each.place for each in mistaken.unexplained}:
            return False
        alphas = {each.place: each.alpha for each in UpdateReader(self.record, right.style)}
        sure = [each for each in mistaken.sizes if not each.guessed]
        telling = [each for each in sure if not each.has(alphas.get(each.place, inf))]
        return len(telling) >= len(mistaken.sizes) - len(sure)

    def _nearest(self) -> Fit:
        """The right style under which most updates have a simple step size."""

        def nearness(each: Fit) -> float:
            meant = (each.style.method in self.hints[:1]) + self._is_as_declared(each.style)
            strays = bool(each.wrong and each.wrong.kind == STRAY)
            rare = each.style.method in RARE and each.style.method not in self.hints
            simple = evidence.usual_sizes(self.record, each.style)[0]
            return simple + 0.2 * (meant - 2 * strays - 3 * rare)

        best: dict[object, Fit] = {}
        for each in self._candidates():
            kind = each.style.method, each.style.gamma, each.style.lam, each.style.shared
            best[kind] = max(best.get(kind, each), each, key=lambda each: each.checked)
        likely = sorted(
            best.values(), key=lambda each: (each.style.method not in self.hints[:1], -each.checked)
        )
        return max(likely[: 2 * MAX_CANDIDATES], key=nearness)

    def _doubt(self, right: Fit, named: list[str]) -> str | None:
        """With no method stated, a learner fails only if it is clearly meant as one of ours."""
        if not named and self._has_own_last_rewards(right.style):
            return (
                "it seems to change the game's last reward. Put the reward that it learns from "
                "in a variable called reward"
            )
        if not named and right.wrong and _may_be_at_a_restart(self.record, right.wrong):
            return "an update looks wrong, but a new episode may have begun there unseen"
        if not named and right.wrong and right.wrong.guessed:
            return "too many of its updates can be read in more than one way"
        if self.record.keeps_v and re.search(OFF_POLICY, self.claim.words.lower()):
            return "its name suggests off-policy prediction, which the check does not know"
        if self.method:
            return None
        if other := re.search(OTHER_METHODS, self.claim.words.lower()):
            return f"its name suggests a method that the check does not know ({other[0]})"
        if not named and _is_batched(self.record):
            return "it learns from several episodes at once, so its updates cannot be told apart"
        if not (named or self.hints) and any(map(_is_only_too_vague, self.wrong_fits)):
            return "its updates can be read in more than one way. Say which method it should be"
        known = named or self.hints or evidence.usual_sizes(self.record, right.style)[0] > 0.2
        if known or (right.wrong and right.wrong.kind != STRAY):
            return None
        return "its updates look like no method that the check knows. Say which it should be"

    def _has_own_last_rewards(self, style: Style) -> bool:
        """As many do on FrozenLake, where falling into a hole costs nothing."""

        def terminal(replay: Replay, episode: Episode, t: int) -> list[float]:
            return [nan if episode[t].changes and not episode[t].reward else 0.0]

        never_costs = all(step.reward >= 0 for step in self.record.steps)
        return never_costs and not self._fit(style._replace(terminal=terminal)).wrong

    def _shows_enough(self, found: Fit) -> bool:
        bootstrapped = sum(update.bootstraps for update in found.sizes) + found.repeated
        return len(found.sizes) >= MIN_UPDATES and bootstrapped >= MIN_BOOTSTRAPPED

    def _pass(self, found: Fit) -> Judgement:
        record, style = self.record, found.style
        if not self._shows_enough(found):
            changes, steps = count(len(record.written), "time"), count(len(record.steps), "step")
            return self._unchecked(
                f"its table changed {changes} in {steps}, which shows too little for a verdict"
            )
        if not (found.is_exact or follows_a_schedule(found.sizes)):
            return self._unchecked("its step sizes follow no schedule that explains its updates")
        constant, alpha = step_size(found.sizes)
        parameters = {name: getattr(style, name) for name in _settings_of(style)}
        title = styles.title(record, style.method)
        statement = f"{self.claim.who} is {title} ({_in_symbols(style)}, {alpha})."
        choices = [
            *_step_choices(found, constant, alpha),
            *styles.choices(style, found.repeated > 0),
            *(_start(record) if record.from_the_start else []),
        ]
        lines = [f"All {found.checked:,} updates in {len(record.episodes):,} episodes are right."]
        if len(choices) > 1:
            lines.append(f"Its choices: {'; '.join(choices)}.")
        if self.hints and style.method not in self.hints and style.method == "q-learning":
            lines.append(f"Its name suggests {styles.TITLES[self.hints[0]]}, but it is not that.")
        if style.method == "td0" and not (self.hints or record.keeps_v):
            greedy = self._styles(["q-learning"], {"gamma": [style.gamma]})
            if any(self._fit(each).is_exact for each in greedy):
                lines.append("It played so greedily that Q-learning makes the same updates.")
        declared = record.declared.get("gamma", [style.gamma])
        if style.gamma not in declared and "gamma" not in self.stated:
            lines.append(f"It sets a discount of {declared[0]:g}, which these updates do not use.")
        parameters["alpha"] = constant or alpha.removeprefix("α ").removeprefix("= ")
        return MethodCheck(PASSED, statement, lines, [], choices, style.method, parameters), found

    def _failure(
        self, method: str, lines: list[str], named: Sequence[str] = (), right: Fit | None = None
    ) -> Judgement:
        settings = f" ({_in_symbols(right.style)})" if right else ""
        statement = f"{self.claim.who} is not {styles.title(self.record, method)}{settings}."
        return MethodCheck(FAILED, statement, lines, [*named], method=method), right

    def _unchecked(self, why: str) -> Judgement:
        meant = self.hints[0] if self.hints else None
        return self.claim._replace(method=meant).unchecked(why), None


def _is_only_too_vague(found: Fit) -> bool:
    """Whether nothing was against it, but which actions are legal had to be guessed too often."""
    return found.style.masked and found.wrong in [each for each in found.sizes if each.guessed]


def _may_be_at_a_restart(record: Record, wrong: Update) -> bool:
    """Whether play is back at a start, after as many steps as a number in its code."""
    episode, starts = record.episodes[wrong.episode], {each[0].s for each in record.episodes}
    times = range(max(wrong.t, SHORTEST_LIMIT), min(wrong.t + 2, len(episode)))
    return any(t in record.numbers and episode[t].s in starts for t in times)


def _is_batched(record: Record) -> bool:
    """Whether it updates, all at once, the pairs of several episodes that changed nothing."""
    waiting: set[Cell] = set()
    batches = 0
    for episode, idle in zip(record.episodes, record.idle, strict=True):
        own = {*map(record.cell, episode)}
        batches += not waiting.isdisjoint(episode[-1].changes.keys() - own)
        waiting = waiting | own if idle else set()
    return record.is_offline and batches > record.idle.count(False) / 2


def _settings_of(style: Style) -> list[str]:
    own = {"nstep-sarsa": ["n"], "backward-sarsa": ["lam"], "forward-sarsa": ["lam"]}
    return ["gamma", *own.get(style.method, ())]


def _in_symbols(style: Style) -> str:
    return ", ".join(f"{LETTERS[name]} = {getattr(style, name):g}" for name in _settings_of(style))


def _step_choices(found: Fit, constant: float | None, alpha: str) -> list[str]:
    if constant:
        return [f"a constant step size of {constant:g}"]
    if alpha != "α = 1/N":
        return ["a step size that changes"]
    shared = "the current pair's 1/N for all traced pairs"
    return [shared if found.style.shared else "a step size of 1/N for each pair"]


def _start(record: Record) -> list[str]:
    values = {x for x in (*record.first.values(), record.default) if x is not None and isfinite(x)}
    if len(values) > 1:
        return ["a table that starts at various values"]
    return [f"a table that starts at {value:g}" for value in values if value]
