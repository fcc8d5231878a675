"""From several kinds of evidence to logits: weights that validation rows may improve on.

Each kind has one weight, shared by all labels, and each label has a bias. Entailment is also mixed
across labels: "not good" speaks for "bad" more than for "neutral".
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_softmax, softmax

from tellwhy.data.task.answers import Floats
from tellwhy.data.task.definition import Task

# Each kind of evidence, and the least and greatest weight that makes sense for it.
CHANNELS = {
    "encoder": (0, None),
    "encoder log-probability": (None, None),
    "entailment": (0, None),
    "contradiction": (None, 0),
    "neighbours": (0, None),
    "cue overlap": (0, None),
    "similarity": (0, None),
    "shortlisted entailment": (0, None),
    "rules": (0, None),
    "encoder's best, for a label without rows": (0, None),
}
SIMILARITY, RULES = map(list(CHANNELS).index, ("similarity", "rules"))

_WEIGHT_PENALTY = 0.3
_BIAS_PENALTY = 0.1
_MIXING_PENALTY = 5.0
_MACRO_BALANCE = 0.6  # 0 would suit accuracy, and 1 mean recall; F1 lies between
_FALLBACK_WEIGHT = 0.6  # micro-F1 earns nothing for the fallback label
_ROWS_TO_TRUST, _ROWS_A_LABEL = 100, 8


def trust_in(rows: int, task: Task) -> float:
    """From 0 to 1, how far that many validation rows may move what was chosen without them."""
    return rows**3 / (rows**3 + max(_ROWS_TO_TRUST, _ROWS_A_LABEL * len(task.classes)) ** 3)


@dataclass(frozen=True)
class Calibration:
    weights: dict[str, float]  # a kind that is not there counts for nothing
    biases: list[float]
    mixing: list[list[float]]  # [labels * 2, labels]; empty without entailment
    seen: list[bool]  # the labels that the encoder has had rows of

    def logits(self, channels: Floats) -> Floats:
        """[rows, labels], from [rows, labels, channels]."""
        logits = channels @ self._weights() + self.biases
        if self.mixing:
            logits += _entailment(channels) @ np.array(self.mixing)
        return logits

    def _weights(self) -> Floats:
        return np.array([self.weights.get(name, 0.0) for name in CHANNELS])

    def shifted(self, biases: Floats) -> Self:
        return replace(self, biases=(self.biases + biases).tolist())

    def fitted(self, channels: Floats, labels: NDArray[np.integer], task: Task) -> Self:
        """Moved towards what fits these rows, as far as their number bears."""
        fallback = task.index_of(task.fallback)
        if fallback is not None and fallback not in labels:
            return self  # they would only teach that it never occurs
        channels, count = channels.astype(np.float64), len(self.seen)
        # A logistic regression on a constant and the entailment scores, beside the channels.
        inputs = np.ones((len(labels), 1))
        if self.mixing:
            inputs = np.concatenate([inputs, _entailment(channels)], axis=-1)
        start = np.concatenate([self._weights(), self.biases, np.ravel(self.mixing)])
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

        bounds = [*CHANNELS.values(), *[(None, None)] * (len(start) - len(CHANNELS))]
        values = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds).x
        values = values * _sharpness(logits(values), labels)
        trust = trust_in(len(labels), task)
        weights, (biases, *mixing) = (p.tolist() for p in split(start + trust * (values - start)))
        return replace(
            self, weights=dict(zip(CHANNELS, weights, strict=True)), biases=biases, mixing=mixing
        )


def _entailment(channels: Floats) -> Floats:
    """Every label's entailment and contradiction: [rows, labels * 2]."""
    first = list(CHANNELS).index("entailment")
    return channels[..., first : first + 2].reshape(len(channels), 2 * channels.shape[1])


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
