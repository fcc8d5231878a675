"""The true labels of rows."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tellwhy.data.io.columns import find_column
from tellwhy.data.io.reading import Source
from tellwhy.data.task.definition import Task
from tellwhy.errors import TellwhyError, suggest


def true_labels(source: Source, task: Task) -> NDArray[np.int64]:
    """Each row's label as a position in the task's labels; -1 where its cell is empty."""
    column = find_column(source.schema, task.target)
    if column is None:
        raise TellwhyError(
            f"{source.name} has no column '{task.target}'. Name the label column with 'target:' "
            f"in the task. {suggest(task.target, source.schema.names)}"
        )
    labels: list[int] = []
    for batch in source.batches():
        labels += task.encode(batch[column].to_pylist(), source.name, len(labels) + 1)
    if max(labels, default=-1) < 0:
        raise TellwhyError(f"{source.name} has no labels in its column '{column}'.")
    return np.array(labels)


def without_target(table: pa.Table, task: Task) -> pa.Table:
    column = find_column(table.schema, task.target)
    return table.drop_columns(column) if column else table
