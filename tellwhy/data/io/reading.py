"""The one reader behind every command: any input to Arrow tables with one schema."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

import pyarrow as pa

from tellwhy.data.io.columns import common_type, conform, find_column
from tellwhy.data.io.formats.base import Reader, TableReader
from tellwhy.data.io.formats.delimited import DelimitedReader
from tellwhy.data.io.formats.documents import DocumentsReader
from tellwhy.data.io.formats.header import check_names
from tellwhy.data.io.formats.hints import DAYFIRST_HINT, DECIMAL_HINT, stated_hints
from tellwhy.data.io.formats.json_rows import open_json
from tellwhy.data.io.formats.parquet import ParquetReader
from tellwhy.data.io.formats.text import LinesReader, TextFile, open_text
from tellwhy.data.io.formats.workbook import read_workbook
from tellwhy.data.io.locating import TABLE_ENDINGS, TEXT_ENDING, InputFile, find_files
from tellwhy.data.io.options import ReadOptions
from tellwhy.data.io.rejects import Rejects
from tellwhy.errors import TellwhyError

logger = logging.getLogger(__name__)

_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_LINES_OF_A_DOCUMENT = 200  # files that are longer, on average, are lists of texts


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
    return open_sources([str(source)], options or ReadOptions())[str(source)]


def open_sources(locations: Iterable[str | None], options: ReadOptions) -> dict[str, Source]:
    """The inputs of one run, each once. Their broken rows go to one file."""
    sources = [location for location in dict.fromkeys(locations) if location is not None]
    found = [find_files(source, bool(options.whole_files)) for source in sources]
    path = None if options.rejects is None else Path(options.rejects).expanduser()
    if path and any(path.resolve() == Path(file.path).resolve() for file in chain(*found)):
        raise TellwhyError(f"--rejects {path} is one of the inputs. Give another path.")
    rejects = Rejects(path)
    readers = [_open_files(files, options, rejects) for files in found]
    rejects.save()
    opened = {}
    for source, files, own in zip(sources, found, readers, strict=True):
        opened[source] = rows = Source(source, own, files, options)
        if not rows.num_rows and rejects.count:
            raise TellwhyError(f"{source} has no rows but broken ones. See {path}.")
        if not rows.num_rows:
            raise TellwhyError(f"{source} is empty: it has no rows. Give a file with data in it.")
        if len(own) > 1:
            _warn_of_unlike_files(rows, own)
    return opened


def _warn_of_unlike_files(source: Source, readers: Sequence[Reader]) -> None:
    filled = [file for file, reader in zip(source.files, readers, strict=True) if reader.num_rows]
    for file, names in zip(filled, source._names, strict=True):
        if lacking := [name for name in source.schema.names if name not in names]:
            logger.warning(
                "%s lacks the column '%s', which other files of %s have. It is left empty there.",
                file.name,
                lacking[0],
                source.name,
            )
            return


def _open_files(files: list[InputFile], options: ReadOptions, rejects: Rejects) -> list[Reader]:
    if options.whole_files and not any(file.ending in TABLE_ENDINGS for file in files):
        return [DocumentsReader(files, options.encoding, rejects)]
    readers = [_open_file(file, options, rejects) for file in files]
    lines = [reader.num_rows for reader in readers if isinstance(reader, LinesReader)]
    if len(lines) > 2 and len(lines) < sum(lines) < _LINES_OF_A_DOCUMENT * len(lines):
        logger.warning(
            "Each line of the %d text files is read as a row. If each file is one text, "
            "give --whole-files.",
            len(lines),
        )
    return readers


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
