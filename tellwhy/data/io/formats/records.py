"""Lines of CSV to cells.

Arrow parses lines that are in order. It lets a stray quote swallow rows, and cannot pad a short
row or say on which line a broken one is, so other lines go to Python's csv module.
"""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from tellwhy.data.io import limits
from tellwhy.data.io.formats.separators import NO_SEPARATOR
from tellwhy.data.io.formats.text import split_lines
from tellwhy.data.io.rejects import MAX_KEPT_LENGTH, BrokenRow

_QUOTED = re.compile(r'\s*"((?:[^"]|"")*)"\s*')


class Parsed(NamedTuple):
    table: pa.Table  # its columns are named by their positions
    broken: list[BrokenRow]
    # Quotes that run over lines like whole rows: the line, how many, and whether they were split.
    swallowed: list[tuple[int, int, bool]]
    lines_ahead: int


@dataclass(frozen=True)
class Dialect:
    separator: str
    padded: bool  # whether spaces follow each separator
    names: tuple[str, ...]  # "" for a column without one

    @property
    def _schema(self) -> pa.Schema:
        return pa.schema({str(position): pa.string() for position in range(len(self.names))})

    def parse(self, lines: str, ahead: Iterator[str]) -> Parsed:
        """The rows that begin in `lines`. The last of them may run on into `ahead`."""
        table = self._parse_with_arrow(lines.encode())
        parsed = Parsed(table, [], [], 0) if table else self._parse_with_python(lines, ahead)
        return parsed._replace(table=_without_blank_rows(parsed.table))

    def _parse_with_arrow(self, content: bytes) -> pa.Table | None:
        if self.padded or not self.separator.isascii() or not self.names:
            return None
        mark = rf"\x{ord(self.separator):02x}"
        cell = rf'(?:"(?:[^"]|"")*"|[^"{mark}\r\n][^{mark}\r\n]*|)'
        has_quotes = b'"' in content
        whole = pa.array([content], pa.binary())
        if has_quotes and not _any_match(whole, rf"^(?:{cell}[{mark}\r\n])*{cell}$"):
            return None
        schema = self._schema
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(content),
                pyarrow.csv.ReadOptions(
                    use_threads=False, block_size=len(content) + 1, column_names=schema.names
                ),
                pyarrow.csv.ParseOptions(delimiter=self.separator, newlines_in_values=True),
                pyarrow.csv.ConvertOptions(column_types=schema, check_utf8=False),
            )
        except pa.ArrowException:
            return None
        for column in table.columns:
            if limits.has_long_cell(column) or (has_quotes and self._may_hold_rows(column)):
                return None
        return table

    def _may_hold_rows(self, column: pa.ChunkedArray) -> bool:
        """A cell that swallowed a line end holds at least a row's worth of separators."""
        if not (cells := column.filter(pc.match_substring_regex(column, r"[\r\n]"))):
            return False
        counts = pc.count_substring(cells, self.separator)
        if self._is_punctuation:
            counts = pc.subtract(counts, pc.count_substring(cells, f"{self.separator} "))
        return pc.max(counts).as_py() >= len(self.names) - 1

    @property
    def _is_punctuation(self) -> bool:
        """Whether the separator, with a space after it, is likelier to be part of a sentence."""
        return self.separator in ",;" and not self.padded

    def _parse_with_python(self, lines: str, ahead: Iterator[str]) -> Parsed:
        split = split_lines(lines)
        rows: list[list[str]] = []
        broken, swallowed, end = [], [], len(split)
        for line, cells, raw in self._records(split, ahead):
            end = max(end, line + len(raw) - 1)
            if len(raw) > 1 and self._look_like_rows(raw):
                # Programs that write tabs seldom quote, so there the rows are the likelier.
                apart = [self._split_unquoted(each) for each in raw if each.strip()]
                swallowed.append(
                    (line, len(raw), is_split := self.separator == "\t" and all(apart))
                )
                if is_split:
                    rows += filter(None, apart)
                    continue
            row = _explain(cells) if isinstance(cells, csv.Error) else self._fit(cells)
            if isinstance(row, list):
                rows.append(row)
            else:
                broken.append(BrokenRow(line, *row, "".join(raw).rstrip("\r\n")[:MAX_KEPT_LENGTH]))
        columns = list(zip(*rows, strict=True)) or [()] * len(self.names)
        return Parsed(pa.table(columns, schema=self._schema), broken, swallowed, end - len(split))

    def _fit(self, cells: list[str]) -> list[str] | tuple[str, str]:
        """The cells at the header's width, if that loses nothing; else the problem and its mend."""
        width = len(self.names)
        if len(cells) == width:
            return cells
        needed = max((i + 1 for i, name in enumerate(self.names) if name), default=0)
        if not "".join(cells[width if len(cells) >= needed else 0 :]).strip():
            return (cells + [""] * width)[:width]
        return (
            f"the row has {len(cells)} cell(s) and the header has {needed}",
            f"Put quotes around cells that hold {self.separator!r}, "
            "check --separator and --header-line",
        )

    def _records(
        self, lines: list[str], ahead: Iterator[str]
    ) -> Iterator[tuple[int, list[str] | csv.Error, list[str]]]:
        """Each record's first line, its cells or what stopped them, and its lines as written."""
        count, pending = len(lines), lines[::-1]
        raw: list[str] = []

        def feed() -> Iterator[str]:
            while line := pending.pop() if pending else next(ahead, ""):
                raw.append(line)
                yield line

        csv.field_size_limit(limits.MAX_CELL_LENGTH)
        number = 1
        while number <= count:
            reader = csv.reader(
                feed(), delimiter=self.separator, skipinitialspace=self.padded, strict=True
            )
            try:
                while number <= count:
                    yield number, next(reader), raw
                    number += len(raw)
                    raw.clear()
            except csv.Error as error:
                # An open quote swallows the rows below it: only its own line is broken.
                pending += reversed(raw[1:])
                yield number, self._split_unquoted(raw[0]) or error, raw[:1]
                number += 1
                raw.clear()

    def _look_like_rows(self, lines: list[str]) -> bool:
        """Whether most lines of one record would be rows of their own without its quotes."""
        mark = re.escape(self.separator) + "(?! )" * self._is_punctuation
        widths = [len(re.findall(mark, line)) + 1 for line in lines if line.strip()]
        return widths.count(len(self.names)) > max(1, len(widths) / 2)

    def _split_unquoted(self, line: str) -> list[str] | None:
        """The cells of a line whose quotes are part of its text, as in `"Jaws" is long`."""
        cells = line.rstrip("\r\n").split(self.separator)
        paired = all(cell.count('"') % 2 == 0 for cell in cells)
        fits = len(cells) == len(self.names) and len(line) <= limits.MAX_CELL_LENGTH
        if not fits or not (paired or self.separator in ("\t", NO_SEPARATOR)):
            return None
        return [m[1].replace('""', '"') if (m := _QUOTED.fullmatch(c)) else c for c in cells]


def _any_match(cells: pa.Array, pattern: str) -> bool:
    return pc.any(pc.match_substring_regex(cells, pattern)).as_py()


def _without_blank_rows(table: pa.Table) -> pa.Table:
    def is_filled(column: pa.ChunkedArray) -> pa.ChunkedArray:
        return pc.not_equal(pc.utf8_trim_whitespace(column), "")

    if not table or pc.all(is_filled(table[0])).as_py():
        return table
    return table.filter(reduce(pc.or_, map(is_filled, table.columns)))


def _explain(error: csv.Error) -> tuple[str, str]:
    if "field limit" in str(error):
        return limits.long_cell_problem()[0], "Shorten it or close its quote"
    return "a quote is not closed", 'Close it, write a quote inside a cell as ""'
