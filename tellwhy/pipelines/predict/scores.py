"""How good predictions are. An unanswered row counts as wrong."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tellwhy.data.task.definition import Task
from tellwhy.data.task.label_space import label_space


def score(task: Task, metric: str, truth: ArrayLike, choices: ArrayLike) -> float:
    return label_space(task).score(metric, truth, choices)


def summary(task: Task, truth: ArrayLike, choices: ArrayLike) -> dict[str, Any]:
    """What `evaluate --json` prints. Rows without a true answer are left out."""
    space = label_space(task)
    known = space.answered(np.asarray(truth))
    truth, choices = np.asarray(truth)[known], np.asarray(choices)[known]
    right, given, true = (counts.tolist() for counts in space.counts(truth, choices))
    commonest = np.unique(truth, axis=0, return_counts=True)[1].max()
    return {
        "rows": len(truth),
        **({"multi_label": True} if task.multi_label else {}),
        "accuracy": space.score("accuracy", truth, choices),
        "macro_f1": space.score("macro-f1", truth, choices),
        "micro_f1": space.score("micro-f1", truth, choices),
        "majority_accuracy": float(commonest / len(truth)),
        "coverage": float(space.answered(choices).mean()),
        "labels": {
            str(label): {
                "precision": right[at] / max(given[at], 1),
                "recall": right[at] / max(true[at], 1),
                "f1": 2 * right[at] / max(given[at] + true[at], 1),
                "rows": true[at],
            }
            for at, label in enumerate(task.classes)
        },
    }
