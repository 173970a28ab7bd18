"""What a student's function is, as far as its name and its parameters tell."""

import dis
import inspect
import re
from functools import cache
from types import CodeType, FrameType, ModuleType
from typing import Any

from sum21lib.grading.watching.variables import EPSILONS, REWARDS

_STEPS = (
    r"step|advance|play|move|walk|transition|simulat|interact|feedback|(take|do|execute|perform|apply|make)_?act"
    r"|^(act|game|easy_?21)$|(^|_)env(ironment)?$"
)
_NOT_STEPS = r"size|rate|alpha|count|display|replay|print|plot|^log"
_ACTIONS = r"a|act|a_\w+|\w*action\w*|move|choice|decision|hit|stick"
_STATES = r"s|st|s_\w+|pos|position|\w*state|obs\w*"
_OF_A_LEARNER = r"r|\w*rew\w*|q[ab12]?|q_\w+|policy|agent|\w*episodes"


def parameters(code: CodeType) -> tuple[str, ...]:
    return code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]


def fixed_parameters(code: CodeType) -> list[str]:
    """Those that the function never assigns to."""
    stores = (each for each in dis.get_instructions(code) if each.opname.startswith("STORE_"))
    assigned = {name for each in stores for name in each.argrepr.split(", ")}
    return [name for name in parameters(code) if name not in assigned]


def arguments_of(frame: FrameType) -> dict[str, Any]:
    known = frame.f_locals
    return {name: known[name] for name in parameters(frame.f_code) if name in known}


def surroundings(frame: FrameType) -> dict[str, Any]:
    """The global and enclosing variables that it uses, where a game may keep its state."""
    code, known = frame.f_code, frame.f_globals
    used = {name: known[name] for name in code.co_names if name in known}
    used |= {name: frame.f_locals.get(name) for name in code.co_freevars}
    return {name: value for name, value in used.items() if not isinstance(value, ModuleType)}


def may_be_a_step(code: CodeType) -> bool:
    """It takes an action, and nothing that a learner would."""
    names = [name.lower() for name in parameters(code) if name != "self"]
    name = code.co_name.lower().strip("_")
    if code.co_flags & inspect.CO_GENERATOR or re.search(_NOT_STEPS, name):
        return False
    if not re.search(_STEPS, name):
        return False
    unnamed = name == "step" and not all(re.fullmatch(f"{_STATES}|env", each) for each in names)
    takes_action = unnamed or any(re.fullmatch(_ACTIONS, each) for each in names)
    return takes_action and not any(re.fullmatch(_OF_A_LEARNER, each) for each in names)


def takes_state_and_action(code: CodeType) -> bool:
    names = [name.lower() for name in parameters(code) if name != "self"]
    if code.co_flags & inspect.CO_GENERATOR or any(re.fullmatch(_OF_A_LEARNER, x) for x in names):
        return False
    return all(any(re.fullmatch(kind, name) for name in names) for kind in (_STATES, _ACTIONS))


def action_parameter(arguments: dict[str, Any]) -> str:
    return _roles(tuple(arguments))[1]


def state_and_action(arguments: dict[str, Any]) -> tuple[tuple[Any, ...], Any]:
    """The arguments that say where a step is played from, if any, and the action."""
    states, action = _roles(tuple(arguments))
    return tuple(arguments[name] for name in states), arguments.get(action)


@cache
def _roles(all_names: tuple[str, ...]) -> tuple[list[str], str]:
    names = [name for name in all_names if name not in ("self", "env")] or [""]
    action = next((name for name in names if re.fullmatch(_ACTIONS, name.lower())), names[-1])
    states = [name for name in names if re.fullmatch(_STATES, name.lower())]
    return names[: names.index(action)] or states, action


@cache
def noted_names(code: CodeType) -> dict[str, str]:
    """Its variables for a reward or for ε, and the name under which each is noted."""
    rewards = [name for name in code.co_varnames if re.fullmatch(REWARDS, name.lower())]
    epsilons = [n for n in (*code.co_varnames, code.co_name) if re.fullmatch(EPSILONS, n.lower())]
    return {name: f"{code.co_name} {name}" for name in rewards} | dict.fromkeys(epsilons, "epsilon")
