"""From the keys of JSON objects to columns, each of a type that holds all its values."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from tellwhy.data.io.columns import common_type, infer_type, respelt, to_array
from tellwhy.data.io.formats.header import check_names
from tellwhy.data.io.formats.hints import Notation
from tellwhy.data.rows import Row

_LARGEST_EXACT_FLOAT = 2**53


@dataclass(frozen=True)
class JsonColumns:
    schema: pa.Schema
    keys: Sequence[Sequence[str]]  # each column's spellings
    marks: Sequence[str]  # the decimal mark for numbers among each column's text

    @property
    def by_key(self) -> pa.Schema:
        pairs = zip(self.keys, self.schema.types, strict=True)
        return pa.schema({key: kind for group, kind in pairs for key in group})

    def from_keys(self, table: pa.Table) -> pa.Table:
        columns = [reduce(pc.coalesce, (table[key] for key in group)) for group in self.keys]
        return pa.table(columns, schema=self.schema)

    def from_rows(self, rows: Sequence[Row]) -> pa.Table:
        arrays = {
            key: to_array([row.get(key) for row in rows], kind, mark)
            for group, kind, mark in zip(self.keys, self.schema.types, self.marks, strict=True)
            for key in group
        }
        return self.from_keys(pa.table(arrays))


class Keys:
    """What the rows so far hold under each key, as it is spelt."""

    def __init__(self, file: str) -> None:
        self.types: dict[str, pa.DataType] = {}
        self.notation = Notation()
        self._file = file
        self._fractional: set[str] = set()
        self._beyond_floats: set[str] = set()  # with integers that a float would round
        self._side_by_side: set[str] = set()  # spellings of one name in one row

    def add_rows(self, rows: Sequence[Row]) -> None:
        names = dict.fromkeys(chain.from_iterable(rows))
        check_names(list(self.types | names), self._file)
        columns = {name: [row.get(name) for row in rows] for name in names}
        for name, values in columns.items():
            kind = infer_type(values)
            self.types[name] = common_type(self.types.get(name, kind), kind)
            if float in map(type, values):
                self._fractional.add(name)
            if any(type(value) is int and abs(value) > _LARGEST_EXACT_FLOAT for value in values):
                self._beyond_floats.add(name)
        for group in respelt(names):
            if any(sum(row.get(name) is not None for name in group) > 1 for row in rows):
                self._side_by_side.update(group)
        self.notation.add_values(columns)

    def add_table(self, table: pa.Table) -> bool:
        """Takes in rows that fit the types so far, unless they need the closer look above."""
        numbers = (column for column in table.columns if column.type in (pa.int64(), pa.float64()))
        ends = (end for column in numbers for end in pc.min_max(column).as_py().values())
        if respelt(self.types) or any(abs(end or 0) >= _LARGEST_EXACT_FLOAT for end in ends):
            return False
        self.notation.add_table(table)
        return True

    def columns(self, decimal: str | None) -> JsonColumns:
        """Keys that differ only in letter case or spaces are one column, unless a row has both."""
        groups = {name: [name] for name in self.types}
        for first, *others in respelt(self.types):
            if self._side_by_side.isdisjoint([first, *others]):
                groups[first] += [groups.pop(name)[0] for name in others]
        self.notation.rename({key: name for name, group in groups.items() for key in group})
        types, marks = {}, []
        for name, group in groups.items():
            kind = reduce(common_type, (self.types[key] for key in group))
            if pa.types.is_floating(kind) and self._beyond_floats.intersection(group):
                kind = pa.string()
            is_mixed = pa.types.is_string(kind) and self._fractional.intersection(group)
            marks.append(self.notation.mark_for_numbers(name, decimal) if is_mixed else ".")
            types[name] = kind
        return JsonColumns(pa.schema(types), list(groups.values()), marks)
