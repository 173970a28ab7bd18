"""The seven methods as students write them, apart from our rules, with a switch for each habit."""

import random
from collections import defaultdict

TD = ("td0", "q-learning", "expected-sarsa", "backward-sarsa")
SARSAS = ("td0", "backward-sarsa", "nstep-sarsa")
ALL = (*TD, "nstep-sarsa", "forward-sarsa", "monte-carlo")

# The switch, the methods that it applies to, and words that its name must hold.
MISTAKES = {
    "past the end": (TD, "past the end"),
    "clips the end": (TD, "past the end"),
    "reward twice": (ALL, "last reward twice"),
    "first random": (ALL, "first action"),
    "first greedy": (ALL, "first action"),
    "first sticks": (ALL, "first action"),
    "explores by sticking": (ALL, "leave one out"),
    "greedy": (SARSAS, "never explores"),
    "doubled": (ALL, "doubled"),
    "late": (ALL, "late"),
    "early": (ALL, "early"),
    "never": (ALL, "never raised"),
    "never for ε": (SARSAS, "never raised"),
    "next reward": (("monte-carlo",), "next reward"),
    "old state": (ALL, "next action from the old state"),
    "each visit": (("backward-sarsa",), "once for each visit"),
    "not reset": (("backward-sarsa",), "not reset"),
    "old ε": (tuple(m for m in ALL if m != "expected-sarsa"), "ε comes from the old state"),
    "drawn again": (SARSAS, "again"),
    "max target": (SARSAS, "best next action"),
    "argmax": (("q-learning",), "argmax"),
    "each cell": (("backward-sarsa",), "each cell"),
    "only current": (("backward-sarsa",), "only the current"),
    "last visit": (("monte-carlo",), "last visit"),
    "one more": (("nstep-sarsa",), "off by one"),
    "one fewer": (("nstep-sarsa",), "off by one"),
    "no flush": (("nstep-sarsa",), "skipped"),
    "reward power": (("nstep-sarsa", "forward-sarsa", "monte-carlo"), "wrong power"),
    "value power": (("nstep-sarsa", "forward-sarsa"), "wrong power"),
    "no tail": (("forward-sarsa",), "add up to 1"),
    "no old value": (("td0", "backward-sarsa", "monte-carlo"), "without subtracting"),
    "bracket": (("td0", "q-learning", "backward-sarsa"), "bracket"),
    "unscaled": (("forward-sarsa",), "add up to 1"),
}
CHOICES = {
    "constant": (ALL, "constant step size of 0.05"),
    "constant ε": (ALL, ""),
    "fading ε": (tuple(m for m in ALL if m != "expected-sarsa"), ""),
    "replacing": (("backward-sarsa",), "replacing"),
    "shared": (("backward-sarsa",), "current pair's 1/N"),
    "chosen": (ALL, ""),
    "first visit": (("monte-carlo",), "first visit"),
    "backwards": (("monte-carlo", "forward-sarsa"), ""),
    "during": (("forward-sarsa",), "during"),
    "after": (("q-learning",), ""),
    "random ties": (ALL, ""),
    "optimistic": (ALL, "starts at 0.7"),
}


