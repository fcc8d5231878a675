"""A task as read against a table: which pairs to encode, and how their scores become logits.

Imports no torch. The maths takes numpy arrays to label and torch tensors to train, through `xp`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from tellwhy.config.quexent import Form
from tellwhy.data.task.definition import Task
from tellwhy.explanations.readings import Reading
from tellwhy.explanations.rulebook import Clause, Rulebook
from tellwhy.explanations.rules.votes import Array, label_scores, pull, softmax
from tellwhy.explanations.settling import NliScope, read_rulebook
from tellwhy.explanations.table.nesting import with_nested_keys
from tellwhy.explanations.table.profile import TableProfile


@dataclass(frozen=True)
class Learned:
    """What training found besides the encoder's weights."""

    quantifiers: Mapping[str, float] = field(default_factory=dict)  # by `quantifier_key`
    gains: Mapping[str, float] = field(default_factory=dict)  # by `gain_key`


def quantifier_key(reading: Reading) -> str | None:
    """A word with its value before training, so that one scale's 'often' is not another's."""
    return reading.quantifier and f"{reading.quantifier}={reading.strength:g}"


def gain_key(reading: Reading) -> str:
    """Names a rule's learned weight. One sentence may hold a rule for each of several labels."""
    return f"{'not ' * reading.negated}{list(reading.labels)}: {reading.text}"


def features_as_text(table: pa.Table, columns: Sequence[str], paper: bool) -> list[str]:
    template, separator = ("{} | {}", " [SEP] ") if paper else ("{} is {}.", " ")
    table = with_nested_keys(table)
    present = [name for name in columns if name in table.column_names]
    return [
        separator.join(
            template.format(name, _as_text(value))
            for name, value in row.items()
            if value is not None and value == value and value != ""  # NaN differs from itself
        )
        for row in (table.select(present).to_pylist() if present else [{}] * table.num_rows)
    ]


def _as_text(value: object) -> str:
    """The same words whether a cell came from a typed file or from CSV."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    text = str(value).strip()
    return text.removesuffix(".0") if text[:-2].lstrip("-").isdigit() else text


def clause_pairs(table: pa.Table, clauses: Sequence[Clause]) -> list[list[tuple[str, str]]]:
    """For each clause, each row's mentioned cells beside the clause's condition."""
    return [
        [(cells, clause.text) for cells in features_as_text(table, clause.columns, paper=False)]
        for clause in clauses
    ]


def clause_truth(scores: Array, xp: Any = np) -> Array:
    """P(entailment) - P(contradiction), from a pair encoder's [..., 4] scores."""
    probabilities = softmax(scores[..., :3], xp)
    return probabilities[..., 0] - probabilities[..., 2]


@dataclass(frozen=True)
class TaskScores:
    logits: Array  # [rows, labels]
    entail: Array = None  # [rows, explanations], as are the next two; None for the baselines
    contradict: Array = None
    pulls: Array = None
    weights: Array = None  # the same, or [explanations]


def on_scale(task: Task, form: Form) -> Task:
    """Gives the task the quantifiers that the model was trained on, if it names a scale."""
    return task.model_copy(update={"quantifiers": form.scale}) if form.scale else task


@dataclass(frozen=True)
class TableTask:
    form: Form
    rulebook: Rulebook

    @classmethod
    def read(
        cls, task: Task, profile: TableProfile, form: Form, nli: NliScope = "any"
    ) -> "TableTask":
        return cls(form, read_rulebook(on_scale(task, form), profile, exact=form.is_exact, nli=nli))

    @property
    def task(self) -> Task:
        return self.rulebook.task

    @property
    def columns(self) -> list[str]:
        profile = self.rulebook.profile
        return [name for name in profile.columns if profile.outermost(name) == name]

    @property
    def reads_named_columns(self) -> bool:
        """Whether the encoder is shown only the cells that a clause is about."""
        return self.form.entails and (self.form.is_exact or self.form.pairs != "paper")

    @property
    def width(self) -> int:
        """Pairs to encode for each row."""
        return len(self.rulebook.clauses if self.form.entails else self.task.classes)

    def pairs(self, table: pa.Table) -> list[list[tuple[str, str]]]:
        """Returns the `width` pairs of premise and hypothesis for each row."""
        paper = self.form.pairs == "paper"
        if self.reads_named_columns:
            by_clause = clause_pairs(table, self.rulebook.clauses)
            return [[pairs[row] for pairs in by_clause] for row in range(table.num_rows)]
        premises = features_as_text(table, self.columns, paper)
        if self.form.entails:
            hypotheses = [clause.sentence for clause in self.rulebook.clauses]
        else:
            hypotheses = [str(label) for label in self.task.classes]
        if self.form.variant == "concatenated":
            told = " ".join(explanation.text for explanation in self.task.explanations)
            premises = [f"{premise} [SEP] {told}" for premise in premises]
        return [[(premise, hypothesis) for hypothesis in hypotheses] for premise in premises]

    def learned_values(self, learned: Learned) -> tuple[Array, Array]:
        """Each explanation's strength and gain: [explanations] each."""
        readings = self.rulebook.active
        strengths = [learned.quantifiers.get(quantifier_key(r) or "", r.strength) for r in readings]
        gains = [learned.gains.get(gain_key(reading), 1.0) for reading in readings]
        return np.array(strengths, np.float32), np.array(gains, np.float32)

    def combine(
        self, exact: Array, scores: Array, strengths: Array, gains: Array, xp: Any = np
    ) -> TaskScores:
        """`exact` is [rows, exact parts] in {-1, 0, 1}, and `scores` is [rows, width, 4]."""
        if not self.form.entails:
            return TaskScores(scores[..., 0])

        def constant(values: Array) -> Array:
            return xp.asarray(values, dtype=scores.dtype, device=scores.device)

        directions = constant(self.rulebook.directions)
        if self.form.is_exact:
            entail, contradict = self.rulebook.evidence(exact, clause_truth(scores, xp), xp)
            weights = constant(self.rulebook.weights) * gains
        else:
            entail, contradict = scores[..., 0], scores[..., 2]
            weights = softmax(scores[..., 3] * self.form.attends, xp)  # all equal: the mean
            if self.task.combine == "first":
                weights = weights * (self.rulebook.standing(clause_truth(scores, xp), xp) > 0)
        if self.form.variant == "exent":
            strengths = xp.ones_like(strengths)
            shares = constant(self._exent_shares())
            logits = (weights * entail) @ (shares * (directions > 0))
            logits = logits + (weights * contradict) @ (shares * (directions < 0))
        else:
            logits = label_scores(entail, contradict, strengths, directions, weights)
        return TaskScores(
            logits, entail, contradict, pull(entail, contradict, strengths, weights), weights
        )

    def _exent_shares(self) -> Array:
        """ExEnt splits the score of the labels that an explanation does not name between them."""
        named = np.zeros(self.rulebook.directions.shape, dtype=bool)
        for row, reading in zip(named, self.rulebook.active, strict=True):
            row[list(reading.labels)] = True
        others = np.maximum((~named).sum(-1, keepdims=True), 1)
        return np.where(named, 1, 1 / others)
