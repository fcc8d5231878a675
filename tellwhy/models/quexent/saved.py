"""A QuExEnt model, trained or not, and its place in the saved format."""

import logging
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import pyarrow as pa

from tellwhy.config.common import Run
from tellwhy.config.quexent import Form
from tellwhy.data.storage.hub import pinned
from tellwhy.data.storage.places import Place, is_folder
from tellwhy.data.task.definition import Task, load_task
from tellwhy.data.task.label_space import Choices
from tellwhy.errors import TellwhyError
from tellwhy.explanations import settling
from tellwhy.explanations.rulebook import Rulebook
from tellwhy.explanations.table.profile import TableProfile
from tellwhy.models.fitting import Batches
from tellwhy.models.labeller import Labeller
from tellwhy.models.nli.lazy_encoder import LazyEncoder
from tellwhy.models.quexent.description_labeller import DescriptionLabeller
from tellwhy.models.quexent.table_labeller import TableLabeller
from tellwhy.models.quexent.table_task import Learned, TableTask, on_scale
from tellwhy.models.saved import write_manifest

logger = logging.getLogger(__name__)

ENCODER_FOLDER = "encoder"


@dataclass(frozen=True)
class TableModel:
    form: Form
    encoder: LazyEncoder
    learned: Learned
    task: Task | None = None  # the task that it was fitted or last fine-tuned on, if just one
    profile: TableProfile | None = None  # of that task's training rows
    rulebook: Rulebook | None = None  # that task as it was read; formats 1 and 2 have none
    nli: settling.NliScope = "any"

    @classmethod
    def untrained(cls, nli_model: str, task: Task | None = None) -> Self:
        encoder = LazyEncoder(nli_model, Run().max_length).for_task(task)
        return cls(Form(), encoder, Learned(), nli="prose")

    @property
    def is_trained(self) -> bool:
        return self.nli != "prose"

    @classmethod
    def from_manifest(cls, folder: Place, manifest: dict[str, Any]) -> Self:
        form = Form(**manifest["form"])
        name = manifest.get("nli_model") or str(folder / ENCODER_FOLDER)
        task = manifest["task"] and load_task(manifest["task"])
        profile, rulebook = manifest["profile"], manifest.get("rulebook")
        nli_labels = manifest.get("nli_labels")
        return cls(
            form,
            LazyEncoder(name, manifest["max_length"], nli_labels, form.entails).for_task(task),
            Learned(**manifest["learned"]),
            task,
            profile and TableProfile.from_json(profile),
            rulebook and Rulebook.from_json(rulebook, on_scale(task, form)),
            manifest.get("nli", "any"),
        )

    def to_manifest(self) -> dict[str, Any]:
        return {
            "form": self.form.model_dump(),
            "max_length": self.encoder.max_length,
            "nli_labels": self.encoder.nli_labels,
            "learned": asdict(self.learned),
            "task": self.task and self.task.to_json(),
            "profile": self.profile and self.profile.to_json(),
            "rulebook": self.rulebook and self.rulebook.to_json(),
            "nli": self.nli,
        }

    def save(self, folder: Place) -> None:
        """An encoder that has a folder is copied, and one from the Hub is named."""
        manifest, name = self.to_manifest(), self.encoder.name
        if is_folder(name):
            Place.at(name).copy_to(folder / ENCODER_FOLDER)
        else:
            # Fitting does not load the model, so it may not be cached. Exact rules need no Hub.
            is_needed = self.rulebook is None or bool(self.rulebook.clauses)
            manifest["nli_model"] = pinned(name, ask_hub=is_needed)
        write_manifest(folder, "quexent" if self.is_trained else "rules", manifest, None)

    def reading(self, reading: str) -> Self:
        if reading == self.form.reading:
            return self
        form = Form(**{**self.form.model_dump(), "reading": reading})
        return replace(self, form=form, rulebook=None)

    def is_fitted_for(self, task: Task) -> bool:
        is_own = self.task and task.to_json() == self.task.to_json()
        return bool(is_own and (self.rulebook or self.profile or self._goes_by_descriptions(task)))

    def needs_fitting(self, task: Task) -> str | None:
        if self.is_fitted_for(task) or not self.form.is_exact:
            return None
        return settling.needs_rows(task)

    def fitted(self, task: Task, batches: Batches) -> Self:
        rulebook = None
        if not self._goes_by_descriptions(task):
            rulebook = self._settled_on(task, batches)
            settling.warn_of_unreadable_cells(rulebook)
        return replace(self, task=task, profile=None, rulebook=rulebook)

    def weighed(self, rows: pa.Table, truth: Choices) -> Self:
        """A fitted model whose rules count as far as these answers bear them out."""
        if self.rulebook is None or self.is_trained or not self.form.is_exact:
            return self
        return replace(self, rulebook=settling.weigh(self.rulebook, rows, truth))

    def labeller(self, task: Task, batches: Batches) -> Labeller:
        """Reads the explanations once for the job, so that no label depends on its batch."""
        encoder = self.encoder.for_task(task)
        if self._goes_by_descriptions(task):
            return DescriptionLabeller(task, encoder)
        if not self.is_fitted_for(task):
            rulebook = self._settled_on(task, batches)
            for sentence in settling.taken_from_rows(rulebook):
                logger.warning("%s To keep that for other rows, use `tellwhy fit`.", sentence)
        elif self.rulebook:
            _warn_of_what_was_settled(rulebook := self.rulebook)
        elif self.profile:
            rulebook = TableTask.read(task, self.profile, self.form, self.nli).rulebook
        return TableLabeller(TableTask(self.form, rulebook), self.learned, encoder)

    def _goes_by_descriptions(self, task: Task) -> bool:
        if task.explanations or not self.form.entails:
            return False
        if not any(task.labels.values()):
            raise TellwhyError(
                "The task has no explanations. Add some under 'explanations:', "
                "or give each label a description."
            )
        return True

    def _settled_on(self, task: Task, batches: Batches) -> Rulebook:
        task = on_scale(task, self.form)
        return settling.fit_rulebook(task, batches, exact=self.form.is_exact, nli=self.nli)


def _warn_of_what_was_settled(rulebook: Rulebook) -> None:
    for rule in rulebook.unread:
        logger.warning("%s was left unread, in whole or in part.", settling.named(rule))
    if warning := settling.stale_date(rulebook):
        logger.warning("%s", warning)
