"""Rows as Python programs hold them. A library is touched only if the program imported it."""

import math
import sys
from collections.abc import Iterable, Mapping, Sized
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from tellwhy.data.io.columns import infer_type, to_array, value_as_text, with_keys_spelt_alike
from tellwhy.data.io.reading import Source, open_source
from tellwhy.errors import TellwhyError


def is_pandas(rows: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(rows, pandas.DataFrame | pandas.Series)


def is_ray_dataset(rows: object) -> bool:
    data = sys.modules.get("ray.data")
    return data is not None and isinstance(rows, data.Dataset)


def _is_hugging_face_dataset(rows: object) -> bool:
    """The program may have a module of its own that is called `datasets`."""
    kind = getattr(sys.modules.get("datasets"), "Dataset", ())
    return hasattr(rows, "with_format") and isinstance(rows, kind)


def as_source(rows: Any, text_column: str) -> Source:
    """A path, a table of any library, a list of dicts or texts, a dict of columns, or one dict."""
    if isinstance(rows, Source):
        return rows
    if isinstance(rows, str | Path):
        return open_source(rows)
    table = _as_table(rows, text_column)
    if not table.num_rows:
        raise TellwhyError("There are no rows. Give at least one.")
    return Source.from_table(table)


def _as_table(rows: Any, text_column: str) -> pa.Table:
    if isinstance(rows, pa.Table | pa.RecordBatch):
        return pa.table(rows)
    if _is_hugging_face_dataset(rows):
        return _with_class_names(rows.with_format("arrow")[:], rows.features)
    if is_ray_dataset(rows):
        batches = rows.iter_batches(batch_size=None, batch_format="pyarrow")
        return pa.concat_tables(batches, promote_options="permissive")
    if is_pandas(rows):
        frame = rows.to_frame(text_column) if rows.ndim == 1 else rows
        arrays = [_from_series(series) for _, series in frame.items()]
        return pa.table(arrays, names=list(map(str, frame.columns)))
    if hasattr(rows, "__arrow_c_stream__"):
        column = pa.chunked_array(rows)  # a stream of rows is a column of structs
        is_table = pa.types.is_struct(column.type)
        return _with_plain_types(pa.table(rows if is_table else {text_column: column}))
    if _is_dict_of_columns(rows):
        return pa.table({str(name): _from_column(cells) for name, cells in rows.items()})
    if isinstance(rows, Iterable):
        listed = [rows] if isinstance(rows, Mapping) else rows
        records = [_as_record(row, text_column) for row in listed]
        if all(isinstance(record, Mapping) for record in records):
            records = list(with_keys_spelt_alike(records))
            names = dict.fromkeys(name for record in records for name in record)
            columns = {str(name): [record.get(name) for record in records] for name in names}
            return pa.table({k: _from_values(v) for k, v in columns.items()})
    raise TellwhyError(
        f"Cannot take rows from this {type(rows).__name__}. Give a list of dicts, a dict of "
        "columns, a DataFrame, an Arrow table, a Ray dataset or a path."
    )


def _is_dict_of_columns(rows: object) -> bool:
    """Lists of one length are columns. Any other dict is one row, whose cells may be lists."""
    if not isinstance(rows, Mapping):
        return False
    columns = [
        cells
        for cells in rows.values()
        if isinstance(cells, Sized) and not isinstance(cells, str | bytes | Mapping | set)
    ]
    return len(columns) == len(rows) and len(set(map(len, columns))) == 1


def _from_column(cells: Any) -> pa.Array | pa.ChunkedArray:
    if is_pandas(cells):
        return _from_series(cells)
    if isinstance(cells, pa.Array | pa.ChunkedArray):
        return cells
    return _from_values(cells.tolist() if isinstance(cells, np.ndarray) else list(cells))


def _with_plain_types(table: pa.Table) -> pa.Table:
    fields = [field.with_type(_without_views(field.type)) for field in table.schema]
    return table.cast(pa.schema(fields, table.schema.metadata))


def _with_class_names(table: pa.Table, features: Mapping[str, Any]) -> pa.Table:
    """A Hugging Face dataset holds a class as its number, and an unlabelled row as -1."""
    for at, name in enumerate(table.column_names):
        feature = getattr(features[name], "feature", features[name])  # of a list, its items'
        if names := getattr(feature, "names", None):
            named = [_class_names(cell, names) for cell in table[name].to_pylist()]
            table = table.set_column(at, name, pa.array(named))
    return table


def _class_names(cell: Any, names: list[str]) -> Any:
    if isinstance(cell, list):
        return [_class_names(item, names) for item in cell]
    return None if cell is None or cell < 0 else names[cell]


def _without_views(kind: pa.DataType) -> pa.DataType:
    """Polars hands over its texts as views, which few of Arrow's functions take."""
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_without_views(field.type)) for field in kind])
    if pa.types.is_large_list(kind):
        return pa.large_list(_without_views(kind.value_type))
    if pa.types.is_dictionary(kind):
        return pa.dictionary(kind.index_type, _without_views(kind.value_type), kind.ordered)
    return pa.string() if pa.types.is_string_view(kind) else kind


def _as_record(row: object, text_column: str) -> Any:
    if row is None or (isinstance(row, float) and math.isnan(row)):  # a missing text
        return {text_column: None}
    return {text_column: row} if isinstance(row, str) else row


def _from_values(values: list[Any]) -> pa.Array:
    try:
        return to_array(values, infer_type(values))
    except UnicodeError:  # half of a character, as when a text was cut inside an emoji
        texts = (None if value is None else value_as_text(value) for value in values)
        return pa.array([text and text.encode(errors="replace") for text in texts], pa.string())


def _from_series(series: Any) -> pa.Array:
    try:
        return pa.Array.from_pandas(series)
    except (pa.ArrowException, UnicodeError, OverflowError):  # objects of mixed kinds
        return _from_values(series.astype(object).where(series.notna(), None).tolist())
