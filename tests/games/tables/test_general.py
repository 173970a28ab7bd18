"""Tables for games other than Sum21."""

import json
import pickle
from collections import defaultdict

import gymnasium
import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook

from sum21lib import Blackjack, InputError, grade, grade_folder, make_game, solve
from sum21lib.cli import main
from sum21lib.games.textbook import RandomWalk
from sum21lib.gym import as_game

LAKE = as_game(gymnasium.make("FrozenLake-v1"))
Q, POLICY = solve(LAKE).q.round(6), solve(LAKE).policy
NAMES = list(LAKE.action_names)
FRAME = pd.DataFrame(Q, columns=NAMES)
PAIRS = pd.DataFrame(Q).stack().rename_axis(["state", "action"]).rename("q")
ARROWS = np.array(list("←↓→↑"))[POLICY]


def text(content):
    return lambda path: path.write_text(content, encoding="utf-8")


def saved(save, *arrays, **named):
    def write(path):
        with path.open("wb") as file:
            save(file, *arrays, **named)

    return write


VALUES = {
    "npy": saved(np.save, Q),
    "transposed": saved(np.save, Q.T),
    "on the map": saved(np.save, Q.reshape(4, 4, 4)),
    "npz": saved(np.savez, Q=Q, V=Q.max(axis=1), rewards=np.ones(500), policy=POLICY, gamma=0.99),
    "savetxt": saved(np.savetxt, Q),
    "savetxt with a header": saved(np.savetxt, Q[:, ::-1], header="up right down left"),
    "savetxt with commas": saved(np.savetxt, Q, delimiter=",", header="Q-table"),
    "pandas": text(pd.DataFrame(Q).to_csv()),
    "pandas without an index": text(pd.DataFrame(Q).to_csv(index=False)),
    "pandas without a header": text(pd.DataFrame(Q).to_csv(header=False)),
    "pandas transposed": text(pd.DataFrame(Q).T.to_csv()),
    "names in another order": text(FRAME[sorted(NAMES)].to_csv(index=False)),
    "names down the side": text(FRAME[sorted(NAMES)].T.to_csv(header=False)),
    "names, transposed": text(FRAME[sorted(NAMES)].T.to_csv()),
    "shuffled": text(FRAME.sample(frac=1, random_state=0).to_csv(index_label="state")),
    "two indices": text(FRAME.rename_axis("state")[::-1].reset_index().to_csv()),
    "more columns": text(FRAME.add_prefix("Q_").assign(best=ARROWS, visits=7).to_csv()),
    "numbered headings": text(pd.DataFrame(Q).add_prefix("action_").to_csv(index=False)),
    "counted from 1": text(FRAME.set_axis(range(1, 17)).to_csv()),
    "a title": text("My table\n\n" + FRAME.to_csv(sep=";", decimal=",") + "Made on Monday\n"),
    "pairs": text(PAIRS.to_csv()),
    "pairs without a header": text(PAIRS.to_csv(header=False)),
    "pairs with an index": text(PAIRS.reset_index().to_csv()),
    "xlsx": lambda path: FRAME.to_excel(path, engine="openpyxl"),
    "json": text(json.dumps(Q.tolist())),
    "json with settings": text(json.dumps({"alpha": 0.1, "q_table": dict(enumerate(Q.tolist()))})),
    "json of pairs": text(json.dumps({str(pair): q for pair, q in PAIRS.items()})),
    "json by names": text(FRAME.to_json(orient="index")),
    "json by columns": text(FRAME.to_json()),
    "json by numbered columns": text(pd.DataFrame(Q).to_json()),
    "json split": text(FRAME[sorted(NAMES)].to_json(orient="split")),
    "json of records": text(FRAME.to_json(orient="records")),
    "printed": text(f"Final table:\n{Q}\n"),
    "printed dictionary": text(repr(defaultdict(list, enumerate(Q)))),
    "printed frame": text(FRAME.to_string()),
    "printed by a loop": text("\n".join(f"State {s}: {row}" for s, row in enumerate(Q))),
}
POLICIES = {
    "npy": saved(np.save, POLICY),
    "one-hot": saved(np.save, np.eye(4)[POLICY]),
    "a column": saved(np.savetxt, POLICY),
    "a row": saved(np.savetxt, POLICY[None], delimiter=","),
    "a map": saved(np.savetxt, POLICY.reshape(4, 4), fmt="%d"),
    "a map from pandas": text(pd.DataFrame(POLICY.reshape(4, 4)).to_csv()),
    "a map of arrows": text(str(np.where(LAKE.in_play, ARROWS, "H").reshape(4, 4))),
    "a map of initials": text("\n".join(map(" ".join, np.array([*"LDRU"])[POLICY].reshape(4, 4)))),
    "a series": text(pd.Series(POLICY).to_csv()),
    "a list": text(pd.Series(np.array(NAMES)[POLICY], name="action").to_csv(index_label="state")),
    "states last": text(
        pd.DataFrame({"action": POLICY, "state": range(16)})[::-1].to_csv(index=False)
    ),
    "printed": text(str(POLICY)),
    "json": text(json.dumps(dict(enumerate(POLICY.tolist())))),
}


