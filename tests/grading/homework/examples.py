"""Homework in the shapes that students give it. `{…}` marks where a test puts a slip."""

LAKE = """
import gymnasium as gym
import matplotlib.pyplot as plt
import numpy as np

env = gym.make("{env}", render_mode="human")
qtable = np.zeros((env.observation_space.n, env.action_space.n))
explore, totals = 1.0, []
for game in range(10**7):
    rate = max(0.05, 0.7 * 0.999**game)
    here, _ = env.reset()
    totals.append(0)
    for _ in range(300):
        move = env.action_space.sample() if np.random.rand() < explore else qtable[here].argmax()
        there, pay, ended, cut, _ = env.step(move)
        qtable[here, move] += rate * (pay + 0.95 * {ahead} - qtable[here, move])
        here = there
        totals[-1] += pay
        if ended or cut:
            break
np.save("qtable.npy", qtable)
plt.plot(range(10**7), totals)
plt.show()
"""

GAME = """
import enum, random

class Move(enum.Enum):
    HIT = "h"
    STICK = "s"

class Hand:
    def __init__(self):
        self.mine, self.theirs, self.over = random.randint(1, 10), random.randint(1, 10), False

def card():
    return random.randint(1, 10) * random.choice([1, 1, -1])

def step(hand, action):
    if action is Move.HIT:
        hand.mine += card()
        hand.over = not 1 <= hand.mine <= 21
        return -1 if hand.over else 0, hand
    hand.over = True
    while 1 <= hand.theirs < {sticks}:
        hand.theirs += card()
    if not 1 <= hand.theirs <= 21:
        return 1, hand
    return (hand.mine > hand.theirs) - (hand.mine < hand.theirs), hand
"""

AGENTS = """
import random
from collections import defaultdict
from game import Hand, Move, step

class Agent:
    def __init__(self):
        self.values, self.visits = defaultdict(float), defaultdict(int)

    def choose(self, key):
        if random.random() < 0.3:
            return random.choice(list(Move))
        return max(Move, key=lambda move: self.values[key, move])

def key(hand):
    return f"{{hand.mine}}-{{hand.theirs}}"

def monte_carlo(episodes):
    agent = Agent()
    for _ in range(episodes):
        hand, pairs = Hand(), []
        while not hand.over:
            pairs.append((key(hand), agent.choose(key(hand))))
            reward, hand = step(hand, pairs[-1][1])
        for pair in pairs:
            agent.visits[pair] += 1
            agent.values[pair] += (reward - agent.values[pair]) / agent.visits[pair]
    return agent

def learn(episodes, x):
    agent, traces = Agent(), defaultdict(float)
    for _ in range(episodes):
        hand = Hand()
        {reset}
        pair = key(hand), agent.choose(key(hand))
        while not hand.over:
            reward, hand = step(hand, pair[1])
            after = None if hand.over else (key(hand), agent.choose(key(hand)))
            error = reward + (agent.values[after] if after else 0) - agent.values[pair]
            traces[pair] += 1
            for each in traces:
                agent.values[each] += 0.1 * error * traces[each]
                traces[each] *= x
            pair = after
    return agent

def main():
    best = monte_carlo(10**8)
    for tenth in range(11):
        learn(10**6, tenth / 10)

if __name__ == "__main__":
    main()
"""

CELLS = [
    "!pip install gymnasium\n%matplotlib inline\nimport gymnasium, random\nimport numpy as np",
    "from google.colab import drive",
    """
env = gymnasium.make("CliffWalking-v1")
def pick(row, eps=0.2):
    return random.randrange(4) if random.random() < eps else int(np.argmax(row))

def train(kind, episodes):
    A, B = np.zeros((48, 4)), np.zeros((48, 4))
    for k in range(episodes):
        (s, _), done, eps = env.reset(), False, 0.5 / (1 + k / 9)
        a = pick(A[s] + B[s], eps)
        while not done:
            t, reward, done, _, _ = env.step(a)
            if reward == -100:
                reward = -20
            b, X, size = pick(A[t] + B[t], eps), A, 0.5 / (1 + k / 50)
            if kind == "double":
                X, Y = random.sample([A, B], 2)
                ahead = Y[t, X[t].argmax()]
            elif kind == "expected":
                ahead = (1 - eps) * A[t].max() + eps * A[t].mean()
            else:
                ahead = A[t, b] if kind == "sarsa" else A[t].max()
            X[s, a] += size * (reward + 0.97 * ahead - X[s, a])
            s, a = t, b
    return A
""",
    "%%time\nfor kind in 'sarsa', 'q', 'expected', 'double':\n    train(kind, 10**6)",
    """
V = {s: 0.0 for s in range(16)}
lake = gymnasium.make("FrozenLake-v1", desc=["SFFG", "FFFF", "FFFH", "HFFG"])
for _ in range(10**6):
    (s, _), done = lake.reset(), False
    while not done:
        t, r, done, _, _ = lake.step(lake.action_space.sample())
        V[s] += 0.05 * (r + V[t] - V[s])
        s = t
""",
]

