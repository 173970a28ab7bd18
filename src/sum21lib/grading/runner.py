"""The program in the sandbox: it checks one student's files, and prints a line of JSON for each."""

import json
import os
import sys
from pathlib import Path

from sum21lib.errors import InputError
from sum21lib.grading.homework.files import check_homework
from sum21lib.grading.learners.verdicts import UNCHECKED, HomeworkCheck, MethodCheck


def main() -> None:
    request, folder = json.loads(sys.argv[1]), Path.cwd()
    statements = ""
    for name, method, is_module in request["files"]:
        path = folder / name
        if is_module and f" at {path.name}, line" in statements:
            print(json.dumps(None), flush=True)  # A file that imports it has run its learner.
            continue
        os.chdir(path.parent)
        try:
            check = check_homework(path, method, **request["rules"])
        except (InputError, OSError, ValueError) as error:
            check = HomeworkCheck([MethodCheck(UNCHECKED, f"{name}: {error}.")])
        statements += "".join(run.statement for run in check.runs if run.verdict != UNCHECKED)
        print(json.dumps(check.as_dict()), flush=True)


if __name__ == "__main__":
    main()
