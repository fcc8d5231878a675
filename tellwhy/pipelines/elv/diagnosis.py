"""What a run tells of its model when it ends: grounds for doubt."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import cohen_kappa_score

from tellwhy.data.task.definition import Task
from tellwhy.data.task.label_space import Floats
from tellwhy.models.text.evidence.method import LEAST_ROWS
from tellwhy.models.text.evidence.source import READER, RULES, SIMILARITY, SourceScores

_LEAST_ROWS_TO_DISPUTE = 5
_DISPUTED_BELOW = 0.5  # of the rows that an explanation applies to
_LEAST_KAPPA = 0.2
_MOST_BEYOND_RULES = 15  # times the rows that a label's keywords find


@dataclass(frozen=True)
class RuleAgreement:
    """How a rule fares on a sample of the pool, in counts of rows."""

    applies: int
    model_agrees: int
    meaning_agrees: int  # the descriptions and guidelines alone

    def objection(self, task: Task) -> str | None:
        if self.applies < _LEAST_ROWS_TO_DISPUTE:
            return None
        # Where the descriptions bear a rule out, a model that does not is the one at fault.
        if max(self.model_agrees, self.meaning_agrees) < _DISPUTED_BELOW * self.applies:
            return f"the model disagrees on {1 - self.model_agrees / self.applies:.0%} of its rows"
        # A model learns even a wrong rule's words, so the descriptions are a second witness.
        chance = 1 / len(task.classes)
        if not task.multi_label and self.meaning_agrees < _DISPUTED_BELOW * chance * self.applies:
            share = 1 - self.meaning_agrees / self.applies
            return f"the model has learnt it, but {share:.0%} of its rows mean something else"
        return None


def signs_of_failure(
    task: Task, shares: Floats, kappa: float | None, ruled: dict[int, float]
) -> Iterator[str]:
    """Warnings about a model that no labelled row has checked.

    `ruled` is the share of the pool that keyword rules give to each label that has such rules, and
    no stated share.
    """
    if kappa is not None and kappa < _LEAST_KAPPA:
        yield (
            f"The rules and the descriptions agree little more than chance would (kappa "
            f"{kappa:.2f}), so none of them can be trusted. Label some rows with `tellwhy review`."
        )
    if task.multi_label:
        return
    for at, found in ruled.items():
        if shares[at] > _MOST_BEYOND_RULES * found and shares[at] > 0.5 / len(shares):
            yield (
                f"'{task.classes[at]}' is given to {shares[at]:.0%} of the pool, though its "
                f"keywords find {found:.1%}. If it is a rare label it is being over-given: state "
                "its share with 'shares:' in the task."
            )


def agreement(scores: SourceScores) -> float | None:
    """Cohen's kappa between the rules and the descriptions, on the rows that rules cover.

    Each label of the rules counts the same, as kappa is near 0 wherever one label is rare.
    """
    rows = np.ptp(scores[RULES], axis=-1) > 0
    ruled = scores[RULES][rows].argmax(-1)
    if len(ruled) < LEAST_ROWS or len(set(ruled)) < 2:
        return None
    described = scores.get(READER, scores[SIMILARITY])[rows].argmax(-1)
    return float(cohen_kappa_score(ruled, described, sample_weight=1 / np.bincount(ruled)[ruled]))
