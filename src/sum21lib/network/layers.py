"""The network's arrays, and the compiled loops that run and train it."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sum21lib.network.products import BLOCK_ROWS, NO_FLOOR, Matrix, Singles, add, index, multiply
from sum21lib.support.compiled import inlined, kernel

ACTIVATIONS = ("linear", "relu", "sigmoid")
LINEAR, RELU, SIGMOID = range(3)
END = -1
"""Ends a sparse example that is shorter than its row."""

_ZERO, _ONE = np.float32(0), np.float32(1)
_TINY = np.float32(1e-30)
"""Added to decaying averages: subnormal numbers are a hundred times slower on many processors."""

_shared = partial(kernel, forceinline=True)


class Network(NamedTuple):
    """`parameters` is the trained network. To resume training, store `moments` and `steps` too."""

    layers: NDArray[np.int64]
    """For each layer: inputs, units, place in `parameters`, place in `units`, activation."""
    parameters: Singles
    """Layer after layer: the [input, unit] weights, then the biases."""
    moments: Singles
    """[2, parameter]: Adam's two averages. Momentum keeps its last change in the first."""
    steps: NDArray[np.int64]
    """One number: how many steps Adam has taken."""
    gradient: Singles
    inputs: Singles
    units: Singles
    deltas: Singles
    transposed: Singles
    outputs: Singles
    """[example, unit]: the last layer's part of `units`."""


def create(
    sizes: Sequence[int],
    rng: np.random.Generator,
    *,
    hidden: str = "relu",
    output: str = "linear",
    rows: int = 1,
    glorot: bool = False,
) -> Network:
    """`sizes` runs from the inputs to the outputs. One call may take up to `rows` examples.

    ReLU layers start as in He et al. (2015), unless `glorot` asks for the smaller weights of Glorot
    and Bengio (2010), which other layers get and which are Keras's default.
    """
    layers, parameters, at, units_at = [], [], 0, 0
    activations = [hidden] * (len(sizes) - 2) + [output]
    for (inputs, units), activation in zip(pairwise(sizes), activations, strict=True):
        layers.append((inputs, units, at, units_at, ACTIVATIONS.index(activation)))
        limit = np.sqrt(6 / (inputs if activation == "relu" and not glorot else inputs + units))
        parameters += [rng.uniform(-limit, limit, inputs * units), np.zeros(units)]
        at += (inputs + 1) * units
        units_at += rows * units
    all_units = np.zeros(units_at, np.float32)
    return Network(
        layers=np.array(layers, np.int64),
        parameters=np.concatenate(parameters).astype(np.float32),
        moments=np.zeros((2, at), np.float32),
        steps=np.zeros(1, np.int64),
        gradient=np.zeros(at, np.float32),
        inputs=np.zeros(rows * sizes[0], np.float32),
        units=all_units,
        deltas=np.zeros_like(all_units),
        transposed=np.zeros(at, np.float32),
        outputs=all_units[-rows * sizes[-1] :].reshape(rows, -1),
    )


@_shared
def forward(net: Network, inputs: Singles) -> None:
    """Fill the first rows of `net.outputs` from a float32 [example, input] array."""
    _take(net, inputs)
    feed(net, 0, Matrix(net.inputs, inputs.shape[1], 1), len(inputs))


@_shared
def forward_sparse(net: Network, active: NDArray[np.int64]) -> None:
    """Each row lists the inputs that are 1, up to `END`. One that is listed twice is 2."""
    rows = len(active)
    if rows > len(net.outputs):
        raise ValueError("the inputs do not fit the network")
    inputs, width, _, _, activation = _layer(net, 0)
    for row in range(rows):
        for j in range(width):
            net.units[index(row * width + j)] = net.parameters[index(inputs * width + j)]
        for i in active[row]:
            if i == END:
                break
            add(net.units, row * width, net.parameters, i * width, width)
    _activate(net.units, rows * width, activation)
    feed(net, 1, Matrix(net.units, width, 1), rows)


@_shared
def backward(net: Network, inputs: Singles, targets: Singles) -> float:
    """Add the gradient of ½ Σ (output − target)², averaged over examples. Returns that loss."""
    _take(net, inputs)
    loss = _propagate(net, targets, len(inputs))
    _add_weight_gradient(net, 0, net.inputs, len(inputs))
    return loss


@_shared
def backward_sparse(net: Network, active: NDArray[np.int64], targets: Singles) -> float:
    loss = _propagate(net, targets, len(active))
    width = net.layers[0, 1]
    for row in range(len(active)):
        for i in active[row]:
            if i == END:
                break
            add(net.gradient, i * width, net.deltas, row * width, width)
    return loss


@_shared
def momentum_step(net: Network, rate: float, momentum: float) -> None:
    """Δw ← −η ∂E/∂w + α Δw (Rumelhart, Hinton and Williams, 1986). Clears the gradient."""
    eta, alpha = np.float32(rate), np.float32(momentum)
    w, gradient, change = net.parameters, net.gradient, net.moments[0]
    for i in range(len(w)):
        step = -eta * gradient[i] + alpha * change[i] + _TINY
        w[i] += step
        change[i], gradient[i] = step, 0


