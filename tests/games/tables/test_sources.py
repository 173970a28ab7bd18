"""What students' own programs keep: dictionaries, padded and flat arrays, bundles, printed text."""

import json
import re
from collections import defaultdict, namedtuple
from dataclasses import dataclass
from enum import Enum
from itertools import permutations, product
from math import factorial
from pprint import pformat

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from sum21lib import InputError, Sum21, grade, grade_folder, solve, train

BEST = solve(Sum21())
Q, POLICY = BEST.q.round(6), BEST.policy
LETTERS = np.array(["S", "H"])[POLICY]
CELLS = [(d + 1, p + 1, *Q[d, p].tolist()) for d, p in np.ndindex(10, 21)]
Action = Enum("Action", {"HIT": 0, "STICK": 1})
Pair = namedtuple("Pair", "player dealer")


@dataclass(frozen=True)
class State:
    dealer: int
    player: int
    done: bool = False


def by_action(key, names=(0, 1)):
    return {key(d, p, a): x for d, p, *pair in CELLS for a, x in zip(names, pair, strict=True)}


def nested(values):
    return {d + 1: {p + 1: values[d, p].tolist() for p in range(21)} for d in range(10)}


DICTIONARIES = {
    "pairs": {(d, p): [s, h] for d, p, s, h in CELLS},
    "arrays": defaultdict(lambda: np.zeros(2), {(d, p): np.array(x) for d, p, *x in CELLS}),
    "triples": by_action(lambda d, p, a: (d, p, a)),
    "state and action": by_action(lambda d, p, a: ((d, p), a), ("stick", "hit")),
    "action first": by_action(lambda d, p, a: (a, p, d)),
    "enums": by_action(lambda d, p, a: (Pair(p, d), a), (Action.STICK, Action.HIT)),
    "numpy": {(np.int64(d), np.int64(p)): [np.float64(s), np.float64(h)] for d, p, s, h in CELLS},
    "names": {(d, p): {"hit": h, "stick": s} for d, p, s, h in CELLS},
    "actions": {(d, p): int(h > s) for d, p, s, h in CELLS},
    "words": {(p, d): "Hit" if h > s else "Stand" for d, p, s, h in CELLS},
    "from 0": {(d - 1, p - 1): [s, h] for d, p, s, h in CELLS},
    "nested": nested(Q),
    "nested actions": nested(LETTERS),
    "rows": dict(enumerate(POLICY.tolist(), 1)),
    "joined": {f"{d}_{p}": [s, h] for d, p, s, h in CELLS},
    "ends": {(d, p): [s, h] for d, p, s, h in CELLS}
    | dict.fromkeys([(3, 25), (19, -2), "terminal", None], (0, 0)),
    "with counts": {
        str([d, p]): {"count": 9, "actions": {"1": {"count": 4, "value": h}, "0": {"value": s}}}
        for d, p, s, h in CELLS
    },
    "by action": {"hit": Q[..., 1].tolist(), "stick": Q[..., 0].tolist()},
}


def is_the_optimum(source, **options):
    result = grade(source, hit_is=1, **options)
    return result.wrong_cells == 0 and (result.q is None or result.mse < 1e-8)


@pytest.mark.parametrize("name", DICTIONARIES)
def test_a_dictionary_as_it_is_printed_or_saved_as_json(tmp_path, name):
    table = DICTIONARIES[name]
    assert is_the_optimum(table)
    keyed = {str(key): value for key, value in table.items()}
    for text in (f"Learned Q: {table}", pformat(table), json.dumps({"Q": keyed}, default=list)):
        (tmp_path / "q.txt").write_text(text)
        assert is_the_optimum(tmp_path / "q.txt"), text[:200]


def test_states_of_the_students_own_class():
    assert is_the_optimum({State(d, p): {Action.HIT: h, Action.STICK: s} for d, p, s, h in CELLS})


def test_cells_that_were_never_visited_are_counted():
    table = defaultdict(list, {(d, p): [s, h] for d, p, s, h in CELLS if p < 20})
    result = grade(table, hit_is=1)
    assert result.notes == ["20 of 210 cells were never visited, and count as stick"]
    assert (result.wrong_cells, len(table)) == (0, 190)


def lines(form):
    return "\n".join(
        form.format(d=d, p=p, s=s, h=h, a=LETTERS[d - 1, p - 1]) for d, p, s, h in CELLS
    )


