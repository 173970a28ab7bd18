"""Write the PDF with Typst."""

import json
import re
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

import typst

from sum21lib.errors import InputError
from sum21lib.report import pandoc
from sum21lib.report.front import LINES, MARGIN_MM, PAPER_MM, Front
from sum21lib.report.pandoc import Node


def write_pdf(blocks: list[Node], front: Front, folder: Path) -> bytes:
    """`folder` holds the pictures."""

    def for_typst(each: Node) -> Node:
        if each["t"] == "Str" and not each["c"].isalpha():
            # In Typst's markup -- is a dash and ... an ellipsis; in a string they stay as typed.
            return pandoc.node(
                "RawInline", "typst", f"#{json.dumps(each['c'], ensure_ascii=False)};"
            )
        if each["t"] == "Image" and (svg := folder / each["c"][2][0]).with_suffix(".svg").exists():
            each["c"][2][0] = svg.with_suffix(".svg").name
        return each

    options = ("--to", "typst-smart", "--wrap", "none")
    body = pandoc.write(pandoc.mapped(blocks, for_typst), folder, *options) if blocks else b""
    source = Path(__file__).with_name("paper.typ").read_bytes() + body
    width, height = PAPER_MM[front.paper]
    inputs = {name: getattr(front, name) for name in LINES}
    inputs |= {"width": str(width), "height": str(height), "margin": str(MARGIN_MM)}
    fonts = _fonts(Path(front.fonts) if front.fonts else None)
    inputs["fallbacks"] = json.dumps(_fallbacks(fonts))
    try:
        # Only the archival standard makes a missing glyph an error; otherwise it is a box.
        return typst.compile(  # type: ignore[type-var]
            source,
            root=folder,
            font_paths=fonts,
            sys_inputs=inputs,
            pdf_standards=["a-2b"],
        )
    except typst.TypstError as error:
        if lost := re.search(r"the text (.*) could not be displayed", error.message):
            raise InputError(
                f"no font here can draw {lost[1]}; install one, or name its file with --fonts"
            ) from None
        raise InputError(error.message) from None


def _fallbacks(fonts: typst.Fonts) -> list[str]:
    """Typst's own fallback may pick Last Resort, a font with a box for every character."""
    real = (name for name in fonts.families() if "lastresort" not in name.lower().replace(" ", ""))
    return sorted(real, key=lambda name: ("DejaVu" not in name, "Serif" not in name, name))


@lru_cache(maxsize=4)
def _fonts(extra: Path | None) -> typst.Fonts:
    """Typst's own, the system's, and DejaVu, which comes with matplotlib."""
    matplotlib = Path(find_spec("matplotlib").origin).parent  # type: ignore[union-attr, arg-type]
    folders = [matplotlib / "mpl-data" / "fonts" / "ttf"]
    if extra is not None:
        folders.append(extra if extra.is_dir() else extra.parent)
    return typst.Fonts(font_paths=folders)
