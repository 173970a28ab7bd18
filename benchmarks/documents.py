"""Check that saved notebooks reach both documents whole, or time the conversion.

    python benchmarks/documents.py                  # a long table, ten pages and a hundred, timed
    python benchmarks/documents.py OUT a.ipynb ...  # needs LibreOffice, to lay out the DOCX

What a notebook shows is read by nbconvert and Beautiful Soup, which the build does not use.
"""

import re
import subprocess
import sys
import unicodedata
from base64 import b64encode
from collections import Counter
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import nbformat
import pypdfium2
from bs4 import BeautifulSoup
from nbconvert.filters import strip_ansi
from nbconvert.filters.markdown_mistune import markdown2html_mistune

from sum21lib.errors import InputError
from sum21lib.report.document_settings import MARGIN, DocumentSettings
from sum21lib.report.documents import render
from sum21lib.report.notebooks import Notebook
from sum21lib.report.shortening import LONGEST_OUTPUT

WORD = re.compile(r"\d+(?:\.\d+)?|[^\W\d_]+")
MATHS = re.compile(r"(?s)\$\$.*?\$\$|\$.*?\$|\\begin\{(\w+\*?)\}.*?\\end\{\1\}|\\[(\[].*?\\[)\]]")
BAR = re.compile(r"\d+%\||it/s|s/it|Progress\(")
SLACK = 3
"""Points by which an italic letter or a hyphen may hang into the margin."""


def html_text(markup: str) -> str:
    page = BeautifulSoup(markup, "html.parser")
    for unseen in page(["script", "style", "button", "svg", "title", "video", "iframe"]):
        unseen.extract()
    code = [each.extract().get_text() for tag in ("pre", "code") for each in page(tag)]
    text = page.get_text(" ")
    # Of a formula, its numbers and its words must arrive.
    inside = r"\\(?:text|mbox)\{([a-zA-Z ]*)\}|(?<![\d.\[{_^a-z])(\d+\.\d+|\d\d+)(?![\d.]|[a-z]{2})"
    text = MATHS.sub(lambda tex: f" {' '.join(map(''.join, re.findall(inside, tex[0])))} ", text)
    return " ".join([text, *code])


def shown(notebook: Any) -> Iterator[str]:
    """All but progress bars, the middle of long output and what plotting calls return."""
    for cell in notebook.cells:
        yield (
            html_text(markdown2html_mistune(cell.source.replace("(attachment:", "(")))
            if cell.cell_type == "markdown"
            else cell.source
        )
        outputs = cell.get("outputs", [])
        draws = any("image" in kind for each in outputs for kind in each.get("data", ()))
        for name in ("stdout", "stderr"):
            text = strip_ansi("".join(each.text for each in outputs if each.get("name") == name))
            lines = text.split("\n")
            if sum(len(line) // 100 + 1 for line in lines) > LONGEST_OUTPUT:
                lines = [line for line in lines[:5] + lines[5:][-5:] if len(line) < 500]
            for line in lines:
                last = line.rstrip("\r").split("\r")[-1].split("\b")[-1]
                yield "" if name == "stderr" and BAR.search(last) else last
        for output in outputs:
            data = output.get("data", {})
            plain = data.get("text/plain", "")
            yield strip_ansi("\n".join(output.get("traceback", ())))
            if "text/html" in data and "repr-fallback" not in data["text/html"]:
                yield "" if BAR.search(plain) else html_text(data["text/html"])
            elif "text/markdown" in data:
                yield html_text(markdown2html_mistune(data["text/markdown"]))
            elif "text/latex" in data:
                yield html_text(data["text/latex"])
            elif not any(re.search("image|javascript|widget", kind) for kind in data):
                left = (
                    draws
                    and output.output_type == "execute_result"
                    and re.search(
                        "plt|ax|sns|^[\\[(]?<", plain[:2] + cell.source.strip().split("\n")[-1]
                    )
                )
                yield "" if left or "Figure" in plain[:20] else strip_ansi(plain)


def faults(pdf: Path, wanted: Counter[str]) -> list[str]:
    texts, outside = [], []
    for number, page in enumerate(pypdfium2.PdfDocument(pdf), 1):
        width, height = page.get_size()
        letters = page.get_textpage()
        texts.append(re.sub(rf"\s*{number}\s*$", "", letters.get_text_range()))
        boxes = [letters.get_rect(n) for n in range(letters.count_rects())]
        boxes += [
            each.get_bounds() for each in page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE], 1)
        ]
        for left, bottom, right, top in boxes:
            footer = top < MARGIN - 10 and abs(left + right - width) < 20
            if not footer and min(left, width - right, bottom, height - top) < MARGIN - SLACK:
                outside.append(number)
    text = unicodedata.normalize("NFKC", " ".join(texts))
    found, joined = Counter(WORD.findall(text)), re.sub(r"[\s\u200b\ufffe↪]", "", text)
    lost = [word for word, count in wanted.items() if found[word] < count > joined.count(word)]
    garbled = text.count("¿") + text.count("❑")
    named = {
        "lost": lost[:12],
        "outside the margins on pages": sorted(set(outside)),
        "garbled": garbled,
    }
    return [f"{kind}: {what}" for kind, what in named.items() if what]


