"""What Jupyter shows reaches both documents, or leaves a marked gap and a warning."""

import base64
import re
import zipfile
from io import BytesIO

import docx
import numpy as np
import pandas as pd
import pytest
from documents import both_texts, docx_xml, letters_outside_margins, pdf_text
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pypdf import PdfReader
from pypdfium2 import PdfDocument, raw

from sum21lib.errors import InputError, Sum21Error
from sum21lib.report.document_settings import DocumentSettings
from sum21lib.report.documents import preflight, render
from sum21lib.report.fragments import Fragment
from sum21lib.report.maths import pandoc
from sum21lib.report.notebooks import Notebook
from sum21lib.report.write import pdf as pdf_writer

SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="40" height="30"><circle r="9"/></svg>'
NO_FONT_HAS = "\U00012f90"
COLAB_BUTTON = "application/vnd.colab-display-data+json"
WIDGET = "application/vnd.jupyter.widget-view+json"


def png(width, height):
    Image.new("P", (width, height)).save(saved := BytesIO(), "PNG")
    return base64.b64encode(saved.getvalue()).decode()


PNG = png(40, 20)


def markdown(source, **more):
    return {"cell_type": "markdown", "source": source, **more}


def code(*outputs, source=""):
    return {"cell_type": "code", "source": source, "outputs": list(outputs)}


def shown(data, kind="display_data", **metadata):
    return {"output_type": kind, "data": data, "metadata": metadata}


def printed(text, name="stdout"):
    return {"output_type": "stream", "name": name, "text": text}


def html(markup):
    return code(shown({"text/html": markup}))


@pytest.fixture
def write(tmp_path):
    return lambda *cells, **options: written(tmp_path, *cells, **options)


def written(folder, *cells, title="T", discussion=None, metadata=(), printing=(), **options):
    notebook = Notebook("mine.ipynb", {"cells": cells, "metadata": dict(metadata)}, folder)
    own = discussion and Fragment("own.md", "markdown", discussion, folder)
    page = DocumentSettings(title, **{"strict": True, **dict(printing)})
    files = render("paper", [notebook], page, own, **{"study": False} | options)
    for name in ("paper.pdf", "paper.docx"):
        (folder / name).write_bytes(files[name])
    assert not letters_outside_margins(folder / "paper.pdf")
    pdf, word = both_texts(folder, "paper")
    return [pdf.removesuffix("1").strip(), word]


def in_docx(folder, path):
    return docx.Document(folder / "paper.docx").element.xpath(path)


def pdf_boxes(folder, letters):
    """Left, bottom, right and top of the first of each of these letters."""
    page = PdfDocument((folder / "paper.pdf").read_bytes())[0].get_textpage()
    text = [chr(raw.FPDFText_GetUnicode(page, n)) for n in range(page.count_chars())]
    return [page.get_charbox(text.index(letter)) for letter in letters]


def warned_cells(caplog):
    [message] = caplog.messages
    return list(dict.fromkeys(map(int, re.findall(r"mine\.ipynb, cell (\d+)", message))))


def equations(folder):
    found = docx.Document(folder / "paper.docx").element.xpath("//m:oMath")
    return [re.sub(r"[\s\u200b]", "", "".join(each.itertext())) for each in found]


