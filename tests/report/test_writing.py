"""What Jupyter shows reaches both documents, or stops the build with its place named."""

import base64
import re
import zipfile
from contextlib import suppress
from io import BytesIO

import docx
import numpy as np
import pandas as pd
import pytest
from documents import both_texts, docx_xml, letters_outside_margins
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pypdf import PdfReader

from sum21lib.errors import InputError, Sum21Error
from sum21lib.report.documents import Executed, Listing, deliverables, rehearse
from sum21lib.report.fragments import Fragment
from sum21lib.report.front import Front
from sum21lib.report.maths import pandoc

SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="40" height="30"><circle r="9"/></svg>'
NO_FONT_HAS = "\U00012f90"
WIDGET = "application/vnd.jupyter.widget-view+json"
Image.new("P", (40, 20)).save(_saved := BytesIO(), "PNG")
PNG = base64.b64encode(_saved.getvalue()).decode()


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


def written(folder, *cells, title="T", discussion=None, study=False, metadata=(), **options):
    notebook = Executed("mine.ipynb", {"cells": cells, "metadata": dict(metadata)}, folder)
    own = discussion and Fragment("own.md", "markdown", discussion, folder)
    files = deliverables("paper", [notebook], Front(title, strict=True), own, study=study, **options)
    for name in ("paper.pdf", "paper.docx"):
        (folder / name).write_bytes(files[name])
    assert not letters_outside_margins(folder / "paper.pdf")
    pdf, word = both_texts(folder, "paper")
    return [pdf.removesuffix("1").strip(), word]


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
    assert write(cell, *others, study=study) == ["T" + " Figure 1: Drawn" * study] * 2
    shapes = docx.Document(tmp_path / "paper.docx").inline_shapes
    assert [round(each.width.pt / 10) for each in shapes] == [3, 3, 15, 3, 3, 3]


def test_outputs_are_what_the_screen_shows(write, caplog):
    picture, pair = shown({"image/png": PNG}), shown({"text/plain": "(0.0, 3.0)"}, "execute_result")
    error = {
        "output_type": "error",
        "ename": "KeyError",
        "traceback": ["\x1b[31mKeyError\x1b[0m: 1"],
    }
    texts = write(
        code(pair, picture, source="plt.plot(x); plt.ylim(0, 3)"),
        code(pair, picture, source="plt.plot(x)\nbest"),
        code(shown({WIDGET: {}, "text/plain": "  0%|   | 0/5 [00:00<?, ?it/s]"}), printed("done")),
        code(printed("\r 20%|█ | 1/5 [00:01<00:04, 1it/s]\nINFO:a\n", "stderr")),
        code(printed("step 10\r"), printed("step 2\nab\bc")),
        html("<style>table {float: left}</style>"),
        code(error),
        markdown("![Maze](https://example.invalid/a.png)"),
    )
    expected = "T (0.0, 3.0) done INFO:a step 20 ac KeyError: 1 "
    expected += "[Picture “Maze” at https://example.invalid/a.png]"
    assert texts == [expected] * 2
    assert [message[:18] for message in caplog.messages] == [
        "mine.ipynb, cell 7",
        "mine.ipynb, cell 8",
    ]


@pytest.mark.parametrize(
    ("source", "options", "expected"),
    [
        ("# Mine\n\n## A", {}, "Mine A"),
        ("# 1. Monte Carlo\n\n## 1.1 Setup", {}, "mine 1. Monte Carlo 1.1 Setup"),
        ("Words\n\n# A", {}, "mine Words A"),
        ("# A", {"metadata": {"title": "*Own*"}}, "*Own* A"),
        ("# A\n\n## B\n\n## 7. C", {"title": "T", "study": True}, "T 1 A 1.1 B 7. C"),
    ],
)
def test_the_title_and_the_numbers_of_headings(write, source, options, expected):
    assert write(markdown(source), **{"title": None} | options) == [expected] * 2


@pytest.mark.parametrize("asked", [True, [Listing("a_b *c*", "def f(): return 1")]])
def test_code_is_highlighted(write, tmp_path, asked):
    for text in write(code(printed("out"), source="def f(): return 1"), code=asked):
        assert text == (
            "T def f(): return 1 out"
            if asked is True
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
    assert page.xpath("//w:hyperlink/@w:anchor") == page.xpath("//w:bookmarkStart/@w:name") != []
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


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        (markdown(r"$a$ and $\nosuch{x}$"), r"\\nosuch is unknown"),
        (markdown(r"$\frac{a}{b$"), "has no }"),
        (markdown(r"$\def\a{\a}\a$"), "calls itself"),
        (markdown(r"$\eqref{x}$"), "no equation has"),
        (markdown(rf"$$\begin{{matrix}}{'&'.join('1' * 99)}\end{{matrix}}$$"), "too wide"),
        (markdown("![gone](gone.png)"), "gone.png"),
        (markdown("bell \a"), "U\\+0007"),
        (markdown(NO_FONT_HAS), "--fonts"),
        (code(shown({"image/png": "AAAA"})), "picture cannot be read"),
        (code(shown({WIDGET: {}, "text/plain": "IntSlider()"})), "notebook-only"),
        (code(shown({"application/vnd.plotly.v1+json": {}})), "renderers.default"),
        (html("<div id='a'></div><script>draw()</script>"), "notebook-only"),
        (html("<video><source src='data:video/mp4;base64,AA'></video>"), "notebook-only"),
        (code(shown({}, sum21={"path": "../a", "content": "", "hidden": True})), None),
    ],
)
def test_what_cannot_be_printed_names_its_cell(write, cell, cause):
    with pytest.raises(InputError, match=rf"mine\.ipynb, cell 2\b.*{cause}" if cause else "inside"):
        write(markdown("Hi"), cell)


def test_a_rehearsal_finds_bad_text_but_allows_for_the_run(tmp_path):
    def unrun(source):
        return [Executed("a.ipynb", {"cells": [markdown(source)], "metadata": {}}, tmp_path)]

    rehearse(Front("Ελληνικά", "Иван", "עברית العربية"), None, unrun("![](later.png) [a](#b)"))
    with pytest.raises(InputError, match=r"title block.*--fonts"):
        rehearse(Front("Title", NO_FONT_HAS), None)
    with pytest.raises(InputError, match=r"a\.ipynb, cell 1"):
        rehearse(Front(), None, unrun(r"$\nosuch$"))


def test_a_script_is_never_borrowed_from_the_maths_font(write, tmp_path):
    # That font has Devanagari letters but cannot join them. Whether a fit one exists varies.
    with suppress(InputError):
        write(title="नमस्ते")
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
        rehearse(Front(), None)
