"""What commands print."""

import json
from collections.abc import Collection, Mapping, Sequence
from typing import Any

ACTION_COLOURS = ("black on sky_blue2", "black on orange1")
WRONG = "bold white on red3"
MAX_LINES = 1000


def print_json(result: Mapping[str, Any]) -> None:
    """JSON has no infinity and no NaN, so those become null."""
    text = json.dumps(result, default=lambda value: getattr(value, "tolist", value.__str__)())
    print(json.dumps(json.loads(text, parse_constant=lambda _: None)))


def aligned(rows: Sequence[Sequence[str]], left: Collection[int] = ()) -> list[str]:
    """A line for each row. Columns stand flush right, except those numbered in `left`."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    layout = "  ".join(f"{{:{'<' if n in left else '>'}{width}}}" for n, width in enumerate(widths))
    return [layout.format(*row).rstrip() for row in rows]


def print_table(rows: Sequence[Mapping[str, Any]], names: Sequence[str]) -> None:
    """The named columns, without those that are empty."""

    def shown(value: Any) -> str:
        return "" if value is None else f"{value:.6f}" if isinstance(value, float) else str(value)

    names = [name for name in names if any(row.get(name) is not None for row in rows)]
    texts = [n for n, name in enumerate(names) if any(isinstance(row[name], str) for row in rows)]
    if names:
        cells = [[shown(row[name]) for name in names] for row in rows]
        print(*aligned([names, *cells], left=texts), sep="\n")


def print_strategy(game: Any, policy: Any, q: Any = None) -> None:
    """A coloured chart or a table. Wrong cells are red, and starred for want of colour."""
    import numpy as np
    from rich.console import Console

    from sum21lib.mdp.solving import mistakes

    wrong = mistakes(game, policy).ravel()
    values = None if q is None else np.where(game.in_play, q.max(axis=-1), 0).ravel()
    text = (_chart if game.drawing else _table)(game, policy.ravel(), wrong, values)
    Console().print(text, soft_wrap=True)


def _chart(game: Any, policy: Any, wrong: Any, values: Any) -> Any:
    """Letters, or arrows over values."""
    from rich.text import Text

    from sum21lib.mdp.drawing import BLANK, arrows_for, by_margin, symbols_for, value_labels

    grid, names, playing = game.drawing, game.action_names, game.in_play.ravel()
    symbols, two = symbols_for(names), by_margin(names)
    layers = [] if game.predicts else [[symbols[action] for action in policy]]
    layers += [] if two or values is None else [value_labels(values)]
    (row_name, rows), (column_name, columns) = (grid.axes or game.axes).items()
    width = max(2, *(len(str(x)) for x in [*columns, *(x for layer in layers for x in layer)]))
    side = max(2, *(len(str(label)) for label in rows))
    heading = f"{row_name} down, {column_name.lower()}" if row_name else column_name
    text = Text(f"{heading} across\n".replace("’", "'"))
    if grid.groups:
        groups = "".join(f"{name:<{span * (width + 1)}}" for name, span in grid.groups)
        text.append(f"{'':{side}} {groups.rstrip()}\n")
    text.append(f"{'':{side}} " + "".join(f"{label!s:>{width}} " for label in columns), "bold")
    for label, states in zip(rows, grid.cells.tolist(), strict=True):
        for layer in layers:
            first = layer is layers[0]
            beside = str(label) if first else ""
            text.append(f"\n{beside:>{side}} ", "bold")
            for s in states:
                unused = "·" if s != BLANK and not playing[s] else ""
                mark = grid.marks.get(s, unused) if first else ""
                if s == BLANK or not playing[s]:
                    text.append(f"{mark:>{width}} ", "dim")
                    continue
                shown = layer[s] if game.predicts else mark + layer[s]
                star = "*" if first and wrong[s] else " "
                weight = "bold" if first else ""
                colour = ACTION_COLOURS[policy[s]] if two else weight
                text.append(f"{shown:>{width}}{star}", WRONG if wrong[s] else colour)
    legend = [
        f"{symbol} {name}s" if game.brief else f"{symbol} {name}"
        for symbol, name, arrow in zip(symbols, names, arrows_for(names), strict=True)
        if not (arrow or symbol == name or game.predicts)
    ]
    if two:
        legend.reverse()
    if wrong.any():
        legend.append("* is a wrong cell")
    if legend:
        text.append("\n" + ", ".join(legend))
    return text


def _table(game: Any, policy: Any, wrong: Any, values: Any) -> Any:
    from rich.text import Text

    from sum21lib.mdp.drawing import value_labels

    playing = game.in_play.ravel().nonzero()[0]
    shown = sorted(sorted(playing, key=lambda s: not wrong[s])[:MAX_LINES])
    columns = [["State", *(str(game.states[s]) for s in shown)]]
    if not game.predicts:
        columns.append(["Action", *(game.action_names[policy[s]] for s in shown)])
    if values is not None:
        columns.append(["Value", *value_labels(values[shown])])
    lines = aligned([*zip(*columns, strict=True)])
    text = Text().append(lines[0], "bold")
    for line, s in zip(lines[1:], shown, strict=True):
        text.append("\n")
        if wrong[s]:
            text.append(f"{line} *", WRONG)
        else:
            text.append(line)
    if more := len(playing) - len(shown):
        text.append(f"\nand {more:,} more states, which --json gives")
    if wrong.any():
        text.append("\n* is a wrong cell")
    return text
