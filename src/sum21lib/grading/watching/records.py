"""Put a watched run in the terms of the methods: numbered states and actions, and episodes."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import combinations, pairwise, product
from math import nan
from statistics import mode
from typing import Any, NamedTuple

from sum21lib.grading.learners.record import NOWHERE, Cell, Episode, Record, Step
from sum21lib.grading.watching.atoms import Path, parts
from sum21lib.grading.watching.calls import (
    Call,
    Played,
    Sum21Fields,
    beginnings,
    with_hidden_starts,
    with_time_limit,
)
from sum21lib.grading.watching.layouts import ACTION, HALF, Layout, Pair, Sample, find_layout
from sum21lib.grading.watching.own_games import OwnGame
from sum21lib.grading.watching.runs import Gap, WatchedRun
from sum21lib.grading.watching.tables import Entries
from sum21lib.grading.watching.variables import Place

SAMPLES, PATHS_SAMPLED = 200, 6
STEPS_SAMPLED, MIN_COUNTED = 500, 60


class Play(NamedTuple):
    """One way to read a run's calls."""

    steps: list[Played]
    actions: Sequence[Any]
    action_names: Sequence[str]
    parts: Callable[[Any], Path] = parts
    """All that a table may be indexed by, for a state."""
    guess: str = ""
    """What the calls leave in doubt, such as "where its episodes end"."""


class Interpretation(NamedTuple):
    """A record of a run, and the guesses that it rests on."""

    record: Record
    places: tuple[Place, ...]
    layout: Layout
    play: Play


def plays(run: WatchedRun) -> Iterator[Play]:
    """As any game, and as a student's own Sum21, the likelier first."""
    calls = [gap.call for gap in run.stretch.gaps]
    usual = [*_in_any_game(run, calls)]
    with suppress(LookupError):
        fields = Sum21Fields(calls)
        steps = fields.read(calls)
        actions = sorted({step.action for step in steps}, key=repr)
        names = ["hit" if action == fields.hit else "stick" for action in actions]
        dealt = [step.state[1] for step in steps if step.begins]
        if sum(total > 11 for total in dealt) > len(dealt) / 4:  # It may be Blackjack, with aces.
            yield from usual
        hits = [step for step in steps[:-1] if step.action == fields.hit and step.terminated]
        sure = bool(fields.flag) or all(step.reward < 0 for step in hits)
        yield Play(steps, actions, names, guess="" if sure else "where its episodes end")
    yield from usual


def _in_any_game(run: WatchedRun, calls: list[Call]) -> Iterator[Play]:
    """In Gymnasium's form, unless the play shows that a game of the student's has another."""
    steps = [call.played for call in calls if call.played and call.played.state is not None]
    guess = ""
    with suppress(LookupError):
        game = OwnGame(calls)
        is_usual = game.is_returned and game.after[0][:2] == ("result", 0)
        if not (is_usual and all(call.played for call in calls)):
            if game.is_returned or len(steps) < len(calls):
                steps, guess = game.read([gap.variables for gap in run.stretch.gaps])
        elif _agree(played := [call.played for call in calls if call.played], game.states()):
            pairs = zip(played, game.states(), strict=True)
            steps = [step._replace(state=state) for step, state in pairs]
    if steps and len(steps) == len(calls) and len({len(parts(step.state)) for step in steps}) == 1:
        count = getattr(getattr(run.game, "action_space", None), "n", 0)
        actions: Sequence[Any] = sorted({step.action for step in steps}, key=repr)
        actions = range(count) if {*actions} <= {*range(count)} else actions
        if calls[0].before:
            steps = with_time_limit(with_hidden_starts(steps, run.learns_after))
        yield Play(steps, actions, [*map(str, actions)], guess=guess)


def _agree(steps: list[Played], states: list[Any]) -> bool:
    """The game itself knows where it stands, whichever function has reset it."""
    known = [
        step.state == state
        for step, state in zip(steps, states, strict=True)
        if step.state is not None
    ]
    return sum(known) >= 0.9 * len(known)


