"""Parquet, a row group at a time. The footer gives the columns and the number of rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tellwhy.data.io import limits
from tellwhy.data.io.files import InputFile, resumed
from tellwhy.data.io.formats.base import Block, Contents
from tellwhy.data.io.formats.header import check_names
from tellwhy.errors import TellwhyError

_MOST_ROWS = 65536  # unpacked at once
_MOST_BYTES = 1 << 23
_DICTIONARY_BYTES = 1 << 21  # past which writers stop adding to a column's dictionary


def check_parquet(file: InputFile) -> Contents:
    with file.open() as stream, _whole(file):
        parquet = pq.ParquetFile(stream)
        footer, schema = parquet.metadata, parquet.schema_arrow.remove_metadata()
        check_names(schema.names, file.name)
        blocks: list[Block] = []
        left = limits.unpacked_limit(file.size)
        for number in range(footer.num_row_groups):
            group = footer.row_group(number)
            size = 0
            for chunk in map(group.column, range(group.num_columns)):
                unpacked = max(chunk.total_uncompressed_size, chunk.num_values)
                if unpacked <= left and _may_repeat_texts(chunk):
                    unpacked = max(unpacked, _measure(stream, footer, number, chunk, left))
                if (left := left - unpacked) < 0:
                    raise limits.unpacks_too_far(file.name, file.size)
                size += max(unpacked, 8 * chunk.num_values)
            blocks.append(RowGroup(file, number, group.num_rows, size))
    return Contents(schema, blocks, kind="parquet")


def _may_repeat_texts(chunk: Any) -> bool:
    """The footer counts a text once, however many rows repeat it."""
    repeats = chunk.has_dictionary_page or "DELTA_BYTE_ARRAY" in chunk.encodings
    is_small = chunk.total_compressed_size < _DICTIONARY_BYTES + 4 * chunk.num_values
    could_be_large = chunk.total_uncompressed_size * chunk.num_values > _MOST_BYTES
    return chunk.physical_type == "BYTE_ARRAY" and repeats and is_small and could_be_large


def _measure(stream: Any, footer: Any, number: int, chunk: Any, most: int) -> int:
    """The bytes of a column's texts, counted without unpacking its dictionary."""
    column, is_delta = chunk.path_in_schema, "DELTA_BYTE_ARRAY" in chunk.encodings
    parquet = pq.ParquetFile(
        stream, metadata=footer, read_dictionary=None if is_delta else [column]
    )
    total = 0
    for batch in parquet.reader.iter_batches(
        64 if is_delta else _MOST_ROWS, [number], [_position(footer, column)], use_threads=False
    ):
        if (total := total + _text_bytes(batch.column(0))) > most:
            break
    return total


def _position(footer: Any, column: str) -> int:
    return next(i for i in range(footer.num_columns) if footer.schema.column(i).path == column)


def _text_bytes(cells: pa.Array) -> int:
    if pa.types.is_dictionary(cells.type):
        return pc.sum(pc.binary_length(cells.dictionary).take(cells.indices)).as_py() or 0
    if pa.types.is_struct(cells.type):
        return sum(map(_text_bytes, cells.flatten()))
    return _text_bytes(cells.values) if pa.types.is_nested(cells.type) else cells.nbytes


@dataclass(frozen=True)
class RowGroup:
    file: InputFile
    number: int
    num_rows: int
    size: int

    def tables(self, start: int, stop: int) -> Iterator[pa.Table]:
        while start < stop:
            with (
                self.file.reading(),
                _whole(self.file),
                resumed(self, start, partial(_Rows, self)) as rows,
            ):
                table = rows.take(start, stop)
            for name, column in zip(table.column_names, table.columns, strict=True):
                if limits.has_long_cell(column):
                    problem, mend = limits.long_cell_problem()
                    raise TellwhyError(f"{self.file.name}, column '{name}': {problem}. {mend}.")
            start += len(table)
            yield table


class _Rows:
    """A cursor in a row group."""

    def __init__(self, group: RowGroup) -> None:
        self.position = 0
        self._num_rows = group.num_rows
        self._stream = group.file.stream()
        # A small group comes in one request, and a large one as it is needed.
        is_small = group.size <= 4 * _MOST_BYTES
        parquet = pq.ParquetFile(
            self._stream,
            pre_buffer=is_small and isinstance(self._stream, pa.NativeFile),
            buffer_size=0 if is_small else 1 << 20,
        )
        rows = min(_MOST_ROWS, max(1, group.num_rows * _MOST_BYTES // max(1, group.size)))
        self._batches = parquet.iter_batches(rows, [group.number])
        self._held = pa.record_batch({})

    @property
    def is_spent(self) -> bool:
        return self.position >= self._num_rows

    def close(self) -> None:
        self._stream.close()

    def take(self, start: int, stop: int) -> pa.Table:
        """One or more rows from `start`, and none from `stop` on."""
        while start >= self.position + len(self._held):
            self.position += len(self._held)
            if (batch := next(self._batches, None)) is None:
                raise pa.ArrowInvalid("rows are missing")
            self._held = batch
        taken = self._held.slice(start - self.position, stop - start)
        self._held = self._held.slice(start - self.position + len(taken))
        self.position = start + len(taken)
        return pa.Table.from_batches([taken])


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
