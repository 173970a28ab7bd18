"""A file that cannot be read as it was meant is refused, with the cause."""

import contextlib
import pickle
import struct
import sys
import zipfile
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook
from scipy.io import savemat

from sum21lib import InputError, Sum21, grade, solve
from sum21lib.games.tables.writing import strategy_csv

BEST = solve(Sum21())
GRID = strategy_csv(BEST.policy)
LIST = "dealer,player,action\n" + "".join(
    f"{d + 1},{p + 1},{'SH'[hits]}\n" for (d, p), hits in np.ndenumerate(BEST.policy)
)


def npy(array):
    buffer = BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def xlsx(*policies):
    buffer = BytesIO()
    with pd.ExcelWriter(buffer) as book:
        for number, policy in enumerate(policies):
            pd.DataFrame(np.array(["S", "H"])[policy]).to_excel(book, sheet_name=f"try {number}")
    return buffer.getvalue()


def zipped(files):
    with zipfile.ZipFile(buffer := BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def mat(array, compressed=True):
    savemat(buffer := BytesIO(), {"Q": array}, do_compression=compressed)
    return b"MATLAB 5.0".ljust(116) + buffer.getvalue()[116:]  # Without the date.


def far_cell():
    book = Workbook()
    book.active["A1"] = book.active["CAA40000"] = 1
    book.save(buffer := BytesIO())
    return buffer.getvalue()


FAULTS = {
    "missing cell: dealer 3, sum 12$": LIST.replace("3,12,H\n", ""),
    "missing cell: dealer 2, sum 1$": GRID.replace("\n2,S", "\n2,"),
    "missing cell: dealer 10, sum 1; .* and 18 more": GRID[: GRID.index("\n10,")],
    "line 212: dealer 1, sum 2 is repeated, first on line 3": LIST + "1,2,H\n",
    "line 1: expected a card or a sum as a label, not 'x'": GRID.replace(",7,", ",x,"),
    "dealer 1, sum 7 is repeated": GRID.replace(",8,", ",7,"),
    "line 5: dealer 4, sum 1 holds 'D'": GRID.replace("\n4,S", "\n4,D"),
    "dealer 4, sum 1 holds '1'": GRID.replace("\n4,S", "\n4,1"),
    "dealer 1, sum 22 is outside": strategy_csv(solve(Sum21(bust_above=22)).policy),
    "holds '2'": GRID.replace("S", "1").replace("H", "2"),
    "Action values need": npy(BEST.q.max(axis=-1)),
    "says both": "1 = hit\n0 = hit\n" + GRID,
    "missing value of action 0: dealer 1, sum 1;": npy(np.full((10, 21, 2), np.nan)),
    "does not show where its padding is": npy(np.pad(BEST.policy, [(0, 0), (0, 1)])),
    "is 11 by 22, and does not show": npy(np.pad(BEST.policy, [(1, 0), (0, 1)])),
    "does not show the order": npy(np.random.default_rng(0).normal(size=(210, 2))),
    r"not \(209, 2\)": npy(BEST.q.reshape(210, 2)[1:]),
    r"holds '\(0.1\)', which is not": LIST.replace("action", "hit,stick")
    .replace("S", "(0.1),0")
    .replace("H", "0,(0.1)"),
    "these are counts": npy(np.arange(420).reshape(10, 21, 2)),
    "has gaps": np.array2string(np.tile(BEST.q, 4), threshold=10, edgeitems=4),
    "this is a PDF": b"%PDF-1.7" + bytes(2_000_000),
    "this is a zip of other files": zipped({"a.csv": GRID}),
    "MAT file is damaged": mat(BEST.q)[:900],
    # SciPy crashes on this one.
    "this MAT file is damaged or cut short": mat(BEST.q, False).replace(
        b"\x09\0\0\0", b"\xf0\0\0\0"
    ),
    "unzips to more": mat(np.zeros(10**6)),
    "the limit is row 9,999": far_cell(),
    "pickles are refused, because": pickle.dumps(BEST.q),
    "pickles are refused, and": npy(np.array([{}], dtype=object)),
    "cut short": npy(BEST.q)[:900],
    "zip file is damaged": xlsx(BEST.policy)[:900],
    "tables 'try 0', 'try 1' differ": xlsx(BEST.policy, 1 - BEST.policy),
    "'try 1': .*missing": xlsx(BEST.policy, BEST.policy[:, :-2]),
    "not UTF-8": GRID.encode("utf-16"),
    "save it again as UTF-8": ("Zoë’s strategy\n" + GRID).encode("cp1252"),
    "empty": "\n,,\n",
    "found no grid": "Dear marker,\nsee the notebook.\n",
    "brackets do not match": "[" * 100_000,
    "but no table": '{"regret": 0}',
    "no columns dealer and player": "0," * 50_000 + "\n0,0,0,0,0" * 2000,
    "limit is 6,000 rows": "1\n" * 7000,
}


@pytest.mark.parametrize("message", FAULTS)
def test_the_fault_is_named(tmp_path, message):
    content = FAULTS[message]
    (tmp_path / "f").write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(InputError, match=message):
        grade(tmp_path / "f", hit_is=1)


def test_a_square_grid_must_say_which_way_it_lies(tmp_path):
    game = Sum21(max_card=12, bust_above=12, dealer_sticks_at=9)
    grid = strategy_csv(solve(game).policy)
    (tmp_path / "f").write_text(grid.replace("dealer/player", ""))
    with pytest.raises(InputError, match="either way"):
        grade(tmp_path / "f", game)
    (tmp_path / "f").write_text(
        strategy_csv(solve(game).policy.T).replace("dealer/player", "player")
    )
    assert grade(tmp_path / "f", game).wrong_cells == 0


SAMPLES = [
    GRID.encode(),
    LIST.encode(),
    npy(BEST.q),
    xlsx(BEST.policy),
    b'{"policy": [[0, 1]]}',
    str(BEST.q).encode(),
    str(dict(np.ndenumerate(BEST.policy))).encode(),
]
pieces = st.sampled_from([b"", b",", b"\n", b'"', b"hit", b"dealer", b"-1", b"1e999", b"["])


@settings(max_examples=200)
@given(
    st.sampled_from(SAMPLES),
    st.lists(st.tuples(st.floats(0, 1), st.integers(0, 60), pieces | st.binary(max_size=3))),
)
def test_damage_never_crashes(tmp_path_factory, content, edits):
    for where, length, piece in edits:
        start = int(where**3 * len(content))
        content = content[:start] + piece + content[start + length :]
    path = tmp_path_factory.getbasetemp() / "damaged"
    path.write_bytes(content)
    with contextlib.suppress(InputError):
        assert grade(path, hit_is=1).policy.shape == (10, 21)


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is Linux's")
def test_oversized_files_are_refused_under_a_memory_cap(sum21, tmp_path):
    import resource

    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(2**33)
    bomb = {"xl/workbook.xml": "", "xl/sharedStrings.xml": b" " * 20_000_000}
    (tmp_path / "bomb.xlsx").write_bytes(zipped(bomb))
    copies = {"xl/sharedStrings.xml": f"<sst><si>{'a' * 10**6}</si>", "s.xml": "<v>0</v>" * 10**4}
    (tmp_path / "copies.xlsx").write_bytes(zipped(bomb | copies))
    with (tmp_path / "claims.npy").open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**5, 10**5)}
        np.lib.format.write_array_header_1_0(file, header)
    cells = mat(np.array([[1, "a", 2]], object), compressed=False)
    claims = cells.replace(struct.pack("<ii", 1, 3), struct.pack("<ii", 1, 2 * 10**8), 1)
    (tmp_path / "claims.mat").write_bytes(claims)
    (tmp_path / "wide.csv").write_text("1," * 400_000)

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (500_000_000, 500_000_000))

    printed = sum21("grade", tmp_path, cwd=tmp_path, preexec_fn=cap).stdout
    assert "huge.csv: error: the file is larger than the limit" in printed
    assert "bomb.xlsx: error: it unzips to more than the limit" in printed
    assert "copies.xlsx: error: it unzips to more than the limit" in printed
    assert "claims.npy: error: this NPY file is damaged" in printed
    assert "claims.mat: error: this MAT file is damaged" in printed
    assert "wide.csv: error: the limit is" in printed