SHORT = """
import gymnasium, numpy as np
env = gymnasium.make("FrozenLake-v1", desc=["SF", "FG"])
Q = np.zeros((4, 4))
for episode in range(200):
    (s, _), done = env.reset(), False
    while not done:
        a = env.action_space.sample()
        t, r, done, _, _ = env.step(a)
        Q[s, a] += 0.1 * (r + 0.9 * Q[t].max() - Q[s, a])
        s = t
    for _ in range(10 * (episode % 50 == 0)):
        (s, _), done = env.reset(), False
        while not done:
            s, r, done, _, _ = env.step(env.action_space.sample())
"""

ALL_IN_ONE = """
import random

def card():
    return random.randint(1, 10) * random.choice([1, 1, -1])

def environment(s, a):
    if s == []:
        return [random.randint(1, 10), random.randint(1, 10)], 0, 0
    mine, theirs = s
    if a == 0:
        mine += card()
        return [mine, theirs], -(not 1 <= mine <= 21), int(not 1 <= mine <= 21)
    while 1 <= theirs < 17:
        theirs += card()
    return [mine, theirs], (mine > theirs) - (mine < theirs) if 1 <= theirs <= 21 else 1, 1

Q = {}
for _ in range(3000):
    (s, r, over), seen = environment([], 0), []
    while not over:
        seen.append((tuple(s), random.randrange(2)))
        s, r, over = environment(s, seen[-1][1])
    for state, a in seen:
        row = Q.setdefault(state, {"visits": 0, "policy": "hit", 0: 0.0, 1: 0.0})
        row["visits"] += 1
        row[a] += 0.1 * (r - row[a])
"""

IN_GLOBALS = """
import random
import numpy as np

mine = theirs = 0
info = np.zeros((10, 21, 4))  # Two values, and then two counts.

def card():
    return random.randint(1, 10) * random.choice([1, 1, -1])

def step(action):
    global mine, theirs
    if action == 0:
        mine += card()
        return -(not 1 <= mine <= 21), not 1 <= mine <= 21
    while 1 <= theirs < 17:
        theirs += card()
    return (mine > theirs) - (mine < theirs) if 1 <= theirs <= 21 else 1, True

def step_size(d, p, a):
    return 1 / info[d, p, 2 + a]

for _ in range(3000):
    mine, theirs, over, seen = random.randint(1, 10), random.randint(1, 10), False, []
    while not over:
        d, p, a = theirs - 1, mine - 1, random.randrange(2)
        if {is_new}:
            seen.append((d, p, a))
        reward, over = step(a)
    for d, p, a in seen:
        info[d, p, 2 + a] += 1
        info[d, p, a] += step_size(d, p, a) * (reward - info[d, p, a])
"""

AGAIN_AND_AGAIN = """
import gymnasium
from collections import defaultdict
env = gymnasium.make("Blackjack-v1")

def predict(episodes):
    V, returns = defaultdict(float), defaultdict(list)
    for _ in range(episodes):
        (s, _), done, seen = env.reset(), False, []
        while not done:
            seen.append(s)
            s, r, done, _, _ = env.step(int(s[0] < 18))
        for s in seen:
            returns[s].append(r)
            V[s] = sum(returns[s]) / len(returns[s])

for episodes in 100, 200, 400:
    predict(episodes)
"""

LOOKS_AHEAD = """
Q = {((mine, theirs), a): 0.0 for mine in range(1, 22) for theirs in range(1, 11) for a in (0, 1)}
for _ in range(2000):
    s, over = environment([], 0)[0], False
    while not over:
        a = random.randrange(2)
        after, r = environment(s, a)
        if not (over := a or r):
            environment(after, 0)
        Q[tuple(s), a] += 0.1 * (r + (0 if over else Q[tuple(after), 0]) - Q[tuple(s), a])
        s = after
"""

