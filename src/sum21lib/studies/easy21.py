"""David Silver's exercise. The notebook holds all of the work."""

from typing import Any

from sum21lib.control.settings import MAX_EPISODES, Settings
from sum21lib.games.sum21 import Sum21
from sum21lib.report.study import Study
from sum21lib.support import checks
from sum21lib.support.seeds import seed_range
from sum21lib.support.settings import pick

SHORT_RUNS = 22
"""For each seed: two methods at eleven values of λ."""


def check(**given: Any) -> None:
    Sum21(**pick(Sum21, given)).features()  # They cover only some rules.
    linear = Settings.of("linear-sarsa", **pick(Settings, given))
    for name in "alpha", "epsilon":
        checks.real(name, getattr(linear, name), 0, 1)
    long = checks.whole("monte_carlo_episodes", given["monte_carlo_episodes"], 1, MAX_EPISODES)
    seed_range(given["seed"], given["seeds"], long + SHORT_RUNS * linear.episodes)


STUDY = Study("Model-Free Control of Easy21", ("easy21",), check)
