"""The study of any game but Sum21: its parameters, its runs, and their scores as tables."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sum21lib.control.methods import TAUGHT, Method, find_method
from sum21lib.control.results import Runs
from sum21lib.control.running import schedule_in_use
from sum21lib.control.schedules import BY_VISITS, TEXTBOOK_N0
from sum21lib.control.settings import STARTS, Settings, parameters_of
from sum21lib.control.training import prepare, train, train_seeds
from sum21lib.errors import InputError
from sum21lib.games.catalogue import find_game
from sum21lib.mdp import Floats, Game, solve
from sum21lib.mdp.solving import mistakes
from sum21lib.present.words import figures
from sum21lib.report.study import Study
from sum21lib.support.seeds import seed_range
from sum21lib.support.settings import declared, pick

MAX_METHODS = 7
STEPS, PYTHON_STEPS, PILOT_EPISODES = 2_000_000, 400_000, 200
"""Unless told how many, a run has about the episodes in which Q-learning takes so many steps."""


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


@dataclass(frozen=True)
class Comparison:
    plan: ComparisonSetup
    runs: dict[str, Runs]

    @classmethod
    def train(cls, names: Mapping[str, Any]) -> "Comparison":
        """From the notebook's `globals()`."""
        plan, runs = check(**names), {}
        if "episodes" not in plan.settings:
            plan.settings["episodes"] = _default_episodes(plan)
        seeds: dict[str, Any] = {"seed": plan.seeds.start, "seeds": len(plan.seeds)}
        for label, method in plan.methods.items():
            trained = train_seeds(plan.game, method, **plan.settings_of(method) | seeds)
            # A method may learn with a discount of its own, but all are scored with one.
            runs[label] = trained.scored_on(plan.game)
        return cls(plan, runs)

    @property
    def game(self) -> Any:
        return self.plan.game

    @property
    def score(self) -> str:
        """What ranks the methods."""
        return "mean_reward" if not self.game.exact else "rms" if self.game.predicts else "regret"

    @property
    def finals(self) -> pd.DataFrame:
        """A row for each method and seed. Its `mean_reward` is the late one."""
        return pd.DataFrame(
            {"method": label, "seed": run.seed, "episodes": run.checkpoints[-1]}
            | (run.scores if run.exact else {})
            | {"mean_reward": reward}
            for label, runs in self.runs.items()
            for run, reward in zip(runs, late_reward(runs), strict=True)
        )

    def schedule(self, label: str) -> dict[str, Any]:
        """What a rule learned with, after the schedule had been fitted to the game."""
        settings = self.runs[label].settings
        game = self.game if settings.gamma is None else self.game.discounted(settings.gamma)
        used = schedule_in_use(game, settings)
        alpha = "1 / N(s, a)" if used.c == 1 else f"{used.c:g} / ({used.c - 1:g} + N(s, a))"
        power = f"{used.fading:g}".translate(str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹"))
        epsilon = f"{used.epsilon:g} (1 − f){power}" if used.fading else f"{used.epsilon:g}"
        if used.epsilon == BY_VISITS:
            epsilon = f"{TEXTBOOK_N0} / ({TEXTBOOK_N0} + N(s))"
        return {
            "alpha": f"{settings.alpha:g}" if isinstance(settings.alpha, float) else alpha,
            "epsilon": epsilon,
            "gamma": game.mdp.gamma - used.extra_discount,
            "starts": STARTS[used.starts],
            "averaged": bool(used.averaging),
        }

    def placeholders(self) -> dict[str, Any]:
        """For a discussion of the user's own, such as {{q_learning_regret}}."""
        game, finals = self.game, self.finals
        values = {"game": game.name, "episodes": self.plan.settings["episodes"]}
        scores, names = [self.score], list[str]()
        if game.exact:
            values["optimal_return"] = figures(solve(game).expected_return)
        if game.exact and game.is_environment and not game.predicts:
            values["optimal_episode_return"] = figures(solve(game).episode_return)
            scores.append("episode_return")
        for label, runs in finals.groupby("method", sort=False):
            name = self.plan.methods[label].name.replace("-", "_")
            names.append(name)
            if names.count(name) > 1:  # Such as our Q-learning and a function of that name.
                name += f"_{names.count(name)}"
            values |= {f"{name}_{s}": figures(runs[s].mean(skipna=False)) for s in scores}
        return values

    def policies(self, most: int | None = None) -> pd.DataFrame:
        """Each state's action, or its predicted value. With `most`, the most often wrong states."""
        game = self.game
        shown = {"Exact": solve(game)} if game.exact else {}
        columns = {"State": [*map(str, game.states)]}
        faults = np.zeros(len(game.states))
        for label, each in (shown | {k: runs[0] for k, runs in self.runs.items()}).items():
            wrong = mistakes(game, each.policy).ravel()
            faults += wrong
            marks = np.where(wrong & bool(most), " *", "")
            actions = np.char.add(np.array(game.action_names)[each.policy.ravel()], marks)
            columns[label] = [*map(figures, each.values.flat)] if game.predicts else [*actions]
        playing = np.flatnonzero(game.in_play)
        kept = np.sort(playing[np.argsort(-faults[playing], kind="stable")][:most])
        return pd.DataFrame(columns).iloc[kept]


def late_reward(runs: Runs) -> Floats:
    """For each seed, the mean reward of an episode over about the second half of the run."""
    means = []
    for run in runs:
        late = run.checkpoints > 0.6 * run.checkpoints[-1]
        means.append(np.average(run.rewards[late], weights=run.stretches[late]))
    return np.array(means)


def _default_episodes(plan: ComparisonSetup) -> int:
    slow = plan.game.live or any(method.plain for method in plan.methods.values())
    pilot = train(plan.game, "q-learning", episodes=PILOT_EPISODES, seed=plan.seeds.start)
    steps = PYTHON_STEPS if slow else STEPS
    return int(max(float(f"{steps / pilot.mean_steps:.0e}"), PILOT_EPISODES))
