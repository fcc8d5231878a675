"""What a table holds, gathered once for a job so that no row's result depends on its batch."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tellwhy.data.io.columns import is_numeric
from tellwhy.data.task.definition import Task
from tellwhy.explanations.table import cells
from tellwhy.explanations.table.columns import (
    MAX_VALUES,
    ColumnProfile,
    count_values,
    describe_column,
)

SAMPLE_ROWS = 20_000


@dataclass(frozen=True)
class TableProfile:
    """The feature columns, in the table's order. It holds values and quantiles, but no row."""

    columns: dict[str, ColumnProfile]
    rows: int

    def to_json(self) -> dict[str, Any]:
        return {"rows": self.rows, "columns": [asdict(column) for column in self.columns.values()]}

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> Self:
        columns = [
            ColumnProfile(**item | {key: tuple(item[key]) for key in ("values", "quantiles")})
            for item in content["columns"]
        ]
        return cls({column.name: column for column in columns}, content["rows"])


class RowSample:
    """An even sample of a stream of rows, the same however the stream is cut into batches."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.rows = 0
        self._tables: list[pa.Table] = []
        self._draws = np.empty(0)
        self._cutoff = 1.0
        self._random = np.random.default_rng(0)

    def add(self, batch: pa.Table) -> None:
        """Every row draws a number, and the lowest draws stay."""
        draws = self._random.random(batch.num_rows)
        self.rows += batch.num_rows
        if batch.num_rows > self.size:
            self._cutoff = min(self._cutoff, np.partition(draws, self.size)[self.size])
        kept = np.flatnonzero(draws < self._cutoff)
        self._tables.append(batch.take(kept))
        self._draws = np.concatenate([self._draws, draws[kept]])
        if len(self._draws) > 2 * self.size:
            self.table()

    def table(self) -> pa.Table:
        """The sampled rows, in their order in the stream."""
        table = _concatenate(self._tables)
        if len(self._draws) > self.size:
            self._cutoff = np.partition(self._draws, self.size)[self.size]
            kept = np.flatnonzero(self._draws < self._cutoff)
            table, self._draws = table.take(kept), self._draws[kept]
        self._tables = [table]
        return table


def _concatenate(tables: list[pa.Table]) -> pa.Table:
    if not tables:
        return pa.table({})
    try:
        return pa.concat_tables(tables, promote_options="permissive")
    except (pa.ArrowInvalid, pa.ArrowTypeError):  # a column changed its type along the way
        as_text = [
            pa.table({name: cells.as_text(cells.flat(table[name])) for name in table.column_names})
            for table in tables
        ]
        return pa.concat_tables(as_text, promote_options="default")


def profile_table(batches: Iterable[pa.Table], task: Task) -> TableProfile:
    """One pass. Kinds and quantiles come from a sample; words are counted in every row."""
    sample = RowSample(SAMPLE_ROWS)
    words: dict[str, Counter[str] | None] = {}
    hints: Mapping[bytes, bytes] = {}
    for batch in batches:
        hints = hints or batch.schema.metadata or {}
        features = batch.select([name for name in batch.column_names if name != task.target])
        sample.add(features)
        for name in features.column_names:
            if (counts := words.setdefault(name, Counter())) is not None:
                words[name] = _count_words(features[name], counts)
    table = sample.table()
    columns = {
        name: describe_column(name, cells.flat(table[name]), counts, hints)
        for name, counts in words.items()
    }
    return TableProfile(columns, sample.rows)


def _count_words(column: pa.ChunkedArray, counts: Counter[str]) -> Counter[str] | None:
    """`counts` with the cells that are not plain numbers added, or None once they are too many."""
    if is_numeric(column.type) or pa.types.is_temporal(column.type):
        return counts
    text = cells.as_text(cells.flat(column))
    # Look at a few cells first: a column of prose or ids overflows without being hashed whole.
    for part in (text.slice(0, 4 * MAX_VALUES), text.slice(min(len(text), 4 * MAX_VALUES))):
        distinct = pc.unique(part)
        plain = pc.match_substring_regex(distinct, "|".join(cells.SIMPLE_NUMBER.values()))
        odd = distinct.filter(pc.invert(plain))
        if len(odd) > MAX_VALUES:
            return None
        if len(odd):
            whole = len(odd) == len(distinct) - distinct.null_count
            counts.update(count_values(part if whole else part.filter(pc.is_in(part, odd))))
    return counts if len(counts) <= MAX_VALUES else None
