"""What QuExEnt's training leaves, and the two models that it makes of a task."""

from collections import Counter
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa

from tellwhy.config.quexent import Form
from tellwhy.data.storage.places import Place
from tellwhy.data.task.definition import Task
from tellwhy.data.task.label_space import Choices, Floats, Mask, label_space
from tellwhy.explanations import settling
from tellwhy.explanations.deciding import TIE_WARNINGS, Tie, leading_labels
from tellwhy.explanations.rulebook import Rulebook
from tellwhy.explanations.table.profile import TableProfile
from tellwhy.explanations.table.sampling import Batches
from tellwhy.models.model import Labelled, Model, OnProgress
from tellwhy.models.nli.descriptions import DescriptionModel
from tellwhy.models.nli.lazy_encoder import LazyEncoder
from tellwhy.models.quexent.table_task import Learned, TableTask, TaskScores, on_scale
from tellwhy.models.rules.model import RuleModel
from tellwhy.models.saved import write_manifest


@dataclass(frozen=True)
class QuexentWeights:
    """They serve any task, as QuExEnt learns to follow explanations and not one set of labels."""

    form: Form
    encoder: LazyEncoder
    learned: Learned = field(default_factory=Learned)
    nli: settling.NliScope = "any"

    @classmethod
    def from_manifest(cls, folder: Place, manifest: dict[str, Any]) -> Self:
        form = Form(**manifest["form"])
        encoder = replace(LazyEncoder.from_manifest(folder, manifest), entails=form.entails)
        return cls(form, encoder, Learned(**manifest["learned"]), manifest["nli"])

    def to_manifest(
        self,
        task: Task | None = None,
        profile: TableProfile | None = None,
        rulebook: Rulebook | None = None,
    ) -> dict[str, Any]:
        """With the task that they were last trained or fitted on, if there is just one."""
        return {
            "form": self.form.model_dump(),
            "learned": asdict(self.learned),
            "nli": self.nli,
            **self.encoder.to_manifest(),
            "task": task and task.to_json(),
            "profile": profile and profile.to_json(),
            "rulebook": rulebook and rulebook.to_json(),
        }

    def save(self, folder: Place, task: Task, rulebook: Rulebook) -> None:
        encoder = self.encoder.save(folder, is_needed=bool(rulebook.clauses))
        write_manifest(folder, "quexent", self.to_manifest(task, None, rulebook) | encoder)

    def needs_rows(self, task: Task) -> str | None:
        return settling.needs_rows(task) if self.form.is_exact else None

    def fit(self, task: Task, batches: Batches) -> Model:
        if self.form.entails and not task.explanations:
            return DescriptionModel(task, self.encoder.for_task(task))
        scaled, exact = on_scale(task, self.form), self.form.is_exact
        return self.model_of(
            task, settling.fit_rulebook(scaled, batches, exact=exact, nli=self.nli)
        )

    def model_of(self, task: Task, rulebook: Rulebook) -> Model:
        """`rulebook` is the task as these weights read it."""
        weights = replace(self, encoder=self.encoder.for_task(task))
        if self.form.is_exact or (self.form.entails and not rulebook.active):
            rulebook.is_weighed = True  # by training, whose probabilities it gives
            return LearnedRules(rulebook, weights.encoder, weights, task)
        return NeuralModel(rulebook, weights, task)


@dataclass(frozen=True)
class LearnedRules(RuleModel):
    """`reading: exact`: rules whose strengths and weights were learned."""

    weights: QuexentWeights
    written: Task  # before it was put on the model's scale of quantifiers

    @property
    def votes(self) -> tuple[Floats, Floats]:
        read = TableTask(self.weights.form, self.rulebook)
        strengths, gains = read.learned_values(self.weights.learned)
        return strengths, self.rulebook.weights * gains

    def weighed(self, rows: pa.Table, truth: Choices) -> Self:
        """Training has weighed them already."""
        return self

    def save(self, folder: Place) -> None:
        self.weights.save(folder, self.written, self.rulebook)


@dataclass(frozen=True)
class NeuralModel:
    """`reading: neural` and the baselines: the encoder reads every row, as in the paper."""

    rulebook: Rulebook
    weights: QuexentWeights
    written: Task

    cpu_only, taken_from_rows = False, ()

    @property
    def task(self) -> Task:
        return self.rulebook.task

    @property
    def columns(self) -> list[str]:
        names = self.rulebook.columns if self._read.reads_named_columns else self._read.columns
        return list(dict.fromkeys(map(self.rulebook.profile.outermost, names)))

    @property
    def passes_per_row(self) -> int:
        return self._read.width

    @property
    def _read(self) -> TableTask:
        return TableTask(self.weights.form, self.rulebook)

    def save(self, folder: Place) -> None:
        self.weights.save(folder, self.written, self.rulebook)

    def attention(self, table: pa.Table) -> tuple[Floats, Floats | None]:
        """Each explanation's weight, and how far it moves each row's labels: [rows, rules]."""
        verdict = self._verdict(table, None)
        return verdict.weights, verdict.pulls

    def _verdict(self, table: pa.Table, report: OnProgress | None) -> TaskScores:
        read = self._read
        pairs = [pair for row in read.pairs(table) for pair in row]
        scores = self.weights.encoder.score(pairs, report).reshape(len(table), read.width, 4)
        exact = self.rulebook.exact_truth(table).astype(np.float32)
        return read.combine(exact, scores, *read.learned_values(self.weights.learned))

    def label(self, table: pa.Table, explain: bool, report: OnProgress | None = None) -> Labelled:
        verdict, space = self._verdict(table, report), label_space(self.task)
        covered = np.ones(len(table), bool)
        if verdict.pulls is not None and self.task.combine == "first":
            covered = verdict.pulls.any(axis=1)
        probabilities, choices = space.choose(space.probabilities(verdict.logits), covered)
        reasons, row_warnings = {}, {}
        if not self.task.multi_label:
            is_tied = covered & (leading_labels(verdict.logits).sum(axis=1) > 1)
            row_warnings[TIE_WARNINGS[Tie.FIRST_LABEL]] = int(is_tied.sum())
        if explain:
            given = space.members(choices) & covered[:, None]
            reasons["explanation"] = self._reasons(table, verdict, given)
        return Labelled(probabilities, choices, reasons, +Counter(row_warnings))

    def _reasons(self, table: pa.Table, verdict: TaskScores, given: Mask) -> pa.Array:
        """For each row, the explanation that did most for its labels."""
        if verdict.pulls is None:
            return pa.nulls(table.num_rows, pa.string())
        rulebook = self.rulebook
        support = verdict.pulls * (given @ rulebook.directions.T)
        holds = verdict.entail > verdict.contradict
        # One that holds is a better reason than one that helps by failing.
        holding = support * holds
        deciding = np.where(holding.max(-1) > 0, holding.argmax(-1), support.argmax(-1))
        rows = np.flatnonzero(given.any(-1) & verdict.pulls.any(-1))
        signs = np.where(holds[rows, deciding[rows]], 1, -1)
        return rulebook.reasons(table, rows, deciding[rows], signs)
