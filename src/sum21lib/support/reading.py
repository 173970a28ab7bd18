"""Read what users type, and their small files, within limits."""

from fractions import Fraction
from io import BytesIO, TextIOWrapper
from pathlib import Path
from typing import Any

from sum21lib.errors import InputError

LARGEST_YAML = 100_000


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > limit:
        raise InputError(f"{path} is larger than the limit of {limit:,} bytes")
    return data


def read_text(path: Path, limit: int) -> str:
    try:
        return TextIOWrapper(BytesIO(read_bytes(path, limit)), "utf-8-sig").read()
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it again as UTF-8") from None


def number(text: str) -> int | float:
    """Reads 20, 0.5, 1e6, 1_000_000 and 1/3. The library checks the range."""
    numerator, slash, denominator = text.partition("/")
    try:
        value = float(numerator) / (float(denominator) if slash else 1)
    except ZeroDivisionError:
        raise ValueError(text) from None
    return int(value) if value.is_integer() else value


def spelt(value: Any) -> str:
    """As a person would type it, and `typed` reads it back: 1/3, not 0.3333333333333333."""
    if not isinstance(value, float):
        return str(value)
    simple = Fraction(value).limit_denominator(100)
    recurs = float(simple) == value and round(value, 6) != value
    return str(simple) if recurs else repr(float(value)).removesuffix(".0")


def typeset(number: str) -> str:
    """With a true minus sign, and the sign for infinity."""
    return number.replace("-", "−").replace("inf", "∞")


def typed(text: Any) -> Any:
    """A value as typed in an option or a YAML file: a number, a constant, text, or a list."""
    if isinstance(text, list):
        return [typed(item) for item in text]
    if not isinstance(text, str):
        return text
    try:
        return number(text)
    except ValueError:
        constants = {"true": True, "false": False, "none": None, "null": None}
        return constants.get(text.strip().lower(), text.strip())


def read_yaml(path: Path) -> dict[str, Any]:
    """`name: value` lines. Names come back in snake case, and every value as the text typed.

    YAML's own types would turn the range 1:10 into 70, and the course code 0750 into 488.
    """
    import yaml

    from sum21lib.support.yaml_text import TextLoader

    try:
        content = yaml.load(read_bytes(path, LARGEST_YAML), TextLoader)
    except (yaml.YAMLError, RecursionError) as error:
        reason = " ".join(str(error).replace('in "<byte string>", ', "at ").split())
        raise InputError(f"{path} is not valid YAML: {reason}") from None
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold lines of the form name: value")
    return content
