"""Runs of an input's rows that pickle small, so that a worker can read them for itself."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any
from uuid import UUID

import numpy as np
import pyarrow as pa

from tellwhy.data.io.columns import conform
from tellwhy.data.io.conventions import Rewrite, rewrite
from tellwhy.data.io.formats.base import Block
from tellwhy.errors import TellwhyError

MAX_BYTES = 1 << 24  # of a batch or a piece

# The block that this process left half read: a row's position, the table from there, and the rest.
# Pieces that are taken in order then unpack a gzip file or a large row group only once.
_left_open: dict[UUID, tuple[int, pa.Table, Iterator[pa.Table]]] = {}


@dataclass(frozen=True)
class Slice:
    """Rows of one block, and how they fit the whole input."""

    block: Block
    start: int
    stop: int
    columns: list[str]  # the names that the file's columns go by
    rewrites: list[Rewrite]

    def __len__(self) -> int:
        return self.stop - self.start

    def __getstate__(self) -> dict[str, Any]:
        """Pickling a slice of a table would take the whole table along."""
        if isinstance(self.block.rows, pa.Table) and len(self) < self.block.num_rows:
            own = Block.of(self.block.rows.take(np.arange(self.start, self.stop)))
            return vars(replace(self, block=own, start=0, stop=len(self)))
        return vars(self)

    def tables(self) -> Iterator[pa.Table]:
        block, start = self.block, self.start
        if not callable(block.rows):
            yield block.rows.slice(start, len(self))
            return
        left = _left_open.pop(block.key, None)
        if left is None or left[0] > start:
            left = 0, pa.table({}), iter(block.rows())
        position, held, rest = left
        while start < self.stop:
            while start >= position + len(held):
                position, held = position + len(held), next(rest, None)
                if block.file:
                    block.file.check_unchanged(has_every_row=held is not None)
            taken = held.slice(start - position, self.stop - start)
            start += len(taken)
            if start == self.stop < block.num_rows:
                _left_open.clear()
                _left_open[block.key] = position, held, rest
            yield taken


@dataclass(frozen=True)
class Piece:
    first_row: int
    slices: tuple[Slice, ...]
    schema: pa.Schema
    source: str  # its name

    @property
    def num_rows(self) -> int:
        return sum(map(len, self.slices))

    def read(self) -> pa.Table:
        return self._joined(self._tables())

    def as_written(self, rows: pa.Table) -> pa.Table:
        """What `read` gave, but with each file's own way of writing dates and numbers."""
        if not any(part.rewrites for part in self.slices):
            return rows
        return self._joined(self._tables(rewritten=False))

    def batches(self, rows: int, max_bytes: int | None = MAX_BYTES) -> Iterator[pa.Table]:
        """Every batch but the last has `rows` rows, unless they would exceed `max_bytes`."""
        held: list[pa.Table] = []
        count = size = 0
        for table in self._tables():
            width = max(1.0, table.nbytes / max(1, len(table)))
            while table:
                room = rows - count
                if max_bytes:
                    room = min(room, max(1, int((max_bytes - size) / width)))
                held.append(taken := table.slice(0, room))
                count, size = count + len(taken), size + int(width * len(taken))
                table = table.slice(len(taken))
                if len(taken) == room:
                    yield self._joined(held)
                    held, count, size = [], 0, 0
        if held:
            yield self._joined(held)

    def _joined(self, tables: Iterable[pa.Table]) -> pa.Table:
        return pa.concat_tables(list(tables) or [self.schema.empty_table()]).combine_chunks()

    def _tables(self, rewritten: bool = True) -> Iterator[pa.Table]:
        for part in self.slices:
            for table in part.tables():
                try:
                    table = conform(table.rename_columns(part.columns), self.schema)
                except pa.ArrowException as error:
                    raise TellwhyError(
                        f"The files of {self.source} give a column types that cannot be joined "
                        f"without loss ({error}). Save it with one type in all of them."
                    ) from None
                yield rewrite(table, part.rewrites) if rewritten else table


def cut(slices: Iterable[Slice], rows: int) -> Iterator[tuple[Slice, ...]]:
    """Whole blocks in groups of at most `rows` rows and MAX_BYTES; a larger one in even parts."""
    group: list[Slice] = []
    count = size = 0
    for whole in slices:
        if group and (count + len(whole) > rows or size + whole.block.size > MAX_BYTES):
            yield tuple(group)
            group, count, size = [], 0, 0
        parts = min(len(whole), max(-(-len(whole) // rows), -(-whole.block.size // MAX_BYTES)))
        if parts == 1:
            group.append(whole)
            count, size = count + len(whole), size + whole.block.size
            continue
        for number in range(parts):
            start, stop = (len(whole) * end // parts for end in (number, number + 1))
            yield (replace(whole, start=start, stop=stop),)
    if group:
        yield tuple(group)