def blocks(array, caption):
    rows = ("\n".join(" ".join(map(str, row)) for row in block) for block in array)
    return "\n".join(f"{caption.format(n)}\n{text}" for n, text in enumerate(rows, 1))


FRAME = pd.DataFrame(CELLS, columns=["dealer", "player", "stick", "hit"])
GRID = pd.DataFrame(LETTERS, range(1, 11), range(1, 22))
TEXTS = {
    "print": f"Policy after [10] runs:\n{POLICY}\nmean reward 0.05",
    "floats": str(POLICY.T.astype(float)),
    "letters": str(LETTERS),
    "repr": "Q = " + repr(Q.astype(np.float32)),
    "padded": str(np.pad(Q, [(1, 0), (1, 0), (0, 0)])),
    "two arrays": f"Q(hit):\n{Q[..., 1]}\nQ(stick):\n{Q[..., 0]}",
    "tensor": f"tensor({Q.tolist()}, device='cuda:0')",
    "rows": "\n".join(map(str, POLICY.tolist())),
    "runs": "\n".join(map("".join, LETTERS)),
    "labelled rows": "\n".join(f"Dealer {d}: {' '.join(x)}" for d, x in enumerate(LETTERS, 1)),
    "by card": blocks(Q, "# card {}"),
    "by sum": blocks(Q.swapaxes(0, 1), ""),
    "by action": blocks(np.moveaxis(Q, 2, 0), ""),
    "captions": "\n".join(f"# Q[:, :, {a}]\n{blocks([Q[..., a]], '')}" for a in (1, 0)),
    "one column": "\n".join(map(str, Q.ravel(order="F"))),
    "one row": ",".join(map(str, Q.ravel())),
    "wide": blocks([Q.reshape(10, 42)], ""),
    "items": lines("({d}, {p}): [{s}, {h}]"),
    "typeset": lines("({d}, {p}): [{s}, {h}]").replace("-0.", "−."),
    "titles with commas": "Sarsa, run 1\nMonday, late\ndealer;player;action;value\n"
    + lines("{d};{p};{a};{s}").replace(".", ","),
    "noted": "dealer,player,hit,stick,note\n" + lines("{d},{p},{h},{s},by=me"),
    "sentences": "My results\n" + lines("Dealer's card {d}, player sum {p} -> {a}"),
    "named values": lines("dealer={d} player={p} Q_hit={h} Q_stick={s}"),
    "flat frame": pd.DataFrame(Q.reshape(-1, 2)).to_csv(),
    "flat named": FRAME[["hit", "stick"]].to_csv(index=False),
    "padded frame": pd.DataFrame(np.pad(POLICY, [(0, 1), (0, 1)])).to_csv(),
    "series": pd.Series({(d, p): [s, h] for d, p, s, h in CELLS}).to_csv(),
    "tuples": "state,q\n" + lines('"({d}, {p})","[{s}, {h}]"'),
    "printed frame": GRID.to_string(),
    "latex": "\\begin{tabular}\n" + "".join(" & ".join(x) + " \\\\\n" for x in LETTERS),
    "records": FRAME.to_json(orient="records"),
    "columns": FRAME.to_json(),
    "grid json": GRID.to_json(),
    "listed json": json.dumps(CELLS),
    "bundle": json.dumps({"episodes": 9, "results": {"Q_table": Q.tolist(), "mse": [0.3, 0.2]}}),
    "legend": json.dumps({"actions": ["hit", "stick"], "Q": Q[..., ::-1].tolist()}),
    "chances": json.dumps((0.05 + 0.9 * np.eye(2)[POLICY]).tolist()),
}


@pytest.mark.parametrize("name", TEXTS)
def test_text(tmp_path, name):
    (tmp_path / "table.txt").write_text(TEXTS[name])
    assert is_the_optimum(tmp_path / "table.txt")


@pytest.mark.parametrize(
    "save", [np.savez, np.savez_compressed, lambda path, **x: savemat(path, x, appendmat=False)]
)
def test_a_bundle_of_arrays(tmp_path, save):
    visits = np.arange(420.0).reshape(Q.shape)
    others = {"N": visits, "tally": visits, "E": 0 * Q, "V": Q.max(-1), "curve": np.ones(500) / 3}
    save(tmp_path / "one.npz", Q=Q, policy=POLICY, episodes=10, **others)
    assert is_the_optimum(tmp_path / "one.npz")
    save(tmp_path / "two.npz", q_mc=Q, q_sarsa=-Q, **others)
    rows = grade_folder(tmp_path / "two.npz", hit_is=1)
    assert [(x["method"], x["wrong_cells"]) for x in rows] == [("monte-carlo", 0), ("sarsa", 210)]


