"""A class of 300 with five tables each. Run: python benchmarks/classes.py [FOLDER] [KIND ...]

A named folder keeps the class, which spares the next run the making of its variants.
The kinds are those of WRITERS, and noise, which tests the floors and the reading of swapped
actions on fresh runs.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd

from sum21lib import Sum21, grade_class, solve, train
from sum21lib.games.tables.writing import strategy_csv
from sum21lib.grading.assigning import load_class

STUDENTS = 300
METHODS = ("td0", "nstep-sarsa", "forward-sarsa", "backward-sarsa", "q-learning")
Tables = dict[str, np.ndarray]
Files = dict[str, bytes | str]


def listed(q: np.ndarray) -> pd.DataFrame:
    states = pd.MultiIndex.from_product(
        [range(1, n + 1) for n in q.shape[:2]], names=["dealer", "sum"]
    )
    return pd.DataFrame(q.reshape(-1, 2), states, ["stick", "hit"]).reset_index()


def grids(tables: Tables, game: Sum21) -> Files:
    return {f"{name}.csv": strategy_csv(q.argmax(axis=-1), game) for name, q in tables.items()}


def arrays(tables: Tables, game: Sum21) -> Files:
    files: Files = {}
    for name, q in tables.items():
        np.save(file := BytesIO(), q)
        files[f"{name}.npy"] = file.getvalue()
    return files


def lists(tables: Tables, game: Sum21) -> Files:
    return {f"{name}.csv": listed(q).to_csv(index=False) for name, q in tables.items()}


def dictionaries(tables: Tables, game: Sum21) -> Files:
    keyed = {
        name: zip(game.states, q.reshape(-1, 2).tolist(), strict=True) for name, q in tables.items()
    }
    return {
        f"{x}.json": json.dumps({str(tuple(s)): q for s, q in each}) for x, each in keyed.items()
    }


def workbooks(tables: Tables, game: Sum21) -> Files:
    with pd.ExcelWriter(file := BytesIO()) as book:
        for name, q in tables.items():
            listed(q).to_excel(book, sheet_name=name, index=False)
    return {"values.xlsx": file.getvalue()}


WRITERS = {each.__name__: each for each in (grids, arrays, lists, dictionaries, workbooks)}


def command(label: str, folder: Path, *arguments: object) -> None:
    start, used = time.perf_counter(), sum(os.times()[2:4])
    line = [sys.executable, "-m", "sum21lib", *map(str, arguments)]
    done = subprocess.run(line, cwd=folder, capture_output=True, text=True, check=True)
    wall, used = time.perf_counter() - start, sum(os.times()[2:4]) - used
    print(f"{label}: {wall:.1f} s, {used:.1f} CPU s;", done.stdout.splitlines()[-3:], flush=True)


def download(folder: Path, kind: str) -> Path:
    """Right runs on the textbook schedule, named as by Canvas. mixed takes each kind in turn."""
    course, path = load_class(folder / "class"), folder / f"{kind}.zip"
    if path.exists():
        return path
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for n, student in enumerate(course.students):
            game, episodes = course.task_of(student, Sum21())
            runs = (
                train(game, method, seed=100 + 5 * n + k, episodes=episodes, schedule="textbook")
                for k, method in enumerate(METHODS)
            )
            write = WRITERS.get(kind) or list(WRITERS.values())[n % len(WRITERS)]
            for name, content in write(
                {x: run.q for x, run in zip(METHODS, runs, strict=True)}, game
            ).items():
                archive.writestr(f"surname{n}name_{student.id}_{9000 + n}_{name}", content)
    return path


def marked(folder: Path, path: Path, **options: int) -> pd.DataFrame:
    return pd.DataFrame(grade_class(path, folder / "class", **options).rows)


def idle(folder: Path) -> Path:
    """Under each method's name, a strategy that sticks in all cells but one, where it is right."""
    course, rng = load_class(folder / "class"), np.random.default_rng(0)
    with zipfile.ZipFile(path := folder / "idle.zip", "w") as archive:
        for student in course.students:
            best = solve(course.task_of(student, Sum21())[0]).policy
            for method in METHODS:
                policy = np.zeros_like(best)
                policy.flat[rng.choice(np.flatnonzero(best))] = 1
                archive.writestr(f"{student.id}/{method}.csv", strategy_csv(policy))
    return path


def noise(folder: Path) -> None:
    rows = marked(folder, idle(folder))
    print(f"of {len(rows)} tables with one hit, below the yardstick {rows.below_textbook.sum()}")
    right = marked(folder, download(folder, "arrays"), hit_is=1)
    swapped = marked(folder, download(folder, "arrays"), hit_is=0)
    print(f"told the wrong number for hit, read right: {(right.score == swapped.score).sum()}")
    rows = marked(folder, download(folder, "mixed"), hit_is=1)
    kinds = ["error", "likely_rule", "identical_to", "fits_variant", "same_as", "flags"]
    flags = rows[kinds].notna().sum().to_dict()
    print(f"of {len(rows)} right runs, below the yardstick {rows.below_textbook.sum()},", flags)
    print(rows.groupby("method").score.describe().round(1))
    print(rows.groupby("variant")[["textbook_score", "textbook_low"]].mean().describe().round(1))


def main(folder: Path, kinds: list[str]) -> None:
    folder.mkdir(exist_ok=True)
    names = (f'"Surname{n}, Name",{1000 + n}\n' for n in range(STUDENTS))
    (folder / "students.csv").write_text("Student,ID\n" + "".join(names))
    command("variants", folder, "variants", "--roster", "students.csv", "--out", "class")
    for kind in kinds:
        if kind == "noise":
            noise(folder)
            continue
        words = ("grade", download(folder, kind).name, "--class", "class", "--hit-is", 1)
        command(f"marking {kind}", folder, *words)
        if kind == "mixed":
            command("marking, with feedback", folder, *words, "--feedback", "feedback")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch), sys.argv[2:] or ["mixed"])
