"""A student's script or notebook as code that runs unattended: no window, no wait, no shell."""

import ast
import re
import textwrap
from collections.abc import Iterator
from typing import Any

from sum21lib.grading.watching.loops import LoopBreaker

WAITS = (
    r"(.*\.)?(show|savefig|pause|sleep|render|tight_layout|waitforbuttonpress|switch_backend)"
    r"|(matplotlib|mpl)\.use|os\.system|clear_output|.*clock\.tick"
)
"""Calls that would open a window or wait, which are left out."""
DRAWS = r"plot|plt\.|^(ax|fig|sns)\w*[.\[]|draw_|visuali|heatmap|save|dump"
"""Calls whose errors are passed over."""
MATPLOTLIB = r"(plt|sns|(ax|axs|axes|fig)\d*)[.\[]"
COMPILED = r"\bnumba\b|from sum21lib import .*\bmethod\b|@(\w+\.)?(method|n?jit)\b"
RUNS_ITS_BODY = ("time", "capture", "prun")


class Unattended(ast.NodeTransformer):
    def visit_Expr(self, statement: ast.Expr) -> Any:
        """A plot that fails, perhaps because a run was cut short, must not hide the next run."""
        if not isinstance(statement.value, ast.Call):
            return statement
        called = ast.unparse(statement.value.func)
        if re.fullmatch(WAITS, called):
            return ast.copy_location(ast.Pass(), statement)
        if not re.search(DRAWS, called.lower()):
            return statement
        if re.match(MATPLOTLIB, called):  # Only its arguments can train anything.
            statement.value = ast.copy_location(
                ast.Tuple(statement.value.args, ast.Load()), statement
            )
        guard: Any = ast.parse("try: pass\nexcept Exception: pass").body[0]
        for node in ast.walk(guard):
            ast.copy_location(node, statement)
        guard.body = [statement]
        return guard


def rewritten(source: str | bytes, file: str, loops: LoopBreaker) -> ast.Module:
    tree = ast.parse(source, file)
    if re.search(COMPILED, ast.unparse(tree)):  # numba could not compile what we would add.
        loops.may_be_compiled = True  # So may the functions of later cells and modules.
        return tree
    return ast.fix_missing_locations(loops.visit(Unattended().visit(tree)))


def statements(tree: ast.Module, as_main: bool) -> Iterator[ast.stmt]:
    """Those at the top, to be run one by one, so that an error in one leaves the rest."""
    for statement in tree.body:
        guards = isinstance(statement, ast.If) and re.fullmatch(
            "__name__ == '__main__'", ast.unparse(statement.test)
        )
        yield from statement.body if guards and as_main else [statement]  # type: ignore[attr-defined]


def as_python(cell: str) -> str:
    """A notebook's cell without its shell commands and magics. Its lines keep their numbers."""
    if magic := re.match(r"\s*%%(\w+)(.*)", cell):
        body = cell[magic.end() :]
        if magic[1] in ("writefile", "file"):
            name = magic[2].split()[-1]
            return f"__import__('pathlib').Path({name!r}).write_text({body!r}, 'utf-8')"
        return as_python(body) if magic[1] in RUNS_ITS_BODY else ""
    try:
        ast.parse(cell)
    except SyntaxError:
        cell = re.sub(r"(?m)^([ \t]*)%time[ \t]+", r"\1", cell)
        cell = re.sub(r"(?m)^([ \t]*)%run[ \t]+(\w+)\.py.*", r"\1from \2 import *", cell)
        shell = r"(?m)^([ \t]*)(\w+ *= *)?(![^=]|%[a-z]|\?|pip3? install|conda install).*(\\\n.*)*"
        return textwrap.dedent(
            re.sub(shell, lambda m: f"{m[1]}pass" + "\n" * m[0].count("\n"), cell)
        )
    return cell
