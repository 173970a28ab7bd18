"""The random draws of the compiled loop."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sum21lib.control.simulator import Alias
from sum21lib.control.stream import SFC64


@given(st.lists(st.integers(0, 1000), min_size=1, max_size=30).filter(any))
def test_alias_table_holds_the_weights(weights):
    keep, other = (part[0] for part in Alias.of(np.array([weights])))
    keep = np.minimum(keep, 1)
    chances = keep + np.bincount(other, 1 - keep, len(weights))
    np.testing.assert_allclose(chances / len(weights), np.divide(weights, sum(weights)), atol=1e-12)


def test_the_compiled_stream_is_numpys():
    stream = SFC64.of(7)
    with np.errstate(over="ignore"):
        drawn = [stream.random() for _ in range(100)]
    assert drawn == np.random.Generator(np.random.SFC64(7)).random(100).tolist()
