"""Labelling text by a task alone, and the fitted form of that in the saved format."""

import logging
from dataclasses import asdict, dataclass, field
from typing import Any, Self

import numpy as np
import pyarrow as pa

from tellwhy.config.common import DEFAULT_NLI_MODEL
from tellwhy.data.storage.hub import split_revision
from tellwhy.data.storage.places import Place, is_folder
from tellwhy.data.task.definition import Task, load_task
from tellwhy.data.task.label_space import Choices, Floats, Mask, label_space
from tellwhy.data.task.targets import without_target
from tellwhy.explanations.rulebook import Rulebook
from tellwhy.explanations.text_rules import TextRules
from tellwhy.models.fitting import Batches
from tellwhy.models.labeller import Labelled, OnProgress, no_rows
from tellwhy.models.nli.lazy_encoder import LazyEncoder, RememberingEncoder
from tellwhy.models.saved import write_manifest
from tellwhy.models.text import plan as planning
from tellwhy.models.text.evidence.combiner import Combiner
from tellwhy.models.text.evidence.entailment import NLI_MAX_LENGTH
from tellwhy.models.text.evidence.evidence import Evidence
from tellwhy.models.text.evidence.fitting import (
    NLI_WORDS_TO_FIT,
    fit_combiner,
    fit_evidence,
    sample_size,
)
from tellwhy.models.text.evidence.format3 import load_evidence
from tellwhy.models.text.evidence.reasons import joined, reasons_for
from tellwhy.models.text.evidence.source import TextBatch
from tellwhy.models.text.language import ENGLISH
from tellwhy.models.text.passages import WINDOW
from tellwhy.models.text.plan import Plan
from tellwhy.models.text.statements import name_unspoken, unspoken_labels

logger = logging.getLogger(__name__)

_NLI_FOLDER, _EMBEDDINGS_FOLDER = "nli", "embeddings"


