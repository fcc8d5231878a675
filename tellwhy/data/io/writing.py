"""Results to a file or folder, whole or not at all."""

import logging
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path, PurePosixPath
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs

from tellwhy.data.io import encoders
from tellwhy.data.io.columns import conform
from tellwhy.data.io.locating import resolve
from tellwhy.data.io.reading import Source
from tellwhy.data.storage.staging import staged, writing_to
from tellwhy.errors import TellwhyError

logger = logging.getLogger(__name__)

ROWS_PER_PART = 1_000_000

_ENDINGS = (".csv", ".jsonl", ".parquet")
_MARKER = "_SUCCESS"
_MARKER_TEXT = b"tellwhy\n"  # other programs' markers are empty, so their folders are safe
_PART = re.compile(r"part-\d+\.parquet")


class Output:
    """Takes tables with the same columns, in the order of the input's rows."""

    def __init__(self, name: str, path: Path, ending: str, escape_formulas: bool) -> None:
        self.num_rows = 0
        self._name = name
        self._path = path
        self._ending = ending
        self._escape_formulas = escape_formulas
        self._schema: pa.Schema | None = None
        self._file: BinaryIO | None = None
        self._parquet: pq.ParquetWriter | None = None
        self._parts = 0

    def write(self, table: pa.Table) -> None:
        if not self._ending:
            ids = np.arange(self.num_rows, self.num_rows + len(table), dtype=np.int64)
            table = append_columns(table, {"row_id": pa.array(ids)})
        if self._schema is None:
            self._schema = table.schema.remove_metadata()
        table = conform(table, self._schema)
        with writing_to(self._name):
            if self._ending in (".csv", ".jsonl"):
                self._write_text(table)
            else:
                self._write_parquet(table)
        self.num_rows += len(table)

    def _write_text(self, table: pa.Table) -> None:
        is_csv = self._ending == ".csv"
        if self._file is None:
            self._file = self._path.open("wb")
            if is_csv:
                self._file.write(encoders.csv_header(table.column_names, self._escape_formulas))
        if is_csv:
            self._file.write(encoders.csv_lines(table, self._escape_formulas))
        else:
            self._file.write(encoders.json_lines(table))

    def _write_parquet(self, table: pa.Table) -> None:
        if not self._ending and self.num_rows >= self._parts * ROWS_PER_PART:
            self._close()
            self._path.mkdir(exist_ok=True)
            part = self._path / f"part-{self._parts:05}.parquet"
            self._parquet = pq.ParquetWriter(part, table.schema)
            self._parts += 1
        elif self._parquet is None:
            self._parquet = pq.ParquetWriter(self._path, table.schema)
        self._parquet.write_table(table)

    def _close(self) -> None:
        with writing_to(self._name):
            for writer in (self._file, self._parquet):
                if writer is not None:
                    writer.close()


@contextmanager
def open_output(
    path: str | Path, *, inputs: Source, escape_formulas: bool = True
) -> Iterator[Output]:
    """The ending picks the format; with none, `path` becomes a folder of Parquet files."""
    name = str(path)
    filesystem, location = resolve(path)
    ending = "" if name.endswith("/") else PurePosixPath(name).suffix.casefold()
    if ending and ending not in _ENDINGS:
        raise TellwhyError(
            f"Cannot write {name}: end the output in {', '.join(_ENDINGS)}, "
            "or give no ending for a folder of Parquet files."
        )
    with writing_to(name):
        _check_destination(name, filesystem, location, bool(ending), inputs)
    is_local = isinstance(filesystem, fs.LocalFileSystem)
    with ExitStack() as stack:
        draft = stack.enter_context(
            staged(Path(location)) if is_local else _uploaded(name, filesystem, location)
        )
        output = Output(name, draft, ending, escape_formulas)
        stack.callback(output._close)
        yield output
        if not draft.exists():
            output.write(inputs.schema.empty_table())
        if not ending:
            with writing_to(name):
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


def _check_destination(
    name: str, filesystem: fs.FileSystem, location: str, is_file: bool, inputs: Source
) -> None:
    real: Callable[[str], Path] = Path
    if isinstance(filesystem, fs.LocalFileSystem):
        real = lambda path: Path(path).resolve()  # noqa: E731
    for file in inputs.files:
        same_store = file.filesystem.type_name == filesystem.type_name
        if same_store and real(file.path).is_relative_to(location):
            raise TellwhyError(
                f"Writing {name} would overwrite the input {file.name}. Choose another output path."
            )
    kind = filesystem.get_file_info(location).type
    if kind == fs.FileType.NotFound or (is_file and kind == fs.FileType.File):
        return
    if is_file or kind != fs.FileType.Directory:
        wanted = "an ordinary file" if is_file else "a folder"
        raise TellwhyError(f"{name} exists and is not {wanted}. Choose another output path.")
    items = filesystem.get_file_info(fs.FileSelector(location))
    names = [item.base_name for item in items if not item.base_name.startswith(".")]
    if names and not _is_earlier_output(filesystem, location, names):
        raise TellwhyError(
            f"{name} is a folder that holds other files than an earlier output's. "
            "Choose a new folder, or end the output in .csv, .jsonl or .parquet."
        )


def _is_earlier_output(filesystem: fs.FileSystem, folder: str, names: list[str]) -> bool:
    if _MARKER not in names or not all(_PART.fullmatch(n) or n == _MARKER for n in names):
        return False
    with filesystem.open_input_stream(f"{folder}/{_MARKER}") as marker:
        return marker.read(100) == _MARKER_TEXT


@contextmanager
def _uploaded(name: str, filesystem: fs.FileSystem, location: str) -> Iterator[Path]:
    """Object stores cannot rename, so the output is finished on disk and the marker sent last."""
    with tempfile.TemporaryDirectory(prefix="tellwhy-") as scratch:
        draft = Path(scratch) / "new"
        yield draft
        with writing_to(name):
            copies = {draft: location}
            if draft.is_dir():
                filesystem.create_dir(location)
                for old in filesystem.get_file_info(fs.FileSelector(location)):
                    if old.base_name == _MARKER or _PART.fullmatch(old.base_name):
                        filesystem.delete_file(old.path)
                parts = sorted(draft.iterdir(), key=lambda part: part.name == _MARKER)
                copies = {part: f"{location}/{part.name}" for part in parts}
            for local, remote in copies.items():
                fs.copy_files(str(local), remote, destination_filesystem=filesystem)
