"""The errors that users see as one plain message."""


class Sum21Error(Exception):
    """A job could not be finished. The command exits with status 1."""

    def _render_traceback_(self) -> list[str]:
        """IPython's hook: show the message alone in a notebook."""
        return [f"{type(self).__name__}: {self}"]


class InputError(Sum21Error, ValueError):
    """A parameter or a file is at fault. The command exits with status 2."""
