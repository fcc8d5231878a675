"""From what a user names, a model and a task, to something that can label."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from tellwhy.config.common import DEFAULT_NLI_MODEL
from tellwhy.data.task import Task, load_task
from tellwhy.errors import TellwhyError
from tellwhy.models.labeller import Labeller
from tellwhy.models.saved import MANIFEST, is_saved_model, read_manifest
from tellwhy.models.table_model import TableModel

if TYPE_CHECKING:
    from tellwhy.models.text_model import TextModel

TaskLike = str | Path | Mapping[str, Any]


@dataclass(frozen=True)
class Opened:
    core: "TableModel | TextModel"
    given_task: Task | None

    @property
    def task(self) -> Task:
        task = self.given_task or self.core.task
        if task is None:
            raise TellwhyError(
                "There is no task to label by. Give a task file with --task, "
                "or in Python with tellwhy.load(model, task=...)."
            )
        return task

    def labeller(self, batches: Callable[[], Iterable[pa.Table]]) -> Labeller:
        return self.core.labeller(self.task, batches)


def open_model(model: str | Path | None, task: TaskLike | None, reading: str | None) -> Opened:
    if reading not in (None, "exact", "neural"):
        raise TellwhyError(f"reading is 'exact' or 'neural', not '{reading}'.")
    given = None if task is None else load_task(task)
    core: TableModel | TextModel
    if model is not None and is_saved_model(model):
        core = _open_saved(Path(model).resolve())
    elif model is not None and given is None:
        raise TellwhyError(
            f"{model} is not a folder that `tellwhy train` wrote. Check the path; "
            "to use an NLI model untrained, give a task as well."
        )
    else:
        core = TableModel.untrained(str(model or DEFAULT_NLI_MODEL))
        if model is not None:
            core.encoder.load()  # a wrong name must not pass because no clause needed the model
    if reading and isinstance(core, TableModel):
        core = core.reading(reading)
    return Opened(core, given)


def _open_saved(folder: Path) -> "TableModel | TextModel":
    manifest = read_manifest(folder)
    try:
        if manifest["method"] == "quexent":
            return TableModel.from_manifest(folder, manifest)
        from tellwhy.models.text_model import TextModel

        return TextModel.from_manifest(folder, manifest)
    except (KeyError, TypeError, ValueError):
        raise TellwhyError(f"{folder / MANIFEST} is damaged. Restore it, or train again.") from None
