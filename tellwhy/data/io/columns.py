"""Column names and types: matching them, and finding the type that holds every value."""

import datetime as dt
import json
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from tellwhy.data.rows import Row

_MOST_NESTED_FIELDS = 500


def column_key(name: str) -> str:
    """What two spellings of one column's name share."""
    return " ".join(unicodedata.normalize("NFKC", name).split()).casefold()


def find_column(schema_or_names: pa.Schema | Iterable[str], wanted: str) -> str | None:
    """The column called `wanted`, ignoring letter case and stray spaces."""
    names: list[str] = list(getattr(schema_or_names, "names", schema_or_names))
    if wanted in names:
        return wanted
    key = column_key(wanted)
    return next((name for name in names if column_key(name) == key), None)


def respelt(names: Iterable[str]) -> list[list[str]]:
    """The names that have several spellings."""
    groups = defaultdict(list)
    for name in names:
        groups[column_key(str(name))].append(name)
    return [group for group in groups.values() if len(group) > 1]


def with_keys_spelt_alike(rows: Sequence[Row]) -> Sequence[Row]:
    """The rows, such that in one table each is read as it would be alone.

    Keys that differ only in letter case or spaces become one. If some row has a value under two of
    them they all stay, and a row with one value has it under each.
    """
    if len(rows) < 2 or not (groups := respelt(dict.fromkeys(chain.from_iterable(rows)))):
        return rows
    copies = [dict(row) for row in rows]
    for group in groups:
        values = [[row[key] for key in group if row.get(key) is not None] for row in copies]
        kept = group if any(len(own) > 1 for own in values) else group[:1]
        for row, own in zip(copies, values, strict=True):
            if len(own) < 2 and [row.pop(key) for key in group if key in row]:
                row.update(dict.fromkeys(kept, own[0] if own else None))
    return copies


def is_numeric(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def is_text(kind: pa.DataType) -> bool:
    return pa.types.is_string(kind) or pa.types.is_large_string(kind)


def common_type(first: pa.DataType, second: pa.DataType) -> pa.DataType:
    """A type that holds the values of both; text, if no other does."""
    if first == second:
        return first
    try:
        schemas = [pa.schema({"column": first}), pa.schema({"column": second})]
        return _storable(pa.unify_schemas(schemas, promote_options="permissive").field(0).type)
    except pa.ArrowException:
        return pa.string()


def infer_type(values: Sequence[Any]) -> pa.DataType:
    """The type for Python values; text where they are of mixed kinds."""
    kinds = set(map(type, values)) - {type(None)}
    if str in kinds or (len(kinds) > 1 and kinds != {int, float}):
        return pa.string()
    if dict in kinds and len(set().union(*filter(None, values))) > _MOST_NESTED_FIELDS:
        return pa.string()
    try:
        return _storable(pa.array(values).type)
    except (pa.ArrowException, OverflowError, UnicodeError):
        return pa.string()


def _storable(kind: pa.DataType) -> pa.DataType:
    """Text for objects with no keys, which Parquet refuses, or with new keys in every row."""
    spelling = str(kind)
    unfit = "struct<>" in spelling or spelling.count(":") > _MOST_NESTED_FIELDS
    return pa.string() if unfit else kind


def to_array(values: Sequence[Any], kind: pa.DataType, decimal: str = ".") -> pa.Array:
    """`decimal` is the mark for numbers that become text."""
    if pa.types.is_string(kind):
        if decimal != ".":
            values = [str(v).replace(".", decimal) if type(v) is float else v for v in values]
        values = [v if v is None or type(v) is str else value_as_text(v) for v in values]
    return pa.array(values, kind)


def value_as_text(value: object) -> str:
    if isinstance(value, bool | list | dict | tuple):
        return json.dumps(value, ensure_ascii=False, default=value_as_text)
    if isinstance(value, dt.date | dt.time):
        return value.isoformat(" ") if isinstance(value, dt.datetime) else value.isoformat()
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str(value)


def as_text(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Any column as strings. Missing values stay missing."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        return as_text(column.cast(kind.value_type))
    if pa.types.is_floating(kind):
        # Arrow writes 2.0 as "2", which would be read back as an integer.
        return pc.replace_substring_regex(column.cast(pa.string()), r"^(-?\d+)$", r"\1.0")
    if pa.types.is_timestamp(kind):
        return pc.replace_substring_regex(column.cast(pa.string()), r"\.0+($|[Z+-])", r"\1")
    if not pa.types.is_duration(kind):
        try:
            return column.cast(pa.string())
        except pa.ArrowException:
            pass  # nested or binary values, which Python can write
    return to_array(column.to_pylist(), pa.string())


def conform(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """A table with the schema's columns and types; one that it lacks is all missing."""
    if table.schema == schema:
        return table.replace_schema_metadata(schema.metadata)
    present = dict(zip(table.column_names, table.columns, strict=True))
    columns = []
    for field in schema:
        if field.name not in present:
            columns.append(pa.nulls(len(table), field.type))
            continue
        column = present[field.name]
        if column.type != field.type:
            column = as_text(column) if pa.types.is_string(field.type) else column.cast(field.type)
        columns.append(column)
    return pa.table(columns, schema=schema)
