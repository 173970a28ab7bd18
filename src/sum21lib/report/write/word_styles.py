"""Make an empty DOCX that has our page and styles, from python-docx's Word template."""

from datetime import datetime
from typing import Any

import docx
from docx.document import Document
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Pt
from docx.text.font import Font

from sum21lib.report.document_settings import MARGIN, DocumentSettings
from sum21lib.report.write.layout import CODE_SIZES, HEADING_SIZES, SIZES, TABLE_SIZES

# LibreOffice brings fonts that are as wide as these.
SERIF, MONOSPACE = "Times New Roman", "Courier New"
STYLES = {
    "Normal": (SIZES["text"], 0),
    "Body Text": (SIZES["text"], 6),
    "List Paragraph": (SIZES["text"], 2),
    "Title": (SIZES["title"], 10),
    "Author": (SIZES["byline"], 4),
    "Caption": (SIZES["caption"], 6),
    "Table Text": (TABLE_SIZES[0], 1.5),
    "Separator": (4, 0),
    "Source Code": (CODE_SIZES[0], 6),
    "Footer": (SIZES["text"], 0),
} | {f"Heading {level}": (size, 6) for level, size in enumerate(HEADING_SIZES, 1)}
"""Each one's size, and its space above and below."""
FIXED_DATE = datetime(2000, 1, 1)
"""So that the same run gives the same bytes."""
LONGEST_PROPERTY = 255


def element(tag: str, /, *children: Any, **attributes: object) -> Any:
    """For the parts of Word's XML that python-docx has no call for."""
    made = OxmlElement(f"w:{tag}", {qn(f"w:{key}"): str(attributes[key]) for key in attributes})
    made.extend(children)
    return made


def field(instruction: str, result: Any) -> list[Any]:
    """The runs of a value that Word works out. `result` shows until it does."""
    begin, separate, end = (
        element("fldChar", fldCharType=at) for at in ("begin", "separate", "end")
    )
    code = element("instrText")
    code.text = instruction
    return [
        element("r", begin),
        element("r", code),
        element("r", separate),
        result,
        element("r", end),
    ]


def set_font(
    font: Font, name: str = "", size: float = 0, bold: bool = False, italic: bool = False
) -> None:
    """Word keeps a second set of these for scripts such as Hebrew and Arabic."""
    font.bold = font.cs_bold = bold or None
    font.italic = font.cs_italic = italic or None
    if name:
        font.name = name
        font.element.rPr.rFonts.set(qn("w:cs"), name)
    if size:
        font.size = Pt(size)
        font.element.rPr.sz.addnext(element("szCs", val=int(2 * size)))


def blank_document(settings: DocumentSettings) -> Document:
    document = docx.Document()
    _clear_template(document)
    for name, (size, space) in STYLES.items():
        _add_style(document, name, size, space)
    [page] = document.sections
    page.page_width, page.page_height = map(Pt, settings.page)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Pt(MARGIN)
    page.footer.paragraphs[0]._p.extend(field("PAGE", element("r")))
    about = document.core_properties
    about.title = (settings.title or "")[:LONGEST_PROPERTY]
    about.author, about.comments = settings.author[:LONGEST_PROPERTY], ""
    about.created = about.modified = FIXED_DATE
    # Otherwise Word opens it in the compatibility mode for Word 2010.
    [mode] = document.settings.element.xpath("//w:compatSetting[@w:name='compatibilityMode']")
    mode.set(qn("w:val"), "15")
    return document


def _clear_template(document: Document) -> None:
    """It comes with 160 styles, their lists, a second copy of them and a picture of itself."""
    for unused in document.styles.element.xpath(
        "w:style[@w:type='paragraph' or not(@w:default)] | .//w:pPrDefault"
    ):
        unused.getparent().remove(unused)
    del document.part.numbering_part.element[:]
    for relations in (document.part.rels, document.part.package.rels):
        for name, relation in list(relations.items()):
            if relation.reltype.endswith(("stylesWithEffects", "thumbnail", "customXml")):
                del relations[name]


def _add_style(document: Document, name: str, size: float, space: float) -> None:
    own = name in ("Author", "Table Text", "Separator", "Source Code")
    style: Any = document.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH, builtin=not own)
    style.style_id, style.quick_style = name.replace(" ", ""), True
    level = int(name[-1]) if name.startswith("Heading") else 0
    font = MONOSPACE if name == "Source Code" else SERIF
    set_font(style.font, font, size, bold=level > 0 or name == "Title", italic=level > 3)
    form = style.paragraph_format
    form.space_before, form.space_after = Pt(space + 8 if level else space), Pt(space)
    if name == "Normal":
        style.element.default = form.widow_control = True
    else:
        style.base_style = document.styles["Normal"]
    if name in ("Title", "Author", "Caption", "Footer"):
        form.alignment = WD_ALIGN_PARAGRAPH.CENTER
    if level:
        form.keep_with_next = True
        style.next_paragraph_style = document.styles["Body Text"]
        style.element.pPr.append(element("outlineLvl", val=level - 1))
