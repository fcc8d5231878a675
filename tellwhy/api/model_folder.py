"""Training a classifier's model from rows in memory."""

import shutil
import tempfile
import weakref
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tellwhy.api.label_encoding import BadInput
from tellwhy.config.common import DEFAULT_NLI_MODEL
from tellwhy.data.task.definition import Task, save_task
from tellwhy.data.task.label_space import Choices, label_space
from tellwhy.data.task.targets import without_target
from tellwhy.loader.opening import OpenModel
from tellwhy.models.saved import is_saved_model
from tellwhy.models.text.plan import plan_for_labelling


class ModelFolder:
    """A temporary folder that lasts as long as this object, and is pickled with its files."""

    def __init__(self, files: Mapping[str, bytes] | None = None) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="tellwhy-model-"))
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)
        for name, content in (files or {}).items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_bytes(content)

    def __reduce__(self) -> tuple[Callable[..., Any], tuple[dict[str, bytes]]]:
        files = [path for path in self.path.rglob("*") if path.is_file()]
        content = {path.relative_to(self.path).as_posix(): path.read_bytes() for path in files}
        return ModelFolder, (content,)


def run_for_texts(opened: OpenModel, rows: pa.Table, truth: Choices) -> dict[str, Any] | None:
    """The run that learns from these labels, if the rows would be labelled by their meaning."""
    task, space = opened.task, label_space(opened.task)
    has_labels = np.count_nonzero(space.totals(truth)) >= (1 if task.multi_label else 2)
    if not has_labels or is_saved_model(opened.location):
        return None
    if not plan_for_labelling(task, lambda: [rows]):
        return None
    method = "elv" if space.answered(truth).all() else "elv-est"
    given = {} if opened.location == DEFAULT_NLI_MODEL else {"nli_model": opened.location}
    return {"method": method, "predictor": given}


def train_on(task: Task, rows: pa.Table, truth: Choices, run: Mapping[str, Any]) -> ModelFolder:
    """The labelled rows are the run's `train`, and for `elv-est` the others are its `pool`."""
    from tellwhy.api.runs import train

    if stated := {"task", "train"} & set(run):
        raise BadInput(f"Leave '{min(stated)}' out of run: the classifier sets it.")
    space, rows = label_space(task), without_target(rows, task)
    known = space.answered(truth)
    parts = {}
    if known.any():
        parts["train"] = rows.append_column(task.target, space.to_arrow(truth)).filter(known)
    if run.get("method") == "elv-est" and "pool" not in run:
        if known.all():
            raise BadInput("elv-est needs unlabelled rows. Mark some with -1, or use method elv.")
        parts["pool"] = rows.filter(~known)
    elif not parts and run.get("method") != "elv-est":
        raise BadInput("There are no labelled rows to train on. Give y, or leave out run.")
    folder = ModelFolder()
    with tempfile.TemporaryDirectory(prefix="tellwhy-rows-") as scratch:
        files = {name: str(Path(scratch, f"{name}.parquet")) for name in parts}
        for name, part in parts.items():
            pq.write_table(part, files[name])
        save_task(task, task_file := Path(scratch, "task.yaml"))
        train({**run, **files, "task": str(task_file)}, folder.path)
    return folder
