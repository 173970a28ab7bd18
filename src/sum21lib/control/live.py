"""A game in Python that stands in for a `Simulator`: the compiled loop calls back to step it."""

from collections import abc
from ctypes import CFUNCTYPE, c_int64
from random import Random
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from sum21lib.control.simulator import Alias
from sum21lib.errors import InputError
from sum21lib.mdp import Floats
from sum21lib.mdp.game import Session
from sum21lib.support import usercode

RESET = -1


class LiveSimulator(NamedTuple):
    call: Any
    """Takes an action or RESET, and returns the next state."""
    outcome: Floats
    """The last step's reward, and whether it cut the episode short."""

    def begin(self, starts: Alias, rng: Generator) -> np.uint32:
        return np.uint32(self.call(RESET))

    def step(self, s: int, a: int, rng: Generator) -> tuple[np.uint32, float, bool]:
        after = np.uint32(self.call(int(a)))
        return after, self.outcome[0], self.outcome[1] != 0


def live(name: str, session: Session, errors: list[BaseException]) -> LiveSimulator:
    """Nothing can be raised through compiled code, so the caller must look in `errors`."""
    outcome, (reset, step) = np.zeros(2), session

    # A generator resumes inside its `try`. A function would meet Ctrl-C before entering one.
    def serve(slots: Any) -> abc.Generator[int, int, None]:
        state = 0
        try:
            while True:
                if (action := (yield state)) == RESET:
                    state = reset()
                else:
                    state, slots[0], slots[1] = step(action)
        except GeneratorExit:
            return
        except Exception as error:
            errors.append(InputError(f"{name} stopped at {usercode.blamed(error)}"))
            errors[0].__cause__ = error
        except BaseException as error:
            errors.append(error)
        slots[0], slots[1] = 0, 1
        while True:
            yield 0

    next(server := serve(outcome.data))
    return LiveSimulator(CFUNCTYPE(c_int64, c_int64)(server.send), outcome)


def stand_in(states: int) -> Session:
    """Random states to try a rule on, since a user's environment may remember every step."""
    chance = Random(0)

    def step(action: int) -> tuple[int, float, bool]:
        return states if chance.random() < 0.2 else chance.randrange(states), 1.0, False

    return Session(lambda: chance.randrange(states), step)
