"""Reading every row once: its embedding, its entailment, and what the task says of it."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tellwhy.config.elv import ElvRun, SelfTraining
from tellwhy.data.storage.places import Place
from tellwhy.data.task.definition import Task
from tellwhy.engine.mapping import InPrecision, PieceResult, Rows, score_on_worker
from tellwhy.engine.planning import Layout
from tellwhy.errors import TellwhyError
from tellwhy.explanations.text_rules import TextRules
from tellwhy.loader.opening import open_model, require_same_labels
from tellwhy.models.elv.features import TextFeatures
from tellwhy.models.nli.lazy_encoder import LazyEncoder
from tellwhy.models.student.model import Student
from tellwhy.models.student.text import TextStudent
from tellwhy.models.text.evidence.entailment import MOST_ENTAILED_LABELS
from tellwhy.models.text.evidence.evidence import UNREAD, Evidence
from tellwhy.models.text.evidence.fitting import Fitting, fit_evidence
from tellwhy.models.text.statements import hypotheses, means_something
from tellwhy.pipelines.elv.explanations import with_columns
from tellwhy.pipelines.elv.inputs import Inputs, pool_rows
from tellwhy.pipelines.elv.recipe import starts_quick
from tellwhy.pipelines.elv.training_rows import distinct

_MOST_PASSAGES = 8
_CARD_SPEED = 100  # beside two cores. Worked out from operations a word, and never timed


@dataclass(frozen=True)
class ReadingBudget:
    """What the zero-shot model reads in a few minutes."""

    rows_on_cpus: int
    cards: int

    @property
    def rows(self) -> int:
        return self.rows_on_cpus * (_CARD_SPEED * self.cards or 1)

    def share(self, sample: NDArray[np.float64], sampled: float) -> float:
        """The hash below which the pool has that many rows.

        `sample` is the lowest hashes, in order, of the part `sampled` of the pool.
        """
        last = np.nextafter(sample[: self.rows_on_cpus][-1], 1)
        return float(last * sampled * (self.rows / self.rows_on_cpus))


@dataclass(frozen=True)
class FrozenModels:
    """The models that a run reads its rows with, and does not train."""

    run: ElvRun
    inputs: Inputs

    @property
    def is_linear(self) -> bool:
        return self.run.predictor.form == "linear"

    @property
    def uses_evidence(self) -> bool:
        """The paper's form goes by the task only to label its first rows."""
        return self.run.predictor.form != "paper" or not len(self.inputs.labelled)

    @property
    def retriever(self) -> str | None:
        trains_linear = self.is_linear or starts_quick(self.run, self.inputs.plan.is_plain)
        needs_one = trains_linear or self.run.explanations.use or not len(self.inputs.labelled)
        return self.run.retrieval.model if needs_one else None

    @property
    def embeddings(self) -> str | None:
        """The model that compares texts with the descriptions. It cannot tell aspects apart."""
        return self.retriever if self.uses_evidence and self.inputs.plan.is_plain else None

    @cached_property
    def nli(self) -> LazyEncoder | None:
        task, predictor = self.inputs.task, self.run.predictor
        if (wanted := predictor.entailment) is None:
            is_few = len(hypotheses(task)) <= MOST_ENTAILED_LABELS or bool(self.embeddings)
            wanted = any(means_something(task)) if task.multi_label else is_few
            wanted = wanted and self.uses_evidence
        return LazyEncoder.for_fitting(predictor.nli_model, self.run.nli_labels) if wanted else None

    @property
    def _is_nli_in_evidence(self) -> bool:
        """If it is not, entailment and contradiction are two sources that validation can weigh."""
        return bool(self.embeddings) or self.inputs.task.multi_label

    def features(
        self, rules: TextRules, sample: pa.Table, kept: Place, layout: Layout
    ) -> tuple[TextFeatures, ReadingBudget | None]:
        """Also how much any reader has time for. Both are `kept` for a resumed run."""
        run, reader, evidence, budget = self.run, self.inputs.plan.reader, None, None
        if self.uses_evidence:
            if not (record := kept / "evidence.json").exists():
                entails = run.predictor.entailment if self._is_nli_in_evidence else False
                models = self.embeddings, self.nli, entails
                fit = partial(fit_evidence, reader, rules, sample, run.max_length, *models)
                saved = InPrecision(partial(_fitted_and_saved, fit, kept), run.deepspeed.bf16)
                cards = round(layout.workers * layout.gpu_share) * layout.use_gpu
                record.write_json(score_on_worker(saved, layout) | {"cards": cards})
            stored = record.read_json()
            if stored["to read"]:
                budget = ReadingBudget(stored["to read"], stored["cards"])
            evidence = Evidence.load(kept, stored, self.embeddings or "", self.nli)
        features = TextFeatures(
            reader=replace(evidence.reader, task=reader.task) if evidence else reader,
            max_length=run.max_length,
            tokenizer=None if self.is_linear else run.predictor.model,
            retriever=self.retriever,
            retrieve_by=run.retrieval.by,
            nli=None if self._is_nli_in_evidence else self.nli,
            evidence=evidence,
            most_passages=_MOST_PASSAGES if reader.cleans and not self.is_linear else 1,
        )
        return features, budget


