"""From what a user names, a model and a task, to something that can label."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pyarrow as pa

from tellwhy.config.common import DEFAULT_NLI_MODEL
from tellwhy.data.storage.hub import TOKEN_ADVICE, is_hub_name, locate, split_revision
from tellwhy.data.storage.places import Place, is_folder, is_uri
from tellwhy.data.task.definition import Task, load_task
from tellwhy.data.task.label_space import Choices
from tellwhy.errors import TellwhyError
from tellwhy.explanations.readings import Reading
from tellwhy.explanations.settling import named
from tellwhy.models.fitting import Batches, Core, Fittable
from tellwhy.models.labeller import Labeller
from tellwhy.models.quexent.saved import TableModel
from tellwhy.models.saved import MANIFEST, is_saved_model, open_saved, replacing
from tellwhy.models.text.plan import NEEDS_FITTING, is_described, plan_for_labelling

if TYPE_CHECKING:
    from tellwhy.models.text.evidence.saved import FittedTask

TaskLike = str | Path | Mapping[str, Any]


@dataclass(frozen=True)
class OpenModel:
    core: Core
    given_task: Task | None
    location: str = DEFAULT_NLI_MODEL  # a folder, URI or hub name
    strict: bool = False  # whether an unread explanation is an error

    @property
    def task(self) -> Task:
        task = self.given_task or self.core.task
        if task is None:
            raise TellwhyError(
                "There is no task to label by. Give a task file with --task, "
                "or in Python with tellwhy.load(model, task=...)."
            )
        return task

    def fingerprint(self) -> str:
        """Differs between any two that could label a row differently."""
        stamp = Place.at(self.location).stamp() if is_folder(self.location) else self.location
        return repr([stamp, self.task.to_json(), getattr(self.core, "form", None)])

    @cached_property
    def is_fitted(self) -> bool:
        """Whether a row's result depends on that row alone."""
        return not isinstance(self.core, Fittable) or self.core.is_fitted_for(self.task)

    def needs_fitting(self) -> str | None:
        """Why the task cannot be read without other rows, if that is so."""
        if self._may_go_by_meaning and is_described(self.task):
            return NEEDS_FITTING
        return self.core.needs_fitting(self.task) if isinstance(self.core, Fittable) else None

    @property
    def _may_go_by_meaning(self) -> bool:
        core = self.core
        is_untrained = isinstance(core, TableModel) and core.form.is_exact and not core.is_trained
        return is_untrained and not self.is_fitted

    def text_task(self, batches: Batches) -> "FittedTask | None":
        """The fitted task, if the rows are texts and it says what its labels mean."""
        from tellwhy.models.text.evidence.saved import FittedTask

        if isinstance(core := self.core, FittedTask):
            return core if self.is_fitted else core.fitted(self.task, batches)
        return self._by_meaning(batches)

    def _by_meaning(self, batches: Batches) -> "FittedTask | None":
        if not (self._may_go_by_meaning and (plan := plan_for_labelling(self.task, batches))):
            return None
        from tellwhy.models.text.evidence.saved import FittedTask

        assert isinstance(self.core, TableModel)
        return FittedTask.fit(self.task, plan, batches, self.core.encoder.name)

    def fitted(self, batches: Batches) -> Self:
        if not isinstance(self.core, Fittable):
            self.labeller(batches)  # refuses rows that lack its columns
            return self
        core = self._by_meaning(batches) or self.core.fitted(self.task, batches)
        if rulebook := getattr(core, "rulebook", None):
            self.refuse_unread(rulebook.unread)
        return replace(self, core=core)

    def weighed(self, rows: pa.Table, truth: Choices) -> Self:
        """Fitted rules, weighed by how right each is on these rows. Other models stay the same."""
        if not isinstance(self.core, TableModel):
            return self
        return replace(self, core=self.core.weighed(rows, truth))

    def save(self, folder: str | Path) -> None:
        if not self.is_fitted:
            raise TellwhyError("The model is not fitted yet. Call fit(rows) before save.")
        with replacing(Place.at(folder)) as new:
            if isinstance(self.core, Fittable):
                self.core.save(new)
            else:
                Place.at(self.location).copy_to(new)

    def labeller(self, batches: Batches) -> Labeller:
        """Only a model that is not fitted takes anything from the rows."""
        if self.is_fitted and self._is_fittable:
            return self._fitted_labeller
        return self._new_labeller(batches)

    @cached_property
    def _is_fittable(self) -> bool:
        return isinstance(self.core, Fittable)

    @cached_property
    def _fitted_labeller(self) -> Labeller:
        return self._new_labeller(tuple)

    def _new_labeller(self, batches: Batches) -> Labeller:
        labeller: Labeller
        if of_text := self._by_meaning(batches):
            labeller = of_text.for_these_rows()
        else:
            labeller = self.core.labeller(self.task, batches)
        if rulebook := getattr(labeller, "rulebook", None):
            self.refuse_unread(rulebook.unread)
        return labeller

    def refuse_unread(self, unread: Sequence[Reading]) -> None:
        if self.strict and unread:
            others = len({rule.index for rule in unread}) - 1
            raise TellwhyError(
                f"{named(unread[0])} is unread{f', and so are {others} more' * bool(others)}, "
                "which --strict does not allow. `tellwhy check` shows what stopped it."
            )


def open_model(
    model: str | Path | None, task: TaskLike | None, reading: str | None, *, strict: bool = False
) -> OpenModel:
    if reading not in (None, "exact", "neural"):
        raise TellwhyError(f"reading is 'exact' or 'neural', not '{reading}'.")
    given = None if task is None else load_task(task)
    core: Core
    location = _locate(model)
    if model is not None and is_saved_model(location):
        core = open_saved(Place.at(location))
    elif model is not None and given is None:
        raise TellwhyError(
            f"{model} is not a folder that `tellwhy train` or `tellwhy fit` wrote. Check the path; "
            "to use an NLI model untrained, give a task as well."
            + (f" {TOKEN_ADVICE}" if _may_be_on_hub(str(model)) else "")
        )
    else:
        core = TableModel.untrained(location, given)
        if model is not None:
            core.encoder.load()  # a wrong name must not pass because no clause needed the model
    if reading and isinstance(core, TableModel):
        core = core.reading(reading)
    return OpenModel(core, given, location, strict)


def _locate(model: str | Path | None) -> str:
    """An absolute path, as workers have other working folders; else a URI or a hub name."""
    if model is None:
        return DEFAULT_NLI_MODEL
    if not is_uri(model) and Path(model).expanduser().exists():
        return str(Place.at(model))
    return _from_hub(str(model)) or str(model)


def _may_be_on_hub(name: str) -> bool:
    """Whether the name has the form `org/model`, and no folder here is called `org`."""
    return is_hub_name(name) and not Path(split_revision(name)[0]).parent.exists()


def _from_hub(name: str) -> str | None:
    """The downloaded folder, if `name` is a tellwhy model on the Hugging Face Hub."""
    if not _may_be_on_hub(name):
        return None
    import huggingface_hub

    repository, where = locate(name, MANIFEST, "config.json")
    try:
        huggingface_hub.hf_hub_download(repository, MANIFEST, **where)
    except (OSError, ValueError, huggingface_hub.errors.EntryNotFoundError):
        return None
    return huggingface_hub.snapshot_download(repository, ignore_patterns="run/*", **where)
