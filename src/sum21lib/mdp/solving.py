"""The exact optimum of a game, and the scores of other policies against it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from sum21lib.errors import InputError
from sum21lib.mdp.game import Game
from sum21lib.mdp.table import MDP, Flags, Floats, Ints, Untabulated
from sum21lib.mdp.values import reward_within, state_values, sweeper_of, values_ahead

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TIE = 1e-11
"""Action values closer than this are equal: the difference is rounding."""
STEP_TIE = 1e-6
"""Likewise for the expected lengths of episodes, as a share of the shorter."""


class Strategy:
    """Action values and their policy, which draw themselves."""

    game: Any
    q: Floats

    @cached_property
    def policy(self) -> Ints:
        return self.game.legal(self.q.argmax(axis=-1))

    @property
    def values(self) -> Floats:
        """The value of each state: that of its best action."""
        return self.q.max(axis=-1)

    @cached_property
    def episode_return(self) -> float:
        """What an episode pays under the policy: undiscounted, and within any time limit."""
        return episode_return(self.game, self.policy)

    @property
    def title(self) -> str:
        return "Strategy"

    def act(self, observation: Any) -> Any:
        """The policy's action for a state as the game, or its environment, shows it."""
        if (cell := self.game.cell(observation)) == self.game.mdp.shape:
            raise InputError(f"the game is over in state {observation!r}, so it has no action")
        return self.game.move(int(self.policy[cell]))

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        from sum21lib.present.policies import strategy_heatmap

        return strategy_heatmap(self.game, self.policy, ax, q=self.q, title=self.title)

    def _repr_png_(self) -> tuple[bytes, dict[str, int]] | None:
        from sum21lib.present.style import preview

        return preview(self.plot)

    def __repr__(self) -> str:
        return f"<{self.title}>"


@dataclass(frozen=True, eq=False, repr=False)
class Solution(Strategy):
    game: Any
    q: Floats
    expected_return: float
    _found: Ints
    """The optimal policy that the solver came upon."""

    @property
    def policy(self) -> Ints:
        """Of equally good actions, it takes those that end an episode soonest."""
        return self._actions.copy()

    @cached_property
    def _actions(self) -> Ints:
        mdp = self.game.mdp
        q = self.q.reshape(mdp.states, -1)
        best = mdp.safe & (q >= q.max(axis=1, keepdims=True) - self._tie)
        policy = best.argmax(axis=1)
        if mdp.gamma == 1 and mdp.trapped(mdp.one_hot(policy)).any():
            # Without a discount, walking in circles ties with getting on.
            onwards = mdp.towards(np.zeros(mdp.states, bool), best)
            policy = np.where(onwards < 0, self._found, onwards)
        return self.game.legal(_soonest(self.game, best, policy).reshape(mdp.shape))

    @property
    def title(self) -> str:
        kind = "values" if self.game.predicts else "optimum"
        title = f"Exact {kind}: expected return {self.expected_return:.6f}"
        if self.game.is_environment:
            title += f", episode return {self.episode_return:.6f}"
        return title

    @cached_property
    def losses(self) -> Floats:
        """What each action loses against the best one, with best play afterwards."""
        q = np.where(self.game.in_play[..., None], self.q, 0)
        loss = q.max(axis=-1, keepdims=True) - q
        return np.where(loss > self._tie, loss, 0.0)

    @cached_property
    def _tie(self) -> float:
        return _tie(self.q.max(axis=-1))

    def regret(self, policy: ArrayLike) -> float:
        return self.shortfall(expected_return(self.game, policy))

    def shortfall(self, value: float) -> float:
        return self.expected_return - value if self.expected_return - value > self._tie else 0.0

    def costs(self, policy: ArrayLike) -> Floats:
        """The loss of each cell's action."""
        return (self.game.mdp.probabilities(policy).reshape(self.q.shape) * self.losses).sum(-1)

    def wrong_cells(self, policy: ArrayLike) -> int:
        return int(np.count_nonzero(self.costs(policy)))

    def mse(self, q: ArrayLike) -> float:
        return float(self.mse_of_each(np.asarray(q)[None])[0])

    def mse_of_each(self, tables: Floats) -> Floats:
        counted = self.game.available & self.game.in_play[..., None]
        errors = (tables - self.q).reshape(len(tables), -1).compress(counted.ravel(), axis=1)
        return (errors**2).mean(axis=1)


def mistakes(game: Game, policy: ArrayLike) -> Flags:
    """The wrong cells; none where the game has no table to tell by."""
    return solve(game).costs(policy) > 0 if game.exact else np.zeros(game.mdp.shape, bool)


@lru_cache(maxsize=32)
def solve(game: Game) -> Solution:
    """Policy iteration (Sutton and Barto, section 4.3)."""
    mdp = _table_of(game)
    problem = mdp.safe, mdp.mean_reward, mdp.gamma, _margins
    policy, values, q = _iterate(game, _first_policy(game), *problem)
    q.flags.writeable = False  # Every caller shares this array.
    return Solution(game, q.reshape(*mdp.shape, -1), float(mdp.start @ values), policy)


def expected_return(game: Game, policy: ArrayLike) -> float:
    """The exact mean return per dealt game. `policy` holds actions, or their probabilities."""
    return _from_the_start(_table_of(game), policy)


def episode_return(game: Game, policy: ArrayLike) -> float:
    """The exact mean reward of an episode, without a discount and within the game's time limit."""
    mdp = _table_of(game)
    if game.time_limit is None:
        return _from_the_start(mdp.undiscounted, policy)
    return reward_within(mdp, mdp.probabilities(policy), game.time_limit)