FUNCTION = """
def learn(env, num_episodes, discount_factor=0.8):
    Q = np.zeros((env.observation_space.n, env.action_space.n))
    for _ in range(num_episodes):
        (s, _), over = env.reset(), False
        while not over:
            a = env.action_space.sample() if random.random() < 0.2 else Q[s].argmax()
            t, r, ended, cut, _ = env.step(a)
            Q[s, a] += 0.5 * (r + discount_factor * Q[t].max() - Q[s, a])
            s, over = t, ended or cut
    return Q, {}
"""

DOUBLE = """
import gymnasium, numpy as np
env = gymnasium.make("FrozenLake-v1", desc=["SFF", "FHF", "FFG"])
q, spare = np.zeros((9, 4)), np.zeros((9, 4))
frame = np.zeros((256, 256, 3), np.uint8)
for episode in range({episodes}):
    (s, _), done = env.reset(), False
    while not done:
        a = env.action_space.sample()
        t, r, done, _, _ = env.step(a)
        frame[0, 0, 0] = t
        one, other = (q, spare) if np.random.rand() < 0.5 else (spare, q)
        best = np.random.choice(np.flatnonzero(np.isclose(one[t], one[t].max(), rtol=0.01)))
        one[s, a] += 0.3 * (r + 0.9 * {values}[t, best] - one[s, a])
        del one, other
        s = t
"""

GRID = """
import gymnasium, numpy as np

class Field(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Discrete(20), gymnasium.spaces.Discrete(4)

    def reset(self, seed=None):
        self.at = 0, 0
        return self.at, {}

    def step(self, action):
        down, right = [(-1, 0), (0, 1), (1, 0), (0, -1)][action]
        self.at = min(max(self.at[0] + down, 0), 3), min(max(self.at[1] + right, 0), 4)
        return self.at, -1, self.at == (3, 4), False, {}

def choose(Q, at, epsilon):
    return np.random.randint(4) if np.random.rand() < epsilon else Q[5 * at[0] + at[1]].argmax()

def learn(env, lam, episodes):
    Q = np.zeros((20, 4))
    for _ in range(episodes):
        (at, _), done, E = env.reset(), False, np.zeros((20, 4))
        a = choose(Q, at, 0.3)
        while not done:
            to, r, done, _, _ = env.step(a)
            s, b = 5 * at[0] + at[1], choose(Q, to, 0.3)
            E[s, a] += 1
            Q += 0.1 * (r + 0.9 * Q[5 * to[0] + to[1], b] - Q[s, a]) * E
            E *= 0.9 * lam
            at, a = to, b
    return Q

def walk(env, Q):
    for _ in range(5):
        at, _ = env.reset()
        for _ in range(30):
            at, *_ = env.step(choose(Q, at, 0))

alpha_values = [0.1, 0.5]
for lam in (0, 0, 0, 0, 0.5, 0.5):
    Q = learn(Field(), lam, 40)
    walk(Field(), Q)
"""

CORRIDOR = """
import random
import numpy as np

def get_env_feedback(s, a):
    t = max(s - 1, 0) if a == 0 else s + 1
    r, done = 5 if t == 7 else -1, t == 7
    return {result}

def sarsa(Q):
    s, a = 0, 1
    for _ in range(40):
        {result} = get_env_feedback(s, a)
        b = int(random.random() < 0.6)
        Q[s, a] += 0.2 * (r + 0.9 * (t < 7) * Q[t, b] - Q[s, a])
        s, a = t, b
        if s == 7:
            break

def expected_sarsa(Q):
    s = 0
    while s < 7:
        a = random.randrange(2)
        {result} = get_env_feedback(s, a)
        Q[s, a] += 0.2 * (r + 0.9 * (t < 7) * {ahead} - Q[s, a])
        s = t

Q1, Q2 = np.random.rand(8, 2), np.random.rand(8, 2)
for episode in range(60):
    sarsa(Q1)
    expected_sarsa(Q2)
"""

