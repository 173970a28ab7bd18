"""Any strategy, written in any supported layout, reads back the same."""

import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from sum21lib import InputError, Sum21, grade, solve
from sum21lib.games.tables.writing import strategy_csv

REFERENCE = Path(__file__).parents[2] / "data" / "sum21_optimal_q.csv"
BEST = solve(Sum21())
STATES = [(d, p) for d in range(1, 11) for p in range(1, 22)]

flags = st.booleans()
spellings = st.sampled_from(
    [("S", "H"), ("s", "h"), ("stick", "hit"), ("Stands", "HITS"), (0, 1), (1, 0), (0.0, 1.0)]
)
titles = st.sampled_from([[], ["My strategy"], ["Dealer down", "player across"], ["Easy21", 2024]])


@st.composite
def values(draw, shape=(10, 21)):
    """Action values whose policy is anything from all stick to all hit."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    hits = rng.random(shape) < draw(st.sampled_from([0, 0.02, 0.3, 0.5, 1]))
    stick = rng.uniform(-1, 1, shape).round(6)
    return np.stack([stick, (stick + np.where(hits, 0.25, -0.25)).round(6)], axis=-1)


@st.composite
def grids(draw, cell):
    """The rows of a grid whose entries are `cell(dealer, player)`."""
    labelled = draw(flags)
    cards, sums = list(range(1 - draw(flags), 11)), list(range(1 - draw(flags), 22))
    if labelled:
        cards, sums = cards[:: draw(st.sampled_from([1, -1]))], draw(st.permutations(sums))
    padding = draw(st.sampled_from([cell(1, 1), ""])) if labelled else cell(1, 1)
    rows = [[cell(d, p) if d and p else padding for p in sums] for d in cards]
    if labelled:
        corner = draw(st.sampled_from(["", "sum", 0]))
        rows = [[corner, *sums], *([d, *row] for d, row in zip(cards, rows, strict=True))]
    return [list(row) for row in zip(*rows, strict=True)] if draw(flags) else rows


@st.composite
def lists(draw, names, cells):
    """A header, then the rows `cells(dealer, player)` for each state, in any order."""
    states = STATES + [(d, 0) for d in range(1, 11)] * draw(flags)
    rows = [[d, p, *rest] for d, p in states for rest in cells(d, p or 1)]
    np.random.default_rng(draw(st.integers(0, 3))).shuffle(rows)
    pair = draw(st.sampled_from([("dealer", "player"), ("Dealer’s card", "SUM"), None]))
    if pair is None:
        order = [*draw(st.permutations([0, 1])), *range(2, 2 + len(names))]
    else:
        rows, order = [[*pair, *names], *rows], draw(st.permutations(range(2 + len(names))))
    return [[row[column] for column in order] for row in rows]


def save(data, rows, folder):
    """As a spreadsheet or a script might."""
    title = data.draw(titles)
    rows = [title, *[[]] * data.draw(flags), *rows[:5], *[[]] * data.draw(flags), *rows[5:], []]
    if data.draw(st.integers(0, 4)) == 0:
        book, margin = Workbook(), [None] * data.draw(flags)
        for row in rows:
            book.active.append([*margin, *row])
        book.save(folder / "table.xlsx")
        return folder / "table.xlsx"
    separator = data.draw(st.sampled_from(",;\t"))
    if separator != "," and data.draw(flags):
        rows = [[str(cell).replace(".", ",") for cell in row] for row in rows]
    encoding = data.draw(st.sampled_from(["utf-8", "utf-8-sig"]))
    ending = data.draw(st.sampled_from(["\n", "\r\n"]))
    with (folder / "table.csv").open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=separator, lineterminator=ending).writerows(rows)
    return folder / "table.csv"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("layouts")


@settings(max_examples=80)
@given(st.data(), values(), spellings, flags)
def test_a_strategy_reads_back(folder, data, q, spelling, as_grid):
    policy = q.argmax(axis=-1)

    def cell(d, p):
        return spelling[policy[d - 1, p - 1]]

    layout = grids(cell) if as_grid else lists(["Action"], lambda d, p: [[cell(d, p)]])
    path = save(data, data.draw(layout), folder)
    hit_is = None if isinstance(spelling[1], str) else int(spelling[1])
    assert (grade(path, hit_is=hit_is, padding="start").policy == policy).all()
    if hit_is is not None:
        with pytest.raises(InputError, match="--hit-is"):
            grade(path, padding="start")


@settings(max_examples=50)
@given(st.data(), values(), st.sampled_from(["columns", "rows", "numbered", "stacked"]))
def test_values_read_back(folder, data, q, layout):
    def pair(d, p):
        return q[d - 1, p - 1].tolist()

    if layout == "stacked":
        stick, hit = (data.draw(grids(lambda d, p, a=a: pair(d, p)[a])) for a in (0, 1))
        rows = [["Q(hit)"], *hit, [], ["Stick"], *stick]
    elif layout == "columns":
        rows = data.draw(lists(["Q_stick", "Q_hit"], lambda d, p: [pair(d, p)]))
    else:
        names = ("stick", "hit") if layout == "rows" else (0, 1)
        rows = data.draw(lists(["action", "q"], lambda d, p: zip(names, pair(d, p), strict=True)))
    assert (grade(save(data, rows, folder), hit_is=1).q == q).all()


@given(values(), st.permutations([0, 1, 2]), flags, flags, st.integers(0, 1), flags)
def test_an_array_reads_back(folder, q, axes, pad_cards, pad_sums, hit_is, only_policy):
    array = np.pad(q if hit_is else q[..., ::-1], [(pad_cards, 0), (pad_sums, 0), (0, 0)])
    array = (
        array.argmax(-1).transpose(np.argsort(axes[:2])) if only_policy else array.transpose(axes)
    )
    np.save(folder / "table.npy", array)
    assert (
        grade(folder / "table.npy", hit_is=hit_is, padding="start").policy == q.argmax(-1)
    ).all()
    with pytest.raises(InputError, match="--hit-is"):
        grade(folder / "table.npy", padding="start")


@given(st.data(), st.integers(1, 6), st.integers(0, 4), flags)
def test_our_files_read_back_for_small_and_square_games(folder, data, max_card, more, as_json):
    game = Sum21(max_card, 0.25, max_card + more, 1)
    q = data.draw(values((max_card, max_card + more)))
    policy = q.argmax(axis=-1)
    content = vars(game) | {"policy": policy.tolist(), "q": q.tolist()}
    (folder / "ours").write_text(json.dumps(content) if as_json else strategy_csv(policy))
    assert (grade(folder / "ours", None if as_json else game).policy == policy).all()


def test_the_reference_values_are_optimal():
    result = grade(REFERENCE)
    assert (result.regret, result.wrong_cells, result.likely_rule) == (0, 0, None)
    assert result.expected_return == pytest.approx(0.063076064067, abs=1e-11)
    assert result.mse < 1e-20


@pytest.mark.parametrize(
    "write",
    [
        lambda path: pd.DataFrame(BEST.policy).to_csv(path),
        lambda path: pd.DataFrame(BEST.policy.T).to_csv(path, index=False),
        lambda path: pd.DataFrame(BEST.policy, range(1, 11)).to_csv(path, header=False),
        lambda path: pd.DataFrame(BEST.policy > 0, range(1, 11), range(1, 22)).to_csv(path),
        lambda path: pd.read_csv(REFERENCE).assign(n_hit=7, n_stick=9).to_csv(path),
        lambda path: pd.DataFrame(BEST.q[..., ::-1].reshape(-1, 2), STATES, ["hit", "S"]).to_csv(
            path
        ),
        lambda path: np.savetxt(path, BEST.policy),
        lambda path: path.write_text(json.dumps(BEST.q.tolist())),
    ],
)
def test_what_pandas_and_numpy_write(tmp_path, write):
    write(tmp_path / "table.txt")
    assert grade(tmp_path / "table.txt", hit_is=1).wrong_cells == 0


@pytest.mark.parametrize("header", ["dealer,player,hit,stick\n,,units,units", "x,y,hit,stick"])
def test_named_actions_come_before_hit_is(tmp_path, header):
    rows = [f"{d},{p},{BEST.q[d - 1, p - 1, 1]},{BEST.q[d - 1, p - 1, 0]}" for d, p in STATES]
    (tmp_path / "a.csv").write_text("\n".join([header, *rows]))
    assert (grade(tmp_path / "a.csv", hit_is=1).q == BEST.q).all()


def test_a_data_frame_is_read_by_its_labels():
    frame = pd.DataFrame(BEST.policy, range(1, 11), range(1, 22)).T[::-1]
    assert grade(frame, hit_is=1).wrong_cells == grade(pd.read_csv(REFERENCE)).wrong_cells == 0


def test_json_as_powershell_redirects_it(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(BEST.policy.tolist()), encoding="utf-16")
    assert grade(tmp_path / "a.json", hit_is=1).wrong_cells == 0


def test_a_sheet_for_each_action_and_a_sheet_of_notes(tmp_path):
    with pd.ExcelWriter(tmp_path / "q.xlsx") as book:
        pd.DataFrame({"by": ["a student"]}).to_excel(book, sheet_name="Notes")
        for name, action in (("Hit", 1), ("Q stick", 0)):
            grid = pd.DataFrame(BEST.q[..., action], range(1, 11), range(1, 22))
            grid.to_excel(book, sheet_name=name)
    assert grade(tmp_path / "q.xlsx").q == pytest.approx(BEST.q)


@pytest.mark.parametrize(
    ("title", "heading", "hit"),
    [
        ("1 = hit", "action", 1),
        ("0: hit; 1: stick", "action", 0),
        ("Stick=1", "policy", 0),
        ("1 hits and 0 sticks", "a", 1),
        ("", "action (0=hit)", 0),
        ("", "hit", 1),
        ("", "stick?", 0),
    ],
)
def test_what_the_file_says_of_its_numbers_comes_first(tmp_path, title, heading, hit):
    rows = [f"{d},{p},{int(BEST.policy[d - 1, p - 1] == hit)}" for d, p in STATES]
    (tmp_path / "a.csv").write_text("\n".join([title, f"dealer,player,{heading}", *rows]))
    for hit_is in (None, 0, 1):
        assert grade(tmp_path / "a.csv", hit_is=hit_is).wrong_cells == 0
