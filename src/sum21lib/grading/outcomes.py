"""Call someone's step function in any game that has a table, and count its outcomes."""

from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Any

import numpy as np

from sum21lib.errors import InputError
from sum21lib.grading.counts import Deviation, Event, Place, deviations
from sum21lib.grading.samples import Step, unpacked
from sum21lib.mdp import TERMINAL, Game, Ints

CONTRACT = (
    "step(state, action) must return (next state, reward, done), or (state, reward) with any "
    "marker as the final state"
)
MAX_CALLS, MAX_SAMPLES, CERTAIN_SAMPLES = 2_500_000, 4_000, 100
"""By default. So many samples show a dealer's slip that moves a chance in Blackjack by 0.01."""
MAX_POOLED_REWARDS, MAX_ALONE, MAX_LISTED = 20, 100_000, 4
_NOT_A_STATE = -2

Kind = tuple[int, float]
"""Of outcome: its next state and its reward."""


class OutcomeCounts:
    """Counts [state, action, outcome], laid out as the game's own table is."""

    def __init__(self, step: Step, game: Game) -> None:
        self.step, self.game, mdp = step, game, game.mdp
        self.counts = np.zeros(mdp.probability.shape)
        self.calls = 0
        self.nonsense: dict[int, str] = {}
        """For each action, the first call that returned what the rules never give."""
        seen_as = np.arange(mdp.states) if mdp.seen_as is None else mdp.seen_as
        self.after = np.append(seen_as, TERMINAL)[mdp.next_state]
        # A function cannot be asked about a state that looks the same as another.
        asked = game.in_play.ravel() & (np.bincount(seen_as, minlength=mdp.states) == 1)
        self.pairs = np.argwhere(asked[:, None] & game.available.reshape(mdp.states, -1))
        self.chances = np.zeros(mdp.probability.shape)
        for s, a in self.pairs.tolist():
            firsts = self._firsts(s, a)
            places = [firsts[kind] for _, kind in self._listed(s, a)]
            np.add.at(self.chances[s, a], places, mdp.probability[s, a][mdp.probability[s, a] > 0])

    def usual_samples(self) -> Ints:
        """For each pair. Few will do where the rules leave nothing to chance."""
        by_chance = np.count_nonzero(self.chances[*self.pairs.T], axis=-1) > 1
        samples = np.where(by_chance, MAX_SAMPLES, CERTAIN_SAMPLES)
        return np.ceil(samples * min(1, MAX_CALLS / samples.sum())).astype(np.int64)

    def take(self, samples: Ints) -> None:
        """Make so many more calls for each pair."""
        for (s, a), times in zip(self.pairs.tolist(), samples.tolist(), strict=True):
            outcomes = [k for k in self._outcomes(s, a, times) if k is not None]
            self.counts[s, a] += np.bincount(outcomes, minlength=self.counts.shape[-1])
            self.calls += times

    def events(self) -> Iterator[Event]:
        """Each action's rewards, which can be pooled over states, and then outcomes one by one."""
        mdp, calls = self.game.mdp, self.counts.sum(axis=-1)
        ends = self.after == TERMINAL
        for a in range(mdp.actions):
            kinds = [
                (ended, reward)
                for ended in (False, True)
                for reward in np.unique(
                    mdp.reward[:, a][(self.chances[:, a] > 0) & (ends[:, a] == ended)]
                )
            ]
            for ended, reward in kinds if len(kinds) <= MAX_POOLED_REWARDS else []:
                like = (ends[:, a] == ended) & (mdp.reward[:, a] == reward)
                seen, chance = ((x[:, a] * like).sum(axis=-1) for x in (self.counts, self.chances))
                verb = _paid(reward, "ended the game" if ended else "went on")
                tables = (x.reshape(mdp.shape) for x in (seen, calls[:, a], chance))
                yield Event(partial(self._pooled, a, verb), *tables)
        possible = np.flatnonzero(self.chances)
        likeliest = possible[np.argsort(-self.chances.flat[possible], kind="stable")[:MAX_ALONE]]
        places = np.unravel_index(likeliest, self.chances.shape)
        words = partial(self._alone, np.transpose(places))
        yield Event(words, self.counts[places], calls[places[:2]], self.chances[places], False)

    def deal_faults(self, deals: list[Any]) -> list[Deviation]:
        """How the first states differ from those that the game deals."""
        game, seen = self.game, np.zeros(self.game.mdp.states)
        for state in deals:
            try:
                seen[game.number(state)] += 1
            except InputError:
                return [Deviation(np.inf, f"deal() gave {state!r:.200}, which is not a state.")]

        def words(place: Place) -> str:
            return f"The deal gave state {_named(game.states[place[0]])}"

        return deviations(
            [Event(words, seen, np.full_like(seen, len(deals)), game.mdp.start, False)]
        )

    def _outcomes(self, s: int, a: int, times: int) -> Iterator[int | None]:
        state, move = self.game.states[s], self.game.move(a)
        outcome = partial(self._outcome, s, a, self._firsts(s, a))
        known: dict[Any, int | None] = {}
        for _ in range(times):
            try:
                result = self.step(state, move)
            except Exception as error:
                raise InputError(f"{self._call(s, a)} raised {error!r}. {CONTRACT}") from error
            try:
                yield known[result]
            except KeyError:
                yield known.setdefault(result, outcome(result))
            except TypeError:  # It holds a list, an array or a dictionary.
                yield outcome(result)

    def _outcome(self, s: int, a: int, firsts: dict[Kind, int], result: Any) -> int | None:
        try:
            state, reward, done = unpacked(result)
        except (TypeError, ValueError):
            raise InputError(f"{self._call(s, a)} gave {result!r:.200}. {CONTRACT}") from None
        try:
            after = self.game.number(state)
        except InputError:
            after = _NOT_A_STATE
        if done is None:
            done = after == _NOT_A_STATE or not self.game.in_play.flat[after]
        outcome = firsts.get((TERMINAL if done else after, _rounded(reward)))
        if outcome is None and a not in self.nonsense:
            state = state if after == _NOT_A_STATE else self.game.states[after]
            what = _paid(reward, "ended the game" if done else f"led to {_named(state):.200}")
            self.nonsense[a] = f"{self._subject(s, a)} {what}, {self._instead(s, a)}"
        return outcome

    def _firsts(self, s: int, a: int) -> dict[Kind, int]:
        """Where each next state and reward first stands among a pair's outcomes."""
        return {kind: k for k, kind in reversed(self._listed(s, a))}

    def _listed(self, s: int, a: int) -> list[tuple[int, Kind]]:
        possible = np.flatnonzero(self.game.mdp.probability[s, a])
        rewards = map(_rounded, self.game.mdp.reward[s, a, possible].tolist())
        kinds = zip(self.after[s, a, possible].tolist(), rewards, strict=True)
        return list(zip(possible.tolist(), kinds, strict=True))

    def _instead(self, s: int, a: int) -> str:
        possible = np.flatnonzero(self.chances[s, a]).tolist()
        if len(possible) > MAX_LISTED:
            return "which the rules never give."
        right = ", or ".join(self._verb(s, a, k) for k in possible)
        return f"but by the rules it would have {right}."

    def _verb(self, s: int, a: int, k: int) -> str:
        after = self.after[s, a, k]
        led = "ended the game" if after == TERMINAL else f"led to {_named(self.game.states[after])}"
        return _paid(self.game.mdp.reward[s, a, k], led)

    def _alone(self, places: Ints, place: Place) -> str:
        s, a, k = places[place[0]].tolist()
        return f"{self._subject(s, a)} {self._verb(s, a, k)}"

    def _pooled(self, a: int, verb: str, place: Place) -> str:
        game = self.game
        part = tuple(place.get(axis, slice(None)) for axis in range(len(game.mdp.shape)))
        numbers = np.arange(game.mdp.states).reshape(game.mdp.shape)[part].ravel().tolist()
        if len(numbers) == 1:
            return f"{self._subject(numbers[0], a)} {verb}"
        where = f" in the states {_shared([game.states[s] for s in numbers])}" if place else ""
        return f"Action {game.action_names[a]}{where} {verb}"

    def _subject(self, s: int, a: int) -> str:
        return f"Action {self.game.action_names[a]} in state {_named(self.game.states[s])}"

    def _call(self, s: int, a: int) -> str:
        return f"step({self.game.states[s]!r}, {self.game.move(a)!r})"


@lru_cache(maxsize=4096)
def _rounded(reward: float) -> float:
    """A reward may have been worked out in another order, or in single precision."""
    return float(f"{round(reward, 9):.6g}")


def _paid(reward: float, what: str) -> str:
    return f"{what} with reward {reward:zg}"


def _named(state: Any) -> str:
    return _shared([state]) if isinstance(state, tuple) else str(state)


def _shared(states: list[Any]) -> str:
    """What these tuples have in common, as in (dealer=6, player=any, soft=any)."""
    columns = zip(*states, strict=True)
    parts = [str(each[0]) if each.count(each[0]) == len(each) else "any" for each in columns]
    if fields := getattr(states[0], "_fields", None):
        parts = [f"{field}={part}" for field, part in zip(fields, parts, strict=True)]
    return f"({', '.join(parts)})"
