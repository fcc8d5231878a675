"""What every model offers the inference path, and the columns that come of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tellwhy.data.task.definition import Task
from tellwhy.errors import TellwhyError

Report = Callable[[int, int], None]  # how much of a batch is done, out of how much


@dataclass(frozen=True)
class Labelled:
    probabilities: NDArray[np.floating]  # [rows, labels]
    choices: NDArray[np.integer]  # [rows]: a label's position, or -1 for none
    reasons: Mapping[str, pa.Array] = field(default_factory=dict)


class Labeller(Protocol):
    """Pickles small: it loads its weights in the process that first uses them."""

    @property
    def task(self) -> Task: ...

    @property
    def passes_per_row(self) -> int:
        """Roughly how many encoder passes a row costs."""

    def label(self, table: pa.Table, explain: bool, report: Report | None = None) -> Labelled: ...


def require_own_task(given: Task, own: Task, model: str) -> None:
    if (given.classes, given.text, given.target) != (own.classes, own.text, own.target):
        raise TellwhyError(
            f"{model} was trained for another task, with the labels "
            f"{', '.join(map(str, own.classes))}. Leave out --task to use its own."
        )


def choose(
    task: Task, probabilities: NDArray[np.floating], covered: NDArray[np.bool_]
) -> tuple[NDArray[np.floating], NDArray[np.integer]]:
    """Probabilities and choices. A row without evidence gets equal ones, and any default."""
    default = task.index_of(task.default)
    return (
        np.where(covered[:, None], probabilities, 1 / len(task.classes)),
        np.where(covered, probabilities.argmax(-1), -1 if default is None else default),
    )


def label_array(task: Task) -> pa.Array:
    """The labels in their own type; as text if they have several."""
    kinds = set(map(type, task.classes))
    typed = len(kinds) == 1 or kinds == {int, float}
    return pa.array(task.classes if typed else list(map(str, task.classes)))


def choices_in(task: Task, results: pa.Table) -> NDArray[np.integer]:
    """The positions of the predictions in `result_columns`; -1 for none."""
    return pc.index_in(results["prediction"], label_array(task)).fill_null(-1).to_numpy()


def result_columns(task: Task, labelled: Labelled) -> dict[str, pa.Array]:
    names, classes = label_array(task), task.classes
    probabilities = labelled.probabilities.astype(np.float64).round(6)
    return {
        "prediction": names.take(pa.array(labelled.choices, mask=labelled.choices < 0)),
        "confidence": pa.array(probabilities.max(-1)),
        **{f"p_{label}": pa.array(probabilities[:, index]) for index, label in enumerate(classes)},
        **labelled.reasons,
    }
