"""The two explorers for Jupyter, for any game and method. The card games also tell their cards."""

from collections.abc import Iterator, Sequence
from copy import copy
from html import escape
from typing import Any

import ipywidgets as ui
import numpy as np
import pandas as pd

from sum21lib.control.methods import METHODS, TAUGHT, Method, find_method
from sum21lib.control.settings import Settings
from sum21lib.errors import InputError
from sum21lib.games.blackjack import Blackjack
from sum21lib.games.catalogue import find_game
from sum21lib.games.sum21 import HIT, Sum21
from sum21lib.mdp import Floats, Game, Grid
from sum21lib.present.explorer import Explorer
from sum21lib.present.widgets import NOTCHES, Entry, Panel, html_table, method_entries, paragraph
from sum21lib.present.words import decimals, listed
from sum21lib.replays import Episode, long_episode, replay_with_start
from sum21lib.support import checks
from sum21lib.support.reading import typeset


def explore(game: Any = None, method: Any = None, **settings: Any) -> Explorer:
    """Pick a method and its settings, and drag through the checkpoints.

    `method` is whatever `train` takes, or a list of those; they come first in the menu.
    """
    game, own = _found(game, method)
    ours = [each for each in METHODS.values() if _can_learn(each, game)]
    return Explorer(game, [*dict.fromkeys([*own, *ours])], **settings)


def explore_episode(game: Any = None, method: Any = None, **settings: Any) -> "EpisodeExplorer":
    """One episode under the five rules, and under `method` too."""
    game, own = _found(game, method)
    return EpisodeExplorer(game, [*dict.fromkeys([*own, *map(find_method, TAUGHT)])], **settings)


def _can_learn(method: Method, game: Game) -> bool:
    try:
        return not Settings.of(method).linear or game.features() is not None
    except InputError:  # The game has no features.
        return False


def _found(game: Any, method: Any) -> tuple[Game, list[Method]]:
    if callable(game) and method is None and not isinstance(game, type):
        game, method = None, game
    several = method if isinstance(method, list | tuple) else [] if method is None else [method]
    return find_game(game), [*map(find_method, several)]


class EpisodeExplorer(Panel):
    """`episode` is the one on show, and `changes` its table as `replay` gives it."""

    working = "Replaying…"

    def __init__(self, game: Game, methods: Sequence[Method], seed: int = 0, **given: Any) -> None:
        self._game, self._methods, self._deal = game, methods, seed
        own = {name for method in methods for name in method.parameters} - {"epsilon", "gamma"}
        entries = {n: entry for n, entry in method_entries(methods, given).items() if n in own}
        entries["alpha"] = Entry("α", given.get("alpha", 0.5), lowest=1 / NOTCHES, default=0.5)
        checks.known_names(given, entries)
        self.another, self.table = ui.Button(description="Another episode"), ui.HTML()
        super().__init__(entries, self.table, buttons=[self.another])
        self.another.on_click(self._deal_again)
        self.refresh()

    def work(self) -> None:
        game = self._game
        self.episode, events = _narrated(game, self._deal)
        start, self.changes = replay_with_start(
            game, self.episode, None, self._methods, self.chosen
        )
        self.status.value = ""
        self.table.value = (
            paragraph(
                "<b>The episode.</b> After each step, TD(0) aims at the reward plus γ times the "
                "value of the action taken <i>next</i>, and Q-learning at the reward plus γ times "
                f"the <i>best</i> value. Here the discount γ is {game.mdp.gamma:g}. These are the "
                "values before any update; after the end they are 0."
            )
            + _by_step(game, self.episode, events, start)
            + paragraph("<b>What each method changes</b>, and at which step.")
            + _by_pair(game, self.episode, self.changes, self._methods)
        )

    def _deal_again(self, button: Any) -> None:
        self._deal += 1
        self.refresh()


def _narrated(game: Game, seed: int) -> tuple[Episode, list[str]]:
    """An episode, and what happened at each of its steps."""
    events: dict[tuple[Any, int, Any], str] = {}
    cards: list[int] = []

    def draw(rng: Any) -> int:
        cards.append(game.draw(rng))  # type: ignore[attr-defined]
        return cards[-1]

    def step(state: Any, action: int, rng: Any) -> Any:
        cards.clear()
        after, reward, done = outcome = type(game).step(watched, state, action, rng)
        if isinstance(game, Sum21 | Blackjack):
            said = _cards_in_words(game, action, cards, after, reward if done else None)
        else:
            said = "The episode ends." if done else f"On to {_named(game, after)}."
        events[state, action, None if done else after] = said
        return outcome

    watched = copy(game)
    vars(watched).update(draw=draw, step=step)
    episode = long_episode(watched, seed)
    steps = zip(episode.states, episode.actions, [*episode.states[1:], None], strict=False)
    return episode, [events[each] for each in steps]


