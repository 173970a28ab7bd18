"""Read what Python, NumPy or PyTorch print of a list, an array or a dictionary. Nothing is run."""

import re
from typing import Any

from sum21lib.errors import InputError
from sum21lib.games.tables.cells import HAS_GAPS

SMALLEST = 130
"""In Sum21, brackets around fewer tokens than this hold a row or a state, and not a table."""
DEEPEST = 12
UNNAMED = "table"

_DROPPED = re.compile(
    r"defaultdict(?=\()|(?<=defaultdict\()[^{\n]{0,200}|\b(?:dtype|device|grad_fn)=[^,)]*"
    r"|\bshape=\([^)]*\)|\b[A-Za-z_][\w.]{0,60}(?:=|(?=\())|<(?=\w+\.\w+:)|: -?\w+>"
)
_TOKEN = re.compile(r"""[\[\](){}]|'[^'\n]*'|"[^"\n]*"|[^\s\[\](){},;:]+""")
_OPENING = re.compile(r"[\[{]")
_BRACKET = re.compile(r"[\[\]{}]")


def printed_objects(text: str, smallest: int) -> dict[str, Any]:
    """Each large object, by the last line of text before it. The key "" holds all the text."""
    found: dict[str, Any] = {}
    around, start, end = [], 0, 0
    while opening := _OPENING.search(text, start):
        start = _closing(text, opening.start())
        tokens = _TOKEN.findall(_DROPPED.sub("", text[opening.start() : start]))
        if len(tokens) >= smallest and (tokens[-1] in "]}" or not text[: opening.start()].strip()):
            around.append(text[end : opening.start()])
            lines = re.sub(r"\w+\((<.*)?$|^[^\n(]*\)", "", around[-1][-500:]).split("\n")
            name = next((x.strip(" :=\r") for x in reversed(lines) if x.strip()), UNNAMED)
            found[f"{name} {len(found) + 1}" if name in found else name] = _parse(tokens)
            end = start
    return found and found | {"": "\n".join([*around, text[end:]])}


def _closing(text: str, start: int) -> int:
    depth = 0
    for bracket in _BRACKET.finditer(text, start):
        depth += 1 if bracket[0] in "[{" else -1
        if not depth:
            return bracket.end()
    return len(text)


def _parse(tokens: list[str]) -> Any:
    if "..." in tokens:
        raise InputError(HAS_GAPS)
    stack: list[list[Any]] = [[]]
    for token in tokens:
        if token in ("[", "(", "{"):
            stack.append([])
        elif token not in ("]", ")", "}"):
            stack[-1].append(token.strip("'\""))
        elif len(stack) > 1:
            items: Any = stack.pop()
            if token == "}":
                items = dict(zip(map(str, items[::2]), items[1::2], strict=False))
            stack[-1].append(items[0] if token == ")" and len(items) == 1 else items)
        if len(stack) > DEEPEST:
            break
    if len(stack) > 1 or len(stack[0]) > 1:
        raise InputError("this JSON or printed table is cut short, or its brackets do not match")
    return stack[0][0]
