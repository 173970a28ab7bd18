"""Each encoding under each recipe's defaults, on seeds 0 to 4. It takes about five CPU minutes.

python benchmarks/blackjack_results.py
"""

import time

import numpy as np

from sum21lib import blackjack

print("| Encoding | Recipe | Mean | Lowest | Highest | Margin | CPU seconds a seed |")
print("|---|---|---|---|---|---|---|")
for recipe in "study", "best":
    for encoding in blackjack.ENCODINGS:
        blackjack.train(encoding, recipe, hands=1)
        start = time.process_time()
        runs = blackjack.train_seeds(encoding, recipe, seeds=5, workers=1)
        spent = (time.process_time() - start) / len(runs)
        scores, margin = [run.efficiency for run in runs], max(run.margin for run in runs)
        print(
            f"| `{encoding}` | `{recipe}` | {np.mean(scores):.3f} | {min(scores):.3f} "
            f"| {max(scores):.3f} | {f'± {margin:.3f}' if margin else 'exact'} | {spent:.1f} |",
            flush=True,
        )
