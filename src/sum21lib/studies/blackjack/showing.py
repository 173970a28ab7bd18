"""What both Blackjack notebooks show of a network."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter

from sum21lib import mdp
from sum21lib.blackjack.chart import Chart
from sum21lib.blackjack.results import Run
from sum21lib.blackjack.scoring import BASELINES, TITLES, best_efficiency, efficiency
from sum21lib.games.blackjack import HANDS, Blackjack
from sum21lib.present.plots import plot_curves, plot_levels

MAX_MISTAKES = 12


def plot_efficiency(runs: Sequence[Run], ax: Axes | None = None) -> Axes:
    """The mean, over a thin line for each seed. They differ too much early on for an interval."""
    curves = pd.concat([run.curve for run in runs], ignore_index=True)
    means = curves.groupby("hands", as_index=False)["efficiency"].mean().assign(line="Mean")
    ax = plot_curves(means, "hands", "efficiency", "line", ax)
    thin = {"color": ax.lines[-1].get_color(), "linewidth": 0.5, "alpha": 0.5, "legend": False}
    sns.lineplot(curves, x="hands", y="efficiency", units="seed", estimator=None, ax=ax, **thin)
    ax.lines[-1].set_label("One seed")
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    levels = {TITLES[name]: efficiency(BASELINES[name]) for name in ("dealer", "always-stay")}
    # The climb from random play would squeeze the part in which the networks differ.
    lowest = min(*levels.values(), *(run.efficiency for run in runs))
    ax.set_ylim(lowest - 2, best_efficiency() + 1)
    return plot_levels({"Best play": best_efficiency()} | levels, ax)


def dearest_mistakes(chart: Chart) -> pd.DataFrame:
    game = Blackjack()
    costs = mdp.solve(game).costs(chart.table)
    cells = sorted(np.argwhere(costs).tolist(), key=lambda cell: -costs[*cell])[:MAX_MISTAKES]
    rows = [
        (
            f"{'Soft' if HANDS[hand].soft else 'Hard'} {HANDS[hand].total}",
            game.axes["Up card"][up],
            "hits" if chart.table[up, hand] else "stays",
            f"{100 * costs[up, hand]:.2f}",
        )
        for up, hand in cells
    ]
    return pd.DataFrame(rows, columns=["Hand", "Up card", "Network", "Cents lost"])
