"""The whole comparison, as `tellwhy compare --json` prints it."""

from pathlib import Path
from typing import Any

import numpy as np

from tellwhy.apps.compare.moves import explain_moves, find_moves
from tellwhy.apps.compare.paired import paired_scores
from tellwhy.apps.compare.versions import Version, open_version
from tellwhy.data.io.columns import find_column
from tellwhy.data.io.reading import Source
from tellwhy.data.task.definition import Task, load_task
from tellwhy.data.task.label_space import Choices, LabelSpace, label_space
from tellwhy.data.task.targets import true_labels


def compare(
    source: Source, old: str, new: str, task: Path | None = None, workers: int | None = None
) -> dict[str, Any]:
    """`old` and `new` are each a task file or a model. Their labels need not be the same."""
    first, second = (Version(open_version(name, task), source) for name in (old, new))
    space = label_space(_shared_task(first.task, second.task, source))
    truth = true_labels(source, space.task) if _has_labels(source, space.task) else None
    before, after = first.choices(space, workers), second.choices(space, workers)
    moves = find_moves(space, before, after)
    explain_moves(moves, first, second)
    return {
        "old": old,
        "new": new,
        "rows": source.num_rows,
        "changed": sum(len(move.positions) for move in moves),
        "scores": None if truth is None else paired_scores(space, truth, before, after),
        "labels": _by_label(space, before, after),
        "explanations": _edits(first.statements, second.statements),
        "settings": _changed_settings(first.task, second.task),
        "moves": [move.to_json() for move in moves],
    }


def _edits(old: dict[str, object], new: dict[str, object]) -> dict[str, list[str]]:
    """An explanation is `changed` if it has the same text and, for instance, another `when`."""
    return {
        "added": [text for text in new if text not in old],
        "removed": [text for text in old if text not in new],
        "changed": [text for text in new if text in old and new[text] != old[text]],
    }


def _changed_settings(old: Task, new: Task) -> dict[str, dict[str, Any]]:
    before, after = (
        task.model_dump(mode="json", exclude={"labels", "explanations"}) for task in (old, new)
    )
    return {
        key: {"old": before[key], "new": after[key]} for key in after if before[key] != after[key]
    }


def _shared_task(old: Task, new: Task, source: Source) -> Task:
    """A task with the labels of both. Where their settings differ, the new one's count."""
    stated = old.to_json() | new.to_json()
    return load_task(
        {
            **{key: stated[key] for key in ("fallback", "separator") if key in stated},
            "labels": new.classes + [each for each in old.classes if new.index_of(each) is None],
            "target": new.target if find_column(source.schema, new.target) else old.target,
            "multi_label": old.multi_label or new.multi_label,
        }
    )


def _has_labels(source: Source, task: Task) -> bool:
    column = find_column(source.schema, task.target)
    return column is not None and any(
        cell is not None and cell == cell and str(cell).strip()  # NaN differs from itself
        for batch in source.batches()
        for cell in batch[column].to_pylist()
    )


def _by_label(space: LabelSpace, old: Choices, new: Choices) -> dict[str, dict[str, int]]:
    kept, after, before = space.counts(old, new)
    table = np.stack([before, after, after - kept, before - kept], -1).tolist()
    return {
        str(label): dict(zip(("old", "new", "gained", "lost"), counts, strict=True))
        for label, counts in zip(space.task.classes, table, strict=True)
    }
