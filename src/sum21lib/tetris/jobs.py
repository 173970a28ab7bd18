"""The files of a search or a training run: the agent so far, and a checkpoint to resume from."""

from contextlib import suppress
from dataclasses import asdict, replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from sum21lib.errors import InputError
from sum21lib.tetris.agents import Agent
from sum21lib.tetris.game import Setup
from sum21lib.tetris.storage import DAMAGE, Arrays, read_agent, read_file, save_agent, write_archive

Made = TypeVar("Made", bound=Agent)

FORMAT, VERSION = "sum21-tetris-checkpoint", 1


class Job:
    """With no `out`, nothing is read or written."""

    def __init__(
        self,
        verb: str,
        setup: Setup,
        settings: dict[str, Any],
        out: str | PathLike[str] | None,
        force: bool,
    ) -> None:
        options = [
            f"--{name.replace('_', '-')}" + ("" if value is True else f" {_typed(value)}")
            for name, value in (asdict(setup) | settings).items()
            if value is not False
        ]
        self.command = " ".join(["sum21 tetris", verb, *options])
        self.origin: dict[str, Any] = {
            "name": "agent" if out is None else str(out),
            "setup": setup,
            "settings": settings,
            "command": self.command,
        }
        """Keywords for the agent that is made."""
        self.out = None if out is None else Path(out).expanduser()
        self.force = force
        if self.out and self.out.is_dir():
            raise InputError(f"{self.out} is a folder; give the name of a file")
        found = self._own_agent()
        self.result = None if found is None or found.unfinished else found
        """The agent, if the same command has already run to its end."""

    def resume(self, arrays: Arrays) -> dict[str, Any] | None:
        """Fill `arrays` from the checkpoint and return its notes, if there is one."""
        if not self.out or not (path := _checkpoint(self.out)).exists():
            return None
        try:
            header, stored = read_file(path)
            if (header["format"], header["version"]) != (FORMAT, VERSION):
                raise InputError("it has another format")
            if header["command"] != self.command:
                raise InputError(f"it belongs to `{header['command']}`")
            if _layout(stored) != _layout(arrays):
                raise InputError("its arrays do not fit")
            notes = dict(header["notes"])
        except DAMAGE as error:
            if self.force:
                return None
            raise InputError(f"cannot resume from {path}: {error}; --force starts anew") from None
        for name, array in arrays.items():
            array[...] = stored[name]
        return notes

    def save(self, agent: Agent, arrays: Arrays, notes: dict[str, Any]) -> None:
        if self.out:
            self._own_agent()
            header = {"format": FORMAT, "version": VERSION, "command": self.command, "notes": notes}
            write_archive(_checkpoint(self.out), header, arrays)
            save_agent(replace(agent, unfinished=True), self.out)

    def finish(self, agent: Made) -> Made:
        if self.out:
            self._own_agent()
            save_agent(agent, self.out)
            _checkpoint(self.out).unlink(missing_ok=True)
        return agent

    def _own_agent(self) -> Agent | None:
        """The agent that this very command left in `out`. Anything else there is refused."""
        if self.force or not self.out or not self.out.exists():
            return None
        with suppress(InputError):
            if (agent := read_agent(self.out, self.origin["name"])).command == self.command:
                return agent
        raise InputError(
            f"{self.out} exists and was not made with these settings; "
            "choose another name, or replace it with --force"
        )


def _checkpoint(out: Path) -> Path:
    return out.with_name(f"{out.name}.checkpoint")


def _layout(arrays: Arrays) -> dict[str, Any]:
    return {name: (array.shape, array.dtype) for name, array in arrays.items()}


def _typed(value: Any) -> str:
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)
