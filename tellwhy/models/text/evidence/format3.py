"""The evidence of a model that was stored in format 3, which must go on scoring as it did.

Nothing here is ever fitted again, and its constants must not change.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from safetensors.numpy import save
from scipy.special import softmax

from tellwhy.data.storage.places import Place
from tellwhy.data.task.label_space import Floats
from tellwhy.explanations.text_rules import TextRules
from tellwhy.models.nli.lazy_encoder import LazyEncoder
from tellwhy.models.text.embedder import Embedder
from tellwhy.models.text.evidence.combiner import giving_way_to_rules
from tellwhy.models.text.evidence.entailment import DescriptionEntailment
from tellwhy.models.text.evidence.evidence import Evidence, read_arrays
from tellwhy.models.text.evidence.similarity import Similarity, presence
from tellwhy.models.text.evidence.source import RULES, SIMILARITY, SourceScores, TextBatch
from tellwhy.models.text.passages import MOST_WINDOWS, TextReader
from tellwhy.models.text.statements import hypotheses, name_of
from tellwhy.models.upgrades import reader_of

_FILE = "evidence/similarity.safetensors"
_SHORTLIST = 3


def load_evidence(
    folder: Place, content: dict[str, Any], embeddings: str, nli: LazyEncoder | None
) -> Evidence:
    """Loads stored evidence, of today's format or of format 3."""
    if "sources" in content:
        return Evidence.load(folder, content, embeddings, nli)
    rules = TextRules.from_json(content["rules"])
    stored, window = reader_of(content["rules"]["task"], content["text_columns"]), content["window"]
    reader = TextReader(rules.task, **stored)
    embedder = Embedder(embeddings, window, MOST_WINDOWS) if content["embeds"] else None
    arrays = read_arrays(folder / _FILE) if embedder else {}
    return Format3Evidence(reader, rules, window, embedder, nli, (), content, arrays)


@dataclass(frozen=True)
class Format3Evidence(Evidence):
    content: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, Any] = field(default_factory=dict)

    def save(self, folder: Place) -> dict[str, Any]:
        if self.arrays:
            (folder / _FILE).write(save(self.arrays))
        return self.content

    @property
    def names(self) -> list[str]:
        return [SIMILARITY, "shortlisted entailment", RULES]

    @cached_property
    def similarity(self) -> Similarity | None:
        """Only for reasons, which need its statements' vectors."""
        if not self.arrays:
            return None
        kept = {key: self.arrays[key] for key in Similarity.__match_args__ if key in self.arrays}
        return Similarity(**kept, means=self.arrays["offsets"], spread=np.ones(1))

    @property
    def goes_by_meaning(self) -> bool:
        return bool(self.arrays or self.content["entails"])

    @property
    def is_standardised(self) -> bool:
        return False

    @property
    def nli_passes(self) -> int:
        labels = _SHORTLIST - 1 if self.arrays else len(hypotheses(self.task))
        return len(self.nli_clauses) + labels * bool(self.nli and self.content["entails"])

    def score(self, batch: TextBatch) -> SourceScores:
        votes, entails = self.rules.logits(batch.held), self.nli and self.content["entails"]
        similarity, entailed = np.zeros((2, *votes.shape))
        if (read := batch.windows) and (arrays := self.arrays):
            shared = presence(read, arrays["tokens"]) @ arrays["token_weights"]
            shared *= 0.2 if self.task.multi_label else 0.1
            likeness = read.vectors @ arrays["label_vectors"].T + shared
            similarity = self._logits(read.best(likeness))
            if entails:
                entailed = self._of_shortlist(batch, similarity + votes, likeness)
            similarity += read.text_vectors @ arrays["centroids"].T + arrays["centroid_biases"]
        elif entails:
            described = DescriptionEntailment(np.array(self.content["biases"] or 0))
            entailed = described.score(batch, from_zero=True)
        meaning = similarity + entailed
        votes = votes + giving_way_to_rules(meaning, votes, self.task) - meaning
        return dict(zip(self.names, (similarity, entailed, votes), strict=True))

    def _logits(self, likeness: Floats) -> Floats:
        if self.task.multi_label:
            mean = (likeness.sum(-1, keepdims=True) + 1.5) / (likeness.shape[1] + 10)
            return 20 * (likeness - mean - self.arrays["offsets"] - 0.2)
        likeness = np.maximum(likeness, self.arrays["levels"])
        return 6 * (likeness - likeness.mean(-1, keepdims=True) - self.arrays["offsets"])

    def _of_shortlist(self, batch: TextBatch, logits: Floats, likeness: Floats) -> Floats:
        """The NLI model reads the few labels whose fate it could still change."""
        task, read, embedder = self.task, batch.windows, self.embedder
        assert read and embedder and self.nli
        weight = min(1, 10 / len(task.classes)) * (3 if task.multi_label else 1)
        gaps = np.abs(logits) if task.multi_label else logits.max(-1, keepdims=True) - logits
        listed = (gaps < weight) & (gaps.argsort(-1, kind="stable").argsort(-1) < _SHORTLIST)
        if not task.multi_label:
            listed &= listed.sum(-1, keepdims=True) > 1
        statements = {
            at: description or f"This text is about {name}."
            for at, (label, description) in enumerate(task.labels.items())
            if ((name := name_of(label)) or description) and not self.is_leftover[at]
        }

        def premise(row: int, label: int) -> str:
            """Returns the window of a long text that is most like the label."""
            first, end = read.firsts[row : row + 2]
            if end - first == 1 and not read.was_cut[row]:
                return batch.texts[row].text
            best = first + likeness[first:end, label].argmax()
            tokens = read.tokens[slice(*read.bounds[best : best + 2])]
            return embedder.tokenizer.decode(tokens.tolist())

        asked = listed & np.isin(np.arange(listed.shape[1]), list(statements))
        pairs = [(premise(row, at), statements[at]) for row, at in np.argwhere(asked).tolist()]
        chances = softmax(self.nli.score(pairs)[:, :3].astype(np.float64), -1) if pairs else None
        values = np.zeros(listed.shape)
        if chances is not None:
            values[asked] = chances[:, 0] - chances[:, 2] / 2
        if not task.multi_label:
            least = np.where(listed, values, np.inf).min(-1, keepdims=True)
            values = np.where(listed, values - np.where(np.isinf(least), 0, least), 0)
        return weight * values
