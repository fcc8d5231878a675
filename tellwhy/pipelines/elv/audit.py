"""Correcting a trained model by the audit's answers, and estimating its quality.

The audit is the rows that were drawn at random and answered by a person. No round has seen their
labels, so a cross-validation of this last step gives predictions that were made without them.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from tellwhy.data.task.definition import Task
from tellwhy.data.task.estimate import estimate
from tellwhy.data.task.label_space import Floats, Mask, label_space
from tellwhy.models.elv.learners.linear import LinearLearner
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
from tellwhy.pipelines.elv.reach import Reach

_HEAD_PENALTY, _SCALE_PENALTY = 0.8, 1.5


@dataclass(frozen=True)
class ReachedRows:
    """Rows of the pool, and how the audit's explanations match them."""

    reach: Reach
    lifts: Floats
    vectors: Floats
    scores: SourceScores

    def examples(self, answers: Mask, head: LinearHead, combiner: Combiner, task: Task) -> Examples:
        """Their pseudo-labels, by a corrected model and the explanations of those answers.

        Where no explanation votes, the target is what the model says, and teaches it nothing.
        """
        logits = combiner.logits(self.scores | {LINEAR_HEAD: self.vectors @ head.weights}, task)
        logits = logits + self.reach.only(answers).votes(self.lifts, combiner)
        weights = np.full(len(logits), 1 / LinearLearner.own_row_weight)
        return Examples(self.vectors, self.scores, label_space(task).probabilities(logits), weights)


def correct(
    elv: Elv,
    audit: pa.Table,
    scores: SourceScores,
    quote_rows: bool,
    reached: ReachedRows | None = None,
) -> dict[str, Any]:
    """Fits the model to the prepared audit rows, and returns the metrics that they give."""
    task, space, truth = elv.task, label_space(elv.task), choices_of(audit)
    examples = Examples(
        vectors_of(audit), scores, space.members(truth).astype(float), np.ones(len(audit))
    )
    # Among many labels, each has few rows to show it. A source's weight moves in proportion to it.
    weights = {name: weight for name in scores if (weight := elv.combiner.weights.get(name))}
    of_sources = {name: _SCALE_PENALTY / weight**2 for name, weight in weights.items()}
    penalties = Penalties(_HEAD_PENALTY / len(task.classes), sources=of_sources)

    def fitted_to(some: Examples) -> tuple[LinearHead, Combiner]:
        matrix, combiner = fit_logistic(task, elv.combiner, some, penalties)
        return LinearHead(matrix), replace(combiner, weights=combiner.weights | {LINEAR_HEAD: 1.0})

    def fitted(rows: Mask) -> tuple[LinearHead, Combiner]:
        some = replace(examples[rows], weights=metric_weights(truth[rows], task))
        if reached:  # an explanation gives its row's label away, so it is held out with its row
            some = _together(some, reached.examples(rows, *fitted_to(some), task))
        return fitted_to(some)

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


def _together(one: Examples, other: Examples) -> Examples:
    return Examples(
        np.concatenate([one.features, other.features]),
        {name: np.concatenate([own, other.scores[name]]) for name, own in one.scores.items()},
        np.concatenate([one.targets, other.targets]),
        np.concatenate([one.weights, other.weights]),
    )
