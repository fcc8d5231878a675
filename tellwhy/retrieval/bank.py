"""The explanation bank: explanations, found by how like a row their own rows are."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from tellwhy.retrieval.cues import Cues
from tellwhy.retrieval.index import MOST_NEIGHBOURS, VectorIndex, Vectors


@dataclass(frozen=True)
class Entry:
    explanation: str
    cues: list[str]  # the words that it points to
    label: int  # with several labels a row, the first, or -1
    sentence: str  # a digest of the text that it explains
    round: int = 0  # of self-training; 0 for the user's own
    text: str = ""  # the start of that text
    aspect: str = ""  # what T stands for
    labels: list[int] | None = None  # with several labels a row


@dataclass(frozen=True)
class Neighbour:
    entry: Entry
    similarity: float


@dataclass(frozen=True)
class Entries:
    """Entries, and the same as arrays, so that a batch of rows needs no step for each neighbour."""

    listed: Sequence[Entry] = ()

    @cached_property
    def sentences(self) -> NDArray[np.str_]:
        return np.array([entry.sentence for entry in self.listed], str)

    @cached_property
    def cues(self) -> Cues:
        return Cues([entry.cues for entry in self.listed])

    @cached_property
    def _labels(self) -> NDArray[np.integer]:
        """[pairs, 2]: an entry's position, and a label of it."""
        each = ([e.label] if e.labels is None else e.labels for e in self.listed)
        return np.array([(at, of) for at, own in enumerate(each) for of in own], int).reshape(-1, 2)

    def members(self, labels: int) -> NDArray[np.bool_]:
        """[entries + 1, labels]. The last row, for position -1, has no label."""
        members = np.zeros((len(self.listed) + 1, labels), bool)
        members[tuple(self._labels.T)] = True
        return members


@dataclass(frozen=True)
class Retrieved:
    """Each row's neighbours, nearest first. Arrays are [rows, most]; position -1 is none."""

    entries: Entries
    positions: NDArray[np.integer]
    similarities: Vectors

    @classmethod
    def of(cls, neighbours: Sequence[Sequence[Neighbour]]) -> Self:
        counts = np.array([len(own) for own in neighbours], int)
        present = np.arange(counts.max(initial=0)) < counts[:, None]
        positions, similarities = np.full(present.shape, -1), np.zeros(present.shape, np.float32)
        positions[present] = np.arange(counts.sum())
        similarities[present] = [one.similarity for own in neighbours for one in own]
        entries = Entries([one.entry for own in neighbours for one in own])
        return cls(entries, positions, similarities)

    @classmethod
    def nothing(cls, rows: int) -> Self:
        return cls(Entries(), np.zeros((rows, 0), int), np.zeros((rows, 0), np.float32))

    def lists(self) -> list[list[Neighbour]]:
        rows = zip(self.positions.tolist(), self.similarities.tolist(), strict=True)
        return [
            [
                Neighbour(self.entries.listed[at], near)
                for at, near in zip(*row, strict=True)
                if at >= 0
            ]
            for row in rows
        ]


class Bank:
    def __init__(self, index: VectorIndex, entries: Sequence[Entry] = ()) -> None:
        self._index = index
        self._entries = Entries(list(entries))

    @property
    def entries(self) -> Sequence[Entry]:
        return self._entries.listed

    @classmethod
    def load(cls, folder: Path, gpu: int | None = None) -> Self:
        entries = [Entry(**row) for row in pq.read_table(folder / "entries.parquet").to_pylist()]
        return cls(VectorIndex.load(folder / "index.faiss", gpu), entries)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        rows = pa.Table.from_pylist([vars(entry) for entry in self.entries])
        pq.write_table(rows, folder / "entries.parquet")
        self._index.save(folder / "index.faiss")

    def add(self, entries: Sequence[Entry], vectors: Vectors) -> None:
        if entries:
            self._index.add(vectors)
            self._entries = Entries([*self.entries, *entries])

    def search(self, vectors: Vectors, sentences: Sequence[str], count: int) -> Retrieved:
        """For each row, up to `count` neighbours, none of them written about its own sentence."""
        own = np.asarray(sentences, str)
        most = min(len(self.entries), MOST_NEIGHBOURS)
        positions = np.full((len(own), min(count, most)), -1)
        similarities = np.zeros(positions.shape, np.float32)
        short, reach = np.arange(len(own)), count + 4
        while len(short) and most:
            near, at = self._index.search(vectors[short], min(reach, most))
            usable = (at >= 0) & (self._entries.sentences[at] != own[short, None])
            first = np.argsort(~usable, axis=1, kind="stable")[:, :count]
            positions[short] = np.take_along_axis(np.where(usable, at, -1), first, 1)
            similarities[short] = np.take_along_axis(np.where(usable, near, 0), first, 1)
            if reach >= most:
                break
            short, reach = short[usable.sum(1) < count], 4 * reach
        return Retrieved(self._entries, positions, similarities)
