"""Evaluating exact conditions on a table: +1 where one holds, -1 where it fails, 0 if unknown."""

from collections import defaultdict
from datetime import date
from decimal import Decimal
from functools import lru_cache, reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tellwhy.data.io.columns import is_numeric
from tellwhy.explanations.language.amounts import is_a_code
from tellwhy.explanations.rules.calculation import Calculator
from tellwhy.explanations.rules.conditions import (
    AllOf,
    AnyOf,
    AtLeast,
    Compare,
    CompareColumns,
    CompareTerms,
    Condition,
    HasText,
    IsMissing,
    IsYes,
    Not,
    OneOf,
)
from tellwhy.explanations.rules.keywords import escaped, keyword_pattern, whole_word
from tellwhy.explanations.rules.terms import Arithmetic, Cell
from tellwhy.explanations.table import cells
from tellwhy.explanations.table.numbers import is_too_long_for_a_float, long_integers
from tellwhy.explanations.table.profile import TableProfile
from tellwhy.explanations.table.view import Mask, TableView, Words

Truth = NDArray[np.int8]

_FUNCTIONS = {
    "<": "less", "<=": "less_equal", ">": "greater", ">=": "greater_equal", "=": "equal",
    "!=": "not_equal",
}  # fmt: skip
_DIVIDED_BY_ZERO = "A rule divides by zero in {} of the rows, and is unknown there."
_NEITHER_YES_NOR_NO = "{} cells of 'NAME' are neither yes nor no. They count as unknown."
_PATTERNS = {
    "contains": "{}",
    "starts with": "^{}",
    "ends with": "{}$",
    "is": "^{}$",
    "contains item": "^{}$",
}


class Evaluator:
    def __init__(self, table: pa.Table, profile: TableProfile, today: date | None = None) -> None:
        self.view = TableView(table, profile, today)
        self.calculator = Calculator(self.view, today or date.today())
        self._columns = profile.columns
        self._rows = len(table)
        self._odd_answers: dict[str, int] = {}

    def truth(self, condition: Condition) -> Truth:
        match condition:
            case Compare(column, operator, value, None) if is_too_long_for_a_float(value):
                return self._by_digits(column, operator, int(value))
            case Compare(column, operator, value, part):
                return _compare(self.view.bounds(column, part), operator, (float(value),) * 2)
            case AllOf(()):
                return np.ones(self._rows, np.int8)
            case AllOf(parts):
                return reduce(np.minimum, map(self.truth, parts))
            case AnyOf(parts):
                return self._any_of(parts)
            case AtLeast(count, parts):
                truths = np.array([self.truth(part) for part in parts])
                return _signs((truths > 0).sum(0) >= count, (truths >= 0).sum(0) < count)
            case Not(part):
                return -self.truth(part)
            case CompareColumns(column, operator, other) if not self._columns[column].is_ordered:
                return self._same_words(column, other) * np.int8(1 if operator == "=" else -1)
            case CompareColumns(column, operator, other, factor):
                times = Cell(other) if factor == 1 else Arithmetic(factor, "*", Cell(other))
                return self.truth(CompareTerms(Cell(column), operator, times))
            case CompareTerms(left, operator, right):
                return _compare(
                    self.calculator.bounds(left), operator, self.calculator.bounds(right)
                )
            case IsMissing(column):
                return _signs(self.view.missing(column), ~self.view.missing(column))
            case OneOf() | IsYes() | HasText():
                return self._by_words(condition)
        return np.zeros(self._rows, np.int8)

    def row_warnings(self) -> dict[str, int]:
        """Warnings about the cells that were used, each with {} for its count of rows."""
        found = self.view.row_warnings() | self._odd_answers
        if count := np.count_nonzero(self.calculator.divided_by_zero):
            found[_DIVIDED_BY_ZERO] = int(count)
        return found

    def _any_of(self, parts: tuple[Condition, ...]) -> Truth:
        """A list of numbers is looked up at once, however long it is."""
        listed: dict[tuple[str, str | None], list[float]] = defaultdict(list)
        truth = np.full(self._rows, -1, np.int8)
        for part in parts:
            if isinstance(part, Compare) and part.operator == "=" and self._is_plain(part):
                listed[part.column, part.part].append(part.value)
            else:
                truth = np.maximum(truth, self.truth(part))
        for subject, values in listed.items():
            numbers = self.view.bounds(*subject)[0]
            among = np.isin(numbers, np.array(values, np.float64))
            truth = np.maximum(truth, _signs(among, ~among & ~np.isnan(numbers)))
        return truth

    def _is_plain(self, test: Compare) -> bool:
        low, high = self.view.bounds(test.column, test.part)
        return low is high and not is_too_long_for_a_float(test.value)

    def _by_digits(self, column: str, operator: str, value: int) -> Truth:
        whole = long_integers(self.view.cells(column))
        passes = pc.call_function(_FUNCTIONS[operator], [whole, pa.scalar(Decimal(value))])
        rounded = self.truth(Compare(column, operator, float(value)))
        # Where a float has already lost the last digits, a close cell cannot be told.
        rounded[self.view.bounds(column)[0] == float(value)] = 0
        exact = _signs(_mask(passes), _mask(pc.invert(passes)))
        return np.where(exact != 0, exact, rounded)

    def _same_words(self, column: str, other: str) -> Truth:
        if self._columns[column].kind == "flag":
            return self.truth(IsYes(column)) * self.truth(IsYes(other))
        same = _mask(pc.equal(*(cells.as_keys(self.view.cells(name)) for name in (column, other))))
        return _signs(same, ~same) * ~(self.view.missing(column) | self.view.missing(other))

    def _by_words(self, test: OneOf | IsYes | HasText) -> Truth:
        """Tests the distinct cells, then spreads the answers over the rows."""
        column, words = self._columns[test.column], self.view.words(test.column)
        if isinstance(test, IsYes):
            answers = _signs(words.among(cells.YES), words.among(column.noes))
            if (
                not answers.all()
                and (odd := (answers == 0) & ~words.among(cells.PLACEHOLDERS)).any()
            ):
                warning = _NEITHER_YES_NOR_NO.replace("NAME", column.name)
                self._odd_answers[warning] = int(words.spread(odd, False).sum())
            return words.spread(answers, 0)
        if isinstance(test, OneOf) and is_numeric(self.view.cells(test.column).type):
            # A typed number has lost its spelling: its 9.5 was perhaps written "9.50".
            spelt = (f"{float(v):.15g}" if is_a_code(v) else v for v in test.values)
            test = OneOf(test.column, tuple(spelt))
        place = test.place if isinstance(test, HasText) else "is"
        if place == "contains item" or column.kind == "list":
            if isinstance(test, HasText) and place == "contains":
                test = HasText(test.column, "is", test.text, test.cased)
            items, rows = self.view.items(test.column)
            passes = items.spread(_passes(test, items), False)
            holds = np.bincount(rows[passes], minlength=self._rows) > 0
            return _signs(holds, ~holds & ~words.spread(words.among(column.blanks), True))
        holds = _passes(test, words)
        known = ~words.among(column.blanks)
        return words.spread(_signs(holds & (known | isinstance(test, OneOf)), ~holds & known), 0)


