"""Legal but unusual play, in which every mistake in a learner soon matters."""

import random
from functools import cache, lru_cache
from typing import Any

from sum21lib.control.learners import GameProxy
from sum21lib.control.seeding import seed_live
from sum21lib.control.settings import Settings
from sum21lib.errors import InputError
from sum21lib.mdp import Game

NARROW_UNTIL, WIDE_UNTIL, FAMILIAR_UNTIL, SCRIPTED_EPISODES = 40, 200, 600, 1400
"""The episodes at which each stage ends. The first stays among a few states, so that pairs come
back. The second roams. The third visits four states until they are familiar, and the last mixes in
fresh ones, so that the choice of actions shows."""
BLOCK, SAMPLES = 10, 100
Outcome = tuple[Any, float, bool]


class Outcomes:
    """What the game can do, found by trying it, so that even its final states are the real ones."""

    def __init__(self, game: Game) -> None:
        self.game, chance = game, random.Random(0)
        self.starts = [*dict.fromkeys(game.deal(chance) for _ in range(4 * SAMPLES))]
        self.of = cache(self._sample)

    def _sample(self, state: Any, action: int) -> tuple[list[Outcome], list[Outcome]]:
        """Those that go on, and those that end."""
        chance = random.Random(f"{state} {action}")
        seen = dict.fromkeys(self.game.step(state, action, chance) for _ in range(SAMPLES))
        return [each for each in seen if not each[2]], [each for each in seen if each[2]]

    def near(self, state: Any) -> list[Any]:
        """The states one step on, first those in which a game can start."""
        actions = range(self.game.mdp.actions)
        after = dict.fromkeys(each[0] for a in actions for each in self.of(state, a)[0])
        return sorted((each for each in after if each != state), key=lambda s: s not in self.starts)


outcomes = lru_cache(maxsize=4)(Outcomes)


class ScriptedGame(GameProxy):
    """Deals to one run of a learner, in a game whose episodes are short."""

    def __init__(self, game: Game, seed: int, longest: int) -> None:
        """`longest` is the number of steps that a long episode should have."""
        super().__init__(game, seed)
        self._outcomes, self._longest = outcomes(game), longest
        self._chance = random.Random(f"cards {seed}")
        self._home: list[Any] = []
        self._episode, self._t, self._is_over = -1, 0, True

    def deal(self, rng: object = None) -> Any:
        self._plan()
        chance, starts = self._chance, self._outcomes.starts
        if self._episode < NARROW_UNTIL:
            return self._home[0]
        if self._episode < WIDE_UNTIL:
            return chance.choice(starts)
        others = [
            s for s in self._outcomes.near(self._home[0]) if s in starts and s not in self._home
        ]
        fresh = others and self._episode >= FAMILIAR_UNTIL and chance.random() < 0.5
        return chance.choice(others if fresh else self._home)

    def step(self, state: Any, action: int, rng: object = None) -> Outcome:
        state = self.states[self._game.number(state)]
        if action not in range(self.actions):
            raise InputError(f"the action must be from 0 to {self.actions - 1}, not {action!r}")
        if self._is_over:  # It has chosen a first state itself.
            self._plan()
        *_, self._is_over = outcome = self._choose(state, int(action))
        self._counts[state, int(action)] += 1
        self._t += 1
        return outcome

    def goes_on(self, state: Any, action: int) -> bool:
        return bool(self._outcomes.of(state, action)[0])

    def _plan(self) -> None:
        self._episode, self._t, self._is_over = self._episode + 1, 0, False
        number, chance = self._episode, self._chance
        self._length = chance.randint(2, self._longest) if number else 1
        if number == WIDE_UNTIL or (number < NARROW_UNTIL and not number % BLOCK):
            first = chance.choice(self._outcomes.starts)
            self._home = [first, *self._outcomes.near(first)[: 3 if number == WIDE_UNTIL else 2]]
        self._lingers = number >= WIDE_UNTIL and chance.random() < 0.1
        if number >= WIDE_UNTIL:  # Only a learner that has grown greedy goes on for long.
            self._length = self._longest if self._lingers else min(self._length, 5)

    def _choose(self, state: Any, action: int) -> Outcome:
        chance, stage, t = self._chance, self._episode, self._t
        going, ending = self._outcomes.of(state, action)
        # Ending is good in half of the familiar states, so that their best actions differ.
        good = state in self._home[2:] if stage >= WIDE_UNTIL else t > 1 and chance.random() < 0.7
        stops = t + 1 >= self._length or (stage >= WIDE_UNTIL and good and chance.random() < 0.5)
        if ending and (stops or not going):
            rewards = [reward for _, reward, _ in ending]
            wanted = max(rewards) if good else min(rewards)
            mixed = stage and chance.random() < (0.6 if NARROW_UNTIL <= stage < WIDE_UNTIL else 0.2)
            return chance.choice([each for each in ending if mixed or each[1] == wanted])
        home = [each for each in going if each[0] in self._home[: 2 if self._lingers else 4]]
        roams = NARROW_UNTIL <= stage < WIDE_UNTIL or (
            state in self._home
            and chance.random() < (0.4 if stage >= FAMILIAR_UNTIL else 0.2 * (stage < WIDE_UNTIL))
        )
        return chance.choice(going if (roams and not self._lingers) or not home else home)


def proxy_for(game: Game, settings: Settings, seed: int) -> GameProxy:
    if game.brief and not game.live:
        return ScriptedGame(game, seed, longest=max(8, min(settings.n, 20) + 4))
    if game.live:
        seed_live(game, seed)
    return GameProxy(game, seed)
