"""The little of CSS that matters on paper: colours, weight, alignment and what is hidden."""

import re
from collections import defaultdict
from contextlib import suppress
from functools import cache
from typing import Any

import tinycss2
from tinycss2.color3 import RGBA, parse_color

USED = re.compile(
    r"color|background(-color)?|font-(weight|style)|text-(align|decoration)|list-style(-type)?"
    r"|display|visibility|width|height"
)

Declarations = dict[str, str]


@cache
def color(value: str) -> str:
    """The first colour in a value, on white paper; "" if there is none."""
    for word in re.findall(r"(?:rgb|hsl)a?\([^()]*\)|#?\w+", value):
        if isinstance(found := parse_color(word), RGBA) and found.alpha:
            shades = (1 - found.alpha * (1 - min(max(each, 0), 1)) for each in found[:3])
            return "".join(f"{round(255 * each):02X}" for each in shades)
    return ""


def points(length: str) -> float:
    """0 if it is no length. 100% is about the width of the text, and a bare number is pixels."""
    units = {"%": 4.53, "in": 72, "cm": 72 / 2.54, "mm": 7.2 / 2.54, "pt": 1, "em": 11}
    found = re.match(r"\s*(\d+\.?\d*)\s*(%|[a-z]*)", length)
    return float(found[1]) * units.get(found[2], 0.75) if found else 0


def is_pale(shade: str) -> bool:
    red, green, blue = bytes.fromhex(shade or "000000")
    return 0.3 * red + 0.6 * green + 0.1 * blue > 190


def declarations(source: Any) -> Declarations:
    return {
        each.lower_name: tinycss2.serialize(each.value).strip().lower()
        for each in tinycss2.parse_declaration_list(source)
        if each.type == "declaration" and USED.fullmatch(each.lower_name)
    }


def from_sheets(root: Any) -> dict[Any, Declarations]:
    """What the <style> elements say of each element. A rule for an id wins, then a later one."""
    by_id = {each.get("id"): each for each in root.xpath("//*[@id]")}
    general: dict[Any, Declarations] = defaultdict(dict)
    own: dict[Any, Declarations] = defaultdict(dict)
    for rule in tinycss2.parse_stylesheet("\n".join(root.xpath("//style/text()"))):
        if rule.type != "qualified-rule" or not (said := declarations(rule.content)):
            continue
        for selector in map(str.strip, tinycss2.serialize(rule.prelude).split(",")):
            if re.fullmatch(r"#[\w-]+", selector):  # A Styler has one for each cell.
                own[by_id.get(selector[1:])] |= said
            elif not selector.startswith(".dataframe"):  # Numbers and words find their own side.
                for element in _selected(root, selector):
                    general[element] |= said
    return {element: general[element] | own[element] for element in [*general, *own]}


def _selected(root: Any, selector: str) -> list[Any]:
    from cssselect import HTMLTranslator, SelectorError

    with suppress(SelectorError):  # A browser too skips what it cannot read.
        return root.xpath(HTMLTranslator().css_to_xpath(selector))
    return []
