"""Grade each table in a file by the instructor's rules, whatever rules the file states."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from sum21lib.errors import InputError
from sum21lib.games.sum21 import HIT, Sum21
from sum21lib.games.tables import cells
from sum21lib.games.tables.cells import ByHand, NotATable, ReadOptions, WrongSize
from sum21lib.games.tables.formats import is_document
from sum21lib.games.tables.parts import NONE_IN_DOCUMENT, Part, parts_of
from sum21lib.games.tables.reading import ASK_FOR_HIT, StrategyTable, grouped, stem_of, table_of
from sum21lib.games.tables.writing import rules_in_words
from sum21lib.grading.grades import (
    CLEAR_AGREEMENT,
    Grade,
    agreement,
    scored,
    stated_game,
    stated_otherwise,
)
from sum21lib.grading.rosters import Student, words
from sum21lib.grading.submissions import File

_METHODS = {
    "linear-sarsa": "linear|lfa|approx[a-z]*",
    "backward-sarsa": "backwards?",
    "forward-sarsa": "forwards?",
    "nstep-sarsa": r"(n|[2-9]|\d\d) ?steps?(sarsa)?",
    "q-learning": "q ?learn(ing)?",
    "expected-sarsa": "expected ?sarsa",
    "monte-carlo": "monte ?carlo|mc",
    "sarsa-lambda": "(sarsa|td) ?(lambda|lamb?da|lam|λ)",
    "td0": "td ?0|(one|1) ?step",
    "sarsa": "sarsa",
}
_KINDS = {
    "sarsa-lambda": ("forward-sarsa", "backward-sarsa"),
    "sarsa": [method for method in _METHODS if "sarsa" in method and method != "sarsa"],
}
"""A heading or a folder may say which of these a vague name means."""


@dataclass(eq=False)
class GradedTable:
    file: str
    name: str = ""
    """The file's path as the student gave it."""
    table: str = ""
    """Its sheet, variable or caption."""
    method: str | None = None
    grade: Grade | None = None
    error: InputError | None = None
    stated: Sum21 | None = None
    """Other rules that the file states."""
    episodes: int | None = None
    """The budget that it states."""
    elsewhere: list[StrategyTable] = field(default_factory=list)
    """Where it does not fit as it stands: how it reads in each other game that has its size."""

    @property
    def is_attempt(self) -> bool:
        return not isinstance(self.error, NotATable)


