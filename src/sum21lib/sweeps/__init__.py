"""Run an experiment over a grid of parameters and seeds."""
