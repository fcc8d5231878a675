"""Soft matching, after NExT (Wang et al., ICLR 2020): finding a phrase in other words."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np
from scipy.special import logsumexp

from tellwhy.retrieval.index import Vectors

Words = Sequence[str]

_BY_CHANCE = 0.95  # of a phrase's matches. The best are true ones, and would hide its rewordings
_TEXTS_A_STEP = 64
_MOST_REMEMBERED_WORDS = 50_000


class SoftMatcher:
    """Each word of a phrase finds its nearest word in a text, and rare words count for more.

    The `sample` of texts shows which words are rare, and how well a phrase matches by chance.
    Arrays are over P phrases and their W distinct words. No phrase may be empty.
    """

    def __init__(
        self, embed: Callable[[list[str]], Vectors], phrases: Sequence[Words], sample: list[Words]
    ) -> None:
        self._embed, self._known = embed, dict[str, Vectors]()
        sought = sorted(set(chain.from_iterable(phrases)))
        counts = Counter(word for text in sample for word in set(text))
        # Single words all resemble each other, until their mean is taken off.
        self._mean = self._vectors(sorted(counts.keys() | sought)).mean(0)
        self._sought = self._directions(sought)  # [W, width]
        rarity = np.log((2 + len(sample)) / (1 + np.array([counts[word] for word in sought])))
        shares = np.array([np.isin(sought, phrase) for phrase in phrases]) * np.sqrt(rarity)
        self._shares = (shares / shares.sum(-1, keepdims=True)).T  # [W, P]
        matches = self._matches(sample)
        self._spread = max(float((matches - matches.mean(0)).std()), 1e-3)
        usual = matches.clip(max=np.quantile(matches, _BY_CHANCE, axis=0))
        self._chance = logsumexp(usual / self._spread, axis=0) - np.log(len(sample))  # [P]

    def lifts(self, texts: Sequence[Words]) -> Vectors:
        """[texts, P]: the log of how much better than by chance each phrase matches.

        Its exponential has a mean of 1 on usual texts, so a phrase that fits anywhere says little.
        """
        return self._matches(texts) / self._spread - self._chance

    def _matches(self, texts: Sequence[Words]) -> Vectors:
        """[texts, P], from 0 to 1."""
        present = sorted(set(chain.from_iterable(texts)))
        # Place 0 has no word, and every text has it, so that none is empty.
        places = {word: at for at, word in enumerate(present, 1)}
        cosines = np.zeros((1 + len(present), len(self._sought)), np.float32)
        if present:
            cosines[1:] = self._directions(present) @ self._sought.T
        found = np.zeros((len(texts), self._shares.shape[1]), np.float32)
        for start in range(0, len(texts), _TEXTS_A_STEP):
            each = [[0, *{places[w] for w in t}] for t in texts[start : start + _TEXTS_A_STEP]]
            firsts = np.cumsum([0, *map(len, each[:-1])])
            nearest = np.maximum.reduceat(cosines[np.concatenate(each)], firsts)
            found[start : start + _TEXTS_A_STEP] = nearest @ self._shares
        return found

    def _directions(self, words: list[str]) -> Vectors:
        centred = self._vectors(words) - self._mean
        return centred / np.linalg.norm(centred, axis=-1, keepdims=True).clip(1e-6)

    def _vectors(self, words: list[str]) -> Vectors:
        if len(self._known) > _MOST_REMEMBERED_WORDS:
            self._known.clear()
        if new := [word for word in words if word not in self._known]:
            self._known.update(zip(new, self._embed(new), strict=True))
        return np.stack([self._known[word] for word in words])
