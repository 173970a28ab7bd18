"""The documents that `sum21 report` can build."""

from typing import NamedTuple


class Study(NamedTuple):
    title: str
    notebooks: tuple[str, ...]
    """The main one first; the others go after its cell tagged sections-follow."""
    check: str
    """A "module:function" that takes every parameter by name, and refuses a bad one at once."""


STUDIES = {
    "sum21": Study(
        "Learning to Play Sum21 with Five Temporal-Difference Methods",
        ("comparison", "td0", "nstep_sarsa", "forward_sarsa", "backward_sarsa", "q_learning"),
        "sum21lib.story.parameters:check",
    ),
}
