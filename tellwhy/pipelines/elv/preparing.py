"""Reading every row once: its embedding, its entailment, and what the task says of it."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from tellwhy.config.elv import ElvRun, SelfTraining
from tellwhy.data.storage.places import Place
from tellwhy.data.task.definition import Task
from tellwhy.engine.mapping import Result, Rows
from tellwhy.errors import TellwhyError
from tellwhy.explanations.text_rules import TextRules
from tellwhy.models.elv.features import TextFeatures, suits_entailment
from tellwhy.models.labeller import require_same_labels
from tellwhy.models.nli.lazy_encoder import LazyEncoder
from tellwhy.models.student.saved import Student
from tellwhy.models.text import fitting
from tellwhy.models.text.entailment import NLI_MAX_LENGTH, Nli
from tellwhy.models.text.evidence import Evidence
from tellwhy.models.text.statements import means_something
from tellwhy.pipelines.elv.explanations import with_columns
from tellwhy.pipelines.elv.inputs import Inputs, pool_rows
from tellwhy.pipelines.labelling.opening import open_model

_GOLDEN = 0.6180339887498949  # whose multiples fall evenly, whatever the pool's order


@dataclass(frozen=True)
class Models:
    """Which frozen models a run reads its rows with."""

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
        needs_one = self.is_linear or self.run.explanations.use or not len(self.inputs.labelled)
        return self.run.retrieval.model if needs_one else None

    @property
    def nli(self) -> LazyEncoder | None:
        task, wanted = self.inputs.task, self.run.predictor.entailment
        if wanted is None:
            is_told = bool(means_something(task).any())
            wanted = is_told if self.shortlists else self.uses_evidence and suits_entailment(task)
        name = self.run.predictor.nli_model
        return LazyEncoder(name, NLI_MAX_LENGTH, self.run.nli_labels) if wanted else None

    @property
    def shortlists(self) -> bool:
        """Whether the NLI model is part of the task's evidence, and not a channel of its own."""
        return self.is_linear or self.inputs.task.multi_label

    def features(self, rules: TextRules, sample: pa.Table, kept: Place) -> TextFeatures:
        """The evidence is `kept`, so that a resumed run reads its other rows the same way."""
        run, nli, evidence = self.run, self.nli, None
        if self.uses_evidence:
            embeddings = self.retriever if self.inputs.is_plain else None
            own_nli = Nli(nli) if nli else None
            if not (record := kept / "evidence.json").exists():
                columns = self.inputs.columns
                evidence = Evidence.of(rules, columns, run.max_length, embeddings, own_nli)
                probes = run.predictor.entailment is None
                evidence = fitting.for_training(evidence, sample, self.shortlists, probes)
                record.write_json(evidence.save(kept))
            evidence = Evidence.load(kept, record.read_json(), embeddings or "", own_nli)
        return TextFeatures(
            task=self.inputs.task,
            columns=self.inputs.columns,
            max_length=run.max_length,
            tokenizer=None if self.is_linear else run.predictor.model,
            retriever=self.retriever,
            retrieve_by=run.retrieval.by,
            nli=None if self.shortlists else nli,
            evidence=evidence,
        )


@dataclass(frozen=True)
class Screen:
    """The pool rows of which a fast model is sure enough that they might pass."""

    student: Student
    least_confidence: float

    def __call__(self, table: pa.Table) -> pa.Table:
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


def share_to_read(settings: SelfTraining, rows: int) -> float:
    """Of a large pool a random part is enough for `cap` rows, and gives more varied ones."""
    if settings.share is None or settings.cap is None or not settings.relabel:
        return 1.0
    return min(1.0, settings.cap / settings.share / rows)


@dataclass(frozen=True)
class Prepare:
    """For `map_pieces`. It numbers the rows from `first`, and sums up its warnings."""

    features: TextFeatures
    first: int

    def __call__(self, rows: Rows) -> Result:
        table, doubts = self._wanted(rows), Counter[str]()
        if not len(table):
            return Result(pa.table({}), {})
        table = table.append_column("_number", pa.array(self.first + table["_row"].to_numpy()))
        if evidence := self.features.evidence:
            table = with_columns(table, evidence.rules.columns)
        prepared = self.features(table.drop_columns("_row"), doubts, rows.report)
        return Result(prepared, {warning: int(count) for warning, count in doubts.items()})

    def _wanted(self, rows: Rows) -> pa.Table:
        positions = rows.first_row + np.arange(len(rows.table))
        return rows.table.append_column("_row", pa.array(positions))


@dataclass(frozen=True)
class PreparePool(Prepare):
    share: float
    screen: Screen | None

    def _wanted(self, rows: Rows) -> pa.Table:
        table = pool_rows(rows.table, self.features.task, self.features.columns, rows.first_row)
        table = table.filter(table["_row"].to_numpy() * _GOLDEN % 1 < self.share)
        return self.screen(table) if self.screen and len(table) else table
