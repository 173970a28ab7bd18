"""What a method declares: its code, its own parameters and its own memory."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property, partial
from numbers import Real
from textwrap import dedent
from typing import Annotated, Any, get_origin

from sum21lib.control.agents import AgentClass
from sum21lib.control.binding import Binding, is_class, parameters_of
from sum21lib.control.freezing import Frozen
from sum21lib.control.habits import Habits
from sum21lib.control.memory import MEMORY_KINDS, Sizes
from sum21lib.control.naming import GIVEN, meaning
from sum21lib.errors import InputError

LOOP_ARGUMENTS = ("Q", "N", "S", "A", "R", "t", "over", "alpha", "epsilon", "gamma", "rng")
"""What the loop hands to a rule that names it."""
RULE_DEFAULTS = {"lam": 0.5, "n": 3, "traces": "accumulating"}
LEARNER_DEFAULTS = RULE_DEFAULTS | {"alpha": 0.1, "epsilon": 0.1, "gamma": None, "initial_q": 0.0}
"""The defaults, where a signature has none of its own. A `gamma` of None is the game's."""


class Method:
    """An update rule for our compiled loop or, if `plain`, a whole learner in plain Python."""

    def __init__(
        self,
        function: Any,
        title: str = "",
        *,
        plain: bool = False,
        refresh: Any = None,
        off_policy: bool | None = None,
    ) -> None:
        self.function, self.plain, self.refresh = function, plain, refresh
        self.off_policy = off_policy
        code = function.func if isinstance(function, partial) else function
        self.name = getattr(code, "__name__", type(code).__name__).strip("<>").replace("_", "-")
        self.title = title or self.name
        self.source = ""
        with suppress(OSError, TypeError):  # Typed at a prompt, it has none.
            self.source = dedent(inspect.getsource(code))
        self.takes: list[str] = []
        """The names that a rule is passed, or the settings that a plain learner is."""
        self.parameters: dict[str, Any] = {}
        """Its own settings, with their defaults."""
        self.memory: dict[str, Callable[[Sizes], Any]] = {}
        """What makes each table that a rule asks for by an annotation."""
        self.synonyms: dict[str, str] = {}
        """Our name for each setting that a plain learner calls otherwise. Both are parameters."""
        self.needs: list[str] = []
        """Those of its own settings that have no default."""
        self.episodes: int | None = None
        """The default of a learner that was written for Gymnasium, if it has one."""
        if plain:
            self._read_learner()
        else:
            self._read_rule()

    def _read_learner(self) -> None:
        self.agent_class = AgentClass(self.function) if is_class(self.function) else None
        signature = self.agent_class.signature if self.agent_class else parameters_of(self.function)
        names = [each.name for each in signature]
        has_game = any(meaning(name, GIVEN) == "game" for name in names)
        if not self.agent_class and not has_game and names and names[0] in LOOP_ARGUMENTS:
            raise InputError(f"{self} looks like an update rule: put @method above it")
        self.binding = Binding(signature, Habits(self.function), self.agent_class is not None)
        if not self.agent_class and self.binding.name_of("game") is None:
            raise InputError(f"{self} must take a game or an env, or be a rule under @method")
        self.synonyms = self.binding.synonyms
        for each in self.binding.settings:
            name = self.synonyms.get(each.name, each.name)
            if each.default is each.empty and name not in (*LEARNER_DEFAULTS, "replacing"):
                self.needs.append(name)
            self._declare(name, each.default, LEARNER_DEFAULTS)
        count = self.binding.name_of("episodes")
        if self.binding.plays_gymnasium and count and count not in ("episodes", *LEARNER_DEFAULTS):
            self.synonyms = self.synonyms | {count: "episodes"}
        self.parameters |= dict.fromkeys(self.synonyms)
        for each in signature if self.binding.plays_gymnasium else []:
            if each.name == self.binding.name_of("episodes") and isinstance(each.default, Real):
                self.episodes = int(float(each.default))

    def _read_rule(self) -> None:
        for each in inspect.signature(self.function, eval_str=True).parameters.values():
            name = each.name
            if each.kind in (each.VAR_KEYWORD, each.VAR_POSITIONAL):
                continue
            if get_origin(each.annotation) is Annotated:
                self.memory[name] = each.annotation.__metadata__[0]
                self.takes.append(name)
            elif name in LOOP_ARGUMENTS:
                self.takes.append(name)
            elif each.default is each.empty and name not in (*RULE_DEFAULTS, "replacing"):
                known = ", ".join([*LOOP_ARGUMENTS, *RULE_DEFAULTS])
                raise InputError(
                    f"{self} takes {name}, which is not one of {known}: "
                    "give it a default, or a kind of memory such as `E: Table`"
                )
            else:
                self._declare(name, each.default, RULE_DEFAULTS)

    def _declare(self, name: str, default: Any, usual: Mapping[str, Any]) -> None:
        self.takes.append(name)
        if name == "replacing":
            self.parameters["traces"] = "replacing" if default is True else RULE_DEFAULTS["traces"]
        elif default is inspect.Parameter.empty or (default is None and name in RULE_DEFAULTS):
            self.parameters[name] = usual.get(name)
        else:
            self.parameters[name] = default

    def synonyms_of(self, setting: str) -> list[str]:
        return [own for own, ours in self.synonyms.items() if ours == setting]

    @cached_property
    def ours(self) -> bool:
        return getattr(self.function, "__module__", "") == "sum21lib.control.rules"

    @property
    def key(self) -> str | None:
        """A name for its code, under which runs are saved. None if the code may read anything."""
        if self.ours:
            return self.name
        kinds = [
            MEMORY_KINDS.index(make) if make in MEMORY_KINDS else None
            for make in self.memory.values()
        ]
        code = None if self.plain or None in kinds else Frozen(self.function, self.refresh).key
        return code and f"{code}{kinds}{self.off_policy}"

    @property
    def __wrapped__(self) -> Any:
        return self.function

    py_func = __wrapped__

    def __call__(self, *values: Any, **named: Any) -> Any:
        return self.function(*values, **named)

    def __repr__(self) -> str:
        return f"<method {self.name}>"

    def __str__(self) -> str:
        return self.name


def method(title: Any = "", *, refresh: Any = None, off_policy: bool | None = None) -> Any:
    """Make an update rule a method, as `@method` or `@method("A title")`.

    `refresh(Q, s, …)` brings Q(s, ·) up to date before it is used, for a rule that keeps weights.
    `off_policy` says whether its targets ignore exploration, so that ε may fade more slowly.
    """
    make = partial(Method, refresh=refresh, off_policy=off_policy)
    return make(title) if callable(title) else partial(make, title=title)
