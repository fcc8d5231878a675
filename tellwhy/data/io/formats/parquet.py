"""Parquet. Its footer gives the columns and the number of rows, so opening reads no more."""

from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tellwhy.data.io import limits
from tellwhy.data.io.formats.header import check_names
from tellwhy.data.io.formats.text import long_cell_problem, unpacks_too_far
from tellwhy.data.io.locating import InputFile
from tellwhy.errors import TellwhyError

_CHUNK = 8192  # rows unpacked before their cells are checked


class ParquetReader:
    def __init__(self, file: InputFile) -> None:
        self._file = file
        with self._open() as parquet:
            footer = parquet.metadata
            self.schema = parquet.schema_arrow.remove_metadata()
        self.num_rows: int = footer.num_rows
        check_names(self.schema.names, file.name)
        unpacked = sum(footer.row_group(i).total_byte_size for i in range(footer.num_row_groups))
        if unpacked > limits.unpacked_limit(file.size):
            raise unpacks_too_far(file)

    def batches(self, rows: int) -> Iterator[pa.Table]:
        with self._open() as parquet:
            for batch in parquet.iter_batches(min(rows, _CHUNK)):
                self._check_cells(batch)
                yield pa.Table.from_batches([batch])

    def _check_cells(self, batch: pa.RecordBatch) -> None:
        for name, column in zip(batch.schema.names, batch.columns, strict=True):
            is_text = pa.types.is_string(column.type) or pa.types.is_large_string(column.type)
            if is_text and (pc.max(pc.utf8_length(column)).as_py() or 0) > limits.MAX_CELL_LENGTH:
                problem, mend = long_cell_problem()
                raise TellwhyError(f"{self._file.name}, column '{name}': {problem}. {mend}.")

    @contextmanager
    def _open(self) -> Iterator[pq.ParquetFile]:
        with self._file.open() as stream:
            try:
                yield pq.ParquetFile(stream, pre_buffer=False)
            except (pa.ArrowException, OSError) as error:
                raise TellwhyError(
                    f"{self._file.name} is not a whole Parquet file ({error}). "
                    "Copy or write it again."
                ) from None
