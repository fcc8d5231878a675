"""How good predictions are. A row left without a label counts as wrong."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import f1_score, precision_recall_fscore_support

from tellwhy.data.task.definition import Task


def score(task: Task, metric: str, truth: ArrayLike, choices: ArrayLike) -> float:
    truth, choices = np.asarray(truth), np.asarray(choices)
    if metric == "accuracy":
        return float(np.mean(truth == choices))
    labels = sorted((set(truth.tolist()) | set(choices.tolist())) - {-1})
    if metric == "micro-f1":  # as in relation extraction: finding "none of these" earns nothing
        labels = [label for label in labels if label != task.index_of(task.fallback)]
    average = metric.removesuffix("-f1")
    return float(f1_score(truth, choices, labels=labels or None, average=average, zero_division=0))


def summary(task: Task, truth: ArrayLike, choices: ArrayLike) -> dict[str, Any]:
    truth, choices = np.asarray(truth), np.asarray(choices)
    by_label = precision_recall_fscore_support(
        truth, choices, labels=range(len(task.classes)), zero_division=0
    )
    return {
        "rows": len(truth),
        "accuracy": score(task, "accuracy", truth, choices),
        "macro_f1": score(task, "macro-f1", truth, choices),
        "micro_f1": score(task, "micro-f1", truth, choices),
        "majority_accuracy": float(np.bincount(truth).max() / len(truth)),
        "coverage": float(np.mean(choices >= 0)),
        "labels": {
            str(label): {"precision": float(p), "recall": float(r), "f1": float(f), "rows": int(n)}
            for label, p, r, f, n in zip(task.classes, *by_label, strict=True)
        },
    }
