"""The Tetris scores in docs/results.md.

python benchmarks/tetris_results.py controllers | estimate | published | preview | student
python benchmarks/tetris_results.py search | learners [FOLDER]

With a folder, the agents that `search` and `learners` make are kept there.
"""

import sys
import time
from math import hypot
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from sum21lib import tetris
from sum21lib.present import mean_interval
from sum21lib.support.blas import one_blas_thread
from sum21lib.support.compiled import kernel
from sum21lib.tetris.agents.policies import appraise
from sum21lib.tetris.engine.game import Setup
from sum21lib.tetris.engine.mechanics import blocks_entry
from sum21lib.tetris.engine.moves import ILLEGAL, LOSES, MOVES, OUTCOME, SAFE, best_move, make_move
from sum21lib.tetris.engine.pieces import PIECE_COUNT

PAPERS_GAME: dict[str, Any] = {"rules": "research", "height": 10, "max_pieces": 10**12}
# Mean rows and standard error over about 2,000 games of mdptetris, the authors' C engine.
MDPTETRIS = {
    "dellacherie": (2338, 50),
    "bcts": (3819, 91),
    "dt10": (5122, 119),
    "dt20": (4570, 107),
}
WHOLE_GAMES = {"dellacherie": (1000, 600, 400, 300, 200), "best": (300, 150, 80, 40, 20)}
"""On heights 10 to 14."""
TEST_SEED = 1


def controllers() -> None:
    for name, (theirs, their_error) in MDPTETRIS.items():
        result = tetris.evaluate(name, games=2000, seed=TEST_SEED, **PAPERS_GAME)
        error = (result.mean_rows - result.mean_rows_interval[0]) / 1.96
        gap = (result.mean_rows - theirs) / hypot(error, their_error)
        print(f"{name}: {result.mean_rows:,.0f} ± {error:.0f}, {gap:+.1f} combined standard errors")


def search(folder: str | None = None) -> None:
    for seed in range(3):
        start = time.process_time()
        agent = tetris.search(seed=seed, out=folder and Path(folder, f"search-{seed}.json"))
        seconds = time.process_time() - start
        result = tetris.evaluate(agent, games=300, seed=TEST_SEED, **PAPERS_GAME)
        print(f"seed {seed}: {result.rows_in_words()} rows after {seconds:.0f} CPU s", flush=True)


def estimate() -> None:
    for name, counts in WHOLE_GAMES.items():
        for height, games in enumerate(counts, 10):
            game = PAPERS_GAME | {"height": height, "games": games, "seed": TEST_SEED}
            result = tetris.evaluate(name, **game, estimate=True, estimate_pieces=4 * 10**6)
            played, estimated = result.rows_in_words(), result.estimate_in_words()
            print(f"{name}, 10×{height}: played {played}, estimated {estimated}", flush=True)


def published() -> None:
    """On 10×20, where whole games take too long."""
    for name in MDPTETRIS:
        result = tetris.evaluate(
            name, rules="research", games=1, seed=2027, estimate=True, estimate_pieces=10**8
        )
        print(f"{name}: {result.estimate_in_words()}", flush=True)


def play_blind(policy: Any, games: Any, workspace: Any, careful: bool) -> None:
    """Without the next piece. If careful, shun each move that would shut out any piece."""
    moves = workspace[0]
    for index in range(len(games)):
        game = games[index]
        while not game.over:
            appraise(policy, game, moves)
            for slot in range(moves.count):
                if moves.facts[OUTCOME, slot] != ILLEGAL:
                    moves.facts[OUTCOME, slot] = SAFE
                    if careful and moves.reach >= game.height - 1:
                        top = moves.boards[game.height - 1, slot]
                        second = moves.boards[game.height - 2, slot]
                        for piece in range(PIECE_COUNT):
                            if blocks_entry(top, second, piece):
                                moves.facts[OUTCOME, slot] = LOSES
            make_move(game, moves, best_move(moves))


def preview() -> None:
    """What it is worth under standard rules that an agent reads the next piece."""
    blind = kernel(play_blind, saved=False)
    for name, height in ("q-learning", 20), ("dellacherie", 8), ("dqn-survival", 8):
        agent = tetris.load_agent(name)
        seeing, careless, careful = (
            Setup("standard", height).games(1000, TEST_SEED) for _ in range(3)
        )
        agent.play(seeing, 10**12)
        blind(agent.policy(), careless, np.zeros(1, MOVES), False)
        blind(agent.policy(), careful, np.zeros(1, MOVES), True)
        rows = (f"{mean_interval(games['rows']):.0f}" for games in (seeing, careless, careful))
        print(f"{name}, 10×{height}: as shipped {{}}, careless {{}}, careful {{}}".format(*rows))


def student() -> None:
    """The student project's recipe, on seeds that played no part in copying it."""
    agents = [tetris.train(preset="student", seed=seed) for seed in range(1000, 1020)]
    results = [tetris.evaluate(agent, games=40, seed=TEST_SEED) for agent in agents]
    for title, scores in (
        ("reward in the last 250 games", [each.curve[-1]["reward_per_episode"] for each in agents]),
        ("rows in a test game", [each.rows / each.games for each in results]),
    ):
        print(f"{title}: median {median(scores):,.0f} of", sorted(map(round, scores)))


def learners(folder: str | None = None) -> None:
    """The default network, with a quarter of its training and with all of it."""
    for placements in 1_500_000, None:
        results = []
        for seed in range(5):
            out = folder and Path(folder, f"dqn-{placements or 'default'}-{seed}.npz")
            agent = tetris.train(placements=placements, seed=seed, out=out)
            results.append(result := tetris.evaluate(agent, games=40, seed=TEST_SEED))
            print(
                f"seed {seed}: {result.rows_in_words()} rows, {result.games_lost} lost, "
                f"{result.reward_in_words()} per piece, {result.mean_reward:,.0f} per game",
                flush=True,
            )
        for score in "mean_rows_at_least", "reward_per_piece", "mean_reward":
            print(f"median {score}: {median(getattr(result, score) for result in results):,.1f}")


if __name__ == "__main__":
    parts = {
        part.__name__: part
        for part in (controllers, search, estimate, published, preview, student, learners)
    }
    if len(sys.argv) < 2 or sys.argv[1] not in parts:
        sys.exit(__doc__)
    with one_blas_thread():
        parts[sys.argv[1]](*sys.argv[2:])
