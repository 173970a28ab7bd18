"""The look that all figures share, unless the user has set a theme or a palette."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import Any

import matplotlib as mpl
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's palette, which stays distinct under colour blindness.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#000000", "#F0E442")
DASHES = ("-", (0, (5, 1.5)), (0, (1, 1)), (0, (5, 1.5, 1, 1.5)), (0, (3, 1)))
MARKERS = "os^Dv<>"
GREY = "#555555"
DPI = 200
PAGE_WIDTH = 6.3
"""Inches of text on a page; figures are drawn at the size at which they are printed."""

_COLOURS = {"axes.prop_cycle": cycler(color=PALETTE)}
_LOOK = {
    "axes.edgecolor": "black",
    "axes.facecolor": "white",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#E8E8E8",
    "legend.frameon": False,
}
_SIZES = {
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.linewidth": 0.6,
    "grid.linewidth": 0.5,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "legend.fontsize": 7,
    "lines.linewidth": 1.3,
}


def _style() -> dict[Any, Any]:
    """Our palette, look and sizes, each unless the user has chosen their own."""
    style: dict[Any, Any] = {}
    settings: tuple[Any, Any] = mpl.rcParams, mpl.rcParamsDefault
    for group in (_COLOURS, _LOOK, _SIZES):
        if all(settings[0][name] == settings[1][name] for name in group):
            style |= group
    return style


@contextmanager
def styled() -> Iterator[None]:
    """A context manager, or as `@styled()` a decorator, for code that draws."""
    with mpl.rc_context(_style()):
        yield


def use_paper_style() -> None:
    """For the rest of a notebook, as seaborn's `set_theme` would."""
    mpl.rcParams.update(_style())


def new_figure(height: float = 3.0, width: float = PAGE_WIDTH) -> Figure:
    """It has no canvas until it is saved, which spares seaborn's trial drawings."""
    return Figure((width, height), dpi=120, layout="constrained")


@styled()
def panels(rows: int = 1, columns: int = 1, height: float = 3.0, **shared: Any) -> Any:
    """As `plt.subplots`, for a figure that is as wide as the page and `height` inches tall."""
    figure = new_figure(height)
    return figure, figure.subplots(rows, columns, **shared)


def axes_or_new(ax: Axes | None, height: float = 3.2) -> Axes:
    """New axes come from pyplot, so that they show in a notebook or with `plt.show()`."""
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.subplots(figsize=(PAGE_WIDTH, height), layout="constrained")[1]


def image(figure: Figure, kind: str = "png", dpi: float = DPI) -> bytes:
    """The same figure always gives the same bytes."""
    buffer = BytesIO()
    with mpl.rc_context({"svg.hashsalt": "sum21", "svg.fonttype": "path"}):
        figure.savefig(buffer, format=kind, dpi=dpi, metadata={"Date": None})
    return buffer.getvalue()


@styled()
def preview(plot: Callable[[Axes], object]) -> tuple[bytes, dict[str, int]]:
    """What a result's `_repr_png_` returns."""
    figure = new_figure(3.2)
    plot(figure.add_subplot())
    return image(figure), {"width": round(PAGE_WIDTH * 96)}
