"""A saved ELV model, as the inference path uses it."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa

from tellwhy.data.storage.places import Place
from tellwhy.data.task.definition import Task, load_task
from tellwhy.data.task.texts import require_columns
from tellwhy.models.elv.features import TextFeatures, hypotheses
from tellwhy.models.elv.network import Elv
from tellwhy.models.labeller import Labelled, Report, choose, require_own_task
from tellwhy.models.nli.lazy_encoder import LazyEncoder
from tellwhy.models.pretrained import default_device

logger = logging.getLogger(__name__)

NLI_FOLDER = "nli"
RETRIEVER_FOLDER = "retriever"
NLI_MAX_LENGTH = 512  # texts come already cut, and the hypothesis must never be


@dataclass(frozen=True)
class TextModel:
    folder: Place
    content: dict[str, Any]  # what `Elv.save` returned
    features: TextFeatures

    @classmethod
    def from_manifest(cls, folder: Place, manifest: dict[str, Any]) -> Self:
        nli = LazyEncoder(str(folder / NLI_FOLDER), NLI_MAX_LENGTH)
        features = TextFeatures(
            task=load_task(manifest["task"]),
            columns=manifest["columns"],
            max_length=manifest["max_length"],
            tokenizer=str(folder / "predictor"),
            retriever=str(folder / RETRIEVER_FOLDER) if manifest["form"]["neighbours"] else None,
            retrieve_by=manifest["retrieve_by"],
            nli=nli if manifest["entailment"] else None,
        )
        return cls(folder, {key: manifest[key] for key in ("form", "calibration")}, features)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @property
    def task(self) -> Task:
        return self.features.task

    @cached_property
    def elv(self) -> Elv:
        return Elv.load(self.folder, self.task, self.content, default_device())

    @property
    def passes_per_row(self) -> int:
        form = self.content["form"]
        entailed = len(hypotheses(self.task)) if self.features.nli else 0
        return entailed + max(1, form["neighbours"] * form["paper"])

    def labeller(self, task: Task, batches: Callable[[], Iterable[pa.Table]]) -> Self:
        require_own_task(task, self.task, str(self.folder))
        require_columns(next(iter(batches())).schema, self.features.columns, "The input")
        return self

    def label(self, table: pa.Table, explain: bool, report: Report | None = None) -> Labelled:
        steps = _Steps(report, 2 + explain)
        rows = self.features(table, steps.next()).to_pylist()
        if cut := sum(row["was_cut"] for row in rows):
            logger.warning("%d texts were cut to %d tokens.", cut, self.features.max_length)
        retrieved = self.elv.retrieve(rows)
        probabilities = np.exp(self.elv.log_probabilities(rows, retrieved, steps.next()))
        blank = np.array([not row["text"] for row in rows])
        probabilities, choices = choose(self.task, probabilities, ~blank)
        if not explain:
            return Labelled(probabilities, choices)
        written: list[str | None] = [None] * len(rows)
        if self.elv.bank is not None:
            explained = np.flatnonzero(~blank)
            texts = self.elv.write(
                [rows[i] for i in explained], choices[explained].tolist(), steps.next()
            )
            for index, text in zip(explained, texts, strict=True):
                written[index] = text
        listed = [[neighbour.entry.explanation for neighbour in found] for found in retrieved]
        reasons = {
            "explanation": pa.array(written, pa.string()),
            "retrieved": pa.array(listed, pa.list_(pa.string())),
        }
        return Labelled(probabilities, choices, reasons)


class _Steps:
    """Reports several steps as equal parts of one job."""

    def __init__(self, report: Report | None, count: int) -> None:
        self._report, self._count, self._begun = report, count, 0

    def next(self) -> Report:
        earlier = self._begun
        self._begun += 1

        def report(done: int, total: int) -> None:
            if self._report:
                self._report(earlier * total + done, self._count * total)

        return report
