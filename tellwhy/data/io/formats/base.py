"""What checking a file gives, whatever its format."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Self
from uuid import UUID, uuid4

import pyarrow as pa

from tellwhy.data.io.files import InputFile
from tellwhy.data.io.formats.hints import Notation
from tellwhy.data.io.rejects import BrokenRow

BLOCK_SIZE = 1 << 21  # bytes or characters

# A warning's template and values. Workers hand theirs to the driver, which logs them.
Note = tuple[Any, ...]


@dataclass(frozen=True)
class Block:
    """Rows that any process can read without reading those before them."""

    num_rows: int
    size: int  # about how many bytes they take in memory
    rows: pa.Table | Callable[[], Iterable[pa.Table]]
    file: InputFile | None = None
    key: UUID = field(default_factory=uuid4)  # the same after pickling

    @classmethod
    def of(cls, table: pa.Table) -> Self:
        return cls(len(table), table.nbytes, table)


@dataclass
class Contents:
    """One file, checked."""

    schema: pa.Schema
    blocks: list[Block]
    notation: Notation = field(default_factory=Notation)
    notes: list[Note] = field(default_factory=list)
    broken: list[BrokenRow] = field(default_factory=list)
    kind: str = ""  # the format, or the separator of a table in text

    @property
    def is_delimited(self) -> bool:
        return len(self.kind) == 1

    @property
    def num_rows(self) -> int:
        return sum(block.num_rows for block in self.blocks)
