"""Results to a file or folder, whole or not at all."""

import logging
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs

from tellwhy.data.io import encoders, sheets
from tellwhy.data.io.columns import conform, is_numeric
from tellwhy.data.io.figures import Figures
from tellwhy.data.io.formats.hints import DECIMAL_HINT
from tellwhy.data.io.guarding import guarded, note_input, note_output
from tellwhy.data.io.reading import Source
from tellwhy.data.storage.places import Place
from tellwhy.data.storage.staging import staged, writing_to
from tellwhy.errors import TellwhyError

logger = logging.getLogger(__name__)

ROWS_PER_PART = 1_000_000

_ENDINGS = (".csv", ".jsonl", ".parquet", ".xlsx")
_MARKER = "_SUCCESS"
_MARKER_TEXT = b"tellwhy\n"  # other programs' markers are empty, so their folders are safe
_SENDING = ".tellwhy-sending"  # marks the parts of a job that was killed while it sent them
_PART = re.compile(r"part-\d+\.parquet")
_REQUESTS_AT_ONCE = 32
_ROWS_TO_JUDGE_BY = 10_000


@dataclass(frozen=True)
class Destination:
    """An output that has been checked. It pickles, so that workers can prepare its parts."""

    name: str
    place: Place
    ending: str  # "" for a folder of Parquet files
    escape_formulas: bool

    @property
    def is_text(self) -> bool:
        return self.ending in (".csv", ".jsonl")

    def encode(self, table: pa.Table, first_row: int) -> bytes:
        """Rows as a part for `publish` if this is a folder, or else for `Output.write_encoded`."""
        if self.ending == ".jsonl":
            return encoders.json_lines(table)
        if self.ending == ".csv":
            names = encoders.csv_header(table.column_names, self.escape_formulas)
            return names * (not first_row) + encoders.csv_lines(table, self.escape_formulas)
        table, sink = table.replace_schema_metadata(), pa.BufferOutputStream()
        if self.ending:
            with pa.ipc.new_stream(sink, table.schema) as writer:
                writer.write_table(table)
        else:
            pq.write_table(_with_row_ids(table, first_row), sink)
        return sink.getvalue().to_pybytes()

    def publish(self, parts: Sequence[Place]) -> None:
        """Makes the folder of parts that lie on its disk or store, without reading them.

        They stay where they are too, so that a job that is killed meanwhile has lost nothing.
        """
        names = [_part_name(number, len(parts)) for number in range(len(parts))]
        with writing_to(self.name):
            if not self.place.is_local:
                copies = [part.link_to for part in parts]
                self._replace_in_store(dict(zip(names, copies, strict=True)))
                return
            with staged(Path(self.place.path)) as draft:
                draft.mkdir()
                for part, name in zip(parts, names, strict=True):
                    part.link_to(Place.at(draft) / name)
                (draft / _MARKER).write_bytes(_MARKER_TEXT)

    def _replace_in_store(self, parts: Mapping[str, Callable[[Place], None]]) -> None:
        """Object stores cannot rename, so the marker leaves first and arrives last."""
        store, marker = self.place.filesystem, self.place / _MARKER
        (self.place / _SENDING).write(_MARKER_TEXT)
        marker.remove()
        old = [item.path for item in self.place.children() if _PART.fullmatch(item.name)]
        with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as threads:
            list(threads.map(store.delete_file, old))
            list(threads.map(lambda name: parts[name](self.place / name), parts))
        marker.write(_MARKER_TEXT)
        (self.place / _SENDING).remove()


class Output:
    """Takes tables with the same columns, in the order of the input's rows."""

    def __init__(self, destination: Destination, path: Path, inputs: Source) -> None:
        self.num_rows = 0
        self.choices: Mapping[str, list[str]] = {}  # for columns of a sheet that is to be filled in
        self._figures = _figures_in(inputs) if destination.ending == ".xlsx" else {}
        self.destination = destination
        self._path = path
        self._schema: pa.Schema | None = None
        self._writer: Any = None
        self._parts = 0

    def write(self, table: pa.Table) -> None:
        if self._schema is None:
            self._schema = table.schema.remove_metadata()
        elif not table:
            return
        table = conform(table, self._schema)
        if self.destination.is_text:
            is_first = self._writer is None
            self.write_encoded(self.destination.encode(table, int(not is_first)), len(table))
            return
        if not self.destination.ending:
            table = _with_row_ids(table, self.num_rows)
        with writing_to(self.destination.name):
            self._table_writer(table).write_table(table)
        self.num_rows += len(table)

    def write_encoded(self, content: bytes, num_rows: int) -> None:
        """Adds what `Destination.encode` made to a single file."""
        if not self.destination.is_text:
            self.write(pa.ipc.open_stream(content).read_all())
            return
        with writing_to(self.destination.name):
            self._writer = self._writer or self._path.open("wb")
            self._writer.write(content)
        self.num_rows += num_rows

    def _table_writer(self, first: pa.Table) -> Any:
        ending = self.destination.ending
        if not ending and (not self._parts or self.num_rows >= self._parts * ROWS_PER_PART):
            self._close()
            self._path.mkdir(exist_ok=True)
            self._writer = _parquet_writer(self._path / _part_name(self._parts), first)
            self._parts += 1
        elif self._writer is None and ending == ".xlsx":
            name = self.destination.name
            self._writer = sheets.SheetWriter(name, self._path, first.column_names, self._figures)
            if self.choices:
                self._writer.make_fillable(first, self.choices)
        elif self._writer is None:
            self._writer = _parquet_writer(self._path, first)
        return self._writer

    def _close(self) -> None:
        if self._writer is not None:
            with writing_to(self.destination.name):
                self._writer.close()


