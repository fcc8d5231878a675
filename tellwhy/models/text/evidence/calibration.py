"""The one calibrator, and fitting a combiner to rows with true labels."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar

from tellwhy.data.task.definition import Task
from tellwhy.data.task.label_space import Choices, Floats, Mask, label_space
from tellwhy.models.text.evidence.combiner import Combiner, entailment_of
from tellwhy.models.text.evidence.logistic import Examples, Penalties, fit_logistic
from tellwhy.models.text.evidence.source import SourceScores

_FOLDS = 5
_PRIOR_ROWS = 5  # the model's own confidence counts for as much as this many answers
_MAX_SCALE = 50
_WEIGHT_PENALTY, _BIAS_PENALTY, _MIXING_PENALTY = 0.3, 0.1, 5.0
_MACRO_BALANCE = 0.6  # 0 would suit accuracy, and 1 mean recall; F1 lies between
_FALLBACK_WEIGHT = 0.6  # micro-F1 earns nothing for the fallback label
_ROWS_TO_TRUST, _ROWS_A_LABEL = 100, 8


def temperature(task: Task, logits: Floats, right: Mask) -> float:
    """What to multiply logits by, so that confidence is on average the chance of being right.

    `right` is how held-out rows fared, and `logits` are of those rows or of others like them.
    scikit-learn's calibrators fit a likelihood, which a few sure and wrong rows would rule.
    """
    space, logits = label_space(task), logits.astype(np.float64)

    def confidence(log_scale: float) -> float:
        return float(space.confidence(space.probabilities(np.exp(log_scale) * logits)).mean())

    accuracy = (right.sum() + _PRIOR_ROWS * confidence(0)) / (len(right) + _PRIOR_ROWS)

    def distance(log_scale: float) -> float:
        return abs(confidence(log_scale) - accuracy) + 1e-3 * abs(log_scale)  # ties go to 1

    limit = np.log(_MAX_SCALE)
    return float(np.exp(minimize_scalar(distance, bounds=(-limit, limit), method="bounded").x))


def is_right(task: Task, logits: Floats, truth: Choices) -> Mask:
    space = label_space(task)
    return space.same(truth, space.decide(space.probabilities(logits)))


def cross_validated(groups: list[str], logits_without: Callable[[Mask], Floats]) -> Floats:
    """Each row's logits, from a fit without its fold. Copies of a text share a group and a fold."""
    places: dict[str, int] = {}
    folds = np.array([places.setdefault(group, len(places)) for group in groups]) % _FOLDS
    parts = [logits_without(folds == fold) for fold in np.unique(folds)]
    return np.concatenate(parts)[np.argsort(np.argsort(folds, kind="stable"))]


def validated(start: Combiner, scores: SourceScores, labels: Choices, task: Task) -> Combiner:
    """Moves the weights towards what fits these validation rows, further the more there are."""
    fallback = task.index_of(task.fallback)
    if fallback is not None and fallback not in labels:
        return start  # they would only teach that it never occurs
    features = entailment_of(scores) if start.mixing else np.zeros((len(labels), 0))
    targets = label_space(task).members(labels).astype(float)
    examples = Examples(features, scores, targets, metric_weights(labels, task))
    penalties = Penalties(_MIXING_PENALTY, _BIAS_PENALTY, dict.fromkeys(scores, _WEIGHT_PENALTY))
    matrix, fitted = fit_logistic(task, start, examples, penalties)
    fitted = replace(fitted, mixing=(matrix + start.mixing).tolist() if start.mixing else [])
    logits, trust = fitted.logits(scores, task), trust_in(len(labels), task)
    scale = temperature(task, logits, is_right(task, logits, labels))

    def blend(old: object, new: object) -> list[float]:
        return ((1 - trust) * np.array(old) + trust * scale * np.array(new)).tolist()

    old = [start.weights.get(name, 0.0) for name in fitted.weights]
    weights = dict(zip(fitted.weights, blend(old, list(fitted.weights.values())), strict=True))
    mixing: list[Any] = blend(start.mixing, fitted.mixing)
    return replace(start, weights=weights, biases=blend(start.biases, fitted.biases), mixing=mixing)


def trust_in(rows: int, task: Task) -> float:
    """From 0 to 1, how far that many validation rows may move what was chosen without them."""
    return rows**3 / (rows**3 + max(_ROWS_TO_TRUST, _ROWS_A_LABEL * len(task.classes)) ** 3)


def metric_weights(labels: Choices, task: Task) -> Floats:
    """[rows]: weights under which the likeliest label is about the best for the task's metric."""
    if task.multi_label:
        return np.ones(len(labels))
    counts = np.maximum(np.bincount(labels, minlength=len(task.classes)), 1).astype(float)
    weights = counts**-_MACRO_BALANCE if task.metric == "macro-f1" else np.ones_like(counts)
    if task.metric == "micro-f1" and task.fallback is not None:
        weights[task.index_of(task.fallback)] = _FALLBACK_WEIGHT
    return weights[labels] / weights[labels].mean()