@settings(max_examples=8)
@given(
    st.lists(st.text("ab1 -.?~/+=#$*_<>@[]\\`'\"{}&%^|:éλж", max_size=12), min_size=12, max_size=12)
)
def test_titles_and_cells_that_are_no_maths_stay_as_typed(tmp_path_factory, words):
    words = [f"x{' '.join(word.split())}x" for word in words] + ["--a...b-1-?", "= a", "1. c"]
    table = html(pd.DataFrame({"cell": words}).to_html(index=False, classes="tex2jax_ignore"))
    for text in written(tmp_path_factory.mktemp("typed"), table, title=f"T{words[0]}"):
        assert text.startswith(f"T{words[0]}")
        assert all(word in text for word in words)


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("A List<int> in C:\\Users, -- <!-- hidden -->", "A List<int> in C:\\Users, --"),
        ("Results:\n| a | b |\n|---|---|\n| 1 | 2 |", "Results: a b 1 2"),
        ("<center><h2>Two</h2></center>\n\n<b>A</b> <a href='https://a.org'>b</a>", "Two A b"),
        ('<div class="alert alert-info">\nMind **this**.\n</div>', "Mind this."),
        ("Q[s](a) and x[i](0.5) and [next](b.ipynb)", "Q[s](a) and x[i](0.5) and next"),
        ("$5 or $10, \\$3 and `$a$` \\[1\\] @@0@@", "$5 or $10, $3 and $a$ [1] @@0@@"),
        ("[1]: Sutton and Barto, An Introduction", "[1]: Sutton and Barto, An Introduction"),
        ("<style>p {color: red}</style><script>a()</script>\n\n- [x] b", "☑ b"),
        ("<table><td>a</td><td>b</td></table>", "a b"),
        ("`![a](b c.png)`\n\n#1 stays", "![a](b c.png) #1 stays"),
        ("<table>a<tr><td>b</td></tr></table></html>c", "a b c"),
    ],
)
def test_markdown_reads_as_in_jupyter_and_loses_nothing(write, source, text):
    assert [each.replace("• ", "") for each in write(markdown(source))] == [f"T {text}"] * 2


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (r"$ Q^*(s) - Q^*(t) $ and $a_1$$b_1$", ["Q∗(s)−Q∗(t)", "a1", "b1"]),
        (r"$\rm{MSE}$ ${\bf w}$ $\mbox{a_b $c$}$ $\large \alpha$", ["MSE", "𝐰", "a_bc", "α"]),
        (r"${a \over b} \color{red}^c$ \\(d\\) \( e^2 \)", ["abc", "d", "e2"]),
        ("$$a = 1 \\\\[2pt] b = 2 \\\\ $$", ["a=1b=2"]),
        ("\\begin{eqnarray}\na &=& b \\nonumber \\\\\n\n&=& c\n\\end{eqnarray}", ["a=b=c"]),
        (r"$\def\f#1{#1+1}\DeclareMathOperator*{\am}{am}$ $\am_a \f b$", ["amab+1"]),
        (r"$\newcommand{\p}[2][x]{#1-#2}$ $\p{a}, \p[b]{c}\ $", ["x−a,b−c"]),
        (r"$\eqref{b}$ $$x \tag{4}$$ \begin{align}y \label{b}\end{align}", ["(5)", "x(4)", "y(5)"]),
        (r"$\let\h\hat\renewcommand*{\hat}[1]{\h{\mathbf{#1}}}\hat a\hspace*{2mm}b$", ["𝐚b"]),
        (r"$$\left(a \\ b\right) \begin{array}[t]{c|c}1&{2 \atop 3}\end{array}$$", ["ab123"]),
        (r"$$y = \big{(} a \Bigr{\}}^2 \big. \big{ab}$$", ["y=(a}2ab"]),
        (r"$\max_\limits{a} b$", ["maxab"]),
        ("| a |\n|---|\n| $|x|$ |\n\n> $$a\n> < b$$", ["|x|", "a<b"]),
    ],
)
def test_maths_reads_as_in_mathjax(write, tmp_path, source, expected):
    assert not re.search(r"[$\\]", "".join(write(markdown(source))))
    assert equations(tmp_path) == expected


def test_a_macro_holds_in_later_cells_and_in_tables(write, tmp_path):
    frame = html(pd.DataFrame({r"$\E$ decay": [1]})._repr_html_())
    pdf, _ = write(markdown(r"$\newcommand{\E}{\mathbb{E}}$"), markdown(r"$\E[G]$"), frame)
    assert equations(tmp_path) == ["𝔼[G]", "𝔼"]
    assert "vertical-align" not in pdf


