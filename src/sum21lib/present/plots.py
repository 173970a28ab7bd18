"""Curves with their intervals, and heatmaps. Each call takes or makes axes, and returns them."""

from collections.abc import Mapping
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from sum21lib.mdp import expected_return, solve
from sum21lib.present.stats import intervals
from sum21lib.present.style import DASHES, GREY, MARKERS, axes_or_new, styled
from sum21lib.present.tables import curves_table
from sum21lib.present.words import LABELS, label_of, no_maths
from sum21lib.support import checks
from sum21lib.support.reading import typeset

if TYPE_CHECKING:
    from sum21lib.control.results import Learned

FEW_POINTS, WIDEST_LEGEND = 12, 120
"""Up to so many values of x get bars and a tick each; and the characters in a row of a legend."""


@styled()
def plot_curves(
    data: pd.DataFrame,
    x: str = "episodes",
    y: str = "expected_return",
    hue: str | None = None,
    ax: Axes | None = None,
    *,
    bars: bool = False,
    log_y: bool = False,
) -> Axes:
    """The mean of `y` at each `x`, with its 95% interval as a band or as bars, for each `hue`.

    The rows that share `x` and `hue` are the seeds, unless `low` and `high` give the interval.
    """
    ax = axes_or_new(ax)
    if "low" not in data:
        data = intervals(data, [hue, x] if hue else [x], y)
    drawn = sum(isinstance(each, PolyCollection) for each in ax.collections) + len(ax.containers)
    labels = data[hue] if hue else pd.Series("", data.index)
    # Categories keep a method's look the same in panels that lack some of the others.
    order = [*(labels.cat.categories if labels.dtype == "category" else labels.unique())]
    for label, line in data.groupby(labels, sort=False, observed=True):
        look = _look(drawn + order.index(label), drawn + len(order))
        _draw(
            ax, line[x], line[y], line["low"], line["high"], bars, look | {"label": no_maths(label)}
        )
    ax.set(xlabel=label_of(x), ylabel=label_of(y))
    if pd.api.types.is_numeric_dtype(data[x]):
        _scale_x(ax, np.unique(data[x]), bars)
    if log_y:
        _log_down_to_zero(ax)
    if hue:
        ax.legend(ncols=1 + len(order) // 5)
    return ax


@styled()
def plot_levels(levels: Mapping[str, float], ax: Axes) -> Axes:
    """Lines to measure curves against: the first solid, the others dashed and dotted."""
    drawn = {line.get_label() for line in ax.lines}
    for (label, level), dashes in zip(levels.items(), cycle(("-", "--", ":"))):
        if label not in drawn and np.isfinite(level):
            ax.axhline(level, color=GREY, linewidth=0.7, linestyle=dashes, label=label)
    ax.legend(ncols=2)
    return ax


@styled()
def legend_below(figure: Figure, widest: int = WIDEST_LEGEND) -> None:
    """One legend for all panels, in place of theirs. `widest` counts the characters of a row."""
    entries: dict[str, Any] = {}
    for ax in figure.axes:
        handles, labels = ax.get_legend_handles_labels()
        entries |= zip(labels, handles, strict=True)
        if legend := ax.get_legend():
            legend.remove()
    if entries:
        columns = max(1, widest // (max(map(len, entries)) + 7))
        figure.legend(entries.values(), entries, loc="outside lower center", ncols=columns)


@styled()
def heatmap(values: Any, ax: Axes | None = None, **look: Any) -> Axes:
    """`look` goes to seaborn's heatmap. An array gets no labels, and no colour bar unless asked."""
    bare = {} if isinstance(values, pd.DataFrame) else {"xticklabels": False, "yticklabels": False}
    ax = sns.heatmap(values, ax=axes_or_new(ax), **{"cbar": not bare} | bare | look)
    ax.tick_params(length=0)
    ax.tick_params(axis="y", labelrotation=0)
    ax.grid(False)
    return ax


def learning_curves(learned: Mapping[str, "Learned"], ax: Axes | None, score: str) -> Axes:
    checks.choice("score", score, LABELS)
    curves = curves_table(learned, score)
    ax = plot_curves(curves, "episodes", score, "method", ax)
    if len(endless := curves[np.isinf(curves[score])]):  # They lie off the scale, so at its edge.
        edges = np.where(endless[score] < 0, 0.03, 0.97)
        look: dict[str, Any] = {"marker": "x", "s": 12, "linewidths": 0.8, "color": GREY}
        ax.scatter(
            endless["episodes"],
            edges,
            transform=ax.get_xaxis_transform(),
            label="Never ends",
            **look,
        )
        first, last = curves["episodes"].min(), curves["episodes"].max()
        ax.update_datalim([(first, 0), (last, 0)], updatey=False)
        ax.autoscale_view(scaley=False)
        ax.legend()
    if score != "expected_return":  # Sampled rewards can pass the optimum, by luck or their starts.
        return ax
    game = next(iter(learned.values())).game
    levels = {"Optimum": solve(game).expected_return}
    if baseline := game.baseline:
        levels[baseline.name] = expected_return(game, baseline.policy)
    return plot_levels(levels, ax)


def _draw(ax: Axes, x: Any, mean: Any, low: Any, high: Any, bars: bool, look: Any) -> None:
    x = x if pd.api.types.is_numeric_dtype(x) else x.map(no_maths).astype(str)
    mean = mean.where(np.isfinite(mean))
    if not bars and len(x) > 1:  # Markers take turns, to show lines that lie on one another.
        look |= {"markevery": (MARKERS.index(look["marker"]) / 50, 0.14)}
    if mean.notna().any():  # A policy that never ends leaves a gap.
        stretches = mean.isna().cumsum()
        sns.lineplot(x=x, y=mean, units=stretches, estimator=None, legend=False, ax=ax, **look)
    else:
        ax.plot([], [], **look)
        ax.update_datalim([(x.min(), 0), (x.max(), 0)], updatey=False)
    if bars:
        reach = [(mean - low).clip(0), (high - mean).clip(0)]
        ax.errorbar(x, mean, reach, fmt="none", ecolor=look["color"], elinewidth=0.8, capsize=2)
    else:
        ax.fill_between(x, low, high, color=look["color"], alpha=0.18, linewidth=0)


def _look(place: int, lines: int) -> dict[str, Any]:
    """Lines differ in grey print too. Many are usually ordered, which a colour scale shows."""
    palette = sns.color_palette()
    colours = palette if lines <= len(palette) else sns.color_palette("viridis", lines)
    return {
        "color": colours[place],
        "linestyle": DASHES[place % len(DASHES)],
        "marker": MARKERS[place % len(MARKERS)],
        "markersize": 3.5,
        "markeredgewidth": 0,
    }


def _scale_x(ax: Axes, values: Any, are_settings: bool) -> None:
    """Logarithmic if the values crowd at the low end, as checkpoints do."""
    if len(values) > 2 and values[0] > 0 and np.median(values) < np.ptp(values) / 3 + values[0]:
        ax.set_xscale("log")
        ax.xaxis.set_minor_locator(NullLocator())
    if are_settings and len(values) <= FEW_POINTS:
        ax.set_xticks(values)
    elif ax.get_xscale() == "log" and values[-1] < 100 * values[0]:  # Too few powers of ten.
        ax.set_xticks(values[[0, -1]])
    ax.xaxis.set_major_formatter(FuncFormatter(_plain_number))


def _log_down_to_zero(ax: Axes) -> None:
    """The scale turns linear next to zero if a curve gets there. Bands may leave the axes."""
    lines = [line for each in ax.get_shared_y_axes().get_siblings(ax) for line in each.lines]
    means = np.concatenate([[], *(line.get_ydata() for line in lines)]).astype(float)
    positive = means[means > 0]
    if not len(positive):
        return
    if (means == 0).any():
        ax.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(positive.min())))
        ax.set_ylim(0, 2 * positive.max())
    else:
        ax.set(yscale="log", ylim=(positive.min() / 2, 2 * positive.max()))
        if positive.max() < 20 * positive.min():  # Too few powers of ten.
            ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    ax.yaxis.set_minor_locator(NullLocator())
    ax.yaxis.set_major_formatter(FuncFormatter(_plain_number))


def _plain_number(value: float, _: object) -> str:
    return typeset(f"{value:,.10g}")
