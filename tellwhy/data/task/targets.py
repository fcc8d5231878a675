"""The true labels of rows."""

import logging

import numpy as np
import pyarrow as pa

from tellwhy.data.io.columns import find_column
from tellwhy.data.io.reading import Source
from tellwhy.data.task.answers import Choices, answers_of
from tellwhy.data.task.definition import Task
from tellwhy.errors import TellwhyError, suggest

logger = logging.getLogger(__name__)


def true_labels(source: Source, task: Task) -> Choices:
    """Each row's answer. A row whose cell is empty is unanswered."""
    column = find_column(source.schema, task.target)
    if column is None:
        raise TellwhyError(
            f"{source.name} has no column '{task.target}'. Name the label column with 'target:' "
            f"in the task. {suggest(task.target, source.schema.names)}"
        )
    answers, parts, first_row = answers_of(task), [], 1
    for batch in source.batches():
        parts.append(answers.encode(batch[column].to_pylist(), source.name, first_row))
        first_row += len(batch)
    if not any(answers.answered(part).any() for part in parts):
        raise TellwhyError(f"{source.name} has no labels in its column '{column}'.")
    return np.concatenate(parts)


def warn_of_unanswered(truth: Choices, task: Task, origin: str, outcome: str) -> None:
    if count := int((~answers_of(task).answered(truth)).sum()):
        advice = " Write [] for a row to which no label applies." if task.multi_label else ""
        logger.warning("%d rows of %s have no label, and %s.%s", count, origin, outcome, advice)


def without_target(table: pa.Table, task: Task) -> pa.Table:
    column = find_column(table.schema, task.target)
    return table.drop_columns(column) if column else table