def _passes(test: OneOf | HasText, words: Words) -> Mask:
    if isinstance(test, OneOf):
        return words.among(test.values)
    if test.place == "matches":
        return _mask(pc.match_substring_regex(words.written, options=cells.regex(test.text)))
    if test.is_keyword:
        pattern = keyword_pattern(test)
        searched = words.plain if test.cased else words.plain_keys
    else:
        pattern = _pattern(test.place, test.text, test.cased)
        searched = words.written if test.cased else words.keys
    return _mask(pc.match_substring_regex(searched, options=cells.regex(pattern)))


@lru_cache(maxsize=4096)
def _pattern(place: str, text: str, cased: bool) -> str:
    """For cells that are folded, unless it is `cased`."""
    text = text if cased else cells.folded(pa.array([text]))[0].as_py()
    if place == "contains word":
        return whole_word(text).pattern(escaped)
    return _PATTERNS[place].format(escaped(text))


def _mask(passes: pa.Array) -> Mask:
    return (passes.fill_null(False) if passes.null_count else passes).to_numpy(zero_copy_only=False)


def _signs(holds: Mask, fails: Mask) -> Truth:
    return holds.view(np.int8) - fails.view(np.int8)


def _compare(left: cells.Bounds, operator: str, right: cells.Bounds | tuple[float, float]) -> Truth:
    """For a cell such as `10-19`: holds if all of it passes, fails if none does, else unknown."""
    (low, high), (other_low, other_high) = left, right
    if operator in (">", "<="):
        truth = _signs(low > other_high, high <= other_low)
    elif operator in (">=", "<"):
        truth = _signs(low >= other_high, high < other_low)
    else:
        truth = np.minimum(_compare(left, ">=", right), _compare(left, "<=", right))
    return truth if operator in (">", ">=", "=") else -truth
