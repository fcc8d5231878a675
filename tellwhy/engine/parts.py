"""Parts: the files in which a job keeps its results, each for a run of the input's rows."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Protocol

import pyarrow as pa

from tellwhy.data.storage.places import Place

_RECORD = ".json"
_READERS = 32  # storage answers slowly, but to many at once


class Readable(Protocol):
    """A piece of a source, a part that an earlier job wrote, or rows in memory."""

    @property
    def num_rows(self) -> int: ...

    def read(self) -> pa.Table: ...


@dataclass(frozen=True)
class HeldRows:
    table: pa.Table

    @property
    def num_rows(self) -> int:
        return self.table.num_rows

    def read(self) -> pa.Table:
        return self.table


@dataclass(frozen=True)
class Part:
    place: Place
    num_rows: int
    summary: Any = None  # JSON

    def read(self) -> pa.Table:
        return from_bytes(self.place.read(final=True))


def to_bytes(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


def from_bytes(content: bytes) -> pa.Table:
    return pa.ipc.open_stream(content).read_all()


def write_part(table: pa.Table, place: Place) -> Part:
    place.write(to_bytes(table))
    return Part(place, table.num_rows)


def keep(place: Place, content: bytes, num_rows: int, summary: Any) -> Part:
    """Write a part and then its record, by which a resumed job knows that it is whole."""
    place.write(content)
    record = {"bytes": len(content), "rows": num_rows, "summary": summary}
    (place.parent / f"{place.name}{_RECORD}").write_json(record)
    return Part(place, num_rows, summary)


def kept_in(folder: Place) -> dict[str, Part]:
    """The whole parts, by name. It lists the folder once, and reads only the records."""
    sizes = folder.sizes()

    def whole(name: str) -> Part | None:
        try:
            record = (folder / f"{name}{_RECORD}").read_json()
        except (FileNotFoundError, ValueError):
            return None
        is_whole = record["bytes"] == sizes[name]
        return Part(folder / name, record["rows"], record["summary"]) if is_whole else None

    with ThreadPoolExecutor(_READERS) as readers:
        parts = readers.map(whole, [name for name in sizes if f"{name}{_RECORD}" in sizes])
        return {part.place.name: part for part in parts if part}
