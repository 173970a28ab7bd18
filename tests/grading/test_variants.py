import json
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sum21lib import InputError, Sum21, grade, load_variant, make_variants, solve
from sum21lib.grading.variants import save_variants

FILE = "format: 1\nmax_card: 9\nred_probability: 1/3\nbust_above: 20\ndealer_sticks_at: 15\n"


def test_thirty_variants_differ_and_their_keys_are_right(sum21, tmp_path):
    rows = json.loads(sum21("variants", "--count", 30, "--out", tmp_path, "--json").stdout)
    games = [load_variant(row["file"]) for row in rows["variants"]]
    assert len(games) == 30
    assert games[:5] == make_variants(5) != make_variants(5, seed=1)
    for game, row in zip(games, rows["variants"], strict=True):
        assert np.abs(np.diff(solve(game).q)).min() >= 0.002
        for rules in (game, None):
            key = grade(row["key"], rules)
            assert (key.game, key.wrong_cells) == (game, 0)
    for one, other in combinations([solve(game).policy for game in [*games, Sum21()]], 2):
        cards, sums = np.minimum(one.shape, other.shape)
        assert (one[:cards, :sums] != other[:cards, :sums]).sum() >= 10
    first, second, *_ = rows["variants"]
    assert "wrong cells 0 " in sum21("grade", first["key"], "--variant", first["file"]).stdout
    assert (
        "other rules" in sum21("grade", first["key"], "--variant", second["file"], status=2).stderr
    )


def test_variants_that_were_handed_out_are_not_replaced(tmp_path):
    for count in (1, 2):
        [(file, _), *_] = save_variants(make_variants(count), tmp_path)
    with pytest.raises(InputError, match="exists and differs"):
        save_variants(make_variants(3, seed=1), tmp_path)
    assert load_variant(file) == make_variants(1)[0]
    assert not (tmp_path / "variant-03.yaml").exists()


@given(st.floats(0, 1) | st.sampled_from([1 / 3, 2 / 7]))
def test_any_probability_reads_back(tmp_path_factory, red):
    game = Sum21(2, red, 4, 3)
    [(file, key)] = save_variants([game], tmp_path_factory.mktemp("variant"))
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
