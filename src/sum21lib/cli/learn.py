"""`sum21 solve`, `sum21 train` and `sum21 play`."""

import sys
from argparse import Namespace
from contextlib import redirect_stdout
from typing import Any

from sum21lib.cli import options
from sum21lib.cli.options import Parser, given
from sum21lib.cli.output import print_json, print_strategy
from sum21lib.control.methods import METHODS, find_method
from sum21lib.control.settings import Settings
from sum21lib.errors import InputError
from sum21lib.games.catalogue import find_game
from sum21lib.games.prediction import POLICIES
from sum21lib.games.sum21 import Sum21
from sum21lib.mdp import Game, Strategy, solve
from sum21lib.mdp.solving import episode_return_in_words
from sum21lib.support import checks
from sum21lib.support.progress import progress_bar
from sum21lib.support.reading import typed
from sum21lib.support.settings import declared, values_of


def add_train(train: Parser) -> None:
    train.add_argument(
        "method", metavar="METHOD", help=f"one of {', '.join(METHODS)}, or your own as mine.py:name"
    )
    train.description = (
        "Learn a game, and score the greedy policy against the exact optimum. Its regret is the "
        "optimum's expected return minus its own. A wrong cell is a state in which its action is "
        "not the best."
    )
    train.epilog = "You can also set any parameter of your own method or game, as --name value."
    train.add_argument("--seed", type=options.number, help="the first seed (default: 0)")
    train.add_argument(
        "--seeds",
        type=options.number,
        default=1,
        help="how many runs to make, whose action values are then averaged (default: 1)",
    )
    options.add_settings(train, Settings, "learning")
    _add_game(train)
    options.add_workers(train)
    options.add_json(train)
    train.set_defaults(run=_train, parameters={})


def add_solve(parser: Parser) -> None:
    parser.description = "Work out a game's optimal policy from its rules, with no learning."
    _add_game(parser)
    parser.add_argument(
        "--gamma", type=options.number, help="the discount factor (default: the game's)"
    )
    options.add_json(parser)
    parser.set_defaults(run=_solve, parameters={})


def add_play(play: Parser) -> None:
    play.description = (
        "Play Sum21 in the terminal. A mistake's cost is the expected reward that it gives away."
    )
    play.add_argument("--seed", type=options.number, help="the same seed deals the same cards")
    options.add_settings(play, Sum21, "rules")
    play.set_defaults(run=_play)


def _add_game(parser: Parser) -> None:
    options.add_game(parser)
    parser.add_argument(
        "--policy",
        help="find the values of this fixed policy, instead of the best policy: "
        f"{', '.join(POLICIES)} or mine.py:name",
    )


def _solve(args: Namespace) -> None:
    with redirect_stdout(sys.stderr):  # A user's code may print.
        game = find_game(options.game_from(args, args.parameters), args.policy)
    if args.gamma is not None:
        asked, game = args.gamma, game.discounted(checks.real("gamma", args.gamma, 0, 1))
        if game.mdp.gamma != asked:
            raise InputError(f"{game.name} is always solved without a discount: leave out --gamma")
    best = solve(game)
    if args.json:
        result = {"expected_return": best.expected_return, "policy": best.policy, "q": best.q}
        if game.is_environment:
            result["episode_return"] = best.episode_return
        print_json(_described(game) | result)
    else:
        print_strategy(game, best.policy, best.q)
        kind = "values" if game.predicts else "optimum"
        print(f"Exact {kind}: expected return {best.expected_return:.6f}{_discount(game)}")
        _print_episode_return(best)


def _play(args: Namespace) -> None:
    from sum21lib.cli.play import CardTable

    CardTable(Sum21(**given(args, *declared(Sum21))), args.seed).play()


def _train(args: Namespace) -> None:
    from sum21lib.control.training import train_seeds

    chosen = given(args, *declared(Settings), "seed", "seeds", "workers")
    with redirect_stdout(sys.stderr), progress_bar(args.method) as progress:
        method, others = find_method(args.method), dict(args.parameters)
        chosen |= {name: typed(others.pop(name)) for name in method.parameters if name in others}
        if args.env is None:
            known = [*declared(Settings), *declared(Sum21), *method.parameters]
            checks.known_names(map(options.flag, others), [*map(options.flag, known)], "option")
        game = find_game(options.game_from(args, others), args.policy)
        runs = train_seeds(game, method, progress=progress, **chosen)
    game = runs.game
    if args.json:
        result = {"method": method.name, "seed": runs[0].seed} | runs.settings.in_use()
        result |= (
            _described(game) | {"policy": runs.policy} | ({"q": runs.q} if runs.valued else {})
        )
        if runs.exact:
            each = [{"seed": run.seed} | run.scores for run in runs]
            result |= runs.scores | {"never_ends": runs.never_ends, "runs": each}
        print_json(result)
        return
    print_strategy(game, runs.policy, runs.q if runs.valued else None)
    averaged = f", averaged over {len(runs)} seeds" if len(runs) > 1 else ""
    lengths = [run.settings.episodes for run in runs]
    played = " to ".join(f"{length:,}" for length in sorted({min(lengths), max(lengths)}))
    print(f"{method} after {played} episodes{averaged}")
    if not runs.exact:
        reward = runs.each("rewards")[:, -1].mean()
        print(f"Its last episodes earned a mean reward of {reward:.4f}.")
        print(f"The environment has no exact scores, because {game.mdp.reason}.")
    elif game.predicts:
        print(f"RMS error {runs.rms:.6f}, against the exact values")
    else:
        print(
            f"expected return {runs.expected_return:.6f}, regret {runs.regret:.6f}, "
            f"wrong cells {runs.wrong_cells} of {game.in_play.sum()}"
            + _discount(game)
            + runs.warning
        )
        _print_episode_return(runs)


def _print_episode_return(strategy: Strategy) -> None:
    if strategy.game.is_environment:
        print(episode_return_in_words(strategy.game, strategy.episode_return))


def _described(game: Game) -> dict[str, Any]:
    """Sum21 is known by its rules. Any other game says what the rows of its tables are."""
    if isinstance(game, Sum21):
        return values_of(game)
    named = {"game": game.name, "gamma": game.mdp.gamma, "action_names": game.action_names}
    if game.is_environment:
        named["time_limit"] = game.time_limit
    return values_of(game) | named | {"axes": {name: [*axis] for name, axis in game.axes.items()}}


def _discount(game: Game) -> str:
    return f", with gamma {game.mdp.gamma:g}" if game.mdp.gamma < 1 else ""
