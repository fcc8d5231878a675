"""The answers of people and teachers, as an ELV run's rows."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from tellwhy.answers.audit import Audit, audit_of
from tellwhy.answers.store import AnswerStore
from tellwhy.answers.tables import table_of, truth_of
from tellwhy.data.task.answer_log import PERSON, Answer
from tellwhy.data.task.label_space import Choices
from tellwhy.models.arrays import as_lists

logger = logging.getLogger(__name__)

BLIND = "_blind"  # in the audit's rows: the label that was given before any guess was seen


@dataclass(frozen=True)
class AnsweredRows:
    labelled: pa.Table
    audited: pa.Table
    audit: Audit
    standing: dict[str, Answer]
    checked: dict[str, Answer]  # a teacher's, for the rows that people have answered too
    in_pool: frozenset[str]  # the keys of the answers whose rows the pool has


def label_column(choices: Choices) -> pa.Array:
    return pa.array(choices) if choices.ndim == 1 else as_lists(choices)


def answered_rows(
    store: AnswerStore, as_inputs: Callable[[pa.Table], tuple[pa.Table, pa.Array]]
) -> AnsweredRows | None:
    """`as_inputs` gives the columns that the model reads of rows, and which rows have a text."""
    if not (standing := dict(sorted(store.for_training().items()))):
        return None
    answers, audit, task = list(standing.values()), audit_of(store), store.task
    rows, has_text = as_inputs(table_of((each.row for each in answers), store.pool.source.schema))
    own = {
        "_id": pa.array(standing, pa.string()),
        "_label": label_column(truth_of(answers, task)),
        "_explanation": pa.array([a.explanation.strip() or None for a in answers], pa.string()),
        "_by_teacher": pa.array([each.by != PERSON for each in answers], pa.bool_()),
    }
    for name, column in own.items():
        rows = rows.append_column(name, column)
    usable = has_text.to_numpy(zero_copy_only=False)
    if skipped := int((~usable).sum()):
        logger.warning("%d answers in %s have no text, and are left out.", skipped, store.log.path)
    is_audit = np.array([key in audit.blind for key in standing], bool)
    blind = truth_of([audit.blind.get(key, answer) for key, answer in standing.items()], task)
    audited = rows.append_column(BLIND, label_column(blind)).filter(usable & is_audit)
    in_pool = frozenset(standing.keys() & store.pool.positions.keys())
    return AnsweredRows(
        rows.filter(usable & ~is_audit), audited, audit, standing, store.checked, in_pool
    )
