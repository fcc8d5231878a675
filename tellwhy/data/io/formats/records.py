"""Lines of CSV to cells.

Arrow parses lines that are in order. It lets a stray quote swallow rows, and cannot pad a short
row or say on which line a broken one is, so other lines go to Python's csv module.
"""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial, reduce

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from tellwhy.data.io import limits
from tellwhy.data.io.formats.separators import NO_SEPARATOR
from tellwhy.data.io.formats.text import Lines, split_lines
from tellwhy.data.io.rejects import BrokenRow

_QUOTED = re.compile(r'\s*"((?:[^"]|"")*)"\s*')
_STRAY_QUOTE = "a quote is not closed in its cell", 'Quote the whole cell, write its own " as ""'
_IF_VALID = "If the cell truly holds lines that look like rows, save the file as .xlsx or Parquet"

_Row = list[str] | tuple[str, str]  # its cells, or else the problem and its mend


@dataclass(frozen=True)
class Dialect:
    separator: str
    padded: bool  # whether spaces follow each separator
    names: tuple[str, ...]  # "" for a column without one

    @property
    def _schema(self) -> pa.Schema:
        return pa.schema({str(position): pa.string() for position in range(len(self.names))})

    def parse(self, lines: Lines) -> pa.Table:
        """The rows that begin in `lines` and are not blank, with their positions for names."""
        table = self._parse_with_arrow(lines.text.encode(), lines.is_regular)
        lines.is_regular = bool(table)
        table = table or self._parse_with_python(lines)
        if not table or pc.all(is_filled(table[0])).as_py():
            return table
        return table.filter(reduce(pc.or_, map(is_filled, table.columns)))

    def _parse_with_arrow(self, content: bytes, is_regular: bool) -> pa.Table | None:
        if self.padded or not self.separator.isascii() or not self.names:
            return None
        mark = rf"\x{ord(self.separator):02x}"
        cell = rf'(?:"(?:[^"]|"")*"|[^"{mark}\r\n][^{mark}\r\n]*|)'
        well_quoted = rf"^(?:{cell}[{mark}\r\n])*{cell}$"
        checks_quotes = not is_regular and b'"' in content
        if checks_quotes and not pc.match_substring_regex(content, well_quoted).as_py():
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
            if limits.has_long_cell(column) or (checks_quotes and self._may_hold_rows(column)):
                return None
        return table

    def _may_hold_rows(self, column: pa.ChunkedArray) -> bool:
        """A cell that swallowed a line end holds at least a row's worth of separators."""
        cells = column.filter(pc.match_substring_regex(column, r"[\r\n]"))
        if not cells or len(self.names) == 1:
            return False
        counts = pc.count_substring(cells, self.separator)
        if self._is_punctuation:
            counts = pc.subtract(counts, pc.count_substring(cells, f"{self.separator} "))
        return pc.max(counts).as_py() >= len(self.names) - 1

    @property
    def _is_punctuation(self) -> bool:
        """Whether the separator, with a space after it, is likelier to be part of a sentence."""
        return self.separator in ",;" and not self.padded

    def _parse_with_python(self, lines: Lines) -> pa.Table:
        pending = split_lines(lines.text)[::-1]
        number, end = lines.first, lines.first + len(pending)
        rows: list[list[str]] = []
        raw: list[str] = []  # the lines of one record, as written

        def feed() -> Iterator[str]:
            while line := pending.pop() if pending else next(lines.following, ""):
                raw.append(line)
                yield line

        csv.field_size_limit(limits.MAX_CELL_LENGTH)
        read = partial(csv.reader, delimiter=self.separator, skipinitialspace=self.padded)
        reader = read(feed(), strict=True)
        while number < end:
            raw.clear()
            try:
                row = self._fit(next(reader))
            except csv.Error as error:
                # An open quote swallows the rows below it: only its own line is broken.
                pending += reversed(raw[1:])
                del raw[1:]
                row, reader = self._unquoted(raw[0]) or _explain(error), read(feed(), strict=True)
            if len(raw) > 1 and self._look_like_rows(raw):
                row = _STRAY_QUOTE[0], f"{_STRAY_QUOTE[1]}. {_IF_VALID}"
            if isinstance(row, list):
                rows.append(row)
            else:
                lines.broken.append(BrokenRow.of(number, row, "".join(raw)))
            number += len(raw)
        lines.overrun = number - end
        columns = list(zip(*rows, strict=True)) or [()] * len(self.names)
        return pa.table(columns, schema=self._schema)

    def _fit(self, cells: list[str]) -> _Row:
        """The cells at the header's width, if that loses nothing."""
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

    def _look_like_rows(self, lines: list[str]) -> bool:
        """Whether most lines of one record would be rows of their own without its quotes."""
        mark = re.escape(self.separator) + r"(?!\s)" * self._is_punctuation
        rows = [re.split(mark, line) for line in lines if line.strip()]
        width = len(self.names)
        filled = (
            [cell.strip() for cell in row if cell.strip()] for row in rows if len(row) == width
        )
        whole = sum(len(cells) > 1 and '"' not in cells for cells in filled)
        if whole <= max(1, len(rows) / 2) or max(map(len, rows)) > width:
            return False
        # Two lines may be an address, unless they have their numbers in the same columns.
        shapes = {tuple(not re.search(r"[^\W\d]", cell) for cell in row) for row in rows}
        return len(rows) > 2 or len(shapes) == 1

    def _unquoted(self, line: str) -> list[str] | None:
        """Tabbed files and single columns seldom quote, so there `"Jaws" is long` is a cell."""
        cells = line.rstrip("\r\n").split(self.separator)
        fits = len(cells) == len(self.names) and len(line) <= limits.MAX_CELL_LENGTH
        if not fits or self.separator not in ("\t", NO_SEPARATOR):
            return None
        return [m[1].replace('""', '"') if (m := _QUOTED.fullmatch(c)) else c for c in cells]


def is_filled(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.not_equal(pc.utf8_trim_whitespace(column), "")


def _explain(error: csv.Error) -> tuple[str, str]:
    if "field limit" in str(error):
        return limits.long_cell_problem()[0], "Shorten it or close its quote"
    return _STRAY_QUOTE
