"""`sum21 check`."""

import shlex
from argparse import Namespace

from sum21lib.cli import options
from sum21lib.cli.options import Parser, given
from sum21lib.cli.output import print_json
from sum21lib.control.settings import Settings
from sum21lib.errors import InputError
from sum21lib.games.sum21 import RULES
from sum21lib.grading.homework.files import check_homework
from sum21lib.grading.learners.styles import PLANNERS, SETTINGS, TITLES
from sum21lib.support.reading import typed
from sum21lib.support.settings import values_of


def add_check(check: Parser) -> None:
    check.epilog = "It exits with status 0 for passed, 1 for failed, and 2 for could not check."
    add = check.add_argument
    add("file", metavar="FILE[:NAME]", help="a script or a notebook, or one learner in it")
    methods = ", ".join([*TITLES, *PLANNERS])
    add("method", nargs="?", metavar="METHOD", help=f"what it should be: {methods} (default: any)")
    add("--table", metavar="NAME", help="the variable that holds the values, if it is not found")
    add("--step", metavar="NAME", help="the function that plays one step, if it is not found")
    add("--args", metavar="TEXT", default="", help="the script's own, as in --args='--algo mc'")
    add("--finish", action="store_true", help="let every run finish, so that its table is scored")
    add("--seed", type=options.number, help="other chance (default: 0)")
    options.add_settings(check, Settings, "what it is given, or has built in", only=SETTINGS)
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
