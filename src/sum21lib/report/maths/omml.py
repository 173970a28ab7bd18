"""MathML as Word's equations, in the forms that LibreOffice reads right too.

LibreOffice pastes each run into its own formula language, where * and | are operators and a
bracket needs its twin. It quotes a run that is marked as literal, which Word sets as any other.
"""

from collections.abc import Sequence
from xml.sax.saxutils import escape, quoteattr

from sum21lib.report.maths import mathml
from sum21lib.report.maths.mathml import Element

BINARY = set("+−=<>")
"""LibreOffice spaces these, but only between two operands."""
ACCENTS = {"‾": "\u0305", "→": "\u20d7", "←": "\u20d6", "↔": "\u20e1", "^": "\u0302", "~": "\u0303"}
BARS = {"¯": "top", "\u0305": "top", "_": "bot", "\u0332": "bot"}
BRACES = {"⏞": "top", "⎴": "top", "⏟": "bot", "⎵": "bot"}
N_ARY = set("∑∏∐∫∬∭∮")
SCRIPTS = {"msub": ("sSub", "sub"), "msup": ("sSup", "sup"), "msubsup": ("sSubSup", "sub", "sup")}
LIMITS = {"munder": ("limLow",), "mover": ("limUpp",), "munderover": ("limLow", "limUpp")}
NOTHING = "\u200b"


def equation(tree: Element, size: float, color: str) -> str:
    return _tag("oMath", _OmmlWriter(size, color).row([tree]))


def _tag(name: str, *content: str, **properties: str) -> str:
    given = "".join(f"<m:{key} m:val={quoteattr(value)}/>" for key, value in properties.items())
    return f"<m:{name}>{given and _tag(f'{name}Pr', given)}{''.join(content)}</m:{name}>"


