"""What every kind of model offers: rules, text, QuExEnt and students."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import pyarrow as pa

from tellwhy.data.storage.places import Place
from tellwhy.data.task.definition import Task
from tellwhy.data.task.label_space import Choices, Floats, Mask
from tellwhy.explanations.rulebook import Rulebook
from tellwhy.explanations.table.sampling import Batches

OnProgress = Callable[[int, int], None]  # how much of a batch is done, out of how much


class ReadTexts(NamedTuple):
    """What a model for text made of the rows on its way, by which drift is told at no more cost."""

    texts: Sequence[str]
    vectors: Floats | None = None  # [rows, width]
    held: Mask | None = None  # [rows, rules]


@dataclass(frozen=True)
class Labelled:
    probabilities: Floats  # [rows, labels]
    choices: Choices
    reasons: Mapping[str, pa.Array] = field(default_factory=dict)
    # Warnings, each with {} where its count of rows goes, so that a job can add the batches up.
    row_warnings: Mapping[str, int] = field(default_factory=dict)
    read: ReadTexts | None = None


class Model(Protocol):
    """Labels rows for one task, each row by itself.

    It loads its weights on first use, so it is cheap to send to a worker.
    """

    @property
    def task(self) -> Task: ...

    @property
    def rulebook(self) -> Rulebook | None:
        """The task's explanations as they were read, if it goes by them."""

    @property
    def columns(self) -> list[str]:
        """The input columns that it reads."""

    @property
    def passes_per_row(self) -> int:
        """Roughly how many encoder passes a row costs."""

    @property
    def cpu_only(self) -> bool: ...

    @property
    def taken_from_rows(self) -> Sequence[str]:
        """A sentence for each thing that other rows would have fitted otherwise."""

    def label(
        self, table: pa.Table, explain: bool, report: OnProgress | None = None
    ) -> Labelled: ...

    def save(self, folder: Place) -> None:
        """Writes its files into an empty folder, and then its manifest."""


class Fitter(Protocol):
    """Makes the model for any task from unlabelled rows, with no training."""

    def needs_rows(self, task: Task) -> str | None:
        """Why the task cannot be read on a few rows alone, if its words show that."""

    def fit(self, task: Task, batches: Batches) -> Model: ...
