"""The explanation bank: explanations, found by how like a row their own rows are."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import pyarrow as pa
import pyarrow.parquet as pq

from tellwhy.retrieval.index import MOST_NEIGHBOURS, VectorIndex, Vectors


@dataclass(frozen=True)
class Entry:
    explanation: str
    cues: list[str]  # the words that it points to
    label: int
    sentence: str  # a digest of the text that it explains
    round: int = 0  # of self-training; 0 for the user's own


@dataclass(frozen=True)
class Neighbour:
    entry: Entry
    similarity: float


class Bank:
    def __init__(self, index: VectorIndex, entries: Sequence[Entry] = ()) -> None:
        self._index = index
        self.entries = list(entries)

    @classmethod
    def load(cls, folder: Path, gpu: int | None = None) -> Self:
        entries = [Entry(**row) for row in pq.read_table(folder / "entries.parquet").to_pylist()]
        return cls(VectorIndex.load(folder / "index.faiss", gpu), entries)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        rows = pa.Table.from_pylist([asdict(entry) for entry in self.entries])
        pq.write_table(rows, folder / "entries.parquet")
        self._index.save(folder / "index.faiss")

    def add(self, entries: Sequence[Entry], vectors: Vectors) -> None:
        if entries:
            self._index.add(vectors)
            self.entries += entries

    def retrieve(
        self, vectors: Vectors, sentences: Sequence[str], count: int
    ) -> list[list[Neighbour]]:
        """For each row, up to `count` neighbours, none of them written about its own sentence."""
        found: list[list[Neighbour]] = [[] for _ in sentences]
        short = list(range(len(sentences)))
        reach, most = count + 4, min(len(self.entries), MOST_NEIGHBOURS)
        while short and most:
            results = self._index.search(vectors[short], min(reach, most))
            for row, similarities, positions in zip(short, *results, strict=True):
                found[row] = [
                    Neighbour(self.entries[position], float(similarity))
                    for similarity, position in zip(similarities, positions, strict=True)
                    if position >= 0 and self.entries[position].sentence != sentences[row]
                ][:count]
            if reach >= most:
                break
            short = [row for row in short if len(found[row]) < count]
            reach *= 4
        return found
