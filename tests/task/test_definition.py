"""Keys of a task file."""

from tellwhy.data.task.definition import load_task


def test_tags_may_be_numbers_or_flags():
    task = load_task({"labels": ["a", "b"], "tags": {"size": 1, 2024: True}})
    assert task.tags == {"size": "1", "2024": "True"}
