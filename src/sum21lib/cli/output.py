"""What commands print."""

import json
from collections.abc import Mapping
from typing import Any

ACTION_COLOURS = ("black on sky_blue2", "black on orange1")


def print_json(result: Mapping[str, Any]) -> None:
    print(json.dumps(result, default=lambda array: array.tolist(), allow_nan=False))


def print_strategy(game: Any, policy: Any) -> None:
    """A coloured table. Wrong cells are red, and carry a star for terminals without colour."""
    from rich.console import Console
    from rich.text import Text

    from sum21lib.mdp import solve

    wrong = solve(game).costs(policy) > 0
    (row_name, rows), (column_name, columns) = game.axes.items()
    width = 1 + max(2, *(len(str(label)) for label in columns))
    table = Text(f"{row_name} down, {column_name.lower()} across\n".replace("’", "'"))
    table.append("   " + "".join(f"{label:>{width - 1}} " for label in columns), "bold")
    for label, actions, mistakes in zip(rows, policy, wrong, strict=True):
        table.append(f"\n{label:>2} ", "bold")
        for hits, mistake in zip(actions, mistakes, strict=True):
            colour = "bold white on red3" if mistake else ACTION_COLOURS[hits]
            table.append(f"{'SH'[hits]:>{width - 1}}{'*' if mistake else ' '}", colour)
    table.append("\nH hits, S sticks" + (", * is a wrong cell" if wrong.any() else ""))
    Console().print(table, soft_wrap=True)
