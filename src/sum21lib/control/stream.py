"""NumPy's SFC64 generator, written out so that compiled loops need no call for each draw."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class SFC64(NamedTuple):
    """Gives the numbers of `Generator(SFC64(seed)).random()`."""

    state: NDArray[np.uint64]

    @classmethod
    def of(cls, seed: int) -> "SFC64":
        return cls(np.random.SFC64(seed).state["state"]["state"].copy())

    def random(self) -> float:
        state, u = self.state, np.uint64
        a, b, c, counter = state[0], state[1], state[2], state[3]
        drawn = a + b + counter
        state[0], state[1] = b ^ (b >> u(11)), c + (c << u(3))
        state[2], state[3] = ((c << u(24)) | (c >> u(40))) + drawn, counter + u(1)
        return np.int64(drawn >> u(11)) * 2.0**-53
