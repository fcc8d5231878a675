"""A saved ELV model, as the inference path uses it."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tellwhy.data.storage.places import Place
from tellwhy.data.task.definition import Task, load_task
from tellwhy.data.task.label_space import label_space
from tellwhy.data.task.texts import require_columns
from tellwhy.models.elv.explaining import Explainer, retrieved_column
from tellwhy.models.elv.features import TextFeatures
from tellwhy.models.elv.network import Elv, ElvForm
from tellwhy.models.fitting import Batches
from tellwhy.models.labeller import Labelled, OnProgress, no_rows, require_own_task
from tellwhy.models.nli.lazy_encoder import LazyEncoder
from tellwhy.models.pickling import FieldsOnly
from tellwhy.models.pretrained import default_device
from tellwhy.models.text.evidence.entailment import NLI_MAX_LENGTH
from tellwhy.models.text.evidence.format3 import load_evidence
from tellwhy.models.text.evidence.reasons import joined
from tellwhy.models.text.passages import TextReader
from tellwhy.models.text.statements import hypotheses

_NLI_FOLDER, _RETRIEVER_FOLDER = "nli", "retriever"
_REASONS = {"explanation": pa.string(), "retrieved": pa.list_(pa.string())}


def save_features(features: TextFeatures, columns: list[str], path: Path) -> dict[str, Any]:
    """Writes the frozen models, and returns the manifest's keys for them.

    `columns` are those of the input that hold the text.
    """
    evidence = features.evidence
    nli = evidence.nli if evidence and evidence.nli_passes else features.nli
    if nli:
        nli.load().save(path / _NLI_FOLDER)
    if features.retriever:
        features.embedder.encoder.save(path / _RETRIEVER_FOLDER)
    return {
        "task": features.task.to_json(),
        "columns": columns,
        "reader": features.reader.to_json(),
        "max_length": features.max_length,
        "retrieve_by": features.retrieve_by,
        "entailment": features.nli is not None,
        "embeds": features.retriever is not None,
        "evidence": evidence and evidence.save(Place.at(path)) | {"nli": bool(evidence.nli_passes)},
    }


@dataclass(frozen=True)
class ElvModel(FieldsOnly):
    folder: Place
    content: dict[str, Any]  # what `Elv.save` returned
    features: TextFeatures
    columns: list[str]

    @classmethod
    def from_manifest(cls, folder: Place, manifest: dict[str, Any]) -> Self:
        form, retriever = ElvForm(**manifest["form"]), str(folder / _RETRIEVER_FOLDER)
        nli, evidence = LazyEncoder(str(folder / _NLI_FOLDER), NLI_MAX_LENGTH), None
        columns = manifest["columns"]
        if stored := manifest["evidence"]:
            evidence = load_evidence(folder, stored, retriever, nli if stored["nli"] else None)
            columns = list(dict.fromkeys([*columns, *evidence.rules.columns]))
        features = TextFeatures(
            reader=TextReader(load_task(manifest["task"]), **manifest["reader"]),
            max_length=manifest["max_length"],
            tokenizer=None if form.linear else str(folder / "predictor"),
            retriever=retriever if manifest["embeds"] else None,
            retrieve_by=manifest["retrieve_by"],
            nli=nli if manifest["entailment"] else None,
            evidence=evidence,
        )
        content = {key: manifest[key] for key in ("form", "calibration")}
        return cls(folder, content, features, columns)

    @property
    def task(self) -> Task:
        return self.features.task

    @cached_property
    def elv(self) -> Elv:
        return Elv.load(self.folder, self.features, self.content, default_device()).for_labelling()

    @property
    def passes_per_row(self) -> int:
        form, features = ElvForm(**self.content["form"]), self.features
        entailed = len(hypotheses(self.task)) if features.nli else 0
        own = 0 if form.linear else max(1, form.neighbours * form.paper)
        entailed += features.evidence.nli_passes if features.evidence else 0
        return own + entailed + bool(features.retriever)

    def labeller(self, task: Task, batches: Batches) -> Self:
        require_own_task(task, self.task, str(self.folder))
        for first in batches():
            require_columns(first.schema, self.columns, "The input")
            break
        return self

    def label(self, table: pa.Table, explain: bool, report: OnProgress | None = None) -> Labelled:
        if not len(table):
            return no_rows(self.task, _REASONS if explain else {})
        space, steps = label_space(self.task), _Steps(report, 2 + explain)
        row_warnings: Counter[str] = Counter()
        rows = self.features(table, row_warnings, steps.next())
        found = self.elv.retrieve(rows)
        logits = self.elv.logits(rows, found, steps.next())
        has_text = pc.not_equal(rows["text"], "").to_numpy()
        probabilities, choices = space.choose(space.probabilities(logits), has_text)
        if not explain:
            return Labelled(probabilities, choices, row_warnings=+row_warnings)
        explained, labels = np.nonzero(space.members(choices) & has_text[:, None])
        lists = found.lists()
        sentences = Explainer(self.elv).for_users(
            rows.take(explained), labels, [lists[row] for row in explained], steps.next()
        )
        reasons = joined(explained, sentences, len(rows)), retrieved_column(found)
        return Labelled(
            probabilities, choices, dict(zip(_REASONS, reasons, strict=True)), +row_warnings
        )


class _Steps:
    """Reports several steps as equal parts of one job."""

    def __init__(self, report: OnProgress | None, count: int) -> None:
        self._report, self._count, self._begun = report, count, 0

    def next(self) -> OnProgress:
        earlier = self._begun
        self._begun += 1

        def report(done: int, total: int) -> None:
            if self._report:
                self._report(earlier * total + done, self._count * total)

        return report
