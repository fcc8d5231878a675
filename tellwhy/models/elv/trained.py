"""The part of a text model that ELV trained, as it is saved and as it labels."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa

from tellwhy.data.storage.places import Place
from tellwhy.models.arrays import Integers
from tellwhy.models.elv.explaining import Explainer, retrieved_column
from tellwhy.models.elv.features import TextFeatures, texts_of
from tellwhy.models.elv.learners.linear_model import LinearModel
from tellwhy.models.elv.predictor import ElvForm, Predictor, stored_bank, stored_head
from tellwhy.models.pickling import FieldsOnly
from tellwhy.models.runtime.exported import has_gpu
from tellwhy.models.text.evidence.combiner import Combiner
from tellwhy.models.text.evidence.reasons import Reason, joined
from tellwhy.models.text.evidence.source import TextBatch
from tellwhy.models.text.model import (
    EMBEDDINGS_FOLDER,
    NLI_FOLDER,
    Scored,
    Steps,
    TextModel,
    frozen_models,
)
from tellwhy.models.text.passages import TextReader, has_words
from tellwhy.models.text.statements import hypotheses
from tellwhy.retrieval.bank import Retrieved


@dataclass(frozen=True)
class TrainedElv(FieldsOnly):
    method: str
    folder: Place  # that holds the predictor, the generator and the bank
    form: ElvForm
    combiner: Combiner
    features: TextFeatures

    @classmethod
    def from_manifest(cls, folder: Place, manifest: dict[str, Any], model: TextModel) -> Self:
        stored, (embeddings, nli) = manifest["trained"], frozen_models(folder, manifest)
        form = ElvForm(**stored["form"])
        features = TextFeatures(
            reader=TextReader(model.task, **stored["reader"]),
            max_length=stored["max_length"],
            tokenizer=None if form.linear else str(folder / "predictor"),
            retriever=embeddings if stored["embeds"] else None,
            retrieve_by=stored["retrieve_by"],
            nli=nli if stored["entailment"] else None,
            evidence=model.evidence,
            most_passages=stored["most_passages"],
        )
        return cls(manifest["method"], folder, form, model.combiner, features)

    def save(self, folder: Place) -> dict[str, Any]:
        features, evidence = self.features, self.features.evidence
        for part in ("predictor", "generator", "bank"):
            (self.folder / part).copy_to(folder / part)
        with folder.writing() as path:
            if nli := evidence.nli if evidence and evidence.nli_passes else features.nli:
                nli.load().save(path / NLI_FOLDER)
            if features.retriever:
                features.embedder.encoder.save(path / EMBEDDINGS_FOLDER)
        return {
            "form": self.form.model_dump(),
            "reader": features.reader.to_json(),
            "max_length": features.max_length,
            "retrieve_by": features.retrieve_by,
            "most_passages": features.most_passages,
            "entailment": features.nli is not None,
            "embeds": features.retriever is not None,
        }

    @cached_property
    def _scorer(self) -> Predictor:
        """A linear model comes without its bank, so that labels need neither torch nor FAISS."""
        folder, features, combiner = self.folder, self.features, self.combiner
        if not self.form.linear:
            from tellwhy.models.elv.network import Elv
            from tellwhy.models.pretrained import default_device

            return Elv.load(folder, features, self.form, combiner, default_device()).for_labelling()
        parts = self.form, LinearModel.load(folder / "predictor"), combiner, None
        generator, head = str(folder / "generator"), stored_head(folder, combiner)
        return Predictor(features.task, features.evidence, *parts, generator, head, None, True)

    @cached_property
    def elv(self) -> Predictor:
        if not (self.form.linear and self.form.neighbours):
            return self._scorer
        return replace(self._scorer, bank=stored_bank(self.folder, 0 if has_gpu() else None))

    @property
    def passes_per_row(self) -> int:
        form, features = self.form, self.features
        own = 0 if form.linear else max(1, form.neighbours * form.paper)
        entailed = len(hypotheses(features.task)) if features.nli else 0
        is_embedded = features.evidence and features.evidence.embedder
        return own + entailed + bool(features.retriever and not is_embedded)

    @property
    def reason_columns(self) -> dict[str, pa.DataType]:
        return {"explanation": pa.string(), "retrieved": pa.list_(pa.string())}

    def score(
        self, table: pa.Table, batch: TextBatch | None, row_warnings: Counter[str], steps: Steps
    ) -> Scored:
        prepared = self.features.prepare(table, batch, row_warnings, steps.next())
        scorer = self._scorer
        scored_by = self.elv.retrieve(prepared) if scorer.goes_by_neighbours else None

        def explain(rows: Integers, labels: Integers, reasons: list[Reason]) -> dict[str, pa.Array]:
            found = scored_by or self.elv.retrieve(prepared)
            lists = found.lists()
            sentences = Explainer(self.elv).for_users(
                prepared.take(rows), labels, reasons, [lists[row] for row in rows], steps.next()
            )
            explanations = joined(rows, sentences, len(prepared))
            return {"explanation": explanations, "retrieved": retrieved_column(found)}

        read = texts_of(prepared)
        has_text = np.array(list(map(has_words, read.texts)))
        scores = scorer.scores(
            prepared, scored_by or Retrieved.nothing(len(prepared)), steps.next()
        )
        return Scored(scores, has_text, explain, read)
