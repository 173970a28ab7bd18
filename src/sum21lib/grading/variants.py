"""Rule sets of like difficulty for instructors to hand out, and their files."""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import islice, product, tee
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from sum21lib.errors import InputError
from sum21lib.games.sum21 import HIT, RULES, STICK, Sum21
from sum21lib.mdp import Floats, Game, solve
from sum21lib.support import checks
from sum21lib.support.reading import read_yaml, spelt, typed

FORMAT = 1
MAX_VARIANTS = 400
SMALLEST_GAP = 0.002
"""The least difference between a cell's two action values. In the standard game it is 0.0022."""
MIN_DIFFERENCES = (10, 5, 2)
"""In how many shared cells any two optimal strategies differ. The first limit is used up after
about 90 variants, and the second after about 250."""
CELLS, STICK_REGRET, RANDOM_REGRET = (140, 320), (0.015, 0.04), (0.15, 0.22)
"""What makes games alike. The standard game has 210 cells, 0.018 and 0.164."""


def make_variants(count: int = 30, seed: int = 0) -> list[Sum21]:
    """A larger count with the same seed begins with the same games."""
    return list(islice(fresh_variants(seed), checks.whole("count", count, 1, MAX_VARIANTS)))


def fresh_variants(seed: int, taken: Iterable[Sum21] = ()) -> Iterator[Sum21]:
    """Games whose optimal strategies differ from each other's, the standard one and `taken`."""
    known = np.array([_padded_policy(game) for game in (Sum21(), *taken)])
    fair = ((x, _padded_policy(x)) for x in _candidates(checks.seed(seed)) if _is_fair(x))
    for fewest, candidates in zip(MIN_DIFFERENCES, tee(fair, len(MIN_DIFFERENCES)), strict=True):
        for game, policy in candidates:
            if np.count_nonzero(known * policy < 0, axis=(1, 2)).min() >= fewest:
                known = np.concatenate([known, [policy]])
                yield game


def smallest_gap(q: Floats) -> float:
    return float(np.abs(q[..., HIT] - q[..., STICK]).min())


@lru_cache(maxsize=32)
def random_regret(game: Game) -> float:
    """What choosing an action at random in every cell loses."""
    return solve(game).regret(game.available / game.available.sum(-1, keepdims=True))


def stick_regret(game: Sum21) -> float:
    """What sticking in every cell loses."""
    return solve(game).regret(game.baseline.policy)


def variant_text(game: Sum21) -> str:
    return f"format: {FORMAT}\n" + "".join(f"{x}: {spelt(getattr(game, x))}\n" for x in RULES)


def load_variant(path: str | PathLike[str]) -> Sum21:
    content = read_yaml(Path(path))
    try:
        if "format" not in content:
            raise InputError(f"a variant's file needs the line format: {FORMAT}")
        if (version := typed(content.pop("format"))) != FORMAT:
            raise InputError(f"this release reads format {FORMAT}, not {version!r}")
        checks.known_names(content, RULES, "rule")
        if missing := [name for name in RULES if name not in content]:
            raise InputError(f"a variant gives all four rules, but this lacks {', '.join(missing)}")
        return game_from(content)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def game_from(rules: Mapping[str, Any]) -> Sum21:
    """The game for rules as people type them, such as 1/3 or 0,25."""
    return Sum21(**{name: typed(str(value).replace(",", ".")) for name, value in rules.items()})


def _candidates(seed: int) -> Iterator[Sum21]:
    """In an order that the seed fixes. Other reds and margins hardly ever give a fair game."""
    sizes = [
        (cards, sums)
        for cards in range(7, 14)
        for sums in range(cards + 4, 7 * cards // 2)
        if CELLS[0] <= cards * sums <= CELLS[1]
    ]
    rules = list(product(sizes, range(25, 49), range(3, 11)))
    for index in np.random.default_rng(seed).permutation(len(rules)):
        (cards, sums), red, margin = rules[index]
        yield Sum21(cards, red / 100, sums, sums - margin)


def _is_fair(game: Sum21) -> bool:
    return (
        smallest_gap(solve(game).q) >= SMALLEST_GAP
        and STICK_REGRET[0] <= stick_regret(game) <= STICK_REGRET[1]
        and RANDOM_REGRET[0] <= random_regret(game) <= RANDOM_REGRET[1]
    )


def _padded_policy(game: Sum21) -> np.ndarray:
    """1 hits and −1 sticks, in a table that is large enough for any game."""
    q, policy = solve(game).q, np.zeros((20, 60), np.int8)
    policy[: q.shape[0], : q.shape[1]] = np.where(q[..., HIT] > q[..., STICK], 1, -1)
    return policy
