"""A column's cells as numbers. A cell's number never depends on the cells around it."""

import math
import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tellwhy.data.io.columns import is_numeric
from tellwhy.explanations.language.amounts import Interval, numeral, read_interval
from tellwhy.explanations.language.units import CURRENCY_SIGNS, UNITS, convert
from tellwhy.explanations.table import cells

TICKS_A_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
# What Arrow's own cast takes.
PLAIN_NUMBER = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$"

_GAPS = " \u00a0\u202f\u2009'\u2019"  # may stand between thousands
_DIGITS = {
    ".": rf"-?([1-9]\d{{0,2}}((,\d{{3}})+|([{_GAPS}]\d{{3}})+)|\d+)(\.\d+)?",
    ",": rf"-?([1-9]\d{{0,2}}((\.\d{{3}})+|([{_GAPS}]\d{{3}})+)|\d+)(,\d+)?",
}
SIMPLE_NUMBER = "|".join(rf"^[{CURRENCY_SIGNS}]?{digits}%?$" for digits in _DIGITS.values())
_THOUSANDS_GAP = re.compile(rf"(?<![\d.,])[1-9]\d{{0,2}}([{_GAPS}]\d{{3}})+(?!\d)")
# As when a model was fitted on one file, and is given another from a German spreadsheet.
_ONLY_A_DECIMAL_COMMA = re.compile(
    rf"[^\d,.]*(\d+,\d\d?|0,\d+|\d+([.{_GAPS}]\d{{3}})+,\d+)[^\d,.]*"
)
MARKED_NUMERAL = re.compile(r"\d+([.,]\d+)+")


@dataclass(frozen=True)
class NumberStyle:
    decimal: str = "."
    unit: str | None = None
    is_stated: bool = False  # the user gave the decimal mark, so a cell with the other is no number
    in_fractions: bool = False  # so that `40%` is 0.4


def read_number_cell(text: str, decimal: str) -> tuple[Interval, str | None] | None:
    """The numbers that a cell stands for, and its unit."""
    text = text[:100].translate(cells.FULL_WIDTH)
    joined = _THOUSANDS_GAP.sub(lambda match: re.sub(r"\D", "", match[0]), text)
    return read_interval(joined, decimal)


def as_numbers(column: pa.Array, style: NumberStyle) -> cells.Bounds:
    kind = column.type
    if pa.types.is_float32(kind) or pa.types.is_decimal(kind):
        numbers = cells.as_floats(cells.as_text(column).cast(pa.float64()))  # so 0.1 stays 0.1
    elif is_numeric(kind):
        numbers = cells.as_floats(column)
    elif pa.types.is_boolean(kind):
        numbers = cells.as_floats(column.cast(pa.int8()))
    elif pa.types.is_duration(kind):
        numbers = cells.as_floats(column.cast(pa.int64())) / TICKS_A_SECOND[kind.unit]
    else:
        return _from_text(cells.as_text(column), style)
    return numbers, numbers


def _from_text(text: pa.Array, style: NumberStyle) -> cells.Bounds:
    if style.decimal == "." and (cast := cells.cast_or_none(text, pa.float64())) is not None:
        return (cells.as_floats(cast),) * 2
    numbers = _simple_numbers(text, style)
    if style.decimal == ".":
        numbers = pc.coalesce(numbers, cells.matching(text, PLAIN_NUMBER).cast(pa.float64()))
    return cells.filled_in(cells.as_floats(numbers), text, lambda cell: _parsed(cell, style))


def _simple_numbers(text: pa.Array, style: NumberStyle) -> pa.Array:
    """Digits with thousands marks and the column's own sign, which need no Python."""
    sign = f"[{style.unit}]?" if style.unit and style.unit in CURRENCY_SIGNS else ""
    percent = "%?" * (style.unit == "%")
    simple = cells.matching(text, f"^{sign}{_DIGITS[style.decimal]}{percent}$")
    digits = pc.replace_substring_regex(simple, rf"[^-\d{style.decimal}]", "")
    return pc.replace_substring(digits, ",", ".").cast(pa.float64())


def _parsed(cell: str, style: NumberStyle) -> Interval | None:
    numerals = (match[0] for match in MARKED_NUMERAL.finditer(cell))
    if style.is_stated and any(numeral(text, style.decimal) is None for text in numerals):
        return None
    mark = "," if _ONLY_A_DECIMAL_COMMA.fullmatch(cell) and not style.is_stated else style.decimal
    if (found := read_number_cell(cell, mark)) is None:
        return None
    (low, high), written = found
    if written == "%" and style.in_fractions:
        return float(f"{low / 100:.12g}"), float(f"{high / 100:.12g}")
    if not (written and style.unit):
        return low, high
    if UNITS[written].dimension == "money" != UNITS[style.unit].dimension:
        return low, high  # the name's unit is not the cells', as in `price a day`
    first, last = (
        convert(end, written, style.unit) if math.isfinite(end) else end for end in found[0]
    )
    return None if first is None or last is None else (first, last)


def long_integers(column: pa.Array) -> pa.Array:
    """Whole numbers with all their digits, of which a float keeps 15. Null for other cells."""
    text = cells.matching(cells.as_written(column), r"^-?\d{1,38}$")
    return text.cast(pa.decimal128(38))


def is_too_long_for_a_float(value: float) -> bool:
    return isinstance(value, int | np.integer) and 2**53 <= abs(value) < 10**38
