"""Time and peak memory of each feature through Python, the command and a notebook.

    python benchmarks/interfaces.py [FEATURE ...] [--sizes small,usual,large]

Every job is a fresh process, so the times include starting Python and importing. "Cold" has an
empty cache of compiled code. Memory is the peak of the job and its children together.
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

import nbformat
import psutil

SIZES = ("small", "usual", "large")
# Rules that no default was tuned on.
RULES = "--max-card 11 --red-probability 0.3 --bust-above 23 --dealer-sticks-at 18"
GAME = "Sum21(11, 0.3, 23, 18)"
MINE = """
from sum21lib import make_game

def with_count(hand, up_card):
    return [hand.total / 21, len(hand) / 5, up_card / 10]

def maze(side):
    def outcomes(state, move):
        (row, column), (down, right) = state, move
        for chance, y, x in (0.7, down, right), (0.2, right, down), (0.1, -right, -down):
            after = min(max(row + y, 0), side - 1), min(max(column + x, 0), side - 1)
            yield chance, after, -5 if (3 * after[0] + 7 * after[1]) % 11 == 0 else -1

    moves = [(0, 1), (1, 0), (0, -1), (-1, 0)]
    goal = side - 1, side // 2
    return make_game(outcomes, start=(0, 0), actions=moves, terminal=goal, gamma=0.995)
"""
HOMEWORK = """
import gymnasium as gym, numpy as np
env, Q = gym.make("CliffWalkingSlippery-v1"), np.zeros((48, 4))
for episode in range({n}):
    s, over = env.reset()[0], False
    while not over:
        a = env.action_space.sample() if np.random.rand() < 0.5 else Q[s].argmax()
        t, r, done, cut, _ = env.step(a)
        Q[s, a] += 0.1 * (r + 0.95 * Q[t].max() * (not done) - Q[s, a])
        s, over = t, done or cut
