import numpy as np
import pandas as pd
import pytest
from scipy import stats

from sum21lib.present.stats import compare_intervals, difference, mean_interval, rank


@pytest.mark.parametrize("seeds", [5, 10])
@pytest.mark.parametrize("draw", ["normal", "uniform", "gumbel"])
def test_a_difference_covers_the_truth_at_few_seeds(seeds, draw):
    sample = getattr(np.random.default_rng(0), draw)
    centre = sample(size=10**5).mean()
    first, second = sample(size=(2, 1500, seeds)) - centre
    found = [difference(3 * a, b) for a, b in zip(first, second, strict=True)]
    assert 0.92 < np.mean([each.low <= 0 <= each.high for each in found]) < 0.97


def test_intervals_are_scipys():
    a, b = np.random.default_rng(1).normal(size=(2, 7))
    for ours, theirs in [
        (difference(a, 2 * b[:5]), stats.ttest_ind(a, 2 * b[:5], equal_var=False)),
        (difference(a, b, paired=True), stats.ttest_rel(a, b)),
        (mean_interval(a), stats.ttest_1samp(a, 0)),
    ]:
        assert ours[1:] == pytest.approx(theirs.confidence_interval())
    wider = stats.ttest_1samp(a - 1, 0).confidence_interval(0.99)
    assert difference(a, 1, comparisons=5)[1:] == pytest.approx(wider)


def test_no_evidence_is_not_sameness():
    noise = np.array([-2, -1, 0, 1, 2])
    assert difference(noise, noise).verdict(margin=0.5) == "no evidence"
    assert difference(noise / 10, noise / 10).verdict() == "no evidence"
    assert difference(noise / 10, noise / 10).verdict(margin=0.5) == "same"
    assert difference(noise + 5, noise).verdict(margin=0.5) == "above"
    assert difference(noise, noise + 0.1, paired=True).verdict() == "below"
    assert difference([1] * 5, [2] * 5).verdict() == "below"
    assert difference([1] * 4, [2] * 9).verdict(margin=10) == "no evidence"


def test_a_lower_bound_is_never_below():
    assert compare_intervals((10, np.inf), (20, 30)) == "no evidence"
    assert compare_intervals((40, np.inf), (20, 30)) == "above"
    assert compare_intervals((20, 30), (40, np.inf)) == "below"


def test_an_interval_prints_itself_and_stops_where_its_score_does():
    assert f"{mean_interval([0, 0, 0, 0, 1]):.2f}" == "0.20 (0.00 to 0.76)"
    assert f"{mean_interval([-1, -2, -3]):.1f}" == "−2.0 (−4.5 to 0.5)"
    assert [f"{mean_interval(each)}" for each in ([2], [2, 2], [1, np.inf])] == [
        "2.00",
        "2.00",
        "∞",
    ]


def test_only_clear_differences_are_ranked():
    def ranked(**scores):
        rows = [(name, score) for name, each in scores.items() for score in each]
        return rank(pd.DataFrame(rows, columns=["name", "score"]), "name", "score")

    noise = np.array([-1, -0.5, 0, 0.5, 1])
    assert ranked(C=noise + 5, B=noise + 0.5, A=noise)[:3] == ("A", ["C"], ["B"])
    assert ranked(A=np.zeros(5), B=np.zeros(5)) == ("A", [], ["B"], 0)
    assert ranked(A=noise[:4], B=noise[:4] + 50) == ("A", [], ["B"], np.inf)
    assert ranked(A=noise * np.nan, B=noise)[:2] == ("B", [])
