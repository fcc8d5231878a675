"""A task as read against a table: which pairs to encode, and how their scores become logits.

Imports no torch. The maths takes numpy arrays to label and torch tensors to train, through `xp`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from tellwhy.config.quexent import Form
from tellwhy.data.task.definition import Task
from tellwhy.data.task.label_space import Array
from tellwhy.explanations.readings import Reading
from tellwhy.explanations.rulebook import Rulebook
from tellwhy.explanations.settling import NliScope, read_rulebook
from tellwhy.explanations.table.profile import TableProfile
from tellwhy.models.nli.premises import clause_pairs, clause_truth, features_as_text
from tellwhy.models.quexent.equations import attention, exent_scores, label_scores, pull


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
            return clause_pairs(table, self.rulebook.clauses)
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
            weights = attention(scores[..., 3] * self.form.attends, xp)
            if self.task.combine == "first":
                weights = weights * (self.rulebook.standing(clause_truth(scores, xp), xp) > 0)
        if self.form.variant == "exent":
            pulls = pull(entail, contradict, xp.ones_like(strengths), weights)
            logits = exent_scores(entail, contradict, weights, directions, constant(self._named()))
        else:
            pulls = pull(entail, contradict, strengths, weights)
            logits = label_scores(pulls, directions)
        return TaskScores(logits, entail, contradict, pulls, weights)

    def _named(self) -> Array:
        """[explanations, labels]: 1 for the labels that each one names."""
        named = np.zeros(self.rulebook.directions.shape)
        for row, reading in zip(named, self.rulebook.active, strict=True):
            row[list(reading.labels)] = 1
        return named
