"""What training returns, scored against the exact solution."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from sum21lib.control.settings import Settings
from sum21lib.mdp import (
    Floats,
    Game,
    Ints,
    Strategy,
    episode_return,
    expected_return,
    never_ends,
    solve,
)
from sum21lib.support import checks
from sum21lib.support.seeds import Seeds

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

SCORES = ("expected_return", "regret", "wrong_cells", "mse")
SAMPLED = {"mean_reward": "rewards", "mean_steps": "steps"}
"""The means over training episodes, and the attributes that hold them for each checkpoint."""
BY_CHECKPOINT = ("checkpoints", "history", *SAMPLED.values())


class Learned(Strategy):
    """A table of action values, and the exact scores of its greedy policy."""

    settings: Settings
    checkpoints: Ints
    valued: bool
    """False if the learner gave only actions. `q` then marks them with 1, and `mse` is NaN."""
    __iter__: Callable[..., Iterator["Run"]]

    @property
    def exact(self) -> bool:
        """Whether there are scores, which need the game's table of outcomes."""
        return self.game.exact

    @cached_property
    def scores(self) -> dict[str, Any]:
        scores = score(self.game, self.q) | ({} if self.valued else {"mse": np.nan})
        if self.game.is_environment:
            scores["episode_return"] = self.episode_return
        if self.game.predicts:
            scores |= {"rms": self.rms, "mean_rms": self.mean_rms}
        return scores

    @property
    def rms(self) -> float:
        """The root of the mean squared error over the states in play."""
        return solve(self.game).mse(self.q) ** 0.5 if self.valued else np.nan

    @property
    def mean_rms(self) -> float:
        """Its mean over the checkpoints and the seeds."""
        return float(np.mean([run.curve_of("rms").mean() for run in self]))

    @property
    def mean_reward(self) -> float:
        """What a training episode earned, over the whole run."""
        return float(np.mean([np.average(run.rewards, weights=run.stretches) for run in self]))

    @property
    def mean_steps(self) -> float:
        """How long a training episode was, over the whole run."""
        return float(np.mean([np.average(run.steps, weights=run.stretches) for run in self]))

    def curves_of(self, score: str) -> Floats:
        """[seed, checkpoint]. A seed that has stopped keeps its last score."""
        sampled = score in SAMPLED
        return np.array(
            [run.curve_of(score)[run.places_of(self.checkpoints, sampled)] for run in self]
        )

    @cached_property
    def never_ends(self) -> bool:
        """Whether a dealt game may go on for ever under the policy."""
        return never_ends(self.game, self.policy)

    @property
    def expected_return(self) -> float:
        return self.scores["expected_return"]

    @property
    def regret(self) -> float:
        return self.scores["regret"]

    @property
    def wrong_cells(self) -> int:
        return self.scores["wrong_cells"]

    @property
    def mse(self) -> float:
        return self.scores["mse"]

    @property
    def title(self) -> str:
        if not self.exact:
            return f"{self.settings.title} on {self.game}"
        if self.game.predicts:
            return f"{self.settings.title}: RMS error {self.rms:.5f}"
        scores = f"regret {self.regret:.5f}, wrong cells {self.wrong_cells}"
        if self.game.is_environment:
            scores += f", episode return {self.episode_return:.5f}"
        return f"{self.settings.title}: {scores}{self.warning}"

    @property
    def warning(self) -> str:
        """Play that goes on for ever is worth a word, unless the best play does too."""
        odd = self.never_ends and not never_ends(self.game, solve(self.game).policy)
        return "; its policy never ends" if odd else ""

    def plot_curve(self, ax: "Axes | None" = None, score: str | None = None) -> "Axes":
        """By default the expected return, a prediction's RMS error, or else the sampled reward."""
        from sum21lib.present.plots import learning_curves

        exact = "rms" if self.game.predicts else "expected_return"
        default = exact if self.exact else "mean_reward"
        return learning_curves({self.settings.title: self}, ax, score or default)


