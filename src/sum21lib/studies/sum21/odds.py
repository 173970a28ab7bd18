"""Exact facts about how dealt games go under a strategy."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from sum21lib.mdp import TERMINAL, Floats, Game
from sum21lib.mdp.values import action_values, state_values


@dataclass(frozen=True, eq=False)
class Odds:
    game: Game
    policy: ArrayLike
    """Actions, or their probabilities."""

    @cached_property
    def visits(self) -> Floats:
        """How often a game is in each state, on average."""
        return self.game.mdp.start @ self._visits_from

    @property
    def endings(self) -> tuple[float, float, float]:
        """The chances to win, to draw and to lose."""
        mdp = self.game.mdp
        last = self.visits[:, None, None] * self._outcomes * (mdp.next_state == TERMINAL)
        win, draw, lose = (float(last[mdp.reward == reward].sum()) for reward in (1, 0, -1))
        return win, draw, lose

    @property
    def repeats(self) -> float:
        """The share of all steps that are taken in a state where the game has been before."""
        first_visits = self.visits / self._visits_from.diagonal()
        return float(1 - first_visits.sum() / self.visits.sum())

    @property
    def q(self) -> Floats:
        """The value of each action if the strategy is followed afterwards."""
        mdp = self.game.mdp
        values = state_values(mdp, mdp.probabilities(self.policy))
        return action_values(mdp, values).reshape(*mdp.shape, -1)

    def ends_within(self, steps: int) -> float:
        going = self.game.mdp.start
        for _ in range(steps):
            going = going @ self._moves
        return float(1 - going.sum())

    @cached_property
    def _outcomes(self) -> Floats:
        """P(action, outcome | state)."""
        mdp = self.game.mdp
        return mdp.probabilities(self.policy)[..., None] * mdp.probability

    @cached_property
    def _moves(self) -> Floats:
        mdp = self.game.mdp
        moves = np.zeros((mdp.states, mdp.states + 1))
        np.add.at(moves, (np.arange(mdp.states)[:, None, None], mdp.next_state), self._outcomes)
        return moves[:, :TERMINAL]

    @cached_property
    def _visits_from(self) -> Floats:
        """The Markov chain's fundamental matrix."""
        return np.asarray(np.linalg.inv(np.eye(len(self._moves)) - self._moves), float)
