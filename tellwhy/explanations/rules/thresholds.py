"""What an amount, a date or a word such as `high` comes to in a column's own terms."""

from dataclasses import replace

import numpy as np

from tellwhy.explanations.language.amounts import MULTIPLIERS, Amount, decade_width
from tellwhy.explanations.language.dates import Period, period
from tellwhy.explanations.language.function_words import Grade
from tellwhy.explanations.language.units import UNITS, convert
from tellwhy.explanations.language.words import name_words, phrases, stem
from tellwhy.explanations.rules.conditions import Compare, Condition, all_of, negation
from tellwhy.explanations.table.cells import Numbers
from tellwhy.explanations.table.columns import ColumnProfile
from tellwhy.explanations.table.days import days_of

LEAST_ROWS = 3  # for any cut-off or average
BY_SIZE = "judging by the size of its numbers."
_MOST_YEARS = 60  # a column of durations that goes further is likelier to hold months or days
_MOST_PERCENT = 200  # a column whose usual cell is greater holds no percentages
_IN_YEARS = frozenset(map(stem, phrases("experience, seniority, education, schooling")))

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
_DURATIONS = frozenset(map(stem, phrases("time, duration, latency, wait, delay, lap, pace")))
_MONEY = frozenset(map(stem, phrases("price, cost, fare, tip, toll, salary, income, charge, rent")))
_CALENDAR = frozenset(map(stem, phrases("year, date, built, born, founded, season")))


def _named(column: ColumnProfile, stems: frozenset[str]) -> bool:
    return any(stem(word) in stems for word in name_words(column.name))


def is_rank(column: ColumnProfile) -> bool:
    return _named(column, RANKS)


def is_money(column: ColumnProfile) -> bool:
    """Whether its name alone says so."""
    return not column.unit and any(stem(word) in _MONEY for word in name_words(column.name)[-1:])


def is_count(column: ColumnProfile) -> bool:
    words = [word for word in name_words(column.name) if word not in ("number", "num", "of")]
    return 0 < len(words) < 3 and words[-1].endswith("s") and not words[-1].endswith("ss")


def is_calendar(column: ColumnProfile) -> bool:
    years = column.kind == "number" and _named(column, _CALENDAR) and column.typical > 1000
    return column.kind == "date" or years


def _is_a_duration(column: ColumnProfile) -> bool:
    return (
        UNITS[column.unit].dimension == "time"
        if column.unit in UNITS
        else _named(column, _DURATIONS)
    )


def direction(measure: str | None, column: ColumnProfile) -> int | None:
    """Whether more of the measure is a greater number in this column (+1) or a smaller (-1)."""
    if measure == "quality":
        return -1 if is_rank(column) else 1 if _named(column, _MERITS) else None
    if measure == "speed" and _is_a_duration(column):
        return -1
    return -1 if measure == "age" and is_calendar(column) else 1


def number_for(amount: Amount, column: ColumnProfile) -> float | None:
    """The amount in the column's unit. None if it cannot be put in that."""
    value, unit = _unabbreviated(amount, column)
    if amount.form == "clock":
        return float(f"{value:.12g}")  # as its cells are rounded
    if unit and UNITS[unit].dimension == "time" and not column.unit and is_calendar(column):
        return None  # `3 years` is no figure for `policy year`
    if unit and column.unit:
        if (converted := convert(value, unit, column.unit)) is None:
            return None
        value = converted
    if unit == "%" and (column.in_fractions or _is_a_share_of_one(value, column)):
        return float(f"{value / 100:.12g}")
    if amount.form == "fraction" and column.unit == "%":
        return value * 100
    if unit and _is_age_in_years(unit, column):
        return convert(value, unit, "year") if column.typical < 120 else None
    # `income (thousands)` above 50,000
    scales = [
        MULTIPLIERS.get(word) or MULTIPLIERS.get(word[:-1]) for word in name_words(column.name)
    ]
    scale = next((scale for scale in scales if scale and scale >= 1000), None)
    outsized = value > 10 * max(column.quantiles, default=0)
    if scale and (amount.multiplier > 1 or (outsized and value >= scale / 10)):
        return value / scale
    if unit == "%" and not column.unit and column.filled and column.typical > _MOST_PERCENT:
        return None
    if unit and is_assumed(unit, column):
        return value if _could_be_in(unit, value, column) else None
    return value


def _unabbreviated(amount: Amount, column: ColumnProfile) -> tuple[float, str | None]:
    """Its value and unit, once the column has told whether `m` is metres, minutes or millions."""
    own = UNITS[column.unit].dimension if column.unit else None
    if amount.unit != "m" or own == "length":
        return amount.value, amount.unit
    if own == "time":
        return amount.value, "min"
    if own == "money" or (column.quantiles and abs(column.quantiles[50]) > 1e4):
        return amount.value * 1e6, None
    return amount.value, "m"


def _is_a_share_of_one(percent: float, column: ColumnProfile) -> bool:
    """A column called `Win %` may hold 0.625."""
    is_small = column.filled >= LEAST_ROWS and 0.2 < column.quantiles[-1] <= 1
    return column.unit == "%" and is_small and percent >= 10


