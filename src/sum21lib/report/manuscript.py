"""Join fragments into one document: its title, its numbers and its links."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import groupby
from urllib.parse import unquote

from sum21lib.errors import InputError
from sum21lib.report import listings, pictures
from sum21lib.report.blocks import Block, Inline, Paragraph, Picture, TableBlock, Text, paragraphs
from sum21lib.report.faults import CONTROL, gap, note
from sum21lib.report.fragments import Fragment
from sum21lib.report.maths import mathml
from sum21lib.report.read import html, markdown

OWN_NUMBER = re.compile(r"(\d{1,2}(\.\d+)*[.):]?|[IVX]+[.)]|\(?[a-zA-Z]\)|[A-Z]\.[\d.]*)\s")
NO_CAPTION = re.compile(r"(?i)|.*\.(png|jpe?g|gif|svg|webp|bmp)|image|img|alt( text)?|png")
NAMES_THE_WORK = re.compile(
    r"\b(assignment|coursework|homework|hw|lab|practical|project|report|tutorial)(\b|\d)"
)
WARNING_SHADE = "FDEDED"


def read(fragments: Iterable[Fragment], study: bool, plain_file: bool = False) -> list[Block]:
    """In a `study`, a picture that stands alone takes its description as a numbered caption.

    A `plain_file` is one that its writer has not seen as Jupyter shows it.
    """
    done: list[Block] = []
    for fragment in fragments:
        try:
            blocks = _blocks(fragment, study, plain_file)
        except InputError as error:
            blocks = [Paragraph([gap(fragment.origin, str(error))])]
        except RecursionError:
            blocks = [Paragraph([gap(fragment.origin, "the text is nested too deeply")])]
        blocks = _captioned(blocks, fragment)
        if study and fragment.kind == "markdown":
            blocks = [each for block in blocks for each in _described(block, fragment)]
        for paragraph in paragraphs(blocks):
            paragraph.origin = fragment.origin
        done += blocks
    return done


def _blocks(fragment: Fragment, study: bool = True, plain_file: bool = True) -> list[Block]:
    if fragment.kind == "gap":
        raise InputError(fragment.text)
    if fragment.kind == "picture":
        picture = pictures.sized(pictures.read(fragment.files[""]), *fragment.size)
        return [Paragraph([picture], align="center")]
    if not fragment.text.strip():
        return []
    if fragment.kind == "code":
        runs = listings.highlighted(fragment.text, fragment.language)
        return [Paragraph(runs, "code", fill=html.SHADE)]
    if fragment.kind in ("output", "stderr", "error", "raw"):
        fill = WARNING_SHADE if fragment.kind == "stderr" else ""
        return [Paragraph(listings.printed(fragment.text), "output", fill=fill)]
    if fragment.kind == "html":
        return html.read(fragment.text, fragment, study)
    if found := CONTROL.search(fragment.text):
        message = (
            f"the character U+{ord(found[0]):04X} before {fragment.text[found.end() :][:20]!r} "
            'cannot be printed; delete it, or write r"..." if it comes from TeX in a Python string'
        )
        note(fragment.origin, message, stops=True)
    text = CONTROL.sub("\N{REPLACEMENT CHARACTER}", fragment.text)
    return html.read(markdown.to_html(text, fragment.origin, plain_file), fragment, study)


def _captioned(blocks: list[Block], fragment: Fragment) -> list[Block]:
    if not fragment.caption or not blocks:
        return blocks
    words = _blocks(Fragment(fragment.origin, "markdown", fragment.caption, fragment.folder))
    content = [each for part in paragraphs(words) for each in (Text(" "), *part.content)][1:]
    caption = Paragraph(content, "caption", anchors=[fragment.name])
    figure = blocks[0]
    if fragment.kind == "picture" and isinstance(figure, Paragraph):
        caption.series, figure.keep_with_next, figure.align = "Figure", True, "center"
        if isinstance(figure.content[0], Picture):
            figure.content[0] = figure.content[0]._replace(text=caption.text)
        return [figure, caption]
    caption.series, caption.keep_with_next = "Table", True
    return [caption, *blocks]


def _described(block: Block, fragment: Fragment) -> list[Block]:
    match block:
        case Paragraph([Picture(text=words)], "text") if not NO_CAPTION.fullmatch(words):
            return _captioned([block], Fragment(fragment.origin, "picture", caption=words))
    return [block]


def take_title(body: list[Block], notebook: str) -> Paragraph | None:
    """Removes the heading that opens a notebook, unless it is the first of its sections."""
    for place, block in enumerate(body):
        if isinstance(block, TableBlock):
            break
        if block.role == "heading" and block.content:
            later = [each for each in _headings(body[place + 1 :]) if notebook in each.origin]
            if _is_a_section(block, later):
                break
            del body[place]
            return Paragraph(block.content, "title", anchors=block.anchors, origin=block.origin)
        prose = (each for each in block.content if isinstance(each, Text) and not each.style.link)
        if block.role == "text" and any(each.text.strip() for each in prose):
            break
    return None


def _is_a_section(first: Paragraph, later: Sequence[Paragraph]) -> bool:
    """Among headings of its own rank, "Imports" is a section, but "Homework 2" is the title."""
    peers = [each.text.lower() for each in later if each.level <= first.level]
    work = NAMES_THE_WORK.search(first.text.lower())
    stands_out = work and not any(work[1] in each for each in peers)
    return bool(OWN_NUMBER.match(first.text) or (peers and not stands_out))


def _headings(blocks: Sequence[Block]) -> list[Paragraph]:
    return [each for each in blocks if isinstance(each, Paragraph) and each.role == "heading"]


def with_discussion(
    body: list[Block], discussion: list[Block], tagged: Collection[str]
) -> list[Block]:
    """The user's text follows the heading in a `tagged` cell, or else the one called Discussion.

    Without either, that section is added before any references.
    """

    def called(name: str, blocks: Sequence[Block]) -> list[Paragraph]:
        return [each for each in _headings(blocks) if each.text.lower() == name]

    if not discussion:
        return body
    discussion = discussion[len(called("discussion", discussion[:1])) :]
    found = [each for each in _headings(body) if each.origin in tagged] + called("discussion", body)
    section = found[0] if found else Paragraph([Text("Discussion")], "heading", 1)
    if not found:
        end = min(map(body.index, called("references", body)), default=len(body))
        body = [*body[:end], section, *body[end:]]
    deeper = section.level + 1 - min((each.level for each in _headings(discussion)), default=0)
    for heading in _headings(discussion):
        heading.level = min(heading.level + deeper, 6)
    place = body.index(section) + 1
    return body[:place] + discussion + body[place:]


def number_headings(body: Sequence[Block]) -> None:
    counts: list[int] = []
    for heading in _headings(body):
        if not OWN_NUMBER.match(heading.text):
            *counts, last = (counts + [0] * heading.level)[: heading.level]
            counts.append(last + 1)
            heading.number = ".".join(str(count) for count in counts).lstrip("0.")


def with_maths(body: list[Block]) -> list[Block]:
    """Sets the formulas, and drops the paragraphs that show nothing."""
    mathml.typeset(paragraphs(body))
    kept, anchors = [], []
    for block in body:
        if isinstance(block, Paragraph):
            shows = any(not isinstance(each, Text) for each in block.content)
            if not (shows or block.text.strip(" \n") or block.role == "rule" or block.series):
                anchors += block.anchors
                continue
            block.anchors += anchors
            anchors = []
        kept.append(block)
    return kept


def link(body: Sequence[Block], discussion: str | None) -> None:
    """Number the captions, and point each link to `#name` at its figure, table or heading.

    Afterwards a paragraph has one anchor if a link leads to it, and else none.
    """
    count: Counter[str] = Counter()
    named: dict[str, Paragraph] = {}
    others: dict[str, Paragraph] = {}
    for paragraph in (each for each in body if isinstance(each, Paragraph)):
        if paragraph.series:
            count[paragraph.series] += 1
            paragraph.number = str(count[paragraph.series])
            named[paragraph.anchors[0]] = paragraph
        heading = [paragraph.text] if paragraph.role in ("heading", "title") else []
        for name in paragraph.anchors + heading:
            others.setdefault(_loosely(name), paragraph)
        paragraph.anchors = []
    named.pop("", None)

    def linked(target: str, content: list[Inline], origin: str) -> list[Inline]:
        name = unquote(target[1:])
        if found := named.get(name):
            style = content[0].style._replace(reference=True)
            content = [Text(f"{found.series}\u00a0{found.number}", style)]
        elif not (found := others.get(_loosely(name))) and name:
            names = ", ".join(named) or "none"
            message = f"the link to #{name} leads nowhere; the figures and tables are: {names}"
            note(origin, message, stops=origin == discussion)
        if found and not found.anchors:
            count["link"] += 1
            found.anchors = [f"_Ref{count['link']}"]
        target = f"#{found.anchors[0]}" if found else ""
        return [each._replace(style=each.style._replace(link=target)) for each in content]

    for paragraph in paragraphs(body):
        runs, paragraph.content = groupby(paragraph.content, lambda each: each.style.link), []
        for target, run in runs:
            inside = target.startswith("#")
            paragraph.content += linked(target, list(run), paragraph.origin) if inside else run


def _loosely(name: str) -> str:
    """Jupyter, GitHub and Colab each spell a heading's anchor in their own way."""
    return re.sub(r"[\W_]", "", name).casefold()
