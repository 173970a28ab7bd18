import os
import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sum21lib import network

FUNCTIONS = {
    "linear": lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
}
activations = st.sampled_from(network.ACTIVATIONS)
# These widths and heights reach every size of block in the matrix product.
shapes = st.lists(st.sampled_from([1, 2, 4, 7, 16, 21, 37]), min_size=2, max_size=5)


def textbook(parameters, sizes, hidden, output, x):
    """The same network in float64."""
    for layer, (inputs, units) in enumerate(pairwise(sizes), 2):
        block, parameters = np.split(parameters, [(inputs + 1) * units])
        x = x @ block[:-units].reshape(inputs, units) + block[-units:]
        x = FUNCTIONS[output if layer == len(sizes) else hidden](x)
    return x


def predict(forward, net, inputs):
    forward(net, inputs)
    return net.outputs[: len(inputs)].copy()


def example(sizes, hidden, output, rows):
    rng = np.random.default_rng(0)
    net = network.create(sizes, rng, hidden=hidden, output=output, rows=rows + 2)
    net.parameters[:] += rng.normal(0, 0.1, len(net.parameters))
    inputs = rng.normal(size=(rows, sizes[0])).astype(np.float32)
    return net, inputs, rng.random((rows, sizes[-1]), np.float32), rng


@given(shapes, activations, activations, st.integers(1, 9))
def test_outputs_loss_and_gradient_match_numerical_ones(sizes, hidden, output, rows):
    net, inputs, targets, rng = example(sizes, hidden, output, rows)
    at = net.parameters.astype(float)

    def loss(parameters):
        return (
            ((textbook(parameters, sizes, hidden, output, inputs) - targets) ** 2).sum() / rows / 2
        )

    expected = textbook(at, sizes, hidden, output, inputs)
    np.testing.assert_allclose(
        predict(network.forward, net, inputs), expected, rtol=1e-4, atol=1e-5
    )
    assert network.backward(net, inputs, targets) == pytest.approx(loss(at), rel=1e-4)
    for i in rng.permutation(len(at))[:60]:
        nudge = 1e-7 * (np.arange(len(at)) == i)
        slope = (loss(at + nudge) - loss(at - nudge)) / 2e-7
        assert net.gradient[i] == pytest.approx(slope, rel=1e-3, abs=1e-5)


@given(shapes, activations, activations, st.integers(1, 9))
def test_sparse_inputs_act_as_their_counts(sizes, hidden, output, rows):
    net, _, targets, rng = example(sizes, hidden, output, rows)
    active = rng.integers(sizes[0], size=(rows, 4))
    counts = np.zeros((rows, sizes[0]), np.float32)
    for row, length in enumerate(rng.integers(5, size=rows)):
        active[row, length : length + 1] = network.END
        np.add.at(counts[row], active[row, :length], 1)
    outputs = predict(network.forward, net, counts)
    network.backward(net, counts, targets)
    gradient = net.gradient.copy()
    net.gradient[:] = 0
    np.testing.assert_allclose(
        predict(network.forward_sparse, net, active), outputs, rtol=1e-4, atol=1e-5
    )
    network.backward_sparse(net, active, targets)
    np.testing.assert_allclose(net.gradient, gradient, rtol=1e-3, atol=1e-4)


def test_momentum_follows_its_equation():
    net, *_, rng = example((3, 5, 2), "sigmoid", "sigmoid", 1)
    weights, change = net.parameters.astype(float), 0
    for gradient in rng.normal(size=(5, len(weights))):
        net.gradient[:] += gradient
        network.momentum_step(net, 0.3, 0.6)
        change = -0.3 * gradient + 0.6 * change
        weights += change
    np.testing.assert_allclose(net.parameters, weights, atol=1e-5)


def test_adam_follows_its_equations():
    net, *_, rng = example((3, 5, 2), "relu", "linear", 1)
    weights, m, v = net.parameters.astype(float), 0, 0
    for t, gradient in enumerate(rng.normal(size=(5, len(weights))), 1):
        net.gradient[:] += gradient
        network.adam_step(net, 0.01)
        m, v = 0.9 * m + 0.1 * gradient, 0.999 * v + 0.001 * gradient**2
        weights -= 0.01 * m / (1 - 0.9**t) / (np.sqrt(v / (1 - 0.999**t)) + 1e-8)
    np.testing.assert_allclose(net.parameters, weights, atol=1e-5)


def test_idle_averages_never_turn_subnormal():
    net, *_ = example((3, 2), "relu", "linear", 1)
    net.gradient[:] = 1
    for _ in range(1200):
        network.adam_step(net, 0.001)
    assert net.moments.min() > np.finfo(np.float32).tiny


def test_relu_does_not_hide_divergence():
    net, inputs, *_ = example((3, 16, 1), "relu", "linear", 4)
    net.parameters[0] = np.nan
    assert np.isnan(predict(network.forward, net, inputs)).all()
    assert np.isnan(predict(network.forward_sparse, net, np.zeros((4, 1), np.int64))).all()


def test_arrays_that_do_not_fit_are_refused():
    net, inputs, targets, _ = example((3, 4, 2), "relu", "linear", 2)
    for shape in (5, 3), (2, 4):
        with pytest.raises(ValueError, match="inputs do not fit"):
            network.forward(net, np.zeros(shape, np.float32))
    with pytest.raises(ValueError, match="targets do not fit"):
        network.backward(net, inputs, targets[:1])


def test_it_runs_uncompiled_to_the_same_numbers():
    script = """
import numpy as np
from sum21lib.network import *
net = create((9, 8, 1), np.random.default_rng(0), rows=5)
inputs, targets = np.eye(5, 9, dtype="f4"), np.ones((5, 1), "f4")
forward(net, inputs), backward(net, inputs, targets), adam_step(net, 0.1)
active = np.arange(5)[:, None]
forward_sparse(net, active), backward_sparse(net, active, targets), momentum_step(net, 0.1, 0.5)
"""
    plain = subprocess.check_output(
        [sys.executable, "-c", script + "print(*net.parameters)"],
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
    )
    exec(script, compiled := {})
    assert compiled["net"].parameters == pytest.approx(np.array(plain.split(), float), abs=1e-5)
