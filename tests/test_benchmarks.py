"""The benchmarks take too long to run here, but what they import must still be there."""

import subprocess
import sys
from pathlib import Path

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"
NEED_A_PEER = {"blackjack_speed", "solving"}


def test_the_benchmarks_can_be_imported():
    guarded = {file.stem for file in BENCHMARKS.glob("*.py") if "__main__" in file.read_text()}
    command = [sys.executable, "-B", "-c", f"import {', '.join(sorted(guarded - NEED_A_PEER))}"]
    done = subprocess.run(command, cwd=BENCHMARKS, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