class TableGrader:
    """Takes files in turn. Values of hitting and of sticking may be two files.

    In a class, the files are one `student`'s, and `others` are the games of the rest.
    """

    def __init__(
        self,
        options: ReadOptions,
        most: int,
        student: Student | None = None,
        others: Collection[Sum21] = (),
    ) -> None:
        self.options, self.room, self.student, self.others = options, most, student, others
        self._marks: list[GradedTable] = []
        self._halves: dict[object, tuple[File, str]] = {}

    def add(self, file: File, name: str) -> None:
        """`name` is the path as the student gave it."""
        path = PurePosixPath(name)
        layer = cells.layer_named(path.stem)
        if not (layer and isinstance(self.options.game, Sum21) and isinstance(file.content, bytes)):
            self._marks += self._read([(file, name)])
            return
        stem = path.parent, stem_of(path.stem)
        other = {"hit": "stick", "stick": "hit", "0": "1", "1": "0"}[layer]
        if first := self._halves.pop((stem, other), None):
            self._marks += self._read([first, (file, name)])
            return
        if twin := self._halves.pop((stem, layer), None):
            self._marks += self._read([twin])
        self._halves[stem, layer] = file, name

    def marks(self) -> list[GradedTable]:
        return self._marks + [x for half in self._halves.values() for x in self._read([half])]

    def _read(self, files: list[tuple[File, str]]) -> list[GradedTable]:
        path, parts = " + ".join(file.path for file, _ in files), []
        try:
            for file, name in files:
                if isinstance(file.content, InputError):
                    raise file.content
                stem = PurePosixPath(name).stem if len(files) > 1 else ""
                found = parts_of(file.content, self.options.game, name)
                parts += [x._replace(name=f"{stem} {x.name}".strip()) for x in found]
            groups = grouped(parts, self.options)
            if len(groups) > self.room:
                raise InputError("it was not read, since there are too many tables already")
        except InputError as error:
            return [self._unread(path, name, error)]
        marks = [self._mark(group, path, name) for group in groups]
        attempts = [mark for mark in marks if mark.is_attempt]
        self.room -= len(attempts)
        if is_document(name):
            return attempts or [self._unread(path, name, ByHand(NONE_IN_DOCUMENT))]
        if len(attempts) < 2:
            attempts = attempts or marks[:1]
            attempts[0].table = ""
        return attempts

    def _unread(self, path: str, name: str, error: InputError) -> GradedTable:
        bare = type(error)(str(error))  # Without the frames that hold the file.
        return GradedTable(path, name, method=self._method_in(name), error=bare)

    def _mark(self, group: list[Part], path: str, name: str) -> GradedTable:
        captions, table = group[0].captions, " + ".join(part.name for part in group)
        stated = re.findall(r"^method=(.*)", captions, re.MULTILINE)
        method = self._method_in(captions[:200], name, *stated, group[0].name)
        mark = GradedTable(path, name, table, method)
        mark.episodes = cells.stated_episodes(f"{table}\n{captions}\n{name}")
        if isinstance(self.options.game, Sum21):
            with suppress(InputError):
                if (game := stated_game(captions, self.options.game)) != self.options.game:
                    mark.stated = game
        notes = stated_otherwise(captions, self.options.game)
        if mark.stated:
            rules = rules_in_words(mark.stated)
            notes.append(f"it states other rules than it was marked by: {rules}")
        try:
            mark.grade = scored(self._table(group, self.options))
            mark.grade.notes.extend(notes)
        except InputError as error:
            reason = str(error).removesuffix(cells.ASK_FOR_RULES)
            mark.error = type(error)("; ".join([reason, *notes]))
        if self.others and (self.options.padding or isinstance(mark.error, WrongSize)):
            mark.elsewhere = list(self._elsewhere(group))
        return mark

    def _table(self, group: list[Part], options: ReadOptions) -> StrategyTable:
        """Students number the actions as they like, so a clear table overrules `--hit-is`."""
        if not self.student:
            return table_of(group, options)
        given = HIT if options.hit_is is None else options.hit_is
        table = table_of(group, options._replace(hit_is=given))
        if agreement(table) > CLEAR_AGREEMENT and options.hit_is is not None:
            return table
        other = table_of(group, options._replace(hit_is=1 - given))
        if (other.policy == table.policy).all():  # The file itself says.
            return table
        hit_is, clearer = max((given, table), (1 - given, other), key=lambda x: agreement(x[1]))
        if agreement(clearer) > CLEAR_AGREEMENT:
            clearer.notes.append(f"{hit_is} was read as hit, which fits the table far better")
            return clearer
        if options.hit_is is None:
            raise InputError(ASK_FOR_HIT)
        return table

    def _elsewhere(self, group: list[Part]) -> Iterator[StrategyTable]:
        """Read it in each other game whose size it has, which `--padding` must not hide."""
        try:
            table_of(group, self.options._replace(hit_is=HIT, padding=None))
        except WrongSize as error:
            size = error.size
            for shape, game in {(x.max_card, x.bust_above): x for x in self.others}.items():
                is_sized = {size[0] - shape[0], size[1] - shape[1]} in ({0}, {1})
                if is_sized and shape != self.options.shape:
                    with suppress(InputError):
                        yield self._table(group, self.options._replace(game=game))
        except InputError:
            return

    def _method_in(self, *paths: str) -> str | None:
        """The method that these paths name. The innermost name counts first."""
        own = words(self.student.name) if self.student else []
        names = reversed("/".join(paths).split("/"))
        first, *others = [*filter(None, (_method_named(name, own) for name in names)), None]
        return next((x for x in others if x in _KINDS.get(first or "", ())), first)


def _method_named(name: str, students_own: list[str]) -> str | None:
    """A word of the student's own name counts only if no other does."""
    found = words(re.sub(r"(?<=[a-z])(?<!Mc)(?=[A-Z])", " ", name))
    for text in (" ".join(x for x in found if x not in students_own), " ".join(found)):
        for method, pattern in _METHODS.items():
            if re.search(rf"(?<![a-z])({pattern})(?![a-z])", text):
                return method
    return None