@pytest.mark.parametrize("layout", VALUES)
def test_action_values(layout, tmp_path):
    VALUES[layout](path := tmp_path / "table")
    result = grade(path, LAKE)
    assert result.q == pytest.approx(Q)
    assert (result.regret, result.wrong_cells) == (0, 0)


@pytest.mark.parametrize("layout", POLICIES)
def test_policies(layout, tmp_path):
    POLICIES[layout](path := tmp_path / "table")
    result = grade(path, LAKE)
    assert result.q is None
    assert np.array_equal(result.policy[LAKE.in_play], POLICY[LAKE.in_play])


BAD = {
    r"shape \(16, 4\) .* not \(64, 4\)": saved(np.save, np.zeros((64, 4))),
    "state 16 is not one of": text(json.dumps(dict.fromkeys(range(64), (0, 0, 0, 0)))),
    r"not \(64, 4\)": text(pd.DataFrame(np.zeros((64, 4))).to_csv()),
    "only the first 9 of the 16 states": text(FRAME[:9].to_csv()),
    "only the first 3 of the 4 actions": text(json.dumps(dict(enumerate(Q[:, :3].tolist())))),
    "does not show their order": saved(np.save, Q.ravel()),
    "state values cannot be graded": saved(np.save, Q.max(axis=1)),
    "state 1 has '4', which is not an action": saved(np.save, POLICY + 1),
    "state 2, action up holds 'nan'": saved(np.save, np.where(Q[2, 3] == Q, np.nan, Q)),
    "line 18: state 3 is repeated": text(FRAME.to_csv() + "3,0,0,0,0\n"),
    "state 4 is repeated": text(FRAME.rename(index={6: 4}).to_csv()),
    "state 0, action left holds a blank": text(
        FRAME.replace(Q[0, 0], None).to_csv(header=False, index=False)
    ),
    "do not name the actions": text(FRAME.set_axis(["up", "x", "y", "z"], axis=1).to_csv()),
    "pickles are refused": lambda path: path.write_bytes(pickle.dumps(Q)),
    "has gaps": text(str(np.zeros((500, 6)))),
    "'a', 'b' differ": saved(np.savez, a=Q, b=-Q),
}


@pytest.mark.parametrize("message", BAD)
def test_what_cannot_be_read_is_named(message, tmp_path):
    BAD[message](path := tmp_path / "table")
    with pytest.raises(InputError, match=message):
        grade(path, LAKE)


def test_scores():
    firm = gymnasium.make("FrozenLake-v1", is_slippery=False)
    detour = {0: "right", 1: "left"}
    result = grade(detour | {14: "right"}, firm, gamma=0.9)
    assert (result.expected_return, result.episode_return) == (0, 0)
    assert result.regret == pytest.approx(0.9**5)
    assert {"state": 1, "action": "left", "cost": pytest.approx(0.9**4 - 0.9**6)} in result.mistakes
    assert result.notes == [
        "8 of 11 states are missing, and take the first action",
        "under this policy an episode may never end by itself",
    ]
    assert grade(solve(LAKE)).score == 100
    assert grade(solve(RandomWalk()).values + 0.1, "random-walk").mse == pytest.approx(0.01)


def test_states_of_several_parts(tmp_path):
    game = as_game(gymnasium.make("Blackjack-v1"))
    q = solve(game).q
    table = {(p, d, bool(ace)): q[p, d, ace] for p, d, ace in np.argwhere(game.in_play).tolist()}
    table[25, 3, False] = np.zeros(2)
    columns = pd.DataFrame(table)
    rows = columns.T.set_axis(["stand", "hit"], axis=1).rename_axis(["sum", "card", "ace"])
    files = {
        "keys.json": json.dumps({str(state): x.tolist() for state, x in table.items()}),
        "columns.csv": columns.to_csv(),
        "rows.csv": rows[["hit", "stand"]].to_csv(),
        "tuples.csv": rows.set_axis(list(map(str, table))).to_csv(),
        "reordered.csv": rows.swaplevel(0, 1).to_csv(),
    }
    for name, content in files.items():
        (tmp_path / name).write_text(content, encoding="utf-8")
    for source in (table, rows, q, *tmp_path.iterdir()):
        assert grade(source, game).mse == pytest.approx(0, abs=1e-20), source
    ours = grade(table, Blackjack())
    assert ours.wrong_cells == 0
    assert "read in the order (2, 1, 3)" in ours.notes[0]


