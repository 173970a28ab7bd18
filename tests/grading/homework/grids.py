"""Right learners on a grid of their own, put together from the choices that students make."""

import random
import textwrap

GAME = """
import random
from collections import defaultdict
import numpy as np

ROWS, COLUMNS = {size}
SHIFTS = [(-1, 0), (1, 0), (0, -1), (0, 1)]
ACTIONS = {actions}
GOAL, PITS = (ROWS - 1, COLUMNS - 1), {pits}
SQUARES = [(row, column) for row in range(ROWS) for column in range(COLUMNS)]
gamma, alpha, epsilon = {gamma}, 0.25, {epsilon}

def named(square):
    return {state}

STATES = [named(square) for square in SQUARES]

def first():
    return named({start})

def outcome(where, which):
    row, column = SQUARES[STATES.index(where)]
    down, right = SHIFTS[random.randrange(4) if random.random() < {slip} else ACTIONS.index(which)]
    square = min(max(row + down, 0), ROWS - 1), min(max(column + right, 0), COLUMNS - 1)
    pay = 10 if square == GOAL else -10 if square in PITS else {cost}
    return named(square), pay, square == GOAL or square in PITS
"""

INTERFACES = {
    "function": (
        "def step(state, action):\n    return outcome(state, action)",
        "s = first()",
        "t, r, done = step(s, a)",
    ),
    "no flag": (
        "def step(state, action):\n    return outcome(state, action)[:2]",
        "s = first()",
        "t, r = step(s, a); done = t in [named(each) for each in (GOAL, *PITS)]",
    ),
    "class": (
        """
class Grid:
    def reset(self):
        self.state = first()
        return self.state

    def step(self, action):
        self.state, reward, done = outcome(self.state, action)
        return self.state, reward, done

env = Grid()""",
        "s = env.reset()",
        "t, r, done = env.step(a)",
    ),
    "environment without spaces": (
        """
import gymnasium

class Grid(gymnasium.Env):
    def reset(self, seed=None, options=None):
        self.state = first()
        return self.state, {}

    def step(self, action):
        self.state, reward, done = outcome(self.state, action)
        return self.state, reward, done, False, {}

env = Grid()""",
        "s, _ = env.reset()",
        "t, r, done, _, _ = env.step(a)",
    ),
}

# How a table is made, and how its entry for s and a is written.
TABLES = {
    "array": ("np.zeros((*np.max(np.c_[STATES], axis=0) + 1, 4))", "[{s}][ACTIONS.index({a})]"),
    "pairs": ("{(s, a): 0.0 for s in STATES for a in ACTIONS}", "[{s}, {a}]"),
    "default pairs": ("defaultdict(float)", "[{s}, {a}]"),
    "nested": ("{s: dict.fromkeys(ACTIONS, 0.0) for s in STATES}", "[{s}][{a}]"),
    "default rows": ("defaultdict(lambda: np.zeros(4))", "[{s}][ACTIONS.index({a})]"),
}

LEARNER = """
Q, Q2, counts = TABLE, TABLE, defaultdict(int)

def values(table, s):
    return [table<s,a> for a in ACTIONS]

def choose(s):
    row = values(Q, s)
    best = [a for a, value in zip(ACTIONS, row) if value == max(row)]
    return random.choice(ACTIONS if random.random() < epsilon else best)

def size(s, a):
    counts[s, a] += 1
    return {size}

def train():
    for episode in range(2000):
        {reset}
        a, seen, traces = choose(s), [], defaultdict(float)
        for _ in range({limit}):
            {step}
            b = choose(t)
            seen.append((s, a, r))
{each_step}
            s, a = t, b
            if done:
                break
{at_the_end}

train()
"""

ONE_STEP = "Q<s,a> += size(s, a) * (r + gamma * (0 if done else {}) - Q<s,a>)"
RETURNS = """
G = 0
for k in reversed(range(len(seen))):
    s, a, r = seen[k]
    G = r + gamma * G
    if {}:
        Q<s,a> += size(s, a) * (G - Q<s,a>)"""
TRACES = """
delta = r + gamma * (0 if done else Q<t,b>) - Q<s,a>
traces[s, a] += 1
for x, y in traces:
    Q<x,y> += 0.1 * delta * traces[x, y]
    traces[x, y] *= gamma * 0.6"""
DOUBLE = """
one, other = (Q, Q2) if random.random() < 0.5 else (Q2, Q)
ahead = values(other, t)[np.argmax(values(one, t))]
one<s,a> += alpha * (r + gamma * (0 if done else ahead) - one<s,a>)"""
EXPECTED = "(1 - epsilon) * max(values(Q, t)) + epsilon * np.mean(values(Q, t))"

# A method's name, and what it does after each step and at the end of an episode.
METHODS = [
    ("td0", ONE_STEP.format("Q<t,b>"), ""),
    ("q-learning", ONE_STEP.format("max(values(Q, t))"), ""),
    ("expected-sarsa", ONE_STEP.format(EXPECTED), ""),
    ("double-q", DOUBLE, ""),
    ("backward-sarsa", TRACES, ""),
    ("monte-carlo", "", RETURNS.format("True")),
    ("monte-carlo", "", RETURNS.format("(s, a) not in [each[:2] for each in seen[:k]]")),
]


def homework(seed):
    """A method's name, and a script that has it right. Methods and interfaces take turns."""
    pick = random.Random(seed).choice
    method, each_step, at_the_end = METHODS[seed % len(METHODS)]
    interface, reset, step = [*INTERFACES.values()][seed % len(INTERFACES)]
    table, entry = TABLES[pick([*TABLES])]
    game = GAME.format(
        size=pick([(3, 3), (4, 4), (3, 5), (6, 6)]),
        actions=pick([[0, 1, 2, 3], [1, 2, 3, 4], ["up", "down", "left", "right"], "SHIFTS"]),
        pits=pick([[], [(1, 1)], [(1, 1), (2, 0)]]),
        gamma=pick([0.9, 0.99, 1.0]),
        epsilon=pick([0.2, 0.5]),
        state=pick(["square", "square[0] * COLUMNS + square[1]"]),
        start=pick(["(0, 0)", "(0, random.randrange(COLUMNS))"]),
        slip=pick([0, 0.2]),
        cost=pick([0, -1, -0.04]),
    )
    learner = LEARNER.replace("TABLE", "{table}").format(
        table=table,
        size=pick(["alpha", "1 / counts[s, a]"]),
        limit=pick([40, 1000]),
        reset=reset,
        step=step,
        each_step=textwrap.indent(each_step, 12 * " "),
        at_the_end=textwrap.indent(at_the_end, 8 * " "),
    )
    for s, a in ("sa", "tb", "xy"):
        learner = learner.replace(f"<{s},{a}>", entry.format(s=s, a=a))
    return method, "\n".join([game, interface, learner])
