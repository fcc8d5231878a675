"""The columns that a model's labels are written as."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from tellwhy.data.task.definition import Task
from tellwhy.data.task.label_space import Choices, Floats, label_space
from tellwhy.models.model import Labelled

_RESULT = re.compile(r"(tellwhy_)*(prediction|confidence|p_.+|labelled_by|explanation|retrieved)")


def choices_in(task: Task, results: pa.Table) -> Choices:
    """The predictions in `result_columns`."""
    return label_space(task).from_arrow(results["prediction"])


def probabilities_in(task: Task, results: pa.Table) -> Floats:
    """The probabilities in `result_columns`: [rows, labels]."""
    return np.stack([results[f"p_{label}"].to_numpy() for label in task.classes], -1)


def sure_enough(task: Task, labelled: Labelled, min_confidence: float) -> Labelled:
    """Leaves unanswered each row whose confidence, as it is written, is below the minimum."""
    kept = _written(task, labelled)[1] >= min_confidence
    return replace(labelled, choices=label_space(task).only(labelled.choices, kept))


def result_columns(task: Task, labelled: Labelled) -> dict[str, pa.Array]:
    probabilities, confidence = _written(task, labelled)
    return {
        "prediction": label_space(task).to_arrow(labelled.choices),
        "confidence": pa.array(confidence),
        **{f"p_{label}": pa.array(probabilities[:, at]) for at, label in enumerate(task.classes)},
        **labelled.reasons,
    }


def result_names(names: Sequence[str]) -> list[str]:
    """The columns that an earlier labelling added, if rows with these columns are its output."""
    found = [name for name in names if _RESULT.fullmatch(name)]
    return found if {"prediction", "confidence"} <= set(found) else []


def _written(task: Task, labelled: Labelled) -> tuple[Floats, Floats]:
    probabilities = labelled.probabilities.astype(np.float64).round(6)
    return probabilities, label_space(task).confidence(probabilities).round(6)
