"""Say whether a function, an agent class or a rule is the method that it should be."""

import inspect
from collections.abc import Mapping
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import replace
from io import StringIO
from typing import Any

from sum21lib.control import rules
from sum21lib.control.methods import Method, find_method
from sum21lib.control.settings import Settings
from sum21lib.games.catalogue import find_game
from sum21lib.grading.homework.check_learner import check_learner
from sum21lib.grading.homework.runs import Asked, failure
from sum21lib.grading.learners import styles
from sum21lib.grading.learners.styles import PLANNERS, STATED
from sum21lib.grading.learners.verdicts import FAILED, PASSED, UNCHECKED, MethodCheck
from sum21lib.support import checks

GAMMA, EPSILON = 0.9, 0.2
"""What a learner is given, unless the caller says: γ = 1 would hide its powers."""
FOR_GYMNASIUM = "CliffWalking-v1"
"""Every step of it has a reward, so a table changes from the first."""


def check_method(
    learner: Any,
    method: str | None = None,
    *,
    game: Any = None,
    seed: int = 0,
    table: str | None = None,
    **parameters: Any,
) -> MethodCheck:
    """`parameters` go to the learner if it takes them, and otherwise state what it has built in."""
    if method in PLANNERS:
        return _check_planner(learner, method, game, parameters)
    method, own, seed = known_method(method), find_method(learner), checks.seed(seed)
    if game is None and own.plain and own.binding.plays_gymnasium:
        game = FOR_GYMNASIUM
    settings, stated = _settings(own, parameters)
    asked = Asked(str(own), method, stated, own.name)
    is_ours_by_name = isinstance(learner, str) and own.ours
    if _is_borrowed(own) and not is_ours_by_name:
        return failure(asked, "It is sum21's own method, or calls it. Write the update yourself.")
    # Its progress reports would bury the result.
    with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
        game = find_game(game)
        if own.plain:
            return check_learner(game, settings, seed, asked, table)
        from sum21lib.grading.homework.check_rule import check_rule  # It loads numba.

        check = check_rule(game, settings, seed, asked)
        if check and "traces" in own.parameters and "traces" not in parameters:
            other = "replacing" if settings.traces == "accumulating" else "accumulating"
            asked = asked._replace(stated=stated | {"traces": other})
            again = check_rule(game, replace(settings, traces=other), seed, asked)
            return check if again else again
        return check


def _is_borrowed(own: Method) -> bool:
    used = [own.function]
    if inspect.isfunction(own.function):
        found = inspect.getclosurevars(own.function)
        used += [*found.globals.values(), *found.nonlocals.values()]
    return any(inspect.getmodule(inspect.unwrap(each)) is rules for each in used)


def known_method(name: str | None) -> str | None:
    if name is None:
        return None
    checks.choice("method", name, [*styles.TITLES, *styles.SYNONYMS, *PLANNERS])
    return styles.SYNONYMS.get(name, name)


def _settings(own: Method, parameters: Mapping[str, Any]) -> tuple[Settings, dict[str, Any]]:
    """What the learner is run with, and what its updates must then show."""
    constants = {n: v for n, v in parameters.items() if n in ("alpha", "epsilon", "gamma")}
    Settings.of("td0", **constants)
    lam = Settings.of(own, **{n: v for n, v in parameters.items() if n not in constants}).lam
    usual = {"gamma": GAMMA if lam != GAMMA else 0.8, "epsilon": EPSILON}
    if own.plain and own.parameters.get("epsilon", 0) is None:
        del usual["epsilon"]  # None asks for a schedule of its own.
    given = usual | {name: value for name, value in parameters.items() if value is not None}
    if own.plain:
        settings = Settings.of(own, **{n: v for n, v in given.items() if n in own.parameters})
    else:
        settings = Settings.of(own, **given | {"schedule": "textbook"})
    taken = [*own.takes, *own.parameters]
    stated = {name: getattr(settings, name) for name in STATED if name in taken}
    return settings, stated | {
        n: given[n] for n in ("gamma", "lam", "n") if n in parameters and n in given
    }


def _check_planner(
    function: Any, method: str, game: Any, parameters: Mapping[str, Any]
) -> MethodCheck:
    from sum21lib.grading.planners import check_planner
    from sum21lib.support import usercode

    checks.known_names(parameters, ["gamma"])
    function = usercode.load(function) if usercode.names_code(function) else function
    passed, statement, lines = check_planner(
        function, method, find_game(game or "FrozenLake-v1"), **parameters
    )
    verdict = {True: PASSED, False: FAILED, None: UNCHECKED}[passed]
    return MethodCheck(verdict, statement, lines, method=method)
