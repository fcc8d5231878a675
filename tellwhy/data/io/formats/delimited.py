"""CSV and its relatives. Every cell stays the text that it is in the file."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import pyarrow as pa
import pyarrow.compute as pc

from tellwhy.data.io import limits
from tellwhy.data.io.formats import header
from tellwhy.data.io.formats.base import Note
from tellwhy.data.io.formats.hints import Evidence, find_evidence
from tellwhy.data.io.formats.records import Dialect
from tellwhy.data.io.formats.scanning import Findings, Scan
from tellwhy.data.io.formats.separators import find_separator, parse_leniently
from tellwhy.data.io.formats.text import TextFile, count_lines, split_lines
from tellwhy.data.io.options import ReadOptions
from tellwhy.errors import TellwhyError

_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)  # Excel's


def open_delimited(text: TextFile, options: ReadOptions) -> Scan:
    skipped = (options.header_line or 1) - 1
    text, stored, start = text.head(lines=skipped + header.SAMPLE_ROWS)
    lines = split_lines(start)
    declared = _SEPARATOR_LINE.fullmatch("".join(lines[:1]))
    if declared and not options.header_line:
        skipped = 1
    head = lines[skipped : skipped + header.SAMPLE_ROWS]
    separator = options.separator or (declared and declared[1]) or find_separator(head)
    dialect, end, notes = _read_header(
        text.name, head, skipped, separator, bool(options.header_line)
    )
    offset = sum(map(len, stored.splitlines(keepends=True)[:end]))
    scan = Scan(text, Delimited(dialect), options.rejects is None, offset, end + 1)
    scan.notes += notes
    return scan


def _read_header(
    name: str, head: list[str], skipped: int, separator: str, stated: bool
) -> tuple[Dialect, int, list[Note]]:
    """How the rows are written, how many lines stand above them, and any warning."""
    sample = parse_leniently(head, separator)
    rows = [cells for _, cells in sample]
    index = 0 if stated and rows and header.count_filled(rows[0]) else header.find_header(rows)
    if stated and index != 0:
        raise TellwhyError(
            f"{name} has no column names on line {skipped + 1}. Check --header-line."
        )
    if index is None:
        if len("".join(head)) > limits.MAX_CELL_LENGTH:
            raise TellwhyError(
                f"{name}: the header has a quote that is not closed, or a name of "
                f"over {limits.MAX_CELL_LENGTH:,} characters. Mend it, or give --header-line."
            )
        return Dialect(separator, False, ()), skipped, []
    start, end = sample[index - 1][0] if index else 0, sample[index][0]
    line = skipped + start + 1
    notes = (
        [header.note_preamble(name, line)] if any(map(header.count_filled, rows[:index])) else []
    )
    cells = rows[index]
    padded = len(cells) > 1 and all(cell.startswith(" ") for cell in cells[1:] if cell)
    if padded := padded or separator == " ":
        [(_, cells), *_] = parse_leniently(head[start:end], separator, padded=True)
    if end - start > 1 and any(
        cell.count(separator) >= len(cells) and "\n" in cell for cell in cells
    ):
        template = (
            "%s, line %d: a quoted name runs over %d lines. If they are rows, close its quote."
        )
        notes.append((template, name, line, end - start))
    names = header.column_names(cells, f"{name}, line {line}", stated)
    return Dialect(separator, padded, tuple(names)), skipped + end, notes


class _Details(NamedTuple):
    unnamed_in_use: set[int]
    first_line: int
    first_rows: list[list[str]]
    last_line: int
    last_row: list[str]
    swallowed: list[tuple[int, int, bool]]


@dataclass(frozen=True)
class Delimited:
    dialect: Dialect
    kept: dict[int, str] = field(default_factory=dict)  # the columns' names, by position

    @property
    def kind(self) -> str:
        return self.dialect.separator

    @property
    def schema(self) -> pa.Schema:
        return pa.schema(dict.fromkeys(self.kept.values(), pa.string()))

    def survey(self, lines: str, ahead: Iterator[str]) -> Findings:
        table, broken, swallowed, lines_ahead = self.dialect.parse(lines, ahead)
        if not table:
            return Findings(0, broken, lines_ahead=lines_ahead)
        in_use = {
            position
            for position, name in enumerate(self.dialect.names)
            if not name
            and pc.any(pc.not_equal(pc.utf8_trim_whitespace(table[position]), "")).as_py()
        }
        blank = f" \t\r\n{self.dialect.separator}"
        first_line = count_lines(lines[: len(lines) - len(lines.lstrip(blank)) + 1])
        ends = [*table.slice(0, 5).to_pylist(), *table.slice(len(table) - 1).to_pylist()]
        *first_rows, last_row = ([cell[:100] for cell in row.values()] for row in ends)
        last_line = count_lines(lines.rstrip(blank))
        details = _Details(in_use, first_line, first_rows, last_line, last_row, swallowed[:1])
        return Findings(len(table), broken, details, find_evidence(table), lines_ahead)

    def settle(
        self, name: str, details: Sequence[tuple[int, _Details]], evidence: Evidence
    ) -> tuple[Self, list[Note]]:
        in_use = set().union(*(block.unnamed_in_use for _, block in details))
        kept = header.name_columns(self.dialect.names, in_use)
        evidence.rename({str(position): column for position, column in kept.items()})
        if not details:
            return replace(self, kept=kept), []
        (top, first), (bottom, last) = details[0], details[-1]
        notes = header.note_units_and_totals(
            name,
            top + first.first_line - 1,
            first.first_rows,
            bottom + last.last_line - 1,
            last.last_row,
        )
        swallowed = [(start, *found) for start, block in details for found in block.swallowed]
        for start, line, count, is_split in swallowed[:1]:
            template = "%s, line %d: a quote runs over %d lines that look like whole rows. " + (
                "They are read as rows, and the quotes as text."
                if is_split
                else 'They are read as one row. If they are not, write the " in that cell as "".'
            )
            notes.append((template, name, start + line - 1, count))
        return replace(self, kept=kept), notes

    def parse(self, lines: str) -> pa.Table:
        table = self.dialect.parse(lines, iter(())).table
        return pa.table([table[position] for position in self.kept], schema=self.schema)
