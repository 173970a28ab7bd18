"""Argument types and options that several commands share."""

import argparse
from argparse import SUPPRESS, BooleanOptionalAction
from collections.abc import Sequence
from dataclasses import MISSING
from typing import Any, NoReturn

from sum21lib.errors import InputError
from sum21lib.support.reading import number as number
from sum21lib.support.reading import spelt, typed
from sum21lib.support.settings import declared, switch


class _Help(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, namespace: Any, *_: Any, **__: Any) -> None:
        if before_help := parser.get_default("before_help"):
            before_help(parser, namespace)
        parser.print_help()
        parser.exit()


class Parser(argparse.ArgumentParser):
    """Refuses a shortened option, and reports a mistake as an InputError.

    A default named `before_help(parser, args)` may add options that take time to find.
    """

    def __init__(self, **settings: Any) -> None:
        super().__init__(allow_abbrev=False, add_help=False, **settings)
        self.add_argument(
            "-h", "--help", action=_Help, nargs=0, default=SUPPRESS, help="show this help and exit"
        )

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def given(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    """The options that the user set, so that defaults stand once, in the library."""
    return {name: getattr(args, name) for name in names if getattr(args, name) is not None}


def add_settings(
    parser: argparse.ArgumentParser,
    cls: Any,
    title: str,
    kind: Any = typed,
    only: Sequence[str] = (),
) -> None:
    """An option for each `setting` of a class. `given(args, *declared(cls))` reads them back."""
    group = parser.add_argument_group(title)
    for name, each in declared(cls).items():
        if only and name not in only:
            continue
        text = each.metadata["help"]
        if each.default not in (None, MISSING, "") and each.default is not False:
            text += f" (default: {spelt(each.default)})"
        is_switch = each.metadata["check"] is switch
        how = {"action": BooleanOptionalAction} if is_switch else {"type": kind}
        group.add_argument(flag(name), help=text.replace("%", "%%"), **how)


def add_env_and_variant(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--env",
        help="use another game than Sum21: one of ours, a Gymnasium id, or mine.py:name; "
        "the game's own arguments are options too",
    )
    parser.add_argument(
        "--variant", metavar="FILE", help="take Sum21's rules from a file that sum21 variants made"
    )


def add_game(parser: argparse.ArgumentParser) -> None:
    from sum21lib.games.sum21 import Sum21

    add_env_and_variant(parser)
    add_settings(parser, Sum21, "rules of Sum21")


def game_from(args: argparse.Namespace, arguments: dict[str, str]) -> Any:
    """The game that `add_game`'s options name. `arguments` are an environment's own, as typed."""
    from sum21lib.games.catalogue import find_game
    from sum21lib.games.sum21 import Sum21

    rules = given(args, *declared(Sum21)) | {name: typed(text) for name, text in arguments.items()}
    if args.variant is None:
        return find_game(args.env, **rules)
    from sum21lib.grading.variants import load_variant

    if rules or args.env:
        raise InputError(f"give --variant or {flag(min(rules, default='env'))}, not both")
    return load_variant(args.variant)


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as one JSON object")


def add_workers(parser: argparse.ArgumentParser, *, dask: bool = False) -> None:
    parser.add_argument("--workers", type=number, help="how many cores to use (default: all)")
    if dask:
        parser.add_argument(
            "--scheduler", metavar="ADDRESS", help="run on the Dask cluster at this address"
        )


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def parse(parser: Parser, words: Sequence[str]) -> argparse.Namespace:
    """A command with a `parameters` default gets there each undeclared `--name value`."""
    args, unknown = parser.parse_known_args(words)
    if not hasattr(args, "parameters"):
        return parser.parse_args(words)
    # argparse may have taken such a value for a positional argument, so parse again without them.
    parameters, declared, remaining = {}, [], iter(words)
    for word in remaining:
        if word in unknown and word.startswith("--"):
            name, equals, value = word.partition("=")
            value = value if equals else next(remaining, "--")
            if value.startswith("--"):
                parser.error(f"{name} is unknown, or lacks its value")
            parameters[name[2:].replace("-", "_")] = value
        else:
            declared.append(word)
    args = parser.parse_args(declared)
    args.parameters = parameters
    return args


def refuse_reserved(parameters: dict[str, Any], *names: str) -> None:
    """Arguments of the Python API that no option or file may set."""
    for name in parameters.keys() & set(names):
        raise InputError(f"unknown parameter {name!r}")
