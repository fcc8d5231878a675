"""What every model offers the inference path, and the columns that come of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np
import pyarrow as pa

from tellwhy.data.task.definition import Task
from tellwhy.data.task.label_space import Choices, Floats, label_space
from tellwhy.errors import TellwhyError

OnProgress = Callable[[int, int], None]  # how much of a batch is done, out of how much


@dataclass(frozen=True)
class Labelled:
    probabilities: Floats  # [rows, labels]
    choices: Choices
    reasons: Mapping[str, pa.Array] = field(default_factory=dict)
    # Warnings, each with {} where its count of rows goes, so that a job can add the batches up.
    row_warnings: Mapping[str, int] = field(default_factory=dict)


class Labeller(Protocol):
    """Labels batches of rows. It loads its weights on first use, so it is cheap to send."""

    @property
    def task(self) -> Task: ...

    @property
    def columns(self) -> list[str]:
        """The input columns that it reads."""

    @property
    def passes_per_row(self) -> int:
        """Roughly how many encoder passes a row costs."""

    def label(
        self, table: pa.Table, explain: bool, report: OnProgress | None = None
    ) -> Labelled: ...


def require_same_labels(given: Task, own: Task, model: str) -> None:
    keys = ("classes", "text", "target", "multi_label")
    if any(getattr(given, key) != getattr(own, key) for key in keys):
        raise TellwhyError(
            f"{model} was trained for another task, with the labels "
            f"{', '.join(map(str, own.classes))}. Leave out --task to use its own."
        )


def require_own_task(given: Task, own: Task, model: str) -> None:
    """Refuses a changed task, which a model that learnt its own in training would ignore."""
    require_same_labels(given, own, model)
    learnt = ("labels", "explanations", "quantifiers", "combine", "default", "fallback", "shares")
    if changed := [key for key in learnt if getattr(given, key) != getattr(own, key)]:
        what = " and ".join(changed).replace("labels", "descriptions")
        raise TellwhyError(
            f"The task differs in its {what} from the one that {model} was trained on, and the "
            "model would take no notice. Train again with it, or leave out --task."
        )


def no_rows(task: Task, reasons: Mapping[str, pa.DataType]) -> Labelled:
    chosen = label_space(task).choose(np.zeros((0, len(task.classes))), np.zeros(0, bool))
    return Labelled(*chosen, {name: pa.array([], kind) for name, kind in reasons.items()})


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


def _written(task: Task, labelled: Labelled) -> tuple[Floats, Floats]:
    probabilities = labelled.probabilities.astype(np.float64).round(6)
    return probabilities, label_space(task).confidence(probabilities).round(6)
