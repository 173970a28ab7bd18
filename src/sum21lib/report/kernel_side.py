"""The program that a build starts as a kernel: ipykernel, which notes the modules that it reads."""

import gc
import json
import os
import site
import sys
import sysconfig
from contextlib import suppress
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

SECTIONS = "SUM21_SECTIONS"
"""In a build, this variable names the file in which the main notebook will find their values."""
NOT_MAIN = "-"
"""Its value for any other notebook."""
OBJECTS = "_from_python"
"""The variable that holds the parameters which are not plain values, such as a game."""
WIDEST_FRAME = 100


def note_modules(notes: Path) -> None:
    """For --code, append each Python file that is read, unless it is part of the installation."""
    installed = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    ours = [Path(__file__).parents[1], notes.parent]
    ignored = tuple(f"{folder}{os.sep}" for folder in [*installed, *ours])
    seen, file = set(), notes.open("a", buffering=1, encoding="ascii")

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or isinstance(arguments[0], int) or arguments[2] & os.O_CREAT:
            return
        with suppress(OSError, ValueError):
            path = os.path.abspath(os.fsdecode(arguments[0]))  # noqa: PTH100
            if path.endswith((".py", ".pyc")) and not (path in seen or path.startswith(ignored)):
                seen.add(path)
                path = source_from_cache(path) if path.endswith(".pyc") else path
                print(json.dumps(path), file=file)

    sys.addaudithook(hook)


def prepare(folder: str, environment: dict[str, str], objects: bytes, ours: bool) -> None:
    """Get ready for the next notebook. `objects` come from the build that started this kernel."""
    from IPython import get_ipython

    from sum21lib.support.usercode import start_job

    if ours:  # A user's notebook may write a module, and then load it again.
        start_job()
    os.environ.update(environment)
    os.chdir(folder)
    shell: Any = get_ipython()
    if shell.execution_count > 1:
        if not gc.get_freeze_count():  # Or each reset would search all the libraries for garbage.
            gc.freeze()
        shell.reset()
    if objects:
        import cloudpickle

        shell.user_ns[OBJECTS] = cloudpickle.loads(objects)
    for module in ("pandas", "pandas.core.frame"):
        shell.display_formatter.formatters["text/html"].for_type_by_name(module, "DataFrame", _html)


def _html(frame: Any) -> str | None:
    """A page has no scroll bar, but its tables wrap: so pandas need cut no column or cell short."""
    import pandas as pd

    columns = pd.get_option("display.max_columns")
    most = columns and max(columns, WIDEST_FRAME)
    with pd.option_context("display.max_columns", most, "display.max_colwidth", None):
        return frame._repr_html_()


def main() -> None:
    gc.set_threshold(50_000)  # Imports make many objects and little garbage.
    note_modules(Path(sys.argv.pop(1)))
    from ipykernel.kernelapp import IPKernelApp

    class Application(IPKernelApp):
        def load_config_file(self, *_: Any, **__: Any) -> None:
            """Colab's, which IPYTHONDIR does not mask, names a kernel and extensions of its own."""

    Application.launch_instance()


if __name__ == "__main__":
    main()
