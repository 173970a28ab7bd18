"""The parameters that the Sum21 notebooks share."""

from collections.abc import Mapping
from dataclasses import field
from typing import Any

from sum21lib.control.methods import TAUGHT
from sum21lib.control.results import Runs
from sum21lib.control.settings import MAX_EPISODES, SCHEDULE_NAMES, Settings
from sum21lib.control.training import train_seeds
from sum21lib.games.sum21 import Sum21
from sum21lib.notebook import check_parameters
from sum21lib.report.study import Study
from sum21lib.support import checks
from sum21lib.support.seeds import MAX_SEEDS, seed_range
from sum21lib.support.settings import one_of, pick, setting, settings, values_of, whole

BUDGETS = (20_000_000, 40_000_000, 160_000_000)
"""For a strategy's run, each tried only if the one before left the learner in doubt."""
LONG_EPSILON = 0.001
"""For a focused run on such a budget. The schedule's own ε would bias Sarsa's value of a hit by
about 0.001, which decides close calls wrongly however long the run."""
CURVE_EPISODES = 300_000
REPEATED_SETS = 12
"""A report trains about this many sets of repeated runs."""
FOCUSED, OWN = "focused schedule", "learner’s own schedule"
SCHEDULE_PARTS = {"alpha": "α", "epsilon": "ε", "starts": "starts"}


@settings
class Plan:
    """Each method gets one long run for its strategy, and repeated runs for its curves."""

    episodes: int | None = setting(
        None,
        help="the episodes of each run; by default 20 million, or more for a close call",
        check=whole(1, MAX_EPISODES),
    )
    curve_episodes: int | None = setting(
        None,
        help=f"the episodes of each repeated run; by default episodes, or else {CURVE_EPISODES:,}",
        check=whole(1, MAX_EPISODES),
    )
    seeds: int = setting(10, help="how many repeated runs", check=whole(1, MAX_SEEDS))
    seed: int = setting(0, help="the first seed", check=whole(0, checks.MAX_SEED))
    contrast: str = setting(
        "other", help="whether to try the other schedule too", check=one_of(("other", "none"))
    )
    game: Sum21 = field(default_factory=Sum21)
    learning: Mapping[str, Any] = field(default_factory=dict)
    """The other keywords for `train`."""

    def __post_init__(self) -> None:
        seed_range(self.seed, self.seeds, self.repeat_episodes * REPEATED_SETS)

    @classmethod
    def of(cls, names: Mapping[str, Any]) -> "Plan":
        """From a notebook's `globals()`, in the first cell after its parameters."""
        check_parameters()
        return checked(**names)

    @property
    def repeat_episodes(self) -> int:
        return self.curve_episodes or self.episodes or CURVE_EPISODES

    @property
    def settings(self) -> Settings:
        """With the defaults of what the notebook leaves unsaid."""
        return Settings.of("td0", **pick(Settings, self.learning))

    @property
    def schedules(self) -> dict[str, dict[str, Any]]:
        """The keywords for `train` under the main schedule and the contrasting one, by label."""
        main = {**self.learning, "schedule": self.settings.schedule}
        others = [
            main | dict.fromkeys(SCHEDULE_PARTS) | {"schedule": name}
            for name in SCHEDULE_NAMES
            if name != main["schedule"] and self.contrast != "none"
        ]
        return {_label(each): each for each in (main, *others)}

    @property
    def options(self) -> dict[str, Any]:
        return values_of(self) | dict(self.learning) | values_of(self.game)

    def repeat(self, method: Any, settings: Mapping[str, Any]) -> Runs:
        return train_seeds(
            self.game,
            method,
            episodes=self.repeat_episodes,
            seed=self.seed,
            seeds=self.seeds,
            **settings,
        )


def checked(**parameters: Any) -> Plan:
    given = {n: v for n, v in pick(Settings, parameters).items() if n != "episodes"}
    plain = Settings.of("td0", **given)
    learning = {name: getattr(plain, name) for name in given if given[name] is not None}
    return Plan(**pick(Plan, parameters), game=Sum21(**pick(Sum21, parameters)), learning=learning)


STUDY = Study(
    "Five Ways to Learn Sum21",
    ("comparison", *(name.replace("-", "_") for name in TAUGHT)),
    checked,
)


def _label(learning: Mapping[str, Any]) -> str:
    """Such as "focused schedule with α = 0.1"."""
    changes = [
        f"{value} {symbol}" if isinstance(value, str) else f"{symbol} = {float(value):g}"
        for name, symbol in SCHEDULE_PARTS.items()
        if (value := learning.get(name)) is not None
    ]
    return f"{learning['schedule']} schedule" + (
        f" with {' and '.join(changes)}" if changes else ""
    )