"""


class Feature(NamedTuple):
    unit: str
    sizes: tuple[int, int, int]
    command: str
    python: str


FEATURES = {
    "solve": Feature(
        "sums", (11, 23, 60), "solve --bust-above {n} --dealer-sticks-at 9",
        "s.solve(s.Sum21(bust_above={n}, dealer_sticks_at=9))",
    ),
    "solve-own": Feature(
        "squares a side", (20, 120, 400), "solve --env mine.py:maze --side {n} --json",
        "import mine; s.solve(mine.maze({n})).policy",
    ),
    "train-gymnasium": Feature(
        "episodes", (10**3, 10**5, 10**6), "train q-learning --env FrozenLake8x8-v1 --episodes {n}",
        "s.train('FrozenLake8x8-v1', 'q-learning', episodes={n}).regret",
    ),
    "check": Feature(
        "episodes", (300, 10**4, 10**6), "check homework.py",
        "assert s.check_homework('homework.py')",
    ),
    "document": Feature(
        "sections", (2, 20, 200), "report homework.ipynb", "s.build_report('homework.ipynb')",
    ),
    "train": Feature(
        "episodes", (10**4, 10**6, 10**7), f"train backward-sarsa --episodes {{n}} {RULES}",
        f"s.train(s.{GAME}, 'backward-sarsa', episodes={{n}}).regret",
    ),
    "report": Feature(
        "episodes", (10**4, 5 * 10**6, 5 * 10**7), "report --episodes {n}",
        "s.build_report(episodes={n})",
    ),
    "easy21": Feature(
        "seeds", (10, 100, 1000), "report --study easy21 --seeds {n}",
        "s.build_report('easy21', seeds={n})",
    ),
    "sweep": Feature(
        "seeds at 6 points", (2, 20, 200), f"sweep nstep-sarsa --n 1:6 --seeds {{n}} {RULES}",
        "s.sweep('nstep-sarsa', n='1:6', seeds={n}, max_card=11, bust_above=23)",
    ),
    "grade": Feature(
        "files", (1, 30, 300), "grade class --json",
        "[s.grade(f'class/{{i}}.csv') for i in range({n})]",
    ),
    "blackjack": Feature(
        "hands", (10**5, 10**7, 10**8), "blackjack train sum-dealer --hidden 12,12 --hands {n}",
        "from sum21lib.blackjack import train; train('sum-dealer', hidden=(12, 12), hands={n})",
    ),
    "blackjack-own": Feature(
        "hands", (10**4, 10**6, 10**7), "blackjack train mine.py:with_count --hands {n}",
        "import mine; from sum21lib.blackjack import train\n"
        "train(mine.with_count, hands={n}).ceiling",
    ),
    "tetris-student": Feature(
        "games", (100, 1000, 5000), "tetris train dqn --preset student --episodes {n} --out a.npz",
        "from sum21lib.tetris import train; train(preset='student', episodes={n})",
    ),
    "tetris-evaluate": Feature(
        "games", (10, 100, 1000), "tetris evaluate dt20 --rules research --height 12 --games {n}",
        "from sum21lib.tetris import evaluate\n"
        "evaluate('dt20', rules='research', height=12, games={n})",
    ),
    "tetris-search": Feature(
        "placements", (1000, 10_000, 100_000),
        "tetris search --height 9 --generations 12 --placements {n} --out a.json",
        "from sum21lib.tetris import search; search(height=9, generations=12, placements={n})",
    ),
    "tetris-train": Feature(
        "placements", (10**5, 10**6, 10**7),
        "tetris train dqn --height 16 --placements {n} --out a.npz",
        "from sum21lib.tetris import train; train('dqn', height=16, placements={n})",
    ),
}  # fmt: skip


def measure(command: list[str], folder: Path, cache: Path) -> str:
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache), "SDL_VIDEODRIVER": "dummy"}
    environment["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    start, peak = perf_counter(), 0
    with psutil.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL) as job:
        while job.poll() is None:
            with suppress(psutil.Error):
                family = [job, *job.children(recursive=True)]
                peak = max(peak, sum(process.memory_info().rss for process in family))
                job.wait(0.05)
    if job.returncode:
        raise SystemExit(f"failed: {shlex.join(command)}")
    return f"{perf_counter() - start:.1f} s, {peak / 1e6:.0f} MB"


def run(name: str, interface: str, size: int, cache: Path) -> str:
    feature = FEATURES[name]
    code = "import sum21lib as s\n" + feature.python.format(n=size)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if name == "grade":
            write_class(folder / "class", size)
        (folder / "mine.py").write_text(MINE)
        (folder / "homework.py").write_text(HOMEWORK.format(n=size))
        if name == "document":
            write_notebook(folder / "homework.ipynb", size)
        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])
        nbformat.write(notebook, folder / "in.ipynb")
        papermill = "papermill in.ipynb out.ipynb -k python3 -l python --no-progress-bar"
        arguments = {
            "Python": ["-c", code],
            "command": ["-m", "sum21lib", *shlex.split(feature.command.format(n=size))],
            "notebook": ["-m", *papermill.split(), "--log-level", "ERROR"],
        }
        return measure([sys.executable, *arguments[interface]], folder, cache)


def write_notebook(path: Path, sections: int) -> None:
    prose = nbformat.v4.new_markdown_cell, "## A part\n\n" + "Words and $x_t^2$. " * 80
    plot = nbformat.v4.new_code_cell, "import matplotlib.pyplot as plt\nplt.plot([1, 4, 2]);"
    cells = [make(text) for _ in range(sections) for make, text in (prose, plot)]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), path)


def write_class(folder: Path, size: int) -> None:
    import numpy as np

    from sum21lib.games.tables.writing import strategy_csv

    folder.mkdir()
    for student, policy in enumerate(np.random.default_rng(0).integers(2, size=(size, 10, 21))):
        (folder / f"{student}.csv").write_text(strategy_csv(policy))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("features", nargs="*", default=list(FEATURES))
    parser.add_argument("--sizes", default=",".join(SIZES))
    args = parser.parse_args()
    print("| Feature | Size | Python | Command | Notebook |\n|---|---|---|---|---|")
    for name in args.features:
        feature = FEATURES[name]
        with tempfile.TemporaryDirectory() as cache:
            cold = run(name, "command", feature.sizes[0], Path(cache))
            print(f"| {name} | cold, {feature.sizes[0]:,} {feature.unit} | | {cold} | |")
            for size in (feature.sizes[SIZES.index(each)] for each in args.sizes.split(",")):
                cells = (
                    run(name, way, size, Path(cache)) for way in ("Python", "command", "notebook")
                )
                print(f"| | {size:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
