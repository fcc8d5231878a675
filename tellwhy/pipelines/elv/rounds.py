"""The steps of self-training, on the workers. A step that has finished is only read back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import torch

from tellwhy.config.elv import ElvRun
from tellwhy.data.storage.places import Place
from tellwhy.data.task.answers import answers_of
from tellwhy.engine.parts import Part
from tellwhy.engine.worker import Worker
from tellwhy.models.elv.explaining import Explainer, by_the_task
from tellwhy.models.elv.features import TextFeatures, as_matrix
from tellwhy.models.elv.linear import LinearPredictor
from tellwhy.models.elv.network import WORDS, Elv, ElvForm, entry_for, gpu_of
from tellwhy.models.elv.predictor import Predictor
from tellwhy.models.elv.priors import Footing, prior
from tellwhy.pipelines.elv.assessing import Assessor
from tellwhy.pipelines.elv.em import Em, row_weights
from tellwhy.pipelines.elv.inputs import choices_of
from tellwhy.pipelines.elv.pool import Accepted, Pool, write_pseudo_labels
from tellwhy.pipelines.elv.taught import Taught, sample_of
from tellwhy.retrieval.bank import Bank
from tellwhy.retrieval.index import VectorIndex

_SAMPLE_ROWS = {"linear": 10_000, "stacked": 1000, "paper": 1000}


@dataclass(frozen=True)
class Plan:
    """What the driver tells the workers. The parts hold prepared rows."""

    run: ElvRun
    features: TextFeatures
    is_explained: bool
    own: list[Part]
    validation: list[Part]
    pool: list[Part]
    first_folder: Place  # of round 0, which the trials of a search may share
    work: Place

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
    def __init__(self, plan: Plan, worker: Worker) -> None:
        self.plan, self.worker, self.run = plan, worker, plan.run
        self.task, self.evidence = plan.features.task, plan.features.evidence
        self._held: tuple[int, Elv] | None = None

    def accept(self, number: int, by: Round, earlier: Sequence[Part]) -> Accepted:
        """Score the pool but for the `earlier` rows, select from it, and explain those rows."""
        folder, worker = self.plan.round(number).folder / "accepted", self.worker

        def compute() -> dict[str, Any]:
            pool = Pool(worker, self.plan.pool, self.run.self_training)
            content = pool.accept(
                Explainer(self._model(by), self.evidence), number, earlier, folder
            )
            if (accepted := Accepted.from_json(content, folder)).parts:
                kept, answers = worker.folder.path / "pseudo-labels", answers_of(self.task)
                worker.on_first(lambda: write_pseudo_labels(accepted, answers, number, kept))
            return content

        return Accepted.from_json(worker.once(f"round {number}, accepted rows", compute), folder)

    def train(self, number: int, accepted: Sequence[Part], start: Round | None) -> Round:
        """ELV on the user's rows and the accepted ones. With no rows, the task's evidence alone."""
        current, worker, run = self.plan.round(number), self.worker, self.run
        if worker.gather([current.is_finished])[0]:
            return current
        torch.manual_seed(run.seed)
        taught = self._with_reasons(Taught.read(self.plan.own, accepted))
        prefix = f"round {number}, " if number else ""
        footing = self._footing(taught)
        elv, had_generator = self._to_train(taught, footing, start)
        assessor = Assessor(
            worker, footing, self._validation, self._sample, run.predictor.calibrate
        )
        if taught.num_rows:
            em = Em(worker, run, elv, taught, assessor)
            if elv.generates and not had_generator:
                em.initialise(prefix)
            history = em.iterate(prefix, (run.self_training if number else run.em).iterations)
            scores = [iteration["score"] for iteration in history]
            score = scores[assessor.to_keep(scores)]
        else:
            history, score = [], assessor.assess("the task alone", elv)
        result = {
            "iterations": history,
            "score": score,
            "pool": assessor.on_the_pool(elv, self.evidence),
        }

        def save() -> None:
            with current.folder.writing() as folder:
                content = elv.save(folder)
            (current.folder / "result.json").write_json({"content": content, **result})

        worker.on_first(save)
        self._held = number, elv
        return current

    def _model(self, of: Round) -> Elv:
        if self._held is None or self._held[0] != of.number:
            elv = Elv.load(of.folder, self.task, of.result["content"], self.worker.device)
            self._held = of.number, elv
        return self._held[1]

    @cached_property
    def _validation(self) -> pa.Table:
        return sample_of(self.plan.validation)

    @cached_property
    def _sample(self) -> pa.Table:
        return sample_of(self.plan.pool, _SAMPLE_ROWS[self.run.predictor.form])

    def _footing(self, taught: Taught) -> Footing:
        task, evidence = self.task, self.evidence
        own = sum(part.num_rows for part in self.plan.own)
        seen = np.full(len(task.classes), taught.num_rows > 0)
        if taught.num_rows and not task.multi_label:
            seen = answers_of(task).totals(choices_of(taught.rows)) > 0
        return Footing(
            task,
            self.run.predictor.form,
            entails=self.plan.features.nli is not None,
            compares=bool(evidence and evidence.similarity),
            by_words=bool(own or (evidence and evidence.rules.ruled_labels.mean() >= 0.5)),
            seen=seen,
            own_rows=own,
            rows=taught.num_rows,
        )

    def _to_train(self, taught: Taught, footing: Footing, start: Round | None) -> tuple[Elv, bool]:
        """The model with a bank of these rows, and whether its generator has been trained."""
        run, answers, device = self.run, answers_of(self.task), self.worker.device
        rows = taught.rows if taught.num_rows else self._sample.slice(0, 0)
        asked = self.plan.is_explained if run.generator.train is None else run.generator.train
        has_examples = bool(taught.num_rows and taught.is_explained.any())
        form = ElvForm(
            paper=run.predictor.form == "paper",
            linear=run.predictor.form == "linear",
            neighbours=run.retrieval.neighbours if run.explanations.use else 0,
            generates=asked and has_examples and not self.task.multi_label,
            max_new_tokens=run.generator.max_new_tokens,
            grounded=run.generator.grounded,
        )
        earlier = self._model(start) if start else None
        predictor: Predictor | LinearPredictor
        if form.linear:
            weight = row_weights(taught.is_own, True).mean() * taught.num_rows if len(rows) else 1
            words = footing.by_words if run.linear.words is None else run.linear.words
            predictor = LinearPredictor.for_rows(
                self._typical(taught), answers, words, run.linear.penalty / weight
            )
        elif earlier:
            predictor = earlier.predictor
        else:
            predictor = Predictor(run.predictor.model, answers, form.paper)
        had_generator = bool(earlier and earlier.generates)
        calibration, bank = prior(footing), self._bank(rows) if form.neighbours else None
        new = Elv(self.task, form, predictor.to(device), calibration, bank, run.generator.model)
        if earlier and had_generator:
            new.generator = earlier.generator
            new.calibration = replace(earlier.calibration, seen=calibration.seen)  # for the E-step
        self._held = None
        return new, had_generator

    def _typical(self, taught: Taught) -> pa.Table:
        """Rows like those to come. The accepted ones alone would make rules' words seem common."""
        own = taught.rows.filter(taught.is_own) if self.plan.own else pa.table({})
        tables = (table for table in (own, self._sample) if len(table))
        return pa.concat_tables(table.select(["vector", "tokens"]) for table in tables)

    def _with_reasons(self, taught: Taught) -> Taught:
        """Where the user explained no row, the task explains their rows too."""
        rows = taught.rows
        if self.plan.is_explained or not self.plan.own or not self.run.explanations.use:
            return taught
        own, members = rows.filter(taught.is_own), answers_of(self.task).members
        given = members(choices_of(own))
        reasons = by_the_task(self.evidence, own, given.argmax(-1))
        sentences = [
            r.sentence if has else "" for r, has in zip(reasons, given.sum(-1), strict=True)
        ]
        own = own.drop_columns(["_explanation", "_cues"])
        own = own.append_column("_explanation", pa.array(sentences, pa.string()))
        own = own.append_column(
            "_cues", pa.array([r.words for r in reasons], pa.list_(pa.string()))
        )
        others = rows.filter(~taught.is_own)
        return replace(taught, rows=pa.concat_tables([own.select(rows.column_names), others]))

    def _bank(self, rows: pa.Table) -> Bank:
        """Every worker keeps the whole bank. The rows were embedded before the first round."""
        bank = Bank(
            VectorIndex(rows.schema.field("vector").type.list_size, gpu_of(self.worker.device))
        )
        if len(rows):
            rows = rows.filter(rows["_explanation"].is_valid())
            listed = rows.select([*WORDS, "_label", "_round", "_explanation", "_cues"]).to_pylist()
            entries = [entry_for(row, row["_explanation"], row["_label"]) for row in listed]
            bank.add(entries, as_matrix(rows["vector"]))
        return bank