@_shared
def adam_step(net: Network, rate: float) -> None:
    """Kingma and Ba (2015), in the faster order of their section 2. Clears the gradient."""
    beta1, beta2, epsilon = np.float32(0.9), np.float32(0.999), np.float32(1e-8)
    net.steps[0] += 1
    t = float(net.steps[0])
    alpha = np.float32(rate * np.sqrt(1 - beta2**t) / (1 - beta1**t))
    w, gradient, first, second = net.parameters, net.gradient, net.moments[0], net.moments[1]
    for i in range(len(w)):
        g = gradient[i]
        m = beta1 * first[i] + (_ONE - beta1) * g + _TINY
        v = beta2 * second[i] + (_ONE - beta2) * g * g + _TINY
        w[i] -= alpha * m / (np.sqrt(v) + epsilon)
        first[i], second[i], gradient[i] = m, v, 0


@inlined
def _take(net: Network, inputs: Singles) -> None:
    rows, width = inputs.shape
    if rows > len(net.outputs) or width != net.layers[0, 0]:
        raise ValueError("the inputs do not fit the network")
    for row in range(rows):
        for i in range(width):
            net.inputs[index(row * width + i)] = inputs[row, i]


@inlined
def feed(net: Network, first: int, below: Matrix, rows: int) -> None:
    """y = f(b + x W) in every layer from `first` up. The caller sees to it that `below` fits."""
    # A whole block of rows takes less time than a part of one.
    padded = min(len(net.outputs), rows + -rows % BLOCK_ROWS)
    for layer in range(first, len(net.layers)):
        inputs, width, at, units_at, activation = _layer(net, layer)
        units, weights = net.units[units_at:], net.parameters[at:]
        biases, floor = (
            Matrix(weights[inputs * width :], 0, 1),
            _ZERO if activation == RELU else NO_FLOOR,
        )
        multiply(units, biases, below, weights, (padded, inputs, width), floor)
        if activation == SIGMOID:
            _activate(units, rows * width, activation)
        below = Matrix(units, width, 1)


@inlined
def _propagate(net: Network, targets: Singles, rows: int) -> float:
    """Find δ = ∂E/∂(weighted sum) in every layer, and all gradients but the first weights'."""
    last = len(net.layers) - 1
    _, width, _, units_at, _ = _layer(net, last)
    if rows > len(net.outputs) or targets.shape != (rows, width):
        raise ValueError("the targets do not fit the network")
    loss, share = 0.0, _ONE / np.float32(rows)
    for row in range(rows):
        for j in range(width):
            error = net.outputs[row, j] - targets[row, j]
            net.deltas[index(units_at + row * width + j)] = error * share
            loss += error * error
    for layer in range(last, -1, -1):
        inputs, width, at, units_at, activation = _layer(net, layer)
        for j in range(rows * width):
            net.deltas[index(units_at + j)] *= _slope(net.units[index(units_at + j)], activation)
        for row in range(rows):
            add(net.gradient, at + inputs * width, net.deltas, units_at + row * width, width)
        if layer > 0:
            _add_weight_gradient(net, layer, net.units[net.layers[layer - 1, 3] :], rows)
            _pass_down(net, layer, rows)
    return loss / (2 * rows)


@inlined
def _add_weight_gradient(net: Network, layer: int, below: Singles, rows: int) -> None:
    """∂E/∂W += xᵀ δ"""
    inputs, width, at, units_at, _ = _layer(net, layer)
    gradient, deltas, shape = net.gradient[at:], net.deltas[units_at:], (inputs, rows, width)
    multiply(
        gradient, Matrix(gradient, width, 1), Matrix(below, 1, inputs), deltas, shape, NO_FLOOR
    )


@inlined
def _pass_down(net: Network, layer: int, rows: int) -> None:
    """∂E/∂x = δ Wᵀ"""
    inputs, width, at, units_at, _ = _layer(net, layer)
    for j in range(width):
        for i in range(inputs):
            net.transposed[index(j * inputs + i)] = net.parameters[index(at + i * width + j)]
    below = net.deltas[net.layers[layer - 1, 3] :]
    for i in range(rows * inputs):
        below[i] = 0
    deltas, shape = Matrix(net.deltas[units_at:], width, 1), (rows, width, inputs)
    multiply(below, Matrix(below, inputs, 1), deltas, net.transposed, shape, NO_FLOOR)


@inlined
def _activate(units: Singles, count: int, activation: int) -> None:
    if activation == RELU:
        for j in range(count):
            units[j] = np.float32(0) if units[j] < 0 else units[j]  # NaN stays, and shows.
    elif activation == SIGMOID:
        for j in range(count):
            units[j] = _ONE / (_ONE + np.exp(-units[j]))


@inlined
def _slope(unit: np.float32, activation: int) -> np.float32:
    """The activation's derivative, from its value."""
    if activation == SIGMOID:
        return unit * (_ONE - unit)
    return _ONE if activation == LINEAR or unit > 0 else np.float32(0)


@inlined
def _layer(net: Network, layer: int) -> tuple[int, int, int, int, int]:
    row = net.layers[index(layer)]
    return row[0], row[1], row[2], row[3], row[4]