def _fitted_and_saved(fit: Callable[[], Fitting], kept: Place) -> dict[str, Any]:
    fitting = fit()
    return fitting.evidence.save(kept) | {"to read": fitting.rows_to_read}


@dataclass(frozen=True)
class Screen:
    """Keeps the pool's rows of which a fast model is sure enough that they might pass."""

    student: Student | TextStudent
    least_confidence: float

    def __call__(self, table: pa.Table) -> pa.Table:
        confidence = self.student.label(table, explain=False).probabilities.max(-1)
        return table.filter(confidence > self.least_confidence)


def screen_for(settings: SelfTraining, task: Task) -> Screen | None:
    if not settings.screen:
        return None
    student = open_model(settings.screen, None, None).model
    if not isinstance(student, Student | TextStudent):
        raise TellwhyError(
            f"self_training.screen: {settings.screen} is not from `tellwhy distill`."
        )
    require_same_labels(task, student.task, settings.screen)
    return Screen(student, settings.threshold - settings.screen_margin)


@dataclass(frozen=True)
class Prepare:
    """Prepares one piece of rows. It numbers them from `first`, and counts their warnings."""

    features: TextFeatures
    first: int
    to_read: int | None  # the reader skips the rows after that many

    def __call__(self, rows: Rows) -> PieceResult:
        table, row_warnings = self._wanted(rows), Counter[str]()
        if not len(table):
            return PieceResult(pa.table({}), {})
        table = table.append_column("_number", pa.array(self.first + table["_row"].to_numpy()))
        if evidence := self.features.evidence:
            table = with_columns(table, evidence.rules.columns)
        prepared = self.features(table.drop_columns("_row"), row_warnings, rows.report)
        return PieceResult(
            prepared, {warning: int(count) for warning, count in row_warnings.items()}
        )

    def _wanted(self, rows: Rows) -> pa.Table:
        positions = rows.first_row + np.arange(len(rows.table))
        table = rows.table.append_column("_row", pa.array(positions))
        return table.append_column(UNREAD, pa.array(positions >= (self.to_read or np.inf)))


@dataclass(frozen=True)
class PreparePool(Prepare):
    share: float
    screen: Screen | None
    labelled: NDArray[np.float64]  # the hashes of the labelled rows, which get no pseudo-label

    def _wanted(self, rows: Rows) -> pa.Table:
        reader = self.features.reader
        table = pool_rows(rows.table, reader, rows.first_row)
        hashes = reader.hashes(table)
        is_wanted = (hashes < self.share) & ~np.isin(hashes, self.labelled)
        table = distinct(table.append_column("_hash", pa.array(hashes)).filter(is_wanted))
        return self.screen(table) if self.screen and len(table) else table
