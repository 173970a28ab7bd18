"""Argument types and options that several commands share."""

import argparse
from typing import Any, NoReturn, TypeAlias

from sum21lib.errors import InputError

Commands: TypeAlias = "argparse._SubParsersAction[Any]"


class Parser(argparse.ArgumentParser):
    """Refuses a shortened option, and leaves the options that were not given as None."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(allow_abbrev=False, **settings)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def number(text: str) -> int | float:
    """Reads 20, 0.5, 1e6, 1_000_000 and 1/3. The library checks the range."""
    numerator, slash, denominator = text.partition("/")
    try:
        value = float(numerator) / (float(denominator) if slash else 1)
    except ZeroDivisionError:
        raise ValueError(text) from None
    return int(value) if value.is_integer() else value


def given(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    """The options that the user set, so that defaults stand once, in the library."""
    return {name: getattr(args, name) for name in names if getattr(args, name) is not None}


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def add_workers(parser: argparse.ArgumentParser, *, dask: bool = False) -> None:
    parser.add_argument("--workers", type=number, help="cores to use (default: all)")
    if dask:
        parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
