"""What the Tetris notebooks draw."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter
from numpy.typing import NDArray

from sum21lib.present.plots import heatmap, plot_curves
from sum21lib.present.style import axes_or_new, styled
from sum21lib.present.words import no_maths
from sum21lib.tetris.agents.evaluation import Evaluation
from sum21lib.tetris.agents.kinds import Agent
from sum21lib.tetris.display.scene import COLOURS, EMPTY


def plot_learning(
    trained: Mapping[str, Sequence[Agent]], score: str, ax: Axes | None = None
) -> Axes:
    """`score` is a key of an agent's `curve`. Seeds differ by powers of ten, so a mean and its
    interval would say little: the line is their median, and the band runs from worst to best.
    """
    step = "episodes" if score == "reward_per_episode" else "placements"
    curves = pd.DataFrame(
        {"agent": name, "checkpoint": checkpoint, step: point[step], score: point[score]}
        for name, agents in trained.items()
        for agent in agents
        for checkpoint, point in enumerate(agent.curve)
    )
    if is_rows := score == "rows_per_game":
        curves[score] = curves[score].clip(1)
    columns = {step: (step, "median"), score: (score, "median")}
    columns |= {"low": (score, "min"), "high": (score, "max")}
    curves = curves.groupby(["agent", "checkpoint"], sort=False).agg(**columns).reset_index()
    ax = plot_curves(curves, step, score, "agent", ax, log_y=is_rows)
    if step == "episodes":
        ax.set(xlabel="Games played in training", ylabel="Reward per game")
        return ax
    ax.set(xscale="log", xlabel="Pieces played in training")
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    return ax


@styled()
def plot_scores(
    results: Mapping[tuple[str, str], Evaluation], score: str, ax: Axes | None = None
) -> Axes:
    """A row for each agent and source. `score` is "mean_rows" or "reward_per_piece"."""
    ax = axes_or_new(ax, 0.6 + 0.19 * len(results))
    sources = [*dict.fromkeys(source for _, source in results)]
    colours = dict(zip(sources, sns.color_palette(n_colors=len(sources)), strict=True))
    edge = 30 * max(
        end for each in results.values() for end in (1, *each.mean_rows_interval) if end
    )
    for line, ((_, source), result) in enumerate(results.items()):
        mean, ends = getattr(result, score), getattr(result, f"{score}_interval")
        is_bound = score == "mean_rows" and result.is_lower_bound
        ax.plot(mean, line, "|" if is_bound else "o", color=colours[source], markersize=4)
        if is_bound:  # It could be anywhere from there on, so it gets an arrow and no dot.
            arrow = {"arrowstyle": "->", "color": colours[source], "linestyle": ":", "shrinkA": 0}
            ax.annotate("", (edge, line), (mean, line), arrowprops=arrow)
        elif ends and ends[1] is not None:
            ax.plot(ends, [line, line], color=colours[source])
    ax.set_yticks(range(len(results)), [no_maths(", ".join(label)) for label in results])
    ax.set(xlabel=score.replace("_", " ").capitalize(), ylim=(len(results) - 0.4, -0.6))
    if score == "mean_rows":
        ax.set_xscale("symlog", linthresh=1, linscale=0.4)
        ax.set_xlim(-0.5, edge)
        ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    return ax


def plot_board(colours: NDArray[np.int64], ax: Axes | None = None) -> Axes:
    limits = {"vmin": EMPTY - 0.5, "vmax": len(COLOURS) - 0.5}
    palette = ["#F3F3F3", *COLOURS]
    return heatmap(colours[::-1], ax, cmap=palette, linewidths=0.4, square=True, **limits)
