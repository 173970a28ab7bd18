"""Check value iteration or policy iteration against our solver."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from sum21lib.errors import InputError
from sum21lib.games.catalogue import find_game
from sum21lib.grading.learners.verdicts import FAILED, PASSED, UNCHECKED, MethodCheck
from sum21lib.grading.planner_answers import POLICY, VALUES, AnswerTable, readings_of
from sum21lib.grading.planner_calls import CannotCheck, Planner, Rescaling, TooSlow
from sum21lib.mdp import MDP, TERMINAL, Floats, Game, Outcome, solve
from sum21lib.present.words import listed
from sum21lib.support import checks, usercode

TOLERANCE = 1e-4
"""As a share of the largest value. It leaves room for single precision and for `np.allclose`."""
LOOSEST_THRESHOLD = 0.1
SCALE, SURVIVAL = 2.0**16, 0.5
NO_REWARDS = Rescaling(2.0**-30, 2.0**-12)
"""Next to no rewards, and so little survival that any first values fade in two sweeps."""
USUAL_GAMMAS = (0.9, 0.99, 0.95, 1, 0.8, 0.98, 0.999, 0.97, 0.96, 0.92, 0.85, 0.75, 0.7, 0.6, 0.5)


class Mismatch(NamedTuple):
    reading: AnswerTable
    states: list[int]
    optimum: Floats
    """The optimal action values."""


class Comparison(NamedTuple):
    gamma: float
    kinds: list[str]
    values: Floats | None
    """The planner's own values of the states, if it gave any."""
    mismatches: list[Mismatch]


def check_planner(function: Any, method: str, game: Any, gamma: float | None = None) -> MethodCheck:
    """Only the answer is compared, so ignoring `done` fails only where it changes the answer.

    `gamma` goes to the function if it takes one, and otherwise says what it has built in.
    """
    title = method.replace("-", " ")
    gamma = None if gamma is None else checks.real("gamma", gamma, 0, 1)
    function = usercode.load(function) if usercode.names_code(function) else function
    if not callable(function):
        raise InputError(f"{title} must be a function, not {function!r:.100}")
    game = find_game("FrozenLake-v1" if game is None else game)
    if not game.exact:
        raise InputError(f"{title} needs a table of outcomes, and {game.mdp.reason}")
    if game.predicts:
        raise InputError(f"{game.name} has one action, so there is nothing to plan")
    name = getattr(function, "__name__", "the function")
    try:
        return _Examination(Planner(function, game, gamma), game).verdict(name, method)
    except (CannotCheck, TooSlow) as reason:
        return MethodCheck(UNCHECKED, f"{name} {reason}.", method=method)


