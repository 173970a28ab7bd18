"""Grading's figures in docs/results.md. Run: python benchmarks/grading.py [PART ...]

The parts are diagnoses and files, which are the default, other_games, play and accusations.
"""

import os
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from sum21lib import Sum21, check_game, grade, solve, train
from sum21lib.games.tables.writing import strategy_csv
from sum21lib.grading.diagnosis import Transition, check_play
from sum21lib.grading.wrong_rules import AlteredSum21, common_wrong_rules

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "grading"))
from plain_blackjack import ACE_BUG, DEALER_BUG, blackjack
from plain_easy21 import MISTAKES, easy21, learners_play

GAME = Sum21()
METHODS = ("td0", "monte-carlo", "q-learning", "backward-sarsa")
SCHEDULES = ({"schedule": "textbook"}, {"schedule": "focused"})
POOR_SCHEDULES = (
    {"schedule": "textbook", "alpha": 0.01},
    {"schedule": "textbook", "alpha": 0.1, "epsilon": 0.1},
    {"schedule": "textbook", "gamma": 0.9},
    {"schedule": "textbook", "epsilon": 0.1},
    {"schedule": "textbook", "epsilon": 0.5},
)
FIRST_SEED = 100
"""The thresholds for naming a rule were set on seeds below 6."""


def diagnoses() -> None:
    for mistake in common_wrong_rules(GAME):
        named, slowest = 0, 0.0
        for seed in range(20):
            start = time.process_time()
            result = check_game(easy21(seed, **MISTAKES[mistake.rule]))
            slowest = max(slowest, time.process_time() - start)
            named += result.likely_rules == [mistake.rule]
        print(f"check_game, {mistake.rule}: named in {named} of 20, slowest {slowest:.2f} s")
    start = time.process_time()
    passed = sum(check_game(easy21(seed)).passed for seed in range(100))
    each = (time.process_time() - start) / 100
    print(f"check_game, right game: passed {passed} of 100, {each:.2f} s each")


def other_games() -> None:
    for bug in (None, ACE_BUG, DEALER_BUG):
        start, seeds = time.process_time(), range(FIRST_SEED, FIRST_SEED + 20)
        failed = sum(not check_game(blackjack(bug, seed), "blackjack") for seed in seeds)
        each = (time.process_time() - start) / len(seeds)
        print(f"Blackjack, {bug or 'right game'}: failed {failed} of 20, {each:.1f} s each")


def play() -> None:
    """Each cell is failed/named/misnamed, with the dealer's final sum and then without."""
    lengths, slowest = (3_000, 10_000, 30_000), 0.0
    for rule, changes in {**MISTAKES, "right game": {}}.items():
        seeds = range(FIRST_SEED, FIRST_SEED + (20 if changes else 300))
        tally = np.zeros((2, len(lengths), 3), int)
        for seed in seeds:
            played, deals = learners_play(easy21(seed, **changes), lengths[-1], seed)
            shown = [*map(Transition._make, played)]
            hidden = [Transition(*step[:-1], None) for step in played]
            for (i, steps), (j, length) in product(enumerate((shown, hidden)), enumerate(lengths)):
                dealt, start = deals[: sum(t.ended for t in steps[:length])], time.process_time()
                result = check_play(steps[:length], dealt)
                slowest = max(slowest, time.process_time() - start)
                names = result.likely_rules
                tally[i, j] += not result, names == [rule], names not in ([], [rule])
        cells = [" ".join("/".join(map(str, cell)) for cell in row) for row in tally]
        print(f"{rule}, of {len(seeds)} at {lengths} steps:", " | ".join(cells), flush=True)
    print(f"slowest: {slowest:.2f} s")


def accusations() -> None:
    def named(q: np.ndarray) -> list[str | None]:
        q = q[:, -GAME.bust_above :]
        return [grade(table, hit_is=1).likely_rule for table in (q, q.argmax(axis=-1))]

    rules = [
        named(q)
        for method, settings in product(METHODS, SCHEDULES + POOR_SCHEDULES)
        for seed in range(FIRST_SEED, FIRST_SEED + 2)
        for q in train(GAME, method, seed=seed, **settings).history
    ]
    print(f"right game: of {len(rules)} tables, accused", np.not_equal(rules, None).sum(axis=0))
    for mistake in common_wrong_rules(GAME):
        game = AlteredSum21.of(GAME, mistake)
        rules = [
            named(train(game, method, seed=seed, **settings).q)
            for method, settings in product(METHODS, SCHEDULES)
            for seed in range(FIRST_SEED, FIRST_SEED + 3)
        ]
        right = np.equal(rules, mistake.rule).sum(axis=0)
        other = np.not_equal(rules, None).sum(axis=0) - right
        print(f"{mistake.rule}: of {len(rules)}, [values, strategy] named {right}, another {other}")


def command(label: str, *arguments: object, folder: Path) -> None:
    start = sum(os.times()[2:4])
    line = [sys.executable, "-m", "sum21lib", *map(str, arguments), "--json"]
    done = subprocess.run(line, cwd=folder, capture_output=True, text=True)
    used = sum(os.times()[2:4]) - start
    counts = done.stdout[33:61] if "300" in label else ""
    print(f"{label}: {used:.2f} s, status {done.returncode}", counts)


def files() -> None:
    def listed(q: np.ndarray) -> pd.DataFrame:
        states = pd.MultiIndex.from_product([range(1, 11), range(1, 22)], names=["dealer", "sum"])
        return pd.DataFrame(q.reshape(-1, 2), states, ["stick", "hit"]).reset_index()

    writers = {
        "grid.csv": lambda path, q: path.write_text(strategy_csv(q.argmax(axis=-1))),
        "values.csv": lambda path, q: listed(q).to_csv(path, sep=";", decimal=","),
        "values.npy": np.save,
        "values.xlsx": lambda path, q: listed(q).to_excel(path),
    }
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for kind, write in writers.items():
            (folder / kind).mkdir()
            for student in range(300):
                q = solve(GAME).q + rng.normal(0, 0.05, (10, 21, 2))
                write(folder / kind / f"{student}-{kind}", q)
            command(f"300 × {kind}", "grade", kind, "--hit-is", 1, folder=folder)
        command("one grid", "grade", "grid.csv/0-grid.csv", folder=folder)
        with (folder / "huge.csv").open("wb") as file:
            file.truncate(2**33)
        command("a file of 8 GB", "grade", "huge.csv", folder=folder)
        command("30 variants", "variants", folder=folder)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("diagnoses", "files"):
        {each.__name__: each for each in (diagnoses, other_games, play, files, accusations)}[part]()
