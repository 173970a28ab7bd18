"""Give each formula its MathML, and break that into lines that fit."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from typing import Any

from lxml.builder import E

from sum21lib.errors import InputError
from sum21lib.report.blocks import Formula, Paragraph, Text
from sum21lib.report.css import color
from sum21lib.report.faults import as_source
from sum21lib.report.maths import pandoc, tex

Element = Any
RELATIONS = set("=<>≤≥≠≈≡∼≃≅∝≐≜≔←→↔⇐⇒⇔⟵⟶⟸⟹⟺↦∈∉⊂⊆⊃⊇≪≫") | {":="}
SIGNS = set("+−±∓")
LARGE = set("∑∏∐∫∬∭∮⋃⋂⋁⋀⨁⨂")
SCRIPTED = {"msub", "msup", "msubsup", "munder", "mover", "munderover"}
APPLY = "\u2061"
"""The invisible operator after a function's name."""
TOKENS = {"mi", "mn", "mo", "mtext"}


def typeset(paragraphs: Iterable[Paragraph]) -> None:
    """One pandoc process serves all. A formula that only defines macros becomes empty text."""
    reader = tex.TexReader()
    read = []
    for paragraph in paragraphs:
        for index, each in enumerate(paragraph.content):
            if isinstance(each, Formula):
                try:
                    read.append((paragraph, index, each, reader.lines(each.text)))
                    paragraph.content[index] = Text("")
                except (InputError, RecursionError) as error:
                    paragraph.content[index] = as_source(each, paragraph.origin, str(error))
    sources = {}
    for number, (paragraph, index, formula, lines) in enumerate(read):
        try:
            if lines.lines:
                sources[number] = reader.referring(_source(lines)), formula.display or lines.aligned
        except InputError as error:
            paragraph.content[index] = as_source(formula, paragraph.origin, str(error))
    distinct = list(dict.fromkeys(sources.values()))
    trees = dict(zip(distinct, pandoc.mathml(distinct), strict=True))
    for number, source in sources.items():
        paragraph, index, formula, lines = read[number]
        if isinstance(trees[source], str):
            paragraph.content[index] = as_source(formula, paragraph.origin, trees[source])
            continue
        tree = _tidied(E.mrow(deepcopy(trees[source])))
        if len(lines.lines) > 1 or lines.aligned or any(lines.tags):
            tree = _tagged(tree[0], lines)
        for table in filter(is_in_lines, tree.iter("mtable")):
            _part_column_pairs(table)
        paragraph.content[index] = formula._replace(tree=tree)


def _source(read: tex.FormulaLines) -> str:
    """Several lines, or one with a tag, become a table whose first column holds the tags."""
    if len(read.lines) == 1 and not read.aligned and not read.tags[0]:
        return read.lines[0]
    rows = (f"{tag}{{}} & {line}" for line, tag in zip(read.lines, read.tags, strict=True))
    return r"\begin{aligned}" + r" \\ ".join(rows) + r"\end{aligned}"


def _tagged(table: Element, read: tex.FormulaLines) -> Element:
    rows = [list(row) for row in table]
    columns = max(map(len, rows)) - 1
    for row, (tag, *cells) in zip(table, rows, strict=True):
        cells += [E.mtd() for _ in range(columns - len(cells))]
        for number, cell in enumerate(cells):
            side = "left" if number % 2 else "right"
            cell.set("columnalign", side if columns > 1 or read.aligned else "center")
        tag.insert(0, E.mspace(width="2em"))
        tag.attrib.update({"columnalign": "right", "class": "tag"})
        row[:] = [*cells, tag] if any(read.tags) else cells
    table.set("class", "lines")
    return E.mrow(table)


def _part_column_pairs(table: Element) -> None:
    """In `align`, each pair of columns is an equation of its own."""
    for row in table:
        for cell in row[2::2]:
            if cell.get("class") != "tag":
                cell.insert(0, E.mspace(width="2em"))


def is_in_lines(table: Element) -> bool:
    """Whether it holds equations, and is no matrix. pandoc gives `aligned` a padding."""
    return table.get("class") == "lines" or bool(table.xpath("mtr/mtd[contains(@style,'padding')]"))


