"""The default weights of a trained model's sources, which validation rows may then adjust."""

from dataclasses import dataclass, replace

import numpy as np

from tellwhy.data.task.definition import Task
from tellwhy.data.task.label_space import Mask
from tellwhy.models.text.evidence import entailment
from tellwhy.models.text.evidence.combiner import (
    CONTRADICTION,
    ENTAILMENT,
    LEARNER,
    LINEAR_MODEL,
    NEIGHBOURS,
    UNSEEN,
    Combiner,
)
from tellwhy.models.text.evidence.evidence import Evidence
from tellwhy.models.text.evidence.fitting import PRIOR_PULL
from tellwhy.models.text.evidence.label_model import LEAST_ROWS, LabelModel
from tellwhy.models.text.evidence.source import RULES, SIMILARITY, SourceScores

_ROWS_TO_OUTGROW_RULES = 50  # a label, of the user's own
_LEAST_RULES_WEIGHT = 0.3
_ROWS_TO_OUTGROW_PRIOR = 2
_ROWS_TO_OUTGROW_ENTAILMENT, _ENTAILMENTS_LEAD = 500, 0.75
_TAG_LIFT = 0.5  # a few labelled rows have few of each tag, and teach too much caution
_LEAST_FALLBACK_SHARE = 0.5  # of an even one


@dataclass(frozen=True)
class TrainingSummary:
    """Counts of the training rows, which set the default weight of each source."""

    task: Task
    evidence: Evidence | None
    is_paper: bool
    entails: bool  # whether every label's entailment and contradiction are sources
    seen: Mask  # [labels]
    own_rows: int = 0
    rows: int = 0
    weight: float = 0  # of all the rows together
    teacher_rows: int = 0  # among `own_rows`
    keeps_linear: bool = False  # beside a fine-tuned learner

    @property
    def learners(self) -> dict[str, float]:
        """Their weights. Two make different mistakes, so their mean is safer than either."""
        return {LEARNER: 0.5, LINEAR_MODEL: 0.5} if self.keeps_linear else {LEARNER: 1.0}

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
    def rules_weight(self) -> float:
        """Only people's labels lower it. A teacher's may be no better than the rules."""
        by_people = replace(self, own_rows=self.own_rows - self.teacher_rows)
        kept = by_people.fading(_ROWS_TO_OUTGROW_RULES)
        return _LEAST_RULES_WEIGHT + (1 - _LEAST_RULES_WEIGHT) * kept


def prior(summary: TrainingSummary, scores: SourceScores) -> Combiner:
    """Returns the default combiner. `scores` are of unlabelled rows, and may be empty."""
    evidence, count = summary.evidence, len(summary.task.classes)
    if summary.is_paper and summary.rows:
        return _with_entailment(Combiner({LEARNER: 1.0}, [0.0] * count), summary, None)
    if evidence is None:
        return _for_mentions(summary, scores)
    model = LabelModel.fit(evidence, scores)
    if summary.task.multi_label:
        return model.matched(_for_tags(summary, model), scores)
    if evidence.is_standardised:
        return _for_plain_text(summary, model, scores)
    return model.matched(_for_mentions(summary, scores), scores)


def _for_plain_text(summary: TrainingSummary, model: LabelModel, scores: SourceScores) -> Combiner:
    combiner = model.combiner(summary.weight)
    # That a neighbour has a label says more where there are more labels.
    learnt = summary.learners | {UNSEEN: 1.0, NEIGHBOURS: float(np.log(len(summary.seen))) / 4}
    weights = combiner.weights | learnt | {RULES: summary.rules_weight}
    pull = PRIOR_PULL if summary.rows > summary.own_rows else 1
    pull *= summary.fading(_ROWS_TO_OUTGROW_PRIOR)
    return model.matched(replace(combiner, weights=weights), scores, pull)


def _for_tags(summary: TrainingSummary, model: LabelModel) -> Combiner:
    """The learner is trained on top of the descriptions, so they keep their whole weight."""
    weights = model.weights | summary.learners | {RULES: summary.rules_weight}
    lift = _TAG_LIFT * (summary.own_rows > 0)
    return Combiner(weights, [lift] * len(summary.seen), rules_decide=not summary.own_rows)


def _for_mentions(summary: TrainingSummary, scores: SourceScores) -> Combiner:
    """Weighs the sources for an aspect or entities, or for labels that have no description."""
    task, names = summary.task, summary.evidence.names if summary.evidence else []
    learnt = summary.learners | {NEIGHBOURS: 0.5 if summary.by_words else 1.5}
    learnt[UNSEEN] = float(summary.entails or SIMILARITY in names)
    if summary.entails and not summary.is_paper:  # of an aspect it is the best source there is
        share = 1 - _ENTAILMENTS_LEAD * summary.fading(_ROWS_TO_OUTGROW_ENTAILMENT)
        learnt = {name: share * weight for name, weight in learnt.items()}
    weights = learnt | dict.fromkeys(names, summary.rules_weight)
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
