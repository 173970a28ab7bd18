"""What training returns."""

from typing import TYPE_CHECKING

import numpy as np

from sum21lib.blackjack.ceilings import ceiling
from sum21lib.blackjack.chart import Chart
from sum21lib.blackjack.scoring import BASELINES, TITLES, best_efficiency, efficiency
from sum21lib.blackjack.settings import Settings
from sum21lib.mdp import Floats, Ints

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


class Run(Chart):
    """A trained network. If it sees cards, `table` is its usual action on each total."""

    def __init__(
        self,
        settings: Settings,
        seed: int,
        checkpoints: Ints,
        *,
        efficiencies: Floats,
        margins: Floats,
        hit_share: Floats,
        parameters: Floats,
    ) -> None:
        name = f"{settings.encoding}, {settings.recipe} recipe"
        super().__init__(name, (hit_share > 0.5).astype(np.int64), float(efficiencies[-1]))
        self.settings, self.seed, self.parameters = settings, seed, parameters
        self.checkpoints, self.efficiencies = checkpoints, efficiencies
        self.hit_share, self.margin = hit_share, float(margins[0])
        self.on_totals = not settings.tables.sees_cards

    @property
    def ceiling(self) -> float | None:
        """The highest efficiency that its inputs allow, or None if that cannot be computed."""
        return ceiling(self.settings.encoding)

    @property
    def curve(self) -> "pd.DataFrame":
        import pandas as pd

        run = {
            "encoding": str(self.settings.encoding),
            "recipe": self.settings.recipe,
            "seed": self.seed,
        }
        return pd.DataFrame(run | {"hands": self.checkpoints, "efficiency": self.efficiencies})

    def plot_curve(self, ax: "Axes | None" = None) -> "Axes":
        from sum21lib.present.plots import plot_curves, plot_levels

        ax = plot_curves(self.curve, "hands", "efficiency", ax=ax)
        ax.set_title(self.name)
        levels = {TITLES[name]: efficiency(BASELINES[name]) for name in ("dealer", "coin-flip")}
        return plot_levels({"Best play": best_efficiency()} | levels, ax)
