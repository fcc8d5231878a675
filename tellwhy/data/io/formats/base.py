"""What checking a file gives, whatever its format."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from tellwhy.data.io.formats.hints import Evidence
from tellwhy.data.io.rejects import BrokenRow

# A warning's template and values. Workers hand theirs to the driver, which logs them.
Note = tuple[Any, ...]


class Block(Protocol):
    """Rows of one file that any process can read without reading those before them."""

    @property
    def num_rows(self) -> int: ...

    @property
    def size(self) -> int:
        """About how many bytes its rows take in memory."""

    def tables(self, start: int, stop: int) -> Iterator[pa.Table]:
        """Those of its rows, in order."""


@dataclass
class Contents:
    """One file, checked."""

    schema: pa.Schema
    blocks: list[Block]
    evidence: Evidence = field(default_factory=Evidence)
    notes: list[Note] = field(default_factory=list)
    broken: list[BrokenRow] = field(default_factory=list)
    kind: str = ""  # the separator of a table in text, or "lines" for one text a line

    @property
    def num_rows(self) -> int:
        return sum(block.num_rows for block in self.blocks)


@dataclass(frozen=True)
class TableBlock:
    """Rows that are in memory already."""

    table: pa.Table

    @property
    def num_rows(self) -> int:
        return self.table.num_rows

    @property
    def size(self) -> int:
        return self.table.nbytes

    def tables(self, start: int, stop: int) -> Iterator[pa.Table]:
        yield self.table.slice(start, stop - start)

    def copy(self, start: int, stop: int) -> "TableBlock":
        """Pickling a slice would take the whole table along."""
        return TableBlock(self.table.take(np.arange(start, stop)))
