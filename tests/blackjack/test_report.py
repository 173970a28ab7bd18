from io import StringIO
from types import SimpleNamespace

import docx
import pandas as pd
import pytest
from pypdf import PdfReader
from stories import told

from sum21lib import InputError, blackjack, build_report, build_sweep, sweep
from sum21lib.present.stats import Interval
from sum21lib.studies.blackjack.study import weights, with_layers
from sum21lib.support.seeds import Seeds

pytestmark = pytest.mark.xdist_group("blackjack report")


@pytest.fixture(scope="module")
def story():
    """With a rate at which a network diverges."""
    edit = "[0.03, 0.1, 0.3, 1]", "[0.3, 100]"
    return told("blackjack", edit=edit, hands=8000, seeds=1, long_seeds=1, encoding=is_stiff)


def is_stiff(hand, up_card):
    return [hand.total > 11, hand.total > 16]


def test_a_tiny_report_holds_its_own_numbers_and_claims_no_more(tmp_path):
    pdf, word = build_report(
        "blackjack", tmp_path, hands=20, seeds=1, seed=7, encoding="sum", strict=True
    )
    printed = " ".join(" ".join(page.extract_text() for page in PdfReader(pdf).pages).split())
    assert blackjack.train("sum", hands=200, seed=7).score in printed
    assert "cannot be ranked" in printed
    assert "do not show that raw cards can work" in printed
    [table] = [each for each in docx.Document(word).tables if each.cell(0, 0).text == "The study"]
    verdicts = {row.cells[0].text: row.cells[2].text for row in table.rows}
    decided = {claim for claim, verdict in verdicts.items() if verdict not in ("Open", "–")}
    assert decided == {"The study", "Coin flip: 60.3", "Dealer’s algorithm: 92.2"}
    assert set(pd.read_csv(tmp_path / "blackjack-results.csv").encoding) == set(blackjack.ENCODINGS)


@pytest.mark.parametrize("bad", [{"hands": 0}, {"hidden": "4,"}, {"long_seeds": 0}, {"recipe": 1}])
def test_a_bad_parameter_stops_the_report_before_it_starts(tmp_path, bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        build_report("blackjack", tmp_path / "out", **bad)
    assert not (tmp_path / "out").exists()


def test_the_report_scores_a_users_encoding_against_its_own_ceiling(story):
    row = story.tables["results"].set_index("Encoding").loc["is_stiff"]
    assert row["Ceiling"] == "92.07"  # The dealer's algorithm.
    assert row["Best recipe"] == f"{blackjack.train(is_stiff, hands=8000).efficiency:.2f}"
    assert "own-curve" in story.figures


def test_every_variation_is_of_cards_and_has_the_seeds_of_its_control(story):
    runs = pd.read_csv(StringIO(story.files["blackjack-results.csv"])).query("hands == 2000")
    assert set(runs.encoding) == {"cards"}
    assert set(runs.groupby(["hidden", "rate", "momentum", "aging"]).size()) == {4}
    assert (
        story.variables["with_interval"]([95.3] * 4 + [94.0]).high == blackjack.solve().efficiency
    )


def test_a_variation_that_diverges_is_named(story):
    assert "a run diverged: rate = 100." in story.text


def test_depths_are_compared_at_nearly_equal_size():
    for encoding in "cards", "ranks", "sum-dealer-aces":
        for recipe in "study", "best":
            one, two = (with_layers(blackjack.Settings(encoding, recipe), n) for n in (1, 2))
            assert (len(one.hidden), len(two.hidden)) == (1, 2)
            assert weights(one) == pytest.approx(weights(two), rel=0.15)


def scoring(*scores):
    return Seeds(SimpleNamespace(efficiency=score) for score in scores)


def test_finding_no_gain_does_not_agree_that_there_is_none(story):
    no_gain = story.variables["no_gain"]
    none, unclear, gain = Interval(0, -1, 0.2), Interval(0.5, -1, 2), Interval(1, 0.5, 1.5)
    assert no_gain(none, none) == "Agree"
    assert no_gain(none, unclear) == no_gain() == "Open"
    assert no_gain(none, unclear, gain) == "Disagree"


@pytest.mark.parametrize(
    ("scores", "verdict"),
    [
        ([95] * 5, "Agree"),
        ([95] * 4 + [90], "Partly"),
        ([90] * 5, "Disagree"),
        ([95] * 4, "Open"),
        ([70] * 5, "Open"),
    ],
)
def test_a_claim_about_play_must_hold_on_every_trained_seed(story, scores, verdict):
    story.variables["on_each_seed"]("", scoring(*scores), lambda run: run.efficiency > 94)
    assert story.variables["findings"][-1][-1] == verdict


def test_a_sweep_gives_the_same_numbers_with_notebooks_and_without(tmp_path):
    grid = {"encoding": "sum-aces", "recipe": "study", "hidden": "3,4x2", "hands": 500, "seeds": 1}
    table = sweep("blackjack", **grid)
    alone = blackjack.train("sum-aces", "study", hidden=(4, 2), hands=500)
    assert table.set_index("hidden").efficiency["4x2"] == alone.efficiency
    pd.testing.assert_frame_equal(build_sweep("blackjack", tmp_path, **grid), table)
