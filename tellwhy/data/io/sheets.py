"""Results as an Excel workbook. Text is stored as text, so that none becomes a formula."""

import datetime as dt
import math
from collections.abc import Iterable, Mapping
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from tellwhy.data.io.columns import as_text, value_as_text
from tellwhy.data.io.figures import Figures
from tellwhy.errors import TellwhyError

MAX_ROWS = 1_048_575  # below the header
MAX_COLUMNS = 16_384
MAX_CELL_LENGTH = 32_767
_WIDEST = 70  # characters
_DIGITS = 15  # that Excel keeps of a number
_FIRST_DAY = dt.date(1900, 3, 1)  # Excel miscounts the days before it
_FORMATS = {dt.date: "yyyy-mm-dd", dt.datetime: "yyyy-mm-dd hh:mm:ss", dt.time: "hh:mm:ss"}
_OTHER_FORMATS = "End the output in .csv, .jsonl or .parquet."


def check_fit(name: str, num_rows: int, tables: Iterable[pa.Table], first_row: int = 0) -> None:
    if num_rows > MAX_ROWS:
        raise TellwhyError(
            f"Cannot write {name}: a sheet holds {MAX_ROWS:,} rows below its header, and there "
            f"are {num_rows:,}. {_OTHER_FORMATS}"
        )
    for table in tables:
        if table.num_columns > MAX_COLUMNS:
            raise TellwhyError(
                f"Cannot write {name}: a sheet holds {MAX_COLUMNS:,} columns. {_OTHER_FORMATS}"
            )
        for column, cells in zip(table.column_names, table.columns, strict=True):
            if pa.types.is_primitive(cells.type):
                continue
            texts = as_text(cells)
            for row in pc.indices_nonzero(pc.greater(pc.binary_length(texts), MAX_CELL_LENGTH)):
                # Excel counts a character such as an emoji twice.
                if len(texts[row.as_py()].as_py().encode("utf-16-le")) > 2 * MAX_CELL_LENGTH:
                    raise TellwhyError(
                        f"Cannot write {name}: a cell holds {MAX_CELL_LENGTH:,} characters, "
                        f"and '{column}' in row {first_row + row.as_py() + 1:,} has more. "
                        f"{_OTHER_FORMATS}"
                    )
        first_row += len(table)


class SheetWriter:
    def __init__(
        self, name: str, path: Path, columns: list[str], figures: Mapping[str, Figures]
    ) -> None:
        """`figures` has the columns whose text stands for numbers."""
        import xlsxwriter

        self._name = name
        options = {"constant_memory": True, "tmpdir": str(path.parent), "use_zip64": True}
        self._book = xlsxwriter.Workbook(str(path), options)
        self._sheet = self._book.add_worksheet("Labelled")
        self._text = self._book.add_format({"num_format": "@"})  # it stays text when edited, too
        self._figures = [figures.get(column) for column in columns]
        self._shown_as = cache(lambda shown: self._book.add_format({"num_format": shown}))
        self._rows = 0
        bold = self._book.add_format({"bold": True})
        for position, column in enumerate(columns):
            self._sheet.set_column(position, position, min(40, max(12, len(column) + 2)))
            self._write_text(0, position, column, bold)
        self._sheet.freeze_panes(1, 0)

    def make_fillable(self, table: pa.Table, choices: Mapping[str, list[str]]) -> None:
        """Wraps long text, and gives these columns a list to pick from. Others may be typed."""
        self._text.set_text_wrap()
        self._text.set_align("top")
        listed = self._book.add_worksheet(
            "Choices"
        )  # a list in the rule itself could hold no comma
        listed.hide()
        first = 1
        for position, (name, cells) in enumerate(
            zip(table.column_names, table.columns, strict=True)
        ):
            if own := choices.get(name):
                for row, choice in enumerate(own, first - 1):
                    listed.write_string(row, 0, choice)
                source = f"=Choices!$A${first}:$A${first + len(own) - 1}"
                rule = {"validate": "list", "source": source, "show_error": False}
                self._sheet.data_validation(1, position, len(table), position, rule)
                first += len(own)
            longest = max(map(len, own or filter(None, as_text(cells).to_pylist())), default=0)
            self._sheet.set_column(
                position, position, min(_WIDEST, max(12, len(name), longest) + 2)
            )

    def write_table(self, table: pa.Table) -> None:
        check_fit(self._name, self._rows + len(table), [table], self._rows)
        for values in zip(*map(_python_values, table.columns), strict=True):
            self._rows += 1
            for position, value in enumerate(values):
                if value is not None and value != "":
                    self._write(self._rows, position, value)

    def close(self) -> None:
        from xlsxwriter.exceptions import FileCreateError

        try:
            self._book.close()
        except FileCreateError as error:
            raise error.args[0] from None

    def _write(self, row: int, column: int, value: Any) -> None:
        kind = type(value)
        if kind is str and (figures := self._figures[column]) and (found := figures.read(value)):
            self._sheet.write_number(row, column, found[0], self._shown_as(found[1]))
        elif kind is bool:
            self._sheet.write_boolean(row, column, value)
        elif kind in (int, float, Decimal) and _is_kept_whole(value):
            self._sheet.write_number(row, column, value)
        elif kind in _FORMATS and _is_plain_time(value):
            self._sheet.write_datetime(row, column, value, self._shown_as(_FORMATS[kind]))
        elif value == value:  # NaN is an empty cell
            self._write_text(row, column, value_as_text(value), self._text)

    def _write_text(self, row: int, column: int, text: str, style: Any) -> None:
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take it for markup
            self._sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:], style)
        else:
            self._sheet.write_string(row, column, text, style)


def _python_values(column: pa.ChunkedArray) -> list[Any]:
    if pa.types.is_float32(column.type):  # by way of text, 0.1 stays 0.1
        column = column.cast(pa.string()).cast(pa.float64())
    elif pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp("us", column.type.tz), safe=False)
    return column.to_pylist()


def _is_kept_whole(number: int | float | Decimal) -> bool:
    if isinstance(number, float):
        return math.isfinite(number)
    return len(Decimal(number).as_tuple().digits) <= _DIGITS


def _is_plain_time(value: Any) -> bool:
    """A sheet has no time zones."""
    is_early = isinstance(value, dt.date) and value.toordinal() < _FIRST_DAY.toordinal()
    return getattr(value, "tzinfo", None) is None and not is_early
