"""How like a text is to what the task says of each label, by embeddings and by shared words."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from safetensors.numpy import load, save
from scipy.sparse import csr_array

from tellwhy.data.task.answers import Floats, Mask
from tellwhy.models.text.embedder import Embedder, Integers, Windows, unit
from tellwhy.models.text.statements import Statement

# These were chosen on development rows: see docs/methods.md. Likenesses are cosines.
_SHARPNESS, _TAG_SHARPNESS = 6.0, 20.0  # logits for a likeness of 1, with one label a row or many
_WORDS, _TAG_WORDS = 0.1, 0.2  # the weight of shared words
_MOST_OFFSET = 0.03  # a wider shift would take a label that is common for one that is vague
_TAG_MARGIN = 0.2  # over a text's mean likeness, for a label to be given
_UNRELATED, _UNRELATED_LABELS = 0.15, 10  # stand in for that mean where labels are few
_LEFTOVER, _LEFTOVER_RANGE = 0.25, (0.15, 0.4)  # a text that is less like every label fits none
_CENTROID_SHARPNESS = 10.0
_CENTROID_DOUBT = 3  # rows at the mean, that each label's centroid begins with
_CENTROID_LIFT = 0.02  # for each doubling or so of its rows
_ROWS_A_LABEL = 5  # at which centroids count half


@dataclass(frozen=True)
class Similarity:
    """Arrays are over S statements, L labels, T tokens of the statements, and the width D."""

    statement_vectors: Floats  # [S, D]
    label_vectors: Floats  # [L, D]
    tokens: Integers  # [T], ascending
    token_weights: Floats  # [T, L]
    is_leftover: Mask  # [L]
    levels: Floats  # [L]: the least likeness, which a leftover label has of every text
    offsets: Floats  # [L]
    centroids: Floats  # [L, D], scaled to logits
    centroid_biases: Floats  # [L]

    @classmethod
    def of(cls, statements: list[Statement], is_leftover: Mask, embedder: Embedder) -> Self:
        """With nothing taken from any row."""
        read = embedder.read([statement.text for statement in statements])
        weights = np.zeros((len(is_leftover), len(statements)))
        for at, statement in enumerate(statements):
            weights[statement.label, at] = statement.weight
        tokens = np.setdiff1d(read.tokens, embedder.tokenizer.encode("").ids)
        in_statement = read.best(_presence(read, tokens).toarray())
        has = (weights > 0) @ in_statement > 0  # [L, T]
        # A word tells labels apart if few of them have it.
        rarity = np.log(max(2, len(has)) / has.sum(0).clip(1))
        vectors, zeros = unit(weights @ read.text_vectors), np.zeros(len(has))
        return cls(
            statement_vectors=read.text_vectors,
            label_vectors=vectors,
            tokens=tokens,
            token_weights=unit(has * rarity).T,
            is_leftover=is_leftover,
            levels=np.where(is_leftover, _LEFTOVER, -1),
            offsets=zeros,
            centroids=np.zeros_like(vectors),
            centroid_biases=zeros,
        )

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        return cls(**load(content))

    def to_bytes(self) -> bytes:
        return save({f.name: np.ascontiguousarray(getattr(self, f.name)) for f in fields(self)})

    @property
    def is_centred(self) -> bool:
        return bool(self.offsets.any() or self.centroids.any())

    def of_windows(self, read: Windows, multi_label: bool) -> Floats:
        """[windows, L]"""
        shared = _presence(read, self.tokens) @ self.token_weights
        return (
            read.vectors @ self.label_vectors.T + (_TAG_WORDS if multi_label else _WORDS) * shared
        )

    def logits(self, likeness: Floats, multi_label: bool) -> Floats:
        """[rows, L], from each text's best windows."""
        if multi_label:
            return _TAG_SHARPNESS * (self._centred(likeness, True) - self.offsets - _TAG_MARGIN)
        return _SHARPNESS * (self._centred(likeness, False) - self.offsets)

    def nearness(self, vectors: Floats) -> Floats:
        """[rows, L]: logits from the centroids."""
        return vectors @ self.centroids.T + self.centroid_biases

    def _centred(self, likeness: Floats, multi_label: bool) -> Floats:
        if multi_label:
            total = likeness.sum(-1, keepdims=True) + _UNRELATED * _UNRELATED_LABELS
            return likeness - total / (likeness.shape[1] + _UNRELATED_LABELS)
        likeness = np.maximum(likeness, self.levels)
        return likeness - likeness.mean(-1, keepdims=True)

    def centred_on(self, read: Windows, multi_label: bool) -> Self:
        """Discounts words that most texts have, and labels that most texts are a little like."""
        spread = np.log((1 + len(read.vectors)) / (1 + _presence(read, self.tokens).sum(0)))
        fitted = replace(self, token_weights=unit(self.token_weights.T * spread).T)
        likeness = read.best(fitted.of_windows(read, multi_label))
        told = likeness[:, ~self.is_leftover]
        level = np.clip(np.median(told) + told.std(), *_LEFTOVER_RANGE) if told.size else 0
        fitted = replace(fitted, levels=np.where(self.is_leftover, level, -1))
        means = fitted._centred(likeness, multi_label).mean(0)
        offsets = (means - means.mean()).clip(-_MOST_OFFSET, _MOST_OFFSET)
        return replace(fitted, offsets=offsets * (not self.is_leftover.any()))

    def with_centroids(self, vectors: Floats, members: Mask) -> Self:
        """Texts that are surely of a label show what its others are like. `members`: [rows, L]."""
        mean, counts = vectors.mean(0), members.sum(0)
        centroids = members.T @ (vectors - mean) / (counts[:, None] + _CENTROID_DOUBT)
        biases = _CENTROID_LIFT * np.log1p(counts) - centroids @ mean - (centroids**2).sum(-1) / 2
        scale = _CENTROID_SHARPNESS * len(vectors) / (len(vectors) + _ROWS_A_LABEL * len(counts))
        return replace(self, centroids=scale * centroids, centroid_biases=scale * biases)


def _presence(read: Windows, tokens: Integers) -> csr_array:
    """[windows, tokens]: 1 where a window has the token."""
    places = np.searchsorted(tokens, read.tokens)
    known = np.append(tokens, -1)[places] == read.tokens
    windows = np.repeat(np.arange(len(read.vectors)), np.diff(read.bounds))
    counts = csr_array(
        (np.ones(known.sum()), (windows[known], places[known])), (len(read.vectors), len(tokens))
    )
    return counts.sign()
