"""The state of each learning method, made from a recipe."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sum21lib import network
from sum21lib.errors import InputError
from sum21lib.tetris.agents.ensembles import ENSEMBLE_SIZE, advance, ensemble_of
from sum21lib.tetris.agents.kinds import Agent, NetworkAgent, TableAgent
from sum21lib.tetris.agents.learning import (
    Batch,
    EpisodeTotals,
    Hyperparameters,
    Replay,
    learn_network,
    learn_table,
)
from sum21lib.tetris.agents.policies import NetworkPolicy, TablePolicy
from sum21lib.tetris.agents.recipes import Recipe
from sum21lib.tetris.agents.value_iteration import RIVALS, Backups, back_up, fit
from sum21lib.tetris.agents.workspace import NO_CAP, UserFunction, Workspace
from sum21lib.tetris.engine.features import CLASSIC, EXTENDED, FEATURES
from sum21lib.tetris.engine.game import TRAINING, Setup, Tetris
from sum21lib.tetris.engine.moves import MOVES, SLOTS
from sum21lib.tetris.engine.pieces import PIECE_COUNT
from sum21lib.tetris.engine.selection import Selection

GAMES_IN_STEP = 64
ROUNDS_PER_CALL = 200
LONGEST_EPISODE = 10_000
"""In pieces. A good agent would otherwise never finish its episodes."""
LEVEL_RATE = 0.01
_TYPICAL_SIZES = dict(zip(FEATURES, (5, 16, 8, 40, 15, 15, 15, 60, 2), strict=False))
"""As the engine stores them. The sizes of other features are measured."""


class Learner:
    recipe: Recipe
    parameters: NDArray[np.float32]
    """What is being learned."""
    arrays: dict[str, NDArray[Any]]
    """All that learning changes, and so all that a checkpoint needs."""
    played: dict[str, float]
    """For the learning curve: what has been played by the end of the latest part."""

    def learn(self, done: float, rounds: int) -> None:
        """Learn from `rounds` × GAMES_IN_STEP pieces, when this share of the run is done."""
        raise NotImplementedError

    def learn_part(self, part: int, parts: int) -> Iterator[float]:
        """Learn one of so many equal parts of the run. Now and then, yield the share done."""
        rounds = self.recipe.placements // GAMES_IN_STEP
        first, last = rounds * part // parts, rounds * (part + 1) // parts
        for start in range(first, last, ROUNDS_PER_CALL):
            self.learn(start / rounds, min(ROUNDS_PER_CALL, last - start))
            yield start / rounds
        self.played = {"placements": last * GAMES_IN_STEP}

    def agent(self, parameters: NDArray[np.float32], **origin: Any) -> Agent:
        raise NotImplementedError


class QLearner(Learner):
    def __init__(self, setup: Setup, recipe: Recipe) -> None:
        self.recipe, self.features = recipe, recipe.features
        self.games = setup.games(1 if recipe.episodes else GAMES_IN_STEP, recipe.seed, TRAINING)
        self.detail = max(self.features.detail, EXTENDED if recipe.danger_cost else CLASSIC)
        own = [UserFunction(function) for function in self.features.own.values()]
        self.workspace = Workspace(own, self.games, self.detail)
        rewards = recipe.piece_reward + np.array([0, *recipe.row_rewards])
        sizes = max(map(abs, recipe.row_rewards)) / 4, recipe.piece_reward, recipe.space_reward
        self.unit = 1 if recipe.normalise is False else max(map(abs, sizes)) or 1
        """Rewards are divided by this, to be near 1."""
        self.row_values = (rewards / self.unit).astype("f4")
        self.arrays = {"games": self.games.view(np.uint8)}

    def hyperparameters_at(self, done: float) -> Hyperparameters:
        """The horizon 1 / (1 − γ) grows by halfway, so that near goals are learned first."""
        recipe = self.recipe
        return Hyperparameters(
            gamma=1 - _glide(1 - recipe.first_gamma, 1 - recipe.gamma, done / 0.5),
            epsilon=_glide(recipe.epsilon, recipe.final_epsilon, done / recipe.epsilon_span),
            rate=recipe.rate * (1 - recipe.rate_decay * done),
            row_values=self.row_values,
            loss_value=recipe.loss_reward / self.unit,
            space_value=recipe.space_reward / self.unit,
            danger_value=-recipe.danger_cost / self.unit,
        )

    def learn(self, done: float, rounds: int) -> None:
        hyper = self.hyperparameters_at(done)
        for count in self.workspace.steps(rounds):
            self._learn(hyper, count)

    def _learn(self, hyper: Hyperparameters, rounds: int) -> None:
        raise NotImplementedError


class TableLearner(QLearner):
    """A feature has 40 entries, holes 60. The last one takes all larger values."""

    def __init__(self, setup: Setup, recipe: Recipe) -> None:
        super().__init__(setup, recipe)
        names, sample = self.features.names, _sample(setup, self.features)
        offsets, size = np.zeros((len(names), 256), np.int32), 1
        for at, (name, typical) in enumerate(
            zip(names, _sizes(self.features, sample), strict=True)
        ):
            if (sample[:, at] % 1).any() or sample[:, at].min() < 0 or typical > 255:
                raise InputError(f"a table needs whole numbers from 0 to 255, unlike {name}")
            entries = 60 if name == "holes" else 40
            offsets[at] = size * np.minimum(np.arange(256) // max(1, typical // 15), entries - 1)
            size *= entries
        # As if every piece earned this for ever, which draws play to untried entries.
        hope = (recipe.piece_reward + 0.6 * recipe.row_rewards[0]) / self.unit
        self.parameters = np.full(size, hope / (1 - recipe.gamma), np.float32)
        columns = self.features.columns
        self.policy = TablePolicy(columns, self.detail, self.parameters, offsets, self.row_values)
        self.visits = np.zeros(size, np.int64)
        self.last = np.zeros(GAMES_IN_STEP, np.int64), _zeros(GAMES_IN_STEP)
        self.arrays |= {"table": self.parameters, "visits": self.visits}
        self.arrays |= {"last_entries": self.last[0], "last_shaping": self.last[1]}

    def _learn(self, hyper: Hyperparameters, rounds: int) -> None:
        playing = self.games, self.workspace.moves
        learn_table(self.policy, self.visits, *self.last, *playing, hyper, rounds)

    def agent(self, parameters: NDArray[np.float32], **origin: Any) -> Agent:
        return TableAgent(self.features, parameters, self.policy.offsets, self.row_values, **origin)


class NetworkLearner(QLearner):
    def __init__(self, setup: Setup, recipe: Recipe) -> None:
        super().__init__(setup, recipe)
        known, rows = self.row_values * recipe.known_reward, recipe.batch
        self.policy = _new_policy(setup, recipe, self.detail, known, rows)
        net, size, inputs = self.policy.net, recipe.replay_size, self.policy.net.layers[0, 0]
        self.target = _new_policy(setup, recipe, 0, known, rows).net if recipe.target_every else net
        self.parameters = net.parameters
        self.replay = Replay(
            moves=_zeros(size, inputs),
            next_moves=_zeros(size, inputs),
            rewards=_zeros(size),
            goes_on=np.zeros(size, bool),
            counts=np.zeros(2, np.int64),
            level=np.zeros(1),
            last_moves=_zeros(len(self.games), inputs),
            last_shaping=_zeros(len(self.games)),
        )
        self.tally = EpisodeTotals(
            np.zeros(3, np.int64), LONGEST_EPISODE if recipe.episodes else NO_CAP
        )
        self.batch = Batch(
            *(
                np.zeros(recipe.batch, np.int64),
                _zeros(recipe.batch, inputs),
                _zeros(recipe.batch, 1),
            ),
            *(recipe.replay_every, recipe.target_every, recipe.off_policy),
            level_rate=LEVEL_RATE * recipe.normalise,
        )
        self.arrays |= {"parameters": net.parameters, "moments": net.moments, "steps": net.steps}
        self.arrays |= {"target": self.target.parameters, **self.replay._asdict()}

    def _learn(self, hyper: Hyperparameters, rounds: int) -> None:
        memory = self.target, self.replay, self.batch, self.tally
        learn_network(self.policy, *memory, self.games, self.workspace.moves, hyper, rounds)

    def agent(self, parameters: NDArray[np.float32], **origin: Any) -> Agent:
        return _network_agent(self.recipe, self.policy, parameters, origin)


class EpisodeLearner(NetworkLearner):
    """Plays one game after another, and counts its run in games."""

    def __init__(self, setup: Setup, recipe: Recipe) -> None:
        super().__init__(setup, recipe)
        self.arrays["tally"] = self.tally.totals

    def learn_part(self, part: int, parts: int) -> Iterator[float]:
        totals, episodes = self.tally.totals, self.recipe.episodes
        games_before, _, reward_before = totals.tolist()
        while (done := int(totals[0])) < episodes * (part + 1) // parts:
            # A user's feature is called between moves, so each call then makes only one.
            self.learn(done / episodes, 1 if self.features.own else LONGEST_EPISODE)
            if totals[0] > done:
                yield done / episodes
        games, pieces, reward = totals.tolist()
        per_episode = (reward - reward_before) / (games - games_before)
        self.played = {"placements": pieces, "episodes": games, "reward_per_episode": per_episode}


class ValueLearner(Learner):
    def __init__(self, setup: Setup, recipe: Recipe) -> None:
        if setup.rules != "research" or setup.hold:
            raise InputError("value-iteration needs independent pieces: research rules, no Hold")
        self.recipe, self.ensemble = (
            recipe,
            ensemble_of(setup.games(ENSEMBLE_SIZE, recipe.seed, TRAINING)),
        )
        detail, size = max(recipe.features.detail, CLASSIC), recipe.replay_size
        self.policy = _new_policy(setup, recipe, detail, _zeros(5), RIVALS * recipe.batch)
        inputs, net = self.policy.net.layers[0, 0], self.policy.net
        self.backups = Backups(_zeros(size, RIVALS, inputs), _zeros(size, RIVALS), np.zeros(1, int))
        self.parameters, self.rounds = net.parameters, np.zeros(1, int)
        self.arrays = {"parameters": net.parameters, "moments": net.moments, "steps": net.steps}
        self.arrays |= {"games": self.ensemble.games.view(np.uint8), "shares": self.ensemble.shares}
        self.arrays |= {"rounds": self.rounds, **self.backups._asdict()}

    def learn(self, done: float, rounds: int) -> None:
        recipe, policy, backups = self.recipe, self.policy, self.backups
        rng = np.random.default_rng([recipe.seed, TRAINING, self.rounds[0]])
        workspace, spare = np.zeros(2, MOVES), self.ensemble.games[:1].copy()
        for _ in range(rounds):
            advance(policy, self.ensemble, workspace[:1], self.rounds[0], 1, np.zeros(3))
            first = self.rounds[0] * GAMES_IN_STEP % ENSEMBLE_SIZE
            games = self.ensemble.games[first : first + GAMES_IN_STEP]
            back_up(policy, games, spare, workspace, backups, recipe.gamma)
            self.rounds += 1
            while policy.net.steps[0] < backups.added[0] // recipe.replay_every:
                picks = rng.integers(min(backups.added[0], recipe.replay_size), size=recipe.batch)
                fit(policy, backups, picks, recipe.rate * (1 - recipe.rate_decay * done))

    def agent(self, parameters: NDArray[np.float32], **origin: Any) -> Agent:
        return _network_agent(self.recipe, self.policy, parameters, origin)


def learner_for(method: str, setup: Setup, recipe: Recipe) -> Learner:
    if method == "dqn":
        return (EpisodeLearner if recipe.episodes else NetworkLearner)(setup, recipe)
    return (TableLearner if method == "q-learning" else ValueLearner)(setup, recipe)


def _new_policy(
    setup: Setup, recipe: Recipe, detail: int, row_values: Any, rows: int
) -> NetworkPolicy:
    features = recipe.features
    inputs = len(features.names) + PIECE_COUNT * setup.hold
    rng = np.random.default_rng([recipe.seed, TRAINING])
    is_raw = recipe.normalise is False
    net = network.create((inputs, *recipe.layers, 1), rng, rows=max(rows, SLOTS), glorot=is_raw)
    scales = features.units.astype("f4")
    if not is_raw:
        net.parameters[-recipe.layers[-1] - 1 :] *= 0.1  # Start with no strong opinions.
        scales = np.reciprocal(np.array(_sizes(features, _sample(setup, features)), np.float32))
    return NetworkPolicy(features.columns, detail, net, scales, row_values)


def _network_agent(
    recipe: Recipe, policy: NetworkPolicy, parameters: Any, origin: dict[str, Any]
) -> Agent:
    sizes = np.array([policy.net.layers[0, 0], *recipe.layers, 1], np.int32)
    arrays = sizes, parameters, policy.scales, policy.row_values
    return NetworkAgent(recipe.features, *arrays, **origin)


def _sample(setup: Setup, features: Selection) -> NDArray[np.float64]:
    """[move, feature] over a few random games, as the engine stores them."""
    rng, found = np.random.default_rng(0), []
    for seed in range(8):
        game = Tetris(setup.rules, setup.height, seed=seed)
        while not game.over:
            options = game.options(features)
            found.append(options.features / features.units)
            game.step(*options.actions[rng.integers(len(options.actions))])
    return np.concatenate(found)


def _sizes(features: Selection, sample: NDArray[Any]) -> list[float]:
    """Good play keeps features at about half of their size in random play."""
    measured = (np.sqrt(np.mean(np.square(sample), axis=0)) / 2).tolist()
    pairs = zip(features.names, measured, strict=True)
    return [_TYPICAL_SIZES.get(name, size or 1) for name, size in pairs]


def _glide(start: float, end: float, done: float) -> float:
    """By a steady factor; or in a straight line, if an end is 0."""
    done = min(1.0, done)
    return start * (end / start) ** done if start and end else start + (end - start) * done


def _zeros(*shape: int) -> NDArray[np.float32]:
    return np.zeros(shape, np.float32)
