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
_DURATION = re.compile(r"\s*(?:(-?\d+) days?,? \+?)?(\d+):(\d\d):(\d\d(?:\.\d+)?)\s*")
# As a bank statement has them: a debit is negative.
_LEDGER = re.compile(
    r"(?i)\s*(?P<before>dr|cr)? ?(?P<amount>[^\w\s-]?\d[\d.,]*) ?"
    r"(?(before)|(?P<after>-|dr|cr)\.?)\s*"
)
_BANDS_UNIT = re.compile(r"(\d ?(?:-|\u2013|to) ?[\d.,]+) ?[^\W\d]+\s*$")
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
    if lapse := _DURATION.fullmatch(joined):
        days, hours, minutes, seconds = (float(part or 0) for part in lapse.groups())
        return (24 * days + hours + minutes / 60 + seconds / 3600,) * 2, "h"
    if ledger := _LEDGER.fullmatch(joined):
        sign = 1 if (ledger["before"] or ledger["after"]).lower() == "cr" else -1
        found = read_interval(ledger["amount"], decimal)
        return found and ((sign * found[0][0],) * 2, found[1])
    # A band may end in a unit that no table has: `1 - 200 DM`.
    return read_interval(joined, decimal) or read_interval(_BANDS_UNIT.sub(r"\1", joined), decimal)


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
    first, last = low, high  # also where the name's unit is not the cells', as in `price a day`
    is_money = written and UNITS[written].dimension == "money"
    if written and style.unit and (not is_money or UNITS[style.unit].dimension == "money"):
        ends = [convert(e, written, style.unit) if math.isfinite(e) else e for e in found[0]]
        if ends[0] is None or ends[1] is None:
            return None
        first, last = ends[0], ends[1]
    # Ten minutes are no exact number of hours, so a time is rounded as a threshold is.
    return (float(f"{first:.12g}"),) * 2 if ":" in cell else (first, last)


def long_integers(column: pa.Array) -> pa.Array:
    """Whole numbers with all their digits, of which a float keeps 15. Null for other cells."""
    text = cells.matching(cells.as_written(column), r"^-?\d{1,38}$")
    return text.cast(pa.decimal128(38))


def is_too_long_for_a_float(value: float) -> bool:
    return isinstance(value, int | np.integer) and 2**53 <= abs(value) < 10**38