def test_a_game_with_words_and_actions_that_are_not_always_offered():
    rules = {
        "poor": {1: [(1, "rich", -2)]},
        "rich": {1: [(1, None, -3)], 2: [(1, None, -1)]},
    }
    game = make_game(rules, start="poor")
    for table in (
        {"poor": 1, "rich": 2},
        [0, 1],
        {("poor", 1): -3, ("rich", 1): -3, ("rich", 2): -1},
    ):
        assert grade(table, game).expected_return == -3
    assert grade({"poor": [-3, 0], "rich": [-3, -1]}, game).mse == 0
    assert grade({"poor": 1, "rich": 1}, game).regret == 2
    with pytest.raises(InputError, match="state poor does not offer its action, 2"):
        grade({"poor": 2, "rich": 2}, game)


def test_the_command(tmp_path, capsys):
    def run(*words, status=0):
        assert main(list(map(str, words))) == status
        return capsys.readouterr()[status > 0]

    lake = "--env", "FrozenLake-v1", "--map-name", "8x8"
    solved = run("solve", *lake, "--gamma", 0.9, "--json")
    (path := tmp_path / "mine.json").write_text(solved, encoding="utf-8")
    result = json.loads(run("grade", path, *lake, "--gamma", 0.9, "--json"))
    assert (result["game"], result["gamma"], result["regret"]) == ("FrozenLake-v1", 0.9, 0)
    assert result["episode_return"] == json.loads(solved)["episode_return"]
    printed = run("grade", *lake, path, "--plot", tmp_path / "lake.png")
    assert "within the time limit of 100 steps" in printed
    assert "states the gamma 0.9, but was graded with 0.99" in printed
    assert (tmp_path / "lake.png").read_bytes().startswith(b"\x89PNG")
    assert "give --env" in run("grade", path, status=2)
    assert "need --env" in run("grade", path, "--map-name", "8x8", status=2)
    assert "for Sum21" in run("grade", path, *lake, "--hit-is", 1, status=2)
    assert "without a discount" in run("grade", path, "--gamma", 0.9, status=2)


def test_a_folder(tmp_path):
    best = solve(as_game(gymnasium.make("CliffWalking-v1"), gamma=1))
    np.save(tmp_path / "best.npy", best.q)
    np.save(tmp_path / "stuck.npy", np.zeros(48))
    np.save(tmp_path / "wrong.npy", Q)
    right, stuck, wrong = grade_folder(tmp_path, "CliffWalking-v1", gamma=1)
    assert (right["episode_return"], right["regret"], stuck["regret"]) == (-13, 0, np.inf)
    assert "not (16, 4)" in wrong["error"]
    sheet = tmp_path / "grades.xlsx"
    words = ["grade", tmp_path, "--env", "CliffWalking-v1", "--gamma", 1, "--out", sheet]
    assert main(list(map(str, words))) == 0
    assert [cell.value for cell in load_workbook(sheet).active["B"]][1:3] == [-13, "-inf"]


def square(states, actions):
    """Each state is paid for the action after its own number, so the table is not symmetrical."""
    rules = {
        state: {action: [(1, None, int(a == (s + 1) % 3))] for a, action in enumerate(actions)}
        for s, state in enumerate(states)
    }
    game = make_game(rules)
    return game, pd.DataFrame(2 * solve(game).q, index=states, columns=actions)


@pytest.mark.parametrize("form", [np.array, pd.DataFrame, pd.DataFrame.to_dict])
def test_a_square_table_of_numbers_alone_says_how_it_was_read(form):
    game, frame = square(range(3), range(3))
    (note,) = grade(form(frame), game).notes
    assert "as many actions as states" in note


@pytest.mark.parametrize("form", [pd.DataFrame, pd.DataFrame.to_dict])
@pytest.mark.parametrize(
    ("states", "actions"),
    [(["young", "mid", "old"], [0, 1, 2]), ([0, 1, 2], ["wait", "cut", "burn"])],
)
def test_names_show_which_way_a_square_table_lies(form, states, actions):
    game, frame = square(states, actions)
    for result in grade(form(frame), game), grade(form(frame.T), game):
        assert (result.wrong_cells, [*result.notes]) == (0, [])
