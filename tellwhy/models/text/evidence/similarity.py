"""How like a text is to what the task says of each label, by embeddings and by shared words."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from scipy.sparse import csr_array

from tellwhy.data.task.label_space import Floats, Mask
from tellwhy.explanations.text_rules import TextRules
from tellwhy.models.arrays import Integers
from tellwhy.models.text.embedder import Embedder, Windows, unit
from tellwhy.models.text.evidence.method import METHOD
from tellwhy.models.text.evidence.source import SIMILARITY, TextBatch
from tellwhy.models.text.statements import leftover_labels, statement_weights, statements_of

# These are cosines on the embedder's common scale. docs/methods.md says how they were chosen.
_WORDS, _TAG_WORDS = 0.1, 0.2  # the weight of shared words, with one label a row or several
_SPREAD = 0.12  # of the cosines, until rows show it
_LEFTOVER, _LEFTOVER_RANGE = 0.25, (0.15, 0.4)  # a text that is less like every label fits none
_TAG_SHARPNESS = 20.0  # logits for a cosine of 1
_TAG_MARGIN = 0.21  # over a text's mean cosine, for a tag to be given
_BELOW_BEST, _LEAST_TAG_MARGIN = 0.25, 0.07  # for a margin that rows have lowered
_ROWS_A_TAG = 5  # at which they count half. Few rows lack most tags, and have no good match
_UNRELATED, _UNRELATED_TAGS = 0.15, 10  # stand in for that mean where tags are few
_MOST_TAG_OFFSET = 0.03  # a wider shift would take a tag that is common for one that is vague


@dataclass(frozen=True)
class Similarity:
    """With one label a row its scores are in standard deviations, and with several, logits.

    Arrays are over S statements, L labels, T tokens of the statements, and the width D.
    """

    name: ClassVar[str] = SIMILARITY
    description: ClassVar[str] = "its likeness to the descriptions and guidelines"

    statement_vectors: Floats  # [S, D]
    label_vectors: Floats  # [L, D]
    tokens: Integers  # [T], ascending
    token_weights: Floats  # [T, L]
    is_leftover: Mask  # [L]
    levels: Floats  # [L]: the least cosine, which a leftover label has with every text
    means: Floats  # [L]: what each label's wording adds to every text
    spread: Floats  # [1]

    @classmethod
    def of(cls, rules: TextRules, embedder: Embedder) -> Self:
        """Embeds the task's statements. Nothing is taken from rows until `fitted`."""
        statements, is_leftover = statements_of(rules), leftover_labels(rules)
        read = embedder.read([statement.affirmed for statement in statements])
        weights = statement_weights(statements, len(is_leftover))
        tokens = np.setdiff1d(read.tokens, embedder.tokenizer.encode(embedder.prompt).ids)
        has = (weights > 0) @ read.best(presence(read, tokens).toarray()) > 0  # [L, T]
        # A word tells labels apart if few of them have it.
        rarity = np.log(max(2, len(has)) / has.sum(0).clip(1))
        return cls(
            statement_vectors=read.text_vectors,
            label_vectors=unit(weights @ read.text_vectors),
            tokens=tokens,
            token_weights=unit(has * rarity).T,
            is_leftover=is_leftover,
            levels=np.where(is_leftover, _LEFTOVER, -1),
            means=np.zeros(len(has)),
            spread=np.array([_SPREAD]),
        )

    def fitted(self, read: Windows, multi_label: bool) -> Self:
        """Discounts the words that most of these texts have, and standardises the cosines."""
        rarity = np.log((1 + len(read.vectors)) / (1 + presence(read, self.tokens).sum(0)))
        fitted = replace(self, token_weights=unit(self.token_weights.T * rarity).T)
        cosines = fitted._cosines(read, multi_label)
        if multi_label:
            return replace(fitted, means=_tag_offsets(_over_own_mean(cosines)))
        if not (told := cosines[:, ~self.is_leftover]).size:
            return fitted
        level = np.clip(told.mean() + told.std() / 2, *_LEFTOVER_RANGE)
        centred = told - told.mean(0)
        if told.shape[1] > 1:
            centred -= centred.mean(1, keepdims=True)
        return replace(
            fitted,
            levels=np.where(self.is_leftover, level, -1),
            means=told.mean()
            + METHOD.centring * ~self.is_leftover * (cosines.mean(0) - told.mean()),
            spread=np.array([max(centred.std(), _SPREAD / 100)]),
        )

    def nli_passes(self, rules: TextRules) -> int:
        return 0

    def score(self, batch: TextBatch) -> Floats:
        assert batch.windows
        cosines = self._cosines(batch.windows, batch.rules.task.multi_label)
        if batch.rules.task.multi_label:
            return _TAG_SHARPNESS * (_over_own_mean(cosines) - self.means - _TAG_MARGIN)
        scores = (np.maximum(cosines, self.levels) - self.means) / self.spread
        return scores - scores.mean(-1, keepdims=True)

    def _cosines(self, read: Windows, multi_label: bool) -> Floats:
        """[texts, L]. Any part of a long text may earn a tag, or show that it is no leftover."""
        shared = presence(read, self.tokens) @ self.token_weights
        if multi_label:
            return read.best(read.vectors @ self.label_vectors.T + _TAG_WORDS * shared)
        if self.is_leftover.any():
            return read.best(read.vectors @ self.label_vectors.T + _WORDS * shared)
        return read.text_vectors @ self.label_vectors.T + _WORDS * read.best(shared)


def _over_own_mean(cosines: Floats) -> Floats:
    total = cosines.sum(-1, keepdims=True) + _UNRELATED * _UNRELATED_TAGS
    return cosines - total / (cosines.shape[1] + _UNRELATED_TAGS)


def _tag_offsets(leads: Floats) -> Floats:
    """[L]: what to add to each tag's margin, given these rows' `_over_own_mean`.

    A broad description is far even from its own texts, so poor best matches lower the margin.
    Good ones do not raise it, as a few texts may repeat a description that others only hint at.
    """
    (rows, tags), means = leads.shape, leads.mean(0)
    offsets = (means - means.mean()).clip(-_MOST_TAG_OFFSET, _MOST_TAG_OFFSET)
    best = np.quantile(leads - offsets, 0.995, axis=0).mean()
    shown = np.clip(best - _BELOW_BEST, _LEAST_TAG_MARGIN, _TAG_MARGIN)
    return offsets + (shown - _TAG_MARGIN) * rows / (rows + _ROWS_A_TAG * tags)


def presence(read: Windows, tokens: Integers) -> csr_array:
    """[windows, tokens]: 1 where a window has the token."""
    places = np.searchsorted(tokens, read.tokens)
    known = np.append(tokens, -1)[places] == read.tokens
    windows = np.repeat(np.arange(len(read.vectors)), np.diff(read.bounds))
    counts = csr_array(
        (np.ones(known.sum()), (windows[known], places[known])), (len(read.vectors), len(tokens))
    )
    return counts.sign()
