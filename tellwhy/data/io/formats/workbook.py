"""Excel workbooks. A sheet holds about a million rows at most, so it is read whole."""

import datetime as dt
import io
import re
import warnings
import zipfile
from collections.abc import Sequence
from typing import Any
from xml.etree.ElementTree import ParseError

import pyarrow as pa

from tellwhy.data.io import limits
from tellwhy.data.io.columns import infer_type, to_array, value_as_text
from tellwhy.data.io.files import InputFile
from tellwhy.data.io.formats import header, hints
from tellwhy.data.io.formats.base import Block, Contents, Note
from tellwhy.data.io.options import ReadOptions
from tellwhy.errors import TellwhyError, suggest

_LEADING_ZEROS = re.compile("00+")
_MERGED = re.compile(rb"<(?:\w+:)?mergeCell ref=.([A-Z]+\d+:[A-Z]+\d+)")
_ESCAPED = re.compile("_x(00[01][0-9A-F]|005F)_")

Range = tuple[int, int, int, int]  # left, top, right and bottom, from 1


def read_workbook(file: InputFile, options: ReadOptions) -> Contents:
    import openpyxl  # slow to import, and few inputs need it

    with file.open() as stored:
        stream = io.BytesIO(stored.read())
    notes: list[Note] = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions, which hold no values
        try:
            unpacked = sum(member.file_size for member in zipfile.ZipFile(stream).infolist())
            if unpacked > limits.unpacked_limit(file.size):
                raise limits.unpacks_too_far(file.name, file.size)
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            sheet = _choose_sheet(book.worksheets, options.sheet, file.name, notes)
            rows, merged = (_read_sheet(sheet), _merged_ranges(sheet)) if sheet else ([], [])
        except (zipfile.BadZipFile, ParseError, KeyError, ValueError, TypeError, IndexError):
            raise TellwhyError(
                f"{file.name} is not a whole .xlsx workbook. If it is an archive, unpack it; "
                "otherwise save it again as .xlsx or CSV."
            ) from None
    columns = _find_columns(rows, merged, options.header_line, file.name, notes)
    notation = hints.Notation()
    notation.add_values(columns)
    table = pa.table(
        {name: _to_array(name, values, notation, options) for name, values in columns.items()}
    )
    return Contents(table.schema, [Block.of(table)], notation, notes, kind="workbook")


def _choose_sheet(
    sheets: Sequence[Any], wanted: str | int | None, name: str, notes: list[Note]
) -> Any:
    """The sheet asked for, or else the first visible one that holds a table."""
    titles = [sheet.title for sheet in sheets]
    if wanted is not None:
        by_name = {str(number): sheet for number, sheet in enumerate(sheets, 1)}
        by_name |= {sheet.title.strip().casefold(): sheet for sheet in sheets}
        if (sheet := by_name.get(str(wanted).strip().casefold())) is None:
            raise TellwhyError(f"{name} has no --sheet '{wanted}'. {suggest(str(wanted), titles)}")
        return sheet
    visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    shapes = [_shape(sheet) for sheet in visible]
    tables = [sheet for sheet, shape in zip(visible, shapes, strict=True) if min(shape) > 1]
    lists = [sheet for sheet, shape in zip(visible, shapes, strict=True) if shape[0] > 1]
    if not lists:
        return None
    chosen = (tables or lists)[0]
    if len(lists) > 1:
        template = "%s: read the sheet '%s'. Choose among %s with --sheet."
        notes.append((template, name, chosen.title, ", ".join(titles)))
    return chosen


def _shape(sheet: Any) -> tuple[int, int]:
    """How many of a sheet's first rows are filled, and how many cells of the fullest."""
    sheet.reset_dimensions()  # some writers state them wrongly
    rows = sheet.iter_rows(max_row=header.SAMPLE_ROWS, values_only=True)
    filled = [header.count_filled(_texts(row)) for row in rows]
    return sum(map(bool, filled)), max(filled, default=0)


