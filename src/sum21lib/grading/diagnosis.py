"""Test someone's game against the exact outcomes, and name the wrong rule."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from itertools import combinations
from math import inf, log
from typing import Any

import numpy as np

from sum21lib.errors import InputError
from sum21lib.games.catalogue import find_game
from sum21lib.games.sum21 import HIT, STICK, Sum21
from sum21lib.grading.counts import Deviation, deviations
from sum21lib.grading.outcomes import CONTRACT, OutcomeCounts
from sum21lib.grading.play import PlayCounts, Transition, deal_events
from sum21lib.grading.samples import Step, first_cards, sample
from sum21lib.grading.wrong_rules import AlteredSum21, WrongRule, all_wrong_rules
from sum21lib.mdp import Game
from sum21lib.support import checks

__all__ = ["Diagnosis", "Transition", "check_game", "check_play"]

FALSE_ALARM = 0.001
"""A right game fails at most this often."""
LIMIT = log(3 / FALSE_ALARM)
"""The surprise that fails a game. The counts, the known rules and the deal have a third each."""
POOR_FIT = log(10)
"""The surprise that keeps a rule from being named."""
PRICE_OF_A_RULE = 10
"""The gain in log-likelihood that earns a wrong rule its place in a diagnosis.

Each further one costs more, since a few together can mimic a rule that is not known.
"""
CLEAR_LEAD = log(50)
"""How far in log-likelihood a diagnosis must be ahead of any other."""
SUM21_SAMPLES, DEALS, MAX_EVIDENCE = 100, 2_000, 4
LOOKS = (0, 0.01, 0.1, 0.25, 0.5, 0.75, 1)
"""The shares of the calls after which another game's counts are tested."""
BOTH = (STICK, HIT)


@dataclass(frozen=True, repr=False)
class Diagnosis:
    passed: bool
    likely_rules: list[str]
    """The wrong rules that account for what was seen. None are named on a poor fit."""
    evidence: list[str]
    calls: int

    @property
    def likely_rule(self) -> str | None:
        return ", and ".join(self.likely_rules) or None

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        if self.passed:
            return f"Passed: {self.calls:,} calls agree with the exact outcomes."
        verdict = f"Failed after {self.calls:,} calls."
        if self.likely_rule:
            verdict += f" Likely wrong rule: {self.likely_rule}."
        return "\n- ".join([verdict, *self.evidence])


def check_game(
    step: Step,
    game: Any = None,
    *,
    deal: Callable[[], Any] | None = None,
    samples: int | None = None,
) -> Diagnosis:
    """Call `step(state, action)` up to `samples` times for each state and action of `game`.

    It returns `(state, reward, done)`. `deal()` returns a first state. In Sum21, which is the
    default, a state is `(dealer, player)` and 1 hits.
    """
    game = find_game(game)
    if not callable(step):
        raise InputError(f"check_game takes a step function, and then a game: {CONTRACT}")
    if not game.exact:
        raise InputError(f"{game.name} has no exact outcomes, because {game.mdp.reason}")
    if samples is not None:
        samples = checks.whole("samples", samples, 10, 100_000)
    deals = [] if deal is None else [deal() for _ in range(DEALS)]
    if isinstance(game, Sum21):
        return _check_sum21(step, game, deals, samples or SUM21_SAMPLES)
    return _check_other(step, game, deals, samples)


