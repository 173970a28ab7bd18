"""Tabular methods, ours or a user's, on Sum21 or any other game, as an experiment to sweep."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext
from functools import lru_cache, partial
from itertools import islice, product
from threading import Lock
from typing import Any

from sum21lib.control.methods import METHODS, Method, find_method
from sum21lib.control.results import Run
from sum21lib.control.settings import Settings, parameters_of
from sum21lib.control.training import prepare, train
from sum21lib.errors import InputError
from sum21lib.games.catalogue import GAMES, find_game
from sum21lib.games.sum21 import Sum21
from sum21lib.mdp import Game, solve
from sum21lib.present.words import listed
from sum21lib.support import checks, usercode
from sum21lib.support.cache import is_exact
from sum21lib.support.settings import declared, values_of
from sum21lib.sweeps.experiments import SCORED_GAMMA, Experiment, Measured
from sum21lib.sweeps.grid import MAX_POINTS, Point, axis_values

# Whether lower is better. The first of a game's scores is its main one.
CONTROL = {"regret": True, "expected_return": False, "wrong_cells": True, "mse": True}
PREDICTION = {"rms": True, "mean_rms": True, "mse": True}
EPISODE = {"episode_return": False}
SAMPLED = {"mean_reward": False, "mean_steps": True}


def of_methods(methods: list[Any], env: Any, parameters: Point) -> tuple[Experiment, Point]:
    """The experiment, and the sweep's parameters with the methods as one more."""
    named = _by_name(methods)
    used = [*dict.fromkeys(name for each in named.values() for name in parameters_of(each))]
    gamma_only_scores = "gamma" in parameters and "gamma" not in used
    if gamma_only_scores:
        used.append("gamma")
    rules = [name for name in parameters if name not in used]
    ours = GAMES.get(env or "sum21") if isinstance(env, str | None) else None
    for name in rules if ours else declared(Settings).keys() & rules:
        try:
            checks.choice("parameter", name, [*used, *declared(ours), "policy"])
        except InputError as error:
            lack = f"{listed(named)} {'do' if methods[1:] else 'does'} not use"
            raise InputError(str(error).replace("unknown parameter", lack)) from None

    runner = _MethodRunner(named, env, rules)
    game = runner.game({name: axis_values(name, parameters[name])[0] for name in rules})
    gamma = runner.common_discount(parameters)
    if gamma_only_scores and axis_values("gamma", parameters["gamma"]) != [gamma]:
        raise InputError(
            f"gamma is no parameter of {listed(named)}, so it can only set the discount of the "
            "scores; for that, give a single value, and a game that is scored with a discount"
        )
    found = {name: find_method(each) for name, each in named.items()}
    scores = _scores_of(game)
    titles = [method.title for method in found.values()]
    title = listed(
        name if titles.count(each.title) > 1 else each.title for name, each in found.items()
    )
    # A notebook can find a method or a game by its name alone.
    by_name = all(isinstance(each, str | None) for each in (env, *methods))
    return Experiment(
        title=f"{title} on {game.name}" if env else title,
        parameters=("method", *used, *rules),
        check=partial(runner.check, gamma),
        measure=runner.measure,
        notebook="any_method" if by_name else None,
        budget="episodes",
        score=next(iter(scores)),
        lower_is_better=next(iter(scores.values())),
        other_scores=scores,
        key=runner.key,
    ), {"method": [*named]} | parameters


def game_and_settings(method: Any, env: Any, values: Mapping[str, Any]) -> tuple[Game, Point]:
    """Those of the values that a method takes are its settings; the rest describe the game."""
    own = {*parameters_of(method), *declared(Settings)}
    game = find_game(env, **{name: values[name] for name in values if name not in own})
    return game, {name: values[name] for name in values if name in own}


def measured(run: Run, curve: bool = True, *, gamma: float | None = None) -> Measured:
    """With `gamma`, the run is scored at that discount, whichever it learned with."""
    if gamma is not None:
        run = run.scored_on(run.game.discounted(gamma))
    scores = (run.scores if run.exact else {}) | {name: getattr(run, name) for name in SAMPLED}
    if run.settings.method.plain:  # It may play another number than it was asked to.
        scores["episodes_played"] = int(run.checkpoints[-1])
    if not curve:
        return Measured(scores)
    if run.settings.every is None:  # Each is solved exactly, and four to a decade draw the curve.
        run = run.thinned(first=(len(run.checkpoints) - 1) % 2)
    names = [name for name in _scores_of(run.game) if name != "mean_rms"]
    return Measured(scores, run.checkpoints.tolist(), {n: run.curve_of(n).tolist() for n in names})


