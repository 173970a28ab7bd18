"""Read a notebook's cell of parameters without running it."""

import ast
import re
from collections.abc import Collection, Iterator
from operator import add, mul, sub, truediv
from typing import Any

from sum21lib.errors import InputError
from sum21lib.report.ipynb import Ipynb, Tag, parse_code, source_of, tags_of

_ASSIGNMENT = re.compile(r"^(\w+)[^=\n]*= *(.*?)(?: +# *(.*))?$", re.MULTILINE)
_ARITHMETIC: dict[type, Any] = {ast.Add: add, ast.Sub: sub, ast.Mult: mul, ast.Div: truediv}
_ARITHMETIC[ast.Pow] = lambda base, power: base**power if abs(power) < 100 else ...


def defaults(ipynb: Ipynb, name: str, tag: str = Tag.PARAMETERS) -> dict[str, Any]:
    """The value of each name that the cell sets. One that is not a constant reads as `...`."""
    try:
        return {target: _constant(value) for target, value in _assignments(ipynb, tag)}
    except SyntaxError as error:
        raise InputError(f"{name}, the parameters cell, line {error.lineno}: {error.msg}") from None


def derived(ipynb: Ipynb, given: Collection[str]) -> Iterator[str]:
    """Lines such as `steps = 10 * n`, which papermill would leave at the old value of n."""
    changed = {*given}
    for target, value in _assignments(ipynb, Tag.PARAMETERS):
        uses = {node.id for node in ast.walk(value) if isinstance(node, ast.Name)}
        if target not in given and uses & changed:
            changed.add(target)
            yield f"{target} = {ast.unparse(value)}"


def described(ipynb: Ipynb) -> list[tuple[str, str, str]]:
    """Each parameter's name, default and comment, as they are written."""
    return _ASSIGNMENT.findall(cell_source(ipynb))


def cell_source(ipynb: Ipynb, tag: str = Tag.PARAMETERS) -> str:
    cells = (cell for cell in ipynb["cells"] if cell["cell_type"] == "code")
    return next((source_of(cell) for cell in cells if tag in tags_of(cell)), "")


def only_sets_constants(source: str) -> bool:
    try:
        lines = ast.parse(source).body
    except SyntaxError:
        return False
    return all(isinstance(line, ast.Assign) and _constant(line.value) is not ... for line in lines)


def _assignments(ipynb: Ipynb, tag: str) -> Iterator[tuple[str, ast.expr]]:
    def pairs(target: ast.expr, value: ast.expr) -> Iterator[tuple[str, ast.expr]]:
        if isinstance(target, ast.Name):
            yield target.id, value
        elif isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
            for each in zip(target.elts, value.elts, strict=False):
                yield from pairs(*each)

    for line in parse_code(cell_source(ipynb, tag)).body:
        if isinstance(line, ast.Assign | ast.AnnAssign) and line.value:
            for target in line.targets if isinstance(line, ast.Assign) else [line.target]:
                yield from pairs(target, line.value)


def _constant(node: Any) -> Any:
    try:
        if isinstance(node, ast.BinOp):
            return _ARITHMETIC[type(node.op)](_constant(node.left), _constant(node.right))
        return ast.literal_eval(node)
    except (ValueError, TypeError, KeyError, ArithmeticError):
        return ...
