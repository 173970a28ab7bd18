"""Games other than Sum21: a user's own, the textbook's, and prediction."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

from sum21lib import (
    MDP,
    Game,
    InputError,
    Sum21,
    expected_return,
    find_game,
    make_game,
    predict,
    solve,
    train,
    train_seeds,
)
from sum21lib.cli.output import print_strategy
from sum21lib.mdp import never_ends
from sum21lib.mdp.values import state_values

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


@st.composite
def tables(draw, rewards=(-2, -1, 0)):
    """Small undiscounted games, full of loops. A fair coin picks one of two outcomes."""
    size = draw(st.integers(1, 4))
    outcome = st.tuples(st.just(0.5), st.sampled_from([-1, *range(size)]), st.sampled_from(rewards))
    rows = draw(st.lists(st.tuples(outcome, outcome), min_size=2 * size, max_size=2 * size))
    game = Game()
    game.mdp = MDP.tabulate(lambda s, a: rows[2 * s + a], np.eye(size)[0], 2)
    return game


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


@pytest.mark.parametrize(("rules", "value"), [({}, -15), ({"king": True}, -7)])
def test_the_windy_gridworld_has_the_books_optimum(rules, value):
    run = train(find_game("windy-gridworld", **rules), "q-learning", episodes=3000)
    assert solve(run.game).expected_return == run.expected_return == pytest.approx(value)


@pytest.mark.parametrize(
    ("method", "name", "table"),
    [
        (
            "nstep-sarsa",
            "n",
            {1: (0.8, 0.345), 2: (0.6, 0.276), 4: (0.4, 0.263)}
            | {8: (0.25, 0.276), 16: (0.15, 0.310), 32: (0.1, 0.362)},
        ),
        (
            "forward-sarsa",
            "lam",
            {0: (0.8, 0.366), 0.4: (0.75, 0.291), 0.8: (0.4, 0.261)}
            | {0.9: (0.25, 0.282), 0.95: (0.15, 0.319), 1: (0.05, 0.506)},
        ),
    ],
)
def test_the_random_walk_gives_the_books_errors(method, name, table):
    """Figures 7.2 and 12.3 of Sutton and Barto, at each best α, as measured with 2,000 runs."""
    assert solve(find_game("random-walk")).values == pytest.approx(np.arange(-9, 10) / 10)
    book = {"schedule": "textbook", "episodes": 10, "every": 1, "seeds": 1000, "workers": 1}
    for value, (alpha, error) in table.items():
        runs = train_seeds("random-walk", method, alpha=alpha, **{name: value}, **book)
        assert runs.mean_rms == pytest.approx(error, abs=0.01)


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


def test_a_discount_makes_another_game():
    game = find_game("windy-gridworld")
    for each in game, find_game(game, "optimal"):
        values = [solve(each.discounted(gamma)).expected_return for gamma in (1, 0.9, 1)]
        assert values == pytest.approx([-15, -(1 - 0.9**15) / 0.1, -15])


def test_q_starts_where_it_is_told():
    run = train("windy-gridworld", "q-learning", episodes=1, initial_q=5, schedule="textbook")
    untried = (run.visits == 0) & run.game.in_play[..., None]
    assert untried.any() and (run.q[untried] == 5).all()
    last_step = train("random-walk", "q-learning", episodes=100, initial_q=5, alpha=1)
    assert not run.q[3, 7].any() and last_step.q.max() <= 1


def test_a_corridor_is_solved_without_a_discount():
    def walk(state, step):
        return [(1, max(state + step, 0), -1)]

    game = make_game(walk, start=0, actions=[-1, 1], terminal=500)
    assert solve(game).expected_return == pytest.approx(-500)
    assert expected_return(game, np.zeros(501)) == -np.inf
    assert never_ends(game, np.zeros(501))


@pytest.mark.parametrize(("reward", "fault"), [(1, "can earn without end"), (-1, "may never end")])
def test_a_game_without_a_finite_optimum_is_refused_before_training(reward, fault):
    way_out = {"leave": [(1, None, 0)]} if reward > 0 else {}
    game = make_game({"loop": {"stay": [(1, "loop", reward)]} | way_out})
    with pytest.raises(InputError, match=f"'loop', play {fault}"):
        train(game, "q-learning", episodes=10**9)


@given(tables())
def test_undiscounted_values_are_the_limit_of_long_play(game):
    mdp, values = game.mdp, []
    for policy in product(range(2), repeat=mdp.states):
        step = np.eye(mdp.states + 1)  # Its last row and column add up the rewards.
        step[:-1] = 0
        for s, a in enumerate(policy):
            going = mdp.next_state[s, a] >= 0
            np.add.at(step[s], mdp.next_state[s, a][going], mdp.probability[s, a][going])
            step[s, -1] = mdp.mean_reward[s, a]
        totals = np.linalg.matrix_power(step, 2**20)[:-1, -1]
        values.append(np.where(totals < -1000, -np.inf, totals))
        assert expected_return(game, policy) == pytest.approx(values[-1][0])
    best = np.max(values, axis=0)
    if np.isinf(best[mdp.reachable(np.ones((mdp.states, 2)))]).any():
        with pytest.raises(InputError, match="may never end"):
            solve(game)
    else:
        assert solve(game).values == pytest.approx(best)
        assert solve(game).regret(solve(game).policy) == 0


@given(tables(rewards=(-1, 0, 1)))
def test_no_policy_beats_an_undiscounted_optimum(game):
    policies = product(range(2), repeat=game.mdp.states)
    values = np.max([state_values(game.mdp, np.eye(2)[[*policy]]) for policy in policies], axis=0)
    in_reach = game.mdp.reachable(np.ones((game.mdp.states, 2)))
    if np.isfinite(values[in_reach]).all() and not np.isposinf(values).any():
        assert solve(game).values == pytest.approx(values)
        assert solve(game).regret(solve(game).policy) == 0
    else:
        with pytest.raises(InputError, match="give a gamma below 1"):
            solve(game)


@given(tables(), st.floats(0, 2).filter(lambda scale: abs(scale - 1) > 1e-5))
def test_probabilities_must_add_up(game, scale):
    mdp, chances = game.mdp, game.mdp.probability.copy()
    chances[-1, 1] *= scale
    with pytest.raises(InputError, match=f"state {mdp.states - 1}, action 1: the probabilities"):
        MDP(chances, mdp.next_state, mdp.reward, mdp.start, mdp.shape)


@given(tables(rewards=(0,)), st.sampled_from([0.9, 1]))
def test_of_equally_good_policies_the_optimum_ends_soonest(game, gamma):
    mdp = game.mdp
    counting = MDP(mdp.probability, mdp.next_state, mdp.reward - 1, mdp.start, mdp.shape)
    policies = product(range(2), repeat=mdp.states)
    fewest = np.max([state_values(counting, np.eye(2)[[*each]]) for each in policies], axis=0)
    policy = solve(game.discounted(gamma)).policy
    assert state_values(counting, np.eye(2)[policy]) == pytest.approx(fewest)


def test_a_key_rests_on_the_table_and_on_plain_values_alone():
    def corridor(reward=-1, **members):
        mdp = MDP.tabulate(lambda s, a: [(1, s - a, reward)], np.eye(3)[2], 2)
        return type("Corridor", (Game,), {"mdp": mdp} | members)()

    assert corridor().key == corridor(name="Other words").key
    others = [
        corridor(),
        corridor(-2),
        corridor().discounted(0.9),
        corridor(longest_episode=5),
        corridor(time_limit=5),
        corridor(brief=True),
        corridor(in_play=np.array([True, False, True])),
        corridor(available=np.array([[True, True], [False, True], [True, True]])),
        find_game(corridor(), "random"),
        find_game(corridor(), "random").discounted(0.9),
    ]
    assert len({game.key for game in others} - {None}) == len(others)
    featured = corridor(features=lambda self: np.ones((3, 2, 1)))
    assert featured.key is find_game(featured, "random").key is corridor(live=True).key is None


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
