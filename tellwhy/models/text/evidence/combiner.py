"""From named sources' scores to logits: a weight for each source, and a bias for each label."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from tellwhy.data.task.definition import Task
from tellwhy.data.task.label_space import Floats
from tellwhy.models.text.evidence.source import RULES, SourceScores

# What a trained model adds to the task's sources. The names are stored with its weights.
LEARNER, LEARNER_LOG = "encoder", "encoder log-probability"
LINEAR_MODEL = "linear model"  # that a fine-tuned learner got its pseudo-labels from
UNSEEN = "encoder's best, for a label without rows"
NEIGHBOURS, CUES = "neighbours", "cue overlap"
ENTAILMENT, CONTRADICTION = "entailment", "contradiction"

_WIDEST_GAP = 5.0  # between labels by meaning alone, so that an unhedged rule still decides
_RULED_TAG = 1.0  # how far meaning may speak against a tag that a rule gives or denies


@dataclass(frozen=True)
class Combiner:
    weights: dict[str, float]  # a source that is not there counts for nothing
    biases: list[float]
    # [labels * 2, labels], for an aspect: "not good" speaks for "bad" more than for "neutral".
    mixing: list[list[float]] = field(default_factory=list)
    seen: list[bool] = field(default_factory=list)  # the labels that the learner has had rows of
    rules_decide: bool = False  # clamp the scores, so that rules win
    scale: float = 1.0  # on the logits, so that confidence is the chance of being right

    def logits(self, scores: SourceScores, task: Task) -> Floats:
        """[rows, labels]"""
        meaning: Floats = np.zeros(next(iter(scores.values())).shape)
        for name in (name for name in scores if self.weights.get(name) and name != RULES):
            meaning += self.weights[name] * scores[name]
        meaning += self.biases
        votes = self.weights.get(RULES, 0.0) * scores.get(RULES, 0.0)
        if self.mixing:
            meaning = meaning + entailment_of(scores) @ np.array(self.mixing)
        if self.rules_decide and RULES in scores:
            meaning = giving_way_to_rules(meaning, scores[RULES], task)
        return self.scale * (meaning + votes)

    def shifted(self, biases: Floats) -> Self:
        return replace(self, biases=(self.biases + biases).tolist())


def giving_way_to_rules(meaning: Floats, votes: Floats, task: Task) -> Floats:
    """Limits the other sources' logits where they would outvote an unhedged rule."""
    if task.multi_label:
        bounded = np.where(votes > 0, meaning.clip(-_RULED_TAG), meaning)
        return np.where(votes < 0, bounded.clip(max=_RULED_TAG), bounded)
    floor = meaning.max(-1, keepdims=True) - _WIDEST_GAP
    return np.where(votes > 0, np.maximum(meaning, floor), meaning)


def entailment_of(scores: SourceScores) -> Floats:
    """Every label's entailment and contradiction: [rows, labels * 2]."""
    pairs = np.stack([scores[ENTAILMENT], scores[CONTRADICTION]], -1)
    return pairs.reshape(len(pairs), 2 * pairs.shape[1])
