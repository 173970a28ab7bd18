"""Read a MAT file with SciPy, which runs no code from it.

SciPy's reader can crash on a damaged file, and that would stop the marking of a whole class. So
this module is run as a program, which takes the file as its input and prints JSON.
"""

import json
import os
import struct
import subprocess
import sys
import zlib
from io import BytesIO
from typing import Any

HEADER, COMPRESSED = 128, 15
SECONDS, MEMORY = 30, 500_000_000


def unzipped_size(data: bytes, limit: int) -> int:
    """Counted only until it passes the limit. Each variable follows its type and its length."""
    place, size = HEADER, 0
    while place < len(data) and size <= limit:
        kind, length = struct.unpack_from("<II", data, place)
        content, place = data[place + 8 : place + 8 + length], place + 8 + length
        if kind == COMPRESSED:
            size += len(zlib.decompressobj().decompress(content, limit + 1))
    return size


def variables(data: bytes) -> dict[str, Any]:
    """Arrays come as lists, and structs as dictionaries."""
    command = [sys.executable, "-P", "-m", __name__]
    env = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # Each thread would count against MEMORY.
    done = subprocess.run(command, input=data, capture_output=True, env=env, timeout=SECONDS)
    done.check_returncode()
    return json.loads(done.stdout)


def main() -> None:
    from scipy.io import loadmat

    if sys.platform == "linux":  # SciPy allocates whatever size a file claims.
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    found = loadmat(BytesIO(sys.stdin.buffer.read()), simplify_cells=True, chars_as_strings=False)
    named = {name: value for name, value in found.items() if not name.startswith("__")}
    print(json.dumps(named, default=lambda x: x.tolist() if hasattr(x, "tolist") else None))


if __name__ == "__main__":
    main()
