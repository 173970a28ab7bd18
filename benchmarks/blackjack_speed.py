"""The network's speed per CPU second, beside PyTorch and scikit-learn.

pip install torch scikit-learn
python benchmarks/blackjack_speed.py
"""

import time
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from sklearn.neural_network import MLPRegressor
from threadpoolctl import threadpool_limits

from sum21lib import blackjack, network
from sum21lib.blackjack.loop import Batch, Deal, Rule, learn
from sum21lib.blackjack.player import Player

STUDY = blackjack.Settings("sum-dealer-aces", "study")
UPDATES = 4096


def seconds(work: Callable[[], object]) -> float:
    """The median of five runs, after one to warm up."""
    times = []
    for _ in range(6):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return float(np.median(times[1:]))


def record_decisions() -> tuple[np.ndarray, np.ndarray, float]:
    """Inputs and targets that a trained network meets, and how many there are to a hand."""
    rng = np.random.Generator(np.random.SFC64(0))
    player, batch = Player(STUDY, rng), Batch.empty(2 * UPDATES)
    player.net.parameters[:] = blackjack.train(STUDY.encoding, "study").parameters
    rule, hands = Rule(1, 0.0, 0.0, False, False, False, False), 0
    while batch.filled[0] < UPDATES:
        learn(player.net, player.encoding, player.dense, rule, Deal.empty(), batch, rng, 0, 1)
        hands += 1
    return batch.inputs[:UPDATES], batch.targets[:UPDATES], batch.filled[0] / hands


def study_recipe() -> None:
    active, targets, per_hand = record_decisions()
    inputs = np.eye(38, dtype=np.float32)[active[:, :2]].sum(axis=1)

    def first_weights() -> network.Network:
        return Player(STUDY, np.random.default_rng(0)).net

    def with_torch() -> np.ndarray:
        start = torch.tensor(first_weights().parameters).split([38 * 4, 4, 4 * 2, 2])
        w1, b1, w2, b2 = weights = [part.clone().requires_grad_() for part in start]
        descent = torch.optim.SGD(weights, lr=STUDY.rate, momentum=STUDY.momentum)
        for x, target in zip(torch.tensor(inputs), torch.tensor(targets), strict=True):
            output = torch.sigmoid(torch.sigmoid(x @ w1.view(38, 4) + b1) @ w2.view(4, 2) + b2)
            descent.zero_grad()
            ((output - target).square().sum() / 2).backward()
            descent.step()
        return torch.cat(weights).detach().numpy()

    net = first_weights()
    for row in range(UPDATES):
        network.forward_sparse(net, active[row : row + 1])
        network.backward_sparse(net, active[row : row + 1], targets[row : row + 1])
        network.momentum_step(net, STUDY.rate, STUDY.momentum)
    gap = np.abs(net.parameters - with_torch()).max()
    print(f"After {UPDATES:,} updates, no weight differs from PyTorch's by more than {gap:.0e}")

    regressor = MLPRegressor(  # Its outputs are always linear.
        hidden_layer_sizes=STUDY.hidden,
        activation="logistic",
        solver="sgd",
        alpha=0,
        batch_size=1,
        learning_rate_init=STUDY.rate,
        momentum=STUDY.momentum,
        nesterovs_momentum=False,
        shuffle=False,
        max_iter=1,
    )
    ours = STUDY.hands / seconds(partial(blackjack.train, STUDY.encoding, "study"))
    print(f"sum21, with dealing and scoring: {ours:,.0f} hands")
    peers = {"PyTorch": with_torch, "scikit-learn": partial(regressor.fit, inputs, targets)}
    for name, work in peers.items():
        theirs = UPDATES / per_hand / seconds(work)
        print(f"{name}, updates alone: {theirs:,.0f} hands; sum21 is {ours / theirs:.0f}× as fast")


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "Stochastic Optimizer")
    torch.set_num_threads(1)
    with threadpool_limits(1):
        study_recipe()
