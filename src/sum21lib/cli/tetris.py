"""`sum21 tetris`: play, watch, evaluate and make agents."""

import argparse
import shlex
import sys
from dataclasses import asdict

from sum21lib import tetris
from sum21lib.cli.options import Parser, add_json, add_settings, add_workers, given, number
from sum21lib.cli.output import aligned, print_json
from sum21lib.support.progress import progress_bar
from sum21lib.support.reading import spelt
from sum21lib.support.settings import declared, values_of
from sum21lib.support.usercode import names_code
from sum21lib.tetris.agents.evaluation import Series
from sum21lib.tetris.agents.jobs import as_typed
from sum21lib.tetris.agents.recipes import Recipe, recipe_for
from sum21lib.tetris.agents.weight_search import Search, SearchSetup
from sum21lib.tetris.engine.game import Setup

_GAME = ("rules", "height", "seed")
_JOB = (*declared(Setup), "out", "force", "resume")


def add_tetris(group: Parser) -> None:
    actions = group.add_subparsers(metavar="ACTION", required=True)

    play = actions.add_parser("play", help="play in a window")
    _add_board(play, seed="a new one each game")
    play.add_argument("--level", type=number, help="the level to start at (default: 1)")
    play.set_defaults(run=_play)

    watch = actions.add_parser("watch", help="watch an agent play, or record it")
    _add_agent(watch)
    watch.add_argument("--seed", type=number, help="the number that fixes the pieces (default: 0)")
    watch.add_argument("--speed", type=number, help="pieces per second (default: 4)")
    watch.add_argument("--gif", metavar="FILE", help="record to this file; needs no screen")
    watch.add_argument(
        "--max-pieces", type=number, help="stop after this many pieces (default for a GIF: 150)"
    )
    watch.set_defaults(run=_watch)

    evaluate = actions.add_parser("evaluate", help="score an agent over many games")
    _add_agent(evaluate)
    add_settings(evaluate, Series, "testing")
    add_workers(evaluate)
    add_json(evaluate)
    evaluate.set_defaults(run=_evaluate)

    benchmark = actions.add_parser("benchmark", help="time the engine with random actions")
    _add_board(benchmark, seed="0")
    benchmark.add_argument("--games", type=number, help="how many games to time (default: 1000000)")
    add_json(benchmark)
    benchmark.set_defaults(run=_benchmark)

    search = actions.add_parser("search", help="find a linear agent's weights from scratch")
    _add_job(search, SearchSetup)
    add_settings(search, Search, "searching")
    add_workers(search, dask=True)
    search.set_defaults(run=_search)

    train = actions.add_parser("train", help="train an agent by playing")
    train.add_argument("method", metavar="METHOD", help="q-learning, dqn or value-iteration")
    _add_job(train, Setup)
    add_settings(train, Recipe, "learning (the defaults are listed below)")
    train.epilog, train.formatter_class = _defaults(), argparse.RawDescriptionHelpFormatter
    train.set_defaults(run=_train)


def _defaults() -> str:
    recipes = {
        "q-learning": recipe_for("q-learning"),
        "dqn": recipe_for("dqn"),
        "student preset": recipe_for(preset="student"),
        "value-iteration": recipe_for("value-iteration"),
    }
    columns = [as_typed(values_of(recipe)) for recipe in recipes.values()]
    rows = [["defaults:", *recipes]]
    for name in [*declared(Recipe)][1:-1]:
        rows.append(
            [f"  {name.replace('_', '-')}", *(spelt(each.get(name, "")) for each in columns)]
        )
    table = "\n".join(aligned(rows, left=range(len(rows[0]))))
    return f"{table}\n\n--objective survival has other defaults, which --json prints."


def _add_board(parser: argparse.ArgumentParser, seed: str) -> None:
    parser.add_argument("--rules", help="standard (default) or research")
    parser.add_argument("--height", type=number, help="rows, from 6 to 24 (default: 20)")
    parser.add_argument(
        "--seed", type=number, help=f"the number that fixes the pieces (default: {seed})"
    )


def _add_agent(parser: argparse.ArgumentParser) -> None:
    names = ", ".join(tetris.AGENT_NAMES)
    parser.add_argument("agent", metavar="AGENT", help=f"a file, mine.py:name, or one of {names}")
    parser.add_argument("--features", help="your own features that the file uses, as mine.py:name")
    add_settings(parser, Setup, "the game (an agent made with Hold keeps it)")