def test_what_libreoffice_takes_for_syntax_is_literal(write, tmp_path):
    write(markdown(r"$Q^*$ $|x|$ $[0,1)$ $= a$ $b +$ $\bar x$ $a \text{ and } b$"))
    page = docx.Document(tmp_path / "paper.docx").element
    assert "".join(page.xpath("//m:r[m:rPr/m:lit]/m:t/text()")) == "∗||[,)=+"
    assert page.xpath("//m:acc//m:chr/@m:val") == ["\u0305"]
    assert page.xpath("//m:r[m:rPr/m:nor]/m:t/text()") == [" and "]
    settings = zipfile.ZipFile(tmp_path / "paper.docx").read("word/settings.xml").decode()
    assert re.search('"compatibilityMode"[^>]*w:val="15"', settings)


def test_long_formulas_and_lines_wrap(write, tmp_path):
    terms = " + ".join(f"x_{{{n}}}" for n in range(100, 140))
    lines = printed(f"{list(range(120))}\n{'=' * 160}\n{','.join(['0.123456'] * 30)}")
    pdf, word = write(markdown(rf"$$\left[{terms}\right]$$ and ${terms}$"), code(lines))
    assert all(
        pdf.count(str(n)) >= 2 <= "".join(equations(tmp_path)).count(str(n))
        for n in range(100, 140)
    )
    assert docx_xml(tmp_path / "paper.docx").count("<m:mr>") > 2
    assert all(text.count("0.123456") == 30 and text.count("=") == 160 for text in (pdf, word))


@pytest.mark.parametrize(
    "source",
    [
        r"\begin{align} & 1 = 2 & 3 = 4 \\ & 5 & 6 \end{align}",
        r"$$x \begin{aligned} 1 &= 2 & 3 &= 4 \end{aligned}$$",
    ],
)
def test_equations_side_by_side_keep_their_gap(write, tmp_path, source):
    write(markdown(source))
    two, three = pdf_boxes(tmp_path, "23")
    assert three[0] - two[2] > 20
    assert "2\u2003\u20033" in "".join(in_docx(tmp_path, "//m:t/text()"))


def test_a_vector_is_centred_on_its_line(write, tmp_path):
    write(markdown(r"x $\begin{bmatrix}1\\2\\3\\4\end{bmatrix}$"))
    word, above, below = pdf_boxes(tmp_path, "x23")
    assert below[1] < word[1] < above[1]


def test_a_tall_derivation_goes_on_over_the_page(write, tmp_path):
    lines = r"\\".join(rf"x &= \sum_{{i=0}}^n \frac{{{n}}}{{k}}" for n in range(7000, 7024))
    pdf, _ = write(markdown(rf"\begin{{align}}{lines}\end{{align}}"))
    assert re.findall(r"70\d\d", pdf) == [str(n) for n in range(7000, 7024)]
    assert len(PdfReader(tmp_path / "paper.pdf").pages) == 2
    parts = [each.count("70") for each in equations(tmp_path)]
    assert sum(parts) == 24 and max(parts) < 10


def test_a_tall_matrix_shrinks_to_the_page(write, tmp_path):
    lines = r"\\".join(["1", *["2"] * 58, "3"])
    write(markdown(rf"$$\begin{{bmatrix}}{lines}\end{{bmatrix}}$$"))
    first, last = pdf_boxes(tmp_path, "13")
    assert 500 < first[3] - last[1] < 600
    assert docx.Document(tmp_path / "paper.docx").inline_shapes[0].height.pt < 600


def test_wrapped_code_is_marked_and_indented_and_cells_stay_apart(write, tmp_path):
    long = code(source=f"if a:\n    b = {' + '.join(['value'] * 20)}")
    pdf, _ = write(long, code(source="c"), code=True)
    assert pdf.count("↪") == 1
    start, arrow = pdf_boxes(tmp_path, "b↪")
    assert arrow[0] == pytest.approx(start[0], abs=1)
    _, first, between, second, *_ = docx.Document(tmp_path / "paper.docx").paragraphs
    assert first.text.split("\n")[2].startswith("    ↪ ")
    assert first.text.replace("\n    ↪ ", "") == long["source"]
    assert ["w:shd" in each._p.xml for each in (first, between, second)] == [True, False, True]


