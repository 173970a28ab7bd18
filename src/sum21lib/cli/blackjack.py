"""`sum21 blackjack train` and `sum21 blackjack solve`."""

from argparse import Namespace
from dataclasses import asdict
from typing import Any

from sum21lib import blackjack, mdp
from sum21lib.blackjack import BASELINES, ENCODINGS, Chart, Settings, efficiency, solve
from sum21lib.cli.options import Parser, add_json, add_settings, add_workers, given, number
from sum21lib.cli.output import ACTION_COLOURS, WRONG, print_json
from sum21lib.games.blackjack import HANDS, Blackjack
from sum21lib.support.progress import progress_bar
from sum21lib.support.settings import declared


def add_blackjack(group: Parser) -> None:
    actions = group.add_subparsers(metavar="ACTION", required=True)
    train = actions.add_parser("train", help="learn hit or stay from the results of hands")
    names = ", ".join(ENCODINGS)
    train.add_argument("encoding", metavar="ENCODING", help=f"{names}, or your own as mine.py:name")
    train.add_argument("--seed", type=number, help="the first seed (default: 0)")
    train.add_argument("--seeds", type=number, default=1, help="how many seeds (default: 1)")
    add_workers(train)
    add_settings(train, Settings, "the recipe, and changes to it")
    exact = actions.add_parser("solve", help="print exact best play and the baselines")
    for parser, run in (train, _train), (exact, _solve):
        add_json(parser)
        parser.set_defaults(run=run)


def _solve(args: Namespace) -> None:
    best = solve()
    baselines = {name: efficiency(policy) for name, policy in BASELINES.items()}
    if args.json:
        print_json({"efficiency": best.efficiency, "policy": best.policy, "baselines": baselines})
    else:
        _print_chart(best)
        print(best.title)
        print("Baselines:", ", ".join(f"{name} {value:.4f}" for name, value in baselines.items()))


def _train(args: Namespace) -> None:
    chosen = given(args, "seed", "seeds", "workers", *declared(Settings))
    with progress_bar(args.encoding) as progress:
        runs = blackjack.train_seeds(args.encoding, progress=progress, **chosen)
    if args.json:
        each = [{"seed": run.seed} | _scores(run) for run in runs]
        print_json(asdict(runs[0].settings) | each[0] | {"ceiling": runs[0].ceiling, "runs": each})
        return
    _print_chart(runs[0])
    for run in runs:
        hands = f"{run.settings.hands:,} hands with seed {run.seed}"
        print(f"{run.title}, wrong cells {run.wrong_cells} ({hands})")
    if runs[0].ceiling is None:
        print("The highest efficiency that these inputs allow is too hard to compute")
    else:
        print(f"These inputs allow an efficiency of at most {runs[0].ceiling:.4f}")
    dealer = efficiency(BASELINES["dealer"])
    print(f"Best play makes {solve().efficiency:.4f}, and the dealer's algorithm {dealer:.4f}")


def _scores(chart: Chart) -> dict[str, Any]:
    scores = {"efficiency": chart.efficiency, "margin": chart.margin}
    return scores | (
        {"wrong_cells": chart.wrong_cells, "policy": chart.policy} if chart.on_totals else {}
    )


def _print_chart(chart: Chart) -> None:
    """Totals down and up cards across, hard beside soft."""
    from rich.console import Console
    from rich.text import Text

    wrong = mdp.solve(Blackjack()).costs(chart.table) > 0
    up_cards = "".join(f"{card:>2} " for card in Blackjack().axes["Up card"])
    lines = {0: Text(f"Hard {up_cards}   Soft {up_cards}", "bold")}
    for hand, actions, mistakes in zip(HANDS, chart.table.T, wrong.T, strict=True):
        line = lines.setdefault(hand.total, Text())
        line.append(f"{hand.total:>{7 if hand.soft else 4}} ", "bold")
        for hits, mistake in zip(actions, mistakes, strict=True):
            colour = WRONG if mistake else ACTION_COLOURS[hits]
            line.append(f" {'SH'[hits]}{'*' if mistake else ' '}", colour)
    Console().print(*lines.values(), sep="\n", soft_wrap=True)
    print("Up card across. H hits, S stays" + (", * is a wrong cell" if wrong.any() else ""))
    if not chart.on_totals:
        print("The network sees the cards themselves; this is its usual choice on each total")
