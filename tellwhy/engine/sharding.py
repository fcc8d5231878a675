"""Sharding that gives the same batches however many workers there are.

The rows are cut into as many shards as a batch has rows. A batch has one row of each shard, and
each worker holds whole shards, so no worker needs another's rows.
"""

import itertools
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from tellwhy.data.rows import Row
from tellwhy.engine.parts import Readable

SHARD = "shard"


def deal(table: pa.Table, shards: int, seed: int) -> pa.Table:
    """The rows shuffled, with their shard in a new column, in ascending order."""
    rows = table.num_rows
    shuffled = table.take(np.random.default_rng(seed).permutation(rows))
    return shuffled.append_column(SHARD, pa.array(np.arange(rows) * shards // max(rows, 1)))


def split_among(table: pa.Table, shards: int, workers: int, seed: int) -> list[pa.Table]:
    """Each worker's rows of the dealt table."""
    dealt = deal(table, shards, seed)
    cuts = [
        _shard_start(rank * shards // workers, shards, len(dealt)) for rank in range(workers + 1)
    ]
    return [dealt.slice(start, end - start) for start, end in itertools.pairwise(cuts)]


def _shard_start(shard: int, shards: int, rows: int) -> int:
    return -(-shard * rows // shards)


class Shards:
    """One worker's shards in memory, each reshuffled every epoch."""

    def __init__(self, rows: Sequence[Row], seed: int) -> None:
        self._seed = seed
        self._shards: dict[int, list[Row]] = defaultdict(list)
        for row in rows:
            self._shards[row[SHARD]].append(row)
        self._epoch = 0
        self._shuffled: list[list[Row]] | None = None

    @property
    def longest(self) -> int:
        return max(map(len, self._shards.values()), default=0)

    def batch(self, epoch: int, step: int, width: int = 1) -> list[Row]:
        """`width` rows of each shard."""
        if self._shuffled is None or epoch != self._epoch:
            self._epoch, self._shuffled = epoch, []
            for shard, rows in self._shards.items():
                order = np.random.default_rng([self._seed, epoch, shard]).permutation(len(rows))
                self._shuffled.append([rows[index] for index in order])
        return [row for rows in self._shuffled for row in rows[step * width : (step + 1) * width]]


@dataclass(frozen=True)
class Stream:
    """Training rows that stay in storage. Every worker is given all the parts, and reads its own.

    `prepare` turns a worker's rows of one step, each a table of one row, into the model's examples.
    It gets at least one, and runs in a thread beside the step before, so it may use no collectives.
    """

    parts: Sequence[Readable]
    prepare: Callable[[list[pa.Table]], list[Row]]


class StreamedShards:
    """One worker's shards of a stream. Each shard holds the rows of one part at a time."""

    def __init__(self, stream: Stream, shards: int, rank: int, workers: int, seed: int) -> None:
        self._prepare = stream.prepare
        rows = sum(part.num_rows for part in stream.parts)
        self._shards = []
        for shard in range(rank * shards // workers, (rank + 1) * shards // workers):
            start, end = (_shard_start(number, shards, rows) for number in (shard, shard + 1))
            self._shards.append(_StreamedShard(_spans(stream.parts, start, end), [seed, shard]))

    @property
    def longest(self) -> int:
        return max((shard.num_rows for shard in self._shards), default=0)

    def batch(self, epoch: int, step: int, width: int = 1) -> list[Row]:
        rows = [
            shard.row(epoch, position)
            for shard in self._shards
            for position in range(step * width, min((step + 1) * width, shard.num_rows))
        ]
        return self._prepare(rows) if rows else []


@dataclass(frozen=True)
class _Span:
    part: Readable
    offset: int
    num_rows: int


def _spans(parts: Sequence[Readable], start: int, end: int) -> list[_Span]:
    """Where the rows from `start` to `end` of all the parts lie."""
    spans, first = [], 0
    for part in parts:
        low, high = max(start, first), min(end, first + part.num_rows)
        if low < high:
            spans.append(_Span(part, low - first, high - low))
        first += part.num_rows
    return spans


class _StreamedShard:
    """Each epoch shuffles the order of its spans, and the rows within each."""

    def __init__(self, spans: list[_Span], seed: list[int]) -> None:
        self._spans, self._seed = spans, seed
        self.num_rows = sum(span.num_rows for span in spans)
        self._epoch, self._held, self._rows = -1, range(0), pa.table({})

    def row(self, epoch: int, position: int) -> pa.Table:
        if epoch != self._epoch or position not in self._held:
            self._read(epoch, position)
        return self._rows.slice(position - self._held.start, 1)

    def _read(self, epoch: int, position: int) -> None:
        start = 0
        for index in np.random.default_rng([*self._seed, epoch]).permutation(len(self._spans)):
            span = self._spans[index]
            if position < start + span.num_rows:
                break
            start += span.num_rows
        order = np.random.default_rng([*self._seed, epoch, index + 1]).permutation(span.num_rows)
        self._rows = span.part.read().take(span.offset + order)
        self._epoch, self._held = epoch, range(start, start + span.num_rows)
