"""The steps of self-training, on the workers. A step that has finished is only read back."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch

from tellwhy.config.elv import ElvRun
from tellwhy.data.storage.places import Place
from tellwhy.data.task.label_space import label_space
from tellwhy.engine.parts import Part
from tellwhy.engine.worker import Worker
from tellwhy.models.elv.explaining import Explainer, by_the_task
from tellwhy.models.elv.features import TextFeatures
from tellwhy.models.elv.learners.encoder import EncoderLearner
from tellwhy.models.elv.learners.learner import Learner
from tellwhy.models.elv.learners.linear import LinearLearner
from tellwhy.models.elv.network import Elv, gpu_of
from tellwhy.models.elv.predictor import ElvForm
from tellwhy.models.text.evidence.combiner import LEARNER, LINEAR_MODEL, Combiner
from tellwhy.models.text.evidence.weights import TrainingSummary
from tellwhy.pipelines.elv.assessing import Assessor
from tellwhy.pipelines.elv.banking import for_the_bank
from tellwhy.pipelines.elv.em import Em
from tellwhy.pipelines.elv.inputs import choices_of
from tellwhy.pipelines.elv.pool import Accepted, Pool, write_pseudo_labels
from tellwhy.pipelines.elv.reach import Reach
from tellwhy.pipelines.elv.recipe import as_quick, starts_quick
from tellwhy.pipelines.elv.selection import share_to_read
from tellwhy.pipelines.elv.sharded import Sharded
from tellwhy.pipelines.elv.training_rows import TrainingRows, by_teacher, sample_of
from tellwhy.retrieval.bank import Bank
from tellwhy.retrieval.index import VectorIndex

_SAMPLE_ROWS = {"linear": 10_000, "stacked": 1000, "paper": 1000}
_SAMPLE_SCORES = 1_000_000  # rows times labels


@dataclass(frozen=True)
class PreparedRun:
    """The driver sends this to the workers: the settings, and where the prepared rows are."""

    run: ElvRun
    features: TextFeatures
    is_explained: bool  # whether the user explained a row
    generates: bool
    own: list[Part]
    validation: list[Part]
    audit: list[Part]
    pool: list[Part]
    pool_size: int  # the rows of the whole pool, of which those may be a random part
    first_folder: Place  # of round 0, which the trials of a search may share
    work: Place
    answered_in_pool: frozenset[str] = frozenset()  # by `_id`. `pool` leaves out those in `own`

    def for_first_rounds(self) -> Self:
        is_plain = self.features.reader.cleans
        return replace(self, run=as_quick(self.run)) if starts_quick(self.run, is_plain) else self

    def round(self, number: int) -> "Round":
        return Round(number, self.work / f"self-training-{number}" if number else self.first_folder)


@dataclass(frozen=True)
class Round:
    number: int
    folder: Place

    @property
    def is_finished(self) -> bool:
        return (self.folder / "result.json").exists()

    @cached_property
    def result(self) -> dict[str, Any]:
        """`content` for `Elv.load`, the `iterations`, the `score`, and its view of the `pool`."""
        return (self.folder / "result.json").read_json()


class Steps:
    def __init__(self, prepared: PreparedRun, worker: Worker) -> None:
        self.prepared, self.worker, self.run = prepared, worker, prepared.run
        self.task, self.evidence = prepared.features.task, prepared.features.evidence
        self._held: tuple[int, Elv] | None = None

    def accept(self, number: int, by: Round, earlier: Sequence[Part]) -> Accepted:
        """Score the pool but for the `earlier` rows, select from it, and explain those rows."""
        folder, worker = self.prepared.round(number).folder / "accepted", self.worker

        def compute() -> dict[str, Any]:
            settings = self.run.self_training
            share = share_to_read(settings, self.prepared.pool_size)
            firm = by.result["pool"].get("firm")
            pool = Pool(worker, self.prepared.pool, settings, share, firm and np.array(firm))
            pool = replace(pool, reach=self._reach)
            content = pool.accept(Explainer(self.model_of(by)), number, earlier, folder)
            if (accepted := Accepted.from_json(content, folder)).parts:
                kept, space = worker.folder.path / "pseudo-labels", label_space(self.task)
                quotes = self.run.explanations.quote_rows
                worker.on_first(lambda: write_pseudo_labels(accepted, space, number, kept, quotes))
            return content

        return Accepted.from_json(worker.once(f"round {number}, accepted rows", compute), folder)

    def train(self, number: int, accepted: Sequence[Part], start: Round | None) -> Round:
        """Runs ELV on the user's rows and the accepted ones. With none, it fits the sources."""
        current, worker, run = self.prepared.round(number), self.worker, self.run
        if worker.gather([current.is_finished])[0]:
            return current
        torch.manual_seed(run.seed)
        labelled = self._with_reasons(TrainingRows.read(self.prepared.own, accepted))
        prefix = f"round {number}, " if number else ""
        summary = self._summary(labelled)
        elv, had_generator = self._to_train(labelled, summary, start)
        summary = replace(summary, reads_bank=elv.form.reads_bank)
        if elv.linear:
            summary = replace(summary, learners=(LEARNER, LINEAR_MODEL))
        assessor = Assessor(worker, summary, self._validation, self.sample, run.predictor.calibrate)
        if labelled.num_rows:
            em = Em(run, elv, labelled, assessor, Sharded(worker, run.seed))
            if elv.generates and not had_generator:
                em.initialise(prefix)
            result = em.iterate(prefix, (run.self_training if number else run.em).iterations)
        else:
            result = {"iterations": [], **assessor.assess("the task alone", elv)}

        def save() -> None:
            with current.folder.writing() as folder:
                content = elv.save(folder)
            (current.folder / "result.json").write_json({"content": content, **result})

        worker.on_first(save)
        self._held = number, elv
        return current

    def model_of(self, of: Round) -> Elv:
        if self._held is None or self._held[0] != of.number:
            content = of.result["content"]
            form, combiner = ElvForm(**content["form"]), Combiner(**content["combiner"])
            elv = Elv.load(of.folder, self.prepared.features, form, combiner, self.worker.device)
            self._held = of.number, elv
        return self._held[1]

    @cached_property
    def _reach(self) -> Reach | None:
        return self.reach_of(sample_of(self.prepared.own))

    def reach_of(self, labelled: pa.Table) -> Reach | None:
        reach = Reach.of(labelled, self.sample, self.prepared.features, self.run)
        if reach and reach.warning:
            self.worker.say(reach.warning, logging.WARNING)
        return reach

    @cached_property
    def _validation(self) -> pa.Table:
        return sample_of(self.prepared.validation)

    @cached_property
    def sample(self) -> pa.Table:
        most = min(_SAMPLE_ROWS[self.run.predictor.form], _SAMPLE_SCORES // len(self.task.classes))
        return sample_of(self.prepared.pool, most)

    def _summary(self, labelled: TrainingRows) -> TrainingSummary:
        task, form = self.task, self.run.predictor.form
        totals, weight = np.zeros(len(task.classes)), 0.0
        if labelled.num_rows:
            learner = LinearLearner if form == "linear" else EncoderLearner
            weights = labelled.weights(learner.own_row_weight)
            totals = weights @ label_space(task).members(choices_of(labelled.rows))
            weight = weights.mean() * labelled.num_rows
        return TrainingSummary(
            task,
            self.evidence,
            totals,
            is_paper=form == "paper",
            entails=self.prepared.features.nli is not None,
            own_rows=sum(part.num_rows for part in self.prepared.own),
            teacher_rows=int(by_teacher(labelled.rows).sum()),
            rows=labelled.num_rows,
            weight=weight,
        )

    def _to_train(
        self, labelled: TrainingRows, summary: TrainingSummary, start: Round | None
    ) -> tuple[Elv, bool]:
        """Returns the model to train on these rows, and whether its generator is trained."""
        run, earlier = self.run, self.model_of(start) if start else None
        has_examples = bool(labelled.num_rows and labelled.is_explained.any())
        form = ElvForm(
            paper=run.predictor.form == "paper",
            linear=run.predictor.form == "linear",
            neighbours=run.retrieval.neighbours if run.explanations.use else 0,
            generates=self.prepared.generates and has_examples,
            max_new_tokens=run.generator.max_new_tokens,
            grounded=run.generator.grounded,
            reads_explanations=run.predictor.reads_explanations,
        )
        learner = self._learner(form, labelled, summary, earlier).to(self.worker.device)
        rows = labelled.rows if labelled.num_rows else self.sample.slice(0, 0)
        bank = self._bank(rows, form) if form.neighbours else None
        had_generator = bool(earlier and earlier.generates)
        # An E-step comes before the round's own combiner is fitted.
        combiner = earlier.combiner if earlier else Combiner({}, [0.0] * len(summary.seen))
        combiner = replace(combiner, seen=summary.seen.tolist())
        new = Elv(self.task, self.evidence, form, learner, combiner, bank, run.generator.model)
        if earlier and had_generator:
            new.generator = earlier.generator
        if (
            earlier
            and isinstance(earlier.learner, LinearLearner)
            and run.predictor.form == "stacked"
        ):
            new.linear = earlier.learner
        self._held = None
        return new, had_generator

    def _learner(
        self, form: ElvForm, labelled: TrainingRows, summary: TrainingSummary, earlier: Elv | None
    ) -> Learner:
        run, space = self.run, label_space(self.task)
        if form.linear:
            words = summary.by_words if run.linear.words is None else run.linear.words
            penalty = run.linear.penalty / max(1, summary.weight)
            return LinearLearner.for_rows(self._typical(labelled), space, words, penalty)
        if earlier and earlier.learner.fine_tunes:
            return earlier.learner
        return EncoderLearner(run.predictor.model, space, form.paper)

    def _typical(self, labelled: TrainingRows) -> pa.Table:
        """Returns rows to count words in. The accepted ones would make keywords seem common."""
        own = labelled.rows.filter(labelled.is_own) if self.prepared.own else pa.table({})
        tables = (table for table in (own, self.sample) if len(table))
        return pa.concat_tables(table.select(["vector", "tokens"]) for table in tables)

    def _with_reasons(self, labelled: TrainingRows) -> TrainingRows:
        """Where the user's files explain no row, the task explains the rows that need it."""
        rows = labelled.rows
        if self.prepared.is_explained or not self.prepared.own or not self.run.explanations.use:
            return labelled
        own, members = rows.filter(labelled.is_own), label_space(self.task).members
        given = members(choices_of(own))
        reasons = by_the_task(self.evidence, own, given.argmax(-1))
        told = own["_explanation"].to_pylist()
        sentences = [
            text or (reason.sentence if has_label else "")
            for text, reason, has_label in zip(told, reasons, given.sum(-1), strict=True)
        ]
        cues = [None if text else r.words for text, r in zip(told, reasons, strict=True)]
        own = own.drop_columns(["_explanation", "_cues"])
        own = own.append_column("_explanation", pa.array(sentences, pa.string()))
        own = own.append_column("_cues", pa.array(cues, pa.list_(pa.string())))
        others = rows.filter(~labelled.is_own)
        return replace(labelled, rows=pa.concat_tables([own.select(rows.column_names), others]))

    def _bank(self, rows: pa.Table, form: ElvForm) -> Bank:
        """Every worker keeps the whole bank. The rows were embedded before the first round."""
        bank = Bank(
            VectorIndex(rows.schema.field("vector").type.list_size, gpu_of(self.worker.device))
        )
        if len(rows):
            # Plain text is labelled as well without the pool's rows, unless a network reads them.
            quotes = self.run.explanations.quote_rows
            if self.prepared.features.reader.cleans and not (form.reads_bank or quotes):
                rows = rows.filter(pc.equal(rows["_round"], 0))
            bank.add(*for_the_bank(rows, quotes))
        return bank
