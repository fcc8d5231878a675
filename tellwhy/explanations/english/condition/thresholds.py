"""What an amount, a date or a word such as `high` comes to in a column's own terms."""

from dataclasses import replace

import numpy as np

from tellwhy.explanations.language.amounts import MULTIPLIERS, Amount, decade_width
from tellwhy.explanations.language.dates import Period, period
from tellwhy.explanations.language.function_words import Grade
from tellwhy.explanations.language.units import UNITS, convert
from tellwhy.explanations.language.words import name_words, phrases, stem
from tellwhy.explanations.rules.conditions import Compare, Condition, all_of, negation
from tellwhy.explanations.table.columns import ColumnProfile

# The share of the rows that count as high, or as low.
SHARES = {"comparative": 0.5, "plain": 0.4, "very": 0.2, "extreme": 0.1}
RANKS = frozenset(map(stem, phrases("rank, ranking, position, pos, place, seed, finish")))
_MERITS = frozenset(
    map(
        stem,
        phrases(
            """score, rating, grade, mark, gpa, cgpa, quality, satisfaction, performance, review,
            star, attendance, income, salary, yield, accuracy, point, safety, health, condition,
            percentage"""
        ),
    )
)
_CALENDAR = frozenset(map(stem, phrases("year, date, built, born, founded, season")))


def _named(column: ColumnProfile, stems: frozenset[str]) -> bool:
    return any(stem(word) in stems for word in name_words(column.name))


def is_rank(column: ColumnProfile) -> bool:
    return _named(column, RANKS)


def is_count(column: ColumnProfile) -> bool:
    words = [word for word in name_words(column.name) if word not in ("number", "num", "of")]
    return 0 < len(words) < 3 and words[-1].endswith("s") and not words[-1].endswith("ss")


def is_calendar(column: ColumnProfile) -> bool:
    years = column.kind == "number" and _named(column, _CALENDAR) and column.quantiles[50] > 1000
    return column.kind == "date" or years


def direction(measure: str | None, column: ColumnProfile) -> int | None:
    """Whether more of the measure is a greater number in this column (+1) or a smaller (-1)."""
    if measure == "quality":
        return -1 if is_rank(column) else 1 if _named(column, _MERITS) else None
    return -1 if measure == "age" and is_calendar(column) else 1


def number_for(amount: Amount, column: ColumnProfile) -> float | None:
    """The amount in the column's unit. None if it is of another dimension."""
    value, unit = amount.value, amount.unit
    own = UNITS[column.unit].dimension if column.unit else None
    typical = abs(column.quantiles[50]) if column.quantiles else 0.0
    if unit == "m" and own != "length":
        if own == "time":
            unit = "min"
        elif own == "money" or typical > 1e4:
            value, unit = value * 1e6, None
    if unit and column.unit:
        if (converted := convert(value, unit, column.unit)) is None:
            return None
        value = converted
    in_fractions = column.unit != "%" and typical <= 1 and max(column.quantiles, default=0) <= 5
    if unit == "%" and in_fractions:
        return float(f"{value / 100:.12g}")
    if amount.form == "fraction" and column.unit == "%" and not in_fractions:
        return value * 100
    if (
        unit
        and not column.unit
        and UNITS[unit].dimension == "time"
        and "age" in name_words(column.name)
    ):
        return convert(value, unit, "year") if typical < 120 else None
    # `income (thousands)` above 50,000
    scales = [
        MULTIPLIERS.get(word) or MULTIPLIERS.get(word[:-1]) for word in name_words(column.name)
    ]
    scale = next((scale for scale in scales if scale and scale >= 1000), None)
    outsized = value > 10 * max(column.quantiles, default=0)
    if scale and (amount.multiplier > 1 or (outsized and value >= scale / 10)):
        return value / scale
    return value


def span_for(point: Amount | Period, column: ColumnProfile) -> tuple[float, float] | None:
    """The least and greatest value that a number, a decade, a year or a day stands for."""
    if isinstance(point, Period):
        return (point.first, point.last) if column.kind == "date" else None
    width = decade_width(point.value) if point.form == "decade" else 0
    if width and point.value < 100 and is_calendar(column):  # `the 80s`
        point = replace(point, value=point.value + (1900 if point.value > 20 else 2000))
    if column.kind == "date":
        if point.unit or not 1000 <= point.value < 3000 or point.value % 1:
            return None
        first, last = period(int(point.value)), period(int(point.value + width))
        return (first.first, last.last) if first and last else None
    value = number_for(point, column)
    return None if value is None else (value, value + width)


def compare_span(
    column: str, operator: str, span: tuple[float, float], part: str | None = None
) -> Condition:
    low, high = span
    if operator in ("=", "!=") and low != high:
        top = (
            Compare(column, "<", round(high), part)
            if high % 1
            else Compare(column, "<=", high, part)
        )
        within = all_of([Compare(column, ">=", low, part), top])
        return within if operator == "=" else negation(within)
    return Compare(column, operator, high if operator in (">", "<=") else low, part)


def is_plausible(value: float, column: ColumnProfile) -> bool:
    """Whether a threshold is of the size of the column's values."""
    low, high = column.quantiles[0], column.quantiles[-1]
    reach = max(high - low, abs(high) / 2)
    return low - reach <= value <= high + reach and (
        value == 0 or abs(value) * 200 > abs(column.quantiles[50])
    )


def tail(column: ColumnProfile, sign: int, share: float) -> Compare:
    """The top or bottom `share` of the rows, or as near to it as ties allow."""
    values = sign * np.array(column.quantiles)
    cuts = np.unique(values)[1:]  # the least value would let every row in
    if not len(cuts):
        return Compare(column.name, ">" if sign > 0 else "<", column.quantiles[50])
    shares = (values >= cuts[:, None]).mean(axis=1)
    cut = float(sign * cuts[::-1][np.abs(shares - share)[::-1].argmin()])
    return Compare(column.name, ">=" if sign > 0 else "<=", cut + 0.0)


def graded(grade: Grade, column: ColumnProfile) -> Condition | None:
    if grade.sign == 0:
        low, high = column.quantiles[30], column.quantiles[70]
        return all_of([Compare(column.name, ">=", low), Compare(column.name, "<=", high)])
    if grade.degree == "signed":  # a `positive review` is not a rating above zero
        has_sign = column.quantiles[0] < 0 or not _named(column, _MERITS)
        return Compare(column.name, ">" if grade.sign > 0 else "<", 0.0) if has_sign else None
    sense = direction(grade.measure, column)
    return None if sense is None else tail(column, grade.sign * sense, SHARES[grade.degree])
