"""Score someone's strategy against the exact optimum."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sum21lib.errors import InputError
from sum21lib.games.catalogue import find_game
from sum21lib.games.sum21 import HIT, STICK, Sum21
from sum21lib.games.tables.arrays import PADDINGS
from sum21lib.games.tables.cells import NotATable, ReadOptions, stated_rules
from sum21lib.games.tables.parts import Part, parts_of
from sum21lib.games.tables.reading import StrategyTable, only_table
from sum21lib.games.tables.writing import rules_in_words
from sum21lib.grading.suspects import suspect, wrong_games
from sum21lib.grading.variants import game_from, random_regret, stick_regret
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
from sum21lib.mdp.solving import episode_return_in_words
from sum21lib.support import checks
from sum21lib.support.reading import typed
from sum21lib.support.settings import values_of

SWAPPED = "it is far closer to the best strategy with hit and stick swapped"
UNIFORM = "it makes the same choice in every cell"
"""The feedback looks for these two notes in saved marks, so they must not change."""
ASK_FOR_GAME = "if it is for a game other than Sum21, give --env (in Python, game)"
LARGEST_RETURN = 1.001
CLEAR_AGREEMENT = 0.3

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class Grade:
    game: Game
    policy: Ints
    q: Floats | None
    expected_return: float
    episode_return: float | None
    """For an environment: undiscounted, and within its time limit."""
    regret: float
    wrong_cells: int
    score: float | None
    """100 is the optimum and 0 a random action in every cell. None where the two are the same."""
    costs: Floats
    """What each cell's action loses against the best one, with best play afterwards."""
    mse: float | None
    likely_rule: str | None
    """The common wrong rule that the table fits clearly better than the right ones."""
    evidence: str | None
    notes: list[str]

    @property
    def mistakes(self) -> list[dict[str, Any]]:
        """The wrong cells, the costliest first."""
        game, wrong = self.game, []
        for cell in map(tuple, np.argwhere(self.costs).tolist()):
            state = game.state_at(cell)
            where = state._asdict() if isinstance(game, Sum21) else {"state": state}
            action = game.action_names[self.policy[cell]]
            wrong.append(where | {"action": action, "cost": float(self.costs[cell])})
        return sorted(wrong, key=lambda cell: -cell["cost"])

    @property
    def title(self) -> str:
        if self.game.predicts and self.mse is not None:
            return f"root mean squared error {self.mse**0.5:.6f}"
        return (
            f"expected return {self.expected_return:.6f}, regret {self.regret:.6f}, "
            f"wrong cells {self.wrong_cells} of {self.game.in_play.sum()}"
        )

    def as_dict(self) -> dict[str, Any]:
        """What `sum21 grade --json` prints."""
        game, fields = self.game, vars(self).copy()
        del fields["game"]
        if not game.is_environment:
            del fields["episode_return"]
        if not isinstance(game, Sum21):
            fields = {"game": game.name, "gamma": game.mdp.gamma} | fields
        return values_of(game) | fields | {"mistakes": self.mistakes}

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        from sum21lib.present.policies import strategy_heatmap

        return strategy_heatmap(self.game, self.policy, ax, q=self.q, title=self.title.capitalize())

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        from sum21lib.present.style import preview

        return preview(self.plot)

    def __str__(self) -> str:
        gamma = self.game.mdp.gamma
        lines = [f"{self.title}, with gamma {gamma:g}" if gamma < 1 else self.title]
        if self.episode_return is not None:
            lines.append(episode_return_in_words(self.game, self.episode_return))
        if self.likely_rule:
            lines.append(f"likely wrong rule: {self.likely_rule} ({self.evidence})")
        return "\n".join([*lines, *(f"note: {note}" for note in self.notes)])

    def __repr__(self) -> str:
        return f"<Grade: {self}>"


def grade(
    source: Any,
    game: Any = None,
    *,
    gamma: float | None = None,
    hit_is: int | None = None,
    padding: str | None = None,
) -> Grade:
    """Grade a file, an array, a dictionary, a DataFrame, or a result of `train` or `solve`.

    `game` is any that can be solved, or its name, and `gamma` its discount. Where a table for
    Sum21 does not show it, `hit_is` is the number or index that means hit, and `padding` says
    whether a spare row or column lies at the "start" or at the "end".
    """
    if isinstance(source, Strategy):
        if not isinstance(source.game, Sum21):
            game = source.game if game is None else game
        source = values_of(source.game) | {"policy": source.policy, "q": source.q}
    options = read_options(game, hit_is, padding, gamma)
    path = Path(source) if isinstance(source, str | PathLike) else None
    try:
        table = _table(parts_of(path or source, options.game), options, chosen=game is not None)
    except InputError as error:
        error.args = (f"{path}: {error}" if path else str(error),)
        raise
    return scored(table)


