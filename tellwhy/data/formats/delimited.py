"""CSV and its relatives. Every cell stays the text that it is in the file."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

import pyarrow as pa

from tellwhy.data import limits
from tellwhy.data.formats import header
from tellwhy.data.formats.base import DECIMAL_HINT, chunked
from tellwhy.data.formats.text import TextFile, long_cell_problem
from tellwhy.data.options import ReadOptions
from tellwhy.data.rejects import Rejects
from tellwhy.errors import TellwhyError

_SEPARATORS = ",\t;|"
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)  # Excel's
_CHUNK = 4096  # rows held as Python objects at once

# Numbers whose mark cannot be a thousands separator, as that of 1,234 could.
_DECIMAL_MARKS = {
    b",": re.compile(r"[-+]?(\d+,(\d\d?|\d{4,})|(0|\d{4,}),\d+|\d{1,3}([. \xa0\u202f]\d{3})+,\d+)"),
    b".": re.compile(r"[-+]?(\d+\.(\d\d?|\d{4,})|(0|\d{4,})\.\d+|\d{1,3}(,\d{3})+\.\d+)"),
}


class DelimitedReader:
    def __init__(self, text: TextFile, options: ReadOptions, rejects: Rejects) -> None:
        self._text = text
        self._skipped_lines = (options.header_line or 1) - 1
        head = list(islice(self._lines(), header.SAMPLE_ROWS))
        declared = _SEPARATOR_LINE.fullmatch("".join(text.head(1)))
        if declared and not options.header_line:
            self._skipped_lines, head = 1, head[1:]
        self._separator = (
            options.separator or (declared and declared[1]) or _find_separator(head, text)
        )
        self._padded = False
        self._names = self._read_header(head, stated=options.header_line is not None)
        self._check_rows(rejects)

    def batches(self, rows: int) -> Iterator[pa.Table]:
        records = (cells for _, cells in self._rows(None))
        for chunk in chunked(records, min(rows, _CHUNK)):
            columns = list(zip(*chunk, strict=True))
            yield pa.table([columns[position] for position in self._kept], schema=self.schema)

    def _lines(self) -> Iterator[str]:
        return islice(self._text.lines(), self._skipped_lines, None)

    def _read_header(self, head: list[str], stated: bool) -> list[str]:
        """Finds the names, and moves past their line."""
        sample = _parse_leniently(head, self._separator)
        rows = [cells for _, cells in sample]
        index = 0 if stated and rows and header.count_filled(rows[0]) else header.find_header(rows)
        if stated and index != 0:
            raise TellwhyError(
                f"{self._text.name} has no column names on line {self._skipped_lines + 1}. "
                "Check --header-line."
            )
        if index is None:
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
            [(_, cells), *_] = _parse_leniently(head[start:end], self._separator, padded=True)
        return header.column_names(cells, f"{self._text.name}, line {line}", stated)

    def _check_rows(self, rejects: Rejects) -> None:
        unnamed = [position for position, name in enumerate(self._names) if not name]
        in_use: set[int] = set()
        marks: set[bytes] = set()
        self.num_rows = 0
        for chunk in chunked(self._rows(rejects), _CHUNK):
            in_use.update(i for i in unnamed if any(cells[i].strip() for _, cells in chunk))
            if not self.num_rows:
                marks = _decimal_marks(cells for _, cells in chunk[: header.SAMPLE_ROWS])
            self.num_rows += len(chunk)
        if self.num_rows:
            header.warn_of_totals(self._text.name, *chunk[-1])
        self._kept = header.name_columns(self._names, in_use)
        hints = {DECIMAL_HINT: marks.pop()} if len(marks) == 1 else None
        self.schema = pa.schema(dict.fromkeys(self._kept.values(), pa.string()), hints)

    def _rows(self, rejects: Rejects | None) -> Iterator[tuple[int, list[str]]]:
        """Each sound row with its line. Broken ones go to `rejects`, if it is given."""
        width = len(self._names)
        needed = max((i + 1 for i, name in enumerate(self._names) if name), default=0)
        for line, cells, raw in self._records():
            if isinstance(cells, csv.Error):
                problem = self._explain(cells)
            elif not (cells and cells[0].strip()) and not "".join(cells).strip():
                continue
            elif len(cells) == width:
                yield line, cells
                continue
            elif len(cells) >= needed and not "".join(cells[width:]).strip():
                yield line, (cells + [""] * width)[:width]
                continue
            else:
                problem = (
                    f"the row has {len(cells)} cell(s) and the header has {needed}",
                    f"Put quotes around cells that hold {self._separator!r}, "
                    "check --separator and --header-line",
                )
            if rejects:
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
                again += reversed(raw[1:])
                yield number, self._split_unquoted(raw[0]) or error, raw[:1]
                number += 1
                raw.clear()

    def _split_unquoted(self, line: str) -> list[str] | None:
        """The cells of a line whose quotes are part of its text, as in `"Jaws" is long`."""
        cells = line.rstrip("\r\n").split(self._separator)
        paired = all(cell.count('"') % 2 == 0 for cell in cells)
        fits = len(cells) == len(self._names) and len(line) <= limits.MAX_CELL_LENGTH
        return cells if fits and (paired or self._separator == "\t") else None

    @staticmethod
    def _explain(error: csv.Error) -> tuple[str, str]:
        if "field limit" in str(error):
            return long_cell_problem()[0], "Shorten it or close its quote"
        return "a quote is not closed", 'Close it, write a quote inside a cell as ""'


def _parse_leniently(
    lines: list[str], separator: str, padded: bool = False
) -> list[tuple[int, list[str]]]:
    """The records in some lines, each with the number of lines read by its end."""
    csv.field_size_limit(limits.MAX_LINE_LENGTH)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=padded)
    records = []
    try:
        for cells in reader:
            records.append((reader.line_num, cells))
    except csv.Error:
        pass  # the full pass names the row
    return records


def _find_separator(head: list[str], text: TextFile) -> str:
    """The separator that splits the header, and most rows into as many cells."""
    usual = "\t" if text.file.ending in (".tsv", ".txt") else ","

    def merit(separator: str) -> tuple[bool, float, int, bool]:
        rows = [cells for _, cells in _parse_leniently(head, separator, padded=True)]
        index = header.find_header(rows)
        if index is None or len(rows[index]) < 2:
            return False, 0, 0, separator == usual
        widths = Counter(len(cells) for cells in rows[index:] if header.count_filled(cells))
        share = widths[len(rows[index])] / sum(1 for cells in rows if header.count_filled(cells))
        return True, share, len(rows[index]), separator == usual

    return max(_SEPARATORS, key=merit)


def _decimal_marks(rows: Iterable[list[str]]) -> set[bytes]:
    cells = {cell.strip() for cells in rows for cell in cells}
    return {mark for mark, number in _DECIMAL_MARKS.items() if any(map(number.fullmatch, cells))}