def _parquet_writer(path: Path, first: pa.Table) -> pq.ParquetWriter:
    """A dictionary of mostly distinct values saves no space, and takes much of the time."""
    start = first.slice(0, _ROWS_TO_JUDGE_BY)
    repeating = [
        field.name
        for field, cells in zip(start.schema, start.columns, strict=True)
        if not is_numeric(field.type) or len(cells.unique()) <= len(cells) / 2
    ]
    is_flat = not any(map(pa.types.is_nested, first.schema.types))  # nested ones go by their paths
    return pq.ParquetWriter(path, first.schema, use_dictionary=repeating if is_flat else True)


def _figures_in(inputs: Source) -> dict[str, Figures]:
    if not (untyped := inputs.untyped_columns):
        return {}
    figures = Figures((inputs.schema.metadata or {}).get(DECIMAL_HINT, b".").decode())
    return dict.fromkeys(figures.columns_among(untyped, inputs.batches()), figures)


def check_output(
    path: str | Path, *, inputs: Source, escape_formulas: bool = True, every_row: bool = True
) -> Destination:
    """Makes every refusal before any work. `every_row` is whether all the inputs' rows go there.

    The ending picks the format; with none, `path` becomes a folder of Parquet files.
    """
    name, place = str(path), Place.at(path)
    address = name if place.is_local else name.partition("?")[0]
    ending = "" if address.endswith("/") else PurePosixPath(address).suffix.casefold()
    if ending and ending not in _ENDINGS:
        raise TellwhyError(
            f"Cannot write {name}: end the output in {', '.join(_ENDINGS)}, "
            "or give no ending for a folder of Parquet files."
        )
    with guarded():
        for file in inputs.files:
            note_input(file.place, file.name)
        note_output("--output", path, replaces_folder=not ending)
    with writing_to(name):
        _check_replaceable(name, place, bool(ending))
    if ending == ".xlsx" and every_row:
        sheets.check_fit(name, inputs.num_rows, inputs.batches())
    return Destination(name, place, ending, escape_formulas)


@contextmanager
def open_output(
    path: str | Path, *, inputs: Source, escape_formulas: bool = True, every_row: bool = True
) -> Iterator[Output]:
    destination = check_output(
        path, inputs=inputs, escape_formulas=escape_formulas, every_row=every_row
    )
    place = destination.place
    with ExitStack() as stack:
        draft = stack.enter_context(
            staged(Path(place.path)) if place.is_local else _uploaded(destination)
        )
        output = Output(destination, draft, inputs)
        stack.callback(output._close)
        yield output
        if output._writer is None:
            output.write(inputs.schema.empty_table())
        if not destination.ending and place.is_local:
            with writing_to(destination.name):
                (draft / _MARKER).write_bytes(_MARKER_TEXT)


def append_columns(table: pa.Table, new: Mapping[str, pa.Array | pa.ChunkedArray]) -> pa.Table:
    """Adds columns. One whose name the table has already takes the prefix `tellwhy_`."""
    inputs = set(table.column_names)
    renamed = []
    for wanted, column in new.items():
        name = wanted
        while name in inputs or (name != wanted and name in new):
            name = f"tellwhy_{name}"
        if name != wanted:
            renamed.append((wanted, name))
        table = table.append_column(name, column)
    if renamed:
        _warn_of_clashes(tuple(renamed), frozenset(inputs))
    return table


@cache  # every batch of a job has the same columns, so it is warned of once
def _warn_of_clashes(renamed: Sequence[tuple[str, str]], columns: frozenset[str]) -> None:
    logger.warning(
        "The input already has %s; that stays as it is, and the new values are in %s.",
        ", ".join(f"'{wanted}'" for wanted, _ in renamed),
        ", ".join(f"'{name}'" for _, name in renamed),
    )


def _with_row_ids(table: pa.Table, first_row: int) -> pa.Table:
    ids = np.arange(first_row, first_row + len(table), dtype=np.int64)
    return append_columns(table, {"row_id": pa.array(ids)})


def _part_name(number: int, count: int = 0) -> str:
    return f"part-{number:0{max(5, len(str(count)))}}.parquet"


def _check_replaceable(name: str, place: Place, is_file: bool) -> None:
    kind = place.filesystem.get_file_info(place.path).type
    if kind == fs.FileType.NotFound or (is_file and kind == fs.FileType.File):
        return
    if is_file or kind != fs.FileType.Directory:
        wanted = "an ordinary file" if is_file else "a folder"
        raise TellwhyError(f"{name} exists and is not {wanted}. Choose another output path.")
    every_name = [item.name for item in place.children()]
    names = [item for item in every_name if not item.startswith(".")]
    if not names:
        return
    if all(_PART.fullmatch(item) or item == _MARKER for item in names):
        if _MARKER not in names and _SENDING in every_name:
            return
        if _MARKER in names and (place / _MARKER).read() == _MARKER_TEXT:
            return
    raise TellwhyError(
        f"{name} is a folder that holds other files than an earlier output's. "
        "Choose a new folder, or end the output in .csv, .jsonl, .parquet or .xlsx."
    )


@contextmanager
def _uploaded(destination: Destination) -> Iterator[Path]:
    """The output is finished on a disk, and then sent."""

    def send(local: Path, remote: Place) -> None:
        fs.copy_files(str(local), remote.path, destination_filesystem=remote.filesystem)

    with tempfile.TemporaryDirectory(prefix="tellwhy-") as scratch:
        draft = Path(scratch) / "new"
        yield draft
        with writing_to(destination.name):
            if destination.ending:
                send(draft, destination.place)
            else:
                parts = {part.name: partial(send, part) for part in draft.iterdir()}
                destination._replace_in_store(parts)