class _Examination:
    def __init__(self, planner: Planner, game: Game) -> None:
        self.planner, self.game, self.mdp = planner, game, game.mdp
        anything = np.ones((self.mdp.states, self.mdp.actions))
        self.counted = game.in_play.ravel() & self.mdp.reachable(anything) & ~self.mdp.finished
        if planner.gamma is not None:
            self._optimum(planner.gamma)  # A game with no finite optimum is refused at once.

    def verdict(self, name: str, method: str) -> MethodCheck:
        tables = self._tables(None)
        if not self.planner.was_read:
            raise CannotCheck("never reads the table of outcomes that it is given")
        first = self._compare(tables)
        final = self._once_converged(first) if first.mismatches else first
        if final is None:
            if self.planner.has_another_table:
                raise CannotCheck("also reads a table of outcomes of its own, which may differ")
            summary = f"{name} does not find the optimum of {self._setting(first)}."
            evidence = [*self._evidence(first), *self._causes(first)]
            return MethodCheck(FAILED, summary, evidence, method=method)
        evidence = [f"It agrees with our solver in all {self.counted.sum()} reachable states."]
        if first.mismatches:
            written = self._judge(tables, final.gamma, self._optimum(final.gamma))
            evidence = [
                "It agrees with our solver once it is made to converge. As written, it is inexact.",
                *self._evidence(written),
            ]
        if final.values is None:
            evidence.append("It returns no values, so only its policy was compared.")
        elif POLICY not in final.kinds:
            evidence.append("No policy was found in its answer, so only its values were compared.")
        summary = f"{name} finds the optimal {listed(final.kinds)} of {self._setting(final)}."
        return MethodCheck(PASSED, summary, evidence, method=method)

    def _setting(self, comparison: Comparison) -> str:
        return f"{self.game.name} (γ = {comparison.gamma:g})"

    def _once_converged(self, first: Comparison) -> Comparison | None:
        """A right answer on a rescaled game, which shows that it only stopped too early."""
        if first.values is None:
            if found := self._right_on(Rescaling(SCALE)):
                return found
            # So heavy a discount can make a wrong planner's policy right too.
            if self._right_on(Rescaling(SCALE, SURVIVAL)):
                raise CannotCheck(
                    "may just stop too early. Return V as well, so the check can tell"
                )
            return None
        if self._residual(first.values, first.gamma) > LOOSEST_THRESHOLD or self._invents_value():
            return self._right_on(Rescaling())
        return self._right_on(Rescaling(SCALE, SURVIVAL))

    def _right_on(self, rescaling: Rescaling) -> Comparison | None:
        with suppress(CannotCheck):  # It may refuse probabilities that do not add up to 1.
            comparison = self._compare(self._tables(rescaling), rescaling.survival)
            return None if comparison.mismatches else comparison
        return None

    def _invents_value(self) -> bool:
        """Whether it has values where there are no rewards. Large rewards would drown those."""
        with suppress(CannotCheck):
            readings = [each[0] for each in self._tables(NO_REWARDS) if each[0].kind != POLICY]
            sizes = [np.abs(_values(each)[self.counted]).max() for each in readings]
            return bool(min(sizes, default=0) * NO_REWARDS.scale > 10 * NO_REWARDS.survival)
        return False

    def _tables(self, rescaling: Rescaling | None) -> list[list[AnswerTable]]:
        answer, (scale, survival) = self.planner.answer(rescaling), rescaling or Rescaling()
        spare = len(self.planner.outcomes) - self.mdp.states
        tables = [
            [self._in_our_terms(reading, scale * survival) for reading in readings]
            for readings in readings_of(answer, np.pad(self.counted, (0, spare)), self.mdp.actions)
        ]
        if not tables:
            raise CannotCheck(
                f"returns no values or policy for the {len(self.planner.outcomes)} states of P"
            )
        return tables

    def _compare(self, tables: list[list[AnswerTable]], survival: float = 1.0) -> Comparison:
        found = []
        for gamma in self._gammas(tables, survival):
            with suppress(InputError):  # Without a discount there may be no optimum.
                found.append(self._judge(tables, gamma, self._optimum(gamma * survival)))
                if not found[-1].mismatches:
                    return found[-1]
        if not found:
            raise CannotCheck("seems to have no discount, and this game needs one")
        return found[0]

    def _in_our_terms(self, reading: AnswerTable, unit: float) -> AnswerTable:
        table = reading.table[: self.mdp.states]
        return AnswerTable(reading.kind, table if reading.kind == POLICY else table / unit)

    def _gammas(self, tables: list[list[AnswerTable]], survival: float) -> list[float]:
        """Those that it may have built in, likeliest first."""
        if self.planner.gamma is not None:
            return [self.planner.gamma]
        values = [_values(readings[0]) for readings in tables if readings[0].kind != POLICY]
        written = [each for each in self.planner.habits.fractions if each >= min(USUAL_GAMMAS)]
        if not values:
            return [*sorted(written, key=lambda gamma: gamma == 1), *USUAL_GAMMAS]
        written.sort(key=lambda gamma: self._residual(values[0], gamma * survival))
        return [*written[:1], *(self._fitted(each, survival) for each in values)]

    def _fitted(self, values: Floats, survival: float = 1.0) -> float:
        best = 0.55
        for step in (0.05, 0.01, 0.001, 0.0001):
            gammas = np.clip(best + step * np.arange(-9, 10), 0.1, 1).round(4)
            best = min(gammas, key=lambda gamma: self._residual(values, gamma * survival))
        return float(best)

    def _judge(self, tables: list[list[AnswerTable]], gamma: float, optimum: Floats) -> Comparison:
        """One right table of a kind is enough, since another may be a record of something else."""
        best: dict[str, Mismatch] = {}
        for readings in tables:
            tried = [
                Mismatch(each, self._wrong_states(each, optimum), optimum) for each in readings
            ]
            mismatch = next((each for each in tried if not each.states), tried[0])
            kind = mismatch.reading.kind
            if kind not in best or len(mismatch.states) < len(best[kind].states):
                best[kind] = mismatch
        ordered = sorted(best.values(), key=lambda mismatch: mismatch.reading.kind == POLICY)
        first = ordered[0].reading
        return Comparison(
            gamma,
            [mismatch.reading.kind for mismatch in ordered],
            None if first.kind == POLICY else _values(first),
            [mismatch for mismatch in ordered if mismatch.states],
        )

    def _wrong_states(self, reading: AnswerTable, optimum: Floats) -> list[int]:
        values = optimum.max(axis=1)
        allowed = TOLERANCE * np.abs(values[self.counted]).max(initial=1e-9)
        if reading.kind == VALUES:
            right = np.abs(reading.table - values) <= allowed
        elif reading.kind == POLICY:
            # Far from any reward all values are small, so each state is held to its own.
            ties = TOLERANCE * np.abs(values) + 1e-12
            right = (reading.table * (values[:, None] - optimum)).max(axis=1) <= ties
        else:
            right = (np.abs(reading.table - optimum) <= allowed).all(axis=1)
        return np.flatnonzero(self.counted & ~right).tolist()

    def _optimum(self, gamma: float) -> Floats:
        return solve(Game.discounted(self.game, gamma)).q.reshape(self.mdp.states, -1)

    def _residual(self, values: Floats, gamma: float, mdp: MDP | None = None) -> float:
        """The most that one more sweep would change a value."""
        if not np.isfinite(values[self.counted]).all():
            return np.inf
        if mdp is None:
            mdp, values = self.mdp, np.where(self.counted, values, 0)
        ahead = (mdp.probability * np.append(values, 0)[mdp.next_state]).sum(axis=2)
        backed_up = (mdp.mean_reward + gamma * ahead).max(axis=1)
        return float(np.abs(backed_up - values)[self.counted].max(initial=0))

    def _evidence(self, comparison: Comparison) -> Iterator[str]:
        for (kind, table), states, optimum in comparison.mismatches:
            s, best = states[0], int(optimum[states[0]].argmax())
            if kind == VALUES:
                wrong = f"its value is {table[s]:.6g}, where {optimum[s, best]:.6g} is expected"
            elif kind == POLICY:
                a = int(np.where(table[s] > 0, optimum[s], np.inf).argmin())
                wrong = (
                    f"it takes action {a}, worth {optimum[s, a]:.6g}, "
                    f"where action {best} is worth {optimum[s, best]:.6g}"
                )
            else:
                a = int(np.abs(table[s] - optimum[s]).argmax())
                wrong = (
                    f"its value of action {a} is {table[s, a]:.6g}, "
                    f"where {optimum[s, a]:.6g} is expected"
                )
            shown = "" if self.game.states[s] == s else f", which is {self.game.states[s]}"
            yield (
                f"In state {s}{shown}, {wrong}. "
                f"It differs in {len(states)} of the {self.counted.sum()} reachable states."
            )

    def _causes(self, comparison: Comparison) -> Iterator[str]:
        """Only a mistake whose Bellman equation its values satisfy."""
        values, gamma = comparison.values, comparison.gamma
        if self.planner.gamma is None:
            yield f"Its discount is built in. If that is not {gamma:g}, give it with --gamma."
        if values is None or not np.isfinite(values).all():
            return
        if all(mismatch.reading.kind == POLICY for mismatch in comparison.mismatches):
            yield "Its values are right, so the mistake is in how it reads the policy from them."
            return
        # It may also stop early, so its values need only fit far better than they do the truth.
        allowed = self._residual(values, gamma) / 100
        if self._residual(values, gamma, self._never_ending()) < allowed:
            yield "Likely mistake: it adds the next state's value even where `done` is true."
        elif self._residual(values, fitted := self._fitted(values)) < allowed and fitted != gamma:
            yield f"Likely mistake: its values are the optimum for γ = {fitted:g}, not {gamma:g}."

    def _never_ending(self) -> MDP:
        """The game that a planner solves if it ignores `done`."""
        rows, states = self.planner.outcomes, range(self.mdp.states)

        def outcomes(s: int, a: int) -> list[Outcome]:
            return [Outcome(p, t if t in states else TERMINAL, r) for p, t, r, _ in rows[s][a]]

        return MDP.tabulate(outcomes, self.mdp.start, self.mdp.actions)


def _values(reading: AnswerTable) -> Floats:
    return reading.table if reading.kind == VALUES else reading.table.max(axis=1)
