"""A person's or a teacher's answers, as rows to train on."""

import logging
from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from tellwhy.data.io.columns import common_type, conform, find_column
from tellwhy.data.task.answer_log import AnswerLog, cells_of, row_key
from tellwhy.data.task.answered import truth_of, usable
from tellwhy.data.task.definition import Task

logger = logging.getLogger(__name__)


def answered_rows(path: str | None, task: Task, features: pa.Schema) -> pa.Table | None:
    """The current answers, with these columns and then the encoded answer. None if it has none."""
    given = AnswerLog(Path(path)).current() if path else {}
    fitting = list(usable(given, task).values())
    if skipped := len(given) - len(fitting):
        logger.warning(
            "%d answers in %s have a label that the task no longer has, and are left out.",
            skipped,
            path,
        )
    if not fitting:
        return None
    rows = [answer.row for answer in fitting]
    columns = {}
    for field in features:
        cells = [row.get(find_column(row, field.name) or "") for row in rows]
        columns[field.name] = pa.array(cells, pa.string())
        with suppress(pa.ArrowException):  # rules read numbers, dates and lists from text too
            columns[field.name] = columns[field.name].cast(field.type)
    columns[task.target] = pa.array(truth_of(fitting, task).tolist())
    return pa.table(columns, metadata=features.metadata)


def with_answers(train: pa.Table, answered: pa.Table, task: Task) -> pa.Table:
    """The rows of both. Where both have a row, its answer replaces its label."""
    if not len(train):
        return answered
    keys = set(map(row_key, cells_of(answered, task)))
    train = train.filter([row_key(row) not in keys for row in cells_of(train, task)])
    kinds = dict(zip(answered.column_names, answered.schema.types, strict=True))
    fields = [(f.name, common_type(f.type, kinds.get(f.name, f.type))) for f in train.schema]
    schema = pa.schema(fields, train.schema.metadata)
    return pa.concat_tables([conform(train, schema), conform(answered, schema)])
