"""Where a model's texts lay among embeddings: means and covariances, and no text's own vector."""

import warnings
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np

from tellwhy.data.task.label_space import Floats
from tellwhy.drift.topics import chance_strength
from tellwhy.models.arrays import Integers
from tellwhy.models.model import ReadTexts

_HASHED_WIDTH, _HASHED_WORDS = 256, 200
_ROWS_A_CENTRE, _LEAST_ROWS_A_CENTRE, _MOST_CENTRES = 20, 5, 100
_FOLDS = 3


def distinct(read: ReadTexts) -> tuple[Integers, Integers]:
    """Each text's first row, and how many rows have it."""
    firsts: dict[str, int] = {}
    rows = [firsts.setdefault(text, at) for at, text in enumerate(read.texts)]
    return np.unique(np.array(rows, int), return_counts=True)


def vectors_at(read: ReadTexts, rows: Integers) -> Floats:
    """The model's embeddings. For a model that has none, the texts' hashed words."""
    if read.vectors is not None:
        return read.vectors[rows].astype(np.float32)
    return _hashed([read.texts[row] for row in rows])


def _hashed(texts: Sequence[str]) -> Floats:
    from tellwhy.models.text.passages import words

    vectors = np.zeros((len(texts), _HASHED_WIDTH), np.float32)
    for vector, text in zip(vectors, texts, strict=True):
        for code in {zlib.crc32(word.encode()) for word in words(text)[:_HASHED_WORDS]}:
            vector[code % _HASHED_WIDTH] += 1 if code >> 31 else -1
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1)


@dataclass(frozen=True)
class TextSummary:
    count: Floats  # [1]: of the texts
    mean: Floats  # [width]
    variances: Floats  # [width]: along the principal axes
    centres: Floats  # [clusters, width]
    within: Floats  # [width, width]: the covariance of a fresh text about its nearest centre
    chance: Floats  # [1]: the strength of the strongest topic that these texts had by chance

    @classmethod
    def of(cls, vectors: Floats) -> Self:
        # A text lies nearer to a centre that it helped to place, so each is measured without it.
        folds, residuals = np.arange(len(vectors)) % _FOLDS, np.zeros_like(vectors)
        held = [folds == fold for fold in range(_FOLDS)]
        for own in held:
            residuals[own] = _residuals(vectors[own], _centres(vectors[~own]))
        within = residuals.T @ residuals / len(vectors)
        chance = max(chance_strength(vectors[own], residuals[own], within) for own in held)
        variances = np.linalg.eigvalsh(np.cov(vectors.T))
        count = np.array([len(vectors)])
        return cls(count, vectors.mean(0), variances, _centres(vectors), within, np.array([chance]))

    def residuals(self, vectors: Floats) -> Floats:
        return _residuals(vectors, self.centres)

    def shift(self, mean: Floats, texts: int) -> tuple[float, float]:
        """How far a batch's mean has moved, in standard deviations of a text, and the p-value.

        By chance the squared distance is a sum of chi-squares, here matched by one (Satterthwaite),
        whose cube root is about normal (Wilson and Hilferty).
        """
        total = max(float(self.variances.sum()), 1e-9)
        squared = float(((mean - self.mean) ** 2).sum()) / total
        noise = 1 / texts + 1 / float(self.count[0])
        spread = max(2 / 9 * float((self.variances**2).sum()) / total**2, 1e-9)
        p_value = 1 - NormalDist(1 - spread, spread**0.5).cdf((squared / noise) ** (1 / 3))
        return max(squared - noise, 0) ** 0.5, p_value


def _residuals(vectors: Floats, centres: Floats) -> Floats:
    return vectors - centres[(vectors @ centres.T - (centres**2).sum(1) / 2).argmax(1)]


def _centres(vectors: Floats) -> Floats:
    """A cluster of a few texts is left out, as its centre would nearly be one of them."""
    from sklearn.cluster import KMeans

    count = int(np.clip(len(vectors) // _ROWS_A_CENTRE, 1, _MOST_CENTRES))
    with warnings.catch_warnings(action="ignore"):  # of texts that have the same vector
        fitted = KMeans(count, n_init=1, max_iter=20, random_state=0).fit(vectors)
    sizes = np.bincount(fitted.labels_, minlength=count)
    return fitted.cluster_centers_[sizes >= _LEAST_ROWS_A_CENTRE]
