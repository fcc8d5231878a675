"""A person's or a teacher's answers, as rows to train on."""

from contextlib import suppress

import pyarrow as pa

from tellwhy.answers.store import AnswerStore
from tellwhy.answers.tables import cells_of, table_of, truth_of
from tellwhy.data.io.columns import common_type, conform


def answered_rows(store: AnswerStore, features: pa.Schema) -> pa.Table | None:
    """The answers that stand, with these columns and then the encoded answer. None if none do."""
    if not (fitting := list(store.for_training().values())):
        return None
    task, rows, columns = store.task, table_of((each.row for each in fitting), features), {}
    for field in features:
        columns[field.name] = rows[field.name]
        with suppress(pa.ArrowException):  # rules read numbers, dates and lists from text too
            columns[field.name] = columns[field.name].cast(field.type)
    columns[task.target] = pa.array(truth_of(fitting, task).tolist())
    return pa.table(columns, metadata=features.metadata)


def with_answers(train: pa.Table, answered: pa.Table, store: AnswerStore) -> pa.Table:
    """The rows of both. Where both have a row, its answer replaces its label."""
    if not len(train):
        return answered
    keys, standing = store.keys_for(cells_of(train, store.task)), store.standing
    train = train.filter([key not in standing for key in keys])
    kinds = dict(zip(answered.column_names, answered.schema.types, strict=True))
    fields = [(f.name, common_type(f.type, kinds.get(f.name, f.type))) for f in train.schema]
    schema = pa.schema(fields, train.schema.metadata)
    return pa.concat_tables([conform(train, schema), conform(answered, schema)])
