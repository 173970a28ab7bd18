"""Run notebooks, then write a PDF and a DOCX from them."""
