"""The manual's examples run, its links lead somewhere, and the set-up files agree."""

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
# ```yaml name.yaml is a file that later examples read; ```console and ```py are not run.
BLOCK = re.compile(r"^```(\w+)(?: (\S+))?\n(.*?)^```", re.MULTILINE | re.DOTALL)


def script(page):
    """The page's examples as one program, so that it imports the library once."""
    parts = []
    for language, file, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        if file:
            parts.append(f"open({file!r}, 'w', encoding='utf-8').write({code!r})")
        elif language == "python":
            parts.append(code)
        elif language == "sh":
            for line in code.replace("\\\n", " ").splitlines():
                if line.startswith("sum21 "):
                    parts.append(f"_sum21({shlex.split(line, comments=True)[1:]!r})")
    return "\n".join(parts)


PRELUDE = """
import contextlib, sys, matplotlib
matplotlib.use("agg")
def _sum21(words):
    from sum21lib.cli import main
    *words, sign, path = words if ">" in words else [*words, None, None]
    with open(path, "w") if path else contextlib.nullcontext(sys.stdout) as out:
        with contextlib.redirect_stdout(out):
            assert main(words) == 0, words
"""


@pytest.mark.parametrize("page", [page for page in PAGES if script(page)], ids=lambda p: p.name)
def test_examples_run(page, tmp_path):
    command = [sys.executable, "-c", PRELUDE + script(page)]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text(encoding="utf-8")))
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_guide_shows_expected_sarsa_as_it_is():
    guide = (ROOT / "docs" / "contributing.md").read_text(encoding="utf-8")
    [shown] = [code for _, _, code in BLOCK.findall(guide) if "def expected_sarsa" in code]
    assert shown in (ROOT / "src/sum21lib/control/rules.py").read_text(encoding="utf-8")


def test_the_conda_environment_agrees_with_pyproject():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    *conda, pip = yaml.safe_load((ROOT / "environment.yml").read_text())["dependencies"]
    wanted = {*project["dependencies"], *project["optional-dependencies"]["lab"]}
    listed = {name.replace("-base", "").replace("_", "-") for name in conda} | set(pip["pip"])
    assert listed == wanted | {f"python{project['requires-python']}", "pip", "--editable ."}
