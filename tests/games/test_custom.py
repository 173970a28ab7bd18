"""A user's own game, and prediction on it."""

import numpy as np
import pytest
from matplotlib.figure import Figure

from sum21lib import (
    InputError,
    Sum21,
    expected_return,
    find_game,
    make_game,
    predict,
    solve,
    train,
)
from sum21lib.cli.output import print_strategy

ROBOT = {
    "high": {"search": [(0.7, "high", 3), (0.3, "low", 3)], "wait": [(1, "high", 1)]},
    "low": {"search": [(0.6, "low", 3), (0.4, "high", -3)], "recharge": [(1, "high", 0)]},
}
COMPASS = {"N": (0, 1), "E": (1, 0), "S": (0, -1), "W": (-1, 0)}


def four_by_three(state, action):
    """Russell and Norvig's world, in (x, y) with y upwards."""
    dx, dy = COMPASS[action]
    for chance, (u, v) in [(0.8, (dx, dy)), (0.1, (dy, dx)), (0.1, (-dy, -dx))]:
        after = (state[0] + u, state[1] + v)
        if after == (2, 2) or not (1 <= after[0] <= 4 and 1 <= after[1] <= 3):
            after = state
        prize = {(4, 3): 1, (4, 2): -1}.get(after, 0)
        yield chance, after, prize - 0.04, bool(prize)


def test_three_forms_give_one_game():
    pairs = {(s, a): outcomes for s, row in ROBOT.items() for a, outcomes in row.items()}
    chances = np.array([[[0.7, 0.3], [1, 0], [1, 0]], [[0.4, 0.6], [1, 0], [1, 0]]])
    rewards = np.array([[3, 1, 1], [0.6, 0, 0]])
    games = [
        make_game(ROBOT, start="high", gamma=0.9),
        make_game(pairs, start=["high"], gamma=0.9),
        make_game(lambda s, a: ROBOT[s][a], start={"high": 1}, actions=ROBOT.get, gamma=0.9),
        make_game(chances, rewards, start=0, gamma=0.9),
        make_game(chances.swapaxes(0, 1), rewards, start=np.array([1, 0]), gamma=0.9),
    ]
    for game in games:
        assert solve(game).expected_return == pytest.approx(3 / (1 - 0.63 - 0.27 * 0.9))
    run = train(games[0], "q-learning")
    assert (run.act("high"), run.act("low"), run.regret) == ("search", "recharge", 0)
    assert "never ends" not in repr(run)


def test_each_state_may_have_its_own_actions():
    def bet(capital, stake):
        return [(0.4, capital + stake, int(capital + stake == 8)), (0.6, capital - stake, 0)]

    game = make_game(bet, start=range(1, 8), actions=lambda s: range(1, min(s, 8 - s) + 1))
    assert solve(game).values[[2, 4, 6]] == pytest.approx([0.16, 0.4, 0.64])
    run = train(game, "q-learning", episodes=50)
    assert all(run.act(s) <= min(s, 8 - s) for s in range(1, 8))
    v = solve(find_game(game, "random")).values
    assert v[2] == pytest.approx((0.4 * v[3] + 0.6 * v[1] + 0.4 * v[4]) / 2)


@pytest.mark.parametrize(
    ("outcomes", "fault"),
    [
        ([(0.5, "a", 0)], "add up to 0.5"),
        ([], "add up to 0"),
        ([(1.5, "a", 0), (-0.5, "b", 0)], "not a number from 0 to 1"),
        ([(1, "c", 0)], "leads to 'c', which is not a state"),
        ([(1, "a", float("nan"))], "reward is not a finite"),
        ((1, "a", 0), "give a list of"),
        ([("a", 1, 0)], "give a list of"),
        ([(1, ["a"], 0)], "hashable"),
        ([(1, "a", True)], "give a list of"),
    ],
)
def test_a_mistake_is_named_by_state_and_action(outcomes, fault):
    table = {"a": {"go": [(1, "b", 0)]}, "b": {"go": [(1, None, 1)], "stop": outcomes}}
    with pytest.raises(InputError, match=f"state 'b', action 'stop': .*{fault}"):
        make_game(table)


def test_a_function_that_fails_is_blamed():
    with pytest.raises(InputError, match=r"state 0, action 'go': .*line.*ZeroDivision"):
        make_game(lambda s, a: [(1, s - 1, 1 / s)], start=2, actions=["go"])


def test_a_grid_is_turned_until_its_arrows_are_true(capsys):
    game = make_game(four_by_three, start=(1, 1), actions=COMPASS)
    best = solve(game)
    assert best.expected_return == pytest.approx(0.705, abs=5e-4)
    policy = best.policy
    policy[game.cell((4, 1))] = 0
    print_strategy(game, policy, best.q)
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert lines[2:5] == [[*"3→→→T"], ["0.81", "0.87", "0.92"], [*"2↑·↑T"]]
    assert lines[6] == ["1", "S↑", "←", "←", "↑*"]


@pytest.mark.parametrize(
    "game",
    [find_game("windy-gridworld"), make_game(ROBOT, gamma=0.9), Sum21(10, 0.3, 60, 50)],
    ids=["arrows", "table", "letters"],
)
def test_a_figure_boxes_the_wrong_cells(game):
    run = train(game, "q-learning", episodes=1)
    run.q[...] = -solve(game).q
    ax = run.plot(Figure().add_subplot())
    assert sum(not patch.get_fill() for patch in ax.patches) == run.wrong_cells > 0
    assert game.drawing is None or ax.get_xlim()[1] <= 30


def test_prediction_learns_a_policys_exact_values():
    game = make_game(ROBOT, start="high", gamma=0.9)
    mixed = {"high": {"search": 0.5, "wait": 0.5}, "low": "recharge"}
    chances = [[0.5, 0.5, 0], [0, 0, 1]]
    for policy in mixed, mixed.get, chances:
        runs = predict(game, "q-learning", policy, episodes=1000)
        assert solve(runs.game).values[0] == pytest.approx(2 / (1 - 0.9 * 0.85 - 0.81 * 0.15))
        assert solve(runs.game).values[0] == pytest.approx(expected_return(game, chances))
        assert runs.rms < 0.1
    with pytest.raises(InputError, match="in state 'low' the policy gives 'sleep'"):
        predict(game, "td0", mixed | {"low": "sleep"})


def test_arrays_with_as_many_actions_as_states_need_their_order():
    """The forest problem of the MDP toolboxes, with a third action that is never worth taking."""
    wait = [[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]]
    chances = np.array([wait, [[1, 0, 0]] * 3, np.eye(3)])
    rewards = np.array([[0, 0, -1], [0, 1, -1], [4, 2, -1]])
    each_step = np.broadcast_to(rewards.T[..., None], (3, 3, 3))
    forest = {"start": 0, "gamma": 0.9}
    with pytest.raises(InputError, match='first_axis="action" for P'):
        make_game(chances, rewards, **forest)
    for game in (
        make_game(chances[:2], rewards[:, :2], **forest),
        make_game(chances, rewards, first_axis="action", **forest),
        make_game(chances, each_step, first_axis="action", **forest),
        make_game(chances.swapaxes(0, 1), rewards, first_axis="state", **forest),
    ):
        assert solve(game).expected_return == pytest.approx(26.244)
    with pytest.raises(InputError, match=r"must be \[state, action, next state\]"):
        make_game(chances[:2], rewards[:, :2], first_axis="state")
