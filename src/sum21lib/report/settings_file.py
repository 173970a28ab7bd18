"""Read options from a YAML file, such as the sum21.yaml of a user's project."""

import re
from pathlib import Path
from typing import Any

from sum21lib.errors import InputError
from sum21lib.support.reading import read_yaml, typed

SETTINGS_FILE = "sum21.yaml"
TEXTS = ("study", "title", "author", "course", "date", "paper")
PATHS = ("out", "notebooks", "discussion", "fonts", "variant")
OPTIONS = ("workers", "code", "strict", "full_output")


class OptionText(str):
    """A parameter's value as a user typed it. The notebook's default decides how it is read."""

    file: Path | None = None
    """The settings file that holds it, unless the user named that file with --settings."""

    def read_like(self, default: Any) -> Any:
        if isinstance(default, str):
            return str(self)
        if isinstance(default, list | tuple):
            return typed([part.strip(" '\"") for part in self.strip("[]()").split(",") if part])
        return typed(str(self))


def read_options(path: Path) -> dict[str, Any]:
    """A YAML file of options. Opening someone's file must not run their code."""
    options = read_yaml(path)
    # Gymnasium imports the module that stands before a colon in an id.
    if found := re.search(r"[^'\", ]*\.py:\w*|(?<='env': ')[^']*:[^']*", repr(options)):
        raise InputError(f"{path} names code, {found[0]}: give that on the command line")
    return options


def read_settings(path: Path, implicit: bool = False) -> dict[str, Any]:
    """Arguments for `build_report`. Paths in the file are relative to it.

    An `implicit` file, which the user did not name, may not overrule their edit of a notebook.
    """
    settings = read_options(path)
    if settings.pop("format", "1") != "1":
        raise InputError(f"{path} is not in format 1, which is the one that this release reads")
    nested = settings.pop("parameters", "") or {}
    if not isinstance(nested, dict):
        raise InputError(f"{path}: parameters must hold indented lines of the form name: value")
    if twice := settings.keys() & nested.keys():
        raise InputError(f"{path}: {min(twice)} is given twice")

    def parameter(value: Any) -> Any:
        if not isinstance(value, str):
            return typed(value)
        text = OptionText(value)
        text.file = path if implicit else None
        return text

    readers: dict[str, Any] = dict.fromkeys(PATHS, path.parent.joinpath)
    readers |= dict.fromkeys(TEXTS, str) | dict.fromkeys(OPTIONS, typed)
    arguments: dict[str, Any] = {}
    for name, value in (settings | nested).items():
        if name in TEXTS + PATHS and not isinstance(value, str):
            raise InputError(f"{path}: {name} must be text; put it in quotes")
        if value != "":
            arguments[name] = readers.get(name, parameter)(value)
    return arguments
