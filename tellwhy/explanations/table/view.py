"""One batch of rows as its profile reads it. Each column is converted once, when first used."""

from collections.abc import Collection
from datetime import date
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tellwhy.data.io.columns import is_numeric
from tellwhy.data.io.formats.hints import (
    DAYFIRST_HINT,
    DECIMAL_HINT,
    STATED_DAYFIRST,
    STATED_DECIMAL,
)
from tellwhy.data.io.plain_text import plain_text
from tellwhy.explanations.table import cells
from tellwhy.explanations.table.cells import Bounds, Numbers
from tellwhy.explanations.table.columns import MAX_VALUE_LENGTH, TODAY, ColumnProfile
from tellwhy.explanations.table.days import date_part, is_dated
from tellwhy.explanations.table.lookup import cells_under
from tellwhy.explanations.table.nesting import list_items
from tellwhy.explanations.table.profile import TableProfile

Mask = NDArray[np.bool_]

SIZES = ("length", "words", "items")  # of a text in characters or in words, and of a list
_FEW_CELLS = 16
# Cells that the two decimal marks, or the two orders of a date, make different things of.
_TWO_WAY = {
    "number": r"(^|[^\d.,])[1-9]\d{0,2}[.,]\d{3}($|[^\d.,])",
    "date": r"^\s*(0?\d|1[0-2])[-/.](0?\d|1[0-2])[-/.]",
}


class Words:
    """A column's distinct cells as text, and which of them each row has."""

    def __init__(self, column: pa.Array) -> None:
        encoded = cells.as_text(column).dictionary_encode()
        self._distinct, places = encoded.dictionary, encoded.indices
        self.places = (places.fill_null(-1) if places.null_count else places).to_numpy()
        self._among: dict[frozenset[str], Mask] = {}

    @cached_property
    def written(self) -> pa.Array:
        return cells.as_written(self._distinct)

    @cached_property
    def keys(self) -> pa.Array:
        return cells.as_keys(self._distinct)

    @cached_property
    def plain(self) -> pa.Array:
        return cells.as_written(self._plain_text)

    @cached_property
    def plain_keys(self) -> pa.Array:
        return self.keys if self._plain_text is self._distinct else cells.as_keys(self._plain_text)

    @cached_property
    def _plain_text(self) -> pa.Array:
        return plain_text(self._distinct)

    @cached_property
    def _few_keys(self) -> list[str] | None:
        """Each call into Arrow costs more than a few short cells do in Python."""
        if (
            len(self._distinct) > _FEW_CELLS
            or self._distinct.nbytes > _FEW_CELLS * MAX_VALUE_LENGTH
        ):
            return None
        return [_key(cell) for cell in self._distinct.to_pylist()]

    def among(self, values: frozenset[str] | tuple[str, ...]) -> Mask:
        """Which distinct cells are one of the values."""
        if isinstance(values, frozenset) and values in self._among:
            return self._among[values]
        keys, options = _lookup(values)
        if self._few_keys is None:
            found = pc.is_in(self.keys, options=options).to_numpy(zero_copy_only=False)
        else:
            found = np.array([key in keys for key in self._few_keys], bool)
        if isinstance(values, frozenset):  # blanks and the like, which every test asks about
            self._among[values] = found
        return found

    def spread(self, answers: NDArray[Any], empty: float) -> NDArray[Any]:
        """Each row's answer, from those for the distinct cells."""
        return np.concatenate([answers, np.array([empty], answers.dtype)])[self.places]


@lru_cache(maxsize=16384)
def _lookup(values: Collection[str]) -> tuple[frozenset[str], pc.SetLookupOptions]:
    keys = cells.as_keys(pa.array(list(values), pa.string()))
    return frozenset(keys.to_pylist()), pc.SetLookupOptions(keys)


@lru_cache(maxsize=4096)
def _key(cell: str) -> str:
    return cells.as_keys(pa.array([cell], pa.string()))[0].as_py()


