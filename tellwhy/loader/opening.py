"""A model and a task as a user names them, ready to label rows or to be fitted on them."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pyarrow as pa

from tellwhy.config.common import DEFAULT_NLI_MODEL, Run
from tellwhy.data.storage.hub import TOKEN_ADVICE, is_hub_name, locate, split_revision
from tellwhy.data.storage.places import Place, is_folder, is_uri
from tellwhy.data.task.definition import Task, load_task
from tellwhy.data.task.label_space import Choices
from tellwhy.data.task.texts import require_columns
from tellwhy.drift.baseline import Baseline
from tellwhy.errors import TellwhyError
from tellwhy.explanations import settling
from tellwhy.explanations.settling import named
from tellwhy.explanations.table.sampling import Batches
from tellwhy.loader.kinds import open_saved, untrained
from tellwhy.models.model import Fitter, Model
from tellwhy.models.nli.lazy_encoder import LazyEncoder
from tellwhy.models.rules.model import RuleModel
from tellwhy.models.saved import MANIFEST, is_saved_model, replacing
from tellwhy.models.succession import current

logger = logging.getLogger(__name__)

TaskLike = str | Path | Mapping[str, Any]


@dataclass(frozen=True)
class OpenModel:
    fitter: Fitter | None  # none for a model that training has tied to its task
    known_task: Task | None
    model: Model | None = None  # once it is fitted for the task
    location: str = DEFAULT_NLI_MODEL  # a folder, URI or hub name
    reading: str | None = None
    # Whether an unread explanation is an error. With None it is, for a table that wants no guess.
    strict: bool | None = False
    today: date | None = None  # the day to count from, whatever the task or the model says
    baseline: Baseline | None = None  # of the rows that `model` was made from

    @property
    def task(self) -> Task:
        if self.known_task is None:
            raise TellwhyError(
                "There is no task to label by. Give a task file with --task, "
                "or in Python with tellwhy.load(model, task=...)."
            )
        return self.known_task

    def fingerprint(self) -> str:
        """Differs between any two that could label a row differently."""
        stamp = Place.at(self.location).stamp() if is_folder(self.location) else self.location
        return repr([stamp, self.task.to_json(), self.reading])

    def needs_fitting(self) -> str | None:
        """Why the task cannot be read without other rows, if that is so."""
        return self.fitter.needs_rows(self.task) if self.fitter and not self.model else None

    def fitted(self, batches: Batches) -> Self:
        if self.fitter is None:
            self.model_for(batches)  # refuses rows that lack its columns
            return self
        model = self._fit(batches)
        if model.rulebook:
            settling.warn_of_unreadable_cells(model.rulebook)
        return replace(self, model=model, baseline=None)

    def with_baseline(self, batches: Batches) -> Self:
        """The fitted model, with summaries of these rows to tell drift by."""
        assert self.model
        return replace(self, baseline=Baseline.of(self.model, batches))

    def weighed(self, rows: pa.Table, truth: Choices) -> Self:
        """Fitted rules, weighed by how right each is on these rows. Other models stay the same."""
        if not isinstance(self.model, RuleModel):
            return self
        return replace(self, model=self.model.weighed(rows, truth), baseline=None)

    def save(self, folder: str | Path) -> None:
        if self.model is None:
            raise TellwhyError("The model is not fitted yet. Call fit(rows) before save.")
        with replacing(Place.at(folder)) as new:
            self.model.save(new)
            if self.baseline:
                self.baseline.save(new)

    def model_for(self, batches: Batches) -> Model:
        """The model for a job on these rows. If there is none yet, it is fitted on them."""
        if self.model is None:
            model = self._fit(batches)
            for sentence in model.taken_from_rows:
                logger.warning("%s To keep that for other rows, use `tellwhy fit`.", sentence)
            return model
        if self.model.rulebook:
            self.model.rulebook.count_from(self.today)
        if self.fitter is None and (first := next(iter(batches()), None)) is not None:
            require_columns(first.schema, self.model.columns, "The input")
        return self._announced

    def _fit(self, batches: Batches) -> Model:
        assert self.fitter
        model = self.fitter.fit(self.task, batches)
        self.refuse_unread(model)
        return model

    @cached_property
    def _announced(self) -> Model:
        """The fitted model. On its first use, the user is told what fitting left open."""
        assert self.model
        self.refuse_unread(self.model)
        for rule in self.model.rulebook.unread if self.model.rulebook else ():
            logger.warning("%s was left unread, in whole or in part.", named(rule))
        return self.model

    def refuse_unread(self, model: Model) -> None:
        """A policy that lacks one of its rules gives that rule's rows another label."""
        is_a_policy = isinstance(model, RuleModel) and not model.task.guess
        if model.rulebook and (is_a_policy if self.strict is None else self.strict):
            settling.require_read(model.rulebook)


