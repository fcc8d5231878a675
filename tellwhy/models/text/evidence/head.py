"""A linear head on the embeddings, as a source."""

from dataclasses import dataclass
from typing import ClassVar

from tellwhy.data.task.label_space import Floats
from tellwhy.explanations.text_rules import TextRules
from tellwhy.models.text.evidence.source import LINEAR_HEAD, TextBatch


@dataclass(frozen=True)
class LinearHead:
    name: ClassVar[str] = LINEAR_HEAD
    description: ClassVar[str] = "a linear head that learns from the surest of these rows"

    weights: Floats  # [width, labels]

    def nli_passes(self, rules: TextRules) -> int:
        return 0

    def score(self, batch: TextBatch) -> Floats:
        assert batch.windows
        return batch.windows.text_vectors @ self.weights