def _add_job(parser: argparse.ArgumentParser, setup: type[Setup]) -> None:
    parser.add_argument(
        "--out",
        metavar="FILE",
        required=True,
        help="the file for the agent; run the command again to resume after a stop",
    )
    parser.add_argument("--force", action="store_true", help="replace another agent in FILE")
    parser.add_argument(
        "--resume", action="store_true", help="go on with a stopped run that has your own features"
    )
    add_settings(parser, setup, "the game")
    add_json(parser)


def _play(args: argparse.Namespace) -> None:
    from sum21lib.tetris.display.window import play

    game = play(**given(args, *_GAME, "level"))
    print(f"Score {game.reward:,}: {game.rows:,} rows from {game.placements:,} pieces")


def _watch(args: argparse.Namespace) -> None:
    settings = given(args, *_GAME, "hold", "speed", "max_pieces")
    agent = tetris.load_agent(args.agent, args.features)
    if args.gif is None:
        game = tetris.watch(agent, **settings)
    else:
        with progress_bar("Recording") as progress:
            game = tetris.record(agent, out=args.gif, progress=progress, **settings).game
        print(f"Wrote {args.gif}")
    print(f"Score {game.reward:,}: {game.rows:,} rows from {game.placements:,} pieces")


def _evaluate(args: argparse.Namespace) -> None:
    settings = given(args, *declared(Setup), *declared(Series), "workers")
    agent = tetris.load_agent(args.agent, args.features)
    if agent.unfinished:
        print(f"{agent.name} is from an unfinished run of `{agent.command}`", file=sys.stderr)
    with progress_bar("Playing") as progress:
        result = tetris.evaluate(agent, progress=progress, **settings)
    if args.json:
        return print_json(asdict(result))
    print(f"{result.agent}, {Setup(result.rules, result.height, result.hold)} (95% intervals)")
    print(f"Mean rows         {result.rows_in_words()}")
    print(f"Reward per piece  {result.reward_in_words()}")
    print(f"Reward per game   {result.mean_reward:,.1f}")
    print(f"Games lost        {result.games_lost:,} of {result.games:,}")
    print(f"Played            {result.placements:,} pieces in {result.cpu_seconds:.2f} CPU seconds")
    if args.estimate:
        print(f"Estimated rows    {result.estimate_in_words()}")
        print("That is an estimate by the weighted ensemble method, not a count of whole games.")
    elif result.is_lower_bound:
        print("These games give only a lower bound: raise --max-pieces, or add --estimate.")


def _benchmark(args: argparse.Namespace) -> None:
    with progress_bar("Playing") as progress:
        result = tetris.benchmark(progress=progress, **given(args, *_GAME, "games"))
    if args.json:
        return print_json(asdict(result))
    print(f"{result.games:,} games of random actions on one core: {result.cpu_seconds:.2f} CPU s")
    print(f"Games per second   {result.games_per_second:,.0f}")
    print(f"Frames per second  {result.frames_per_second:,.0f}")
    print("A frame is one piece chosen, dropped and scored. Nothing is drawn.")


def _search(args: argparse.Namespace) -> None:
    settings = given(args, *_JOB, *declared(Search), "workers", "scheduler")
    with progress_bar("Searching") as progress:
        agent = tetris.search(progress=progress, **settings)
    _announce(agent, args, weights=agent.weights)


def _train(args: argparse.Namespace) -> None:
    settings = given(args, *_JOB, *declared(Recipe))
    with progress_bar("Training") as progress:
        agent = tetris.train(args.method, progress=progress, **settings)
    _announce(agent, args)


def _announce(agent: tetris.Agent, args: argparse.Namespace, **more: object) -> None:
    setup = agent.setup
    if args.json:
        made = {"out": args.out, "command": agent.command, **asdict(setup), **agent.settings}
        return print_json(made | more | {"curve": agent.curve})
    print(f"Wrote {args.out}. Score it on fresh games with:")
    options = f"--rules {setup.rules} --height {setup.height}"
    if names_code(agent.settings.get("features")):
        options += f" --features {shlex.quote(agent.settings['features'])}"
    print(f"  sum21 tetris evaluate {shlex.quote(args.out)} {options}")