class _MethodRunner:
    """Checks and runs the points. `rules` are the parameters that describe the game."""

    def __init__(self, methods: dict[str, Any], env: Any, rules: list[str]) -> None:
        self._env, self._rules = env, rules
        self._found = {name: find_method(each) for name, each in methods.items()}
        self._keys = {name: method.key for name, method in self._found.items()}
        # A game takes longer to make and to solve than a short run takes.
        self._games: Callable[[str], list[Game]] = lru_cache(8)(lambda arguments: [])
        self._lock = Lock()

    def game(self, point: Point) -> Game:
        arguments = {name: point[name] for name in self._rules}
        made = self._games(repr(arguments))
        if not made:
            made.append(find_game(self._env, **arguments))
        return made[0]

    def common_discount(self, parameters: Point) -> float | None:
        """The discount that scores every point; None if all are known to learn with that one."""
        values = {name: axis_values(name, parameters[name]) for name in self._rules}
        if not usercode.names_code(self._env):  # No argument of another game sets its discount.
            values = {name: each[:1] for name, each in values.items()}
        games, used = {}, set()
        for arguments in islice(product(*values.values()), MAX_POINTS):
            game = self.game(dict(zip(values, arguments, strict=True)))
            games[game.mdp.gamma] = game
            for method in self._found.values():
                used |= _discounts_of(method, game, parameters)
        game = games[max(games)]
        built_in = any("gamma" not in method.takes for method in self._found.values())
        if (len(used) == 1 and not built_in) or not game.exact or not _has_discount(game):
            return None
        gammas = axis_values("gamma", parameters.get("gamma"))
        if len(gammas) == 1 and gammas[0] is not None:
            return checks.real("gamma", gammas[0], 0, 1)
        try:
            solve(game)
        except InputError:  # Undiscounted, it has no finite optimum.
            return max(used)
        return game.mdp.gamma

    def check(self, gamma: float | None, point: Point) -> Point:
        method, game = self._found[point["method"]], self.game(point)
        given = {name: point[name] for name in parameters_of(method) if name in point}
        settings = {
            name: value
            for name, value in prepare(game, method, given)[1].in_use().items()
            if name in given or isinstance(value, str | int | float | None)
        }
        named = {"env": self._env if isinstance(self._env, str) else game.name} if self._env else {}
        rules = values_of(game) if type(game) is Sum21 else {}
        rules |= {name: point[name] for name in self._rules if name not in rules}
        scored = {} if gamma is None else {SCORED_GAMMA: gamma}
        return {"method": point["method"]} | settings | named | rules | scored

    def key(self, point: Point) -> object:
        method = self._found[point["method"]]
        if not is_exact(method.parameters):
            return None
        keys = self._keys[point["method"]], self.game(point).key
        return None if None in keys else (*keys, method.parameters)

    def measure(self, point: Point, seed: int, curve: bool) -> Measured:
        method, game = self._found[point["method"]], self.game(point)
        settings = {name: point[name] for name in parameters_of(method) if name in point}
        with self._lock if game.live else nullcontext():  # It holds one episode at a time.
            run = train(game, method, seed=seed, **settings)
        return measured(run, curve, gamma=point.get(SCORED_GAMMA))

    def __reduce__(self) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        """A Dask worker may lack the user's files."""
        own = {name: name if each.ours else each for name, each in self._found.items()}
        return _unpickled, (usercode.by_value((own, self._env, self._rules)),)


def _unpickled(sent: bytes) -> _MethodRunner:
    import cloudpickle

    return _MethodRunner(*cloudpickle.loads(sent))


def _by_name(methods: list[Any]) -> dict[str, Any]:
    named: dict[str, Any] = {}
    for each in methods:
        method = find_method(each)
        name = each if isinstance(each, str) else method.name
        while not (isinstance(each, str) or method.ours) and name in (*METHODS, *named):
            name += "′"
        if name in named or (method.ours and method in map(find_method, named.values())):
            raise InputError(f"{name} is given twice")
        named[name] = each
    return named


def _discounts_of(method: Method, game: Game, parameters: Point) -> set[float]:
    """Those at which `train` would score its points. A learner may have another name for gamma."""
    names = ["gamma", *method.synonyms_of("gamma")]
    axes = {n: axis_values(n, parameters.get(n)) for n in names if n in parameters_of(method)}
    combinations = islice(product(*axes.values()), MAX_POINTS)
    points = (dict(zip(axes, each, strict=True)) for each in combinations)
    return {prepare(game, method, point)[0].mdp.gamma for point in points}


def _has_discount(game: Game) -> bool:
    """The card games are scored without one, whatever is asked."""
    return game.discounted(0).mdp.gamma == 0


def _scores_of(game: Game) -> dict[str, bool]:
    if not game.exact:
        return SAMPLED
    exact = PREDICTION if game.predicts else CONTROL
    return exact | (EPISODE if game.is_environment else {}) | SAMPLED
