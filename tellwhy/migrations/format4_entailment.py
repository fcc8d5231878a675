"""The NLI source of a text model of format 4, which read a text beside every statement."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from tellwhy.data.storage.places import Place
from tellwhy.data.task.label_space import Floats
from tellwhy.explanations.text_rules import TextRules
from tellwhy.models.text.evidence.evidence import Evidence, read_arrays
from tellwhy.models.text.evidence.source import NLI, TextBatch
from tellwhy.models.text.passages import both_ends_of
from tellwhy.models.text.statements import statement_weights, statements_of

_KIND = "statement entailment"


def with_entailment(evidence: Evidence, folder: Place) -> Evidence:
    arrays = read_arrays(folder / "evidence/sources.safetensors")
    source = _StatementEntailment(arrays[f"{_KIND}.means"], arrays[f"{_KIND}.spread"])
    return replace(evidence, sources=[*evidence.sources, source])


@dataclass(frozen=True)
class _StatementEntailment:
    name: ClassVar[str] = NLI
    description: ClassVar[str] = "an NLI model, which reads it beside those"

    means: Floats  # [labels]
    spread: Floats  # [1]

    def nli_passes(self, rules: TextRules) -> int:
        return sum(not each.is_name for each in statements_of(rules))

    def score(self, batch: TextBatch) -> Floats:
        assert batch.nli
        statements = [s for s in statements_of(batch.rules) if not (s.is_name or s.only_excludes)]
        weights = statement_weights(statements, len(self.means))
        weights /= np.abs(weights).sum(-1, keepdims=True).clip(1e-9)
        premises = (both_ends_of(text.text, batch.window) for text in batch.texts)
        pairs = [(premise, each.text) for premise in premises for each in statements]
        scores = batch.nli.score(pairs, batch.report).reshape(-1, len(statements), 4)
        odds = (scores[..., 0] - scores[..., 2]) @ weights.T
        return (odds - odds.mean(-1, keepdims=True) - self.means) / self.spread
