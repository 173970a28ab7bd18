"""The modules that lie beside a user's file, kept apart from those of every other folder.

`sys.modules` has room for one `helper`, and never reads it again. So a file that we load gets an
`__import__` of its own, which serves it whenever and on whichever thread it imports.
"""

import builtins
import linecache
import sys
from collections.abc import Iterable, Sequence
from importlib.machinery import (
    EXTENSION_SUFFIXES,
    ExtensionFileLoader,
    FileFinder,
    ModuleSpec,
    PathFinder,
    SourceFileLoader,
)
from importlib.util import module_from_spec, resolve_name
from pathlib import Path
from threading import RLock
from traceback import walk_stack
from types import ModuleType
from typing import Any

_LOADERS = (ExtensionFileLoader, EXTENSION_SUFFIXES), (SourceFileLoader, [".py"])
_NEVER_HIDDEN = {*sys.stdlib_module_names, __name__.partition(".")[0]}


class Neighbours:
    """One folder's modules, each run once from its source as it is at that moment."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.modules: dict[str, ModuleType] = {}
        self.builtins = vars(builtins) | {"__import__": self}
        self._found: dict[str, bool] = {}
        self._lock = RLock()

    @staticmethod
    def of(names: dict[str, Any]) -> "Neighbours | None":
        """Those of the module that has these globals, if we loaded it."""
        known = names.get("__builtins__")
        importer = known.get("__import__") if isinstance(known, dict) else None
        return importer if isinstance(importer, Neighbours) else None

    def run(self, module: ModuleType, source: bytes) -> None:
        file = str(module.__file__)
        vars(module)["__builtins__"] = self.builtins
        linecache.checkcache(file)
        exec(compile(source, file, "exec", dont_inherit=True), vars(module))

    def __call__(
        self,
        name: str,
        globals: Any = None,
        locals: Any = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        if level:
            name = resolve_name("." * level + name, globals.get("__package__"))
        top = name.partition(".")[0]
        if not self._has(top):
            return builtins.__import__(name, globals, locals, fromlist)
        module = self._module(name)
        # Compiled libraries, such as pickle, give this list and then look in `sys.modules`.
        if fromlist == [] and (name not in sys.modules or is_neighbour(sys.modules[name])):
            sys.modules[name] = module
        if not fromlist:
            return self._module(top)
        for each in getattr(module, "__all__", ()) if "*" in fromlist else fromlist:
            if not hasattr(module, each) and self._spec(f"{name}.{each}"):
                self._module(f"{name}.{each}")
        return module

    def offer(self) -> None:
        """Let a library that imports by name find these modules, in place of older ones."""
        for name, module in sys.modules.copy().items():
            if is_neighbour(module) and self._has(name.partition(".")[0]):
                sys.modules.pop(name, None)
        _ByName.latest = self
        if _ByName not in sys.meta_path:
            sys.meta_path.insert(0, _ByName)

    def create_module(self, spec: ModuleSpec) -> None:
        """With `exec_module`, this makes it the loader that `_ByName` names."""

    def exec_module(self, module: ModuleType) -> None:
        top = module.__name__
        sys.modules[top] = self._module(top)
        sys.modules.update({n: m for n, m in self.modules.items() if n.startswith(f"{top}.")})

    def _has(self, name: str) -> bool:
        """As beside a script, a module hides a library of its name, and a mere folder does not."""
        if name not in self._found:
            spec = None if name in _NEVER_HIDDEN else self._spec(name)
            self._found[name] = bool(spec and (spec.origin or not _is_installed(name)))
        return self._found[name]

    def _spec(self, name: str) -> ModuleSpec | None:
        if parent := name.rpartition(".")[0]:
            return _found_in(getattr(self._module(parent), "__path__", ()), name)
        return _found_in([self.folder], name)

    def _module(self, name: str) -> ModuleType:
        with self._lock:
            spec = None if name in self.modules else self._spec(name)
            if name in self.modules:  # Its package may have imported it just now.
                return self.modules[name]
            if spec is None:
                raise ModuleNotFoundError(f"No module named {name!r}", name=name)
            self.modules[name] = module = module_from_spec(spec)
            try:
                self._fill(module, spec)
            except BaseException:
                del self.modules[name]
                raise
            parent, _, last = name.rpartition(".")
            if parent:
                setattr(self.modules[parent], last, module)
            return module

    def _fill(self, module: ModuleType, spec: ModuleSpec) -> None:
        """A dataclass looks for its module in `sys.modules`, so it is there while it runs."""
        vars(module)["__builtins__"] = self.builtins
        before, sys.modules[spec.name] = sys.modules.get(spec.name), module
        try:
            if isinstance(spec.loader, ExtensionFileLoader):
                spec.loader.exec_module(module)
            elif spec.origin:  # Not from __pycache__, which misses two edits in one second.
                self.run(module, Path(spec.origin).read_bytes())
        finally:
            if before is None:
                sys.modules.pop(spec.name, None)
            else:
                sys.modules[spec.name] = before


class _ByName:
    """Gymnasium imports an entry point by its name, as pickle does a class, with no `import`."""

    latest: Neighbours | None = None

    @classmethod
    def find_spec(cls, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if path is not None or target is not None:
            return None
        callers = (Neighbours.of(frame.f_globals) for frame, _ in walk_stack(sys._getframe()))
        caller = next(filter(None, callers), None)
        owner: Any = caller or cls.latest
        if owner._has(name) and (caller or PathFinder.find_spec(name) is None):
            return ModuleSpec(name, owner)
        return None


def _found_in(folders: Iterable[str | Path], name: str) -> ModuleSpec | None:
    specs = (FileFinder(str(folder), *_LOADERS).find_spec(name) for folder in folders)
    return next(filter(None, specs), None)


def is_neighbour(module: object) -> bool:
    # `vars` would wake a lazy module.
    return type(module) is ModuleType and Neighbours.of(vars(module)) is not None


def is_extension(module: ModuleType) -> bool:
    return isinstance(module.__loader__, ExtensionFileLoader)


def _is_installed(name: str) -> bool:
    """Whether Python has a real module of this name, and not just another folder."""
    specs = (each.find_spec(name, None) for each in sys.meta_path if each is not _ByName)
    return any(spec and spec.origin for spec in specs)