def interpretations(
    run: WatchedRun, play: Play, places: Sequence[Place]
) -> Iterator[Interpretation]:
    """One for each table whose layout can be told, and one for each two that take turns."""
    stretch = run.stretch
    groups: list[tuple[Place, ...]] = [
        *(pair for pair in combinations(places, 2) if stretch.take_turns(*pair)),
        *((place,) for place in places),
    ]
    for group in groups:
        tables = [stretch.first, *(gap.changes for gap in stretch.gaps)]
        first, *changes = _without_counts([_joined(group, each) for each in tables])
        first, *changes = _with_whole_actions([first, *changes], play.actions)
        numbers = {action: a for a, action in enumerate(play.actions)}
        known = {state: play.parts(state) for state in {step.state for step in play.steps}}
        pairs = [(known[step.state], numbers[step.action]) for step in play.steps]
        samples = [*_samples(play.steps, pairs, first, changes)]
        layout = samples and find_layout(samples, {*pairs}, play.actions)
        if layout and (len(group) == 1 or layout.indices[0].uses & {HALF, ACTION}):
            record = _record(play, layout, stretch.gaps, first, changes)
            record.from_the_start = stretch.from_the_start
            if not stretch.from_the_start and len(record.episodes) > 1:
                _drop_first_episode(record)
            record.name = " and ".join(_short_name(run.names[place]) for place in group)
            record.declared, record.numbers = run.declared, run.numbers
            yield Interpretation(record, group, layout, play)


def _joined(group: tuple[Place, ...], tables: dict[Place, Entries]) -> Entries:
    if len(group) == 1:
        return tables.get(group[0], {})
    return {
        (half, *path): value
        for half, place in enumerate(group)
        for path, value in tables.get(place, {}).items()
    }


def _with_whole_actions(tables: list[Entries], actions: Sequence[Any]) -> list[Entries]:
    """An action such as (0, −1) takes up the last places of a key, but is one index."""
    size = len(actions[0]) if isinstance(actions[0], tuple) else 0
    if not size or any(path[-size:] not in actions for each in tables[1:] for path in each):
        return tables
    return [{(*path[:-size], path[-size:]): x for path, x in each.items()} for each in tables]


def only_counts(run: WatchedRun, place: Place) -> bool:
    """Whether it counts visits, whatever its name says."""
    return not any(_without_counts([gap.changes.get(place, {}) for gap in run.stretch.gaps]))


def _without_counts(changes: list[Entries]) -> list[Entries]:
    """One array may hold visit counts beside the values, as in info[dealer, player, 2] += 1."""
    latest: Entries = {}
    rises: dict[tuple[int, Any], list[float]] = defaultdict(list)
    for entries in changes[:STEPS_SAMPLED]:
        for path, value in entries.items():
            for column in enumerate(path):
                rises[column].append(value - latest.get(path, 0))
        latest |= entries
    counts = {column for column, each in rises.items() if _is_counting(each)}
    if not counts:
        return changes
    return [
        {path: value for path, value in entries.items() if counts.isdisjoint(enumerate(path))}
        for entries in changes
    ]


def _is_counting(rises: list[float]) -> bool:
    rises = [*filter(None, rises)]
    return rises.count(1) >= max(MIN_COUNTED, len(rises) / 2) and {*rises} <= {*range(20)}


def _short_name(names: list[str]) -> str:
    return min(names, key=len).removeprefix("self.")


