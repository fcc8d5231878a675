"""From named sources' scores to logits: a weight for each source, and a bias for each label."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_softmax, softmax

from tellwhy.data.task.definition import Task
from tellwhy.data.task.label_space import Floats
from tellwhy.models.arrays import Integers
from tellwhy.models.text.evidence.source import RULES, SourceScores

# What a trained model adds to the task's sources. The names are stored with its weights.
LEARNER, LEARNER_LOG = "encoder", "encoder log-probability"
LINEAR_MODEL = "linear model"  # that a fine-tuned learner got its pseudo-labels from
UNSEEN = "encoder's best, for a label without rows"
NEIGHBOURS, CUES = "neighbours", "cue overlap"
ENTAILMENT, CONTRADICTION = "entailment", "contradiction"

_BOUNDS = {LEARNER_LOG: (None, None), CONTRADICTION: (None, 0)}  # any other weight stays positive
_WEIGHT_PENALTY, _BIAS_PENALTY, _MIXING_PENALTY = 0.3, 0.1, 5.0
_MACRO_BALANCE = 0.6  # 0 would suit accuracy, and 1 mean recall; F1 lies between
_FALLBACK_WEIGHT = 0.6  # micro-F1 earns nothing for the fallback label
_ROWS_TO_TRUST, _ROWS_A_LABEL = 100, 8
_WIDEST_GAP = 5.0  # between labels by meaning alone, so that an unhedged rule still decides
_RULED_TAG = 1.0  # how far meaning may speak against a tag that a rule gives or denies


@dataclass(frozen=True)
class Combiner:
    weights: dict[str, float]  # a source that is not there counts for nothing
    biases: list[float]
    # [labels * 2, labels], for an aspect: "not good" speaks for "bad" more than for "neutral".
    mixing: list[list[float]] = field(default_factory=list)
    seen: list[bool] = field(default_factory=list)  # the labels that the learner has had rows of
    rules_decide: bool = False  # clamp the scores, so that rules win
    scale: float = 1.0  # on the logits, so that confidence is the chance of being right

    def logits(self, scores: SourceScores, task: Task) -> Floats:
        """[rows, labels]"""
        parts = {name: self.weights.get(name, 0.0) * own for name, own in scores.items()}
        votes = parts.pop(RULES, 0.0)
        meaning = sum(parts.values(), np.zeros_like(next(iter(scores.values())))) + self.biases
        if self.mixing:
            meaning = meaning + _entailment(scores) @ np.array(self.mixing)
        if self.rules_decide and RULES in scores:
            meaning = giving_way_to_rules(meaning, scores[RULES], task)
        return self.scale * (meaning + votes)

    def shifted(self, biases: Floats) -> Self:
        return replace(self, biases=(self.biases + biases).tolist())

    def merged(self, name: str, into: str) -> Self:
        """Gives one source's weight to another, which is to stand in for it."""
        weights = dict(self.weights)
        weights[into] = weights.get(into, 0.0) + weights.pop(name, 0.0)
        return replace(self, weights=weights)

    def fitted(self, scores: SourceScores, labels: Integers, task: Task) -> Self:
        """Moves the weights towards what fits these validation rows, further the more there are."""
        fallback = task.index_of(task.fallback)
        if fallback is not None and fallback not in labels:
            return self  # they would only teach that it never occurs
        names, count = list(scores), len(self.biases)
        stacked = np.stack(list(scores.values()), -1).astype(np.float64)
        # A logistic regression on a constant and the entailment scores, beside the sources.
        inputs = np.ones((len(labels), 1))
        if self.mixing:
            inputs = np.concatenate([inputs, _entailment(scores)], axis=-1)
        own = [self.weights.get(name, 0.0) for name in names]
        start = np.concatenate([own, self.biases, np.ravel(self.mixing)])
        penalties = np.repeat(
            [_WEIGHT_PENALTY, _BIAS_PENALTY, _MIXING_PENALTY],
            [len(names), count, np.size(self.mixing)],
        )
        truth, row_weights = np.eye(count)[labels], metric_weights(labels, task)[:, None]

        def split(values: Floats) -> tuple[Floats, Floats]:
            return values[: len(names)], values[len(names) :].reshape(-1, count)

        def logits(values: Floats) -> Floats:
            weights, matrix = split(values)
            return stacked @ weights + inputs @ matrix

        def objective(values: Floats) -> tuple[float, Floats]:
            logs, drift = log_softmax(logits(values), axis=-1), values - start
            errors = (np.exp(logs) - truth) * row_weights
            slopes = np.einsum("rl,rlc->c", errors, stacked), (inputs.T @ errors).ravel()
            loss = penalties @ drift**2 - (logs * truth * row_weights).sum()
            return float(loss), np.concatenate(slopes) + 2 * penalties * drift

        bounds = [_BOUNDS.get(name, (0, None)) for name in names]
        bounds += [(None, None)] * (len(start) - len(names))
        values = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds).x
        values = values * _sharpness(logits(values), labels)
        trust = trust_in(len(labels), task)
        weights, (biases, *mixing) = (p.tolist() for p in split(start + trust * (values - start)))
        return replace(
            self, weights=dict(zip(names, weights, strict=True)), biases=biases, mixing=mixing
        )


def giving_way_to_rules(meaning: Floats, votes: Floats, task: Task) -> Floats:
    """Limits the other sources' logits where they would outvote an unhedged rule."""
    if task.multi_label:
        bounded = np.where(votes > 0, meaning.clip(-_RULED_TAG), meaning)
        return np.where(votes < 0, bounded.clip(max=_RULED_TAG), bounded)
    floor = meaning.max(-1, keepdims=True) - _WIDEST_GAP
    return np.where(votes > 0, np.maximum(meaning, floor), meaning)


def trust_in(rows: int, task: Task) -> float:
    """From 0 to 1, how far that many validation rows may move what was chosen without them."""
    return rows**3 / (rows**3 + max(_ROWS_TO_TRUST, _ROWS_A_LABEL * len(task.classes)) ** 3)


def metric_weights(labels: Integers, task: Task) -> Floats:
    """[rows]: weights under which the likeliest label is about the best for the task's metric."""
    if task.multi_label:
        return np.ones(len(labels))
    counts = np.maximum(np.bincount(labels, minlength=len(task.classes)), 1).astype(float)
    weights = counts**-_MACRO_BALANCE if task.metric == "macro-f1" else np.ones_like(counts)
    if task.metric == "micro-f1" and task.fallback is not None:
        weights[task.index_of(task.fallback)] = _FALLBACK_WEIGHT
    return weights[labels] / weights[labels].mean()


def _entailment(scores: SourceScores) -> Floats:
    """Every label's entailment and contradiction: [rows, labels * 2]."""
    pairs = np.stack([scores[ENTAILMENT], scores[CONTRADICTION]], -1)
    return pairs.reshape(len(pairs), 2 * pairs.shape[1])


def _sharpness(logits: Floats, labels: Integers) -> float:
    """Fits the scale of the logits at which the top probability is best calibrated."""
    right = logits.argmax(-1) == labels

    def loss(scale: float) -> float:
        top = softmax(scale * logits, axis=-1).max(-1).clip(1e-9, 1 - 1e-9)
        return float(np.log(scale) ** 2 - np.log(np.where(right, top, 1 - top)).sum())

    return float(minimize_scalar(loss, bounds=(0.2, 5), method="bounded").x)
