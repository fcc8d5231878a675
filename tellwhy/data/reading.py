"""The one reader behind every command: any input to Arrow tables with one schema."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa

from tellwhy.data.columns import common_type, conform, find_column
from tellwhy.data.formats.base import Reader, TableReader
from tellwhy.data.formats.delimited import DelimitedReader
from tellwhy.data.formats.header import check_names
from tellwhy.data.formats.hints import DAYFIRST_HINT, DECIMAL_HINT, stated_hints
from tellwhy.data.formats.json_rows import open_json
from tellwhy.data.formats.parquet import ParquetReader
from tellwhy.data.formats.text import LinesReader, TextFile, open_text
from tellwhy.data.formats.workbook import read_workbook
from tellwhy.data.locating import TABLE_ENDINGS, TEXT_ENDING, InputFile, find_files
from tellwhy.data.options import ReadOptions
from tellwhy.data.rejects import Rejects
from tellwhy.errors import TellwhyError

__all__ = ["DAYFIRST_HINT", "DECIMAL_HINT", "ReadOptions", "Source", "find_column", "open_source"]

logger = logging.getLogger(__name__)

_OLD_OFFICE = b"\xd0\xcf\x11\xe0"


class Source:
    """Rows that can be streamed any number of times."""

    def __init__(
        self,
        name: str,
        readers: Sequence[Reader],
        files: Sequence[InputFile] = (),
        options: ReadOptions | None = None,
    ) -> None:
        self.name = name
        self.files = list(files)
        self.num_rows = sum(reader.num_rows for reader in readers)
        self._readers = [reader for reader in readers if reader.num_rows] or list(readers)
        types: dict[str, pa.DataType] = {}
        self._names = [_add_columns(reader.schema, types) for reader in self._readers]
        check_names(list(types), name)
        self.schema = pa.schema(types, _hints(self._readers, options or ReadOptions()) or None)

    @classmethod
    def from_table(
        cls, table: pa.Table, name: str = "the rows", options: ReadOptions | None = None
    ) -> "Source":
        check_names(table.column_names, name)
        return cls(name, [TableReader(table)], options=options)

    def batches(self, rows: int = 65536) -> Iterator[pa.Table]:
        """The rows in order. Every batch but the last has `rows` of them."""
        pending: list[pa.Table] = []
        held = 0
        for reader, names in zip(self._readers, self._names, strict=True):
            for table in reader.batches(rows):
                pending.append(self._conform(table.rename_columns(names)))
                held += len(table)
                if held >= rows:
                    joined = pa.concat_tables(pending)
                    yield joined.slice(0, rows).combine_chunks()
                    held -= rows
                    pending = [joined.slice(rows)] if held else []
        if held:
            yield pa.concat_tables(pending).combine_chunks()

    def table(self) -> pa.Table:
        return pa.concat_tables(list(self.batches()) or [self.schema.empty_table()])

    def _conform(self, table: pa.Table) -> pa.Table:
        try:
            return conform(table, self.schema)
        except pa.ArrowException as error:
            raise TellwhyError(
                f"The files of {self.name} give a column types that cannot be joined without "
                f"loss ({error}). Save it with one type in all of them."
            ) from None


def open_source(source: str | Path, options: ReadOptions | None = None) -> Source:
    """Opens a file, folder, glob or URI, and checks its rows before any work is spent on them."""
    options = options or ReadOptions()
    files = find_files(source)
    rejects_path = None if options.rejects is None else Path(options.rejects).expanduser()
    if rejects_path and any(rejects_path.resolve() == Path(f.path).resolve() for f in files):
        raise TellwhyError(f"--rejects {rejects_path} is one of the inputs. Give another path.")
    rejects = Rejects(rejects_path)
    readers = [_open_file(file, options, rejects) for file in files]
    rejects.save()
    opened = Source(str(source), readers, files, options)
    if not opened.num_rows:
        if rejects.count:
            raise TellwhyError(f"{source} has no rows but broken ones. See {rejects_path}.")
        raise TellwhyError(f"{source} is empty: it has no rows. Give a file with data in it.")
    filled = [file for file, reader in zip(files, readers, strict=True) if reader.num_rows]
    for file, names in zip(filled, opened._names, strict=True):
        if len(names) < len(opened.schema):
            lacking = next(name for name in opened.schema.names if name not in names)
            logger.warning(
                "%s lacks the column '%s', which other files of %s have. It is left empty there.",
                file.name,
                lacking,
                source,
            )
            break
    return opened


def _open_file(file: InputFile, options: ReadOptions, rejects: Rejects) -> Reader:
    """What a file starts with counts for more than its ending."""
    with file.open() as stream:
        start = stream.read(8)
    if start.startswith(b"PAR1\x15") or (start and file.ending in (".parquet", ".pq")):
        return ParquetReader(file)
    if start.startswith(b"PK\x03\x04"):
        return read_workbook(file, options)
    if start.startswith(_OLD_OFFICE):
        raise TellwhyError(
            f"{file.name} is an old or password-protected Office file. "
            "Save it as .xlsx without a password, or as CSV."
        )
    text = open_text(file, options.encoding)
    opening = "".join(text.read(100).split())
    if file.ending in TABLE_ENDINGS and opening.startswith("```"):
        raise TellwhyError(
            f"{file.name} starts with a Markdown code fence. Delete the lines that hold ```."
        )
    if file.ending in (".json", ".jsonl", ".ndjson"):
        return open_json(text, rejects)
    if file.ending not in TABLE_ENDINGS and opening.startswith(('{"', '[{"')):
        return open_json(text, rejects)
    is_table = options.separator or options.header_line
    if file.ending == TEXT_ENDING and not is_table and not _is_tabbed(text):
        return LinesReader(text, rejects)
    return DelimitedReader(text, options, rejects)


def _is_tabbed(text: TextFile) -> bool:
    """Excel's "Text" and "Unicode Text" are tab-separated tables that end in .txt."""
    tabs = [line.lstrip().count("\t") for line in text.head(20) if line.strip()]
    return len(tabs) > 1 and tabs[0] > 0 and tabs.count(tabs[0]) > 0.7 * len(tabs)


def _add_columns(schema: pa.Schema, types: dict[str, pa.DataType]) -> list[str]:
    """Widens `types` to hold a file's columns, and gives the names that they go by there."""
    own = set(schema.names)
    unclaimed = [name for name in types if name not in own]
    names = []
    for field in schema:
        name = field.name
        if name not in types and (match := find_column(unclaimed, name)):
            unclaimed.remove(name := match)
        types[name] = common_type(types.get(name, field.type), field.type)
        names.append(name)
    return names


def _hints(readers: Sequence[Reader], options: ReadOptions) -> dict[bytes, bytes]:
    """How to take numbers and dates, where an option says so or the files agree."""
    metadata = [reader.schema.metadata or {} for reader in readers]
    agreed = {}
    for key in (DECIMAL_HINT, DAYFIRST_HINT):
        found = {hints[key] for hints in metadata if key in hints}
        if len(found) == 1:
            agreed[key] = found.pop()
    return agreed | stated_hints(options)
