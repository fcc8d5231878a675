"""Correcting a trained model by the audit's answers, and estimating its quality.

The audit is the rows that were drawn at random and answered by a person. No round has seen their
labels, so a cross-validation of this last step gives predictions that were made without them.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from tellwhy.data.task.estimate import estimate, temperature
from tellwhy.data.task.label_space import Floats, label_space
from tellwhy.models.arrays import as_matrix
from tellwhy.models.elv.network import WORDS, Elv, entry_for, vectors_of
from tellwhy.models.text.evidence.combiner import Combiner, metric_weights
from tellwhy.models.text.evidence.head import Examples, LinearHead, fit_head
from tellwhy.models.text.evidence.source import LINEAR_HEAD, SourceScores
from tellwhy.pipelines.elv.inputs import choices_of

_FOLDS = 5
_HEAD_PENALTY, _SCALE_PENALTY = 0.8, 1.5


def correct(elv: Elv, audit: pa.Table, scores: SourceScores) -> dict[str, Any]:
    """Fits the model to the prepared audit rows, and returns the metrics that they give."""
    task, space, truth = elv.task, label_space(elv.task), choices_of(audit)
    targets = space.members(truth).astype(float)
    examples = Examples(vectors_of(audit), scores, targets, np.ones(len(audit)))
    penalty = _HEAD_PENALTY / len(task.classes)  # among many labels, each has few rows to show it

    def fitted(rows: np.ndarray) -> tuple[LinearHead, Combiner]:
        some = replace(examples[rows], weights=metric_weights(truth[rows], task))
        return fit_head(space, elv.combiner, some, penalty, _SCALE_PENALTY)

    held_out: Floats = elv.combiner.logits(scores, task)
    folds = np.arange(len(audit)) % _FOLDS
    for fold in np.unique(folds) if len(audit) > 1 else ():
        (head, combiner), own = fitted(folds != fold), examples[folds == fold]
        with_head = own.scores | {LINEAR_HEAD: own.vectors @ head.weights}
        held_out[folds == fold] = combiner.logits(with_head, task)
    scale = temperature(task, held_out, truth)
    elv.head, combiner = fitted(folds >= 0)
    elv.combiner = replace(combiner, scale=scale)
    _bank_explanations(elv, audit.filter(audit["_explanation"].is_valid()))
    probabilities = space.probabilities(scale * held_out)
    choices = space.decide(probabilities)
    return {
        "estimate": estimate(task, truth, probabilities),
        "audit_score": space.score(task.metric, truth, choices),
    }


def _bank_explanations(elv: Elv, rows: pa.Table) -> None:
    if elv.bank is not None and len(rows):
        listed = rows.select([*WORDS, "_label", "_explanation"]).to_pylist()
        entries = [entry_for(row, row["_explanation"], row["_label"]) for row in listed]
        elv.bank.add(entries, as_matrix(rows["vector"]))
