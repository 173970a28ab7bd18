"""The manual's examples run, its links lead somewhere, and the set-up files agree."""

import ast
import json
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# docs/contributing.md says how examples are written.
BLOCK = re.compile(r"^```(\w+)(?: (\S+))?\n(.*?)^```", re.MULTILINE | re.DOTALL)
UNSEEN = re.compile(r"<!-- test\n(.*?)^-->", re.MULTILINE | re.DOTALL)
SETTING_UP = {"make", "pip", "python3", "source", "uv", "conda", "cd", "jupyter", "sbatch", "dask"}
"""Commands that install or serve. The install check and the JupyterLab test stand for them."""


def script(page):
    """The page's examples as one program, so that it imports the library once."""
    text = UNSEEN.sub(r"```python\n\1```", page.read_text(encoding="utf-8"))
    parts = []
    for language, file, code in BLOCK.findall(text):
        if file:
            parts.append(f"_write({file!r}, {code!r})")
        elif language == "python":
            parts.append(code)
        elif language == "console":
            for example in re.split(r"^\$ ", code.replace("\\\n", " "), flags=re.MULTILINE)[1:]:
                command, *shown = example.splitlines()
                program, *words = shlex.split(command, comments=True)
                assert program in {"sum21", *SETTING_UP}, f"{page.name}: cannot run {command}"
                if program == "sum21":
                    parts.append(f"_sum21({words!r}, {shown!r})")
        else:
            assert language == "text", f"{page.name}: a {language} block would never run"
    return "\n".join(parts)


PRELUDE = """
import contextlib, io, pathlib, matplotlib
matplotlib.use("agg")
smaller, status = [], 0

def _write(file, text):
    pathlib.Path(file).parent.mkdir(parents=True, exist_ok=True)
    pathlib.Path(file).write_text(text, encoding="utf-8")

def _example(page, file):
    text = pathlib.Path(ROOT, page).read_text(encoding="utf-8")
    return text.split(f"```python {file}\\n")[1].split("```")[0]

def _sum21(words, shown):
    from sum21lib.cli import main
    global smaller, status
    *words, _, file = words if ">" in words else [*words, None, None]
    with contextlib.redirect_stdout(io.StringIO()) as out:
        try:
            ended = main([*words, *smaller])
        except SystemExit as stop:
            ended = stop.code
    assert ended == status, (words, ended, out.getvalue())
    smaller, status = [], 0
    if file:
        _write(file, out.getvalue())
    printed = " ".join(out.getvalue().split())
    for part in " ".join(" ".join(shown).split()).split("…"):
        assert part.strip() in printed, (part, printed)
"""


@pytest.mark.parametrize("page", [page for page in PAGES if script(page)], ids=lambda p: p.name)
def test_examples_run(page, tmp_path):
    command = [sys.executable, "-c", f"ROOT = {str(ROOT)!r}\n{PRELUDE}{script(page)}"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr


def prose_of(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors_of(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)]+)", re.sub(r"`[^`\n]*`", "", prose_of(page))):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(link)
    assert broken == []


@pytest.mark.parametrize("notebook", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda p: p.name)
def test_shipped_notebooks_import_documented_names_only(notebook):
    pages = [page.read_text(encoding="utf-8") for page in PAGES if page.name != "contributing.md"]
    cells = json.loads(notebook.read_bytes())["cells"]
    code = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    imports = [node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.ImportFrom)]
    undocumented = [
        f"{node.module}.{alias.name}"
        for node in imports
        for alias in node.names
        if node.module.startswith("sum21lib")
        and not any(
            (node.module == "sum21lib" or node.module in page)
            and re.search(rf"\b{alias.name}\b", page)
            for page in pages
        )
    ]
    assert undocumented == []


def test_the_conda_environment_agrees_with_pyproject():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    *conda, pip = yaml.safe_load((ROOT / "environment.yml").read_text())["dependencies"]
    wanted = {*project["dependencies"], *extras["lab"], *extras["gymnasium"]} - {"sum21[gymnasium]"}
    wanted = {name for name in wanted if ";" not in name}  # Bounds for one platform's wheels.
    listed = {name.replace("-base", "").replace("_", "-") for name in conda} | set(pip["pip"])
    assert listed == wanted | {
        f"python{project['requires-python']}",
        "pandoc>=3.9",
        "pip",
        "--editable .",
    }
