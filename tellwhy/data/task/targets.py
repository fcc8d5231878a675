"""The true labels of rows."""

import logging
from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa

from tellwhy.data.io.columns import as_text, find_column
from tellwhy.data.io.reading import Source
from tellwhy.data.task.definition import Task
from tellwhy.data.task.label_space import Choices, LabelSpace, as_list, label_space
from tellwhy.errors import TellwhyError, suggest

logger = logging.getLogger(__name__)


def with_target(source: Source, task: Task) -> Source:
    """Rows that have a column of 1 and 0 for each label, with the target column in their place."""
    names = [find_column(source.schema, str(label)) for label in task.classes]
    if find_column(source.schema, task.target) or not all(names):
        return source
    table, space = source.table(), label_space(task)
    rows = table.select(names).rename_columns(list(map(str, task.classes))).to_pylist()
    labels = space.to_arrow(space.encode(rows, source.name))
    return Source.from_table(
        table.drop_columns(names).append_column(task.target, labels), source.name
    )


def true_labels(source: Source, task: Task) -> Choices:
    """Each row's answer, read from the task's target column."""
    column = find_column(source.schema, task.target)
    if column is None:
        raise TellwhyError(
            f"{source.name} has no column '{task.target}'. Name the label column with 'target:' "
            f"in the task. {suggest(task.target, source.schema.names)}"
        )
    space, parts, first_row = label_space(task), [], 1
    read = label_reader(source, task, column)
    for batch in source.batches():
        parts.append(read(batch, first_row))
        first_row += len(batch)
    if not any(space.answered(part).any() for part in parts):
        raise TellwhyError(f"{source.name} has no labels in its column '{column}'.")
    return np.concatenate(parts)


def label_reader(source: Source, task: Task, column: str) -> Callable[[pa.Table, int], Choices]:
    """Reads a batch's answers, given its first row's number. An empty cell is unanswered.

    In a column of labels joined by the task's separator, an empty cell is how none are written.
    """
    space, blanks = label_space(task), _blanks_among_joined(source, task, column)
    judged = _verdict_column(source, column)
    if blanks:
        logger.warning(
            "%d rows of %s have an empty '%s', which is read as no label applying. "
            "Leave out any that are not labelled yet.",
            blanks,
            source.name,
            column,
        )
    return partial(_read_labels, space, source.name, column, bool(blanks), judged)


def _read_labels(
    space: LabelSpace,
    origin: str,
    column: str,
    has_blanks: bool,
    judged: str | None,
    batch: pa.Table,
    first_row: int,
) -> Choices:
    cells = batch[column].to_pylist()
    if has_blanks:
        cells = [[] if space.is_empty(cell) else cell for cell in cells]
    if judged:
        verdicts = zip(cells, batch[judged].to_pylist(), strict=True)
        cells = [None if verdict in ("reject", "ignore") else cell for cell, verdict in verdicts]
    return space.encode(cells, origin, first_row)


def _verdict_column(source: Source, target: str) -> str | None:
    """The column in which Prodigy says whether each row's label was accepted."""
    if (column := find_column(source.schema, "answer")) in (None, target):
        return None
    found = {cell for batch in source.batches() for cell in as_text(batch[column]).to_pylist()}
    return column if found - {None} and found <= {"accept", "reject", "ignore", None} else None


def _blanks_among_joined(source: Source, task: Task, column: str) -> int:
    """The number of empty cells; 0 if all are empty, or if the column has lists and so has []."""
    if not task.separator:
        return 0
    space, blanks = label_space(task), 0
    for batch in source.batches():
        cells = batch[column].to_pylist()
        if any(as_list(cell) is not None for cell in cells):
            return 0
        blanks += sum(map(space.is_empty, cells))
    return blanks if blanks < source.num_rows else 0


def warn_of_unanswered(truth: Choices, task: Task, origin: str, outcome: str) -> None:
    if count := int((~label_space(task).answered(truth)).sum()):
        advice = " Write [] for a row to which no label applies." if task.multi_label else ""
        logger.warning("%d rows of %s have no label, and %s.%s", count, origin, outcome, advice)


def without_target(table: pa.Table, task: Task) -> pa.Table:
    column = find_column(table.schema, task.target)
    return table.drop_columns(column) if column else table
