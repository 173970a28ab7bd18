"""Linear algebra whose last digits do not depend on the number of cores."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock

from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)
_lock = Lock()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, so callers take turns."""
    with _lock, _controller().limit(limits=1, user_api="blas"):
        yield
