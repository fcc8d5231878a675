"""Rows as Python programs hold them. A library is touched only if the program imported it."""

import math
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa

from tellwhy.data.io.columns import infer_type, to_array, value_as_text
from tellwhy.data.io.reading import Source, open_source
from tellwhy.errors import TellwhyError


def is_pandas(rows: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(rows, pandas.DataFrame | pandas.Series)


def is_ray_dataset(rows: object) -> bool:
    data = sys.modules.get("ray.data")
    return data is not None and isinstance(rows, data.Dataset)


def as_source(rows: Any, text_column: str) -> Source:
    """A path, pandas, Arrow, or a list of dicts or of texts, or one dict."""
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
    if is_ray_dataset(rows):
        batches = rows.iter_batches(batch_size=None, batch_format="pyarrow")
        return pa.concat_tables(batches, promote_options="permissive")
    if is_pandas(rows):
        frame = rows.to_frame(text_column) if rows.ndim == 1 else rows
        arrays = [_from_series(series) for _, series in frame.items()]
        return pa.table(arrays, names=list(map(str, frame.columns)))
    if isinstance(rows, Iterable):
        listed = [rows] if isinstance(rows, Mapping) else rows
        records = [_as_record(row, text_column) for row in listed]
        if all(isinstance(record, Mapping) for record in records):
            names = dict.fromkeys(name for record in records for name in record)
            columns = {str(name): [record.get(name) for record in records] for name in names}
            return pa.table({k: _from_values(v) for k, v in columns.items()})
    raise TellwhyError(
        f"Cannot take rows from this {type(rows).__name__}. Give a list of dicts, "
        "a pandas DataFrame, an Arrow table, a Ray dataset or a path."
    )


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
