"""What the summary claims, on scores whose truth is known."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from stories import told

from sum21lib import InputError
from sum21lib.sweeps.summary import Summary


def results(mean, seeds=10, noise=0.1, seed=0, **axes):
    rng = np.random.default_rng(seed)
    rows = [
        (*point, each, mean(*point) + noise * rng.normal())
        for point in product(*axes.values())
        for each in range(seeds)
    ]
    return pd.DataFrame(rows, columns=[*axes, "seed", "regret"])


@pytest.mark.parametrize(
    ("means", "seeds", "lower_is_better", "verdict"),
    [
        ([5, 0, 5], 10, True, "is at n = 2. It is clearly ahead"),
        ([0, 0, 5], 10, False, "is at n = 3. It is clearly ahead"),
        ([0.01, 0, 5], 10, True, "cannot tell it from n = 1"),
        ([0, 0.01, 0.02], 10, True, "cannot tell it from n = "),
        ([5, 0, 5], 2, True, "With 2 seeds, that may be chance"),
        ([9, 0, 5], 10, None, "The highest mean regret"),
    ],
)
def test_one_axis(means, seeds, lower_is_better, verdict):
    table = results(lambda n: means[n - 1], seeds, n=[1, 2, 3])
    assert verdict in Summary(table, ["n"], "regret", lower_is_better).verdict()


def test_a_point_is_named_by_the_axes_that_it_uses():
    traced = results(lambda method, lam, n: 2 - lam, method=["traced"], lam=[0, 1], n=[np.nan])
    stepped = results(lambda method, lam, n: n, method=["stepped"], lam=[np.nan], n=[3, 4])
    table = pd.concat([traced, stepped], ignore_index=True)
    summary = Summary(table, ["lam", "n", "method"])
    assert "is at λ = 1, traced. It is clear" in summary.verdict()
    assert len(summary.plot().containers) == 3
    assert summary.plot_grid().collections[0].get_array().count() == 4


def test_equal_points_are_seldom_called_different():
    tables = (results(lambda n: 1, 5, seed=seed, n=range(8)) for seed in range(100))
    assert sum(bool(Summary(each, ["n"]).ranking.behind) for each in tables) <= 5


def test_a_point_without_a_finite_score_is_named_and_never_wins(tmp_path, monkeypatch):
    table = results(lambda n: n, n=[1, 2, 3])
    table.loc[0, "regret"] = np.nan
    table.to_csv(tmp_path / "results.csv", index=False)
    monkeypatch.chdir(tmp_path)
    text = told("sweep_summary", title="<b>", axes=["n"]).text
    assert "is at n = 2" in text
    assert "no finite regret there: n = 1." in text
    assert "<b>" not in text


def test_an_axis_that_is_left_out_is_not_taken_for_more_seeds():
    with pytest.raises(InputError, match="more than these axes"):
        Summary(results(lambda n, lam: 0, n=[1, 2], lam=[0, 1]), ["n"])
