"""The widget that trains any method on any game, and goes back through the run's checkpoints."""

import re
from collections.abc import Sequence
from dataclasses import replace
from html import escape
from typing import Any

import ipywidgets as ui
import numpy as np
from markdown_it import MarkdownIt

from sum21lib.control.methods import Method
from sum21lib.control.results import Run
from sum21lib.control.settings import parameters_of
from sum21lib.control.training import prepare, train
from sum21lib.mdp import Game, solve
from sum21lib.mdp.drawing import by_margin, symbols_for
from sum21lib.mdp.solving import mistakes
from sum21lib.mdp.table import Flags
from sum21lib.present.plots import legend_below
from sum21lib.present.policies import UNDECIDED, strategy_heatmap
from sum21lib.present.style import GREY, image, new_figure, styled
from sum21lib.present.widgets import (
    Entry,
    Panel,
    entries_of,
    folded,
    method_entries,
    paragraph,
    wrapped,
)
from sum21lib.present.words import decimals, listed
from sum21lib.support import checks
from sum21lib.support.reading import typeset
from sum21lib.support.settings import declared

EPISODES = [m * 10**power for power in range(2, 7) for m in (1, 3)] + [10**7]
DPI = 150
SCHEDULES = (
    "A <b>schedule</b> sets the step size α and the chance ε of a random action, unless you type "
    "your own. <i>textbook</i> plays games as they are dealt, and lowers both as a state is "
    "visited. <i>focused</i> starts most games where the learner is in doubt, and ends greedy."
)


class Explorer(Panel):
    """`run` is the run on show, or None."""

    working = "Training…"

    def __init__(self, game: Game, methods: Sequence[Method], seed: int = 0, **given: Any) -> None:
        self._game = game
        self.run: Run | None = None
        checks.known_names(given, method_entries(methods, {}).keys() - {"every"})
        episodes = prepare(game, methods[0], {"episodes": given.get("episodes")})[1].episodes
        budgets = [(f"{each:,}", each) for each in sorted({*EPISODES, episodes})]
        entries = {"method": Entry("Method", methods[0], options=[(m.title, m) for m in methods])}
        entries |= method_entries(methods, given)
        del entries["every"]
        entries["episodes"] = Entry("Episodes", episodes, "how many games to learn from", budgets)
        entries["seed"] = Entry(
            "Seed", seed, "fixes all chance, so that a run can be repeated", default=0
        )
        entries |= entries_of(game, {})
        self.checkpoint = ui.IntSlider(
            description="Checkpoint", readout=False, layout={"width": "95%"}
        )
        self.picture, self.curve, self.key = _picture("470px"), _picture("400px"), ui.HTML()
        pictures = wrapped(self.picture, self.curve)
        super().__init__(entries, self.checkpoint, pictures, self.key)
        self.labels |= {method.name: method.title for method in methods}
        helps = [escape(f"{each.label}: {each.help}") for each in entries.values() if each.help]
        guide = folded("What the settings mean", "<br>".join([SCHEDULES, *helps]))
        self.children += (ui.HTML(guide),)
        self.checkpoint.observe(self._draw, "value")
        self.refresh()

    def _clear(self) -> None:
        super()._clear()
        self.run = None

    @styled()
    def work(self) -> None:
        method = self.controls["method"].value
        shown = {"method", "seed", *parameters_of(method), *declared(self._game)}
        for name, control in self.controls.items():
            control.layout.display = None if name in shown else "none"
        chosen = self.chosen
        rules = {name: chosen.pop(name) for name in declared(self._game)}
        game = replace(self._game, **rules) if rules else self._game  # type: ignore[type-var]
        run = train(game, progress=self._report, **chosen)

        figure = new_figure(2.7, 4.4)
        ax = figure.add_subplot()
        run.plot_curve(ax).minorticks_off()
        self._marker = ax.axvline(run.checkpoints[-1], color=GREY, linewidth=1)
        legend_below(figure, widest=60)
        self._policy: Any = new_figure(3, 5.2).add_subplot()
        self.key.value = _key(run)
        self.checkpoint.max = len(run.checkpoints) - 1
        self.checkpoint.value = self.checkpoint.max
        self.checkpoint.disabled = not self.checkpoint.max
        self._show(run)
        self.run = run

    def _report(self, done: float) -> None:
        self.status.value = f"<b>{self.working}</b> {done // 0.05 * 0.05:.0%}"

    def _draw(self, change: Any) -> None:
        if self.run is not None:
            self._show(self.run)

    @styled()
    def _show(self, run: Run) -> None:
        reached = slice(self.checkpoint.value + 1)
        then = replace(run, history=run.history[reached], checkpoints=run.checkpoints[reached])
        self._policy.clear()
        undecided, q = _undecided(then), then.q if run.valued else None
        strategy_heatmap(run.game, then.policy, self._policy, q=q, undecided=undecided)
        self._policy.figure.set_figheight(4.7 * self._policy.get_data_ratio() + 0.5)
        self._marker.set_xdata(then.checkpoints[[-1, -1]])
        self.picture.value, self.curve.value = _png(self._policy.figure), _png(self._marker.figure)
        self.status.value = (
            f"After {then.checkpoints[-1]:,} episodes, <b>{escape(_score(then, undecided))}</b>"
        )


