"""One small multilayer network, trained by backpropagation on the squared error.

Python and other compiled loops call it alike:

    net = create((9, 64, 64, 32, 1), rng, hidden="relu", output="linear", rows=256)
    forward(net, inputs)                # float32 [example, 9] → net.outputs[example, 0]
    backward(net, inputs, targets)      # after `forward` on the same inputs
    adam_step(net, 0.001)

The `_sparse` functions take each example as the numbers of its active inputs instead.
"""

from sum21lib.network.layers import (
    ACTIVATIONS,
    END,
    Network,
    adam_step,
    backward,
    backward_sparse,
    create,
    forward,
    forward_sparse,
    momentum_step,
)
from sum21lib.network.products import Singles

__all__ = [
    "ACTIVATIONS",
    "END",
    "Network",
    "Singles",
    "adam_step",
    "backward",
    "backward_sparse",
    "create",
    "forward",
    "forward_sparse",
    "momentum_step",
]
