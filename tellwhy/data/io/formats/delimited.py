"""CSV and its relatives. Every cell stays the text that it is in the file."""

import csv
import re
from collections.abc import Iterator
from itertools import islice, pairwise

import pyarrow as pa
import pyarrow.csv

from tellwhy.data.io import limits
from tellwhy.data.io.formats import header, hints
from tellwhy.data.io.formats.base import TableReader, chunked
from tellwhy.data.io.formats.separators import NO_SEPARATOR, find_separator, parse_leniently
from tellwhy.data.io.formats.text import TextFile, long_cell_problem
from tellwhy.data.io.options import ReadOptions
from tellwhy.data.io.rejects import Rejects
from tellwhy.errors import TellwhyError

_QUOTED = re.compile(r'\s*"((?:[^"]|"")*)"\s*')
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)  # Excel's
_CHUNK = 4096  # rows held as Python objects at once


class DelimitedReader:
    def __init__(self, text: TextFile, options: ReadOptions, rejects: Rejects) -> None:
        self._text = text
        self._skipped_lines = (options.header_line or 1) - 1
        head = list(islice(self._lines(), header.SAMPLE_ROWS))
        declared = _SEPARATOR_LINE.fullmatch("".join(text.head(1)))
        if declared and not options.header_line:
            self._skipped_lines, head = 1, head[1:]
        stated = options.separator or (declared and declared[1])
        self._separator = stated or find_separator(head)
        self._padded = False
        self._names = self._read_header(head, stated=options.header_line is not None)
        self._is_plain = self._separator.isascii() and not self._padded
        self._chunk_starts: list[int] = []  # the line on which each chunk of rows starts
        self._check_rows(rejects, options)

    def batches(self, rows: int) -> Iterator[pa.Table]:
        for table in self._parse_with_arrow() if self._is_plain else self._parse_with_python():
            yield from TableReader(table).batches(rows)

    def _parse_with_python(self) -> Iterator[pa.Table]:
        for chunk in chunked((cells for _, cells in self._rows(None)), _CHUNK):
            columns = list(zip(*chunk, strict=True))
            yield pa.table([columns[position] for position in self._kept], schema=self.schema)

    def _parse_with_arrow(self) -> Iterator[pa.Table]:
        """Several times as fast, for a file in which the check found nothing to mend."""
        lines = self._lines()
        names = [str(position) for position in range(len(self._names))]
        sizes = [end - start for start, end in pairwise(self._chunk_starts)]
        for size in (*sizes, None):
            content = "".join(islice(lines, size)).encode()
            table = pyarrow.csv.read_csv(
                pa.BufferReader(content),
                pyarrow.csv.ReadOptions(column_names=names, block_size=len(content) + 1),
                pyarrow.csv.ParseOptions(delimiter=self._separator, newlines_in_values=True),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
            yield pa.table([table[position] for position in self._kept], schema=self.schema)

    def _lines(self) -> Iterator[str]:
        return islice(self._text.lines(), self._skipped_lines, None)

    def _read_header(self, head: list[str], stated: bool) -> list[str]:
        """Finds the names, and moves past their line."""
        sample = parse_leniently(head, self._separator)
        rows = [cells for _, cells in sample]
        index = 0 if stated and rows and header.count_filled(rows[0]) else header.find_header(rows)
        if stated and index != 0:
            raise TellwhyError(
                f"{self._text.name} has no column names on line {self._skipped_lines + 1}. "
                "Check --header-line."
            )
        if index is None:
            if len("".join(head)) > limits.MAX_CELL_LENGTH:
                raise TellwhyError(
                    f"{self._text.name}: the header has a quote that is not closed, or a name of "
                    f"over {limits.MAX_CELL_LENGTH:,} characters. Mend it, or give --header-line."
                )
            return []
        start, end = sample[index - 1][0] if index else 0, sample[index][0]
        line = self._skipped_lines + start + 1
        if any(map(header.count_filled, rows[:index])):
            header.warn_of_preamble(self._text.name, line)
        self._skipped_lines += end
        cells = rows[index]
        self._padded = len(cells) > 1 and all(cell.startswith(" ") for cell in cells[1:] if cell)
        self._padded = self._padded or self._separator == " "
        if self._padded:
            [(_, cells), *_] = parse_leniently(head[start:end], self._separator, padded=True)
        return header.column_names(cells, f"{self._text.name}, line {line}", stated)

    def _check_rows(self, rejects: Rejects, options: ReadOptions) -> None:
        unnamed = [position for position, name in enumerate(self._names) if not name]
        in_use: set[int] = set()
        sample = []
        self.num_rows = 0
        for line, cells in self._rows(rejects):
            if self.num_rows % _CHUNK == 0:
                self._chunk_starts.append(line if self.num_rows else self._skipped_lines + 1)
            if self.num_rows < hints.SAMPLE_ROWS:
                sample.append((line, cells))
            if unnamed:
                in_use.update(position for position in unnamed if cells[position].strip())
            self.num_rows += 1
        if sample:
            header.warn_of_units(self._text.name, sample[0][0], [cells for _, cells in sample[:5]])
            header.warn_of_totals(self._text.name, line, cells)
        sampled = [cell for _, cells in sample for cell in cells]
        found = hints.find_hints(sampled) | hints.stated_hints(options)
        if self._separator == ";" and hints.DECIMAL_HINT not in found:
            found |= hints.guess_decimal(sampled, self._text.name)
        self._kept = header.name_columns(self._names, in_use)
        self.schema = pa.schema(dict.fromkeys(self._kept.values(), pa.string()), found)

    def _rows(self, rejects: Rejects | None) -> Iterator[tuple[int, list[str]]]:
        """Each sound row with its line. Broken ones go to `rejects`, if it is given."""
        width = len(self._names)
        needed = max((i + 1 for i, name in enumerate(self._names) if name), default=0)
        problem: tuple[str, str] | None
        for line, cells, raw in self._records():
            if isinstance(cells, csv.Error):
                problem = self._explain(cells)
            elif len(cells) == width and cells and (cells[0].strip() or "".join(cells).strip()):
                yield line, cells
                continue
            elif not cells:
                continue
            elif not "".join(cells).strip():
                problem = None
            elif len(cells) >= needed and not "".join(cells[width:]).strip():
                problem = None
                yield line, (cells + [""] * width)[:width]
            else:
                problem = (
                    f"the row has {len(cells)} cell(s) and the header has {needed}",
                    f"Put quotes around cells that hold {self._separator!r}, "
                    "check --separator and --header-line",
                )
            self._is_plain = False
            if problem and rejects:
                rejects.add(self._text.name, line, *problem, "".join(raw).rstrip("\r\n"))

    def _records(self) -> Iterator[tuple[int, list[str] | csv.Error, list[str]]]:
        """Each record's first line, its cells or what stopped them, and its lines as written."""
        lines = self._lines()
        again: list[str] = []
        raw: list[str] = []

        def feed() -> Iterator[str]:
            while line := again.pop() if again else next(lines, ""):
                raw.append(line)
                yield line

        csv.field_size_limit(limits.MAX_CELL_LENGTH)
        number = self._skipped_lines + 1
        while True:
            reader = csv.reader(
                feed(), delimiter=self._separator, skipinitialspace=self._padded, strict=True
            )
            try:
                for cells in reader:
                    yield number, cells, raw
                    number += len(raw)
                    raw.clear()
                return
            except csv.Error as error:
                # An open quote swallows the rows below it: only its own line is broken.
                self._is_plain = False
                again += reversed(raw[1:])
                yield number, self._split_unquoted(raw[0]) or error, raw[:1]
                number += 1
                raw.clear()

    def _split_unquoted(self, line: str) -> list[str] | None:
        """The cells of a line whose quotes are part of its text, as in `"Jaws" is long`."""
        cells = line.rstrip("\r\n").split(self._separator)
        paired = all(cell.count('"') % 2 == 0 for cell in cells)
        fits = len(cells) == len(self._names) and len(line) <= limits.MAX_CELL_LENGTH
        if not fits or not (paired or self._separator in ("\t", NO_SEPARATOR)):
            return None
        return [m[1].replace('""', '"') if (m := _QUOTED.fullmatch(c)) else c for c in cells]

    @staticmethod
    def _explain(error: csv.Error) -> tuple[str, str]:
        if "field limit" in str(error):
            return long_cell_problem()[0], "Shorten it or close its quote"
        return "a quote is not closed", 'Close it, write a quote inside a cell as ""'