def _undecided(run: Run) -> Flags:
    """The cells where the best values are tied, and not all of the tied actions are right."""
    game = run.game
    tied = (run.q == run.q.max(axis=-1, keepdims=True)) & game.available
    matters = (tied * solve(game).losses).any(axis=-1) if run.exact else game.in_play
    return (tied.sum(axis=-1) > 1) & matters


def _score(run: Run, undecided: Flags) -> str:
    """That of the curve, on which an undecided cell tosses a coin."""
    if not run.exact or run.game.predicts:
        return run.title
    last = replace(run, history=run.history[-1:], checkpoints=run.checkpoints[-1:])
    regret = last.curve_of("regret")[0]
    if not undecided.any() and np.isclose(regret, run.regret, atol=1e-6):
        return re.sub(r"-?inf\b", lambda found: typeset(found[0]), run.title)
    wrong = np.count_nonzero(mistakes(run.game, run.policy) & ~undecided)
    cells = f"wrong cells {wrong}, undecided cells {undecided.sum()}"
    return f"{run.settings.title}: regret {decimals(regret, 5)}, {cells}"


def _picture(width: str) -> Any:
    fit = {"flex": f"1 1 {width}", "width": width, "max_width": f"min(100%, calc(1.3 * {width}))"}
    return ui.Image(layout=fit)


def _png(figure: Any) -> bytes:
    """Laid out once, since doing so at each checkpoint would draw everything twice."""
    picture = image(figure, dpi=DPI)
    figure.set_layout_engine("none")
    return picture


def _key(run: Run) -> str:
    game, said = run.game, []
    symbols = zip(symbols_for(game.action_names), game.action_names, strict=True)
    letters = [f"<b>{escape(mark)}</b> is {escape(name)}" for mark, name in symbols if mark != name]
    if letters and game.drawing and not game.predicts:
        shade = "the larger its lead" if by_margin(game.action_names) else "the higher the value"
        said.append(f"{listed(letters)}; the deeper the colour, {shade}.")
    if game.exact and game.drawing and not game.predicts and not by_margin(game.action_names):
        said.append("An action is <b>faint</b> where the strategy never comes from the start.")
    if not game.predicts:
        said.append(
            f"<b>{UNDECIDED}</b> marks an undecided cell, where the best values are tied and a "
            "coin is tossed."
        )
    if game.predicts:
        said.append("The <b>RMS error</b> is how far the values lie from the exact ones.")
    elif run.exact:
        said.append(
            "A <b>wrong cell</b>, boxed, takes a worse action than the exact optimum does. "
            "<b>Regret</b> is how much less the strategy earns per game than the optimum: 0 is "
            "perfect. It is the gap between the curve and the optimum."
        )
        if np.isinf(run.curve_of("regret")).any():
            said.append(
                "A cross marks a strategy that may <b>never end</b>, and so loses without limit."
            )
    said.append("Drag <b>Checkpoint</b> to see the same run earlier on.")
    rules = MarkdownIt("js-default").render(game.description)
    return paragraph(" ".join(said)) + (folded("The rules", rules) if rules else "")