NAMED_MOVES = """
import random
import numpy as np

MOVES = {{"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}}
NAMES = list(MOVES)

def step(state, action):
    after = tuple(min(max(x + d, 0), 2) for x, d in zip(state, MOVES[action]))
    return after, 10 if after == (2, 2) else -1, after == (2, 2)

Q = np.zeros((3, 3, 4))
for episode in range(200):
    s, a, played = (0, 0), random.randrange(4), []
    for _ in range(10):
        t, r, done = step(s, NAMES[a])
        b = random.randrange(4)
        played.append((s, a, r))
        if {online}:
            Q[s][a] += 0.1 * (r + 0.9 * Q[t][b] - Q[s][a])
        s, a = t, b
        if done:
            break
    G = 0
    for s, a, r in [] if {online} else reversed(played):
        G = r + 0.9 * G
        Q[s][a] += 0.1 * (G - Q[s][a])
"""

MAZE = """
import random

MOVES = [(-1, 0), (1, 0), (0, -1), (0, 1)]

def p(s, a):
    return tuple(min(max(x + d, 0), 2) for x, d in zip(s, a))

class Maze:
    def begin(self):
        self.row = self.column = self.clock = 0

    def where(self):
        return self.row, self.column

    def move(self, action):
        self.row, self.column = p(self.where(), action)
        self.clock += 1
        return pay(self.where())

    def transition(self, action):
        reward = self.move(action)
        return self.where(), reward, self.where() == (2, 2)

def pay(s):
    return 10 if s == (2, 2) else -1

maze = Maze()
squares = [(row, column) for row in range(3) for column in range(3)]
V = dict.fromkeys(squares, 0)
for seed in range(3):
    Q = {{(s, a): random.random() * (s != (2, 2)) for s in squares for a in MOVES}}
    for episode in range(12):
        maze.begin()
        s = 0, 0
        while s != (2, 2):
            a = random.choice(MOVES)
            {step}
            Q[s, a] += 0.5 * (r + 0.9 * max(Q[t, b] for b in MOVES) - Q[s, a])
            s = t
for sweep in range(20):
    for s in squares:
        best = -99
        for a in MOVES:
            best = max(best, pay(t := p(s, a)) + 0.9 * V[t])
        V[s] = best
"""

WALK = """
import numpy as np

class Walk:
    def reset(self):
        self.state = 5
        return self.state
    def step(self, action):
        self.state += 1 if action else -1
        return self.state, {{0: -1, 10: 1}}.get(self.state, 0), self.state in (0, 10)

def {name}(env, episodes):
    V = np.zeros(11)
    for _ in range(episodes):
        s, done = env.reset(), False
        while not done:
            a = int(np.random.rand() < 0.6)
            t, r, done = env.step(a)
            rho = 0.5 / (0.6 if a else 0.4)
            V[s] += 0.01 * rho * (r + V[t] - V[s])
            s = t

{name}(Walk(), 200)
"""

TWO_LEARNERS = """
import gymnasium, numpy as np, time
from sum21lib.grading.homework import scripts
from sum21lib.grading.watching import runs

env, totals = gymnasium.make("CliffWalking-v1"), []

def q_learning():
    Q = np.zeros((48, 4))
    for episode in range(10**7):
        (s, _), done = env.reset(), False
        while not done:
            a = Q[s].argmax() if np.random.rand() > 0.1 else np.random.randint(4)
            t, r, done, _, _ = env.step(a)
            Q[s, a] += 0.5 * (r + 0.9 * Q[t].max() - Q[s, a])
            s = t
        totals.append(episode)

def think(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        pass

def monte_carlo(seconds=0):
    Q = np.zeros((48, 4))
    for episode in range(50):
        env.reset()
        for _ in range(200):
            env.step(0)
            think(seconds)
        Q += 1
"""

MASKED = """
import gymnasium, numpy as np
env, Q = gymnasium.make("CliffWalking-v1"), np.zeros((48, 4))
Q[:12, 0] = Q[::12, 3] = Q[11::12, 1] = Q[36:, 2] = {mark}
for episode in range(30):
    (s, _), done = env.reset(), False
    for _ in range(100):
        a = np.random.choice(np.flatnonzero(np.isfinite(Q[s])))
        t, r, done, _, _ = env.step(a)
        legal = Q[t][np.isfinite(Q[t])]
        Q[s, a] += 0.5 * (r + 0.9 * {ahead} - Q[s, a])
        s = t
        if done:
            break
"""