@dataclass(frozen=True, eq=False, repr=False)
class Run(Learned):
    game: Game
    settings: Settings
    seed: int
    checkpoints: Ints
    history: Floats
    """The action values at each checkpoint."""
    visits: Floats
    rewards: Floats
    """The mean reward of the training episodes since the previous checkpoint."""
    steps: Floats
    """Their mean length."""
    valued: bool = True

    def __post_init__(self) -> None:
        vars(self)["q"] = self.history[-1]

    @property
    def stretches(self) -> Ints:
        """The number of episodes that lead up to each checkpoint."""
        return np.diff(self.checkpoints, prepend=0)

    def thinned(self, first: int = 0) -> Self:
        """With every other checkpoint and the last, since each costs an exact solution to score."""
        kept = [*range(first, len(self.checkpoints) - 1, 2), len(self.checkpoints) - 1]
        episodes = np.diff(self.checkpoints[kept], prepend=0)
        means: dict[str, Any] = {
            name: np.diff(np.cumsum(vars(self)[name] * self.stretches)[kept], prepend=0) / episodes
            for name in SAMPLED.values()
        }
        return replace(
            self, checkpoints=self.checkpoints[kept], history=self.history[kept], **means
        )

    def scored_on(self, game: Game) -> Self:
        """The same run, scored on the same game with another discount."""
        return self if game is self.game else replace(self, game=game)

    def places_of(self, episodes: Ints, sampled: bool = False) -> Ints:
        """The checkpoints that stand for these episodes.

        A table holds from its checkpoint on, whereas sampled rewards were earned before theirs.
        """
        if sampled:
            return np.searchsorted(self.checkpoints[:-1], episodes)
        return np.searchsorted(self.checkpoints[1:], episodes, side="right")

    def curve_of(self, score: str) -> Floats:
        """One score, or "mean_reward" or "mean_steps", at each checkpoint."""
        if score in SAMPLED:
            return vars(self)[SAMPLED[score]]
        best = solve(self.game)
        if score in ("mse", "rms"):  # They need no policy to be solved.
            errors = best.mse_of_each(self.history if self.valued else np.nan * self.history)
            return errors if score == "mse" else np.sqrt(errors)
        if score == "wrong_cells":
            return self._of_each_policy(lambda policy: policy[best.losses > 0].sum())
        if score == "episode_return":
            return self._of_each_policy(partial(episode_return, self.game))
        if score == "regret":
            return np.array([best.shortfall(value) for value in self._returns])
        checks.choice("score", score, [*SCORES, "episode_return", "rms", *SAMPLED])
        return self._returns.copy()

    @cached_property
    def _returns(self) -> Floats:
        return self._of_each_policy(partial(expected_return, self.game))

    def _of_each_policy(self, score: Callable[[Floats], float]) -> Floats:
        """Equal values are a coin toss, as in learning: an empty table earns no credit for 0."""
        ties, known = self.history == self.history.max(axis=-1, keepdims=True), {}
        for tied in ties:
            if tied.tobytes() not in known:
                known[tied.tobytes()] = score(tied / tied.sum(axis=-1, keepdims=True))
        return np.array([known[tied.tobytes()] for tied in ties])

    @property
    def curve(self) -> "pd.DataFrame":
        import pandas as pd

        run = {"method": self.settings.method.name, "seed": self.seed, "episodes": self.checkpoints}
        names: list[str] = []
        if self.exact and self.game.predicts:
            names = ["rms", "mse"]
        elif self.exact:
            names = [*SCORES, "episode_return"] if self.game.is_environment else [*SCORES]
        return pd.DataFrame(run | {name: self.curve_of(name) for name in [*names, *SAMPLED]})

    def __iter__(self) -> Iterator["Run"]:
        """One run stands wherever several can."""
        yield self


class Runs(Learned, Seeds[Run]):
    """Runs that differ in their seed alone. `q` is their mean, weighted by their visits."""

    def __init__(self, runs: Iterable[Run]) -> None:
        Seeds.__init__(self, runs)
        longest = max(self, key=lambda run: run.checkpoints[-1])
        self.game, self.settings = longest.game, longest.settings
        self.q, self.valued = longest.q, longest.valued
        # Plain learners may stop when they like, so the seeds need not share their checkpoints.
        stops = np.unique(np.concatenate([run.checkpoints for run in self]))
        self.checkpoints = stops[stops >= max(run.checkpoints[0] for run in self)]
        if len(self) > 1:  # Every seed counts alike where none has been.
            weights = self.each("visits") + 1e-9
            self.q = np.average(self.each("q"), axis=0, weights=weights)

    def each(self, score: str) -> Floats:
        """One attribute for each seed; if it is kept by checkpoint, at those of all the seeds."""
        if score not in BY_CHECKPOINT:
            return super().each(score)
        sampled = score in SAMPLED.values()
        return np.array(
            [getattr(run, score)[run.places_of(self.checkpoints, sampled)] for run in self]
        )

    def scored_on(self, game: Game) -> "Runs":
        return Runs(run.scored_on(game) for run in self)

    @property
    def curve(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.concat([run.curve for run in self], ignore_index=True)


def score(game: Game, q: Floats) -> dict[str, Any]:
    best, policy = solve(game), q.argmax(axis=-1)
    value = expected_return(game, policy)
    return {
        "expected_return": value,
        "regret": best.shortfall(value),
        "wrong_cells": best.wrong_cells(policy),
        "mse": best.mse(q),
    }