def _cards_in_words(game: Any, action: int, cards: list[int], after: Any, reward: Any) -> str:
    if isinstance(game, Sum21):
        names = [f"a {'red' if card < 0 else 'black'} {abs(card)}" for card in cards]
    else:
        names = [{1: "an ace", 8: "an 8"}.get(card, f"a {card}") for card in cards]
    who, total = ("You draw", after.player) if action == HIT else ("The dealer draws", after.dealer)
    drawn = f"{who} {listed(names)}, making {decimals(total, 0)}" if cards else "The dealer stands"
    if reward is None:
        return f"{drawn}."
    bust = game.is_bust(total) if isinstance(game, Sum21) else total > 21
    return (
        f"{drawn}{': bust' if bust else ''}. {['You lose', 'A draw', 'You win'][int(reward) + 1]}."
    )


def _named(game: Game, state: Any) -> str:
    if isinstance(game, Sum21 | Blackjack):
        return f"{'soft ' if len(state) > 2 and state[2] else ''}{state[1]}"
    if (grid := _map_of(game)) and (places := np.argwhere(grid.cells == game.number(state))).size:
        state = tuple(places[0].tolist())
    return escape(str(state))


def _map_of(game: Game) -> Grid | None:
    """Where the picture shows rows and columns, but the game knows its states by number."""
    grid = game.drawing
    is_map = grid is not None and [*(grid.axes or ())] == ["Row", "Column"]
    return grid if is_map and not isinstance(game.states[0], tuple) else None


def _by_step(game: Game, episode: Episode, events: list[str], q: Floats) -> str:
    def next_values(step: int) -> Iterator[str]:
        if step == len(episode.states):
            return
        state, taken = episode.states[step], (*episode.actions, None)[step]
        for action, value in enumerate(values := q[game.cell(state)]):
            roles = {"next": action == taken, "best": value == values.max()}
            marks = [role for role in roles if roles[role]]
            note = f" <small><i>{', '.join(marks)}</i></small>" if marks else ""
            yield _unbroken(f"{_pair(game, state, action)} = {decimals(value, 3)}{note}")

    first = episode.states[0]
    cards = isinstance(game, Sum21 | Blackjack)
    rows = [
        (
            f"<b>{step}. {escape(game.action_names[action]).capitalize()} "
            f"{'on' if cards else 'in'} {_named(game, state)}.</b> {event}",
            typeset(f"{reward:g}"),
            "<br>".join(next_values(step)) or "–",
        )
        for step, (state, action, reward, event) in enumerate(
            zip(episode.states, episode.actions, episode.rewards, events, strict=False), 1
        )
    ]
    opening = ""
    if cards:
        opening = f"The dealer shows {first.dealer}, and you hold {_named(game, first)}."
    elif _map_of(game):
        opening = "A square is named by its row and its column, counted from 0."
    titles = "Step", "Reward", "Values that follow"
    return paragraph(opening) + html_table(titles, rows)


def _by_pair(game: Game, episode: Episode, changes: pd.DataFrame, methods: Sequence[Method]) -> str:
    """A row for each value that changed, in the order of the episode; a column for each method."""
    order = {state: place for place, state in enumerate(dict.fromkeys(episode.states))}
    pairs = changes.groupby(["state", "action"], sort=False)
    rows = []
    for (state, action), pair in sorted(pairs, key=lambda each: order.get(each[0][0], len(order))):
        name = _pair(game, state, game.action_names.index(action))
        row = [f"{_unbroken(name)}<br><small>was {decimals(pair['before'].iloc[0], 3)}</small>"]
        for method in methods:
            moves = (
                typeset(f"{each.change:+.3f}") + f" <small>step&nbsp;{each.step}</small>"
                for each in pair[pair["method"] == method.name].itertuples()
            )
            row.append("<br>".join(moves) or "–")
        rows.append(row)
    return html_table(["Value", *(escape(method.title) for method in methods)], rows)


def _pair(game: Game, state: Any, action: int) -> str:
    return f"Q({_named(game, state)}, {escape(game.action_names[action])})"


def _unbroken(text: str) -> str:
    return text.replace(" ", "&nbsp;")
