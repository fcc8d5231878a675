"""One side of a comparison: a task file or a model, and its answers."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa

from tellwhy.data.io.reading import Source
from tellwhy.data.rows import Row
from tellwhy.data.task.definition import Task
from tellwhy.data.task.label_space import Choices, LabelSpace, label_space
from tellwhy.engine.inference import map_source
from tellwhy.errors import TellwhyError
from tellwhy.loader.opening import OpenModel, open_model
from tellwhy.models.results import choices_in
from tellwhy.pipelines.predict.predicting import LabelBatch

_TASK_ENDINGS = (".yaml", ".yml", ".json")
_BY_FAILING = "Does not apply: "


def open_version(name: str, task: Path | None) -> OpenModel:
    """`task` is for a model, as `--task` is beside `--model` elsewhere."""
    path = Path(name).expanduser()
    if path.is_file() or (path.suffix in _TASK_ENDINGS and not path.is_dir()):
        return open_model(None, path, None)
    opened = open_model(name, task, None)
    if opened.known_task is None:
        raise TellwhyError(f"{name} has no task of its own. Give one with --task.")
    return opened


@dataclass(frozen=True)
class Version:
    opened: OpenModel
    source: Source

    @property
    def task(self) -> Task:
        return self.opened.task

    @cached_property
    def _label(self) -> LabelBatch:
        return LabelBatch(self.opened.model_for(self.source.batches), [self.opened.location])

    @property
    def is_neural(self) -> bool:
        return bool(self._label.passes_per_row)

    def choices(self, shared: LabelSpace, workers: int | None) -> Choices:
        """Its answers for every row, in terms of the labels of both versions."""
        results = map_source(self._label, self.source, workers)
        own = np.concatenate([choices_in(self.task, result) for _, result in results])
        distinct, places = np.unique(own, axis=0, return_inverse=True)
        return shared.encode(label_space(self.task).decode(distinct), "the predictions")[places]

    def explained(self, rows: pa.Table) -> list[Row]:
        """Each row's prediction and explanation."""
        results = replace(self._label, explain=True)(rows)
        predictions = label_space(self.task).decode(choices_in(self.task, results))
        pairs = zip(predictions, results["explanation"].to_pylist(), strict=True)
        return [{"prediction": label, "explanation": reason} for label, reason in pairs]

    @cached_property
    def statements(self) -> dict[str, object]:
        """The text of each explanation and description, with what the task states about it."""
        described = {text: label for label, text in self.task.labels.items() if text}
        return {**{each.text: each for each in self.task.explanations}, **described}

    def quoted_in(self, reason: str | None) -> tuple[str, ...]:
        """The statements that a row's reason quotes, without that row's own cells."""
        if not reason:
            return ()
        found = [text for text in self.statements if text in reason]
        whole = [text for text in found if sum(text in other for other in found) == 1]
        return tuple(_BY_FAILING * (_BY_FAILING + text in reason) + text for text in whole)
