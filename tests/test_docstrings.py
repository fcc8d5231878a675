"""Each public name has an example, and it runs."""

import doctest
from pathlib import Path

import pytest

import tellwhy

TRAINS = {"tune", "distill"}
NAMES = [
    pytest.param(name, marks=[pytest.mark.long] * (name in TRAINS))
    for name in tellwhy.__all__
    if name != "TellwhyError"
]


@pytest.mark.parametrize("name", NAMES)
def test_its_example_runs(name, tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(Path(__file__).parents[1] / "examples")
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(getattr(tellwhy, name).__doc__, {}, name, None, 0)
    result = doctest.DocTestRunner().run(example)
    assert result.attempted and not result.failed
