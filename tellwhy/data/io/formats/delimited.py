"""CSV and its relatives. Every cell stays the text that was written to the file."""

import re
from collections.abc import Collection
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from tellwhy.data.io import limits
from tellwhy.data.io.encoders import without_escapes
from tellwhy.data.io.formats import header
from tellwhy.data.io.formats.base import Contents, Note
from tellwhy.data.io.formats.hints import Notation
from tellwhy.data.io.formats.records import Dialect, is_filled
from tellwhy.data.io.formats.separators import find_separator, parse_leniently
from tellwhy.data.io.formats.text import Lines, Scan, TextFile, count_lines
from tellwhy.data.io.options import ReadOptions
from tellwhy.errors import TellwhyError

_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)  # Excel's


def check_delimited(text: TextFile, options: ReadOptions) -> Contents:
    notes: list[Note] = []
    dialect, skip = _read_header(text, options, notes)
    scan, notation = Scan(text, not options.rejects, skip), Notation()
    unused = {position for position, name in enumerate(dialect.names) if not name}
    ends: list[tuple[Lines, pa.Table]] = []  # the first and the last block with rows
    for lines in scan:
        table = dialect.parse(lines)
        if not table:
            continue
        lines.num_rows = len(table)
        notation.add_table(table)
        unused -= {position for position in unused if pc.any(is_filled(table[position])).as_py()}
        ends = [*ends[:1], (lines, table)]
    if ends:
        (top, first), (bottom, last), blank = ends[0], ends[-1], f" \t\r\n{dialect.separator}"
        above = top.text[: len(top.text) - len(top.text.lstrip(blank)) + 1]
        notes += header.note_units_and_totals(
            text.name,
            top.first + count_lines(above) - 1,
            _cells(first[:5]),
            bottom.first + count_lines(bottom.text.rstrip(blank)) - 1,
            _cells(last[-1:])[0],
        )
    kept = header.name_columns(dialect.names, set(range(len(dialect.names))) - unused)
    notation.rename({str(position): name for position, name in kept.items()})
    schema = pa.schema(dict.fromkeys(kept.values(), pa.string()))
    parse = partial(_parse, dialect, list(kept))
    return scan.contents(schema, parse, notation=notation, notes=notes, kind=dialect.separator)


def _parse(dialect: Dialect, kept: list[int], lines: Lines) -> pa.Table:
    table = dialect.parse(lines).select(kept)
    if not _is_output(dialect.names):
        return table
    return pa.table(list(map(without_escapes, table.columns)), table.column_names)


def _is_output(names: Collection[str]) -> bool:
    """Whether tellwhy wrote the file. In any other, a leading `'` is the user's own."""
    return "prediction" in names and "confidence" in names


def _cells(table: pa.Table) -> list[list[str]]:
    return [list(row.values()) for row in table.to_pylist()]


def _read_header(text: TextFile, options: ReadOptions, notes: list[Note]) -> tuple[Dialect, int]:
    """How the rows are written, and how many lines stand above them."""
    name, stated, skipped = text.name, bool(options.header_line), (options.header_line or 1) - 1
    lines = text.head(skipped + header.SAMPLE_ROWS)
    declared = _SEPARATOR_LINE.fullmatch("".join(lines[:1]))
    if declared and not stated:
        skipped = 1
    head = lines[skipped : skipped + header.SAMPLE_ROWS]
    separator = options.separator or (declared and declared[1]) or find_separator(head)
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
        return Dialect(separator, False, ()), skipped
    start, end = sample[index - 1][0] if index else 0, sample[index][0]
    line = skipped + start + 1
    if not stated:
        numbers = [skipped + above + 1 for above, _ in [(0, []), *sample]]
        notes += header.note_header(name, rows, index, numbers)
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
    if _is_output(names):
        names = header.column_names(without_escapes(pa.array(names)).to_pylist(), name, stated)
    return Dialect(separator, padded, tuple(names)), skipped + end