def _tidied(tree: Element) -> Element:
    """With colours, and with rows as flat as their brackets allow."""
    for text in list(tree.iter("mtext")):
        row = text.getparent()
        if (text.text or "").startswith((tex.COLOR_START, tex.COLOR_END)):
            row.set("color", row.get("color") or color(text.text[1:].replace("+", "#")))
            row.remove(text)
        elif row.tag == "mrow" and len(row) <= 3:
            # pandoc doubles a space at either end.
            ends = (
                ((text.getprevious(), text.text[:1]), (text.getnext(), text.text[-1:]))
                if text.text
                else ()
            )
            for beside, end in ends:
                if end == " " and beside is not None and beside.get("width") == "0.333em":
                    row.remove(beside)
    for row in reversed(list(tree.iter("mrow", "mtd"))):
        if row.tag == "mrow" and len(row) > 1 and all(map(_is_upright_letters, row)):
            row[:] = [E.mi("".join(row.itertext()), mathvariant="normal")]
        if (
            len(row) == 2
            and row[1].text == APPLY
            and row is not tree
            and row.getparent().tag in SCRIPTED
        ):
            row.getparent().replace(row, row[0])
        else:
            row[:] = [each for child in row for each in (child if _is_plain(child) else [child])]
    return tree


def _is_plain(each: Element) -> bool:
    return each.tag == "mrow" and not is_fenced(each) and not each.get("color")


def _is_upright_letters(each: Element) -> bool:
    return (
        each.tag == "mi" and each.get("mathvariant") == "normal" and (each.text or "")[:1].isalpha()
    )


def stretches(each: Element) -> bool:
    return each.tag == "mo" and each.get("stretchy") == "true" and not each.get("minsize")


def is_fenced(row: Element) -> bool:
    return len(row) > 0 and (stretches(row[0]) or stretches(row[-1]))


def is_function(each: Element) -> bool:
    """A name such as max, which is set apart from its neighbours."""
    base = each[0] if each.tag in SCRIPTED else each
    follower = each.getnext()
    if follower is not None and follower.text == APPLY:
        return True
    return base is not each and _is_upright_letters(base) and len(base.text) > 1


def width(each: Element, spaced: bool = True) -> float:
    """In ems: an estimate, on the wide side, of what LibreOffice takes, which is the most."""
    if each.tag in TOKENS:
        text = each.text or ""
        around = 0.25 if text in RELATIONS | SIGNS and spaced else 0.12
        return around + sum(map(_letter, text))
    if each.tag == "mspace":
        return max(1.15 * space(each), 0)
    if each.tag == "mtable":
        return sum(_columns(each)) + 0.6 * len(_columns(each))
    if each.tag == "mfrac":
        return 0.4 + max(width(part, spaced) for part in each)
    if each.tag in SCRIPTED:
        base, scripts = width(each[0], spaced), 0.7 * max(width(part, False) for part in each[1:])
        return base + scripts if each.tag.startswith("ms") else max(base, scripts)
    return (each.tag in ("msqrt", "mroot")) + sum(width(part, spaced) for part in each)


def height(each: Element) -> float:
    """In ems, and an estimate like `width`."""
    heights = [height(part) for part in each]
    if each.tag == "mtable":
        return sum(heights) + 0.4 * len(heights)
    if each.tag == "mfrac":
        return sum(heights) + 0.2
    if each.tag in SCRIPTED:
        return heights[0] + (0.2 if each.tag.startswith("ms") else 0.7) * sum(heights[1:])
    return max(heights, default=1.7 if each.text in LARGE else 1.15)


def space(each: Element) -> float:
    return float(each.get("width", "0").removesuffix("em"))


def _letter(letter: str) -> float:
    if letter >= "𝐀":  # Bold, script and the like come from a wider font.
        return 0.75
    if letter in LARGE or letter in "⟵⟶⟸⟹⟺":
        return 1.5
    if letter == APPLY or unicodedata.combining(letter):
        return 0.1
    if re.match(r"[ijlft()\[\]|,.;:! ]", letter):
        return 0.33
    return 0.5 if (letter.islower() and letter not in "mw") or letter.isdigit() else 0.8


