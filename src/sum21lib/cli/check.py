"""`sum21 check`."""

import shlex
from argparse import Namespace

from sum21lib.cli import options
from sum21lib.cli.options import Parser, given
from sum21lib.cli.output import print_json
from sum21lib.errors import InputError
from sum21lib.games.sum21 import RULES
from sum21lib.grading.homework.files import check_homework
from sum21lib.grading.learners.styles import PLANNERS, SYNONYMS, TITLES
from sum21lib.support.reading import typed
from sum21lib.support.settings import values_of

SETTINGS = {
    "gamma": "the discount (a learner that takes one gets 0.9)",
    "lam": "lambda, from 0 to 1",
    "n": "the number of steps in n-step Sarsa",
    "traces": "accumulating or replacing",
    "alpha": "a constant step size, for a learner that takes one",
    "epsilon": "the chance of a random action (a learner that takes one gets 0.2)",
}


def add_check(check: Parser) -> None:
    check.epilog = "It exits with status 0 for passed, 1 for failed, and 2 for could not check."
    add, methods = check.add_argument, ", ".join(sorted([*TITLES, *SYNONYMS, *PLANNERS]))
    add("file", metavar="FILE[:NAME]", help="a script or notebook, or one function or class in it")
    add("method", nargs="?", metavar="METHOD", help=f"what it should be: {methods} (default: any)")
    add("--table", metavar="NAME", help="the variable that holds the values, if it is not found")
    add("--step", metavar="NAME", help="the function that plays one step, if it is not found")
    add("--args", metavar="TEXT", default="", help="the script's arguments: --args='--algo mc'")
    add("--finish", action="store_true", help="let every run finish, and score its final table")
    add("--seed", type=options.number, help="the seed of the random numbers (default: 0)")
    group = check.add_argument_group(
        "settings of the learner",
        "FILE:NAME is given those that it takes. Otherwise the updates must show the gamma, lam, "
        "n and traces that you state, and the check works out those that you leave out.",
    )
    for name, meaning in SETTINGS.items():
        group.add_argument(f"--{name}", type=typed, help=meaning)
    options.add_game(check)
    options.add_json(check)
    check.set_defaults(run=_check, parameters={})


def _check(args: Namespace) -> None:
    options.refuse_reserved(args.parameters, "path", "method", "arguments")
    parameters = given(args, *SETTINGS, *RULES)
    parameters |= {name: typed(text) for name, text in args.parameters.items()}
    if args.variant:
        parameters |= values_of(options.game_from(args, {}))
    try:
        arguments = shlex.split(args.args)
    except ValueError as error:
        raise InputError(f"--args: {error}") from None
    how = given(args, "table", "step", "finish", "env", "seed")
    result = check_homework(args.file, args.method, arguments=arguments, **how, **parameters)
    if args.json:
        print_json(result.as_dict())
    else:
        print(result)
    if result.status:
        raise SystemExit(result.status)
