"""Compiled code on disk."""

import os
import subprocess
import sys


def test_a_damaged_cache_is_made_again_and_other_versions_go(tmp_path):
    (tmp_path / "kernels.py").write_text(
        "from sum21lib.support.compiled import kernel\nprint(kernel(lambda x: x + 1)(1))"
    )
    old = tmp_path / "compiled" / "0123456789abcdef"
    old.mkdir(parents=True)

    def run():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        return subprocess.check_output([sys.executable, tmp_path / "kernels.py"], env=environment)

    assert (run().strip(), old.exists()) == (b"2", False)
    for kind in ("nbc", "nbi"):
        [file] = tmp_path.rglob(f"*.{kind}")
        data = bytearray(file.read_bytes())
        data[300:400] = bytes(100)
        file.write_bytes(data)
        assert run().strip() == b"2"
        assert file.read_bytes() != data
