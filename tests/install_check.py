"""Install the package far from the clone, and use it there.

python tests/install_check.py        a wheel on Colab's old pins and IPython configuration, with the
                                     oldest versions allowed of the rest; then the other platforms
python tests/install_check.py git    the last commit by its git URL, with the newest
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path

from documents import both_texts, captions, docx_text

from notebooks import write

CLONE = Path(__file__).resolve().parents[1]
SCRIPTS = "Scripts" if os.name == "nt" else "bin"
# From pip-freeze.txt in googlecolab/backend-info, August 2026: those that are near our bounds, or
# that the running kernel has loaded.
COLAB = {
    "ipykernel": "6.17.1",
    "ipython": "7.34.0",
    "ipywidgets": "7.7.1",
    "jupyter-client": "7.4.9",
    "matplotlib": "3.10.0",
    "numba": "0.61.2",
    "numpy": "2.1.3",
    "pandas": "2.2.3",
    "pillow": "11.3.0",
    "psutil": "5.9.5",
    "pyzmq": "26.2.1",
    "rich": "13.9.4",
    "scipy": "1.16.3",
    "traitlets": "5.7.1",
}
COLAB_CONFIGURATION = """
c = get_config()
c.IPKernelApp.kernel_class = "google.colab._kernel.Kernel"
c.InteractiveShellApp.extensions = ["google.colab"]
c.InteractiveShellApp.reraise_ipython_extension_failures = True
"""
PLATFORMS = ("x86_64-pc-windows-msvc", "aarch64-apple-darwin", "x86_64-apple-darwin")


def uv(*arguments):
    command = [sys.executable, "-m", "uv", "--quiet", *map(str, arguments)]
    return subprocess.check_output(command, text=True)


def install(route, folder):
    environment = folder / "venv"
    uv("venv", "--python", sys.executable, environment)
    into = ["pip", "install", "--compile-bytecode", "--python", environment]
    if route == "git":
        uv(*into, f"sum21 @ git+{CLONE.as_uri()}")
        return environment
    uv("build", "--wheel", "--out-dir", folder, CLONE)
    pins = {f"{name}=={version}" for name, version in COLAB.items()}
    uv(*into, *pins)
    uv(*into, "--resolution", "lowest-direct", "-r", CLONE / "pyproject.toml")
    uv(*into, *folder.glob("*.whl"))
    uv(*into, "pytest", "gymnasium")
    replaced = pins - {*uv("pip", "freeze", "--python", environment).split()}
    assert not replaced, f"installing replaced Colab's {replaced}"
    configure_as_colab(environment)
    return environment


def configure_as_colab(environment):
    """IPython reads this folder as it reads Colab's /etc/ipython, whatever IPYTHONDIR says."""
    file = environment / "etc" / "ipython" / "ipython_config.py"
    file.parent.mkdir(parents=True)
    file.write_text(COLAB_CONFIGURATION)
    kernel = [environment / SCRIPTS / "python", "-m", "ipykernel_launcher"]
    plain = subprocess.run(kernel, capture_output=True, text=True, timeout=60)
    assert "google.colab._kernel.Kernel" in plain.stderr, "a plain kernel should fail here"


def check_wheels(platform, python):
    """pip takes the newest version even if it must compile it, so that one must have a wheel."""
    resolve = ["pip", "compile", CLONE / "pyproject.toml", "--no-header", "--no-annotate"]
    resolve += ["--python-platform", platform, "--python-version", python]
    resolve += [f"--extra={name}" for name in ("lab", "dask", "gymnasium")]
    lacking = {*uv(*resolve).split()} - {*uv(*resolve, "--only-binary", ":all:").split()}
    assert not lacking, f"no wheels of {lacking} for Python {python} on {platform}"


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

    def run(name, *arguments):
        program = environment / SCRIPTS / name
        variables = os.environ | {
            "PYTHONPATH": "",
            "JUPYTER_PATH": str(folder),
            "NUMBA_CACHE_DIR": str(folder),
        }
        return subprocess.check_output([program, *arguments], cwd=folder, env=variables)

    def sum21(*arguments):
        return json.loads(run("sum21", *arguments, "--json"))

    sum21("report", "--episodes", "1000", "--seeds", "2")
    for text in both_texts(folder / "outputs"):
        assert captions(text, "Figure")[:8] == list(range(1, 9))
    frame = "import pandas as pd\npd.DataFrame({'size': [size]})"
    write(folder / "mine.ipynb", "# Mine", frame, parameters="size = 1")
    sum21("report", "mine.ipynb", "--size", "4321", "--code")
    assert all("4321" in text for text in both_texts(folder / "outputs", "mine"))
    run("jupyter-nbconvert", "--to", "sum21-docx", "outputs/executed/mine.ipynb")
    assert "4321" in docx_text(folder / "outputs" / "executed" / "mine.docx")
    assert sum21("sweep", "td0", "--alpha", "0.1,0.2", "--episodes", "1000")["runs"] == 20
    assert sum21("grade", "outputs/strategies/optimal.csv")["wrong_cells"] == 0
    for agent in ("best", "q-learning", "dqn", "dqn-hold", "dqn-survival"):
        played = sum21("tetris", "evaluate", agent, "--games", "2", "--max-pieces", "200")
        assert played["mean_rows"] > 10, agent
    if route == "wheel":  # The widgets, on Colab's ipywidgets.
        widget_tests = shutil.copy(CLONE / "tests" / "present" / "test_explorers.py", folder)
        run("pytest", "--quiet", "-p", "no:cacheprovider", widget_tests)
    # Permissions do not bind root, so compare too.
    assert installed == {path: path.stat().st_mtime_ns for path in package.rglob("*")}


if __name__ == "__main__":
    route = "git" if sys.argv[1:] == ["git"] else "wheel"
    with tempfile.TemporaryDirectory(prefix="été à Zürich ") as scratch:
        check(route, Path(scratch))
    print(f"The {route} install builds reports and a sweep, and plays Tetris.")
    if route == "wheel":
        for platform, python in product(PLATFORMS, ("3.11", "3.13")):
            check_wheels(platform, python)
        print("Every dependency has a wheel for Windows x64 and for both kinds of Mac.")
