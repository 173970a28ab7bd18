"""What a check answers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

PASSED, FAILED, UNCHECKED = "passed", "failed", "could not check"
STATUS = {PASSED: 0, FAILED: 1, UNCHECKED: 2}


@dataclass(frozen=True, repr=False)
class MethodCheck:
    verdict: str
    statement: str
    """What follows the verdict, such as "learn is Q-learning (γ = 0.9, α = 0.1)."."""
    evidence: list[str] = field(default_factory=list)
    likely_mistakes: list[str] = field(default_factory=list)
    choices: list[str] = field(default_factory=list)
    """On a pass, the legitimate choices that it saw."""
    method: str | None = None
    """The one that it is, or is meant to be."""
    parameters: dict[str, Any] = field(default_factory=dict)

    @property
    def passed(self) -> bool:
        return self.verdict == PASSED

    @property
    def summary(self) -> str:
        return f"{self.verdict.capitalize()}: {self.statement}"

    def as_dict(self) -> dict[str, Any]:
        """What `sum21 check --json` prints of it."""
        return {"summary": self.summary, "passed": self.passed} | vars(self)

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        head = self.summary
        if self.likely_mistakes:
            head += f" Likely mistake: {'; and '.join(self.likely_mistakes)}."
        return "\n".join([head, *(f"- {line}" for line in self.evidence)])


class Claim(NamedTuple):
    """What a learner is checked against."""

    who: str
    """How a verdict refers to it."""
    method: str | None = None
    stated: Mapping[str, Any] = {}
    """The gamma, lam, n and traces that it must have, as far as the user has said."""
    words: str = ""
    """The names of its functions and classes, which hint at the method that it is meant to be."""

    def unchecked(self, why: str) -> MethodCheck:
        return MethodCheck(UNCHECKED, f"{self.who}: {why.rstrip('.')}.", method=self.method)


@dataclass(frozen=True, repr=False)
class HomeworkCheck:
    runs: list[MethodCheck]
    game: MethodCheck | None = None
    """On the student's own Sum21, if that is what was played."""
    notes: list[str] = field(default_factory=list)

    @property
    def verdict(self) -> str:
        verdicts = {each.verdict for each in self._checks}
        return next(each for each in (FAILED, UNCHECKED, PASSED) if each in verdicts)

    @property
    def passed(self) -> bool:
        return self.verdict == PASSED

    @property
    def status(self) -> int:
        return STATUS[self.verdict]

    def as_dict(self) -> dict[str, Any]:
        """The keys of the run that decides come first, so that one run reads as its own check."""
        deciding = next(each for each in self._checks if each.verdict == self.verdict)
        parts = {"runs": [run.as_dict() for run in self.runs], "notes": self.notes}
        game = None if self.game is None else self.game.as_dict()
        return deciding.as_dict() | parts | {"game": game}

    @classmethod
    def from_dict(cls, answer: dict[str, Any]) -> "HomeworkCheck":
        def check(each: dict[str, Any]) -> MethodCheck:
            return MethodCheck(**{name: each[name] for name in MethodCheck.__dataclass_fields__})

        runs, game = answer["runs"], answer["game"]
        return cls([*map(check, runs)], game and check(game), answer["notes"])

    @property
    def _checks(self) -> list[MethodCheck]:
        return self.runs if self.game is None else [*self.runs, self.game]

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return "\n\n".join([*map(repr, self._checks), *self.notes])
