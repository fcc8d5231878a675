"""Cells that hold objects or lists, as JSON and Parquet give them, or as JSON text in a cell."""

import ast
import json
import re
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tellwhy.data.io.columns import find_column, infer_type, to_array
from tellwhy.explanations.table import cells

_MOST_KEYS = 500


def with_nested_keys(table: pa.Table) -> pa.Table:
    """With a further column for each key of an object, named like `order.total`."""
    columns = dict(zip(table.column_names, table.columns, strict=True))
    pending = list(columns)
    while pending:
        name = pending.pop(0)
        if pa.types.is_struct((column := columns[name]).type):
            for key, inner in zip(column.type, column.flatten(), strict=True):
                if (path := f"{name}.{key.name}") not in columns:
                    columns[path] = inner
                    pending.append(path)
    return table if len(columns) == table.num_columns else pa.table(columns)


def column_at(table: pa.Table, name: str) -> pa.Array | None:
    """The column or nested key of that name, if the table has it."""
    if (position := table.schema.get_field_index(name)) >= 0:
        return cells.flat(table.column(position))
    if (found := find_column(table.schema, name)) is not None:
        return cells.flat(table[found])
    outer, dot, key = name.rpartition(".")
    if not dot or (objects := column_at(table, outer)) is None:
        return None
    if pa.types.is_struct(objects.type) and key in objects.type.names:
        return cells.flat(pc.struct_field(objects, [key]))
    found_in = map(_literal, cells.as_text(objects).to_pylist())
    values = [each.get(key) if isinstance(each, dict) else None for each in found_in]
    return _as_array(values)


def _as_array(values: list[Any]) -> pa.Array:
    try:
        return to_array(values, infer_type(values))
    except (UnicodeError, TypeError, pa.ArrowException):  # JSON can escape half of a character
        return pa.array([None if value is None else ascii(value).strip("'") for value in values])


def is_list_type(kind: pa.DataType) -> bool:
    tests = (pa.types.is_list, pa.types.is_large_list, pa.types.is_fixed_size_list)
    return any(test(kind) for test in tests)


def is_written_list(cell: str) -> bool:
    return isinstance(_literal(cell), list)


def is_written_object(cell: str) -> bool:
    return isinstance(_literal(cell), dict)


def written_keys(column: pa.Array) -> list[str]:
    """Those of the objects that were written into its cells as text."""
    objects = map(_literal, pc.unique(cells.as_text(column)).to_pylist())
    keys = {key for each in objects if isinstance(each, dict) for key in each}
    return sorted(key for key in keys if isinstance(key, str) and key.isprintable())[:_MOST_KEYS]


def list_items(column: pa.Array) -> tuple[pa.Array, NDArray[np.integer]]:
    """All cells' items as text, and the row of each. Plain text is cut at `,`, `;` and `|`."""
    if not is_list_type(column.type):
        encoded = cells.as_text(column).dictionary_encode()
        lists = [_items_in(cell) for cell in encoded.dictionary.to_pylist()]
        column = pa.array(lists, pa.list_(pa.string())).take(encoded.indices)
    lengths = pc.list_value_length(column).fill_null(0).to_numpy()
    return cells.as_written(cells.flat(column.flatten())), np.repeat(
        np.arange(len(column)), lengths
    )


def _items_in(cell: str) -> list[str | None]:
    if not isinstance(items := _literal(cell), list):
        return [item for item in re.split("[,;|]", cell) if item.strip()]
    return cells.as_text(_as_array(items)).to_pylist()


def _literal(cell: str | None) -> Any:
    """A list or an object that was written as JSON, or as pandas writes one."""
    if cell and cell.lstrip().startswith(("[", "{")):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return parse(cell.strip())
    return None
