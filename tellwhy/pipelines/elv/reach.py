"""How the explanations of people's rows reach the pool's rows that say the same in other words.

They vote on pseudo-labels, so a model learns from them and labels without them.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa

from tellwhy.config.elv import ElvRun
from tellwhy.data.task.label_space import Floats, Mask, label_space
from tellwhy.data.task.splits import spread
from tellwhy.models.arrays import Integers
from tellwhy.models.elv.features import TextFeatures
from tellwhy.models.elv.quotes import quoted
from tellwhy.models.text.evidence.combiner import Combiner
from tellwhy.models.text.evidence.method import LEAST_ROWS
from tellwhy.models.text.evidence.source import RULES
from tellwhy.models.text.passages import words
from tellwhy.pipelines.elv.inputs import choices_of
from tellwhy.pipelines.elv.training_rows import by_teacher
from tellwhy.retrieval.matching import SoftMatcher, Words

_MOST_EXPLANATIONS = 2000
SAMPLE_ROWS = 2000
_UNTOLD_REASONS = 2  # a label is taken to have this many more reasons than people have given


@dataclass(frozen=True)
class Reach:
    """Arrays are over E explanations and L labels."""

    matcher: SoftMatcher
    rows: Integers  # [E]: each one's place among the labelled rows
    members: Mask  # [E, L]: its label, or none if it is left out

    @classmethod
    def of(
        cls, labelled: pa.Table, sample: pa.Table, features: TextFeatures, run: ElvRun
    ) -> Self | None:
        """Takes prepared rows, and a `sample` of the pool. None if nothing is to be matched."""
        is_wanted = run.explanations.use and run.predictor.form != "paper"
        # Of a row with several labels, a sentence does not say which one it explains.
        if features.task.multi_label or not (is_wanted and labelled and len(sample) >= LEAST_ROWS):
            return None
        phrases = [_sought(text or "") for text in labelled["_explanation"].to_pylist()]
        rows = np.flatnonzero(np.array(list(map(bool, phrases))) & ~by_teacher(labelled))
        if not len(rows):
            return None
        rows = rows[spread(len(rows), _MOST_EXPLANATIONS)]
        matcher = SoftMatcher(
            lambda some: features.embedder.read(some).text_vectors,
            [phrases[at] for at in rows],
            _words_of(sample.take(spread(len(sample), SAMPLE_ROWS))),
        )
        explained = labelled.take(rows)
        # One that misses its own row, as `It does not say "refund"` does, would find wrong ones.
        fits = matcher.lifts(_words_of(explained)).diagonal() > 0
        members = label_space(features.task).members(choices_of(explained))
        return cls(matcher, rows, members & fits[:, None])

    @property
    def warning(self) -> str | None:
        if not (unused := int((~self.members.any(-1)).sum())):
            return None
        return (
            f"{unused} of {len(self.rows)} explanations do not match their own rows, and so reach "
            "no other row. Quote words that the row has."
        )

    def only(self, labelled: Mask) -> Self:
        """Keeps the explanations of these labelled rows."""
        return replace(self, members=self.members & labelled[self.rows, None])

    def lifts(self, rows: pa.Table) -> Floats:
        """[rows, E]"""
        return self.matcher.lifts(_words_of(rows))

    def votes(self, lifts: Floats, combiner: Combiner) -> Floats:
        """[rows, L]: logits to add to a model's, with the weight that it gives to rules.

        A label's row either matches one of its explanations or has a reason yet untold, and then
        is like any row. So a label with no explanation gets 0, and one with few loses little.
        """
        told = np.exp(lifts.astype(np.float64).clip(max=np.log(SAMPLE_ROWS))) @ self.members
        ratios = (_UNTOLD_REASONS + told) / (_UNTOLD_REASONS + self.members.sum(0))
        return combiner.weights.get(RULES, 0.0) * np.log(ratios)


def _sought(explanation: str) -> list[str]:
    """The words that it quotes, or else all of its own."""
    return words(" ".join(quoted(explanation))) or words(explanation)


def _words_of(rows: pa.Table) -> list[Words]:
    return list(map(words, rows["focus"].to_pylist()))