def episode_return_in_words(game: Game, reward: float) -> str:
    limit = game.time_limit
    within = f"within the time limit of {limit:,} steps" if limit else "with no time limit"
    return f"episode return {reward:.6f}, undiscounted and {within}"


def never_ends(game: Game, policy: ArrayLike) -> bool:
    """Whether a dealt game may go on for ever under this policy."""
    mdp = _table_of(game)
    chances = mdp.probabilities(policy)
    return bool(mdp.start[mdp.leads_to(mdp.trapped(chances), chances)].any())


def _from_the_start(mdp: MDP, policy: ArrayLike) -> float:
    values = state_values(mdp, mdp.probabilities(policy))
    values = np.where(mdp.start > 0, values, 0)
    # As for a single state, a chance of losing for ever outweighs one of earning for ever.
    return -np.inf if values.min() == -np.inf else float(mdp.start @ values)


def _iterate(
    game: Game,
    policy: Ints,
    allowed: Flags,
    rewards: Floats,
    gamma: float,
    margins: Callable[[Floats], Floats],
) -> tuple[Ints, Floats, Floats]:
    """The best policy of allowed pairs, its v and its q. A state with no such pair has v = 0.

    An action must be better by the margin for those values, so that rounding changes none.
    """
    mdp, offered = game.mdp, np.where(allowed, rewards, -np.inf)
    states, playing = np.arange(mdp.states), allowed.any(axis=1)
    chances = mdp.one_hot(np.where(playing, policy, -1))
    if mdp.is_large and gamma == mdp.gamma < 1 and allowed.all():
        # From below, a sweep passes on good news at once.
        values = np.full(mdp.states, rewards.min(initial=0) / (1 - gamma))
    else:
        values = state_values(mdp, chances, rewards, gamma)
    while True:
        if mdp.is_large and np.isfinite(values).all():
            chances, values = sweeper_of(mdp).look_ahead(
                chances, offered, gamma, values, lambda each: margins(each) / 10
            )
            values = state_values(mdp, chances, rewards, gamma, values)
        if not np.isfinite(values).all():
            raise _unbounded(game, values.argmax(), "can earn without end")
        q, policy = offered + gamma * values_ahead(mdp, values), chances.argmax(axis=1)
        good = q >= (q.max(axis=1) - margins(values))[:, None]
        if good[states, policy].all():
            return policy, values, q
        policy = np.where(good[states, policy], policy, good.argmax(axis=1))
        chances = mdp.one_hot(np.where(playing, policy, -1))
        if not mdp.is_large:
            values = state_values(mdp, chances, rewards, gamma)


def _margins(values: Floats) -> Floats:
    return np.full(len(values), _tie(values) / 10)


def _soonest(game: Game, best: Flags, policy: Ints) -> Ints:
    """The fewest steps, wherever the best actions can be sure to end the game."""
    mdp = game.mdp
    if not (best & mdp.can_go_on)[best.sum(axis=1) > 1].any():
        return policy
    nowhere = np.zeros(mdp.states, bool)
    allowed = mdp.surely_reaching(nowhere, best)
    # The slight discount keeps the count finite where play hardly ever ends.
    counting = np.full(best.shape, -1.0), 1 - 1e-9, lambda steps: STEP_TIE * abs(steps)
    soonest, *_ = _iterate(game, mdp.towards(nowhere, allowed), allowed, *counting)
    return np.where(allowed.any(axis=1), soonest, policy)


def _first_policy(game: Game) -> Ints:
    """One with finite values: it ends, or else circles where that pays nothing."""
    mdp = game.mdp
    is_long = mdp.is_large and sweeper_of(mdp).is_narrow
    if (mdp.gamma < 1 and not is_long) or (not mdp.is_large and mdp.always_ends):
        return np.zeros(mdp.states, np.int64)
    if mdp.gamma < 1:  # Any would do, but on a long chain this one saves most of the rounds.
        highest = mdp.mean_reward.max(axis=1)
        richest = (highest == highest.max()) & (highest > highest.min())
        return mdp.towards(richest, mdp.safe).clip(0)
    if not mdp.safe.all():
        doomed = ~mdp.safe.any(axis=1) & mdp.reachable(np.ones(mdp.safe.shape))
        if doomed.any():
            raise _unbounded(game, doomed.argmax(), "may never end, and its rewards never stop")
        # The loops that play cannot reach are worth −∞, which would be false of one that earns.
        greedy = state_values(mdp, mdp.one_hot(mdp.mean_reward.argmax(axis=1)))
        if greedy.max() == np.inf:
            raise _unbounded(game, greedy.argmax(), "can earn without end")
    idles = mdp.idle.any(axis=1)
    return np.where(idles, mdp.idle.argmax(axis=1), mdp.towards(idles, mdp.safe))


def _unbounded(game: Game, state: Any, fault: str) -> InputError:
    return InputError(f"from state {game.states[state]!r}, play {fault}: give a gamma below 1")


def _tie(values: Floats) -> float:
    """Rounding grows with the values."""
    return TIE * max(1.0, float(np.abs(values).max(initial=0, where=np.isfinite(values))))


def _table_of(game: Game) -> MDP:
    mdp = getattr(game, "mdp", None)
    if isinstance(mdp, Untabulated):
        raise InputError(f"this game has no exact scores, because {mdp.reason}")
    if not isinstance(mdp, MDP):
        raise InputError(f"expected a game such as Sum21() or as_game(env), not {game!r}")
    return mdp
