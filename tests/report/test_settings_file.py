import pytest

from sum21lib import InputError
from sum21lib.report.settings_file import read_settings


def test_settings_are_read_as_typed(tmp_path):
    file = tmp_path / "sum21.yaml"
    text = "Course: 0750\r\ndate: 2026-01-02\r\nout: here\r\nparameters:\r\n  red-probability: 1/4"
    file.write_bytes(text.encode("utf-8-sig"))
    read = read_settings(file)
    assert read.pop("red_probability").read_like(0.5) == 0.25
    assert read == {"course": "0750", "date": "2026-01-02", "out": tmp_path / "here"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("format: 2", "not in format 1"),
        ("title: a: b", "not valid YAML"),
        ("a: &x [1]\nb: *x", "aliases"),
        ("lam: 1\nLAM: 0", "twice"),
        ("- a", "name: value"),
        pytest.param("a: " + "[" * 5000, "not valid YAML", id="deep"),
        pytest.param("#" * 200_000, "larger than", id="long"),
        ("title: [a]", "title must be text"),
        ("seed: 1\nparameters:\n  seed: 2", "seed is given twice"),
        ("parameters:\n  methods: [td0, mine.py:learn]", r"names code, mine\.py:learn"),
        ("env: mine:Game-v0", "names code, mine:Game-v0"),
    ],
)
def test_a_bad_settings_file_is_named(tmp_path, text, cause):
    (tmp_path / "s.yaml").write_text(text)
    with pytest.raises(InputError, match=rf"s\.yaml.*{cause}"):
        read_settings(tmp_path / "s.yaml")
