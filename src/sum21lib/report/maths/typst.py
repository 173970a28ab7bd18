"""MathML as Typst's maths."""

import json
from collections.abc import Iterable

from sum21lib.report.maths import mathml
from sum21lib.report.maths.mathml import Element

ACCENTS = {"‾": "\u0304", "→": "\u20d7", "←": "\u20d6", "↔": "\u20e1", "^": "\u0302", "~": "\u0303"}
STRETCHED = {"¯": "overline", "_": "underline", "⏟": "underbrace", "⏞": "overbrace"}
STRETCHED |= {"⎵": "underbracket", "⎴": "overbracket", "\u0305": "overline", "\u0332": "underline"}
PLACES = {
    "msub": "b",
    "msup": "t",
    "msubsup": "bt",
    "munder": "b",
    "mover": "t",
    "munderover": "bt",
}
NOTHING = '""'


def written(each: Element) -> str:
    """Every character is escaped, so that none is Typst's syntax."""
    text = each.text or ""
    match each.tag:
        case "mtext":
            return f"upright({string(text)})"
        case "mn" | "mi" | "mo" if len(text) > 1 and text != ":=":
            return f"{'op' if mathml.is_function(each) else 'upright'}({string(text)})"
        case "mi" | "mn" | "mo":
            return _symbol(each)
        case "mspace":
            return f"#h({mathml.space(each)}em);"
        case "mfrac" if each.get("linethickness", "").startswith("0"):
            return f"vec(delim: #none, {written(each[0])}, {written(each[1])})"
        case "mfrac":
            return f"frac({written(each[0])}, {written(each[1])})"
        case "mroot":
            return f"root({written(each[1])}, {written(each[0])})"
        case "mtable":
            return _table(each)
        case tag if tag in PLACES:
            return _scripted(each)
    inner = _row(each)
    if each.tag == "mrow" and mathml.is_fenced(each):
        inner = f"lr({inner})"
    match each.tag, each.get("notation"), each.get("displaystyle"):
        case "msqrt", _, _:
            return f"sqrt({inner})"
        case "mphantom", _, _ if each.get("height") == "0":
            return f"#box(height: 0pt, hide($display(zws {inner})$));"
        case "mphantom", _, _:
            return f"#hide(${inner}$);"
        case "menclose", "box", _:
            bounded = f'text(top-edge: "bounds", bottom-edge: "bounds", $display({inner})$)'
            return f"#box(stroke: 0.5pt, inset: 3pt, baseline: 50% - 0.25em, {bounded});"
        case "menclose", _, _:
            return f"cancel({inner})"
        case "mstyle", _, "true" | "false" as display:
            return f"{'display' if display == 'true' else 'inline'}({inner})"
    return f'#text(fill: rgb("{each.get("color")}"), ${inner}$);' if each.get("color") else inner


def _row(parts: Iterable[Element]) -> str:
    return "".join(map(written, parts)) or NOTHING


def string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _escaped(text: str) -> str:
    return "".join(f"\\u{{{ord(letter):x}}}" for letter in text)


def _symbol(each: Element) -> str:
    text = (each.text or "").replace(mathml.APPLY, "").replace("*", "∗").replace(":=", "≔")
    symbol = _escaped(text) if each.text else NOTHING
    if text == "∥" and each.get("form"):
        symbol = _escaped("‖")
    if size := each.get("minsize"):
        return f"lr({symbol}, size: #{float(size.rstrip('%')) / 100}em)"
    if mathml.stretches(each) and each.get("form") == "infix":
        return f"mid({symbol})"
    return f"upright({symbol})" if each.get("mathvariant") == "normal" else symbol


def _scripted(each: Element) -> str:
    base, mark = written(each[0]), each[1].text or ""
    if each[1].get("accent") == "true" or (each.tag in ("mover", "munder") and mark in STRETCHED):
        if mark in STRETCHED:
            return f"{STRETCHED[mark]}({base})"
        if each.tag == "mover":
            return f"accent({base}, {_escaped(ACCENTS.get(mark, mark))})"
    if mathml.is_function(each):
        base = f"op({base})"
    if each.tag in ("mover", "munder") and (each[0].text or "") in set("→←⇒⇐↔"):
        base = f"stretch({base})"
    scripts = (
        f"{at}: {written(part)}" for at, part in zip(PLACES[each.tag], each[1:], strict=True)
    )
    kind = "scripts" if each.tag.startswith("ms") else "limits"
    return f"attach({kind}({base}), {', '.join(scripts)})"


def _table(table: Element) -> str:
    """Typst aligns the parts between ampersands to the right and to the left by turns."""
    sides = {cell.get("columnalign", "center") for row in table for cell in row}
    in_lines = mathml.is_in_lines(table)
    rows = []
    for row in table:
        cells = [_cell(cell) if in_lines else _row(cell) for cell in row]
        if in_lines and "center" not in sides:
            line, parts = cells[0], 1
            for cell, text in zip(row[1:], cells[1:], strict=True):
                step = 1 if (cell.get("columnalign") == "left") == (parts % 2 == 1) else 2
                line, parts = f"{line}{' &' * step}{text}", parts + step
            rows.append(line)
        elif len(sides) > 1 or "left" in sides:
            marks = {"left": "&{}", "right": "{}&"}
            rows.append(
                ", ".join(
                    marks.get(c.get("columnalign"), "{}").format(t)
                    for c, t in zip(row, cells, strict=True)
                )
            )
        else:
            rows.append(", ".join(cells))
    gaps = f"row-gap: #{0.7 if in_lines else 0.35}em, column-gap: #0.9em"
    align = "right" if sides == {"right"} else "center"
    return f"mat(delim: #none, align: #{align}, {gaps}, {'; '.join(f'{row} ' for row in rows)})"


def _cell(cell: Element) -> str:
    """An operator that opens a line keeps its spaces."""
    parts = [written(each) for each in cell]
    first = next((n for n, each in enumerate(cell) if each.tag != "mspace"), None)
    if first is not None and cell[first].tag == "mo" and cell.get("columnalign") == "left":
        parts.insert(first, "zws ")
    return f"display({''.join(parts) or NOTHING})"
