"""The title block, and the settings for printing."""

from os import PathLike
from pathlib import Path
from typing import Any

from sum21lib.errors import InputError
from sum21lib.report.faults import CONTROL
from sum21lib.support import checks
from sum21lib.support.settings import setting, settings, switch

PAPER_MM = {"a4": (210, 297), "letter": (215.9, 279.4)}
MM = 72 / 25.4
MARGIN = 25 * MM
"""In points, as are the sizes of the page."""
LONGEST_LINE = 1000
TITLE_BLOCK = ("title", "author", "course", "date")


def _line(name: str, text: Any) -> str:
    if not isinstance(text, str) or len(text) > LONGEST_LINE:
        raise InputError(f"{name} must be text of at most {LONGEST_LINE:,} characters")
    if found := CONTROL.search(text):
        raise InputError(f"{name} cannot hold the character U+{ord(found[0]):04X}")
    return text


def _paper(name: str, paper: Any) -> str:
    return checks.choice(name, str(paper).lower(), PAPER_MM)


def _existing(name: str, path: Any) -> Any:
    if not Path(str(path)).exists():
        raise InputError(f"{name}: there is no file or folder {path}")
    return path


@settings
class DocumentSettings:
    title: str | None = setting(
        None, help="the title (default: that of the study or the first notebook)", check=_line
    )
    author: str = setting("", help="your name", check=_line)
    course: str = setting("", help="the name of the course", check=_line)
    date: str = setting("", help="a date, which is printed as you type it", check=_line)
    paper: str = setting("a4", help="the size of the paper, a4 or letter", check=_paper)
    fonts: str | PathLike[str] | None = setting(
        None, help="a font file or folder, for letters that your own fonts lack", check=_existing
    )
    strict: bool = setting(
        False, help="stop if anything cannot be printed, instead of marking a gap", check=switch
    )
    full_output: bool = setting(
        False, help="print all of a long output, instead of its start and end", check=switch
    )

    @property
    def page(self) -> tuple[float, float]:
        width, height = PAPER_MM[self.paper]
        return width * MM, height * MM

    @property
    def text_width(self) -> float:
        return self.page[0] - 2 * MARGIN
