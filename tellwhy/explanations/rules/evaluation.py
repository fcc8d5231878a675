"""Evaluating exact conditions on a table with Arrow. Null means unknown throughout."""

import re
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from tellwhy.explanations.rules.conditions import (
    AllOf,
    AnyOf,
    Compare,
    CompareColumns,
    Condition,
    HasText,
    IsMissing,
    IsYes,
    Not,
    OneOf,
)
from tellwhy.explanations.table import cells
from tellwhy.explanations.table.columns import ColumnProfile
from tellwhy.explanations.table.profile import TableProfile

_FUNCTIONS = {
    "<": "less", "<=": "less_equal", ">": "greater", ">=": "greater_equal", "=": "equal",
    "!=": "not_equal",
}  # fmt: skip


class Evaluator:
    """Converts each column of one table once, however many conditions use it."""

    def __init__(self, table: pa.Table, profile: TableProfile) -> None:
        self._table = table
        self._columns = profile.columns
        self._bounds: dict[tuple[str, str | None], cells.Bounds] = {}
        self._keys: dict[str, tuple[pa.Array, pa.Array]] = {}

    def truth(self, condition: Condition) -> pa.Array:
        match condition:
            case AllOf(parts):
                return reduce(
                    pc.and_kleene, map(self.truth, parts), pa.repeat(True, len(self._table))
                )
            case AnyOf(parts):
                return reduce(pc.or_kleene, map(self.truth, parts))
            case Not(part):
                return pc.invert(self.truth(part))
            case Compare(column, operator, value, part):
                number = pa.scalar(value, pa.float64())
                return _compare(self.bounds(column, part), operator, (number, number))
            case CompareColumns(column, operator, other) if not self._columns[column].is_ordered:
                words = [self._words(column), self._words(other)]
                return pc.call_function(_FUNCTIONS[operator], words)
            case CompareColumns(column, operator, other, factor):
                return _compare(self.bounds(column), operator, _times(self.bounds(other), factor))
            case IsMissing(column) if self._columns[column].is_ordered and self._is_typed(column):
                return self.bounds(column)[0].is_null()
            case OneOf() | IsYes() | HasText() | IsMissing():
                return self._by_word(condition)
        return pa.nulls(len(self._table), pa.bool_())

    def bounds(self, column: str, part: str | None = None) -> cells.Bounds:
        if (column, part) not in self._bounds:
            profile = self._columns[column]
            low, high = profile.bounds(self._cells(column))
            if profile.kind == "date":
                low, high = (
                    (_date_part(low, part),) * 2
                    if low is high
                    else (_date_part(low, part), _date_part(high, part))
                )
            self._bounds[column, part] = low, high
        return self._bounds[column, part]

    def _cells(self, column: str) -> pa.Array:
        if column not in self._table.column_names:
            return pa.nulls(len(self._table), pa.string())
        return cells.flat(self._table[column])

    def _is_typed(self, column: str) -> bool:
        return self._cells(column).type not in (pa.string(), pa.large_string())

    def _words(self, column: str) -> pa.Array:
        """Cells as they compare with another column's: `Yes` is `true`, and a blank is unknown."""
        if self._columns[column].kind == "flag":
            return self.truth(IsYes(column)).cast(pa.string())
        keys = cells.as_keys(self._cells(column))
        return pc.if_else(_among(keys, self._columns[column].blanks), None, keys)

    def _by_word(self, test: OneOf | IsYes | HasText | IsMissing) -> pa.Array:
        """Tests the distinct cells, then spreads the answers over the rows."""
        if test.column not in self._keys:
            encoded = cells.as_text(self._cells(test.column)).dictionary_encode()
            self._keys[test.column] = cells.as_keys(encoded.dictionary), encoded.indices
        keys, indices = self._keys[test.column]
        truth = _test_words(test, keys, self._columns[test.column]).take(indices)
        return truth.fill_null(True) if isinstance(test, IsMissing) else truth


def _times(bounds: cells.Bounds, factor: float) -> cells.Bounds:
    low, high = (pc.multiply(end, factor) for end in bounds)
    return (low, high) if factor >= 0 else (high, low)


def _among(keys: pa.Array, wanted: frozenset[str] | list[str]) -> pa.Array:
    return pc.is_in(keys, cells.as_keys(pa.array(list(wanted), pa.string())))


def _test_words(
    test: OneOf | IsYes | HasText | IsMissing, keys: pa.Array, column: ColumnProfile
) -> pa.Array:
    blank = _among(keys, column.blanks)
    if isinstance(test, IsMissing):
        return blank
    if isinstance(test, IsYes):
        return _decided(_among(keys, cells.YES), _among(keys, column.noes))
    if isinstance(test, OneOf):
        return _decided(_among(keys, list(test.values)), pc.invert(blank))
    text = re.sub(
        r"([^\w\s])", lambda m: m[0] if ord(m[0]) > 127 else f"\\{m[0]}", test.text.lower()
    )
    pattern = {"contains": text, "starts with": f"^{text}", "ends with": f"{text}$"}[test.place]
    return pc.if_else(blank, None, pc.match_substring_regex(keys, pattern))


def _decided(holds: pa.Array, fails: pa.Array) -> pa.Array:
    return pc.if_else(pc.or_(holds, fails), holds, None)


def _compare(left: cells.Bounds, operator: str, right: cells.Bounds) -> pa.Array:
    """For a cell such as `10-19`: true if all of it passes, false if none does, else unknown."""
    (low, high), (other_low, other_high) = left, right
    if low is high and other_low is other_high:
        return pc.call_function(_FUNCTIONS[operator], [low, other_low])
    if operator in ("=", "!="):
        equal = pc.and_kleene(_compare(left, ">=", right), _compare(left, "<=", right))
        return equal if operator == "=" else pc.invert(equal)
    one, other = (
        pc.call_function(_FUNCTIONS[operator], pair)
        for pair in ([low, other_high], [high, other_low])
    )
    return pc.if_else(pc.equal(one, other), one, None)


def _date_part(days: pa.Array, part: str | None) -> pa.Array:
    whole = pc.floor(days)
    if part is None:
        return whole
    if part == "hour":
        return pc.divide(pc.round(pc.multiply(pc.subtract(days, whole), 86_400.0)), 3600.0)
    dates = whole.cast(pa.int32(), safe=False).cast(pa.date32())
    found = pc.month(dates) if part == "month" else pc.day_of_week(dates, count_from_zero=False)
    return found.cast(pa.float64())
