"""Games in plain Python, each with its table of outcomes."""
