"""Put each picture where both writers find it: SVG for the PDF if there is one, and PNG."""

import hashlib
from collections.abc import Mapping
from io import BytesIO
from pathlib import Path

import typst
from PIL import Image, ImageOps

from sum21lib.errors import InputError

LARGEST_FILE = 20_000_000
MOST_PIXELS = 50_000_000
SVG = "image/svg+xml"
_SVG_PAGE = b"""#set page(width: auto, height: auto, margin: 0pt, fill: none)
#image(bytes(sys.inputs.svg), format: "svg")"""


def place(versions: Mapping[str, bytes], folder: Path) -> str:
    """Write a picture, given by media type, into `folder`. Returns the name of its bitmap."""
    stem = hashlib.sha256(b"".join(versions.values())).hexdigest()[:16]
    bitmap = next((data for kind, data in versions.items() if kind != SVG), None)
    try:
        if SVG in versions:
            (folder / f"{stem}.svg").write_bytes(versions[SVG])
        bitmap, suffix = _printable(bitmap) if bitmap is not None else _drawn(versions[SVG])
    except (typst.TypstError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"the picture cannot be read ({error})") from None
    (folder / f"{stem}{suffix}").write_bytes(bitmap)
    return f"{stem}{suffix}"


def _printable(data: bytes, dpi: int | None = None) -> tuple[bytes, str]:
    """Upright, in RGB, and with the resolution stated, so that both formats size it alike."""
    try:
        with Image.open(BytesIO(data), formats=("PNG", "JPEG", "GIF", "WEBP", "BMP")) as opened:
            if opened.width * opened.height > MOST_PIXELS:
                raise ValueError(f"it has more than {MOST_PIXELS:,} pixels")
            photo = opened.format == "JPEG"
            picture = ImageOps.exif_transpose(opened).convert("RGB" if photo else "RGBA")
            dpi = dpi or max(round(opened.info.get("dpi", [0])[0]), 96)
    except (OSError, SyntaxError):
        raise ValueError("it is not a whole PNG, JPEG, GIF, WebP, BMP or SVG file") from None
    saved = BytesIO()
    picture.save(saved, "JPEG" if photo else "PNG", dpi=(dpi, dpi), quality=92)
    return saved.getvalue(), ".jpg" if photo else ".png"


def _drawn(svg: bytes) -> tuple[bytes, str]:
    png = typst.compile(_SVG_PAGE, format="png", ppi=200, sys_inputs={"svg": svg.decode()})
    return _printable(png, 200)