@pytest.mark.parametrize(("lines", "page", "height"), [(0, 0, 580), (14, 0, 350), (24, 1, 580)])
def test_a_tall_plot_shrinks_rather_than_leave_half_a_page(write, tmp_path, lines, page, height):
    plot = shown({"image/png": png(400, 900)}, sum21={"name": "tall", "caption": "Tall"})
    write(markdown("Words\n\n" * lines), code(plot))
    sheet = PdfDocument((tmp_path / "paper.pdf").read_bytes())[page]
    [picture] = sheet.get_objects([raw.FPDF_PAGEOBJ_IMAGE])
    assert picture.get_bounds()[3] - picture.get_bounds()[1] == pytest.approx(height, abs=20)
    assert "Figure 1: Tall" in sheet.get_textpage().get_text_range()
    assert docx.Document(tmp_path / "paper.docx").inline_shapes[0].height.pt < 842 / 2


LOG = [f"episode {n}" for n in range(300)]


@pytest.mark.parametrize(
    "outputs",
    [
        [printed("\n".join([*LOG, "done"]))],
        [shown({"text/plain": each}) for each in [*LOG, "done"]],
    ],
)
def test_long_output_keeps_its_ends_unless_all_is_asked_for(write, caplog, outputs):
    for text in write(code(*outputs), printing={"full_output": True}):
        assert re.findall(r"episode \d+", text) == LOG
    for text in write(code(*outputs)):
        assert re.findall(r"episode \d+", text) == LOG[:40] + LOG[-39:]
        assert "episode 39 [… 221 lines left out …] episode 261" in text
        assert "episode 299 done" in text
    assert re.search("cell 1: 221 lines .* --full-output", *caplog.messages)


def test_one_endless_line_is_shortened_too(write):
    for text in write(code(printed("a" + "." * 29_998 + "z"))):
        assert "22,000 characters left out" in text
        assert text.count(".") == 7998


def test_the_rows_of_a_long_table_stay_level(write, tmp_path, monkeypatch):
    monkeypatch.setattr(pdf_writer, "LONG_TABLE", 0)
    frame = pd.DataFrame(
        {"a": [*"ppq"], "b": [*"rsu"], "c": ["long " * 40, "", "W"], "d": [*"XYZ"]}
    )
    write(html(frame.set_index(["a", "b"]).to_html()))
    assert pdf_text(tmp_path / "paper.pdf").count("long") == 40
    r, x, s, y, u, w, z = (round(box[1]) for box in pdf_boxes(tmp_path, "rXsYuWZ"))
    assert r == x > s + 20 and s == y > u == w == z


def test_lists_keep_their_letters_and_levels(write, tmp_path):
    lettered = '<ol type="a"><li>one</li><li>two</li><li value="7">seven</li></ol>'
    roman = '<ol start=4 style="list-style-type: upper-roman"><li>four</li></ol>'
    pdf, _ = write(markdown(f"{lettered}\n\n1. outer\n    1. inner\n\n{roman}"))
    assert pdf == "T a. one b. two g. seven 1. outer 1. inner IV. four"
    numbering = docx.Document(tmp_path / "paper.docx").part.numbering_part.element
    items = []
    for place in in_docx(tmp_path, "//w:numPr"):
        shape = numbering.num_having_numId(place.numId.val).abstractNumId.val
        level = f"w:abstractNum[@w:abstractNumId={shape}]/w:lvl[@w:ilvl={place.ilvl.val}]"
        items.append(" ".join(numbering.xpath(f"{level}/*/@w:val")))
    assert items == [
        *["1 lowerLetter %1."] * 2,
        "7 lowerLetter %1.",
        "1 decimal %1.",
        "1 decimal %2.",
        "4 upperRoman %1.",
    ]


