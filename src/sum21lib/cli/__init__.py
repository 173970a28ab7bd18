"""The `sum21` command. Each command's module imports heavy libraries only when it runs."""

import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from io import TextIOWrapper

from sum21lib.cli.options import Parser, parse
from sum21lib.errors import InputError, Sum21Error

# Each has `register(commands)`, which adds parsers that have a `run(args)` default.
COMMAND_MODULES: tuple[str, ...] = ("report", "learn", "grade", "sweep", "blackjack", "tetris")


def build_parser() -> Parser:
    parser = Parser(
        prog="sum21", description="Reinforcement-learning studies, scored against exact answers."
    )
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for module in COMMAND_MODULES:
        import_module(f"sum21lib.cli.{module}").register(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    # Our matrices are small and our own threads fill the cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, TextIOWrapper):  # A Windows pipe cannot hold every character.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        args = parse(build_parser(), sys.argv[1:] if argv is None else argv)
        args.run(args)
    except BrokenPipeError:
        os._exit(1)
    except (Sum21Error, OSError) as error:
        print(f"sum21: error: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        print("sum21: stopped", file=sys.stderr, flush=True)
        os._exit(130)  # A normal exit would wait for threads that are inside compiled loops.
    return 0
