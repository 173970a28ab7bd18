"""nbconvert's formats `sum21-pdf` and `sum21-docx`, which JupyterLab's File menu offers too."""

import sys
from dataclasses import fields
from pathlib import Path
from typing import Any

from nbconvert.exporters import Exporter
from nbformat import NotebookNode
from traitlets import Bool, Unicode
from traitlets.config import Config

from sum21lib.errors import Sum21Error
from sum21lib.report.document_settings import DocumentSettings


class Sum21Exporter(Exporter):
    """Its settings are the options of `sum21 report` that have the same names."""

    title = Unicode(None, allow_none=True).tag(config=True)
    author = Unicode().tag(config=True)
    course = Unicode().tag(config=True)
    date = Unicode().tag(config=True)
    paper = Unicode(DocumentSettings.paper).tag(config=True)
    fonts = Unicode(None, allow_none=True).tag(config=True)
    strict = Bool().tag(config=True)
    full_output = Bool().tag(config=True)

    @property
    def default_config(self) -> Config:
        return Config(TagRemovePreprocessor={"enabled": True})

    def from_notebook_node(self, nb: NotebookNode, resources: Any = None, **options: Any) -> Any:
        # Imported late, since Jupyter and NbConvertApp itself load every exporter as they start.
        from nbconvert.nbconvertapp import NbConvertApp

        from sum21lib.report.documents import render
        from sum21lib.report.notebooks import Notebook

        notebook, resources = super().from_notebook_node(nb, resources, **options)
        stem, folder = resources["metadata"]["name"], resources["metadata"].get("path", "")
        try:
            files = render(
                stem,
                [Notebook(f"{stem}.ipynb", notebook, Path(folder))],
                DocumentSettings(
                    **{each.name: getattr(self, each.name) for each in fields(DocumentSettings)}
                ),
                code=not self.config.TemplateExporter.get("exclude_input"),  # --no-input
                study=False,
                suffixes=[self.file_extension],
            )
        except Sum21Error as error:
            if NbConvertApp.initialized():  # It would show any other error with a traceback.
                sys.exit(f"sum21: error: {error}")
            raise
        return files[stem + self.file_extension], resources

    def _validate_preprocessor(self, *_: Any) -> None:
        """Whatever JupyterLab opens is exported, even if it breaks the notebook schema."""


class Sum21PdfExporter(Sum21Exporter):
    export_from_notebook = "PDF by sum21"
    file_extension = ".pdf"
    output_mimetype = "application/pdf"


class Sum21DocxExporter(Sum21Exporter):
    export_from_notebook = "DOCX by sum21"
    file_extension = ".docx"
    output_mimetype = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
