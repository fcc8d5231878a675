"""The one place where the sources get their weights. Rows with true labels may then adjust them."""

from dataclasses import dataclass, replace

import numpy as np

from tellwhy.data.task.definition import Task
from tellwhy.data.task.label_space import Floats, Mask
from tellwhy.models.text.evidence import entailment
from tellwhy.models.text.evidence.combiner import (
    CONTRADICTION,
    ENTAILMENT,
    LEARNER,
    NEIGHBOURS,
    UNSEEN,
    Combiner,
)
from tellwhy.models.text.evidence.evidence import Evidence
from tellwhy.models.text.evidence.logistic import balanced_shares
from tellwhy.models.text.evidence.method import LEAST_ROWS, METHOD
from tellwhy.models.text.evidence.shares import estimated_biases, stated_biases
from tellwhy.models.text.evidence.source import READER, RULES, SIMILARITY, SourceScores

_ROWS_TO_OUTGROW_TASK, _LEAST_TASK_WEIGHT = 50, 0.3  # rows a label, of the user's own
_ROWS_TO_HALVE_SIMILARITY = 500  # that a learner has trained on
_ROWS_TO_OUTGROW_ENTAILMENT, _ENTAILMENTS_LEAD = 500, 0.75
_TAG_LIFT = 0.5  # a few labelled rows have few of each tag, and teach too much caution
_LEAST_FALLBACK_SHARE = 0.5  # of an even one


@dataclass(frozen=True)
class TrainingSummary:
    """What a model has learnt from, which sets the weight of each source."""

    task: Task
    evidence: Evidence | None
    totals: Floats  # [labels]: the weight of each one's training rows
    learners: tuple[str, ...] = (LEARNER,)  # two err differently, so their mean is the safer
    is_paper: bool = False
    entails: bool = False  # whether every label's entailment and contradiction are sources
    reads_bank: bool = False  # whether a network does, so that the bank holds the pool too
    own_rows: int = 0
    teacher_rows: int = 0  # among `own_rows`
    rows: int = 0
    weight: float = 0  # of all the rows together

    @property
    def seen(self) -> Mask:
        """[labels]: those that the learner has had rows of. The lack of a tag teaches too."""
        return (self.totals > 0) | (self.task.multi_label and self.rows > 0)

    @property
    def learnt(self) -> dict[str, float]:
        return {name: 1 / len(self.learners) for name in self.learners}

    @property
    def by_words(self) -> bool:
        """Whether keyword rules or people gave most labels their rows."""
        ruled = self.evidence.rules.ruled_labels.mean() if self.evidence else 0
        return bool(self.own_rows or ruled >= 0.5)

    def fading(self, rows_a_label: int) -> float:
        """From 1 down to 0 as the user's own rows grow. It is half way at that many a label."""
        half = rows_a_label * len(self.task.classes)
        return half / (half + self.own_rows)

    @property
    def task_weight(self) -> float:
        """Of what the task says. Only people's labels lower it: a teacher's may be no better."""
        by_people = replace(self, own_rows=self.own_rows - self.teacher_rows)
        kept = by_people.fading(_ROWS_TO_OUTGROW_TASK)
        return _LEAST_TASK_WEIGHT + (1 - _LEAST_TASK_WEIGHT) * kept


def default_combiner(summary: TrainingSummary, scores: SourceScores) -> Combiner:
    """`scores` are of distinct rows of the pool, and may be empty."""
    evidence, task = summary.evidence, summary.task
    if summary.is_paper and summary.rows:
        combiner = Combiner({LEARNER: 1.0}, [0.0] * len(task.classes))
        return _with_entailment(combiner, summary, None)
    if evidence and task.multi_label:
        combiner = _for_tags(summary, evidence)
    elif evidence and evidence.is_standardised:
        combiner = _for_plain_text(summary, scores)
    else:
        combiner = _for_mentions(summary, scores)
    if evidence:
        combiner = combiner.shifted(stated_biases(evidence.rules, combiner.logits(scores, task)))
    return combiner