@pytest.mark.parametrize("fill", [0, np.nan])
@pytest.mark.parametrize(
    "widths",
    [[(0, 1), (0, 1)], [(1, 0), (0, 1)], [(1, 1), (1, 1)], [(0, 0), (10, 10)], [(1, 0), (1, 10)]],
)
def test_padding_that_shows_is_found(widths, fill):
    assert is_the_optimum(np.pad(Q, [*widths, (0, 0)], constant_values=fill).swapaxes(0, 1))
    assert is_the_optimum(np.pad(POLICY, widths, constant_values=-1))


def test_padding_that_does_not_show_is_asked_about():
    for padding, widths in (("start", (1, 0)), ("end", (0, 1))):
        assert is_the_optimum(np.pad(POLICY, widths))
        table = np.pad(POLICY, [(0, 0), widths])
        with pytest.raises(InputError, match="--padding"):
            grade(table, hit_is=1)
        assert is_the_optimum(table, padding=padding)


def layouts_of(table):
    """With each padding, and its axes in each order."""
    for widths, order in product(((0, 0), (1, 0), (0, 1)), permutations(range(table.ndim))):
        yield np.pad(table, [widths, widths, (0, 0)][: table.ndim]).transpose(order)


def test_well_learned_values_are_read_in_any_layout():
    q = train(Sum21(), "td0", episodes=100_000, schedule="textbook").q
    for array in layouts_of(q):
        assert (grade(array, hit_is=1).q == q).all()
        assert (grade(array.ravel(), hit_is=1).q == q).all()


@pytest.mark.parametrize(("episodes", "kind"), [(300, "q"), (300, "policy"), (100_000, "policy")])
def test_a_table_that_shows_little_is_read_rightly_or_asked_about(episodes, kind):
    table = getattr(train(Sum21(), "td0", episodes=episodes, schedule="textbook"), kind)
    read = 0
    for array in layouts_of(table):
        for source in (array, array.ravel()):
            try:
                result = grade(source, hit_is=1)
            except InputError as error:
                assert re.search("does not show (where its padding|the order)", str(error))
                assert source.shape not in permutations(table.shape)
            else:
                assert (getattr(result, kind) == table).all()
                read += 1
    assert read > factorial(table.ndim)  # Some padded or flat ones are clear enough, too.


def test_a_matlab_struct(tmp_path):
    agent = {"note": "mine", "Q": Q.T.astype(np.float32), "cells": np.array([1, "a"], object)}
    savemat(tmp_path / "a.mat", {"agent": agent, "hits": POLICY > 0}, do_compression=True)
    assert is_the_optimum(tmp_path / "a.mat")


def test_values_that_no_right_learner_has():
    result = grade(2 * Q, hit_is=1)
    assert result.wrong_cells == 0
    assert "outside −1 to 1" in result.notes[0]


def test_grids_under_captions_and_a_file_for_each_action(tmp_path):
    (tmp_path / "all.csv").write_text(
        f"TD(0)\n{GRID.to_csv()}\nQ-learning\n{GRID.replace('H', 'S').to_csv()}"
    )
    for action, name in enumerate(("stick", "hit")):
        np.savetxt(tmp_path / f"mc_{name}.txt", Q[..., action])
    found = [(row["method"], row["wrong_cells"]) for row in grade_folder(tmp_path)]
    assert found == [("td0", 0), ("q-learning", 57), ("monte-carlo", 0)]


def test_rows_of_zeros_for_bust_hands(tmp_path):
    rows = [f"{d + 1},{p + 1},{Q[d, p, 0]},{Q[d, p, 1]}" for d, p in np.ndindex(10, 21)]
    path = tmp_path / "q.csv"
    lines = ["dealer,player,stick,hit", "3,25,0.0,0.0", *rows, "4,-2,0,0", "19,12,0,0"]
    path.write_text("\n".join(lines), encoding="utf-8")
    assert is_the_optimum(path)
    path.write_text("\n".join([*lines, "3,22,0.5,0.5"]), encoding="utf-8")
    with pytest.raises(InputError, match="is outside a game"):
        grade(path)
