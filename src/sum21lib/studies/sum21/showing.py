"""One strategy as a figure of the report: a method's, or the optimum."""

from typing import Any

import numpy as np
from matplotlib.colors import AsinhNorm
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from sum21lib import notebook
from sum21lib.control.results import SCORES
from sum21lib.games.sum21 import HIT, STICK, Sum21
from sum21lib.games.tables.writing import strategy_csv
from sum21lib.mdp import solve
from sum21lib.present.plots import heatmap, plot_curves, plot_levels
from sum21lib.present.policies import aspect, strategy_heatmap, value_surface
from sum21lib.present.style import new_figure, styled
from sum21lib.present.words import count, escaped
from sum21lib.studies.sum21.results import PUBLISHED, MethodResult
from sum21lib.support.reading import typeset
from sum21lib.sweeps.experiments import Measured, publish_runs

ERROR_TICKS = (-0.3, -0.03, 0, 0.03, 0.3)
"""The same for all methods."""


def show(result: MethodResult, caption: str = "") -> None:
    """Show the strategy, and hand the result to the comparison or to a sweep."""
    label = f"The strategy of {escaped(result.title)} after {count(result.episodes, 'episode')}."
    notebook.figure(_strategy_figure(result), f"{result.name}-strategy", caption or label)
    notebook.attach(f"strategies/{result.name}.csv", strategy_csv(result.policy, result.game))
    notebook.publish({PUBLISHED + result.name: result.plain()})
    curves, finals = (
        table[table.schedule == result.schedule] for table in (result.curves, result.finals)
    )
    publish_runs(
        Measured(scores, curve.episodes.tolist(), curve.regret.tolist())
        for scores, (_, curve) in zip(
            finals[[*SCORES]].to_dict("records"), curves.groupby("seed"), strict=True
        )
    )


@styled()
def show_optimum(game: Sum21, caption: str = "The exact solution.") -> None:
    best, figure = solve(game), _page_for(game)
    grid = figure.add_gridspec(1, 2, width_ratios=(2, 1))
    ax = figure.add_subplot(grid[0])
    strategy_heatmap(game, best.policy, ax, q=best.q, title="Optimal strategy")
    surface = value_surface(best, figure.add_subplot(grid[1], projection="3d"))
    surface.set_box_aspect((1.3, 1, 0.95))
    surface.tick_params(pad=-2, labelsize=6)
    surface.xaxis.labelpad = surface.yaxis.labelpad = -5
    surface.set_title("Optimal value")
    notebook.figure(figure, "optimum", caption)
    notebook.attach("strategies/optimal.csv", strategy_csv(best.policy, game))


def show_curves(result: MethodResult, caption: str = "") -> None:
    """The method's learning curve under each schedule."""
    ax = plot_curves(result.curves, hue="schedule")
    plot_levels({"Optimum": solve(result.game).expected_return}, ax)
    notebook.figure(ax, f"{result.name}-curve", caption or f"{escaped(result.title)} as it learns.")


@styled()
def _strategy_figure(result: MethodResult) -> Figure:
    """The strategy, beside the error of each action's values."""
    figure = _page_for(result.game)
    if not result.valued:
        strategy_heatmap(result.game, result.policy, figure.add_subplot(), title=result.title)
        return figure
    layout: Any = [["strategy", "hit"], ["strategy", "stick"]]
    axes = figure.subplot_mosaic(layout, width_ratios=(2.6, 1))
    strategy_heatmap(result.game, result.policy, axes["strategy"], q=result.q, title=result.title)
    norm = AsinhNorm(0.01, ERROR_TICKS[0], ERROR_TICKS[-1])
    for action, word in ((HIT, "hit"), (STICK, "stick")):
        ax = heatmap(result.errors[..., action], axes[word], cmap="PuOr_r", norm=norm)
        ax.set_title(f"Error in Q({word})", size="medium", pad=3)
        ax.spines[:].set_visible(True)
    sums = np.unique([1, (result.game.bust_above + 1) // 2, result.game.bust_above])
    ax.set_xticks(sums - 0.5, sums)
    ax.set_xlabel([*result.game.axes][1])
    bar = figure.colorbar(ax.collections[0], ax=[axes["hit"], ax], extend="both", aspect=25)
    bar.ax.yaxis.set_minor_locator(NullLocator())
    bar.set_ticks(ERROR_TICKS, labels=[typeset(f"{tick:g}") for tick in ERROR_TICKS])
    return figure


def _page_for(game: Sum21) -> Figure:
    return new_figure(0.6 + float(np.clip(3.75 * aspect(game), 1.4, 3)))
