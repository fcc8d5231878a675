"""A run's pool as the answers know it: its rows' keys, and a random order to draw them in."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property, partial
from pathlib import PurePosixPath

import numpy as np
import pyarrow as pa

from tellwhy.answers.index import Columns, HashedRows, Reads, by_columns
from tellwhy.answers.tables import cells_of
from tellwhy.data.io.columns import column_key
from tellwhy.data.io.reading import Source
from tellwhy.data.task.answer_log import Cells
from tellwhy.data.task.definition import Task
from tellwhy.data.task.splits import rows_at
from tellwhy.data.task.targets import without_target
from tellwhy.data.task.texts import START
from tellwhy.errors import TellwhyError
from tellwhy.explanations.settling import read_rulebook, reading_quietly
from tellwhy.explanations.table.profile import profile_table
from tellwhy.explanations.text_rules import TextRules
from tellwhy.models.text.passages import TextReader
from tellwhy.models.text.plan import plan_for_training


def name_of(source: Source) -> str:
    """Without the folders, or the credentials that a URI may hold."""
    return PurePosixPath(source.name.partition("?")[0]).name


class Pool:
    """It reads its rows only once it is asked about them, and keeps only their hashes."""

    def __init__(self, source: Source, task: Task, is_text: bool) -> None:
        self.source, self.task, self.is_text = source, task, is_text

    @property
    def name(self) -> str:
        return name_of(self.source)

    @cached_property
    def _first(self) -> pa.Table:
        return next(self.source.batches())

    @cached_property
    def _reader(self) -> TextReader | None:
        with suppress(TellwhyError):  # training tells of rows that have no text
            if self.is_text:
                return plan_for_training(self.task, self._first, self.source.name).reader
        return None

    @property
    def text_columns(self) -> list[str]:
        return self._reader.text_columns if self._reader else []

    @cached_property
    def reads(self) -> Reads:
        fields = self._reader.field_columns if self._reader else []
        text = (*self.text_columns, *fields, *(name + START for name in fields))
        return Reads(text, cache(partial(self._read_by_rules, self._first)))

    def _read_by_rules(self, rows: pa.Table) -> Columns:
        if not self.task.explanations:
            return frozenset()
        rows = without_target(rows, self.task)
        try:
            with reading_quietly():
                if self._reader:
                    book = TextRules.fit(self.task, lambda: [rows]).rulebook
                else:
                    book = read_rulebook(self.task, profile_table([rows], self.task))
        except TellwhyError:  # training tells of the mistake, and labelling can go on meanwhile
            return frozenset()
        return frozenset(column_key(book.profile.outermost(name)) for name in book.columns)

    def for_task(self, task: Task) -> "Pool":
        """The same rows under an edited task. Their hashes are kept if they still hold."""
        pool = Pool(self.source, task, self.is_text)
        if (task.target, pool.reads.text) == (self.task.target, self.reads.text):
            pool.rows = HashedRows(self.rows.cells, self.rows.count, pool.reads)
            pool.rows.keys, pool.positions = self.rows.keys, self.positions
        return pool

    @cached_property
    def rows(self) -> HashedRows:
        batches = (without_target(batch, self.task) for batch in self.source.batches())
        return HashedRows.of(batches, self.reads)

    @cached_property
    def positions(self) -> dict[str, int]:
        """Each distinct row's first position in the file, in the random order of their keys."""
        keys, first = np.unique(self.rows.keys, return_index=True)
        return dict(zip(keys.tolist(), first.tolist(), strict=True))

    def __len__(self) -> int:
        return len(self.positions)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256("".join(self.positions).encode()).hexdigest()[:8]

    def keys_of(self, rows: Sequence[Cells]) -> list[str | None]:
        """The key that each of these rows has in the pool, if it is there."""
        keys: list[str | None] = [None] * len(rows)
        for group, hashed in by_columns(rows, self.reads) if rows else ():
            for at, position in zip(group, self.rows.find(hashed).tolist(), strict=True):
                keys[at] = self.rows.keys[position] if position >= 0 else None
        return keys

    def table(self, keys: Sequence[str]) -> pa.Table:
        positions = np.array([self.positions[key] for key in keys], np.int64)
        return rows_at(self.source, np.sort(positions)).take(positions.argsort().argsort())

    def cells(self, keys: Sequence[str], at_once: int = 4096) -> Iterator[Cells]:
        for start in range(0, len(keys), at_once):
            yield from cells_of(self.table(keys[start : start + at_once]), self.task)
