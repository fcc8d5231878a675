"""A column's cells as numbers, dates or words, whatever Arrow type they arrive in.

Cells that Arrow can convert never reach Python; of the rest, each distinct value does once.
"""

import math
from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

from tellwhy.data.io.columns import is_numeric
from tellwhy.explanations.language.amounts import Interval, read_interval
from tellwhy.explanations.language.dates import read_date_cell
from tellwhy.explanations.language.units import CURRENCY_SIGNS, UNITS, convert
from tellwhy.explanations.language.words import phrases

BLANKS = frozenset({"", "?", "n/a", "#n/a", "nan", "null", "<na>", "nat"})
# Among numbers or dates these say "no value" as well. Among words they may be real categories.
PLACEHOLDERS = BLANKS | set(phrases("na, n.a., none, nil, unknown, missing, -, --, \u2014, ."))
YES = frozenset({"yes", "y", "true", "t", "1", "1.0", "ya", "yeah", "yep", "✓", "✔"})
NO = frozenset({"no", "n", "false", "f", "0", "0.0", "nah", "nope", "✗", "✘"})

_DIGITS = {
    ".": r"-?([1-9]\d{0,2}(,\d{3})+|\d+)(\.\d+)?",
    ",": r"-?([1-9]\d{0,2}(\.\d{3})+|\d+)(,\d+)?",
}
SIMPLE_NUMBER = {mark: rf"^[{CURRENCY_SIGNS}]?{digits}%?$" for mark, digits in _DIGITS.items()}
_SECONDS = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}

# The least and the greatest number that each cell stands for: `10-19` and `over 20` are not points.
Bounds = tuple[pa.Array, pa.Array]


def cell_key(text: str) -> str:
    return text.strip().lower()


def flat(column: pa.ChunkedArray | pa.Array) -> pa.Array:
    """One plain array, neither chunked nor dictionary-encoded."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


def is_dated(kind: pa.DataType) -> bool:
    return bool(pa.types.is_date(kind) or pa.types.is_timestamp(kind))


def as_text(cells: pa.Array) -> pa.Array:
    """For matching words: unlike in an output file, 2.0 becomes `2`."""
    try:
        return cells.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # lists, structs, bytes
        return pa.array([None if v is None else str(v) for v in cells.to_pylist()], pa.string())


def as_keys(cells: pa.Array) -> pa.Array:
    return pc.utf8_lower(pc.utf8_trim_whitespace(as_text(cells)))


def cast_or_none(cells: pa.Array, kind: pa.DataType) -> pa.Array | None:
    try:
        cells.slice(0, 64).cast(kind)  # a failing cast is slow, so fail on a few cells
        return cells.cast(kind)
    except pa.ArrowInvalid:
        return None


def as_numbers(cells: pa.Array, decimal: str = ".", unit: str | None = None) -> Bounds:
    """Null where a cell is empty or is no number."""
    numbers = None
    if pa.types.is_float32(cells.type) or pa.types.is_decimal(cells.type):
        numbers = as_text(cells).cast(pa.float64())  # by way of text, 0.1 stays 0.1
    elif is_numeric(cells.type) or pa.types.is_boolean(cells.type):
        numbers = cells.cast(pa.float64(), safe=False)
    elif pa.types.is_duration(cells.type):
        numbers = pc.divide(
            cells.cast(pa.int64()).cast(pa.float64(), safe=False), _per_second(cells)
        )
    elif decimal == ".":
        numbers = cast_or_none(_empty_as_null(as_text(cells)), pa.float64())
    if numbers is None:
        return _parse_numbers(as_text(cells), decimal, unit)
    if pc.any(not_a_number := pc.is_nan(numbers)).as_py():
        numbers = pc.if_else(not_a_number, None, numbers)
    return numbers, numbers


def as_days(cells: pa.Array, dayfirst: bool) -> Bounds:
    """Days since 1970, with the time of day as the fraction."""
    if not is_dated(cells.type):
        text = _empty_as_null(as_text(cells))
        if (cells := cast_or_none(text, pa.timestamp("us"))) is None:
            return _each_distinct(text, lambda cell: read_date_cell(cell, dayfirst))
    if pa.types.is_date(cells.type):
        cells = cells.cast(pa.timestamp("s"), safe=False)
    elif cells.type.tz:
        cells = pc.local_timestamp(cells)
    ticks = cells.cast(pa.int64()).cast(pa.float64(), safe=False)
    days = pc.divide(ticks, 86_400 * _per_second(cells))
    return days, days


def _per_second(cells: pa.Array) -> float:
    return float(_SECONDS[cells.type.unit])


def _empty_as_null(text: pa.Array) -> pa.Array:
    return pc.if_else(pc.equal(text, ""), None, text)


def _parse_numbers(text: pa.Array, decimal: str, unit: str | None) -> Bounds:
    def parse(cell: str) -> Interval | None:
        found = read_interval(cell, decimal)
        if found is None:
            return None
        (low, high), written = found
        if not (written and unit) or UNITS[written].dimension == "money":
            return low, high
        ends = [convert(end, written, unit) if math.isfinite(end) else end for end in (low, high)]
        return None if ends[0] is None or ends[1] is None else (ends[0], ends[1])

    simple = pc.match_substring_regex(text, SIMPLE_NUMBER[decimal])
    digits = pc.utf8_trim(pc.if_else(simple, text, None), CURRENCY_SIGNS + "%")
    digits = pc.replace_substring(digits, "," if decimal == "." else ".", "")
    numbers = pc.replace_substring(digits, ",", ".").cast(pa.float64())
    low, high = _each_distinct(pc.if_else(simple, None, text), parse)
    return pc.coalesce(numbers, low), pc.coalesce(numbers, high)


def _each_distinct(text: pa.Array, parse: Callable[[str], Interval | None]) -> Bounds:
    encoded = text.dictionary_encode()
    parsed = [parse(cell) or (None, None) for cell in encoded.dictionary.to_pylist()]
    low, high = (pa.array([pair[end] for pair in parsed], pa.float64()) for end in (0, 1))
    return low.take(encoded.indices), high.take(encoded.indices)
