"""Grade a strategy, diagnose a game, and set variants. Nothing here needs numba."""
