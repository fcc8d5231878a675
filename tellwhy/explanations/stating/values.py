"""What a value that is written in a `when:` comparison means for the column beside it."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace

from tellwhy.errors import nearest
from tellwhy.explanations.language.amounts import (
    Amount,
    is_a_code,
    numeral,
    read_amount,
    read_interval,
)
from tellwhy.explanations.language.dates import MONTHS, WEEKDAYS, period, read_date
from tellwhy.explanations.language.function_words import INTENSIFIERS, VOCABULARY, Grade
from tellwhy.explanations.language.units import convert
from tellwhy.explanations.language.words import split_words
from tellwhy.explanations.rules.conditions import (
    Compare,
    CompareTerms,
    Condition,
    IsYes,
    OneOf,
    all_of,
    negation,
)
from tellwhy.explanations.rules.ranks import beside, places_in
from tellwhy.explanations.rules.terms import (
    Arithmetic,
    Cell,
    Gap,
    Statistic,
    Term,
    columns_in,
    is_date,
    within,
)
from tellwhy.explanations.rules.thresholds import (
    compare_span,
    graded,
    number_for,
    scale_note,
    span_for,
)
from tellwhy.explanations.table.cells import NO, YES, cell_key
from tellwhy.explanations.table.columns import ColumnProfile
from tellwhy.explanations.table.days import days_of

_STATISTICS = {"average": "mean", "avg": "mean", "mean": "mean", "median": "median"}
_SHARES_OF_A_YEAR = {"q": ("quarter", 3), "h": ("half", 6)}


class ValueReader:
    """Each method gives None where the value cannot be compared with its subject."""

    def __init__(self, columns: Mapping[str, ColumnProfile], notes: list[str]) -> None:
        self._columns = columns
        self._notes = notes

    def compared(self, term: Term, operator: str, text: str, is_quoted: bool) -> Condition | None:
        if not isinstance(term, Cell):
            return self._with_formula(term, operator, text)
        column, key = self._columns[term.column], cell_key(text)
        if is_quoted and operator == "=" and not term.part and is_a_code(text):
            return OneOf(column.name, (text,))
        number = numeral(text.replace("e+", "e"))
        if (
            number is not None
            and math.isfinite(number)
            and (term.part or column.kind in ("number", "empty"))
        ):
            is_long = re.fullmatch(r"-?\d{16,}", text)  # a float would lose an id's last digits
            return Compare(column.name, operator, int(text) if is_long else number, term.part)
        if term.part:
            return _in_the_calendar(column.name, operator, key, term.part)
        if operator == "=" and (column.is_flag or column.kind == "empty") and key in YES | NO:
            return IsYes(column.name) if key in YES else negation(IsYes(column.name))
        spelt = [known for known in column.values if cell_key(known) == key]
        if operator == "=" and (spelt or not column.is_ordered):
            if not spelt and column.complete and (near := nearest(text, column.values)):
                self._notes.append(
                    f"names '{text}', which no row has in '{column.name}'. Some have '{near}'."
                )
            return OneOf(column.name, (text if is_quoted or not spelt else spelt[0],))
        if column.is_ordered:
            return self._on_a_scale(column, operator, key, text)
        if column.kind == "empty":
            amount = _amount(text)
            span = _days(text, False) or ((amount.value, amount.value) if amount else None)
            return compare_span(column.name, operator, span) if span else None
        return _among_ranks(column, operator, spelt[0] if spelt else text)

    def _on_a_scale(
        self, column: ColumnProfile, operator: str, key: str, text: str
    ) -> Condition | None:
        if operator != "=" and key in _STATISTICS:
            cell = Cell(column.name)
            return CompareTerms(cell, operator, Statistic(_STATISTICS[key], cell))
        if grade := Grade(0) if key in _STATISTICS else _grade(key):
            return graded(grade, column) if operator == "=" else None
        if column.kind == "date":
            if days := _days(text, bool(column.dayfirst)):
                return compare_span(column.name, operator, days)
            if found := _in_the_calendar(column.name, operator, key, None):
                return found
        if (amount := _amount(text)) is None or (span := span_for(amount, column)) is None:
            return None
        if note := scale_note(amount, column):
            self._notes.append(note)
        return compare_span(column.name, operator, span)

    def _with_formula(self, term: Term, operator: str, text: str) -> Condition | None:
        if is_date(term, self._columns):
            span = _days(text, False)
        else:
            amount = _amount(text.replace("e+", "e"))
            value = self._in_unit_of(term, amount) if amount else None
            span = None if value is None else (value, value)
        if span is None:
            return None
        low, high = map(float, span)
        if operator == "=" and low != high:
            return all_of([CompareTerms(term, ">=", low), CompareTerms(term, "<=", high)])
        return CompareTerms(term, operator, high if operator in (">", "<=") else low)

    def _in_unit_of(self, term: Term, amount: Amount) -> float | None:
        if amount.unit is None:
            return amount.value
        parts = list(within(term))
        if gap := next((part for part in parts if isinstance(part, Gap)), None):
            return convert(amount.value, amount.unit, gap.unit)
        if any(is_date(part, self._columns) for part in parts):
            return convert(amount.value, amount.unit, "day")
        if amount.unit == "%" and any(
            isinstance(p, Arithmetic) and p.operator == "/" for p in parts
        ):
            return amount.value if 100 in parts else float(f"{amount.value / 100:.12g}")
        # A sum is in the unit of its columns, if they agree on one.
        values = {number_for(amount, self._columns[name]) for name in columns_in(term)} - {None}
        return values.pop() if len(values) == 1 else None


def _amount(text: str) -> Amount | None:
    words = split_words(text)
    found = read_amount(words, 0) if words else None
    return found[0] if found and found[1] == len(words) else None


def _days(text: str, dayfirst: bool) -> tuple[float, float] | None:
    """The first and last day of a date, a month, a quarter or a half-year."""
    share = re.fullmatch(r"(?:(\d{4})[ -]?)?(q[1-4]|h[12])(?: (\d{4}))?", text.lower())
    if share and (year := int(share[1] or share[3] or 0)):
        months, number = _SHARES_OF_A_YEAR[share[2][0]][1], int(share[2][1])
        first, last = period(year, (number - 1) * months + 1), period(year, number * months)
        return (first.first, last.last) if first and last else None
    words = split_words(text)
    if words and (found := read_date(words, 0, dayfirst)) and found[1] == len(words):
        return found[0].first, found[0].last
    days = days_of(text, dayfirst)
    return None if days is None or days[0] % 1 else days  # dates compare by the day


def _in_the_calendar(column: str, operator: str, key: str, wanted: str | None) -> Condition | None:
    """`july`, `weekend`, `Q4` or `6 pm`: a part of a date, whatever the year."""
    part, places = "", (0.0, 0.0)
    if key in MONTHS:
        part, places = "month", (MONTHS[key],) * 2
    elif key in WEEKDAYS:
        part, places = "weekday", (WEEKDAYS[key][0], WEEKDAYS[key][-1])
    elif re.fullmatch(r"q[1-4]|h[12]", key):
        part, places = _SHARES_OF_A_YEAR[key[0]][0], (int(key[1]),) * 2
    elif (amount := _amount(key)) and amount.form == "clock":
        part, places = "hour", (amount.value,) * 2
    return compare_span(column, operator, places, part) if part and wanted in (None, part) else None


def _grade(key: str) -> Grade | None:
    """`high`, or `very low`."""
    first, _, last = key.rpartition(" ")
    grade = VOCABULARY.get((last,), ("", None))[1]
    if not isinstance(grade, Grade) or (first and first not in INTENSIFIERS):
        return None
    return replace(grade, degree=INTENSIFIERS[first]) if first else grade


def _among_ranks(column: ColumnProfile, operator: str, named: str) -> Condition | None:
    """Words that have an order: low, medium and high, or `Tier 1` and `Tier 2`."""
    values = [value for value in column.values if cell_key(value) not in column.blanks]
    places = places_in(column, named)
    if places is None and not column.order and column.complete and column.kind == "category":
        numbers = {value: _numbers_in(value) for value in [*values, named]}
        if all(len(found) == 1 for found in numbers.values()):
            places = {value: found[0] for value, found in numbers.items()}
    return beside(column, operator, named, places) if places else None


def _numbers_in(value: str) -> list[float]:
    return [read[0][0] for word in value.replace("_", " ").split() if (read := read_interval(word))]
