"""Each mistake is named and each choice passes, in learners written apart from our rules."""

import pytest
from grading.learners.students import CHOICES, MISTAKES, student

from sum21lib import check_method
from sum21lib.grading.learners.fitting import follows_a_schedule
from sum21lib.grading.learners.updates import SINGLE, Update

# The same code finds a twin of each of these. benchmarks/checking.py tries them all.
LEFT_TO_THE_BENCHMARK = {"first greedy", "one fewer", "never for ε", "no tail"}
TOGETHER = [
    ("td0", "constant", "constant ε", "random ties"),
    ("backward-sarsa", "replacing", "shared"),
    ("backward-sarsa", "chosen", "optimistic"),
    ("q-learning", "after", "fading ε"),
    ("monte-carlo", "first visit"),
    ("forward-sarsa", "backwards", "during"),
]


@pytest.mark.parametrize(
    ("place", "switch"),
    [each for each in enumerate(MISTAKES) if each[1] not in LEFT_TO_THE_BENCHMARK],
)
def test_a_mistake_is_named(place, switch):
    methods, words = MISTAKES[switch]
    name = methods[place % len(methods)]
    result = check_method(student(name, switch), name, lam=0.6)
    assert result.verdict == "failed"
    [named] = result.likely_mistakes
    assert words in named
    assert any(line.startswith("Episode ") for line in result.evidence)


def test_a_learner_that_never_gets_away_from_zero_fails():
    assert check_method(student("forward-sarsa", "no tail"), "forward-sarsa").verdict == "failed"


@pytest.mark.parametrize("case", TOGETHER, ids=", ".join)
def test_choices_pass_and_are_seen(case):
    name, *switches = case
    result = check_method(student(name, *switches), name, lam=0.6)
    assert result, result
    assert [each for each in switches if CHOICES[each][1] not in "; ".join(result.choices)] == []


def test_a_long_n_is_checked_on_long_episodes():
    result = check_method(student("nstep-sarsa", "one more"), "nstep-sarsa", n=10)
    assert result.verdict == "failed"


@pytest.mark.parametrize(("pairs", "follows"), [(1, False), (2, True)])
def test_step_sizes_follow_a_count_only_if_a_count_was_seen_twice(pairs, follows):
    sizes = [
        Update(SINGLE, 0, 0, (s, 0), 0, 1, alpha, 1e-9, counts=(count, count))
        for s in range(pairs)
        for count, alpha in enumerate([0.03, 0.07, 0.011, 0.06], 1)
    ]
    assert follows_a_schedule(sizes) == follows