TAXI = """
import gymnasium, numpy as np
env, Q = gymnasium.make("Taxi-v4"), np.zeros((500, 6))
for episode in range(10):
    (s, info), over = env.reset(), False
    while not over:
        a = env.action_space.sample(info["action_mask"])
        t, r, done, cut, info = env.step(a)
        legal = Q[t][info["action_mask"] == 1]
        Q[s, a] += 0.5 * (r + 0.9 * (not done) * (0.8 * legal.max() + 0.2 * legal.mean()) - Q[s, a])
        s, over = t, done or cut
"""

PITS = """
import random, numpy as np

def move(s, a):
    return s + (1, -1, 100)[a] if s or a != 1 else s

Q = np.random.rand(200, 3)
for episode in range(60):
    s = 0
    while s < 100:
        a = random.choices(range(3), (6, 3, 1))[0]
        t = move(s, a)
        r = -50 if t >= 100 else -1
        Q[s, a] += 0.5 * (r + (0 if t >= 100 else 0.9 * Q[t].max()) - Q[s, a])
        s = t
"""

VALID_MOVES = """
import random, numpy as np

MOVES = [(-1, 0), (0, 1), (1, 0), (0, -1)]

def valid(s):
    return [a for a, (i, j) in enumerate(MOVES) if 0 <= s[0] + i < 4 and 0 <= s[1] + j < 4]

def step(s, a):
    t = s[0] + MOVES[a][0], s[1] + MOVES[a][1]
    return t, -1, t == (3, 3)

Q1, Q2 = np.{start}((4, 4, 4)), np.{start}((4, 4, 4))
for episode in range(60):
    s, done = (0, 0), False
    while not done:
        a = random.choice(valid(s))
        t, r, done = step(s, a)
        one, other = (Q2, Q1) if random.random() < {second} else (Q1, Q2)
        row = one[t][valid(t)]
        one[s][a] += 0.5 * (r + 0.9 * (not done) * {ahead} - one[s][a])
        s = t
"""

LAZY_TWINS = """
import collections, gymnasium, numpy as np
env, alpha = gymnasium.make("CliffWalking-v1"), 0.5
Q, Q2 = (collections.defaultdict(lambda: np.zeros(4)) for _ in range(2))
for episode in range(15):
    s, _ = env.reset()
    for _ in range(40):
        a = Q[s].argmax() if np.random.rand() < 0.5 else env.action_space.sample()
        t, r, done, _, _ = env.step(a)
        one, other = (Q, Q2) if np.random.rand() < 0.5 else (Q2, Q)
        one[s][a] += alpha * (r + other[t][one[t].argmax()] - one[s][a])
        s, alpha = t, alpha * 0.9995
        del one, other
"""

GROWING = """
import random
from collections import defaultdict
import gymnasium

env = gymnasium.make("FrozenLake-v1", desc=["GS" + "F" * 12 + "G"], is_slippery=False)
gamma, lam, Q, E = 0.9, 0.8, defaultdict(float), defaultdict(float)
for episode in range(60):
    (s, _), done = env.reset(), False
    a = 2 if episode else 0
    while not done:
        t, r, done, _, _ = env.step(a)
        b = random.choice([1, 2, 2, 3])
        delta = r + gamma * (0 if done else Q[t, b]) - Q[s, a]
        E[s, a] += 1
        for pair in E:
            Q[pair] += 0.1 * delta * E[pair]
            E[pair] *= gamma * lam
        s, a = t, b
"""

AFTER_A_CUT = """
import random
import gymnasium, numpy as np

env, rng = gymnasium.make("CliffWalkingSlippery-v1"), np.random.default_rng(1)
Q = np.zeros((48, 4))
def move():
    dice = random.randrange(4), np.random.randint(4), rng.integers(4), env.action_space.sample()
    return sum(dice) % 4

for episode in range(10**8):
    s, _ = env.reset()
    for _ in range(50):
        t, r, *_ = env.step(a := move())
        Q[s, a] += 0.1 * (r + 0.9 * Q[t].max() - Q[s, a])
        s = t

V = np.zeros(48)
for episode in range(10):
    s, _ = env.reset()
    for _ in range(50):
        t, r, *_ = env.step(move())
        V[s] += 0.1 * (r + 0.9 * V[t] - V[s]) * (-1 if episode == 6 else 1)
        s = t
"""
