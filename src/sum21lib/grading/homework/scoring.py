"""What the same play says of a student's own game, and of the table that a run ended with."""

from collections.abc import Iterable
from contextlib import suppress
from statistics import fmean
from typing import Any

import numpy as np

from sum21lib.errors import InputError
from sum21lib.games.catalogue import find_game
from sum21lib.games.sum21 import Sum21
from sum21lib.grading.learners.verdicts import FAILED, PASSED, MethodCheck
from sum21lib.grading.watching.atoms import plain
from sum21lib.grading.watching.calls import HIGHEST_SUM, Played, Sum21Fields
from sum21lib.grading.watching.records import Interpretation, final_entries
from sum21lib.grading.watching.runs import WatchedRun
from sum21lib.mdp import Game, episode_return, expected_return, never_ends, solve

MIN_CALLS = 500


def check_own_game(runs: Iterable[WatchedRun], rules: Sum21) -> MethodCheck | None:
    from sum21lib.grading.diagnosis import Transition, check_play

    transitions, deals = [], []
    for run in runs:
        if not run.stretch.changes:  # Evaluation may start where it likes, or play another game.
            continue
        try:
            fields = Sum21Fields(run.calls)
        except LookupError:
            continue
        steps = fields.read(run.calls)[:-1]
        if not _is_sum21(steps):
            continue
        overplayed = _played_past_the_end(steps)
        abandoned = set() if fields.flag else _abandoned(steps, fields.hit)
        for t, (step, call) in enumerate(zip(steps, run.calls, strict=False)):
            if t in overplayed:
                continue
            (dealer, player), hit = step.state, step.action == fields.hit
            after = call.after.get(fields.player_after), call.after.get(fields.dealer_after)
            ended = step.terminated and t not in abandoned
            transitions.append(Transition(dealer, player, hit, step.reward, ended, *after))
        dealt = [step.state for t, step in enumerate(steps) if step.begins and t not in overplayed]
        high = sum(player > rules.max_card + 1 for _, player in dealt)
        if high < len(dealt) / 4 and not abandoned:  # Otherwise it starts where it likes.
            deals += dealt
    if len(transitions) < MIN_CALLS:
        return None
    found = check_play(transitions, deals, rules)
    if found:
        return MethodCheck(PASSED, f"the game follows the rules of Sum21 in {found.calls:,} steps.")
    statement = f"the game breaks the rules of Sum21, as {found.calls:,} of its steps show."
    return MethodCheck(FAILED, statement, found.evidence, found.likely_rules)


def _played_past_the_end(steps: list[Played]) -> set[int]:
    """A learner that goes on from a last state is at fault there, and its game is not."""
    firsts = [t for t in range(1, len(steps)) if steps[t].begins]
    ended = {t for t in firsts if steps[t - 1].after and steps[t].state[1] == steps[t - 1].after[1]}
    return ended if len(ended) > len(firsts) / 4 else set()


def _abandoned(steps: list[Played], hit: Any) -> set[int]:
    """Safe hits that the learner did not go on from, in a game that marks no end."""
    return {
        t
        for t, step in enumerate(steps)
        if step.action == hit and step.terminated and not step.reward
        if step.after and 1 <= step.after[1] <= HIGHEST_SUM
    }


def _is_sum21(steps: list[Played]) -> bool:
    """In Blackjack a hit lowers the sum only now and then, and a hand is dealt two cards."""
    drawn = [(step.state[1], step.after[1]) for step in steps if step.after and not step.terminated]
    low = sum(after < before for before, after in drawn) > len(drawn) / 8
    return low or all(step.state[1] <= 11 for step in steps if step.begins)


def final_score(
    run: WatchedRun, interpretation: Interpretation, gamma: float, rules: Sum21
) -> list[str]:
    """A line, unless the game cannot be solved or the table is not one of its action values."""
    record, _, layout, play = interpretation
    if record.keeps_v:
        return []
    with suppress(InputError, LookupError, TypeError):
        if "hit" in play.action_names and _is_sum21(play.steps):
            game: Game = rules
            order = [play.action_names.index(name) for name in game.action_names]
        else:
            game = find_game(run.game).discounted(gamma)
            order = [*range(game.mdp.actions)]
        if not {step.state for step in play.steps} <= {*map(plain, game.states)}:
            return []  # Its game shows other states than it declares.
        entries, default = final_entries(run, interpretation), record.default or 0.0

        def value(state: Any, a: int) -> float:
            paths = layout.paths(play.parts(state), a)
            return fmean(entries.get(path, default) for path in paths)

        q = np.array([[value(state, a) for a in order] for state in game.states])
        policy, best = q.argmax(axis=1).reshape(game.mdp.shape), solve(game)
        earned = expected_return(game, policy)
        score = (
            f"It trained to the end. Its greedy policy has an expected return of {earned:.4g}, "
            f"where the best has {best.expected_return:.4g}, and takes a worse action in "
            f"{best.wrong_cells(policy)} of {game.in_play.sum()} states."
        )
        if game.is_environment and np.isfinite(reward := episode_return(game, policy)):
            score += f" An episode earns {reward:.4g} on average."
        elif never_ends(game, policy):
            score += " Under that policy an episode may never end."
        return [score.replace(" -", " −")]
    return []