def _samples(
    steps: list[Played], pairs: list[Pair], first: Entries, changes: list[Entries]
) -> Iterator[Sample]:
    """Spread over the run. An entry's first value says little, since a look-up may have made it."""
    known, episode, found = dict(first), set[Pair](), []
    edges = pairwise([*beginnings(steps), True])
    for pair, entries, (is_first, is_last) in zip(pairs, changes, edges, strict=False):
        episode = {pair} if is_first else episode if pair in episode else episode | {pair}
        moves = {path: abs(value - known[path]) for path, value in entries.items() if path in known}
        changed = sorted(moves, key=moves.__getitem__, reverse=True)
        known.update(entries)
        if changed:
            some = changed[:: len(changed) // PATHS_SAMPLED] if len(changed) >= 60 else changed
            found.append(Sample(some, pair, episode, is_last))
    return iter(found[:: max(1, len(found) // SAMPLES)])


def _record(
    play: Play, layout: Layout, gaps: list[Gap], first: Entries, changes: list[Entries]
) -> Record:
    steps, keeps_v = play.steps, not layout.uses(ACTION)
    width = 1 if keeps_v else len(play.actions)
    played = dict.fromkeys(step.state for step in steps)
    states = [*played | dict.fromkeys(step.after for step in steps if step.after is not None)]
    numbers = {state: s for s, state in enumerate(states)}
    actions = {action: a for a, action in enumerate(play.actions)}
    cells: dict[Path, Cell] = {}
    for s, state in enumerate(states):
        with suppress(LookupError, TypeError):  # A last state may be of another form.
            for a in range(width):
                for half, path in enumerate(layout.paths(play.parts(state), a)):
                    cells.setdefault(path, (s, a + half * width))

    def cell(path: Path) -> Cell:
        return cells.get(path) or cells.setdefault(path, (NOWHERE, len(cells)))

    start = {cell(path): value for path, value in first.items()}
    episodes: list[Episode] = []
    in_episode: set[Cell] = set()
    known, looked_up = {*start}, {}
    for step, gap, entries, is_first in zip(steps, gaps, changes, beginnings(steps), strict=False):
        if is_first:
            episodes.append([])
            in_episode = set()
        s, a = numbers[step.state], actions[step.action]
        in_episode |= {(s, a % width), (s, a % width + width)}
        new = {cell(path): value for path, value in entries.items()}
        for each in new.keys() - known - in_episode:
            looked_up[each] = new.pop(each)
        known.update(map(cell, entries))
        after = numbers.get(step.after, NOWHERE)
        seen = new, gap.variables, step.legal, gap.lines
        episodes[-1].append(Step(s, a, step.reward, after, step.terminated, *seen))
    record = Record(episodes, start | looked_up, states, play.action_names, keeps_v=keeps_v)
    _forgive_low_hands(record)
    record.doubled = layout.uses(HALF)
    if len(known) > len(start):
        record.default = _default(record, looked_up)
    return _trimmed(record)


def _forgive_low_hands(record: Record) -> None:
    """In Blackjack the book always hits below 12, and learns nothing there."""
    states = record.states
    low = {
        s
        for s, state in enumerate(states)
        if isinstance(state, tuple) and len(state) == 3 and state[0] in range(12)
    }
    changes = (step.changes for episode in record.episodes for step in episode)
    written = (cell for each in changes for cell, value in each.items() if value)
    if low and not any(s in low for s, _ in written):
        record.first = {**record.first, **dict.fromkeys(product(low, range(record.width)), nan)}


def _default(record: Record, looked_up: dict[Cell, float]) -> float:
    """A dictionary's default. An entry that comes to be at that value has not changed."""
    default = mode(looked_up.values() or record.first.values() or [0.0])
    known = {*record.first}
    for episode in record.episodes:
        for t, step in enumerate(episode):
            kept = {c: value for c, value in step.changes.items() if c in known or value != default}
            known.update(step.changes)
            episode[t] = step._replace(changes=kept)
    return default


def _drop_first_episode(record: Record) -> None:
    """Watching began somewhere in it."""
    changes = (change for step in record.episodes.pop(0) for change in step.changes.items())
    record.first = {**record.first, **dict(changes)}


def _trimmed(record: Record) -> Record:
    """Watching may have stopped within the last episode, and what follows training is none."""
    episodes = record.episodes
    if len(episodes) > 1 and not episodes[-1][-1].terminated:
        episodes.pop()
    while len(episodes) > 1 and not any(step.changes for step in episodes[-1]):
        episodes.pop()
    return record


def final_entries(run: WatchedRun, interpretation: Interpretation) -> Entries:
    if run.final is not None:
        return _joined(interpretation.places, run.final)
    entries = dict(_joined(interpretation.places, run.stretch.first))
    for gap in run.stretch.gaps:
        entries.update(_joined(interpretation.places, gap.changes))
    return entries
