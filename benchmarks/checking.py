"""How surely and fast `check_method` judges learners. Run: python benchmarks/checking.py [SEEDS]

Each mistake is tried alone and in every pair, and each legitimate choice on SEEDS seeds (100).
"""

import sys
from itertools import combinations
from pathlib import Path
from time import process_time

from sum21lib import check_method

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "grading" / "learners"))
from students import ALL, CHOICES, MISTAKES, student

CANCELLING = [{"one more", "one fewer"}, {"late", "early"}]


def tally(label: str, cases: list[tuple[str, tuple[str, ...], int]], right: bool) -> None:
    judged = named = 0
    slowest, verdict = 0.0, "passed" if right else "failed"
    for method, switches, seed in cases:
        start = process_time()
        result = check_method(student(method, *switches), method, lam=0.6, seed=seed)
        slowest = max(slowest, process_time() - start)
        words = [MISTAKES[switch][1] for switch in switches if switch in MISTAKES]
        said = " ".join(result.likely_mistakes)
        all_named = len(result.likely_mistakes) == len(words) and all(x in said for x in words)
        judged, named = judged + (result.verdict == verdict), named + all_named
        if result.verdict != verdict or (len(words) == 1 and not all_named):
            print(f"  {method} {switches} seed {seed}: {result}".partition("\n")[0], flush=True)
    names = "" if right else f", {named} named in full"
    print(f"{label}: {judged} of {len(cases)} judged rightly{names}, slowest {slowest:.2f} s")


if __name__ == "__main__":
    seeds = range(int(sys.argv[1]) if sys.argv[1:] else 100)
    alone = [(method, switch) for switch, (methods, _) in MISTAKES.items() for method in methods]
    singles = [(method, (switch,), seed) for seed, (method, switch) in enumerate(alone)]
    tally("Alone", singles, False)
    pairs = [
        (method, pair, 0)
        for method in ALL
        for pair in combinations([switch for each, switch in alone if each == method], 2)
        if set(pair) not in CANCELLING
    ]
    tally("In pairs", pairs, False)
    # The seeds take turns among the methods that a choice applies to.
    right = [
        (methods[seed % len(methods)], (switch,), seed)
        for switch, (methods, _) in (CHOICES | {"plain": (ALL, "")}).items()
        for seed in seeds
    ]
    tally("Choices", right, True)
