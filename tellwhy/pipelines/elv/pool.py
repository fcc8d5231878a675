"""Scoring the pool, and choosing the rows that join the labelled set (Algorithm 1)."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tellwhy.config.elv import SelfTraining
from tellwhy.data.storage.places import Place
from tellwhy.data.task.definition import Task
from tellwhy.errors import TellwhyError
from tellwhy.models.elv.network import Elv
from tellwhy.models.labeller import Report, require_same_labels
from tellwhy.models.pretrained import default_device
from tellwhy.models.student.saved import Student
from tellwhy.pipelines.labelling.opening import open_model


@dataclass
class ScorePool:
    """A batch function: prepared pool rows to those above the threshold, with pseudo-labels."""

    task: Task
    folder: Place
    content: dict[str, Any]
    threshold: float
    taken: NDArray[np.int64]  # the `_number` of each row that has left the pool

    @cached_property
    def _elv(self) -> Elv:
        return Elv.load(self.folder, self.task, self.content, default_device())

    def __call__(self, table: pa.Table, report: Report | None = None) -> pa.Table:
        table = table.filter(~np.isin(table["_number"].to_numpy(), self.taken))
        probabilities = np.zeros((0, len(self.task.classes)))
        if rows := table.to_pylist():
            probabilities = np.exp(self._elv.log_probabilities(rows, self._elv.retrieve(rows)))
        return (
            table.append_column("_label", pa.array(probabilities.argmax(-1)))
            .append_column("_confidence", pa.array(probabilities.max(-1)))
            .append_column("_probabilities", pa.array(list(probabilities), pa.list_(pa.float64())))
            .filter(probabilities.max(-1) > self.threshold)
        )


@dataclass(frozen=True)
class Screen:
    """A batch function: the pool rows of which a fast model is sure enough that they might pass."""

    student: Student
    least_confidence: float

    def __call__(self, table: pa.Table, report: Report | None = None) -> pa.Table:
        confidence = self.student.label(table, explain=False).probabilities.max(-1)
        return table.filter(confidence > self.least_confidence)


def screen_for(settings: SelfTraining, task: Task) -> Screen | None:
    if not settings.screen:
        return None
    student = open_model(settings.screen, None, None).core
    if not isinstance(student, Student):
        raise TellwhyError(
            f"self_training.screen: {settings.screen} is not from `tellwhy distill`."
        )
    require_same_labels(task, student.task, settings.screen)
    return Screen(student, settings.threshold - settings.screen_margin)


def choose(passed: Iterable[pa.Table], settings: SelfTraining) -> pa.Table:
    """The `cap` most confident rows, holding no more than that between one part and the next.

    To balance, labels take turns: each label's best row, then each one's second best, and so on.
    """
    chosen: pa.Table | None = None
    for part in passed:
        chosen = part if chosen is None else pa.concat_tables([chosen, part])
        if settings.cap is not None and chosen.num_rows > settings.cap:
            chosen = chosen.sort_by([("_confidence", "descending"), ("_number", "ascending")])
            turns = np.zeros(chosen.num_rows, dtype=int)
            if settings.balance:
                for label in pc.unique(chosen["_label"]).to_pylist():
                    rows = chosen["_label"].to_numpy() == label
                    turns[rows] = np.arange(rows.sum())
            chosen = chosen.take(np.argsort(turns, kind="stable")[: settings.cap])
    assert chosen is not None
    return chosen.sort_by("_number")
