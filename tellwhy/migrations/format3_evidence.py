"""The sources of a text model of format 3, which scored in ways that today's cannot state.

They are never fitted again, and their constants must not change.
"""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from scipy.special import softmax

from tellwhy.data.storage.places import Place
from tellwhy.data.task.label_space import Floats
from tellwhy.explanations.text_rules import TextRules
from tellwhy.models.text.embedder import Embedder
from tellwhy.models.text.evidence.combiner import giving_way_to_rules
from tellwhy.models.text.evidence.entailment import DescriptionEntailment
from tellwhy.models.text.evidence.evidence import Evidence, read_arrays
from tellwhy.models.text.evidence.similarity import Similarity, presence
from tellwhy.models.text.evidence.source import EvidenceSource, RuleVotes, TextBatch
from tellwhy.models.text.passages import MOST_WINDOWS
from tellwhy.models.text.statements import name_of

_ENTAILMENT = "shortlisted entailment"
_SHORTLIST = 3


def with_sources(
    evidence: Evidence, folder: Place, stored: dict[str, Any], embeddings: str
) -> Evidence:
    sources: list[EvidenceSource] = []
    embedder, entails = None, evidence.nli and stored["entails"]
    if stored["embeds"]:
        embedder = Embedder(embeddings, evidence.window, MOST_WINDOWS)
        arrays = read_arrays(folder / "evidence/similarity.safetensors")
        arrays |= {"means": arrays["offsets"], "spread": np.ones(1)}
        similarity = _Similarity(**{key: arrays[key] for key in _Similarity.__match_args__})
        sources = [similarity, _Shortlist(similarity, embedder)] if entails else [similarity]
    elif entails:
        sources = [_Descriptions(np.array(stored["biases"] or 0))]
    return replace(evidence, embedder=embedder, sources=[*sources, _Rules()])


@dataclass(frozen=True)
class _Similarity(Similarity):
    centroids: Floats
    centroid_biases: Floats

    def score(self, batch: TextBatch) -> Floats:
        assert batch.windows
        learnt = batch.windows.text_vectors @ self.centroids.T + self.centroid_biases
        return self.to_statements(batch) + learnt

    def by_window(self, batch: TextBatch) -> Floats:
        assert batch.windows
        shared = presence(batch.windows, self.tokens) @ self.token_weights
        shared *= 0.2 if batch.rules.task.multi_label else 0.1
        return batch.windows.vectors @ self.label_vectors.T + shared

    def to_statements(self, batch: TextBatch) -> Floats:
        assert batch.windows
        likeness = batch.windows.best(self.by_window(batch))
        if batch.rules.task.multi_label:
            mean = (likeness.sum(-1, keepdims=True) + 1.5) / (likeness.shape[1] + 10)
            return 20 * (likeness - mean - self.means - 0.2)
        likeness = np.maximum(likeness, self.levels)
        return 6 * (likeness - likeness.mean(-1, keepdims=True) - self.means)


class _Descriptions(DescriptionEntailment):
    name = _ENTAILMENT

    def score(self, batch: TextBatch) -> Floats:
        return self.logits(batch, from_zero=True)


class _Rules(RuleVotes):
    def score(self, batch: TextBatch) -> Floats:
        """It comes last, as its votes make up for what the other sources say against a rule."""
        votes = super().score(batch)
        others = (own for name, own in batch.scores.items() if name != self.name)
        meaning = sum(others, np.zeros(votes.shape))
        return votes + giving_way_to_rules(meaning, votes, batch.rules.task) - meaning


@dataclass(frozen=True)
class _Shortlist:
    """The NLI model reads the few labels whose fate it could still change."""

    name: ClassVar[str] = _ENTAILMENT
    description: ClassVar[str] = "an NLI model, which reads it beside the likeliest labels"

    similarity: _Similarity
    embedder: Embedder

    def nli_passes(self, rules: TextRules) -> int:
        return _SHORTLIST - 1

    def score(self, batch: TextBatch) -> Floats:
        task, read = batch.rules.task, batch.windows
        assert read and batch.nli
        likeness = self.similarity.by_window(batch)
        logits = self.similarity.to_statements(batch) + batch.rules.logits(batch.held)
        weight = min(1, 10 / len(task.classes)) * (3 if task.multi_label else 1)
        gaps = np.abs(logits) if task.multi_label else logits.max(-1, keepdims=True) - logits
        listed = (gaps < weight) & (gaps.argsort(-1, kind="stable").argsort(-1) < _SHORTLIST)
        if not task.multi_label:
            listed &= listed.sum(-1, keepdims=True) > 1
        statements = {
            at: description or f"This text is about {name}."
            for at, (label, description) in enumerate(task.labels.items())
            if ((name := name_of(label)) or description) and not self.similarity.is_leftover[at]
        }

        def premise(row: int, label: int) -> str:
            """Returns the window of a long text that is most like the label."""
            first, end = read.firsts[row : row + 2]
            if end - first == 1 and not read.was_cut[row]:
                return batch.texts[row].text
            best = first + likeness[first:end, label].argmax()
            tokens = read.tokens[slice(*read.bounds[best : best + 2])]
            return self.embedder.tokenizer.decode(tokens.tolist())

        asked = listed & np.isin(np.arange(listed.shape[1]), list(statements))
        pairs = [(premise(row, at), statements[at]) for row, at in np.argwhere(asked).tolist()]
        chances = softmax(batch.nli.score(pairs)[:, :3].astype(np.float64), -1) if pairs else None
        values = np.zeros(listed.shape)
        if chances is not None:
            values[asked] = chances[:, 0] - chances[:, 2] / 2
        if not task.multi_label:
            least = np.where(listed, values, np.inf).min(-1, keepdims=True)
            values = np.where(listed, values - np.where(np.isinf(least), 0, least), 0)
        return weight * values
