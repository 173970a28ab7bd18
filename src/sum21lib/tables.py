"""Strategies as CSV."""

from sum21lib.mdp import Ints


def strategy_csv(policy: Ints) -> str:
    """A grid of H and S, with the dealer's card down and the player's sum across."""
    header = ["dealer/player", *map(str, range(1, policy.shape[1] + 1))]
    rows = [[str(dealer), *("SH"[hits] for hits in row)] for dealer, row in enumerate(policy, 1)]
    return "".join(",".join(row) + "\n" for row in [header, *rows])