def _check_sum21(step: Step, game: Sum21, deals: list[Any], samples: int) -> Diagnosis:
    dealt = [first_cards(state) for state in deals]
    played = sample(step, game, samples // 3)
    # A plain fault shows early, which spares the wait on a slow function.
    if not check_play(played, [], game).likely_rules:
        played += sample(step, game, samples - samples // 3)
    return check_play(played, dealt, game)


def _check_other(step: Step, game: Game, deals: list[Any], samples: int | None) -> Diagnosis:
    """No wrong rules are known, so the first clear fault ends the check."""
    outcomes = OutcomeCounts(step, game)
    most = outcomes.usual_samples() if samples is None else np.full(len(outcomes.pairs), samples)
    for more in np.diff(np.outer(LOOKS, most).astype(np.int64), axis=0):
        outcomes.take(more)
        never = [Deviation(inf, text) for text in outcomes.nonsense.values()]
        if evidence := _evidence(never or deviations([*outcomes.events()])):
            break
    evidence += _evidence(outcomes.deal_faults(deals))
    return Diagnosis(not evidence, [], evidence, outcomes.calls)


def check_play(
    transitions: Iterable[Transition],
    deals: Collection[tuple[int, int]],
    game: Sum21 | None = None,
) -> Diagnosis:
    """Check a game from whatever was played in it. `deals` are first (dealer, player) states."""
    game = Sum21() if game is None else game
    play = PlayCounts(transitions, game)
    found = _play_deviations(play, AlteredSum21.of(game), BOTH)
    evidence = _evidence(found)
    rules: list[str] = []
    if evidence or _known_rules_surprise(play) > LIMIT:
        evidence = evidence or [each.text for each in found[:2]]
        rules, explained = _explain(play)
        if rules and not explained:
            evidence.append("Sticking is also wrong, in a way that no known rule accounts for.")
    if faults := _evidence(deviations([*deal_events(deals, game)])):
        rules.append("the first cards are dealt wrongly")
        evidence.append(faults[0])
    return Diagnosis(not evidence, rules, evidence, play.calls)


def _evidence(found: list[Deviation]) -> list[str]:
    return [each.text for each in found[:MAX_EVIDENCE] if each.surprise > LIMIT]


def _play_deviations(
    play: PlayCounts, rules: AlteredSum21, actions: Collection[int]
) -> list[Deviation]:
    nonsense = [text for action, text in play.nonsense.items() if action in actions]
    never = [Deviation(inf, f"{text}, which the rules never give.") for text in nonsense]
    return never + deviations([*play.events(rules, actions)])


def _known_rules_surprise(play: PlayCounts) -> float:
    """A known wrong rule shifts many counts a little, which shows before any one count does."""
    game, known = play.game, all_wrong_rules(play.game)
    best = max(play.log_likelihood(AlteredSum21.of(game, wrong), BOTH) for wrong in known)
    return best - play.log_likelihood(AlteredSum21.of(game), BOTH) - log(len(known))


def _explain(play: PlayCounts) -> tuple[list[str], bool]:
    """The wrong rules that the play clearly fits, and whether that goes for sticking too."""
    if play.swapped:
        return ["hit and stick are swapped: 1 must hit"], True
    for actions in (BOTH, (HIT,)):
        wrong_rules, lead = _likeliest(play, actions)
        found = _play_deviations(play, AlteredSum21.of(play.game, *wrong_rules), actions)
        if all(each.surprise < POOR_FIT for each in found):
            named = wrong_rules if lead > CLEAR_LEAD else []
            return [wrong.rule for wrong in named], STICK in actions
    return [], False


def _likeliest(play: PlayCounts, actions: Collection[int]) -> tuple[list[WrongRule], float]:
    """Add, drop or exchange one wrong rule at a time, while that makes the play likelier.

    Also gives their lead over the best account that does without one of them.
    """
    known = all_wrong_rules(play.game)
    if STICK not in actions:  # Hits say nothing of the dealer.
        known = [wrong for wrong in known if "lowest_dealer_sum" not in wrong.changes]

    def fit(wrong_rules: list[WrongRule]) -> float:
        rules = AlteredSum21.of(play.game, *wrong_rules)
        return play.log_likelihood(rules, actions) - PRICE_OF_A_RULE * len(wrong_rules) ** 1.5

    chosen: list[WrongRule] = []
    while True:
        kept = [chosen, *map(list, combinations(chosen, max(len(chosen) - 1, 0)))]
        options = kept + [
            [*(old for old in some if not old.changes.keys() & new.changes.keys()), new]
            for some in kept
            for new in known
        ]
        best = max(options, key=fit)
        if fit(best) <= fit(chosen):
            break
        chosen = best
    rivals = [some for some in options if some and any(each not in some for each in chosen)]
    return chosen, fit(chosen) - max(map(fit, rivals), default=-inf)
