"""Lets the notebooks of one report, and its next build, share their training runs."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np

from sum21lib.files import replacing
from sum21lib.mdp import Floats
from sum21lib.sources import fingerprint

FOLDER = "SUM21_RUNS"
"""The environment variable by which a build names the folder to its kernels."""


def reuse(key: object, make: Callable[[], dict[str, Floats]]) -> dict[str, Floats]:
    """The arrays stored under `repr(key)`, made now if need be. A key of None stores nothing."""
    if key is None or FOLDER not in os.environ:
        return make()
    from filelock import FileLock

    name = repr((key, fingerprint("sum21lib.training"), np.__version__))
    path = Path(os.environ[FOLDER], hashlib.sha256(name.encode()).hexdigest()[:32] + ".npz")
    with FileLock(path.with_suffix(".lock")):
        if path.exists():
            path.touch()  # The build keeps what it has used.
            with np.load(path) as stored:
                return dict(stored)
        arrays = make()
        with replacing(path) as draft:
            np.savez(draft, allow_pickle=False, **arrays)
        return arrays
