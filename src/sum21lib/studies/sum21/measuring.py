"""Train a notebook's method: one run for its strategy, and repeated runs for its curves."""

import ast
import re
from dataclasses import replace
from typing import Any

import numpy as np

from sum21lib.control.methods import METHODS, Method, find_method
from sum21lib.control.results import Run
from sum21lib.control.settings import PLAIN_EPISODES, Settings
from sum21lib.control.training import train
from sum21lib.studies.sum21.plan import BUDGETS, FOCUSED, LONG_EPSILON, OWN, Plan
from sum21lib.studies.sum21.results import MethodResult, ReferenceResult, curves_of, finals_of
from sum21lib.support import checks
from sum21lib.support.settings import pick
from sum21lib.support.usercode import outer_names


def measure(
    method: Any, plan: Plan, like: str | None = None, *, title: str = "", **changes: Any
) -> MethodResult:
    """`like` names the library's method that this one is meant to be. `changes` alter the plan."""
    found = find_method(method)
    reference = None if like is None else METHODS[checks.choice("like", like, METHODS)]
    found = reference if reference and _same_code(found, reference) else found
    name = _slug(title) or _slug(found.name) or "learner"
    if reference and not title and found.title == found.name:  # A plain learner has no title.
        name, title = reference.name, reference.title
    plan = _changed(plan, found, changes)
    schedules = {OWN: dict(plan.learning)} if found.plain else plan.schedules
    repeated = {label: plan.repeat(found, settings) for label, settings in schedules.items()}
    schedule, settings = next(iter(schedules.items()))
    runs = repeated[schedule]
    if found.plain and plan.episodes == plan.repeat_episodes:
        single, budgets = runs[0], [runs[0].settings.episodes]
    else:
        single, budgets = _single_run(found, plan, settings)
    yardstick = None
    if reference and not found.ours:
        same = replace(plan, episodes=budgets[-1], curve_episodes=int(runs.checkpoints[-1]))
        yardstick = _reference_result(runs.settings, reference, same)
    used = single.settings.in_use()
    return MethodResult(
        name=name,
        method=title or found.title,
        game=plan.game,
        q=single.q,
        valued=single.valued,
        settings={name: used[name] for name in used if isinstance(used[name], str | int | float)}
        | {"seed": plan.seed},
        budgets=[int(each) for each in budgets],
        in_doubt=cells_in_doubt(single),
        curves=curves_of(repeated),
        finals=finals_of(repeated),
        like=found.name if found.ours else like,
        own=not found.ours,
        yardstick=yardstick,
    )


def cells_in_doubt(run: Run) -> int:
    """Those whose two values differ by less than a standard error, by the learner's own counts."""
    gap = np.ptp(run.q, axis=-1)
    error = np.sqrt((1 / (1 + run.visits)).sum(axis=-1))  # No reward's variance is above 1.
    return int(((gap > 0) & (gap < error)).sum())


def _single_run(method: Method, plan: Plan, settings: dict[str, Any]) -> tuple[Run, list[int]]:
    """Only the focused schedule spends more episodes where the doubt is, so only it gets more."""
    focused = not method.plain and next(iter(plan.schedules)) == FOCUSED
    usual = BUDGETS if focused else BUDGETS[:1]
    budgets = []
    for episodes in [plan.episodes] if plan.episodes else usual:
        if focused and episodes >= BUDGETS[0]:
            settings = settings | {"epsilon": LONG_EPSILON}
        run = train(plan.game, method, episodes=episodes, seed=plan.seed, **settings)
        budgets.append(run.settings.episodes)
        if not cells_in_doubt(run):
            break
    return run, budgets


def _changed(plan: Plan, method: Method, changes: dict[str, Any]) -> Plan:
    of_plan = pick(Plan, changes)
    learning = {**plan.learning, **{n: v for n, v in changes.items() if n not in of_plan}}
    Settings.of(method, **learning)
    plan = replace(plan, **of_plan, learning=learning)
    return replace(plan, episodes=plan.episodes or PLAIN_EPISODES) if method.plain else plan


def _reference_result(own: Settings, reference: Method, plan: Plan) -> ReferenceResult:
    """A plain learner can only play games as they are dealt, as the textbook schedule does."""
    from sum21lib.grading.homework.check import check_method
    from sum21lib.grading.learners.styles import TITLES
    from sum21lib.grading.learners.verdicts import UNCHECKED

    used = {name: value for name, value in own.in_use().items() if name != "episodes"}
    learning = pick(Settings, {**plan.learning, **used})
    plan = replace(plan, learning=learning | ({"schedule": "textbook"} if own.method.plain else {}))
    schedule, settings = next(iter(plan.schedules.items()))
    stated = {name: learning[name] for name in reference.parameters if name in learning}
    stated |= dict(own.own)
    if "gamma" in (*own.method.takes, *own.method.parameters):  # Or it has its own built in.
        stated["gamma"] = 1 if own.gamma is None else own.gamma
    check = check_method(own.method, reference.name, **stated) if reference.name in TITLES else None
    if check is not None and check.verdict == UNCHECKED:
        check = None
    return ReferenceResult(
        reference.title,
        None if check is None else check.passed,
        [] if check is None else check.likely_mistakes,
        schedule,
        plan.repeat(reference, settings).each("regret").tolist(),
        _single_run(reference, plan, settings)[0].wrong_cells,
    )


def _same_code(rule: Method, ours: Method) -> bool:
    """A notebook's copy of one of our rules needs no compiling, and no check."""

    def definition(each: Method) -> Any:
        function = ast.parse(each.source).body[0]
        assert isinstance(function, ast.FunctionDef)
        body = function.body if ast.get_docstring(function) is None else function.body[1:]
        declares = each.name, each.title, each.takes, each.parameters, each.memory, each.refresh
        return [ast.dump(line) for line in body], declares, outer_names(each.function)

    return not rule.plain and rule.source.startswith("@") and definition(rule) == definition(ours)


def _slug(text: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", text.lower()))