@dataclass(frozen=True)
class FittedTask:
    """A task that is fitted on texts. Another task is fitted afresh, with the same models."""

    task: Task
    evidence: Evidence
    combiner: Combiner
    nli: LazyEncoder
    columns: list[str]  # of the input, that it reads
    took_from_rows: bool = field(default=False, compare=False)

    @classmethod
    def fit(cls, task: Task, plan: Plan, batches: Batches, nli_model: str) -> Self:
        rules = TextRules.fit(task, batches)
        nli = RememberingEncoder(nli_model, NLI_MAX_LENGTH, task.nli_labels)
        by_meaning = planning.is_described(task) or planning.has_telling_names(task)
        if by_meaning and (unspoken := unspoken_labels(rules)):
            logger.warning("%s", name_unspoken(unspoken))
        embeddings = _embeddings(plan, nli_model) if by_meaning else None
        is_default = split_revision(nli_model)[0] == DEFAULT_NLI_MODEL
        can_read = plan.language == ENGLISH or not is_default or not embeddings
        features = (without_target(batch, task) for batch in batches())
        sample = plan.reader.distinct_sample(features, sample_size(task))
        window, words = task.max_length or WINDOW, NLI_WORDS_TO_FIT * (by_meaning and can_read)
        evidence, batch = fit_evidence(plan.reader, rules, sample, window, embeddings, nli, words)
        plan.show(evidence.descriptions, embeddings)
        columns = list(dict.fromkeys([*plan.reader.columns_in(sample.schema), *rules.columns]))
        return cls(task, *fit_combiner(evidence, batch), nli, columns, batch is not None)

    @classmethod
    def from_manifest(cls, folder: Place, manifest: dict[str, Any]) -> Self:
        task = load_task(manifest["task"])
        name = manifest["nli_model"] or str(folder / _NLI_FOLDER)
        nli = LazyEncoder(name, NLI_MAX_LENGTH, task.nli_labels)
        embeddings = manifest["embeddings"] or str(folder / _EMBEDDINGS_FOLDER)
        evidence = load_evidence(folder, manifest["evidence"], embeddings, nli)
        return cls(task, evidence, Combiner(**manifest["combiner"]), nli, manifest["columns"])

    def save(self, folder: Place) -> None:
        """A model that has a folder is copied, and one from the Hub is named."""

        def kept(name: str, to: str) -> str | None:
            if not is_folder(name):
                return name
            Place.at(name).copy_to(folder / to)
            return None

        embedder = self.evidence.embedder
        manifest = {
            "task": self.task.to_json(),
            "columns": self.columns,
            "evidence": self.evidence.save(folder),
            "combiner": asdict(self.combiner),
            "nli_model": kept(self.nli.name, _NLI_FOLDER),
            "embeddings": embedder and kept(embedder.name, _EMBEDDINGS_FOLDER),
        }
        write_manifest(folder, "text", manifest, None)

    @property
    def rulebook(self) -> Rulebook:
        return self.evidence.rules.rulebook

    @property
    def passes_per_row(self) -> int:
        return bool(self.evidence.embedder) + self.evidence.nli_passes

    def is_fitted_for(self, task: Task) -> bool:
        return task.to_json() == self.task.to_json()

    def needs_fitting(self, task: Task) -> str | None:
        return None if self.is_fitted_for(task) else planning.NEEDS_FITTING

    def fitted(self, task: Task, batches: Batches) -> Self:
        plan = planning.plan_for_training(task, next(iter(batches())), "The input")
        return self.fit(task, plan, batches, self.nli.name)

    def labeller(self, task: Task, batches: Batches) -> Self:
        return self if self.is_fitted_for(task) else self.fitted(task, batches).for_these_rows()

    def for_these_rows(self) -> Self:
        """Warns a job that fitted the task on its own input that the scores depend on it."""
        if self.took_from_rows:
            logger.warning(
                "Each text's scores are measured against these rows. "
                "To keep that for other rows, use `tellwhy fit`."
            )
        return self

    def label(self, table: pa.Table, explain: bool, report: OnProgress | None = None) -> Labelled:
        if not len(table):
            return no_rows(self.task, {"explanation": pa.string()} if explain else {})
        batch = self.evidence.read(table, report)
        probabilities, choices, covered = self.decide(batch)
        reasons = {}
        if explain:
            given = label_space(self.task).members(choices) & covered[:, None]
            reasons["explanation"] = self._reasons(table, batch, given)
        return Labelled(probabilities, choices, reasons, +batch.row_warnings)

    def decide(self, batch: TextBatch) -> tuple[Floats, Choices, Mask]:
        """Each row's probabilities and labels, and whether it has any evidence."""
        space, scores = label_space(self.task), self.evidence.score(batch)
        has_text = np.array([bool(text.text) for text in batch.texts])
        has_meaning = has_text & self.evidence.goes_by_meaning
        by_rules = self.evidence.rules.logits(batch.held)
        logits = np.where(has_meaning[:, None], self.combiner.logits(scores, self.task), by_rules)
        covered = has_meaning | batch.held.any(-1)
        return *space.choose(space.probabilities(logits), covered), covered

    def _reasons(self, table: pa.Table, batch: TextBatch, given: Mask) -> pa.Array:
        rows, labels = given.nonzero()
        texts, held = [batch.texts[row] for row in rows], batch.held[rows]
        vectors = batch.windows.text_vectors[rows] if batch.windows else None
        cells = self.evidence.reader.for_rules(table).take(rows)
        reasons = reasons_for(self.evidence, cells, texts, held, vectors, labels)
        return joined(rows, list(map(str, reasons)), len(table))


def _embeddings(plan: Plan, nli_model: str) -> str | None:
    """Whoever gives an NLI model's folder may have no way to download another model."""
    stated = plan.reader.task.embeddings
    if stated is False or not plan.is_plain or (stated is None and is_folder(nli_model)):
        return None
    return plan.embeddings
