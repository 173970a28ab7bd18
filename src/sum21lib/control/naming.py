"""The names that people give to the usual parameters, as patterns under our word for each."""

import re
from collections.abc import Mapping

_FIRST = "(initial|init|start|starting|max)?({})(initial|init|start|max|0)?"
_COUNT = "(n|no|nb|num|number|total|max)(of)?"
_SIZE = "(size|n|dim|count)"
_STATE = "(s|st|state|obs|observation)"
_NEXT = "(next|new|n){0}|{0}(next|new|prime|dash|p|2|1|t1|tp1)"

SETTINGS = {
    "gamma": "gamm?a|discount(ing)?(factor|rate)?",
    "alpha": _FIRST.format("alpha|lr|learn(ing)?rate|stepsize"),
    "epsilon": _FIRST.format("eps|epsilon|explor(e|ation)(rate|prob|probability)|egreedy"),
    "lam": "(td)?(lam|lamb|lambd|lambda|lambtha|lamda|lmb|lmbd|lmbda)(val|value)?|tracedecay",
    "n": "nsteps?",
}
"""What the user may set."""
GIVEN = {
    "game": "(gym|train)?(env|environment)|game",
    "episodes": (
        f"({_COUNT})?(train|training)?(episodes?|epochs|games|iterations|iters?)(count|num)?"
        "|(n|num|total)(ep|eps)"
    ),
    "states": f"ns|{_COUNT}(states?|obs|observations)|(state|obs|observation)s?(space)?{_SIZE}",
    "actions": f"na|{_COUNT}(actions?|moves)|actions?(space)?{_SIZE}",
    "moves": "(get)?(legal|possible|available|valid)?(actions|moves)(list)?|actionlist",
    "observation_space": "(observation|obs|state)space",
    "action_space": "actionspace",
    "longest": "max(episode|ep)?(steps?|len|length|t)(perepisode)?|tmax|stepsperepisode",
    "Q": "q(table|values?|function|init)?",
    "V": "v(table|values?|function|init)?|values",
    "policy": "policy|pi",
    "seed": "(random)?seed",
    "rng": "rng",
}
"""What we make for a learner."""
TRANSITION = {
    "state": f"(current|curr|cur|old|prev|previous|last)?{_STATE}[t0]?",
    "action": "(current|curr|cur|old|prev|previous|last)?(a|act|action|move)[t0]?",
    "reward": "(r|rew|reward)(t|t1|1)?",
    "next_state": _NEXT.format(_STATE) + "|after",
    "next_action": _NEXT.format("(a|act|action)"),
    "terminated": "(is)?(terminated|terminal|term)",
    "truncated": "(is)?(truncated|trunc)",
    "done": "(is)?(done|over|ended|finished)|d",
    "info": "info",
    "episode": "(i|current)?(episode|ep)(number|num|index|idx|data|history)?|trajectory",
}
"""What an agent's methods may take at each step."""


def meaning(name: str, vocabulary: Mapping[str, str]) -> str | None:
    """Our word for a name, whatever its capitals and underscores."""
    plain = name.lower().replace("_", "")
    return next((word for word, forms in vocabulary.items() if re.fullmatch(forms, plain)), None)