def _is_age_in_years(unit: str, column: ColumnProfile) -> bool:
    is_time = UNITS[unit].dimension == "time"
    return is_time and not column.unit and "age" in name_words(column.name)


def is_assumed(unit: str, column: ColumnProfile) -> bool:
    """Whether nothing says that the column is in this unit, though it could be in a like one."""
    named = any(UNITS[w].name == unit for w in name_words(column.name) if w in UNITS)
    is_plain = UNITS[unit].dimension in ("money", "share") or _is_age_in_years(unit, column)
    is_plain |= unit == "year" and _named(column, _IN_YEARS)
    return bool(column.filled) and not (column.unit or named or is_plain)


def _could_be_in(unit: str, value: float, column: ColumnProfile) -> bool:
    """Whether the column's numbers are of the size that they would be in this unit."""
    if unit == "year" and column.quantiles[95] > _MOST_YEARS:
        return False
    reach = 6 if UNITS[unit].dimension == "time" else 20  # less than the step to the next unit
    is_near = column.typical / reach <= abs(value) <= column.typical * reach
    return is_near or not value or column.quantiles[10] < value <= column.quantiles[-1]


def scale_note(amount: Amount, column: ColumnProfile) -> str | None:
    """What `number_for` took the column's unit to be, where only the size of its cells told it."""
    value, unit = _unabbreviated(amount, column)
    if unit == "%" and _is_a_share_of_one(value, column):
        return f"takes {value:g}% to be {value / 100:g} in '{column.name}', {BY_SIZE}"
    if unit is None or column.unit or column.kind != "number" or not column.filled:
        return None
    if unit != "%":
        return (
            f"takes '{column.name}' to be in {unit}, {BY_SIZE} Give its unit in the glossary."
            if is_assumed(unit, column)
            else None
        )
    if column.in_fractions:
        is_clear = column.quantiles[-1] <= 1 and column.filled >= LEAST_ROWS
    else:
        is_clear = column.typical > 5
    written = amount.value / 100 if column.in_fractions else amount.value
    return (
        None
        if is_clear
        else f"takes {amount.value:g}% to be {written:g} in '{column.name}', {BY_SIZE}"
    )


def span_for(point: Amount | Period, column: ColumnProfile) -> tuple[float, float] | None:
    """The least and greatest value that a number, a decade, a year or a day stands for."""
    if isinstance(point, Period):
        return (point.first, point.last) if column.kind == "date" else None
    width = decade_width(point.value) if point.form == "decade" else 0
    if width and point.value < 100 and is_calendar(column):  # `the 80s`
        point = replace(point, value=point.value + (1900 if point.value > 20 else 2000))
    if column.kind == "date":
        if 19_000_101 <= point.value <= 20_991_231:  # written as the cells may be: 20240725
            return days_of(f"{point.value:.12g}", False)
        if point.unit or not 1000 <= point.value < 3000 or point.value % 1:
            return None
        first, last = period(int(point.value)), period(int(point.value + width))
        return (first.first, last.last) if first and last else None
    value = number_for(point, column)
    return None if value is None else (value, value + width if width else value)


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


def has_spread(column: ColumnProfile) -> bool:
    """Whether it has rows enough, and unlike enough, to tell high from low."""
    is_varied = column.filled >= LEAST_ROWS and column.quantiles[0] < column.quantiles[-1]
    return is_varied or not (column.filled or np.isnan(column.quantiles).any())


def cut_off(values: Numbers, share: float) -> float:
    """The least value in the top `share` of these, or as near to that share as ties allow."""
    cuts, counts = np.unique(values, return_counts=True)
    shares = counts[::-1].cumsum() / len(values)
    nearest = np.abs(shares[: max(len(cuts) - 1, 1)] - share).argmin()  # the last would let all in
    return float(cuts[::-1][nearest])


def tail(column: ColumnProfile, sign: int, share: float) -> Compare | None:
    """The top or bottom `share` of the rows. None if there are too few to tell."""
    if not has_spread(column):
        return None
    if column.quantiles[0] == column.quantiles[-1]:
        return Compare(column.name, ">" if sign > 0 else "<", column.quantiles[50], from_rows=True)
    cut = sign * cut_off(sign * np.array(column.quantiles), share)
    return Compare(column.name, ">=" if sign > 0 else "<=", cut + 0.0, from_rows=True)


def graded(grade: Grade, column: ColumnProfile) -> Condition | None:
    if grade.sign == 0:
        ends = ((">=", column.quantiles[30]), ("<=", column.quantiles[70]))
        middle = all_of(Compare(column.name, *end, from_rows=True) for end in ends)
        return middle if has_spread(column) else None
    if grade.degree == "signed":  # a `positive review` is not a rating above zero
        has_sign = column.quantiles[0] < 0 or not _named(column, _MERITS)
        return Compare(column.name, ">" if grade.sign > 0 else "<", 0.0) if has_sign else None
    sense = direction(grade.measure, column)
    return None if sense is None else tail(column, grade.sign * sense, SHARES[grade.degree])