def _read_sheet(sheet: Any) -> list[list[Any]]:
    sheet.reset_dimensions()
    rows = []
    for cells in sheet.iter_rows():
        values = [_value(cell) for cell in cells]
        while values and values[-1] is None:
            values.pop()
        rows.append(values)
    return rows


def _merged_ranges(sheet: Any) -> list[Range]:
    """openpyxl only gives these for a workbook that it holds whole, which is many times as slow."""
    from openpyxl.utils import range_boundaries

    with sheet._get_source() as source:
        return [range_boundaries(ref.decode()) for ref in _MERGED.findall(source.read())]


def _fill_merged(rows: list[list[Any]], merged: list[Range], header_row: int, width: int) -> None:
    """A merged cell holds for all that it covers, unless it is a banner across the table."""
    for left, top, right, bottom in merged:
        if not header_row < top <= len(rows) or left > len(rows[top - 1]):
            continue
        right = left if left == 1 and right >= width else min(right, width)
        for row in rows[top - 1 : bottom]:
            row += [None] * (right - len(row))
            row[left - 1 : right] = [rows[top - 1][left - 1]] * (right - left + 1)


def _value(cell: Any) -> Any:
    value = cell.value
    if type(value) is int and _LEADING_ZEROS.fullmatch(cell.number_format):
        return f"{value:0{len(cell.number_format)}}"  # the 7 that the sheet shows as 007
    if type(value) is str and "_x00" in value:  # how a sheet holds a carriage return, for one
        return _ESCAPED.sub(lambda escape: chr(int(escape[1], 16)), value)
    return value


def _texts(row: Sequence[Any]) -> list[str]:
    return ["" if value is None else value_as_text(value) for value in row]


def _find_columns(
    rows: list[list[Any]],
    merged: list[Range],
    header_line: int | None,
    name: str,
    notes: list[Note],
) -> dict[str, list[Any]]:
    width = max(map(len, rows), default=0)

    def padded(row: list[Any]) -> list[Any]:
        return row + [None] * (width - len(row))

    sample = [_texts(padded(row)) for row in rows[: header.SAMPLE_ROWS]]
    index = header_line - 1 if header_line else header.find_header(sample)
    if index is None:
        return {}
    if index >= len(rows) or not header.count_filled(_texts(rows[index])):
        raise TellwhyError(f"{name} has no column names in row {index + 1}. Check --header-line.")
    if not header_line:
        notes += header.note_header(name, sample, index, range(1, len(sample) + 1))
    place = f"{name}, row {index + 1}"
    names = header.column_names(_texts(padded(rows[index])), place, stated=bool(header_line))
    filled = [i for i in range(index + 1, len(rows)) if header.count_filled(_texts(rows[i]))]
    if not filled:
        return {}
    _fill_merged(rows, merged, index + 1, width)
    first_rows = [_texts(padded(rows[i])) for i in filled[:5]]
    last_row = _texts(padded(rows[filled[-1]]))
    notes += header.note_units_and_totals(name, filled[0] + 1, first_rows, filled[-1] + 1, last_row)
    body = [rows[i] for i in filled]
    in_use = {i for row in body for i, value in enumerate(row) if value is not None}
    return {
        column: [row[position] if position < len(row) else None for row in body]
        for position, column in header.name_columns(names, in_use).items()
    }


def _to_array(
    name: str, values: list[Any], notation: hints.Notation, options: ReadOptions
) -> pa.Array:
    # Excel stores a date as the midnight that starts it.
    if all(value.time() == dt.time() for value in values if type(value) is dt.datetime):
        values = [value.date() if type(value) is dt.datetime else value for value in values]
    kind = infer_type(values)
    if pa.types.is_string(kind) and any(type(value) is float for value in values):
        return to_array(values, kind, notation.mark_for_numbers(name, options.decimal))
    return to_array(values, kind)
