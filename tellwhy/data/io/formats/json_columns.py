"""From the keys of JSON objects to columns, each of a type that holds all its values."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import chain
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc

from tellwhy.data.io.columns import (
    LARGEST_EXACT_FLOAT,
    column_key,
    common_type,
    infer_type,
    to_array,
)
from tellwhy.data.io.formats.header import check_names
from tellwhy.data.io.formats.hints import Evidence, evidence_in_texts
from tellwhy.data.rows import Row


@dataclass
class Keys:
    """What some rows hold under each key, as it is spelt."""

    types: dict[str, pa.DataType] = field(default_factory=dict)
    fractional: set[str] = field(default_factory=set)
    beyond_floats: set[str] = field(default_factory=set)  # integers that a float would round
    side_by_side: set[str] = field(default_factory=set)  # spellings of one name in one row

    @classmethod
    def of_rows(cls, rows: Sequence[Row], file: str) -> tuple[Self, Evidence]:
        names = list(dict.fromkeys(chain.from_iterable(rows)))
        check_names(names, file)
        keys, texts = cls(), {}
        for name in names:
            values = [row.get(name) for row in rows]
            keys.types[name] = kind = infer_type(values)
            if pa.types.is_string(kind):
                texts[name] = values
            if any(type(value) is float for value in values):
                keys.fractional.add(name)
            if any(type(value) is int and abs(value) > LARGEST_EXACT_FLOAT for value in values):
                keys.beyond_floats.add(name)
        for group in _spellings(names):
            if len(group) > 1 and any(
                sum(row.get(n) is not None for n in group) > 1 for row in rows
            ):
                keys.side_by_side.update(group)
        return keys, evidence_in_texts(texts)

    def add_table(self, table: pa.Table) -> bool:
        """Takes in rows that Arrow read with these types, unless it may have rounded a number."""
        if any(len(group) > 1 for group in _spellings(table.column_names)):
            return False
        for name, column in zip(table.column_names, table.columns, strict=True):
            is_float = pa.types.is_floating(column.type)
            if is_float or pa.types.is_integer(column.type):
                ends = pc.min_max(column).as_py().values()
                if any(abs(end or 0) >= LARGEST_EXACT_FLOAT + (not is_float) for end in ends):
                    if is_float:
                        return False
                    self.beyond_floats.add(name)
        return True


@dataclass(frozen=True)
class Columns:
    """Keys that differ only in letter case or spaces are one column, unless a row has both."""

    schema: pa.Schema = field(default_factory=lambda: pa.schema([]))
    keys: Sequence[Sequence[str]] = ()  # of each column
    marks: Sequence[str] = ()  # the decimal mark for numbers among each column's text

    @classmethod
    def of(cls, found: Sequence[Keys], evidence: Evidence, decimal: str | None, file: str) -> Self:
        whole = Keys()
        for keys in found:
            for name, kind in keys.types.items():
                whole.types[name] = common_type(whole.types.get(name, kind), kind)
            whole.fractional |= keys.fractional
            whole.beyond_floats |= keys.beyond_floats
            whole.side_by_side |= keys.side_by_side
        check_names(list(whole.types), file)
        groups = {name: [name] for name in whole.types}
        for group in _spellings(list(groups)):
            if whole.side_by_side.isdisjoint(group):
                groups[group[0]] += [groups.pop(name)[0] for name in group[1:]]
        evidence.rename({key: name for name, group in groups.items() for key in group})
        types, marks = {}, []
        for name, group in groups.items():
            kind = reduce(common_type, (whole.types[key] for key in group))
            if pa.types.is_floating(kind) and whole.beyond_floats.intersection(group):
                kind = pa.string()
            is_mixed = pa.types.is_string(kind) and whole.fractional.intersection(group)
            marks.append(evidence.mark_for_numbers(name, decimal) if is_mixed else ".")
            types[name] = kind
        return cls(pa.schema(types), list(groups.values()), marks)

    @property
    def by_key(self) -> pa.Schema:
        pairs = zip(self.keys, self.schema.types, strict=True)
        return pa.schema({key: kind for group, kind in pairs for key in group})

    def from_keys(self, table: pa.Table) -> pa.Table:
        columns = [reduce(pc.coalesce, (table[key] for key in group)) for group in self.keys]
        return pa.table(columns, schema=self.schema)

    def from_rows(self, rows: Sequence[Row]) -> pa.Table:
        columns = []
        for group, kind, mark in zip(self.keys, self.schema.types, self.marks, strict=True):
            spelt = (to_array([row.get(key) for row in rows], kind, mark) for key in group)
            columns.append(reduce(pc.coalesce, spelt))
        return pa.table(columns, schema=self.schema)


def _spellings(names: Sequence[str]) -> list[list[str]]:
    groups = defaultdict(list)
    for name in names:
        groups[column_key(name)].append(name)
    return list(groups.values())
