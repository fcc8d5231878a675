"""Which row of the pool an answer is for, however the pool has been exported since.

Each cell has a hash, and a row's is the sum of its cells'. So rows can be compared on any columns.
"""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tellwhy.answers.spelling import plain_text, plain_value
from tellwhy.data.io.columns import as_text, column_key
from tellwhy.data.task.answer_log import Cells
from tellwhy.explanations.table.nesting import column_at

Hashes = NDArray[np.uint64]
Positions = NDArray[np.integer]
Columns = frozenset[str]  # each by its `column_key`

_ID = "id"


@dataclass(frozen=True)
class Reads:
    """What a model reads of a row."""

    text: tuple[str, ...]  # the columns or nested keys that make a text. A table has none
    by_rules: Callable[[], Columns]  # asked only for a row that has changed, as it takes a while


class HashedRows:
    def __init__(self, cells: Mapping[str, Hashes], count: int, reads: Reads) -> None:
        self.cells, self.count, self.reads = cells, count, reads
        self.columns = frozenset(cells)

    @classmethod
    def of(cls, batches: Iterable[pa.Table], reads: Reads) -> "HashedRows":
        parts, count = defaultdict(list), 0
        for batch in batches:
            count += len(batch)
            texts = {column_key(name): column_at(batch, name) for name in reads.text}
            named = dict(zip(map(column_key, batch.column_names), batch.columns, strict=True))
            for name, column in (named | texts).items():
                if column is not None:
                    parts[name].append(_hashes(name, column, is_text=name in texts))
        return cls({name: np.concatenate(own) for name, own in parts.items()}, count, reads)

    def on(self, columns: Iterable[str]) -> Hashes:
        total = np.zeros(self.count, np.uint64)
        for name in self.columns.intersection(columns):
            total += self.cells[name]
        return total

    @cached_property
    def whole(self) -> Hashes:
        return self.on(self.columns)

    @cached_property
    def has_ids(self) -> bool:
        """Whether no two rows that differ have the same id."""
        ids = self.on([_ID])
        return bool(ids.all()) and len(np.unique(ids)) == len(np.unique(self.whole))

    @cached_property
    def keys(self) -> list[str]:
        """A text is known by its text, and a table's row by its id, or else by its cells.

        Rows in the order of their keys are in a random order.
        """
        text = list(map(column_key, self.reads.text))
        return _as_keys(self.on(text or [_ID] * self.has_ids or self.columns))

    def find(self, rows: "HashedRows") -> Positions:
        """The position of each of these rows, or -1. A row whose read cells differ is another."""
        found = self._positions(None, rows.whole)
        if (found >= 0).all():
            return found
        first, *others = (self._positions(way, rows.on(way)) for way in self._ways(rows))
        best = max(others, key=lambda each: int((each >= 0).sum()), default=first)
        # One row that has a near twin is no sign of a column that each export writes anew.
        looser = best if (best >= 0).sum() > (first >= 0).sum() + 1 else first
        return np.where(found >= 0, found, self._by_another_key(rows, looser))

    def _by_another_key(self, rows: "HashedRows", found: Positions) -> Positions:
        """If most rows are lost, any other column that tells rows apart may stand in for the id."""
        shared = self.columns & rows.columns
        if self.reads.text or 2 * (found >= 0).sum() > rows.count:
            return found
        read, count = shared & self.reads.by_rules(), len(self._sorted[0])
        for name in sorted(shared - read - {_ID}) if read and rows.count > 1 else ():
            if len(np.unique(self.on([name]))) == count:
                keyed = self._positions(read | {name}, rows.on(read | {name}))
                if 2 * (keyed >= 0).sum() > rows.count:
                    return np.where(found >= 0, found, keyed)
        return found

    def _ways(self, rows: "HashedRows") -> Iterator[Columns]:
        """The columns to compare. Any further set leaves out one that may have been renumbered."""
        shared = self.columns & rows.columns
        if text := frozenset(map(column_key, self.reads.text)):
            yield shared & (text | self.reads.by_rules()) if shared & text else frozenset()
            return
        read = shared & (self.reads.by_rules() or shared - {_ID})
        is_by_id = _ID in shared and self.has_ids
        distinct = len(np.unique(self.on(shared - {_ID})))
        if not is_by_id and 2 * distinct < len(np.unique(self.on(self.columns - {_ID}))):
            yield frozenset()  # what they share does not say which row is meant
            return
        yield read | {_ID} if is_by_id else shared
        for name in sorted({_ID} if is_by_id else shared - read):
            if len(rest := shared - {name}) > 1 and len(np.unique(self.on(rest))) == distinct:
                yield rest

    def _positions(self, columns: Columns | None, wanted: Hashes) -> Positions:
        if not self.count or columns == frozenset():
            return np.full(len(wanted), -1)
        hashes, first = self._sorted if columns is None else _distinct(self.on(columns))
        at = np.searchsorted(hashes, wanted).clip(max=len(hashes) - 1)
        return np.where(hashes[at] == wanted, first[at], -1)

    @cached_property
    def _sorted(self) -> tuple[Hashes, Positions]:
        return _distinct(self.whole)


def by_columns(rows: Sequence[Cells], reads: Reads) -> Iterator[tuple[list[int], HashedRows]]:
    """The rows that have the same columns, with their positions. The latest come first."""
    groups = defaultdict(list)
    for at, row in reversed(list(enumerate(rows))):
        groups[tuple(row)].append(at)
    for names, group in groups.items():
        cells = {name: pa.array([rows[at][name] for at in group], pa.string()) for name in names}
        yield group, HashedRows(HashedRows.of([pa.table(cells)], reads).cells, len(group), reads)


def keys_outside(rows: HashedRows) -> list[str]:
    """Keys for rows that the pool lacks, which a changed row with the same id does not share."""
    text = frozenset(map(column_key, rows.reads.text))
    read = text | rows.reads.by_rules()
    is_named = bool(text & rows.columns) or (_ID in rows.columns and bool(read))
    columns = read | {_ID} if not text else read
    return [f"x{key}" for key in _as_keys(rows.on(columns if is_named else rows.columns))]


def _distinct(hashes: Hashes) -> tuple[Hashes, Positions]:
    return np.unique(hashes, return_index=True)


def _hashes(name: str, column: pa.Array | pa.ChunkedArray, is_text: bool) -> Hashes:
    """An empty cell has 0, and so counts as a missing column does."""
    texts = as_text(column).fill_null("")
    coded = (
        texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts
    ).dictionary_encode()
    values = map(plain_text if is_text else plain_value, coded.dictionary.to_pylist())
    digests = (
        hashlib.blake2b(f"{name}\0{value}".encode(), digest_size=8).digest() if value else bytes(8)
        for value in values
    )
    return np.frombuffer(b"".join(digests), "<u8")[coded.indices.to_numpy()]


def _as_keys(sums: Hashes) -> list[str]:
    """Hashed again, as rows that share cells have sums that depend on each other."""
    return [
        hashlib.blake2b(each.to_bytes(8, "little"), digest_size=8).hexdigest()
        for each in sums.tolist()
    ]
