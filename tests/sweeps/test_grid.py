import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sum21lib import InputError, sweep
from sum21lib.sweeps.grid import axis_values


@pytest.mark.parametrize(
    ("given", "values"),
    [
        ("0:1:0.1", [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1]),
        ("1:4", [1, 2, 3, 4]),
        ("1, 2,4", [1, 2, 4]),
        ("1/4,1e3", [0.25, 1000]),
        (np.array([1, 2]), [1, 2]),
        ("focused,textbook", ["focused", "textbook"]),
    ],
)
def test_axes(given, values):
    assert axis_values("x", given) == values


@given(st.text("0123456789:,.-e/ nafi_", max_size=12))
def test_any_axis_text_gives_values_or_names_the_axis(text):
    try:
        assert axis_values("lam", text)
    except InputError as error:
        assert str(error).startswith("lam")


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"lam": "1:0:0.1"}, "lam: the range"),
        ({"lam": "0:1:0"}, "step above 0"),
        ({"lam": "0:1"}, "smaller step"),
        ({"lam": "0:2:0.5"}, "lam must be"),
        ({"lam": "0:1:1e-9"}, "limit"),
        ({"lam": "0,0.0"}, "twice"),
        ({"lam": []}, "empty"),
        ({"resume": True}, "use build_sweep"),
        ({"n": "1,2"}, "backward-sarsa does not use 'n'"),
        ({"lam": "0:1:0.001", "alpha": "0.001:1:0.001"}, "limit"),
        ({"episodes": 1e10, "seeds": 1000}, "limit"),
    ],
)
def test_a_bad_grid_is_refused(parameters, cause):
    with pytest.raises(InputError, match=cause):
        sweep("backward-sarsa", **parameters)
