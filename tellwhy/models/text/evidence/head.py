"""A linear head on the embeddings, fitted in memory to a few thousand rows at most."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from scipy.optimize import minimize

from tellwhy.data.task.label_space import Floats, LabelSpace
from tellwhy.explanations.text_rules import TextRules
from tellwhy.models.text.evidence.combiner import Combiner
from tellwhy.models.text.evidence.source import LINEAR_HEAD, SourceScores, TextBatch

_BIAS_PENALTY = 0.5
_OPTIONS = {"maxiter": 60}


@dataclass(frozen=True)
class LinearHead:
    name: ClassVar[str] = LINEAR_HEAD
    description: ClassVar[str] = "a linear head that learns from the surest of these rows"

    weights: Floats  # [width, labels]

    def nli_passes(self, rules: TextRules) -> int:
        return 0

    def score(self, batch: TextBatch) -> Floats:
        assert batch.windows
        return batch.windows.text_vectors @ self.weights


@dataclass(frozen=True)
class Examples:
    vectors: Floats  # [rows, width]
    scores: SourceScores
    targets: Floats  # [rows, labels]
    weights: Floats  # [rows]

    def __getitem__(self, rows: np.ndarray) -> "Examples":
        scores = {name: own[rows] for name, own in self.scores.items()}
        return Examples(self.vectors[rows], scores, self.targets[rows], self.weights[rows])


def fit_head(
    space: LabelSpace, start: Combiner, examples: Examples, penalty: float, scale_penalty: float
) -> tuple[LinearHead, Combiner]:
    """Logistic regression on top of `start`, whose biases and sources' weights may move too.

    `scale_penalty` holds each of those weights near what it was.
    """
    names = [name for name in examples.scores if start.weights.get(name)]
    parts = np.zeros((*examples.targets.shape, len(names)))
    for at, name in enumerate(names):
        parts[..., at] = start.weights[name] * examples.scores[name]
    offsets = start.logits(examples.scores, space.task) if names else 0.0
    mean = examples.vectors.mean(0)
    inputs = np.column_stack([examples.vectors - mean, np.ones(len(examples.vectors))])
    labels, weights = examples.targets.shape[1], examples.weights[:, None]
    penalties = np.repeat(
        [scale_penalty, penalty, _BIAS_PENALTY], [len(names), len(mean) * labels, labels]
    )

    def objective(values: Floats) -> tuple[float, Floats]:
        changes, matrix = values[: len(names)], values[len(names) :].reshape(-1, labels)
        logits = offsets + parts @ changes + inputs @ matrix
        errors = (space.probabilities(logits) - examples.targets) * weights
        slopes = np.append(np.einsum("rl,rls->s", errors, parts), inputs.T @ errors)
        loss = space.loss(logits, examples.targets, examples.weights) + penalties @ values**2
        return float(loss), slopes + 2 * penalties * values

    values = minimize(
        objective, np.zeros(len(penalties)), jac=True, method="L-BFGS-B", options=_OPTIONS
    ).x
    scales = (1 + values[: len(names)]).clip(0)  # no source may come to speak against itself
    matrix = values[len(names) :].reshape(-1, labels)
    moved = {name: start.weights[name] * scale for name, scale in zip(names, scales, strict=True)}
    combiner = replace(start, weights=start.weights | moved | {LINEAR_HEAD: 1.0})
    return LinearHead(matrix[:-1]), combiner.shifted(matrix[-1] - mean @ matrix[:-1])
