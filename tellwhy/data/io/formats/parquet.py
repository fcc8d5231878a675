"""Parquet, a row group at a time. The footer gives the columns and the number of rows."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tellwhy.data.io import limits
from tellwhy.data.io.files import InputFile
from tellwhy.data.io.formats import base
from tellwhy.data.io.formats.base import Block, Contents
from tellwhy.data.io.formats.header import check_names
from tellwhy.data.io.formats.hints import MAY_TELL
from tellwhy.errors import TellwhyError

_MOST_ROWS = 65536  # unpacked at once
_MOST_BYTES = 1 << 23
_SAMPLE_ROWS = 1000
_WIDEST_NUMBER = 32  # bytes
_DICTIONARY_BYTES = 1 << 21  # past which writers stop adding to a column's dictionary


def check_parquet(file: InputFile) -> Contents:
    with file.open() as stream, _whole(file):
        parquet = pq.ParquetFile(stream, buffer_size=1 << 16, pre_buffer=False)
        footer = parquet.metadata
        found = Contents(parquet.schema_arrow.remove_metadata(), [], kind="parquet")
        check_names(found.schema.names, file.name)
        left = limits.unpacked_limit(file.size)
        first = rows = size = 0
        for number, group in enumerate(map(footer.row_group, range(footer.num_row_groups))):
            for position in range(group.num_columns):
                unpacked = _unpacked_size(stream, footer, number, position, left)
                if (left := left - unpacked) < 0:
                    raise limits.unpacks_too_far(file.name, file.size)
                size += max(unpacked, 8 * group.column(position).num_values)
            rows += group.num_rows
            if size >= base.BLOCK_SIZE or number + 1 == footer.num_row_groups:
                read = partial(_read, file, range(first, number + 1), rows, size)
                found.blocks.append(Block(rows, size, read, file))
                first, rows, size = number + 1, 0, 0
        chunks = map(footer.row_group(0).column, range(footer.num_columns)) if found.blocks else ()
        if figures := [chunk.path_in_schema for chunk in chunks if _has_figures(chunk)]:
            for batch in islice(parquet.iter_batches(_SAMPLE_ROWS, [0], figures), 1):
                found.notation.add_table(pa.table(batch))
    return found


def _has_figures(chunk: Any) -> bool:
    """Whether a column of text seems to hold dates or decimals, by its least and greatest cell."""
    is_text = chunk.physical_type == "BYTE_ARRAY" and chunk.is_stats_set
    ends = (chunk.statistics.min, chunk.statistics.max) if is_text else ()
    return any(type(end) is str and re.match(MAY_TELL, end) for end in ends)


def _unpacked_size(stream: Any, footer: Any, number: int, position: int, most: int) -> int:
    """Of one column in one row group. It stops counting once it is past `most`."""
    chunk, width = footer.row_group(number).column(position), footer.schema.column(position).length
    # A number counts as one byte, since a sparse table packs very well and is no risk.
    stated = max(chunk.total_uncompressed_size, chunk.num_values * max(1, width - _WIDEST_NUMBER))
    # The footer counts a text once, however many rows repeat it.
    is_delta = "DELTA_BYTE_ARRAY" in chunk.encodings
    repeats = chunk.physical_type == "BYTE_ARRAY" and (chunk.has_dictionary_page or is_delta)
    is_packed = chunk.total_compressed_size < _DICTIONARY_BYTES + 4 * chunk.num_values
    if not (repeats and is_packed and stated <= most and stated * chunk.num_values > _MOST_BYTES):
        return stated
    as_dictionary = None if is_delta else [chunk.path_in_schema]
    reader = pq.ParquetFile(stream, metadata=footer, read_dictionary=as_dictionary).reader
    rows, total = 64 if is_delta else _MOST_ROWS, 0
    for batch in reader.iter_batches(rows, [number], [position], use_threads=False):
        if (total := total + _text_bytes(batch.column(0))) > most:
            break
    return max(stated, total)


def _text_bytes(cells: pa.Array) -> int:
    if pa.types.is_dictionary(cells.type):
        return pc.sum(pc.binary_length(cells.dictionary).take(cells.indices)).as_py() or 0
    if pa.types.is_struct(cells.type):
        return sum(map(_text_bytes, cells.flatten()))
    return _text_bytes(cells.values) if pa.types.is_nested(cells.type) else cells.nbytes


def _read(file: InputFile, groups: range, num_rows: int, size: int) -> Iterator[pa.Table]:
    with file.open() as stream, _whole(file):
        # A small block comes in one request, and a large one as it is needed.
        is_small = size <= 4 * _MOST_BYTES
        parquet = pq.ParquetFile(
            stream,
            pre_buffer=is_small and isinstance(stream, pa.NativeFile),
            buffer_size=0 if is_small else 1 << 20,
        )
        rows = min(_MOST_ROWS, max(1, num_rows * _MOST_BYTES // max(1, size)))
        for batch in parquet.iter_batches(rows, groups):
            for name, column in zip(batch.column_names, batch.columns, strict=True):
                if limits.has_long_cell(column):
                    problem, mend = limits.long_cell_problem()
                    raise TellwhyError(f"{file.name}, column '{name}': {problem}. {mend}.")
            yield pa.table(batch)


@contextmanager
def _whole(file: InputFile) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        if "AWS Error" in str(error) or isinstance(error, PermissionError):
            raise
        raise TellwhyError(
            f"{file.name} is not a whole Parquet file ({error}). Copy or write it again."
        ) from None
