import matplotlib as mpl
import numpy as np
import seaborn as sns
from matplotlib.figure import Figure

from sum21lib import train
from sum21lib.control.methods import TAUGHT
from sum21lib.present import count, escaped, figures, roughly, spelt_count


def test_curves_drawn_one_at_a_time_differ_and_share_their_reference_lines():
    ax = Figure().add_subplot()
    for name in TAUGHT:
        train(None, name, episodes=100).plot_curve(ax)
    assert (len(ax.lines), len({line.get_color() for line in ax.lines})) == (7, 6)
    ax = train(None, "td0", episodes=100).plot_curve(Figure().add_subplot(), "mean_reward")
    assert [line.get_label() for line in ax.lines] == ["TD(0)"]


def test_a_theme_and_a_palette_of_the_users_are_followed():
    run = train(None, "td0", episodes=100)
    with mpl.rc_context():
        sns.set_theme(style="dark", palette=["#112233", "#445566"])
        ax, face = run.plot_curve(), mpl.rcParams["axes.facecolor"]
    assert mpl.colors.same_color(ax.lines[0].get_color(), "#112233")
    assert mpl.colors.same_color(ax.get_facecolor(), face)
    assert not ax.xaxis.get_gridlines()[0].get_visible()


def test_numbers_and_names_in_print():
    assert [*map(figures, (0, 0.00012345, -0.5, 95.3444))] == ["0", "0.000123", "−0.500", "95.34"]
    assert [*map(figures, (np.inf, -np.inf, np.nan))] == ["∞", "−∞", "nan"]
    assert [count(n, "seed") for n in (1, 2_500_000)] == ["1 seed", "2.5 million seeds"]
    assert [spelt_count(n, "cell") for n in (0, 1, 11)] == ["no cells", "one cell", "11 cells"]
    assert [*map(roughly, (7.4, 12_154, 3_210_000))] == ["7", "12,000", "3.2 million"]
    assert escaped("a*b") == "a&#42;b"


def test_a_short_runs_curves_are_labelled_at_their_ends():
    ax = train("CliffWalking-v1", "td0", episodes=60).plot_curve(score="mean_steps")
    assert [label.get_text() for label in ax.get_xticklabels(which="both")] == ["10", "60"]