def student(method, *switches):
    on = set(switches).__contains__

    def learn(game, episodes, lam, n, gamma):
        Q = defaultdict(lambda: 0.7 if on("optimistic") else 0.0)
        N, seen, E = defaultdict(int), defaultdict(int), {}
        n += on("one more") - on("one fewer")

        old = 0 if on("no old value") else gamma if on("bracket") else 1

        def epsilon(s):
            if on("fading ε"):
                return 1 - 0.95 * episode / episodes
            return 0.1 if on("constant ε") else 100 / (100 + seen[s])

        def greedy(s):
            tied = Q[s, 0] == Q[s, 1] and on("random ties")
            return random.randrange(2) if tied else int(Q[s, 1] > Q[s, 0])

        def choose(s, old=None):
            e = epsilon(old if old and (on("old ε") or on("old state")) else s)
            a = greedy(old if old and on("old state") else s)
            if random.random() < e and not on("greedy"):
                a = 0 if on("explores by sticking") else random.randrange(2)
            if old is None and not (on("drawn again") and S[1:]):
                a = greedy(s) if on("first greedy") else 0 if on("first sticks") else a
                a = random.randrange(2) if on("first random") else a
            return a

        def count(pair):
            N[pair] += 0 if on("never") else 2 if on("doubled") else 1

        def alpha(pair):
            size = N[pair] + on("early") - on("late")
            return 0.05 if on("constant") else 1 / max(size, 1)

        def move(t, target):
            pair = S[t], A[t]
            if not on("chosen"):
                count(pair)
            Q[pair] += alpha(pair) * (target - old * Q[pair])

        def n_step(t, k):
            end = min(t + k, len(R))
            G = sum(gamma ** (i - t + on("reward power")) * R[i] for i in range(t, end))
            if done and end == len(R):
                return G
            value = Q[S[end], greedy(S[end]) if on("max target") else A[end]]
            return G + gamma ** (k - on("value power")) * value

        def whole(t):
            rest = len(R) - t
            if method == "monte-carlo":
                return R[t] if on("next reward") else n_step(t, rest)
            body = sum(lam ** (k - 1) * n_step(t, k) for k in range(1, rest))
            tail = 0 if on("no tail") else lam ** (rest - 1) * n_step(t, rest)
            return (1 if on("unscaled") else 1 - lam) * body + tail

        def ahead(s, a):
            if done:
                clipped = (min(max(s[0], 1), 10), min(max(s[1], 1), 21))
                s = clipped if on("clips the end") else S[t] if on("past the end") else None
                return Q[s, random.randrange(2)] if s else 0
            if on("argmax"):
                return int(Q[s, 1] > Q[s, 0])
            if method == "expected-sarsa":
                return (1 - epsilon(s)) * Q[s, greedy(s)] + epsilon(s) * (Q[s, 0] + Q[s, 1]) / 2
            return Q[s, greedy(s) if method == "q-learning" or on("max target") else a]

        for episode in range(episodes):  # noqa: B007
            S, R, done = [game.deal()], [], False
            A = [choose(S[0])]
            if on("chosen"):
                count((S[0], A[0]))
            if not on("not reset"):
                E.clear()
            while not done:
                t = len(R)
                s, a = S[t], A[t]
                seen[s] += not (on("never for ε") or on("never"))
                after, reward, done = game.step(s, a)
                R.append(reward * (1 + on("reward twice")))
                S.append(after)
                A.append(None if done else choose(after, s))
                if on("chosen") and not done and not on("after"):
                    count((after, A[-1]))
                if method == "backward-sarsa":
                    if not on("chosen"):
                        count((s, a))
                    target = R[t] + gamma * ahead(after, A[-1])
                    delta = target - old * Q[s, a]
                    E[s, a] = 1 if on("replacing") else E.get((s, a), 0) + 1
                    for pair in [*zip(S[:-1], A, strict=False)] if on("each visit") else [*E]:
                        error = target - Q[pair] if on("each cell") else delta
                        if pair == (s, a) or not on("only current"):
                            Q[pair] += alpha((s, a) if on("shared") else pair) * error * E[pair]
                        E[pair] *= gamma * lam
                elif method in TD:
                    move(t, R[t] + gamma * ahead(after, A[-1]))
                elif method == "nstep-sarsa":
                    last = t if done and not on("no flush") else t - n + 1
                    for tau in range(max(t - n + 1, 0), last + 1):
                        move(tau, n_step(tau, n))
                if not done and (on("drawn again") or on("after")):
                    A[-1] = choose(after, s)
                    if on("chosen") and on("after"):
                        count((after, A[-1]))
            if method in ("forward-sarsa", "monte-carlo"):
                pairs, returns = [*zip(S[:-1], A, strict=False)], [*map(whole, range(len(R)))]
                for t in range(len(R))[:: -1 if on("backwards") else 1]:
                    if on("last visit") and pairs[t] in pairs[t + 1 :]:
                        continue
                    if not (on("first visit") and pairs[t] in pairs[:t]):
                        move(t, whole(t) if on("during") else returns[t])
        return Q

    return learn