def _for_plain_text(summary: TrainingSummary, scores: SourceScores) -> Combiner:
    labels, kept = len(summary.totals), METHOD.similarity_beside_others
    if READER not in scores:
        kept = max(kept, 1 / (1 + summary.weight / _ROWS_TO_HALVE_SIMILARITY))
    # Alone, similarity's best label is about as likely as all the others together.
    whole = min(1, np.log(labels)) if summary.rows else np.log(labels)
    told = {RULES: 1.0, SIMILARITY: kept * whole, READER: METHOD.reader}
    weights = {name: float(summary.task_weight * weight) for name, weight in told.items()}
    # What a learner has from the reader is not to count twice.
    own = 1 - summary.task_weight / 2 * (READER in scores)
    weights |= {name: own * weight for name, weight in summary.learnt.items()}
    weights |= {NEIGHBOURS: own * float(np.log(labels)) / 4} if summary.reads_bank else {}
    combiner = Combiner(weights | {UNSEEN: own}, [0.0] * labels, rules_decide=True)
    if summary.rows == summary.own_rows or len(scores[RULES]) < LEAST_ROWS:
        return combiner  # only a learner that has seen the pool is sure enough to count it by
    own_prior, seen = np.zeros(labels), summary.seen
    own_prior[seen] = np.log(balanced_shares(summary.totals)[seen] * seen.sum())
    combiner = combiner.shifted(-own * own_prior)
    logits = combiner.logits(scores, summary.task)
    return combiner.shifted(estimated_biases(logits, METHOD.prior_power))


def _for_tags(summary: TrainingSummary, evidence: Evidence) -> Combiner:
    """The learner is trained on top of the descriptions, so they keep their whole weight."""
    weights = dict.fromkeys(evidence.names, 1.0) | summary.learnt | {RULES: summary.task_weight}
    lift = _TAG_LIFT * (summary.own_rows > 0)
    return Combiner(weights, [lift] * len(summary.totals), rules_decide=not summary.own_rows)


def _for_mentions(summary: TrainingSummary, scores: SourceScores) -> Combiner:
    """Weighs the sources for an aspect or entities, or for labels that have no description."""
    task, names = summary.task, summary.evidence.names if summary.evidence else []
    if not summary.learners:
        return Combiner(dict.fromkeys(names, 1.0), [0.0] * len(task.classes), rules_decide=True)
    learnt = summary.learnt | {NEIGHBOURS: 0.5 if summary.by_words else 1.5}
    learnt[UNSEEN] = float(summary.entails or SIMILARITY in names)
    if summary.entails and not summary.is_paper:  # of an aspect it is the best source there is
        share = 1 - _ENTAILMENTS_LEAD * summary.fading(_ROWS_TO_OUTGROW_ENTAILMENT)
        learnt = {name: share * weight for name, weight in learnt.items()}
    weights = learnt | dict.fromkeys(names, summary.task_weight)
    has_rows = len(scores[LEARNER]) >= LEAST_ROWS
    combiner = Combiner(weights, [0.0] * len(task.classes))
    combiner = _with_entailment(combiner, summary, scores if has_rows else None)
    fallback = task.index_of(task.fallback)
    if fallback is None or summary.seen[fallback] or not has_rows:
        return combiner
    # No row has the fallback, so nothing else would ever give it one.
    logits = combiner.logits(scores, task)
    behind = np.delete(logits, fallback, 1).max(-1) - logits[:, fallback]
    lift = np.quantile(behind, _LEAST_FALLBACK_SHARE / len(task.classes)).clip(0)
    return combiner.shifted(lift * (np.arange(len(task.classes)) == fallback))


def _with_entailment(
    combiner: Combiner, summary: TrainingSummary, scores: SourceScores | None
) -> Combiner:
    """Adds entailment and contradiction as sources, centred on any `scores`."""
    if not summary.entails:
        return combiner
    task, rivals = summary.task, entailment.rivalry(summary.task)
    own = {ENTAILMENT: entailment.ENTAILED, CONTRADICTION: entailment.CONTRADICTED}
    mixing = np.stack([0 * rivals, rivals], 1).reshape(-1, len(rivals)).tolist()
    combiner = replace(combiner, weights=combiner.weights | own, mixing=mixing)
    if scores is None:
        return combiner
    both = np.stack([scores[ENTAILMENT], scores[CONTRADICTION]], -1)
    return combiner.shifted(entailment.centring(task, entailment.as_logits(task, both)))
