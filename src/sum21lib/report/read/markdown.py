"""Markdown as JupyterLab reads it: set the maths aside, read GitHub's Markdown, put it back."""

import re
from collections.abc import Iterator, Sequence
from html import escape
from typing import Any

from markdown_it import MarkdownIt

from sum21lib.report.faults import note
from sum21lib.report.maths import tex
from sum21lib.report.read.html import KNOWN_TAGS, with_svg_as_pictures

SET_ASIDE = re.compile(r"@@(\d+)@@")
TAG = re.compile(r"</?([a-zA-Z][\w:-]*)[^<>]*>")
STRONG = re.compile(r"(?<![\w*])\*\*(?=[^\s*])([^*<>\n]*[^\s*<>])\*\*(?![\w*])")
PICTURE = re.compile(
    tex.CODE + r"""(?P<start>!\[[^]\n]*]\()(?P<file>[^]<>"\n]+?\.(?i:png|jpe?g|gif|svg|webp))\)"""
)
ADDRESS = re.compile(r"#|[a-z][a-z+]+:|www\.|.*/|.*\.[a-z]\w{1,5}([#?]|$)|$", re.IGNORECASE)


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return True  # Pictures may be data of any kind, and the HTML's reader judges each link.

    def normalizeLink(self, url: str) -> str:
        return url


PARSER = _Parser("commonmark", {"maxNesting": 100}).enable(["table", "strikethrough"])
PARSER.disable("text_join")


def to_html(text: str, origin: str, show_definitions: bool = False) -> str:
    """With `show_definitions`, a line `[1]: address` that no link uses is printed."""
    aside: list[str] = []

    def set_aside(markup: str) -> str:
        aside.append(markup)
        return f"@@{len(aside) - 1}@@"

    def put_back(marked: str) -> str:
        return SET_ASIDE.sub(lambda found: escape(aside[int(found[1])]), marked)

    text = re.sub(r"\r\n?", "\n", text)
    # Without angle brackets, a space in the name of a file would make its picture plain text.
    text = PICTURE.sub(lambda p: f"{p['start']}<{p['file'].strip()}>)" if p["file"] else p[0], text)
    pieces, position = [], 0
    for found in [*tex.find(text, markdown=True), None]:
        between = text[position : found.start if found else None]
        pieces.append(SET_ASIDE.sub(lambda typed: set_aside(typed[0]), between))
        if found:
            formula = re.sub(
                r"(?s)^\\(\\[(\[].*)\\(\\[)\]])$", r"\1\2", text[found.start : found.end]
            )
            if text[text.rfind("\n", 0, found.start) + 1 :].lstrip(" ").startswith(">"):
                formula = re.sub(r"\n *>", "\n", formula)
            pieces.append(set_aside(formula))
            position = found.end
    lines = "".join(pieces).split("\n")
    seen: dict[str, Any] = {}
    tokens = PARSER.parse("\n".join(lines), seen)
    if show_definitions and (unused := _unused(seen, text)):
        for number in unused:
            lines[number] = "\n" + lines[number].replace("[", r"\[", 1)
        lines = "\n".join(lines).split("\n")
        tokens = PARSER.parse("\n".join(lines))
    if overfull := dict(_overfull_rows(tokens, lines)):
        line = put_back("\n".join(lines[: min(overfull) + 1])).count("\n") + 1
        message = f"line {line} has more cells than its table has columns"
        note(origin, f"{message}; write \\| for a | in a cell", stops=True)
        tokens = PARSER.parse("\n".join(overfull.get(*each) for each in enumerate(lines)))
    _keep_as_typed(tokens)
    return put_back(PARSER.renderer.render(tokens, PARSER.options, {}))


def _unused(seen: dict[str, Any], text: str) -> list[int]:
    words = " ".join(text.upper().split())
    return [
        each["map"][0]
        for name, each in seen.get("references", {}).items()
        if words.count(f"[{name}]") == 1 and each["href"] not in ("#", "")  # Those are comments.
    ]


def _overfull_rows(tokens: Sequence[Any], lines: Sequence[str]) -> Iterator[tuple[int, str]]:
    """Markdown would drop their last cells, so here those join the last column."""
    columns = 0
    for token in tokens:
        if token.type == "table_open":
            columns = 0
        elif token.type == "th_open":
            columns += 1
        elif token.type == "tr_open" and columns:
            line = lines[token.map[0]]
            row = line.lstrip("> \t").removeprefix("|")
            cells = re.split(r"(?<!\\)\|", row.rstrip("| \t"))
            if len(cells) > columns:
                cells[columns - 1 :] = [r"\|".join(cells[columns - 1 :])]
                yield token.map[0], line.removesuffix(row) + "|".join(cells)


def _keep_as_typed(tokens: Sequence[Any]) -> None:
    """List<int> is no tag, Q[s](a) is no link, and \\$ opens no formula."""
    closing, before = "", ""
    for token in tokens:
        if token.type in ("html_block", "html_inline"):
            markup = with_svg_as_pictures(token.content)
            markup = TAG.sub(lambda t: t[0] if t[1].lower() in KNOWN_TAGS else escape(t[0]), markup)
            token.content = markup if "<pre" in markup else STRONG.sub(r"<b>\1</b>", markup)
        elif token.type == "link_open" and _is_index(before, token.attrs["href"]):
            closing = f"]({token.attrs['href']})"
            token.type, token.content = "text", "["
        elif token.type == "link_close" and closing:
            token.type, token.content, closing = "text", closing, ""
        elif token.type == "text_special":
            token.type = "text"
            token.content = r"\$" if token.content == "$" else token.content
        before = token.content
        _keep_as_typed(token.children or ())


def _is_index(before: str, target: str) -> bool:
    follows_name = re.search(r"[A-Za-z\d\]]\Z", before) and not re.match(r"#|\w+:/", target)
    return bool(follows_name or not ADDRESS.match(target))
