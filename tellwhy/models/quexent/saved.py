"""A QuExEnt model, trained or not, and its place in the saved format."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import pyarrow as pa

from tellwhy.config.common import Run
from tellwhy.config.quexent import Form
from tellwhy.data.storage.places import Place
from tellwhy.data.task.definition import Task, load_task
from tellwhy.errors import TellwhyError
from tellwhy.explanations.rulebook import WEIGHING_ROWS, weigh
from tellwhy.explanations.table.profile import TableProfile, profile_table
from tellwhy.explanations.table.sampling import Batches
from tellwhy.models.labeller import Labeller
from tellwhy.models.nli.lazy_encoder import LazyEncoder
from tellwhy.models.quexent.description_labeller import DescriptionLabeller
from tellwhy.models.quexent.table_labeller import TableLabeller
from tellwhy.models.quexent.table_task import Learned, TableTask

ENCODER_FOLDER = "encoder"


def read_against(task: Task, batches: Batches, form: Form) -> TableTask:
    """The task as read and weighed on these rows, never seeing their labels."""
    profile = profile_table(batches, task)
    read = TableTask.read(task, profile, form)
    if not form.is_exact:
        return read
    return replace(read, rulebook=weigh(read.rulebook, profile.sample[:WEIGHING_ROWS], None))


@dataclass(frozen=True)
class TableModel:
    form: Form
    encoder: LazyEncoder
    learned: Learned
    task: Task | None = None  # the task that it was last fine-tuned on, if there was just one
    profile: TableProfile | None = None  # of that task's training rows

    @classmethod
    def untrained(cls, nli_model: str) -> Self:
        return cls(Form(), LazyEncoder(nli_model, Run().max_length), Learned())

    @classmethod
    def from_manifest(cls, folder: Place, manifest: dict[str, Any]) -> Self:
        form = Form(**manifest["form"])
        encoder = LazyEncoder(
            str(folder / ENCODER_FOLDER), manifest["max_length"], entails=form.entails
        )
        own = manifest["task"] is not None
        return cls(
            form,
            encoder,
            Learned(**manifest["learned"]),
            load_task(manifest["task"]) if own else None,
            TableProfile.from_json(manifest["profile"]) if own else None,
        )

    def to_manifest(self) -> dict[str, Any]:
        return {
            "form": self.form.model_dump(),
            "max_length": self.encoder.max_length,
            "learned": asdict(self.learned),
            "task": self.task and self.task.to_json(),
            "profile": self.profile and self.profile.to_json(),
        }

    def reading(self, reading: str) -> Self:
        return replace(self, form=Form(**{**self.form.model_dump(), "reading": reading}))

    def labeller(self, task: Task, batches: Callable[[], Iterable[pa.Table]]) -> Labeller:
        """Reads the explanations once for the job, so that no label depends on its batch."""
        if self.form.entails and not task.explanations:
            if any(task.labels.values()):
                return DescriptionLabeller(task, self.encoder)
            raise TellwhyError(
                "The task has no explanations. Add some under 'explanations:', "
                "or give each label a description."
            )
        if self.profile and self.task and task.to_json() == self.task.to_json():
            read = TableTask.read(task, self.profile, self.form)
        else:
            read = read_against(task, batches, self.form)
        return TableLabeller(read, self.learned, self.encoder)
