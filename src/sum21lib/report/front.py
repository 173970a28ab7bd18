"""The title block, and the settings for printing."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from sum21lib.errors import InputError
from sum21lib.report.faults import CONTROL
from sum21lib.support import checks
from sum21lib.support.settings import switch

PAPER_MM = {"a4": (210, 297), "letter": (215.9, 279.4)}
MM = 72 / 25.4
MARGIN = 25 * MM
"""In points, as are the sizes of the page."""
LONGEST_LINE = 1000
LINES = ("title", "author", "course", "date")


@dataclass(frozen=True)
class Front:
    title: str | None = None
    """None for the first notebook's own."""
    author: str = ""
    course: str = ""
    date: str = ""
    paper: str = "a4"
    fonts: str | PathLike[str] | None = None
    """A font file or a folder of them, for scripts that the system's fonts lack."""
    strict: bool = False
    """What cannot be printed stops the build, instead of leaving a marked gap."""
    full_output: bool = False
    """Long output keeps all its lines."""

    def __post_init__(self) -> None:
        vars(self)["paper"] = checks.choice("paper", str(self.paper).lower(), PAPER_MM)
        for name in ("strict", "full_output"):
            vars(self)[name] = switch(name, getattr(self, name))
        for name in LINES:
            text = getattr(self, name)
            if name == "title" and text is None:
                continue
            if not isinstance(text, str) or len(text) > LONGEST_LINE:
                raise InputError(f"{name} must be text of at most {LONGEST_LINE:,} characters")
            if found := CONTROL.search(text):
                raise InputError(f"{name} cannot hold the character U+{ord(found[0]):04X}")
        if self.fonts is not None and not Path(str(self.fonts)).exists():
            raise InputError(f"fonts: there is no file or folder {self.fonts}")

    @property
    def page(self) -> tuple[float, float]:
        width, height = PAPER_MM[self.paper]
        return width * MM, height * MM

    @property
    def text_width(self) -> float:
        return self.page[0] - 2 * MARGIN
