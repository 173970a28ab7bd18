"""What a document is made of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

PathName = str | PathLike[str]
_PACKAGE = Path(__file__).parents[1]
# A wheel holds them inside the package, and a clone at its root.
SHIPPED = next(p for p in (_PACKAGE / "notebooks", _PACKAGE.parents[1] / "notebooks") if p.is_dir())


@dataclass(frozen=True)
class Study:
    title: str | None
    """None takes the main notebook's own."""
    notebooks: Sequence[str | Path]
    """The main one first. A name without .ipynb is one that ships with the package."""
    check: Callable[..., object] = lambda **parameters: None
    """Takes the main notebook's parameters by name, and refuses a bad one before anything runs."""
    loose: bool = False
    """The notebooks run in turn, share no parameters, and print as Jupyter shows them."""

    @property
    def paths(self) -> list[Path]:
        return [locate(each) for each in self.notebooks]


def locate(notebook: str | Path) -> Path:
    ships = isinstance(notebook, str) and not is_notebook(notebook)
    return SHIPPED / f"{notebook}.ipynb" if ships else Path(notebook)


def is_notebook(name: object) -> bool:
    return isinstance(name, str | Path) and str(name).lower().endswith(".ipynb")
