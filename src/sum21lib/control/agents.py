"""An agent class as a whole learner: by its own training method, or else by a loop of ours."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from inspect import Parameter
from typing import Any

from sum21lib.control.binding import call, parameters_of
from sum21lib.control.naming import GIVEN, SETTINGS, TRANSITION, meaning
from sum21lib.errors import InputError

VERBS = {
    "act": "act|(get|choose|select|pick|take|sample|next)action|action",
    "explore": "(get|choose|select)?(e|eps|epsilon)greedy(action|policy)?|policy|choose",
    "update": "(update|learn)(q|qtable|qvalues?|values?|table)?|step|observe|train(step)?",
    "begin": "(start|begin|new|reset)episode|(reset|clear)(eligibility)?(traces?|eligibility)",
    "end": (
        "(end|finish)episode|onepisodeend"
        "|(decay|update|reduce|decrease)(eps|epsilon|exploration(rate)?)|(eps|epsilon)decay"
    ),
}
LOOPS = ("train", "learn", "fit", "run")


class AgentClass:
    """Finds an agent's methods by their names, and calls them with what their parameters name."""

    def __init__(self, make: Any) -> None:
        self._make = make
        kind: Any = make.func if isinstance(make, partial) else make
        self._name = kind.__name__
        self._methods = {
            name: _parameters_of_method(kind, name)
            for name, _ in inspect.getmembers(kind, inspect.isfunction)
            if not name.startswith("_")
        }
        self._loop = next((name for name in LOOPS if self._is_a_loop(name)), None)
        self.signature = parameters_of(make)
        """All that the constructor and the methods take, apart from the steps of play."""
        if self._loop:
            others = self._methods[self._loop]
        else:
            self._act, self._update = self._acting(), self._updating()
            self._begin, self._end = self._hooks("begin"), self._hooks("end")
            used = [self._act, self._update, *self._begin, *self._end]
            others = [each for name in used for each in self._methods[name] if _is_setting(each)]
        for each in others:
            if each.name not in [known.name for known in self.signature]:
                self.signature.append(each)

    def __call__(self, values: Mapping[str, Any], env: Any, episodes: int) -> Iterator[Any]:
        """Yields the agent, which holds its table."""
        agent = call(self._make, parameters_of(self._make), values)
        if self._loop:
            result = call(getattr(agent, self._loop), self._methods[self._loop], values)
            for _ in result if inspect.isgenerator(result) else [None]:
                yield agent
            return
        act, update = (self._caller(agent, name, values) for name in (self._act, self._update))
        begin = [self._caller(agent, name, values) for name in self._begin]
        end = [self._caller(agent, name, values) for name in self._end]
        for episode in range(episodes):
            for hook in begin:
                hook(episode=episode)
            self._play(env, act, update, episode)
            for hook in end:
                hook(episode=episode)
            yield agent

    def _play(self, env: Any, act: Any, update: Any, episode: int) -> None:
        takes = self._words(self._update).values()
        steps = []
        state, info = env.begin()
        action = act(state=state, info=info, episode=episode)
        for left in reversed(range(env.longest_episode)):
            after, reward, terminated, truncated, info = env.advance(action)
            if not left and not terminated:
                truncated = True
                env.truncate()
            over, following = terminated or truncated, None
            if "next_action" in takes:
                # Sarsa's last target is masked or zero, so any action serves there.
                following = action if terminated else act(state=after, info=info, episode=episode)
            if "reward" in takes:
                update(
                    state=state,
                    action=action,
                    reward=reward,
                    next_state=after,
                    next_action=following,
                    terminated=terminated,
                    truncated=truncated,
                    # An agent with one flag uses it to drop the next state's value.
                    done=over if "terminated" in takes or "truncated" in takes else terminated,
                    info=info,
                    episode=episode,
                )
            else:
                steps.append((state, action, reward))
            if over:
                break
            if following is None:
                following = act(state=after, info=info, episode=episode)
            state, action = after, following
        if steps:
            update(episode=steps)

    def _caller(self, agent: Any, name: str, values: Mapping[str, Any]) -> Callable[..., Any]:
        method, words = getattr(agent, name), self._words(name)
        fixed = {each.name: values[each.name] for each in self._methods[name] if _is_setting(each)}

        def ask(**play: Any) -> Any:
            return method(**fixed, **{own: play[word] for own, word in words.items()})

        return ask

    def _words(self, method: str) -> dict[str, str]:
        """Our word for each of a method's parameters that comes from play."""
        names = [each.name for each in self._methods[method]]
        found = {name: word for name in names if (word := meaning(name, TRANSITION))}
        # Of `s` and `s_`, `old_state` and `state`, or `s1` and `s2`, the second is the next.
        for word in ("state", "action"):
            both = [name for name in found if found[name] in (word, f"next_{word}")]
            if len(both) == 2 and found[both[0]] == found[both[1]]:
                found |= {both[0]: word, both[1]: f"next_{word}"}
        return found

    def _named(self, verb: str) -> list[str]:
        return [name for name in self._methods if meaning(name, VERBS) == verb]

    def _acting(self) -> str:
        for name in [*self._named("act"), *self._named("explore")]:
            if set(self._words(name).values()) - {"info", "episode"} == {"state"}:
                return name
        raise InputError(f"{self._name} needs a method such as act(state) or choose_action(state)")

    def _updating(self) -> str:
        names = self._named("update")
        stepwise = [name for name in names if "reward" in self._words(name).values()]
        episodic = [name for name in names if [*self._words(name).values()] == ["episode"]]
        if not stepwise and not episodic:
            raise InputError(
                f"{self._name} needs a method such as update(state, action, reward, next_state, "
                "done), update(episode) or train(env, episodes)"
            )
        name = [*stepwise, *episodic][0]
        for each in self._methods[name]:
            known = meaning(each.name, SETTINGS | GIVEN) or each.name == "n"
            if _is_setting(each) and not known:
                raise InputError(
                    f"{self._name}.{name} takes {each.name}, which is not one of "
                    f"{', '.join(TRANSITION)}: rename it, or give it a default"
                )
        return name

    def _hooks(self, verb: str) -> list[str]:
        """One at most, since `end_episode` is likely to call `decay_epsilon` itself."""
        names = [n for n in self._named(verb) if set(self._words(n).values()) <= {"episode"}]
        return sorted(names, key=lambda name: "episode" not in name.lower())[:1]

    def _is_a_loop(self, name: str) -> bool:
        """As opposed to a method that is handed a step or an episode to learn from."""
        if name not in self._methods or self._words(name):
            return False
        signature = [*parameters_of(self._make), *self._methods[name]]
        return any(meaning(each.name, GIVEN) == "game" for each in signature)


def _parameters_of_method(kind: type, name: str) -> list[Parameter]:
    found = list(inspect.signature(getattr(kind, name)).parameters.values())
    if not isinstance(inspect.getattr_static(kind, name), staticmethod):
        found = found[1:]
    return [each for each in found if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]


def _is_setting(parameter: Parameter) -> bool:
    return parameter.default is parameter.empty and not meaning(parameter.name, TRANSITION)
