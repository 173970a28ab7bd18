"""Policies and their values, drawn as their game declares."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.colors import AsinhNorm, LinearSegmentedColormap, Normalize
from matplotlib.patches import Rectangle
from matplotlib.path import Path
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D, AffineDeltaTransform
from numpy.typing import ArrayLike

from sum21lib.mdp import Floats, Game, Grid, Ints, Strategy, solve
from sum21lib.mdp.drawing import BLANK, by_margin, symbols_for, value_labels
from sum21lib.mdp.solving import mistakes
from sum21lib.mdp.table import Flags
from sum21lib.present.plots import heatmap
from sum21lib.present.style import PAGE_WIDTH, axes_or_new, new_figure, styled
from sum21lib.present.words import no_maths
from sum21lib.support.reading import typeset

FIRST_TO_SECOND = LinearSegmentedColormap.from_list("lead", ["#56A5DC", "#FAFAFA", "#E69F00"], N=41)
LOW_TO_HIGH = LinearSegmentedColormap.from_list("value", ["#FDFDF4", "#CDE8C8", "#7CC4C9"])
INK, FAINT, OUT_OF_PLAY = "#1A1A1A", "#7A7A7A", "#D4D4D4"
UNDECIDED = "?"
WIDEST_BAND = 30
"""A flat chart with more columns is folded in two, which keeps its letters legible."""
WIDEST_WITH_VALUES = 24
TABLE_ROWS, TABLE_COLUMNS = 20, 5


@styled()
def strategy_heatmap(
    game: Any,
    policy: ArrayLike,
    ax: Axes | None = None,
    *,
    q: Floats | None = None,
    title: str = "",
    undecided: Flags | None = None,
) -> Axes:
    """Each cell's action, with the wrong ones boxed. With `q`, colour shows margins or values.

    An `undecided` cell shows a question mark in place of its action.
    """
    ax = axes_or_new(ax, min(PAGE_WIDTH * aspect(game) + 0.7, 4.6))
    actions = np.asarray(policy).astype(int)
    undecided = np.zeros(actions.shape, bool) if undecided is None else undecided
    wrong = mistakes(game, policy) & ~undecided
    shown = np.where(undecided, game.mdp.actions, actions)
    if game.drawing is None:
        _table(ax, game, shown.ravel(), wrong.ravel(), q)
    else:
        grid = _folded(game.drawing)
        if by_margin(game.action_names):
            _margins(ax, game, grid, shown, q)
        else:
            _values(ax, game, grid, actions, shown, q)
        _marks(ax, game, grid)
        for row, column in np.argwhere(grid.lay(wrong, False)):
            _box(ax, column, row, 1)
        _frame(ax, game, grid)
    ax.set_aspect("equal")
    ax.spines[:].set_visible(False)
    ax.set_facecolor("none")
    ax.set_title(title, parse_math=False)
    return ax


@styled()
def beside_optimum(strategies: Mapping[str, Strategy], axes: Sequence[Axes] = ()) -> list[Axes]:
    """A chart for each title, and last the exact optimum if it is known."""
    panels = [(strategy, title) for title, strategy in strategies.items()]
    game = panels[0][0].game
    if game.exact:
        panels.append((solve(game), "Exact values" if game.predicts else "Exact optimum"))
    margins = game.drawing is not None and by_margin(game.action_names)
    axes = [*axes] or _axes_for(game, len(panels), margins)
    for ax, (strategy, title) in zip(axes, panels, strict=True):
        strategy_heatmap(game, strategy.policy, ax, q=strategy.q, title=title)
    if margins:
        ticks = _stake(game) * np.array([-1, -0.1, 0, 0.1, 1])
        bar = ax.figure.colorbar(
            ax.collections[0], ax=axes, location="bottom", shrink=0.35, aspect=30, pad=0.03
        )
        bar.set_ticks([*ticks], labels=[typeset(f"{tick:g}") for tick in ticks])
        bar.minorticks_off()
        label = "Q({1}) − Q({0})".format(*game.action_names)
        bar.set_label(label, size=7, labelpad=1, parse_math=False)
    return axes


def _axes_for(game: Game, charts: int, has_bar: bool) -> list[Axes]:
    """Two to a row where they fit."""
    across = 2 if has_bar or (game.drawing and game.drawing.cells.shape[1] <= 12) else 1
    rows = -(-charts // across)
    height = rows * (5.6 / across * min(aspect(game), 1) + 0.7) + (0.5 if has_bar else 0)
    figure = new_figure(min(height, 8))
    return [figure.add_subplot(rows, across, place + 1) for place in range(charts)]


@styled()
def value_surface(strategy: Strategy, ax: Any = None) -> Any:
    """The best value of each state. `ax` must have projection="3d"."""
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.figure(layout="constrained").add_subplot(projection="3d")
    (row_name, rows), (column_name, columns) = strategy.game.axes.items()
    y, x = np.indices((len(rows), len(columns))) + 1
    look = {"cmap": "viridis", "vmin": -1, "vmax": 1, "linewidth": 0.15, "edgecolor": "white"}
    ax.plot_surface(x, y, strategy.q.max(axis=-1), **look)
    ax.set(xlabel=column_name, ylabel=row_name, zlim=(-1, 1), zticks=[-1, 0, 1])
    ax.locator_params(axis="x", integer=True, nbins=5)
    ax.locator_params(axis="y", integer=True, nbins=5)
    ax.view_init(elev=24, azim=-125)
    ax.set_box_aspect((1.4, 1, 0.8), zoom=0.88)
    ax.tick_params(pad=0)
    return ax


def _margins(ax: Axes, game: Game, grid: Grid, actions: Ints, q: Floats | None) -> None:
    stake = _stake(game)
    margin = 0.6 * stake * (actions - 0.5) if q is None else q[..., 1] - q[..., 0]
    _colour(
        ax, game, grid, margin, cmap=FIRST_TO_SECOND, norm=AsinhNorm(0.03 * stake, -stake, stake)
    )
    shown = grid.lay(np.where(game.in_play, actions, BLANK), BLANK)
    size = 0.62 if grid.cells.shape[1] < 25 else 0.75
    for action, symbol in enumerate([*symbols_for(game.action_names), UNDECIDED]):
        if action < game.mdp.actions or action in shown:
            _stamp(ax, [symbol], np.argwhere(shown == action), size, label=f"_{symbol}")


def _values(ax: Axes, game: Game, grid: Grid, actions: Ints, shown: Ints, q: Floats | None) -> None:
    """Arrows over values. They are faint where the policy never goes from the start."""
    values = np.zeros(actions.shape) if q is None else q.max(axis=-1)
    scale = (solve(game).values if game.exact and q is not None else values)[game.in_play]
    _colour(ax, game, grid, values, cmap=LOW_TO_HIGH, norm=Normalize(scale.min(), scale.max()))
    places = np.argwhere(grid.lay(game.in_play, False))
    states = grid.cells[*places.T]
    numbers = q is not None and grid.cells.shape[1] <= WIDEST_WITH_VALUES
    if numbers:
        labels = [typeset(label) for label in value_labels(values.flat[states])]
        _stamp(ax, labels, places + np.array([0 if game.predicts else 0.28, 0]), 0.31)
    elif q is not None:
        key = ax.inset_axes((1.01, 0, 0.015, 1))
        ax.figure.colorbar(ax.collections[0], key, label="Value")
    if not game.predicts:
        mdp, symbols = game.mdp, np.array([*symbols_for(game.action_names), UNDECIDED])
        chances = mdp.probabilities(actions)
        chances[shown.ravel() == mdp.actions] = 1  # An undecided cell may take any action.
        met = mdp.reachable(chances)[states] if game.exact else True
        above, size = np.array([-0.16 * numbers, 0]), 0.56 if numbers else 0.8
        colours = np.where(met, INK, FAINT).ravel()
        _stamp(ax, symbols[shown.flat[states]], places + above, size, facecolor=colours)


def _marks(ax: Axes, game: Game, grid: Grid) -> None:
    """In the corner of a square that is in play, and otherwise in its middle."""
    for playing, shift, size in ((True, -0.33, 0.27), (False, 0, 0.45)):
        marked = [s for s in grid.marks if game.in_play.flat[s] == playing]
        if len(places := np.argwhere(np.isin(grid.cells, marked))):
            _stamp(ax, [grid.marks[s] for s in grid.cells[*places.T]], places + shift, size)


def _table(ax: Axes, game: Game, actions: Ints, wrong: Any, q: Floats | None) -> None:
    """As many states as fit, the wrong ones among them."""
    playing = np.flatnonzero(game.in_play)
    ranked = playing[np.argsort(~wrong[playing], kind="stable")]
    shown = np.sort(ranked[: TABLE_ROWS * TABLE_COLUMNS])
    parts = [[f"{game.states[s]!s:.40}" for s in shown]]
    if not game.predicts:
        names = [*game.action_names, UNDECIDED]
        parts.append([f"{names[a]:.24}" for a in actions[shown]])
    if q is not None:
        parts.append([typeset(x) for x in value_labels(q.max(axis=-1).flat[shown])])
    widths = [max(_glyphs(text)[1] for text in part) * 0.62 + 0.7 for part in parts]
    rows, width = min(len(shown), TABLE_ROWS), sum(widths) + 0.8
    column, row = np.divmod(np.arange(len(shown)), rows)
    for part, centre in zip(parts, np.cumsum(widths) - np.divide(widths, 2), strict=True):
        _stamp(ax, part, np.c_[row, column * width + centre - 0.5], 0.62, widest=np.inf)
    for k, state in enumerate(shown):
        if wrong[state]:
            _box(ax, column[k] * width, row[k], sum(widths))
        elif row[k] % 2 == 0:
            corner = (column[k] * width, row[k])
            ax.add_patch(Rectangle(corner, sum(widths), 1, color="#F0F0F0", lw=0, zorder=0))
    heads = "State" if game.predicts else "State, action"
    if q is not None:
        heads += ", value"
    if len(shown) < len(playing):
        heads += f" for {len(shown)} of {len(playing):,} states"
    right = (column[-1] + 1) * width - 0.8
    margin = max(30 - right, 0) / 2  # A short table keeps to the size of text.
    ax.set(xlim=(-margin, right + margin), ylim=(rows, 0), xticks=[], yticks=[])
    ax.set_xlabel(heads)


def _folded(grid: Grid) -> Grid:
    rows, columns = grid.cells.shape
    if columns <= WIDEST_BAND or grid.groups or 2 * rows >= columns:
        return grid
    padded = np.pad(grid.cells, [(0, 0), (0, columns % 2)], constant_values=BLANK)
    first, second = np.hsplit(padded, 2)
    return grid._replace(cells=np.vstack([first, np.full_like(first[:1], BLANK), second]))


def aspect(game: Game) -> float:
    """Height over width."""
    if game.drawing is None:
        return min(game.in_play.sum(), TABLE_ROWS) / 40
    rows, columns = _folded(game.drawing).cells.shape
    return rows / columns


def _stake(game: Game) -> float:
    return max(1, np.abs(game.mdp.reward).max()) if game.exact else 1


def _colour(ax: Axes, game: Game, grid: Grid, values: Floats, **look: Any) -> None:
    lines = {"linewidths": 0.4 if max(grid.cells.shape) <= 60 else 0}
    heatmap(grid.lay(np.where(game.in_play, values, np.nan), np.nan), ax, **look | lines)
    if (idle := grid.lay(~game.in_play, False)).any():
        grey = LinearSegmentedColormap.from_list("idle", [OUT_OF_PLAY] * 2)
        heatmap(np.where(idle, 0, np.nan), ax, cmap=grey, **lines)


def _box(ax: Axes, x: float, y: float, width: float) -> None:
    ax.add_patch(Rectangle((x, y), width, 1, fill=False, linewidth=1.3, clip_on=False, zorder=3))


def _frame(ax: Axes, game: Game, grid: Grid) -> None:
    (row_name, rows), (column_name, columns) = (grid.axes or game.axes).items()
    height, width = grid.cells.shape
    size = np.clip(130 / width, 4.3, 7) if ax.get_position().width < 0.6 else 7

    def label(axis: Any, labels: Sequence[object], most: int) -> None:
        every = -(-len(labels) // most)
        places = np.arange(len(labels))[::every] + 0.5
        axis.set_ticks(places, map(str, labels[::every]), size=size, parse_math=False)
        axis.set_tick_params(length=0, pad=2)

    if folded := len(columns) > width:  # The first band's labels stand above it.
        top = ax.secondary_xaxis("top")
        top.spines[:].set_visible(False)
        label(top.xaxis, columns[:width], 15)
        rows, columns = [*rows, "", *rows], columns[width:]
    label(ax.xaxis, columns, 15 if folded else 29)
    label(ax.yaxis, rows, 29)
    left = 0
    for name, span in grid.groups:
        if left and (grid.cells[:, left - 1 : left + 1] != BLANK).all():
            ax.axvline(left, color="white", linewidth=3, zorder=0.9)
            ax.axvline(left, color="black", linewidth=0.8)
        below = (left + span / 2, height)
        ax.annotate(name, below, (0, -11), textcoords="offset points", ha="center", va="top")
        left += span
    ax.set(xlim=(0, width), ylim=(height, 0))
    ax.set_xlabel("" if grid.groups else column_name, parse_math=False)
    ax.set_ylabel(row_name, parse_math=False)


def _stamp(
    ax: Axes, texts: Any, cells: Any, size: float, widest: float = 0.82, **look: Any
) -> None:
    """Outlines scale with their cells, and draw far faster than a text in each."""
    glyphs = {text: _glyphs(text) for text in {*texts}}
    size = min(size, widest / max((width for _, width in glyphs.values()), default=1))
    letters = PathCollection(
        [glyphs[text][0] for text in texts],
        offsets=cells[:, ::-1] + 0.5,
        offset_transform=ax.transData,
        transform=Affine2D().scale(size) + AffineDeltaTransform(ax.transData),  # type: ignore[arg-type]
        linewidth=0,
        **{"facecolor": INK} | look,
    )
    letters.set_snap(False)  # It would thin the strokes of an H to nothing.
    ax.add_collection(letters, autolim=False)


@lru_cache(maxsize=4096)
def _glyphs(text: str) -> tuple[Path, float]:
    """The outline, centred and for a y axis that points down, and its width."""
    outline = TextPath((0, 0), " ".join(no_maths(text).split()) or "·", size=1)
    drawn = outline.vertices[outline.codes != Path.CLOSEPOLY, 0]
    left, right = drawn.min(), drawn.max()
    centred = Affine2D().translate(-(left + right) / 2, -0.36).scale(1, -1)
    return outline.transformed(centred), right - left
