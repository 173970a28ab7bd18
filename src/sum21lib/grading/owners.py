"""Tell whose a file is, from the name that Canvas, Moodle or a person gave it."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from sum21lib.grading.rosters import PARTICIPANT, Student, folded, words

_MOODLE = re.compile(r"(?P<name>[^_]*)_(?P<id>\d+)_assignsubmission(?:_[a-z]+)?_?")
_QUIZ = re.compile(r"(?P<name>.*?)(?P<id>\d+)_question_\d+_(?P<upload>\d+)_")
_CANVAS = re.compile(
    r"(?:(?P<name>.*?)_)??(?:LATE_|late_)?(?P<id>\d+)_(?:(?P<upload>\d+)_|(?=\w{4}\.html$))"
)


class Owner(NamedTuple):
    student: Student | None
    name: str
    """The file's path without what the course's system put before it."""
    why_not: str = ""
    account: str = ""
    """The system's number for the student, if it was their name that matched."""
    upload: int = 0
    """Canvas's number for the file. A later file has a higher one."""
    reply: str = ""
    """How a file's name must begin for the system to hand it to this student."""


class Owners:
    """Matches paths to students by the outermost name, since students choose the inner ones."""

    def __init__(self, students: list[Student]) -> None:
        self._ids, self._names = defaultdict(list), defaultdict(list)
        for each in students:
            ids = [*each.ids, each.email, each.email.partition("@")[0]]
            parts = words(each.name)
            turns = {"".join(parts[n:] + parts[:n]) for n in range(len(parts))}
            for key in set(map(folded, ids)) - {""} - turns:
                self._ids[key].append(each)
            for key in turns:
                self._names[key].append(each)

    def of(self, path: str) -> Owner:
        parts = path.split("/")
        for depth, part in enumerate(parts):
            inner = "/".join(parts[depth:])
            if found := _MOODLE.match(part) or _QUIZ.match(part) or _CANVAS.match(part):
                owner = self._of_download(found, inner[found.end() :].lstrip("/"))
                # A marker's own folder, such as 2027_01_04, can look like Canvas's naming.
                is_named = found["name"] and ("." in part or folded(found["name"]) in self._names)
                if owner.student or found.re is not _CANVAS or is_named:
                    return owner
            if named := self._named_in(part):
                return _one_of(named, inner, "put one's id in the file's name")
        return Owner(None, path, "its name holds no student's id or name")

    def _of_download(self, found: re.Match[str], rest: str) -> Owner:
        name, number = found["name"] or "", found["id"]
        if found.re is _MOODLE:
            owner = self._of_account(name, f"{PARTICIPANT} {number}", rest)
            return owner._replace(reply=f"{name}_{number}_assignsubmission_file_")
        if found.re is _QUIZ:  # A name that ends in digits runs on into the id.
            splits = ((name + number[:n], number[n:]) for n in range(len(number)))
            name, number = next((x for x in splits if folded(x[0]) in self._names), (name, number))
        owner = self._of_account(name, number, rest)._replace(upload=int(found["upload"] or 0))
        if found.re is _CANVAS and owner.upload:
            return owner._replace(reply=f"{folded(name) or 'student'}_{number}_{owner.upload}_")
        return owner

    def _of_account(self, name: str, number: str, rest: str) -> Owner:
        by_id = self._ids.get(folded(number), [])
        by_name = self._names.get(folded(name)) or self._ids.get(folded(name), [])
        if agreed := [each for each in by_id if not by_name or each in by_name]:
            return _one_of(agreed, rest, "give them different ids")
        if by_id:
            why = f"its id is {by_id[0].id}'s, but its name is {by_name[0].id}'s"
            return Owner(None, rest, why)
        fix = f"add {number!r} to the right student's other_ids in roster.csv"
        # Whoever has another number of this kind is someone else.
        kind = re.sub(r"\d+", r"\\d+", number)
        unnumbered = [x for x in by_name if not any(re.fullmatch(kind, id) for id in x.ids)]
        if by_name and not unnumbered:
            why = f"its name fits {by_name[0].id}, but its id does not: if it is theirs, {fix}"
            return Owner(None, rest, why)
        return _one_of(unnumbered, rest, fix)._replace(account=number)

    def _named_in(self, part: str) -> list[Student]:
        """The longest run of words that is an id or a name. A short number must come first."""
        found = words(re.sub(r"\.\w{1,5}$", "", part))[:20]
        runs = [(a, "".join(found[a:b])) for b in range(len(found) + 1) for a in range(b)]
        for start, key in sorted(runs, key=lambda run: (run[0] > 0, -len(run[1]))):
            named = self._ids.get(key) or self._names.get(key)
            if named and (len(key) > 3 or not start):
                return named
        return []


def _one_of(students: list[Student], name: str, fix: str) -> Owner:
    if len(students) == 1:
        return Owner(students[0], name)
    fits = " and ".join(student.id for student in students) or "no one on the roster"
    return Owner(None, name, f"its name fits {fits}: {fix}")


def unnumbered(name: str) -> str:
    """Canvas calls the second upload of q.csv q-1.csv."""
    return re.sub(r"^([^/]*)-[1-9]\d?(?=\.\w+(?:/|$))", r"\1", name)


def replaced(files: Iterable[Owner]) -> set[Owner]:
    """Those of one student's files that were uploaded again. A quiz's may share a name."""
    uploads = {file: file.name.partition("/")[0] for file in files if file.upload and file.reply}
    names = set(uploads.values())
    versions = defaultdict(list)
    for file, name in uploads.items():
        versions[unnumbered(name) if unnumbered(name) in names else name].append(file)
    latest = {name: max(file.upload for file in same) for name, same in versions.items()}
    return {file for name, same in versions.items() for file in same if file.upload < latest[name]}
