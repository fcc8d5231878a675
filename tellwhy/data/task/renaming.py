"""The `renamed` key of a task: from a label's old name to today's."""

from collections.abc import Callable, Mapping
from typing import Any

from pydantic import ValidationError

from tellwhy.errors import suggest


def todays_names(
    renamed: Mapping[str, str], labels: list[Any], key: Callable[[object], str]
) -> dict[str, str]:
    """Each old name's label, through any later renaming. `key` is what spellings share."""
    known, following = set(map(key, labels)), {key(old): new for old, new in renamed.items()}
    today = {}
    for old in renamed:
        path, new = [old], renamed[old]
        while key(new) in following:
            if key(new) in map(key, path):
                raise _error(old, f"it loops: {' to '.join([*path, new])}.")
            path.append(new)
            new = following[key(new)]
        if key(old) in known:
            raise _error(old, f"'{old}' is still a label. Remove it from 'labels', or from here.")
        if key(new) not in known:
            advice = suggest(new, map(str, labels))
            raise _error(path[-1], f"'{new}' is not a label of the task. {advice}")
        today[old] = new
    return today


def _error(old: str, problem: str) -> ValidationError:
    """It names the entry, so that the message can give its line."""
    context = {"error": ValueError(problem)}
    return ValidationError.from_exception_data(
        "renamed", [{"type": "value_error", "loc": (old,), "input": old, "ctx": context}]
    )