def test_every_style_that_the_docx_uses_is_defined(write, tmp_path):
    write(markdown("# A\n\n- b\n\n```\nc\n```\n\n|d|\n|-|"), FIGURE, printing={"author": "E"})
    document = docx.Document(tmp_path / "paper.docx")
    parts = document.element, document.sections[0].footer.part.element
    used = {name for part in parts for name in part.xpath("//w:pStyle/@w:val")}
    assert len(used) == 10 and used <= {each.style_id for each in document.styles}


def test_hebrew_gets_its_size_and_weight_in_word(write, tmp_path):
    write(markdown("# שלום\n\n**מודגש** רגיל `קוד`"), title=None)
    assert in_docx(tmp_path, "//w:r[w:rPr/w:bCs]/w:t/text()") == ["מודגש"]
    assert in_docx(tmp_path, "//w:r[w:rPr/w:szCs]/w:t/text()") == ["קוד"]
    title = docx.Document(tmp_path / "paper.docx").paragraphs[0].style
    assert title.font.cs_bold and title.element.xpath(".//w:szCs/@w:val") == ["38"]


def test_only_valid_addresses_become_links(write, tmp_path):
    bad = [
        "http://",
        "http://host:port/",
        "http://[a",
        "https://a b.org",
        "mailto:",
        "http://a:99999",
    ]
    links = "".join(f'<a href="{each}">x</a>' for each in [*bad, "https://a.org/ü 5%[1]#a#b"])
    assert write(markdown(f"{links} http://host:port"))[1] == "T xxxxxxx http://host:port"
    relations = docx.Document(tmp_path / "paper.docx").part.rels.values()
    targets = [each.target_ref for each in relations if each.is_external]
    assert targets == ["https://a.org/%C3%BC%205%25%5B1%5D#a%23b"]


def test_a_wide_table_is_split_at_a_readable_size(write, tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(2, 20)), index=["hit", "stick"])
    names = pd.DataFrame([[1] * 7], columns=[f"mean_squared_error_{n}" for n in range(7)])
    for text in write(html(frame.to_html(float_format="%.6f")), html(names.to_html())):
        assert all(f"{value:.6f}" in text for value in frame.to_numpy().flat)
        assert text.count("stick") == text.count("(continued)") + 1 > 1
    document = docx.Document(tmp_path / "paper.docx")
    assert min(map(int, document.element.xpath("//w:tbl//w:sz/@w:val"))) >= 16
    assert max(sum(each.width.mm for each in table.columns) for table in document.tables) <= 160


def test_frames_keep_their_levels_colours_and_captions(write, tmp_path):
    frame = pd.DataFrame({"a": list("xxy"), "b": list("pqp"), "v": [11, 22, 33]})
    styled = frame.style.highlight_min("v", color="yellow").set_caption("Best").hide(["a"], axis=1)
    for text in write(
        html(frame.groupby(["a", "b"]).agg(["min", "max"]).to_html()), html(styled.to_html())
    ):
        assert "q 22 22" in text
        assert "Best b v 0 p 11" in text
    page = docx.Document(tmp_path / "paper.docx").element
    assert page.xpath("//w:tc[w:tcPr/w:shd/@w:fill='FFFF00']//w:t/text()") == ["11"]
    assert b"1 1 0 sc" in PdfReader(tmp_path / "paper.pdf").pages[0].get_contents().get_data()


@pytest.mark.parametrize("study", [False, True])
def test_pictures_of_every_source_arrive(write, tmp_path, study):
    (tmp_path / "a b.svg").write_text(SVG)
    cell = markdown(
        "![image.png](attachment:a.png)\n\n![Drawn](a%20b.svg?raw=true)\n\n"
        '<img src="a b.svg" width=200>',
        attachments={"a.png": {"image/png": PNG}},
    )
    others = (
        code(shown({"image/svg+xml": SVG})),
        html(f'<img src="data:image/png;base64,{PNG}">{SVG}'),
    )
    assert write(cell, *others, study=study) == ["T Figure 1: Drawn" if study else "T"] * 2
    shapes = docx.Document(tmp_path / "paper.docx").inline_shapes
    assert [round(each.width.pt / 10) for each in shapes] == [3, 3, 15, 3, 3, 3]