def check(out: Path, paths: list[Path]) -> None:
    out.mkdir(parents=True, exist_ok=True)
    built = {}
    for number, path in enumerate(paths):
        notebook = nbformat.read(path, 4)
        try:
            files = render(
                "a",
                [Notebook(path.name, notebook, path.parent)],
                DocumentSettings(),
                code=True,
                study=False,
            )
        except InputError as error:
            print(f"{number} stopped: {error}")
            continue
        for kind in ("pdf", "docx"):
            (out / f"{number}.{kind}").write_bytes(files[f"a.{kind}"])
        built[number] = Counter(
            WORD.findall(unicodedata.normalize("NFKC", " ".join(shown(notebook))))
        )
    office = [
        "soffice",
        f"-env:UserInstallation={(out.resolve() / 'office').as_uri()}",
        "--headless",
    ]
    office += ["--convert-to", "pdf", "--outdir", str(out / "docx")]
    subprocess.run(
        [*office, *(str(out / f"{n}.docx") for n in built)], check=True, capture_output=True
    )
    whole = 0
    for number, wanted in built.items():
        found = [f"PDF {each}" for each in faults(out / f"{number}.pdf", wanted)]
        found += [f"DOCX {each}" for each in faults(out / "docx" / f"{number}.pdf", wanted)]
        whole += not found
        if found:
            print(number, paths[number].name, *found, sep="\n    ")
    words = sum(each.total() for each in built.values())
    print(f"{len(built)} of {len(paths)} build, with {words:,} words; {whole} are whole in both")


def sample(pages: int) -> Any:
    """Each page has prose, formulas, a table, printed lines and a plot of its own."""
    import numpy as np
    import pandas as pd
    from matplotlib.figure import Figure
    from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

    rng, cells = np.random.default_rng(0), []
    for page in range(pages):
        figure = Figure((6, 2.6))
        figure.add_subplot().plot(rng.normal(size=500).cumsum())
        figure.savefig(png := BytesIO(), dpi=150)
        prose = f"The step is $\\alpha_{{{page}}} = 1/N(s,a)$, and **values** settle in time. " * 8
        update = rf"$$Q(s,a) \leftarrow Q(s,a) + {page} [r + \gamma \max_b Q(s',b) - Q(s,a)]$$"
        outputs = [
            new_output("stream", text="".join(f"episode {n}: {rng.normal()}\n" for n in range(8))),
            new_output("display_data", {"text/html": pd.DataFrame(rng.random((7, 6))).to_html()}),
            new_output("display_data", {"image/png": b64encode(png.getvalue()).decode()}),
        ]
        cells += [
            new_markdown_cell(f"## Part {page}\n\n{prose}\n\n{update}"),
            new_code_cell(outputs=outputs),
        ]
    return new_notebook(cells=cells)


def long_table() -> Any:
    import numpy as np
    import pandas as pd
    from nbformat.v4 import new_code_cell, new_notebook, new_output

    markup = pd.DataFrame(np.random.default_rng(0).random((10_000, 5))).to_html()
    output = new_output("display_data", {"text/html": markup})
    return new_notebook(cells=[new_code_cell(outputs=[output])])


def timed() -> None:
    import resource

    notebooks = {"10,000 rows": long_table(), "10 pages": sample(10), "100 pages": sample(100)}
    with TemporaryDirectory() as folder:
        for name, notebook in notebooks.items():
            nbformat.write(notebook, Path(folder, "a.ipynb"))
            command = [sys.executable, "-m", "sum21lib", "report", "a.ipynb", "--no-run"]
            before = resource.getrusage(resource.RUSAGE_CHILDREN)
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
            after = resource.getrusage(resource.RUSAGE_CHILDREN)
            cpu = sum(after[:2]) - sum(before[:2])
            print(f"{name}: {cpu:.2f} CPU s")
            if "rows" in name:  # Linux gives the peak of all runs so far, so this one is first.
                print(f"{name}: {after.ru_maxrss / 1024:.0f} MiB")


if __name__ == "__main__":
    if sys.argv[1:]:
        check(Path(sys.argv[1]), [Path(each) for each in sys.argv[2:]])
    else:
        timed()