def open_model(
    model: str | Path | None,
    task: TaskLike | None,
    reading: str | None,
    *,
    strict: bool | None = False,
    today: date | str | None = None,
) -> OpenModel:
    if reading not in (None, "exact", "neural"):
        raise TellwhyError(f"reading is 'exact' or 'neural', not '{reading}'.")
    given = None if task is None else load_task(task)
    location, day = _locate(model), _day(today)
    if model is not None and is_saved_model(location):
        own, fitted, fitter = open_saved(Place.at(location), reading)
        if given and own and fitter is None:
            _require_own_task(given, own, location)
        elif given and not (own and given.to_json() == own.to_json()):
            fitted = None
        if fitted and fitted.rulebook:
            fitted.rulebook.count_from(day)
        is_as_saved = fitted is not None and reading is None
        baseline = Baseline.load(current(Place.at(location))) if is_as_saved else None
        asked = _dated(given or own, day)
        return OpenModel(fitter, asked, fitted, location, reading, strict, day, baseline)
    if model is not None and given is None:
        raise TellwhyError(
            f"{model} is not a folder that `tellwhy train` or `tellwhy fit` wrote. Check the path; "
            "to use an NLI model untrained, give a task as well."
            + (f" {TOKEN_ADVICE}" if _may_be_on_hub(str(model)) else "")
        )
    encoder = LazyEncoder(location, Run().max_length).for_task(given)
    if model is not None:
        encoder.load()  # a wrong name must not pass because no clause needed the model
    fitter = untrained(encoder, reading, is_chosen=model is not None)
    return OpenModel(fitter, _dated(given, day), None, location, reading, strict, day)


def _day(today: date | str | None) -> date | None:
    try:
        return None if today is None else date.fromisoformat(str(today).partition(" ")[0])
    except ValueError:
        raise TellwhyError(f"Today cannot be '{today}'. Write it like 2025-06-30.") from None


def _dated(task: Task | None, day: date | None) -> Task | None:
    return task.model_copy(update={"today": day}) if task and day else task


def require_same_labels(given: Task, own: Task, model: str) -> None:
    keys = ("classes", "text", "target", "multi_label")
    if any(getattr(given, key) != getattr(own, key) for key in keys):
        raise TellwhyError(
            f"{model} was trained for another task, with the labels "
            f"{', '.join(map(str, own.classes))}. Leave out --task to use its own."
        )


def _require_own_task(given: Task, own: Task, model: str) -> None:
    """Refuses a changed task, which a model that learnt its own in training would ignore."""
    require_same_labels(given, own, model)
    learnt = (
        "labels",
        "explanations",
        "examples",
        "quantifiers",
        "combine",
        "default",
        "fallback",
        "shares",
    )
    if changed := [key for key in learnt if getattr(given, key) != getattr(own, key)]:
        what = " and ".join(changed).replace("labels", "descriptions")
        raise TellwhyError(
            f"The task differs in its {what} from the one that {model} was trained on, and the "
            "model would take no notice. Train again with it, or leave out --task."
        )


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