@pytest.mark.parametrize("name", ["my%20plot.png", "my plot.png", "Screenshot (2).PNG"])
def test_a_pasted_picture_may_have_any_name(write, tmp_path, name):
    cell = markdown(f"![{name}](attachment:{name})", attachments={name: {"image/png": PNG}})
    assert write(cell) == ["T"] * 2
    assert len(in_docx(tmp_path, "//w:drawing")) == 1


def test_plotly_prints_its_picture_and_not_its_loader(write, tmp_path, caplog):
    loader = "<script>window.PlotlyConfig = {}; t = '<canvas>'; Plotly.newPlot(a)</script>"
    chart = {"application/vnd.plotly.v1+json": {}, "image/png": PNG}
    chart["text/html"] = '<div id="c"></div><script>Plotly.newPlot("c")</script>'
    assert write(code(shown({"text/html": loader}), shown(chart))) == ["T"] * 2
    assert len(in_docx(tmp_path, "//w:drawing")) == 1
    assert not caplog.messages


def test_outputs_are_what_the_screen_shows(write, caplog):
    picture, pair = shown({"image/png": PNG}), shown({"text/plain": "(0.0, 3.0)"}, "execute_result")
    error = {
        "output_type": "error",
        "ename": "KeyError",
        "traceback": ["\x1b[31mKeyError\x1b[0m: <a href='vscode-notebook-cell:/a?line=0'>1</a>"],
    }
    texts = write(
        code(pair, picture, source="plt.plot(x); plt.ylim(0, 3)"),
        code(pair, picture, source="plt.plot(x)\nbest"),
        code(shown({WIDGET: {}, "text/plain": "  0%|   | 0/5 [00:00<?, ?it/s]"}), printed("done")),
        code(printed("\r 20%|█ | 1/5 [00:01<00:04, 1it/s]\nINFO:a\n", "stderr")),
        code(printed("step 10\r"), printed("step 2\nab\bc")),
        code(shown({"text/html": "<style>a {}</style>"}), shown({COLAB_BUTTON: {}})),
        code(error),
        markdown("![Maze](https://example.invalid/a.png)"),
    )
    expected = "T (0.0, 3.0) done INFO:a step 20 ac KeyError: 1 "
    expected += "[Picture “Maze” at https://example.invalid/a.png]"
    assert texts == [expected] * 2
    assert warned_cells(caplog) == [7, 8]


@pytest.mark.parametrize(
    ("source", "options", "expected"),
    [
        ("# Mine\n\n## A", {}, "Mine A"),
        ("# 1. Monte Carlo\n\n## 1.1 Setup", {}, "mine 1. Monte Carlo 1.1 Setup"),
        ("# Imports\n\n# Results", {}, "mine Imports Results"),
        ("# Lab 1\n\n# Lab 2", {}, "mine Lab 1 Lab 2"),
        ("# Homework 2\n\n# Results", {}, "Homework 2 Results"),
        ("#Week 3\n###A\n```\n#b\n```", {"metadata": {"colab": {}}}, "Week 3 A #b"),
        ("Words\n\n# A", {}, "mine Words A"),
        ("# A", {"metadata": {"title": "*Own*"}}, "*Own* A"),
        ("# A\n\n## B\n\n## 7. C", {"title": "T", "study": True}, "T 1 A 1.1 B 7. C"),
    ],
)
def test_the_title_and_the_numbers_of_headings(write, source, options, expected):
    assert write(markdown(source), **{"title": None} | options) == [expected] * 2


