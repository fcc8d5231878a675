"""Answers as rows and labels of one task."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from tellwhy.data.task.answer_log import Answer, Cells, cells_of
from tellwhy.data.task.definition import Task
from tellwhy.data.task.label_space import Choices, label_space
from tellwhy.data.task.targets import without_target

Names = tuple[str, ...]  # a row's labels as text


def names_of(given: object) -> Names:
    """The names in an answer or a prediction. No label and no prediction are both empty."""
    labels = given if isinstance(given, list) else [given]
    return tuple(str(label) for label in labels if label is not None)


def usable(answers: dict[str, Answer], task: Task) -> dict[str, Answer]:
    """The answers that the task allows. Others stay in the file, and their rows are asked again."""
    is_known: dict[str, bool] = {}

    def fits(answer: Answer) -> bool:
        if (name := repr(answer.label)) not in is_known:
            labels = names_of(answer.label)
            are_known = all(task.index_of(label) is not None for label in labels)
            is_known[name] = are_known and (task.multi_label or len(labels) == 1)
        return is_known[name]

    return {key: answer for key, answer in answers.items() if fits(answer)}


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
    schema = pa.schema([(name, pa.string()) for name in like.names], like.metadata)
    return pa.Table.from_pylist(list(rows), schema)
