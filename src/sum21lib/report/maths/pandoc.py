"""Find a pandoc that starts, and have it turn TeX into MathML."""

import json
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from lxml import etree

from sum21lib.errors import Sum21Error

ADVICE = (
    "On a Mac with Apple silicon, the pandoc that pip installs needs Rosetta: run "
    "`softwareupdate --install-rosetta`. Or install pandoc 3.9 or later, with "
    "`conda install -c conda-forge pandoc` or `brew install pandoc`."
)


def candidates() -> list[str]:
    """The one that pip installs, then a conda environment's, then the system's."""
    package = find_spec("pypandoc")
    folders = [Path(package.origin).with_name("files")] if package and package.origin else []
    folders += [Path(sys.prefix, "bin"), Path(sys.prefix, "Library", "bin")]
    return [found for path in (*folders, None) if (found := shutil.which("pandoc", path=path))]


@cache
def program() -> str:
    faults = []
    for each in dict.fromkeys(candidates()):
        try:
            done = subprocess.run([each, "--version"], capture_output=True, check=True)
        except OSError as error:
            faults.append(f"{each}: {error.strerror}")
        except subprocess.CalledProcessError as error:
            faults.append(f"{each}: exit status {error.returncode}")
        else:
            if tuple(map(int, re.findall(rb"\d+", done.stdout)[:2])) >= (3, 9):
                return each
            faults.append(f"{each}: older than 3.9")
    raise Sum21Error(f"pandoc cannot start ({'; '.join(faults) or 'none is installed'}). {ADVICE}")


def mathml(formulas: Sequence[tuple[str, bool]]) -> list[Any]:
    """For each TeX and whether it is displayed: its MathML, or as text why there is none."""
    if not formulas:
        return []
    blocks = [
        {"t": "Para", "c": [{"t": "Math", "c": [{"t": "DisplayMath" if d else "InlineMath"}, t]}]}
        for t, d in formulas
    ]
    done = subprocess.run(
        [program(), "--sandbox", "--from", "json", "--to", "html", "--mathml", "--wrap", "none"],
        input=json.dumps({"pandoc-api-version": [1, 23], "meta": {}, "blocks": blocks}).encode(),
        capture_output=True,
    )
    if done.returncode:
        raise Sum21Error(f"pandoc failed: {done.stderr.decode().strip()}. {ADVICE}")
    warnings = iter(done.stderr.decode().split("[WARNING] Could not convert TeX math")[1:])
    page = etree.fromstring(b"<all>%s</all>" % re.sub(rb' xmlns="[^"]*"', b"", done.stdout))
    return [
        each[0][0][0] if each[0].tag == "math" else _reason(next(warnings, "")) for each in page
    ]


def _reason(warning: str) -> str:
    if re.search(r"control sequence \\(left|right)\b", warning):
        return r"each \left needs a bracket, and a \right with one on the same line"
    if unknown := re.search(r"unexpected control sequence (\S+)", warning):
        advice = "correct it, or define it with \\newcommand"
        return f"{unknown[1]} is unknown or lacks an argument; {advice}"
    found = re.search(r"unexpected (.*)", warning)
    cause = (
        "it ends too soon"
        if not found or "eof" in found[1]
        else f"{found[1].strip()} is out of place"
    )
    return f"{cause}; check its braces, environments, \\left and \\right"
