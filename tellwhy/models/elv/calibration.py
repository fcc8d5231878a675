"""From several channels of evidence to calibrated probabilities, fitted on validation rows.

Each channel has one weight, shared by all labels, and each label has a bias. A label that the seeds
lack has no evidence from the encoder, so its bias makes it the fallback when no other stands out.
Entailment is also mixed across labels: "not good" speaks for "bad" more than for "neutral".
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_softmax, softmax

from tellwhy.data.task.definition import Task

Floats = NDArray[np.floating]

# Each channel's weight before fitting, and what a small validation set is drawn back towards.
CHANNELS = {
    "encoder": 1.0,
    "encoder log-probability": 0.0,
    "entailment": 0.4,
    "contradiction": -0.2,
    "neighbours": 0.0,
    "cue overlap": 0.0,
}

_WEIGHT_PENALTY = 0.3
_BIAS_PENALTY = 0.1
_MIXING_PENALTY = 5.0
_MACRO_BALANCE = 0.6  # 0 would suit accuracy, and 1 mean recall; F1 lies between
_FALLBACK_WEIGHT = 0.6  # micro-F1 earns nothing for the fallback label


@dataclass(frozen=True)
class Calibration:
    weights: dict[str, float]
    biases: list[float]
    mixing: list[list[float]]  # [labels * 2, labels]; empty without entailment
    seen: list[bool]  # the labels that the encoder has had rows of

    @classmethod
    def unfitted(cls, seen: list[bool]) -> Self:
        return cls(dict(CHANNELS), [0.0] * len(seen), [], seen)

    @classmethod
    def fit(
        cls, channels: Floats, labels: NDArray[np.integer], seen: list[bool], task: Task
    ) -> Self:
        """`channels` is [rows, labels, channels]."""
        channels = channels.astype(np.float64)
        count, entailment = len(seen), _entailment(channels)
        # A logistic regression on a constant and the entailment scores, beside the channels.
        inputs = np.ones((len(labels), 1))
        if entailment.any():
            inputs = np.concatenate([inputs, entailment], axis=-1)
        start = np.concatenate([list(CHANNELS.values()), np.zeros(inputs.shape[1] * count)])
        penalties = np.full(len(start), _MIXING_PENALTY)
        penalties[: len(CHANNELS)] = _WEIGHT_PENALTY
        penalties[len(CHANNELS) : len(CHANNELS) + count] = _BIAS_PENALTY
        truth = np.eye(count)[labels]
        row_weights = _label_weights(labels, task)[labels]
        row_weights = (row_weights / row_weights.mean())[:, None]

        def split(values: Floats) -> tuple[Floats, Floats]:
            return values[: len(CHANNELS)], values[len(CHANNELS) :].reshape(-1, count)

        def logits(values: Floats) -> Floats:
            weights, matrix = split(values)
            return channels @ weights + inputs @ matrix

        def objective(values: Floats) -> tuple[float, Floats]:
            logs, drift = log_softmax(logits(values), axis=-1), values - start
            errors = (np.exp(logs) - truth) * row_weights
            slopes = np.einsum("rl,rlc->c", errors, channels), (inputs.T @ errors).ravel()
            loss = penalties @ drift**2 - (logs * truth * row_weights).sum()
            return float(loss), np.concatenate(slopes) + 2 * penalties * drift

        values = minimize(objective, start, jac=True, method="L-BFGS-B").x
        weights, (biases, *mixing) = (
            part.tolist() for part in split(values * _sharpness(logits(values), labels))
        )
        return cls(dict(zip(CHANNELS, weights, strict=True)), biases, mixing, seen)

    def log_probabilities(self, channels: Floats) -> Floats:
        """[rows, labels]"""
        weights = np.array([self.weights.get(name, 0.0) for name in CHANNELS])
        logits = channels @ weights + self.biases
        if self.mixing:
            logits += _entailment(channels) @ np.array(self.mixing)
        return log_softmax(logits, axis=-1)


def _entailment(channels: Floats) -> Floats:
    """Every label's entailment and contradiction: [rows, labels * 2]."""
    first = list(CHANNELS).index("entailment")
    return channels[..., first : first + 2].reshape(len(channels), -1)


def _label_weights(labels: NDArray[np.integer], task: Task) -> Floats:
    """Weights under which the likeliest label is about the best choice for the task's metric."""
    counts = np.maximum(np.bincount(labels, minlength=len(task.classes)), 1).astype(float)
    weights = counts**-_MACRO_BALANCE if task.metric == "macro-f1" else np.ones_like(counts)
    if task.metric == "micro-f1" and task.fallback is not None:
        weights[task.index_of(task.fallback)] = _FALLBACK_WEIGHT
    return weights


def _sharpness(logits: Floats, labels: NDArray[np.integer]) -> float:
    """The scale at which the top probability best foretells being right, over unweighted rows."""
    right = logits.argmax(-1) == labels

    def loss(scale: float) -> float:
        top = softmax(scale * logits, axis=-1).max(-1).clip(1e-9, 1 - 1e-9)
        return float(np.log(scale) ** 2 - np.log(np.where(right, top, 1 - top)).sum())

    return float(minimize_scalar(loss, bounds=(0.2, 5), method="bounded").x)
