"""A text file, cut into blocks of whole lines that can be found again."""

import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any, NamedTuple, Self, TextIO

import pyarrow as pa

from tellwhy.data.io import limits
from tellwhy.data.io.decoding import find_encoding
from tellwhy.data.io.files import InputFile
from tellwhy.data.io.formats import base
from tellwhy.data.io.formats.base import Block, Contents, Note
from tellwhy.data.io.rejects import BrokenRow
from tellwhy.errors import TellwhyError

_HEAD_SIZE = 1 << 16
_BYTE_ORDER_MARKS = re.compile("(?<![^\r\n])\ufeff+")  # files that were joined have several


@dataclass(frozen=True)
class TextFile:
    file: InputFile
    encoding: str

    @classmethod
    def of(cls, file: InputFile, encoding: str | None, notes: list[Note]) -> Self:
        if encoding:
            return cls(file, encoding)
        with file.open() as stream:
            encoding, guess = find_encoding(stream)
        if guess:
            template = "%s %s. If that is wrong, name its encoding, as in --encoding windows-1250."
            notes.append((template, file.name, guess))
        return cls(file, encoding)

    @property
    def name(self) -> str:
        return self.file.name

    @contextmanager
    def open(self, newline: str | None = "") -> Iterator[TextIO]:
        """Bytes that are not text become surrogates, so that `cleaned` can name their line."""
        with self.file.open() as stream:
            try:
                yield io.TextIOWrapper(stream, self.encoding, "surrogateescape", newline)
            except UnicodeError:
                raise self._not_text(self.name) from None

    def head(self, lines: int) -> list[str]:
        """At least that many lines, if the file has them."""
        with self.open() as stream:
            start = stream.read(_HEAD_SIZE)
            start += "".join(islice(_lines(stream), max(2, lines + 1 - count_lines(start))))
        return split_lines(self.cleaned(start))

    def read(self, characters: int) -> str:
        with self.open(newline=None) as stream:
            return self.cleaned(stream.read(characters))

    def cleaned(self, text: str, first_line: int = 1) -> str:
        try:
            text.encode()
        except UnicodeEncodeError as error:
            line = first_line + count_lines(text[: error.start + 1]) - 1
            raise self._not_text(f"{self.name}, line {line}") from None
        return _BYTE_ORDER_MARKS.sub("", text) if "\ufeff" in text else text

    def _not_text(self, place: str) -> TellwhyError:
        return TellwhyError(
            f"{place} is not text in {self.encoding}. Save the file as UTF-8, Parquet or .xlsx, "
            "or name its encoding, as in --encoding windows-1251 or --encoding shift-jis."
        )


@dataclass
class Lines:
    """A block's text, and what its parser found."""

    text: str
    first: int = 1  # the number of its first line
    following: Iterator[str] = field(default_factory=lambda: iter(()))
    is_regular: bool = False  # whether the check found that Arrow can be trusted with them
    num_rows: int = 0
    overrun: int = 0  # how many of the following lines its last row took
    broken: list[BrokenRow] = field(default_factory=list)


Parse = Callable[[Lines], pa.Table]


class _Extent(NamedTuple):
    position: int  # from the stream's `tell`
    gap: int  # in characters, from there to the block
    length: int
    num_rows: int
    is_regular: bool


class Scan:
    """One pass over a file. The caller parses each `Lines`, and sets its number of rows."""

    def __init__(self, text: TextFile, stops_if_broken: bool, skip: int = 0) -> None:
        self._text, self._stops_if_broken, self._skip = text, stops_if_broken, skip
        self._broken: list[BrokenRow] = []
        self._extents: list[_Extent] = []

    def __iter__(self) -> Iterator[Lines]:
        with self._text.open() as stream:
            number = 1 + sum(1 for _ in islice(_lines(stream), self._skip))
            position, gap, unused = stream.tell(), 0, ""
            while text := unused + stream.read(base.BLOCK_SIZE) + next(_lines(stream), ""):
                end, count = stream.tell(), count_lines(text)
                ahead: list[str] = []
                following = self._look_ahead(stream, number + count, ahead)
                yield (lines := Lines(self._checked(text, number), number, following))
                used, unused = "".join(ahead[: lines.overrun]), "".join(ahead[lines.overrun :])
                length = len(text) + len(used)
                self._extents.append(
                    _Extent(position, gap, length, lines.num_rows, lines.is_regular)
                )
                self._broken += lines.broken
                if self._broken and self._stops_if_broken:
                    return
                position, gap, number = end, len(used), number + count + lines.overrun

    def contents(self, schema: pa.Schema, parse: Parse, **found: Any) -> Contents:
        """A gzipped file can only be read from its start, so it is one block."""
        file, extents, blocks = self._text.file, self._extents if schema else [], []
        for group in [extents] if file.gzipped and extents else [[each] for each in extents]:
            rows, size = sum(each.num_rows for each in group), sum(each.length for each in group)
            blocks.append(Block(rows, size, partial(_read, self._text, parse, group), file))
        return Contents(schema, blocks, broken=self._broken, **found)

    def _look_ahead(self, stream: TextIO, first: int, seen: list[str]) -> Iterator[str]:
        for number, line in enumerate(_lines(stream), first):
            seen.append(line)
            yield self._checked(line, number)

    def _checked(self, text: str, first: int) -> str:
        longest = limits.MAX_LINE_LENGTH
        for number, line in enumerate(split_lines(text) if len(text) > longest else (), first):
            if len(line) > longest:
                raise TellwhyError(
                    f"{self._text.name}, line {number} is over the limit of {longest:,} "
                    "characters. Put each row on a line of its own."
                )
        return self._text.cleaned(text, first)


def _read(text: TextFile, parse: Parse, extents: Sequence[_Extent]) -> Iterator[pa.Table]:
    with text.open() as stream:
        stream.seek(extents[0].position)
        stream.read(extents[0].gap)
        for extent in extents:
            yield parse(
                Lines(text.cleaned(stream.read(extent.length)), is_regular=extent.is_regular)
            )


def _lines(stream: TextIO) -> Iterator[str]:
    return iter(partial(stream.readline, limits.MAX_LINE_LENGTH + 1), "")


def split_lines(text: str) -> list[str]:
    """Each line with its line end, whichever system wrote it."""
    return io.StringIO(text, newline="").readlines()


def count_lines(text: str) -> int:
    ends = text.count("\n") + (text.count("\r") - text.count("\r\n") if "\r" in text else 0)
    return ends + (text[-1:] not in "\r\n")
