"""What an NLI model makes of a text beside the labels' descriptions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tellwhy.data.task.answers import Floats, Mask
from tellwhy.data.task.definition import Task
from tellwhy.data.task.texts import describe
from tellwhy.explanations.rules.votes import softmax
from tellwhy.models.labeller import Report
from tellwhy.models.nli.lazy_encoder import LazyEncoder
from tellwhy.models.nli.score_cache import Pair, Scores
from tellwhy.models.text.statements import hypotheses

NLI_MAX_LENGTH = 512  # texts come already cut, and the hypothesis must never be
SHORTLIST = 3
# Logits for a label's own entailment and contradiction, and for its rivals' contradiction.
ENTAILED, CONTRADICTED, RIVALS_CONTRADICTED = 0.25, -0.125, 0.25

_FEW_LABELS = 10  # among more, the nearest are near synonyms, which NLI tells apart less well
_TAG_WEIGHT = 3.0
_MOST_LEAN = 1.25  # as with similarity, a label that is common must not be centred away
_REMEMBERED_PAIRS = 10_000


@dataclass(frozen=True)
class Nli:
    """An NLI model that remembers its first scores: labelling often meets the rows of fitting."""

    encoder: LazyEncoder
    _known: dict[Pair, Scores] = field(default_factory=dict, repr=False, compare=False)

    def __getstate__(self) -> dict[str, Any]:
        return {"encoder": self.encoder, "_known": {}}

    def score(self, pairs: Sequence[Pair], report: Report | None = None) -> Scores:
        """[pairs, 4]"""
        new = [pair for pair in pairs if pair not in self._known]
        scores = dict(zip(new, self.encoder.score(new, report), strict=True))
        if len(self._known) < _REMEMBERED_PAIRS:
            self._known.update(scores)
        found = [scores[pair] if pair in scores else self._known[pair] for pair in pairs]
        return np.array(found, np.float32).reshape(-1, 4)


def against_neutral(
    task: Task,
    nli: Nli | LazyEncoder,
    texts: Sequence[str],
    fields: Sequence[Mapping[str, str]],
    report: Report | None = None,
) -> Floats:
    """Every described label's entailment and contradiction: [rows, labels, 2]."""
    statements = hypotheses(task)
    pairs = [
        (text, describe(statement, cells))
        for text, cells in zip(texts, fields, strict=True)
        for statement in statements.values()
    ]
    scores = nli.score(pairs, report).reshape(len(texts), len(statements), 4)
    # A two-way model has no neutral score, and its own two are measured from zero.
    neutral = np.where(scores[..., 1:2] < -1000, 0, scores[..., 1:2])
    evidence = np.zeros((len(texts), len(task.classes), 2), np.float32)
    evidence[:, list(statements)] = scores[..., [0, 2]] - neutral
    return evidence


def rivalry(task: Task) -> Floats:
    """[labels, labels]: how each label's contradiction speaks for each other described one."""
    described = np.isin(np.arange(len(task.classes)), list(hypotheses(task)))
    rivals = np.outer(described, described) & ~np.eye(len(described), dtype=bool)
    return RIVALS_CONTRADICTED * rivals / max(1, described.sum() - 1) * (not task.multi_label)


def mirrored(task: Task, evidence: Floats) -> Floats:
    """Logits, from `against_neutral`. A label with no description has 0."""
    if task.multi_label:
        return evidence[..., 0] - np.logaddexp(0, evidence[..., 1])  # the odds of entailment
    return evidence @ [ENTAILED, CONTRADICTED] + evidence[..., 1] @ rivalry(task)


def centring(logits: Floats, centred: Mask) -> Floats:
    """[labels]: biases that bring the `centred` labels' mean logits towards the others'."""
    means = logits.mean(0)
    common = means[centred].mean()
    lean = (means - common).clip(-_MOST_LEAN, _MOST_LEAN)
    level = means[~centred].mean() if not centred.all() else 0.0
    return np.where(centred, level - common - lean, 0)


def shortlist_weight(task: Task) -> float:
    return min(1, _FEW_LABELS / len(task.classes)) * (_TAG_WEIGHT if task.multi_label else 1)


def shortlist(task: Task, logits: Floats) -> Mask:
    """[rows, labels]: the few labels whose fate the NLI model could still change."""
    gaps = np.abs(logits) if task.multi_label else logits.max(-1, keepdims=True) - logits
    ranks = gaps.argsort(-1, kind="stable").argsort(-1)
    listed = (gaps < shortlist_weight(task)) & (ranks < SHORTLIST)
    return listed if task.multi_label else listed & (listed.sum(-1, keepdims=True) > 1)


def of_shortlist(
    task: Task,
    listed: Mask,
    statements: Mapping[int, str],
    premise: Callable[[int, int], str],
    nli: Nli,
) -> Floats:
    """Logits. A label that is not listed gains no more than the least of those that are."""
    asked = listed & np.isin(np.arange(listed.shape[1]), list(statements))
    pairs = [(premise(row, label), statements[label]) for row, label in np.argwhere(asked).tolist()]
    chances = softmax(nli.score(pairs)[:, :3].astype(np.float64))
    values = np.zeros(listed.shape)
    values[asked] = chances[:, 0] - chances[:, 2] / 2
    if not task.multi_label:
        least = np.where(listed, values, np.inf).min(-1, keepdims=True)
        values = np.where(listed, values - np.where(np.isinf(least), 0, least), 0)
    return shortlist_weight(task) * values
