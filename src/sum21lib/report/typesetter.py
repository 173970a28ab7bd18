"""Call Typst, with every font that is at hand."""

import json
import re
from collections.abc import Mapping
from functools import lru_cache
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import typst

from sum21lib.errors import InputError

# Typst's own fallback would take these too. Last Resort has a box for every character, and TeX's
# fonts have letters of scripts that they cannot shape.
UNFIT_FOR_TEXT = re.compile(r"Last ?Resort|Math|Computer Modern|^cm\w+10$|^STIX(Size|Non)")
FONTS = """#let first(font) = (font, ..json(bytes(sys.inputs.fallbacks)))
#set text(font: first("Libertinus Serif"), fallback: false, size: 11pt, lang: "en")
#show math.equation: set text(font: first("New Computer Modern Math"))
"""
FONT_ADVICE = "install one, or name its file with --fonts"

FontPath = str | PathLike[str] | None
"""A user's font file, or a folder of them."""


class NoFontError(InputError):
    def __init__(self, lost: list[str]) -> None:
        super().__init__(f"no font here can draw {lost[0]}; {FONT_ADVICE}")
        self.lost = "".join(lost)


def compiled(
    source: str,
    inputs: Mapping[str, str],
    files: Mapping[str, bytes] | None = None,
    font_path: FontPath = None,
    **options: Any,
) -> bytes:
    """The source can read `files` and no others."""
    fonts, fallbacks = _fonts(Path(font_path) if font_path else None)
    # Only the archival standard makes a missing glyph an error; otherwise it is a box.
    options = options or {"pdf_standards": ["a-2b"]}
    with TemporaryDirectory() as folder:
        for name, content in (files or {}).items():
            Path(folder, name).write_bytes(content)
        try:
            return typst.compile(  # type: ignore[type-var, return-value]
                (FONTS + source).encode(),
                root=folder,
                font_paths=fonts,
                sys_inputs={**inputs, "fallbacks": json.dumps(fallbacks)},
                **options,
            )
        except typst.TypstError as error:
            if lost := re.findall(r"the text (.*) could not be displayed", error.diagnostic):
                raise NoFontError(lost) from None
            raise InputError(error.message) from None


def undrawable(letters: str, font_path: FontPath) -> list[str]:
    try:
        compiled("#sys.inputs.letters", {"letters": " ".join(letters)}, font_path=font_path)
    except NoFontError as error:
        # Typst spells a character that it takes for invisible by its number.
        return [
            each for each in letters if each in error.lost or f"{{{ord(each):x}}}" in error.lost
        ]
    return []


@lru_cache(maxsize=4)
def _fonts(font_path: Path | None) -> tuple[typst.Fonts, list[str]]:
    """All fonts, and the order in which to try them: the user's, matplotlib's DejaVu, the rest."""
    matplotlib = Path(find_spec("matplotlib").origin).parent  # type: ignore[union-attr, arg-type]
    own = [] if font_path is None else [font_path if font_path.is_dir() else font_path.parent]
    fonts = typst.Fonts(font_paths=[matplotlib / "mpl-data" / "fonts" / "ttf", *own])
    chosen = {
        font.family
        for font in fonts.fonts()
        if font_path and font.path and Path(font.path).resolve().is_relative_to(font_path.resolve())
    }
    if font_path and not chosen:
        raise InputError(f"fonts: {font_path} holds no TrueType or OpenType font")
    others = [name for name in fonts.families() if not UNFIT_FOR_TEXT.search(name)]
    others.sort(key=lambda name: ("DejaVu" not in name, "Serif" not in name, name))
    return fonts, [*sorted(chosen), *others]
