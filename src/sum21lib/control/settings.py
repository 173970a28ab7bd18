"""The settings of one learning run, checked."""

from collections.abc import Callable
from dataclasses import field
from numbers import Real
from typing import Any

import numpy as np

from sum21lib.control.declaring import RULE_DEFAULTS
from sum21lib.control.memory import weights
from sum21lib.control.methods import find_method
from sum21lib.errors import InputError
from sum21lib.mdp import Ints
from sum21lib.support import checks
from sum21lib.support.seeds import checkpoints
from sum21lib.support.settings import declared, one_of, pick, real, setting, settings, whole

MAX_EPISODES, MAX_CHECKPOINTS = 10**10, 100_000
PLAIN_EPISODES = 100_000
"""The default for a learner in plain Python."""
LINEAR_ALPHA, LINEAR_EPSILON = 0.01, 0.05
"""Silver's constants: counts of visits say little once states share their weights."""
SCHEDULE_NAMES = ("focused", "textbook")
STARTS = ("dealt", "even", "doubt")


def _constant_or_schedule(check: Callable[[str, Any], Any]) -> Callable[[str, Any], Any]:
    return lambda name, value: value if str(value) in SCHEDULE_NAMES else check(name, value)


@settings
class Settings:
    """Make one with `of`, which knows the method's own parameters and defaults."""

    method: Any
    """A `Method`, once `find_method` has found it."""
    episodes: int = setting(
        1_000_000,
        help="how many episodes each seed learns from, such as 1e6",
        check=whole(1, MAX_EPISODES),
        label="Episodes",
    )
    schedule: str = setting(
        "focused",
        help="how alpha, epsilon and the starting states are chosen: focused or textbook",
        check=one_of(SCHEDULE_NAMES),
        label="Schedule",
    )
    lam: float = setting(
        RULE_DEFAULTS["lam"],
        help="the lambda of Sarsa(lambda), from 0 to 1",
        check=real(0, 1),
        label="λ",
    )
    n: int = setting(
        RULE_DEFAULTS["n"],
        help="how many steps n-step Sarsa looks ahead",
        check=whole(1, 10**9),
        label="n",
    )
    traces: str = setting(
        RULE_DEFAULTS["traces"],
        help="the kind of eligibility traces: accumulating or replacing",
        check=one_of(("accumulating", "replacing")),
        label="Traces",
    )
    alpha: Any = setting(
        None,
        help="a constant step size, or a schedule's name to use that schedule's step sizes",
        check=_constant_or_schedule(real(0, 1, above_low=True)),
        label="α",
    )
    epsilon: Any = setting(
        None,
        help="a constant chance of a random action, or a schedule's name to use its epsilon",
        check=_constant_or_schedule(real(0, 1)),
        label="ε",
    )
    starts: str | None = setting(
        None,
        help="where episodes start: dealt (as the game deals), even (in any state alike) or "
        "doubt (most often where the best action is unclear); by default the schedule decides",
        check=one_of(STARTS),
        label="Starts",
    )
    gamma: float | None = setting(
        None, help="the discount factor (default: the game's)", check=real(0, 1), label="γ"
    )
    initial_q: float | None = setting(
        None,
        help="the value at which Q starts (default: 0)",
        check=real(-1e6, 1e6),
        label="First Q",
    )
    every: int | None = setting(
        None,
        help="how many episodes lie between the points of the learning curve "
        "(default: the points are spread along a log axis)",
        check=whole(1, MAX_EPISODES),
        label="Checkpoint every",
    )
    features: Any = field(default=None, compare=False, repr=False)
    own: tuple[tuple[str, Any], ...] = ()
    """The parameters that only this method has."""

    @classmethod
    def of(cls, method: Any, **given: Any) -> "Settings":
        """A setting of None is left at its default."""
        found = find_method(method)
        checks.known_names(given, dict.fromkeys([*declared(cls), "features", *found.parameters]))
        given = {name: value for name, value in given.items() if value is not None}
        for theirs, ours in found.synonyms.items():
            if theirs in given:
                given[ours] = given[theirs]
        usual = {"episodes": found.episodes or PLAIN_EPISODES} if found.plain else {}
        values = usual | found.parameters | given
        own = tuple(
            (name, _typed_like(name, values[name], default))
            for name, default in found.parameters.items()
            if name not in declared(cls) and (name in given or name not in found.synonyms)
        )
        return cls(found, **pick(cls, values), features=given.get("features"), own=own)

    def __post_init__(self) -> None:
        vars(self)["method"] = find_method(self.method)
        if self.linear:
            for name, default in (("alpha", LINEAR_ALPHA), ("epsilon", LINEAR_EPSILON)):
                vars(self)[name] = default if vars(self)[name] is None else vars(self)[name]
            if self.initial_q:
                raise InputError(f"{self.method} starts from weights of 0: it takes no initial_q")
        elif self.features is not None:
            raise InputError(f"features are for linear-sarsa, not {self.method}")
        for name in (
            ("alpha", "epsilon", "starts", "gamma", "initial_q") if self.method.plain else ()
        ):
            value = vars(self)[name]
            if value is not None and (name not in self.method.takes or isinstance(value, str)):
                raise InputError(f"{self.method} sets its own {name}: it cannot take {value!r}")
        if self.every and self.episodes > self.every * MAX_CHECKPOINTS:
            raise InputError(
                f"a run may have {MAX_CHECKPOINTS:,} checkpoints: give `every` a larger value"
            )

    @property
    def stops(self) -> Ints:
        """The numbers of episodes after which Q is kept."""
        if self.every is None:
            return checkpoints(self.episodes)
        return np.append(np.arange(self.every, self.episodes, self.every), self.episodes)

    @property
    def linear(self) -> bool:
        return weights in self.method.memory.values()

    @property
    def title(self) -> str:
        return self.method.title

    def in_use(self) -> dict[str, Any]:
        """The settings on which this method's result depends."""
        values = vars(self) | dict(self.own)
        # A learner's own name for a setting counts only if the setting was given under it.
        return {name: values[name] for name in parameters_of(self.method) if name in values}

    def arguments(self) -> dict[str, Any]:
        """The values of the parameters that the method's signature names."""
        values = self.in_use() | {"replacing": self.traces == "replacing"}
        if missing := [name for name in self.method.needs if values[name] is None]:
            raise InputError(
                f"{self.method} takes {' and '.join(missing)}, for which we have no usual value: "
                f"give a default, or a value as {missing[0]}=…"
            )
        own = {"replacing", *self.method.parameters}
        return {name: values[name] for name in self.method.takes if name in own}


def parameters_of(method: Any) -> list[str]:
    found = find_method(method)
    shared = (
        ["episodes", "every"]
        if found.plain
        else [n for n in declared(Settings) if n not in RULE_DEFAULTS]
    )
    used = {*shared, *found.parameters}
    return [
        name for name in dict.fromkeys([*declared(Settings), *found.parameters]) if name in used
    ]


def _typed_like(name: str, value: Any, default: Any) -> Any:
    """A number takes its default's type, since compiled code is made anew for each."""
    if isinstance(default, bool) or not isinstance(default, Real):
        return value
    number = checks.real(name, value, -1e300, 1e300)
    return int(number) if isinstance(default, int) and number.is_integer() else number