@pytest.mark.parametrize(
    "asked", [{"code": True}, {"listings": [Fragment("a_b *c*", "code", "def f(): return 1")]}]
)
def test_code_is_highlighted(write, tmp_path, asked):
    for text in write(code(printed("out"), source="def f(): return 1"), **asked):
        assert text == (
            "T def f(): return 1 out"
            if "code" in asked
            else "T out Appendix: code a_b *c* def f(): return 1"
        )
    page = docx.Document(tmp_path / "paper.docx").element
    assert page.xpath("//w:r[w:rPr/w:b and w:rPr/w:color]/w:t/text()") == ["def", "return"]


FIGURE = code(
    shown({"image/png": PNG}, sum21={"name": "curve", "caption": "A *curve*"}),
    shown({"text/plain": ""}, sum21={"values": '{"n": 3}', "hidden": True}),
)


def test_a_discussion_quotes_values_and_links_to_figures(write, tmp_path):
    own = "_{{n}}_ in [this](#curve), [up](#Discussion) $\\frac{{a}}{2}$\n\n[2]: https://a.org/b"
    for text in write(FIGURE, discussion=own, study=True):
        assert "Figure 1: A curve 1 Discussion 3 in Figure 1, up" in text
        assert "[2]: https://a.org/b" in text
    page = docx.Document(tmp_path / "paper.docx").element
    figure, heading = page.xpath("//w:bookmarkStart/@w:name")
    assert page.xpath("//w:hyperlink/@w:anchor") == [heading]
    fields = [each.split()[:2] for each in page.xpath("//w:instrText/text()")]
    assert fields == [["SEQ", "Figure"], ["REF", figure]]
    marked = "//w:r[preceding-sibling::w:bookmarkStart and following-sibling::w:bookmarkEnd]"
    assert page.xpath(f"{marked}/w:t/text()") == ["Figure ", "1"]
    assert len(PdfReader(tmp_path / "paper.pdf").pages[0].annotations) == 3


@pytest.mark.parametrize(
    ("own", "cause"),
    [
        ("[Fig](#no-such)", "#no-such .*are: curve"),
        ("$$a\nb$$\n\n| a | b |\n|--|--|\n| P(s|a) | 1 |", "line 6 has more cells"),
        ("\n{{m}}", "line 2: unknown placeholder 'm'"),
        ("![far](https://example.invalid/a.png)", "as a file"),
    ],
)
def test_a_fault_in_a_discussion_is_named(write, own, cause):
    with pytest.raises(InputError, match=rf"own\.md.*{cause}"):
        write(FIGURE, discussion=own)


UNPRINTABLE = [
    (markdown(r"$a$ and $\nosuch{x}$"), r"\\nosuch is unknown", r"and \nosuch{x}"),
    (markdown(r"$\frac{a}{b$"), "has no }", r"\frac{a}{b"),
    (markdown(r"$\def\a{\a}\a$"), "calls itself", r"\def\a{\a}\a"),
    (markdown(r"$\eqref{x}$"), "no equation has", r"\eqref{x}"),
    (markdown(rf"$$\begin{{matrix}}{'&'.join('1' * 99)}\end{{matrix}}$$"), "too large", "1&1&1"),
    (
        markdown("before ![gone](gone.png)"),
        "put it at",
        "before [Not printed: the picture gone.png",
    ),
    (markdown("![](attachment:p.png)"), "paste", "[Not printed: the cell has no attachment:p.png]"),
    (markdown("bell \a"), "U\\+0007", "bell �"),
    (markdown("| a |\n|-|\n| P(s|a) |"), "line 3 has more cells", "P(s|a)"),
    (markdown(f"odd {NO_FONT_HAS}"), "--fonts", "odd"),
    (markdown(rf"$\text{{{NO_FONT_HAS}}}$ beside"), "--fonts", "beside"),
    (code(shown({"image/png": "A"})), "save it again", "[Not printed: the picture cannot be read"),
    (code(shown({WIDGET: {}, "text/plain": "IntSlider()"})), "notebook-only", "interactive output"),
    (code(shown({"application/vnd.plotly.v1+json": {}})), "renderers.default", "interactive"),
    (html("<div id='a'></div><script>draw()</script>"), "notebook-only", "interactive output"),
    (html("<video><source src='data:video/mp4;base64,AA'></video>"), "notebook-only", "<video>"),
    (html("<div><iframe srcdoc='a map'></iframe></div>"), "notebook-only", "this <iframe>"),
]


