import json
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sum21lib import InputError, Sum21, grade, load_variant, make_variants, solve
from sum21lib.cli import main
from sum21lib.games.tables.writing import strategy_csv
from sum21lib.grading.assigning import make_class
from sum21lib.grading.variants import variant_text

FILE = "format: 1\nmax_card: 9\nred_probability: 1/3\nbust_above: 20\ndealer_sticks_at: 15\n"


def test_variants_differ_and_their_keys_are_right(tmp_path, capsys):
    assert main(["variants", "--count", "8", "--out", str(tmp_path), "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)
    games = [load_variant(row["file"]) for row in rows["variants"]]
    assert len(games) == 8
    assert games[:2] == make_variants(2) != make_variants(2, seed=1)
    assert games[7] == Sum21(13, 0.42, 24, 17)  # A seed gives the same games in every release.
    for game, row in zip(games, rows["variants"], strict=True):
        assert np.abs(np.diff(solve(game).q)).min() >= 0.002
        assert 0.015 <= solve(game).regret(game.baseline.policy) <= 0.04
        assert 0.15 <= solve(game).regret(np.full(solve(game).q.shape, 0.5)) <= 0.22
        for rules in (game, None):
            key = grade(row["key"], rules)
            assert (key.game, key.wrong_cells) == (game, 0)
    for one, other in combinations([solve(game).policy for game in [*games, Sum21()]], 2):
        cards, sums = np.minimum(one.shape, other.shape)
        assert (one[:cards, :sums] != other[:cards, :sums]).sum() >= 10
    first, second, *_ = rows["variants"]
    assert main(["grade", first["key"], "--variant", first["file"]]) == 0
    assert main(["grade", first["key"], "--variant", second["file"]]) == 2
    assert "other rules" in capsys.readouterr().err


def test_variants_that_were_handed_out_are_not_replaced(tmp_path):
    (tmp_path / "variant-01.yaml").write_text(FILE + "# Mine\n")
    first = make_class(tmp_path, count=3).games
    assert make_class(tmp_path, count=1).games == first
    later = make_class(tmp_path, count=4, seed=1).games
    assert later.items() > first.items() >= {("variant-01", Sum21(9, 1 / 3, 20, 15))}
    assert (tmp_path / "variant-01.yaml").read_text().endswith("# Mine\n")
    assert not list(tmp_path.rglob("*kept*"))


@given(st.floats(0, 1) | st.sampled_from([1 / 3, 2 / 7]))
def test_any_probability_reads_back(tmp_path_factory, red):
    game = Sum21(2, red, 4, 3)
    file, key = (tmp_path_factory.getbasetemp() / name for name in ("variant.yaml", "key.csv"))
    file.write_text(variant_text(game))
    key.write_text(strategy_csv(solve(game).policy, game))
    assert load_variant(file) == grade(key).game == game


def test_format_1_as_people_type_it(tmp_path):
    text = FILE.replace("red_probability: 1/3", "Red probability: 0,25").replace("\n", "\r\n")
    (tmp_path / "v.yaml").write_text(text, encoding="utf-8-sig")
    assert load_variant(tmp_path / "v.yaml") == Sum21(9, 0.25, 20, 15)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format: 1\n", "", "needs the line format: 1"),
        ("format: 1", "format: 2", "reads format 1, not 2"),
        ("max_card: 9\n", "", "lacks max_card"),
        ("max_card", "max_cards", "did you mean 'max_card'"),
        ("1/3", "1/0", "red_probability must be a number"),
        ("20", "[20]", "bust_above must be a whole number"),
    ],
)
def test_a_fault_is_named(tmp_path, old, new, message):
    (tmp_path / "v.yaml").write_text(FILE.replace(old, new))
    with pytest.raises(InputError, match=message):
        load_variant(tmp_path / "v.yaml")
