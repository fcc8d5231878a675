"""The words that explanations point to, matched against whole batches of texts."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy.sparse import csr_array

Positions = NDArray[np.integer]  # [rows, neighbours] of entries; -1 is none

_BETWEEN_WORDS = r"[^\pL\pN_]+"


class Cues:
    """Matrices are over E entries, C distinct cues and their W distinct words."""

    def __init__(self, of_entries: Sequence[Sequence[str]]) -> None:
        self._cues = sorted({cue.casefold() for own in of_entries for cue in own})
        places = {cue: at for at, cue in enumerate(self._cues)}
        pairs = [(at, places[cue.casefold()]) for at, own in enumerate(of_entries) for cue in own]
        entries, cues = np.array(pairs, int).reshape(-1, 2).T
        # One more entry, with no cue, stands at position -1.
        self._has = _counts(entries, cues, (len(of_entries) + 1, len(self._cues)))  # [E + 1, C]
        phrases = pa.array(self._cues, pa.string())
        self._spaced = _spaced(phrases).to_pylist()
        self._words = pc.unique(pc.list_flatten(pc.ascii_split_whitespace(_spaced(phrases))))
        self._words = self._words.filter(pc.not_equal(self._words, ""))
        self._spelling = self._words_in(_spaced(phrases))  # [C, W]
        letters = (self._has @ self._spelling) * pc.utf8_length(self._words).to_numpy()
        self._shares = csr_array(letters / letters.sum(1).clip(1)[:, None])  # [E + 1, W]

    def _words_in(self, spaced: pa.Array) -> csr_array:
        """[texts, W]: how often each text has each word."""
        words = pc.ascii_split_whitespace(spaced)
        places = pc.index_in(pc.list_flatten(words), self._words).fill_null(-1).to_numpy()
        rows = pc.list_parent_indices(words).to_numpy()
        return _counts(rows[places >= 0], places[places >= 0], (len(spaced), len(self._words)))

    def overlap(self, positions: Positions, texts: pa.ChunkedArray) -> NDArray[np.floating]:
        """The share of each neighbour's cue words that its row has, longer ones counting more."""
        if not (self._cues and positions.size):
            return np.zeros(positions.shape)
        present = self._words_in(_spaced(texts)).sign()
        rows = np.repeat(np.arange(len(positions)), positions.shape[1])
        return (self._shares[positions.ravel()] * present[rows]).sum(1).reshape(positions.shape)

    def occurring(self, positions: Positions, texts: pa.ChunkedArray) -> list[list[str]]:
        """For each row, its neighbours' cues that it has word for word, in sorted order."""
        found: list[list[str]] = [[] for _ in range(len(positions))]
        if not (self._cues and positions.size):
            return found
        spaced = _spaced(texts)
        rows = np.repeat(np.arange(len(positions)), positions.shape[1])
        neighbours = _counts(
            rows, positions.ravel() % self._has.shape[0], (len(found), self._has.shape[0])
        )
        rows, cues = (neighbours @ self._has).nonzero()
        needed = self._spelling[cues].sign()
        has_every_word = (needed * self._words_in(spaced)[rows].sign()).sum(1) == needed.sum(1)
        whole = spaced.to_pylist()
        for row, cue in sorted(np.stack([rows, cues], 1)[has_every_word].tolist()):
            found[row] += [self._cues[cue]] * (self._spaced[cue] in whole[row])
        return found


def _spaced(texts: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Only the words, in lower case, with a space before and after each."""
    texts = texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts
    padded = pc.binary_join_element_wise("", pc.utf8_lower(texts), "", " ")
    return pc.replace_substring_regex(padded, _BETWEEN_WORDS, " ")


def _counts(rows: Positions, columns: Positions, shape: tuple[int, int]) -> csr_array:
    return csr_array((np.ones(len(rows)), (rows, columns)), shape)