def _columns(table: Element) -> list[float]:
    count = max(map(len, table), default=0)
    return [max(width(row[n]) for row in table if n < len(row)) for n in range(count)]


def displayed(tree: Element, room: float) -> Element:
    """The formula on as many lines as `room`, in ems, calls for."""
    if width(tree) <= room:
        return tree
    table = tree[0] if len(tree) == 1 and tree[0].get("class") == "lines" else None
    rows = [[E.mtd(*tree)]] if table is None else [list(row) for row in table]
    tags = [[row.pop()] if row[-1].get("class") == "tag" else [] for row in rows]
    room -= 1.2 + max((width(tag) + 0.6 for each in tags for tag in each), default=0)
    left = max(width(row[0]) for row in rows)
    if len(rows[0]) == 1 or left > room / 4:
        rows, left = [[E.mtd(), *row] for row in rows], 0
    lines = []
    for (first, *others), tag in zip(rows, tags, strict=True):
        parts = [part for cell in others for part in (*cell, E.mspace(width="0.3em"))][:-1]
        pieces = list(_broken(parts, room - left - 1)) or [[]]
        for number, piece in enumerate(pieces):
            indent = [E.mspace(width="1em")] if number else []
            cells = [E.mtd(columnalign="right") if number else first]
            cells.append(E.mtd(*indent, *piece, columnalign="left"))
            last = number == len(pieces) - 1
            lines.append(E.mtr(*cells, *(tag if last or not tag else [E.mtd()])))
    return E.mrow(E.mtable(*lines, {"class": "lines"}))


def in_parts(tree: Element, room: float) -> list[Element]:
    """A formula's lines in tables of at most `room` ems in height, for a page to break between."""
    if len(tree) != 1 or tree[0].tag != "mtable" or height(tree) <= 2 * room:
        return [tree]
    parts = [E.mtable(dict(tree[0].attrib))]
    for row in tree[0]:
        if len(parts[-1]) and height(parts[-1]) + height(row) > room:
            parts.append(E.mtable(dict(tree[0].attrib)))
        parts[-1].append(deepcopy(row))
    # An unseen row of the widest cells keeps the columns of all parts in line with one another.
    widest = (max(cells, key=width) for cells in zip(*tree[0], strict=False))
    struts = E.mtr(
        *(E.mtd(E.mphantom(*deepcopy(cell), height="0"), dict(cell.attrib)) for cell in widest)
    )
    for part in parts:
        part.append(deepcopy(struts))
    return [E.mrow(part) for part in parts]


def in_pieces(tree: Element, room: float) -> list[Element]:
    """For a formula in a line of text. The empty operand keeps a sign from being unary."""
    first, *others = _broken(list(tree), room)
    return [E.mrow(*first), *(E.mrow(E.mi(), *piece) for piece in others)]


def _broken(parts: Sequence[Element], room: float) -> Iterator[list[Element]]:
    """Lines that start with a relation or a sign outside brackets, where there is one."""
    parts = [each for part in parts for each in _opened(part, room)]
    widths = [width(part) for part in parts]
    start = 0
    while start < len(parts):
        used, depth, end, costs = widths[start], 0, start + 1, {}
        while end < len(parts):
            before, here = parts[end - 1].text or "", parts[end].text or ""
            depth += (before in set("([{")) - (before in set(")]}"))
            cost = 0 if here in RELATIONS else 1 if here in SIGNS or before == "," else 5
            costs[end] = (
                cost
                + 9 * (here in set(")]},.") or APPLY in (here, before))
                + 2 * depth
                - 6 * used / room
            )
            if (used := used + widths[end]) > room:
                end = min(costs, key=costs.__getitem__)
                break
            end += 1
        yield list(parts[start:end])
        start = end


def _opened(part: Element, room: float) -> list[Element]:
    """Brackets and sentences that are longer than a line come apart."""
    if width(part) <= room:
        return [part]
    if part.tag == "mtext":
        return [E.mtext(word, dict(part.attrib)) for word in re.findall(r"\s*\S+\s*", part.text)]
    if part.tag != "mrow" or part.find("mtable") is not None:
        return [part]
    for each in part:
        each.attrib.pop("stretchy", None)
    return [each for child in part for each in _opened(child, room)]
