"""Labelling text by a task alone, and the fitted form of that in the saved format."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa

from tellwhy.config.common import SENTENCE_BERT
from tellwhy.data.storage.places import Place, is_uri
from tellwhy.data.task.answers import Mask, answers_of
from tellwhy.data.task.definition import Task, load_task
from tellwhy.data.task.targets import without_target
from tellwhy.data.task.texts import is_about_mentions
from tellwhy.explanations.rulebook import Rulebook
from tellwhy.explanations.table.sampling import even_sample
from tellwhy.explanations.text_rules import TextRules
from tellwhy.models.fitting import Batches
from tellwhy.models.labeller import Labelled, Report, no_rows
from tellwhy.models.nli.lazy_encoder import LazyEncoder
from tellwhy.models.saved import write_manifest
from tellwhy.models.text import fitting, scope
from tellwhy.models.text.entailment import NLI_MAX_LENGTH, Nli
from tellwhy.models.text.evidence import Evidence, Weighed
from tellwhy.models.text.passages import WINDOW
from tellwhy.models.text.reasons import joined, reasons_for

logger = logging.getLogger(__name__)

_NLI_FOLDER, _EMBEDDINGS_FOLDER = "nli", "embeddings"


@dataclass(frozen=True)
class MeaningLabeller:
    task: Task
    evidence: Evidence

    @property
    def rulebook(self) -> Rulebook:
        return self.evidence.rules.rulebook

    @property
    def columns(self) -> list[str]:
        return self.evidence.columns

    @property
    def passes_per_row(self) -> int:
        return self.evidence.passes_per_row

    def label(self, table: pa.Table, explain: bool, report: Report | None = None) -> Labelled:
        answers = answers_of(self.task)
        if not len(table):
            return no_rows(self.task, {"explanation": pa.string()} if explain else {})
        weighed = self.evidence.weigh(table, report)
        has_text = np.array([bool(text.text) for text in weighed.texts])
        has_meaning = has_text & (self.evidence.entails or bool(self.evidence.similarity))
        votes = self.evidence.rules.logits(weighed.held)
        logits = np.where(has_meaning[:, None], weighed.logits, votes)
        covered = has_meaning | weighed.held.any(-1)
        probabilities, choices = answers.choose(answers.probabilities(logits), covered)
        reasons = {}
        if explain:
            given = answers.members(choices) & covered[:, None]
            reasons["explanation"] = self._reasons(table, weighed, given)
        return Labelled(probabilities, choices, reasons, weighed.doubts)

    def _reasons(self, table: pa.Table, weighed: Weighed, given: Mask) -> pa.Array:
        rows, labels = given.nonzero()
        texts, held = [weighed.texts[row] for row in rows], weighed.held[rows]
        vectors = weighed.windows.text_vectors[rows] if weighed.windows else None
        reasons = reasons_for(self.evidence, table.take(rows), texts, held, vectors, labels)
        return joined(rows, list(map(str, reasons)), len(table))


@dataclass(frozen=True)
class MeaningModel:
    """A task that is fitted on texts. Another task is fitted afresh, with the same models."""

    task: Task
    evidence: Evidence
    nli: LazyEncoder

    @classmethod
    def fit(cls, task: Task, columns: list[str], batches: Batches, nli: LazyEncoder) -> Self:
        """`columns` are those that hold the text."""

        def features() -> Iterable[pa.Table]:
            return (without_target(batch, task) for batch in batches())

        rules = TextRules.fit(task, batches)
        nli = LazyEncoder(nli.name, NLI_MAX_LENGTH, task.nli_labels)
        by_meaning = scope.is_described(task) or scope.has_telling_names(task)
        if by_meaning and (unspoken := scope.unspoken_labels(rules)):
            logger.warning("%s", scope.name_unspoken(unspoken))
        embeddings = _embeddings(task, nli) if by_meaning else None
        evidence = Evidence.of(rules, columns, task.max_length or WINDOW, embeddings, Nli(nli))
        sample = even_sample(features, fitting.sample_size(task))
        return cls(task, fitting.fitted(replace(evidence, entails=by_meaning), sample), nli)

    @classmethod
    def from_manifest(cls, folder: Place, manifest: dict[str, Any]) -> Self:
        task = load_task(manifest["task"])
        name = manifest["nli_model"] or str(folder / _NLI_FOLDER)
        nli = LazyEncoder(name, NLI_MAX_LENGTH, task.nli_labels)
        embeddings = manifest["embeddings"] or str(folder / _EMBEDDINGS_FOLDER)
        return cls(task, Evidence.load(folder, manifest["evidence"], embeddings, Nli(nli)), nli)

    def save(self, folder: Place) -> None:
        """A model that has a folder is copied, and one from the Hub is named."""

        def kept(name: str, to: str) -> str | None:
            if not _is_folder(name):
                return name
            Place.at(name).copy_to(folder / to)
            return None

        embedder = self.evidence.embedder
        manifest = {
            "task": self.task.to_json(),
            "columns": self.evidence.columns,
            "evidence": self.evidence.save(folder),
            "nli_model": kept(self.nli.name, _NLI_FOLDER),
            "embeddings": embedder and kept(embedder.name, _EMBEDDINGS_FOLDER),
        }
        write_manifest(folder, "text", manifest, None)

    @property
    def rulebook(self) -> Rulebook:
        return self.evidence.rules.rulebook

    def is_fitted_for(self, task: Task) -> bool:
        return task.to_json() == self.task.to_json()

    def needs_fitting(self, task: Task) -> str | None:
        return None if self.is_fitted_for(task) else scope.NEEDS_FITTING

    def fitted(self, task: Task, batches: Batches) -> Self:
        columns = scope.text_columns(task, batches) or self.evidence.text_columns
        return self.fit(task, columns, batches, self.nli)

    def labeller(self, task: Task, batches: Batches) -> MeaningLabeller:
        if self.is_fitted_for(task):
            return MeaningLabeller(task, self.evidence)
        return self.fitted(task, batches).for_these_rows()

    def for_these_rows(self) -> MeaningLabeller:
        """For a job that fitted it on its own input."""
        if self.evidence.is_centred:
            logger.warning(
                "Each text's scores are measured against these rows. "
                "To keep that for other rows, use `tellwhy fit`."
            )
        return MeaningLabeller(self.task, self.evidence)


def _embeddings(task: Task, nli: LazyEncoder) -> str | None:
    """Whoever gives an NLI model's folder may have no way to download another model."""
    if task.embeddings is False or is_about_mentions(task):
        return None
    return task.embeddings or (None if _is_folder(nli.name) else SENTENCE_BERT)


def _is_folder(name: str) -> bool:
    return is_uri(name) or Path(name).exists()
