"""Say whether a function, an agent class or a rule is the method that it should be."""

import inspect
import io
from collections.abc import Mapping
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import replace
from typing import Any

from sum21lib.control import rules
from sum21lib.control.methods import Method, find_method
from sum21lib.control.settings import Settings
from sum21lib.games.catalogue import find_game
from sum21lib.grading.homework.check_learner import check_learner
from sum21lib.grading.homework.runs import failure
from sum21lib.grading.learners.styles import PLANNERS, STATED, known_method
from sum21lib.grading.learners.verdicts import Claim, MethodCheck
from sum21lib.grading.planners import check_planner
from sum21lib.support import checks

GAMMA, EPSILON = 0.9, 0.2
"""What a learner is given, unless the caller says: γ = 1 would hide a wrong power of γ."""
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
    """Run one learner, rule or planner, and say whether it is the `method`.

    `parameters`, such as `lam=0.6`, go to the learner if it takes them, and otherwise state what
    it has built in. Unless they are given, it gets a `gamma` of 0.9 and an `epsilon` of 0.2.
    `game` is Sum21 by default, CliffWalking for a learner that is written for Gymnasium, and
    FrozenLake for a planner. `table` names the variable of its values, if that is not found.
    """
    method, seed = known_method(method), checks.seed(seed)
    # Its progress reports would bury the result.
    with redirect_stdout(_Sink()), redirect_stderr(_Sink()):
        if method in PLANNERS:
            checks.known_names(parameters, ["gamma"])
            return check_planner(learner, method, game, **parameters)
        own = find_method(learner)
        settings, stated = _settings(own, parameters)
        claim = Claim(str(own), method, stated)
        is_ours_by_name = isinstance(learner, str) and own.ours
        if _is_borrowed(own) and not is_ours_by_name:
            return failure(
                claim, "It is sum21's own method, or calls it. Write the update yourself."
            )
        if own.plain:
            if game is None and own.binding.plays_gymnasium:
                game = FOR_GYMNASIUM
            return check_learner(find_game(game), settings, seed, claim, table)
        from sum21lib.grading.homework.check_rule import check_rule  # It loads numba.

        game = find_game(game)
        check = check_rule(game, settings, seed, claim)
        if check and "traces" in own.parameters and "traces" not in parameters:
            # A rule that offers both kinds of trace must get both right.
            other = "replacing" if settings.traces == "accumulating" else "accumulating"
            claim = claim._replace(stated=stated | {"traces": other})
            return check_rule(game, replace(settings, traces=other), seed, claim) and check
        return check


class _Sink(io.TextIOBase):
    """It keeps nothing, since a loop without end may print without end."""

    def write(self, text: str) -> int:
        return len(text)


def _is_borrowed(own: Method) -> bool:
    used = [own.function]
    if inspect.isfunction(own.function):
        found = inspect.getclosurevars(own.function)
        used += [*found.globals.values(), *found.nonlocals.values()]
    return any(inspect.getmodule(inspect.unwrap(each)) is rules for each in used)


def _settings(own: Method, parameters: Mapping[str, Any]) -> tuple[Settings, dict[str, Any]]:
    """What the learner is run with, and what its updates must then show."""
    constants = {n: v for n, v in parameters.items() if n in ("alpha", "epsilon", "gamma")}
    Settings.of("td0", **constants)  # Bad values are refused even if the learner takes none.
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
    built_in = {n: given[n] for n in ("gamma", "lam", "n") if n in parameters and n in given}
    return settings, stated | built_in
