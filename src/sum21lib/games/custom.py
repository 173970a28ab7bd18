"""A user's own game, from a dictionary of outcomes, a function that lists them, or arrays."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import product
from math import prod
from numbers import Integral
from typing import Any

import numpy as np

from sum21lib.errors import InputError
from sum21lib.mdp import MDP, TERMINAL, Floats, Game, Grid
from sum21lib.mdp.drawing import arrows_for, map_of
from sum21lib.mdp.game import Cell, Listed
from sum21lib.mdp.table import MAX_PAIRS, ROUNDING, BadPair, check_size
from sum21lib.support import checks, usercode

Rows = dict[Any, dict[Any, list[Listed]]]
"""By state and action. A state without actions ends the game."""
FIRST_AXES = ("state", "action")
SPARSEST_BOX = 4
"""Tuples of whole numbers get an axis each, if that takes at most so many cells for each state."""


class CustomGame(Game):
    def __init__(
        self, rows: Rows, start: dict[Any, float], gamma: float, moves: Sequence[Any] = ()
    ) -> None:
        self.moves = list(dict.fromkeys([*moves, *(a for row in rows.values() for a in row)]))
        if not any(rows.values()):
            raise InputError("the game has no state in which an action can be taken")
        self.action_names = tuple(map(str, self.moves))
        self.axes, self.states = _arranged(rows)
        check_size(len(self.states) * len(self.moves), 1)
        shape = tuple(map(len, self.axes.values()))
        offered = [[a in (rows.get(s) or self.moves) for a in self.moves] for s in self.states]
        self.available = np.reshape(offered, (*shape, -1))
        meant = self.stand_ins.reshape(len(self.states), -1).tolist()
        ends = {state for state, row in rows.items() if _absorbs(state, row)}
        goals = {o[1] for row in rows.values() for each in row.values() for o in each} - {*rows}
        self.marks = {self.number(state): "T" for state in (ends | goals) & {*self.states}}
        self._rows, self._ends, self._meant = rows, ends, meant
        self._last_states = {*map(self._last, goals), self.end_state}

        def outcomes(s: int, a: int) -> Iterator[Any]:
            for chance, after, reward, done in self._as_given(s, a):
                if done or after in ends:
                    yield chance, TERMINAL, reward
                elif after in rows:
                    yield chance, numbers[after], reward
                else:
                    fault = f"it leads to {after!r}, which is not a state; if that ends the game,"
                    raise BadPair(s, a, f"{fault} list it under terminal=")

        numbers, first = self._numbers, np.zeros(len(self.states))
        for state, chance in (start or _evenly([s for s in rows if s not in ends])).items():
            if state not in rows or state in ends:
                raise InputError(f"start: {state!r} is not a state in which play can begin")
            first[numbers[state]] = chance
        try:
            self.mdp = MDP.tabulate(outcomes, first.reshape(shape), len(self.moves), gamma)
        except BadPair as error:
            s, a, fault = error.args
            raise BadPair(self.states[s], self.moves[meant[s][a]], fault) from None
        if len(start) == 1:
            self.marks[int(first.argmax())] = "S"

    def state_at(self, cell: Cell) -> Any:
        return self.states[np.ravel_multi_index(cell, self.mdp.shape)]

    def move(self, action: int) -> Any:
        return self.moves[action]

    def _outcomes_of(self, s: int, a: int) -> list[Listed]:
        return [
            (chance, self._as_listed(after), reward, done or after in self._ends)
            for chance, after, reward, done in self._as_given(s, a)
        ]

    def _as_given(self, s: int, a: int) -> list[Listed]:
        state = self.states[s]
        if state in self._ends or state not in self._rows:
            return [(1.0, state, 0.0, True)]
        return self._rows[state][self.moves[self._meant[s][a]]]

    def _as_listed(self, state: Any) -> Any:
        """An outcome may give a plain tuple for a named one, or 1.0 for 1."""
        return self.states[self._numbers[state]] if state in self._numbers else state

    @cached_property
    def drawing(self) -> Grid | None:
        """A state may be (row, column) or (x, y), so the grid turns until its arrows are true."""
        if len(self.mdp.shape) != 2:
            return None
        grid, axes = Grid.of(self.mdp.shape, marks=self.marks), list(self.axes.items())
        down, right = self._drift("↓") - self._drift("↑"), self._drift("→") - self._drift("←")
        if abs(down[1]) + abs(right[0]) > abs(down[0]) + abs(right[1]):
            grid, axes = grid._replace(cells=grid.cells.T), axes[::-1]
            down, right = down[::-1], right[::-1]
        rows, columns = (slice(None, None, -1 if step < 0 else 1) for step in (down[0], right[1]))
        turned = {name: axis[way] for (name, axis), way in zip(axes, (rows, columns), strict=True)}
        return grid._replace(cells=grid.cells[rows, columns], axes=turned)

    def _drift(self, arrow: str) -> Floats:
        """How far along each axis the actions with this arrow move, summed over the states."""
        mdp, actions = self.mdp, [each == arrow for each in arrows_for(self.action_names)]
        places, after = np.argwhere(np.ones(mdp.shape)), mdp.next_state[:, actions]
        chances = mdp.probability[:, actions] * (after != TERMINAL)
        chances *= self.available.reshape(mdp.states, -1)[:, actions, None]
        return np.einsum("sao,saoi->i", chances, places[after] - places[:, None, None])

    def __repr__(self) -> str:
        return f"<{self.name}: {self.in_play.sum()} states, {len(self.moves)} actions>"


def make_game(
    rules: Any,
    rewards: Any = None,
    *,
    start: Any = None,
    actions: Any = None,
    terminal: Any = (),
    gamma: float = 1.0,
    first_axis: str | None = None,
    grid: tuple[int, int] | None = None,
    name: str = "My game",
    description: str = "",
) -> Game:
    """`rules` is P[state][action], or `outcomes(state, action)`, or an array with `rewards`.

    An outcome is (probability, next state, reward), and may add `done`. `rules` may also be keyed
    by (state, action). An array is [state, action, next state] or [action, state, next state],
    and `rewards` has the same shape or is [state, action].

    start: a state, a list of equally likely states, or a dictionary of probabilities. A tuple is
        one state. By default every state is as likely.
    actions: a list, or a function of the state. For a table that numbers them, their names. An
        action that a state lacks does what one of its own does, and never appears in a policy.
    terminal: a state, or a list of states, in which the game ends. It also ends on `done`, on a
        next state of None, and in a state that has no actions or only leads to itself for nothing.
    first_axis: "state" or "action", where an array has as many actions as states.
    grid: (rows, columns), to draw states that are numbered row by row.
    name, description: for reports. The description is Markdown.
    """
    first, ends = _start(start), dict.fromkeys(_state_list("terminal", terminal), ())
    if first_axis is not None:
        checks.choice("first_axis", first_axis, FIRST_AXES)
        if rewards is None:
            raise InputError("first_axis is for arrays of probabilities and of rewards")
    rows: Rows
    if callable(rules):
        if actions is None or not first:
            raise InputError("a function of outcomes needs start= and actions=")
        rows = _explored(rules, first, actions if callable(actions) else lambda _: actions, ends)
    else:
        given = _keyed(rules if rewards is None else _from_arrays(rules, rewards, first_axis), "P")
        if given and all(map(_is_pair_entry, given.items())):
            by_pair, given = given, {}
            for (state, action), outcomes in by_pair.items():
                given.setdefault(state, {})[action] = outcomes
        rows = {state: _keyed(row, f"P[{state!r}]") for state, row in (given | ends).items()}
        pairs = len(rows) * max(map(len, rows.values()), default=0)
        for state, row in rows.items():
            for action, outcomes in row.items():
                row[action] = _listed(state, action, outcomes)
                check_size(pairs, _distinct(row[action]))
    moves = [] if actions is None or callable(actions) else list(actions)
    used = {action for row in rows.values() for action in row}
    if moves and not used <= set(moves):  # They name actions that the table numbers.
        if not used <= set(range(len(moves))):
            raise InputError(f"actions must name the table's {len(used)} actions, not {moves!r}")
        rows = {state: {moves[a]: row[a] for a in row} for state, row in rows.items()}
    game = CustomGame(rows, first, gamma, moves or _ordered(used))
    game.name, game.description = str(name), str(description)
    if grid is not None:
        sides = [checks.whole("a side of grid", side, 1, MAX_PAIRS) for side in np.ravel(grid)]
        if len(sides) != 2 or prod(sides) != game.mdp.states:
            raise InputError(f"grid must be (rows, columns) for {game.mdp.states} states")
        game.drawing = map_of((sides[0], sides[1]), game.marks)
    return game


def _explored(
    outcomes: Callable[[Any, Any], Any],
    start: Iterable[Any],
    actions: Callable[[Any], Iterable[Any]],
    ends: Mapping[Any, Any],
) -> Rows:
    """Every state that play can reach."""
    rows: Rows = {state: {} for state in ends}
    waiting = [state for state in start if state not in rows]
    found, most_actions, most_outcomes = {*rows, *waiting}, 0, 0
    while waiting:
        state = waiting.pop()
        row = rows[state] = {}
        for action in _called(actions, state):
            row[action] = _listed(state, action, _called(outcomes, state, action))
            for _, after, _, done in row[action]:
                if not done and after not in found:
                    found.add(after)
                    waiting.append(after)
            most_actions = max(most_actions, len(row))
            if len(row[action]) > most_outcomes:
                most_outcomes = max(most_outcomes, _distinct(row[action]))
            check_size(len(found) * most_actions, most_outcomes)
    with suppress(TypeError):  # States of several kinds stay in the order in which they were met.
        rows = {state: rows[state] for state in sorted(rows)}
    return rows


def _distinct(outcomes: list[Listed]) -> int:
    """How many of these the table will hold, since it merges the states that end the game."""
    return len({(None if done else after, reward) for _, after, reward, done in outcomes})


def _called(function: Any, *arguments: Any) -> list[Any]:
    try:
        answer = function(*arguments)
        return list(answer) if hasattr(answer, "__iter__") else [answer]
    except Exception as error:
        where = ", action ".join(map(repr, arguments))
        raise InputError(f"state {where}: {usercode.blamed(error)}") from None


def _listed(state: Any, action: Any, outcomes: Any) -> list[Listed]:
    listed, outcome = [], outcomes
    try:
        for outcome in outcomes:
            chance, after, reward, done = outcome if len(outcome) == 4 else (*outcome, False)
            hash(after)
            if done not in (True, False) or isinstance(reward, bool):
                raise ValueError
            if chance != 0:
                listed.append((float(+chance), after, float(+reward), bool(done) or after is None))
    except (TypeError, ValueError):
        form = "(probability, next state, reward) or (probability, next state, reward, done)"
        fault = f"give a list of {form}, with a hashable state; found {outcome!r:.100}"
        raise BadPair(state, action, fault) from None
    return listed


def _from_arrays(transitions: Any, rewards: Any, first_axis: str | None) -> list[Any]:
    try:
        chances, pays = np.asarray(transitions, float), np.asarray(rewards, float)
    except (TypeError, ValueError):
        raise InputError("with rewards, both tables must be arrays of numbers") from None
    if first_axis is None and chances.ndim == 3 and chances.shape[1] == chances.shape[2]:
        if len(chances) == chances.shape[1] > 1:
            raise InputError(
                "with as many actions as states, the order of P is unclear: give "
                'first_axis="state" for P[state, action, next state], or '
                'first_axis="action" for P[action, state, next state]'
            )
        first_axis = "action"
    if first_axis == "action" and chances.ndim == 3:
        chances = chances.swapaxes(0, 1)
        pays = pays.swapaxes(0, 1) if pays.ndim == 3 else pays
    shape = chances.shape
    if len(shape) != 3 or shape[0] != shape[2] or pays.shape not in (shape, shape[:2]):
        order = "action, state" if first_axis == "action" else "state, action"
        raise InputError(
            f"probabilities must be [{order}, next state], and rewards the same or [state, "
            f"action]; their shapes are {np.shape(transitions)} and {np.shape(rewards)}"
        )
    check_size(
        shape[0] * shape[1],
        max((np.count_nonzero(row, axis=1).max() for row in chances), default=0),
    )
    pays = np.broadcast_to(np.atleast_3d(pays), shape)
    return [
        [
            [(chances[s, a, t], t, pays[s, a, t]) for t in chances[s, a].nonzero()[0].tolist()]
            for a in range(shape[1])
        ]
        for s in range(shape[0])
    ]


def _keyed(table: Any, name: str) -> dict[Any, Any]:
    if isinstance(table, Mapping | list | tuple):
        return dict(table if isinstance(table, Mapping) else enumerate(table))
    fault = f"{name} must be a dictionary or a list, not {type(table).__name__}"
    if isinstance(table, np.ndarray):
        fault += ": an array of probabilities needs one of rewards"
    raise InputError(fault)


def _is_pair_entry(entry: tuple[Any, Any]) -> bool:
    """Whether it reads (state, action): [outcome, …], and not (row, column): [[outcome, …], …]."""
    match entry:
        case ((_, _), [[chance, *_], *_]):
            return np.isscalar(chance)
    return False


def _start(start: Any) -> dict[Any, float]:
    if isinstance(start, np.ndarray):
        start = {state: chance for state, chance in enumerate(start.tolist()) if chance}
    if not isinstance(start, Mapping):
        return _evenly([] if start is None else _state_list("start", start))
    chances = {state: checks.real(f"start[{state!r}]", start[state], 0, 1) for state in start}
    if abs(sum(chances.values()) - 1) > ROUNDING:
        raise InputError(f"the probabilities of start add up to {sum(chances.values()):g}, not 1")
    return {state: chance for state, chance in chances.items() if chance}


def _state_list(name: str, states: Any) -> list[Any]:
    """A tuple is one state."""
    try:
        many = isinstance(states, list | set | range | np.ndarray) or states == ()
        return list(dict.fromkeys(states if many else [states]))
    except TypeError:
        raise InputError(f"{name} must be a hashable state or a list of them") from None


def _evenly(states: list[Any]) -> dict[Any, float]:
    return {state: 1 / len(states) for state in states}


def _ordered(actions: set[Any]) -> list[Any]:
    """Numbers in their order; other actions stay in the order in which they appear."""
    return sorted(actions) if all(isinstance(action, Integral) for action in actions) else []


def _absorbs(state: Any, row: dict[Any, list[Listed]]) -> bool:
    return all(
        abs(sum(outcome[0] for outcome in outcomes) - 1) < ROUNDING
        and all(after == state and reward == 0 for _, after, reward, _ in outcomes)
        for outcomes in row.values()
    )


def _arranged(rows: Rows) -> tuple[dict[str, Sequence[object]], list[Any]]:
    """The axes, and the state in each cell."""
    states = list(rows)
    if all(isinstance(state, Integral) for state in states):
        states.sort()
    elif all(isinstance(s, tuple) and all(isinstance(x, Integral) for x in s) for s in states):
        axes = [range(min(axis), max(axis) + 1) for axis in zip(*states, strict=False)]
        alike = all(len(state) == len(axes) > 1 for state in states)
        if alike and prod(axis.stop - axis.start for axis in axes) <= SPARSEST_BOX * len(states):
            names = getattr(states[0], "_fields", [f"State[{i}]" for i in range(len(axes))])
            own = {state: state for state in states}  # A named tuple keeps its names.
            return dict(zip(names, axes, strict=True)), [own.get(s, s) for s in product(*axes)]
    return {"State": states}, states