class TableView:
    def __init__(self, table: pa.Table, profile: TableProfile, today: date | None = None) -> None:
        self.rows = len(table)
        self._table = table
        self._columns = profile.columns
        self._hints = (table.schema.metadata or {}) | (
            {TODAY: str(today).encode()} if today else {}
        )
        self._cells: dict[str, pa.Array | None] = {}
        self._numbers: dict[str, Bounds] = {}
        self._parts: dict[tuple[str, str | None], Bounds] = {}
        self._words: dict[str, Words] = {}
        self._items: dict[str, tuple[Words, NDArray[np.integer]]] = {}

    def cells(self, name: str) -> pa.Array:
        """All null if the batch lacks the column."""
        if name not in self._cells:
            self._cells[name] = cells_under(self._table, name)
        found = self._cells[name]
        return pa.nulls(self.rows, pa.string()) if found is None else found

    def words(self, name: str) -> Words:
        if name not in self._words:
            self._words[name] = Words(self.cells(name))
        return self._words[name]

    def items(self, name: str) -> tuple[Words, NDArray[np.integer]]:
        """The items of all cells, and the row of each."""
        if name not in self._items:
            items, rows = list_items(self.cells(name))
            self._items[name] = Words(items), rows
        return self._items[name]

    def numbers(self, name: str) -> Bounds:
        """For dates, days with the time of day as the fraction."""
        if name not in self._numbers:
            self._numbers[name] = self._columns[name].bounds(self.cells(name), self._hints)
        return self._numbers[name]

    def bounds(self, name: str, part: str | None = None) -> Bounds:
        if part is None and self._columns[name].kind != "date":
            return self.numbers(name)
        if (name, part) not in self._parts:
            if part in SIZES:
                low = high = self._sizes(name, part)
            else:
                first, last = self.numbers(name)
                low = date_part(first, part)
                high = low if first is last else date_part(last, part)
                if part == "weekday" and first is not last:  # a month has every one
                    low = high = np.where(first == last, low, np.nan)
            self._parts[name, part] = low, high
        return self._parts[name, part]

    def _sizes(self, name: str, part: str) -> Numbers:
        words = self.words(name)
        if part == "items":
            sizes = np.bincount(self.items(name)[1], minlength=self.rows)
        elif part == "words":
            counts = pc.count_substring_regex(words.written, r"[^\s\pZ]+")
            sizes = words.spread(counts.to_numpy(), 0)
        else:
            sizes = words.spread(pc.utf8_length(words.written).to_numpy(), 0)
        return np.where(words.spread(words.among(self._columns[name].blanks), True), np.nan, sizes)

    def missing(self, name: str) -> Mask:
        column, kind = self._columns[name], self.cells(name).type
        if column.is_ordered and (is_numeric(kind) or is_dated(kind)):
            return np.isnan(self.numbers(name)[0])
        words = self.words(name)
        blanks = column.blanks | {"[]"} if column.kind == "list" else column.blanks
        return words.spread(words.among(blanks), True)

    def row_warnings(self) -> dict[str, int]:
        """Warnings about the columns that were used, each with {} for its count of rows."""
        found = {
            f"The column '{name}' is missing from {{}} of the rows.": self.rows
            for name, column in self._cells.items()
            if column is None
        }
        for name, (low, _) in self._numbers.items():
            column, own = self._columns[name], self.cells(name)
            if own.null_count == self.rows or (is_dated(own.type) and column.kind != "number"):
                continue
            if is_numeric(own.type) and column.kind != "date":
                continue
            if (unknown := np.isnan(low)).any():
                found |= self._unreadable(column, Words(own.filter(unknown)))
            if option := self._contrary_option(column):
                two_way = pc.match_substring_regex(cells.as_text(own), _TWO_WAY[column.kind])
                warning = (
                    f"This file seems to write {column.kind}s in another way than '{name}' was "
                    f"read, which matters for {{}} of its cells. If it does, give {option}."
                )
                found[warning] = two_way.true_count
        return {warning: count for warning, count in found.items() if count}

    def _unreadable(self, column: ColumnProfile, unknown: Words) -> dict[str, int]:
        is_filled = ~unknown.among(cells.PLACEHOLDERS)
        if not (odd := unknown.written.filter(is_filled).to_pylist()):
            return {}
        # The profile's example where possible, so that the warnings of all batches add up.
        example = next((cell for cell in column.values[:1] if cell in odd), min(odd))
        warning = unreadable_cells(column, example, self._stated_option(column))
        return {warning: int(unknown.spread(is_filled, False).sum())}

    def _stated_option(self, column: ColumnProfile) -> str | None:
        if column.kind == "date" and (order := self._hints.get(STATED_DAYFIRST)):
            return "--dayfirst" if order == b"1" else "--monthfirst"
        mark = self._hints.get(STATED_DECIMAL) if column.kind == "number" else None
        return f"--decimal '{mark.decode()}'" if mark else None

    def _contrary_option(self, column: ColumnProfile) -> str | None:
        """The option that would read the column as the file seems to be written."""
        if (
            column.kind == "date"
            and column.spelling != "iso"
            and STATED_DAYFIRST not in self._hints
        ):
            order = self._hints.get(DAYFIRST_HINT)
            if order and (order == b"1") != bool(column.dayfirst):
                return "--dayfirst" if order == b"1" else "--monthfirst"
        if column.kind == "number" and STATED_DECIMAL not in self._hints:
            mark = self._hints.get(DECIMAL_HINT, b"").decode()
            if mark and mark != column.decimal:
                return f"--decimal '{mark}'"
        return None


def unreadable_cells(column: ColumnProfile, example: str, option: str | None = None) -> str:
    """A warning, with {} for their count."""
    holds = "dates" if column.kind == "date" else "numbers"
    unit = f" in {column.unit}" if column.unit else ""
    contrary = f", or contradict {option}" if option else ""
    return (
        f"The column '{column.name}' holds {holds}{unit}, but {{}} of its cells do not{contrary} "
        f"(such as '{example[:MAX_VALUE_LENGTH]}'). They count as unknown."
    )