class _OmmlWriter:
    def __init__(self, size: float, color: str) -> None:
        self.size, self.color = size, color

    def run(self, text: str, *marks: str) -> str:
        look = '<w:rFonts w:ascii="Cambria Math" w:hAnsi="Cambria Math"/>'
        look += f'<w:color w:val="{self.color}"/>' if self.color else ""
        look += f'<w:sz w:val="{round(2 * self.size)}"/>'
        properties = _tag("rPr", *marks) if marks else ""
        text = f'<m:t xml:space="preserve">{escape(text)}</m:t>'
        return _tag("r", properties, f"<w:rPr>{look}</w:rPr>", text)

    def literal(self, text: str) -> str:
        return self.run(text, "<m:lit/>", '<m:sty m:val="p"/>')

    def part(self, name: str, *parts: Element) -> str:
        return _tag(name, self.row(parts))

    def row(self, parts: Sequence[Element]) -> str:
        done = []
        for place, each in enumerate(parts):
            base = each[0] if each.tag in mathml.SCRIPTED else each
            if base.tag == "mo" and base.text in N_ARY:
                rest = parts[place + 1 :]
                end = next((n for n, p in enumerate(rest) if p.text in mathml.RELATIONS), len(rest))
                done.append(self.n_ary(each, base, rest[:end]))
                return "".join(done) + (self.row(rest[end:]) if rest[end:] else "")
            between = 0 < place < len(parts) - 1 and parts[place - 1].text not in BINARY
            if each.tag == "mo" and each.text in BINARY and between:
                done.append(self.run(each.text))
            elif (
                each.text == mathml.APPLY
                and each.getnext() is not None
                and each.getnext().text == "("
            ):
                pass
            elif each.tag in mathml.SCRIPTED and mathml.is_function(each):
                done += [self.written(each), self.literal("\u2009")]
            else:
                done.append(self.written(each))
        return "".join(done) or self.literal(NOTHING)

    def written(self, each: Element) -> str:
        match each.tag:
            case "mi" | "mn" | "mo" | "mtext":
                return self.token(each)
            case "mspace":
                ems = mathml.space(each)
                return (
                    self.literal("\u2003" * int(ems) + "\u2009" * round(ems % 1 * 5))
                    if ems > 0.1
                    else ""
                )
            case "mfrac":
                bare = {"type": "noBar"} if each.get("linethickness", "").startswith("0") else {}
                return _tag("f", self.part("num", each[0]), self.part("den", each[1]), **bare)
            case "msqrt":
                return _tag("rad", _tag("deg"), self.part("e", *each), degHide="1")
            case "mroot":
                return _tag("rad", self.part("deg", each[1]), self.part("e", each[0]))
            case "mphantom":
                return self.literal("\u2002" * round(2 * mathml.width(each)))
            case "menclose" if each.get("notation") == "box":
                return _tag("borderBox", self.part("e", *each))
            case "menclose":
                hidden = {f"hide{side}": "1" for side in ("Top", "Bot", "Left", "Right")}
                return _tag("borderBox", self.part("e", *each), **hidden, strikeH="1")
            case "mtable":
                return self.table(each)
            case "msup" | "msubsup" if each[-1].text in set("′″‴"):  # Raised, it would vanish.
                base = self.row([each[0]]) + self.literal(each[-1].text)
                return (
                    base
                    if len(each) == 2
                    else _tag("sSub", _tag("e", base), self.part("sub", each[1]))
                )
            case tag if tag in SCRIPTS:
                kind, *names = SCRIPTS[tag]
                return _tag(kind, *map(self.part, ("e", *names), each))
            case tag if tag in LIMITS:
                return self.limits(each)
        inner = _OmmlWriter(self.size, each.get("color") or self.color)
        return inner.fenced(list(each)) if mathml.is_fenced(each) else inner.row(list(each))

    def token(self, each: Element) -> str:
        text = (each.text or "").replace(mathml.APPLY, "\u2009").replace('"', "”")
        if each.tag == "mtext":
            return self.run(text.replace("{", "❴").replace("}", "❵"), "<m:nor/>")
        slanted = len(text) == 1 and text.isalpha() and each.get("mathvariant") in (None, "italic")
        if slanted or text in ("{", "}") or (text.isascii() and text.isdigit()):
            return self.run(text)
        return self.literal(text.replace("*", "∗").replace("\\", "∖") or NOTHING)

    def fenced(self, parts: list[Element]) -> str:
        left = (
            parts.pop(0).text
            if mathml.stretches(parts[0]) and parts[0].get("form") != "postfix"
            else ""
        )
        right = parts.pop().text if parts and mathml.stretches(parts[-1]) else ""
        left, right = (each.replace("∥", "‖") for each in (left or "", right or ""))
        return _tag("d", self.part("e", *parts), begChr=left, endChr=right)

    def n_ary(self, each: Element, base: Element, body: Sequence[Element]) -> str:
        limits = [] if each is base else list(each[1:])
        lower = [] if each.tag in ("msup", "mover") else limits[:1]
        upper = limits[len(lower) :]
        return _tag(
            "nary",
            self.part("sub", *lower) if lower else _tag("sub"),
            self.part("sup", *upper) if upper else _tag("sup"),
            self.part("e", *body),
            chr=base.text,
            limLoc="undOvr" if each.tag in LIMITS else "subSup",
            subHide=str(int(not lower)),
            supHide=str(int(not upper)),
        )

    def limits(self, each: Element) -> str:
        base, mark = self.part("e", each[0]), each[1].text
        if mark in BARS:
            return _tag("bar", base, pos=BARS[mark])
        if mark in BRACES:
            other = "bot" if BRACES[mark] == "top" else "top"
            return _tag("groupChr", base, chr=mark, pos=BRACES[mark], vertJc=other)
        if each.tag == "mover" and each[1].get("accent") == "true":
            return _tag("acc", base, chr=ACCENTS.get(mark, mark))
        for kind, limit in zip(LIMITS[each.tag], each[1:], strict=True):
            done = _tag(kind, base, self.part("lim", limit))
            base = _tag("e", done)
        return done

    def table(self, table: Element) -> str:
        widest = max(table, key=len)
        sides = [cell.get("columnalign", "center") for cell in widest]
        columns = (_tag("mc", count="1", mcJc=side) for side in sides)
        rows = []
        for row in table:
            cells = [*map(list, row), *[[]] * (len(widest) - len(row))]
            # LibreOffice centres a cell unless it starts with text.
            starts = [self.literal(NOTHING) if side == "left" else "" for side in sides]
            rows.append(
                _tag("mr", *(_tag("e", s, self.row(c)) for s, c in zip(starts, cells, strict=True)))
            )
        return _tag("m", _tag("mPr", '<m:plcHide m:val="1"/>', _tag("mcs", *columns)), *rows)
