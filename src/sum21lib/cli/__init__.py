"""The `sum21` command."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from io import TextIOWrapper

from sum21lib.cli.options import Parser, parse
from sum21lib.errors import InputError, Sum21Error
from sum21lib.support.usercode import loading_once

COMMANDS = {
    "report": ("report", "build a PDF and a DOCX from your notebooks or from one of our studies"),
    "init": ("init", "copy a study's notebooks for you to edit, or make a starter"),
    "train": ("learn", "learn a game with one method"),
    "check": ("check", "look for mistakes in your code for a method"),
    "solve": ("learn", "print the exact optimal strategy"),
    "play": ("learn", "play Sum21, and learn what each mistake costs"),
    "grade": ("grade", "score a strategy file, or mark a whole class"),
    "variants": ("grade", "make versions of Sum21 with other rules, each with its answer"),
    "sweep": ("sweep", "run methods or a notebook with many values of their parameters"),
    "blackjack": ("blackjack", "learn Blackjack with a network, or solve it"),
    "tetris": ("tetris", "play Tetris, or watch, score and train its agents"),
}
"""The module's `add_COMMAND(parser)` adds the options, and a `run(args)` default."""


def build_parser(command: str) -> Parser:
    """Only one command gets its options, so that only its libraries load."""
    parser = Parser(
        prog="sum21", description="Reinforcement-learning studies, scored against exact answers."
    )
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, (module, text) in COMMANDS.items():
        own = commands.add_parser(name, help=text)
        if name == command:
            getattr(import_module(f"sum21lib.cli.{module}"), f"add_{name}")(own)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    # Our matrices are small and our own threads fill the cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(50_000)  # Imports make many objects and little garbage.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, TextIOWrapper):  # A Windows pipe cannot hold every character.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        words = sys.argv[1:] if argv is None else argv
        args = parse(build_parser(words[0] if words else ""), words)
        with loading_once():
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
