"""The program that `check_homework` starts: it runs the student's file under watch."""

import inspect
import json
import os
import sys
import warnings
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from platformdirs import user_cache_path

from sum21lib.control.methods import Method, find_method
from sum21lib.control.seeding import seeded
from sum21lib.errors import InputError
from sum21lib.games.catalogue import find_game
from sum21lib.games.sum21 import RULES, Sum21
from sum21lib.grading.homework.check import check_method
from sum21lib.grading.homework.files import Request
from sum21lib.grading.homework.programs import ProgramWatcher
from sum21lib.grading.homework.results import results
from sum21lib.grading.homework.scratch import confine
from sum21lib.grading.homework.scripts import Script, keep_python_here, rewrite_imports
from sum21lib.grading.learners.styles import PLANNERS, SETTINGS, STATED, hinted, known_method
from sum21lib.grading.learners.verdicts import UNCHECKED, HomeworkCheck, MethodCheck
from sum21lib.grading.watching.loops import LoopBreaker
from sum21lib.support import checks
from sum21lib.support.workers import follow_parent


def main() -> None:
    follow_parent()
    warnings.simplefilter("ignore")
    out, request, pid = Path(sys.argv[1]), Request(*json.loads(sys.argv[2])), os.getpid()
    try:
        answer = _check(request._replace(method=known_method(request.method)), out.parent).as_dict()
    except InputError as error:
        answer = {"error": str(error)}
    except Exception as error:  # Our own trouble is never the student's failure.
        answer = request.unchecked(f"the check itself met an error, {error!r}").as_dict()
    if os.getpid() == pid:  # The student's code may have forked.
        out.write_text(json.dumps(answer), "ascii")
    os._exit(0)  # The student's threads and exit handlers need not finish.


def _check(request: Request, scratch: Path) -> HomeworkCheck:
    file, name = Path(request.file).name, request.name
    if request.method in PLANNERS and not name:
        raise InputError(f"say which function is the {request.method}, as in {file}:NAME")
    script = _run(request, scratch)
    if not name:
        return _check_file(script, request)
    names = vars(script.module)
    if name not in names and script.troubles:
        return request.unchecked(script.troubles[0])
    public = [each for each in names if each == name or not each.startswith("_")]
    checks.choice(f"name in {file}:", name, public)
    return HomeworkCheck([_check_one(names[name], script.module, request)])


def _run(request: Request, scratch: Path) -> Script:
    file, loops = Path(request.file), LoopBreaker()
    os.chdir(request.folder)
    sys.argv = [request.file, *request.arguments]
    sys.path[:0] = [str(file.parent), request.folder]
    rewrite_imports(scratch, loops)
    keep_python_here(loops)
    caches = filter(None, map(os.environ.get, ("NUMBA_CACHE_DIR", "MPLCONFIGDIR")))
    confine([scratch, user_cache_path(), Path.home() / ".matplotlib", *map(Path, caches)])
    seed = checks.seed(request.seed)
    watcher = ProgramWatcher(loops, request.table, request.step, request.finish, seed)
    script = Script(file, watcher, as_main=not request.name)
    with seeded(None, seed):
        script.run(request.finish)
    return script


def _check_file(script: Script, request: Request) -> HomeworkCheck:
    """The runs that the file made itself, or else the learners that it only defines."""
    troubles, parameters = script.troubles, request.parameters
    stated = {name: parameters[name] for name in STATED if name in parameters}
    rules = Sum21(**{rule: parameters[rule] for rule in RULES if rule in parameters})
    found = results(script.watcher, request.method, stated, rules)
    if found.runs:
        checks.known_names(parameters, [*SETTINGS, *RULES])
        found.notes.extend(f"In {script.file.name}, {trouble}." for trouble in troubles[:1])
        found.notes.extend(
            f"The statement at {where} did not reach its end, so any training later in it was "
            "not checked. With --finish the check cuts nothing short."
            for where in script.unfinished[:1]
        )
        return found
    called, refusals = [], []
    for learner in _learners_in(script.module, request.method):
        try:
            called.append(_check_one(learner, script.module, request))
        except InputError as error:  # It may be a helper that only looks like a learner.
            refusals.append(str(error))
    verdicts = [each for each in called if each.verdict != UNCHECKED]
    # A name such as q_learning is no helper's, so the reason for no verdict is worth giving.
    named = [each for each in called if hinted(each.statement.partition(":")[0]) and not troubles]
    if checked := verdicts or named:
        return HomeworkCheck(checked)
    runs = script.watcher.runs.values()
    steps = sum(run.steps for run in runs)
    if reasons := troubles or found.notes:
        why = reasons[0]
    elif parameters and refusals and not called:
        why = refusals[0]
    elif steps and all(run.met_no_reward for run in runs):
        why = f"it met no reward in the {steps:,} steps that were watched"
    elif steps:
        why = f"no table changed in {steps:,} steps. Name the table's variable with --table"
    else:
        why = "no step of a game was seen. Name the function that plays one step with --step"
    return request.unchecked(why)


def _learners_in(module: ModuleType, method: str | None) -> list[Any]:
    """The functions, classes and rules that a file defines for someone else to call."""
    found = []
    for name, value in vars(module).items():
        is_code = inspect.isfunction(value) or inspect.isclass(value)
        is_rule = isinstance(value, Method) and not value.ours
        is_own = is_rule or (is_code and value.__module__ == module.__name__)
        if is_own and not name.startswith("_"):
            with suppress(InputError):
                found.append(find_method(value))
    return [each for each in found if method in hinted(each.name)[:1]] or found


def _check_one(learner: Any, module: ModuleType, request: Request) -> MethodCheck:
    """Options that the learner does not take are the game's."""
    method, others = request.method, dict(request.parameters)
    known = ["gamma"] if method in PLANNERS else [*SETTINGS, *find_method(learner).parameters]
    own = {name: others.pop(name) for name in known if name in others}
    game = None
    if request.env or others:
        game = find_game(request.env, **others)
    elif "env" in vars(module):  # It was written for the environment that its file makes.
        with suppress(InputError):
            game = find_game(module.env)
    return check_method(learner, method, game=game, seed=request.seed, table=request.table, **own)


if __name__ == "__main__":
    main()