def _table(parts: list[Part], options: ReadOptions, chosen: bool) -> StrategyTable:
    """`chosen` says whether the user named the game. If not, the file may state Sum21's rules."""
    captions = parts[0].captions
    if not isinstance(options.game, Sum21):
        table = only_table(parts, options)
        table.notes.extend(stated_otherwise(captions, options.game))
        return table
    stated = stated_game(captions, options.game)
    if chosen and stated != options.game:
        raise InputError(f"it is for other rules than those given: {rules_in_words(stated)}")
    try:
        table = only_table(parts, options._replace(game=stated))
    except NotATable as error:
        raise error if chosen else NotATable(f"{error}; {ASK_FOR_GAME}") from None
    if stated != options.game:
        table.notes.insert(0, f"graded by the rules that it states: {rules_in_words(stated)}")
    return table


def read_options(
    game: Any, hit_is: int | None, padding: str | None, gamma: float | None = None
) -> ReadOptions:
    game = find_game(game)
    if gamma is not None:
        game = game.discounted(checks.real("gamma", gamma, 0, 1))
        if game.mdp.gamma != gamma:
            raise InputError(f"{game.name} is graded as it is played, without a discount")
    if not isinstance(game, Sum21):
        solve(game)  # A game without exact scores is the marker's fault, and no file's.
        if hit_is is not None or padding is not None:
            raise InputError(f"hit_is and padding are for Sum21, and not for {game.name}")
    return ReadOptions(
        game,
        None if hit_is is None else checks.whole("hit_is", hit_is, 0, HIT),
        None if padding is None else checks.choice("padding", padding, PADDINGS),
    )


def stated_otherwise(captions: str, game: Game) -> list[str]:
    """Notes on the game and the discount that a file states, as our own JSON does."""
    notes = []
    if not isinstance(game, Sum21):
        for name, used in (("game", game.name), ("gamma", float(game.mdp.gamma))):
            found = re.search(rf"^{name}=(.+)", captions, re.MULTILINE)
            if found and typed(found[1]) != used:
                notes.append(f"it states the {name} {found[1]:.40}, but was graded with {used}")
    return notes


def stated_game(captions: str, otherwise: Sum21) -> Sum21:
    rules = stated_rules(captions)
    return game_from(values_of(otherwise) | rules) if rules else otherwise


def score_of(game: Game, regret: float) -> float | None:
    at_stake = random_regret(game)
    return 100 * (1 - regret / at_stake) if 1e-9 < at_stake < np.inf else None


def stick_score(game: Sum21) -> float | None:
    """What a student gets for learning nothing."""
    return score_of(game, stick_regret(game))


def hits_found(game: Game, policy: Ints) -> float:
    """Of the cells in which hitting is best, the percentage in which the strategy hits."""
    found = policy[solve(game).policy == HIT]
    return 100 * float(found.mean()) if found.size else 100.0


def agreement(table: StrategyTable) -> float:
    """From 1 for the best strategy to −1 for its opposite. Each cell counts by what is at stake.

    Close calls are noise, but any learner soon knows to stick on the highest sums.
    """
    best, q = solve(table.game).q, table.q
    gaps = best[..., HIT] - best[..., STICK]
    choices = 2 * table.policy - 1
    if q is not None:
        choices = choices * (q[..., HIT] != q[..., STICK])
    at_stake = np.abs(choices * gaps).sum()
    return float((choices * gaps).sum() / at_stake) if at_stake else 0.0


def scored(table: StrategyTable) -> Grade:
    game, policy, q = table.game, table.policy, table.q
    best, value = solve(game), expected_return(game, policy)
    costs, notes, found = best.costs(policy), list(table.notes), None
    wrong, regret = int(np.count_nonzero(costs)), best.shortfall(value)
    if isinstance(game, Sum21):
        found = suspect(policy, q, wrong_games(game))
        notes += _amiss_in_sum21(table, wrong)
    elif never_ends(game, policy):
        notes.append("under this policy an episode may never end by itself")
    return Grade(
        game,
        policy,
        q,
        expected_return=value,
        episode_return=episode_return(game, policy) if game.is_environment else None,
        regret=regret,
        wrong_cells=wrong,
        score=score_of(game, regret),
        costs=costs,
        mse=None if q is None else best.mse(q),
        likely_rule=found.rule if found else None,
        evidence=found.evidence if found else None,
        notes=notes,
    )


def _amiss_in_sum21(table: StrategyTable, wrong: int) -> Iterator[str]:
    policy, q = table.policy, table.q
    if agreement(table) < -CLEAR_AGREEMENT:
        yield SWAPPED
    if wrong and not np.ptp(policy):
        yield UNIFORM
    if q is not None and (largest := q.flat[np.abs(q).argmax()]) ** 2 > LARGEST_RETURN**2:
        yield (
            f"its values reach {largest:.3g}, and values outside −1 to 1 cannot come from a "
            "correct learner, unless it approximates them or has barely visited a cell"
        )
