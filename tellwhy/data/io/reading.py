"""The one reader behind every command: any input to Arrow tables with one schema."""

import hashlib
import os
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property
from itertools import accumulate
from pathlib import Path

import pyarrow as pa

from tellwhy.data.io import checking
from tellwhy.data.io.columns import common_type, find_column
from tellwhy.data.io.conventions import NamedFile, agree
from tellwhy.data.io.files import InputFile
from tellwhy.data.io.formats.base import Block, Contents
from tellwhy.data.io.formats.header import check_names
from tellwhy.data.io.guarding import guarded, note_input, note_output
from tellwhy.data.io.locating import find_files
from tellwhy.data.io.options import ReadOptions
from tellwhy.data.io.pieces import MAX_BYTES, Piece, Slice, cut
from tellwhy.data.io.rejects import Rejects
from tellwhy.errors import TellwhyError

LARGE_BYTES = 1 << 22  # a larger input is not checked on opening, so that workers can do it


class Source:
    """Rows that can be streamed any number of times."""

    def __init__(
        self, name: str, files: Sequence[InputFile], options: ReadOptions, rejects: Rejects
    ) -> None:
        self.name = name
        self.files = list(files)
        self._options = options
        self._rejects = rejects
        self._whole: Piece | None = None
        self._typed: set[str] = set()

    @classmethod
    def from_table(
        cls, table: pa.Table, name: str = "the rows", options: ReadOptions | None = None
    ) -> "Source":
        check_names(table.column_names, name)
        source = cls(name, [], options or _NO_OPTIONS, Rejects(None))
        source._whole = source._join([(name, Contents(table.schema, [Block.of(table)]))])
        return source

    @property
    def is_checked(self) -> bool:
        return self._whole is not None

    def check(self, run: checking.Run = checking.run_here) -> Piece:
        """Finds each file's layout, rows, types and broken rows, once, and gives all the rows.

        Only the jobs that go to `run` read the files. Whatever needs the result calls this.
        """
        if self._whole is None:
            checked = checking.check_files(self.files, self._options, self._rejects, run)
            checking.log_notes(note for contents in checked for note in contents.notes)
            self._rejects.save()
            names = [file.name for file in self.files]
            whole = self._join(list(zip(names, checked, strict=True)))
            if not whole.num_rows and any(contents.broken for contents in checked):
                raise TellwhyError(
                    f"{self.name} has no rows but broken ones. See {self._rejects.path}."
                )
            if not whole.num_rows:
                raise TellwhyError(
                    f"{self.name} is empty: it has no rows. Give a file with data in it."
                )
            self._whole = whole
        return self._whole

    @property
    def schema(self) -> pa.Schema:
        return self.check().schema

    @property
    def num_rows(self) -> int:
        return self._starts[-1]

    @property
    def size(self) -> int:
        """In bytes, as stored."""
        return sum(file.size for file in self.files)

    @property
    def untyped_columns(self) -> list[str]:
        """Those from CSV files alone, whose text may stand for numbers written in one way."""
        whole = self.check()
        rewritten = {name for part in whole.slices for name, _, _ in part.rewrites}
        return [name for name in whole.schema.names if name not in self._typed | rewritten]

    def fingerprint(self) -> str | None:
        """Of the files' names within their folder, their sizes and times, and the read options."""
        if not self.files:
            return None
        folder = os.path.commonpath([file.place.parent.path for file in self.files])
        files = [(file.path[len(folder) :], file.size, file.modified) for file in self.files]
        options = self._options.model_dump(exclude={"rejects"}, exclude_none=True)
        return hashlib.sha256(repr([files, options]).encode()).hexdigest()

    def check_unchanged(self) -> None:
        with ThreadPoolExecutor(16) as threads:
            list(threads.map(InputFile.check_unchanged, self.files))

    def batches(self, rows: int = 65536, max_bytes: int | None = MAX_BYTES) -> Iterator[pa.Table]:
        """The rows in order. Every batch but the last has `rows`, or is cut at `max_bytes`."""
        return self.check().batches(rows, max_bytes)

    def table(self) -> pa.Table:
        return pa.concat_tables(list(self.batches()) or [self.schema.empty_table()])

    def pieces(self, rows: int) -> list[Piece]:
        """In order, each of at most `rows` rows and about MAX_BYTES."""
        whole, pieces, first_row = self.check(), [], 0
        for slices in cut(whole.slices, rows):
            pieces.append(replace(whole, first_row=first_row, slices=slices))
            first_row += pieces[-1].num_rows
        return pieces

    def piece(self, start: int, stop: int) -> Piece:
        """Exactly those rows."""
        whole, starts = self.check(), self._starts
        low, high = bisect_right(starts, start) - 1, bisect_left(starts, stop)
        slices = tuple(
            replace(part, start=max(0, start - first), stop=min(len(part), stop - first))
            for first, part in zip(starts[low:high], whole.slices[low:high], strict=False)
        )
        return replace(whole, first_row=start, slices=slices)

    @cached_property
    def _starts(self) -> list[int]:
        return list(accumulate(map(len, self.check().slices), initial=0))

    def _join(self, checked: list[tuple[str, Contents]]) -> Piece:
        """Gives the files one set of columns and one way to write numbers and dates."""
        types: dict[str, pa.DataType] = {}
        files = [
            NamedFile(name, contents, _add_columns(contents.schema, types))
            for name, contents in [item for item in checked if item[1].num_rows] or checked
        ]
        check_names(list(types), self.name)
        self._typed = {n for file in files if not file.contents.is_delimited for n in file.columns}
        hints, rewrites, notes = agree(files, pa.schema(types), self._options)
        if not self.files:  # rows that came from a source keep its hints
            hints = _hints_in(checked[0][1].schema) | hints
        template = "%s lacks the column '%s', which other files of %s have. It is left empty there."
        for file in files:
            if len(file.columns) < len(types) and file.contents.num_rows:
                lacking = next(name for name in types if name not in file.columns)
                notes.append((template, file.name, lacking, self.name))
        checking.log_notes(notes)
        slices = tuple(
            Slice(block, 0, block.num_rows, file.columns, own)
            for file, own in zip(files, rewrites, strict=True)
            for block in file.contents.blocks
            if block.num_rows
        )
        return Piece(0, slices, pa.schema(types, hints or None), self.name)


_NO_OPTIONS = ReadOptions()


def open_source(source: str | Path, options: ReadOptions | None = None) -> Source:
    """Opens a file, folder, glob or URI."""
    return open_sources([str(source)], options or _NO_OPTIONS)[str(source)]


def open_sources(locations: Iterable[str | None], options: ReadOptions) -> dict[str, Source]:
    """The inputs of one run, each once. Their broken rows go to one file."""
    rejects = Rejects(None if options.rejects is None else Path(options.rejects).expanduser())
    sources = {
        name: Source(name, find_files(name, bool(options.whole_files)), options, rejects)
        for name in dict.fromkeys(locations)
        if name is not None
    }
    with guarded():
        if rejects.path:
            note_output("--rejects", rejects.path)
        for file in (file for source in sources.values() for file in source.files):
            note_input(file.place, file.name)
    for source in sources.values():
        if source.size <= LARGE_BYTES:
            source.check()
    return sources


def _hints_in(schema: pa.Schema) -> dict[bytes, bytes]:
    return {k: v for k, v in (schema.metadata or {}).items() if k.startswith(b"tellwhy.")}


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
