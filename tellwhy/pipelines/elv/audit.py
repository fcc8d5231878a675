"""Correcting a trained model by the audit's answers, and estimating its quality.

The audit is the rows that were drawn at random and answered by a person. No round has seen their
labels, so a cross-validation of this last step gives predictions that were made without them.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from tellwhy.data.task.estimate import estimate
from tellwhy.data.task.label_space import Floats, Mask, label_space
from tellwhy.models.elv.network import Elv
from tellwhy.models.elv.predictor import vectors_of
from tellwhy.models.text.evidence.calibration import (
    cross_validated,
    is_right,
    metric_weights,
    temperature,
)
from tellwhy.models.text.evidence.combiner import Combiner
from tellwhy.models.text.evidence.head import LinearHead
from tellwhy.models.text.evidence.logistic import Examples, Penalties, fit_logistic
from tellwhy.models.text.evidence.source import LINEAR_HEAD, SourceScores
from tellwhy.pipelines.elv.banking import for_the_bank
from tellwhy.pipelines.elv.inputs import choices_of

_HEAD_PENALTY, _SCALE_PENALTY = 0.8, 1.5


def correct(elv: Elv, audit: pa.Table, scores: SourceScores, quote_rows: bool) -> dict[str, Any]:
    """Fits the model to the prepared audit rows, and returns the metrics that they give."""
    task, space, truth = elv.task, label_space(elv.task), choices_of(audit)
    examples = Examples(
        vectors_of(audit), scores, space.members(truth).astype(float), np.ones(len(audit))
    )
    # Among many labels, each has few rows to show it. A source's weight moves in proportion to it.
    weights = {name: weight for name in scores if (weight := elv.combiner.weights.get(name))}
    of_sources = {name: _SCALE_PENALTY / weight**2 for name, weight in weights.items()}
    penalties = Penalties(_HEAD_PENALTY / len(task.classes), sources=of_sources)

    def fitted(rows: Mask) -> tuple[LinearHead, Combiner]:
        some = replace(examples[rows], weights=metric_weights(truth[rows], task))
        matrix, combiner = fit_logistic(task, elv.combiner, some, penalties)
        return LinearHead(matrix), replace(combiner, weights=combiner.weights | {LINEAR_HEAD: 1.0})

    def logits_without(held: Mask) -> Floats:
        if held.all():
            return elv.combiner.logits(scores, task)
        (head, combiner), own = fitted(~held), examples[held]
        return combiner.logits(own.scores | {LINEAR_HEAD: own.features @ head.weights}, task)

    held_out = cross_validated(audit["sentence"].to_pylist(), logits_without)
    scale = temperature(task, held_out, is_right(task, held_out, truth))
    elv.head, combiner = fitted(np.ones(len(audit), bool))
    elv.combiner = replace(combiner, scale=scale)
    if elv.bank is not None:
        elv.bank.add(*for_the_bank(audit, quote_rows))
    probabilities = space.probabilities(scale * held_out)
    choices = space.decide(probabilities)
    return {
        "estimate": estimate(task, truth, probabilities),
        "audit_score": space.score(task.metric, truth, choices),
    }
