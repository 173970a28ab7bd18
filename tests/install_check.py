"""Install the package far from the clone, and use it there.

python tests/install_check.py        a wheel, with the oldest dependencies allowed
python tests/install_check.py git    the last commit by its git URL, with the newest
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from documents import both_texts, captions

CLONE = Path(__file__).resolve().parents[1]


def uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *map(str, arguments)], check=True)


def install(route, folder):
    environment = folder / "venv"
    uv("venv", "--python", sys.executable, environment)
    into = ["pip", "install", "--compile-bytecode", "--python", environment]
    if route == "git":
        uv(*into, f"sum21 @ git+{CLONE.as_uri()}")
    else:
        uv("build", "--wheel", "--out-dir", folder, CLONE)
        uv(*into, "--resolution", "lowest-direct", "-r", CLONE / "pyproject.toml")
        uv(*into, *folder.glob("*.whl"))
    return environment


def register_a_broken_kernel(folder):
    spec = folder / "kernels" / "python3" / "kernel.json"
    spec.parent.mkdir(parents=True)
    spec.write_text(
        json.dumps({"argv": ["no-such"], "display_name": "Other", "language": "python"})
    )


def check(route, folder):
    environment = install(route, folder)
    register_a_broken_kernel(folder)
    [package] = environment.rglob("sum21lib")
    assert (package / "py.typed").exists()
    installed = {path: path.stat().st_mtime_ns for path in package.rglob("*")}
    for path in [package, *installed]:
        path.chmod(0o555)

    def sum21(*arguments):
        program = environment / ("Scripts" if os.name == "nt" else "bin") / "sum21"
        variables = os.environ | {"JUPYTER_PATH": str(folder), "NUMBA_CACHE_DIR": str(folder)}
        output = subprocess.check_output([program, *arguments, "--json"], cwd=folder, env=variables)
        return json.loads(output)

    sum21("report", "--episodes", "1000", "--seeds", "2")
    for text in both_texts(folder / "outputs"):
        assert captions(text, "Figure") == list(range(1, 10))
    assert sum21("grade", "outputs/strategies/optimal.csv")["wrong_cells"] == 0
    for agent in ("best", "q-learning", "dqn", "dqn-hold", "dqn-survival"):
        played = sum21("tetris", "evaluate", agent, "--games", "2", "--max-pieces", "200")
        assert played["mean_rows"] > 10, agent
    # Permissions do not bind root, so compare too.
    assert installed == {path: path.stat().st_mtime_ns for path in package.rglob("*")}


if __name__ == "__main__":
    route = "git" if sys.argv[1:] == ["git"] else "wheel"
    with tempfile.TemporaryDirectory(prefix="été à Zürich ") as scratch:
        check(route, Path(scratch))
    print(f"The {route} install builds the report and plays Tetris.")
