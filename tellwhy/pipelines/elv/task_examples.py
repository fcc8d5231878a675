"""A task's `examples`, as labelled rows."""

import json

import pyarrow as pa
import pyarrow.compute as pc

from tellwhy.data.task.label_space import Mask
from tellwhy.errors import TellwhyError
from tellwhy.models.text.plan import Plan

_ID = "example of the task"


def with_examples(labelled: pa.Table, plan: Plan, columns: list[str]) -> pa.Table:
    """With several labels a row they are left out, as each says nothing of the other labels."""
    task, key = plan.reader.task, plan.reader.text_columns[0]
    pairs = [(text, at) for at in range(len(task.classes)) for text in task.examples_of(at)]
    if pairs and not plan.is_plain:
        raise TellwhyError("'examples' are plain texts. Give rows about an aspect as 'train'.")
    if not pairs or task.multi_label:
        return labelled
    texts, labels = zip(*pairs, strict=True)
    cells = {name: pa.nulls(len(pairs), pa.string()) for name in columns}
    cells[columns[0]] = pa.array([_nested(text, key, columns[0]) for text in texts])
    own = {
        "_id": [_ID] * len(pairs),
        "_label": labels,
        "_explanation": pa.nulls(len(pairs), pa.string()),
        "_by_teacher": pa.nulls(len(pairs), pa.bool_()),
    }
    tables = [labelled] * bool(len(labelled)) + [pa.table(cells | own)]
    return pa.concat_tables(tables, promote_options="default")


def is_example(rows: pa.Table) -> Mask:
    return pc.equal(rows["_id"], _ID).fill_null(False).to_numpy()


def _nested(text: str, key: str, holder: str) -> str:
    """The cell of the column `data` that has this text under the key `data.text`."""
    cell: object = text
    for part in reversed(key.removeprefix(holder).split(".")[1:]):
        cell = {part: cell}
    return text if cell is text else json.dumps(cell)
