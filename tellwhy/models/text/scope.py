"""Which tasks and rows go by what their texts mean, rather than by rules alone."""

import logging

import numpy as np
import pyarrow as pa

from tellwhy.data.io.columns import find_column
from tellwhy.data.task.answers import Mask
from tellwhy.data.task.definition import Task
from tellwhy.data.task.texts import described_columns, input_columns
from tellwhy.explanations.language.words import name_words
from tellwhy.explanations.table.profile import profile_table
from tellwhy.explanations.table.sampling import Batches
from tellwhy.explanations.text_rules import TextRules, positions_in
from tellwhy.models.text.statements import leftover_labels, name_of

logger = logging.getLogger(__name__)

NEEDS_FITTING = "How well a text fits a description is measured against other rows."

_LEAST_NAMED = 2


def is_described(task: Task) -> bool:
    return any(task.labels.values())


def has_telling_names(task: Task) -> bool:
    """Whether names are to label the rows that no rule covers, as nothing else would."""
    is_open = task.default is None and task.combine == "vote"
    named = sum(name_of(label) is not None for label in task.classes)
    return is_open and named >= min(_LEAST_NAMED, len(task.classes))


def text_columns(task: Task, batches: Batches) -> list[str]:
    """The columns that hold the text; none if the task is to be read as rules over a table."""
    is_told = is_described(task) or bool(positions_in(task))
    if not (is_told or has_telling_names(task)) or (rows := next(iter(batches()), None)) is None:
        return []
    if not find_column(rows.schema, task.text_column):
        return _prose_columns(task, rows) if is_described(task) else []
    columns = input_columns(task, rows.schema)
    if is_told or not task.explanations:
        return columns
    if all(told.when for told in task.explanations):  # whoever writes those wants no guesses
        return []
    known = {name.casefold() for name in (*columns, task.target, "id", "explanation")}
    is_only_text = all(name.casefold() in known for name in rows.column_names)
    return columns if is_only_text and _leaves_rows_to_names(task, rows) else []


def _prose_columns(task: Task, rows: pa.Table) -> list[str]:
    """Embeddings make nothing of numbers, and a default says what uncovered rows are to get."""
    columns = profile_table([rows], task).columns
    prose = sorted(name for name, column in columns.items() if column.kind == "text")
    numbers = (n for n, c in columns.items() if c.kind == "number" and "id" not in name_words(n))
    if prose and task.default is None and not any(numbers):
        return prose + described_columns(task)
    if task.explanations:
        logger.info(
            "The rows have no column '%s', so only the explanations label them.", task.text_column
        )
    return []


def _leaves_rows_to_names(task: Task, rows: pa.Table) -> bool:
    """Between two labels, keyword rules already give the other one where they fail."""
    reader = logging.getLogger("tellwhy.explanations")
    level = reader.level
    reader.setLevel(logging.ERROR)  # it has its say when the rules are read for good
    try:
        rules = TextRules.fit(task, lambda: [rows])
    finally:
        reader.setLevel(level)
    is_binary = len(task.classes) == 2 and not task.multi_label
    is_settled = is_binary or task.guess or rules.is_remainder.any()
    return bool(rules.is_guideline.any() or not is_settled)


def unspoken_labels(rules: TextRules, with_rows: Mask | None = None) -> list[str]:
    """Those that nothing speaks for, and that the task does not keep for the rest."""
    task = rules.task
    is_spoken = ~leftover_labels(rules) | rules.ruled_labels
    if with_rows is not None:
        is_spoken |= with_rows
    kept = [task.index_of(task.default), task.index_of(task.fallback)]
    kept += [label for rule in rules.rulebook.active if rule.remainder for label in rule.labels]
    return [str(task.classes[at]) for at in np.flatnonzero(~is_spoken) if at not in kept]


def name_unspoken(labels: list[str]) -> str:
    if len(labels) == 1:
        return (
            f"Nothing speaks for the label '{labels[0]}', so it only gets texts that fit no other. "
            "Describe it, or make it the task's 'fallback' if that is what it is for."
        )
    return (
        f"Nothing speaks for the labels {', '.join(map(repr, labels))}. Give each a description, "
        "an explanation, or a name that says what it means."
    )
