"""Answers as rows and labels of one task."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from tellwhy.data.io.columns import as_text, find_column
from tellwhy.data.task.answer_log import Answer, Cells
from tellwhy.data.task.definition import Task
from tellwhy.data.task.label_space import Choices, label_space
from tellwhy.data.task.targets import without_target

Names = tuple[str, ...]  # a row's labels as text


def names_of(given: object) -> Names:
    """The names in an answer or a prediction. No label and no prediction are both empty."""
    labels = given if isinstance(given, list) else [given]
    return tuple(str(label) for label in labels if label is not None)


def cells_of(table: pa.Table, task: Task) -> list[Cells]:
    """Each row as an answer holds it."""
    rows = without_target(table, task)
    texts = [as_text(column).fill_null("") for column in rows.columns]
    return pa.table(texts, names=rows.column_names).to_pylist()


def truth_of(answers: list[Answer], task: Task) -> Choices:
    given = [names_of(answer.label) for answer in answers]
    cells = given if task.multi_label else [name for (name,) in given]
    return label_space(task).encode(cells, "the answers")


def with_unanswered(
    answers: list[Answer], sample: pa.Table, task: Task
) -> tuple[pa.Table, Choices]:
    """The answered rows and then a sample of the pool, with their labels or the lack of them.

    The sample shows what a few answers could not, such as which rules restate each other.
    """
    rows = table_of([*(answer.row for answer in answers), *cells_of(sample, task)], sample.schema)
    unanswered = label_space(task).encode([None] * len(sample), "the pool")
    return without_target(rows, task), np.concatenate([truth_of(answers, task), unanswered])


def table_of(rows: Iterable[Cells], like: pa.Schema) -> pa.Table:
    """Rows as answers hold them, under a pool's columns and with its way to write numbers."""
    rows = list(rows)
    columns = [
        pa.array([row.get(find_column(row, name) or name) or None for row in rows], pa.string())
        for name in like.names
    ]
    return pa.table(columns, names=like.names, metadata=like.metadata)
