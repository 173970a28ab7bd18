"""Agents in the first format. The files and their scores are those of the release that wrote it."""

from pathlib import Path

import pytest

from sum21lib.tetris import evaluate, load_agent, save_agent
from sum21lib.tetris.agents.storage import read_file


@pytest.mark.parametrize(
    ("name", "reward"),
    [
        ("weights.json", 5130.0),
        ("q-learning.npz", 5480.0),
        ("dqn-hold.npz", 32970.0),
    ],
)
def test_an_old_agent_opens_whole_and_is_saved_in_the_new_format(name, reward, tmp_path):
    path = Path(__file__).with_name("version1") / name
    save_agent(load_agent(path), tmp_path / name)
    (old, old_arrays), (new, new_arrays) = read_file(path), read_file(tmp_path / name)
    assert old["version"] == 1
    assert new == old | {"version": 2, "features": new["features"]}
    assert all((new_arrays[key] == array).all() for key, array in old_arrays.items())
    for agent in path, tmp_path / name:
        assert evaluate(agent, games=2, max_pieces=300).mean_reward == reward
