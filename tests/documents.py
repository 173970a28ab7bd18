"""Read back the documents that a build wrote."""

import re

import docx
from pypdfium2 import PdfDocument


def pdf_text(path):
    text = " ".join(page.get_textpage().get_text_range() for page in PdfDocument(path.read_bytes()))
    # U+FFFE stands for a hyphen at the end of a line.
    return " ".join(text.replace("\ufffe", "").split())


def docx_xml(path):
    return docx.Document(path).element.xml


def docx_text(path):
    paragraphs = docx.Document(path).element.xpath("//w:p")
    parts = (paragraph.xpath(".//w:t | .//w:br") for paragraph in paragraphs)
    return " ".join(
        " ".join(
            "".join(" " if each.text is None else each.text for each in part) for part in parts
        ).split()
    )


def letters_outside_margins(path, margin=68):
    """The margin is 25 mm, less what a letter may overhang. The page's number stands in it."""
    return [
        text.get_text_bounded(*box)
        for page in PdfDocument(path.read_bytes())
        for text in [page.get_textpage()]
        for box in map(text.get_rect, range(text.count_rects()))
        if box[0] < margin or box[2] > page.get_width() - margin or box[1] < 30
    ]


def both_texts(folder, stem="sum21-report"):
    return pdf_text(folder / f"{stem}.pdf"), docx_text(folder / f"{stem}.docx")


def exported_by_the_menu(lab, suffix):
    """The text of the document that JupyterLab's File menu downloads."""
    lab.get_by_role("menuitem", name="File", exact=True).click()
    lab.get_by_text("Save and Export Notebook As").click()
    with lab.context.expect_event("download", timeout=120_000) as download:
        lab.get_by_text(f"Sum21-{suffix}").click()
    assert download.value.suggested_filename.endswith(f".{suffix}")
    return {"pdf": pdf_text, "docx": docx_text}[suffix](download.value.path())


def captions(text, kind):
    return [int(number) for number in re.findall(rf"{kind} (\d+):", text)]
