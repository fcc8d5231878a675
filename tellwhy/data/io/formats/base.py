"""What every format's reader offers."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Protocol, TypeVar

import pyarrow as pa

T = TypeVar("T")


class Reader(Protocol):
    schema: pa.Schema
    num_rows: int

    def batches(self, rows: int) -> Iterator[pa.Table]:
        """The rows in order, at most `rows` at a time."""


class TableReader:
    """Rows that are in memory already."""

    def __init__(self, table: pa.Table) -> None:
        self._table = table
        self.schema = table.schema
        self.num_rows: int = table.num_rows

    def batches(self, rows: int) -> Iterator[pa.Table]:
        for start in range(0, self.num_rows, rows):
            yield self._table.slice(start, rows)


def chunked(items: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(items)
    while chunk := list(islice(remaining, size)):
        yield chunk
