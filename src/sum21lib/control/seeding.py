"""Seed the generators that a user's learner or environment holds.

One that the code makes for itself without a seed, as `default_rng()` does, is out of our reach.
"""

import inspect
import random
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from threading import RLock
from typing import Any

import numpy as np

from sum21lib.mdp import Game
from sum21lib.support import usercode
from sum21lib.support.seeds import restoring_global_generators

_lock = RLock()
"""`random` and `np.random` belong to the whole process, so its learners take turns."""


@contextmanager
def seeded(function: Any, seed: int) -> Iterator[None]:
    """Seed `random`, `np.random` and every generator that the function refers to."""
    with _lock, restoring_global_generators():
        seed_generators(usercode.reachable(function), seed)
        yield


def seed_generators(values: Iterable[Any], seed: int) -> None:
    """Seed `random`, `np.random` and the generators that are among these values."""
    entropy = random.Random(f"entropy {seed}").getrandbits
    for value in (random.random, np.random.rand, *values):
        _seed(_owner_of(value), entropy)


def seed_live(game: Game, seed: int) -> None:
    """Seed the generators that a live game holds. `seeded` sees to the global ones."""
    shared = [_owner_of(random.random), _owner_of(np.random.rand)]
    for name, part in game.live_parts().items():
        # By name, since an earlier run may have left further generators in the game.
        entropy = random.Random(f"game {seed} {name}").getrandbits
        for owner in map(_owner_of, usercode.reachable(part)):
            if not any(owner is each for each in shared):
                _seed(owner, entropy)


def _owner_of(part: Any) -> Any:
    return getattr(part, "__self__", part) if inspect.isroutine(part) else part


def _seed(owner: Any, entropy: Callable[[int], int]) -> None:
    if isinstance(owner, random.Random | np.random.RandomState):
        owner.seed(entropy(32))
    elif isinstance(owner, np.random.Generator):
        owner.bit_generator.state = type(owner.bit_generator)(entropy(64)).state
    for space in _spaces_of(owner):
        space.seed(entropy(32))


def _spaces_of(value: Any) -> list[Any]:
    """A space keeps a generator of its own, for `sample`."""
    for library in filter(None, map(sys.modules.get, ("gymnasium", "gym"))):
        if isinstance(value, getattr(library, "Space", ())):
            return [value]
        if isinstance(value, getattr(library, "Env", ())):
            spaces = [getattr(value, name, None) for name in ("action_space", "observation_space")]
            return [space for each in spaces for space in _spaces_of(each)]
    return []
