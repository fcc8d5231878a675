"""The one fitter: a logistic regression on top of a combiner, for rows that fit in memory.

scikit-learn's takes no offsets and no soft targets, and cannot tie a weight across the labels.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from tellwhy.data.task.definition import Task
from tellwhy.data.task.label_space import Floats, Mask, label_space
from tellwhy.models.text.evidence.combiner import CONTRADICTION, LEARNER_LOG, Combiner
from tellwhy.models.text.evidence.method import METHOD
from tellwhy.models.text.evidence.source import SourceScores

_SIGNS = {LEARNER_LOG: 0, CONTRADICTION: -1}  # any other weight stays positive
_OPTIONS = {"maxiter": 60, "maxcor": 5}


@dataclass(frozen=True)
class Examples:
    features: Floats | csr_array  # [rows, width]
    scores: SourceScores
    targets: Floats  # [rows, labels]
    weights: Floats  # [rows]

    def __getitem__(self, rows: Any) -> Self:
        scores = {name: own[rows] for name, own in self.scores.items()}
        return type(self)(self.features[rows], scores, self.targets[rows], self.weights[rows])


@dataclass(frozen=True)
class Penalties:
    """Each is on the square of a change. A source that has none keeps its weight."""

    features: float
    biases: float = 0.5
    sources: Mapping[str, float] = field(default_factory=dict)


class Fitted(NamedTuple):
    matrix: Floats  # [width, labels]: `features @ matrix` is to be added to the combiner's logits
    combiner: Combiner


def fit_logistic(task: Task, start: Combiner, examples: Examples, penalties: Penalties) -> Fitted:
    from scipy.optimize import minimize  # slow to import, and labelling fits nothing

    space, names, features = label_space(task), list(penalties.sources), examples.features
    (rows, labels), width = examples.targets.shape, features.shape[1]
    parts = np.zeros((rows, labels, len(names)))
    for at, name in enumerate(names):
        parts[..., at] = examples.scores[name]
    offsets = start.logits(examples.scores, task) if examples.scores else np.array(start.biases)
    mean = np.asarray(features.mean(0)).ravel()  # centred, so that no feature stands in for a bias
    own = np.array([start.weights.get(name, 0.0) for name in names])
    costs = np.repeat(
        [*penalties.sources.values(), penalties.features, penalties.biases],
        [*[1] * len(names), width * labels, labels],
    )

    def split(changes: Floats) -> tuple[Floats, Floats, Floats]:
        matrix = changes[len(names) :].reshape(-1, labels)
        return changes[: len(names)], matrix[:-1], matrix[-1] - mean @ matrix[:-1]

    def objective(changes: Floats) -> tuple[float, Floats]:
        weights, matrix, biases = split(changes)
        logits = offsets + parts @ weights + features @ matrix + biases
        errors = (space.probabilities(logits) - examples.targets) * examples.weights[:, None]
        of_matrix = features.T @ errors - np.outer(mean, errors.sum(0))
        slopes = np.einsum("rl,rls->s", errors, parts), of_matrix.ravel(), errors.sum(0)
        loss = space.loss(logits, examples.targets, examples.weights) + costs @ changes**2
        return float(loss), np.concatenate(slopes) + 2 * costs * changes

    found = minimize(objective, 0 * costs, jac=True, method="L-BFGS-B", options=_OPTIONS).x
    weights, matrix, biases = split(found)
    moved = dict(zip(names, (own + weights).tolist(), strict=True))
    # No source may come to speak against itself. The others are fitted again, as they leant on it.
    if muted := {name: 0.0 for name in names if moved[name] * _SIGNS.get(name, 1) < 0}:
        others = {name: cost for name, cost in penalties.sources.items() if name not in muted}
        start = replace(start, weights=start.weights | muted)
        return fit_logistic(task, start, examples, replace(penalties, sources=others))
    return Fitted(matrix, replace(start, weights=start.weights | moved).shifted(biases))


def balanced(members: Mask, weights: Floats, totals: Floats) -> tuple[Floats, Floats]:
    """Targets and row weights, for one label a row. `totals` are the labels' weights."""
    targets = (1 - METHOD.smoothing) * members + METHOD.smoothing * balanced_shares(totals)
    return targets, weights * (members @ totals.clip(1)) ** -METHOD.balance


def balanced_shares(totals: Floats) -> Floats:
    """[labels]: the prior that a learner takes from such rows."""
    weighed = totals * totals.clip(1) ** -METHOD.balance
    return weighed / weighed.sum()
