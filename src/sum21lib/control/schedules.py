"""How a run explores, and how large its steps are.

Sarsa stalls under `textbook`, because ε stays high in the states that are never dealt, and under
α = 1 / N the early returns never fade. `focused` avoids both, and starts where it learns most.
"""

from math import sqrt
from typing import NamedTuple

from sum21lib.control.memory import greedy
from sum21lib.control.settings import STARTS, Settings
from sum21lib.control.simulator import Alias, balance
from sum21lib.errors import InputError
from sum21lib.mdp import Floats, Game
from sum21lib.mdp.table import Flags
from sum21lib.support.compiled import inlined, kernel

TEXTBOOK_N0 = 100
BY_VISITS = -1.0
"""In place of a value of ε: ε = N₀ / (N₀ + N(s))."""
DOUBT_POWER = 5
"""A start's weight is (1 + z) to minus this power. z is the gap between the best action and a
rival in standard errors: |Q(s, a) − Q(s, b)| / √(1 / (1 + N(s, a)) + 1 / (1 + N(s, b)))."""
UNIFORM_SHARE = 0.1
"""The exploring starts that are spread evenly, so that no state is starved."""
LONG_DOUBT_POWER, LONG_UNIFORM_SHARE = 3, 0.3
DEALT, EVEN, BY_DOUBT = range(3)
LONG_HORIZON = 100
"""Taken as the horizon of an undiscounted game with long episodes."""
CIRCLING_HORIZON = 2_000
"""The same where play can circle for ever at no cost."""


class Schedule(NamedTuple):
    starts: int
    """Unless it is `DEALT`, the first action is random too."""
    epsilon: float
    fading: float
    """ε is multiplied by (1 − fraction of the run done) to this power."""
    c: float
    """α = c / (c − 1 + N(s, a)). Above 1, the returns of early, poor policies fade."""
    long: bool = False
    """Whether the starts are spread as long episodes need."""
    averaging: float = 0.0
    """Unless 0, the result is a mean of Q where the first x of the run weighs x to this power."""
    extra_discount: float = 0.0
    """Taken off the learner's γ of 1, at which circling for ever would tie with making progress."""


SCHEDULES = {
    "focused": Schedule(starts=BY_DOUBT, epsilon=0.05, fading=4.0, c=1.7),
    "textbook": Schedule(starts=DEALT, epsilon=BY_VISITS, fading=0.0, c=1.0),
}

LONG = Schedule(BY_DOUBT, 0.5, 16.0, LONG_HORIZON, long=True, averaging=3.0)
"""`focused` for long episodes. Large steps carry values far, and a mean takes out their noise."""
OFF_POLICY_FADING = 3.0
"""Replaces `LONG.fading` for an off-policy rule, whose values are not biased by exploration."""


def schedule_for(settings: Settings, game: Game) -> Schedule:
    """The named schedule, with the parts that the settings replace or borrow from the other."""
    schedule = _adapted(settings.schedule, game)
    if isinstance(settings.alpha, str):
        other = _adapted(settings.alpha, game)
        schedule = schedule._replace(
            c=other.c, averaging=other.averaging, extra_discount=other.extra_discount
        )
    elif settings.alpha is not None:
        schedule = schedule._replace(averaging=0.0, extra_discount=0.0)
    if isinstance(settings.epsilon, str):
        other = _adapted(settings.epsilon, game)
        schedule = schedule._replace(epsilon=other.epsilon, fading=other.fading)
    elif settings.epsilon is not None:
        schedule = schedule._replace(epsilon=settings.epsilon, fading=0.0)
    if settings.starts is not None:
        schedule = schedule._replace(starts=STARTS.index(settings.starts))
    if schedule.starts and game.live:
        raise InputError("this environment cannot be set to a state, so starts must be 'dealt'")
    return schedule


def _adapted(name: str, game: Game) -> Schedule:
    """`focused` adapts to the game, whereas `textbook` is the same on every game."""
    schedule, mdp = SCHEDULES[name], game.mdp
    if name == "focused" and not game.brief:
        # With α near 1 / N, a first guess fades only as N^−(1 − γ).
        horizon = 1 / (1 - mdp.gamma) if mdp.gamma < 1 else LONG_HORIZON
        schedule = LONG._replace(c=float(max(schedule.c, horizon)))
        if mdp.gamma == 1 and game.exact and not game.predicts and mdp.can_idle:
            schedule = schedule._replace(
                c=float(CIRCLING_HORIZON), extra_discount=1 / CIRCLING_HORIZON
            )
    if schedule.starts and game.live:
        # Without exploring starts, random actions must take the learner everywhere.
        schedule = schedule._replace(starts=DEALT, epsilon=1.0, fading=2.0)
    return schedule


def epsilon_in(N: Floats, s: int, epsilon: float) -> float:
    if epsilon != BY_VISITS:
        return epsilon
    visits = 0.0
    for a in range(N.shape[1]):
        visits += N[s, a]
    return TEXTBOOK_N0 / (TEXTBOOK_N0 + visits)


_greedy = inlined(greedy)


@kernel
def weigh_starts(starts: Alias, long: bool, Q: Floats, N: Floats, in_play: Flags) -> None:
    """Start most often where the learner's own values leave the best action in doubt."""
    weight, total = starts.keep[0], 0.0
    share = LONG_UNIFORM_SHARE if long else UNIFORM_SHARE
    for s in range(len(weight)):
        best, doubt = _greedy(Q, s), 0.0
        for a in range(Q.shape[1]):
            if a != best and in_play[s]:
                z = (Q[s, best] - Q[s, a]) / sqrt(1 / (1 + N[s, best]) + 1 / (1 + N[s, a]))
                trust = (1 + z) ** LONG_DOUBT_POWER if long else (1 + z) ** DOUBT_POWER
                doubt = max(doubt, 1 / trust)
        weight[s] = doubt
        total += doubt
    playing = 0
    for flag in in_play:
        playing += flag
    for s in range(len(weight)):
        weight[s] = (1 - share) * weight[s] + share * total / playing
        weight[s] = in_play[s] * (weight[s] if total > 0 else 1)  # One action leaves no doubt.
    balance(starts, 0)


@kernel
def update_mean(out: Floats, mean: Floats, Q: Floats, kept: float) -> None:
    """A running mean, of which the old part keeps this share."""
    for s in range(out.shape[0]):
        for a in range(out.shape[1]):
            out[s, a] = Q[s, a] + kept * (mean[s, a] - Q[s, a])
