"""One episode under several methods, to see which values each changes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sum21lib.control.answers import as_cells, snapshot
from sum21lib.control.learners import GameProxy, tables_from
from sum21lib.control.methods import TAUGHT, find_method
from sum21lib.control.running import RuleLearner
from sum21lib.control.settings import Settings
from sum21lib.control.training import train
from sum21lib.errors import InputError
from sum21lib.games.catalogue import find_game
from sum21lib.games.sum21 import HIT, STICK, State
from sum21lib.mdp import Floats, Game
from sum21lib.support import checks

WARM_UP_EPISODES = 20_000
DEALS_TRIED = 200
STEPS_SHOWN, STEPS_TRIED = 6, 50_000
REHEARSALS, MAX_REHEARSALS = 3, 400
"""A plain learner plays the hand this often, so that its table is no longer empty."""


class Episode(NamedTuple):
    """In any game. One that was cut short has one state more than it has actions."""

    states: Sequence[Any]
    actions: Sequence[int]
    rewards: Sequence[float]


@dataclass(frozen=True)
class Hand:
    """An episode of Sum21: the player hits on each of `sums` but the last."""

    dealer: int
    sums: Sequence[int]
    last_action: int
    reward: float

    @property
    def episode(self) -> Episode:
        hits = len(self.sums) - 1
        last_action = checks.whole("last_action", self.last_action, STICK, HIT)
        return Episode(
            [State(self.dealer, total) for total in self.sums],
            [HIT] * hits + [last_action],
            [0] * hits + [checks.real("reward", self.reward, -1, 1)],
        )


def long_episode(game: Game, seed: int = 0) -> Episode:
    """The last steps of a game of random moves; if possible four or more, since few show little."""
    rng = np.random.default_rng(checks.seed(seed))
    for fewest in [4] * DEALS_TRIED + [2] * DEALS_TRIED + [1]:
        states, actions, rewards = _random_episode(game, rng)
        if len(actions) >= fewest or len(states) > len(actions):
            break
    first = max(0, len(actions) - STEPS_SHOWN)
    return Episode(states[first:], actions[first:], rewards[first:])


def _random_episode(game: Game, rng: np.random.Generator) -> Episode:
    """Detours that end in another action in the same state are cut, so a learner can follow it."""
    states, actions, rewards = [game.deal(rng)], list[int](), list[float]()
    for _ in range(STEPS_TRIED):
        action, first = int(rng.integers(game.mdp.actions)), states.index(states[-1])
        if actions[first : first + 1] not in ([], [action]):
            del states[first + 1 :], actions[first:], rewards[first:]
        state, reward, done = game.step(states[-1], action, rng)
        actions.append(action)
        rewards.append(reward)
        if done:
            break
        states.append(state)
    return Episode(states, actions, rewards)


def replay(
    game: Any,
    hand: Hand | Episode | None = None,
    *,
    q: ArrayLike | None = None,
    methods: Sequence[Any] = TAUGHT,
    alpha: float = 0.5,
    **settings: Any,
) -> pd.DataFrame:
    """A row for each value that a method changes at each step, all from the same table `q`.

    By default `q` is from a short run, since from zeros most targets are zero too. A plain
    learner has a table of its own, so it is rehearsed on the hand, and the rules start from that.
    """
    game = find_game(game)
    episode = hand.episode if isinstance(hand, Hand) else hand or long_episode(game)
    return replay_with_start(game, episode, q, methods, settings | {"alpha": alpha})[1]


def replay_with_start(
    game: Game, episode: Episode, q: ArrayLike | None, methods: Any, settings: dict[str, Any]
) -> tuple[Floats, pd.DataFrame]:
    chosen, shape = _settings_of(methods, settings), (*game.mdp.shape, game.mdp.actions)
    steps = checks.whole("the number of steps", len(episode.actions), 1, 1000)
    if len(episode.rewards) != steps or len(episode.states) - steps not in (0, 1):
        raise InputError("an episode needs a state and a reward for each action")
    S = [*map(game.number, episode.states), game.mdp.states][: steps + 1]
    A = [checks.whole("an action", action, 0, shape[-1] - 1) for action in episode.actions]
    R = [checks.real("a reward", reward, -1e300, 1e300) for reward in episode.rewards]

    rehearsed = {each: _rehearsed(game, episode, each) for each in chosen if each.method.plain}
    if q is None:
        own = [before for before, _ in rehearsed.values()]
        q = own[0] if own else _warmed_up(game)
    start = np.array(q, float)
    if start.shape != shape:
        raise InputError(f"q must have shape {shape}, not {start.shape}")
    flat = start.reshape(-1, shape[-1])
    A.append(int(flat[S[-1]].argmax()) if S[-1] < len(flat) else 0)

    def changes(each: Settings) -> Iterator[tuple[int, Floats, Floats]]:
        if each.method.plain:
            before, after = rehearsed[each]
            yield steps, before.reshape(flat.shape), after.reshape(flat.shape)
            return
        before, learner = flat, RuleLearner(game, each)
        learner.start_from(start)
        for step, after in enumerate(learner.watch(S, A, R), 1):
            yield step, before, (before := after.copy())

    # A state with named parts, such as the dealer's card, gets a column for each.
    parts = getattr(game.states[0], "_fields", ())
    rows = []
    for each in chosen:
        for step, old, new in changes(each):
            for s, a in np.argwhere(old != new).tolist():
                state, values = game.states[s], (old[s, a], new[s, a], new[s, a] - old[s, a])
                place = *(state if parts else ()), game.action_names[a]
                rows.append((each.method.name, step, *place, *values, state))
    columns = ["method", "step", *parts, "action", "before", "after", "change", "state"]
    return start, pd.DataFrame(rows, columns=columns)


def _warmed_up(game: Game) -> Floats:
    """Where episodes are long, just enough to spread values: converged ones would not move."""
    for episodes in [WARM_UP_EPISODES] if game.brief else [30, 300, 3000]:
        q = train(game, "td0", episodes=episodes).q
        if q[game.in_play].any(axis=-1).mean() > 0.9:
            break
    return q


def _settings_of(methods: Any, settings: dict[str, Any]) -> list[Settings]:
    """Each method gets those of the settings that it can take."""
    found = [*map(find_method, methods if isinstance(methods, list | tuple) else [methods])]
    own = {name for method in found for name in method.parameters} | {"alpha"}
    chosen = []
    for method in found:
        takes = {*method.parameters, *(() if method.plain else ("alpha", "epsilon", "gamma"))}
        given = {name: v for name, v in settings.items() if name in takes or name not in own}
        chosen.append(Settings.of(method, **({} if method.plain else {"epsilon": 0}) | given))
        if chosen[-1].linear:
            raise InputError(f"{method} keeps weights, not a table to replay on")
    return chosen


class _ScriptedGame(GameProxy):
    """Plays one episode again and again. An action that strays from it loses at once."""

    def __init__(self, game: Game, episode: Episode) -> None:
        super().__init__(game, 0)
        self._episode = episode
        self.under_way: list[int] = []
        """The actions of the episode that is being played."""
        self.history: list[tuple[int, ...]] = []
        """The actions of each episode that has ended."""
        self._loss = min(-1, sum(min(r, 0) for r in [*episode.rewards, *episode.rewards[:-1]]))
        # The episode does not say where it ended. Any state outside it is never learned from.
        played = {*map(game.number, episode.states)}
        spare = [s for s in np.argsort(game.in_play, axis=None, kind="stable") if s not in played]
        self._last = game.states[spare[0]] if spare else game.end_state

    def deal(self, rng: object = None) -> Any:
        self.under_way, self._truncated = [], False
        return self._episode.states[0]

    def step(self, state: Any, action: int, rng: object = None) -> tuple[Any, float, bool]:
        (states, actions, rewards), t = self._episode, len(self.under_way)
        self.under_way.append(int(action))
        self._counts[states[t], int(action)] += 1
        follows = action == actions[t]
        if follows and t + 1 < len(actions):
            return states[t + 1], rewards[t], False
        self.history.append(tuple(self.under_way))
        self.under_way = []
        return self._last, rewards[t] if follows else self._loss, True


def _rehearsed(game: Game, episode: Episode, settings: Settings) -> tuple[Floats, Floats]:
    """A plain learner's table before and after an episode in which it plays as `episode` does.

    One that only returns its table must be run again to show it an episode earlier, so the tables
    are filed under the play that led to them.
    """
    method, wanted, tables = settings.method, tuple(episode.actions), {}
    for episodes in range(1, MAX_REHEARSALS):
        script, table = _ScriptedGame(game, episode), None
        for table in tables_from(replace(settings, episodes=episodes), script, 0, game.mdp.gamma):
            if len(script.history) == episodes - 1 and not script.under_way:
                tables[tuple(script.history)] = snapshot(table)
        if table is None:
            raise InputError(f"{method} must return or yield its table")
        played = tuple(script.history)
        if episodes == 1:
            first_length = len(played)
        elif episodes == 2 and len(played) == first_length:
            raise InputError(f"{method} sets its own episodes, so it cannot be replayed")
        tables[played] = snapshot(table)
        ready = played.count(wanted) >= REHEARSALS or episodes > MAX_REHEARSALS // 4
        if ready and played[-1] == wanted and played[:-1] in tables:
            pair = [tables[played[:-1]], tables[played]]
            before, after = as_cells(pair, game, script.visits() > 0)[0]
            return before, after
    raise InputError(
        f"{method} chooses its own actions, and never played this episode. If it makes a random "
        "generator of its own, give it a parameter `rng` and use that"
    )
