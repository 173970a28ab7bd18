"""The notebook's parameters, checked before anything heavy loads."""

from typing import Any, NamedTuple

from sum21lib.control.methods import TAUGHT, Method, find_method
from sum21lib.control.settings import Settings, parameters_of
from sum21lib.control.training import prepare
from sum21lib.errors import InputError
from sum21lib.games.catalogue import find_game
from sum21lib.mdp import Game
from sum21lib.report.study import Study
from sum21lib.support.seeds import seed_range
from sum21lib.support.settings import declared, pick

MAX_METHODS = 7


class ComparisonSetup(NamedTuple):
    game: Game
    """As it is scored, with the discount that was asked for."""
    methods: dict[str, Method]
    """By their labels."""
    seeds: range
    settings: dict[str, Any]
    """Those that were given, with the methods' own."""
    options: dict[str, Any]
    """What names the game and the methods."""

    def settings_of(self, method: Method) -> dict[str, Any]:
        return {
            name: self.settings[name] for name in parameters_of(method) if name in self.settings
        }


def check(**given: Any) -> ComparisonSetup:
    wanted, others = given["methods"], given["others"]
    if not isinstance(others, dict):
        raise InputError(f"others must be a dictionary, not {others!r}")
    if isinstance(wanted, str):
        wanted = [name.strip() for name in wanted.split(",")]
    elif not isinstance(wanted, list | tuple):
        wanted = TAUGHT if wanted is None else [wanted]
    if not 0 < len(wanted) <= MAX_METHODS:
        raise InputError(f"name from 1 to {MAX_METHODS} methods")
    methods: dict[str, Method] = {}
    for method in dict.fromkeys(map(find_method, wanted)):
        label = method.title
        while label in methods:
            label += "′"
        methods[label] = method
    own = {*declared(Settings), *(name for each in methods.values() for name in each.parameters)}
    rules = {name: others[name] for name in others if name not in own}
    chosen = pick(Settings, given) | {name: others[name] for name in others if name in own}
    settings = {name: value for name, value in chosen.items() if value is not None}

    game = find_game(given["env"], **rules)
    if game.predicts and given["methods"] is None:
        del methods["Q-learning"]  # With one action it is TD(0).
    game, shared = prepare(game, "td0", pick(Settings, settings))
    options = {"env": given["env"], "methods": given["methods"]} | rules
    seeds = seed_range(given["seed"], given["seeds"], shared.episodes * len(methods))
    plan = ComparisonSetup(game, methods, seeds, settings, options)
    for method in methods.values():
        prepare(game, method, plan.settings_of(method))
    return plan


STUDY = Study("Tabular Methods Compared", ("game",), check)
