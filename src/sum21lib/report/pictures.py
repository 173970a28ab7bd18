"""Read a picture in a form that both documents take: a PNG or JPEG, and the SVG if there is one."""

from collections.abc import Mapping
from io import BytesIO

from PIL import Image, ImageOps

from sum21lib.errors import InputError
from sum21lib.report import typesetter
from sum21lib.report.blocks import Picture

LARGEST_FILE = 20_000_000
MAX_PIXELS = 50_000_000
SVG = "image/svg+xml"


def read(versions: Mapping[str, bytes]) -> Picture:
    """`versions` holds one picture by media type."""
    bitmap = next((data for kind, data in versions.items() if kind != SVG), None)
    svg = versions.get(SVG, b"")
    try:
        if bitmap is None:
            return drawn('#image(bytes(sys.inputs.svg), format: "svg")', svg=svg.decode())._replace(
                svg=svg
            )
        return _printable(bitmap)._replace(svg=svg)
    except (ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"the picture cannot be read ({error}); save it again as PNG") from None


def drawn(source: str, **inputs: str) -> Picture:
    """What Typst makes of `source`."""
    page = "#set page(width: auto, height: auto, margin: 0pt, fill: none)\n"
    return _printable(typesetter.compiled(page + source, inputs, format="png", ppi=240), 240)


def sized(picture: Picture, width: float = 0, height: float = 0) -> Picture:
    """In points. The shape is kept."""
    scale = width / picture.width if width else height / picture.height if height else 1
    return picture._replace(width=picture.width * scale, height=picture.height * scale)


def _printable(data: bytes, dpi: int | None = None) -> Picture:
    try:
        with Image.open(BytesIO(data), formats=("PNG", "JPEG", "GIF", "WEBP", "BMP")) as opened:
            if opened.width * opened.height > MAX_PIXELS:
                raise ValueError(f"it has more than {MAX_PIXELS:,} pixels")
            photo, size = opened.format == "JPEG", opened.size
            dpi = dpi or max(round(opened.info.get("dpi", [0])[0]), 96)
            if opened.format == "PNG" and opened.info.keys().isdisjoint({"exif", "icc_profile"}):
                opened.verify()
            else:
                upright = ImageOps.exif_transpose(opened).convert("RGB" if photo else "RGBA")
                upright.info.clear()
                upright.save(saved := BytesIO(), "JPEG" if photo else "PNG", quality=92)
                data, size = saved.getvalue(), upright.size
    except (OSError, SyntaxError):
        raise ValueError("it is not a whole PNG, JPEG, GIF, WebP, BMP or SVG file") from None
    return Picture(data, "jpg" if photo else "png", size[0] * 72 / dpi, size[1] * 72 / dpi)
