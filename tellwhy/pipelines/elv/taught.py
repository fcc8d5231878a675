"""A run's labelled rows, once its teacher's labels have been weighed."""

from collections import Counter

import numpy as np
import pyarrow as pa

from tellwhy.answers.tables import truth_of
from tellwhy.data.task.label_space import Floats, Mask, label_space
from tellwhy.models.elv.predictor import vectors_of
from tellwhy.models.text.embedder import Windows
from tellwhy.models.text.evidence.evidence import Evidence
from tellwhy.models.text.evidence.fitting import Fitting, self_taught
from tellwhy.models.text.evidence.source import TextBatch
from tellwhy.pipelines.elv.answered import AnsweredRows
from tellwhy.pipelines.elv.inputs import choices_of
from tellwhy.pipelines.elv.training_rows import by_teacher
from tellwhy.pipelines.teach.weighing import weigh_teacher


def with_teacher_weighed(
    evidence: Evidence, own: pa.Table, audit: pa.Table, answers: AnsweredRows, has_pool: bool
) -> tuple[pa.Table, Mask]:
    """The prepared rows to learn from, and which of `own` those are. The others are the pool's."""
    task, space = evidence.task, label_space(evidence.task)
    rows = pa.concat_tables([own, audit], promote_options="default") if len(audit) else own
    keys, is_taught, given = rows["_id"].to_pylist(), by_teacher(rows), choices_of(rows)
    is_answer = rows["_by_teacher"].is_valid().to_numpy()
    is_checked = is_answer & np.array([key in answers.checked for key in keys])
    taught = given.copy()
    taught[is_checked] = truth_of(
        [answers.checked[keys[at]] for at in np.flatnonzero(is_checked)], task
    )
    logits, both = _by_the_task(evidence, rows), is_taught | is_checked
    labels = given.copy()
    labels[both] = weigh_teacher(
        task, taught[both], logits[both], space.only(given, is_checked)[both]
    )
    labels = np.where(is_taught, labels, given)[: len(own)]
    if not has_pool:
        labels = np.where(space.answered(labels), labels, logits[: len(own)].argmax(-1))
    reasons = np.where(labels == given[: len(own)], own["_explanation"].to_numpy(), None)
    kept = space.answered(labels)
    columns = {
        "_label": pa.array(labels),
        "_explanation": pa.array(reasons, pa.string()),
        "_number": pa.array(kept.cumsum() - 1),
    }
    for name, column in columns.items():
        own = own.set_column(own.column_names.index(name), name, column)
    return own.filter(kept), kept


def _by_the_task(evidence: Evidence, rows: pa.Table) -> Floats:
    """The logits of the model that `tellwhy fit` would make from these rows."""
    windows, each = None, np.arange(len(rows) + 1)
    if evidence.embedder:  # as if each text were one window of one token
        windows = Windows(vectors_of(rows), each[1:], each, each, np.zeros(len(rows), bool))
    held = evidence.held_in(rows)
    batch = TextBatch(evidence.rules, [], windows, held, evidence.window, None, Counter(), None)
    batch.scores.update(evidence.scores_in(rows))
    _, combiner = self_taught(Fitting(evidence, batch))
    return combiner.logits(batch.scores, evidence.task)
