"""From what a user names, a model and a task, to something that can label."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from tellwhy.config.common import DEFAULT_NLI_MODEL
from tellwhy.data.io.locating import is_uri
from tellwhy.data.storage.hub import only_cached
from tellwhy.data.storage.places import Place
from tellwhy.data.task.definition import Task, load_task
from tellwhy.errors import TellwhyError
from tellwhy.models.labeller import Labeller
from tellwhy.models.quexent.saved import TableModel
from tellwhy.models.saved import MANIFEST, is_saved_model, read_manifest

if TYPE_CHECKING:
    from tellwhy.models.elv.saved import TextModel
    from tellwhy.models.student.saved import Student

    Core = TableModel | TextModel | Student

TaskLike = str | Path | Mapping[str, Any]

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


@dataclass(frozen=True)
class Opened:
    core: "Core"
    given_task: Task | None
    location: str = DEFAULT_NLI_MODEL  # a folder, URI or hub name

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
        is_folder = is_uri(self.location) or Path(self.location).exists()
        stamp = Place.at(self.location).stamp() if is_folder else self.location
        return repr([stamp, self.task.to_json(), getattr(self.core, "form", None)])

    def labeller(self, batches: Callable[[], Iterable[pa.Table]]) -> Labeller:
        return self.core.labeller(self.task, batches)


def open_model(model: str | Path | None, task: TaskLike | None, reading: str | None) -> Opened:
    if reading not in (None, "exact", "neural"):
        raise TellwhyError(f"reading is 'exact' or 'neural', not '{reading}'.")
    given = None if task is None else load_task(task)
    core: Core
    location = _locate(model)
    if model is not None and is_saved_model(location):
        core = _open_saved(Place.at(location))
    elif model is not None and given is None:
        raise TellwhyError(
            f"{model} is not a folder that `tellwhy train` wrote. Check the path; "
            "to use an NLI model untrained, give a task as well."
        )
    else:
        core = TableModel.untrained(location)
        if model is not None:
            core.encoder.load()  # a wrong name must not pass because no clause needed the model
    if reading and isinstance(core, TableModel):
        core = core.reading(reading)
    return Opened(core, given, location)


def _locate(model: str | Path | None) -> str:
    """An absolute path, as workers have other working folders; else a URI or a hub name."""
    if model is None:
        return DEFAULT_NLI_MODEL
    if not is_uri(model) and Path(model).expanduser().exists():
        return str(Place.at(model))
    return _from_hub(str(model)) or str(model)


def _from_hub(name: str) -> str | None:
    """The downloaded folder, if `name` is a tellwhy model on the Hugging Face Hub."""
    if not _HUB_NAME.fullmatch(name) or Path(name).parent.exists():
        return None
    import huggingface_hub

    offline = only_cached(name, MANIFEST, "config.json")
    try:
        huggingface_hub.hf_hub_download(name, MANIFEST, local_files_only=offline)
    except (OSError, ValueError, huggingface_hub.errors.EntryNotFoundError):
        return None
    return huggingface_hub.snapshot_download(
        name, ignore_patterns="run/*", local_files_only=offline
    )


def _open_saved(folder: Place) -> "Core":
    manifest = read_manifest(folder)
    try:
        if manifest["method"] == "quexent":
            return TableModel.from_manifest(folder, manifest)
        if manifest["method"] == "student":
            from tellwhy.models.student.saved import Student

            return Student.from_manifest(folder, manifest)
        from tellwhy.models.elv.saved import TextModel

        return TextModel.from_manifest(folder, manifest)
    except (KeyError, TypeError, ValueError):
        raise TellwhyError(f"{folder / MANIFEST} is damaged. Restore it, or train again.") from None
