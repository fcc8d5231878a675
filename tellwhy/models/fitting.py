"""What a model offers if it takes anything from the rows, such as cut-offs, before it labels."""

from collections.abc import Callable, Iterable
from typing import Protocol, Self, runtime_checkable

import pyarrow as pa

from tellwhy.data.storage.places import Place
from tellwhy.data.task.definition import Task
from tellwhy.models.labeller import Labeller

Batches = Callable[[], Iterable[pa.Table]]


class Core(Protocol):
    """Any model. One that is not `Fittable` was settled by training, and lives in its folder."""

    @property
    def task(self) -> Task | None:
        """The task that the model was fitted or trained on, if there is just one."""

    def labeller(self, task: Task, batches: Batches) -> Labeller:
        """Returns the labeller for one job, whose rows are `batches`."""


@runtime_checkable
class Fittable(Core, Protocol):
    def is_fitted_for(self, task: Task) -> bool:
        """Whether `labeller` takes nothing from its rows, so that each row is labelled alone."""

    def needs_fitting(self, task: Task) -> str | None:
        """Why the task cannot be read without other rows, if that is so."""

    def fitted(self, task: Task, batches: Batches) -> Self:
        """A model with this task as its own, and all that it needs settled on these rows."""

    def save(self, folder: Place) -> None:
        """Writes a fitted model's files into an empty folder, and then its manifest."""