def test_what_cannot_be_printed_leaves_a_gap_and_all_is_listed_together(write, caplog):
    cells, causes, marks = zip(*UNPRINTABLE, strict=True)
    for text in write(*cells, markdown("The end"), printing={"strict": False}):
        assert re.search(".*".join(map(re.escape, [*marks, "The end"])), text)
    assert warned_cells(caplog) == list(range(1, len(cells) + 1))
    with pytest.raises(InputError) as stopped:
        write(*cells)
    for number, cause in enumerate(causes, 1):
        for listing in (caplog.text, str(stopped.value)):
            assert re.search(rf"mine\.ipynb, cell {number}: .*{cause}", listing)


PIECES = r"""$ $$ \\ & { } ^ _ \frac \left( \right) \big \begin{align} \end{align} \tag{1} \text
\begin{matrix} \end{matrix} \sqrt x 1. - > | # ` <ol> <li> <table> <tr> <td> </td> <pre> <img>
![](a) [a](#b) <h1> <br>"""


@settings(max_examples=5)
@given(st.lists(st.lists(st.sampled_from([*PIECES.split(), " ", "\n"]), max_size=30), min_size=20))
def test_any_markdown_gives_both_documents(tmp_path_factory, sources):
    cells = [markdown("".join(each)) for each in [*sources, "The end"]]
    texts = written(tmp_path_factory.mktemp("any"), *cells, printing={"strict": False})
    assert all("The end" in text for text in texts)


def test_a_cell_cannot_attach_a_file_outside_the_folder(write):
    with pytest.raises(InputError, match="inside"):
        write(code(shown({}, sum21={"path": "../a", "content": "", "hidden": True})))


def test_the_preflight_finds_bad_text_but_allows_for_the_run(tmp_path):
    def unrun(source):
        return [Notebook("a.ipynb", {"cells": [markdown(source)], "metadata": {}}, tmp_path)]

    scripts = DocumentSettings("Ελληνικά", "Иван", "עברית العربية", strict=True)
    preflight(scripts, None, unrun("![](later.png) [a](#b)"))
    preflight(DocumentSettings("Title", NO_FONT_HAS), None, unrun(r"$\nosuch$"))
    with pytest.raises(InputError, match=r"title block.*--fonts"):
        preflight(DocumentSettings("Title", NO_FONT_HAS, strict=True), None)
    with pytest.raises(InputError, match=r"a\.ipynb, cell 1"):
        preflight(DocumentSettings(strict=True), None, unrun(r"$\nosuch$"))


def test_a_folder_without_fonts_is_an_error_and_no_gap(write, tmp_path):
    with pytest.raises(InputError, match=r"^fonts: .* holds no"):
        write(markdown("Words"), printing={"fonts": tmp_path, "strict": False})


def test_a_script_is_never_borrowed_from_the_maths_font(write, tmp_path):
    # That font has Devanagari letters but cannot join them. Without a fit one, they are boxes.
    write(title="नमस्ते", printing={"strict": False})
    assert b"NewCM" not in (tmp_path / "paper.pdf").read_bytes()


def test_a_pandoc_for_another_processor_is_passed_over_or_explained(tmp_path, monkeypatch):
    working, foreign = pandoc.program(), tmp_path / "pandoc"
    foreign.write_bytes(b"\xcf\xfa\xed\xfe")
    foreign.chmod(0o755)
    monkeypatch.setattr(pandoc, "program", pandoc.program.__wrapped__)
    monkeypatch.setattr(pandoc, "candidates", lambda: [str(foreign), working])
    assert pandoc.program() == working
    monkeypatch.setattr(pandoc, "candidates", lambda: [str(foreign)])
    with pytest.raises(Sum21Error, match=r"pandoc cannot start.*install-rosetta.*conda install"):
        preflight(DocumentSettings(), None)
