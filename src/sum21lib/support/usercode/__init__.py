"""A user's code: loaded from a file, blamed by its line, inspected, and sent to a worker."""

# ruff: noqa: F401
from sum21lib.support.usercode.blaming import blamed, is_users, place, where
from sum21lib.support.usercode.loading import (
    digest,
    is_named_in,
    load,
    loading_once,
    names_code,
    start_job,
)
from sum21lib.support.usercode.references import names_in, nested_code, outer_names, reachable
from sum21lib.support.usercode.sending import by_value
