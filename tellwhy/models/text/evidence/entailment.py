"""What an NLI model makes of a text beside the labels' descriptions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from tellwhy.data.task.definition import Task
from tellwhy.data.task.label_space import Floats
from tellwhy.data.task.texts import describe
from tellwhy.explanations.text_rules import TextRules
from tellwhy.models.model import OnProgress
from tellwhy.models.nli.lazy_encoder import LazyEncoder
from tellwhy.models.text.evidence.source import NLI, TextBatch
from tellwhy.models.text.passages import (
    MOST_WINDOWS,
    cut_warning,
    word_windows,
)
from tellwhy.models.text.statements import (
    described_labels,
    hypotheses,
)

MOST_ENTAILED_LABELS = 10  # each costs a pass, and more are near synonyms that NLI confuses
# Logits for a label's own entailment and contradiction, and for its rivals' contradiction.
ENTAILED, CONTRADICTED, RIVALS_CONTRADICTED = 0.25, -0.125, 0.25

_MOST_CENTRING = 1.25  # logits; a label that is common must not be centred away


@dataclass(frozen=True)
class DescriptionEntailment:
    """Reads every row beside every description, where embeddings cannot serve. It gives logits."""

    name: ClassVar[str] = NLI
    description: ClassVar[str] = "an NLI model, which reads it beside each description"

    biases: Floats  # [labels]

    def fitted(self, batch: TextBatch) -> Self:
        task = batch.rules.task
        return self if task.multi_label else replace(self, biases=centring(task, self.score(batch)))

    def nli_passes(self, rules: TextRules) -> int:
        return len(hypotheses(rules.task))

    def score(self, batch: TextBatch) -> Floats:
        return self.logits(batch, from_zero=False)

    def logits(self, batch: TextBatch, from_zero: bool) -> Floats:
        """`from_zero` is as for `against_neutral`."""
        assert batch.nli
        task, texts = batch.rules.task, batch.texts
        premises = [word_windows(text, batch.window) for text in texts]
        batch.row_warnings[cut_warning(batch.window)] += sum(
            len(own) > MOST_WINDOWS for own in premises
        )
        owners = [row for row, own in enumerate(premises) for _ in own[:MOST_WINDOWS]]
        evidence = against_neutral(
            task,
            batch.nli,
            [premise for own in premises for premise in own[:MOST_WINDOWS]],
            [texts[row].fields for row in owners],
            batch.report,
            from_zero,
        )
        firsts = np.searchsorted(owners, np.arange(len(texts)))
        return np.maximum.reduceat(as_logits(task, evidence), firsts) + self.biases


def against_neutral(
    task: Task,
    nli: LazyEncoder,
    texts: Sequence[str],
    fields: Sequence[Mapping[str, str]],
    report: OnProgress | None = None,
    from_zero: bool = True,
) -> Floats:
    """Every described label's entailment and contradiction: [rows, labels, 2].

    A two-label model has no neutral score. Its own two are measured `from_zero`, for a caller that
    fits their weights. Else "not entailed" counts as half neutral and half contradicted.
    """
    statements = hypotheses(task)
    pairs = [
        (text, describe(statement, cells))
        for text, cells in zip(texts, fields, strict=True)
        for statement in statements.values()
    ]
    scores = nli.score(pairs, report).reshape(len(texts), len(statements), 4)
    is_two_label = scores[..., 1:2] < -1000
    if from_zero:
        neutral = np.where(is_two_label, 0, scores[..., 1:2])
    else:
        scores = scores - is_two_label * np.array([0, 0, np.log(2), 0], np.float32)
        neutral = np.where(is_two_label, scores[..., 2:3], scores[..., 1:2])
    evidence = np.zeros((len(texts), len(task.classes), 2), np.float32)
    evidence[:, list(statements)] = scores[..., [0, 2]] - neutral
    return evidence


def rivalry(task: Task) -> Floats:
    """[labels, labels]: how each label's contradiction speaks for each other described one."""
    described = described_labels(task)
    rivals = np.outer(described, described) & ~np.eye(len(described), dtype=bool)
    return RIVALS_CONTRADICTED * rivals / max(1, described.sum() - 1) * (not task.multi_label)


def as_logits(task: Task, evidence: Floats) -> Floats:
    """Turns the scores of `against_neutral` into logits. A label with no description has 0."""
    if task.multi_label:
        return evidence[..., 0] - np.logaddexp(0, evidence[..., 1])  # the odds of entailment
    return evidence @ [ENTAILED, CONTRADICTED] + evidence[..., 1] @ rivalry(task)


def centring(task: Task, logits: Floats) -> Floats:
    """[labels]: biases that bring the described labels' mean logits towards the others'."""
    means, described = logits.mean(0), described_labels(task)
    common = means[described].mean()
    own = (means - common).clip(-_MOST_CENTRING, _MOST_CENTRING)
    level = means[~described].mean() if not described.all() else 0.0
    return np.where(described, level - common - own, 0)
