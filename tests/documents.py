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
    return " ".join("".join(p.xpath(".//w:t/text()")) for p in paragraphs).replace("\xa0", " ")


def both_texts(folder, stem="sum21-report"):
    return pdf_text(folder / f"{stem}.pdf"), docx_text(folder / f"{stem}.docx")


def captions(text, kind):
    return [int(number) for number in re.findall(rf"{kind} (\d+):", text)]
